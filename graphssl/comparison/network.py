"""The user's network as a contender beside the builders."""

from typing import Any

import numpy as np
from sklearn.base import clone

from graphssl.comparison.contenders import ALL, Contender, contenders, default_builders
from graphssl.encoding import TableEncoder
from graphssl.encoding.encoded import Encoded
from graphssl.encoding.encoder import encode_table
from graphssl.estimators.classifier import GraphClassifier
from graphssl.estimators.estimator import OneMethod
from graphssl.estimators.nodes import match_nodes
from graphssl.estimators.regressor import GraphRegressor
from graphssl.graph.network import Network, as_index, shown
from graphssl.io.store.keys import network_key
from graphssl.models.given_graph import NETWORK, GivenGraph
from graphssl.plugin import registry
from graphssl.plugin.builder import Builder
from graphssl.plugin.solver import Solver
from graphssl.tasks import TaskName
from graphssl.tasks.cells import as_label_array

# The general-purpose solvers that read neither features nor distances. The default is first, so that it wins ties.
SOLVERS_WITHOUT_FEATURES = ("matern", "gaussian_process", "harmonic", "spreading", "poisson")


class _NetworkRow(OneMethod):
    uses_edges: bool
    encoder: TableEncoder | None

    def _keep_rows(self, X: Any, y: Any, graph: Any, ids: Any, unlabeled: Any) -> Any:
        if self.uses_edges and graph is None:
            raise ValueError("This row of the comparison uses your network. Pass it as graph=.")
        if self.uses_edges or graph is None:
            return super()._keep_rows(X, y, graph, ids, unlabeled)
        network, X, y = match_nodes(graph, X, y, ids, unlabeled)
        y = super()._keep_rows(X, y, None, None, unlabeled)
        self._names = network.nodes
        return y

    def _read(self, X: Any, *, reset: bool) -> Encoded:
        if reset:
            self.encoder_ = None if self.encoder is None or X is None else clone(self.encoder)
        if self.encoder_ is not None:
            X = encode_table(self.encoder_, X, fit=reset).features
        return super()._read(X, reset=reset)


class NetworkRowClassifier(_NetworkRow, GraphClassifier):
    """One row of a comparison on a network. Its `fit` takes the same `X`, `y`, `graph` and `ids` as `compare` did.

    Args:
        builder: The builder, which is not used with `uses_edges`.
        solver: The solver.
        uses_edges: Whether the labels spread over the network. Otherwise it only serves to match the ids.
        encoder: The `TableEncoder` for `X`, if it needs one.
        task: As in `GraphClassifier`.
        class_shares: As in `GraphClassifier`.
        unlabeled: As in `GraphClassifier`.
        random_state: As in `GraphClassifier`.
    """

    def __init__(
        self,
        builder: str | Builder = "knn",
        solver: str | Solver = "matern",
        *,
        uses_edges: bool = True,
        encoder: TableEncoder | None = None,
        task: str = "auto",
        class_shares: Any = "auto",
        unlabeled: Any = "auto",
        random_state: Any = 0,
    ) -> None:
        super().__init__(
            builder, solver, task=task, class_shares=class_shares, unlabeled=unlabeled, random_state=random_state
        )
        self.uses_edges = uses_edges
        self.encoder = encoder


class NetworkRowRegressor(_NetworkRow, GraphRegressor):
    """The same as `NetworkRowClassifier`, for numbers."""

    def __init__(
        self,
        builder: str | Builder = "knn",
        solver: str | Solver = "matern",
        *,
        uses_edges: bool = True,
        encoder: TableEncoder | None = None,
        random_state: Any = 0,
    ) -> None:
        super().__init__(builder, solver, random_state=random_state)
        self.uses_edges = uses_edges
        self.encoder = encoder


def network_and_builders(network: Network, builders: Any, has_features: bool, task: TaskName) -> list[Contender]:
    """The network, and then the builders. They may name the network too, as the table does."""
    own = Contender(NETWORK, GivenGraph(network.graph), data_key=network_key(network))
    if builders is None:
        return [own, *(default_builders(registry.builders, task) if has_features else [])]
    builders = [builders] if isinstance(builders, str) else builders
    if isinstance(builders, list | tuple):
        builders = [entry for entry in builders if entry != NETWORK and (has_features or entry != ALL)]
        if not builders:
            return [own]
    if not has_features:
        raise ValueError("A builder joins the rows by their features, and these nodes have none. Name only solvers.")
    others = contenders(builders, registry.builders, task)
    if any(each.name == NETWORK for each in others):
        raise ValueError(f"{NETWORK!r} is the name of your network in the table. Give the builder another.")
    return [own, *others]


def truth_by_node(network: Network, graph: Any, X: Any, truth: Any, ids: Any, unlabeled: Any) -> np.ndarray:
    """The true labels in the order of the network's nodes. They are matched with the nodes as `y` is."""
    matched, _, truth = match_nodes(graph, X, truth, ids, unlabeled)
    nodes = as_index(matched.nodes)
    rows = as_index(network.nodes).get_indexer(nodes)
    if (rows < 0).any():
        raise ValueError(f"truth has {shown(nodes[rows < 0][:1])}, which is not a node. Give it in the same form as y.")
    values = np.full(len(network.nodes), None)
    values[rows] = as_label_array(truth)
    return values
