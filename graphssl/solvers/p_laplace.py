"""Learning with the game-theoretic p-Laplacian."""

import warnings
from dataclasses import dataclass
from numbers import Real

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from graphssl import progress
from graphssl._utils.chunks import row_chunks, single_threaded_blas
from graphssl._utils.parameters import check_integer, check_limit, check_positive
from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.linalg.blocks import MAX_WIDTH
from graphssl.linalg.laplacian_system import in_local_order
from graphssl.plugin.solver import Solution, Solver
from graphssl.solvers._tug_of_war import TugOfWar
from graphssl.tasks import UNLABELED

MAX_ROWS_TIMES_CLASSES = 50_000_000


@dataclass(eq=False, repr=False)
class PLaplace(Solver):
    """Mix the mean of each row's neighbours with the midpoint of their extremes, so that few labels carry far.

    For each class, an unlabelled row's score is F_i = α Σ_j W_ij F_j / d_i + (1 − α) (max_j F_j + min_j F_j) / 2, where
    j runs over its neighbours, d_i is its degree and α = 1/(p − 1). The labelled rows keep their one-hot labels. This
    is the game-theoretic p-Laplace equation (Flores, Calder and Lerman, "Analysis and algorithms for ℓp-based
    semi-supervised learning on graphs", 2022). The paper also weights the edges in the max and the min. Here they are
    unweighted, as by default in Calder's graphlearning package, so for a large p a weak edge counts nearly in full.

    Rows × classes may be at most 50 million.

    Args:
        p: The exponent, at least 2. With 2 this is `harmonic`, and with infinity it is Lipschitz learning.
        tol: The residual to reach, which is the largest change of a score in one round.
        max_iter: The most rounds, each of ten sweeps over the graph. Stopping short of `tol` gives a
            `ConvergenceWarning`.

    Examples:
        >>> import networkx as nx
        >>> import graphssl
        >>> result = graphssl.propagate(nx.star_graph(3), [None, "a", "a", "b"], "p_laplace", p=3)
        >>> result.scores[0].round(2).tolist()  # Halfway between the mean, 2/3, and the midpoint, 1/2.
        [0.58, 0.42]
    """

    p: float = 10
    tol: float = 1e-5
    max_iter: int = 300

    def check_inputs(self, samples: Samples) -> None:
        if not isinstance(self.p, Real) or not float(self.p) >= 2:
            raise ValueError(f"p must be a number of at least 2, not {self.p!r}.")
        check_positive("tol", self.tol)
        check_integer("max_iter", self.max_iter)
        size, remedy = samples.n_rows * samples.n_classes, "Use the solver 'poisson' or 'matern'"
        check_limit("p_laplace", "rows × classes", size, MAX_ROWS_TIMES_CLASSES, remedy)

    def solve(self, graph: Graph, samples: Samples) -> Solution:
        scores, worst = samples.one_hot(), 0.0
        order, adjacency = in_local_order(graph.adjacency)
        free = np.flatnonzero(((samples.codes == UNLABELED) & graph.reached_from(samples.labeled))[order])
        if not len(free):
            return Solution(scores, are_proportions=True)
        with progress.bar("Spreading labels") as bar, single_threaded_blas():
            equation = TugOfWar(adjacency, free, 1 / (self.p - 1), bar.update)
            for classes in row_chunks(samples.n_classes, 1, MAX_WIDTH):
                scores[order, classes], residual = equation.solve(scores[order, classes], self.tol, self.max_iter)
                worst = max(worst, residual)
        if worst > self.tol:
            warnings.warn(
                f"The solver stopped at a residual of {worst:.2g}, above its tolerance of {self.tol:g}, so some labels "
                f"may be wrong. Raise max_iter from {self.max_iter}, or lower p.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return Solution(scores.clip(0, 1, out=scores), are_proportions=True)
