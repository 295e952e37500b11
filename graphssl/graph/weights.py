"""Convert distances to edge weights."""

import numpy as np

from graphssl._utils.parameters import check_choice, check_positive
from graphssl.linalg.norms import positive_median
from graphssl.neighbors import Neighbors

WEIGHTS = ("local", "gaussian", "binary")
"""The kinds of edge weight that `distance_weights` and `neighbor_weights` accept."""
MIN_WEIGHT = 1e-12
"""The smallest edge weight. It keeps a far outlier joined to the graph, and avoids slow subnormal floats."""


def decay(distances: np.ndarray, widths: np.ndarray | float) -> np.ndarray:
    """Return the weights exp(−d²/width²), but at least `MIN_WEIGHT`. A distance of 0 gives 1, even at a width of 0.

    Args:
        distances: An array of distances d.
        widths: One width, or an array that broadcasts to the shape of `distances`.

    Examples:
        >>> import numpy as np
        >>> from graphssl.plugin.toolkit import decay
        >>> decay(np.array([0.0, 2.0, 4.0]), 2.0).round(3).tolist()
        [1.0, 0.368, 0.018]
    """
    with np.errstate(divide="ignore", over="ignore"):
        ratios = np.divide(distances, widths, out=np.zeros(distances.shape), where=distances > 0)
        ratios *= ratios
    return np.maximum(np.exp(np.negative(ratios, out=ratios), out=ratios), MIN_WEIGHT, out=ratios)


def distance_weights(
    distances: np.ndarray, radii: np.ndarray, weights: str = "local", bandwidth: float | None = None
) -> np.ndarray:
    """Convert distances to edge weights.

    Args:
        distances: An array of distances d.
        radii: The radius r of the neighbourhood that each distance belongs to. It broadcasts to `distances`.
        weights: "local" is exp(−4d²/r²) (Calder, Cook, Thorpe and Slepčev, 2020), "gaussian" is exp(−d²/2σ²), and
            "binary" is 1.
        bandwidth: σ of the Gaussian weights. By default it is half the median radius.

    Examples:
        >>> import numpy as np
        >>> from graphssl.plugin.toolkit import distance_weights
        >>> distance_weights(np.array([1.0, 2.0]), radii=np.array([2.0, 2.0])).round(3).tolist()
        [0.368, 0.018]
    """
    check_choice("weights", weights, WEIGHTS)
    if bandwidth is not None:
        check_positive("bandwidth", bandwidth)
    if weights == "binary":
        return np.ones(distances.shape)
    if weights == "local":
        return decay(distances, radii / 2)
    return decay(distances, np.sqrt(2) * (bandwidth or positive_median(radii) / 2))


def neighbor_weights(neighbors: Neighbors, weights: str = "local", bandwidth: float | None = None) -> np.ndarray:
    """Return an edge weight for each entry of the neighbour lists, for `Graph.from_neighbors`.

    Args:
        neighbors: The lists. A row's radius is the distance to its last neighbour.
        weights: "local", "gaussian" or "binary", as in `distance_weights`.
        bandwidth: σ of the Gaussian weights. By default it is half the median radius.

    Examples:
        >>> import graphssl
        >>> from graphssl.plugin.toolkit import neighbor_weights
        >>> neighbors = graphssl.Samples.from_data([[0], [1], [3]]).neighbors(1)
        >>> neighbor_weights(neighbors, "gaussian", bandwidth=1).round(3).tolist()
        [[0.607], [0.607], [0.135]]
    """
    return distance_weights(neighbors.distances, neighbors.radii, weights, bandwidth)
