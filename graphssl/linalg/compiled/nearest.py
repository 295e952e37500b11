"""Loops over the distances between dense rows. Each comes from differences, and from its own two rows alone."""

import numpy as np
from numba.core.codegen import get_host_cpu_features
from numpy import ndarray

from graphssl.linalg.compiled import loop, step
from graphssl.linalg.compiled.vectors import (
    Lanes,
    bits,
    doubles,
    full,
    load,
    lowest_bit,
    prefetch,
    shifted,
    store,
    total,
    where,
)

_LANES = (0,) * 16
LIST_LANES = len(_LANES)
"""Lists are padded to a multiple of this length."""
PANEL_BYTES = 128 if "+avx512f" in get_host_cpu_features() else 64
"""The widest vector of which four sums fit the registers. It changes no result."""


@loop
def squared_distances(queries: ndarray, data: ndarray, candidates: ndarray, out: ndarray) -> None:
    """Set out[i, j] to the squared distance from queries[i] to data[candidates[i, j]], summed in double precision."""
    n_columns, n_candidates = data.shape[1], candidates.shape[1]
    in_vectors = n_columns - n_columns % len(_LANES)
    for query in range(len(queries)):
        for place in range(n_candidates):
            row, later = candidates[query, place], candidates[query, min(place + 1, n_candidates - 1)]
            sums = full(0.0, _LANES)
            for column in range(0, in_vectors, len(_LANES)):
                prefetch(data, later * n_columns + column)
                x, y = load(queries, query * n_columns + column, _LANES), load(data, row * n_columns + column, _LANES)
                differences = doubles(x - y)
                sums += differences * differences
            square = total(sums)
            for column in range(in_vectors, n_columns):
                difference = np.float64(queries[query, column] - data[row, column])
                square += difference * difference
            out[query, place] = square


@loop
def sort_by_cell(cells: ndarray, rows: ndarray, starts: ndarray) -> None:
    """List the `rows` that name each cell, and where they start. Those that name -1 come last.

    `starts` must be zeros, three more than the cells.
    """
    n_cells = len(starts) - 3
    for row in range(len(cells)):
        for place in range(cells.shape[1]):
            cell = cells[row, place]
            starts[(n_cells if cell < 0 else cell) + 2] += 1
    for place in range(2, len(starts)):
        starts[place] += starts[place - 1]
    for row in range(len(cells)):
        for place in range(cells.shape[1]):
            cell = cells[row, place]
            after = (n_cells if cell < 0 else cell) + 1
            rows[starts[after]] = row
            starts[after] += 1


@loop
def keep_nearest(
    lanes: Lanes,
    count: int,
    first_row: int,
    queries: ndarray,
    askers: ndarray,
    asker_starts: ndarray,
    points: ndarray,
    members: ndarray,
    member_starts: ndarray,
    panel: ndarray,
    found: ndarray,
    squares: ndarray,
    rows: ndarray,
) -> None:
    """Offer each cell's members to its askers, whose sorted lists of `squares` and `rows` keep the `count` nearest.

    A point is listed as `first_row` plus its position. `panel` and `found` are working memory, a vector wide. The first
    holds some members, one to a lane, and the second their squared distances from some askers.
    """
    width = len(lanes)
    for cell in range(len(member_starts) - 1):
        first_asker, end_asker, end = asker_starts[cell], asker_starts[cell + 1], member_starts[cell + 1]
        if first_asker == end_asker:
            continue
        for first in range(member_starts[cell], end, width):
            n_members = min(width, end - first)
            # Reading the rows side by side overlaps their cache misses.
            for column in range(len(panel)):
                for lane in range(n_members):
                    panel[column, lane] = points[np.uint32(members[np.uint64(first + lane)]), column]
            for start in range(first_asker, end_asker, len(found)):
                stop = min(start + len(found), end_asker)
                _measure(lanes, queries, askers, start, stop, panel, found)
                for place in range(stop - start):
                    query, offered = np.uint32(askers[np.uint64(start + place)]), load(found, place * width, lanes)
                    # Most points are too far, so one comparison usually turns the whole panel away.
                    near = (1 << n_members) - 1
                    while near := near & bits(offered < squares[query, np.uint64(count - 1)]):
                        lane = lowest_bit(near)
                        near &= near - 1
                        insert(squares, rows, query, found[place, lane], first_row + members[np.uint64(first) + lane])


@step
def _measure(
    lanes: Lanes, queries: ndarray, askers: ndarray, start: int, stop: int, panel: ndarray, found: ndarray
) -> None:
    """Four askers share each load of the panel, and the last one stands in for those past the end."""
    width, last = len(lanes), stop - 1
    for at in range(start, stop, 4):
        a, b, c, d = askers[at], askers[min(at + 1, last)], askers[min(at + 2, last)], askers[min(at + 3, last)]
        sum_a = sum_b = sum_c = sum_d = full(panel.dtype.type(0), lanes)
        for column in range(len(panel)):
            y = load(panel, column * width, lanes)
            to_a, to_b = y - queries[a, column], y - queries[b, column]
            to_c, to_d = y - queries[c, column], y - queries[d, column]
            sum_a, sum_b = sum_a + to_a * to_a, sum_b + to_b * to_b
            sum_c, sum_d = sum_c + to_c * to_c, sum_d + to_d * to_d
        place = (at - start) * width
        store(found, place, sum_a)
        store(found, place + width, sum_b)
        store(found, place + 2 * width, sum_c)
        store(found, place + 3 * width, sum_d)


@step
def insert(squares: ndarray, rows: ndarray, query: int, square: float, row: int) -> None:
    """Each place keeps its entry, or takes the new one or the entry before it. Unlike a heap, that needs no branch."""
    new, new_rows = full(square, _LANES), full(np.int32(row), _LANES)
    earlier, earlier_rows = new, new_rows
    start = np.int64(query) * squares.shape[1]
    for at in range(start, start + squares.shape[1], len(_LANES)):
        old, old_rows = load(squares, at, _LANES), load(rows, at, _LANES)
        before, rows_before = shifted(earlier, old), shifted(earlier_rows, old_rows)
        moves_up, gives_way = new < before, new < old
        store(squares, at, where(moves_up, before, where(gives_way, new, old)))
        store(rows, at, where(moves_up, rows_before, where(gives_way, new_rows, old_rows)))
        earlier, earlier_rows = old, old_rows
