"""Which labels each trial may see, and which rows score it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from graphssl._utils.parameters import check_integer
from graphssl.io.store.keys import digest
from graphssl.models.held_out import stratified_folds
from graphssl.tasks import Labels, Losses


@dataclass(frozen=True, eq=False)
class Split:
    """The known labels, and the rows whose label a trial has to predict.

    Attributes:
        labels: The label of every row that has one, hidden or not. A hidden row may have a class or a tag that no
            visible row has.
        hidden: The positions of the rows to predict.
        label_count: The number of labels if this split is for a learning curve, or None if it is for the table.
    """

    labels: Labels
    hidden: np.ndarray
    label_count: int | None = None

    @property
    def visible(self) -> Labels:
        """All that a trial may learn from."""
        return self.labels.hide(self.hidden)

    @cached_property
    def key(self) -> str:
        return digest(*self.labels.key, self.hidden)

    def guess(self) -> np.ndarray:
        """The prediction that gives every row the same value."""
        return np.broadcast_to(self.labels.task.guess(self.visible.known), self.labels.values.shape)

    def score(self, predicted: np.ndarray) -> Losses:
        return self.labels.task.losses(predicted[self.hidden], self.labels.values[self.hidden])


def fold_splits(labels: Labels, n_folds: int, n_repeats: int, seed: int) -> list[Split]:
    folds = stratified_folds(labels.codes, n_folds, n_repeats, seed)
    if not folds:
        raise ValueError(
            "Comparing hides some labels to test on, but each class has only one. "
            "Label at least two rows of a class, or pass `truth`."
        )
    return [Split(labels, hidden) for hidden in folds]


def truth_split(given: Labels, truth: Labels) -> Split:
    """The given labels are visible, also where truth disagrees, and the other rows are scored."""
    scored = np.flatnonzero(truth.is_known & ~given.is_known)
    if not len(scored):
        raise ValueError(
            "truth gives the label of no row that y leaves unlabelled, so there is nothing to score. "
            "Hide some labels in y, or leave truth out."
        )
    return Split(given.completed_by(truth), scored)


def curve_splits(truth: Labels, label_counts: Sequence[int], n_repeats: int, seed: int) -> list[Split]:
    """Draw labels from `truth`: one of each class, and the rest in proportion. A larger draw includes the smaller."""
    codes, known = truth.codes, np.flatnonzero(truth.is_known)
    sizes = np.bincount(codes[known])
    for label_count in label_counts:
        check_integer("Each of label_counts", label_count, minimum=int(np.count_nonzero(sizes)))
        if label_count >= len(known):
            raise ValueError(f"{label_count:,} labels leave none of truth's {len(known):,} rows to score.")

    rng, splits = np.random.default_rng(seed), []
    for _ in range(n_repeats):
        rows = rng.permutation(known)
        rank = pd.Series(rows).groupby(codes[rows]).cumcount().to_numpy()
        turn = np.where(rank == 0, 0, (rank + 0.5) / sizes[codes[rows]])
        rows = rows[np.argsort(turn, kind="stable")]
        splits += [Split(truth, np.sort(rows[n:]), int(n)) for n in sorted(set(label_counts))]
    return splits
