"""A graph whose neighbourhoods are as large as the curvature of the data allows."""

from dataclasses import dataclass

import numpy as np

from graphssl import Builder, Graph, Neighbors, Samples
from graphssl.plugin.toolkit import check_integer, check_positive, distance_weights
from graphssl_builders._learned_metric import require_vectors
from graphssl_builders._limit import check_limit
from graphssl_builders._local_gram import is_copy, map_grams

MAX_WORK = 100_000_000_000
_FLAT_SHARE = 0.25
# Added to the tolerance, so that rounding decides nothing where the data is exactly flat or two ratios are equal.
_ROUNDING = 1e-5


@dataclass(eq=False, repr=False)
class Adaptive(Builder):
    """Join each row to the near rows that lie in its tangent space.

    This is the neighbourhood selection of Wang, Zhang and Zha, "Adaptive manifold learning" (2005). A row gets many
    neighbours where the data is flat, and few where it bends or where manifolds cross.

    1. Contract. Let σ be the singular values of the row and its k nearest rows, centred. Take the largest k for which
       √(Σ_{j>d} σ_j² / Σ_{j≤d} σ_j²) ≤ η, or the k with the least such ratio if there is none.
    2. Expand. Fit a flat patch of dimension d to those rows. Add each other candidate whose offset from their mean has
       a part across the patch that is at most η times its part along the patch.

    The weights are the local weights of `knn`, with the distance to the farthest chosen row as the radius. The graph
    attributes `dimension` and `tolerance` give the d and η that were used.

    Rows × n_candidates⁴ may be at most 10¹¹, which is 625,000 rows by default.

    Args:
        n_candidates: The most neighbours that a row may choose.
        min_neighbors: The fewest neighbours that a row chooses, not counting its copies.
        dimension: d, the dimension of the manifold, below `min_neighbors`. By default it is estimated from the
            distances to the candidates, but is at most half of `min_neighbors`.
        tolerance: η. By default it is the lower quartile of the ratios in step 1, over all rows and all k.
        metric: "euclidean", "cosine" or "auto". "auto" is cosine for sparse rows such as word counts, and Euclidean for
            others.
        search: The neighbour search: "exact", "approximate" or "auto", as in `knn`.

    Examples:
        >>> import graphssl
        >>> X, plane = graphssl.datasets.make_two_planes(400)
        >>> def share_of_wrong_edges(graph):
        ...     return sum(plane[i] != plane[j] for i, j in graph.get_edgelist()) / graph.ecount()
        >>> graph = graphssl.build_graph(X, "adaptive")
        >>> print(graph["dimension"], share_of_wrong_edges(graph) < share_of_wrong_edges(graphssl.build_graph(X)))
        2 True
    """

    uses_labels = False
    in_default_comparison = False

    n_candidates: int = 20
    min_neighbors: int = 6
    dimension: int | None = None
    tolerance: float | None = None
    metric: str = "auto"
    search: str = "auto"

    @property
    def search_depth(self) -> int:
        return self.n_candidates

    def connect(self, samples: Samples) -> Graph:
        require_vectors(self.name, self.search_metric)
        self._check(samples.n_rows)
        features, candidates = samples.features, samples.neighbors(self.n_candidates, self.metric, self.search)
        # Any d + 1 rows are flat, so the smallest neighbourhood must be well above d for its ratio to mean anything.
        dimension = self.dimension or min(intrinsic_dimension(candidates), self.min_neighbors // 2)
        counts = np.cumsum(candidates.related & ~is_copy(candidates), axis=1)
        is_allowed = counts >= np.minimum(self.min_neighbors, counts[:, -1:])

        ratios = map_grams(lambda grams, rows: flatness(grams, is_allowed[rows], dimension), features, candidates)
        tolerance = self.tolerance or float(np.quantile(ratios[is_allowed], _FLAT_SHARE))
        bound = tolerance + _ROUNDING
        is_flat = ratios <= np.maximum(bound, ratios.min(axis=1, keepdims=True))
        is_inner = np.logical_or.accumulate(is_flat[:, ::-1], axis=1)[:, ::-1]
        keep = map_grams(lambda grams, rows: expand(grams, is_inner[rows], dimension, bound), features, candidates)

        radii = np.max(candidates.distances * keep, axis=1, keepdims=True)
        graph = Graph.from_neighbors(candidates, distance_weights(candidates.distances, radii), "mean", keep)
        return graph.replace(attributes={**graph.attributes, "dimension": int(dimension), "tolerance": tolerance})

    def _check(self, n_rows: int) -> None:
        if self.dimension is not None:
            check_integer("dimension", self.dimension)
        if self.tolerance is not None:
            check_positive("tolerance", self.tolerance)
        check_integer("min_neighbors", self.min_neighbors, minimum=(self.dimension or 1) + 1)
        check_integer("n_candidates", self.n_candidates, minimum=self.min_neighbors)
        work = n_rows * int(min(self.n_candidates, n_rows - 1)) ** 4
        check_limit("adaptive", "rows × n_candidates⁴", work, MAX_WORK, "Lower n_candidates")


def intrinsic_dimension(neighbors: Neighbors) -> int:
    """The maximum likelihood dimension d, if the number of rows within a distance r of a row grows as r^d."""
    lengths = np.sqrt(neighbors.distances) if neighbors.metric == "cosine" else neighbors.distances
    radii = np.broadcast_to(lengths[:, -1:], lengths.shape)
    is_inside = neighbors.related & ~is_copy(neighbors) & (lengths < radii)
    return max(1, round(1 / np.log(radii[is_inside] / lengths[is_inside]).mean())) if is_inside.any() else 1


def flatness(grams: np.ndarray, is_allowed: np.ndarray, dimension: int) -> np.ndarray:
    """The ratio of step 1 for each row with its candidates up to each place, or infinity where that is not allowed."""
    ratios = np.full(is_allowed.shape, np.inf)
    grams = _with_own_row(grams)
    for last in np.flatnonzero(is_allowed.any(axis=0)):
        members = grams[:, : last + 2, : last + 2]
        members = members - members.mean(axis=1, keepdims=True)
        squares = np.maximum(np.linalg.eigvalsh(members - members.mean(axis=2, keepdims=True)), 0)
        along, across = squares[:, -dimension:].sum(axis=1), squares[:, :-dimension].sum(axis=1)
        ratios[:, last] = np.sqrt(across / np.where(along > 0, along, 1))
    return np.where(is_allowed, ratios, np.inf)


def expand(grams: np.ndarray, is_inner: np.ndarray, dimension: int, tolerance: float) -> np.ndarray:
    """Whether each candidate is one of the inner ones, or lies in the patch that is fitted to those and the row."""
    grams, is_member = _with_own_row(grams), np.pad(is_inner, ((0, 0), (1, 0)), constant_values=True)
    shares = is_member / is_member.sum(axis=1, keepdims=True)
    grams -= shares[:, None, :] @ grams
    grams -= grams @ shares[:, :, None]
    # As in kernel PCA, a row's coordinates in the patch follow from its inner products with the members.
    with_members = grams * is_member[:, None, :]
    squares, vectors = np.linalg.eigh(with_members * is_member[:, :, None])
    squares, vectors = squares[:, None, -dimension:], vectors[:, :, -dimension:]
    is_spanned = squares > _ROUNDING**2 * squares[..., -1:]
    along = ((with_members @ vectors) ** 2 / np.where(is_spanned, squares, np.inf)).sum(axis=2)
    across = np.diagonal(grams, axis1=1, axis2=2) - along
    return (is_member | (across <= tolerance**2 * along))[:, 1:]


def _with_own_row(grams: np.ndarray) -> np.ndarray:
    """Put the row itself, whose offset is zero, before its candidates."""
    return np.pad(grams, ((0, 0), (1, 0), (1, 0)))
