"""A fitted model of numbers or of tags: a score for each row and output, and the same for held-out labels."""

from abc import abstractmethod
from functools import cached_property

import numpy as np

from graphssl._utils.arrays import Features, in_format_of
from graphssl._utils.caches import rebuildable
from graphssl.data.samples import Samples
from graphssl.data.view import RAW
from graphssl.models.coverage import Coverage
from graphssl.models.ensemble import Ensemble
from graphssl.models.fit import Fit
from graphssl.models.held_out import ENOUGH_TO_WEIGH, folds_to_hide
from graphssl.models.model import Knowledge, Model
from graphssl.models.space import GraphSpace
from graphssl.tasks import UNLABELED

_ONE_SHARE = np.ones(1)
# A prediction may leave the labels' range by this many times its width. A wild cell would take a linear model farther.
_EXTRAPOLATION = 0.5


class ValueModel(Model):
    """The scores of one method or of a blend. Each array has a column for each output.

    Args:
        spread: How much a blend's members disagree about each row.

    Attributes:
        rates: Each tag's share of all rows, if more than the labels tell it.
    """

    rates: np.ndarray | None = None

    def __init__(
        self,
        samples: Samples,
        knowledge: Knowledge,
        ensemble: Ensemble,
        scores: np.ndarray,
        spread: np.ndarray,
    ) -> None:
        self.samples, self.knowledge, self.spread = samples, knowledge, spread
        self._ensemble, self.reference, self.builder = ensemble, ensemble.reference, ensemble.reference.builder
        self.reached = self.graph.reached_from(samples.labeled)
        scores = samples.copies.average(scores) if knowledge.network is None else scores
        self.scores = within_reach(scores, samples)

    @abstractmethod
    def _hold_out(self) -> tuple[np.ndarray, np.ndarray]:
        """`tested` and `held_out`. A fit that is only asked for its predictions, as in `compare`, is spared them."""

    @property
    def tested(self) -> np.ndarray:
        """The positions of the labelled rows that were held out."""
        return self._held_out[0]

    @property
    def held_out(self) -> np.ndarray:
        """Their scores without their own labels."""
        return within_reach(self._held_out[1], self.samples)

    @cached_property
    def _held_out(self) -> tuple[np.ndarray, np.ndarray]:
        return self._hold_out()

    def score_new(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        scores, distances = self._ensemble(features, self.scores)
        return within_reach(scores, self.samples), distances

    def score_with_trust(self, features: Features, is_empty: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The scores of new rows, and how far each counts, as in `trust`."""
        scores, distances = self.score_new(features)
        return scores, self.reference.trust(distances, is_empty)

    @rebuildable
    def is_uncovered(self) -> np.ndarray:
        return self._coverage.is_uncovered(_ONE_SHARE) & (self.samples.codes == UNLABELED)

    def is_uncovered_new(self, features: Features) -> np.ndarray:
        return self._coverage.is_uncovered(_ONE_SHARE, in_format_of(self.samples.features, features))

    @rebuildable
    def _coverage(self) -> Coverage:
        return Coverage(self.samples.with_labels(self.samples.codes, 1), lambda: self.graph)


class GraphValues(ValueModel):
    """The model of one builder with one solver."""

    def __init__(self, fit: Fit, knowledge: Knowledge) -> None:
        assert fit.builder is not None
        samples, solution, self._fit = fit.samples, fit.solution, fit
        space = GraphSpace(fit.builder, RAW, samples, fit.graph)
        ensemble = Ensemble(samples, space)
        if solution.score_new:
            ensemble.add_scorer(RAW, solution.score_new, 1)
        else:
            ensemble.add_scores(space, space.fill_unreached(solution.scores))
        agreement = np.zeros(samples.n_rows)
        super().__init__(samples, knowledge, ensemble, solution.scores, agreement)

    def _hold_out(self) -> tuple[np.ndarray, np.ndarray]:
        tested = self._fit.held_out(folds_to_hide(self.samples, ENOUGH_TO_WEIGH))
        return tested.rows, tested.scores

    def influence(self, rows: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        return self._fit.influence(rows, outputs, self.samples.features)


def within_reach(scores: np.ndarray, samples: Samples) -> np.ndarray:
    """Clip predicted numbers to near the range of the labels. The scores of tags are on another scale, and stay."""
    if samples.task == "tags":
        return scores
    labels = samples.centered_labels()
    reach = _EXTRAPOLATION * np.ptp(labels)
    return np.clip(scores, labels.min() - reach, labels.max() + reach)
