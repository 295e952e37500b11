"""Predictions of numbers, with intervals and an error estimate from held-out residuals."""

import numpy as np
import pandas as pd
from scipy import stats

from graphssl._utils.arrays import Features, in_memory
from graphssl._utils.caches import rebuildable
from graphssl.estimators.results import Error, Guess, ValueResults
from graphssl.models.error import LEVEL
from graphssl.models.value_model import ValueModel
from graphssl.neighbors import NeighborSearch
from graphssl.review.audit import Audit
from graphssl.review.explanation import LISTED, Explained
from graphssl.tasks import UNLABELED, Labels
from graphssl.tasks.number_scale import NumberScale

_MAD_TO_DEVIATION = 1.4826
# Real residuals have heavier tails than the normal distribution, about as heavy as Student's with so many degrees.
_TAIL_DEGREES = 8
# Held-out errors share their labels, and a few seldom show their heavy tail. So their mean varies this much more.
_DEPENDENCE = 2
_ASKED_ROWS, _NEAREST_LABELS, _RIDGE = 1000, 5, 5


class NumberResults(ValueResults):
    """A model's predictions on the user's scale."""

    def __init__(self, model: ValueModel, labels: Labels, audit: Audit, scale: NumberScale) -> None:
        super().__init__(model, labels, audit)
        self.scale, self.chances = scale, np.empty((len(labels), 0))

    @rebuildable
    def held_out(self) -> np.ndarray:
        return self.model.held_out[:, 0]

    @rebuildable
    def residuals(self) -> np.ndarray:
        return self.model.samples.centered_labels(self.model.tested)[:, 0] - self.held_out

    @rebuildable
    def predicted(self) -> np.ndarray:
        return np.where(
            self.model.samples.codes == UNLABELED, self.scale.inverse(self.model.scores[:, 0]), self.labels.values
        )

    @property
    def usual_tolerance(self) -> float:
        """Twice the held-out error, and more than nothing."""
        return float(2 * self.errors.mean() + 1e-9 * np.ptp(self.labels.values[self.model.samples.labeled]))

    def predict(self, features: Features, is_empty: np.ndarray | None) -> np.ndarray:
        return self.scale.inverse(self.model.score_new(features)[0][:, 0])

    def confidence(self, tolerance: float | None = None) -> np.ndarray:
        """By a normal error that fits the held-out ones, and is larger where a blend's members disagree."""
        deviation = np.hypot(conformal_radius(self.residuals) / stats.norm.ppf((1 + LEVEL) / 2), self.model.spread)
        reach = self.scale(self.predicted + tolerance) - self.scale.bounded(self.model.scores[:, 0])
        return self.model.trust * np.maximum(2 * stats.norm.cdf(reach / np.maximum(deviation, 1e-12)) - 1, 0)

    def measures(self) -> dict[str, np.ndarray]:
        low, high = np.where(self.labels.is_known[:, None], self.labels.values[:, None], self.intervals()).T
        return {"low": low, "high": high}

    def doubt(self) -> np.ndarray:
        return self.model.spread

    def explained(self, rows: np.ndarray) -> Explained:
        is_seen, numbers = self.model.samples.codes[rows, None] != UNLABELED, self.predicted[rows]
        low, high = np.where(is_seen, numbers[:, None], self.intervals()[rows]).T
        return Explained(
            {"predicted": numbers, "low": low, "high": high}, np.ones((len(rows), 1)), np.full(len(rows), LISTED)
        )

    def intervals(self, features: Features = None, is_empty: np.ndarray | None = None) -> np.ndarray:
        """The 90% intervals of the fitted rows, or of new ones.

        Held-out residuals say nothing about a row that is unlike the labels or far from the data, so its interval grows
        towards the one that holds 90% of the labels whatever their features.
        """
        model = self.model
        if features is None:
            scores, trust = model.scores, model.trust * model.reached * ~model.is_uncovered
        else:
            scores, trust = model.score_with_trust(features, is_empty)
            trust = trust * ~model.is_uncovered_new(features)
        blind = conformal_radius(model.samples.centered_labels()[:, 0])
        return intervals_around(scores, self.scale, conformal_radius(self.residuals), blind, trust)

    @rebuildable
    def guess(self) -> Guess:
        median = float(np.median(self.labels.known))
        error = float(np.mean(np.abs(self.labels.known - median)))
        return Guess(median, error, self.tested_error[2] < error)

    def _audited_error(self, rate: float, variance: float) -> Error:
        return _with_interval(rate, variance / (rate or 1) ** 2, self.n_tested)

    @property
    def errors(self) -> np.ndarray:
        """The absolute error of each held-out label."""
        return np.abs(self.scale.inverse(self.held_out + self.residuals) - self.scale.inverse(self.held_out))

    @rebuildable
    def hidden_error(self) -> Error:
        """The mean absolute error of the unlabelled rows, or else of the held-out ones."""
        errors = self.errors
        relative, n_asked = errors / (errors.mean() or 1), len(self.model.samples.unlabeled)
        # A few errors may be equal by chance, and two always are. None vary less than the sizes of normal errors.
        mean, variance = errors.mean(), max(_DEPENDENCE * stats.sem(relative) ** 2, (np.pi / 2 - 1) / len(errors))
        if n_asked:
            # The error on a few unlabelled rows has sampling noise of its own.
            mean, variance = mean * self._hardness(relative), variance * (1 + len(errors) / n_asked)
        return _with_interval(mean, variance, len(errors))

    def hidden(self) -> pd.DataFrame:
        """The labels that were hidden in turn, with what the other rows predicted for them."""
        rows = self.model.tested
        return pd.DataFrame(
            {"row": rows, "given": self.labels.values[rows], "predicted": self.scale.inverse(self.held_out)}
        )

    def suspects(self) -> pd.DataFrame:
        """The labels whose residuals chance would give in fewer than one fit in ten. The score is their size."""
        deviation = _MAD_TO_DEVIATION * np.median(np.abs(self.residuals))
        # A near-perfect fit must not make a trifle suspect.
        sizes = np.abs(self.held_out + self.residuals - self.scale.bounded(self.held_out)) / max(deviation, 0.1)
        degrees = min(_TAIL_DEGREES, max(len(sizes) // 2, 1))
        found = np.flatnonzero(sizes > stats.t.isf((1 - LEVEL) / 2 / len(sizes), degrees))
        found = found[np.argsort(-sizes[found], kind="stable")]
        return self.hidden().assign(score=sizes).take(found).reset_index(drop=True)

    def _hardness(self, errors: np.ndarray) -> float:
        """How much larger the unlabelled rows' errors are than these of the held-out rows, which have the mean one.

        `suggest` picks extreme and remote rows. So a ridge regression explains the errors by the prediction and by the
        distance to the nearest other labels, and is read off at the unlabelled rows' means of the two.
        """
        model, samples = self.model, self.model.samples
        asked = np.random.default_rng(samples.seed).permutation(samples.unlabeled)[:_ASKED_ROWS]
        (points, metric), count = model.spaces()[0], min(_NEAREST_LABELS, len(samples.labeled) - 1)
        search = NeighborSearch(in_memory(points[samples.labeled]))
        own, others = (
            search.query(in_memory(points[rows]), count + 1, metric).distances for rows in (model.tested, asked)
        )
        # A labelled row's nearest label is its own.
        tested = np.column_stack([self.held_out, own[:, 1:].mean(axis=1)])
        wanted = np.column_stack([model.scores[asked, 0], others[:, :-1].mean(axis=1)])
        center, spread = tested.mean(axis=0), np.where(np.ptp(tested, axis=0) > 0, tested.std(axis=0), 1)
        design, wanted = (tested - center) / spread, wanted.clip(tested.min(axis=0), tested.max(axis=0))
        slopes = np.linalg.solve(design.T @ design + _RIDGE * np.eye(2), design.T @ errors)
        return float(np.exp((wanted.mean(axis=0) - center) / spread @ slopes))


def intervals_around(
    scores: np.ndarray, scale: NumberScale, radius: float, blind: float, trust: np.ndarray
) -> np.ndarray:
    """Intervals of this `radius` around a column of scores. Without `trust`, each grows to hold ±`blind` too."""
    # Around a score far beyond a bound, the whole interval would be cut off.
    informed = scale.bounded(scores) + radius * np.array([-1, 1])
    widest = np.column_stack([np.minimum(informed[:, 0], -blind), np.maximum(informed[:, 1], blind)])
    return scale.inverse(widest + trust[:, None] * (informed - widest))


def _with_interval(mean: float, relative_variance: float, n_errors: int) -> Error:
    """Errors are positive and skewed, so Student's interval is taken for the logarithm of their mean."""
    reach = stats.t.ppf((1 + LEVEL) / 2, max(n_errors - 1, 1)) * np.sqrt(relative_variance)
    return float(mean), float(mean * np.exp(-reach)), float(mean * np.exp(reach))


def conformal_radius(residuals: np.ndarray) -> float:
    """The ⌈0.9 (n + 1)⌉-th smallest of n absolute residuals (Lei and others, 2018).

    Fewer than nine have no such rank, and get Student's prediction interval instead.
    """
    sizes, rank = np.sort(np.abs(residuals)), int(np.ceil(LEVEL * (len(residuals) + 1) - 1e-9))
    if rank <= len(sizes):
        return float(sizes[rank - 1])
    return float(max(sizes[-1], stats.t.ppf((1 + LEVEL) / 2, len(sizes)) * np.sqrt(np.mean(sizes**2))))
