"""What differs in a fitted model when the graph is the user's network."""

from graphssl._utils.arrays import Features
from graphssl._utils.caches import rebuildable
from graphssl.graph import Graph
from graphssl.models.class_model import ClassModel
from graphssl.models.coverage import Coverage, coordinates
from graphssl.models.graph_model import GraphModel


class OnNetwork(ClassModel):
    """A model whose rows are nodes, which are compared by their places in the network."""

    @rebuildable
    def coverage(self) -> Coverage:
        return Coverage(self.samples.with_features(None), lambda: self.graph)

    def spaces(self) -> list[tuple[Features, str]]:
        return [(coordinates(self.graph, self.samples.seed), "euclidean")]

    def geometry(self) -> tuple[Graph, Features, str]:
        return ClassModel.geometry(self)


class NetworkModel(OnNetwork, GraphModel):
    """The model of one solver on the user's network."""
