"""The user's labels, of which a model may see only some."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphssl.tasks import UNLABELED, Task


@dataclass(frozen=True)
class GivenLabels:
    """Every given label. Those of audit rows and of unreadable pictures are withheld from the model.

    A class whose labels are all withheld is unknown to the model, so the model numbers its classes separately.

    Attributes:
        codes: Each row's class among all classes, or -1.
        task: All classes.
        is_withheld: Whether each row has a label that the model does not see.
        known: For each of the model's classes, its code among all classes.
    """

    codes: np.ndarray
    task: Task
    is_withheld: np.ndarray
    known: np.ndarray

    @classmethod
    def of(cls, codes: np.ndarray, task: Task, hidden: np.ndarray, named: Sequence[Any]) -> "GivenLabels":
        """Withhold the labels of the rows at the positions `hidden`. The `named` classes are known without a label."""
        is_withheld = np.zeros(len(codes), dtype=bool)
        is_withheld[hidden] = codes[hidden] != UNLABELED
        is_known = np.array([name in named for name in task.names.tolist()], dtype=bool)
        is_known[codes[~is_withheld & (codes != UNLABELED)]] = True
        return cls(codes, task, is_withheld, np.flatnonzero(is_known))

    def enough(self) -> "GivenLabels":
        if len(self.known) < 2:
            raise ValueError(
                "The model does not learn from audit rows or from pictures that cannot be read, and the other rows' "
                "labels hold fewer than two classes. Label other rows of at least two classes."
            )
        return self

    @property
    def visible(self) -> np.ndarray:
        """The codes that the model is fitted to."""
        renumbered = np.full(len(self.task.names) + 1, UNLABELED)
        renumbered[self.known] = np.arange(len(self.known))
        return np.where(self.is_withheld, UNLABELED, renumbered[self.codes])

    def decode(self, model_codes: np.ndarray) -> np.ndarray:
        """The classes that the model's codes stand for."""
        return self.task.decode(self.known[model_codes])

    def widen(self, values: np.ndarray, fill: float = 0) -> np.ndarray:
        """From a value for each of the model's classes, along the last axis, to one for every class."""
        if len(self.known) == len(self.task.names):
            return values
        widened = np.full((*values.shape[:-1], len(self.task.names)), fill, dtype=values.dtype)
        widened[..., self.known] = values
        return widened

    def narrow_shares(self, shares: np.ndarray | None) -> np.ndarray | None:
        """From the given shares of all classes, with NaN where none is given, to those of the model's classes."""
        if shares is None or len(self.known) == len(shares):
            return shares
        narrowed = shares[self.known] / (1 - np.nansum(np.delete(shares, self.known)))
        return None if np.isnan(narrowed).all() else narrowed
