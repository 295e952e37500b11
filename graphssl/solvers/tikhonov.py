"""Tikhonov regularisation on a graph."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphssl._utils.parameters import check_positive
from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.linalg.laplacian_system import LaplacianSystem
from graphssl.plugin.solver import Solution, Solver


@dataclass(eq=False, repr=False)
class Tikhonov(Solver):
    """Trade agreement with the labels against smoothness over the graph.

    F = (CᵀC + γL)⁻¹ CᵀY, where C selects the labelled rows, Y is their one-hot labels and L = D − W (Eq. 5 of Rohban
    and Rabiee, "Supervised neighborhood graph construction for semi-supervised classification", 2012).

    Args:
        gamma: γ, the weight of smoothness. As it tends to 0, the result tends to that of `harmonic`.
        tol: The relative residual to reach.
        max_iter: The most conjugate gradient steps. Stopping short of `tol` gives a `ConvergenceWarning`.

    Examples:
        >>> import networkx as nx
        >>> import graphssl
        >>> result = graphssl.propagate(nx.path_graph(4), ["a", None, None, "b"], "tikhonov", gamma=1.0)
        >>> result.scores[:, 0].round(2).tolist()
        [0.8, 0.6, 0.4, 0.2]
    """

    tasks = ("classes", "numbers", "tags")

    gamma: float = 0.01
    tol: float = 1e-6
    max_iter: int = 1000

    def solve(self, graph: Graph, samples: Samples) -> Solution:
        check_positive("gamma", self.gamma)
        (_, targets, is_known), laplacian = samples.targets, graph.laplacian()
        system = LaplacianSystem(laplacian + sparse.diags_array(is_known / self.gamma))
        # Solving for F − Y keeps the residual meaningful when a small γ makes the labelled rows dominate.
        scores = targets + system.solve(-(laplacian @ targets), self.tol, self.max_iter)
        if samples.task == "classes":
            np.maximum(scores, 0, out=scores)
        return Solution(scores, are_proportions=samples.task == "classes")
