"""Opening a store's file safely: the lock, the checks before any write, and recovery after a crash."""

from __future__ import annotations

import errno
import os
import shutil
import struct
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import filelock

from graphssl._utils.atomic import check_writable
from graphssl._utils.termination import exit_on_termination
from graphssl.io.store import schema
from graphssl.io.store.errors import StoreBusyError, StoreError
from graphssl.io.store.session import Session

# The start of a LadybugDB file: magic, storage version, 33 bytes that we skip, and the number of pages.
_HEADER = struct.Struct("<4sQ33xI")
_MAGIC = b"LBUG"
_KNOWN_STORAGE_VERSION = 49
_PAGE_BYTES = 4096
# The database's logs. They exist only while it writes, or after it was killed.
_LOG_SUFFIXES = (".wal", ".wal.checkpoint", ".shadow")


@dataclass(frozen=True)
class StoreFile:
    """A store's path, and how long to wait for it and how much memory to give it."""

    path: Path
    timeout: float
    memory: int | None

    def create(self) -> None:
        """Make an empty store unless the file exists. It is built under another name, and renamed when complete."""
        if self.path.exists():
            return
        check_writable(self.path)
        with self._lock(write=True):
            if self.path.exists():
                return
            for log in self._logs():  # of a store that has since been deleted
                log.unlink()
            with self._scratch_folder() as folder:
                fresh = Path(folder, "store")
                with closing(Session(fresh, write=True)) as session:
                    schema.upgrade(session)
                fresh.replace(self.path)

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self._held(write=False):
            with self._open_checked() as session:
                if not (schema.scratch_tables(session) and os.access(self.path, os.W_OK)):
                    yield session
                    return
            # An interrupted writer left edges that a query over all tables would count.
            with self._open_to_write():
                pass
            with self._open_checked() as session:
                yield session

    @contextmanager
    def write(self, incoming: int = 0) -> Iterator[Session]:
        """Open for writing about `incoming` bytes. A store of an older format is upgraded first."""
        with self._held(write=True):
            # Opening for writing changes a file, so it is always looked at read-only first.
            with self._open_checked():
                check_writable(self.path)
            with self._open_to_write(incoming) as session:
                schema.upgrade(session)
                yield session

    @contextmanager
    def _open_checked(self) -> Iterator[Session]:
        self._check_length(self.path)
        with closing(Session(self.path, write=False, memory=self.memory)) as session:
            self._check_format(session)
            yield session

    @contextmanager
    def _open_to_write(self, incoming: int = 0) -> Iterator[Session]:
        with (
            exit_on_termination(),
            closing(Session(self.path, write=True, incoming=incoming, memory=self.memory)) as session,
        ):
            schema.sweep(session)
            yield session
            schema.sweep(session)

    @contextmanager
    def _held(self, *, write: bool) -> Iterator[None]:
        """Lock the file, recover it if need be, and give the database's errors the file's name."""
        self._check_kind()
        with self._lock(write=write):
            try:
                if self._logs():
                    self._recover()
                yield
            except RuntimeError as error:
                advice = " Pass a larger `memory`." if "buffer pool is full" in str(error) else ""
                raise StoreError(f"{self.path}: {error}{advice}") from error

    @contextmanager
    def _lock(self, *, write: bool) -> Iterator[None]:
        # Readers lock too: while another process writes, the database silently gives them only part of a table.
        with ExitStack() as held:
            try:
                held.enter_context(filelock.FileLock(f"{self.path}.lock", timeout=self.timeout))
            except filelock.Timeout:
                raise StoreBusyError(
                    f"{self.path} is in use by another process, and still was after {self.timeout:g} "
                    "seconds. Try again when that has finished."
                ) from None
            except OSError as error:
                # A store in a read-only folder can still be read, and graphs are checked as they load.
                if write or error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS):
                    raise StoreError(f"Cannot write beside {self.path}: {error.strerror}.") from error
            yield

    @contextmanager
    def _scratch_folder(self) -> Iterator[str]:
        with (
            exit_on_termination(),
            tempfile.TemporaryDirectory(prefix=f".{self.path.name}.", dir=self.path.parent) as folder,
        ):
            yield folder

    def _logs(self) -> list[Path]:
        return [log for suffix in _LOG_SUFFIXES if (log := Path(f"{self.path}{suffix}")).exists()]

    def _recover(self) -> None:
        """Replay the log of a killed writer. A copy is recovered first, to check that the file is our store."""
        with self._scratch_folder() as folder:
            for file in (self.path, *self._logs()):
                shutil.copyfile(file, Path(folder, file.name))
            copy = Path(folder, self.path.name)
            self._check_length(copy)
            with closing(Session(copy, write=True, memory=self.memory)) as session:
                self._check_format(session)
        with self._open_to_write() as session:
            session.run("CHECKPOINT")

    def _check_kind(self) -> None:
        if not self.path.exists():
            raise StoreError(f"There is no store at {self.path}.")
        if not self.path.is_file():
            raise StoreError(f"{self.path} is not a graphssl store: a store is a single file.")
        with self.path.open("rb") as file:
            start = file.read(len(_MAGIC))
        if start != _MAGIC:
            reason = "it is not a LadybugDB database" if start else "the file is empty"
            raise StoreError(f"{self.path} is not a graphssl store: {reason}. It was left as it is.")

    def _check_length(self, path: Path) -> None:
        # The database notices a missing end only when it reads there, which may be after it has written.
        with path.open("rb") as file:
            _, version, pages = _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size, b"\0"))
        needed = _PAGE_BYTES * max(pages if version == _KNOWN_STORAGE_VERSION else 0, 1)
        if (size := path.stat().st_size) < needed:
            raise StoreError(
                f"{self.path} is truncated: it has {size:,} bytes of at least {needed:,}. "
                "It was left as it is; restore it from a copy."
            )
        if version > _KNOWN_STORAGE_VERSION:
            raise self._too_new(f"LadybugDB storage version {version}", _KNOWN_STORAGE_VERSION)

    def _check_format(self, session: Session) -> None:
        version = schema.stored_format(session)
        if version is None:
            raise StoreError(
                f"{self.path} is not a graphssl store: another program made this database. It was left as it is."
            )
        if version > schema.FORMAT:
            raise self._too_new(f"store format {version}", schema.FORMAT)

    def _too_new(self, found: str, known: int) -> StoreError:
        return StoreError(
            f"{self.path} has {found}, which is newer than the {known} that this graphssl reads. "
            "It was left as it is; upgrade graphssl to open it."
        )
