"""The SQLite file that holds a log of labels: its name, its format and its transactions."""

import os
import re
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from graphssl._utils.atomic import check_writable

APPLICATION_ID = int.from_bytes(b"gsLL")
FORMAT = 1
# Labels are JSON, which keeps 1, 1.0, "1" and true apart. Times are in UTC.
_SCHEMA = [
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
    "CREATE TABLE actions (number INTEGER PRIMARY KEY, target TEXT NOT NULL, kind TEXT NOT NULL, who TEXT, "
    "time TEXT NOT NULL, old TEXT, new TEXT, undoes INTEGER UNIQUE REFERENCES actions)",
    "CREATE TABLE labels (number INTEGER NOT NULL REFERENCES actions, key TEXT NOT NULL, label TEXT, in_table TEXT, "
    "why TEXT)",
    "CREATE TABLE facts (number INTEGER PRIMARY KEY, target TEXT NOT NULL, kind TEXT NOT NULL, payload BLOB NOT NULL)",
    "CREATE INDEX actions_by_target ON actions (target)",
    "CREATE INDEX actions_by_labeller ON actions (target, who)",
    "CREATE INDEX labels_by_action ON labels (number)",
    "CREATE INDEX facts_by_kind ON facts (target, kind)",
    *(
        f"CREATE TRIGGER no_{change}_{table} BEFORE {change} ON {table} "
        "BEGIN SELECT RAISE(ABORT, 'A log of labels only appends'); END"
        for table in ("actions", "labels", "facts")
        for change in ("update", "delete")
    ),
]
_CAUSES = {
    sqlite3.SQLITE_FULL: "The disk is full.",
    sqlite3.SQLITE_IOERR: "The disk may be full, over its quota or disconnected.",
    sqlite3.SQLITE_BUSY: "Another program has kept it locked for a minute.",
}
_FORMAT_SUFFIX = re.compile(r"(?i)(\.(csv|tsv|txt|xlsx|parquet|pq|jsonl?|ndjson|ris|sqlite3?|db3?))?(\.(gz|bz2|xz))?$")


class LabelLogError(OSError):
    """A log of labels cannot be read or written. The message names the file, and says what state it is in."""


def log_path(table_path: str | os.PathLike[str]) -> Path:
    """The log beside a table or folder. `tickets.csv` and `tickets.xlsx` share `tickets.labels.sqlite`."""
    table = Path(os.path.abspath(table_path))
    return table.with_name(_FORMAT_SUFFIX.sub("", table.name) + ".labels.sqlite")


class LogFile:
    """A log's database, which is in memory if `path` is None. The file is made by the first write.

    It keeps SQLite's rollback journal. A write-ahead log needs fewer syncs, but it leaves the latest labels in a second
    file, which a copy would miss, and it is not safe in a network folder. The file is open only during a transaction,
    so it can be copied, moved or restored at any other time.
    """

    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        self.path = None if path is None else Path(path).absolute()
        self._lock = threading.Lock()
        # Without a path this is the log. With one it stays empty, and is read until the file exists.
        self._memory = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
        weakref.finalize(self, self._memory.close)
        self._memory.executescript(";".join(_SCHEMA))
        with self.transaction() as db:
            if db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                raise self._damaged()

    @contextmanager
    def transaction(self, saving: str | None = None) -> Iterator[sqlite3.Connection]:
        """Read one state of the log, or write to it whole or not at all. `saving` names what is written."""
        with self._lock, self._naming_errors(saving):
            if self.path is not None and (saving or self.path.exists()):
                if saving:
                    check_writable(self.path)
                with closing(sqlite3.connect(self.path, timeout=60, isolation_level=None)) as db, db:
                    # Deleting the journal is what commits, and only EXTRA syncs that. macOS needs fullfsync.
                    db.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON")
                    db.execute("BEGIN IMMEDIATE" if saving else "BEGIN")
                    is_empty = self._check_format(db)
                    if is_empty and saving:
                        for statement in _SCHEMA:
                            db.execute(statement)
                    yield self._memory if is_empty and not saving else db
            else:
                with self._memory:
                    self._memory.execute("BEGIN")
                    yield self._memory

    def _check_format(self, db: sqlite3.Connection) -> bool:
        """Refuse a file that is not ours to read, and tell whether it is still empty."""
        names = ("application_id", "user_version", "schema_version")
        application, version, changes = (db.execute(f"PRAGMA {name}").fetchone()[0] for name in names)
        if application == version == changes == 0:
            return True
        if application != APPLICATION_ID:
            raise LabelLogError(f"{self.path} is not a log of labels, but another program's database. Move it away.")
        if version > FORMAT:
            raise LabelLogError(f"{self.path} was written by a newer graphssl, in format {version}. Upgrade graphssl.")
        return False

    def _damaged(self) -> LabelLogError:
        return LabelLogError(
            f"{self.path} is damaged, or is not a log of labels. It was left as it is. Restore a copy, or move it away."
        )

    @contextmanager
    def _naming_errors(self, saving: str | None) -> Iterator[None]:
        outcome = f" The {saving} was not saved, and the log is intact." if saving else ""
        try:
            yield
        except LabelLogError:
            raise
        except OSError as error:
            raise LabelLogError(f"{error}{outcome}") from error
        except ValueError as error:
            if saving:
                raise
            # SQLite checks its pages' structure, but not the labels and times in them.
            raise self._damaged() from error
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise self._damaged() from error
            cause = _CAUSES.get(code, f"SQLite says: {error}.")
            raise LabelLogError(f"Cannot {'write' if saving else 'read'} {self.path}. {cause}{outcome}") from error
