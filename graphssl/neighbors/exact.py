"""Exact Euclidean search, in memory that grows with the rows and not with their square."""

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.utils.extmath import safe_sparse_dot

from graphssl import progress
from graphssl._utils.arrays import Features
from graphssl._utils.caches import rebuildable
from graphssl._utils.chunks import map_threads, n_threads, row_chunks
from graphssl.neighbors.distances import Frame, rerank
from graphssl.neighbors.lists import MISSING
from graphssl.neighbors.shortlists import Shortlists

TREE_COLUMNS = 8
"""Up to this many columns a k-d tree is exact and fast at any number of rows."""
MAX_WORK = 1e14

_SPARE_CANDIDATES = 4
# Longer lists would cost more than comparing all columns does.
_PROJECTED_CANDIDATES = (200, 600, 2000)
_PROJECTION_ERROR = 1e-3
# For fewer queries, copying float64 rows to float32 costs about as much as it saves.
_QUERIES_WORTH_A_COPY = 512


def require_affordable(n_pairs: float, n_columns: int) -> None:
    # Selecting the nearest rows costs about as much for each pair as a hundred more columns would.
    if n_pairs * (n_columns + 100) > MAX_WORK:
        raise ValueError(
            f"The neighbour search would compare {n_pairs:.1e} pairs of rows on {n_columns} columns, past the limit "
            f"of {MAX_WORK:.0e} for pairs × (columns + 100). Use search='auto', use fewer columns (PCA), "
            "or fit on a sample of the rows and predict the rest."
        )


