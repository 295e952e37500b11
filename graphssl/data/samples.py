"""The rows and labels, in the form that builders and solvers read."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from graphssl._utils.arrays import Features
from graphssl._utils.caches import DropsCaches, Once, rebuildable
from graphssl.data.distances import check_distances
from graphssl.data.features import check_features, require_same_order
from graphssl.neighbors import Neighbors, NeighborSearch
from graphssl.neighbors.copies import Copies
from graphssl.tasks import UNLABELED, Labels, TaskName, read_classes

MAX_SCORES = 300_000_000


class Shares(NamedTuple):
    """The mean and standard deviation of each class's share of all rows. The means sum to one."""

    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def as_sure_as(cls, mean: np.ndarray, n_labels: np.ndarray | float) -> "Shares":
        """Shares that are as uncertain as if they had been counted among this many random labels."""
        return cls(mean, np.sqrt(mean * (1 - mean) / n_labels))


class Targets(NamedTuple):
    """The known targets, as a solver sees them.

    Attributes:
        task: "classes", "numbers" or "tags".
        values: An array of shape (rows, outputs), which is zero where the target is unknown. Classes are one-hot.
            Numbers are one column, with a mean of zero and a standard deviation of one over all the labels. Tags
            are a column each: 1 or 0, minus the tag's share of the labelled rows.
        is_known: Whether each row's target is known.
    """

    task: TaskName
    values: np.ndarray
    is_known: np.ndarray


