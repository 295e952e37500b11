"""Distances between given pairs of rows. They are computed from differences, which avoids cancellation error."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from graphssl._utils.arrays import Features, is_dask_array
from graphssl._utils.chunks import map_threads, row_chunks


@dataclass(frozen=True)
class Frame:
    """A shift and a scale that bring dense rows near the origin, where float32 matrix products stay precise.

    Make one with `Frame.around`. Each argument becomes an attribute.

    Args:
        center: The point to subtract from each row.
        scale: The factor to multiply by afterwards. It is a power of two, so it adds no rounding error.
        is_needless: Whether the rows already lie near the origin, at a moderate scale.

    Examples:
        >>> import numpy as np
        >>> from graphssl.plugin.toolkit import Frame
        >>> rows = 1e9 + np.array([[0.0], [4.0], [8.0]])
        >>> Frame.around(rows).place(rows).tolist()
        [[-1.0], [0.0], [1.0]]
    """

    center: np.ndarray
    scale: float
    is_needless: bool = False

    @classmethod
    def around(cls, features: np.ndarray) -> "Frame":
        """Fit a frame to the median and the typical spread of a sample of the rows.

        Args:
            features: A dense array.
        """
        # Use medians, so that a far outlier does not decide the centre or the scale.
        sample = features[:: max(1, len(features) // 256)]
        center = np.median(sample, axis=0)
        spreads = np.abs(sample - center).max(axis=1)
        spread = np.median(spreads[spreads > 0]) if spreads.any() else 1.0
        is_needless = 1e-4 < spread < 1e4 and np.linalg.norm(center) < np.median(
            np.linalg.norm(sample - center, axis=1)
        )
        return cls(center, float(2.0 ** -np.round(np.log2(spread))), bool(is_needless))

    def place_if_needed(self, rows: np.ndarray, dtype: Any = np.float32) -> np.ndarray:
        """Shift and scale rows as `place` does, but only convert their type if `is_needless` is true.

        Args:
            rows: A dense array.
            dtype: The float type of the result.
        """
        return rows.astype(dtype, copy=False) if self.is_needless else self.place(rows, dtype)

    def place(self, rows: np.ndarray, dtype: Any = np.float32) -> np.ndarray:
        """Return (rows − center) · scale, clipped so that squares stay finite.

        Args:
            rows: A dense array.
            dtype: The float type of the result.
        """
        placed = np.subtract(rows, self.center, dtype=np.result_type(rows, dtype))
        placed *= self.scale
        # A row this far out is nobody's neighbour, and its square must stay finite.
        limit = float(np.finfo(dtype).max) ** 0.4
        return np.clip(placed, -limit, limit, out=placed).astype(dtype, copy=False)


def unit_rows(features: Features) -> Features:
    """Scale each row to length one. All-zero rows stay as they are.

    Args:
        features: A dense, CSR or Dask array of floats.

    Examples:
        >>> import numpy as np
        >>> from graphssl.plugin.toolkit import unit_rows
        >>> unit_rows(np.array([[3.0, 4.0], [0.0, 0.0]])).tolist()
        [[0.6, 0.8], [0.0, 0.0]]
    """
    if is_dask_array(features):
        return features.map_blocks(unit_rows, meta=np.empty((0, 0), features.dtype))
    if sparse.issparse(features):
        scaled = features.astype(np.float64)
        lengths = np.sqrt(scaled.power(2).sum(axis=1))
        scaled.data /= np.repeat(np.where(lengths > 0, lengths, 1), np.diff(scaled.indptr))
        return scaled
    lengths = np.sqrt(np.einsum("ij,ij->i", features, features, dtype=np.float64))
    return features / np.where(lengths > 0, lengths, 1).astype(features.dtype)[:, None]


def is_zero_row(features: Features) -> np.ndarray:
    """Return whether each row is all zeros. Such a row has no direction, so the cosine metric cannot compare it.

    Args:
        features: A dense, CSR or Dask array.

    Examples:
        >>> import numpy as np
        >>> from graphssl.plugin.toolkit import is_zero_row
        >>> is_zero_row(np.array([[3.0, 0.0], [0.0, 0.0]])).tolist()
        [False, True]
    """
    if sparse.issparse(features):
        return features.count_nonzero(axis=1) == 0
    return ~np.asarray(features.any(axis=1))


def as_sets(features: Features) -> sparse.csr_array:
    """Each row as the set of its columns that are not zero, which is what the Jaccard metric compares."""
    return sparse.csr_array(features != 0, dtype=np.float64)


def chord_to_cosine(chords: np.ndarray, dtype: Any) -> np.ndarray:
    """The cosine distance 1 − cos θ = |u − v|² / 2 of unit rows, made exactly 1 for orthogonal ones."""
    distances = chords**2 / 2
    distances[np.abs(distances - 1) < 16 * np.finfo(dtype).eps] = 1
    return distances


def candidate_distances(queries: Features, data: Features, candidates: np.ndarray) -> np.ndarray:
    """The Euclidean distance from each query to each of its candidates, which are positions in `data`."""
    from graphssl.linalg.compiled.nearest import squared_distances

    distances = np.empty(candidates.shape)
    n_queries, n_candidates = candidates.shape
    dtype = np.result_type(queries.dtype, data.dtype, np.float32)

    def measure_dense(rows: slice) -> None:
        asked, listed = np.ascontiguousarray(queries[rows]), candidates[rows].astype(np.int64, order="C")
        if listed.min() < 0 or listed.max() >= len(data) or asked.shape != (len(listed), data.shape[1]):
            raise IndexError("The candidates or the queries do not fit the data.")
        known = data
        if known.dtype != dtype or not known.flags.c_contiguous:
            known = np.ascontiguousarray(data[listed.ravel()], dtype)
            listed = np.arange(listed.size, dtype=np.int64).reshape(listed.shape)
        squared_distances(asked.astype(dtype, copy=False), known, listed, distances[rows])
        np.sqrt(distances[rows], out=distances[rows])

    def measure_sparse(rows: slice) -> None:
        repeated = np.repeat(np.arange(rows.start, rows.stop), n_candidates)
        differences = (data[candidates[rows].ravel()] - queries[repeated]).astype(np.float64)
        distances[rows] = np.sqrt(differences.power(2).sum(axis=1)).reshape(-1, n_candidates)

    if sparse.issparse(data):
        map_threads(measure_sparse, row_chunks(n_queries, n_candidates * (1 + data.nnz // data.shape[0])))
    else:
        map_threads(measure_dense, row_chunks(n_queries, n_candidates * data.shape[1], 1 << 22))
    return distances


def rerank(queries: Features, data: Features, candidates: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the k nearest candidates by exact distance. Ties go to the earlier row, and -1 marks no candidate."""
    candidates = np.sort(candidates, axis=1)
    distances = candidate_distances(queries, data, np.maximum(candidates, 0))
    distances[candidates < 0] = np.inf
    order = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(candidates, order, axis=1), np.take_along_axis(distances, order, axis=1)


