"""Predictions of numbers, with intervals and an error estimate from held-out residuals."""

import numpy as np
from scipy import stats

from graphssl._utils.arrays import Features, in_memory
from graphssl._utils.caches import DropsCaches, rebuildable
from graphssl.models.error import LEVEL
from graphssl.models.value_model import ValueModel
from graphssl.neighbors import NeighborSearch
from graphssl.tasks.number_scale import NumberScale

_MAD_TO_DEVIATION = 1.4826
# Real residuals have heavier tails than the normal distribution, about as heavy as Student's with so many degrees.
_TAIL_DEGREES = 8
# Held-out errors share their labels, and a few seldom show their heavy tail. So their mean varies this much more.
_DEPENDENCE = 2
_ASKED_ROWS, _NEAREST_LABELS, _RIDGE = 1000, 5, 5


class NumberResults(DropsCaches):
    """A model's predictions on the user's scale."""

    def __init__(self, model: ValueModel, scale: NumberScale) -> None:
        self.model, self.scale, self.held_out = model, scale, model.held_out[:, 0]
        self.residuals = model.samples.centered_labels(model.tested)[:, 0] - self.held_out

    def predict(self, features: Features, is_empty: np.ndarray | None) -> np.ndarray:
        return self.scale.inverse(self.model.score_new(features, is_empty)[0][:, 0])

    def intervals(self, features: Features = None, is_empty: np.ndarray | None = None) -> np.ndarray:
        """The 90% intervals of the fitted rows, or of new ones.

        Held-out residuals say nothing about a row that is unlike the labels or far from the data, so its interval grows
        towards the one that holds 90% of the labels whatever their features.
        """
        model = self.model
        if features is None:
            scores, trust = model.scores, model.trust * model.reached * ~model.is_uncovered
        else:
            scores, trust = model.score_new(features, is_empty)
            trust = trust * ~model.is_uncovered_new(features)
        # Around a score far beyond a bound, the whole interval would be cut off.
        informed = self.scale.bounded(scores) + conformal_radius(self.residuals) * np.array([-1, 1])
        blind = conformal_radius(model.samples.centered_labels()[:, 0]) * np.array([-1, 1])
        widest = np.column_stack([np.minimum(informed[:, 0], blind[0]), np.maximum(informed[:, 1], blind[1])])
        return self.scale.inverse(widest + trust[:, None] * (informed - widest))

    @rebuildable
    def mean_error(self) -> tuple[float, float, float]:
        """The mean absolute error of the unlabelled rows, or else of the held-out ones, and its 90% interval."""
        errors = np.abs(self.scale.inverse(self.held_out + self.residuals) - self.scale.inverse(self.held_out))
        relative, n_asked = errors / (errors.mean() or 1), len(self.model.samples.unlabeled)
        mean, variance = errors.mean(), _DEPENDENCE * stats.sem(relative) ** 2
        if n_asked:
            # The error on a few unlabelled rows has sampling noise of its own.
            mean, variance = mean * self._hardness(relative), variance * (1 + len(errors) / n_asked)
        # Errors are positive and skewed, so Student's interval is taken for the logarithm of their mean.
        reach = stats.t.ppf((1 + LEVEL) / 2, len(errors) - 1) * np.sqrt(variance)
        return float(mean), float(mean * np.exp(-reach)), float(mean * np.exp(reach))

    def suspects(self) -> tuple[np.ndarray, np.ndarray]:
        """Places in `tested` whose residuals chance would give in fewer than one fit in ten, and their sizes."""
        deviation = _MAD_TO_DEVIATION * np.median(np.abs(self.residuals))
        # A near-perfect fit must not make a trifle suspect.
        sizes = np.abs(self.held_out + self.residuals - self.scale.bounded(self.held_out)) / max(deviation, 0.1)
        degrees = min(_TAIL_DEGREES, max(len(sizes) // 2, 1))
        found = np.flatnonzero(sizes > stats.t.isf((1 - LEVEL) / 2 / len(sizes), degrees))
        found = found[np.argsort(-sizes[found], kind="stable")]
        return found, sizes[found]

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


def conformal_radius(residuals: np.ndarray) -> float:
    """The ⌈0.9 (n + 1)⌉-th smallest of n absolute residuals (Lei and others, 2018).

    Fewer than nine have no such rank, and get Student's prediction interval instead.
    """
    sizes, rank = np.sort(np.abs(residuals)), int(np.ceil(LEVEL * (len(residuals) + 1) - 1e-9))
    if rank <= len(sizes):
        return float(sizes[rank - 1])
    return float(max(sizes[-1], stats.t.ppf((1 + LEVEL) / 2, len(sizes)) * np.sqrt(np.mean(sizes**2))))
