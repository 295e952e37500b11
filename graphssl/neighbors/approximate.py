"""Approximate search: find candidates in nearby k-means cells on the leading principal components, and re-rank them.

The exact neighbours of a sample of the rows decide how many components, cells and candidates are needed to reach the
target recall. If no setting reaches it, the search is exact. The queries decide nothing, so each gets the same answer
in any company.
"""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from graphssl import progress
from graphssl._utils.caches import rebuildable
from graphssl._utils.chunks import map_threads, row_chunks, side_by_side, single_threaded_blas
from graphssl.linalg.pca import principal_axes, sample_rows
from graphssl.neighbors.cells import Cells, batch_size, fit_centers, homes, nearest_centers
from graphssl.neighbors.copies import RowHashes
from graphssl.neighbors.distances import Frame, candidate_distances, rerank
from graphssl.neighbors.exact import exact_search, exact_search_by_projection, require_affordable
from graphssl.neighbors.lists import MISSING, Found
from graphssl.neighbors.shortlists import compile_search

TARGET_RECALL = 0.98

# Finding a row's true neighbours costs a pass over all columns, so fewer rows are checked if there are many columns.
_CHECKED_ROWS, _CHECKED_WIDE_ROWS = 400, 200
# Shorter lists would be too few neighbours to measure a recall on.
_LEAST_DEPTH = 10
# The share of the true neighbours that the probed cells must hold. A projection loses some more of them afterwards.
_CELL_COVERAGE, _PROJECTED_COVERAGE = 0.984, 0.988
_UPPER_COVERAGE = 0.998
_COMPONENTS = (64, 128, 256)
# A projected row's last coordinate is the length of what the projection leaves out, and a query's is zero. Rows with
# a long residual are seldom as near as they seem, so that shortens the lists to re-rank severalfold.
_RESIDUAL_WEIGHT, _ROUNDING = 0.5, 1e-5
# Past this share of an exact search's arithmetic, the cells do not repay the cost of choosing them.
_MOST_WORK = 0.4
# New rows are not among those on which the recall was measured, and may be less typical.
_NEW_ROW_MARGIN = 1.5
# A new row whose neighbours lie farther off than most rows' do has many near ties, so it is searched again, harder.
_USUAL_SHARE, _FAR_ROW_MARGIN = 0.85, 6


@dataclass(frozen=True)
class Plan:
    """How hard to search: on how many components, how many cells of each level to probe, and how many to re-rank.

    The rest is measured on the sample: the rows compared with each query, the distances within which most rows have
    their first, second and later neighbours, and the recall.
    """

    n_components: int
    n_probes: tuple[int, ...]
    n_candidates: int
    n_compared: float
    usual_radii: tuple[float, ...]
    recall: float = 1


@dataclass
class Fitted:
    """The small parts of an approximate index, which are worth pickling. Each depends only on the rows and the seed.

    Attributes:
        axes: The leading principal axes of wide rows.
        cells: For a number of components, the levels of centres and each row's cell.
        plans: For a number of neighbours, the plan, or None if only an exact search will do.
        budget: For sparse rows, the postings that a query reads.
        links: For sparse rows, the graph to walk on, if postings are not enough.
        recall: For sparse rows, the recall of ten neighbours.
    """

    axes: np.ndarray | None = None
    cells: dict[int, tuple[list[Cells], np.ndarray]] = field(default_factory=dict)
    plans: dict[int, Plan | None] = field(default_factory=dict)
    budget: int = 0
    links: np.ndarray | None = None
    recall: float = 1


