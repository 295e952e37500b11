"""Opening a store's file safely: the lock, the checks, and writing to a copy that then takes the file's place."""

import errno
import os
import shutil
import struct
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import filelock

from graphssl._utils.atomic import check_writable, describe_failure
from graphssl._utils.termination import exit_on_termination
from graphssl.io.store import datasets, migration, schema
from graphssl.io.store.errors import StoreBusyError, StoreError
from graphssl.io.store.session import Session

# The start of a LadybugDB file: magic, storage version, 33 bytes that we skip, and the number of pages.
_HEADER = struct.Struct("<4sQ33xI")
_MAGIC = b"LBUG"
_KNOWN_STORAGE_VERSION = 49
_PAGE_BYTES = 4096
# The database's logs. They lie beside the store only if an older graphssl, which wrote in place, was killed.
_LOG_SUFFIXES = (".wal", ".wal.checkpoint", ".shadow")


@dataclass(frozen=True)
class StoreFile:
    """A store's path, and how long to wait for it and how much memory to give it."""

    path: Path
    timeout: float
    memory: int | None

    def create(self) -> None:
        """Make an empty store unless the file exists."""
        if self.path.exists():
            return
        check_writable(self.path)
        with self._lock(write=True):
            if self.path.exists():
                return
            for log in self._logs():  # of a store that has since been deleted
                log.unlink()
            with self._draft():
                pass

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self._held(write=False):
            with self._open_checked() as session:
                if not (schema.scratch_tables(session) and os.access(self.path, os.W_OK)):
                    yield session
                    return
            # An older graphssl was killed, and left edges that a query over all tables would count.
            self._mend()
            with self._open_checked() as session:
                yield session

    @contextmanager
    def write(self, incoming: int = 0) -> Iterator[Session]:
        """Open for writing about `incoming` bytes. The store gets all of the block's changes, or none."""
        with self._held(write=True):
            with self._open_checked():
                check_writable(self.path)
            with self._draft(incoming) as session:
                yield session
                datasets.tidy(session)

    @contextmanager
    def _open_checked(self) -> Iterator[Session]:
        self._check_length(self.path)
        with closing(Session(self.path, write=False, memory=self.memory)) as session:
            self._check_format(session)
            yield session

    @contextmanager
    def _draft(self, incoming: int = 0) -> Iterator[Session]:
        """Open a copy in the present format, and rename it to the store if the block succeeds.

        A run takes many of the database's transactions, and its tracker reports files that a crash has corrupted.
        """
        try:
            with self._scratch_folder() as folder:
                draft = folder / "store"
                if self.path.exists():
                    shutil.copy(self.path, draft)
                with closing(Session(draft, write=True, incoming=incoming, memory=self.memory)) as session:
                    schema.sweep(session)
                    migration.upgrade(session)
                    yield session
                self._check_length(draft)
                with draft.open("rb+") as written:
                    os.fsync(written.fileno())
                draft.replace(self.path)
        except (OSError, RuntimeError) as error:
            raise StoreError(describe_failure(self.path, _cause(error))) from error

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
                raise StoreError(f"{self.path}: {_cause(error)}") from error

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
    def _scratch_folder(self) -> Iterator[Path]:
        """Only the holder of the lock uses this folder, so whatever is in it was left by a killed process."""
        folder = self.path.with_name(f".{self.path.name}.graphssl-draft")
        with exit_on_termination():
            shutil.rmtree(folder, ignore_errors=True)
            try:
                folder.mkdir(mode=0o700)
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)

    def _logs(self) -> list[Path]:
        return [log for suffix in _LOG_SUFFIXES if (log := Path(f"{self.path}{suffix}")).exists()]

    def _recover(self) -> None:
        """Replay the log of a killed writer. A copy is recovered first, to check that the file is our store."""
        with self._scratch_folder() as folder:
            for file in (self.path, *self._logs()):
                shutil.copyfile(file, folder / file.name)
            copy = folder / self.path.name
            self._check_length(copy)
            with closing(Session(copy, write=True, memory=self.memory)) as session:
                self._check_format(session)
        self._mend()

    def _mend(self) -> None:
        with exit_on_termination(), closing(Session(self.path, write=True, memory=self.memory)) as session:
            schema.sweep(session)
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


def _cause(error: Exception) -> str:
    """What went wrong. The database's own words on a full disk are about the draft, and may call it durable."""
    text = str(error)
    # After a short write, the database reports the reason of some earlier call.
    if "numBytesToWrite" in text or any(os.strerror(number) in text for number in (errno.ENOSPC, errno.EFBIG)):
        return "there is no room for it. A write needs space for a second copy of the store"
    return f"{text} Pass a larger `memory`." if "buffer pool is full" in text else text
