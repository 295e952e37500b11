"""A graph that compares the shapes of neighbourhoods by the Hellinger distance."""

from dataclasses import dataclass

import numpy as np

from graphssl import Builder, Graph, Neighbors, Samples
from graphssl.plugin.toolkit import (
    MIN_WEIGHT,
    WEIGHTS,
    check_choice,
    check_integer,
    check_positive,
    decay,
    distance_weights,
    neighborhoods,
    patch_coordinates,
    row_chunks,
)
from graphssl_builders._learned_metric import require_vectors
from graphssl_builders._limit import check_limit
from graphssl_builders._local_gram import is_copy

MAX_ENTRIES = 100_000_000
# Keeps the covariance of equal rows invertible. A typical row lies at a distance of about 1 from the centre.
_LEAST_VARIANCE = 1e-30


@dataclass(eq=False, repr=False)
class Hellinger(Builder):
    """Join near rows, and weaken the edges between rows whose neighbourhoods differ in shape.

    This is the graph of Goldberg, Zhu, Singh, Xu and Nowak, "Multi-manifold semi-supervised learning" (2009). It tells
    apart manifolds that differ in direction, dimension or density.

    1. Σ_i is the covariance of row i and its candidates, in the leading principal components. `shrinkage` times its
       mean eigenvalue is added to its diagonal.
    2. Row i is joined to the candidates with the least Mahalanobis distance (x_j − x_i)ᵀ Σ_i⁻¹ (x_j − x_i).
    3. An edge's weight is that of `knn` times exp(−H²/2σ²). H is the Hellinger distance between the Gaussians
       N(0, Σ_i) and N(0, Σ_j): H² = 1 − |Σ_i|^¼ |Σ_j|^¼ / |(Σ_i + Σ_j)/2|^½.

    Each edge carries H as `hellinger`. Rows × components² may be at most 100 million, which is a million wide rows by
    default.

    Args:
        n_neighbors: The number of rows to join each row to, besides its copies.
        n_candidates: The number of nearest rows that give the covariance and from which the neighbours are chosen, at
            least `n_neighbors`. By default it is twice `n_neighbors`.
        bandwidth: σ. H lies between 0 and 1, whatever the scale of the features.
        shrinkage: The regularisation of the covariances. A larger value makes their shapes more alike.
        n_components: The most principal components to use. It should be well below `n_candidates`.
        weights: The first factor of the weight: "local", "gaussian" or "binary", as in `knn`. The paper has "binary".
        metric: "euclidean", "cosine" or "auto". "auto" is cosine for sparse rows such as word counts, and Euclidean for
            others.
        search: The neighbour search: "exact", "approximate" or "auto", as in `knn`.

    Examples:
        >>> import graphssl
        >>> X = [[x, 0] for x in range(-9, 10, 2)] + [[0, y] for y in range(4, 23, 2)]  # Two lines that form a T.
        >>> graph = graphssl.build_graph(X, "hellinger", n_neighbors=3, n_candidates=3, weights="binary")
        >>> graph[5, 10] < 0.1 * graph[18, 19]  # An edge between the lines, and an edge along one.
        True
    """

    uses_labels = False
    in_default_comparison = False

    n_neighbors: int = 10
    n_candidates: int | None = None
    bandwidth: float = 0.2
    shrinkage: float = 0.1
    n_components: int = 10
    weights: str = "local"
    metric: str = "auto"
    search: str = "auto"

    @property
    def search_depth(self) -> int:
        check_integer("n_neighbors", self.n_neighbors)
        if self.n_candidates is None:
            return 2 * self.n_neighbors
        check_integer("n_candidates", self.n_candidates, minimum=self.n_neighbors)
        return self.n_candidates

    def connect(self, samples: Samples) -> Graph:
        require_vectors(self.name, self.search_metric)
        check_positive("bandwidth", self.bandwidth)
        check_positive("shrinkage", self.shrinkage)
        check_integer("n_components", self.n_components)
        check_choice("weights", self.weights, WEIGHTS)
        entries = samples.n_rows * int(min(self.n_components, samples.features.shape[1])) ** 2
        check_limit("hellinger", "rows × components²", entries, MAX_ENTRIES, "Lower n_components")
        candidates = samples.neighbors(self.search_depth, self.metric, self.search)
        points = patch_coordinates(samples.features, candidates, self.n_components, samples.seed)
        covariances, mahalanobis = local_gaussians(samples.copies.equalize(points), candidates, self.shrinkage)

        # Copies are always nearest, so they are joined without using up the places of other rows.
        copies = is_copy(candidates)
        is_other = candidates.related & ~copies
        ranks = np.where(is_other, mahalanobis, np.inf).argsort(axis=1, kind="stable").argsort(axis=1)
        is_nearest = is_other.cumsum(axis=1) <= self.n_neighbors
        radii = np.max(candidates.distances * is_nearest, axis=1, keepdims=True)
        weights = distance_weights(candidates.distances, radii, self.weights)
        combine = "mean" if self.weights == "local" else "max"
        graph = Graph.from_neighbors(candidates, weights, combine, keep=copies | (ranks < self.n_neighbors))

        hellinger = hellinger_distances(covariances, graph.source, graph.target)
        weight = np.maximum(graph.weight * decay(hellinger, np.sqrt(2) * self.bandwidth), MIN_WEIGHT)
        return graph.replace(weight=weight, edge_attributes={"hellinger": hellinger})


def local_gaussians(points: np.ndarray, candidates: Neighbors, shrinkage: float) -> tuple[np.ndarray, np.ndarray]:
    """Each neighbourhood's regularised covariance, and under it the squared distance to each of the candidates."""
    members, (n_rows, n_columns) = neighborhoods(candidates), points.shape
    covariances, mahalanobis = np.empty((n_rows, n_columns, n_columns)), np.empty(candidates.indices.shape)
    for rows in row_chunks(n_rows, (members.shape[1] + n_columns) * n_columns):
        offsets = points[members[rows]] - points[rows, None]
        centred = offsets - offsets.mean(axis=1, keepdims=True)
        ridges = shrinkage * (centred**2).mean(axis=(1, 2), keepdims=True) + _LEAST_VARIANCE
        covariances[rows] = centred.mT @ centred / members.shape[1] + ridges * np.eye(n_columns)
        mahalanobis[rows] = np.vecdot(offsets @ np.linalg.inv(covariances[rows]), offsets)[:, 1:]
    return covariances, mahalanobis


def hellinger_distances(covariances: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The Hellinger distance between the centred Gaussians of each pair of rows."""
    volumes = np.linalg.slogdet(covariances).logabsdet
    log_overlaps = (volumes[first] + volumes[second]) / 4
    for pairs in row_chunks(len(first), covariances[0].size):
        means = (covariances[first[pairs]] + covariances[second[pairs]]) / 2
        log_overlaps[pairs] -= np.linalg.slogdet(means).logabsdet / 2
    return np.sqrt(np.maximum(-np.expm1(log_overlaps), 0))
