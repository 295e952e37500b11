"""A user's network, with a vertex for each row of the user's table."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphssl._utils.arrays import from_torch
from graphssl._utils.wording import counted, listed
from graphssl.graph import formats
from graphssl.graph.adjacency_table import read_adjacency_table
from graphssl.graph.edge_list import EdgeList
from graphssl.graph.edge_table import as_frame, read_edge_table
from graphssl.graph.graph import Graph


@dataclass(frozen=True, eq=False)
class Network:
    """A network in the order of the rows. Make one with `read_network`.

    Attributes:
        graph: The undirected graph.
        nodes: The id of each vertex, which is its position if it has no other.
        directed: The weight from each vertex to each other one, or None if directions do not matter.
        notes: Sentences that say how the edges were read.
    """

    graph: Graph
    nodes: np.ndarray
    directed: sparse.csr_array | None = None
    notes: tuple[str, ...] = ()


def read_network(graph: Any, ids: Any = None) -> Network:
    """Read any form of graph, and put its nodes in the order of these ids.

    Args:
        graph: Whatever `read_edges` takes, or its result.
        ids: The id of each row. A row that is not in the graph is a node without edges. By default, the graph's order.

    Raises:
        ValueError: A node has no row, an id is repeated, or a weight is invalid.
    """
    edges = graph if isinstance(graph, EdgeList) else read_edges(graph)
    if ids is not None:
        edges = _in_order_of(edges, as_index(ids))
    fields, directed, n_repeated = edges.merged()
    nodes = np.arange(edges.n_vertices) if edges.names is None else edges.names
    if not is_counting(as_index(nodes)):
        fields["vertex_attributes"] = {**edges.vertex_attributes, "name": nodes}
    return Network(Graph(**fields), nodes, directed, tuple(_notes(edges, directed is not None, n_repeated)))


def read_edges(graph: Any) -> EdgeList:
    """List the edges of a `Graph`, an igraph or networkx graph, a square matrix, or a table, array or list of edges."""
    if isinstance(graph, Graph):
        return EdgeList(
            graph.n_vertices,
            graph.source,
            graph.target,
            graph.edge_columns(),
            is_directed=False,
            names=graph.vertex_attributes.get("name"),
            vertex_attributes=dict(graph.vertex_attributes),
            attributes=dict(graph.attributes),
        )
    if formats.is_graph(graph):
        return formats.read_any(graph)
    graph = from_torch(graph)
    shape: tuple[int, ...] = getattr(graph, "shape", ())
    # A smaller square may be two or three edges.
    if len(shape) == 2 and shape[0] == shape[1] > 3 and not hasattr(graph, "columns"):
        return formats.read_any(sparse.csr_array(np.asarray(graph)))
    if hasattr(graph, "columns") and (matrix := read_adjacency_table(graph := as_frame(graph))):
        return matrix
    return read_edge_table(graph)


def as_index(ids: Any) -> pd.Index:
    """Ids as a flat pandas index, in which a tuple is one id and 7.0 is 7. It keeps the name of a column or index."""
    name = getattr(ids, "name", None)
    if isinstance(ids, pd.Index | pd.Series):
        ids = ids.to_numpy()
    elif not isinstance(ids, np.ndarray):
        ids = formats.as_column(ids.to_pylist() if hasattr(ids, "to_pylist") else ids)
    index = pd.Index(ids, name=name, tupleize_cols=False).infer_objects()
    is_whole = index.dtype.kind == "f" and ((index == np.rint(index)) & (np.abs(index) <= 2**53)).all()
    return index.astype(np.int64) if is_whole else index


def ids_of(edges: EdgeList) -> pd.Index:
    """The vertices' ids, which are their positions if they have no others."""
    return as_index(np.arange(edges.n_vertices) if edges.names is None else edges.names)


def is_counting(ids: pd.Index) -> bool:
    """Whether the ids are 0, 1, 2 and so on, in order."""
    return ids.dtype.kind in "iu" and ids.equals(pd.RangeIndex(len(ids)))


def require_unique(ids: pd.Index, owner: str) -> None:
    if not ids.is_unique:
        raise ValueError(f"The id {ids[ids.duplicated()].tolist()[0]!r} is in {owner} more than once.")


def shown(ids: pd.Index) -> str:
    """The first few ids, for a message."""
    return listed([repr(each) for each in ids.tolist()], 5)


def _in_order_of(edges: EdgeList, ids: pd.Index) -> EdgeList:
    names = ids_of(edges)
    require_unique(ids, "the rows")
    require_unique(names, "the graph")
    if ids.hasnans:
        raise ValueError(f"Row {np.flatnonzero(ids.isna())[0]}, counting from 0, has no id.")
    row = ids.get_indexer(names).astype(np.int32)
    if (row < 0).any():
        raise ValueError(_unknown(names[row < 0], ids[~ids.isin(names)], edges.lists_vertices))

    def by_row(values: np.ndarray) -> np.ndarray:
        placed = np.empty(len(ids), values.dtype if len(ids) == len(names) else object)
        placed[row] = values
        return placed

    columns = {name: by_row(values) for name, values in edges.vertex_attributes.items()}
    return replace(
        edges,
        n_vertices=len(ids),
        source=row[edges.source],
        target=row[edges.target],
        names=ids.to_numpy(),
        vertex_attributes=columns,
    )


def _unknown(unknown: pd.Index, unmatched: pd.Index, lists_vertices: bool) -> str:
    owner = "The graph has" if lists_vertices else "The edges lead to"
    message = f"{owner} {counted(len(unknown), 'id')} that no row has: {shown(unknown)}."
    if unknown.map(str).isin(unmatched.map(str)).any():
        return f"{message} The ids are numbers on one side and text on the other. Convert one side."
    if len(unmatched):
        message += f" The rows have {unmatched.tolist()[0]!r}, which is not a vertex of the graph."
    return f"{message} Correct the ids, add the rows, or remove those edges."


def _notes(edges: EdgeList, is_directed: bool, n_repeated: int) -> Iterator[str]:
    if is_directed:
        yield "An edge links its ends in both directions. If it is given both ways, the larger weight counts."
    if n_repeated:
        yield f"The weights of {counted(n_repeated, 'repeated edge')} were added to those of the first."
    if n_loops := int(np.count_nonzero(edges.source == edges.target)):
        yield f"Left out {counted(n_loops, 'edge')} from a node to itself."
    numeric = [repr(name) for name, column in edges.columns.items() if column.dtype.kind in "iuf"]
    if numeric and "weight" not in edges.columns:
        yield f"All edges weigh the same. To weigh them by {' or '.join(numeric[:3])}, name that column 'weight'."
