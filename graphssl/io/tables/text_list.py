"""A plain text file with one text on each line, such as a list of sentences."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from graphssl.io.tables.compression import format_suffix, open_file
from graphssl.io.tables.grid import HEAD_ROWS, filled, find_header, header_of, trim
from graphssl.io.tables.table import MissingHeaderError, Table, TextLayout, fold, no_such_column
from graphssl.io.tables.text_layout import (
    SEPARATORS,
    even_rows,
    evenness,
    first_lines,
    is_prose,
    mostly_words,
    split_lines,
)

TEXT_COLUMN = "text"
# A first line that is one of these, in the singular or the plural, names the column.
_USUAL_NAMES = re.compile(
    r"(text|sentence|message|comment|review|title|headline|body|content|description|question|ticket|tweet|name)s?"
)


def list_layout(
    path: Path, target: str | None, encoding: str, header_row: int | None
) -> tuple[TextLayout, list[str]] | None:
    """The layout and the column's name of a list of texts, or None if the file is a table.

    A list with a header is a TSV file of one column, which a program may have written with quotes.
    """
    if format_suffix(path) in (".csv", ".tsv"):
        return None
    lines, encoding = first_lines(path, encoding, HEAD_ROWS + (header_row or 0))
    if _is_table(lines[max((header_row or 0) - 1, 0) :], target, 0 if header_row == 0 else None):
        return None
    above = _header_row(lines, target) if header_row is None else header_row
    if above > len(lines):
        return None
    name = lines[above - 1].strip().strip('"') if above else "1" if header_row == 0 else TEXT_COLUMN
    if target is not None and fold(target) != fold(name):
        raise MissingHeaderError(f"{no_such_column(path, target, [name])} It is read as one text on each line.")
    if not above:
        return TextLayout(encoding=encoding, has_header=False), [name]
    return TextLayout("\t", encoding, split_lines(lines[: above - 1], "\t")), [name]


def read_lines(path: Path, layout: TextLayout, header: list[str]) -> Table:
    """Read a list without a header, with each line as it is."""
    with open_file(path, "rt", encoding=layout.encoding, newline="") as file:
        texts = pa.array([line.rstrip("\r\n") for line in file], pa.string())
    cells, row_numbers, _ = trim(pa.table([texts], header), 0)
    return Table(path, cells, row_numbers, layout, notes=[f"Read each line as one text, in the column {header[0]!r}."])


def _header_row(lines: Sequence[str], target: str | None) -> int:
    """The number of the first line that holds anything, if it is the column's name, and otherwise 0."""
    row, first = next(((row, fold(line)) for row, line in enumerate(lines, 1) if line.strip()), (0, ""))
    return row if first.strip('"') == fold(target or "") or _USUAL_NAMES.fullmatch(first.strip('"')) else 0


def _is_table(lines: Sequence[str], target: str | None, header_row: int | None) -> bool:
    """Whether a separator sets the target apart in a header, or splits most lines alike. Prose has commas too."""
    if not any(map(str.strip, lines)):
        return True
    for mark in SEPARATORS:
        head = list(csv.reader(lines, delimiter=mark))
        is_even = evenness(head) > 0.5
        index = None if target is None else find_header(head, target, header_row)
        if index == -1 and is_even:
            return True
        header = [] if index is None or index < 0 else head[index]
        if filled(header) > 1 and (is_even or not _is_sentence(header, mark)):
            return True
        sentences = [_is_sentence(row, mark) for row in even_rows(head)]
        if is_even and not (sentences[0] and 2 * sum(sentences) > len(sentences)):
            return True
    if is_prose(lines):
        return False
    words = split_lines(lines, " ")
    index = None if target is None else find_header(words, target, header_row)
    if index is not None and len(header_of(words, index, target)) > 1:
        return True
    return max(map(filled, words)) > 1 and not mostly_words(words)


def _is_sentence(cells: Sequence[str], mark: str) -> bool:
    """Whether the `mark` between these cells is punctuation: a comma or semicolon before a space, among words."""
    has_words = any(len(cell.split()) > 1 for cell in cells) or cells[-1].endswith((".", "?", "!"))
    return mark in ",;" and has_words and any(re.match(' [^"]', cell) for cell in cells[1:])
