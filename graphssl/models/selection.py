"""How unlike the unlabelled rows the labelled ones are, which limits what a test on held-out labels can tell."""

import numpy as np
from sklearn.metrics import roc_auc_score

from graphssl._utils.arrays import Features, in_memory
from graphssl.data.samples import Samples
from graphssl.models.calibration import ScoredRows
from graphssl.models.coverage import Coverage
from graphssl.neighbors import NeighborSearch

_COMPARED_ROWS = 400
# Random labels seldom take an AUC this many standard errors from one half.
_CHANCE = 2.2
# With many labels, the folds' leads can exceed the final ones by this much AUC however the labels were chosen.
_LARGER_LEADS = 0.18


class Selection:
    """Three two-sample tests of the labelled rows against the unlabelled ones, which need no record of who chose them.

    They compare the distance to the nearest other label, the lead of the first class in the scores, and the votes of
    the trees of `Coverage`. Each gives an AUC, which is one half for random labels. `suggest` picks rows that are far
    apart and doubtful. A search, a sorted file and copied predictions give rows that are close together.

    Attributes:
        ease: From 0 to 1, how much more confidently the labelled rows are scored than the others.
    """

    def __init__(
        self, samples: Samples, rows: ScoredRows, offsets: np.ndarray, coverage: Coverage, points: Features, metric: str
    ) -> None:
        self._samples, self._coverage, self._hidden, self.ease = samples, coverage, rows.truth, 0.0
        self._is_testable = len(samples.unlabeled) > 0 and 0 < len(rows.truth) < len(rows.scores)
        if not self._is_testable:
            return
        rng = np.random.default_rng(samples.seed)
        labeled, unlabeled = (rng.permutation(group)[:_COMPARED_ROWS] for group in (samples.labeled, samples.unlabeled))
        search = NeighborSearch(in_memory(points[samples.labeled]))
        nearest = search.query(in_memory(points[np.r_[labeled, unlabeled]]), 2, metric).distances
        # A labelled row's nearest label is its own.
        self._distances = np.r_[nearest[: len(labeled), 1], nearest[len(labeled) :, 0]]
        self._codes = samples.codes[labeled]
        self._leads = np.ptp(np.partition(rows.scores + offsets, -2, axis=1)[:, -2:], axis=1)
        self.ease = max(0, 2 * _auc(self._leads, np.ones(len(rows.truth))) - 1)

    def unlikeness(self, class_shares: np.ndarray | None = None) -> float:
        """The length of the vector of AUC − ½, less what chance gives.

        It is 0 for most random labels, about 0.25 after `suggest` and 0.55 for the top of a sorted file. With
        `class_shares` each class's labels are weighted by its share, so it tells whether they are typical of the class.
        """
        if not self._is_testable:
            return 0
        shares = self._samples.class_counts if class_shares is None else class_shares
        weights, of_hidden = (shares[codes] / np.bincount(codes)[codes] for codes in (self._codes, self._hidden))
        aucs = [_auc(self._distances, weights), _auc(self._leads, of_hidden), self._coverage.separation(shares)]
        departures = np.array(aucs) - 0.5
        harmless = np.array([0, _LARGER_LEADS if departures[1] > 0 else 0, 0])
        variance = (weights @ weights / weights.sum() ** 2 + 1 / (len(self._distances) - len(weights))) / 12
        return float(np.sqrt(np.maximum(departures**2 - harmless**2 - _CHANCE**2 * variance, 0).sum()))


def _auc(values: np.ndarray, weights: np.ndarray) -> float:
    """The chance that a labelled row has a larger value than another. The labelled rows come first, with weights."""
    is_labeled, of_others = np.arange(len(values)) < len(weights), np.ones(len(values) - len(weights))
    return float(roc_auc_score(is_labeled, values, sample_weight=np.r_[weights, of_others]))
