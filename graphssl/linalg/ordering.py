"""Numbering a graph's vertices so that neighbours lie close in memory, where sparse products find them in the cache."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from graphssl._utils.chunks import map_threads
from graphssl.linalg.entries import row_maxima, row_slices

_ROWS_THAT_FIT_THE_CACHE = 20_000
# A vertex's edges of at least this share of its heaviest one are enough to tell which clusters are near.
_HEAVY_SHARE = 0.5
_WINDOW = 512


def local_order(matrix: sparse.csr_array, known: np.ndarray | None = None) -> np.ndarray:
    """An order of a symmetric matrix's rows in which neighbours lie close. It refines a `known` one, if given."""
    n_rows = matrix.shape[0]
    if n_rows <= _ROWS_THAT_FIT_THE_CACHE:
        return np.arange(n_rows, dtype=np.int32)
    order = _clustered(matrix) if known is None else known.copy()
    # Runs of rows with equally many entries let the processor predict where each row ends.
    lengths = np.minimum(np.diff(matrix.indptr), 255).astype(np.uint8)[order[: n_rows - n_rows % _WINDOW]]
    windows = order[: len(lengths)].reshape(-1, _WINDOW)
    windows[:] = np.take_along_axis(windows, np.argsort(lengths.reshape(windows.shape), kind="stable"), axis=1)
    return order


def reordered(matrix: sparse.csr_array, order: np.ndarray) -> sparse.csr_array:
    """The matrix with its rows and its columns in its `local_order`."""
    if len(order) <= _ROWS_THAT_FIT_THE_CACHE:
        return matrix
    position = np.empty(len(order), matrix.indices.dtype)
    position[order] = np.arange(len(order))
    starts = np.zeros_like(matrix.indptr)
    np.cumsum(np.diff(matrix.indptr)[order], out=starts[1:])
    data, indices = np.empty(matrix.nnz, matrix.dtype), np.empty(matrix.nnz, position.dtype)

    def move(rows: slice) -> None:
        part, entries = matrix[order[rows]], slice(starts[rows.start], starts[rows.stop])
        data[entries], indices[entries] = part.data, position.take(part.indices)

    map_threads(move, row_slices(matrix))
    return sparse.csr_array((data, indices, starts), shape=matrix.shape)


def _clustered(matrix: sparse.csr_array) -> np.ndarray:
    """Order a symmetric matrix's rows as the leaves of a hierarchical clustering.

    In each round, every cluster joins the one that it is most tightly linked to (affinity clustering; Bateni and
    others, 2017). Breadth-first orders do not scale to high dimensions, where a few levels hold nearly all vertices.
    """
    links, sizes, groupings = _heavy_links(matrix), np.ones(matrix.shape[0], np.float32), []
    while links.nnz:
        n_groups, group = connected_components(_tightest(links, sizes), connection="weak")
        groupings.append(group)
        source, target = np.repeat(group, np.diff(links.indptr)), group.take(links.indices)
        between = np.flatnonzero(source != target)
        links = sparse.csr_array((links.data[between], (source[between], target[between])), (n_groups, n_groups))
        links, sizes = links + links.T, np.bincount(group, sizes).astype(np.float32)
        links.data /= 2
    order = np.arange(len(sizes), dtype=np.int32)
    for group in groupings[::-1]:
        members = sparse.csc_array((np.ones(len(group), bool), group, np.arange(len(group) + 1, dtype=np.int32)))
        order = members.tocsr()[order].indices
    return order


def _heavy_links(matrix: sparse.csr_array) -> sparse.csr_array:
    def select(rows: slice) -> sparse.csr_array:
        part = abs(matrix[rows]).astype(np.float32)
        lengths = np.diff(part.indptr)
        part.data[part.indices == np.repeat(np.arange(rows.start, rows.stop), lengths)] = 0
        part.data *= part.data >= _HEAVY_SHARE * np.repeat(row_maxima(part.data, part.indptr), lengths)
        part.eliminate_zeros()
        return part.copy()

    return sparse.vstack(map_threads(select, row_slices(matrix)))


def _tightest(links: sparse.csr_array, sizes: np.ndarray) -> sparse.csr_array:
    """A graph with an edge from each cluster to the one whose links to it have the highest mean."""
    means = links.data / sizes.take(links.indices)
    best = np.flatnonzero(means == np.repeat(row_maxima(means, links.indptr), np.diff(links.indptr)))
    has_link = np.diff(links.indptr) > 0
    chosen = np.arange(len(sizes), dtype=np.int32)
    chosen[has_link] = links.indices[best[np.searchsorted(best, links.indptr[:-1][has_link])]]
    return sparse.csr_array((np.ones(len(sizes)), chosen, np.arange(len(sizes) + 1, dtype=np.int32)), links.shape)
