"""One column of several files in one form, though each file may write its numbers and dates in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import permutations
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphssl._utils.notes import Option
from graphssl.encoding.categories import category_keys
from graphssl.encoding.cells import Cells, as_text, is_number, is_text, is_vector, unread, without_missing
from graphssl.encoding.date_text import DAY, WrittenTimes, looks_like_times
from graphssl.encoding.dates import Times, is_time, typed_seconds
from graphssl.encoding.vectors import as_lists, holds_vectors
from graphssl.io.tables.numbers import usual_unit
from graphssl.io.tables.table import TableError, naming_file
from graphssl.workbench.features.source import FileColumns


class Form(StrEnum):
    """What a column holds in one file, as a message words it."""

    EMPTY = "nothing"
    NUMBERS = "numbers"
    TEXT = "text"
    DATES = "dates"
    UNCLEAR_DATES = "unclear dates"
    TIMES = "times"
    LISTS = "lists of numbers"


@dataclass(frozen=True)
class Piece:
    """A column in one file. `values` are its numbers, or its times in seconds, with NaN for all other cells."""

    path: Path
    form: Form
    cells: Cells
    values: np.ndarray


def read_piece(part: FileColumns, at: int, day_first: bool | None, as_typed: bool) -> Piece:
    """Read a column. With `as_typed` it is text, whatever it looks like. `day_first` settles only unclear dates."""
    cells = part.column(at)
    kind = cells.type

    def piece(form: Form, values: np.ndarray | None = None) -> Piece:
        return Piece(part.table.path, form, cells, np.full(len(cells), np.nan) if values is None else values)

    with naming_file(part.table.path), part.naming_cells(at):
        if is_vector(kind) or (not as_typed and is_text(kind) and holds_vectors(cells)):
            cells = as_lists(cells)
            return piece(Form.LISTS)
        if without_missing(cells).null_count == len(cells):
            return piece(Form.EMPTY)
        if as_typed:
            return piece(Form.TEXT)
        if is_time(kind):
            has_dates = pa.types.is_date(kind) or pa.types.is_timestamp(kind)
            return piece(Form.DATES if has_dates else Form.TIMES, typed_seconds(cells, None))
        if not (is_text(kind) or is_number(kind)):
            return piece(Form.TEXT)
        if is_text(kind) and looks_like_times(cells):
            written = WrittenTimes(cells)
            orders = written.possible_orders()
            if len(orders) > 1 and day_first is None:
                return piece(Form.UNCLEAR_DATES)
            order = bool(day_first) if len(orders) > 1 else True in orders
            if not np.isnan(seconds := written.seconds(order)).all():
                # Reading them through the coding names any date that is in the other order.
                Times(seconds, False, order).read(cells)
                return piece(Form.DATES if written.has_dates else Form.TIMES, seconds)
        values = part.numbers(at, cells)
        return piece(Form.TEXT if len(unread(cells, values)) else Form.NUMBERS, values)


def in_common_form(name: str, pieces: Sequence[Piece], is_categorical: bool) -> pa.ChunkedArray:
    """The pieces below each other.

    Raises:
        TableError: If they hold different things, such as numbers and text, and are not named as categorical.
    """
    filled = [piece for piece in pieces if piece.form is not Form.EMPTY]
    forms, types = {piece.form for piece in filled}, {piece.cells.type for piece in filled}
    if forms == {Form.NUMBERS}:
        _check_units(name, filled)
    if len(types) == 1 and not is_text(kind := filled[0].cells.type) and not pa.types.is_dictionary(kind):
        return _stacked(pieces, [piece.cells for piece in filled], kind)
    if forms == {Form.LISTS}:
        return _stacked(pieces, [piece.cells for piece in filled], pa.large_list(pa.float64()))
    if forms == {Form.NUMBERS}:
        return _stacked(pieces, [pa.array(piece.values, from_pandas=True) for piece in filled], pa.float64())
    if forms in ({Form.DATES}, {Form.TIMES}):
        ticks = [pa.array(np.rint(piece.values * 1000), from_pandas=True).cast(pa.int64()) for piece in filled]
        is_clock = all(np.nanmin(piece.values) >= 0 and np.nanmax(piece.values) < DAY for piece in filled)
        if forms == {Form.TIMES} and is_clock:
            return _stacked(pieces, [each.cast(pa.int32()) for each in ticks], pa.time32("ms"))
        return _stacked(pieces, ticks, pa.timestamp("ms") if forms == {Form.DATES} else pa.duration("ms"))
    if all(pa.types.is_dictionary(kind) and kind.ordered for kind in types) and len(filled) == len(pieces):
        levels = [pa.chunked_array(piece.cells).combine_chunks().dictionary.to_pylist() for piece in filled]
        if all(each == levels[0] for each in levels):
            return _stacked(pieces, [piece.cells for piece in filled], filled[0].cells.type)

    texts = _as_texts(filled)
    for (piece, text), (other, other_text) in permutations(zip(filled, texts, strict=True), 2):
        if piece.form not in (Form.TEXT, other.form) and not (is_categorical or _fits(text, other, other_text)):
            raise TableError(
                f"Column {name!r} holds {piece.form} in {piece.path}, such as {_example(piece)!r}, but "
                f"{other.form} in {other.path}, such as {_example(other)!r}. Write it the same way in both, or "
                f"pass {Option('ignore', name)}."
            )
    joined = _stacked(pieces, texts, pa.string())
    return joined.dictionary_encode() if all(map(pa.types.is_dictionary, types)) else joined


def _stacked(pieces: Sequence[Piece], filled: Sequence[Cells], kind: pa.DataType) -> pa.ChunkedArray:
    """The cells of the pieces that are not empty, with nulls for the others."""
    remaining = iter(filled)
    parts = [pa.nulls(len(piece.cells), kind) if piece.form is Form.EMPTY else next(remaining) for piece in pieces]
    return pa.chunked_array([chunk for part in parts for chunk in pa.chunked_array(part).cast(kind).chunks], kind)


def _as_texts(pieces: Sequence[Piece]) -> list[Cells]:
    """Text in which a number is spelt alike in all files. Beside numbers, true and false are 1 and 0."""
    texts = []
    for piece in pieces:
        text = as_text(piece.cells)
        if piece.form in (Form.NUMBERS, Form.TEXT):
            text = pc.coalesce(as_text(pa.array(piece.values.astype(float))), text)
        if any(each.form is Form.NUMBERS for each in pieces) and set(category_keys(text)[0]) <= {"true", "false", ""}:
            text = as_text(pc.index_in(pc.utf8_lower(without_missing(text)), pa.array(["false", "true"])))
        texts.append(text)
    return texts


def _fits(text: Cells, other: Piece, other_text: Cells) -> bool:
    """Whether the other file's text is mostly numbers too, or is categories such as 1, 2 and "more" that cover ours."""
    if other.form is not Form.TEXT:
        return False
    has_most_numbers = 2 * int(np.count_nonzero(~np.isnan(other.values))) > len(without_missing(other_text).drop_null())
    return has_most_numbers or pc.mean(pc.is_in(without_missing(text).drop_null(), other_text.unique())).as_py() > 0.5


def _check_units(name: str, pieces: Sequence[Piece]) -> None:
    """Refuse kg beside lb, and 5% beside 0.05, which is how a workbook holds that cell."""
    units = [usual_unit(piece.cells) for piece in pieces]
    for (piece, unit), (other, other_unit) in permutations(zip(pieces, units, strict=True), 2):
        are_fractions = unit == "%" and np.nanmax(np.abs(other.values)) <= 1 < np.nanmax(np.abs(piece.values))
        if unit and unit != other_unit and (other_unit or are_fractions):
            raise TableError(
                f"Column {name!r} has {_example(piece)!r} in {piece.path}, but {_example(other)!r} in "
                f"{other.path}. Use one unit in both, or pass {Option('ignore', name)}."
            )


def _example(piece: Piece) -> str:
    words = unread(piece.cells, piece.values) if piece.form is Form.TEXT else np.empty(0, int)
    return without_missing(piece.cells.take(words[:1]) if len(words) else piece.cells).drop_null()[0].as_py()[:40]
