"""A neighbour graph in a metric learned from the labels."""

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from graphssl import Builder, Graph, Samples
from graphssl.plugin.toolkit import (
    MIN_WEIGHT,
    Kernel,
    at_most_labeled,
    check_integer,
    check_positive,
    decay,
    positive_median,
    resolve_metric,
    ridge_coefficients,
    row_chunks,
    row_lengths,
    standardize,
)
from graphssl.solvers.matern import Matern
from graphssl.solvers.poisson import Poisson
from graphssl_builders._learned_metric import Projection, discriminant_axes, in_metric, require_vectors

_RADIUS_RANK = 7
_METRIC_ROWS = 4000
_RIDGE = 0.05
_TEMPERATURE = 0.15
_LEAST_AGREEMENT = 1e-4


@dataclass(eq=False, repr=False)
class Discriminant(Builder):
    """Join rows in a metric learned from the labels, and weaken the edges that seem to cross classes.

    1. Reduce the features to their principal components, and predict every row's class there.
    2. From those predictions, shrink the directions in which a class varies, and stretch those that separate classes.
    3. Predict again in the new space, as class probabilities Q, which are one-hot on labelled rows.
    4. Join nearest rows there, with w_ij = exp(−2d_ij²/(r_i r_j)) · (Q_i · Q_j + 10⁻⁴), where r is the distance to a
       row's seventh neighbour. The edges' `distance` is measured in that space.

    Each prediction is the mean of three methods that make different mistakes: the `matern` solver, Poisson learning and
    kernel ridge regression. The builder needs labels.

    Args:
        n_neighbors: The number of nearest rows to join each row to.
        n_components: The most principal components to keep.
        shrinkage: The regularisation of the covariance within classes. A larger value changes the metric less.
        metric: "euclidean", "cosine" or "auto". "auto" is cosine for sparse rows such as word counts, and Euclidean for
            others.
        search: The neighbour search: "exact", "approximate" or "auto", as in `knn`.

    Examples:
        >>> import graphssl
        >>> X, y = [[0], [1], [3], [10], [11], [13]], ["a", None, "a", "b", None, "b"]
        >>> graph = graphssl.build_graph(X, "discriminant", y, n_neighbors=3)
        >>> graph[2, 3] < 0.01 * graph[2, 0]  # The edge between the classes has a far lower weight.
        True
    """

    needs_labels = True

    n_neighbors: int = 10
    n_components: int = 50
    shrinkage: float = 0.25
    metric: str = "auto"
    search: str = "auto"

    def connect(self, samples: Samples) -> Graph:
        require_vectors(self.name, self.search_metric)
        check_integer("n_neighbors", self.n_neighbors)
        check_integer("n_components", self.n_components)
        check_positive("shrinkage", self.shrinkage)
        metric = resolve_metric(self.metric, samples.features)

        def reduce() -> tuple[Projection, Samples]:
            principal = Projection.principal(samples, self.n_components, metric)
            return principal, samples.without_labels().mapped_to(principal(samples.features))

        principal, reduced = samples.cached(("discriminant", self.n_components, metric), reduce)
        axes = self._learn_axes(reduced.with_targets_of(samples), metric)
        learned = samples.mapped_to(reduced.features @ axes)

        graph = self._local_graph(learned, metric, self.n_neighbors, width=0.5)
        shares = softmax(self._guess(learned, metric) / _TEMPERATURE, axis=1)
        shares[samples.labeled] = samples.one_hot()[samples.labeled]
        agreement = np.empty(graph.n_edges)
        for edges in row_chunks(graph.n_edges, samples.n_classes):
            agreement[edges] = np.vecdot(shares[graph.source[edges]], shares[graph.target[edges]])
        weight = np.maximum(graph.weight * (agreement + _LEAST_AGREEMENT), MIN_WEIGHT)
        return graph.replace(weight=weight, projection=principal.then(axes))

    def _learn_axes(self, samples: Samples, metric: str) -> np.ndarray:
        # A few thousand rows are enough to estimate a covariance, and sampling saves a second search of large data.
        if samples.n_rows > _METRIC_ROWS:
            drawn = np.random.default_rng(samples.seed).permutation(samples.n_rows)[:_METRIC_ROWS]
            samples = samples.take(np.union1d(drawn, at_most_labeled(samples)))
        codes = self._guess(samples, metric).argmax(axis=1)
        codes[samples.labeled] = samples.codes[samples.labeled]
        return discriminant_axes(samples.features, codes, self.shrinkage)

    def _local_graph(self, samples: Samples, metric: str, k: int, width: float) -> Graph:
        samples.reserve_neighbors(_RADIUS_RANK)
        neighbors = samples.neighbors(k, metric, self.search)
        roots = np.sqrt(samples.neighbors(_RADIUS_RANK, metric, self.search).distances[:, -1])
        widths = np.sqrt(2) * width * roots[:, None] * roots[neighbors.indices]
        graph = Graph.from_neighbors(neighbors, decay(neighbors.distances, widths))
        return graph.replace(attributes={"recall": neighbors.recall})

    def _guess(self, samples: Samples, metric: str) -> np.ndarray:
        key = "discriminant's guess", metric, self.search
        graph = samples.cached(key, lambda: self._local_graph(samples, metric, _RADIUS_RANK, width=0.4))
        smooth = Matern(tol=1e-3).run(graph, samples).scores
        guesses = [
            # With few labels, a class's mean score is mostly noise, so it is removed.
            smooth - smooth.mean(axis=0),
            # A class's Poisson scores grow with its number of labels.
            Poisson(tol=1e-3).run(graph, samples).scores / np.maximum(samples.class_counts, 1) ** 0.5,
            _kernel_ridge(in_metric(samples.features, metric), samples),
        ]
        return np.mean([standardize(scores) for scores in guesses], axis=0) / np.sqrt(samples.n_classes)


def _kernel_ridge(points: np.ndarray, samples: Samples) -> np.ndarray:
    rows = at_most_labeled(samples)
    centers, codes = points[rows], samples.codes[rows]
    kernel = Kernel(centers, positive_median(row_lengths(points)))
    # A class with fewer labels gets larger targets, so that the other classes do not outweigh it.
    targets = samples.centered_labels(rows) / np.sqrt(np.bincount(codes)[codes, None])
    coefficients = ridge_coefficients(kernel(centers), targets, _RIDGE)
    return np.vstack([kernel(points[chunk]) @ coefficients for chunk in row_chunks(len(points), len(rows))])
