"""Neighbour lists that outlive the process."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from importlib.metadata import version
from typing import Protocol

import numpy as np
from scipy import sparse

from graphssl._utils.arrays import Features, is_dask_array
from graphssl._utils.chunks import map_threads, row_chunks
from graphssl.neighbors.lists import FoundInOrder

MOST_ROWS_NOT_KEPT = 5000
"""A search among so few rows takes about as long as reading its result, and a fit runs many on samples."""


class Storage(Protocol):
    """Keeps named numeric arrays under a key. Its methods may be called from several threads at once."""

    def get(self, key: str) -> dict[str, np.ndarray] | None: ...

    def put(self, key: str, arrays: dict[str, np.ndarray]) -> None: ...


_storage: ContextVar[Storage | None] = ContextVar("graphssl_list_storage", default=None)


@contextmanager
def keep_lists(storage: Storage | None) -> Iterator[None]:
    """Within a `with` block, a costly search of rows among themselves looks in `storage` first, and saves there."""
    token = _storage.set(storage)
    try:
        yield
    finally:
        _storage.reset(token)


def kept_lists(
    features: Features, settings: tuple, shape: tuple[int, int], search: Callable[[], FoundInOrder]
) -> FoundInOrder:
    """The stored lists of this shape for these features and settings, or else those of `search`, which are stored."""
    storage = _storage.get()
    if storage is None or shape[0] <= MOST_ROWS_NOT_KEPT or is_dask_array(features):
        return search()
    key = _key(features, (*settings, shape, version("graphssl-learn")))
    stored = storage.get(key)
    if stored is not None and _is_sound(stored, shape):
        return stored["indices"], stored["distances"], float(stored["recall"][0]), stored.get("order")
    indices, distances, recall, order = found = search()
    arrays = {"indices": indices, "distances": distances, "recall": np.array([recall])}
    storage.put(key, arrays if order is None else arrays | {"order": order})
    return found


def _key(features: Features, settings: tuple) -> str:
    total = hashlib.sha256(repr((features.shape, settings)).encode())
    for array in (features.indptr, features.indices, features.data) if sparse.issparse(features) else (features,):
        parts = [array[rows] for rows in row_chunks(len(array), array[:1].size)]
        total.update(array.dtype.str.encode())
        total.update(
            b"".join(map_threads(lambda part: hashlib.sha256(np.ascontiguousarray(part).data).digest(), parts))
        )
    return total.hexdigest()


def _is_sound(stored: dict[str, np.ndarray], shape: tuple[int, int]) -> bool:
    """Whether each list holds other rows, once each, at finite distances in ascending order."""
    forms: dict[str, tuple] = {
        "indices": (shape, np.int32),
        "distances": (shape, np.float64),
        "recall": ((1,), np.float64),
    }
    if "order" in stored:
        forms["order"] = shape[:1], np.int32
    if {name: (array.shape, array.dtype) for name, array in stored.items()} != forms:
        return False
    if "order" in stored and (np.sort(stored["order"]) != np.arange(shape[0])).any():
        return False

    def are_sound(rows: slice) -> bool:
        listed = np.sort(np.column_stack([stored["indices"][rows], np.arange(rows.start, rows.stop, dtype=np.int32)]))
        distances = stored["distances"][rows]
        if listed.min() < 0 or listed.max() >= shape[0] or not np.isfinite(distances).all():
            return False
        return bool(np.diff(listed).all() and (np.diff(distances, prepend=0) >= 0).all())

    return 0 <= stored["recall"][0] <= 1 and all(map_threads(are_sound, row_chunks(*shape)))
