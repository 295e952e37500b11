"""A classifier's graph as a graph on the rows of the user's table."""

import warnings
from collections.abc import Collection

import igraph
import numpy as np
import pyarrow as pa

from graphssl.io.graphml import CAPTIONS, add_columns
from graphssl.io.store.columns import MOST_OWN, is_plain, plain
from graphssl.io.tables.node_table import NodeTable
from graphssl.io.tables.result_columns import EarlierResults
from graphssl.io.tables.table import Table
from graphssl.io.tables.typed import ColumnType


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
    if len(positions) > MOST_OWN:
        warnings.warn(f"The store and GraphML get only the first {MOST_OWN} columns of {table.path}.", stacklevel=2)
        del positions[MOST_OWN:]
    cells = [table.column(at) for at in positions]
    typed = [ColumnType.of(column, table.decimal, verbatim=False).convert(column) for column in cells]
    return plain(pa.table(typed, names=[table.title(at) for at in positions]))


def with_node_attributes(
    graph: igraph.Graph, table: Table, earlier: EarlierResults, target: int | None = None
) -> igraph.Graph:
    """A copy of the graph whose vertices also have the table's own columns, or the attributes of a GraphML file.

    What an earlier run wrote is dropped, and so are ids that a program made up. A table's `target` column is left to
    the attribute `given`, but a GraphML file keeps its own, so that the same command can label the copy again.
    """
    result = graph.copy()
    if not isinstance(table, NodeTable):
        add_columns(result, own_columns(table, [target, *earlier.replaced]).to_pydict().items(), CAPTIONS)
        return result
    dropped = set(earlier.replaced)
    if table.id_position or table.column(0).to_pylist() == graph.vs["name"]:
        dropped.add(0)
    if earlier.replaced:
        ours = set(graph.vertex_attributes()) - {"name"}
        dropped |= {at for at, name in enumerate(table.names) if name in ours and at not in earlier.renamed}
    kept = [at for at in range(len(table.names)) if at not in dropped]
    add_columns(result, [(table.names[at], table.column(at).to_pylist()) for at in kept])
    return result
