"""An inverted file index: the rows are sorted into k-means cells, so that a query is compared with a few cells only.

The cells stay small however many rows there are. Their centres are sorted into cells in turn, level above level, until
few are left (Nistér and Stewénius, 2006). Nothing here may use OpenMP (scikit-learn's k-means does), because OpenMP
hangs in a forked child process.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from graphssl._utils.chunks import map_threads, row_chunks
from graphssl.neighbors.shortlists import Groups, Shortlists

# Smaller cells waste fewer comparisons, but cost more to choose among.
_ROWS_A_CELL = 128
_CENTERS_A_CELL = 40
_TOP_CENTERS = 256
# For each round of k-means. The early rounds only move the centres roughly into place.
_TRAINING_ROWS_A_CELL = (8, 16, 32)
# A point's home need only be a near cell, so few cells of the higher levels are probed for it, and fewer in k-means.
_HOME_PROBES, _TRAINING_PROBES = 8, 3
# Keeping a centre in a sorted list costs about as much as measuring and partitioning this many.
_SORTING_COST = 20


class Cells:
    """Points grouped by cell. `cell_of` gives each point's cell, or -1 for a point that no query can find."""

    def __init__(self, points: np.ndarray, cell_of: np.ndarray, n_cells: int) -> None:
        self.points, self.cell_of, self.n_cells = points, cell_of, n_cells
        self.order, self.starts = by_cell(cell_of[:, None], n_cells)

    def nearest(self, queries: np.ndarray, probes: np.ndarray, count: int) -> np.ndarray:
        """Each query's `count` nearest points within the cells it probes, nearest first; -1 where there are fewer."""
        lists = Shortlists(queries, count)
        # The nearest cells go first, so that one comparison rejects most later points.
        for probed in np.split(probes, [1, 1 + probes.shape[1] // 8], axis=1):
            if probed.size:
                lists.offer(self.points, (self.order, self.starts), by_cell(probed, self.n_cells))
        return lists.rows


def descend(levels: Sequence[Cells], queries: np.ndarray, counts: Sequence[int]) -> np.ndarray:
    """Each query's nearest points of the last level. The nearest `counts` of each level are probed in the next."""
    probes = np.zeros((len(queries), 1), np.int32)
    for level, count in zip(levels, counts, strict=True):
        probes = level.nearest(queries, probes, count)
    return probes


def nearest_centers(levels: Sequence[Cells], queries: np.ndarray, counts: Sequence[int]) -> np.ndarray:
    """As `descend`, but among all the last level's centres if rows with little structure need many of them."""
    centers, count = levels[-1].points, counts[-1]
    if not count < len(centers) < _SORTING_COST * count:
        return descend(levels, queries, counts)
    # In float64 and around the median, |y|² − 2x·y + |x|² keeps enough digits to rank by.
    origin = np.median(centers[:: 1 + len(centers) // 64], axis=0).astype(np.float64)
    centers = centers - origin
    right = np.vstack([-2 * centers.T, np.vecdot(centers, centers), np.ones(len(centers))])
    mask, numbers = (1 << len(centers).bit_length()) - 1, np.arange(len(centers), dtype=np.int32)
    found = np.empty((len(queries), count), np.int32)
    for rows in row_chunks(len(queries), len(centers), 1 << 17):
        left = queries[rows] - origin
        with np.errstate(over="ignore", invalid="ignore"):
            squares = (np.column_stack([left, np.ones(len(left)), np.vecdot(left, left)]) @ right).astype(np.float32)
        # Packing the centre's number into the distance's low bits avoids argpartition, which is several times slower.
        packed = squares.view(np.int32)
        packed &= ~mask
        packed |= numbers
        packed.partition(count - 1, axis=1)
        found[rows] = np.sort(packed[:, :count], axis=1) & mask
    return found


def homes(levels: Sequence[Cells], points: np.ndarray, n_probes: int = _HOME_PROBES) -> np.ndarray:
    """For each point a near centre of the last level, which is usually the nearest."""
    counts, found = [*[n_probes] * (len(levels) - 1), 1], np.empty(len(points), np.int32)

    def find(rows: slice) -> None:
        found[rows] = descend(levels, points[rows], counts)[:, 0]

    map_threads(find, row_chunks(len(points), 1, batch_size(len(points))))
    return found


def batch_size(n_queries: int) -> int:
    """Enough queries to share the cost of reading a cell, and few enough to keep several cores busy."""
    return int(np.clip(n_queries // 16 + 1, 2048, 32768))


def fit_centers(points: np.ndarray, rng: np.random.Generator, cell_size: int | None = None) -> list[Cells]:
    """The levels of centres for some float32 points, from the top down, by k-means (Lloyd, 1982) on a sample."""
    n_cells = max(1, len(points) // (cell_size or int(np.clip(0.4 * np.sqrt(len(points)), 4, _ROWS_A_CELL))))
    sample = points[rng.choice(len(points), min(len(points), n_cells * _TRAINING_ROWS_A_CELL[-1]), replace=False)]
    levels = _levels_over(sample[:n_cells].copy(), rng)
    for rows_a_cell in _TRAINING_ROWS_A_CELL:
        training = sample[-n_cells * rows_a_cell :]
        order, starts = by_cell(homes(levels, training, _TRAINING_PROBES)[:, None], len(levels[-1].points))
        sizes = np.diff(starts)
        shares = np.repeat(1 / np.maximum(sizes, 1), sizes).astype(np.float32)
        means = sparse.csr_array((shares, order[: len(shares)], starts), shape=(len(sizes), len(training))) @ training
        levels = _levels_over(means[sizes > 0] if sizes.any() else means, rng)
    return levels


def _levels_over(centers: np.ndarray, rng: np.random.Generator) -> list[Cells]:
    if len(centers) <= _TOP_CENTERS:
        return [Cells(centers, np.zeros(len(centers), np.int32), 1)]
    above = fit_centers(centers, rng, _CENTERS_A_CELL)
    cell_of = homes(above, centers)
    # Near centres get near numbers, so that queries sorted by their homes read the same memory.
    order = np.argsort(cell_of, kind="stable")
    return [*above, Cells(centers[order], cell_of[order], len(above[-1].points))]


def by_cell(cells: np.ndarray, n_cells: int) -> Groups:
    """The rows that list each cell, by a counting sort. Those that list -1 come after the last cell."""
    from graphssl.linalg.compiled.nearest import sort_by_cell

    rows, starts = np.empty(cells.size, np.int32), np.zeros(n_cells + 3, np.int32)
    sort_by_cell(np.ascontiguousarray(cells, np.int32), rows, starts)
    return rows, starts[:-2]
