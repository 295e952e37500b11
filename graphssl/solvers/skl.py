"""Spectral kernel learning."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.optimize import nnls

from graphssl._utils.parameters import check_choice, check_integer, check_limit, check_positive
from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.plugin.solver import Solution, Solver
from graphssl.solvers._spectrum import smoothest_eigenvectors

MAX_VECTOR_ENTRIES = 20_000_000
MAX_EIGENVECTORS = 3000


@dataclass(eq=False, repr=False)
class SKL(Solver):
    """Learn how much each smooth eigenvector of the graph should count, by aligning a kernel with the labels.

    This is spectral kernel learning (Zhu, Kandola, Ghahramani and Lafferty, 2005, as described in section 3 of Rohban
    and Rabiee, 2012). The kernel is K = V diag(μ) Vᵀ, where V holds the Laplacian's eigenvectors with the lowest
    eigenvalues. The weights μ minimise the Frobenius norm of K_ll − T, where T = 2YYᵀ − 1 is +1 for two labelled rows
    of the same class and −1 otherwise. They must not be negative, and must not rise with the eigenvalue. With K scaled
    to a mean diagonal of one, the scores are F = K[:, l] (K_ll + ρI)⁻¹ Y. The solution's `details` hold the
    `eigenvalues`, and μ as `spectrum`.

    It takes at most 3,000 eigenvectors, and rows × eigenvectors may be at most 20 million.

    Args:
        n_eigenvectors: The number of eigenvectors. One is added for each connected component after the first.
        ridge: ρ. A larger value follows the labels less closely.
        free_constant: Whether to exempt the constant eigenvector, which says nothing about the classes, from the rule
            that μ must not rise.
        normalized: Whether to use L_sym = I − D^-½ W D^-½ instead of L = D − W.
        max_iter: The most restarts of the Lanczos iteration that finds the eigenvectors.

    Examples:
        >>> import networkx as nx
        >>> import graphssl
        >>> graph, y = nx.barbell_graph(3, 0), ["a", None, None, None, None, "b"]  # Two joined triangles.
        >>> graphssl.propagate(graph, y, "skl", n_eigenvectors=2).labels.tolist()
        ['a', 'a', 'a', 'b', 'b', 'b']
    """

    n_eigenvectors: int = 200
    ridge: float = 0.3
    free_constant: bool = True
    normalized: bool = True
    max_iter: int = 100

    def check_inputs(self, samples: Samples) -> None:
        check_integer("n_eigenvectors", self.n_eigenvectors, minimum=2)
        check_positive("ridge", self.ridge)
        check_choice("free_constant", self.free_constant, (False, True))
        check_choice("normalized", self.normalized, (False, True))
        check_integer("max_iter", self.max_iter)
        _require_within_limit(min(self.n_eigenvectors, samples.n_rows), samples.n_rows)

    def solve(self, graph: Graph, samples: Samples) -> Solution:
        count = min(self.n_eigenvectors + int(graph.components.max()), samples.n_rows)
        _require_within_limit(count, samples.n_rows)
        values, vectors = smoothest_eigenvectors(graph, count, self.normalized, self.max_iter, samples.seed)
        known, targets = vectors[samples.labeled], samples.one_hot()[samples.labeled]
        spectrum = _aligned_spectrum(values, known, targets, self.free_constant)
        spectrum *= samples.n_rows / spectrum.sum()

        # Ridge regression on the features V √μ gives the same F without a matrix of labels by labels.
        roots = np.sqrt(spectrum)
        known = known * roots
        weights = linalg.solve(known.T @ known + self.ridge * np.eye(len(roots)), known.T @ targets)
        scores = vectors @ (roots[:, None] * weights)
        return Solution(scores, details={"eigenvalues": values, "spectrum": spectrum}, are_proportions=False)


def _require_within_limit(count: int, n_rows: int) -> None:
    remedy = "Lower n_eigenvectors, or use the solver 'matern'"
    check_limit("skl", "eigenvectors", count, MAX_EIGENVECTORS, remedy)
    check_limit("skl", "rows × eigenvectors", n_rows * count, MAX_VECTOR_ENTRIES, remedy)


def _aligned_spectrum(values: np.ndarray, known: np.ndarray, targets: np.ndarray, free_constant: bool) -> np.ndarray:
    """Fit μ as a sum of non-negative steps, each of which raises the weights of all vectors up to some eigenvalue."""
    # The vectors of a repeated eigenvalue are an arbitrary basis, so they must all get the same weight.
    is_last = np.append(np.diff(values) > 1e-9 * values[-1], True)
    steps = (np.arange(len(values))[:, None] <= np.flatnonzero(is_last)).astype(float)
    if free_constant:
        steps[0] = 0
        steps = np.column_stack([np.eye(len(values), 1), steps[:, steps.any(axis=0)]])

    # ‖K_ll − T‖² = sᵀ G s − 2 bᵀs + a constant, for the step heights s.
    gram = steps.T @ (known.T @ known) ** 2 @ steps
    fit = steps.T @ (2 * ((targets.T @ known) ** 2).sum(axis=0) - known.sum(axis=0) ** 2)
    sizes = np.sqrt(np.maximum(gram.diagonal(), 1e-12 * gram.max()))
    # The small diagonal settles ties between steps that the labels cannot tell apart.
    factor = linalg.cholesky(gram / np.outer(sizes, sizes) + 1e-9 * np.eye(len(sizes)))
    rhs = linalg.solve_triangular(factor, fit / sizes, trans="T")
    spectrum = steps @ (nnls(factor, rhs, maxiter=30 * len(sizes))[0] / sizes)
    return spectrum if spectrum[1:].any() else np.ones(len(values))
