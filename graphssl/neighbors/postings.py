"""Approximate search of sparse rows, at a cost for each query that does not grow with the rows.

Each column lists its rows, heaviest first. A query reads a fixed budget of those postings, and measures the rows that
they favour. That suits text, where rare words decide. Where frequent columns do, as in one-hot tables, those rows
start a best-first walk on a neighbour graph, which the same walk has refined. The exact neighbours of a sample of the
rows decide the budget and the number of refinements. The queries decide nothing.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from graphssl import progress
from graphssl._utils.caches import rebuildable
from graphssl._utils.chunks import map_threads, row_chunks
from graphssl.linalg.entries import entry_rows
from graphssl.neighbors.approximate import Fitted
from graphssl.neighbors.cells import by_cell
from graphssl.neighbors.copies import RowHashes
from graphssl.neighbors.distances import candidate_distances, rerank
from graphssl.neighbors.exact import ExactIndex
from graphssl.neighbors.lists import MISSING, Found
from graphssl.neighbors.shortlists import empty_lists

_TARGET_RECALL = 0.98
_CHECKED_ROWS = 200
# A query reads from this many postings up to that many, or up to twice as many if the rows are long.
_LEAST_BUDGET, _MOST_BUDGET, _LONG_ROW = 2000, 16_000, 32
# Where postings find this much, walks cost more than they add.
_ENOUGH_WITHOUT_A_GRAPH = 0.8
# The graph links each row to so many near rows, and to as many of those that list it.
_DEGREE = 16
# The recall that tunes the search is that of ten neighbours, after the row itself.
_TUNED_DEPTH = 11
_MOST_REFINEMENTS, _LEAST_GAIN = 8, 0.02
# A new row's walk starts farther from its neighbours than a known row's does, so it keeps a longer list.
_NEW_ROW_MARGIN = 3


class PostingsIndex:
    """An index of sparse, distinct rows. What it fits on first use is added to `fitted`."""

    def __init__(self, data: sparse.csr_array, seed: int, fitted: Fitted) -> None:
        self._data, self._seed, self._fitted = data, seed, fitted
        counts = np.bincount(data.indices)
        # Rare columns come first, so that frequent ones get the budget that they leave.
        self._columns = np.argsort(counts, kind="stable")[np.count_nonzero(counts == 0) :]
        self._rows = self._compact(data)
        self._squares = self._rows.power(2).sum(axis=1)
        # Ties are broken at random, or a table sorted by class would favour its first class.
        self._shuffled = np.random.default_rng(seed).permutation(data.shape[0]).astype(np.int32)
        self._shortest = self._shuffled[np.argsort(self._squares[self._shuffled], kind="stable")]
        self._checked = self._shuffled[-_CHECKED_ROWS:]
        self._truth = np.empty((0, 0))

    def search(self, queries: sparse.csr_array, k: int) -> Found:
        """As `ExactIndex.search`, with the recall measured on a sample of the rows. The queries may be the data."""
        fitted, is_own = self._fitted, queries is self._data
        if not fitted.budget:
            self._tune()
        rows = self._rows if is_own else self._compact(queries)
        equal = np.arange(rows.shape[0]) if is_own else self._hashes.matching(queries)
        budget = fitted.budget * max(k, _DEGREE) // _DEGREE

        def search(chunk: slice) -> tuple[np.ndarray, np.ndarray]:
            asked, seeds = rows[chunk], equal[chunk, None]
            if not is_own or fitted.links is None or k > _DEGREE:
                seeds = np.hstack([seeds, self._favored(asked, budget, k)])
            found = self._walk(asked, seeds, fitted.links, k if is_own else _NEW_ROW_MARGIN * k)
            return rerank(queries[chunk], self._data, found[:, :k], k)

        indices, distances = map(np.vstack, zip(*self._in_chunks(search, rows.shape[0]), strict=True))
        return indices, distances, self._recall(indices[self._checked], k) if is_own else fitted.recall

    def order(self, depth: int) -> None:
        """This search comes by no order of the rows."""

    def _tune(self) -> None:
        fitted, checked, depth = self._fitted, self._checked, min(_TUNED_DEPTH, len(self._squares))
        asked, own, budget, recall = self._rows[checked], checked[:, None], _LEAST_BUDGET, 0.0
        most = _MOST_BUDGET * (2 if self._rows.nnz > _LONG_ROW * len(self._squares) else 1)
        while recall < _TARGET_RECALL and budget < most:
            budget *= 2
            recall = self._recall(self._walk(asked, np.hstack([own, self._favored(asked, budget, depth)])), depth)
        links, walked = None, -np.inf
        for _ in range(_MOST_REFINEMENTS if recall < _ENOUGH_WITHOUT_A_GRAPH else 0):
            links, before = self._refined(links), walked
            walked = self._recall(self._walk(asked, own, links), depth)
            if walked >= _TARGET_RECALL or walked < before + _LEAST_GAIN:
                break
        fitted.links, fitted.recall = links if walked > recall else None, max(walked, recall)
        fitted.budget = budget

    def _refined(self, links: np.ndarray | None) -> np.ndarray:
        """A better graph than `links`, or a first one. Each row reads only the old graph, so threads change nothing."""
        n_rows = len(self._squares)

        def search(chunk: slice) -> np.ndarray:
            asked, seeds = self._rows[chunk], np.arange(chunk.start, chunk.stop)[:, None]
            if links is None:
                # Postings favour the same few rows if most values are far from zero, so random rows are tried too.
                random = self._shuffled.take(seeds + np.arange(_DEGREE), mode="wrap")
                seeds = np.hstack([seeds, random, self._favored(asked, _LEAST_BUDGET, _DEGREE)])
            return self._walk(asked, seeds, links)

        nearest = np.vstack(self._in_chunks(search, n_rows))
        # Read a column at a time, the rows that list a row come in the order of how high they list it.
        listing, starts = by_cell(nearest.T.reshape(-1, 1), n_rows)
        at = starts[:-1, None] + np.arange(_DEGREE, dtype=np.int32)
        return np.hstack([nearest, np.where(at < starts[1:, None], listing.take(at, mode="clip") % n_rows, MISSING)])

    def _favored(self, queries: sparse.csr_array, budget: int, k: int) -> np.ndarray:
        """The rows that each query's postings favour, and the shortest, which may be near with no column in common."""
        from graphssl.linalg.compiled.sparse_rows import rank_by_postings

        keys, rows = empty_lists(queries.shape[0], max(64, 4 * k, min(budget // 125, 128)), np.float64)
        memory = np.zeros(len(self._squares), np.float32), np.empty(budget + 1, np.int32)
        rank_by_postings(budget, *_arrays(queries), *self._postings, *memory, keys, rows)
        return np.hstack([rows, np.tile(self._shortest[:k], (len(rows), 1))])

    def _walk(
        self, queries: sparse.csr_array, seeds: np.ndarray, links: np.ndarray | None = None, count: int = _DEGREE
    ) -> np.ndarray:
        """At least `count` near rows for each query, nearest first."""
        from graphssl.linalg.compiled.sparse_rows import walk

        (n_rows, n_columns), (keys, rows) = self._rows.shape, empty_lists(len(seeds), count, np.float64)
        graph = np.ascontiguousarray(seeds, np.int32), np.empty((n_rows, 0), np.int32) if links is None else links
        memory = np.zeros(n_columns), np.zeros(n_rows, np.int32), np.empty(seeds.shape[1] + 2 * _DEGREE, np.int32)
        walk(*_arrays(queries), *self._row_arrays, self._squares, *graph, *memory, keys, rows)
        return rows

    def _recall(self, found: np.ndarray, k: int) -> float:
        """The share of the checked rows' true neighbours among the first k found, of which one is the row itself."""
        data, checked, found = self._data, self._checked, found[:, :k]
        if self._truth.shape[1] < k:
            self._truth = ExactIndex(data).search(data[checked], k)[1]
        is_near = candidate_distances(data[checked], data, found) <= self._truth[:, k - 1, None] * (1 + 1e-9)
        is_true = is_near & (found != MISSING) & (found != checked[:, None])
        return min(1.0, float(is_true.sum(axis=1).mean() / (k - 1))) if k > 1 else 1.0

    def _in_chunks(self, search: Callable[[slice], object], n_queries: int) -> list:
        with progress.bar("Searching neighbours", n_queries) as bar:

            def counted(chunk: slice) -> object:
                result = search(chunk)
                bar.update(chunk.stop - chunk.start)
                return result

            # Each chunk clears working memory as long as the rows, so the chunks must be few.
            return map_threads(counted, row_chunks(n_queries, 1, max(1024, len(self._squares) // 512)))

    def _compact(self, rows: sparse.csr_array) -> sparse.csr_array:
        """The rows in float64, on the columns that the data uses."""
        compact = rows[:, self._columns].astype(np.float64, copy=False)
        compact.sum_duplicates()
        return compact

    @rebuildable
    def _row_arrays(self) -> tuple[np.ndarray, ...]:
        return _arrays(self._rows)

    @rebuildable
    def _postings(self) -> tuple[np.ndarray, ...]:
        columns = self._rows[self._shuffled].T.tocsr()
        rows = self._shuffled[columns.indices]
        lengths = np.sqrt(self._squares)
        shares = (columns.data / np.where(lengths > 0, lengths, 1)[rows]).astype(np.float32)
        order = np.argsort(2.0 * entry_rows(columns) - np.abs(shares))
        return columns.indptr.astype(np.int64), rows[order], shares[order], lengths

    @rebuildable
    def _hashes(self) -> RowHashes:
        return RowHashes(self._data)


def _arrays(matrix: sparse.csr_array) -> tuple[np.ndarray, ...]:
    """A matrix's arrays in one choice of types, so that a loop is compiled once."""
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32, copy=False), matrix.data
