"""What differs in a fitted model when the graph is the user's network."""

from functools import cached_property

import numpy as np

from graphssl._utils.arrays import Features
from graphssl._utils.caches import rebuildable
from graphssl.estimators.coverage import Coverage, coordinates
from graphssl.estimators.graph_model import GraphModel
from graphssl.estimators.model import Model
from graphssl.graph import Graph


class OnNetwork(Model):
    """A model whose rows are nodes. A node is known by its edges too, so unusual or missing features are no warning."""

    @rebuildable
    def coverage(self) -> Coverage:
        return Coverage(self.samples.with_features(None), lambda: self.graph)

    @cached_property
    def trust(self) -> np.ndarray:
        is_empty = self.knowledge.is_empty
        return np.ones(self.samples.n_rows) if is_empty is None else 1.0 - (is_empty & (self.graph.degrees == 0))

    def spaces(self) -> list[tuple[Features, str]]:
        return [(coordinates(self.graph, self.samples.seed), "euclidean")]

    def geometry(self) -> tuple[Graph, Features, str]:
        return Model.geometry(self)


class NetworkModel(OnNetwork, GraphModel):
    """The model of one solver on the user's network."""
