"""The network on a table's rows, from a file of edges or from the table's own GraphML or GML file."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from graphssl._utils.notes import Option
from graphssl._utils.wording import counted, listed
from graphssl.encoding.cells import as_floats, as_text, is_number, numbers_among, plain_numbers, unread
from graphssl.graph.edge_columns import UnclearEndsError, find_ends, named_weights
from graphssl.graph.edge_list import EdgeList
from graphssl.graph.edge_table import list_edges
from graphssl.graph.network import Network, read_network
from graphssl.io.networks.edge_file import NUMBER, EdgeFile
from graphssl.io.networks.matrix import as_matrix, read_matrix_market
from graphssl.io.networks.node_ids import UNKNOWN, NodeIds
from graphssl.io.tables.compression import format_suffix
from graphssl.io.tables.formats import NETWORKS
from graphssl.io.tables.grid import HEAD_ROWS, header_of
from graphssl.io.tables.node_table import EdgeTable, NodeTable, bookkeeping
from graphssl.io.tables.numbers import typed_numbers
from graphssl.io.tables.reading import read_one_of_several, read_table
from graphssl.io.tables.table import ReadOptions, Table, TableError, did_you_mean, fold, naming_file

# Looking for a similar id compares it with each of them.
_MOST_IDS_TO_SEARCH = 20_000


@dataclass
class TableEdges:
    """The edges between a table's rows, and sentences that say how they were read."""

    edges: EdgeList
    notes: list[str]

    def network(self, rows: np.ndarray) -> Network:
        """The network on these rows of the table, which are in rising order."""
        edges, place = self.edges, np.full(self.edges.n_vertices, UNKNOWN, np.int32)
        place[rows] = np.arange(len(rows))
        source, target = place[edges.source], place[edges.target]
        kept = (source != UNKNOWN) & (target != UNKNOWN)
        columns = {name: values[kept] for name, values in edges.columns.items()}
        return read_network(EdgeList(len(rows), source[kept], target[kept], columns, edges.is_directed))


def read_table_edges(
    nodes: Table, id_position: int, path: Path | None, options: ReadOptions, ends: Sequence[str], weight: str | None
) -> TableEdges:
    """Read the edges between the rows of a table of nodes.

    Args:
        nodes: The table.
        id_position: The column of their ids.
        path: The file of edges, or None if `nodes` has its own.
        options: The encoding and the decimal mark, in case the file needs them.
        ends: The names, or the numbers from 1, that the user gave for the columns of the ends.
        weight: The same for the column of weights, or "none".
    """
    ids = NodeIds(nodes, id_position if path else 0)
    table, positions = _edges_and_ends(ids, path, options, ends, weight)
    if isinstance(table, EdgeTable):
        is_directed = table.is_directed
    else:
        # Gephi writes this column.
        types = (as_text(table.column(at)).unique().drop_null().to_pylist() for at in table.matches("Type"))
        is_directed = not any(set(map(fold, cells)) == {"undirected"} for cells in types)
    weighing = _find_weight(table, positions, weight)
    source, target, respelt = _rows_of_ends(table, positions, ids)
    numbers, notes = _distances(table, positions), [*table.notes, _describe(table, positions, weighing, weight is None)]
    if weighing is not None:
        weights = _weights(table, weighing)
        numbers["weight"] = np.nan_to_num(weights, nan=1.0)
        if n_missing := int(np.isnan(weights).sum()):
            notes.append(f"Gave the weight 1 to {counted(n_missing, 'edge')} without one.")
    return TableEdges(EdgeList(len(nodes), source, target, numbers, is_directed), notes + respelt)


def unlisted_ids(ids: NodeIds, path: Path, options: ReadOptions, ends: Sequence[str], weight: str | None) -> list[str]:
    """The ids in a file of edges that the table lacks. There are none if the two files have no id in common."""
    table, positions = _edges_and_ends(ids, path, options, ends, weight)
    columns = [as_text(table.column(at)).drop_null().unique().to_pylist() for at in positions]
    found = [cell for cell in dict.fromkeys(columns[0] + columns[1]) if cell.strip()]
    return ids.new_among(found) if any(cell in ids for cell in found) else []


