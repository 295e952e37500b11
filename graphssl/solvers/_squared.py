"""Solve linear systems in a product of two shifted Laplacians, without forming the product."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy import sparse

from graphssl.graph import Graph
from graphssl.graph.ordered import ordered_laplacian
from graphssl.linalg.blocks import Product, new_block, scale_and_add
from graphssl.linalg.conjugate_gradients import Operator, conjugate_gradients
from graphssl.linalg.entries import map_entries
from graphssl.linalg.multigrid import DIRECT_ROWS, Multigrid
from graphssl.linalg.ordering import positions_in

# float32 halves the memory traffic. It is precise enough if the condition number, about 1/ε², is moderate.
_FLOAT32_SHIFT = 0.02
_FLOAT32_TOL = 1e-4
# Below this, setting up multigrid costs as much as the few hundred steps that it saves.
_ROWS_WORTH_MULTIGRID = 30_000


def solve_squared(
    graph: Graph,
    shifts: tuple[float, float],
    fixed_rows: np.ndarray,
    fixed_values: np.ndarray,
    tol: float,
    max_iter: int,
) -> np.ndarray:
    """Solve (L_sym + aI)(L_sym + bI) X = 0 on the free rows, for `shifts` a ≤ b, with X given on the fixed rows.

    If a is large enough, it bounds the number of steps on any graph. Otherwise a multigrid preconditioner for the first
    factor does, because the second factor's condition number is at most 1 + 2/b.
    """
    low, high = shifts
    dtype = np.float32 if low >= _FLOAT32_SHIFT and tol >= _FLOAT32_TOL else np.float64
    order, matrix = ordered_laplacian(graph, low, dtype)
    position = positions_in(order)
    held = position[fixed_rows]
    scale = np.abs(fixed_values).max() or 1.0
    # The operator and the preconditioner take turns, so one block holds the intermediate result of both.
    scratch = lru_cache(1)(new_block)
    operator = _squared(Product(matrix, dtype), high - low, held, scratch)

    preconditioner: Operator | None = None
    if low < _FLOAT32_SHIFT or not DIRECT_ROWS < len(order) < _ROWS_WORTH_MULTIGRID:
        preconditioner = Multigrid(_without(matrix, held, 1 + low), graph.root_degrees()[order], dtype)
        preconditioner = _twice(preconditioner, scratch) if low == high else preconditioner

    # The matrix is symmetric, and the held rows pull on few others.
    pull = sparse.csr_array(-fixed_values.T / scale, dtype=dtype) @ matrix[held]
    rhs = (pull @ matrix + dtype(high - low) * pull).T.toarray(order="C")
    rhs[held] = 0
    found = conjugate_gradients(operator, rhs, tol, max_iter, preconditioner, dtype)
    found[held] = fixed_values / scale
    found *= dtype(scale)
    return found.take(position, axis=0)


def _without(matrix: sparse.csr_array, held: np.ndarray, diagonal: float) -> sparse.csr_array:
    """Scale to a unit diagonal, and zero the rest of these rows and columns. Unlike slicing, that keeps the numbers."""
    is_free = np.ones(matrix.shape[0], dtype=bool)
    is_free[held] = False

    def entries(values: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        return values / diagonal * ((is_free.take(rows) & is_free.take(columns)) | (rows == columns))

    return map_entries(entries, matrix)


def _squared(product: Product, extra_shift: float, held: np.ndarray, scratch: Callable[..., np.ndarray]) -> Operator:
    def apply(x: np.ndarray, out: np.ndarray) -> np.ndarray:
        half = scratch(*x.shape, x.dtype)
        product(x, x, half, 1, extra_shift)
        sums = product(half, x, out)
        out[held] = 0
        return sums

    return apply


def _twice(operator: Operator, scratch: Callable[..., np.ndarray]) -> Operator:
    def apply(x: np.ndarray, out: np.ndarray) -> np.ndarray:
        half = scratch(*x.shape, x.dtype)
        operator(x, half)
        operator(half, out)
        return scale_and_add(0, x, 1, half)

    return apply
