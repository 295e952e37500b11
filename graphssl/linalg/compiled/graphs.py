"""Loops over the rows of a CSR matrix A. A row of a block is one vector, with a lane for each right-hand side."""

import numpy as np
from numpy import ndarray

from graphssl.linalg.compiled import loop
from graphssl.linalg.compiled.vectors import Lanes, doubles, full, load, prefetch, store, where

# So many entries ahead, a row of x is asked for early, as it is seldom in the cache.
_AHEAD = 96


@loop
def product(
    lanes: Lanes,
    groups: ndarray,
    sums: ndarray,
    factors: ndarray,
    x: ndarray,
    y: ndarray,
    out: ndarray,
    indptr: ndarray,
    indices: ndarray,
    data: ndarray,
) -> None:
    """Set out = a·Ax + b·y in the rows from groups[g] to groups[g + 1], and sums[g] to their column sums of out·y."""
    width, last = len(lanes), indptr[-1] - 1
    a, b = load(factors, 0, lanes), load(factors, width, lanes)
    for group in range(len(sums)):
        summed = full(0.0, lanes)
        for row in range(groups[group], groups[group + 1]):
            around = full(x.dtype.type(0), lanes)
            # Unsigned positions spare the test for a negative index.
            for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
                prefetch(x, indices[np.uint64(min(np.int64(entry) + _AHEAD, last))] * width)
                around += load(x, indices[entry] * width, lanes) * data[entry]
            own = load(y, row * width, lanes)
            result = a * around + b * own
            store(out, row * width, result)
            summed += doubles(result * own)
        store(sums, group * width, summed)


@loop
def scale_and_add(lanes: Lanes, groups: ndarray, sums: ndarray, factors: ndarray, x: ndarray, y: ndarray) -> None:
    """Set y = a·x + b·y in the rows from groups[g] to groups[g + 1], and sums[g] to their column sums of y²."""
    width = len(lanes)
    a, b = load(factors, 0, lanes), load(factors, width, lanes)
    for group in range(len(sums)):
        summed = full(0.0, lanes)
        for row in range(groups[group], groups[group + 1]):
            result = a * load(x, row * width, lanes) + b * load(y, row * width, lanes)
            store(y, row * width, result)
            summed += doubles(result * result)
        store(sums, group * width, summed)


@loop
def tug_of_war(
    lanes: Lanes, rows: ndarray, factor: float, x: ndarray, indptr: ndarray, indices: ndarray, data: ndarray
) -> None:
    """For each of the rows in turn, set x = Ax + factor · (max + min of x over its entries). None may be empty."""
    width = len(lanes)
    for row in rows:
        around = full(x.dtype.type(0), lanes)
        high = low = load(x, indices[indptr[row]] * width, lanes)
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            value = load(x, indices[entry] * width, lanes)
            around += value * data[entry]
            high, low = where(high < value, value, high), where(value < low, value, low)
        store(x, row * width, around + (high + low) * x.dtype.type(factor))


@loop
def group_free_neighborhoods(indptr: ndarray, indices: ndarray, groups: ndarray) -> None:
    """In order, each vertex starts a group with its neighbours, if it has some and all of them, like it, are in -1."""
    n_groups = 0
    for vertex in range(len(groups)):
        first, end = indptr[vertex], indptr[vertex + 1]
        if groups[vertex] >= 0 or first == end:
            continue
        for entry in range(first, end):
            if groups[indices[entry]] >= 0:
                break
        else:
            groups[vertex] = n_groups
            for entry in range(first, end):
                groups[indices[entry]] = n_groups
            n_groups += 1
