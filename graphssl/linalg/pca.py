"""Principal component analysis that is robust to far outliers, large offsets and extreme scales."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from graphssl._utils.arrays import Features, in_memory
from graphssl.linalg.maps import LinearMap
from graphssl.linalg.norms import winsorize_rows

_FITTED_ROWS = 4000
_COVARIANCE_COLUMNS = 1000
_EMPTY_AXIS = 1e-6


def sample_rows(features: Features, seed: int) -> Features:
    """Return at most 4,000 random rows, in their original order. That is enough to estimate a covariance.

    Args:
        features: A dense array or a CSR array. If it has no more than 4,000 rows, it is returned as it is.
        seed: The seed of the draw.

    Examples:
        >>> import numpy as np
        >>> from graphssl.plugin.toolkit import sample_rows
        >>> sample_rows(np.zeros((10_000, 2)), seed=0).shape
        (4000, 2)
    """
    if features.shape[0] <= _FITTED_ROWS:
        return in_memory(features)
    return in_memory(features[np.sort(np.random.default_rng(seed).permutation(features.shape[0])[:_FITTED_ROWS])])


def principal_map(features: Features, n_components: int, seed: int = 0) -> LinearMap:
    """Fit a robust PCA, and return the map from rows to their principal components.

    The axes are fitted to at most 4,000 winsorised rows. The map is scaled so that a typical row lies at a distance of
    about 1 from the centre.

    Args:
        features: A dense array or a CSR array.
        n_components: The most components to keep. Directions in which the rows do not vary are left out.
        seed: The seed of the sample of rows and of the randomised SVD.

    Examples:
        >>> import numpy as np
        >>> from graphssl.plugin.toolkit import principal_map
        >>> line = np.array([[0.0, 0.0], [1.0, 2.0], [2.0, 4.0]])
        >>> np.abs(principal_map(line, n_components=2)(line)).round(3).tolist()
        [[1.0], [0.0], [1.0]]
    """
    rows = sample_rows(features, seed).astype(np.float64, copy=False)
    if sparse.issparse(rows) and rows.shape[1] > _COVARIANCE_COLUMNS:
        # Centring would make the matrix dense, so it is done after projecting on the leading uncentred axes.
        axes = _leading_axes(winsorize_rows(rows)[0], n_components + 1, seed)
        inner = principal_map(rows @ axes, n_components, seed)
        return LinearMap(axes @ inner.center, axes @ inner.axes)
    rows = rows.toarray() if sparse.issparse(rows) else rows
    median = np.median(rows[:: 1 + len(rows) // 256], axis=0)
    offsets, scale = winsorize_rows(rows - median)
    mean = offsets.mean(axis=0)
    offsets -= mean
    return LinearMap(median + mean * scale, _leading_axes(offsets, n_components, seed) / scale)


def direction_map(features: Features, n_components: int, seed: int = 0) -> LinearMap:
    """The map to the leading uncentred axes of the rows' directions. It keeps the origin, and so the cosines."""
    rows = normalize(sample_rows(features, seed).astype(np.float64))
    rows = rows.toarray() if sparse.issparse(rows) and rows.shape[1] <= _COVARIANCE_COLUMNS else rows
    return LinearMap(np.zeros(rows.shape[1]), _leading_axes(rows, n_components, seed))


def principal_axes(rows: np.ndarray, count: int) -> np.ndarray:
    """Return at most `count` principal axes of dense rows that are roughly centred, in the rows' own float type."""
    offsets = winsorize_rows(rows)[0]
    return _leading_axes(offsets - offsets.mean(axis=0), count, seed=0)


def _leading_axes(rows: Features, count: int, seed: int) -> np.ndarray:
    if rows.shape[1] <= _COVARIANCE_COLUMNS:
        scatter = rows.T @ rows
        # The time grows with the cube of the columns, so constant ones are left out.
        used = np.flatnonzero(np.diag(scatter)) if scatter.any() else np.zeros(1, dtype=int)
        variances, found = np.linalg.eigh(scatter[np.ix_(used, used)])
        spreads = np.sqrt(np.maximum(variances[::-1][:count], 0))
        axes = np.zeros((len(scatter), len(spreads)), scatter.dtype)
        axes[used] = found[:, ::-1][:, :count]
    else:
        _, spreads, axes = randomized_svd(rows, min(count, *rows.shape), n_iter=3, random_state=seed)
        axes = axes.T
    return np.ascontiguousarray(axes[:, : max(1, np.count_nonzero(spreads > _EMPTY_AXIS * spreads[0]))])
