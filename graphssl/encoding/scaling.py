"""Putting columns on comparable scales, in a way that is robust to outliers."""

from dataclasses import dataclass

import numpy as np

_SAMPLED_CELLS = 2_000_000
_LEAST_SAMPLED_ROWS = 2000

# Where winsorising starts, and where a cell counts as an outlier. Both are in units of a column's `deviation`, which is
# 1.15σ for a normal distribution.
_FENCE = 4
_FAR = 30

# A few columns can have similar ranges by chance. If this many do, they are pixels, spectra or embeddings.
_SHARING_COLUMNS = 16
_SHARING_RATIO = 5
_OTHER_UNIT_RATIO = 10
# A column of zeros and ones that has fewer ones than this may be a faint pixel rather than an indicator.
_LEAST_INDICATOR_SHARE = 0.01


@dataclass(frozen=True)
class ColumnStatistics:
    """Robust statistics of each column. Every attribute is an array of shape (columns,).

    Attributes:
        median: The median.
        lowest: The minimum.
        deviation: The upper quartile of the nonzero absolute deviations from the median. Leaving out the zeros gives a
            mostly empty column, such as a border pixel, the scale of its filled cells.
        spread: The standard deviation of the values that lie within four times `deviation` of the median.
        span: The range of the values that are not outliers (see `is_far`). A border pixel has a tiny spread, but a full
            span.
        is_binary: Whether the column has exactly two values.
        is_indicator: Whether those values are 0 and 1, and the ones are not very rare.
    """

    median: np.ndarray
    lowest: np.ndarray
    deviation: np.ndarray
    spread: np.ndarray
    span: np.ndarray
    is_binary: np.ndarray
    is_indicator: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "ColumnStatistics":
        """Measure finite values, on a fixed sample of the rows if there are many."""
        n_rows = max(_LEAST_SAMPLED_ROWS, _SAMPLED_CELLS // values.shape[1])
        if len(values) > n_rows:
            values = values[np.sort(np.random.default_rng(0).choice(len(values), n_rows, replace=False))]
        columns = np.array(values.T, dtype=np.float64, order="C")
        columns.sort(axis=1)
        median, lowest, highest = (columns[:, at].copy() for at in (len(values) // 2, 0, -1))
        is_binary = np.count_nonzero(columns[:, 1:] != columns[:, :-1], axis=1) == 1
        is_indicator = is_binary & (lowest == 0) & (highest == 1) & (columns.mean(axis=1) >= _LEAST_INDICATOR_SHARE)

        columns -= median[:, None]
        distances = np.sort(np.abs(columns), axis=1)
        quartile = len(values) - 1 - np.count_nonzero(distances, axis=1) // 4
        deviation = distances[np.arange(len(columns)), quartile]
        unit = np.where(deviation > 0, deviation, 1)[:, None]
        spread = deviation * np.std(columns / unit, axis=1, where=np.abs(columns) <= _FENCE * unit)
        span = np.ptp(np.where(np.abs(columns) <= _FAR * unit, columns, 0), axis=1)
        return cls(median, lowest, deviation, spread, span, is_binary, is_indicator)

    @property
    def is_measurement(self) -> np.ndarray:
        """Whether each column has more than two values."""
        return (self.deviation > 0) & ~self.is_binary

    @property
    def share_a_unit(self) -> bool:
        """Whether the columns seem to share a unit: many hold measurements, and most of those have a similar span."""
        sizes = self.span[self.is_measurement]
        return len(sizes) >= _SHARING_COLUMNS and np.quantile(sizes, 0.9) <= _SHARING_RATIO * np.quantile(sizes, 0.25)

    def is_far(self, rows: np.ndarray) -> np.ndarray:
        """Which cells lie so far from the rest of their column that they may be typing errors or codes like -999."""
        return np.abs(rows - self.median) > np.where(self.is_measurement, _FAR * self.deviation, np.inf)


@dataclass(frozen=True)
class ColumnScaler:
    """Scales the columns in `changes` to z = (x − center) · factor. Beyond ±fence, |z| grows only logarithmically.

    That is a soft form of winsorising: an outlier keeps its rank in its column, but cannot dominate a distance.
    """

    changes: np.ndarray
    center: np.ndarray
    factor: np.ndarray
    fence: np.ndarray

    @classmethod
    def standard(cls, statistics: ColumnStatistics) -> "ColumnScaler":
        """Scale each column of measurements to a spread of one, and each binary column to 0 and 1."""
        return cls._to_spread(statistics, np.ones(len(statistics.median), dtype=bool), 1.0)

    @classmethod
    def automatic(cls, statistics: ColumnStatistics) -> "ColumnScaler":
        """Standardise, unless the columns share a unit. If they do, rescale only indicators and far wider columns.

        Standardising pixels or embeddings would magnify the noise in a nearly constant column.
        """
        if not statistics.share_a_unit:
            return cls.standard(statistics)
        measured = statistics.is_measurement
        has_other_unit = statistics.span > _OTHER_UNIT_RATIO * np.quantile(statistics.span[measured], 0.9)
        changes = (has_other_unit & measured) | statistics.is_indicator
        return cls._to_spread(statistics, changes, float(np.median(statistics.spread[measured])))

    @classmethod
    def _to_spread(cls, statistics: ColumnStatistics, changes: np.ndarray, spread: float) -> "ColumnScaler":
        measured = statistics.is_measurement
        sizes = np.where(measured, statistics.spread, statistics.deviation)
        factor = spread / np.where(sizes > 0, sizes, np.inf)
        center = np.where(measured, statistics.median, statistics.lowest)
        fence = np.where(sizes > 0, _FENCE * statistics.deviation * factor, 1)
        return cls(changes, center[changes], factor[changes], fence[changes])

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """The scaled rows, in their own float type. They are not copied if no column changes."""
        if not self.changes.any():
            return rows
        is_whole = self.changes.all()
        scaled = ((rows if is_whole else rows[:, self.changes]) - self.center) * self.factor
        outside = np.nonzero(np.abs(scaled) > self.fence)
        fence = np.copysign(self.fence[outside[1]], scaled[outside])
        scaled[outside] = fence * (1 + np.log(scaled[outside] / fence))
        if is_whole:
            return scaled.astype(rows.dtype, copy=False)
        result = np.array(rows)
        result[:, self.changes] = scaled
        return result

    def inverse(self, rows: np.ndarray) -> np.ndarray:
        """The rows as they were before scaling. A column that was constant gets that value."""
        result = rows.astype(float)
        scaled = result[:, self.changes]
        sizes = np.abs(scaled) / self.fence
        scaled = np.where(sizes > 1, np.copysign(self.fence, scaled) * np.exp(sizes - 1), scaled)
        result[:, self.changes] = self.center + scaled / np.where(self.factor > 0, self.factor, np.inf)
        return result
