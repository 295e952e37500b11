"""Kernel ridge regression, and its leave-one-out predictions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import lapack

RidgeFit = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From the targets to the coefficients and the leave-one-out predictions."""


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


def around_mean(fit: RidgeFit, targets: np.ndarray, is_wanted: bool) -> tuple[np.ndarray, np.ndarray, Any]:
    """What `fit` returns for the targets less their mean, and that mean. Unless `is_wanted`, the mean is taken as zero.

    A left-out row's prediction falls back on the mean of the other rows, which does not hold its own target.
    """
    if not is_wanted:
        return *fit(targets), 0.0
    mean = targets.mean(axis=0)
    coefficients, left_out = fit(np.column_stack([targets - mean, np.ones(len(targets))]))
    shift = (mean - targets) / max(len(targets) - 1, 1)
    return coefficients[:, :-1], mean + left_out[:, :-1] + shift * (1 - left_out[:, -1:]), mean


def leave_one_out(inverse: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Y − diag(A)⁻¹AY, given A = (K + νI)⁻¹ (Rasmussen and Williams, 2006, Eq. 5.12)."""
    return targets - inverse @ targets / inverse.diagonal()[:, None]
