"""Reading CSV, TSV and other delimited text."""

import codecs
import csv
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from graphssl._utils.notes import Option
from graphssl._utils.wording import listed
from graphssl.io.tables.compression import DAMAGED, is_compressed, open_file
from graphssl.io.tables.formula_guard import without_guards
from graphssl.io.tables.grid import filled, title_notes, trim
from graphssl.io.tables.quoting import quotes_enclose
from graphssl.io.tables.table import ReadOptions, Table, TableError, TextLayout, fold
from graphssl.io.tables.text_layout import find_layout
from graphssl.io.tables.text_list import list_layout, read_lines
from graphssl.io.tables.text_size import WAY_OUT, checked_size

LARGE_FILE_BYTES = 2_000_000


def read_delimited(path: Path, target: str | None, options: ReadOptions) -> Table:
    """Read every cell as text. `target` helps to find the separator and the header."""
    with reading_text(path, options.encoding) as encoding:
        as_list = list_layout(path, target, encoding, options.header_row)
        layout, header = as_list or find_layout(path, target, encoding, options.header_row)
        if as_list and not layout.has_header:
            return read_lines(path, layout, header)
        return read_cells(path, layout, header, target)


@contextmanager
def reading_text(path: Path, encoding: str, *, whole: bool = True) -> Iterator[str]:
    """Give the encoding's standard name, and explain a failure to decode, unpack or hold the file in the block."""
    csv.field_size_limit(2**31 - 1)
    try:
        if whole:
            checked_size(path)
        yield codecs.lookup(encoding).name
    except MemoryError:
        raise TableError(
            f"The text of {path} does not fit in the memory that this process can get. {WAY_OUT}"
        ) from None
    except UnicodeError:
        raise TableError(
            f"{path} is not {encoding} text. Give its encoding with {Option('encoding')}, such as "
            f"{Option('encoding', 'cp1252')} or {Option('encoding', 'utf-16')} for a file that Excel saved."
        ) from None
    except DAMAGED as error:
        if not is_compressed(path):
            raise
        raise TableError(f"{path} is not a {path.suffix} file, or is damaged: {error}.") from None


def read_cells(
    path: Path, layout: TextLayout, header: list[str], target: str | None, clean: Callable[[str], str] = str
) -> Table:
    """Read a file whose layout is known. Its lines go through `clean`, unless it is large and its rows are even."""
    layout, cells = with_quoting(path, layout, header, clean), None
    if checked_size(path) > LARGE_FILE_BYTES and not layout.spaced:
        cells = _read_regular(path, layout, len(header))
    if cells is None:
        cells = pa.Table.from_batches(any_batches(path, layout, header, target or "", 0, clean), _schema(len(header)))
    cells, row_numbers, _ = trim(cells.rename_columns(header), _rows_above(layout))
    notes = title_notes(layout.title)
    if layout.row_names:
        notes.append("Took the first cell of each row as its name, since the header is one cell short.")
    if (unguarded := without_guards(cells)) is None:
        return Table(path, cells, row_numbers, layout, notes=notes)
    return Table(path, unguarded, row_numbers, layout, notes=notes, was_guarded=True)


def with_quoting(path: Path, layout: TextLayout, header: list[str], clean: Callable[[str], str] = str) -> TextLayout:
    """The layout, after the whole file has shown whether quotes enclose its cells."""
    if layout.spaced or layout.separator == " ":
        return layout
    with open_file(path, "rt", encoding=layout.encoding, newline="") as file:
        lines = _below(map(clean, file), len(layout.title), layout)
        return replace(layout, quoted=quotes_enclose(lines, layout.separator, len(header), len(layout.title) + 1, path))


def _schema(width: int) -> pa.Schema:
    return pa.schema((str(position), pa.string()) for position in range(width))


def _rows_above(layout: TextLayout) -> int:
    return len(layout.title) + layout.has_header


def _below(lines: Iterator[str], n_rows: int, layout: TextLayout) -> Iterator[str]:
    """The lines that follow the first rows."""
    for _ in islice(_split(lines, layout), n_rows):
        pass
    return lines


def _split(lines: Iterable[str], layout: TextLayout, **options: Any) -> Iterator[list[str]]:
    quoting: Any = csv.QUOTE_MINIMAL if layout.quoted else csv.QUOTE_NONE
    return csv.reader(lines, delimiter=layout.separator, quoting=quoting, **options)


