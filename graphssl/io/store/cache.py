"""Work that a later run can skip, in files that may be deleted at any time."""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any

import igraph
import numpy as np
import pyarrow as pa

from graphssl._utils.atomic import replacing
from graphssl.encoding.pretrained.cache import cache_folder
from graphssl.io.store.errors import UnstorableError
from graphssl.io.store.graphs import GraphTables
from graphssl.io.store.keys import digest
from graphssl.neighbors.kept import keep_lists

MOST_BYTES = 2**31


class RunCache:
    """Results, graphs, neighbour lists and trials by key, in the folder `runs` of `graphssl.cache_folder()`.

    The result of `label` is kept as its graph, whose attributes hold the columns and the summary. Each entry is one
    `.npz` file, which is renamed into place when it is complete, so neither a kill nor a second process can leave half
    of one. Loading runs no code. An entry that is damaged or cannot be written is simply not found, and those used
    longest ago are removed once the folder exceeds `MOST_BYTES`. LadybugDB is not needed.

    A key must cover all that the work depends on: see `keys`. The key None stands for work that must not be reused.

    Args:
        *scope: Plain values that are part of every key, such as the store's path and `features_key(X)`. Neighbour
            lists have no scope, since their own keys cover the features.
    """

    def __init__(self, *scope: Any) -> None:
        self._folder, self._scope = cache_folder() / "runs", digest(*scope)

    def graph(self, key: str | None) -> igraph.Graph | None:
        """The graph that was saved under this key, with all its attributes."""
        if key is None or (found := self.get(key)) is None:
            return None
        vertices, edges = (pa.ipc.open_stream(found[part].data).read_all() for part in ("vertices", "edges"))
        return GraphTables(int(found["size"]), vertices, edges, found["layout"].tobytes().decode()).to_igraph()

    def has_graph(self, key: str | None) -> bool:
        return key is not None and os.path.isfile(self._path(key))

    def save_graph(self, graph: igraph.Graph, key: str | None) -> None:
        if key is None:
            return
        with suppress(UnstorableError):
            tables = GraphTables.from_igraph(graph)
            arrays = {"size": np.array(tables.size), "layout": _as_bytes(tables.layout.encode())}
            arrays |= {"vertices": _serialised(tables.vertices), "edges": _serialised(tables.edges)}
            self.put(key, arrays)

    def neighbor_lists(self) -> AbstractContextManager[None]:
        """Within a `with` block, costly neighbour searches are read from the cache, or else run and kept there."""
        return keep_lists(RunCache())

    def get(self, key: str) -> dict[str, np.ndarray] | None:
        """The arrays that were kept under this key."""
        try:
            with self._path(key).open("rb") as file, np.load(file, allow_pickle=False) as archive:
                arrays = dict(archive)
        except Exception:  # Damaged bytes can fail in any way before the archive's checksum is reached.
            return None
        with suppress(OSError):
            os.utime(self._path(key))
        return arrays

    def put(self, key: str, arrays: dict[str, np.ndarray]) -> None:
        self.write(key, arrays)
        self.prune()

    def write(self, key: str, arrays: Mapping[str, Any]) -> None:
        """Keep one of many small entries, after which the caller must `prune`."""
        with suppress(OSError):
            # Results hold ids and labels, so other users may not read them.
            for folder in (self._folder.parent, self._folder):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with replacing(self._path(key)) as temporary:
                np.savez(temporary, **arrays)

    def prune(self) -> None:
        """Remove the oldest files beyond the limit, among them any that a killed writer left."""
        files = []
        for path in self._folder.glob("*.npz"):
            with suppress(OSError):  # Another process may be pruning too.
                status = path.stat()
                files.append((status.st_mtime, status.st_size, path))
        total = 0
        for _, size, path in sorted(files, reverse=True):
            if total + size <= MOST_BYTES:
                total += size
                continue
            with suppress(OSError):
                path.unlink()

    def _path(self, key: str) -> Path:
        return self._folder / f"{digest(key, self._scope)}.npz"


def _as_bytes(content: bytes | pa.Buffer) -> np.ndarray:
    return np.frombuffer(content, np.uint8)


def _serialised(table: pa.Table) -> np.ndarray:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as stream:
        stream.write_table(table)
    return _as_bytes(sink.getvalue())
