"""Telling whether the quotes of a delimited file enclose cells, or are part of its text.

Spreadsheets and pandas put quotes around a TSV cell that needs them. Databases and shell tools do not, and in their
files a text that starts with a quote would take in every row up to the next one that ends with a quote.
"""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, tee
from pathlib import Path

from graphssl._utils.wording import counted
from graphssl.io.tables.table import TableError

# In a file with commas or semicolons, quotes always enclose cells.
_MAY_BE_UNQUOTED = "\t|"


@dataclass
class _Record:
    """The lines that make one row if quotes enclose cells.

    Attributes:
        row: The number of that row.
        widths: The number of cells on each line, if quotes are text.
        error: What the csv module found wrong with them, if anything.
        is_valid: Whether a program that puts quotes around cells could have written the lines.
        doubles_quotes: Whether they are valid, and hold a quote that is doubled as such a program would double it.
    """

    row: int
    widths: list[int]
    error: str | None
    is_valid: bool
    doubles_quotes: bool


def quotes_enclose(lines: Iterator[str], separator: str, width: int, first_row: int, path: Path) -> bool:
    """Whether quotes enclose cells, in a table of `width` columns whose `lines` start at the header, in `first_row`.

    They do if some row is whole only that way. Otherwise they are text if one stands where no program would put it,
    or if a pair encloses whole rows.

    Raises:
        TableError: If a pair encloses a line break, and nothing tells whether that ends a row. Also if
            quotes enclose cells but one is misplaced, since Arrow would then join rows in silence.
    """
    cell = rf'(?:"(?:[^"]++|"")*+"|[^"{separator}]*+)'
    valid = re.compile(rf"{cell}(?:[{separator}]{cell})*+[\r\n]*")
    # Rows without quotes show how wide a row can be, as blank labels at its end may be left off.
    usual, records, is_sure = {width}, [], False
    for row, line in enumerate(lines, first_row):
        if '"' not in line:
            if not is_sure and line.strip():
                usual.add(line.count(separator) + 1)
        elif not (is_sure and valid.fullmatch(line)):
            record = _record(row, chain([line], lines), separator, valid)
            is_quoted_header = row == first_row and len(record.widths) == 1
            is_sure |= record.is_valid and (is_quoted_header or record.widths[0] > max(usual))
            if record.error or not is_sure:
                records.append(record)
    if not (is_sure or _seem_to_enclose(records, usual, separator, width, path)):
        return False
    for record in records:
        if record.error:
            raise TableError(f"Row {record.row} of {path} has a misplaced or unclosed quote: {record.error}.")
    return True


def _seem_to_enclose(records: list[_Record], usual: set[int], separator: str, width: int, path: Path) -> bool:
    def fits(record: _Record) -> bool:
        """Whether it also starts and ends as rows do if quotes are text."""
        return record.widths[0] in usual and record.widths[-1] in usual

    if not all(fits(record) for record in records if record.is_valid):
        return True
    may_be_text = separator in _MAY_BE_UNQUOTED
    if any(not record.is_valid and record.widths[0] in usual for record in records):
        return not may_be_text
    long = [record for record in records if len(record.widths) > 1]
    if not long or any(record.doubles_quotes for record in records):
        return True
    hold_rows = width > 1 and all(width in record.widths[1:-1] for record in long)
    if hold_rows and may_be_text:
        return False
    # A cell in quotes on one line shows that whoever wrote the file quotes cells.
    if (hold_rows or may_be_text) and len(long) == len(records):
        row, below = long[0].row, counted(len(long[0].widths) - 1, "line")
        raise TableError(
            f"Row {row} of {path} opens a quote that closes {below} below, and each of these lines could be a row. If "
            "they are rows, remove the quote. If they are one cell, put quotes around the names in the header too, or "
            "save the table as xlsx or Parquet."
        )
    return True


def _record(row: int, lines: Iterator[str], separator: str, valid: re.Pattern[str]) -> _Record:
    to_parse, to_keep = tee(lines)
    reader = csv.reader(to_parse, delimiter=separator, strict=True)
    try:
        cells, error = next(reader), None
    except csv.Error as fault:
        cells, error = [], str(fault)
    taken = list(islice(to_keep, reader.line_num))
    # The csv module lets a quote pass in the midst of a cell that has none around it.
    is_valid = not error and bool(valid.fullmatch("".join(taken)))
    widths = [line.count(separator) + 1 for line in taken]
    return _Record(row, widths, error, is_valid, is_valid and '"' in "".join(cells))
