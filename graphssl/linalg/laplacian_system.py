"""Linear systems in a graph's Laplacian."""

import numpy as np
from scipy import sparse

from graphssl.linalg.blocks import Product, new_block
from graphssl.linalg.conjugate_gradients import conjugate_gradients
from graphssl.linalg.entries import scale_both_sides
from graphssl.linalg.multigrid import Multigrid, least_precision
from graphssl.linalg.ordering import local_order, reordered


class LaplacianSystem:
    """A sparse linear system in a graph's Laplacian, solved by conjugate gradients with a multigrid preconditioner.

    Setting up the preconditioner is the costly part, so keep the object to solve for several right-hand sides.

    Args:
        matrix: A sparse, symmetric, positive definite matrix with no positive entry off its diagonal, such as a
            Laplacian plus a positive diagonal.
        smoothest: The positive vector that the matrix maps nearly to zero. The default, all ones, suits L. For L_sym
            pass `graph.root_degrees()`.

    Examples:
        >>> import numpy as np
        >>> from scipy import sparse
        >>> import graphssl
        >>> from graphssl.solvers.linear import LaplacianSystem
        >>> path = graphssl.Graph(3, source=[0, 1], target=[1, 2])
        >>> system = LaplacianSystem(path.laplacian() + sparse.eye_array(3))
        >>> system.solve(np.array([8.0, 0.0, 0.0])).round(3).tolist()
        [5.0, 2.0, 1.0]
    """

    def __init__(self, matrix: sparse.csr_array, smoothest: np.ndarray | None = None) -> None:
        matrix = sparse.csr_array(matrix)
        if not matrix.shape[0]:
            return
        self._order, matrix = in_local_order(matrix)
        self._scale = 1 / np.sqrt(matrix.diagonal())
        matrix = scale_both_sides(matrix, self._scale)
        self._product = Product(matrix)
        smoothest = (1 if smoothest is None else smoothest[self._order]) / self._scale
        self._multigrid = Multigrid(matrix, smoothest)
        self._step_dtype = least_precision(self._multigrid, smoothest)

    def solve(self, rhs: np.ndarray, tol: float = 1e-6, max_iter: int = 1000) -> np.ndarray:
        """Solve the system for one or more right-hand sides.

        Args:
            rhs: One right-hand side of shape (rows,), or several as the columns of an array.
            tol: The relative residual to reach, measured on the system scaled to a unit diagonal.
            max_iter: The most conjugate gradient steps. Stopping short of `tol` gives a `ConvergenceWarning`.

        Returns:
            The solution, in the shape of `rhs`.
        """
        solution = np.zeros(rhs.shape)
        if rhs.size:
            scale = self._scale[:, None]
            scaled_rhs = rhs.reshape(len(rhs), -1)[self._order] * scale
            found = conjugate_gradients(
                lambda x, out: self._product(x, x, out),
                scaled_rhs,
                tol,
                max_iter,
                self._multigrid,
                step_dtype=self._step_dtype,
            )
            solution.reshape(len(rhs), -1)[self._order] = np.multiply(found, scale, out=found)
        return solution

    def approximate(self, rhs: np.ndarray) -> np.ndarray:
        """Solve the system roughly, by one multigrid cycle. The result is linear in `rhs`, as a preconditioner must be.

        Args:
            rhs: The right-hand sides, as the columns of an array. There may be up to 16.
        """
        scale, width = self._scale[:, None], rhs.shape[1]
        block, found = new_block(*rhs.shape), new_block(*rhs.shape)
        block[:, :width] = rhs[self._order] * scale
        self._multigrid(block, found)
        solution = np.empty(rhs.shape)
        solution[self._order] = found[:, :width] * scale
        return solution


def in_local_order(matrix: sparse.csr_array) -> tuple[np.ndarray, sparse.csr_array]:
    """Reorder a large symmetric matrix so that neighbours lie close in memory. Return the order and the matrix."""
    order = local_order(matrix)
    return order, reordered(matrix, order)