def _edges_and_ends(
    ids: NodeIds, path: Path | None, options: ReadOptions, ends: Sequence[str], weight: str | None
) -> tuple[Table, list[int]]:
    """A table with a row for each edge, and the positions of the columns of the ends."""
    table: Table
    if path is None:
        assert isinstance(ids.table, NodeTable)
        table = ids.table.edges
    elif format_suffix(path) in NETWORKS:
        file = read_one_of_several(partial(read_table, path, None), options)
        assert isinstance(file, NodeTable)
        table = _with_known_names(file, ids)
    elif format_suffix(path) == ".mtx":
        table = read_matrix_market(path, ids)
    else:
        table = read_one_of_several(EdgeFile(path, ids, ends).read, options)
        table = table if ends else as_matrix(table, ids) or table
    if not isinstance(table, EdgeTable):
        return table, _find_ends(table, ids, ends, weight)
    if ends:
        raise TableError(f"The edges of {table.path} name their ends themselves, so drop {Option('edge_columns')}.")
    return table, [0, 1]


def _find_ends(table: Table, ids: NodeIds, ends: Sequence[str], weight: str | None) -> list[int]:
    """The columns that the user named, or else those that the rules for any table of edges find."""
    if ends:
        if len(set(positions := [_find(table, name) for name in ends])) < 2:
            raise TableError(f"{Option('edge_columns')} names the same column twice.")
        return positions
    if len(table.names) < 2:
        raise TableError(f"{table.path} has only one column. It needs a row for each edge, with the ids of its ends.")
    first = [as_text(column[:HEAD_ROWS]).to_pylist() for column in next(table.batches(range(len(table.names))))]
    frame = pd.DataFrame(zip(*first, strict=True), columns=table.names)
    no_ends = [at for at, name in enumerate(table.names) if fold(name) in ("", fold(weight or ""))]
    has_header = table.names != header_of([table.names], -1, None)
    try:
        return find_ends(frame, no_ends + named_weights(table.names), ids.__contains__, has_header)
    except UnclearEndsError as error:
        names = [table.title(at) for at in range(len(table.names))]
        raise TableError(
            f"Cannot tell which two columns of {table.path} hold the ends of the edges. Name them, as in "
            f"{Option('edge_columns', [names[at] for at in error.likely])}. Its columns are {listed(names, 20)}."
        ) from None


def _find_weight(table: Table, ends: Sequence[int], weight: str | None) -> int | None:
    """The column that the user named, or else one with a usual name, or the third of three without names."""
    if weight is None:
        if table.names == ["1", "2", "3"] and 2 not in ends:
            return 2 if any(map(NUMBER.fullmatch, as_text(table.column(2)).drop_null()[:1].to_pylist())) else None
        return next((at for at in named_weights(table.names) if at not in ends), None)
    if fold(weight) == "none":
        return None
    if (position := _find(table, weight)) in ends:
        raise TableError(f"{Option('edge_weight', weight)} names a column that holds the ends of the edges.")
    return position


def _find(table: Table, name: str) -> int:
    is_number = name.isdecimal() and not table.matches(name) and 0 < int(name) <= len(table.names)
    return int(name) - 1 if is_number else table.find(name)


def _place(table: Table, edge: int) -> str:
    """An edge, as the start of a sentence."""
    if not isinstance(table, EdgeTable):
        return f"Row {table.row_numbers[edge]} of {table.path}"
    return f"The edge from {table.column(0)[edge].as_py()!r} to {table.column(1)[edge].as_py()!r} in {table.path}"


def _with_known_names(file: NodeTable, ids: NodeIds) -> Table:
    """The edges, with their ends named by whichever of the nodes' ids and captions the table of nodes has."""
    edges = file.edges
    rows = _rows_of_ends(edges, [0, 1], NodeIds(file, 0))[:2]
    choices = [as_text(file.column(at)).fill_null("") for at in (file.id_position, 0, *file.captions)]
    names = max(choices, key=lambda cells: sum(cell in ids for cell in cells[:HEAD_ROWS].to_pylist()))
    cells = [*map(names.take, rows), *map(edges.column, range(2, len(edges.names)))]
    return replace(edges, cells=pa.table(cells, edges.names))


def _rows_of_ends(table: Table, ends: Sequence[int], ids: NodeIds) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The rows of each edge's two ends, and a sentence on the ids that are spelt differently in the two files."""
    columns = [pd.Series(pd.arrays.ArrowExtensionArray(as_text(table.column(at))), name=table.title(at)) for at in ends]
    edges = list_edges(columns, {}, partial(_place, table))
    names, codes = pa.array(edges.names, pa.string()), np.array([edges.source, edges.target])
    rows, is_respelt = ids.rows_of(names)
    if (rows == UNKNOWN).any():
        edge, side = np.argwhere(rows[codes].T == UNKNOWN)[0]
        cell = names[codes[side, edge]].as_py()
        reason = _why_unknown(cell, names.filter(rows == UNKNOWN), ids, table)
        raise TableError(f"{_place(table, edge)} has the id {cell[:80]!r}, {reason}")
    notes = []
    if count := int(is_respelt.sum()):
        first = np.argmax(is_respelt)
        notes.append(
            f"Matched {counted(count, 'id')} that the two files spell differently, such as "
            f"{names[first].as_py()!r} with {ids.ids[rows[first]].as_py()!r}."
        )
    source, target = rows.astype(np.int32)[codes]
    return source, target, notes


