"""Exact search under the metrics that no Euclidean search can stand in for."""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import manhattan_distances

from graphssl import progress
from graphssl._utils.arrays import Features
from graphssl._utils.caches import rebuildable
from graphssl._utils.chunks import map_threads, row_chunks
from graphssl.neighbors.exact import ExactIndex
from graphssl.neighbors.lists import MISSING

# Lower than the Euclidean search's limit, because no matrix product does the work.
_MAX_WORK = 2e12


class ScanIndex(ExactIndex):
    """Rows to search under "manhattan", or sets (see `as_sets`) to search under "jaccard"."""

    def __init__(self, data: Features, metric: str) -> None:
        super().__init__(data)
        self.metric = metric

    @rebuildable
    def _members_and_sizes(self) -> tuple[sparse.csr_array, np.ndarray]:
        return self.data.T.tocsr(), np.diff(self.data.indptr)

    def search(self, queries: Features, k: int) -> tuple[np.ndarray, np.ndarray]:
        data, metric = self.data, self.metric
        if self.has_tree:
            return self.search_tree(queries, k, power=1)
        if metric == "jaccard":
            members, sizes = self._members_and_sizes
        n_columns = data.nnz // data.shape[0] if sparse.issparse(data) else data.shape[1]
        if (n_pairs := queries.shape[0] * data.shape[0]) * (n_columns + 10) > _MAX_WORK:
            raise ValueError(
                f"A search under {metric!r} would compare {n_pairs:.1e} pairs of rows on {n_columns} columns, past "
                f"the limit of {_MAX_WORK:.0e} for pairs × (columns + 10). Use 'euclidean' or 'cosine', or find the "
                "neighbours with an approximate index and pass their distances with metric='precomputed'."
            )

        def search(rows: slice) -> tuple[np.ndarray, np.ndarray]:
            asked = queries[rows]
            if metric == "jaccard":
                shared = (asked @ members).toarray()
                distances = 1 - shared / np.maximum(np.diff(asked.indptr)[:, None] + sizes - shared, 1)
            elif sparse.issparse(data):
                distances = manhattan_distances(asked, data)
            else:
                distances = cdist(asked, data, "cityblock")
            bar.update()
            return _smallest(distances, k)

        chunks = row_chunks(queries.shape[0], data.shape[0])
        with progress.bar("Searching neighbours", len(chunks)) as bar:
            indices, distances = zip(*map_threads(search, chunks), strict=True)
        return np.vstack(indices), np.vstack(distances)


def look_up(distances: Features, k: int, skips_diagonal: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The columns of each row's k smallest precomputed distances, and those. A short list is filled with `MISSING`."""
    n_rows = distances.shape[0]
    indices, found = np.full((n_rows, k), MISSING, dtype=np.int32), np.full((n_rows, k), np.inf)
    width = int(np.diff(distances.indptr).mean()) if sparse.issparse(distances) else distances.shape[1]
    for rows in row_chunks(n_rows, width):
        if not sparse.issparse(distances):
            block = distances[rows].astype(np.float64)
            if skips_diagonal:
                np.fill_diagonal(block[:, rows], np.inf)
            indices[rows], found[rows] = _smallest(block, k)
            continue
        entries = distances[rows].tocoo()
        order = np.lexsort((entries.data, entries.row))
        order = order[(entries.row[order] + rows.start != entries.col[order]) | (not skips_diagonal)]
        row = entries.row[order]
        place = np.arange(len(row)) - np.searchsorted(row, row)
        kept, at = order[place < k], (rows.start + row[place < k], place[place < k])
        indices[at], found[at] = entries.col[kept], entries.data[kept]
    indices[np.isinf(found)] = MISSING
    return indices, found


def _smallest(distances: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    nearest = np.sort(np.argpartition(distances, k - 1, axis=1)[:, :k], axis=1)
    order = np.argsort(np.take_along_axis(distances, nearest, axis=1), axis=1, kind="stable")
    nearest = np.take_along_axis(nearest, order, axis=1)
    return nearest.astype(np.int32), np.take_along_axis(distances, nearest, axis=1).astype(np.float64)
