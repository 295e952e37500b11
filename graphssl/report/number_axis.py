"""An axis for a target of numbers, on the scale on which they are modelled."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from graphssl.plots.style import exact
from graphssl.tasks.number_scale import NumberScale

# As a share of the axis. Nearer ticks would have overlapping captions.
_LEAST_GAP = 0.14
_MARGIN = 0.03


@dataclass(frozen=True)
class NumberAxis:
    """`low` and `high` are its ends, in the units of `scale`."""

    scale: NumberScale
    low: float
    high: float

    @classmethod
    def of(cls, scale: NumberScale, *samples: np.ndarray) -> "NumberAxis":
        """An axis that holds the samples, apart from numbers so extreme that they would squeeze all the others."""
        ends = []
        for values in (scale(sample) for sample in samples if len(sample)):
            low, high = np.quantile(values, [0.05, 0.95], method="nearest")
            reach = (high - low) or np.inf
            ends += [max(values.min(), low - reach), min(values.max(), high + reach)]
        margin = _MARGIN * np.ptp(ends) or 1
        return cls(scale, min(ends) - margin, max(ends) + margin)

    @property
    def is_logarithmic(self) -> bool:
        return self.scale.shift is not None

    def place(self, numbers: Any) -> np.ndarray:
        """From 0 to 1 along the axis. A number beyond an end is put at that end."""
        return np.clip((self.scale(np.asarray(numbers, dtype=float)) - self.low) / (self.high - self.low), 0, 1)

    def ticks(self) -> list[tuple[float, str]]:
        """Round numbers, each with its place."""
        low, high = self.scale.inverse(np.array([self.low, self.high]))
        candidates = np.asarray(MaxNLocator(6, steps=[1, 2, 5, 10]).tick_values(low, high))
        # Over less than a factor of five, even steps are far enough apart on a logarithmic axis too.
        if self.is_logarithmic and high > 5 * low:
            powers = 10 ** np.arange(np.floor(np.log10(low or self.scale.shift or 1)), np.log10(high))
            candidates = np.r_[0, np.outer(powers, [1, 2, 5]).ravel()]
        candidates = candidates[(low <= candidates) & (candidates <= high)]
        ticks: list[tuple[float, str]] = []
        for place, number in zip(self.place(candidates), candidates, strict=True):
            if not ticks or place - ticks[-1][0] >= _LEAST_GAP:
                ticks.append((place, exact(number)))
        return ticks
