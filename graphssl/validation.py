"""Cross-validation on partly labelled data, for scikit-learn's searches and for plugins that tune themselves."""

from collections.abc import Iterator
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator

from graphssl._utils.parameters import check_choice
from graphssl.data.samples import as_seed
from graphssl.models.held_out import Fold, HeldOut, hold_out, stratified_folds
from graphssl.tasks import UNLABELED
from graphssl.tasks.cells import as_label_array, distinct_labels, is_unlabeled
from graphssl.tasks.classes import encode_labels
from graphssl.tasks.tag_forms import read_tags
from graphssl.tasks.target_kinds import are_measurements

__all__ = ["Fold", "HeldOut", "LabeledKFold", "hold_out", "stratified_folds"]

TASKS = ("auto", "classes", "numbers", "tags")


class LabeledKFold(BaseCrossValidator):
    """A k-fold splitter for scikit-learn that tests on labelled rows only.

    Every training set holds all the unlabelled rows. Classes are stratified, and each keeps a label in every training
    set. Numbers and tags are shuffled. Unlike scikit-learn's own splitters, this one accepts None and NaN in `y`. Pass
    it as `cv` to `GridSearchCV` or `cross_val_score`.

    Args:
        n_splits: The number of folds.
        unlabeled: The value in `y` that marks an unlabelled row, besides None, NaN and empty text, which always do.
            With "auto" it is -1 or -100, unless the classes are -1 and +1. With None there is no such value. Among
            numbers there is none.
        random_state: The seed of all random choices: an integer, a numpy generator, or None for a new seed each time.
        task: "classes", "numbers", "tags", or "auto" to tell them apart by `y`, as `compare` does. Whole numbers that
            may be either classes or amounts are split as numbers.

    Examples:
        >>> from graphssl import LabeledKFold
        >>> X, y = [[0], [1], [2], [5], [6], [7]], ["a", "a", None, "b", "b", None]
        >>> [(len(train), len(test)) for train, test in LabeledKFold(n_splits=2).split(X, y)]
        [(4, 2), (4, 2)]
    """

    def __init__(
        self, n_splits: int = 5, unlabeled: Any = "auto", random_state: Any = 0, *, task: str = "auto"
    ) -> None:
        self.n_splits = n_splits
        self.unlabeled = unlabeled
        self.random_state = random_state
        self.task = task

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds.

        Args:
            X: Ignored.
            y: Ignored.
            groups: Ignored.
        """
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the positions of the training rows and of the test rows, for each fold.

        Args:
            X: Ignored, since `y` gives the number of rows.
            y: A label or a blank for each row. It is required.
            groups: Ignored.

        Raises:
            ValueError: If fewer than `n_splits` labels can be held out. A class's only label cannot be.
        """
        codes = self._strata(y)
        folds = stratified_folds(codes, self.n_splits, seed=as_seed(self.random_state))
        if len(folds) < self.n_splits:
            raise ValueError(
                f"n_splits={self.n_splits} is more than the {len(folds)} labels that can be hidden. "
                "A class's only label cannot be."
            )
        for hidden in folds:
            yield np.delete(np.arange(len(codes)), hidden), hidden

    def _strata(self, y: Any) -> np.ndarray:
        """Each row's class code, or 0 for a number or tags, and -1 where it is unlabelled."""
        check_choice("task", self.task, TASKS)
        if self.task in ("auto", "tags"):
            sets, tags = read_tags(y, self.unlabeled, is_declared=self.task == "tags")
            if tags is not None:
                return np.where(pd.notna(np.asarray(sets)), 0, UNLABELED)
        if (numbers_or_classes(y, self.unlabeled)[0] if self.task == "auto" else self.task) == "numbers":
            # Builders import this module, and need no regressor.
            from graphssl.tasks.numbers import read_numbers

            return np.where(np.isnan(read_numbers(y)), UNLABELED, 0)
        return encode_labels(y, self.unlabeled, are_classes=self.task == "classes")[0]


def numbers_or_classes(y: Any, unlabeled: Any) -> tuple[str, str | None]:
    """The task of labels that are not tags. If they may be either, it is "numbers", and a phrase says what they hold.

    Fractions are numbers. Whole numbers are judged as on the command line, unless a marker such as -1 takes the place
    of blanks, as it does only among classes.
    """
    from graphssl.tables.task_signs import Doubt, read_signs

    if isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
        return "classes", None
    positions, values = distinct_labels(as_label_array(y))
    counts = zip(values, np.bincount(positions[positions >= 0]).tolist(), strict=True)
    given = {value: count for value, count in counts if not is_unlabeled(value, None)}
    if not all(isinstance(value, Real) and not isinstance(value, bool) for value in given):
        is_text_of_amounts = are_measurements(list(given), np.array(list(given.values())))
        return ("numbers", "text that looks like numbers") if is_text_of_amounts else ("classes", None)
    is_auto = isinstance(unlabeled, str) and unlabeled == "auto"
    markers = given.keys() & ({-1, -100} if is_auto else {unlabeled})
    if not all(float(value).is_integer() for value in given.keys() - markers):
        return "numbers", None
    if markers and (not is_auto or sum(given.values()) == len(positions)):
        return "classes", None
    if markers and min(given.keys() - markers, default=0) < 0:
        return "numbers", f"blanks, {max(markers)} and other negative whole numbers"
    signs = read_signs({str(int(value)): count for value, count in given.items()})
    return ("numbers", signs.cause) if isinstance(signs, Doubt) else ("classes", None)
