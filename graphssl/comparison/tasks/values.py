"""What numbers and tags have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from graphssl.comparison.tasks.labels import Labels
from graphssl.data.samples import Samples
from graphssl.graph.network import Network
from graphssl.models.fit import Fit
from graphssl.models.given_graph import GivenGraph
from graphssl.models.model import Knowledge
from graphssl.models.value_model import ValueModel


@dataclass(frozen=True, eq=False)
class Values(Labels):
    """Numbers or tags. `values` has the shape (rows, outputs), and is zero where nothing is known."""

    values: np.ndarray

    @property
    def key(self) -> tuple[Any, ...]:
        return self.task, self.codes, self.values

    @property
    def are_alike(self) -> bool:
        known = self.values[self.is_known]
        return bool((known == known[0]).all())

    def hide(self, rows: Any) -> Self:
        values = self.values.copy()
        values[rows] = 0
        return replace(super().hide(rows), values=values)

    def completed_by(self, truth: Self) -> Self:
        values = truth.values.copy()
        values[self.is_known] = 0
        values[self.is_known, : self.values.shape[1]] = self.values[self.is_known]
        return replace(truth, codes=np.maximum(self.codes, truth.codes), values=values)

    def _with_targets(self, samples: Samples, targets: np.ndarray) -> Samples:
        """The samples with these targets for the known rows."""
        values = np.zeros((len(self.codes), targets.shape[1]))
        values[self.is_known] = targets
        return samples.with_targets_of(Samples(None, self.codes, values.shape[1], task=self.task, values=values))


def model_of(fit: Fit) -> ValueModel:
    is_network = isinstance(fit.builder, GivenGraph)
    network = Network(fit.graph, np.arange(fit.samples.n_rows)) if is_network else None
    return ValueModel.of_fit(fit, Knowledge(network=network))


@contextmanager
def reading_truth() -> Iterator[None]:
    """The readers of labels speak of `y`."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f" {error}".replace(" y ", " truth ").strip()) from None
