"""Affine maps of rows, which can be pickled."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphssl._utils.arrays import Features
from graphssl._utils.chunks import row_chunks

_FARTHEST = 1e12


@dataclass(frozen=True)
class LinearMap:
    """The affine map x ↦ (x − center) · axes. Call it with dense or sparse rows to get dense rows.

    It can be pickled, so it can serve as a graph's `projection`. Results are clipped to ±10¹².

    Args:
        center: The point that maps to the origin, of shape (columns,).
        axes: A matrix of shape (columns, output columns).

    Examples:
        >>> import numpy as np
        >>> from graphssl.plugin.toolkit import LinearMap
        >>> total = LinearMap(center=np.array([1.0, 1.0]), axes=np.array([[1.0], [1.0]]))
        >>> total(np.array([[2.0, 3.0]])).tolist()
        [[3.0]]
    """

    center: np.ndarray
    axes: np.ndarray

    def __call__(self, features: Features) -> np.ndarray:
        if sparse.issparse(features):
            points = features @ self.axes - self.center @ self.axes
        else:
            points = np.vstack([(features[rows] - self.center) @ self.axes for rows in row_chunks(*features.shape)])
        return np.clip(points, -_FARTHEST, _FARTHEST, out=points)

    def then(self, matrix: np.ndarray) -> "LinearMap":
        """Return the map that applies this one and then multiplies by a matrix.

        Args:
            matrix: A matrix with one row for each output column of this map.
        """
        return LinearMap(self.center, self.axes @ matrix)

    def leading(self, count: int) -> "LinearMap":
        """Return the map to the first output columns only.

        Args:
            count: The number of output columns to keep.
        """
        return LinearMap(self.center, self.axes[:, :count])

    def narrowed(self) -> "LinearMap":
        """Return the map in float32, under which float32 rows stay float32."""
        return LinearMap(self.center.astype(np.float32), self.axes.astype(np.float32))


@dataclass(frozen=True)
class ColumnWeights:
    """The map x ↦ (x − shift) · factor, column by column. Call it with dense or sparse rows.

    It can be pickled, so it can serve as a graph's `projection`.

    Args:
        factor: The multiplier of each column.
        shift: What to subtract from each column first. Sparse rows are not shifted, so that they stay sparse.

    Examples:
        >>> import numpy as np
        >>> from graphssl.plugin.toolkit import ColumnWeights
        >>> ColumnWeights(np.array([2.0, 0.5]))(np.array([[1.0, 4.0]])).tolist()
        [[2.0, 2.0]]
    """

    factor: np.ndarray
    shift: np.ndarray | float = 0.0

    def __call__(self, rows: Features) -> Features:
        if sparse.issparse(rows):
            return sparse.csr_array(rows @ sparse.diags_array(self.factor))
        return (rows - self.shift) * self.factor

    def narrowed(self) -> "ColumnWeights":
        """Return the map in float32, under which float32 rows stay float32."""
        return ColumnWeights(self.factor.astype(np.float32), np.asarray(self.shift, np.float32))
