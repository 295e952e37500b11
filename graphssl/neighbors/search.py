"""Neighbour search, run once for each metric on first use and then cached."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from graphssl._utils.arrays import Features, is_dask_array
from graphssl._utils.caches import DropsCaches, rebuildable
from graphssl._utils.parameters import check_choice, check_integer
from graphssl.neighbors.copies import Copies, RowHashes
from graphssl.neighbors.index import Index, wants_exact
from graphssl.neighbors.kept import kept_lists
from graphssl.neighbors.lists import SIMILARITIES, Neighbors
from graphssl.neighbors.metric import VECTOR_METRICS, resolve_metric
from graphssl.neighbors.scan import look_up

SEARCHES = ("auto", "exact", "approximate")
MAX_LIST_ENTRIES = 400_000_000


class NeighborSearch(DropsCaches):
    """The cached neighbours of a data set's rows among themselves, and the kept indexes in which new rows are found.

    A search for k also serves any smaller k. A pickle holds the features and the small parts of the indexes.
    """

    def __init__(self, features: Features, seed: int = 0) -> None:
        self.features = features
        self.seed = seed
        self.reserved = 0
        self._indexes: dict[str, Index] = {}

    @rebuildable
    def derived(self) -> dict[Hashable, Any]:
        return {}

    @property
    def copies(self) -> Copies:
        return self._index("euclidean").copies

    def query(
        self, queries: Features, k: int, metric: str = "euclidean", search: str = "auto", is_kept: bool = True
    ) -> Neighbors:
        """As `nearest_rows` among the features. If the index `is_kept`, no answer depends on the other queries."""
        metric = self._resolved(metric)
        if is_dask_array(queries) and not is_dask_array(self.features):
            raise ValueError(
                "A model fitted in memory takes rows in memory. Use X.map_blocks(clf.predict, drop_axis=1)."
            )
        _require_searchable(self.features, metric, search)
        if metric == "precomputed":
            return Neighbors(*look_up(queries, min(k, queries.shape[1])), metric)
        n_queries = (self.features if is_kept else queries).shape[0]
        is_exact = metric not in VECTOR_METRICS or wants_exact(self.features, n_queries, search)
        return self._index(metric).query(queries, k, is_exact)

    def matching(self, queries: Features) -> np.ndarray:
        """For each query the first row that equals it, or -1."""
        return self._hashes.matching(queries)

    def neighbors(self, k: int, metric: str = "euclidean", search: str = "auto") -> Neighbors:
        check_integer("n_neighbors", k)
        metric = self._resolved(metric)
        check_choice("search", search, SEARCHES)
        n_rows = self.features.shape[0]
        if n_rows < 2:
            raise ValueError("A graph needs at least two rows, but there is only one sample.")
        k = min(k, n_rows - 1)
        if n_rows * k > MAX_LIST_ENTRIES:
            raise ValueError(
                f"{k:,} neighbours for each of {n_rows:,} rows is past the limit of {MAX_LIST_ENTRIES:,} in all. "
                "Ask for fewer neighbours, or fit on a sample of the rows and predict the rest."
            )
        _require_searchable(self.features, metric, search)
        if metric == "precomputed" and (sparse.issparse(self.features) or not self._has_copies()):
            return Neighbors(*look_up(self.features, k, skips_diagonal=True), metric)
        is_exact = metric not in VECTOR_METRICS or wants_exact(self.features, n_rows, search)
        found = self._found.get((metric, is_exact))
        if found is None or found.depth < k:
            depth = max(k, min(self.reserved, MAX_LIST_ENTRIES // n_rows))
            found = self._found[metric, is_exact] = _Lists(self._index(metric), depth, is_exact)
        return found.neighbors(k)

    @rebuildable
    def _found(self) -> dict[tuple[str, bool], "_Lists"]:
        return {}

    @rebuildable
    def _hashes(self) -> RowHashes:
        return RowHashes(self.features)

    @rebuildable
    def _auto_metric(self) -> str:
        return resolve_metric("auto", self.features)

    def _resolved(self, metric: str) -> str:
        return self._auto_metric if metric == "auto" else resolve_metric(metric, self.features)

    def _index(self, metric: str) -> Index:
        # Only under these metrics does an index change the rows, so the others share the groups of equal rows.
        plain = None if metric in ("euclidean", *SIMILARITIES) else self._index("euclidean")
        return self._indexes.setdefault(metric, Index(self.features, metric, self.seed, plain))

    def _has_copies(self) -> bool:
        """Whether dense precomputed distances have repeated rows, and no gaps, so that each has a full list."""
        return self.copies.exist and bool(np.isfinite(self.features.max()))


def nearest_rows(
    queries: Features, data: Features, k: int, metric: str = "euclidean", search: str = "auto", seed: int = 0
) -> Neighbors:
    """Find each query's k nearest rows of `data`. A query that is itself a row of `data` finds itself.

    The result is not cached. For the neighbours of a data set's rows among themselves, use `Samples.neighbors`.

    Args:
        queries: The rows whose neighbours are wanted, as a dense or CSR array of floats.
        data: The rows to search among, with the same columns.
        k: The number of neighbours. If `data` has fewer rows, all of them are listed.
        metric: "euclidean", "cosine", "manhattan", "jaccard", or "auto" to choose as `resolve_metric` does for `data`.
            With "precomputed", each query holds its distances from the rows of `data`.
        search: "exact", "approximate" or "auto". "auto" is exact up to 8 dense columns, or while queries × rows is at
            most 15,000².
        seed: The seed of the approximate search.

    Returns:
        One list for each query, whose indices are positions in `data`.

    Examples:
        >>> import numpy as np
        >>> from graphssl.plugin.toolkit import nearest_rows
        >>> found = nearest_rows(np.array([[4.0]]), np.array([[0.0], [5.0], [7.0]]), k=2)
        >>> found.indices.tolist(), found.distances.tolist()
        ([[1, 2]], [[1.0, 3.0]])
    """
    return NeighborSearch(data, seed).query(queries, k, metric, search, is_kept=False)


def _require_searchable(data: Features, metric: str, search: str) -> None:
    if metric not in VECTOR_METRICS and (is_dask_array(data) or search == "approximate"):
        raise ValueError(f"The metric {metric!r} has only an exact search, of features in memory.")


class _Lists:
    """A search over an index's distinct rows, from which the lists of all rows are made."""

    def __init__(self, index: Index, depth: int, is_exact: bool) -> None:
        if index.n_usable < 2:
            raise ValueError(
                f"Fewer than two rows have a value other than zero, so {index.metric} cannot compare them."
            )
        self.index, self.depth = index, depth
        n_distinct = len(index.copies.first)
        k = min(depth, n_distinct - 1)
        settings = index.metric, is_exact, index.seed
        found = kept_lists(index.features, settings, (n_distinct, k), partial(index.among_distinct, k, is_exact))
        self.indices, self.distances, self.recall, self.order = found
        self.indices.flags.writeable = self.distances.flags.writeable = False

    def neighbors(self, k: int) -> Neighbors:
        index, n_rows = self.index, self.index.features.shape[0]
        k = min(k, index.n_usable - 1)
        indices, distances = self.indices[:, :k], self.distances[:, :k]
        if index.copies.exist:
            indices, distances = index.copies.expand(indices, distances, k)
        if index.usable is not None:
            # All-zero rows list the rows after them, at the distance that marks an entry as unrelated.
            all_indices = ((np.arange(n_rows)[:, None] + np.arange(1, k + 1)) % n_rows).astype(np.int32)
            all_distances = np.ones(all_indices.shape)
            all_indices[index.usable], all_distances[index.usable] = index.usable[indices], distances
            indices, distances = all_indices, all_distances
        order = self.order if len(self.indices) == n_rows else None
        return Neighbors(indices, distances, index.metric, self.recall, _order=order)
