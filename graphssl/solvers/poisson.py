"""Poisson learning."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.linalg.laplacian_system import LaplacianSystem
from graphssl.plugin.solver import Solution, Solver


@dataclass(eq=False, repr=False)
class Poisson(Solver):
    """Treat labels as sources and sinks, which suits very few labels.

    It solves LF = Y − ȳ on the labelled rows and LF = 0 elsewhere, subject to Σ d_i F_i = 0, where ȳ is the mean
    one-hot label and d_i is a row's degree (Calder, Cook, Thorpe and Slepčev, "Poisson learning: graph based
    semi-supervised learning at very low label rates", 2020). Each connected component has its own ȳ and its own
    constraint, because the system would otherwise have no solution.

    Args:
        tol: The relative residual to reach.
        max_iter: The most conjugate gradient steps. Stopping short of `tol` gives a `ConvergenceWarning`.

    Examples:
        >>> import networkx as nx
        >>> import graphssl
        >>> result = graphssl.propagate(nx.path_graph(4), ["a", None, None, "b"], "poisson")
        >>> result.scores[:, 0].round(2).tolist()
        [0.75, 0.25, -0.25, -0.75]
    """

    tol: float = 1e-6
    max_iter: int = 1000

    def solve(self, graph: Graph, samples: Samples) -> Solution:
        components, degrees = graph.components, graph.root_degrees() ** 2
        sources, mean_label = poisson_sources(graph, samples)

        # L is singular. Tying one vertex of each component to zero picks one of its solutions.
        by_degree = np.argsort(-degrees, kind="stable")
        tied = by_degree[np.unique(components[by_degree], return_index=True)[1]]
        ties = sparse.csr_array((degrees[tied], (tied, tied)), shape=graph.adjacency.shape)
        scores = LaplacianSystem(graph.laplacian() + ties).solve(sources, self.tol, self.max_iter)
        scores -= _component_means(scores, components, degrees)[components]

        # A component whose labels are all of one class has no sources, so its rows are given that class directly.
        is_pure = (mean_label.max(axis=1) == 1)[components]
        height = scores[~is_pure].std() * samples.n_classes if not is_pure.all() else 1
        scores[is_pure] = height * (mean_label[components[is_pure]] - 1 / samples.n_classes)
        return Solution(scores, are_proportions=False)


def poisson_sources(graph: Graph, samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """Return Y − ȳ, with zeros in the unlabelled rows, and the mean label ȳ of each connected component."""
    sources, components, labeled = samples.one_hot(), graph.components, samples.labeled
    mean_label = _component_means(sources, components, sources.sum(axis=1))
    sources[labeled] -= mean_label[components[labeled]]
    return sources, mean_label


def _component_means(values: np.ndarray, components: np.ndarray, weights: np.ndarray) -> np.ndarray:
    members = sparse.csr_array((weights, (components, np.arange(len(components)))))
    return members @ values / members.sum(axis=1)[:, None]
