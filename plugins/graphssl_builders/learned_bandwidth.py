"""A neighbour graph with a bandwidth for each column, learned from the leave-one-out error."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, minimize

from graphssl import Builder, Graph, Neighbors, Samples
from graphssl.plugin.toolkit import (
    ColumnWeights,
    at_most_labeled,
    check_integer,
    check_positive,
    neighborhoods,
    resolve_metric,
)
from graphssl.solvers.linear import LaplacianSystem
from graphssl_builders._learned_metric import in_metric, require_vectors
from graphssl_builders._limit import check_limit
from graphssl_builders.knn import KNN

MAX_ENTRIES = 100_000_000
FITTED_ROWS = 2000
FITTED_LABELS = 300
# An edge of average length gets the weight exp(−3), about as in `knn`.
_SHARPNESS = 3
# Added to the Laplacian's diagonal, so that a connected component without labels has a solution.
_LEAK = 1e-6
# Added to each score before its logarithm, so that one wrong label cannot dominate the loss.
_SCORE_FLOOR = 0.1
# No column is dropped altogether, so rows that differ stay different.
_LEAST_FACTOR = 0.01
# A step that lowers the loss by a smaller fraction than this no longer changes the graph much.
_LEAST_PROGRESS = 1e-3


@dataclass(eq=False, repr=False)
class LearnedBandwidth(Builder):
    """Join each row to its nearest rows, with a bandwidth for each column that best predicts left-out labels.

    This follows Zhang and Lee, "Hyperparameter learning for graph based semi-supervised learning algorithms" (2006).
    The distance is d(x, y)² = Σ_c (x_c − y_c)²/σ_c². Starting from σ = 1, L-BFGS minimises

        −Σ_t ln(p_t + 0.1) + penalty · Σ_c (1/σ_c − 1)²,

    where p_t is the score that the harmonic solution gives labelled row t for its own class when its label is left out.
    Meanwhile each row keeps its original neighbours, with the weights exp(−3d²/m), where m is its mean of d² over them.
    The result is the graph of `knn` under the learned distance.

    The builder needs labels. Standardise the columns first if their units differ. The bandwidths are fitted to at most
    2,000 rows and 300 labels. Fitted rows × n_neighbors × (columns + fitted labels) may be at most 100 million, which
    is 4,700 columns by default. For sparse features, only the mean number of entries in a pair of rows counts.

    Args:
        n_neighbors: The number of nearest rows to join each row to.
        penalty: How strongly the bandwidths are held equal. A large value gives the graph of `knn`.
        max_iter: The most steps of L-BFGS. Stopping early regularises too, so it gives no warning.
        metric: "euclidean", "cosine" or "auto". "auto" is cosine for sparse rows such as word counts, and Euclidean for
            others.
        search: The neighbour search: "exact", "approximate" or "auto", as in `knn`.

    Examples:
        >>> import numpy as np
        >>> import graphssl
        >>> X = np.random.default_rng(0).normal(size=(60, 4))
        >>> samples = graphssl.Samples.from_data(X, X[:, 2] > 0)  # Only column 2 matters.
        >>> graph = graphssl.make_builder("learned_bandwidth").run(samples)
        >>> print(graph.projection.factor.argmax())  # The factors are 1/σ.
        2
    """

    needs_labels = True
    in_default_comparison = False

    n_neighbors: int = 10
    penalty: float = 1.0
    max_iter: int = 8
    metric: str = "auto"
    search: str = "auto"

    def connect(self, samples: Samples) -> Graph:
        require_vectors(self.name, self.search_metric)
        check_integer("n_neighbors", self.n_neighbors)
        check_positive("penalty", self.penalty)
        check_integer("max_iter", self.max_iter)
        metric = resolve_metric(self.metric, samples.features)
        weights = ColumnWeights(self._inverse_bandwidths(fitted_part(samples), metric))
        knn = KNN(self.n_neighbors, metric=metric, search=self.search)
        return knn.run(samples.with_features(weights(samples.features))).replace(projection=weights)

    def _inverse_bandwidths(self, samples: Samples, metric: str) -> np.ndarray:
        features, n_rows = samples.features, samples.n_rows
        width = 2 * features.nnz // n_rows if sparse.issparse(features) else features.shape[1]
        entries = n_rows * int(min(self.n_neighbors, n_rows - 1)) * (width + len(samples.labeled))
        quantity, remedy = "fitted rows × n_neighbors × (columns + fitted labels)", "Reduce the columns or n_neighbors"
        check_limit("learned_bandwidth", quantity, entries, MAX_ENTRIES, remedy)
        loss = LeaveOneOutLoss(samples, samples.neighbors(self.n_neighbors, metric, self.search))

        def objective(factors: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = loss(factors)
            return value + self.penalty * np.sum((factors - 1) ** 2), gradient + 2 * self.penalty * (factors - 1)

        factors = np.ones(features.shape[1])
        options = {"maxiter": self.max_iter, "ftol": _LEAST_PROGRESS}
        factors[loss.columns] = minimize(
            objective, factors[loss.columns], method="L-BFGS-B", jac=True, bounds=Bounds(_LEAST_FACTOR), options=options
        ).x
        return factors


def fitted_part(samples: Samples) -> Samples:
    """A bounded sample of the rows and labels, since each step solves one linear system for every label."""
    labeled = at_most_labeled(samples, FITTED_LABELS)
    samples = samples.hide(np.setdiff1d(samples.labeled, labeled))
    if samples.n_rows <= FITTED_ROWS:
        return samples
    others = np.random.default_rng(samples.seed).permutation(samples.unlabeled)[: FITTED_ROWS - len(labeled)]
    return samples.take(np.union1d(labeled, others))


class LeaveOneOutLoss:
    """The loss −Σ_t ln(p_t + 0.1) and its gradient, as a function of the inverse bandwidths of `columns`.

    Let column t of H be the harmonic function that is 1 at label t and 0 at the other labels. Then S = HᵀLH is the
    Laplacian reduced to the labelled rows, and p_t = −Σ_s S_ts / S_tt over the other labels s of t's class. H minimises
    that quadratic form, so dS = Hᵀ dL H, and the gradient needs no further solve.
    """

    def __init__(self, samples: Samples, neighbors: Neighbors) -> None:
        self.samples, self.related = samples, neighbors.related
        self.source = np.arange(samples.n_rows).repeat(self.related.shape[1])
        self.target = neighborhoods(neighbors)[:, 1:].ravel()
        points = in_metric(samples.features, neighbors.metric).astype(np.float64)
        self.columns = np.arange(points.shape[1])
        if sparse.issparse(points):
            # Hashed text has about a million columns, but uses few of them.
            self.columns = np.union1d(points.indices, [0])
            points = points[:, self.columns]
        self.squares = (points[self.source] - points[self.target]) ** 2
        codes = samples.codes[samples.labeled]
        self.is_classmate = (codes[:, None] == codes) & ~np.eye(len(codes), dtype=bool)

    def __call__(self, factors: np.ndarray) -> tuple[float, np.ndarray]:
        squared = (self.squares @ factors**2).reshape(self.related.shape)
        means = squared.mean(axis=1, keepdims=True)
        means[means == 0] = 1
        relative = squared / means
        weights = np.exp(-_SHARPNESS * relative) * self.related
        value, by_weight = self._of_weights(weights.ravel())
        by_relative = -_SHARPNESS * weights * by_weight.reshape(weights.shape)
        by_squared = (by_relative - (by_relative * relative).mean(axis=1, keepdims=True)) / means
        return value, 2 * factors * (by_squared.ravel() @ self.squares)

    def _of_weights(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss on the graph W + Wᵀ, and its derivative by each listed weight."""
        n_rows, labeled, free = self.samples.n_rows, self.samples.labeled, self.samples.unlabeled
        W = sparse.csr_array((weights, (self.source, self.target)), shape=(n_rows, n_rows))
        W = W + W.T
        L = sparse.diags_array(W.sum(axis=1) + _LEAK, format="csr") - W
        H = np.zeros((n_rows, len(labeled)))
        H[labeled] = np.eye(len(labeled))
        rows = L[free]
        H[free] = LaplacianSystem(rows[:, free]).solve(-(rows @ H))

        S = H.T @ (L @ H)
        scores = np.maximum(-(S * self.is_classmate).sum(axis=1) / S.diagonal(), 0)
        by_S = (self.is_classmate + np.diag(scores)) / (S.diagonal() * (scores + _SCORE_FLOOR))[:, None]
        differences = H[self.source] - H[self.target]
        pulled = H @ by_S
        return -np.log(scores + _SCORE_FLOOR).sum(), np.vecdot(pulled[self.source] - pulled[self.target], differences)
