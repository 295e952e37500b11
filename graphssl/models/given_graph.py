"""A user's graph in the place of a builder."""

from typing import Any, Self

from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.graph.network import Network
from graphssl.plugin.builder import Builder
from graphssl.plugin.registry import name_with_parameters
from graphssl.plugin.solver import Solver

NETWORK = "network"


class GivenGraph(Builder):
    """Stands in for a builder where the user has a network. Its graph is assumed not to depend on the labels."""

    uses_labels = False

    def __init__(self, graph: Graph, name: str = NETWORK) -> None:
        self._graph, self._name = graph, name

    def __sklearn_clone__(self) -> Self:
        # It has no state, so it is its own clone.
        return self

    @property
    def name(self) -> str:
        return self._name

    @property
    def search_metric(self) -> str:
        return "auto"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        # The graph is data, and must not appear in a method's name.
        return {}

    def connect(self, samples: Samples) -> Graph:
        return self._graph


def builder_to_run(builder: Builder, solver: Solver, network: Network | None, takes_distances: bool) -> Builder:
    """The user's network if there is one, or else the builder. A builder or solver that does not suit is refused."""
    if network is None:
        if solver.needs_features and takes_distances:
            raise ValueError(f"The solver {solver.name!r} needs features, not precomputed distances. Use 'matern'.")
        return builder
    if (name := name_with_parameters(builder)) != "knn":
        raise ValueError(f"Your graph takes the place of a builder, so {name} would be ignored. Leave one out.")
    return GivenGraph(network.graph)
