"""Which rows to label next."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from graphssl._utils.arrays import Features, in_memory
from graphssl._utils.parameters import check_integer
from graphssl.graph import Graph
from graphssl.graph.filters import GraphFilters, Shape
from graphssl.graph.weights import neighbor_weights
from graphssl.models.model import Model
from graphssl.neighbors import NeighborSearch

_POOL_UNLABELED = 2000
_POOL_LABELED = 500
_LABEL_NOISE = 0.05
# A label in the middle of a sure class lowers the variance, but seldom changes a prediction.
_DOUBTFUL_SHARE, _ROWS_A_PICK = 1 / 6, 5


def suggest(model: Model, n: int, is_allowed: np.ndarray, find_doubt: Callable[[], np.ndarray]) -> np.ndarray:
    """Choose up to n allowed rows: one from each unreached component, largest first, then the most informative.

    A row is informative if its label would lower the total posterior variance of a Gaussian process on the graph (Ji
    and Han, "A variance minimization criterion to active learning on graphs", 2012). Uncertain rows weigh more in that
    total. For classes only the most uncertain count: the share n / labels of them, and at least a sixth. Each pick is
    made as if the earlier ones were labelled, which keeps the batch diverse.
    """
    check_integer("n", n, minimum=0)
    samples, rng = model.samples, np.random.default_rng(model.samples.seed)
    picks = _region_centers(model.graph, model.reached | ~is_allowed)[:n]
    teaches = np.ones(samples.n_rows, dtype=bool)
    if model.knowledge.network is not None and model.graph.degrees[samples.unlabeled].any():
        # A network can have hundreds of tiny components and nodes without edges, which would take every pick.
        teaches = model.graph.degrees > 0
        picks = picks[teaches[picks]][: (n + 1) // 2]
    free = np.setdiff1d(np.flatnonzero(is_allowed), picks)
    if len(picks) == n or not teaches[free].any():
        return np.concatenate([picks, free])[:n]

    doubt = find_doubt()
    by_doubt = free[np.argsort(-doubt[free], kind="stable")]
    useful = free[teaches[free]]
    if samples.task == "classes":
        # A batch that is large beside the labels so far must also test where the model is sure.
        share = max(_DOUBTFUL_SHARE, n / len(samples.labeled)) if len(samples.labeled) else 1
        # Unreached rows are all doubtful, and must not crowd out the others.
        reached = by_doubt[(teaches & model.reached)[by_doubt]]
        useful = np.setdiff1d(useful, reached[max(int(share * len(reached)), _ROWS_A_PICK * n) :])
    importance = doubt + doubt[useful].mean() + 1e-9
    # A bounded pool, drawn in proportion to importance, keeps the cost the same at any number of rows.
    pool = useful[np.argsort(rng.exponential(size=len(useful)) / importance[useful])][:_POOL_UNLABELED]
    known = np.concatenate([picks, rng.permutation(samples.labeled)])[:_POOL_LABELED]
    rows = np.concatenate([known, pool])
    covariance = np.mean([correlations(points[rows], metric) for points, metric in model.teaching_spaces()], axis=0)
    weights = importance[pool] if len(pool) == len(useful) else np.ones(len(pool))
    chosen = pool[most_informative(covariance, len(known), weights, min(n - len(picks), len(pool), _POOL_LABELED))]
    return np.concatenate([picks, chosen, by_doubt[~np.isin(by_doubt, chosen)]])[:n]


def _region_centers(graph: Graph, reached: np.ndarray) -> np.ndarray:
    """The vertex of highest degree in each unreached component, from the largest component to the smallest."""
    lost = np.flatnonzero(~reached)
    lost = lost[np.argsort(-graph.degrees[lost], kind="stable")]
    _, first, sizes = np.unique(graph.components[lost], return_index=True, return_counts=True)
    return lost[first[np.argsort(-sizes, kind="stable")]]


def correlations(points: Features, metric: str) -> np.ndarray:
    neighbors = NeighborSearch(in_memory(points)).neighbors(10, metric)
    graph = Graph.from_neighbors(neighbors, neighbor_weights(neighbors), "mean")
    kernel = GraphFilters(graph).among(Shape(), np.arange(graph.n_vertices))
    deviations = np.sqrt(np.diag(kernel))
    return kernel / deviations / deviations[:, None]


def most_informative(covariance: np.ndarray, n_known: int, weights: np.ndarray, count: int) -> np.ndarray:
    """Greedy picks among the rows after the first `n_known`, each maximising Σ_j weight_j · cov_ij² / var_i."""
    known, cross = covariance[:n_known, :n_known], covariance[:n_known, n_known:]
    left = covariance[n_known:, n_known:] - cross.T @ linalg.solve(known + _LABEL_NOISE * np.eye(n_known), cross)
    gains, variances = left**2 @ weights, np.diag(left) + _LABEL_NOISE
    # Each pick subtracts an outer product from `left`. Storing the factors avoids rewriting the matrix.
    factors, picks = np.zeros((count, len(left))), np.empty(count, dtype=int)
    for step in range(count):
        picks[step] = pick = np.argmax(gains / variances)
        factor = (left[pick] - factors[:, pick] @ factors) / np.sqrt(variances[pick])
        weighted = weights * factor
        gains += factor * (factor * (factor @ weighted) - 2 * (left @ weighted - (factors @ weighted) @ factors))
        variances -= factor**2
        factors[step], gains[pick] = factor, -np.inf
    return picks
