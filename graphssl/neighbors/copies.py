"""Repeated rows. The search sees each distinct row once, or copies would list only each other and be disconnected."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from graphssl._utils.arrays import Features, in_format_of, is_dask_array
from graphssl._utils.chunks import map_threads, row_chunks


@dataclass(frozen=True)
class Copies:
    """The groups of equal rows in a data set. A row without copies is a group of one.

    Get one from `Samples.copies` or `Copies.find`. Each argument becomes an attribute.

    Args:
        group: The number of each row's group.
        first: The position of each group's first row.

    Examples:
        >>> import numpy as np
        >>> from graphssl.plugin.toolkit import Copies
        >>> copies = Copies.find(np.array([[5.0], [7.0], [5.0]]))
        >>> copies.group.tolist(), copies.first.tolist()
        ([0, 1, 0], [0, 1])
        >>> copies.average(np.array([1.0, 9.0, 3.0])).tolist()
        [2.0, 9.0, 2.0]
    """

    group: np.ndarray
    first: np.ndarray

    @classmethod
    def find(cls, features: Features) -> "Copies":
        """Find the groups of equal rows.

        Args:
            features: A dense, CSR or Dask array of floats.
        """
        hashes = _row_hashes(features) if is_dask_array(features) else _distinguishing_hashes(features)
        if np.diff(np.sort(hashes)).all():
            return cls(*[np.arange(len(hashes))] * 2)
        hashes = pd.factorize(hashes)[0]
        leader = np.unique(hashes, return_index=True)[1][hashes]
        suspects = np.flatnonzero(leader != np.arange(len(leader)))
        for chunk in row_chunks(len(suspects), features.shape[1], 1 << 23):
            rows = suspects[chunk]
            collided = rows[np.asarray((features[rows] != features[leader[rows]]).sum(axis=1)) > 0]
            leader[collided] = collided
        first, group = np.unique(leader, return_inverse=True)
        return cls(group, first)

    @property
    def exist(self) -> bool:
        """Whether any row is repeated."""
        return len(self.first) < len(self.group)

    def equalize(self, points: Features) -> Features:
        """Give every row the values of its group's first row.

        A matrix product can round equal rows differently, and a search would then no longer see them as copies.

        Args:
            points: A transformation of the features, one row for each original row.
        """
        return points[self.first[self.group]] if self.exist else points

    def average(self, values: np.ndarray) -> np.ndarray:
        """Give each row the mean of its group's values.

        Args:
            values: An array with one entry, or one row, for each row of the data.
        """
        if not self.exist:
            return values
        members = sparse.csr_array((1 / np.bincount(self.group)[self.group], (self.group, np.arange(len(values)))))
        return (members @ values)[self.group]

    def expand(self, indices: np.ndarray, distances: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Turn neighbour lists of groups into neighbour lists of rows.

        A group of up to k/3 rows is listed whole, as in a plain search. A larger group takes a third of the places in
        its own rows' lists, and one place in other rows' lists.

        Args:
            indices: Each group's nearest other groups, nearest first.
            distances: The distances to those groups.
            k: The number of neighbours to list for each row.

        Returns:
            The indices and the distances, both of shape (rows, k).
        """
        n_groups = len(self.first)
        sizes = np.bincount(self.group)
        groups = np.hstack([np.arange(n_groups)[:, None], indices[:, :k]])
        distances = np.hstack([np.zeros((n_groups, 1)), distances[:, :k]])

        small = max(1, k // 3)
        available = sizes[groups]
        available[:, 0] -= 1
        places = np.where(available <= small, available, 1)
        places[:, 0] = np.minimum(available[:, 0], small)
        places = _take_in_order(places, k)
        places += _take_in_order(available - places, k - places.sum(axis=1, keepdims=True))

        counts = places.ravel()
        listed = np.repeat(groups.ravel(), counts).reshape(n_groups, k)[self.group]
        copy_number = np.arange(n_groups * k) - np.repeat(np.cumsum(counts) - counts, counts)
        copy_number = copy_number.reshape(n_groups, k)[self.group]
        members = np.argsort(self.group, kind="stable")
        starts = np.cumsum(sizes) - sizes
        own_number = np.argsort(members) - starts[self.group]
        copy_number += (listed == self.group[:, None]) & (copy_number >= own_number[:, None])
        row_distances = np.repeat(distances.ravel(), counts).reshape(n_groups, k)[self.group]
        return members[starts[listed] + copy_number].astype(np.int32), row_distances


class RowHashes:
    """The sorted hashes of some rows, to look other rows up in."""

    def __init__(self, features: Features) -> None:
        self._features = features
        self._hashes, self._first = np.unique(_row_hashes(features), return_index=True)

    def matching(self, queries: Features) -> np.ndarray:
        """For each query the first row that equals it, or -1."""
        features = self._features
        queries = in_format_of(features, queries)
        hashes = _row_hashes(queries.astype(features.dtype))
        places = np.minimum(np.searchsorted(self._hashes, hashes), len(self._hashes) - 1)
        matches = np.where(self._hashes[places] == hashes, self._first[places], -1)
        found = np.flatnonzero(matches >= 0)
        for chunk in row_chunks(len(found), features.shape[1], 1 << 23):
            rows = found[chunk]
            matches[rows[np.asarray((features[matches[rows]] != queries[rows]).sum(axis=1)) > 0]] = -1
        return matches


def _take_in_order(counts: np.ndarray, total: np.ndarray | int) -> np.ndarray:
    """Cut each row of counts where its running sum reaches the total."""
    return np.clip(total - (np.cumsum(counts, axis=1) - counts), 0, counts)


def _distinguishing_hashes(features: Features) -> np.ndarray:
    """Hash wide rows by their middle 64 columns, and hash in full only the rows whose short hashes collide."""
    middle = features.shape[1] // 2
    if sparse.issparse(features) or middle < 100:
        return _row_hashes(features)
    hashes = _row_hashes(features[:, middle - 32 : middle + 32])
    alike = np.flatnonzero(pd.Series(hashes).duplicated(keep=False))
    for chunk in row_chunks(len(alike), features.shape[1], 1 << 22):
        hashes[alike[chunk]] = _row_hashes(features[alike[chunk]])
    return hashes


def _row_hashes(features: Features) -> np.ndarray:
    if is_dask_array(features):
        return features.map_blocks(_row_hashes, drop_axis=1, meta=np.empty(0, np.uint64)).compute()
    multipliers = np.random.default_rng(0).integers(1 << 64, size=features.shape[1], dtype=np.uint64) | 1

    def bits(values: np.ndarray) -> np.ndarray:
        # Adding zero makes -0.0 into 0.0. Swapping the bytes moves a round number's few set bits to the low end.
        return (values + 0).byteswap(inplace=True).view(f"u{values.itemsize}")

    if sparse.issparse(features):
        values = bits(features.data).astype(np.uint64)
        return sparse.csr_array((values, features.indices, features.indptr), features.shape) @ multipliers
    return np.concatenate(
        map_threads(
            lambda rows: bits(features[rows]) @ multipliers,
            row_chunks(len(features), features.shape[1], 1 << 17),
        )
    )
