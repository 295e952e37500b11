"""Grouping a graph's vertices for multigrid."""

import numpy as np
from scipy import sparse


def aggregate(strong: sparse.csr_array) -> np.ndarray:
    """Return each vertex's aggregate (group) in a symmetric graph of strong edges, or -1 if it has no edge.

    This is the greedy aggregation of Vaněk, Mandel and Brezina (1996). Every stored entry counts as an edge.
    """
    from graphssl.linalg.compiled.graphs import group_free_neighborhoods

    n_vertices = strong.shape[0]
    if strong.shape[1] != n_vertices:
        raise ValueError("The matrix of strong edges must be square.")
    groups = np.full(n_vertices, -1, np.int64)
    structure = [np.ascontiguousarray(array, np.int32) for array in (strong.indptr, strong.indices)]
    group_free_neighborhoods(*structure, groups)

    # Every other vertex with an edge has a neighbour in some group, or it would have started one. It joins the first.
    left_over = np.flatnonzero(groups < 0)
    edges = strong[left_over]
    offered = groups.take(edges.indices)
    offers = np.flatnonzero(offered >= 0)
    has_edge = np.diff(edges.indptr) > 0
    groups[left_over[has_edge]] = offered[offers[np.searchsorted(offers, edges.indptr[:-1][has_edge])]]
    return groups
