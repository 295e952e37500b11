"""The results of neighbour searches on the current data set, kept so that a later run can skip them.

Each result is a zip archive of `.npy` arrays, cut into the rows of a table of its own. Its checksums reveal damage.
"""

from __future__ import annotations

import io
import threading
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import pyarrow as pa

from graphssl.io.store import columns, datasets, keys
from graphssl.io.store.datasets import Record
from graphssl.io.store.errors import StoreError
from graphssl.io.store.file import StoreFile
from graphssl.io.store.schema import LISTS, SCRATCH
from graphssl.io.store.session import Session

# A value of this size fits in one of the database's memory blocks, which have 256 KB.
_PART_BYTES = 2**17
# Besides the last run's lists, so that trying another builder does not cost the automatic classifier its searches.
_EARLIER_LISTS_KEPT = 4


class ListStorage:
    """One run's `Storage` for `keep_lists`. The store is locked only while a result is read or written.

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
        table, parts = _table_name(key), None
        with self._attempt():
            if self._has_failed:
                return None
            self._used.add(table)
            with self._file.read() as session:
                if table in session.tables():
                    parts = session.arrow(f"MATCH (p:`{table}`) RETURN p.part AS part, p.bytes AS bytes", nulls=False)
        return None if parts is None else _unpacked(parts)

    def put(self, key: str, arrays: dict[str, np.ndarray]) -> None:
        table, parts = _table_name(key), _packed(arrays)
        with self._attempt():
            if self._has_failed:
                return
            self._used.add(table)
            with self._file.write(parts.nbytes) as session:
                dataset = self._find_dataset(session)
                # Another process may have stored other data since this run began.
                if dataset is not None and dataset == datasets.current(session):
                    _write(session, table, parts, dataset)
                    self._has_saved = True

    def prune(self) -> None:
        """If this run saved any lists, remove those that neither it nor the latest runs before it used."""
        with self._attempt():
            if self._has_failed or not self._has_saved:
                return
            with self._file.write() as session:
                records = sorted(session.records(LISTS), key=lambda record: record["last_used"], reverse=True)
                used = [record["name"] for record in reversed(records) if record["name"] in self._used]
                with session.transaction():
                    for step, name in enumerate(used, 1):
                        session.put(LISTS, {"name": name}, last_used=records[0]["last_used"] + step)
                earlier = [record for record in records if record["name"] not in self._used]
                datasets.drop_lists(session, earlier[_EARLIER_LISTS_KEPT:])

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        """The lists only save time, so a store that is busy or full must not cost the fit, or delay it twice."""
        with self._turn:
            try:
                yield
            except StoreError as error:
                self._has_failed = True
                warnings.warn(f"This run does not keep its neighbour searches. {error}", stacklevel=1)


def _table_name(key: str) -> str:
    return f"{LISTS}_{keys.digest(key)[:32]}"


def _write(session: Session, table: str, parts: pa.Table, dataset: Record) -> None:
    """As with a graph, a scratch table is filled first, and gets its name in a transaction that copies nothing."""
    datasets.drop_lists(session, session.records(LISTS, name=table))
    session.create_nodes(f"{SCRATCH}lists", parts)
    latest = max((record["last_used"] for record in session.records(LISTS)), default=0)
    with session.transaction():
        session.rename(f"{SCRATCH}lists", table)
        session.put(LISTS, {"name": table}, dataset=dataset["key"], last_used=latest + 1)


def _packed(arrays: dict[str, np.ndarray]) -> pa.Table:
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as members:
        for name, array in arrays.items():
            with members.open(name, "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)
    content = pa.py_buffer(archive.getbuffer())
    starts = np.arange(0, content.size, _PART_BYTES, dtype=np.int64)
    offsets = pa.py_buffer(np.append(starts, content.size))
    parts = pa.Array.from_buffers(pa.large_binary(), len(starts), [None, offsets, content])
    return pa.table({"part": np.arange(len(starts), dtype=np.int64), "bytes": parts})


def _unpacked(parts: pa.Table) -> dict[str, np.ndarray] | None:
    """The arrays, or None if they are damaged."""
    content = b"".join(part.as_buffer() for part in columns.in_order(parts, "part")["bytes"] if part.is_valid)
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as members:
            # A member's checksum is compared when its last byte is read.
            return {
                name: np.lib.format.read_array(members.open(name), allow_pickle=False) for name in members.namelist()
            }
    except Exception:  # Damaged bytes can fail in any way before the checksum is reached.
        return None
