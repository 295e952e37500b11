"""Laplacian-regularised least squares on a factored kernel."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphssl._utils.arrays import Features
from graphssl._utils.chunks import row_chunks, single_threaded_blas
from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.linalg.conjugate_gradients import conjugate_gradients
from graphssl.linalg.entries import scale_both_sides
from graphssl.linalg.kernel import Kernel
from graphssl.linalg.multigrid import Multigrid
from graphssl.neighbors import nearest_rows, unit_rows
from graphssl.plugin.solver import Solution
from graphssl.solvers._manifold.factor import KernelFactor, kernel_rows
from graphssl.solvers._manifold.intercept import fit_intercept
from graphssl.solvers._manifold.penalty import Penalty
from graphssl.solvers._manifold.ridge import RidgeSystem

_INTERPOLATED_ROWS = 5
_NEGLIGIBLE = 1e-4


@dataclass(frozen=True)
class Regularization:
    """The weights a and c of the two penalties, whether the scores must average zero, and the form of L."""

    gamma_ambient: float
    gamma_graph: float
    balance: bool
    normalized: bool = False
    power: int = 1


@dataclass(frozen=True)
class Expansion:
    """f(x) = Σ_j α_j k(x, z_j) over the landmarks z.

    The part of the scores that a low-rank kernel leaves out, `local`, is interpolated from the nearest
    `rows`.
    """

    kernel: Kernel
    coefficients: np.ndarray
    has_unit_rows: bool
    rows: Features = None
    local: np.ndarray | None = None

    def __call__(self, features: Features) -> np.ndarray:
        features = unit_rows(features) if self.has_unit_rows else features
        n_landmarks, n_columns = self.kernel.landmarks.shape
        is_dense = not (sparse.issparse(features) and sparse.issparse(self.kernel.landmarks))
        chunks = row_chunks(features.shape[0], max(n_landmarks, n_columns * is_dense))
        is_complete = self.local is None
        scores = np.vstack([self.kernel(features[rows], is_complete) @ self.coefficients for rows in chunks])
        if self.local is not None:
            nearest = nearest_rows(features, self.rows, _INTERPOLATED_ROWS)
            distances = np.maximum(nearest.distances, 1e-150)
            weights = (distances[:, :1] / distances) ** 2
            weights /= weights.sum(axis=1, keepdims=True)
            scores += np.einsum("ik,ikc->ic", weights, self.local[nearest.indices])
        return scores


@dataclass(frozen=True)
class Regression:
    """A factored kernel with its regularization, ready to be fitted on many graphs and sets of labels."""

    kernel: str
    factor: KernelFactor
    regularization: Regularization
    has_intercept: bool
    tol: float
    max_iter: int

    def penalty(self, graph: Graph) -> Penalty:
        """The graph's penalty, in the form that the regularisation was chosen for."""
        return Penalty.of(graph, self.regularization.normalized, self.regularization.power)

    # A fit is hundreds of small products. On a busy machine BLAS threads would stall at each one.
    @single_threaded_blas()
    def fit(self, penalty: Penalty, samples: Samples, gram: np.ndarray | None = None) -> Solution:
        """Minimise ‖J(F − Y)‖² + a‖F‖²_K + c tr FᵀMF. `gram` is ΦᵀMΦ, if it is at hand."""
        n_classes, labeled = samples.n_classes, samples.labeled
        sources = samples.one_hot()
        sources[labeled] -= 1 / n_classes
        # The classes' scores sum to zero, so the last column is free for the direction that shifts them.
        sources[:, -1] = self.regularization.balance
        gram = penalty.gram(self.factor.columns) if gram is None else gram
        used = slice(None) if self.regularization.balance else slice(-1)
        weights, local = np.zeros((len(gram), n_classes)), np.zeros(sources.shape)
        weights[:, used], local[:, used] = self._solve(penalty, gram, labeled, sources[:, used])
        scores = self.factor.columns @ weights + local

        to_classes = np.eye(n_classes)
        to_classes[-1] = 0
        if self.regularization.balance and scores[:, -1].sum() > 0:
            to_classes[-1, :-1] = -scores[:, :-1].sum(axis=0) / scores[:, -1].sum()
        to_classes[:, -1] = -to_classes[:, :-1].sum(axis=1)
        scores, local = scores @ to_classes, local @ to_classes
        if self.has_intercept:
            # The intercept is a multiple of the function that the penalty leaves free.
            free = penalty.smoothest[:, None]
            intercept = free * fit_intercept(scores / free, samples.class_counts)
            scores, local = scores + intercept, local + intercept
        rest = (kernel_rows(samples.features, self.kernel), local) if local.any() else ()
        kernel, coefficients = self.factor.kernel, self.factor.whitening @ (weights @ to_classes)
        expansion = Expansion(kernel, coefficients, self.kernel == "cosine", *rest)
        details = {"kernel": self.kernel, "bandwidth": kernel.bandwidth, "rank": len(weights)}
        details |= vars(self.regularization)
        return Solution(scores, expansion, details, are_proportions=False)

    def _solve(
        self, penalty: Penalty, gram: np.ndarray, labeled: np.ndarray, sources: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Solve (J + cM + aK⁻¹) f = sources. Returns w and g, where f = Φw + g and ‖f‖²_K = ‖w‖² + gᵀΛ⁻¹g."""
        factor, a, c = self.factor, self.regularization.gamma_ambient, self.regularization.gamma_graph
        known = factor.columns[labeled]
        within_factor = RidgeSystem(factor.columns, c * gram + known.T @ known, a)
        stiffness = c * penalty.diagonal()
        stiffness[labeled] += 1
        if (factor.leftover * stiffness).max() < _NEGLIGIBLE * a:
            return within_factor.weights(sources), np.zeros(sources.shape)

        # The unknown is u = f / scale, in which the sparse part J + cM + aΛ⁻¹ has a unit diagonal.
        scale = 1 / np.sqrt(stiffness + a / factor.leftover)[:, None]
        multigrid = _multigrid(c * penalty.laplacian, scale[:, 0]) if penalty.power == 1 else None

        def operator(u: np.ndarray, out: np.ndarray) -> np.ndarray:
            f = scale * u
            forces = c * (penalty @ f) + a * factor.split(f)[1] / factor.leftover[:, None]
            forces[labeled] += f[labeled]
            return np.einsum("ij,ij->j", u, np.multiply(scale, forces, out=out))

        def preconditioner(residual: np.ndarray, out: np.ndarray) -> np.ndarray:
            """The sum of the best correction by g alone and the best by w alone."""
            if multigrid is None:
                out[:] = residual
            else:
                multigrid(residual, out)
            out += within_factor.values(within_factor.weights(residual / scale)) / scale
            return np.einsum("ij,ij->j", residual, out)

        # With a small c the labelled rows would dominate the residual, so they are settled first.
        rhs, settled, effect = scale * sources, np.zeros(sources.shape), np.empty(sources.shape)
        settled[labeled] = rhs[labeled]
        operator(settled, effect)
        rest = conjugate_gradients(operator, rhs - effect, self.tol, self.max_iter, preconditioner)
        return factor.split(scale * (settled + rest))


def _multigrid(laplacian: sparse.csr_array, scale: np.ndarray) -> Multigrid:
    matrix = scale_both_sides(laplacian, scale)
    # The smoothest function is constant, but falls to zero where a label or the kernel holds a row.
    freedom = matrix.diagonal()
    return Multigrid(matrix + sparse.diags_array(1 - freedom), np.maximum(freedom, 1e-6) / scale)
