"""Two-dimensional coordinates for drawing the rows."""

from typing import Any

import numpy as np
from scipy import sparse

from graphssl._utils.arrays import Features, is_dask_array
from graphssl._utils.parameters import check_choice
from graphssl.data.features import check_features
from graphssl.linalg.pca import principal_map

MAX_TSNE_ROWS = 20_000


def project(X: Any, projection: Any = "pca") -> np.ndarray:
    """Compute two coordinates for each row. Pass them as `projection` to give several plots the same layout.

    Args:
        X: The features, as an array, a DataFrame or a sparse matrix. If there are only one or two columns, they are the
            coordinates.
        projection: "pca", "tsne", or your own coordinates, which are checked and returned. t-SNE separates clusters
            better than PCA, but it is slow and takes at most 20,000 rows.

    Returns:
        An array of shape (rows, 2).

    Examples:
        >>> import graphssl
        >>> X, _ = graphssl.datasets.make_dollar_sign(100)
        >>> graphssl.plots.project(X).shape
        (100, 2)
    """
    if not isinstance(projection, str):
        points = np.asarray(projection, dtype=float)
        if points.ndim != 2 or points.shape[1] != 2:
            raise ValueError(f"A projection has two coordinates for each row, not the shape {points.shape}.")
        return points
    check_choice("projection", projection, ("pca", "tsne"))
    features = check_features(X)
    if projection == "pca" or features.shape[1] <= 2:
        points = _principal_components(features, 2)
        return np.pad(points, [(0, 0), (0, 2 - points.shape[1])])
    if features.shape[0] > MAX_TSNE_ROWS:
        raise ValueError(f"t-SNE takes at most {MAX_TSNE_ROWS:,} rows. Use 'pca', or pass coordinates.")
    return tsne(features)


def tsne(features: Features, n_steps: int = 1000) -> np.ndarray:
    from sklearn.manifold import TSNE

    perplexity = min(30, (features.shape[0] - 1) / 3)
    return TSNE(perplexity=perplexity, max_iter=n_steps, random_state=0).fit_transform(
        _principal_components(features, 50)
    )


def _principal_components(features: Features, count: int) -> np.ndarray:
    if features.shape[1] <= count:
        return features.toarray() if sparse.issparse(features) else np.asarray(features)
    if not is_dask_array(features):
        return principal_map(features, count)(features)
    to_points = principal_map(features, count)
    chunks = features.chunks[0], to_points.axes.shape[1]
    return features.map_blocks(to_points, chunks=chunks, meta=np.empty((0, 0))).compute()
