"""Lengths of rows, and scales that are robust to outliers."""

import numpy as np
from scipy import sparse

from graphssl._utils.arrays import Features

_OUTLIER_LENGTH = 4


def row_lengths(rows: Features) -> np.ndarray:
    """Return the Euclidean length of each row.

    Args:
        rows: A dense array or a CSR array.

    Examples:
        >>> import numpy as np
        >>> from graphssl.plugin.toolkit import row_lengths
        >>> row_lengths(np.array([[3.0, 4.0], [0.0, 0.0]])).tolist()
        [5.0, 0.0]
    """
    return np.sqrt((rows * rows).sum(axis=1) if sparse.issparse(rows) else np.einsum("ij,ij->i", rows, rows))


def positive_median(values: np.ndarray) -> float:
    """Return the median of the values above zero, or 1 if there is none. The result is always safe to divide by.

    Args:
        values: An array of any shape.

    Examples:
        >>> import numpy as np
        >>> from graphssl.plugin.toolkit import positive_median
        >>> positive_median(np.array([0, 0, 0, 2, 4]))
        3.0
    """
    positive = values[values > 0]
    return float(np.median(positive)) if len(positive) else 1.0


def winsorize_rows(rows: Features) -> tuple[Features, float]:
    """Divide the rows by their median length, and shorten to 4 any row that is then longer than 4.

    Args:
        rows: A dense array or a CSR array.

    Returns:
        The scaled rows, and the median length of the original rows that are not all zero.

    Examples:
        >>> import numpy as np
        >>> from graphssl.plugin.toolkit import winsorize_rows
        >>> rows, scale = winsorize_rows(np.array([[1.0], [2.0], [1000.0]]))
        >>> rows.round(3).tolist(), scale
        ([[0.5], [1.0], [4.0]], 2.0)
    """
    lengths = row_lengths(rows)
    scale = positive_median(lengths)
    factors = 1 / np.maximum(scale, lengths / _OUTLIER_LENGTH)
    return (sparse.diags_array(factors) @ rows if sparse.issparse(rows) else rows * factors[:, None]), scale
