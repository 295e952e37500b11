"""Finding the table in a grid of cells: its header, and the rows and columns that hold something."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import mode
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphssl._utils.notes import Option
from graphssl._utils.wording import counted
from graphssl.encoding.cells import is_text
from graphssl.io.tables.table import PREDICTED, MissingHeaderError, TableError, fold, no_such_column

HEAD_ROWS = 50
SENTENCE_END = re.compile(r"[^\W\d_][.?!…。？！]+[\"')»”]*\s*$")

Head = Sequence[Sequence[str]]


def find_header(head: Head, target: str | None, header_row: int | None) -> int | None:
    """The index of the header among a file's first rows: the row that names the target column.

    It is -1 if `header_row` is 0, for a file without a header, and None if the target is not found. If no column's name
    is known, `target` is None, and the header is the first row that reaches as far to the right as most rows do.
    """
    if header_row == 0:
        index = 0 if head and _is_our_numbering(head[0]) else -1
        return index if (target or "1") in header_of(head, index, target) else None
    if target is None:
        ends = [max((at + 1 for at, cell in enumerate(row) if cell.strip()), default=0) for row in head]
        usual = mode([end for end in ends if end] or [1])
        if header_row is not None:
            return header_row - 1 if any(ends[header_row - 1 : header_row]) else None
        return next((index for index, end in enumerate(ends) if end >= usual), None)
    widths = [filled(row) for row in head]
    naming = [index for index, row in enumerate(head) if fold(target) in map(fold, row)]
    if header_row is not None:
        return header_row - 1 if header_row - 1 in naming else None
    # A header has more filled cells than any row above it. Otherwise the name is just a cell of the data.
    headers = [index for index in naming if widths[index] > max(widths[:index], default=0)]
    found = max(headers, key=widths.__getitem__, default=None)
    return None if found is None or _is_data(head[found], head[found + 1 :], target) else found


def header_of(head: Head, index: int, target: str | None) -> list[str]:
    """The column names. Without a header they are the numbers from 1."""
    if index >= 0:
        return list(head[index])
    lengths = [len(row) for row in head if filled(row)]
    width = mode(lengths or [0])
    # Blank labels at the end of a row may be left off.
    return _numbers(width + (width + 1 in lengths and target == str(width + 1)))


def _numbers(count: int, first: int = 1) -> list[str]:
    return [str(number) for number in range(first, first + count)]


def _is_our_numbering(row: Sequence[str]) -> bool:
    """Whether this is the header that we gave to a file without one, so that the same command can run again."""
    return PREDICTED in row[1:] and list(row[: row.index(PREDICTED)]) == _numbers(row.index(PREDICTED))


def _is_data(row: Sequence[str], below: Head, target: str) -> bool:
    """Whether a row is data that names the target by chance: the name recurs below, and the row is no 1, 2, 3, …."""
    column = list(map(fold, row)).index(fold(target))
    numbers = [cell.strip() for cell in row if re.fullmatch(r"\s*[+-]?\d*[.,]?\d+\s*", cell)]
    is_label = any(fold(target) in map(fold, other[column : column + 1]) for other in below)
    return is_label and numbers not in (_numbers(len(numbers), 0), _numbers(len(numbers)))


def refuse_text_as_header(path: Path, head: Head, index: int) -> None:
    """Refuse a header that no known name has shown to be one, if it has a sentence like those below it."""
    for at, cell in enumerate(head[index]):
        n_words = len(cell.split())
        below = [len(row[at].split()) for row in head[index + 1 :] if at < len(row) and row[at].strip()]
        if n_words < 3 or not below:
            continue
        # A header may hold a survey's questions, or long names. Alone or beside a number, these are doubtful.
        is_statement = SENTENCE_END.search(cell) and "?" not in cell
        is_doubtful = filled(head[index]) == 1 or any(other.strip().isdigit() for other in head[index])
        if is_statement or (is_doubtful and n_words >= min(4, *below)):
            raise TableError(
                f"Row {index + 1} of {path} has {cell[:40]!r}, which reads like the texts below it. If the file has no "
                f"header, add one, such as 'text', or pass {Option('header_row', 0)}. If that is its header, pass "
                f"{Option('header_row', index + 1)}."
            )


def missing_header(path: Path, target: str | None, heads: Sequence[Head], header_row: int | None) -> TableError:
    """The error for a file in which no reading of the first rows gives a header."""
    if not any(filled(row) for head in heads for row in head):
        return TableError(f"{path} is empty.")
    if header_row == 0:
        width = max(len(header_of(head, -1, target)) for head in heads)
        return MissingHeaderError(
            f"With {Option('header_row', 0)}, give {Option('target')} as a column's number, "
            f"from 1 to {width}, not {target!r}."
        )
    rows = [row for head in heads for row in (head[header_row - 1 : header_row] if header_row else head)]
    if not rows or target is None:
        return TableError(f"{path} has no row {header_row}, which {Option('header_row')} names.")
    names = [cell for cell in max(rows, key=filled) if cell.strip()]
    if fold(target) in map(fold, names):
        message = f"{path} has {target!r} among its data, not in a header."
    else:
        message = no_such_column(path, target, names)
    return MissingHeaderError(
        f"{message} If the header is in another row, give its number with {Option('header_row')}. "
        f"If there is none, pass {Option('header_row', 0)} and the target's number, such as "
        f"{Option('target', len(names))}."
    )


def filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def title_notes(title: Head) -> list[str]:
    count = sum(bool(filled(row)) for row in title)
    return [f"Skipped {counted(count, 'row')} above the header in row {len(title) + 1}."] if count else []


def trim(cells: pa.Table, header_row: int) -> tuple[pa.Table, np.ndarray, list[int]]:
    """Drop empty rows and unnamed empty columns. Also return the row numbers and column positions that remain."""
    positions = [
        position
        for position, name in enumerate(cells.column_names)
        if name.strip() or not _blank(cells.column(position)).all()
    ]
    cells = cells.select(positions)
    empty = np.ones(cells.num_rows, bool)
    for column in cells.columns:
        if not empty.any():
            break
        empty &= _blank(column)
    if empty.any():
        # Slices share the cells, where a filter would copy them.
        runs = np.flatnonzero(np.diff(np.r_[True, empty, True])).reshape(-1, 2)
        few = 0 < len(runs) < 100
        cells = pa.concat_tables(cells[start:stop] for start, stop in runs) if few else cells.filter(~empty)
    return cells, np.flatnonzero(~empty) + header_row + 1, positions


def as_cells(values: Sequence[Any]) -> pa.Array:
    """A column in its own type, or as text if its values are of several."""
    kinds = set(map(type, values)) - {type(None)}
    if len(kinds) == 1 or kinds == {int, float}:
        # A whole number may be too large for Arrow.
        with suppress(pa.ArrowInvalid, OverflowError):
            return pa.array(values)
    return pa.array([None if value is None else str(value) for value in values], pa.string())


def _blank(column: pa.ChunkedArray) -> np.ndarray:
    if is_text(column.type):
        return np.asarray(pc.equal(pc.utf8_trim_whitespace(column), "").fill_null(True), bool)
    return np.asarray(column.is_null(), bool)
