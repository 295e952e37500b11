"""The one interface through which solvers read any graph."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from graphssl._utils.arrays import Features
from graphssl._utils.caches import DropsCaches, rebuildable
from graphssl._utils.chunks import map_threads, row_chunks
from graphssl._utils.parameters import check_choice
from graphssl.graph import formats
from graphssl.graph.edge_list import require_valid, vertex_name
from graphssl.linalg.entries import scale_both_sides
from graphssl.neighbors import Neighbors
from graphssl.neighbors.lists import MISSING

if TYPE_CHECKING:
    import igraph
    import networkx


@dataclass(frozen=True, eq=False, repr=False)
class Graph(DropsCaches):
    """An immutable, undirected, weighted graph without self-loops or repeated edges. Vertex i stands for row i.

    Solvers get every graph in this form. Each argument becomes an attribute, and the arrays are read-only. Below, W is
    the weight matrix and D is the diagonal matrix of its row sums.

    Args:
        n_vertices: The number of vertices.
        source: One end of each edge. The attribute holds the smaller end.
        target: The other end of each edge. The attribute holds the larger end.
        weight: Each edge's weight, finite and not negative. By default it is 1. An edge of weight 0 connects nothing.
        distance: Each edge's length, finite and not negative, or None if lengths are unknown.
        edge_attributes: Further arrays by name, with one value for each edge.
        vertex_attributes: Arrays by name, with one value for each vertex. The attribute "name" holds row ids.
        attributes: Numbers, booleans or text by name, which describe the whole graph.
        projection: For a graph built in a learned space, a picklable function from features to that space. A
            classifier looks there for the neighbours of new rows. It is not exported.

    Raises:
        ValueError: An edge is a self-loop, is repeated or is out of range, a weight or distance is invalid, or an array
            has the wrong length.

    Examples:
        >>> import graphssl
        >>> graph = graphssl.Graph(4, source=[0, 1], target=[1, 2], weight=[1.0, 0.5])
        >>> graph
        Graph(4 vertices, 2 edges)
        >>> graph.degrees.tolist()
        [1.0, 1.5, 0.5, 0.0]
        >>> graph.reached_from([0]).tolist()
        [True, True, True, False]
    """

    n_vertices: int
    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray = None  # type: ignore[assignment]
    distance: np.ndarray | None = None
    edge_attributes: Mapping[str, np.ndarray] = field(default_factory=dict)
    vertex_attributes: Mapping[str, np.ndarray] = field(default_factory=dict)
    attributes: Mapping[str, Any] = field(default_factory=dict)
    projection: Callable[[Features], Features] | None = None
    # An order of the vertices in which neighbours lie close, if the search gave one. It is only a hint for speed.
    _order: np.ndarray | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        n_edges = len(self.source)
        low, high = np.minimum(self.source, self.target), np.maximum(self.source, self.target)
        weight = np.ones(n_edges) if self.weight is None else self.weight
        vertex_columns = {k: _frozen(k, v, self.n_vertices) for k, v in self.vertex_attributes.items()}
        names, distance = vertex_columns.get("name"), self.distance
        _require_simple(self.n_vertices, low, high, names)
        checked = {
            "n_vertices": int(self.n_vertices),
            "source": _frozen("source", _read_only(low.astype(np.int32, copy=False)), n_edges),
            "target": _frozen("target", _read_only(high.astype(np.int32, copy=False)), n_edges),
            "weight": _edge_numbers("weight", weight, low, high, names),
            "distance": None if distance is None else _edge_numbers("distance", distance, low, high, names),
            "edge_attributes": {k: _frozen(k, v, n_edges) for k, v in self.edge_attributes.items()},
            "vertex_attributes": vertex_columns,
            "attributes": dict(self.attributes),
            "_order": self._order if self._order is not None and len(self._order) == self.n_vertices else None,
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def __repr__(self) -> str:
        return f"Graph({self.n_vertices:,} vertices, {self.n_edges:,} edges)"

    @classmethod
    def from_any(cls, graph: Any, merge: bool = False) -> "Graph":
        """Convert another library's graph, with its attributes. Self-loops are dropped.

        Args:
            graph: An igraph graph, a networkx graph or a scipy sparse matrix. A `Graph` is returned as it is.
            merge: Whether to accept directed and repeated edges, as the classifiers and `propagate` do. The weights of
                repeated edges add up, and of two directions the heavier counts. Otherwise a matrix or a directed graph
                must be symmetric.
        """
        if isinstance(graph, Graph):
            return graph
        edges = formats.read_any(graph)
        return cls(**(edges.merged()[0] if merge else edges.as_given()))

    @classmethod
    def from_neighbors(
        cls,
        neighbors: Neighbors,
        weights: np.ndarray,
        combine: str = "max",
        keep: np.ndarray | None = None,
        edge_attributes: Mapping[str, np.ndarray] | None = None,
    ) -> "Graph":
        """Join each row to the neighbours in its list. A missing or unrelated entry is skipped.

        Args:
            neighbors: The neighbour lists, as from `Samples.neighbors`.
            weights: The weight of each entry of the lists, of shape (rows, k).
            combine: How to make the weights W symmetric. "max" is max(W, Wᵀ), and "mean" is (W + Wᵀ)/2. "mutual" is
                the mean too, but keeps only the edges whose ends list each other.
            keep: A boolean array of shape (rows, k) that selects the entries to use. By default, all are used.
            edge_attributes: Further arrays of shape (rows, k), by name. An edge whose ends list each other gets the
                mean of its two values.

        Returns:
            A graph with the lists' distances, and with the search's recall as the graph attribute `recall`.
        """
        check_choice("combine", combine, ("max", "mean", "mutual"))
        _require_lists(neighbors, {"weights": weights, **(edge_attributes or {})})
        source, target, one, other = _pair_up(
            neighbors.indices, neighbors.related if keep is None else neighbors.related & keep
        )
        if combine == "mutual":
            source, target, one, other = (a[one != other] for a in (source, target, one, other))

        def merged(values: np.ndarray, merge: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]) -> np.ndarray:
            flat = values.ravel()
            result = np.empty(len(one), merge(flat[:0], flat[:0], one[:0] == 0).dtype)

            def fill(edges: slice) -> None:
                result[edges] = merge(flat.take(one[edges]), flat.take(other[edges]), one[edges] != other[edges])

            map_threads(fill, row_chunks(len(one), 1, 1 << 17))
            return _read_only(result)

        weight = merged(weights, _larger if combine == "max" else lambda a, b, is_mutual: (a + b) / (4 - 2 * is_mutual))
        columns = {
            name: merged(values, lambda a, b, _: (a + b) / 2) for name, values in (edge_attributes or {}).items()
        }
        distance, facts = merged(neighbors.distances, _larger), {"recall": neighbors.recall}
        n_rows, order = len(neighbors.indices), neighbors._order
        return cls(n_rows, source, target, weight, distance, columns, attributes=facts, _order=order)

    @property
    def n_edges(self) -> int:
        """The number of edges."""
        return len(self.source)

    @rebuildable
    def adjacency(self) -> sparse.csr_array:
        """The symmetric weight matrix W. Do not change it."""
        upper = sparse.csr_array((self.weight, (self.source, self.target)), shape=(self.n_vertices,) * 2)
        return upper + upper.T

    @rebuildable
    def degrees(self) -> np.ndarray:
        """Each vertex's weighted degree, which is its row sum in W."""
        return self.adjacency.sum(axis=1)

    @rebuildable
    def components(self) -> np.ndarray:
        """For each vertex, the number of its connected component, counted from 0."""
        # W is symmetric, so the strong components are the same and need no transpose.
        return connected_components(self.adjacency, connection="strong")[1]

    def reached_from(self, vertices: np.ndarray) -> np.ndarray:
        """Return whether each vertex is connected by a path to any of the given ones.

        Args:
            vertices: The positions of the vertices to start from.
        """
        return np.isin(self.components, self.components[vertices])

    def laplacian(self) -> sparse.csr_array:
        """Return the Laplacian L = D − W."""
        return sparse.diags_array(self.degrees, format="csr") - self.adjacency

    def root_degrees(self) -> np.ndarray:
        """Return the square roots of the degrees. An isolated vertex gets the mean degree, so that dividing is safe."""
        return np.sqrt(np.where(self.degrees > 0, self.degrees, self.degrees.mean() or 1))

    def normalized_laplacian(self, shift: float = 0) -> sparse.csr_array:
        """Return the normalised Laplacian L_sym = I − D^-½ W D^-½, plus an optional shift.

        Args:
            shift: A number to add to the diagonal.
        """
        scaled = scale_both_sides(self.adjacency, 1 / self.root_degrees())
        return sparse.eye_array(self.n_vertices, format="csr") * (1 + shift) - scaled

    def replace(self, **changes: Any) -> "Graph":
        """Return a copy with some fields changed.

        Args:
            **changes: New values for arguments of `Graph`, such as `weight` or `vertex_attributes`.
        """
        return replace(self, **changes)

    def subgraph(self, vertices: np.ndarray) -> "Graph":
        """Return the subgraph induced by some vertices, with all attributes.

        Args:
            vertices: The positions of the vertices to keep. They are renumbered from 0 in this order.
        """
        position = np.full(self.n_vertices, -1, dtype=np.int32)
        position[vertices] = np.arange(len(vertices))
        is_inside = (position[self.source] >= 0) & (position[self.target] >= 0)
        return self._select(vertices, np.flatnonzero(is_inside), position)

    def contract(self, group: np.ndarray) -> "Graph":
        """Merge each group of vertices into one vertex, which takes the attributes of the group's first vertex.

        Of the edges between two groups, only the heaviest is kept, with its attributes.

        Args:
            group: Each vertex's group, numbered from 0 without gaps.
        """
        first = np.unique(group, return_index=True)[1]
        edges = np.flatnonzero(group[self.source] != group[self.target])
        edges = edges[np.argsort(-self.weight[edges], kind="stable")]
        source, target = group[self.source[edges]], group[self.target[edges]]
        pairs = np.minimum(source, target).astype(np.int64) * len(first) + np.maximum(source, target)
        return self._select(first, edges[np.unique(pairs, return_index=True)[1]], group)

    def _select(self, vertices: np.ndarray, edges: np.ndarray, new_number: np.ndarray) -> "Graph":
        return self.replace(
            n_vertices=len(vertices),
            source=new_number[self.source[edges]],
            target=new_number[self.target[edges]],
            weight=self.weight[edges],
            distance=None if self.distance is None else self.distance[edges],
            edge_attributes={name: values[edges] for name, values in self.edge_attributes.items()},
            vertex_attributes={name: values[vertices] for name, values in self.vertex_attributes.items()},
        )

    def to_igraph(self) -> "igraph.Graph":
        """Return an igraph graph with all attributes, including the edges' `weight` and `distance`."""
        import igraph

        # igraph reads pairs of memory views three times faster than an array.
        edges = zip(self.source.data, self.target.data, strict=True)
        graph = igraph.Graph(n=self.n_vertices, edges=edges, graph_attrs=dict(self.attributes))
        for name, column in self.edge_columns().items():
            graph.es[name] = column.tolist()
        for name, column in self.vertex_attributes.items():
            graph.vs[name] = column.tolist()
        return graph

    def to_networkx(self) -> "networkx.Graph":
        """Return a networkx graph with all attributes. Its nodes are the vertices' names, or else their positions."""
        import networkx

        others = dict(self.vertex_attributes)
        nodes = others.pop("name", np.arange(self.n_vertices))
        graph = networkx.Graph()
        graph.graph.update(self.attributes)
        graph.add_nodes_from(zip(nodes.tolist(), _records(others, self.n_vertices), strict=True))
        if len(graph) < self.n_vertices:
            raise ValueError("networkx needs a different name for every vertex, but some names are repeated.")
        ends = nodes[self.source].tolist(), nodes[self.target].tolist()
        graph.add_edges_from(zip(*ends, _records(self.edge_columns(), self.n_edges), strict=True))
        return graph

    def to_scipy(self) -> sparse.csr_array:
        """Return a copy of the weight matrix W."""
        return self.adjacency.copy()

    def edge_columns(self) -> dict[str, np.ndarray]:
        """Return all attributes of the edges by name, including `weight` and any `distance`."""
        numbers = {"weight": self.weight} | ({} if self.distance is None else {"distance": self.distance})
        return {**numbers, **self.edge_attributes}


