"""A fitted snapshot's predictions, as arrays over the table's rows."""

from typing import Any

import numpy as np

from graphssl.workbench.dataset import Dataset
from graphssl.workbench.snapshot import Snapshot

_LIKELY = 10


class Guesses:
    """Making them fits the model. They know nothing of labels that came later, nor of which rows an audit hides.

    Attributes:
        names: The model's classes or tags.
        confidence: The probability that each row's prediction is right, or NaN if it has none.
        estimate: The error with its interval, or None if it is unknown.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self.snapshot, data = snapshot, snapshot.data
        results = self._results = snapshot.model._results
        self.names = [str(name) for name in results.labels.task.names]
        self._place = data.for_table(np.arange(len(data.rows)), -1)
        self._ends = results.intervals() if data.task == "numbers" else None
        self.confidence = data.for_table(results.confidence(results.usual_tolerance).astype(float), np.nan)
        error = dict(zip(("error", "low", "high"), map(float, results.error), strict=True))
        self.estimate = None if np.isnan(error["error"]) else error | {"is_audited": results.is_audited}

    def suit(self, data: Dataset) -> bool:
        """Whether they are of the same rows and task, and name no class that has since been renamed or undone."""
        own = self.snapshot.data
        is_same = own.table is data.table and own.task == data.task and data.can_learn
        return is_same and {*self.names} <= {*map(str, data.labels.index)}

    def of(self, row: int) -> dict[str, Any] | None:
        """One row's prediction, with the likeliest classes or tags, or with a number's 90% interval."""
        if (at := self._place[row]) < 0:
            return None
        guess = {"label": self._label(self._results.predicted[at]), "confidence": self.confidence[row]}
        if self._ends is not None:
            return guess | dict(zip(("low", "high"), self._ends[at].tolist(), strict=True))
        chances = self._results.chances[at]
        likeliest = np.argsort(-chances, kind="stable")[:_LIKELY]
        return guess | {"likely": [(self.names[code], float(chances[code])) for code in likeliest]}

    def have(self, name: str) -> np.ndarray:
        """Which rows are predicted to have a class or a tag."""
        if name not in self.names:
            return np.zeros(len(self._place), dtype=bool)
        predicted, code = self._results.predicted, self.names.index(name)
        return self.snapshot.data.for_table(predicted[:, code] if predicted.ndim == 2 else predicted == code, False)

    def shades(self) -> np.ndarray:
        """One number for each row: the prediction, the position of its class or likeliest tag in `names`, or NaN."""
        values = self._results.predicted
        if values.ndim == 2:
            values = np.where(values.any(axis=1), self._results.chances.argmax(axis=1), np.nan)
        return self.snapshot.data.for_table(values.astype(float), np.nan)

    def _label(self, value: Any) -> Any:
        if self._ends is not None:
            return float(value)
        return [self.names[code] for code in np.flatnonzero(value)] if np.ndim(value) else self.names[value]