def _why_unknown(cell: str, unknown: pa.Array, ids: NodeIds, edges: Table) -> str:
    table, has_rows = ids.table, not isinstance(edges, EdgeTable)
    if alike := ids.alike(cell):
        choices = " or ".join(f"{ids.ids[row].as_py()!r} (row {table.row_names[row]})" for row in alike[:2])
        return f"which may mean {choices} of {table.path}. Spell it exactly as there."
    if edges.path == table.path and not has_rows:
        return "which no node of the file has. Add the node, or delete the edge."
    message = f"which is not in column {ids.title!r} of {table.path}."
    if others := [repr(other[:40]) for other in unknown.to_pylist() if other != cell]:
        message += f" Nor {'are' if len(others) > 1 else 'is'} {listed(others, 5)}."
    if title := _column_with(table, unknown):
        return f"{message} The column {title!r} has them, so pass {Option('id', title)}."
    if has_rows and len(edges.names) > 2 and 2 * len(unknown) > min(len(table), len(edges)):
        message += f" If other columns hold the ends, name them with {Option('edge_columns')}."
    elif len(table) <= _MOST_IDS_TO_SEARCH and not cell.isdecimal():
        message += did_you_mean(cell, ids.ids.to_pylist())
    return f"{message} Every node needs a row, with a blank label if you have none. Add it, or delete its edges."


def _column_with(table: Table, wanted: pa.Array) -> str | None:
    """The first column that could be the ids, and that has all the wanted ones."""
    for position in range(len(table.names)):
        with suppress(TableError):
            if (NodeIds(table, position).rows_of(wanted)[0] != UNKNOWN).all():
                return table.title(position)
    return None


def _weights(table: Table, position: int) -> np.ndarray:
    """The weights, with NaN where an edge has none."""
    column, way_out = table.column(position), f"or pass {Option('edge_weight')} with another column or with none."
    with naming_file(table.path):
        weights = (
            as_floats(column) if is_number(column.type) else typed_numbers(table, position, as_text(column), way_out)
        )
    # A column that is largely words is not parsed at all, but the message must name a word.
    weights = numbers_among(as_text(column)) if np.isnan(weights).all() else weights
    for edges, fault in [
        (unread(column, weights), "is not a number"),
        (np.flatnonzero(np.isinf(weights)), "is infinite"),
        (np.flatnonzero(weights < 0), "is negative"),
    ]:
        if len(edges):
            cell = str(column[edges[0]].as_py())[:40]
            found = f"{_place(table, edges[0])} has the weight {cell!r} in {table.title(position)!r}, which {fault}."
            raise TableError(f"{found} Correct it, {way_out}")
    return weights.astype(np.float64)


def _distances(table: Table, ends: Sequence[int]) -> dict[str, np.ndarray]:
    """The column `distance`, which some solvers need, if it gives every edge a length."""
    for position in table.matches("distance"):
        values = plain_numbers(as_text(table.column(position)))
        if position not in ends and values is not None and (np.isfinite(values) & (values >= 0)).all():
            return {"distance": values}
    return {}


def _describe(table: Table, ends: Sequence[int], weighing: int | None, hints: bool) -> str:
    titles = [f"column {title}" if title.isdecimal() else title for title in map(table.title, range(len(table.names)))]
    read = f"Read {counted(len(table), 'edge')} from {table.path}"
    if not isinstance(table, EdgeTable):
        read += f", from {titles[ends[0]]} to {titles[ends[1]]}"
    if weighing is not None:
        return f"{read}, weighted by {titles[weighing]}."
    unused = set(range(len(table.names))) - {*ends, *bookkeeping(table), *table.matches("id")}
    numeric = [table.title(at) for at in sorted(unused) if table.names[at].strip() and _holds_numbers(table, at)]
    hint = f" To weigh them, name a column with {Option('edge_weight')}: {listed(numeric, 3)}."
    return f"{read}, without weights.{hint if numeric and hints else ''}"


def _holds_numbers(table: Table, position: int) -> bool:
    cells = as_text(table.column(position)).drop_null()[:HEAD_ROWS].to_pylist()
    return bool(cells) and all(map(NUMBER.fullmatch, cells))
