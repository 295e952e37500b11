"""Whether new rows are distributed like those of the fit, from counts that add up over batches.

The test between two files in `workbench/features/drift.py` needs the old rows, which a saved model does not hold.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from pydantic import PositiveInt, model_validator

from graphssl.saved.archive import Positions, Record, Vector, require

_QUANTILES = np.arange(1, 10) / 10
# A smaller shift is no drift, however many rows show it. It is about a quarter of a standard deviation.
_LEAST_SHIFT = 0.1
_FALSE_ALARMS = 0.001
# Rounding must not move a usual value, such as a count, to the other side of its cut.
_ROUNDING = 1e-5


@dataclass(frozen=True)
class Tally:
    """What some batches have shown. Tallies add up in any order.

    Attributes:
        n_rows: The number of rows.
        n_unfamiliar: How many were unlike the rows of the fit.
        n_unreadable: How many had a picture that could not be read.
        counts: How many of the others got each class or tag.
        below: How many of the others lay below each cut of the `Profile`.
        unseen: For each column, how many had a category that the fit did not see, or lacked a value that it always had.
    """

    n_rows: int
    n_unfamiliar: int
    n_unreadable: int
    counts: np.ndarray
    below: np.ndarray
    unseen: np.ndarray

    def __add__(self, other: Self) -> Self:
        return type(self)(*(getattr(self, each.name) + getattr(other, each.name) for each in fields(self)))


class Profile(Record):
    """The `shares` of the fit's `n_rows` rows in which each of the `signals` lay below a cut, at up to nine deciles.

    A signal is a scaled feature, or a leading principal component of a text, a picture or a sparse matrix.
    """

    n_rows: PositiveInt
    signals: Positions
    cuts: Vector
    shares: Vector

    @classmethod
    def of(cls, signals: np.ndarray, is_watched: np.ndarray) -> Self:
        deciles = np.quantile(signals, _QUANTILES, axis=0, method="lower").T
        is_new = np.diff(deciles, axis=1, prepend=-np.inf) > 0
        at, steps = np.nonzero(is_new & is_watched[:, None])
        # A column that mostly has one value needs a cut on each side of it.
        firsts = np.flatnonzero(is_watched)
        cuts = np.r_[deciles[at, steps] + _ROUNDING, deciles[firsts, 0] - _ROUNDING]
        blank = cls(n_rows=len(signals), signals=np.r_[at, firsts], cuts=cuts, shares=np.zeros(len(cuts)))
        return blank.model_copy(update={"shares": blank.count_below(signals) / len(signals)})

    def count_below(self, signals: np.ndarray) -> np.ndarray:
        columns, cuts = np.ascontiguousarray(signals.T), self.cuts.astype(np.float32)[:, None]
        return np.bitwise_count(np.packbits(columns[self.signals] < cuts, axis=1)).sum(axis=1, dtype=np.int64)

    def shifts(self, tally: Tally, sources: Sequence[str], columns: Sequence[str]) -> dict[str, float]:
        """The drifted columns with their shifts, the largest first. `sources` has the column of each signal.

        A column's shift is the Kolmogorov–Smirnov distance at the cuts, or its share of unseen categories. It must be
        one that chance gives to any of k cuts in under α of the files: √(ln(2k / α) (1/n + 1/m) / 2), by Hoeffding's
        inequality for n old rows and m new ones.
        """
        if not (n_read := tally.n_rows - tally.n_unreadable):
            return {}
        gaps = np.r_[np.abs(tally.below / n_read - self.shares), tally.unseen / n_read]
        names = [*(sources[at] for at in self.signals), *columns]
        chance = np.sqrt(np.log(2 * max(len(gaps), 1) / _FALSE_ALARMS) * (1 / self.n_rows + 1 / n_read) / 2)
        found: dict[str, float] = {}
        for at in np.argsort(-gaps, kind="stable")[: np.count_nonzero(gaps > max(_LEAST_SHIFT, chance))]:
            found.setdefault(names[at], float(gaps[at]))
        return found

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(len(self.signals) == len(self.cuts) == len(self.shares) and (self.signals >= 0).all())
        return self
