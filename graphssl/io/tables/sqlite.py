"""A table or a view of a SQLite database, which is never changed."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np

from graphssl._utils.notes import Option
from graphssl._utils.wording import listed
from graphssl.estimators.memory import require_memory
from graphssl.io.tables.records import GROWTH, as_table
from graphssl.io.tables.table import MissingHeaderError, ReadOptions, Table, TableError, did_you_mean, fold
from graphssl.io.tables.text_size import WAY_OUT

_ROWS_AT_ONCE = 10_000
# The byte of the file's header that is 2 if the database keeps a write-ahead log.
_JOURNAL_AT = 18


def read_sqlite(path: Path, target: str | None, options: ReadOptions) -> Table:
    """Read the first table that has the target column, or else the first such view. `options.sheet` names another."""
    columns = table_columns(path)
    names = [name for name in columns if fold(options.sheet or name) == fold(name)]
    if not names:
        raise TableError(f"{path} has no table {options.sheet!r}. Its tables are {listed(list(columns))}.")
    if not (found := [name for name in names if target is None or fold(target) in map(fold, columns[name])]):
        hint = did_you_mean(target or "", [column for name in names for column in columns[name]])
        tables = listed([f"{name} ({listed(columns[name])})" for name in names])
        raise MissingHeaderError(f"{path} has no column {target!r}.{hint} It has {tables}.")
    rows, size = [], 0
    with _opened(path) as database:
        cursor = database.execute(f"SELECT * FROM {_quoted(found[0])}")
        # A view may be far larger than its file.
        while batch := cursor.fetchmany(_ROWS_AT_ONCE):
            rows += batch
            size += len(batch) * sum(len(cell) if isinstance(cell, str | bytes) else GROWTH**2 for cell in batch[0])
            require_memory(size, f"Reading {found[0]!r} of {path}", WAY_OUT)
    cells = as_table({name: [row[at] for row in rows] for at, name in enumerate(columns[found[0]])})
    notes = [f"Read the table {found[0]!r}; {Option('sheet')} chooses another."] if len(names) > 1 else []
    return Table(path, cells, np.arange(1, len(rows) + 1), notes=notes)


def table_columns(path: Path) -> dict[str, list[str]]:
    """The columns of each table, and then of each view."""
    columns = {}
    with _opened(path) as database:
        query = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
        for [name] in database.execute(f"{query} ORDER BY type, rowid").fetchall():
            # One may need an extension that is not loaded, or a table that is gone.
            with suppress(sqlite3.OperationalError):
                columns[name] = [
                    each[0] for each in database.execute(f"SELECT * FROM {_quoted(name)} LIMIT 0").description
                ]
    if not columns:
        raise TableError(f"{path} has no tables.")
    return columns


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    real = path.resolve()
    with real.open("rb") as file:
        keeps_log = file.read(_JOURNAL_AT + 1)[_JOURNAL_AT:] == b"\x02"
    # Even a reader would make the log's files, which it cannot do in a read-only folder, and would leave them behind.
    is_at_rest = keeps_log and not Path(f"{real}-wal").exists()
    try:
        with closing(sqlite3.connect(f"{real.as_uri()}?mode=ro&immutable={is_at_rest:d}", uri=True)) as database:
            # Ctrl+C is noticed only while Python runs.
            database.set_progress_handler(lambda: None, 1_000_000)
            yield database
    except (sqlite3.Error, UnicodeDecodeError) as error:
        raise TableError(f"Cannot read {path} as a SQLite database: {str(error)[:200]}.") from None


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))