class ApproximateIndex:
    """An index of dense, distinct rows. What it fits on first use is added to `fitted`."""

    def __init__(self, data: np.ndarray, seed: int, fitted: Fitted) -> None:
        self._data, self._seed, self._fitted = data, seed, fitted
        self._components = [count for count in _COMPONENTS if 1.5 * count < data.shape[1]]
        self._cells: dict[int, Cells] = {}
        self._truth = np.empty((0, 0), np.int32), np.empty((0, 0))

    def search(self, queries: np.ndarray, k: int) -> Found:
        """As `exact_search`, with the recall measured on a sample of the rows. The queries may be the data itself."""
        data, is_own = self._data, queries is self._data
        with single_threaded_blas():
            plan = self._plan(max(k - is_own, _LEAST_DEPTH))
            if plan is None:
                return *exact_search(queries, data, k), 1.0
            require_affordable(len(queries) * plan.n_compared, plan.n_components)
            indices, distances = self._search(queries, k, plan if is_own else _widened(plan, _NEW_ROW_MARGIN))
            far = np.flatnonzero(False if is_own else distances[:, -1] > plan.usual_radii[k - 1])
            if len(far):
                indices[far], distances[far] = self._search(queries[far], k, _widened(plan, _FAR_ROW_MARGIN))
        short = np.flatnonzero(indices[:, -1] == MISSING)
        if len(short):
            indices[short], distances[short] = exact_search(queries[short], data, k)
        return indices, distances, plan.recall

    def order(self, depth: int) -> np.ndarray | None:
        """The rows by cell, if a search for so many neighbours uses cells. Near rows lie close in this order."""
        plan = self._plan(max(depth, _LEAST_DEPTH))
        return None if plan is None else self._cells_on(plan.n_components).order

    def _search(self, queries: np.ndarray, k: int, plan: Plan) -> tuple[np.ndarray, np.ndarray]:
        cells = self._cells_on(plan.n_components)
        # Queries with near homes probe the same cells, so they share a batch.
        if queries is self._data:
            points, home, order = cells.points, cells.cell_of, cells.order
        else:
            # In float32, a matrix product would round a row differently from one batch to another.
            points = self._embedded(queries, plan.n_components, np.float64)
            home = homes(self._fitted.cells[plan.n_components][0], points)
            order = np.argsort(home)
        indices, distances = np.empty((len(queries), k), np.int32), np.empty((len(queries), k))
        equal = None if queries is self._data else self._hashes.matching(queries)
        size = min(batch_size(len(queries)), (1 << 21) // max(plan.n_candidates, *plan.n_probes) + 1)
        with progress.bar("Searching neighbours", len(queries)) as bar:

            def search(batch: slice) -> None:
                rows = order[batch]
                candidates = self._candidates(cells, self._asked(points, rows, plan.n_components), home[rows], plan)
                if equal is not None:
                    # A long residual can hide a row even from its own copy.
                    is_lost = (equal[rows] >= 0) & (candidates != equal[rows, None]).all(axis=1)
                    candidates[is_lost, -1] = equal[rows][is_lost]
                for chunk in row_chunks(len(rows), queries.shape[1], 1 << 18):
                    part = rows[chunk]
                    indices[part], distances[part] = rerank(queries[part], self._data, candidates[chunk], k)
                bar.update(len(rows))

            map_threads(search, row_chunks(len(queries), 1, size))
        return indices, distances

    def _asked(self, points: np.ndarray, rows: np.ndarray, n_components: int) -> np.ndarray:
        """Those of the points as queries, which have no residual."""
        asked = points[rows]
        if n_components in self._components:
            asked[:, -1] = 0
        return asked

    def _candidates(self, cells: Cells, points: np.ndarray, home: np.ndarray, plan: Plan) -> np.ndarray:
        probes = nearest_centers(self._fitted.cells[plan.n_components][0], points, plan.n_probes)
        # A query that equals a row has that row's home, which is not always among the nearest cells.
        is_away = ~(probes == home[:, None]).any(axis=1)
        probes[is_away, -1] = home[is_away]
        return cells.nearest(points, probes, plan.n_candidates)

    def _plan(self, depth: int) -> Plan | None:
        if depth not in self._fitted.plans:
            self._fitted.plans[depth] = self._tune(depth) if depth < len(self._data) else None
        return self._fitted.plans[depth]

    def _tune(self, depth: int) -> Plan | None:
        data, checked, widths = self._data, self._checked, (*self._components, self._data.shape[1])
        if self._truth[0].shape[1] <= depth:
            self._truth = self._true_neighbors(depth + 1, widths[0])
        # A row always finds itself, which must not count towards the recall.
        true_indices, radii = self._truth[0][:, 1 : depth + 1], self._truth[1][:, depth, None]
        usual_radii = tuple(np.quantile(self._truth[1][:, 1 : depth + 1], _USUAL_SHARE, axis=0).tolist())
        for n_components in widths:
            cells = self._cells_on(n_components)
            levels, points = self._fitted.cells[n_components][0], self._asked(cells.points, checked, n_components)
            coverage = _PROJECTED_COVERAGE if n_components in self._components else _CELL_COVERAGE
            n_probes = _probes_needed(levels, points, cells.cell_of[true_indices], coverage)
            n_compared = np.diff(cells.starts)[nearest_centers(levels, points, n_probes)].sum(axis=1).mean()
            if n_compared * n_components <= _MOST_WORK * data.size:
                plan = Plan(n_components, n_probes, 4 * depth + 20, float(n_compared), usual_radii)
                candidates = self._candidates(cells, points, cells.cell_of[checked], plan)
                is_true = candidate_distances(data[checked], data, np.maximum(candidates, 0)) <= radii
                n_true = np.cumsum(is_true & (candidates != MISSING) & (candidates != checked[:, None]), axis=1)
                recalls = np.minimum(n_true, depth).mean(axis=0) / depth
                if recalls[-1] >= TARGET_RECALL:
                    # The least count that reaches the target on the sample would often miss it on the other rows.
                    count = max(depth, int(np.argmax(recalls >= (TARGET_RECALL + recalls[-1]) / 2))) + 1
                    return replace(plan, n_candidates=count, recall=float(recalls[count - 1]))
            if not any(plan and plan.n_components == n_components for plan in self._fitted.plans.values()):
                del self._cells[n_components], self._fitted.cells[n_components]
        return None

    def _true_neighbors(self, k: int, n_components: int) -> tuple[np.ndarray, np.ndarray]:
        """The exact neighbours of the checked rows. k-means seldom needs every core, so it runs meanwhile."""
        data, checked, points = self._data, self._checked, self._points_on(n_components)

        def search() -> tuple[np.ndarray, np.ndarray]:
            if not self._components:
                return exact_search(data[checked], data, k)
            scale = 1 if self._frame.is_needless else self._frame.scale
            return exact_search_by_projection(data, points, scale, checked, k)

        return side_by_side(partial(self._cells_on, n_components, points), search)[1]

    @rebuildable
    def _checked(self) -> np.ndarray:
        count = min(_CHECKED_WIDE_ROWS if self._components else _CHECKED_ROWS, len(self._data))
        return np.sort(np.random.default_rng(self._seed).choice(len(self._data), count, replace=False))

    @rebuildable
    def _hashes(self) -> RowHashes:
        return RowHashes(self._data)

    @rebuildable
    def _frame(self) -> Frame:
        return Frame.around(self._data)

    @rebuildable
    def _mean(self) -> np.ndarray:
        """The mean of a sample of the placed rows, but for the farthest tenth."""
        rows = self._frame.place_if_needed(self._data[:: 1 + len(self._data) // 512], np.float64)
        lengths = np.abs(rows).max(axis=1)
        return rows[lengths <= np.quantile(lengths, 0.9)].mean(axis=0)

    def _points_on(self, n_components: int) -> np.ndarray:
        if n_components in self._cells:
            return self._cells[n_components].points
        if self._components and self._fitted.axes is None:
            rows = self._frame.place(sample_rows(self._data, self._seed + 1)[::2])
            # Each of these uses only one core.
            self._fitted.axes = side_by_side(partial(principal_axes, rows, self._components[-1]), compile_search)[0]
        return self._embedded(self._data, n_components, np.float32)

    def _cells_on(self, n_components: int, points: np.ndarray | None = None) -> Cells:
        if n_components not in self._cells:
            points = self._points_on(n_components) if points is None else points
            if n_components not in self._fitted.cells:
                levels = fit_centers(points, np.random.default_rng([self._seed, n_components]))
                self._fitted.cells[n_components] = levels, homes(levels, points)
            levels, cell_of = self._fitted.cells[n_components]
            self._cells[n_components] = Cells(points, cell_of, len(levels[-1].points))
        return self._cells[n_components]

    def _embedded(self, rows: np.ndarray, n_components: int, precision: Any) -> np.ndarray:
        """The rows as float32 points on so many components, or on all their columns if that is how many they have."""
        frame, axes = self._frame, self._fitted.axes if n_components in self._components else None
        if axes is None and self._data.dtype == np.float32 and 1e-6 < frame.scale < 1e6:
            # Differences lose no digits far from the origin, so float32 rows of a moderate scale need no copy.
            with np.errstate(over="ignore"):
                return np.ascontiguousarray(rows, np.float32)
        if axes is not None:
            # Taking the mean along as a last axis spares a centred copy of the rows.
            axes = np.column_stack([axes[:, : n_components - 1], self._mean]).astype(precision)
        points = np.empty((len(rows), (rows if axes is None else axes).shape[1]), np.float32)

        def embed(chunk: slice) -> None:
            if axes is None:
                placed = frame.place(rows[chunk])
            else:
                placed = _projected(frame.place_if_needed(rows[chunk], precision), axes)
            np.clip(placed, -1e15, 1e15, out=points[chunk], casting="same_kind")

        map_threads(embed, row_chunks(len(rows), rows.shape[1], 1 << 18))
        return points


def _projected(rows: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """The rows' coordinates around the mean, which is the last of the `axes`, and then their weighted residuals."""
    with np.errstate(over="ignore", invalid="ignore"):
        placed, origin = rows @ axes, axes[:, -1] @ axes
        squares = (1 - _ROUNDING) * (np.vecdot(rows, rows) + origin[-1]) - 2 * placed[:, -1]
        placed -= origin
        placed[:, -1] = np.sqrt(_RESIDUAL_WEIGHT * np.fmax(squares - np.vecdot(placed[:, :-1], placed[:, :-1]), 0))
    return placed


def _widened(plan: Plan, margin: float) -> Plan:
    *n_probes, n_candidates = (int(np.ceil(margin * n)) for n in (*plan.n_probes, plan.n_candidates))
    return replace(plan, n_probes=tuple(n_probes), n_candidates=n_candidates)


def _probes_needed(levels: list[Cells], points: np.ndarray, cells: np.ndarray, coverage: float) -> tuple[int, ...]:
    """How many of its nearest cells at each level a point must probe to reach that share of its `cells`."""
    ranks = []
    for level in levels[::-1]:
        ranks.append(_ranks(level.points, points, cells))
        cells = level.cell_of[cells]
    upper = [int(np.quantile(rank, _UPPER_COVERAGE, method="higher")) for rank in ranks[:0:-1]]
    is_reached = np.ones(cells.shape, bool)
    for rank, most in zip(ranks[:0:-1], upper, strict=True):
        is_reached &= rank <= most
    share = min(1, coverage / is_reached.mean())
    return tuple(1 + most for most in (*upper, int(np.quantile(ranks[0][is_reached], share, method="higher"))))


def _ranks(centers: np.ndarray, points: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """How many centres are nearer to each point than the centre of each of its cells is."""

    def rank(rows: slice) -> list[np.ndarray]:
        everyone = np.broadcast_to(np.arange(len(centers)), (rows.stop - rows.start, len(centers)))
        distances = candidate_distances(points[rows], centers, everyone).astype(np.float32)
        own = np.take_along_axis(distances, cells[rows], axis=1)
        return list(map(np.searchsorted, np.sort(distances, axis=1), own))

    return np.vstack(map_threads(rank, row_chunks(len(points), len(centers), 1 << 17)))
