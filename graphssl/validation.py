"""Cross-validation on partly labelled data, for scikit-learn's searches and for plugins that tune themselves."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from graphssl.data.samples import as_seed
from graphssl.models.held_out import Fold, HeldOut, hold_out, stratified_folds
from graphssl.tasks.recognition import find_signs, recognise
from graphssl.tasks.signs import Doubt

__all__ = ["Fold", "HeldOut", "LabeledKFold", "hold_out", "stratified_folds"]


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
        task: "classes", "numbers", "tags", or "auto" to tell them apart by `y`, as `compare` does. Numbers that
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
        signs = find_signs(y, self.unlabeled) if self.task == "auto" else None
        if not isinstance(signs, Doubt):
            cells, found = recognise(y, self.task, self.unlabeled)
        elif signs.other == "numbers":
            cells, found = recognise(y, "numbers", self.unlabeled)
        else:
            # Read them as the classifier that is being tested does.
            cells, found = recognise(y, "auto", self.unlabeled, ["classes", "tags"])
        return found.read(cells).enough().codes
