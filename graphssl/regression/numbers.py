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
    """Each row's number, or NaN. None, NaN, `pd.NA` and empty text are unlabelled, and -1 is a number."""
    labels = as_label_array(y)
    if labels.dtype.kind in "cmM":
        raise ValueError(f"y must hold real numbers, not {labels.dtype}. Complex data not supported.")
    cells = pd.Series(labels.tolist() if labels.dtype.kind in "US" else labels)
    if labels.dtype.kind in "OUS":
        cells = cells.astype(object).map(lambda cell: (cell.strip() or None) if isinstance(cell, str) else cell)
    values = pd.to_numeric(cells, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    if (bad := np.flatnonzero(~np.isfinite(values) & cells.notna().to_numpy() & (cells != "nan").to_numpy())).size:
        raise ValueError(
            f"Row {bad[0]} of y holds {cells[bad[0]]!r}, which is not a finite number. Correct it, or use NaN for an "
            "unlabelled row. For classes, use a classifier."
        )
    if (count := int(np.count_nonzero(~np.isnan(values)))) < 2:
        raise ValueError(f"y has a number for only {counted(count, 'sample')}. Label at least two rows.")
    return values


@dataclass(frozen=True)
class NumberScale:
    """Standardises numbers, after the logarithm ln(y + shift) if they are skewed like prices.

    A prediction on the logarithmic scale is a median, which has the least absolute error.
    """

    shift: float | None
    center: float
    spread: float

    @classmethod
    def of(cls, labels: np.ndarray) -> "NumberScale":
        shift = None
        if labels.min() >= 0 and np.ptp(labels) > 0:
            shift = 0.0 if labels.min() > 0 else float(np.median(labels[labels > 0]))
            logs = np.log(labels + shift)
            gain = len(labels) * np.log(_deviation(labels) / _deviation(logs)) - logs.sum()
            shift = shift if gain > _LOG_LIKELIHOOD_GAIN else None
        values = labels if shift is None else np.log(labels + shift)
        return cls(shift, values.mean(), _deviation(values))

    def __call__(self, numbers: np.ndarray) -> np.ndarray:
        return ((numbers if self.shift is None else np.log(numbers + self.shift)) - self.center) / self.spread

    def inverse(self, standard: np.ndarray) -> np.ndarray:
        values = standard.astype(float) * self.spread + self.center
        return values if self.shift is None else np.maximum(np.exp(values) - self.shift, 0)


def _deviation(values: np.ndarray) -> float:
    """The standard deviation, without overflow or underflow in the squares. It is 1 for equal values."""
    width = float(np.ptp(values))
    return float(np.std(values / width)) * width if width else 1.0
