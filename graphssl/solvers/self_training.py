"""Self-training of linear discriminant analysis, guided by the graph."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import softmax

from graphssl._utils.arrays import Features
from graphssl._utils.chunks import row_chunks
from graphssl._utils.parameters import check_choice, check_integer, check_positive
from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.graph.filters import Shape, filters_of
from graphssl.linalg.maps import LinearMap
from graphssl.linalg.pca import direction_map, principal_map
from graphssl.neighbors import unit_rows
from graphssl.plugin.solver import Solution, Solver

N_COMPONENTS = 320
_FITTED_ROWS = 20_000
# Cosines lie in a narrow range, and this factor turns them into log odds.
_SHARPNESS = 25
# The share of a class's mean that stays with its labels, so that the class cannot drift off to another cluster.
_ANCHOR = 0.2
# The exponent of the pull towards the expected class sizes. At 1 they would be forced, and at 0 a class could vanish.
_PULL, _BALANCING_STEPS = 0.3, 8
_SEEDS = 5
# Differences below this share of the typical diffused score are within the rounding of the filter.
_ROUNDING = 1e-3


@dataclass(eq=False, repr=False)
class SelfTraining(Solver):
    """Learn each class's mean and one covariance from all the rows, labelled or not. It suits embeddings.

    It is expectation maximisation for the model of linear discriminant analysis: Gaussian classes that share one
    covariance Σ. A row's score for a class is −½ ‖x − μ‖², or 25 cos(x, μ), in the metric of Σ. In each round the rows
    get the probabilities softmax(scores + β G), pulled towards the labels' class proportions, and these give the next
    μ and Σ. G is the labels diffused over the graph, which keeps a class on its own cluster. The fitted rows' final
    scores include βG/2.

    It uses at most 320 leading components, and learns from at most 20,000 unlabelled rows.

    Args:
        n_rounds: The rounds of expectation maximisation.
        shrinkage: How far Σ is shrunk towards a sphere, above 0 and below 1.
        graph_weight: β.
        cosine: Whether to score by cosines, which suits embeddings, or by distances, which no offset changes.
        prototypes: An example for each class, as an array of shape (classes, features), such as the embeddings of the
            classes' names. Each counts as one more label, and a class then needs no other.

    Examples:
        >>> import graphssl
        >>> X, y = [[9, 1], [8, 2], [7, 1], [1, 7], [2, 8], [1, 9]], ["a", None, None, None, None, "b"]
        >>> graphssl.propagate(graphssl.build_graph(X, n_neighbors=2), y, "self_training", X).labels.tolist()
        ['a', 'a', 'a', 'b', 'b', 'b']
    """

    needs_features = True

    n_rounds: int = 5
    shrinkage: float = 0.7
    graph_weight: float = 1.5
    cosine: bool = False
    prototypes: Any = None

    def check_inputs(self, samples: Samples) -> None:
        check_integer("n_rounds", self.n_rounds)
        check_positive("shrinkage", self.shrinkage, below=1)
        check_choice("cosine", self.cosine, (False, True))
        if self.graph_weight != 0:
            check_positive("graph_weight", self.graph_weight)
        shape = samples.n_classes, samples.features.shape[1]
        if self.prototypes is not None and np.shape(self.prototypes) != shape:
            raise ValueError(f"prototypes must have the shape {shape}, not {np.shape(self.prototypes)}.")

    def solve(self, graph: Graph, samples: Samples) -> Solution:
        place, points = samples.cached(("self_training", self.cosine), lambda: _Placement.of(samples, self.cosine))
        labels = np.eye(samples.n_classes, dtype=np.float32)[samples.codes[samples.labeled]]
        sums, counts = labels.T @ points[samples.labeled], samples.class_counts
        if self.prototypes is not None:
            sums, counts = sums + place(np.asarray(self.prototypes, dtype=float)), counts + 1
        anchors = (sums / np.maximum(counts, 1)[:, None]).astype(np.float32)
        weights = _SHARPNESS * unit_rows(anchors).T if self.cosine else _with_intercepts(anchors, anchors.T.copy())

        drawn = np.random.default_rng(samples.seed).permutation(samples.unlabeled)[:_FITTED_ROWS]
        rows = np.concatenate([samples.labeled, np.sort(drawn)])
        diffused = np.zeros((samples.n_rows, 1), dtype=np.float32)
        if self.graph_weight:
            diffused = self.graph_weight * _diffused_labels(graph, samples, points, weights)
        seen, guide = points[rows], diffused[rows]
        scatter, shares = seen.T @ seen / len(rows), ((counts + 1) / (counts + 1).sum()).astype(np.float32)
        for _ in range(self.n_rounds):
            probabilities = _balanced_softmax(seen @ weights + guide, shares)
            probabilities[: len(labels)] = labels
            sizes = np.maximum(probabilities.sum(axis=0), 1e-6)
            means = probabilities.T @ seen / sizes[:, None]
            within = scatter - (means.T * sizes / len(rows)) @ means
            weights = self._discriminants((1 - _ANCHOR) * means + _ANCHOR * anchors, within, scatter)
        reached: Any = None if self.prototypes is None else np.ones(samples.n_rows, dtype=bool)
        scores = _probabilities(points @ weights + diffused / 2)
        return Solution(scores, partial(_score_new, place, weights), reached=reached, are_proportions=True)

    def _discriminants(self, means: np.ndarray, within: np.ndarray, scatter: np.ndarray) -> np.ndarray:
        """Σ⁻¹μ for each class. For cosines it is scaled so that a typical row's score is 25 times its cosine."""
        sphere = max(float(np.trace(within)), 1e-3) / len(within) * np.eye(len(within), dtype=np.float32)
        precision = np.linalg.inv((1 - self.shrinkage) * within + self.shrinkage * sphere)
        directions = precision @ means.T
        if not self.cosine:
            return _with_intercepts(means, directions)
        lengths = np.sqrt(np.maximum(np.sum(directions * means.T, axis=0) * np.sum(precision * scatter), 1e-30))
        return _SHARPNESS * directions / lengths


