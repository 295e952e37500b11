"""Deciding what a column is."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from graphssl.encoding.categories import MAX_CATEGORIES, OneHot, Ranks, category_keys
from graphssl.encoding.cells import (
    MISSING,
    Cells,
    holds_text,
    is_number,
    is_text,
    is_vector,
    plain_numbers,
    unread,
    without_missing,
)
from graphssl.encoding.codings import Coding, check_size
from graphssl.encoding.date_text import DAY, WrittenTimes, looks_like_times
from graphssl.encoding.dates import Times, is_time, typed_seconds
from graphssl.encoding.identifiers import IDS, NEARLY_ALL, UNIQUE_TEXT, is_named_as_ids, kind_of_ids
from graphssl.encoding.images import holds_picture_paths
from graphssl.encoding.numbers import Numbers, are_stray
from graphssl.encoding.sources import Source
from graphssl.encoding.text import Text, is_free_text
from graphssl.encoding.vectors import Vectors, holds_vectors

EMPTY, CONSTANT = "empty", "constant"
UNCLEAR_DATES = "dates whose day and month cannot be told apart; write them as 2024-12-31"


@dataclass(frozen=True)
class LeftOut:
    reason: str


@dataclass(frozen=True)
class StrayWords:
    """A column of numbers with a few words in it, and the first of those."""

    row: int
    word: str


Decision = Coding | LeftOut | StrayWords


@dataclass(frozen=True)
class Inference:
    """Decides how to encode one column. If `kept` is true, the column is never left out as ids."""

    source: Source
    position: int
    kept: bool = False
    categorical: bool = False
    is_free_text: bool = False
    day_first: bool | None = None
    as_text: Callable[[Cells], Text] = Text

    def decide(self) -> Decision:
        column = None if self.source.holds_lists(self.position) else self.source.column(self.position)
        if column is not None and column.null_count == len(column):
            return LeftOut(EMPTY)
        if reason := self.source.reason_to_skip(self.position, column):
            return LeftOut(reason)
        if column is None or is_vector(column.type):
            return self._vectors()
        kind = column.type
        if pa.types.is_nested(kind) or pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
            return LeftOut("neither numbers nor text")
        if self.is_free_text:
            return self._free_text(column)
        if self.categorical:
            return self._categories(column)
        if pa.types.is_dictionary(kind) and kind.ordered:
            return Ranks(column)
        if is_time(kind):
            zone = getattr(kind, "tz", None)
            return self._times(typed_seconds(column, zone), pa.types.is_duration(kind), zone=zone)
        if is_text(kind) and not _starts_with_numbers(column):
            if holds_vectors(column):
                return self._vectors()
            if looks_like_times(column) and (times := self._written_times(column)):
                return times
        if not self.kept and is_named_as_ids(self.source.names[self.position], column):
            return LeftOut(IDS)
        if is_number(kind) or pa.types.is_boolean(kind):
            return self._numbers(column, self.source.numbers(self.position, column))
        return self._text(column) if is_text(kind) else self._words(column)

    def _text(self, column: Cells) -> Decision:
        values = self.source.numbers(self.position, column)
        if not len(words := unread(column, values)):
            return self._numbers(column, values)
        if are_stray(column.take(words), values[~np.isnan(values)]):
            return StrayWords(int(words[0]), column[words[0]].as_py())
        return self._words(column)

    def _words(self, column: Cells) -> Coding | LeftOut:
        is_prose = holds_text(column.type) and is_free_text(column) and not holds_picture_paths(column)
        return self._free_text(column) if is_prose else self._categories(column)

    def _free_text(self, column: Cells) -> Coding | LeftOut:
        n_distinct = len(without_missing(column).unique())
        if n_distinct == 1:
            return LeftOut(EMPTY if without_missing(column).null_count else CONSTANT)
        return self.as_text(column)

    def _numbers(self, column: Cells, values: np.ndarray) -> Coding | LeftOut:
        check_size(values[None])
        present = values[~np.isnan(values)]
        if not len(present):
            return LeftOut(EMPTY)
        if is_text(column.type) or not self.source.trusts_numbers:
            if present.min() == present.max():
                # A constant column with empty cells is kept, since which cells are empty is informative.
                return LeftOut(CONSTANT) if len(present) == len(values) else Numbers(values, column.type)
            if not self.kept and (reason := kind_of_ids(self.source.names[self.position], column, present)):
                return LeftOut(reason)
        return Numbers(values, column.type)

    def _vectors(self) -> Coding | LeftOut:
        vectors = Vectors((cells for [cells] in self.source.batches([self.position])), len(self.source))
        return vectors if vectors.width else LeftOut(EMPTY)

    def _written_times(self, column: Cells) -> Coding | LeftOut | None:
        written = WrittenTimes(column)
        orders = written.possible_orders()
        if orders and self.day_first is not None:
            orders = {self.day_first}
        if len(orders) > 1:
            return LeftOut(UNCLEAR_DATES)
        seconds = written.seconds(True in orders)
        if orders:
            # Count dates in the wrong order as dates here. Encoding them later raises an error that names the first.
            seconds = np.where(np.isnan(seconds), written.seconds(True not in orders), seconds)
        # A word such as "never" is a missing date, but many different words mean that the column holds categories.
        n_words = len(column.take(unread(column, seconds)).unique())
        if n_words > (1 - NEARLY_ALL) * len(column.unique()) + 1 or np.isnan(seconds).all():
            return None
        is_duration = not written.has_dates and (written.has_day_counts or np.nanmax(seconds) > DAY)
        return self._times(seconds, is_duration, day_first=orders.pop() if orders else None)

    def _times(
        self, seconds: np.ndarray, is_duration: bool, day_first: bool | None = None, zone: str | None = None
    ) -> Coding | LeftOut:
        return LeftOut(CONSTANT) if seconds.min() == seconds.max() else Times(seconds, is_duration, day_first, zone)

    def _categories(self, column: Cells) -> Coding | LeftOut:
        is_chosen = self.kept or self.categorical
        if not is_chosen and is_text(column.type) and len(column.unique()) > max(10_000, NEARLY_ALL * len(column)):
            return LeftOut(UNIQUE_TEXT)
        cell_keys, codes = category_keys(column)
        # None and NA may be real categories, so they stay apart from empty cells.
        keys, merged = np.unique(np.array(cell_keys, dtype=object), return_inverse=True)
        counts = np.bincount(merged[codes])
        n_known, n_filled = sum(key not in MISSING for key in keys), counts[keys != ""].sum()
        if len(keys) == 1:
            return LeftOut(CONSTANT if n_filled else EMPTY)
        if not is_chosen and (n_known > NEARLY_ALL * n_filled or n_known > max(MAX_CATEGORIES, n_filled / 2)):
            return LeftOut(UNIQUE_TEXT)
        return OneHot(keys, counts)


def _starts_with_numbers(text: Cells) -> bool:
    first = plain_numbers(text[:8])
    return first is not None and not np.isnan(first).all()
