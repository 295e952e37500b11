"""Reading a target of numbers, and the scale on which it is modelled."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from graphssl._utils.wording import counted
from graphssl.tasks.cells import as_label_array

# The logarithm is taken if it makes the labels this much likelier to be normal. Chance seldom does.
_LOG_LIKELIHOOD_GAIN = 2
_NEARLY_100 = 90
SIGNS = tuple("%$€£¥₹")


def read_numbers(y: Any) -> np.ndarray:
    """Each row's number, or NaN. None, NaN, `pd.NA` and empty text are unlabelled, and -1 is a number.

    Percentages and money may be text such as "12%" or "$12", which are 12.
    """
    labels = as_label_array(y)
    if labels.dtype.kind in "cmM":
        raise ValueError(f"y must hold real numbers, not {labels.dtype}. Complex data not supported.")
    cells = pd.Series(labels.tolist() if labels.dtype.kind in "US" else labels)
    if labels.dtype.kind in "OUS":
        cells = cells.astype(object).map(lambda cell: (cell.strip() or None) if isinstance(cell, str) else cell)
    sign = sign_of(labels)
    digits = cells.map(lambda cell: cell.replace(sign, "", 1), na_action="ignore") if sign else cells
    values = pd.to_numeric(digits, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if (bad := np.flatnonzero(~np.isfinite(values) & cells.notna().to_numpy() & (cells != "nan").to_numpy())).size:
        raise ValueError(
            f"Row {bad[0]} of y holds {cells[bad[0]]!r}, which is not a finite number. Correct it, or use NaN for an "
            "unlabelled row. For classes, use a classifier."
        )
    if (count := int(np.count_nonzero(~np.isnan(values)))) < 2:
        raise ValueError(f"y has a number for only {counted(count, 'sample')}. Label at least two rows.")
    return values


def sign_of(y: Any) -> str:
    """The percent or currency sign that every label has, or else the empty text."""
    cells = np.asarray(y).ravel()
    if cells.dtype.kind not in "OU":
        return ""
    given = [text for text in map(str, cells[pd.notna(cells)]) if text.strip() not in ("", "nan")]
    return next((sign for sign in SIGNS if given and all(sign in text for text in given)), "")


def with_sign(numbers: np.ndarray, sign: str) -> np.ndarray:
    """Labels such as "12.0%", with None for no label. Without a sign they stay numbers."""
    if not sign:
        return numbers
    return np.array([None if pd.isna(number) else f"{float(number)!r}{sign}" for number in numbers], dtype=object)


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
