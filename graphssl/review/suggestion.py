"""Which rows to label next, and which labels look wrong."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from scipy import linalg

from graphssl._utils.arrays import Features, in_memory
from graphssl._utils.parameters import check_integer
from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.graph.filters import GraphFilters, Shape
from graphssl.graph.weights import neighbor_weights
from graphssl.models.model import Knowledge, Model
from graphssl.neighbors import NeighborSearch

_POOL_UNLABELED = 2000
_POOL_LABELED = 500
_LABEL_NOISE = 0.05
# A label is suspect if it is wrong with this probability.
_DOUBTFUL = 0.4
# If its row clearly contradicts it, this many times the mean of all labels' probabilities is enough.
_ABOVE_MEAN = 3.5
# A row does so if the odds against its label are three to one among equally common classes.
_CLEARLY = 0.75
# A few wrong labels are hard to count, so the list may exceed their expected number by this many, up to this factor.
_SPARE, _SPARE_FACTOR = 8, 20


class Reviewed(Protocol):
    """What `suggest` reads of a fitted model of any task."""

    samples: Samples
    knowledge: Knowledge
    reached: np.ndarray

    @property
    def graph(self) -> Graph: ...

    def spaces(self) -> list[tuple[Features, str]]: ...


def suggest(model: Reviewed, n: int, is_allowed: np.ndarray, find_doubt: Callable[[], np.ndarray]) -> np.ndarray:
    """Choose up to n allowed rows: one from each unreached component, largest first, then the most informative.

    A row is informative if its label would lower the total posterior variance of a Gaussian process on the graph (Ji
    and Han, "A variance minimization criterion to active learning on graphs", 2012). Uncertain rows weigh more in that
    total. Each pick is made as if the earlier ones were labelled, which keeps the batch diverse.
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
    importance = doubt + doubt[free].mean() + 1e-9
    # A bounded pool, drawn in proportion to importance, keeps the cost the same at any number of rows.
    pool = free[np.argsort(rng.exponential(size=len(free)) / importance[free])]
    pool = pool[teaches[pool]][:_POOL_UNLABELED]
    known = np.concatenate([picks, rng.permutation(samples.labeled)])[:_POOL_LABELED]
    rows = np.concatenate([known, pool])
    covariance = np.mean([correlations(points[rows], metric) for points, metric in model.spaces()], axis=0)
    weights = importance[pool] if len(pool) == len(free) else np.ones(len(pool))
    chosen = pool[most_informative(covariance, len(known), weights, min(n - len(picks), len(pool), _POOL_LABELED))]
    by_doubt = free[np.argsort(-doubt[free], kind="stable")]
    return np.concatenate([picks, chosen, by_doubt[~np.isin(by_doubt, chosen)]])[:n]


def suspects(model: Model) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """List about as many labels as are wrong, the most doubtful first: positions, classes and scores.

    The score is the probability that the label is wrong (see `LabelNoise`), and the class is the one that the row gets
    when its label is held out.
    """
    held_out, scores = model.label_noise.held_out, model.label_noise.chances
    probabilities = model.calibration(held_out.scores)
    # A rare class is improbable for any row, which says nothing against a label.
    evidence = probabilities / (model.shares.fitted if model.follows_shares else 1)
    is_contradicted = 1 - evidence[np.arange(len(scores)), held_out.truth] / evidence.sum(axis=1) >= _CLEARLY
    predicted = probabilities.argmax(axis=1)
    stands_out = scores >= _ABOVE_MEAN * scores.sum() / max(1, len(scores))
    is_suspect = (predicted != held_out.truth) & ((scores >= _DOUBTFUL) | (is_contradicted & stands_out))
    most = int(min(scores.sum() + _SPARE, scores.sum() * _SPARE_FACTOR))
    order = np.flatnonzero(is_suspect)[np.argsort(-scores[is_suspect], kind="stable")][:most]
    return held_out.rows[order], predicted[order], scores[order]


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
