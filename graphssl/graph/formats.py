"""Read igraph, networkx and scipy graphs as plain edge arrays."""

import sys
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from graphssl.graph.edge_list import EdgeList, with_numbers

if TYPE_CHECKING:
    import igraph
    import networkx


def is_graph(graph: Any) -> bool:
    """Whether `read_any` takes this object."""
    return sparse.issparse(graph) or _is_from("igraph", graph) or _is_from("networkx", graph)


def read_any(graph: Any) -> EdgeList:
    """Read a graph of any supported kind, with all its edges."""
    if sparse.issparse(graph):
        return _read_matrix(graph)
    if _is_from("igraph", graph):
        return _read_igraph(graph)
    if _is_from("networkx", graph):
        return _read_networkx(graph)
    raise ValueError(
        f"A graph must be an igraph.Graph, a networkx graph or a scipy sparse matrix, not {type(graph).__name__}. "
        "Wrap a dense adjacency matrix in scipy.sparse.csr_array, or make a graph of features with build_graph."
    )


def _is_from(library: str, graph: Any) -> bool:
    # A library that is not imported yet cannot have made the object.
    return library in sys.modules and isinstance(graph, sys.modules[library].Graph)


def as_column(values: Iterable[Any]) -> np.ndarray:
    """Attribute values as an array, with no value changing its type."""
    if isinstance(values, np.ndarray):
        return values
    values = list(values)
    if set(map(type, values)) in ({float}, {bool}, {np.float64}):
        return np.array(values)
    return np.fromiter(values, dtype=object, count=len(values))


def graphml_defaults(attributes: Mapping[str, Any]) -> dict[str, Mapping[str, Any]]:
    """The default values for "node" and for "edge" that networkx keeps, from a GraphML file, as graph attributes."""
    found = {domain: attributes.get(f"{domain}_default") for domain in ("node", "edge")}
    return {domain: defaults for domain, defaults in found.items() if isinstance(defaults, Mapping)}


def _columns(records: list[dict[str, Any]], defaults: Mapping[str, Any]) -> dict[str, np.ndarray]:
    names = dict.fromkeys(chain.from_iterable([*records, defaults]))
    return {name: as_column(record.get(name, defaults.get(name)) for record in records) for name in names}


def _read_matrix(matrix: Any) -> EdgeList:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"An adjacency matrix must be square, but this one has the shape {matrix.shape}.")
    rows = sparse.csr_array(matrix, dtype=np.float64, copy=True)
    rows.sum_duplicates()
    rows.eliminate_zeros()
    entries = rows.tocoo(copy=False)
    return EdgeList(matrix.shape[0], entries.row, entries.col, {"weight": entries.data}, is_directed=True)


def _read_igraph(graph: "igraph.Graph") -> EdgeList:
    source, target = np.fromiter(chain.from_iterable(graph.get_edgelist()), dtype=np.int32).reshape(-1, 2).T
    vertex_columns = {name: as_column(graph.vs[name]) for name in graph.vs.attributes()}
    return EdgeList(
        graph.vcount(),
        source,
        target,
        with_numbers({name: as_column(graph.es[name]) for name in graph.es.attributes()}),
        graph.is_directed(),
        vertex_columns.get("name"),
        vertex_attributes=vertex_columns,
        attributes={name: graph[name] for name in graph.attributes()},
    )


def _read_networkx(graph: "networkx.Graph") -> EdgeList:
    position = {node: i for i, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    source, target = np.array([(position[u], position[v]) for u, v, _ in edges], dtype=np.int32).reshape(-1, 2).T
    defaults, names = graphml_defaults(graph.graph), as_column(graph)
    vertex_columns = _columns([data for _, data in graph.nodes(data=True)], defaults.get("node", {}))
    if list(graph) != list(range(len(graph))):
        if "name" in vertex_columns:
            vertex_columns["name_attribute"] = vertex_columns["name"]
        vertex_columns["name"] = names
    return EdgeList(
        len(graph),
        source,
        target,
        with_numbers(_columns([data for _, _, data in edges], defaults.get("edge", {}))),
        graph.is_directed(),
        names,
        vertex_attributes=vertex_columns,
        attributes=dict(graph.graph),
    )
