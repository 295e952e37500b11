"""A classifier's graph as a graph on the rows of the user's table."""

from collections.abc import Collection

import igraph
import numpy as np
import pyarrow as pa

from graphssl.io.node_table import NodeTable
from graphssl.io.result_columns import EarlierResults
from graphssl.io.store.columns import is_plain
from graphssl.io.table import Table
from graphssl.io.typed import ColumnType


def on_table_rows(graph: igraph.Graph, rows: np.ndarray, n_rows: int) -> igraph.Graph:
    """The graph with one vertex for each of a table's `n_rows` rows, in their order.

    The first vertices of `graph` are the table's `rows`, in rising order. Any others belong to other files, and are
    dropped with their edges. A row that is not in the graph gets a vertex without edges.
    """
    if graph.vcount() == len(rows) == n_rows:
        return graph
    ends = np.array(graph.get_edgelist(), dtype=np.int64).reshape(-1, 2)
    inside = np.flatnonzero((ends < len(rows)).all(axis=1))
    result = igraph.Graph(n_rows, rows[ends[inside]].tolist(), directed=graph.is_directed())
    for name in graph.attributes():
        result[name] = graph[name]
    for name in graph.edge_attributes():
        result.es[name] = graph.es[inside.tolist()][name]
    for name in graph.vertex_attributes():
        result.vs[rows.tolist()][name] = graph.vs[name][: len(rows)]
    return result


def own_columns(table: Table, leave_out: Collection[int | None]) -> pa.Table:
    """The table's columns but those at these positions, with numbers as numbers. Vectors and bytes are left out."""
    positions = [at for at, kind in enumerate(table.schema.types) if at not in leave_out and is_plain(kind)]
    cells = [table.column(at) for at in positions]
    typed = [ColumnType.of(column, table.decimal, verbatim=False).convert(column) for column in cells]
    return pa.table(typed, names=[table.title(at) for at in positions])


def with_node_attributes(graph: igraph.Graph, table: NodeTable, earlier: EarlierResults) -> igraph.Graph:
    """A copy of the graph that also has the attributes which its nodes had in the user's GraphML file.

    One with a name that is taken gets the ending `_input`, unless an earlier run wrote it or it adds nothing. Ids that
    a program made up are dropped.
    """
    result, taken = graph.copy(), set(graph.vertex_attributes())
    for position, name in enumerate(table.names):
        values = table.column(position).to_pylist()
        if position in earlier.replaced or (position == 0 and (table.id_position or values == graph.vs["name"])):
            continue
        if name in taken and (
            (earlier.replaced and name != "name" and position not in earlier.renamed) or values == result.vs[name]
        ):
            continue
        while name in taken:
            name += "_input"
        result.vs[name] = values
        taken.add(name)
    return result
