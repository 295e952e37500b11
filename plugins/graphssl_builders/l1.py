"""The ℓ1 graph, in which each row is a sparse combination of its neighbours."""

from dataclasses import dataclass

import numpy as np

from graphssl import Builder, Graph, Samples
from graphssl.plugin.toolkit import check_integer, check_positive, neighbor_weights
from graphssl_builders._learned_metric import require_vectors
from graphssl_builders._limit import check_limit
from graphssl_builders._local_gram import is_copy, map_grams

MAX_WORK = 10_000_000_000
_ROUNDING = 1e-10
# Rows need about five rounds of pivoting. Only rounding, under a negligible ridge, can make them need this many.
_MAX_ROUNDS = 1000


@dataclass(eq=False, repr=False)
class L1(Builder):
    """Write each row as a sparse combination of its nearest rows, and join it to those that it uses.

    This is the ℓ1 graph of Cheng, Yang, Yan, Fu and Huang, "Learning with ℓ1-graph for image analysis" (2010), with the
    combination restricted to near rows and to coefficients that are not negative. Row i's weights a ≥ 0 minimise

        ½ ‖e − Σ_j a_j b_j‖² + λ Σ_j a_j + ½ ridge · Σ_j a_j².

    Here b_j is the vector (x_j − x_i, r_i) scaled to length one, r_i is the distance to the last candidate, and
    e = (0, …, 0, 1) is the row itself in that form. The weights are made symmetric as (W + Wᵀ)/2. Copies of a row take
    no part in its combination, and are joined to it with weight 1. Nearly equal rows use only each other, so the rows
    of a connected component with at most `n_candidates` rows are also joined to their candidates outside it, with the
    local weights of `knn`.

    Rows × n_candidates³ may be at most 10¹⁰, which is 1,250,000 rows by default.

    Args:
        n_candidates: The number of nearest rows that a row may use.
        sparsity: λ, as a fraction of the least value at which the row would use no other. A larger value gives fewer
            edges.
        ridge: The penalty on squared weights. It shares the weight among similar candidates, which keeps the graph
            connected.
        metric: "euclidean", "cosine" or "auto". "auto" is cosine for sparse rows such as word counts, and Euclidean for
            others.
        search: The neighbour search: "exact", "approximate" or "auto", as in `knn`.

    Examples:
        >>> import graphssl
        >>> graph = graphssl.build_graph([[0], [1], [2], [3], [4]], "l1", ridge=0.01)
        >>> graph.get_edgelist()  # Each row uses only the rows next to it.
        [(0, 1), (1, 2), (2, 3), (3, 4)]
    """

    uses_labels = False
    in_default_comparison = False

    n_candidates: int = 20
    sparsity: float = 0.5
    ridge: float = 0.3
    metric: str = "auto"
    search: str = "auto"

    @property
    def search_depth(self) -> int:
        return self.n_candidates

    def connect(self, samples: Samples) -> Graph:
        require_vectors(self.name, self.search_metric)
        check_integer("n_candidates", self.n_candidates)
        check_positive("sparsity", self.sparsity, below=1)
        check_positive("ridge", self.ridge)
        work = samples.n_rows * int(min(self.n_candidates, samples.n_rows - 1)) ** 3
        check_limit("l1", "rows × n_candidates³", work, MAX_WORK, "Lower n_candidates")
        candidates = samples.neighbors(self.n_candidates, self.metric, self.search)
        copies = is_copy(candidates)
        is_usable = candidates.related & ~copies

        def combine(grams: np.ndarray, rows: slice) -> np.ndarray:
            lengths = np.sqrt(1 + np.diagonal(grams, axis1=1, axis2=2))
            cosines = (1 + grams) / (lengths[:, :, None] * lengths[:, None, :])
            gains = is_usable[rows] / lengths
            gains -= self.sparsity * gains.max(axis=1, keepdims=True)
            return nonnegative_minimum(cosines + (self.ridge + _ROUNDING) * np.eye(grams.shape[1]), gains)

        weights = np.where(copies, 1, map_grams(combine, samples.features, candidates))
        parts = Graph.from_neighbors(candidates, weights, keep=weights > 0).components
        is_cut_off = np.bincount(parts)[parts] <= weights.shape[1]
        is_way_out = is_cut_off[:, None] & (parts[candidates.indices] != parts[:, None])
        weights = np.where(is_way_out, neighbor_weights(candidates), weights)
        return Graph.from_neighbors(candidates, weights, "mean", keep=weights > 0)


def nonnegative_minimum(matrices: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """For each positive definite matrix A and vector b, the a ≥ 0 that minimises aᵀAa/2 − bᵀa.

    Block principal pivoting guesses which entries are positive, solves for those, and switches each entry that breaks
    an optimality condition. That can cycle, so after three rounds without progress, only the last one is switched.
    """
    n_problems, k = gains.shape
    solution, is_free = np.zeros(gains.shape), gains > 0
    fewest, stalls, unsolved = np.full(n_problems, k + 1), np.zeros(n_problems), np.arange(n_problems)
    for _ in range(_MAX_ROUNDS):
        A, b, free = matrices[unsolved], gains[unsolved], is_free[unsolved]
        a = np.linalg.solve(np.where(free[:, :, None] & free[:, None, :], A, np.eye(k)), (b * free)[..., None])
        solution[unsolved] = np.maximum(a[..., 0], 0)
        is_wrong = np.where(free, a[..., 0], (A @ a)[..., 0] - b) < -_ROUNDING
        n_wrong = is_wrong.sum(axis=1)
        stalls[unsolved] = np.where(n_wrong < fewest[unsolved], 0, stalls[unsolved] + 1)
        fewest[unsolved] = np.minimum(fewest[unsolved], n_wrong)
        is_last = is_wrong.cumsum(axis=1) == n_wrong[:, None]
        is_free[unsolved] ^= is_wrong & (is_last | (stalls[unsolved, None] <= 3))
        unsolved = unsolved[n_wrong > 0]
        if not len(unsolved):
            return solution
    raise ValueError("'l1' could not settle which candidates each row uses. Raise ridge, or lower n_candidates.")
