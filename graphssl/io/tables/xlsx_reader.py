"""Reading a table from an xlsx workbook."""

import datetime
import re
import warnings
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import pairwise, takewhile
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import numpy as np
import openpyxl
import pyarrow as pa
from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.cell_range import CellRange

from graphssl import progress
from graphssl._utils.notes import Option
from graphssl._utils.wording import counted, listed
from graphssl.io.tables.grid import (
    HEAD_ROWS,
    Head,
    as_cells,
    find_header,
    header_of,
    missing_header,
    refuse_text_as_header,
    title_notes,
)
from graphssl.io.tables.table import ReadOptions, SheetLayout, Table, TableError, fold
from graphssl.io.tables.xlsx_cells import open_workbook, stored_cells, unescaped, without_collection
from graphssl.io.tables.xlsx_parts import has_formulas, merged_ranges
from graphssl.io.tables.xlsx_review import CLASSES_SHEET

# A value with so many empty rows or columns before it is far from the table.
_FAR = {"row": 1000, "column": 100}

# The values of a sheet by row and then by column, both counted from 1. Empty cells take no room.
Rows = dict[int, dict[int, Any]]


@without_collection()
def read_workbook(path: Path, target: str | None, options: ReadOptions) -> Table:
    """Read the first sheet that has the target column. A formula gives the value that was saved with it."""
    with _reading(path) as book:
        table = _read(book, path, target, options)
    assert isinstance(table.layout, SheetLayout)
    if places := [f"{get_column_letter(column)}{row}" for row, column in table.layout.formulas]:
        warnings.warn(
            f"Formulas that were saved without a value are read as text: {listed(places)}. "
            "To use their values, open the workbook in a spreadsheet and save it.",
            stacklevel=2,
        )
    return table


def sheet_heads(path: Path) -> dict[str, Head]:
    """The first rows of each visible sheet, by its name."""
    with _reading(path) as book:
        return {sheet.title: _head(sheet, HEAD_ROWS) for sheet in book.worksheets if sheet.sheet_state == "visible"}


@contextmanager
def _reading(path: Path) -> Iterator[openpyxl.Workbook]:
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning), closing(open_workbook(path)) as book:
            yield book
    except (zipfile.BadZipFile, KeyError, ParseError) as error:
        raise TableError(f"{path} is not an xlsx workbook, or is damaged or encrypted: {error}.") from None


def _head(sheet: Any, count: int) -> Head:
    head: list[list[str]] = []
    with closing(stored_cells(sheet)) as cells:
        for cell in takewhile(lambda cell: cell.row <= count, cells):
            head += [[] for _ in range(cell.row - len(head))]
            row, value = head[cell.row - 1], _shown(cell)
            row += [""] * (cell.column - len(row))
            row[cell.column - 1] = "" if value is None else str(value)
    return head


def _read(book: openpyxl.Workbook, path: Path, target: str | None, options: ReadOptions) -> Table:
    sheets = [sheet for sheet in book.worksheets if options.sheet in (None, sheet.title)]
    sheets = [sheet for sheet in sheets if sheet.title != CLASSES_SHEET]
    if not sheets:
        raise TableError(f"{path} has no sheet {options.sheet!r}. Its sheets are {listed(book.sheetnames)}.")
    heads = []
    for sheet in sorted(sheets, key=lambda sheet: sheet.sheet_state != "visible"):
        heads.append(_head(sheet, HEAD_ROWS + (options.header_row or 0)))
        if (index := find_header(heads[-1], target, options.header_row)) is not None:
            break
    else:
        raise missing_header(path, target, heads, options.header_row)
    if target is None and options.header_row is None:
        refuse_text_as_header(path, heads[-1], index)

    formulas = _formulas_without_values(sheet) if has_formulas(path) else {}
    rows = _rows(sheet, formulas, index + 1)
    names = {column: str(name) for column, name in rows.pop(index + 1, {}).items()}
    rows = {number: row for number, row in rows.items() if any(map(_is_filled, row.values()))}
    counts = Counter(column for row in rows.values() for column, value in row.items() if _is_filled(value))
    counts.update(column for column, name in names.items() if name.strip())
    _refuse_strays(path, {index + 1: names} | rows, counts)
    if index < 0:
        width = max([*counts, len(header_of(heads[-1], index, target))])
        names = {column: str(column) for column in range(1, width + 1)}
    _spread_merged(rows, names, target, merged_ranges(path, sheet.title))
    columns, numbers = sorted(names if index < 0 else counts), sorted(rows)
    arrays = [_array([rows[number].get(column) for number in numbers]) for column in columns]
    cells = pa.table(arrays, [names.get(column, "") for column in columns])
    notes = title_notes(heads[-1][: max(index, 0)])
    if len(sheets) > 1:
        notes.insert(0, f"Read the sheet {sheet.title!r}; {Option('sheet')} chooses another.")
    layout = SheetLayout(sheet.title, index + 1, columns, formulas)
    return Table(path, cells, np.array(numbers, int), layout, notes=notes)