@dataclass(frozen=True)
class _Placement:
    """The map from rows to their leading components, which for cosines are scaled to length one."""

    reduce: LinearMap
    cosine: bool

    @classmethod
    def of(cls, samples: Samples, cosine: bool) -> tuple["_Placement", np.ndarray]:
        fit = direction_map if cosine else principal_map
        place = cls(fit(samples.features, N_COMPONENTS, samples.seed), cosine)
        return place, place(samples.features)

    def __call__(self, features: Features) -> np.ndarray:
        return np.vstack([self._place(features[rows]) for rows in row_chunks(features.shape[0], N_COMPONENTS)])

    def _place(self, rows: Features) -> np.ndarray:
        points = self.reduce(rows)
        # The column of ones carries the classes' intercepts.
        return (unit_rows(points) if self.cosine else np.column_stack([points, np.ones(len(points))])).astype(
            np.float32
        )


def _score_new(place: _Placement, weights: np.ndarray, features: Features) -> np.ndarray:
    return _probabilities(place(features) @ weights)


def _with_intercepts(means: np.ndarray, directions: np.ndarray) -> np.ndarray:
    """Put −½ μᵀΣ⁻¹μ in the last row of Σ⁻¹μ, which multiplies the column of ones."""
    directions[-1] = -np.sum(directions[:-1] * means.T[:-1], axis=0) / 2
    return directions


def _probabilities(scores: np.ndarray) -> np.ndarray:
    # At an eighth of the sharpness, so that the runner-up classes keep some weight in a blend.
    return softmax(scores / 8, axis=1)


def _diffused_labels(graph: Graph, samples: Samples, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each class's labels spread over the graph, standardised in each row.

    A class without a label spreads from the rows that most resemble its prototype.
    """
    sources = samples.one_hot().astype(np.float32)
    for code in np.flatnonzero(samples.class_counts == 0):
        sources[np.argsort(-(points @ weights[:, code]))[:_SEEDS], code] = 1
    rows = np.flatnonzero(sources.any(axis=1))
    spread = filters_of(graph).apply(Shape(), rows, sources[rows] / sources.sum(axis=0))
    # Where the classes tie, only rounding is left after the centring, and that must not be scaled up.
    least = _ROUNDING * np.abs(spread).mean() + 1e-30
    spread -= spread.mean(axis=0)
    spread -= spread.mean(axis=1, keepdims=True)
    return spread / np.maximum(spread.std(axis=1, keepdims=True), least)


def _balanced_softmax(scores: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The softmax of each row, with class factors that pull the classes' sizes towards `shares` (relaxed Sinkhorn)."""
    odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
    factors = np.ones(len(shares), dtype=np.float32)
    for _ in range(_BALANCING_STEPS):
        factors = (shares * len(odds) / ((1 / (odds @ factors)) @ odds)) ** _PULL
    odds *= factors
    return odds / odds.sum(axis=1, keepdims=True)
