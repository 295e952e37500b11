"""Numbering a graph's vertices so that neighbours lie close in memory, where sparse products find them in the cache."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from graphssl._utils.chunks import map_threads
from graphssl.linalg.entries import row_slices

_ROWS_THAT_FIT_THE_CACHE = 20_000
_WINDOW = 512


def local_order(matrix: sparse.csr_array, known: np.ndarray | None = None) -> np.ndarray:
    """An order of a symmetric matrix's rows in which neighbours lie close.

    It refines a `known` one, or else a breadth-first one. That suits few dimensions best: in many, a few levels hold
    nearly all the vertices.
    """
    n_rows = matrix.shape[0]
    if n_rows <= _ROWS_THAT_FIT_THE_CACHE:
        return np.arange(n_rows, dtype=np.int32)
    order = np.array(reverse_cuthill_mckee(matrix, symmetric_mode=True) if known is None else known, np.int32)
    # Runs of rows with equally many entries let the processor predict where each row ends.
    lengths = np.minimum(np.diff(matrix.indptr), 255).astype(np.uint8)[order[: n_rows - n_rows % _WINDOW]]
    windows = order[: len(lengths)].reshape(-1, _WINDOW)
    windows[:] = np.take_along_axis(windows, np.argsort(lengths.reshape(windows.shape), kind="stable"), axis=1)
    return order


def positions_in(order: np.ndarray) -> np.ndarray:
    """Each row's place in the order."""
    positions = np.empty_like(order)
    positions[order] = np.arange(len(order))
    return positions


def reordered(matrix: sparse.csr_array, order: np.ndarray) -> sparse.csr_array:
    """The matrix with its rows and its columns in its `local_order`."""
    if len(order) <= _ROWS_THAT_FIT_THE_CACHE:
        return matrix
    position = positions_in(order).astype(matrix.indices.dtype, copy=False)
    starts = np.zeros_like(matrix.indptr)
    np.cumsum(np.diff(matrix.indptr)[order], out=starts[1:])
    data, indices = np.empty(matrix.nnz, matrix.dtype), np.empty(matrix.nnz, position.dtype)

    def move(rows: slice) -> None:
        part, entries = matrix[order[rows]], slice(starts[rows.start], starts[rows.stop])
        data[entries], indices[entries] = part.data, position.take(part.indices)

    map_threads(move, row_slices(matrix))
    return sparse.csr_array((data, indices, starts), shape=matrix.shape)
