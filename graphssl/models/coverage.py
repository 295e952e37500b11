"""Whether the labelled rows are like the unlabelled ones, or come from only a part of the data."""

from collections.abc import Callable

import numpy as np
from sklearn.metrics import roc_auc_score

from graphssl._utils.arrays import Features
from graphssl._utils.caches import rebuildable
from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.plugin.label_budget import at_most_labeled
from graphssl.plugin.trees import BaggedTrees

_LABELED_ROWS = 300
_UNLABELED_ROWS = 700
# With fewer unlabelled rows than this, all of them may be unusual by chance.
_LEAST_UNLABELED = 5
_TREES = 60
_TREE = {"max_features": "sqrt", "min_samples_leaf": 5}
# Errors in the estimated class shares can give this AUC by themselves, so it is no evidence.
_HARMLESS_AUC = 0.55
_STANDARD_ERRORS = 2.5
# This AUC is evidence even if the test rests on one label, which reaches it by chance one time in ten.
_DECISIVE_AUC = 0.9
# A row is uncovered if its probability of being labelled is below this quantile of the labelled rows' probabilities.
_UNCOVERED_QUANTILE = 0.1
_COORDINATES = 16
_SMOOTHING_STEPS = 30


class Coverage:
    """A classifier two-sample test (Lopez-Paz and Oquab, 2017): can trees tell labelled rows from unlabelled ones?

    They cannot if the labels were drawn at random or by `suggest`. Nor can they if a fixed number of each class was
    labelled, since each label is weighted by its class's share. They can if the labels are the first rows of a sorted
    file.

    If the rows have no features, an embedding of the graph that `graph` returns is used instead.
    """

    def __init__(self, samples: Samples, graph: Callable[[], Graph]) -> None:
        rng = np.random.default_rng(samples.seed)
        self._samples, self._graph = samples, graph
        self._labeled = at_most_labeled(samples, max(_LABELED_ROWS, samples.n_classes))
        self._unlabeled = np.sort(
            rng.choice(samples.unlabeled, min(len(samples.unlabeled), _UNLABELED_ROWS), replace=False)
        )
        self._is_labeled = np.repeat([True, False], [len(self._labeled), len(self._unlabeled)])

    def is_partial(self, class_shares: np.ndarray) -> bool:
        """Whether the labels cover only part of the data: a Mann-Whitney test of the trees' out-of-bag AUC."""
        if len(self._unlabeled) < _LEAST_UNLABELED or not self._samples.class_counts.all():
            return False
        weights = self._weights(class_shares)
        error = np.sqrt((weights @ weights + 1 / len(self._unlabeled)) / 12)
        return bool(self.separation(class_shares) >= min(_HARMLESS_AUC + _STANDARD_ERRORS * error, _DECISIVE_AUC))

    def separation(self, class_shares: np.ndarray) -> float:
        """The trees' out-of-bag AUC, with each class's labels weighted by its share. One half if rows are too few."""
        if len(self._unlabeled) < _LEAST_UNLABELED:
            return 0.5
        weights = np.r_[self._weights(class_shares), np.ones(len(self._unlabeled))]
        return float(roc_auc_score(self._is_labeled, self._trees.out_of_bag[:, 1], sample_weight=weights))

    def is_uncovered(self, class_shares: np.ndarray, features: Features = None) -> np.ndarray:
        """Whether each new row, or else each fitted one, is unlike the labelled rows. Only if `is_partial` holds."""
        if not self.is_partial(class_shares):
            return np.zeros(self._samples.n_rows if features is None else features.shape[0], dtype=bool)
        chances = self._trees.out_of_bag[self._is_labeled, 1]
        edge = np.quantile(chances, _UNCOVERED_QUANTILE, weights=self._weights(class_shares), method="inverted_cdf")
        return self._trees.votes(self._points if features is None else features)[:, 1] < edge

    @rebuildable
    def _points(self) -> Features:
        features = self._samples.features
        return coordinates(self._graph(), self._samples.seed) if features is None else features

    @rebuildable
    def _trees(self) -> BaggedTrees:
        points = self._points[np.r_[self._labeled, self._unlabeled]]
        balance = np.where(self._is_labeled, len(self._unlabeled) / len(self._labeled), 1)
        return BaggedTrees.grow("random", _TREES, points, self._is_labeled, self._samples.seed, balance, **_TREE)

    def _weights(self, class_shares: np.ndarray) -> np.ndarray:
        codes = self._samples.codes[self._labeled]
        return class_shares[codes] / np.bincount(codes)[codes]


def coordinates(graph: Graph, seed: int) -> np.ndarray:
    """Embed the graph by smoothing random values along its edges, so that nearby vertices get similar values."""
    values = np.random.default_rng(seed).normal(size=(graph.n_vertices, _COORDINATES))
    degrees = graph.root_degrees()[:, None] ** 2
    for _ in range(_SMOOTHING_STEPS):
        values = (values + graph.adjacency @ values / degrees) / 2
    return values
