"""Columns with a vector in each cell, as a list or as text."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphssl.encoding.cells import (
    CellError,
    Cells,
    as_floats,
    fits_float32,
    is_vector,
    mostly_match,
    numbers_among,
    unread,
    without_missing,
)
from graphssl.encoding.codings import Imputed, Kind, median

_SAMPLED_CELLS = 2_000_000
_WRAPPERS = r"np\.\w+\(|^(array|tensor)\(|,\s*dtype=[\w.]+|[][(){}]"
_ENTRIES = r"(np\.\w+\(|nan|None|null|[\d\s,.eE+)-])+"
# In round brackets it takes a comma and a space, since (1,250) is an accountant's negative number.
_VECTOR = rf"^((array\(|tensor\()?\[+{_ENTRIES}\]+(.*\))?|\{{{_ENTRIES}\}}|\({_ENTRIES}, {_ENTRIES}\))$"


class Vectors(Imputed):
    """One feature for each entry."""

    use = "Used as numbers"

    def __init__(self, batches: Iterable[Cells], n_rows: int) -> None:
        """Reads a batch at a time, since the column may be as large as all features together."""
        self.width = 0
        is_gap, samples, start = np.ones(n_rows, dtype=bool), [], 0
        for cells in batches:
            try:
                self.width = self.width or _usual_length(as_lists(cells))
                values = self.read(cells)
            except CellError as error:
                raise CellError(start + error.row, str(error)) from None
            if self.width:
                is_gap[start : start + len(cells)] = np.isnan(values).any(axis=0)
                samples.append(values[:, :: 1 + n_rows * self.width // _SAMPLED_CELLS].copy())
                self.is_narrow = is_vector(cells.type) and fits_float32(cells.type)
            start += len(cells)
        super().__init__([median(entry) for entry in np.hstack(samples)] if samples else [], is_gap)
        sample = np.nan_to_num(np.hstack(samples)) if samples else np.zeros((1, 1))
        with np.errstate(over="ignore"):
            lost, spans = np.abs(sample.astype(np.float32) - sample).max(axis=1), np.ptp(sample, axis=1)
        self.rounding = float(np.max(lost / np.where(spans > 0, spans, 1)))

    def value_features(self) -> list[tuple[str, Kind]]:
        return [(f"[{entry}]", Kind.NUMBER) for entry in range(self.width)]

    def read(self, cells: Cells) -> np.ndarray:
        lists = as_lists(cells)
        lengths = _lengths(lists)
        if (is_odd := (lengths != self.width) & (lengths > 0)).any():
            row = np.argmax(is_odd)
            raise CellError(row, f"has a list of {lengths[row]} numbers, but the others have {self.width}.")
        entries = as_floats(pc.list_flatten(lists))
        if lengths.all():
            return entries.reshape(-1, self.width).T
        values = np.full((len(cells), self.width), np.nan, entries.dtype)
        values[lengths > 0] = entries.reshape(np.count_nonzero(lengths), self.width)
        return values.T


def holds_vectors(text: Cells) -> bool:
    """Whether a column of text holds lists of numbers, nearly all of one length."""
    if not mostly_match(text, _VECTOR):
        return False
    lists = _split(text.drop_null()[:100])
    lengths = _lengths(lists)
    return not lengths.any() or np.mean(lengths[lengths > 0] == _usual_length(lists)) >= 0.9


def _lengths(lists: Cells) -> np.ndarray:
    return np.asarray(pc.list_value_length(lists).fill_null(0))


def _usual_length(lists: Cells) -> int:
    lengths = _lengths(lists)
    return int(np.bincount(lengths[lengths > 0], minlength=1).argmax())


def _split(cells: Cells) -> pa.Array:
    bare = pc.replace_substring(pc.replace_substring_regex(without_missing(cells), _WRAPPERS, ""), ",", " ")
    lists = pc.utf8_split_whitespace(without_missing(bare))
    return lists.combine_chunks() if isinstance(lists, pa.ChunkedArray) else lists


def as_lists(cells: Cells) -> Cells:
    """A column of lists of numbers, which may be written as text, as Arrow lists."""
    if is_vector(cells.type):
        return cells
    lists = _split(cells)
    entries = lists.flatten()
    values = numbers_among(entries)
    if len(words := unread(entries, values)):
        word, row = entries[words[0]].as_py(), pc.list_parent_indices(lists)[words[0]].as_py()
        if word == "...":
            raise CellError(row, "has a list that was cut short with '...' when it was saved. Save it as Parquet.")
        raise CellError(row, f"has {word[:40]!r} where a list of numbers should be. Correct or empty it.")
    return pa.ListArray.from_arrays(np.concatenate([[0], np.cumsum(_lengths(lists))]), values)
