"""How similar a row is to the training data. A model's scores are unreliable for a row that is far from all of it."""

from dataclasses import dataclass

import numpy as np

from graphssl._utils.arrays import Features, is_dask_array
from graphssl.graph import Graph
from graphssl.linalg.norms import row_lengths
from graphssl.neighbors import pair_distances, unit_rows
from graphssl.neighbors.metric import VECTOR_METRICS, resolve_metric

_PAIRS = 250
# With many rows in few dimensions, nearest neighbours are so close that an ordinary row in a tail would look far. So
# the gap is at least this fraction of the typical distance between two rows.
_LEAST_PART_OF_SPREAD = 0.25
_TOLERATED_GAPS = 1.5


@dataclass(frozen=True)
class Familiarity:
    """A weight from 0 to 1 for a row at distance d from its nearest neighbour: exp(−½ max(0, d / gap − 1.5)²).

    `gap` is the 99th percentile of d over the training rows, but at least a quarter of the median distance between two
    random rows.
    """

    gap: float

    @classmethod
    def of(cls, graph: Graph, points: Features, metric: str) -> "Familiarity":
        """Measure the gap. `points` are the graph's rows, in the space where `metric` gives the graph's distances."""
        # Random rows of a Dask array would take a pass over all of it.
        points = points[: 2 * _PAIRS].compute() if is_dask_array(points) else points
        first, second = np.random.default_rng(0).integers(points.shape[0], size=(2, _PAIRS))
        if metric not in VECTOR_METRICS:
            apart = pair_distances(points, first, second, metric)
            # A sparse matrix holds only short distances, so its longest stands in for those that it lacks.
            apart[np.isinf(apart)] = 0 if graph.distance is None else graph.distance.max(initial=0)
        elif resolve_metric(metric, points) == "cosine":
            apart = row_lengths(unit_rows(points[first]) - unit_rows(points[second])) ** 2 / 2
        else:
            apart = row_lengths((points[first] - points[second]).astype(float))
        spread = float(np.median(apart[apart > 0])) if apart.any() else np.inf
        if graph.distance is None:
            return cls(spread)
        return cls(
            max(float(np.quantile(nearest_distances(graph), 0.99, method="lower")), _LEAST_PART_OF_SPREAD * spread)
        )

    def __call__(self, distances: np.ndarray) -> np.ndarray:
        excess = np.clip(distances / self.gap - _TOLERATED_GAPS, 0, 30)
        return np.exp(-(excess**2) / 2)


def nearest_distances(graph: Graph) -> np.ndarray:
    """The length of each vertex's shortest edge, or 0 if that is not known."""
    nearest = np.full(graph.n_vertices, np.inf)
    if graph.distance is not None:
        for ends in (graph.source, graph.target):
            np.minimum.at(nearest, ends, graph.distance.astype(float, copy=False))
    return np.where(np.isfinite(nearest), nearest, 0)
