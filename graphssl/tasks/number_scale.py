"""The scale on which numbers are modelled."""

from dataclasses import dataclass

import numpy as np

# The logarithm is taken if it makes the labels this much likelier to be normal. Chance seldom does.
_LOG_LIKELIHOOD_GAIN = 2
_NEARLY_100 = 90


def natural_bounds(labels: np.ndarray, sign: str) -> tuple[float, float]:
    """The least and the greatest number that a row can have.

    Zero bounds most things that are measured. Labels without a sign are taken for shares if they lie below 1, and for
    percentages if they stop just short of 100. A wrong bound costs little, since a random row lies beyond all n labels
    with a chance of at most 1 / (n + 1).
    """
    top = labels.max()
    if labels.min() < 0:
        return -np.inf, np.inf
    if top <= 100 and (sign == "%" or (not sign and top >= _NEARLY_100)):
        return 0, 100
    return 0, 1 if top <= 1 and not sign else np.inf


@dataclass(frozen=True)
class NumberScale:
    """Standardises numbers, after the logarithm ln(y + shift) if they are skewed like prices.

    A prediction on the logarithmic scale is a median, which has the least absolute error. No number that comes
    back from the scale leaves the `bounds`.
    """

    shift: float | None
    center: float
    spread: float
    bounds: tuple[float, float]

    @classmethod
    def of(cls, labels: np.ndarray, sign: str = "") -> "NumberScale":
        shift = None
        if labels.min() >= 0 and np.ptp(labels) > 0:
            shift = 0.0 if labels.min() > 0 else float(np.median(labels[labels > 0]))
            logs = np.log(labels + shift)
            gain = len(labels) * np.log(_deviation(labels) / _deviation(logs)) - logs.sum()
            shift = shift if gain > _LOG_LIKELIHOOD_GAIN else None
        values = labels if shift is None else np.log(labels + shift)
        return cls(shift, values.mean(), _deviation(values), natural_bounds(labels, sign))

    def __call__(self, numbers: np.ndarray) -> np.ndarray:
        return ((numbers if self.shift is None else np.log(numbers + self.shift)) - self.center) / self.spread

    def inverse(self, standard: np.ndarray) -> np.ndarray:
        values = standard.astype(float) * self.spread + self.center
        return np.clip(values if self.shift is None else np.exp(values) - self.shift, *self.bounds)

    def bounded(self, standard: np.ndarray) -> np.ndarray:
        """Standardised numbers, moved within the bounds."""
        with np.errstate(divide="ignore"):
            return np.clip(standard, *self(np.array(self.bounds)))


def _deviation(values: np.ndarray) -> float:
    """The standard deviation, without overflow or underflow in the squares. It is 1 for equal values."""
    width = float(np.ptp(values))
    return float(np.std(values / width)) * width if width else 1.0
