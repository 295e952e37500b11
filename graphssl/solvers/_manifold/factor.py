"""A kernel matrix as K ≈ ΦΦᵀ + Λ: a pivoted Cholesky factor, and the diagonal that it leaves over."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dpstrf, dtrtri

from graphssl._utils.arrays import Features
from graphssl._utils.chunks import map_threads, row_chunks
from graphssl._utils.parameters import check_limit
from graphssl.linalg.kernel import Kernel
from graphssl.linalg.norms import positive_median
from graphssl.neighbors import pair_distances, unit_rows
from graphssl.solvers._manifold.ridge import RidgeSystem

KERNELS = ("auto", "gaussian", "linear", "cosine")
EXACT_ROWS = 1000
"""Up to this many rows the factor is complete by default."""
DEFAULT_RANK = 500
DRAFT_RANK = 200
"""The default rank for work that only compares: choosing a setting, or ranking rows."""
MAX_RANK = 10_000
MAX_FACTOR_ENTRIES = 150_000_000

_PIVOT_TOLERANCE = 1e-11
_ROUNDING = 1e-9


@dataclass(frozen=True)
class KernelFactor:
    """K ≈ ΦΦᵀ + Λ. Keeping the diagonal Λ makes it exact both for a wide kernel and for a very narrow one.

    Attributes:
        kernel: The kernel between any rows and the landmarks.
        whitening: The matrix of shape (landmarks, rank) for which Φ = kernel(rows) @ whitening.
        columns: Φ, of shape (rows, rank).
        leftover: The diagonal of Λ. It is all zero if Φ is complete, and otherwise all positive.
    """

    kernel: Kernel
    whitening: np.ndarray
    columns: np.ndarray
    leftover: np.ndarray

    @classmethod
    def of(cls, features: Features, bandwidth: float | None, rank: int, seed: int) -> "KernelFactor":
        """Pivot among twice `rank` random rows. The rank comes out lower where fewer rows span the rest."""
        n_rows = features.shape[0]
        pool = features[np.random.default_rng(seed).permutation(n_rows)[: 2 * rank]]
        kernel = Kernel(pool, bandwidth)
        matrix = kernel(pool)
        # A unit diagonal, so that under the linear kernel one long row does not hide the others.
        lengths = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), 1))
        matrix /= lengths
        matrix /= lengths[:, None]
        np.fill_diagonal(matrix, np.maximum(matrix.diagonal(), 2 * _PIVOT_TOLERANCE * (not matrix.any())))
        upper, pivots, found, _ = dpstrf(matrix.T, tol=_PIVOT_TOLERANCE, overwrite_a=True)
        rank = min(rank, found)
        pivots = pivots[:rank] - 1
        whitening = dtrtri(np.triu(upper[:rank, :rank]))[0] / lengths[pivots, None]
        kernel = replace(kernel, landmarks=pool[pivots])

        columns, diagonal = np.empty((n_rows, rank)), np.empty(n_rows)
        row_size = rank if sparse.issparse(features) else max(rank, features.shape[1])

        def fill(rows: slice) -> None:
            np.matmul(kernel(features[rows]), whitening, out=columns[rows])
            diagonal[rows] = kernel.diagonal(features[rows])

        map_threads(fill, row_chunks(n_rows, row_size, 1 << 19))
        if rank < n_rows:
            # A column that touches only its own landmark belongs in Λ, where it costs nothing.
            peaks = np.maximum(columns.max(axis=0), -columns.min(axis=0)) ** 2
            is_shared = np.einsum("ij,ij->j", columns, columns) > (1 + _ROUNDING) * peaks
            is_shared[0] = True
            if not is_shared.all():
                columns, whitening = columns.compress(is_shared, axis=1), whitening[:, is_shared]
        missing = np.divide(diagonal - np.vecdot(columns, columns), diagonal, np.zeros(n_rows), where=diagonal > 0)
        missing[(missing < _ROUNDING) | (rank == n_rows)] = 0
        if not missing.any():
            return cls(kernel, whitening, columns, missing)
        # Λ near 0 would pin the landmarks to Φ and slow the solver. This floor all but vanishes where the
        # factor is exact: when Φ holds all of K, and when K is diagonal.
        floor = max(missing.mean() * (1 - missing[missing > 0].mean()), 1e-5 * missing.mean(), _ROUNDING)
        sizes = np.where(diagonal > 0, diagonal, 1e-5 * positive_median(diagonal))
        return cls(kernel, whitening, columns, np.maximum(missing, floor) * sizes)

    def split(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The w and g with Φw + g = values that minimise ‖w‖² + gᵀΛ⁻¹g. Then K⁻¹ values = Λ⁻¹g."""
        weights = self._projection.weights(values / self.leftover[:, None])
        return weights, values - self._projection.values(weights)

    @cached_property
    def _projection(self) -> RidgeSystem:
        scaled = self.columns / np.sqrt(self.leftover)[:, None]
        return RidgeSystem(self.columns, scaled.T @ scaled, 1)


def kernel_rows(features: Features, kernel: str) -> Features:
    """The rows as the kernel takes them. The cosine kernel is the linear kernel of unit rows."""
    return unit_rows(features) if kernel == "cosine" else features


def checked_rank(rank: int | None, n_rows: int, draft: bool = False) -> int:
    """The rank to use, or a refusal if its factor would be too large."""
    if rank is None:
        rank = n_rows if n_rows <= EXACT_ROWS else DRAFT_RANK if draft else DEFAULT_RANK
    rank = min(rank, n_rows)
    remedy = "Lower its `rank`, or use 'knn' with the solver 'matern'"
    check_limit("laprls", "for the rank", rank, MAX_RANK, remedy)
    check_limit("laprls", "for rows × rank", n_rows * rank, MAX_FACTOR_ENTRIES, remedy)
    return rank


def typical_distance(features: Features, seed: int, metric: str = "euclidean") -> float:
    """The median distance between random pairs of rows."""
    first, second = np.random.default_rng(seed).integers(features.shape[0], size=(2, 2000))
    return positive_median(pair_distances(features, first, second, metric))
