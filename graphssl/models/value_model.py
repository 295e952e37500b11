"""A fitted model of numbers or of tags: a score for each row and output, and the same for held-out labels."""

from dataclasses import dataclass

import numpy as np

from graphssl._utils.arrays import Features, in_format_of
from graphssl._utils.caches import DropsCaches, rebuildable
from graphssl.data.samples import Samples
from graphssl.data.view import RAW
from graphssl.graph import Graph
from graphssl.models.coverage import Coverage, coordinates
from graphssl.models.ensemble import Ensemble
from graphssl.models.fit import Fit
from graphssl.models.held_out import ENOUGH_TO_WEIGH, folds_to_hide
from graphssl.models.model import Knowledge
from graphssl.models.space import GraphSpace
from graphssl.plugin.builder import Builder
from graphssl.tasks import UNLABELED

_ONE_SHARE = np.ones(1)
# A prediction may leave the labels' range by this many times its width. A wild cell would take a linear model farther.
_EXTRAPOLATION = 0.5


@dataclass(eq=False)
class ValueModel(DropsCaches):
    """The scores of one method or of a blend. Each array has a column for each output.

    Attributes:
        scores: The scores of all rows.
        tested: The positions of the labelled rows that were held out.
        held_out: Their scores without their own labels.
        spread: How much a blend's members disagree about each row.
        reached: Whether a label reaches each row through the ensemble's reference graph.
    """

    samples: Samples
    knowledge: Knowledge
    ensemble: Ensemble
    scores: np.ndarray
    tested: np.ndarray
    held_out: np.ndarray
    spread: np.ndarray

    def __post_init__(self) -> None:
        self.reached = self.graph.reached_from(self.samples.labeled)
        if self.knowledge.network is None:
            self.scores = self.samples.copies.average(self.scores)
        self.scores, self.held_out = within_reach(self.scores, self.samples), within_reach(self.held_out, self.samples)
        self.trust = self.ensemble.reference.trust_of_fitted(self.knowledge.is_empty)

    @classmethod
    def of_fit(cls, fit: Fit, knowledge: Knowledge) -> "ValueModel":
        """The model of one builder with one solver."""
        assert fit.builder is not None
        samples, solution = fit.samples, fit.solution
        tested, space = (
            fit.held_out(folds_to_hide(samples, ENOUGH_TO_WEIGH)),
            GraphSpace(fit.builder, RAW, samples, fit.graph),
        )
        ensemble = Ensemble(samples, space)
        if solution.score_new:
            ensemble.add_scorer(RAW, solution.score_new, 1)
        else:
            ensemble.add_scores(space, space.fill_unreached(solution.scores))
        return cls(samples, knowledge, ensemble, solution.scores, tested.rows, tested.scores, np.zeros(samples.n_rows))

    @property
    def graph(self) -> Graph:
        return self.ensemble.reference.graph

    @property
    def builder(self) -> Builder:
        return self.ensemble.reference.builder

    def score_new(self, features: Features, is_empty: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The scores of new rows, and how far each counts, from 0 for a row that is far from the data to 1."""
        scores, distances = self.ensemble(features, self.scores)
        return within_reach(scores, self.samples), self.ensemble.reference.trust(distances, is_empty)

    @rebuildable
    def is_uncovered(self) -> np.ndarray:
        """Whether each row is unlabelled and unlike the labelled rows."""
        return self._coverage.is_uncovered(_ONE_SHARE) & (self.samples.codes == UNLABELED)

    @property
    def uncovered_share(self) -> float:
        """The share of the unlabelled rows that are unlike the labelled ones."""
        return float(self.is_uncovered.sum() / max(len(self.samples.unlabeled), 1))

    def is_uncovered_new(self, features: Features) -> np.ndarray:
        return self._coverage.is_uncovered(_ONE_SHARE, in_format_of(self.samples.features, features))

    def describe_coverage(self, consequence: str) -> list[str]:
        """A line for a summary, if the labels cover only part of the data."""
        share = self.uncovered_share
        line = (
            f"The labels cover only part of the data: {share:.0%} of the unlabelled rows are unlike the labelled ones."
        )
        return [f"{line} {consequence}"] if share else []

    def spaces(self) -> list[tuple[Features, str]]:
        reference = self.ensemble.reference
        if self.knowledge.network is not None or reference.metric == "precomputed":
            return [(coordinates(self.graph, self.samples.seed), "euclidean")]
        return [(reference.rows.features, reference.metric)]

    @rebuildable
    def _coverage(self) -> Coverage:
        return Coverage(self.samples.with_labels(self.samples.codes, 1), lambda: self.graph)


def within_reach(scores: np.ndarray, samples: Samples) -> np.ndarray:
    """Clip predicted numbers to near the range of the labels. The scores of tags are on another scale, and stay."""
    if samples.task == "tags":
        return scores
    labels = samples.centered_labels()
    reach = _EXTRAPOLATION * np.ptp(labels)
    return np.clip(scores, labels.min() - reach, labels.max() + reach)