def pair_distances(features: Features, source: np.ndarray, target: np.ndarray, metric: str = "euclidean") -> np.ndarray:
    """Return the distance between the two rows of each given pair.

    Args:
        features: A dense array or a CSR array of floats.
        source: An array with the position of one row of each pair.
        target: An array with the position of the other.
        metric: "euclidean", "cosine", "manhattan", "jaccard" or "precomputed". The cosine and Jaccard distances are 1
            if either row is all zeros, and a distance that a sparse matrix lacks is infinite. Resolve "auto" with
            `resolve_metric` first.

    Examples:
        >>> import numpy as np
        >>> from graphssl.plugin.toolkit import pair_distances
        >>> rows = np.array([[0.0, 0.0], [3.0, 4.0], [3.0, 5.0]])
        >>> pair_distances(rows, np.array([0, 1]), np.array([1, 2])).tolist()
        [5.0, 1.0]
    """
    if metric == "precomputed":
        return _stored_distances(features, source, target)
    space = unit_rows(features) if metric == "cosine" else as_sets(features) if metric == "jaccard" else features
    distances = np.empty(len(source))
    row_size = 1 + space.nnz // space.shape[0] if sparse.issparse(space) else space.shape[1]
    for pairs in row_chunks(len(source), row_size, 1 << 23):
        first = space[source[pairs]]
        if metric == "manhattan":
            distances[pairs] = abs(first - space[target[pairs]]).sum(axis=1)
        elif metric == "jaccard":
            second = space[target[pairs]]
            distances[pairs] = 1 - (first * second).sum(axis=1) / np.maximum(first.maximum(second).sum(axis=1), 1)
        else:
            distances[pairs] = candidate_distances(first, space, target[pairs, None])[:, 0]
    if metric == "cosine":
        distances = chord_to_cosine(distances, space.dtype)
        is_zero = is_zero_row(space)
        distances[is_zero[source] | is_zero[target]] = 1
    return distances


def _stored_distances(matrix: Features, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    if not sparse.issparse(matrix) or not len(source):
        return np.asarray(matrix[source, target] if len(source) else [], dtype=np.float64)
    # A stored zero is a distance, so it must be told from an entry that is absent.
    places = sparse.csr_array((np.arange(1, matrix.nnz + 1), matrix.indices, matrix.indptr), matrix.shape)
    return np.r_[np.inf, matrix.data][places[source, target]]
