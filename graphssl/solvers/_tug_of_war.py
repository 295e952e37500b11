"""Solving the game-theoretic p-Laplace equation, F = α · (weighted mean) + (1 − α) · (midrange) of the neighbours."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse

from graphssl._utils.chunks import row_chunks
from graphssl.linalg.anderson import Anderson
from graphssl.linalg.blocks import new_block
from graphssl.linalg.entries import entry_rows
from graphssl.linalg.laplacian_system import LaplacianSystem

_SWEEPS = 10
"""The Gauss-Seidel sweeps in one round."""

# If plain sweeps need more rounds than this to halve the residual, multigrid is faster.
_ROUNDS_TO_HALVE = 4
# Where the weighted mean dominates, a cluster behind weak edges changes so slowly that sweeps would seem to converge.
_MOST_ALPHA_FOR_SWEEPS = 0.5
# Below this, a change in float32 may be rounding.
_FLOAT32_PRECISION = 1e-6
# The midrange diffuses along one direction only, and a Laplacian along all, so a full correction would overshoot.
_LEAST_DAMPING = 0.15
_ANDERSON_DEPTH = 8
# Anderson acceleration keeps 16 copies of the scores, so it takes few classes at a time.
_ANDERSON_WIDTH = 4


class TugOfWar:
    """The equation on one graph with one set of labelled rows. Blocks hold the labels in those rows, which stay fixed.

    Args:
        adjacency: The weight matrix.
        free: The rows to solve for. Each must have an edge, and a path to a labelled row.
        alpha: α, the weight of the mean.
        on_round: Called after each round.
    """

    def __init__(
        self, adjacency: sparse.csr_array, free: np.ndarray, alpha: float, on_round: Callable[[], object]
    ) -> None:
        self._adjacency, self._free, self._alpha, self._on_round = adjacency, free.astype(np.int32), alpha, on_round
        self._structure = [np.ascontiguousarray(array, np.int32) for array in (adjacency.indptr, adjacency.indices)]
        walk = alpha * (adjacency.data / adjacency.sum(axis=1)[entry_rows(adjacency)])
        self._walk = {"float64": walk, "float32": walk.astype(np.float32)}

    def solve(self, labels: np.ndarray, tol: float, max_iter: int) -> tuple[np.ndarray, float]:
        """Return the scores for a few columns of one-hot labels, and the largest change in the last round."""
        if self._alpha <= _MOST_ALPHA_FOR_SWEEPS and tol >= _FLOAT32_PRECISION:
            scores, residuals = self._by_sweeps(labels, tol, max_iter)
            max_iter -= len(residuals)
            if residuals[-1] <= tol or not max_iter:
                return scores, residuals[-1]
        chunks = row_chunks(labels.shape[1], 1, _ANDERSON_WIDTH)
        parts = [self._by_multigrid(labels[:, columns], tol, max_iter) for columns in chunks]
        return np.hstack([scores for scores, _ in parts]), max(residual for _, residual in parts)

    def _by_sweeps(self, labels: np.ndarray, tol: float, max_iter: int) -> tuple[np.ndarray, list[float]]:
        """Sweep for as long as the residual falls quickly. Return the scores, and the residual of each round.

        That is the fastest way where every row is a few edges from a label, as on high-dimensional data.
        """
        scores, residuals = _as_block(labels, np.float32), []
        for done in range(max_iter):
            change = scores.copy()
            self._sweep(scores, _SWEEPS)
            change -= scores
            residuals.append(float(np.abs(change, out=change).max()))
            self._on_round()
            is_slow = done >= _ROUNDS_TO_HALVE and residuals[done] > residuals[done - _ROUNDS_TO_HALVE] / 2
            if residuals[done] <= tol or is_slow:
                break
        return scores[:, : labels.shape[1]], residuals

    def _by_multigrid(self, labels: np.ndarray, tol: float, max_iter: int) -> tuple[np.ndarray, float]:
        """Add a semi-implicit step to each round, which moves the smooth part of the error that sweeps hardly touch."""
        free, (weights, degrees, system) = self._free, self._linear_equation
        scores = _as_block(labels, np.float64)
        scores[free] = system.solve(weights @ scores)
        anderson, best, least = Anderson(scores.shape, _ANDERSON_DEPTH), scores, np.inf
        for _ in range(max_iter):
            value = scores.copy()
            self._sweep(value, _SWEEPS // 2 - 1)
            before = value[free]
            self._sweep(value, 1)
            slack = value[free] - before
            value[free] += max(self._alpha, _LEAST_DAMPING) * system.approximate(degrees * slack)
            self._sweep(value, _SWEEPS // 2)
            change = value - scores
            residual = float(max(np.abs(change).max(), np.abs(slack).max()))
            self._on_round()
            if residual < least:
                best, least = value, residual
            if residual <= tol:
                break
            # The solution lies between the labels, by the maximum principle.
            scores[free] = anderson(value, change)[free].clip(0, 1)
        return best[:, : labels.shape[1]], least

    @cached_property
    def _linear_equation(self) -> tuple[sparse.csr_array, np.ndarray, LaplacianSystem]:
        """The nearby harmonic equation, with an unweighted mean for the midrange: its weights, degrees and system."""
        weights = self._adjacency[self._free]
        weights.data = self._alpha * (weights.data / weights.data.mean()) + (1 - self._alpha)
        degrees = weights.sum(axis=1)
        return weights, degrees[:, None], LaplacianSystem(sparse.diags_array(degrees) - weights[:, self._free])

    def _sweep(self, block: np.ndarray, n_sweeps: int) -> None:
        from graphssl.linalg.compiled.graphs import tug_of_war

        lanes, factor = (0,) * block.shape[1], float(1 - self._alpha) / 2
        for _ in range(n_sweeps):
            tug_of_war(lanes, self._free, factor, block, *self._structure, self._walk[block.dtype.name])


def _as_block(values: np.ndarray, dtype: type) -> np.ndarray:
    block = new_block(len(values), values.shape[1], dtype)
    block[:, : values.shape[1]] = values
    return block
