"""A graph's communities of high modularity. igraph could find them, but importing it takes longer than a small fit."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from graphssl.graph import Graph
from graphssl.linalg.aggregation import aggregate

# A larger graph is coarsened first, which keeps the search for communities far cheaper than a fit.
_MOST_VERTICES = 30_000
_MOST_SWEEPS = 16
# If all vertices moved at once, neighbours would swap places for ever.
_MOVING_SHARE = 0.6


def communities(graph: Graph, seed: int) -> np.ndarray:
    """Each vertex's community, counted from 0."""
    weights, vertex = graph.adjacency, np.arange(graph.n_vertices)
    if not graph.degrees.any():
        return vertex
    while weights.shape[0] > _MOST_VERTICES:
        group = aggregate(weights)
        # Vertices without edges share one group.
        group[group < 0] = group.max() + 1
        if 2 * group.max() > len(group):
            break
        weights, vertex = between(weights, group), group[vertex]
    return _louvain(weights.astype(float) / weights.max(), np.random.default_rng(seed))[vertex]


def between(weights: sparse.csr_array, group: np.ndarray) -> sparse.csr_array:
    """The total weight between each two groups, and within each on the diagonal."""
    members = _one_hot(group)
    return sparse.csr_array(members.T @ (weights @ members))


def _louvain(weights: sparse.csr_array, rng: np.random.Generator) -> np.ndarray:
    """Louvain's method: move single vertices, treat the groups as vertices in turn, and move single vertices again."""
    group = _move(weights, np.arange(weights.shape[0]), rng)
    if group.max() + 1 == len(group):
        return group
    return _move(weights, _louvain(between(weights, group), rng)[group], rng)


def _move(weights: sparse.csr_array, group: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Move vertices to the groups that raise the modularity most, and then split any group that has come apart.

    A vertex of volume v gains w − v V / total in a group whose other vertices have the volume V and the weight w to it.
    """
    volumes = weights.sum(axis=1)
    edges = weights - sparse.diags_array(weights.diagonal())
    # A trace of a loop lists a vertex's own group among its choices, and keeps it there in a tie.
    choices = sparse.csr_array(edges + sparse.diags_array(1e-9 * volumes))
    active = np.flatnonzero(volumes)
    for _ in range(_MOST_SWEEPS):
        links, totals = choices[active] @ _one_hot(group), np.bincount(group, volumes)
        position = np.repeat(np.arange(len(active)), np.diff(links.indptr))
        vertex = active[position]
        others = totals[links.indices] - volumes[vertex] * (links.indices == group[vertex])
        gains = links.data - volumes[vertex] * others / totals.sum()
        is_best = gains == np.maximum.reduceat(gains, links.indptr[:-1])[position]
        best = group.copy()
        best[vertex[is_best]] = links.indices[is_best]
        if not len(restless := np.flatnonzero(best != group)):
            break
        moved = rng.permutation(restless)[: int(np.ceil(_MOVING_SHARE * len(restless)))]
        group[moved] = best[moved]
        active = np.union1d(restless, choices[moved].indices)
    inside = choices.tocoo()
    inside.data = inside.data * (group[inside.row] == group[inside.col])
    inside.eliminate_zeros()
    return connected_components(inside, directed=False)[1]


def _one_hot(group: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(group)), group, np.arange(len(group) + 1)))
