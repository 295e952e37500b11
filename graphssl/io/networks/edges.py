"""The network on a table's rows, from a file of edges or from the table's own GraphML file."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphssl._utils.notes import Option
from graphssl._utils.wording import counted, listed
from graphssl.encoding.cells import as_floats, as_text, is_number, numbers_among, plain_numbers, unread
from graphssl.graph.edge_list import EdgeList
from graphssl.graph.network import Network, read_network
from graphssl.io.networks.edge_columns import EdgeColumns
from graphssl.io.networks.edge_file import COMMENT_MARKS, EdgeFile, read_edge_file
from graphssl.io.networks.node_ids import UNKNOWN, NodeIds, is_blank
from graphssl.io.tables.grid import HEAD_ROWS
from graphssl.io.tables.node_table import NodeTable, bookkeeping, read_node_table
from graphssl.io.tables.numbers import typed_numbers
from graphssl.io.tables.reading import GRAPHML, in_either_encoding, readable_format
from graphssl.io.tables.table import ReadOptions, SheetLayout, Table, TableError, did_you_mean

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
    table: Table,
    id_position: int,
    path: Path | None,
    options: ReadOptions,
    ends: tuple[str, ...] = (),
    weight: str | None = None,
) -> TableEdges:
    """Read the edges between the rows of a table of nodes.

    Args:
        table: The nodes.
        id_position: The column of their ids.
        path: The file of edges, or None if `table` comes from a GraphML file.
        options: The encoding and the decimal mark, in case the file needs them.
        ends: The columns that hold the ends of the edges, if the user has named them.
        weight: The column of weights, or "none", if the user has named it.
    """
    ids = NodeIds(table, id_position if path else 0)
    columns = EdgeColumns(ids.__contains__, ends, weight)
    if path is None:
        assert isinstance(table, NodeTable)
        file = EdgeFile.of_graphml(table, columns)
    elif readable_format(path) == GRAPHML:
        file = _edges_of_graphml(read_node_table(path, None, ReadOptions()), ids, columns)
    else:
        # Where the nodes are hashtags, a comment needs a space after its mark.
        comments = tuple(f"{mark} " if ids.any_starts_with(mark) else mark for mark in COMMENT_MARKS)
        layout = table.layout if path.samefile(table.path) else None
        taken = layout.sheet if isinstance(layout, SheetLayout) else None
        read = partial(read_edge_file, path, columns=columns, comments=comments, taken_sheet=taken)
        file = in_either_encoding(read, ReadOptions(options.encoding))
        file.table.decimal = file.table.decimal or options.decimal
    source, target, respelt = _rows_of_ends(file, ids)
    numbers, notes = _distances(file), _describe(file, hints=weight is None)
    if file.weight is not None:
        weights = _weights(file, file.weight)
        numbers["weight"] = np.nan_to_num(weights, nan=1.0)
        if n_missing := int(np.isnan(weights).sum()):
            notes.append(f"Gave the weight 1 to {counted(n_missing, 'edge')} without one.")
    return TableEdges(EdgeList(len(table), source, target, numbers, file.is_directed), notes + respelt)


def _edges_of_graphml(nodes: NodeTable, ids: NodeIds, columns: EdgeColumns) -> EdgeFile:
    """The edges, with their ends named by whichever of the nodes' ids and captions the table of nodes has."""
    file, own = EdgeFile.of_graphml(nodes, columns), NodeIds(nodes, 0)
    rows = _rows_of_ends(file, own)[:2]
    choices = [as_text(nodes.column(at)).fill_null("") for at in (nodes.id_position, 0, *nodes.captions)]
    names = max(choices, key=lambda cells: sum(cell in ids for cell in cells[:HEAD_ROWS].to_pylist()))
    cells = [*map(names.take, rows), *map(file.table.column, range(2, len(file.table.names)))]
    return replace(file, table=replace(file.table, cells=pa.table(cells, file.table.names)))


