"""Comparing on numbers."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from graphssl._utils.arrays import Features
from graphssl.comparison.content import Content
from graphssl.comparison.tasks.labels import Losses, Wording, without_rows
from graphssl.comparison.tasks.values import Values, model_of, reading_truth
from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.models.fit import Fit
from graphssl.models.held_out import HeldOut
from graphssl.plugin.builder import Builder
from graphssl.plugin.solver import Solver
from graphssl.tasks import UNLABELED
from graphssl.tasks.numbers import NumberScale, read_numbers, sign_of, with_sign

_COLUMNS = {
    "error": ("Error", "The mean absolute error on the tested rows, in the target's unit."),
    "error_se": ("± SE", "The standard error of that mean."),
    "cross_class_weight": ("Edge gap", "The weighted mean difference between the numbers at a judged edge's ends."),
    "judged_edges": ("Judged", "The number of edges between rows whose numbers are known. If few, ignore Edge gap."),
}


@dataclass(frozen=True, eq=False)
class Numbers(Values):
    """A number for some rows, in the user's unit. The scale of the model is chosen from the visible ones alone."""

    task = "numbers"
    wording = Wording("regressor", "say more about the numbers", "The colour bar is in the target's unit.", _COLUMNS)
    sign: str = ""

    @classmethod
    def read(cls, y: Any, unlabeled: Any, unreadable: list[int]) -> Self:
        if unlabeled is not None and not (isinstance(unlabeled, str) and unlabeled == "auto"):
            raise ValueError(f"unlabeled is for classes and tags. Among numbers, replace {unlabeled!r} with NaN.")
        labels = cls._of(read_numbers(without_rows(y, unreadable) if unreadable else y))
        if unlabeled is not None and labels.is_known.all() and np.mean(labels.values == UNLABELED) > 0.5:
            warnings.warn("Most numbers in y are -1, which counts as a number. Use NaN for no label.", stacklevel=4)
        return replace(labels, sign=sign_of(y))

    @property
    def key(self) -> tuple[Any, ...]:
        return *super().key, self.sign

    def describe(self) -> str:
        low, median, high = np.quantile(self._known, [0, 0.5, 1])
        return f"numbers from {low:,.7g} to {high:,.7g}, with the median {median:,.7g}"

    def read_truth(self, truth: Any) -> Self:
        with reading_truth():
            numbers = read_numbers(truth)
        self._require_length(numbers)
        return replace(self._of(numbers), sign=self.sign)

    def on(self, samples: Samples) -> Samples:
        return self._with_targets(samples, self._scale(self._known)[:, None])

    def predict(self, builder: Builder, solver: Solver, samples: Samples, graph: Graph) -> np.ndarray:
        scores = model_of(_UntestedFit(builder, solver, samples, graph)).scores[:, 0]
        return np.where(self.is_known, self.values[:, 0], self._scale.inverse(scores))

    def fit_predict(self, estimator: Any, features: Features, content: Content) -> np.ndarray:
        y = np.where(self.is_known, self.values[:, 0], np.nan)
        return content.fit_predict(estimator, features, with_sign(y, self.sign))

    def guess(self) -> np.ndarray:
        return np.full(len(self.codes), np.median(self._known))

    def losses(self, predicted: np.ndarray, rows: np.ndarray) -> Losses:
        return Losses(np.abs(predicted[rows] - self.values[rows, 0]))

    def gaps(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.abs(self.values[first, 0] - self.values[second, 0])

    def decode(self, predicted: np.ndarray | None = None) -> np.ndarray:
        return np.where(self.is_known, self.values[:, 0], np.array(None)) if predicted is None else predicted

    @classmethod
    def _of(cls, numbers: np.ndarray) -> Self:
        return cls(np.where(np.isnan(numbers), UNLABELED, 0), np.nan_to_num(numbers)[:, None])

    @property
    def _known(self) -> np.ndarray:
        return self.values[self.is_known, 0]

    @property
    def _scale(self) -> NumberScale:
        return NumberScale.of(self._known, self.sign)


class _UntestedFit(Fit):
    """Hides no labels of its own. A regressor does so only for its intervals and its estimate of the error."""

    def held_out(self, folds: Sequence[np.ndarray]) -> HeldOut:
        return HeldOut.of(self.samples, [], np.empty((0, 1)))
