"""Reading a target of numbers, and the scale on which it is modelled."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from graphssl._utils.wording import counted
from graphssl.data.labels import as_label_array

# The logarithm is taken if it makes the labels this much likelier to be normal. Chance seldom does.
_LOG_LIKELIHOOD_GAIN = 2


def read_numbers(y: Any) -> np.ndarray:
    """Each row's number, or NaN. None, NaN, `pd.NA` and empty text are unlabelled, and -1 is a number.

    Percentages may be text such as "12%", which is 12.
    """
    labels = as_label_array(y)
    if labels.dtype.kind in "cmM":
        raise ValueError(f"y must hold real numbers, not {labels.dtype}. Complex data not supported.")
    cells = pd.Series(labels.tolist() if labels.dtype.kind in "US" else labels)
    if labels.dtype.kind in "OUS":
        cells = cells.astype(object).map(lambda cell: (cell.strip() or None) if isinstance(cell, str) else cell)
    digits = cells.map(lambda cell: cell.removesuffix("%"), na_action="ignore") if are_percentages(labels) else cells
    values = pd.to_numeric(digits, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if (bad := np.flatnonzero(~np.isfinite(values) & cells.notna().to_numpy() & (cells != "nan").to_numpy())).size:
        raise ValueError(
            f"Row {bad[0]} of y holds {cells[bad[0]]!r}, which is not a finite number. Correct it, or use NaN for an "
            "unlabelled row. For classes, use a classifier."
        )
    if (count := int(np.count_nonzero(~np.isnan(values)))) < 2:
        raise ValueError(f"y has a number for only {counted(count, 'sample')}. Label at least two rows.")
    return values


def are_percentages(y: Any) -> bool:
    """Whether every label is text that ends in a percent sign."""
    cells = np.asarray(y).ravel()
    if cells.dtype.kind not in "OU":
        return False
    given = cells[pd.notna(cells)]
    return all(isinstance(cell, str) and (cell.strip() in ("", "nan") or cell.strip().endswith("%")) for cell in given)


def as_percentages(numbers: np.ndarray) -> np.ndarray:
    """Labels such as "12.0%", with None for no label."""
    return np.array([None if pd.isna(number) else f"{float(number)!r}%" for number in numbers], dtype=object)


def natural_bounds(labels: np.ndarray, in_percent: bool) -> tuple[float, float]:
    """The least and the greatest number that a row can have.

    Zero bounds most things that are measured. But prices or ages may just happen to lie below 100, so 1 and 100 are
    bounds only if labels pile up there, or if they are percentages. A wrong bound costs little, since a random row
    lies beyond all n labels with a chance of at most 1 / (n + 1).
    """
    if labels.min() < 0:
        return -np.inf, np.inf
    top = float(labels.max())
    if in_percent and top <= 100:
        return 0.0, 100.0
    return 0.0, top if top in (1, 100) and np.count_nonzero(labels == top) > 1 else np.inf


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
    def of(cls, labels: np.ndarray, in_percent: bool = False) -> "NumberScale":
        shift = None
        if labels.min() >= 0 and np.ptp(labels) > 0:
            shift = 0.0 if labels.min() > 0 else float(np.median(labels[labels > 0]))
            logs = np.log(labels + shift)
            gain = len(labels) * np.log(_deviation(labels) / _deviation(logs)) - logs.sum()
            shift = shift if gain > _LOG_LIKELIHOOD_GAIN else None
        values = labels if shift is None else np.log(labels + shift)
        return cls(shift, values.mean(), _deviation(values), natural_bounds(labels, in_percent))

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
