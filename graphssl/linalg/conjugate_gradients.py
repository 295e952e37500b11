"""Preconditioned conjugate gradients for several right-hand sides."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from graphssl import progress
from graphssl._utils.chunks import row_chunks, single_threaded_blas
from graphssl._utils.parameters import check_integer, check_positive
from graphssl.linalg.blocks import MAX_WIDTH, new_block, scale_and_add

Operator: TypeAlias = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Called as `operator(x, out)`, it sets out = Ax and returns the column sums of x·Ax."""


def conjugate_gradients(
    operator: Operator,
    rhs: np.ndarray,
    tol: float,
    max_iter: int,
    preconditioner: Operator | None = None,
    dtype: Any = np.float64,
    step_dtype: Any = None,
) -> np.ndarray:
    """Solve Ax = b for each column b of `rhs`, until ‖b − Ax‖ ≤ tol ‖b‖, or warn after `max_iter` steps.

    Many columns are solved in blocks, so the working memory does not grow with their number. The steps
    may be taken in a narrower `step_dtype`, while the solution and its residual keep `dtype` (iterative refinement).
    """
    check_positive("tol", tol)
    check_integer("max_iter", max_iter)
    solution, worst = np.zeros(rhs.shape, dtype), 0.0
    # After any small call BLAS would keep its threads spinning, on the cores that the compiled loops need.
    with progress.bar("Spreading labels") as bar, single_threaded_blas():
        for columns in row_chunks(rhs.shape[1], 1, MAX_WIDTH):
            width = columns.stop - columns.start
            sizes = np.abs(rhs[:, columns]).max(axis=0, initial=0)
            sizes[sizes == 0] = 1
            b = partial(_fill, rhs[:, columns], sizes)
            x = new_block(len(rhs), width, dtype)
            residual = _solve_block(operator, preconditioner, b, x, step_dtype or dtype, tol, max_iter, bar.update)
            np.multiply(x[:, :width], sizes, out=solution[:, columns], casting="same_kind")
            worst = max(worst, residual)
    if worst > tol:
        warnings.warn(
            f"The solver stopped at a relative residual of {worst:.2g}, above its tolerance of {tol:g}, so some "
            f"labels may be wrong. Raise max_iter from {max_iter}, or use a graph with more neighbours.",
            ConvergenceWarning,
            stacklevel=2,
        )
    return solution


def _fill(rhs: np.ndarray, sizes: np.ndarray, block: np.ndarray) -> np.ndarray:
    block[:, rhs.shape[1] :] = 0
    np.divide(rhs, sizes, out=block[:, : rhs.shape[1]], casting="same_kind")
    return block


def _solve_block(
    operator: Operator,
    preconditioner: Operator | None,
    fill_with_b: Callable[[np.ndarray], np.ndarray],
    x: np.ndarray,
    step_dtype: Any,
    tol: float,
    max_iter: int,
    on_step: Callable[[], Any],
) -> float:
    """Add the solution to x, which starts at zero, and return the relative residual."""
    n_rows, width = x.shape
    p, q, r = (new_block(n_rows, width, step_dtype) for _ in range(3))
    # The blocks take most of a solve's memory. In a single precision, those of the steps also serve between them.
    is_mixed = x.dtype != r.dtype
    move = new_block(n_rows, width, step_dtype) if is_mixed else x
    b, true_r = (new_block(n_rows, width, x.dtype) for _ in range(2)) if is_mixed else (q, r)
    start = rr = scale_and_add(1, fill_with_b(b), 0, true_r)
    steps, best, first_rz = 0, np.inf, None
    while True:
        last_rz = np.zeros(width)
        if is_mixed:
            r[:], move[:] = true_r, 0
        while steps < max_iter:
            rz = rr if preconditioner is None else preconditioner(r, q)
            first_rz = rz if first_rz is None else first_rz
            # rz estimates the error's energy, which shows a weakly attached cluster sooner than the residual does.
            is_open = (rr > tol**2 * start) | (rz > tol**2 * first_rz)
            if not is_open.any():
                break
            scale_and_add(1, r if preconditioner is None else q, _ratio(rz, last_rz, is_open), p)
            step = _ratio(rz, operator(p, q), is_open)
            scale_and_add(step, p, 1, move)
            rr, last_rz = scale_and_add(-step, q, 1, r), rz
            steps += 1
            on_step()

        # The updated residual drifts from the true one. Compute the true one, and restart from it while it still falls.
        if is_mixed:
            x += move
        else:
            fill_with_b(b)
        operator(x, true_r)
        rr = scale_and_add(1, b, -1, true_r)
        # Across a very weak edge x is so large that its rounding error alone exceeds tol. That counts as converged.
        precision = 10 * float(np.finfo(x.dtype).eps)
        is_rounding = (tol > 10 * precision) & (rr <= precision**2 * scale_and_add(0, b, 1, x))
        residual = float(np.sqrt(_ratio(rr, start, ~is_rounding).max()))
        if residual <= tol or steps >= max_iter or not residual < best / 2:
            return residual if np.isfinite(residual) else np.inf
        best = residual


def _ratio(top: np.ndarray, bottom: np.ndarray, where: Any) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros(len(top)), where=where & (bottom > 0))