def _refuse_strays(path: Path, rows: Rows, in_column: Mapping[int, int]) -> None:
    """Refuse a nearly empty row or column far beyond the others. `in_column` counts the values of each column."""
    in_row = {number: sum(map(_is_filled, row.values())) for number, row in rows.items()}
    for kind, counts in ("row", in_row), ("column", in_column):
        for before, at in pairwise(sorted(counts)):
            if at - before <= _FAR[kind] or counts[at] > max(1, max(counts.values()) / 2):
                continue
            places = ((at, column) for column in rows[at]) if kind == "row" else ((row, at) for row in rows)
            row, column = next((row, column) for row, column in places if _is_filled(rows[row].get(column)))
            raise TableError(
                f"Cell {get_column_letter(column)}{row} of {path} holds {str(rows[row][column])[:40]!r}, far from the "
                f"table. Delete it, or delete the {counted(at - before - 1, f'empty {kind}')} before it."
            )


def _spread_merged(rows: Rows, names: Mapping[int, str], target: str | None, merged: Iterable[CellRange]) -> None:
    """Give a merged cell's value to each cell that it covers, in the rows that hold anything."""
    for cells in merged:
        left = cells.min_col
        if (value := rows.get(cells.min_row, {}).get(left)) is None:
            continue
        covered = [at for at, name in names.items() if left <= at <= cells.max_col and name.strip()]
        # A merged cell that covers the label column is spread only downwards, so that labels and features do not mix.
        if target is not None and any(fold(names[at]) == fold(target) for at in covered):
            covered = []
        for number in filter(rows.__contains__, range(cells.min_row, cells.max_row + 1)):
            rows[number] |= dict.fromkeys([left, *covered], value)


def _formulas_without_values(sheet: Any) -> dict[tuple[int, int], str]:
    """Find formulas that have no saved value. Programs often write those from text that starts with an equals sign."""
    return {
        (typed.row, typed.column): unescaped(str(getattr(typed.value, "text", typed.value)))
        for typed, saved in zip(stored_cells(sheet, formulas=True), stored_cells(sheet), strict=True)
        if typed.data_type == "f" and saved.value is None and saved.data_type == "n"
    }


def _rows(sheet: Any, formulas: Mapping[tuple[int, int], str], first_row: int) -> Rows:
    rows: Rows = defaultdict(dict)
    with progress.bar("Reading rows") as bar:
        for cell in stored_cells(sheet):
            value = formulas.get((cell.row, cell.column)) or _shown(cell)
            if value is not None and cell.row >= first_row:
                if cell.row not in rows:
                    bar.update(1)
                rows[cell.row][cell.column] = value
    return rows


def _is_filled(value: Any) -> bool:
    return bool(value.strip()) if isinstance(value, str) else value is not None


def _shown(cell: ReadOnlyCell) -> Any:
    value = cell.value
    if type(value) is int and cell.has_style and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date()
    return (unescaped(value) or None) if isinstance(value, str) else value


def _array(cells: Sequence[Any]) -> pa.Array:
    if float in map(type, cells) and any(isinstance(cell, str) and re.search(r"\d,\d", cell) for cell in cells):
        # Beside text with decimal commas, the number 1.234 would be read as 1234, so give it a fourth decimal.
        cells = [f"{cell:.4f}" if type(cell) is float and cell == round(cell, 3) else cell for cell in cells]
    return as_cells(cells)
