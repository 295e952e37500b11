"""Loops that look for the nearest of some sparse rows. Each keeps sorted lists of |y|² − 2x·y and of the rows y.

A matrix is passed as its three CSR arrays. Positions are unsigned, which spares the test for a negative index.
"""

import numpy as np
from numpy import ndarray

from graphssl.linalg.compiled import loop
from graphssl.linalg.compiled.nearest import insert
from graphssl.linalg.compiled.vectors import prefetch

# So many rows ahead, a row is asked for early, as it is seldom in the cache.
_AHEAD = 3


@loop
def rank_by_postings(
    budget: int,
    query_starts: ndarray,
    query_columns: ndarray,
    query_values: ndarray,
    posting_starts: ndarray,
    posting_rows: ndarray,
    posting_values: ndarray,
    lengths: ndarray,
    products: ndarray,
    met: ndarray,
    keys: ndarray,
    rows: ndarray,
) -> None:
    """Estimate x·y from the first postings of a query's columns, `budget` in all. `products` must be zeros.

    Each column gets a share of the budget by its weight in the query, and leaves what it does not need to later ones.
    A posting is a share of its row's length, and `products` are scaled likewise, so float32 holds them at any scale.
    """
    for query in range(len(rows)):
        entries, weight, n_met = range(query_starts[query], query_starts[query + 1]), 0.0, 0
        for entry in entries:
            weight += abs(query_values[entry])
        left, scale = budget, weight
        for entry in entries:
            value, first = query_values[entry], posting_starts[query_columns[entry]]
            share = left * (abs(value) / weight) if abs(value) < weight else left
            count = min(int(share), posting_starts[query_columns[entry] + 1] - first)
            left, weight = left - count, weight - abs(value)
            factor = np.float32(value / scale)
            for posting in range(np.uint64(first), np.uint64(first + count)):
                row = np.uint32(posting_rows[posting])
                met[np.uint64(n_met)] = row
                n_met += products[row] == 0
                products[row] += factor * posting_values[posting]
        for place in range(n_met):
            row = np.uint32(met[place])
            key = lengths[row] * (lengths[row] - 2 * scale * products[row])
            products[row] = 0
            if key < keys[query, -1]:
                insert(keys, rows, query, key, row)


@loop
def walk(
    query_starts: ndarray,
    query_columns: ndarray,
    query_values: ndarray,
    starts: ndarray,
    columns: ndarray,
    values: ndarray,
    squares: ndarray,
    seeds: ndarray,
    links: ndarray,
    dense: ndarray,
    marks: ndarray,
    fresh: ndarray,
    keys: ndarray,
    rows: ndarray,
) -> None:
    """Measure each query's seeds, and then the links of its nearest listed row whose links it has not followed yet.

    -1 is no seed or link. `dense` and `marks` must be zeros, and `fresh` as long as a row's seeds or links.
    """
    for query in range(len(rows)):
        entries, measured, followed = range(query_starts[query], query_starts[query + 1]), 2 * query + 1, 2 * query + 2
        for entry in entries:
            dense[query_columns[entry]] = query_values[entry]
        offered, source = seeds, query
        while source >= 0:
            n_fresh = 0
            for place in range(offered.shape[1]):
                row = offered[source, place]
                if row >= 0 and marks[row] < measured:
                    marks[row], fresh[n_fresh] = measured, row
                    n_fresh += 1
                    prefetch(starts, row)
                    prefetch(squares, row)
            for place in range(n_fresh):
                row, later, product = fresh[place], fresh[min(place + _AHEAD, n_fresh - 1)], 0.0
                for ahead in range(starts[later], starts[later + 1], 8):
                    prefetch(columns, ahead)
                    prefetch(values, ahead)
                for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
                    product += dense[np.uint32(columns[at])] * values[at]
                key = squares[row] - 2 * product
                if key < keys[query, -1]:
                    insert(keys, rows, query, key, row)
            offered, source = links, -1
            for place in range(rows.shape[1]):
                row = rows[query, place]
                if row >= 0 and marks[row] != followed:
                    marks[row], source = followed, row
                    break
        for entry in entries:
            dense[query_columns[entry]] = 0
