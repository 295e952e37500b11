"""A user's features as one checked matrix."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from graphssl._utils.arrays import Features, from_torch, is_dask_array, row_blocks
from graphssl._utils.chunks import map_threads, row_chunks

_DENSE_SHARE = 2 / 3
_MAX_SMALL_CHUNKS = 16
_SMALL_CHUNK_BYTES = 1 << 27


def check_features(X: Any) -> Features:
    """Return X as finite floats. Sparse data stays sparse, and float arrays and memory maps are not copied."""
    if is_dask_array(X):
        return _check_dask_array(X)
    X = from_torch(X)
    columns = list(X.columns) if isinstance(X, pd.DataFrame) else None
    if columns is not None:
        X = _frame_to_array(X)
    is_narrow = isinstance(getattr(X, "dtype", None), np.dtype) and np.can_cast(X.dtype, np.float32)
    dtype = np.float32 if is_narrow else np.float64
    try:
        features = check_array(X, accept_sparse="csr", order="C", dtype=dtype, ensure_all_finite=False)
    except ValueError as error:
        if "could not convert string" not in str(error):
            raise
        raise ValueError(
            f"The features hold text ({str(error)[:100]}). Encode them first with graphssl.TableEncoder, or give "
            "AutoGraphClassifier a DataFrame or a flat list of sentences."
        ) from None
    if sparse.issparse(features):
        features = sparse.csr_array(features)
        if not features.has_canonical_format:
            features = features.copy()
            features.sum_duplicates()
        # A mostly filled matrix takes less memory as a dense array, and the dense search is more precise.
        if features.nnz > _DENSE_SHARE * features.shape[0] * features.shape[1]:
            features = features.toarray()
    require_finite(features, columns)
    return features


def is_sparse_frame(X: Any) -> bool:
    """Whether X is a DataFrame that only wraps a sparse matrix."""
    dtypes = list(X.dtypes) if isinstance(X, pd.DataFrame) else []
    return bool(dtypes) and all(isinstance(dtype, pd.SparseDtype) and dtype.fill_value == 0 for dtype in dtypes)


def row_names(X: Any) -> np.ndarray | None:
    """Return a DataFrame's index as row ids, or None if X has the default index or is not a DataFrame."""
    if not isinstance(X, pd.DataFrame) or X.index.equals(pd.RangeIndex(len(X))):
        return None
    return X.index.to_numpy()


def require_same_order(X: Any, **columns: Any) -> None:
    """Refuse a pandas column that has X's index in another order, because rows are paired by position."""
    for name, column in columns.items():
        if not all(isinstance(table, pd.Series | pd.DataFrame) for table in (X, column)):
            continue
        ids, other_ids = X.index, column.index
        is_reordered = len(ids) == len(other_ids) and ids.isin(other_ids).all() and other_ids.isin(ids).all()
        if is_reordered and not ids.equals(other_ids):
            plain = "set_axis(X.index)" if isinstance(column, pd.DataFrame) else "to_numpy()"
            raise ValueError(
                f"The indexes of X and {name} hold the same ids in a different order, so their rows can be paired in "
                f"two ways. Pass {name}.loc[X.index] to pair them by id, or {name}.{plain} to pair them by position."
            )


def require_finite(features: Features, columns: list[Any] | None = None, first_row: int = 0) -> None:
    """Raise a `ValueError` that names the row and column of the first NaN or infinity."""
    if sparse.issparse(features):
        bad = np.flatnonzero(~np.isfinite(features.data))
        if not len(bad):
            return
        row, column = np.searchsorted(features.indptr, bad[0], side="right") - 1, features.indices[bad[0]]
    else:
        chunks = row_chunks(*features.shape)
        is_finite = map_threads(lambda rows: bool(np.isfinite(features[rows]).all()), chunks)
        if all(is_finite):
            return
        rows = chunks[is_finite.index(False)]
        row, column = np.argwhere(~np.isfinite(features[rows]))[0] + (rows.start, 0)
    fault = "NaN" if np.isnan(features[row, column]) else "infinity"
    name = column if columns is None else f"{column} ({columns[column]!r})"
    raise ValueError(
        f"The features hold {fault} at row {first_row + row}, column {name}, counting from 0. "
        "Drop or fill such values first, for instance with graphssl.TableEncoder."
    )


def _check_dask_array(X: Any) -> Features:
    import dask.array

    if X.ndim != 2 or X.dtype.kind not in "biuf" or not isinstance(dask.array.utils.meta_from_array(X), np.ndarray):
        raise ValueError(f"A Dask array of features must be a dense matrix of numbers, not {X!r}.")
    if np.isnan(X.shape).any():
        X = X.copy().compute_chunk_sizes()
    X = dask.array.concatenate([X.blocks[i] for i, size in enumerate(X.chunks[0]) if size]) if 0 in X.chunks[0] else X
    X = X.astype(np.float32 if np.can_cast(X.dtype, np.float32) else np.float64)
    # The search makes a task for every pair of chunks, so small chunks are merged.
    rows = min(-(-len(X) // _MAX_SMALL_CHUNKS), _SMALL_CHUNK_BYTES // (X.shape[1] * X.itemsize))
    X = X.rechunk((rows if max(X.chunks[0]) < rows else X.chunks[0], -1))
    dask.compute(*(dask.delayed(require_finite)(block, None, start) for start, block in row_blocks(X)))
    return X


def _frame_to_array(frame: pd.DataFrame) -> Any:
    for position, dtype in enumerate(frame.dtypes):
        if pd.api.types.is_numeric_dtype(dtype):
            continue
        column = frame.iloc[:, position]
        if not pd.api.types.is_object_dtype(dtype) or pd.to_numeric(column, errors="coerce").count() < column.count():
            raise ValueError(
                f"The feature column {column.name!r} is not numeric: its type is {dtype}. "
                "Encode it first, for instance with graphssl.TableEncoder, or drop it."
            )
    if is_sparse_frame(frame):
        return frame.sparse.to_coo()
    is_narrow = all(isinstance(dtype, np.dtype) and np.can_cast(dtype, np.float32) for dtype in frame.dtypes)
    return frame.to_numpy(np.float32) if is_narrow else frame.to_numpy(np.float64, na_value=np.nan)
