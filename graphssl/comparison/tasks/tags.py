"""Comparing on tags."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from graphssl._utils.arrays import Features
from graphssl._utils.wording import counted
from graphssl.comparison.content import Content
from graphssl.comparison.tasks.labels import Losses, Wording, without_rows
from graphssl.comparison.tasks.values import Values, model_of
from graphssl.data.samples import Samples
from graphssl.estimators.tag_results import TagResults
from graphssl.graph import Graph
from graphssl.models.fit import Fit
from graphssl.models.tag_calibration import base_rates, best_threshold
from graphssl.plugin.builder import Builder
from graphssl.plugin.solver import Solver
from graphssl.tasks import UNLABELED
from graphssl.tasks.tag_forms import TagEncoding

_COLUMNS = {
    "error": ("Error", "1 - micro-F1: the wrong and the missing tags, as a share of the predicted and the true ones."),
    "error_se": ("± SE", "The standard error of that share."),
    "balanced_error": ("Balanced", "1 - macro-F1: the error if every tag counts equally, however rare it is."),
    "cross_class_weight": ("Crossing", "The weighted mean share of a judged edge's tags that only one end has."),
    "judged_edges": ("Judged", "The number of edges between rows whose tags are known. If few, ignore Crossing."),
}
_COLORS = "The commonest tags have colours, and a row that has several of them takes that of the rarest."


@dataclass(frozen=True, eq=False)
class Tags(Values):
    """A set of tags for some rows, as an indicator matrix.

    Attributes:
        encoding: The tags of the columns.
        n_named: How many of the first tags the user named, as the columns of a matrix. A trial is told about these and
            the tags of its visible rows, since the name of any other would betray a hidden label.
    """

    task = "tags"
    wording = Wording("classifier", "tell the tags apart", _COLORS, _COLUMNS)
    encoding: TagEncoding
    n_named: int

    @classmethod
    def read(cls, sets: Any, encoding: TagEncoding, unreadable: list[int]) -> Self:
        """From the results of `read_tags`."""
        sets, n_named = without_rows(sets, unreadable), 0 if encoding.tags is None else len(encoding.tags)
        return cls._of(sets, encoding.with_tags_of(sets), n_named)

    @property
    def names(self) -> list[Any]:
        return self.encoding.tags.tolist()

    @property
    def counts(self) -> dict[Any, int]:
        return dict(zip(self.names, self.values.sum(axis=0).tolist(), strict=True))

    @property
    def key(self) -> tuple[Any, ...]:
        return *super().key, self.n_named

    def read_truth(self, truth: Any) -> Self:
        """`truth` comes from `read_tags`. Its tags that no label has get columns after the others."""
        sets = np.asarray(truth)
        self._require_length(sets)
        found = frozenset().union(*filter(None, sets))
        if new := sorted(found.difference(self.names), key=repr):
            if len(new) == len(found):
                raise ValueError(
                    f"No tag of truth, such as {new[:3]}, is a tag of y, such as {self.names[:3]}. Write them the "
                    "same way, in the same type."
                )
            warnings.warn(
                f"truth has {counted(len(new), 'tag')} that y has no label of, such as {new[:3]}. Every candidate "
                "misses them.",
                stacklevel=3,
            )
        return self._of(sets, replace(self.encoding, tags=np.fromiter([*self.names, *new], object)), self.n_named)

    def on(self, samples: Samples) -> Samples:
        given = self._given
        return self._with_targets(samples, given - given.mean(axis=0))

    def predict(self, builder: Builder, solver: Solver, samples: Samples, graph: Graph) -> np.ndarray:
        results = TagResults(model_of(Fit(builder, solver, samples, graph)), self.encoding, self._given)
        return self._with_all_tags(results.indicators)

    def fit_predict(self, estimator: Any, features: Features, content: Content) -> np.ndarray:
        matrix = np.where(self.is_known[:, None], self.values[:, self._is_told], np.nan)
        y = pd.DataFrame(matrix, columns=self.encoding.tags[self._is_told])
        return self._with_all_tags(content.fit_predict(estimator, features, y, with_names=bool(content.names)))

    def guess(self) -> np.ndarray:
        if self.are_alike:
            return np.broadcast_to(self.values[self.is_known][0], self.values.shape)
        rates = base_rates(self._given)[None]
        return np.broadcast_to(self._with_all_tags(rates >= best_threshold(rates)), self.values.shape)

    def losses(self, predicted: np.ndarray, rows: np.ndarray) -> Losses:
        predicted, truth = predicted[rows], self.values[rows]
        wrong, sizes = predicted != truth, predicted.astype(np.int8) + truth
        return Losses(wrong.sum(axis=1), sizes.sum(axis=1), np.array([wrong.sum(axis=0), sizes.sum(axis=0)]))

    def gaps(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        bits, sizes = np.packbits(self.values, axis=1), self.values.sum(axis=1)
        return np.bitwise_count(bits[first] ^ bits[second]).sum(axis=1) / np.maximum(sizes[first] + sizes[second], 1)

    def decode(self, predicted: np.ndarray | None = None) -> np.ndarray:
        cells = replace(self.encoding, form=set).cells
        return np.where(self.is_known, cells(self.values), np.array(None)) if predicted is None else cells(predicted)

    @classmethod
    def _of(cls, sets: np.ndarray, encoding: TagEncoding, n_named: int) -> Self:
        indicators, is_known = encoding.encode(sets)
        return cls(np.where(is_known, 0, UNLABELED), indicators, encoding, n_named)

    @property
    def _is_told(self) -> np.ndarray:
        return self.values.any(axis=0) | (np.arange(self.values.shape[1]) < self.n_named)

    @property
    def _given(self) -> np.ndarray:
        return self.values[self.is_known][:, self._is_told]

    def _with_all_tags(self, indicators: np.ndarray) -> np.ndarray:
        whole = np.zeros((len(indicators), self.values.shape[1]), dtype=bool)
        whole[:, self._is_told] = indicators
        return whole
