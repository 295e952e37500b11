"""Reading a table, in the format that its extension names."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from graphssl.io.parquet import open_parquet
from graphssl.io.tables.compression import format_suffix, open_file
from graphssl.io.tables.delimited import read_delimited, reading_text
from graphssl.io.tables.fasttext import is_fasttext, read_fasttext
from graphssl.io.tables.formats import reader_of
from graphssl.io.tables.label_studio import by_task
from graphssl.io.tables.numbers import decimal_mark
from graphssl.io.tables.result_columns import RESULTS, holds_probability
from graphssl.io.tables.ris import is_ris, read_ris
from graphssl.io.tables.table import MissingHeaderError, ReadOptions, Table, TableError

# So many characters show the format of a text file.
_START = 1 << 20


def read_table(path: Path, target: str | None, options: ReadOptions) -> Table:
    """Read a file in any of the `FORMATS`. `target` helps to find the header, the sheet and the labels."""
    return finished(by_task(reader_of(path)(path, target, options), target), options)


def read_parquet(path: Path, target: str | None, options: ReadOptions) -> Table:
    try:
        file = open_parquet(path)
    except pa.ArrowInvalid as error:
        raise TableError(f"{path} is not a Parquet file, or is damaged: {error}") from None
    table = Table(path, file, np.arange(1, file.metadata.num_rows + 1))
    check_distinct(table.names)
    return table


def read_any_text(path: Path, target: str | None, options: ReadOptions) -> Table:
    """Read delimited text, or one of the formats that have no ending of their own."""
    if format_suffix(path) != ".csv" and options.header_row is None:
        with reading_text(path, options.encoding), open_file(path, "rt", encoding=options.encoding) as file:
            start = file.read(_START).removeprefix("\ufeff")
        if is_fasttext(start, target):
            return read_fasttext(path, target, options)
        if is_ris(start):
            return read_ris(path, target, options)
    return read_delimited(path, target, options)


def finished(table: Table, options: ReadOptions) -> Table:
    """Refuse a table without rows, and settle its decimal mark."""
    if not len(table):
        raise TableError(f"{table.path} has a header but no rows.")
    # Our own columns have a decimal point unless the file showed a comma, so they are no evidence.
    table.decimal = options.decimal or decimal_mark(table, lambda name: name in RESULTS or holds_probability(name))
    return table


def read_by_any_name(path: Path, names: Sequence[str], options: ReadOptions) -> Table:
    """Read a table that may lack the target column. The first of the `names` that it has shows its header."""
    for name in names:
        with suppress(MissingHeaderError):
            return read_table(path, name, options)
    return read_table(path, None, options)


def read_one_of_several(read: Callable[[ReadOptions], Table], options: ReadOptions) -> Table:
    """Read a file that shares its options with others. The encoding and decimal mark apply only if it needs them."""
    try:
        table = read(replace(options, encoding="utf-8", decimal=None))
    except TableError:
        if options.encoding == "utf-8":
            raise
        table = read(replace(options, decimal=None))
    table.decimal = table.decimal or options.decimal
    return table


def check_distinct(names: list[str], kind: str = "Parquet") -> None:
    """Refuse repeated column names, for a `kind` of file in which columns are found by name."""
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise TableError(f"A {kind} file cannot have two columns named {twice[0]!r}. Rename one, or use CSV.")
