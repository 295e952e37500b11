"""The numbers and intervals that an earlier run may have predicted."""

from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from graphssl._utils.wording import counted, listed
from graphssl.encoding.cells import as_floats, is_number, numbers_among, without_missing
from graphssl.io.numbers import typed_numbers
from graphssl.io.result_columns import HIGH, LOW, PREDICTED, SUGGEST_RANK
from graphssl.io.table import Table, TableError
from graphssl.tables.number_target import shown_numbers
from graphssl.tables.target import Target


@dataclass
class Intervals:
    """Each row's predicted number and the ends of its interval, with NaN where a cell holds no number."""

    table: Table
    predicted: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def read(cls, table: Table) -> "Intervals | None":
        """The table's intervals, if `graphssl label` wrote them."""
        if not {PREDICTED, LOW, HIGH} <= set(table.names):
            return None
        found = cls(table, *(_numbers(table, table.names.index(name)) for name in (PREDICTED, LOW, HIGH)))
        return found if found._are_ours() else None

    @property
    def were_given(self) -> np.ndarray:
        """Which rows had a label, whose interval is a single point."""
        return self.low == self.high

    def belong_to(self, position: int | None) -> bool:
        """Whether rows were predicted, and from the labels in this column rather than in another."""
        if not (self.low < self.high).any():
            return False
        labels = np.full(len(self.table), np.nan) if position is None else _numbers(self.table, position)
        return bool(2 * (labels == self.low)[self.were_given].sum() >= self.were_given.sum())

    def notice_corrections(self, target: Target) -> None:
        """Refuse to replace a prediction that was edited, which shows only if it has left its interval."""
        is_filled = np.asarray(without_missing(self.table.column(self.table.names.index(PREDICTED))).is_valid())
        is_edited = is_filled & (self.low < self.high) & ~self._are_inside()
        if rows := self.table.row_names[is_edited & ~target.given].tolist():
            raise TableError(
                f"Column {PREDICTED!r} of {self.table.path} was changed in {counted(len(rows), 'row')}: "
                f"{listed(rows, 50)}. Labels are read only from {target.title!r}, so put each correction there. "
                f"To drop a correction, empty its cell in {PREDICTED!r}."
            )

    def _are_inside(self) -> np.ndarray:
        return (self.low <= self.predicted) & (self.predicted <= self.high)

    def _are_ours(self) -> bool:
        """In doubt the answer is no, since keeping the columns loses nothing."""
        if np.isnan(self.low).all():
            return SUGGEST_RANK in self.table.names and bool(np.isnan(self.predicted).all())
        is_inside = self._are_inside()
        if 2 * is_inside.sum() <= np.isfinite(self.predicted + self.low).sum():
            return False
        # Labels that came from another file leave only the rounding to go by.
        reach = np.minimum(self.predicted - self.low, self.high - self.predicted)
        is_rounded = shown_numbers(self.predicted, reach) == self.predicted
        return bool((self.were_given & is_inside).any() or 2 * is_rounded.sum() > is_inside.sum() > 0)


def _numbers(table: Table, position: int) -> np.ndarray:
    column = table.column(position)
    if is_number(column.type):
        return as_floats(column).astype(float)
    try:
        return typed_numbers(table, position, column)
    except TableError:
        # We write no thousands marks, so a mark that could be either is a decimal mark.
        return numbers_among(pc.replace_substring(without_missing(column), ",", "."))
