"""The loops of the .ll files in numpy and scipy, with the same names and arguments. Those files say what each does."""

import numpy as np
from numpy import ndarray
from scipy import sparse
from scipy.spatial.distance import cdist

from graphssl._utils.chunks import row_chunks

GROUP_BITS = 10
"""`product` and `scale_and_add` give a row of sums for each 2^GROUP_BITS rows."""


def product(
    start: int,
    stop: int,
    sums: ndarray,
    factors: ndarray,
    x: ndarray,
    y: ndarray,
    out: ndarray,
    indptr: ndarray,
    indices: ndarray,
    data: ndarray,
) -> None:
    first, end = indptr[start], indptr[stop]
    part = data[first:end], indices[first:end], indptr[start : stop + 1] - first
    result = sparse.csr_array(part, shape=(stop - start, len(x))) @ x
    result *= factors[0]
    result += factors[1] * y[start:stop]
    # Sum before writing to out, which may be the same array as y.
    _sum_groups(result * y[start:stop], start, sums)
    out[start:stop] = result


def scale_and_add(start: int, stop: int, sums: ndarray, factors: ndarray, x: ndarray, y: ndarray) -> None:
    x, y = x[start:stop], y[start:stop]
    np.add(factors[0] * x, factors[1] * y, out=y)
    _sum_groups(y * y, start, sums)


def _sum_groups(terms: ndarray, start: int, sums: ndarray) -> None:
    starts = np.arange(0, len(terms), 1 << GROUP_BITS)
    sums[start >> GROUP_BITS :][: len(starts)] = np.add.reduceat(terms, starts, dtype=np.float64)


def squared_distances(
    n_pairs: int, n_candidates: int, n_columns: int, queries: ndarray, data: ndarray, candidates: ndarray, out: ndarray
) -> None:
    if not n_pairs:
        return
    candidates = candidates.reshape(-1, n_candidates)
    for rows in row_chunks(n_pairs // n_candidates, n_candidates * n_columns, 1 << 18):
        differences = data[candidates[rows]]
        differences -= queries[rows, None]
        out[rows] = np.einsum("ijk,ijk->ij", differences, differences, dtype=np.float64)


def keep_nearest(
    n_cells: int,
    n_columns: int,
    count: int,
    first_row: int,
    queries: ndarray,
    askers: ndarray,
    asker_starts: ndarray,
    points: ndarray,
    members: ndarray,
    member_starts: ndarray,
    panel: ndarray,
    distances: ndarray,
    rows: ndarray,
) -> None:
    for cell in np.flatnonzero(np.diff(asker_starts[: n_cells + 1])).tolist():
        asking = askers[asker_starts[cell] : asker_starts[cell + 1]]
        inside = members[member_starts[cell] : member_starts[cell + 1]]
        # In short runs, most lists do not change and need no sorting.
        for run in row_chunks(len(inside), 1, max(256, count)):
            with np.errstate(over="ignore"):
                found = cdist(queries[asking], points[inside[run]], "sqeuclidean").astype(distances.dtype)
            is_changed = found.min(axis=1) < distances[asking, count - 1]
            changed, found = asking[is_changed], found[is_changed]
            offered = np.broadcast_to(inside[run] + first_row, found.shape)
            found, offered = np.hstack([distances[changed, :count], found]), np.hstack([rows[changed, :count], offered])
            kept = np.argsort(found, axis=1, kind="stable")[:, :count]
            distances[changed, :count] = np.take_along_axis(found, kept, axis=1)
            rows[changed, :count] = np.take_along_axis(offered, kept, axis=1)


def group_free_neighborhoods(n_vertices: int, indptr: ndarray, indices: ndarray, groups: ndarray) -> None:
    # Each choice depends on those before it, so this stays a loop. Memory views index much faster than arrays do.
    starts, columns, group_of = indptr.data, indices.data, groups.data
    n_groups = 0
    for vertex in range(n_vertices):
        if group_of[vertex] >= 0:
            continue
        neighbors = columns[starts[vertex] : starts[vertex + 1]]
        if neighbors and all(group_of[neighbor] < 0 for neighbor in neighbors):
            for member in (vertex, *neighbors):
                group_of[member] = n_groups
            n_groups += 1


def tug_of_war(
    n_rows: int, rows: ndarray, factor: ndarray, x: ndarray, indptr: ndarray, indices: ndarray, data: ndarray
) -> None:
    # Each row reads the new values of those before it, so this stays a loop.
    for row in rows[:n_rows].tolist():
        entries = slice(indptr[row], indptr[row + 1])
        around = x[indices[entries]]
        x[row] = data[entries] @ around + factor[0] * (around.max(axis=0) + around.min(axis=0))
