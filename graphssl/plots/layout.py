"""Places for a sample of a graph's rows, such that rows which the graph joins closely lie together."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from graphssl.graph import Graph
from graphssl.plots.projection import tsne

MOST_ROWS = 1000
"""More points only cover each other. It also bounds the dense matrix of walks."""
MOST_EDGES = 800
"""More edges hide the points."""
_MOST_OF_NOTE = 200
_STEPS, _LAZINESS, _TSNE_STEPS = 4, 0.3, 400
# The share of the picture that the points cover once they are pushed apart, and the rounds of pushing.
_COVERED, _PUSHES = 0.16, 40


def sample_rows(rows: np.ndarray, of_note: Sequence[np.ndarray] = ()) -> np.ndarray:
    """A random sample of these rows to draw, in ascending order. It has some from each of the sets `of_note`."""
    rng = np.random.default_rng(0)
    noted = [rng.permutation(np.intersect1d(each, rows))[:_MOST_OF_NOTE] for each in of_note]
    first = np.unique(np.concatenate([rows[:0], *noted]))
    others = rng.choice(rows, min(len(rows), MOST_ROWS), replace=False)
    return np.union1d(first, others[~np.isin(others, first)][: max(0, MOST_ROWS - len(first))])


def lay_out(graph: Graph, rows: np.ndarray) -> np.ndarray:
    """Coordinates in the unit square for some rows, in ascending order, from the edges and weights alone.

    Every other row is merged into the nearest of these, so that paths through it still count. With P the transition
    matrix of a lazy random walk on the merged graph, t-SNE then places the rows of √(P⁴): two rows lie together if
    short walks from them end in the same places. Only the merging takes longer on a larger graph.
    """
    if len(rows) < 4:
        return np.column_stack([np.arange(1, len(rows) + 1) / (len(rows) + 1), np.full(len(rows), 0.5)])
    weights = _merged(graph, rows)
    totals = weights.sum(axis=1)
    weights += np.diag(np.where(totals > 0, _LAZINESS * totals, 1))
    walks = np.linalg.matrix_power(weights / weights.sum(axis=1, keepdims=True), _STEPS)
    return _pushed_apart(in_unit_square(tsne(np.sqrt(walks), _TSNE_STEPS)))


def in_unit_square(points: np.ndarray) -> np.ndarray:
    low, spread = points.min(axis=0), np.ptp(points, axis=0)
    return np.where(spread > 0, (points - low) / np.where(spread > 0, spread, 1), 0.5)


def _merged(graph: Graph, rows: np.ndarray) -> np.ndarray:
    """The total weight between the groups of vertices that are nearest to each of the rows. Heavy edges are short."""
    lengths = graph.to_scipy()
    lengths.eliminate_zeros()
    lengths.data **= -0.5
    nearest = dijkstra(lengths, indices=rows, min_only=True, return_predecessors=True)[2]
    reached = np.flatnonzero(nearest >= 0)
    places = reached, np.searchsorted(rows, nearest[reached])
    members = sparse.csr_array((np.ones(len(reached)), places), shape=(graph.n_vertices, len(rows)))
    return (members.T @ (graph.adjacency @ members)).toarray()


def _pushed_apart(points: np.ndarray) -> np.ndarray:
    """Move overlapping points off each other, so that a tight group shows its size and every colour in it."""
    gap = np.sqrt(_COVERED / max(len(points), MOST_ROWS / 3))
    points = points + np.random.default_rng(0).normal(scale=gap / 10, size=points.shape)
    for _ in range(_PUSHES):
        first, second = KDTree(points).query_pairs(gap, output_type="ndarray").T
        offsets = points[first] - points[second]
        pushes = offsets * (gap / np.linalg.norm(offsets, axis=1, keepdims=True) - 1) / 2
        moves = np.zeros_like(points)
        np.add.at(moves, first, pushes)
        np.subtract.at(moves, second, pushes)
        points += moves.clip(-gap, gap)
    return in_unit_square(points)
