"""The columns of several files as one table, so that the first file can be labelled from the others."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa

from graphssl._utils.notes import Option
from graphssl._utils.wording import listed
from graphssl.encoding.categories import category_keys
from graphssl.encoding.cells import Cells, holds_text, is_pictures, is_text, numbers_among, without_missing
from graphssl.encoding.date_text import DAY
from graphssl.encoding.dates import PERIODS, typed_seconds
from graphssl.encoding.identifiers import IDS, RUNNING_NUMBER, UNIQUE_TEXT
from graphssl.encoding.images import as_pictures
from graphssl.encoding.inference import UNCLEAR_DATES, Inference, LeftOut
from graphssl.encoding.text import is_free_text
from graphssl.io.tables.table import Table, TableError, fold, naming_file
from graphssl.workbench.features.common_form import Form, in_common_form, read_piece
from graphssl.workbench.features.source import FileColumns

# In fewer rows, measurements may look like a running number by chance.
_ROWS_TO_JUDGE = 30


class JoinedColumns(FileColumns):
    """The chosen columns of the first of `parts`, followed by the rows of the columns of that name in the others.

    Each file's numbers, dates and paths are read by its own conventions. A column that would only tell the files
    apart is left out, since it would pull the first file's rows away from the labels.

    Raises:
        TableError: If the first file lacks a feature of another, or if a column holds different things in two files.
    """

    def __init__(self, parts: Sequence[FileColumns], day_first: bool | None) -> None:
        self._parts, self._day_first = parts, day_first
        self._reasons: dict[int, str] = {}
        first, unseen_times = parts[0], {}
        matches = [_match(first, other) for other in parts[1:]]
        n_rows = sum(map(len, parts))
        # The columns keep their positions in the first file. Those that are not used share one placeholder.
        columns: list[Cells] = [pa.repeat(True, n_rows)] * len(first.table.names)
        for at, position in enumerate(first.positions):
            joined = self._join(at, [at, *(match.get(at) for match in matches)])
            if isinstance(joined, LeftOut):
                self._reasons[at] = joined.reason
                continue
            columns[position] = joined
            if position not in first.choice.wanted and (suffixes := _unseen_times(joined, len(first))):
                unseen_times[first.names[at]] = suffixes
        row_numbers = np.concatenate([part.table.row_numbers for part in parts])
        table = Table(first.table.path, pa.table(columns, first.table.names), row_numbers)
        super().__init__(table, first.choice, np.concatenate([part.given for part in parts]))
        self.unseen_times = unseen_times

    def reason_to_skip(self, position: int, column: Cells | None) -> str | None:
        return self._reasons.get(position) or super().reason_to_skip(position, column)

    def row_name(self, row: int) -> str:
        for part in self._parts:
            if row < len(part):
                break
            row -= len(part)
        return part.row_name(row) + ("" if part is self._parts[0] else f" (in {part.table.path})")

    def refuse_totals(self, left_out: Collection[str]) -> None:
        folded = set(map(fold, left_out))
        for part in self._parts:
            part.refuse_totals([name for name in part.names if fold(name) in folded])

    def _paths(self, position: int) -> pa.Array:
        return self.table.column(self.positions[position]).combine_chunks()

    def _join(self, at: int, matched: Sequence[int | None]) -> Cells | LeftOut:
        first = self._parts[0]
        choice, position = first.choice, first.positions[at]
        found = [(part, own) for part, own in zip(self._parts, matched, strict=True) if own is not None]
        is_named = position in choice.named
        if not is_named and (reason := _as_identifiers(found)):
            return LeftOut(reason)
        if lacking := [str(part.table.path) for part, own in zip(self._parts, matched, strict=True) if own is None]:
            if is_named:
                raise TableError(f"{lacking[0]} has no column {first.names[at]!r}, which is to be a feature.")
            return LeftOut(f"not in {listed(lacking)}")

        if position in choice.images and any(is_pictures(part.column(own).type) for part, own in found):
            return pa.chunked_array([as_pictures(part.column(own)) for part, own in found])
        as_typed = position in choice.text or position in choice.images
        pieces = [read_piece(part, own, self._day_first, as_typed) for part, own in found]
        if position not in choice.categorical and any(piece.form is Form.UNCLEAR_DATES for piece in pieces):
            return LeftOut(UNCLEAR_DATES)
        for side in (pieces[:1], pieces[1:]):
            if all(piece.form is Form.EMPTY for piece in side) and position not in choice.images:
                return LeftOut(f"empty in {listed([str(piece.path) for piece in side])}")
        joined = in_common_form(first.names[at], pieces, is_categorical=position in choice.categorical)
        if not is_named and (reason := _only_tells_files_apart(joined, len(first))):
            return LeftOut(reason)
        return joined


def _match(first: FileColumns, other: FileColumns) -> dict[int, int]:
    """For each column of `first` that `other` has too, its position there."""
    free, matches = {position: at for at, position in enumerate(other.positions)}, {}
    # Exact names go first, since a file may have both `a` and `A`.
    for normal in (str, fold):
        waiting: dict[str, list[int]] = {}
        for position in free:
            waiting.setdefault(normal(other.table.names[position]), []).append(position)
        for at, position in enumerate(first.positions):
            if at not in matches and (same := waiting.get(normal(first.table.names[position]))):
                matches[at] = free.pop(same.pop(0))
    if lacking := [other.names[at] for at in free.values() if not _why_left_out(other, at)]:
        own = [repr(name) for at, name in enumerate(first.names) if at not in matches]
        instead = f" Only {first.table.path} has {listed(own)}." if own else ""
        # Without its text, a table has little left to learn from.
        has_text = any(_is_prose(other, at) for at in free.values())
        ignoring = "" if has_text else f", or pass {Option('ignore', lacking)}"
        raise TableError(
            f"{first.table.path} lacks columns that {other.table.path} has: {listed(list(map(repr, lacking)))}."
            f"{instead} Columns are matched by name. Rename them{ignoring}."
        )
    return matches


def _is_prose(part: FileColumns, at: int) -> bool:
    return not part.holds_lists(at) and holds_text((column := part.column(at)).type) and is_free_text(column)


def _why_left_out(part: FileColumns, at: int) -> str | None:
    """Why a column would be left out if its file stood alone, or None."""
    if part.positions[at] in part.choice.named or part.holds_lists(at) or _is_prose(part, at):
        return None
    with naming_file(part.table.path), part.naming_cells(at):
        found = Inference(part, at).decide()
    return found.reason if isinstance(found, LeftOut) else None


def _as_identifiers(found: Sequence[tuple[FileColumns, int]]) -> str | None:
    """The reason for leaving out a column of ids. Each file is judged alone, since two files' ids may repeat."""
    largest = max(len(part) for part, _ in found)
    for part, at in found:
        if len(part) < min(largest, _ROWS_TO_JUDGE):
            continue
        reason = _why_left_out(part, at)
        if reason == RUNNING_NUMBER or (len(part) == largest and reason in (IDS, UNIQUE_TEXT)):
            return reason
    return None


