"""The nearest points that each query has met so far. The exact and the approximate search both fill these lists."""

import numpy as np

from graphssl.linalg.blocks import new_block
from graphssl.neighbors.lists import MISSING

Groups = tuple[np.ndarray, np.ndarray]
"""Positions sorted by cell, and where each cell's positions start, as in a CSR matrix."""

_ASKERS_AT_ONCE = 64


def compile_search() -> None:
    """Load the search's inner loop ahead of its first use."""
    row = np.zeros((1, 1), np.float32)
    Shortlists(row, 1).offer_all(row)


class Shortlists:
    """For each query its `count` nearest points so far, nearest first, in the precision of the queries.

    A query's list does not depend on the other queries, not even by rounding.

    Attributes:
        rows: The positions of those points, or `MISSING`. A point whose squared distance overflows is never listed.
        squares: Their squared distances, which are infinite where a point is missing.
    """

    def __init__(self, queries: np.ndarray, count: int) -> None:
        from graphssl.linalg.compiled.nearest import LIST_LANES, PANEL_BYTES

        self._queries = np.ascontiguousarray(queries)
        self._lanes, n_vectors = (0,) * (PANEL_BYTES // queries.itemsize), -(-count // LIST_LANES)
        self._memory = [new_block(n, len(self._lanes), queries.dtype) for n in (queries.shape[1], _ASKERS_AT_ONCE)]
        self._lists = [
            new_block(len(queries) * n_vectors, LIST_LANES, dtype).reshape(len(queries), n_vectors * LIST_LANES)
            for dtype in (queries.dtype, np.int32)
        ]
        self._lists[0][:], self._lists[1][:] = np.inf, MISSING
        self.squares, self.rows = (padded[:, :count] for padded in self._lists)

    def offer(self, points: np.ndarray, members: Groups, askers: Groups, first_row: int = 0) -> None:
        """Offer the `members` of each cell, which are rows of `points`, to the queries that are its `askers`."""
        from graphssl.linalg.compiled.nearest import keep_nearest

        queries = self._queries
        # The compiled loop checks nothing.
        if points.shape[1:] != queries.shape[1:] or not queries.shape[1] or not self.rows.shape[1]:
            raise ValueError("The queries must have the same columns as the rows that are searched.")
        points = np.ascontiguousarray(points, queries.dtype)
        groups = [np.ascontiguousarray(array, np.int32) for array in (*askers, *members)]
        arrays = queries, *groups[:2], points, *groups[2:], *self._memory, *self._lists
        keep_nearest(self._lanes, self.rows.shape[1], first_row, *arrays)

    def offer_all(self, points: np.ndarray, first_row: int = 0) -> None:
        """Offer every point to every query."""
        members, askers = ((np.arange(n, dtype=np.int32), np.array([0, n])) for n in (len(points), len(self.rows)))
        self.offer(points, members, askers, first_row)
