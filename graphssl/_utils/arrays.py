"""The kinds of array that hold features."""

import sys
import zlib
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

_SAMPLED_VALUES = 4096

Features: TypeAlias = Any
"""A float32 or float64 matrix with a row for each sample: a numpy, CSR or Dask array."""


def is_dask_array(X: Any) -> bool:
    return "dask.array" in sys.modules and isinstance(X, sys.modules["dask.array"].Array)


def from_torch(X: Any) -> Any:
    """A torch tensor's values as a numpy array. Anything else is left as it is."""
    if "torch" not in sys.modules or not isinstance(X, sys.modules["torch"].Tensor):
        return X
    # numpy lacks bfloat16 and the narrower floats.
    return (X.float() if X.is_floating_point() and X.element_size() < 4 else X).numpy(force=True)


def row_blocks(array: Any) -> list[tuple[int, Any]]:
    """The first row and the delayed contents of each chunk of a Dask array."""
    starts = np.cumsum([0, *array.chunks[0][:-1]]).tolist()
    return list(zip(starts, array.to_delayed().ravel(), strict=True))


def in_format_of(known: Features, rows: Features) -> Features:
    """Convert `rows` to the format of `known`: sparse if that is sparse, and dense otherwise."""
    if sparse.issparse(known):
        return sparse.csr_array(rows)
    return rows.toarray() if sparse.issparse(rows) else rows


def in_memory(rows: Features) -> Features:
    """The rows, computed if they are a Dask array."""
    return rows.compute() if is_dask_array(rows) else rows


def fingerprint(rows: Features) -> int:
    """A checksum of values from all over an array. It is quick at any size, and shows a change made in place."""
    values = rows.data if sparse.issparse(rows) else rows
    if not isinstance(values, np.ndarray) or not values.size:
        return 0
    # The irrational step visits every column.
    places = (np.arange(_SAMPLED_VALUES) * np.sqrt(0.5) % 1 * values.size).astype(np.intp)
    return zlib.crc32((values if values.size <= _SAMPLED_VALUES else values.flat[places]).tobytes())