def _only_tells_files_apart(joined: Cells, n_first: int) -> str | None:
    if pa.types.is_nested(joined.type):
        return None
    sides = joined[:n_first], joined[n_first:]
    if is_text(joined.type):
        own, others = (set(category_keys(without_missing(side))[0]) - {""} for side in sides)
        are_words = np.isnan(numbers_among(without_missing(joined).drop_null())).mean() > 0.5
        if are_words and own.isdisjoint(others) and not is_free_text(joined):
            return "the files have no value in common"
    elif all(len(side.unique()) == 1 for side in sides):
        return "constant in each file"
    return None


def _unseen_times(joined: Cells, n_first: int) -> tuple[str, ...]:
    """The features of a column of dates about which the other files teach nothing, as the starts of their suffixes.

    If most of the first file's dates lie outside the others' period, those are the time that has passed and each cycle
    that is longer than that period.
    """
    if not (pa.types.is_timestamp(joined.type) or pa.types.is_date(joined.type)):
        return ()
    own, others = np.split(typed_seconds(joined, None), [n_first])
    start, end = np.nanmin(others), np.nanmax(others)
    if start <= np.nanmedian(own) <= end:
        return ()
    # The period includes its last day, and a calendar year is up to a day shorter than the mean one.
    return (":days", *(f":{cycle}_" for cycle, length in PERIODS.items() if length > end - start + 2 * DAY))
