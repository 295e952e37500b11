"""The regressor of one builder and one solver."""

from typing import Any

from graphssl.estimators.estimator import OneMethod
from graphssl.estimators.regressing import SemiSupervisedRegressor
from graphssl.plugin.builder import Builder
from graphssl.plugin.solver import Solver


class GraphRegressor(SemiSupervisedRegressor, OneMethod):
    """Join the rows into a graph and spread the few known numbers over it. Features are taken as given.

    Args:
        builder: A builder's name or an instance. Nested parameters such as `builder__n_neighbors` work either way.
        solver: A solver that predicts numbers: `matern`, `gaussian_process`, `harmonic`, `tikhonov`, `kernel_ridge`,
            `forest`, or a plugin with "numbers" in its `tasks`.
        random_state: The seed of all random choices.
        n_jobs: The number of threads, as in the classifiers.

    Attributes:
        transduction_: A number for every row that was passed to `fit`. Given numbers are kept.
        intervals_: Their 90% intervals, of shape (rows, 2).
        reached_: Whether a label reaches each row through the graph.
        error_estimate_: The expected mean absolute error of the rows that were unlabelled, or NaN if there is none.
        error_interval_: A 90% interval (low, high) for it.
        nodes_: After a fit with `graph`, the id of each row's node, and otherwise None.
        graph_: The graph, as an igraph graph whose vertices have the attributes `given`, `predicted`, `low` and `high`.

    Examples:
        >>> import graphssl
        >>> X, y = [[0], [1], [2], [3], [4]], [10, None, None, None, 30]
        >>> graphssl.GraphRegressor(solver="harmonic").fit(X, y).transduction_[2].round(3).item()
        20.0
    """

    def __init__(
        self,
        builder: str | Builder = "knn",
        solver: str | Solver = "matern",
        *,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.builder = builder
        self.solver = solver
        self.random_state = random_state
        self.n_jobs = n_jobs
