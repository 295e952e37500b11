"""A data set's rows, prepared for searches under one metric."""

from functools import partial

import numpy as np
from scipy import sparse

from graphssl._utils.arrays import Features, in_format_of, is_dask_array
from graphssl._utils.caches import DropsCaches, rebuildable
from graphssl._utils.chunks import map_threads, row_chunks
from graphssl.neighbors.approximate import ApproximateIndex, Fitted
from graphssl.neighbors.copies import Copies
from graphssl.neighbors.distances import as_sets, chord_to_cosine, is_zero_row, unit_rows
from graphssl.neighbors.distributed import distributed_search
from graphssl.neighbors.exact import TREE_COLUMNS, ExactIndex
from graphssl.neighbors.lists import MISSING, SIMILARITIES, Found, FoundInOrder, Neighbors
from graphssl.neighbors.metric import VECTOR_METRICS
from graphssl.neighbors.postings import PostingsIndex
from graphssl.neighbors.scan import ScanIndex, look_up

EXACT_ROWS = 15_000
"""`search="auto"` is exact up to this many rows."""


def wants_exact(data: Features, n_queries: int, search: str) -> bool:
    has_tree = not sparse.issparse(data) and data.shape[1] <= TREE_COLUMNS
    return search == "exact" or (search == "auto" and (has_tree or n_queries * data.shape[0] <= EXACT_ROWS**2))