def _read_regular(path: Path, layout: TextLayout, width: int) -> pa.Table | None:
    """Read with Arrow, which is fast. Return None for uneven rows or an open quote, which `any_batches` handles."""
    try:
        cells = pa.Table.from_batches(regular_batches(path, layout, width, 1 << 23), _schema(width))
    except pa.ArrowInvalid:
        return None
    return None if not len(cells) or "\n" in (cells[-1][-1].as_py() or "") else cells


def regular_batches(path: Path, layout: TextLayout, width: int, n_bytes: int) -> Iterator[pa.RecordBatch]:
    """The rows below the header, as far as they are even."""
    names = _schema(width).names
    reading = pyarrow.csv.ReadOptions(
        column_names=names,
        skip_rows_after_names=_rows_above(layout),
        encoding="utf8" if layout.encoding == "utf-8-sig" else layout.encoding,
        block_size=n_bytes,
    )
    parsing = pyarrow.csv.ParseOptions(
        delimiter=layout.separator,
        quote_char='"' if layout.quoted else False,
        newlines_in_values=True,
        ignore_empty_lines=False,
    )
    converting = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(names, pa.string()), null_values=[""], strings_can_be_null=True
    )
    # The streaming reader holds a few blocks of the file, where read_csv holds all of it.
    with open_file(path, "rb") as file:
        yield from pyarrow.csv.open_csv(file, reading, parsing, converting)


def any_batches(
    path: Path, layout: TextLayout, header: list[str], target: str, n_skipped: int, clean: Callable[[str], str] = str
) -> Iterator[pa.RecordBatch]:
    """The rows below the header, apart from the first `n_skipped`."""
    with open_file(path, "rt", encoding=layout.encoding, newline="") as file:
        lines = _below(map(clean, file), _rows_above(layout), layout)
        reader = _split(lines, layout, skipinitialspace=layout.spaced, strict=True)
        rows = islice(_even_rows(reader, path, header, target, layout), n_skipped, None)
        while chunk := list(islice(rows, 2000)):
            columns = [[cell or None for cell in column] for column in zip(*chunk, strict=True)]
            yield pa.record_batch(columns, schema=_schema(len(header)))


def _even_rows(
    rows: Iterable[list[str]], path: Path, header: list[str], target: str, layout: TextLayout
) -> Iterator[list[str]]:
    """Rows as wide as the header. Empty cells at a row's end may be left off."""
    width, number = len(header), _rows_above(layout)
    needed = max((at + 1 for at, name in enumerate(header) if fold(name) not in ("", fold(target))), default=0)
    short = []
    lengths: Counter[int] = Counter()
    first_of_length: dict[int, int] = {}

    def too_long(number: int, length: int) -> TableError:
        return TableError(
            f"Row {number} of {path} has {length} cells, but the header has {width}. Put quotes "
            "around each cell that holds the separator, such as a number with a decimal comma."
        )

    try:
        for row in rows:
            number += 1
            if filled(row[width:]):
                raise too_long(number, len(row))
            if layout.separator != " " and any(map(str.strip, row)):
                lengths[len(row)] += 1
                first_of_length.setdefault(len(row), number)
            if len(row) == 1 < width and row[0].strip() == "```":
                raise TableError(f"Row {number} of {path} is the end of a block of Markdown. Delete it.")
            if len(row) < needed and filled(row):
                if len(row) == 1 and needed > 2:
                    raise TableError(
                        f"Row {number} of {path} has one cell, {row[0][:40]!r}, but the header has {width}. "
                        "Delete the row, or separate its cells as in the header."
                    )
                if layout.separator == " ":
                    raise TableError(
                        f"Row {number} of {path} has {filled(row)} cells between spaces, but the header has {width}. "
                        'Write each empty cell as "", or save the table as CSV.'
                    )
                short.append(number)
            yield row[:width] + [""] * (width - len(row))
    except csv.Error as error:
        raise TableError(f"Row {number + 1} of {path} has a misplaced or unclosed quote: {error}.") from None
    # In an unlabelled row, a stray separator only pushes the empty label past the header, so compare row lengths too.
    usual = max([width, *(length for length, _ in lengths.most_common(1))])
    if (longest := max(lengths, default=0)) > usual:
        raise too_long(first_of_length[longest], longest)
    if short:
        warnings.warn(
            f"Rows with fewer cells than the header were read as ending in empty cells: {listed(short)}.",
            stacklevel=2,
        )
