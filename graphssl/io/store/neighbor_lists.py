"""The results of neighbour searches on the current data set, kept so that a later run can skip them.

Each result is a zip archive of `.npy` arrays, whose checksums reveal any damage or missing piece. It is cut into
pieces, each a table, and those into parts, each a row.
"""

from __future__ import annotations

import io
import threading
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, count

import numpy as np
import pyarrow as pa

from graphssl.io.store import columns, datasets, keys
from graphssl.io.store.datasets import Record
from graphssl.io.store.errors import StoreError
from graphssl.io.store.file import StoreFile
from graphssl.io.store.schema import LISTS, SCRATCH
from graphssl.io.store.session import Session

# A write needs about seven times its size in memory, and holds the lock, so each piece is written on its own.
_PIECE_BYTES = 2**24
# A value of this size fits in one of the database's memory blocks, which have 256 KB.
_PART_BYTES = 2**17
# Besides the last run's lists, so that trying another builder does not cost the automatic classifier its searches.
_EARLIER_LISTS_KEPT = 4


class ListStorage:
    """One run's `Storage` for `keep_lists`. The store is locked only while a piece is read or written.

    Args:
        file: The store's file.
        find_dataset: Finds the run's data set in an open store.
    """

    def __init__(self, file: StoreFile, find_dataset: Callable[[Session], Record | None]) -> None:
        self._file, self._find_dataset = file, find_dataset
        # Our own threads queue here, where they have no timeout.
        self._turn = threading.Lock()
        self._used: set[str] = set()
        self._has_saved = self._has_failed = False

    def get(self, key: str) -> dict[str, np.ndarray] | None:
        search, archive = _search_name(key), io.BytesIO()
        with self._attempt():
            self._used.add(search)
            for piece in () if self._has_failed else count():
                with self._file.read() as session:
                    if (table := f"{search}_{piece}") not in session.tables():
                        break
                    parts = session.arrow(f"MATCH (p:`{table}`) RETURN p.part AS part, p.bytes AS bytes", nulls=False)
                archive.writelines(columns.in_order(parts, "part")["bytes"].drop_null().to_pylist())
        return _unpacked(archive)

    def put(self, key: str, arrays: dict[str, np.ndarray]) -> None:
        search, content = _search_name(key), _packed(arrays)
        with self._attempt():
            self._used.add(search)
            for piece, start in enumerate(() if self._has_failed else range(0, len(content), _PIECE_BYTES)):
                parts = _in_parts(content[start : start + _PIECE_BYTES])
                with self._file.write(parts.nbytes) as session:
                    dataset = self._find_dataset(session)
                    # Another process may have stored other data since this run began.
                    if dataset is None or dataset != datasets.current(session):
                        return
                    if piece == 0:
                        datasets.drop_lists(session, _by_search(session).get(search, ()))
                    _write(session, f"{search}_{piece}", parts, dataset)
                self._has_saved = True

    def prune(self) -> None:
        """If this run saved any lists, remove those that neither it nor the latest runs before it used."""
        if self._has_failed or not self._has_saved:
            return
        with self._attempt(), self._file.write() as session:
            searches = _by_search(session)
            used = [record for search in searches if search in self._used for record in searches[search]]
            with session.transaction():
                for turn, record in enumerate(used, _next_turn(session)):
                    session.put(LISTS, {"name": record["name"]}, last_used=turn)
            earlier = [records for search, records in searches.items() if search not in self._used]
            datasets.drop_lists(session, chain(*earlier[::-1][_EARLIER_LISTS_KEPT:]))

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        """The lists only save time, so a store that is busy or full must not cost the fit, or delay it twice."""
        with self._turn:
            try:
                yield
            except StoreError as error:
                self._has_failed = True
                warnings.warn(f"This run does not keep its neighbour searches. {error}", stacklevel=1)


def _search_name(key: str) -> str:
    return f"{LISTS}_{keys.digest(key)[:32]}"


def _by_search(session: Session) -> dict[str, list[Record]]:
    """The records of each search's pieces. The search that was used longest ago comes first."""
    searches: dict[str, list[Record]] = {}
    for record in sorted(session.records(LISTS), key=lambda record: record["last_used"]):
        searches.setdefault(record["name"].rpartition("_")[0], []).append(record)
    return searches


def _next_turn(session: Session) -> int:
    return 1 + max((record["last_used"] for record in session.records(LISTS)), default=0)


def _write(session: Session, table: str, parts: pa.Table, dataset: Record) -> None:
    """As with a graph, a scratch table is filled first, and gets its name in a transaction that copies nothing."""
    # Another process may be saving the same search.
    datasets.drop_lists(session, session.records(LISTS, name=table))
    session.create_nodes(f"{SCRATCH}lists", parts)
    with session.transaction():
        session.rename(f"{SCRATCH}lists", table)
        session.put(LISTS, {"name": table}, dataset=dataset["key"], last_used=_next_turn(session))


def _packed(arrays: dict[str, np.ndarray]) -> memoryview:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        for name, array in arrays.items():
            with members.open(name, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    return archive.getbuffer()


def _in_parts(piece: memoryview) -> pa.Table:
    parts = [bytes(piece[start : start + _PART_BYTES]) for start in range(0, len(piece), _PART_BYTES)]
    return pa.table({"part": np.arange(len(parts), dtype=np.int64), "bytes": pa.array(parts, pa.large_binary())})


def _unpacked(archive: io.BytesIO) -> dict[str, np.ndarray] | None:
    """The arrays, or None if the archive is empty, incomplete or damaged."""
    try:
        with zipfile.ZipFile(archive) as members:
            # A member's checksum is compared when its last byte is read.
            return {
                name: np.lib.format.read_array(members.open(name), allow_pickle=False) for name in members.namelist()
            }
    except Exception:  # Damaged bytes can fail in any way before the checksum is reached.
        return None
