"""The estimators of a comparison on the user's network."""

from typing import Any

from sklearn.base import clone

from graphssl.encoding import TableEncoder
from graphssl.encoding.encoded import Encoded
from graphssl.encoding.encoder import encode_table
from graphssl.estimators.classifier import GraphClassifier
from graphssl.estimators.estimator import OneMethod
from graphssl.estimators.nodes import match_nodes
from graphssl.estimators.regressor import GraphRegressor
from graphssl.plugin.builder import Builder
from graphssl.plugin.solver import Solver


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