class Index(DropsCaches):
    """Searches among the features under one metric. Each part is built on first use, and only the small ones pickle.

    `plain` is another index of the same features, whose groups of equal rows hold under this metric too.
    """

    def __init__(self, features: Features, metric: str, seed: int, plain: "Index | None" = None) -> None:
        self.features, self.metric, self.seed = features, metric, seed
        self._plain, self._fitted = plain, Fitted()

    @rebuildable
    def usable(self) -> np.ndarray | None:
        """The positions of the rows that the metric can compare, or None if that is all of them."""
        is_zero = is_zero_row(self.features) if self.metric in SIMILARITIES else np.False_
        return np.flatnonzero(~is_zero) if is_zero.any() else None

    @property
    def n_usable(self) -> int:
        return self.features.shape[0] if self.usable is None else len(self.usable)

    @rebuildable
    def copies(self) -> Copies:
        """The groups of equal usable rows. Under cosine and Jaccard, multiples of a row are copies of it too."""
        return Copies.find(self._points) if self._plain is None else self._plain.copies

    def among_distinct(self, k: int, is_exact: bool) -> FoundInOrder:
        """The k nearest other distinct rows of each distinct row."""
        points, order = self._distinct, None
        found: Found
        if self.metric == "precomputed":
            found = *look_up(points[:, self.copies.first], k + 1), 1.0
        elif is_dask_array(points):
            found = self._search_chunks(points, points, k + 1, is_exact)
        elif is_exact:
            exact: ExactIndex = self._exact_over(points) if self.copies.exist else self._exact
            found = *exact.search(points, k + 1), 1.0
        else:
            found, order = self._approximate.search(points, k + 1), self._approximate.order(k)
        if self.metric == "euclidean" and k and not 0 < found[1].max() < np.inf:
            raise ValueError(
                "The features are so large or so small that their squares do not fit a float. Rescale them."
            )
        indices, distances = _without_self(*found[:2])
        distances = chord_to_cosine(distances, points.dtype) if self.metric == "cosine" else distances
        return indices, distances, found[2], order

    def query(self, queries: Features, k: int, is_exact: bool) -> Neighbors:
        """Each query's k nearest rows, in which every copy of a row counts."""
        if not self.n_usable or (self.metric == "jaccard" and self.n_usable < k):
            # Too few rows are related to anything, so the first rows of zeros fill the lists.
            return self._query_with_zeros(queries, min(k, self.features.shape[0]))
        asked, points, k = self._placed(in_format_of(self.features, queries)), self._points, min(k, self.n_usable)
        if is_dask_array(points):
            indices, distances, recall = self._search_chunks(asked, points, k, is_exact)
        elif is_exact:
            (indices, distances), recall = self._exact.search(asked, k), 1.0
        else:
            indices, distances, recall = self._approximate.search(asked, min(k, self._distinct.shape[0]))
            if self.copies.exist:
                indices, distances = self._with_copies(indices, distances, k)
        if self.metric == "cosine":
            distances = chord_to_cosine(distances, np.float32 if np.float32 in (points.dtype, asked.dtype) else float)
            distances[is_zero_row(asked)] = 1
        if self.usable is not None:
            indices = np.where(indices == MISSING, MISSING, self.usable[indices])
        return Neighbors(indices.astype(np.intp), distances, self.metric, recall)

    def _query_with_zeros(self, queries: Features, k: int) -> Neighbors:
        zeros = np.flatnonzero(is_zero_row(self.features))[: k - self.n_usable]
        indices, distances = np.tile(zeros, (queries.shape[0], 1)), np.ones((queries.shape[0], len(zeros)))
        if self.n_usable:
            found = self.query(queries, self.n_usable, is_exact=True)
            indices, distances = np.hstack([found.indices, indices]), np.hstack([found.distances, distances])
        return Neighbors(indices, distances, self.metric)

    def _placed(self, rows: Features) -> Features:
        return unit_rows(rows) if self.metric == "cosine" else as_sets(rows) if self.metric == "jaccard" else rows

    @rebuildable
    def _points(self) -> Features:
        return self._placed(self.features if self.usable is None else self.features[self.usable])

    @rebuildable
    def _distinct(self) -> Features:
        return self._points[self.copies.first] if self.copies.exist else self._points

    @rebuildable
    def _exact(self) -> ExactIndex:
        return self._exact_over(self._points)

    def _exact_over(self, points: Features) -> ExactIndex:
        return ExactIndex(points) if self.metric in VECTOR_METRICS else ScanIndex(points, self.metric)

    @rebuildable
    def _approximate(self) -> ApproximateIndex | PostingsIndex:
        kind = PostingsIndex if sparse.issparse(self._distinct) else ApproximateIndex
        return kind(self._distinct, self.seed, self._fitted)

    @rebuildable
    def _members(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows sorted by their group of copies, and where each group starts."""
        group = self.copies.group
        return np.argsort(group, kind="stable"), np.r_[0, np.cumsum(np.bincount(group))]

    def _with_copies(self, groups: np.ndarray, distances: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Turn lists of distinct rows into lists of the k nearest rows."""
        members, starts = self._members
        sizes = np.where(groups == MISSING, k, starts[groups + 1] - starts[groups])
        counts = np.clip(k - (np.cumsum(sizes, axis=1) - sizes), 0, sizes).ravel()
        listed = np.repeat(groups.ravel(), counts)
        copy_number = np.arange(len(listed)) - np.repeat(np.cumsum(counts) - counts, counts)
        indices = np.where(listed == MISSING, MISSING, members.take(starts[listed] + copy_number, mode="clip"))
        return indices.reshape(-1, k), np.repeat(distances.ravel(), counts).reshape(-1, k)

    def _search_chunks(self, queries: Features, points: Features, k: int, is_exact: bool) -> Found:
        return distributed_search(queries, points, k, partial(_search_chunk, is_exact=is_exact, seed=self.seed))


def _search_chunk(queries: np.ndarray, data: np.ndarray, k: int, is_exact: bool, seed: int) -> Found:
    # No index is kept on the workers, and building one would cost more than a few queries do.
    if is_exact or wants_exact(data, len(queries), "auto"):
        return *ExactIndex(data).search(queries, k), 1.0
    return ApproximateIndex(data, seed, Fitted()).search(queries, k)


def _without_self(indices: np.ndarray, distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Drop each row from its own list, or else the list's last entry."""
    n_rows, k = indices.shape
    kept = np.empty((n_rows, k - 1), indices.dtype), np.empty((n_rows, k - 1))

    def drop(rows: slice) -> None:
        is_other = indices[rows] != np.arange(rows.start, rows.stop)[:, None]
        is_other[is_other.all(axis=1), -1] = False
        for source, target in zip((indices, distances), kept, strict=True):
            target[rows] = source[rows][is_other].reshape(len(is_other), k - 1)

    map_threads(drop, row_chunks(n_rows, k, 1 << 18))
    return kept
