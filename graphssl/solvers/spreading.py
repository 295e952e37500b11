"""Label spreading."""

from dataclasses import dataclass

import numpy as np

from graphssl._utils.parameters import check_positive
from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.linalg.laplacian_system import LaplacianSystem
from graphssl.plugin.solver import Solution, Solver

_FAINTEST_SCORE = 1e-140


@dataclass(eq=False, repr=False)
class Spreading(Solver):
    """Let labels fade as they spread over the normalised graph.

    F = (1 − α)(I − αS)⁻¹ Y, where S = D^-½ W D^-½ and Y is the one-hot labels (Zhou, Bousquet, Lal, Weston and
    Schölkopf, "Learning with local and global consistency", 2004).

    Args:
        alpha: α, between 0 and 1. It is the part of a row's scores that comes from its neighbours, so a larger value
            carries labels farther.
        tol: The relative residual to reach.
        max_iter: The most conjugate gradient steps. Stopping short of `tol` gives a `ConvergenceWarning`.

    Examples:
        >>> import networkx as nx
        >>> import graphssl
        >>> graphssl.propagate(nx.path_graph(4), ["a", None, None, "b"], "spreading", alpha=0.9).labels.tolist()
        ['a', 'a', 'b', 'b']
    """

    alpha: float = 0.99
    tol: float = 1e-7
    max_iter: int = 1000

    def solve(self, graph: Graph, samples: Samples) -> Solution:
        check_positive("alpha", self.alpha, below=1)
        check_positive("tol", self.tol)
        shift = 1 / self.alpha - 1
        matrix, roots = graph.normalized_laplacian(shift), graph.root_degrees()
        scores = np.zeros((samples.n_rows, samples.n_classes))
        rows, pull = np.arange(samples.n_rows), shift * samples.one_hot()
        # Far from the labels the scores fade below the solver's error. Those rows are solved again, at their own
        # scale, with the others held fixed.
        while len(rows) and pull.max() > _FAINTEST_SCORE:
            found = LaplacianSystem(matrix[rows][:, rows], roots[rows]).solve(pull, self.tol, self.max_iter)
            strength = found.max(axis=1)
            is_clear = strength >= min(1e3 * self.tol, 0.1) * strength.max()
            scores[rows[is_clear]] = np.maximum(found[is_clear], 0)
            rows = rows[~is_clear]
            pull = shift * samples.one_hot()[rows] - matrix[rows] @ scores
        return Solution(scores, are_proportions=True)