def _rows_of_ends(file: EdgeFile, ids: NodeIds) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The rows of each edge's two ends, and a sentence on the ids that are spelt differently in the two files."""
    columns = [pa.chunked_array(as_text(file.table.column(at))) for at in file.ends]
    ends = pa.chunked_array([chunk for column in columns for chunk in column.chunks], pa.string()).fill_null("")
    distinct = ends.unique()
    codes = np.asarray(pc.index_in(ends, distinct)).reshape(2, -1)
    rows, is_respelt = ids.rows_of(distinct)
    if (is_unknown := (rows == UNKNOWN)[codes]).any():
        edge, side = np.argwhere(is_unknown.T)[0]
        if is_blank(distinct)[codes[side, edge]]:
            title = file.table.title(file.ends[side])
            raise TableError(f"{file.place(edge)} has no id in column {title!r}. Fill it in, or delete the row.")
        unknown = distinct.filter((rows == UNKNOWN) & ~is_blank(distinct))
        cell = distinct[codes[side, edge]].as_py()
        raise TableError(f"{file.place(edge)} has the id {cell[:80]!r}, {_why_unknown(cell, unknown, ids, file)}")
    notes = []
    if count := int(is_respelt.sum()):
        first = np.argmax(is_respelt)
        notes.append(
            f"Matched {counted(count, 'id')} that the two files spell differently, such as "
            f"{distinct[first].as_py()!r} with {ids.ids[rows[first]].as_py()!r}."
        )
    source, target = rows[codes].astype(np.int32)
    return source, target, notes


def _why_unknown(cell: str, unknown: pa.Array, ids: NodeIds, file: EdgeFile) -> str:
    table = ids.table
    if alike := ids.alike(cell):
        choices = " or ".join(f"{ids.ids[row].as_py()!r} (row {table.row_names[row]})" for row in alike[:2])
        return f"which may mean {choices} of {table.path}. Spell it exactly as there."
    if file.table.path == table.path and file.is_graphml:
        return "which no node of the file has. Add the node, or delete the edge."
    message = f"which is not in column {ids.title!r} of {table.path}."
    if others := [repr(other[:40]) for other in unknown.to_pylist() if other != cell]:
        message += f" Nor {'are' if len(others) > 1 else 'is'} {listed(others, 5)}."
    if (title := _column_with(table, unknown)) and title != ids.title:
        return f"{message} The column {title!r} has them, so pass {Option('id', title)}."
    if not file.is_graphml and len(file.table.names) > 2 and 2 * len(unknown) > min(len(table), len(file.table)):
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


def _weights(file: EdgeFile, position: int) -> np.ndarray:
    """The weights, with NaN where an edge has none."""
    column, title = file.table.column(position), file.table.title(position)
    way_out = f"or pass {Option('edge_weight')} with another column or with none."
    try:
        weights = (
            as_floats(column)
            if is_number(column.type)
            else typed_numbers(file.table, position, as_text(column), way_out)
        )
    except TableError as error:
        raise TableError(f"{file.table.path}: {error}") from None
    # A column that is largely words is not parsed at all, but the message must name a word.
    weights = numbers_among(as_text(column)) if np.isnan(weights).all() else weights
    for edges, fault in [
        (unread(column, weights), "is not a number"),
        (np.flatnonzero(np.isinf(weights)), "is infinite"),
        (np.flatnonzero(weights < 0), "is negative"),
    ]:
        if len(edges):
            cell = str(column[edges[0]].as_py())[:40]
            found = f"{file.place(edges[0])} has the weight {cell!r} in {title!r}, which {fault}."
            raise TableError(f"{found} Correct it, {way_out}")
    return weights.astype(np.float64)


def _distances(file: EdgeFile) -> dict[str, np.ndarray]:
    """The column `distance`, which some solvers need, if it gives every edge a length."""
    for position in file.table.matches("distance"):
        values = plain_numbers(as_text(file.table.column(position)))
        if position not in file.ends and values is not None and (np.isfinite(values) & (values >= 0)).all():
            return {"distance": values}
    return {}


def _describe(file: EdgeFile, hints: bool) -> list[str]:
    table = file.table
    title = partial(_title, table)
    read = f"Read {counted(len(table), 'edge')} from {table.path}"
    if not file.is_graphml:
        read += f", from {title(file.ends[0])} to {title(file.ends[1])}"
    if file.weight is not None:
        return [*table.notes, f"{read}, weighted by {title(file.weight)}."]
    unused = set(range(len(table.names))) - {*file.ends, *bookkeeping(table), *table.matches("id")}
    numeric = [table.title(at) for at in sorted(unused) if table.names[at].strip() and _holds_numbers(table, at)]
    hint = f" To weigh them, name a column with {Option('edge_weight')}: {listed(numeric, 3)}."
    return [*table.notes, f"{read}, without weights.{hint if numeric and hints else ''}"]


def _title(table: Table, position: int) -> str:
    title = table.title(position)
    return f"column {title}" if title.isdecimal() else title


def _holds_numbers(table: Table, position: int) -> bool:
    cells = as_text(table.column(position)).drop_null()[:HEAD_ROWS]
    return len(cells) > 0 and plain_numbers(pc.replace_substring(cells, ",", ".")) is not None
