"""Kernel ridge regression, and its leave-one-out predictions."""

import numpy as np
from scipy.linalg import lapack


def ridge_coefficients(kernel: np.ndarray, targets: np.ndarray, ridge: float) -> np.ndarray:
    """Return the coefficients α = (K + νI)⁻¹Y of kernel ridge regression.

    Args:
        kernel: K, the square kernel matrix of the training rows.
        targets: Y, with one row for each training row.
        ridge: ν, the strength of the regularisation.

    Examples:
        >>> import numpy as np
        >>> from graphssl.plugin.toolkit import ridge_coefficients
        >>> ridge_coefficients(np.eye(2), np.array([1.0, -1.0]), ridge=1.0).tolist()
        [0.5, -0.5]
    """
    return np.linalg.solve(kernel + ridge * np.eye(len(kernel)), targets)


def ridge_with_left_out(kernel: np.ndarray, targets: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the coefficients α, and each row's leave-one-out prediction."""
    factor, fault = lapack.dpotrf(kernel + ridge * np.eye(len(kernel)), lower=True, overwrite_a=True)
    if fault:
        # A polynomial only approximates a graph's kernel, and can leave it indefinite.
        inverse = ridge_coefficients(kernel, np.eye(len(kernel)), ridge)
        return inverse @ targets, leave_one_out(inverse, targets)
    root = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    coefficients = root.T @ (root @ targets)
    return coefficients, targets - coefficients / np.einsum("ij,ij->j", root, root)[:, None]


def linear_ridge_with_left_out(points: np.ndarray, targets: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray]:
    """The same for the kernel XXᵀ, with the weights Xᵀα in place of α. It solves the smaller of the two systems."""
    if points.shape[1] >= len(points):
        coefficients, left_out = ridge_with_left_out(points @ points.T, targets, ridge)
        return points.T @ coefficients, left_out
    solved = ridge_coefficients(points.T @ points, points.T, ridge)
    weights, leverages = solved @ targets, np.einsum("ij,ji->i", points, solved)
    return weights, targets - (targets - points @ weights) / np.maximum(1 - leverages, 1e-12)[:, None]


def leave_one_out(inverse: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Y − diag(A)⁻¹AY, given A = (K + νI)⁻¹ (Rasmussen and Williams, 2006, Eq. 5.12)."""
    return targets - inverse @ targets / inverse.diagonal()[:, None]
