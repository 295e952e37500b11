"""The default solver."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphssl._utils.parameters import check_choice, check_positive
from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.graph.weights import MIN_WEIGHT
from graphssl.plugin.solver import Solution, Solver
from graphssl.solvers._kernel_form import KernelForm
from graphssl.solvers._squared import solve_squared

_REACH_IN_HOPS = 5
_LONG_RANGE_STIFFNESS = 10
# The labelled rows' kernel matrix gives leave-one-out scores. It costs one sparse product for each label and each
# polynomial term, and a smaller ε needs more terms. Beyond these limits, solving again for each fold is cheaper.
_KERNEL_LABELS = 400
_KERNEL_EPSILON = 0.003
# A fold costs hundreds of products for each class, so more classes justify more labels, until the matrix is too large.
_KERNEL_LABELS_A_CLASS, _MOST_KERNEL_LABELS = 10, 3000
# From this many rows on, those few labels lie far apart, and their kernel matrix is also the fastest way to solve.
_KERNEL_ROWS = 30_000


@dataclass(eq=False, repr=False)
class Matern(Solver):
    """Score the rows by the posterior mean of a smooth Gaussian process on the graph.

    This is the default solver. The scores are f = D^-½ g, where the prior on g has the precision matrix
    A = (L_sym + εI)², a Matérn field (Borovitskiy and others, "Matérn Gaussian processes on graphs", 2021). Labelled
    rows are fixed to their one-hot labels minus 1/classes, and the other rows solve A_uu g_u = −A_ul g_l. The
    classifiers and `propagate` then shift each class's scores so that the class gets its estimated share of the rows.

    Under that prior, a label's influence fades within a few edges. On curves and surfaces, many rows lie farther than
    that from every label. There the solver uses the long-range prior A = L_sym (L_sym + 10εI), under which the
    influence does not fade. The solution's `details` record the choice as `long_range`.

    Args:
        epsilon: ε. A smaller value carries labels farther.
        prior_count: If given, each class's share is not estimated, but is proportional to its number of labels plus
            this count. 0 follows the shares of the labels, and a larger value makes the classes more equal in size.
        long_range: Whether to use the long-range prior: True, False, or "auto" to decide by `needs_long_range`.
        tol: The relative residual to reach.
        max_iter: The most conjugate gradient steps. Stopping short of `tol` gives a `ConvergenceWarning`.

    Examples:
        >>> import networkx as nx
        >>> import graphssl
        >>> graph, y = nx.barbell_graph(3, 0), ["a", None, None, None, None, "b"]  # Two joined triangles.
        >>> result = graphssl.propagate(graph, y, "matern")
        >>> result.labels.tolist(), result.details
        (['a', 'a', 'a', 'b', 'b', 'b'], {'long_range': False})
    """

    tasks = ("classes", "numbers", "tags")
    follows_shares = True

    epsilon: float = 0.03
    prior_count: float | None = None
    long_range: str | bool = "auto"
    tol: float = 1e-4
    max_iter: int = 2000

    def check_inputs(self, samples: Samples) -> None:
        check_positive("epsilon", self.epsilon)
        check_choice("long_range", self.long_range, ("auto", True, False))
        if self.prior_count not in (None, 0):
            check_positive("prior_count", self.prior_count)

    def solve(self, graph: Graph, samples: Samples) -> Solution:
        graph = _with_weight_floor(graph)
        long_range = self.needs_long_range(graph, samples)
        most_labels = np.clip(_KERNEL_LABELS_A_CLASS * samples.n_classes, _KERNEL_LABELS, _MOST_KERNEL_LABELS)
        has_kernel = not long_range and len(samples.labeled) <= most_labels and self.epsilon >= _KERNEL_EPSILON
        kernel = KernelForm(graph, samples, self.epsilon) if has_kernel else None
        are_far_apart = len(samples.labeled) <= _KERNEL_LABELS and samples.n_rows >= _KERNEL_ROWS
        scores = kernel.mean(self.tol) if kernel and are_far_apart else None
        return Solution(
            self._solve_precision(graph, samples, long_range) if scores is None else scores,
            details={"long_range": long_range},
            class_shares=None if self.prior_count is None else samples.class_counts + self.prior_count,
            left_out=kernel.left_out if kernel else None,
            are_proportions=False,
        )

    def _solve_precision(self, graph: Graph, samples: Samples, long_range: bool) -> np.ndarray:
        labeled = samples.labeled
        shifts = (0.0, _LONG_RANGE_STIFFNESS * self.epsilon) if long_range else (self.epsilon, self.epsilon)
        roots = graph.root_degrees()[:, None]
        roots /= np.median(roots)
        # The last class is minus the sum of the others.
        is_redundant = samples.task == "classes"
        targets = samples.centered_labels()[:, : -1 if is_redundant else None]
        scores = solve_squared(graph, shifts, labeled, roots[labeled] * targets, self.tol, self.max_iter)
        scores /= roots
        return np.column_stack([scores, -scores.sum(axis=1)]) if is_redundant else scores

    def needs_long_range(self, graph: Graph, samples: Samples) -> bool:
        """Return whether the solver uses the long-range prior on this graph.

        With `long_range="auto"` it does if over 1% of the rows are more than h edges from every label. h is the larger
        of 5 √(0.03/ε), which is the reach of the usual prior, and ln(rows/labels), which is about the distance to a
        label in a well-connected graph.

        Args:
            graph: The graph to solve on.
            samples: The labels of its vertices.
        """
        if self.long_range != "auto":
            return bool(self.long_range)
        if samples.task == "numbers":
            # Only the order of classes' scores counts, but a number that fades towards the mean is wrong.
            return True
        reach = _REACH_IN_HOPS * np.sqrt(0.03 / self.epsilon)
        mixing = np.log(samples.n_rows / len(samples.labeled))
        return _share_beyond(graph.adjacency, samples.labeled, int(max(reach, mixing))) > 0.01


def _with_weight_floor(graph: Graph) -> Graph:
    """Raise positive weights to `MIN_WEIGHT` times the largest. A wider range makes the system numerically singular."""
    floor = MIN_WEIGHT * graph.weight.max(initial=0)
    if ((graph.weight > 0) & (graph.weight < floor)).any():
        return graph.replace(weight=np.where(graph.weight > 0, np.maximum(graph.weight, floor), 0))
    return graph


def _share_beyond(adjacency: sparse.csr_array, sources: np.ndarray, n_hops: int) -> float:
    """Return the fraction of the vertices that are more than `n_hops` edges from every source, if it is over 1%."""
    is_near = np.zeros(adjacency.shape[0], dtype=bool)
    is_near[sources] = True
    for _ in range(n_hops):
        if is_near.mean() > 0.99:
            break
        is_near |= adjacency @ is_near > 0
    return float(1 - is_near.mean())
