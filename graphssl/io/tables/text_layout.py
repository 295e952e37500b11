"""Finding how a delimited file is laid out: its separator, its header, and whether its rows have names."""

import csv
import re
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from statistics import mode

from graphssl.io.tables.compression import format_suffix, open_file
from graphssl.io.tables.grid import (
    HEAD_ROWS,
    SENTENCE_END,
    Head,
    filled,
    find_header,
    header_of,
    missing_header,
    refuse_text_as_header,
)
from graphssl.io.tables.result_columns import RECORD
from graphssl.io.tables.table import TextLayout

# The comma comes last: if another separator also splits the rows evenly, the commas are decimal commas.
SEPARATORS = "\t;|,"
# A blank, a decimal or a negative number cannot be a row's name.
_NO_NAME = re.compile(r"\s*([+-]?\d*[.,]\d+|-\d+)?\s*")


def find_layout(path: Path, target: str | None, encoding: str, header_row: int | None) -> tuple[TextLayout, list[str]]:
    """The layout and the column names. The separator and the header are those that show the target column."""
    lines, encoding = first_lines(path, encoding, HEAD_ROWS + (header_row or 0))
    heads = {mark: split_lines(lines, mark) for mark in SEPARATORS}
    # The cells of our own last column hold commas and semicolons.
    ends_with_record = any(line.rstrip().endswith(f" {RECORD}") and not set(line) & set(SEPARATORS) for line in lines)
    if (ends_with_record or not any(map(even_rows, heads.values()))) and (target is not None or header_row == 0):
        words = split_lines(lines, " ")
        if header_row or not (is_prose(lines) or (header_row is None and _are_sentences(words, target))):
            heads[" "] = words
    # A file of one column shows no separator, and the commas in a TSV file of sentences are none.
    own = "\t" if format_suffix(path) == ".tsv" else ","
    if own == "\t" and "\t" not in "".join(lines) and is_prose(lines) and not set(lines[0]) & set(SEPARATORS):
        heads = {own: heads[own]}
    if header_row == 0 or target is None:
        mark = evenest_separator(heads) or own
        heads = {mark: heads[mark]}
    found = {
        mark: index for mark, head in heads.items() if (index := find_header(head, target, header_row)) is not None
    }
    if not found:
        raise missing_header(path, target, list(heads.values()), header_row)
    separator = max(found, key=lambda mark: (filled(header_of(heads[mark], found[mark], target)), mark == own))
    if target is None and header_row is None:
        refuse_text_as_header(path, heads[separator], found[separator])
    return layout_with(path, lines, encoding, separator, found[separator], target)


def first_lines(path: Path, encoding: str, count: int) -> tuple[list[str], str]:
    """The file's first lines, and its encoding, which tells whether it has a byte-order mark."""
    with open_file(path, "rt", encoding=encoding, newline="") as file:
        lines = list(islice(file, count)) or [""]
    if lines[0].count("\0") > len(lines[0]) / 3:
        raise UnicodeError  # UTF-16 without a byte-order mark is valid UTF-8.
    if encoding == "utf-8" and lines[0].startswith("\ufeff"):
        # Remembered, so that a file is written back as it came.
        encoding, lines[0] = "utf-8-sig", lines[0][1:]
    return lines, encoding


def split_lines(lines: Iterable[str], separator: str) -> list[list[str]]:
    return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))


def evenest_separator(heads: Mapping[str, Head]) -> str | None:
    """The separator that gives the largest share of rows the same number of cells, or None if none splits them."""
    # A count would favour a wrong separator, under which each line of a quoted cell is a row.
    best = max(heads, key=lambda mark: evenness(heads[mark]))
    return best if even_rows(heads[best]) else None


def layout_with(
    path: Path, lines: list[str], encoding: str, separator: str, index: int, target: str | None = None
) -> tuple[TextLayout, list[str]]:
    """The layout and the column names of a file with these first lines, whose header is at `index`, or -1 for none."""
    typed = list(csv.reader(lines, delimiter=separator))
    spaced = _is_spaced(typed[max(index, 0) :], separator)
    header = header_of(split_lines(lines, separator) if spaced else typed, index, target)
    with open_file(path, "rt", encoding=encoding, newline="") as file:
        rows = islice(csv.reader(file, delimiter=separator, skipinitialspace=spaced), index + 1, None)
        row_names = index >= 0 and _start_with_names(rows, len(header))
    line_end = "\r\n" if 2 * sum(line.endswith("\r\n") for line in lines) > len(lines) else "\n"
    layout = TextLayout(separator, encoding, typed[: max(index, 0)], index >= 0, spaced, row_names, line_end)
    return layout, ["", *header] if row_names else header


def even_rows(head: Head) -> Head:
    """The rows that have the usual number of cells, or none if that is one."""
    rows = list(filter(filled, head))
    usual = mode(map(len, rows)) if rows else 1
    return [row for row in rows if len(row) == usual > 1]


def evenness(head: Head) -> float:
    """The share of `even_rows` among those that hold anything."""
    return len(even_rows(head)) / max(sum(map(bool, map(filled, head))), 1)


def is_prose(lines: Iterable[str]) -> bool:
    """Whether most lines end as sentences do, or are words whose number differs as it would not in a table."""
    texts = [line for line in lines if line.strip()]
    if 2 * sum(bool(SENTENCE_END.search(text)) for text in texts) > len(texts):
        return True
    rows = [split_lines([text], " ")[0] for text in texts]
    usual = mode(map(filled, rows)) if rows else 0
    n_uneven = sum(abs(filled(row) - usual) > 1 for row in rows)
    return 4 * n_uneven > len(rows) and mostly_words(rows)


def mostly_words(rows: Head) -> bool:
    """Whether most cells start with a letter."""
    return 2 * sum(cell[:1].isalpha() for row in rows for cell in row) > sum(map(filled, rows))


def _are_sentences(words: Head, target: str | None) -> bool:
    """Whether the row that names the target is only a sentence in a file of one column, and no header below a title."""
    index = find_header(words, target, None)
    return bool(index) and any(abs(filled(row) - filled(words[index or 0])) > 1 for row in words[index:] if row)


def _is_spaced(rows: Head, separator: str) -> bool:
    """Whether spaces after a separator are padding."""
    if separator != " ":
        return len(rows[0]) > 1 and all(cell.startswith(" ") for cell in rows[0][1:])
    # Two spaces enclose an empty cell only if all rows are then equally long.
    return "" in rows[0] or len({len(row) for row in rows if row}) > 1


def _start_with_names(rows: Iterable[list[str]], width: int) -> bool:
    """Whether each row has a name of its own before its `width` cells, as R's write.table puts it."""
    names: set[str] = set()
    last_cell_is_used = False  # Otherwise the rows merely end in a separator.
    for row in filter(filled, rows):
        if len(row) != width + 1 or row[0] in names or _NO_NAME.fullmatch(row[0]):
            return False
        names.add(row[0])
        last_cell_is_used |= bool(row[-1].strip())
    return last_cell_is_used
