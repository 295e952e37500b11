"""What the error is for each task, how it is written, and its interval."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import stats

from graphssl._utils.intervals import wilson_interval
from graphssl._utils.parameters import check_choice

_LEVEL = 0.95

Interval = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Measure:
    """The error of one task.

    Attributes:
        name: What it is called.
        guess: What the baseline always predicts.
        is_share: Whether it lies between 0 and 1. If not, it has the target's unit.
        interval: The 95% intervals, from the errors, their standard errors and the number of scored rows.
    """

    name: str
    guess: str
    is_share: bool
    interval: Callable[[np.ndarray, np.ndarray, int], Interval]

    @property
    def title(self) -> str:
        return self.name[0].upper() + self.name[1:]

    def write(self, error: float, sign: str = "") -> str:
        """An error as text. With the `sign` "+", a positive one has it too."""
        return format(error, f"{sign}.1%") if self.is_share else amount(error, sign)


def amount(value: float, sign: str = "") -> str:
    """A number in full, or else with three significant digits."""
    return format(value, sign + (",.0f" if 99.95 <= abs(value) < 1e15 else ".3g"))


def measure_of(task: str) -> Measure:
    check_choice("task", task, tuple(_MEASURES))
    return _MEASURES[task]


def _of_share(error: np.ndarray, standard_error: np.ndarray, n_rows: int) -> Interval:
    return wilson_interval(error, n_rows, _LEVEL)


def _of_mean(error: np.ndarray, standard_error: np.ndarray, n_rows: int) -> Interval:
    """Student's interval for the logarithm of the mean, since absolute errors are positive and skewed."""
    reach = stats.t.ppf((1 + _LEVEL) / 2, n_rows - 1) * standard_error / np.where(error > 0, error, 1)
    return error * np.exp(-reach), error * np.exp(reach)


def _of_ratio(error: np.ndarray, standard_error: np.ndarray, n_rows: int) -> Interval:
    """Wilson's interval for as many trials as the standard error implies."""
    variance, has_spread = error * (1 - error), (standard_error > 1e-9) & (error > 0) & (error < 1)
    n_trials = np.divide(variance, standard_error**2, out=np.full(len(error), float(n_rows)), where=has_spread)
    return wilson_interval(error, n_trials, _LEVEL)


_MEASURES = {
    "classes": Measure("error", "commonest class", True, _of_share),
    "numbers": Measure("mean absolute error", "median", False, _of_mean),
    "tags": Measure("error (1 - micro-F1)", "commonest tags", True, _of_ratio),
}
