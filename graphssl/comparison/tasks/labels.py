"""The labels of a comparison, which know how to be hidden, predicted and scored."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from graphssl._utils.arrays import Features
from graphssl.comparison.content import Content
from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.plugin.builder import Builder
from graphssl.plugin.solver import Solver
from graphssl.tasks import UNLABELED, TaskName
from graphssl.tasks.cells import as_label_array


class Losses(NamedTuple):
    """How far off the predictions of some rows are. The error is the sum of `rows` over the sum of `sizes`.

    Attributes:
        rows: Each row's loss: whether its class is wrong, its absolute error, or its wrong and missing tags.
        sizes: For tags, each row's predicted tags plus its true ones. Otherwise every row has the size one.
        tags: For tags, the same two sums for each tag, of shape (2, tags).
    """

    rows: np.ndarray
    sizes: np.ndarray | None = None
    tags: np.ndarray | None = None

    @property
    def error(self) -> float:
        return self.rows.mean() if self.sizes is None else self.rows.sum() / max(self.sizes.sum(), 1)


class Wording(NamedTuple):
    """What a report says about one task.

    Attributes:
        estimator: "classifier" or "regressor".
        advice: What further columns should do, if nothing beats the guess.
        colors: A sentence on the colours of the rows in a picture, if the legend does not say enough.
        columns: The heading and the meaning of each column of the table that depends on the task.
    """

    estimator: str
    advice: str
    colors: str
    columns: Mapping[str, tuple[str, str]]


@dataclass(frozen=True, eq=False)
class Labels(ABC):
    """What is known about each row. A prediction is an array with a class code, a number or tag indicators a row.

    Attributes:
        codes: Each row's class code, or 0 for numbers and tags. It is -1 where nothing is known.
    """

    task: ClassVar[TaskName]
    wording: ClassVar[Wording]
    codes: np.ndarray

    @property
    def is_known(self) -> np.ndarray:
        return self.codes != UNLABELED

    @property
    def names(self) -> list[Any]:
        """The classes or the tags."""
        return []

    @property
    def counts(self) -> dict[Any, int]:
        """The number of labels of each class or tag."""
        return {}

    @property
    @abstractmethod
    def key(self) -> tuple[Any, ...]:
        """All that a result depends on."""

    @property
    def are_alike(self) -> bool:
        """Whether the labels are all the same, so that there is nothing to predict but them."""
        return False

    def hide(self, rows: Any) -> Self:
        codes = self.codes.copy()
        codes[rows] = UNLABELED
        return replace(self, codes=codes)

    def renumbered(self) -> Self:
        """The same labels for a learning curve, whose trials are told about every class that has a row."""
        return self

    def are_read_by(self, builder: Builder) -> bool:
        return builder.reads_labels(self.task)

    def describe(self) -> str:
        return ", ".join(f"{name} ({count})" for name, count in self.counts.items())

    @abstractmethod
    def read_truth(self, truth: Any) -> Self:
        """The user's `truth`, encoded as these labels are."""

    @abstractmethod
    def completed_by(self, truth: Self) -> Self:
        """These labels, and the true ones where there is none."""

    @abstractmethod
    def on(self, samples: Samples) -> Samples:
        """The samples' rows with these labels, as an estimator makes them. The neighbour search is shared."""

    @abstractmethod
    def predict(self, builder: Builder, solver: Solver, samples: Samples, graph: Graph) -> np.ndarray:
        """What the estimator with this builder and solver gives each row. `samples` come from `on`."""

    @abstractmethod
    def fit_predict(self, estimator: Any, features: Features, content: Content) -> np.ndarray:
        """Fit an estimator that makes its own graphs, and return its prediction for each row."""

    @abstractmethod
    def guess(self) -> np.ndarray:
        """The prediction of the baseline, which gives every row the same."""

    @abstractmethod
    def losses(self, predicted: np.ndarray, rows: np.ndarray) -> Losses:
        """Score some rows of a prediction against these labels."""

    @abstractmethod
    def gaps(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """How much the labels of each pair of rows differ, in the unit of the error."""

    @abstractmethod
    def decode(self, predicted: np.ndarray | None = None) -> np.ndarray:
        """A prediction, or else these labels, as a class, a number or a set of tags for each row, or None."""

    def _require_length(self, truth: Any) -> None:
        if len(truth) != len(self.codes):
            raise ValueError(f"truth has {len(truth)} entries but X has {len(self.codes)} rows. It needs one for each.")


def without_rows(y: Any, rows: list[int]) -> np.ndarray:
    """A copy of the user's labels, with None in these rows. A `y` that is too short is reported later."""
    labels = as_label_array(y).astype(object)
    labels[[row for row in rows if row < len(labels)]] = None
    return labels
