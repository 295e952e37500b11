"""Turning the scores of tags into probabilities, and those into answers."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from graphssl.tasks.tags import base_rates

# The centre and the scale of the priors of the shared log slope, of the weight of the base rate, and of the offset.
_SHARED_CENTERS, _SHARED_SCALES = np.array([0.5, 1, 0]), np.array([0.5, 0.4, 1.5])
# The scales of the priors of a tag's own change to the log slope, and to the offset.
_OWN_SCALES = np.array([[0.25], [0.5]])
_FOLDS = 10
LABELS_FOR_VOTES = 10
USUAL_SLOPE = float(np.exp(_SHARED_CENTERS[0]))


@dataclass(frozen=True)
class TagCalibration:
    """Platt scaling in which the tags share their strength: p_t = sigmoid(exp(a + a_t) s_t + c logit(π_t) + b + b_t).

    s_t is a row's score for the tag t, and π_t is the tag's share of the labels. The parameters are the maximum a
    posteriori estimate from held-out labels, under Student priors that hold a_t and b_t near zero. So a tag with two
    labels is calibrated like the others, and a tag with many by its own.

    Attributes:
        slopes: exp(a + a_t).
        offsets: c logit(π_t) + b + b_t.
        base_rates: π.
        doubt: The weight of π in every probability, 1 / (held-out rows + 2). A few labels cannot justify certainty.
    """

    slopes: np.ndarray
    offsets: np.ndarray
    base_rates: np.ndarray
    doubt: float

    @classmethod
    def fit(cls, scores: np.ndarray, truth: np.ndarray, rates: np.ndarray | None = None) -> "TagCalibration":
        """Fit to held-out scores and their true indicators, both of shape (rows, tags).

        `rates` are π, if votes tell it too. Those then count against the doubt, as `LABELS_FOR_VOTES` labels.
        """
        doubt = 1 / (len(truth) + 2 + (0 if rates is None else LABELS_FOR_VOTES))
        rates, n_tags = base_rates(truth) if rates is None else rates, truth.shape[1]
        prior = logit(rates)
        centers = np.r_[_SHARED_CENTERS, np.zeros(2 * n_tags)]
        scales = np.r_[_SHARED_SCALES, _OWN_SCALES.repeat(n_tags)]

        def line(standard: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            (a, c, b), (own_a, own_b) = (values := centers + scales * standard)[:3], values[3:].reshape(2, n_tags)
            return np.exp(a + own_a), c * prior + b + own_b

        def loss(standard: np.ndarray) -> tuple[float, np.ndarray]:
            slopes, offsets = line(standard)
            odds = scores * slopes + offsets
            residuals = expit(odds) - truth
            by_slope, by_offset = np.sum(residuals * scores, axis=0) * slopes, residuals.sum(axis=0)
            gradient = np.r_[by_slope.sum(), by_offset @ prior, by_offset.sum(), by_slope, by_offset] * scales
            value = np.logaddexp(0, odds).sum() - odds[truth].sum() + 2 * np.log1p(standard**2 / 3).sum()
            return value, gradient + 4 * standard / (3 + standard**2)

        bounds = [(-20, 20)] * len(centers)
        found = minimize(loss, np.zeros(len(centers)), jac=True, bounds=bounds, options={"ftol": 1e-6}).x
        return cls(*line(found), rates, doubt)

    def __call__(self, scores: np.ndarray, trust: np.ndarray | None = None) -> np.ndarray:
        """The probabilities. A row whose `trust` is below 1 moves towards the base rates."""
        probabilities = expit(scores * self.slopes + self.offsets) - self.base_rates
        probabilities *= (1 - self.doubt) * (1 if trust is None else trust[:, None])
        return probabilities + self.base_rates


def cross_calibrated(scores: np.ndarray, truth: np.ndarray, rates: np.ndarray | None = None) -> np.ndarray:
    """The probabilities of held-out scores, each by a calibration that was fitted without its row."""
    probabilities, folds = np.empty(truth.shape), np.arange(len(truth)) % _FOLDS
    for fold in np.unique(folds):
        is_hidden = folds == fold
        probabilities[is_hidden] = TagCalibration.fit(scores[~is_hidden], truth[~is_hidden], rates)(scores[is_hidden])
    return probabilities
