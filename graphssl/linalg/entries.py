"""Work on the stored entries of a CSR matrix, on all cores and without temporaries of the matrix's size."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from graphssl._utils.chunks import map_threads, row_chunks


def row_slices(matrix: sparse.csr_array, n_entries: int = 1 << 18) -> list[slice]:
    """Consecutive slices of the rows, each with about so many entries."""
    return row_chunks(matrix.shape[0], matrix.nnz // max(1, matrix.shape[0]), n_entries)


def entry_rows(matrix: sparse.csr_array) -> np.ndarray:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def map_entries(
    function: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray], matrix: sparse.csr_array, dtype: Any = None
) -> sparse.csr_array:
    """The matrix with `function(values, rows, columns)` as its stored values. The two share their index arrays."""
    data, starts = np.empty(matrix.nnz, dtype or matrix.dtype), matrix.indptr

    def fill(rows: slice) -> None:
        entries = slice(starts[rows.start], starts[rows.stop])
        row_of = np.repeat(np.arange(rows.start, rows.stop), np.diff(starts[rows.start : rows.stop + 1]))
        data[entries] = function(matrix.data[entries], row_of, matrix.indices[entries])

    map_threads(fill, row_slices(matrix))
    return sparse.csr_array((data, matrix.indices, starts), shape=matrix.shape)


def scale_both_sides(matrix: sparse.csr_array, scale: np.ndarray) -> sparse.csr_array:
    """diag(scale) · matrix · diag(scale), which shares the matrix's index arrays."""
    dtype = np.result_type(matrix.dtype, scale)
    return map_entries(lambda values, rows, columns: scale.take(columns) * values * scale.take(rows), matrix, dtype)


def row_maxima(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The largest stored value of each row, or 0 for an empty row."""
    maxima, is_filled = np.zeros(len(starts) - 1, values.dtype), np.diff(starts) > 0
    maxima[is_filled] = np.maximum.reduceat(values, starts[:-1][is_filled])
    return maxima