class ExactIndex:
    """Rows with what an exact search can reuse: a k-d tree of few columns, or the transpose of sparse rows."""

    def __init__(self, data: Features) -> None:
        self.data = data
        self.has_tree = not sparse.issparse(data) and data.shape[1] <= TREE_COLUMNS

    def search(self, queries: Features, k: int) -> tuple[np.ndarray, np.ndarray]:
        """The positions of each query's k nearest rows, and their distances."""
        data = self.data
        if sparse.issparse(data):
            require_affordable(queries.shape[0] * data.shape[0], data.nnz // data.shape[0])
            return rerank(queries, data, self._sparse_candidates(queries, k), k)
        return self.search_tree(queries, k) if self.has_tree else exact_search(queries, data, k)

    def search_tree(self, queries: np.ndarray, k: int, power: int = 2) -> tuple[np.ndarray, np.ndarray]:
        # Querying in the tree's own order makes good use of the CPU cache.
        order = self._tree.indices if queries is self.data else np.arange(len(queries))
        indices, distances = np.empty((len(queries), k), dtype=np.int32), np.empty((len(queries), k))
        for rows in row_chunks(len(queries), k):
            found = self._tree.query(queries[order[rows]], k, p=power, workers=n_threads())
            distances[order[rows]], indices[order[rows]] = (array.reshape(-1, k) for array in found)
        # The tree reports a row past the end where distances overflow.
        indices[indices >= len(self.data)] = MISSING
        return indices, distances

    @rebuildable
    def _tree(self) -> KDTree:
        return KDTree(self.data, balanced_tree=False)

    @rebuildable
    def _columns_and_squares(self) -> tuple[sparse.csr_array, np.ndarray]:
        data = self.data.astype(np.float64, copy=False)
        return (-2 * data.T).tocsr(), data.power(2).sum(axis=1)

    def _sparse_candidates(self, queries: Features, k: int) -> np.ndarray:
        """Rank by |y|² − 2x·y."""
        columns, squares = self._columns_and_squares
        count, chunks = min(k + _SPARE_CANDIDATES, len(squares)), row_chunks(queries.shape[0], len(squares))
        with progress.bar("Searching neighbours", len(chunks)) as bar:

            def search(rows: slice) -> np.ndarray:
                keys = safe_sparse_dot(queries[rows].astype(np.float64), columns, dense_output=True)
                keys += squares
                bar.update()
                return np.argpartition(keys, count - 1, axis=1)[:, :count].astype(np.int32)

            return np.vstack(map_threads(search, chunks))


def exact_search(queries: np.ndarray, data: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The positions in dense `data` of each query's k nearest rows, and their distances, by comparing all pairs.

    The rows are ranked in float32. A query for which rounding could have hidden a neighbour is repeated in float64.
    """
    require_affordable(len(queries) * len(data), data.shape[1])
    frame = Frame.around(data) if data.dtype != np.float32 and len(queries) >= _QUERIES_WORTH_A_COPY else None
    points = data if frame is None else np.empty(data.shape, np.float32)
    if frame is not None:
        map_threads(
            lambda rows: np.copyto(points[rows], frame.place(data[rows])), row_chunks(len(data), data.shape[1], 1 << 17)
        )
    count = min(k + _SPARE_CANDIDATES, len(data))
    indices, distances = np.empty((len(queries), k), np.int32), np.empty((len(queries), k))

    def search(rows: slice) -> None:
        asked, in_doubt = queries[rows], np.arange(rows.stop - rows.start)
        if points.dtype == np.float32:
            with np.errstate(over="ignore"):
                placed = asked.astype(np.float32, copy=False) if frame is None else frame.place(asked)
            lists = _compare_all(placed, points, count)
            indices[rows], distances[rows] = rerank(asked, data, lists.rows, k)
            radii = distances[rows, -1] * (1 if frame is None else frame.scale)
            is_rounded = frame is not None or asked.dtype != np.float32
            in_doubt = np.flatnonzero(~_is_clear(lists.squares[:, -1], radii, placed, is_rounded))
        if len(in_doubt):
            candidates = _compare_all(asked[in_doubt].astype(np.float64), data, count).rows
            indices[rows][in_doubt], distances[rows][in_doubt] = rerank(asked[in_doubt], data, candidates, k)
        bar.update(len(asked))

    # A block of queries should fit the CPU cache. Its size changes no result, so it may depend on the cores.
    n_blocks = n_threads() * -(-len(queries) // (n_threads() * int(np.clip((1 << 17) // data.shape[1], 256, 1024))))
    with progress.bar("Searching neighbours", len(queries)) as bar:
        map_threads(search, row_chunks(len(queries), 1, max(32, -(-len(queries) // max(n_blocks, 1)))))
    return indices, distances


def exact_search_by_projection(
    data: np.ndarray, points: np.ndarray, scale: float, rows: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """As `exact_search` for some rows of the data, given `points`: `scale` times its orthogonal projection.

    A projection shortens every distance. So once the next nearest point lies beyond a row's k-th neighbour so far, no
    other row can be nearer (Seidl and Kriegel, "Optimal multi-step k-nearest neighbor search", 1998).
    """
    indices, distances = np.empty((len(rows), k), np.int32), np.empty((len(rows), k))
    in_doubt = np.arange(len(rows))
    for count in _PROJECTED_CANDIDATES:
        if len(in_doubt) and k < count < len(data):
            candidates, bounds = exact_search(points[rows[in_doubt]], points, count)
            indices[in_doubt], distances[in_doubt] = rerank(data[rows[in_doubt]], data, candidates, k)
            in_doubt = in_doubt[bounds[:, -1] <= (1 + _PROJECTION_ERROR) * scale * distances[in_doubt, -1]]
    if len(in_doubt):
        indices[in_doubt], distances[in_doubt] = exact_search(data[rows[in_doubt]], data, k)
    return indices, distances


def _compare_all(queries: np.ndarray, points: np.ndarray, count: int) -> Shortlists:
    lists = Shortlists(queries, count)
    for rows in row_chunks(*points.shape):
        lists.offer_all(points[rows], rows.start)
    return lists


def _is_clear(last_squares: np.ndarray, radii: np.ndarray, queries: np.ndarray, is_rounded: bool) -> np.ndarray:
    """Whether every row that a float32 shortlist leaves out must lie beyond the radius, despite rounding."""
    single, n_columns = np.finfo(np.float32), queries.shape[1]
    # The sum of squares is rounded at each column, and may overflow or underflow.
    least = np.minimum(last_squares, single.max).astype(np.float64) * (1 - (n_columns + 4) * float(single.eps))
    least = np.sqrt(np.maximum(least - n_columns * float(single.tiny), 0))
    if is_rounded:
        least -= 2 * float(single.eps) * np.sqrt(np.einsum("ij,ij->i", queries, queries, dtype=np.float64))
    return least > radii
