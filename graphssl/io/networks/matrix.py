"""The edges of an adjacency matrix, from a Matrix Market file or from a square table."""

import io
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from graphssl.encoding.cells import as_text, unread
from graphssl.graph.edge_columns import named_ends
from graphssl.io.networks.node_ids import NodeIds, id_key
from graphssl.io.tables.grid import header_of
from graphssl.io.tables.node_table import EdgeTable
from graphssl.io.tables.numbers import typed_numbers
from graphssl.io.tables.records import text_lines
from graphssl.io.tables.table import Table, TableError, tidy

# A smaller square may as well be a few edges.
_LEAST_SIDE = 4


def read_matrix_market(path: Path, ids: NodeIds) -> EdgeTable:
    from scipy.io import mminfo, mmread

    # The Network Repository starts its files with one percent sign where the standard has two.
    text = re.sub(r"^%(?=Matrix)", "%%", "".join(text_lines(path, "utf-8")).strip()) + "\n"
    try:
        n_rows, n_columns, n_entries, layout, field, _ = mminfo(io.StringIO(text))
        if n_rows != n_columns or field == "complex":
            raise ValueError(f"It must be square and real, but is {n_rows:,} × {n_columns:,} and {field}.")
        # scipy would make room for all that the header promises, and reads only the start of a number such as 1,5.
        if max(n_entries, n_rows if layout == "array" else 0) > len(text):
            raise ValueError("It is cut short.")
        if found := re.search(r"^(?![ \t]*%).*?[^-+.\deE\s].*", text, re.MULTILINE):
            raise ValueError(f"It has the line {found[0][:40]!r}.")
        matrix = sparse.coo_array(mmread(io.StringIO(text), spmatrix=False))
    except (ValueError, OverflowError) as error:
        raise TableError(f"Cannot read {path} as a Matrix Market file of a network: {error}") from None
    return _edges(path, matrix, None, ids)


def as_matrix(table: Table, ids: NodeIds) -> EdgeTable | None:
    """The edges of a table that is an adjacency matrix, with ids above it, before it, in both places or in neither."""
    width, has_header = len(table.names), table.names != header_of([table.names], -1, None)
    height = len(table) + has_header
    if min(width, height) < _LEAST_SIDE or abs(height - width) > 1 or (has_header and named_ends(table.names)):
        return None
    columns = [table.column(at) for at in range(width)]
    top = list(map(tidy, table.names if has_header else [as_text(each[:1])[0].as_py() or "" for each in columns]))
    left = [tidy(cell or "") for cell in as_text(columns[0]).to_pylist()[not has_header :]]
    top = ["", *top[:-1]] if not top[-1] and top[:-1] == left else top  # R leaves out the corner.
    above, before = pd.Index(map(id_key, top[1:])), pd.Index(map(id_key, left))
    has_both = sorted(above) == sorted(before) and before.is_unique
    if height == width > _LEAST_SIDE and not (has_both or top[0]) and sum(name in ids for name in top) > 2:
        odd = [
            name
            for name, key in zip(left + top[1:], [*before, *above], strict=True)
            if (key in above) != (key in before)
        ]
        raise TableError(
            f"The matrix in {table.path} must have each id once above it and once before it"
            + (f", but has {odd[0][:40]!r} in only one place." if odd else ".")
        )
    has_top, has_left = has_both or has_header or height > width, has_both or height < width
    first = int(has_top and not has_header)
    if len(table) - first != width - has_left:
        return None
    numbers = [_numbers(table, at, columns[at], first, is_sure=has_both) for at in range(has_left, width)]
    names = top[has_left:] if has_top else None
    rows = (left if has_top else [top[0], *left]) if has_left else names
    if np.isnan(values := np.column_stack(numbers)).any() or (rows and len(set(rows)) < len(rows)):
        return None
    if has_both:
        values = values[:, above.get_indexer(before)]
    # Without ids on both sides, only its entries tell a small matrix from a few edges with several columns.
    elif width < 2 * _LEAST_SIDE and values.diagonal().any() and not np.array_equal(values, values.T):
        return None
    return _edges(table.path, sparse.coo_array(values), rows, ids)


def _numbers(table: Table, position: int, column: pa.ChunkedArray, first: int, *, is_sure: bool) -> np.ndarray:
    """A column's entries from the row `first` on, with 0 for a blank. A word is NaN, or in a sure matrix an error."""
    text = pa.chunked_array([pa.nulls(first, pa.string()), *pa.chunked_array(as_text(column[first:])).chunks])
    values = typed_numbers(table, position, text, "or leave it blank.")
    words = unread(text, values)
    if is_sure and len(words):
        raise TableError(
            f"Row {table.row_names[words[0]]} of the matrix in {table.path} has {text[words[0]].as_py()[:40]!r}, "
            "which is not a number. Correct it."
        )
    return np.where(np.isnan(values) & ~np.isin(np.arange(len(values)), words), 0, values)[first:]


def _edges(path: Path, matrix: sparse.coo_array, names: Sequence[str] | None, ids: NodeIds) -> EdgeTable:
    """The nodes of a matrix without `names` are numbered from 1, or else are the table's rows if it has other ids."""
    n_nodes, notes = matrix.shape[0], []
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    back = np.lexsort((matrix.row, matrix.col))
    is_directed = not (
        np.array_equal([matrix.row, matrix.col], [matrix.col[back], matrix.row[back]])
        and np.array_equal(matrix.data, matrix.data[back])
    )
    kept = (matrix.row <= matrix.col) | is_directed
    ends = [side[kept].astype(np.int64) for side in (matrix.row, matrix.col)]
    own = ids.ids.to_pylist()
    if names is None and not all(re.fullmatch(r"\s*\d{1,18}\s*", each) and 0 < int(each) <= n_nodes for each in own):
        if len(own) != n_nodes:
            raise TableError(
                f"{path} numbers its nodes from 1 to {n_nodes:,}. Give {ids.table.path} those ids, or a row for each "
                f"node in that order. It has {len(own):,} rows."
            )
        names, notes = own, [f"Took the rows of {ids.table.path} as the nodes of {path}, in their order."]
    cells = [as_text(pa.array(end + 1)) if names is None else pa.array(names, pa.string()).take(end) for end in ends]
    columns = {"source": cells[0], "target": cells[1]}
    if (matrix.data != 1).any():
        columns["weight"] = pa.array(matrix.data[kept].astype(float))
    return EdgeTable(path, pa.table(columns), np.arange(kept.sum()), notes=notes, is_directed=is_directed)
