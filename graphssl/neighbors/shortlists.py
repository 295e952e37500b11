"""The nearest points that each query has met so far. The exact and the approximate search both fill these lists."""

from typing import Any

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


def empty_lists(n_queries: int, count: int, dtype: Any) -> tuple[np.ndarray, np.ndarray]:
    """For each query, a list of infinite distances and one of missing rows. They are `count` long, or a little more."""
    from graphssl.linalg.compiled.nearest import LIST_LANES

    n_vectors = -(-count // LIST_LANES)
    distances, rows = (
        new_block(n_queries * n_vectors, LIST_LANES, kind).reshape(n_queries, n_vectors * LIST_LANES)
        for kind in (dtype, np.int32)
    )
    distances[:], rows[:] = np.inf, MISSING
    return distances, rows


class Shortlists:
    """For each query its `count` nearest points so far, nearest first, in the precision of the queries.

    A query's list does not depend on the other queries, not even by rounding.

    Attributes:
        rows: The positions of those points, or `MISSING`. A point whose squared distance overflows is never listed.
        squares: Their squared distances, which are infinite where a point is missing.
    """

    def __init__(self, queries: np.ndarray, count: int) -> None:
        from graphssl.linalg.compiled.nearest import PANEL_BYTES

        self._queries = np.ascontiguousarray(queries)
        self._lanes = (0,) * (PANEL_BYTES // queries.itemsize)
        self._memory = [new_block(n, len(self._lanes), queries.dtype) for n in (queries.shape[1], _ASKERS_AT_ONCE)]
        self._lists = empty_lists(len(queries), count, queries.dtype)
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