def _records(columns: Mapping[str, np.ndarray], count: int) -> list[dict[str, Any]]:
    lists = {name: column.tolist() for name, column in columns.items()}
    return [{name: values[i] for name, values in lists.items() if values[i] is not None} for i in range(count)]


def _require_lists(neighbors: Neighbors, companions: Mapping[str, np.ndarray]) -> None:
    """Check the shapes and indices of neighbour lists. scipy does not, and a bad index would crash the process."""
    indices = neighbors.indices
    if indices.ndim != 2 or indices.dtype.kind not in "iu":
        raise ValueError("The neighbours' indices must be whole numbers, in an array of shape (rows, k).")
    for name, values in {"distances": neighbors.distances, **companions}.items():
        if values.size != indices.size:
            raise ValueError(f"The neighbour lists have the shape {indices.shape}, but {name} has {values.shape}.")
    is_outside = (indices < MISSING) | (indices >= len(indices))
    if is_outside.any():
        row, place = np.argwhere(is_outside)[0]
        raise ValueError(
            f"Row {row} lists the neighbour {indices[row, place]}, which is out of range. "
            f"An index must be from 0 to {len(indices) - 1}, or -1 for a missing neighbour."
        )


def _pair_up(indices: np.ndarray, is_kept: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each edge's ends, and its two flat positions in the lists, which are the same if only one end lists it."""
    n_rows, k = indices.shape
    # An entry is packed as (smaller end, larger end, whether the larger lists it, place in the list), so that one sort
    # brings an edge's two entries together. Unlike a transposition, a sort reads memory in order.
    place_bits, row_bits = k.bit_length(), n_rows.bit_length()
    keys, is_kept = np.empty((n_rows, k), np.int64), is_kept.reshape(n_rows, k)

    def pack(rows: slice) -> None:
        own, listed = np.arange(rows.start, rows.stop)[:, None], indices[rows].astype(np.int64)
        ends = np.minimum(own, listed) << row_bits | np.maximum(own, listed)
        keys[rows] = np.where(
            is_kept[rows] & (own != listed), (2 * ends + (own > listed)) << place_bits | np.arange(k), -1
        )

    map_threads(pack, row_chunks(n_rows, k, 1 << 16))
    entries = keys.ravel()
    entries.sort()
    entries = entries[np.searchsorted(entries, 0) :]

    def unpack(part: slice) -> list[np.ndarray]:
        # With the entry before, and the one after, which may be the other half of this part's last edge.
        after = entries[part.stop : part.stop + 1] if part.stop < len(entries) else [-1]
        around = np.concatenate([entries[part.start - 1 : part.start] if part.start else [-1], entries[part], after])
        steps = around[1:] >> place_bits ^ around[:-1] >> place_bits
        if not steps[: part.stop - part.start].all():
            raise ValueError("A row lists the same neighbour twice. Fill a short list with -1.")
        starts = 1 + np.flatnonzero(steps[:-1] != 1)
        pair = around[starts], around[starts + (steps[starts] == 1)]
        low, high = pair[0] >> place_bits + 1 + row_bits, pair[0] >> place_bits + 1 & (1 << row_bits) - 1
        positions = [np.where(key >> place_bits & 1, high, low) * k + (key & (1 << place_bits) - 1) for key in pair]
        return [array.astype(dtype) for array in (low, high, *positions)]

    dtype = np.int32 if indices.size < 2**31 else np.int64
    parts = map_threads(unpack, row_chunks(len(entries), 1, 1 << 16)) or [[np.empty(0, dtype)] * 4]
    return tuple(np.concatenate(arrays) for arrays in zip(*parts, strict=True))


def _larger(one: np.ndarray, other: np.ndarray, is_mutual: np.ndarray) -> np.ndarray:
    return np.maximum(one, other)


def _read_only(array: np.ndarray) -> np.ndarray:
    """Freeze an array that nobody else holds, so that a graph need not copy it."""
    array.flags.writeable = False
    return array


def _frozen(name: str, values: Any, length: int) -> np.ndarray:
    column = formats.as_column(values)
    if len(column) != length:
        raise ValueError(f"The graph's {name!r} has {len(column)} values where {length} are needed.")
    return _read_only(column.copy()) if column.flags.writeable else column


def _edge_numbers(name: str, values: Any, source: np.ndarray, target: np.ndarray, names: Any) -> np.ndarray:
    column = _frozen(name, np.asarray(values, dtype=np.float64), len(source))
    require_valid(name, column, source, target, names)
    return column


def _require_simple(n_vertices: int, low: np.ndarray, high: np.ndarray, names: np.ndarray | None) -> None:
    if not len(low):
        return
    if low.dtype.kind not in "iu" or low.min() < 0 or high.max() >= n_vertices:
        raise ValueError(f"The ends of an edge must be whole numbers from 0 to {n_vertices - 1}.")
    if (low == high).any():
        raise ValueError(f"Vertex {vertex_name(low[low == high][0], names)} has a loop, an edge to itself.")
    keys = low.astype(np.int64)
    keys *= n_vertices
    keys += high.astype(np.int32, copy=False)
    if (keys[1:] > keys[:-1]).all():
        return
    keys.sort()
    repeated = keys[1:][keys[1:] == keys[:-1]]
    if len(repeated):
        first, second = (vertex_name(end, names) for end in divmod(repeated[0], n_vertices))
        raise ValueError(
            f"The edge between {first} and {second} is repeated. Give each edge once, or add up the weights of "
            "repeated edges with Graph.from_any(graph, merge=True)."
        )
