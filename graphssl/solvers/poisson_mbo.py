"""Poisson MBO: Poisson learning, sharpened into a graph cut with given class sizes."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphssl import progress
from graphssl._utils.chunks import single_threaded_blas
from graphssl._utils.parameters import check_integer, check_limit, check_positive
from graphssl.data.samples import Samples, Shares
from graphssl.graph import Graph
from graphssl.graph.smoothing import diffuse
from graphssl.linalg.blocks import Product
from graphssl.linalg.laplacian_system import in_local_order
from graphssl.plugin.solver import Solution, Solver, labels_in_components
from graphssl.solvers._volumes import VolumeConstraint
from graphssl.solvers.poisson import Poisson, poisson_sources

MAX_ROWS_TIMES_CLASSES = 50_000_000

# The start is used only for each row's best class.
_START_TOL = 1e-3
# Scores that differ by less than this fraction of a typical one are equal but for rounding in float32.
_TIE = 1e-5
# Label counts may have been chosen class by class, so as shares they weigh only as much as this many labels a class.
_TRUSTED_COUNT = 3


@dataclass(eq=False, repr=False)
class PoissonMBO(Solver):
    """Sharpen Poisson learning into a small cut whose classes have the expected sizes.

    The labels U of all rows start as those of `poisson`, one-hot encoded. Each round of the Merriman-Bence-Osher scheme
    then diffuses them by steps of U ← U − LU/d + μ(Y − ȳ), where d is the largest degree and Y − ȳ is the source of
    `poisson`, and gives each row the class with the highest U + a. The offsets a steer each class to its share of the
    rows (Calder, Cook, Thorpe and Slepčev, "Poisson learning: graph based semi-supervised learning at very low label
    rates", 2020). The scores are the last round's U + a.

    The classifiers and `propagate` supply the shares, as given by the user or as estimated. If `samples.shares` is
    None, as in a direct call of `run`, the shares of the labels serve as a rough guess.

    The paper meets the shares exactly, by a factor for each class. Here the offsets are smaller the less certain the
    shares are, so that a wrong guess does not cut a cluster in two.

    Rows × classes may be at most 50 million.

    Args:
        n_rounds: The most rounds. The solver stops earlier if a round changes no row's class.
        n_steps: The diffusion steps in each round. More steps give smoother boundaries.
        fidelity: μ, the strength of the labels as sources.

    Examples:
        >>> import networkx as nx
        >>> import graphssl
        >>> y = ["a", *[None] * 98, "b"]
        >>> result = graphssl.propagate(nx.path_graph(100), y, "poisson_mbo", class_shares={"a": 0.7})
        >>> round(float((result.labels == "a").mean()), 1)
        0.7
    """

    needs_shares = True

    n_rounds: int = 20
    n_steps: int = 40
    fidelity: float = 0.6

    def check_inputs(self, samples: Samples) -> None:
        check_integer("n_rounds", self.n_rounds)
        check_integer("n_steps", self.n_steps)
        check_positive("fidelity", self.fidelity, below=1e6)
        size, remedy = samples.n_rows * samples.n_classes, "Use the solver 'poisson' or 'matern'"
        check_limit("poisson_mbo", "rows × classes", size, MAX_ROWS_TIMES_CLASSES, remedy)

    def solve(self, graph: Graph, samples: Samples) -> Solution:
        # The paper's source grows as the weights shrink. Dividing only L by the degree makes their scale irrelevant.
        step = sparse.eye_array(samples.n_rows, format="csr") - graph.laplacian() / (graph.degrees.max() or 1)
        order, step = in_local_order(step)
        product = Product(step, np.float32)
        sources = (self.fidelity * poisson_sources(graph, samples)[0][order]).astype(np.float32)
        is_absent = (labels_in_components(graph, samples) == 0)[graph.components[order]]
        shares = _shares_of_labels(samples) if samples.shares is None else samples.shares
        constraint = VolumeConstraint(shares, samples.row_counts[order])

        labels = _threshold(Poisson(_START_TOL).solve(graph, samples).scores[order], is_absent)
        with progress.bar("Sharpening the classes", self.n_rounds) as bar, single_threaded_blas():
            for _ in range(self.n_rounds):
                scores = diffuse(product, labels, 1, sources, 1, self.n_steps)
                scores += constraint.offsets(np.where(is_absent, -np.inf, scores))
                last, labels = labels, _threshold(scores, is_absent)
                bar.update()
                if np.array_equal(labels, last):
                    break
        return Solution(scores[np.argsort(order)], details={"class_shares": shares.mean}, are_proportions=False)


def _threshold(scores: np.ndarray, is_absent: np.ndarray) -> np.ndarray:
    """One-hot labels of each row's best class. Tied classes share the row, so that rounding favours none of them."""
    scores = np.where(is_absent, -np.inf, scores)
    best = scores.max(axis=1, keepdims=True)
    is_best = scores >= best - _TIE * np.median(np.abs(best))
    return is_best / is_best.sum(axis=1, keepdims=True, dtype=np.float32)


def _shares_of_labels(samples: Samples) -> Shares:
    counts = samples.class_counts + 1
    return Shares.as_sure_as(counts / counts.sum(), _TRUSTED_COUNT * samples.n_classes)
