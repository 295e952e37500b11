"""A fitted classifier's state: from standardised scores to class shares, probabilities and class codes."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from graphssl._utils.arrays import Features
from graphssl._utils.caches import rebuildable
from graphssl._utils.chunks import row_chunks
from graphssl.data.samples import Samples
from graphssl.models.calibration import Calibration, ScoredRows, shrink_toward
from graphssl.models.coverage import Coverage
from graphssl.models.held_out import ENOUGH_TO_CALIBRATE, HeldOut
from graphssl.models.label_noise import LabelNoise
from graphssl.models.model import Model
from graphssl.models.selection import Selection
from graphssl.models.shares import ClassShares, find_shares
from graphssl.tasks import UNLABELED

# Held-out labels say little about rows unlike them, so such rows' probabilities move this far toward uniform.
_UNCOVERED_DOUBT = 0.25


class ClassModel(Model):
    """A model of classes, with their shares and calibrated probabilities.

    Attributes:
        follows_shares: Whether the scores get offsets that match the class shares. If not, a row gets the class with
            its highest score.
        unevenness: How strongly classes of different sizes are expected (see `ScoredRows`).
        backing: How many labels any other evidence is worth (likewise).
    """

    follows_shares: bool
    unevenness = backing = 0.0

    @abstractmethod
    def held_out(self, enough: int | None = None) -> HeldOut:
        """The held-out scores of every label that can be held out, or of at least `enough` of them."""

    @rebuildable
    def scored_rows(self) -> ScoredRows:
        rows = ScoredRows.of(self.held_out(ENOUGH_TO_CALIBRATE), self.scores, self.samples, self.reached)
        return replace(rows, unevenness=self.unevenness, backing=self.backing)

    @cached_property
    def shares(self) -> ClassShares:
        return find_shares(self.knowledge.class_shares, self.scored_rows, self.coverage)

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration.fit(self.scored_rows, self.shares.fitted, self.follows_shares)

    @rebuildable
    def coverage(self) -> Coverage:
        # Nodes are compared by their places in the network.
        samples = self.samples if self.knowledge.network is None else self.samples.with_features(None)
        return Coverage(samples, lambda: self.graph)

    @rebuildable
    def selection(self) -> Selection:
        _, points, metric = self.geometry()
        return Selection(self.samples, self.scored_rows, self.calibration.offsets, self.coverage, points, metric)

    @rebuildable
    def label_noise(self) -> LabelNoise:
        return LabelNoise.of(self.held_out(), self.calibration.offsets)

    @rebuildable
    def is_uncovered(self) -> np.ndarray:
        """Whether each row is unlabelled and unlike the labelled rows."""
        return self.coverage.is_uncovered(self.shares.fitted) & (self.samples.codes == UNLABELED)

    @rebuildable
    def codes(self) -> np.ndarray:
        """Each row's class: the given one, else the most probable."""
        found = self._most_probable(self.scores, lambda: self.trust)
        return np.where(self.samples.codes == UNLABELED, found, self.samples.codes)

    @rebuildable
    def probabilities(self) -> np.ndarray:
        if not len(self.samples.unlabeled):
            return self.samples.one_hot()
        probabilities, is_untested = np.empty(self.scores.shape), self.is_untested
        for rows in row_chunks(*self.scores.shape):
            probabilities[rows] = self._probabilities(self.scores[rows], self.trust[rows], is_untested[rows])
        return keep_given(probabilities, self.samples)

    @property
    def is_untested(self) -> np.ndarray:
        """Whether each row is of a kind that the held-out labels say little about, which lowers its confidence."""
        return self.is_uncovered

    def doubt(self) -> np.ndarray:
        """One minus the lead in probability of each row's first class over its second."""
        top_two = np.partition(self.probabilities, -2, axis=1)[:, -2:]
        return 1 - (top_two[:, 1] - top_two[:, 0])

    def predict(self, features: Features, is_empty: np.ndarray | None) -> np.ndarray:
        """The class codes of new rows."""
        scores, distances = self.score_new(features)
        return self._most_probable(scores, lambda: self.reference.trust(distances, is_empty))

    def predict_proba(self, features: Features, is_empty: np.ndarray | None) -> np.ndarray:
        """The probabilities of new rows."""
        scores, distances = self.score_new(features)
        is_uncovered = self.coverage.is_uncovered(self.shares.fitted, features)
        return self._probabilities(scores, self.reference.trust(distances, is_empty), is_uncovered)

    def favor_given(self) -> None:
        """Raise the score of each given label that is not its row's highest, so that similar new rows get that label.

        Repeated rows are skipped, since all copies of a row must keep the same scores.
        """
        samples, labeled = self.samples, self.samples.labeled
        offsets = self.calibration.offsets if self.follows_shares else np.zeros(samples.n_classes)
        outvoted = labeled[(self.scores[labeled] + offsets).argmax(axis=1) != samples.codes[labeled]]
        if len(outvoted):
            group = samples.copies.group
            outvoted = outvoted[np.bincount(group)[group[outvoted]] == 1]
        codes = samples.codes[outvoted]
        self.scores[outvoted, codes] = (self.scores[outvoted] + offsets).max(axis=1) + 1 - offsets[codes]

    def _most_probable(self, scores: np.ndarray, find_trust: Callable[[], np.ndarray]) -> np.ndarray:
        if not self.follows_shares:
            return scores.argmax(axis=1)
        trust, chunks = find_trust(), row_chunks(*scores.shape)
        return np.concatenate([self._probabilities(scores[rows], trust[rows]).argmax(axis=1) for rows in chunks])

    def _probabilities(
        self, scores: np.ndarray, trust: np.ndarray, is_uncovered: np.ndarray | None = None
    ) -> np.ndarray:
        even = 1 / self.samples.n_classes
        probabilities = shrink_toward(
            self.calibration(scores), self.shares.stated if self.follows_shares else even, trust
        )
        if is_uncovered is not None:
            shrink_toward(probabilities, even, 1 - _UNCOVERED_DOUBT * is_uncovered)
        if not self.follows_shares:
            # Rounding can make two probabilities equal, but the class with the highest score must stay first.
            probabilities[np.arange(len(scores)), scores.argmax(axis=1)] = np.nextafter(probabilities.max(axis=1), 1)
        return probabilities


def keep_given(probabilities: np.ndarray, samples: Samples) -> np.ndarray:
    """Make each labelled row certain of its given class, in place."""
    probabilities[samples.labeled] = 0
    probabilities[samples.labeled, samples.codes[samples.labeled]] = 1
    return probabilities
