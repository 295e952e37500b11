"""Comparing on classes."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from graphssl._utils.arrays import Features
from graphssl.comparison.content import Content
from graphssl.comparison.tasks.labels import Labels, Losses, Wording, without_rows
from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.models.given_graph import GivenGraph
from graphssl.models.graph_model import classify_rows
from graphssl.models.model import Knowledge
from graphssl.models.network_model import NetworkModel
from graphssl.plugin.builder import Builder
from graphssl.plugin.solver import Solver
from graphssl.tasks import UNLABELED
from graphssl.tasks.cells import as_label_array
from graphssl.tasks.classes import LabelEncoding, encode_labels

_COLUMNS = {
    "error": ("Error", "The share of the tested rows that got the wrong class."),
    "error_se": ("± SE", "The standard error of that share."),
    "balanced_error": ("Balanced", "The error if every class counts equally, however small it is."),
    "cross_class_weight": ("Crossing", "The share of the judged edges' weight that joins different classes."),
    "judged_edges": ("Judged", "The number of edges between rows of known class. If few, ignore Crossing."),
}


@dataclass(frozen=True, eq=False)
class Classes(Labels):
    """A class for some rows. A row of `truth` may have a code past `n_classes`, the number that a trial is told of."""

    task = "classes"
    wording = Wording("classifier", "tell the classes apart", "", _COLUMNS)
    n_classes: int
    encoding: LabelEncoding

    @classmethod
    def read(cls, y: Any, unlabeled: Any, unreadable: list[int], is_declared: bool) -> Self:
        codes, encoding = encode_labels(y, unlabeled, are_classes=is_declared)
        if unreadable:
            codes, encoding = encode_labels(without_rows(y, unreadable), encoding.marker, are_classes=True)
        return cls(codes, len(encoding.classes), encoding)

    @property
    def names(self) -> list[Any]:
        return self.encoding.classes.tolist()

    @property
    def counts(self) -> dict[Any, int]:
        return dict(zip(self.names, np.bincount(self.codes[self.is_known]).tolist(), strict=True))

    @property
    def key(self) -> tuple[Any, ...]:
        return self.codes, self.n_classes

    def renumbered(self) -> Self:
        codes = np.full(len(self.codes), UNLABELED)
        present, codes[self.is_known] = np.unique(self.codes[self.is_known], return_inverse=True)
        return replace(self, codes=codes, n_classes=len(present))

    def read_truth(self, truth: Any) -> Self:
        values, encoding = as_label_array(truth), self.encoding
        self._require_length(values)
        codes = encoding.encode(values)
        is_new = encoding.is_labeled(values) & (codes == UNLABELED)
        if is_new.any():
            new_codes, new_classes = pd.factorize(values[is_new])
            examples = f"{new_classes[:3].tolist()}"
            if (codes == UNLABELED).all():
                raise ValueError(
                    f"No class of truth, such as {examples}, is a class of y, such as "
                    f"{encoding.classes[:3].tolist()}. Write them the same way, in the same type."
                )
            warnings.warn(
                f"{is_new.sum():,} rows of truth are of classes that y has no label of, such as {examples}. "
                "Every candidate gets them wrong.",
                stacklevel=3,
            )
            codes[is_new] = len(encoding.classes) + new_codes
        return replace(self, codes=codes)

    def completed_by(self, truth: Self) -> Self:
        return replace(self, codes=np.where(self.is_known, self.codes, truth.codes))

    def on(self, samples: Samples) -> Samples:
        return samples.with_labels(self.codes, self.n_classes)

    def predict(self, builder: Builder, solver: Solver, samples: Samples, graph: Graph) -> np.ndarray:
        if isinstance(builder, GivenGraph):
            return NetworkModel(builder, solver, samples, Knowledge(), graph).codes
        return classify_rows(builder, solver, samples, graph)

    def fit_predict(self, estimator: Any, features: Features, content: Content) -> np.ndarray:
        # A learning curve may draw from other classes than the labelled ones, whose codes are then not these names'.
        has_names = len(content.names) == self.n_classes and "classes" in estimator.get_params(deep=False)
        if has_names:
            estimator.set_params(classes=dict(enumerate(content.names)))
        return content.fit_predict(estimator, features, self.codes, with_names=has_names)

    def guess(self) -> np.ndarray:
        return np.full(len(self.codes), np.bincount(self.codes[self.is_known]).argmax())

    def losses(self, predicted: np.ndarray, rows: np.ndarray) -> Losses:
        return Losses(predicted[rows] != self.codes[rows])

    def gaps(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return self.codes[first] != self.codes[second]

    def decode(self, predicted: np.ndarray | None = None) -> np.ndarray:
        with_blanks = LabelEncoding(self.encoding.classes.astype(object), marker=None)
        return with_blanks.decode(self.codes if predicted is None else predicted)