@dataclass(frozen=True, eq=False)
class Samples(DropsCaches):
    """The features and labels that a builder or solver gets, with a cached neighbour search.

    The object is immutable, and each argument becomes an attribute. Use `Samples.from_data` to make one from a user's
    data. Rows × classes may be at most 300 million.

    Args:
        features: A float array or CSR array of shape (rows, columns), or None if the user gave only a graph. A builder
            with `accepts_dask` may get a Dask array.
        codes: Each row's class, counted from 0, or -1 for an unlabelled row.
        n_classes: The number of classes.
        seed: The seed for every random choice, so that a run can be repeated.
        shares: For a solver with `needs_shares`, the `mean` and the `deviation` of each class's share of all rows. It
            is None unless a classifier or `propagate` has set it.
        row_counts: The number of the user's rows that each row stands for. It is 1, unless copies have been merged.
        task: What is predicted: "classes", "numbers" or "tags".
        values: For numbers and tags, the targets, with a column for each output. `codes` is then 0 for a labelled row,
            and `n_classes` is the number of outputs. Read them through `targets`.

    Examples:
        >>> import graphssl
        >>> samples = graphssl.Samples.from_data([[0], [1], [5], [7]], ["cat", None, None, "dog"])
        >>> samples.codes.tolist(), samples.labeled.tolist()
        ([0, -1, -1, 1], [0, 3])
        >>> samples.neighbors(1).indices.tolist()
        [[1], [0], [3], [2]]
        >>> samples.hide([3]).codes.tolist()
        [0, -1, -1, -1]
    """

    features: Features
    codes: np.ndarray
    n_classes: int
    seed: int = 0
    _search: NeighborSearch = field(default=None, repr=False)  # type: ignore[assignment]
    shares: Shares | None = field(default=None, repr=False, kw_only=True)
    row_counts: np.ndarray = field(default=None, repr=False, kw_only=True)  # type: ignore[arg-type]
    task: TaskName = field(default="classes", kw_only=True)
    values: np.ndarray | None = field(default=None, repr=False, kw_only=True)

    def __post_init__(self) -> None:
        if self.features is not None and self.features.shape[0] != len(self.codes):
            raise ValueError(
                f"X has {self.features.shape[0]} rows but y has {len(self.codes)}: inconsistent numbers of "
                "samples. y needs an entry for every row, left blank where the row is unlabelled."
            )
        if self.n_rows * self.n_classes > MAX_SCORES:
            raise ValueError(
                f"{self.n_classes:,} {self.task} for {self.n_rows:,} rows is past the limit of {MAX_SCORES:,} scores. "
                "Check that y holds classes and not ids, merge classes, or fit on a sample and predict the rest."
            )
        if not isinstance(self.codes, np.ndarray) or self.codes.flags.writeable:
            object.__setattr__(self, "codes", np.array(self.codes))
            self.codes.flags.writeable = False
        if self.values is not None and self.values.any(where=(self.codes == UNLABELED)[:, None]):
            # A label that is hidden must not be readable.
            object.__setattr__(self, "values", np.where((self.codes != UNLABELED)[:, None], self.values, 0.0))
        if self.row_counts is None:
            object.__setattr__(self, "row_counts", np.ones(self.n_rows, dtype=np.int32))
        if self._search is None:
            object.__setattr__(self, "_search", NeighborSearch(self.features, self.seed))

    @classmethod
    def from_data(
        cls, X: Any, y: Any = None, unlabeled: Any = "auto", random_state: Any = 0, *, precomputed: bool = False
    ) -> "Samples":
        """Check a user's features, and encode the labels. Classes get their codes in sorted order.

        Args:
            X: The features: an array, a sparse matrix, a DataFrame or a Dask array of finite numbers.
            y: One label for each row, with None, NaN or empty text for an unlabelled row. Without it, no row has a
                label.
            unlabeled: Another value that marks an unlabelled row. "auto" takes -1 or -100 as that marker, unless the
                classes are -1 and +1. With None, only blanks are unlabelled.
            random_state: An integer, a numpy `RandomState` or `Generator`, or None. It gives `seed`.
            precomputed: Whether X is the square matrix of the distances between the rows, for a builder with
                `metric="precomputed"`.

        Raises:
            ValueError: The features are not finite numbers, or the labels are not those of two or more classes.
        """
        require_same_order(X, y=y)
        features = check_distances(X) if precomputed else check_features(X)
        if y is None:
            return cls(features, np.full(features.shape[0], UNLABELED), 0, as_seed(random_state))
        return samples_of(features, read_classes(y, unlabeled), as_seed(random_state))

    @property
    def n_rows(self) -> int:
        """The number of rows, labelled or not."""
        return len(self.codes)

    @rebuildable
    def labeled(self) -> np.ndarray:
        """The positions of the labelled rows."""
        return np.flatnonzero(self.codes != UNLABELED)

    @rebuildable
    def unlabeled(self) -> np.ndarray:
        """The positions of the unlabelled rows."""
        return np.flatnonzero(self.codes == UNLABELED)

    @property
    def targets(self) -> Targets:
        """The `task`, a new array of the `values` of shape (rows, outputs), and which rows are known, `is_known`."""
        values = self.one_hot() if self.values is None else self.values.copy()
        return Targets(self.task, values, self.codes != UNLABELED)

    @property
    def class_counts(self) -> np.ndarray:
        """The number of labels of each class."""
        return np.bincount(self.codes[self.labeled], minlength=self.n_classes)

    def one_hot(self) -> np.ndarray:
        """Return a new array of shape (rows, classes), with 1 at each labelled row's class and 0 elsewhere."""
        targets = np.zeros((self.n_rows, self.n_classes))
        targets[self.labeled, self.codes[self.labeled]] = 1
        return targets

    def centered_labels(self, rows: np.ndarray | None = None) -> np.ndarray:
        """Return one-hot labels minus 1/classes, so that each row sums to zero. Numbers and tags are as in `targets`.

        Args:
            rows: The positions of some labelled rows. By default, all labelled rows.
        """
        rows = self.labeled if rows is None else rows
        if self.values is not None:
            return self.values[rows]
        return np.eye(self.n_classes)[self.codes[rows]] - 1 / self.n_classes

    @property
    def copies(self) -> Copies:
        """The groups of equal rows, found on first use. Without features, no two rows are equal."""
        return Copies(*[np.arange(self.n_rows)] * 2) if self.features is None else self._search.copies

    def neighbors(self, k: int, metric: str = "euclidean", search: str = "auto") -> Neighbors:
        """Find each row's k nearest other rows.

        The search is cached, and a smaller k reuses it, so ask for the largest k first. A row with many copies takes
        only a third of the places in its copies' lists and one place in other lists, so that the copies stay joined to
        the rest. Rows × k may be at most 400 million.

        Args:
            k: The number of neighbours. If there are fewer other rows, all of them are listed.
            metric: "euclidean", "cosine", "manhattan", "jaccard", or "auto" to choose as `resolve_metric` does. With
                "precomputed" the features are distances, and -1 fills the list of a row that has too few.
            search: "exact", "approximate" or "auto". "auto" is exact up to 15,000 rows or up to 8 dense columns.
        """
        if self.features is None:
            raise ValueError("A neighbour search needs features. Pass X.")
        return self._search.neighbors(k, metric, search)

    def nearest(self, queries: Features, k: int, metric: str = "euclidean") -> Neighbors:
        """Find the k nearest of these rows for each new row. The index is built once, and kept.

        Args:
            queries: The new rows, with the same columns.
            k: The number of neighbours.
            metric: A metric, as in `neighbors`. With "precomputed", a query holds its distances from these rows.
        """
        return self._search.query(queries, k, metric)

    def matching(self, queries: Features) -> np.ndarray:
        """Return the position of the first row that equals each new row, or -1 where there is none.

        Args:
            queries: The new rows, in the format of the features.
        """
        return self._search.matching(queries)

    def cached(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        """Return `compute()`, which is called only once for these rows, whatever their labels.

        It lets a builder that uses labels do its other work once, and not again in every fold.

        Args:
            key: What tells this work from any other, such as the plugin's name and the parameters that matter.
            compute: A function that must not read the labels.
        """
        return self._search.derived.setdefault(key, Once())(compute)

    def reserve_neighbors(self, k: int) -> None:
        """Make the next search find at least k neighbours, so that it also serves a later, larger request.

        Args:
            k: The largest number of neighbours that will be asked for.
        """
        self._search.reserved = max(self._search.reserved, k)

    def hide(self, rows: np.ndarray) -> "Samples":
        """Return the same samples with some labels removed. The neighbour search is shared.

        Args:
            rows: The positions of the rows that become unlabelled.
        """
        codes = self.codes.copy()
        codes[rows] = UNLABELED
        return replace(self, codes=codes)

    def without_labels(self) -> "Samples":
        """Return the same rows with no labels. The neighbour search is shared."""
        return self.hide(self.labeled)

    def with_labels(self, codes: np.ndarray, n_classes: int) -> "Samples":
        """Return the same rows with other labels. The neighbour search is shared.

        Args:
            codes: Each row's class, counted from 0, or -1 for an unlabelled row.
            n_classes: The number of classes.
        """
        return replace(self, codes=codes, n_classes=n_classes, shares=None, task="classes", values=None)

    def with_targets_of(self, other: "Samples") -> "Samples":
        """Return the same rows with the labels of other samples, of any task. The neighbour search is shared.

        Args:
            other: Samples with as many rows.
        """
        targets: dict[str, Any] = {name: getattr(other, name) for name in ("codes", "n_classes", "task", "values")}
        return replace(self, shares=None, **targets)

    def with_features(self, features: Features) -> "Samples":
        """Return the same labels with other features, and a new neighbour search.

        Args:
            features: A float array or CSR array with the same number of rows. Its values are not checked.
        """
        return replace(self, features=features, _search=NeighborSearch(features, self.seed))

    def mapped_to(self, points: Features) -> "Samples":
        """Return the same labels with transformed features, and a new neighbour search.

        Unlike `with_features`, it keeps equal rows exactly equal, even if the transformation rounded them differently.

        Args:
            points: The transformed features, one row for each original row.
        """
        return self.with_features(self.copies.equalize(points))

    def take(self, rows: np.ndarray) -> "Samples":
        """Return a subset of the rows, with a new neighbour search.

        Args:
            rows: The positions of the rows to keep, in the order wanted.
        """
        features = None if self.features is None else self.features[rows]
        parts = {"codes": self.codes, "row_counts": self.row_counts, "values": self.values}
        taken: dict[str, Any] = {name: part[rows] for name, part in parts.items() if part is not None}
        return replace(self, features=features, _search=NeighborSearch(features, self.seed), **taken)


def samples_of(features: Features, labels: Labels, seed: int = 0) -> Samples:
    """Rows with labels of any task, as solvers read them."""
    known = labels.task.targets(labels.known)
    if known is None:
        return Samples(features, labels.codes, len(labels.task.names), seed)
    # The size is checked before the array is made.
    samples = Samples(features, labels.codes, known.shape[1], seed, task=labels.task.name)
    values = np.zeros((len(labels), known.shape[1]))
    values[labels.is_known] = known
    return replace(samples, values=values)


def as_seed(random_state: Any) -> int:
    """One integer from any of scikit-learn's forms of `random_state`, or from a numpy Generator."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31 - 1))
    generator = check_random_state(random_state)
    return int(random_state if isinstance(random_state, Integral) else generator.randint(2**31 - 1))
