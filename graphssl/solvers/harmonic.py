"""The harmonic solution."""

from dataclasses import dataclass

import numpy as np

from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.linalg.laplacian_system import LaplacianSystem
from graphssl.plugin.solver import Solution, Solver


@dataclass(eq=False, repr=False)
class Harmonic(Solver):
    """Make each unlabelled row's scores the weighted mean of its neighbours' scores.

    F_u = −L_uu⁻¹ L_ul Y_l, where L = D − W, Y is the one-hot labels, and u and l are the unlabelled and labelled rows
    (Zhu, Ghahramani and Lafferty, "Semi-supervised learning using Gaussian fields and harmonic functions", 2003). With
    very few labels, it tends to give most rows the same class.

    Args:
        tol: The relative residual to reach.
        max_iter: The most conjugate gradient steps. Stopping short of `tol` gives a `ConvergenceWarning`.

    Examples:
        >>> import networkx as nx
        >>> import graphssl
        >>> result = graphssl.propagate(nx.path_graph(4), ["a", None, None, "b"], "harmonic")
        >>> result.scores[:, 0].round(2).tolist()
        [1.0, 0.67, 0.33, 0.0]
    """

    tasks = ("classes", "numbers", "tags")

    tol: float = 3e-6
    max_iter: int = 1000

    def solve(self, graph: Graph, samples: Samples) -> Solution:
        scores, free = samples.targets.values, samples.unlabeled
        rows = graph.laplacian()[free]
        pull = -(rows[:, samples.labeled] @ scores[samples.labeled])
        scores[free] = LaplacianSystem(rows[:, free]).solve(pull, self.tol, self.max_iter)
        if samples.task == "classes":
            np.maximum(scores, 0, out=scores)
        return Solution(scores, are_proportions=samples.task == "classes")
