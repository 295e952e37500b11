"""The ε-neighbourhood graph."""

from dataclasses import dataclass

import numpy as np

from graphssl import Builder, Graph, Samples
from graphssl.plugin.toolkit import (
    WEIGHTS,
    check_choice,
    check_positive,
    distance_weights,
    nearest_rows,
    pair_distances,
    positive_median,
    resolve_metric,
    row_chunks,
)

MAX_EDGES = 20_000_000
_RADIUS_NEIGHBOR = 10
_DEFAULT_MEAN_DEGREE = 100
_SAMPLED_PAIRS = 100_000


@dataclass(eq=False, repr=False)
class Epsilon(Builder):
    """Join all rows that lie within a radius of each other.

    Rows i and j are joined when d_ij ≤ ε. The graph attribute `radius` holds the ε that was used. The graph may have at
    most 20 million edges.

    Args:
        radius: ε. By default it is the distance within which nine rows in ten have ten neighbours, or less if the mean
            degree would otherwise exceed 100.
        weights: "local" is exp(−4d_ij²/(r_i r_j)), where r is the distance to a row's tenth neighbour or to its
            farthest neighbour within ε, whichever is larger. "gaussian" is exp(−2d_ij²/ε²), and "binary" is 1.
        metric: "euclidean", "cosine", "manhattan", "jaccard", "precomputed" or "auto". "auto" is cosine for sparse rows
            such as word counts. For other rows, or if `radius` is given, it is Euclidean. With "precomputed", X is a
            dense or sparse matrix of the distances between the rows.

    Examples:
        >>> import graphssl
        >>> graphssl.build_graph([[0], [1], [2], [10]], "epsilon", radius=1.5).get_edgelist()
        [(0, 1), (1, 2)]
    """

    uses_labels = False

    radius: float | None = None
    weights: str = "local"
    metric: str = "auto"

    @property
    def search_depth(self) -> int:
        return 32

    @property
    def search_metric(self) -> str:
        # The user's radius is in the units of one metric, so the data must not decide which.
        return "euclidean" if self.metric == "auto" and self.radius is not None else self.metric

    def connect(self, samples: Samples) -> Graph:
        check_choice("weights", self.weights, WEIGHTS)
        metric = resolve_metric(self.search_metric, samples.features)
        if self.radius is not None:
            check_positive("radius", self.radius)
        sampled = self._sample_distances(samples, metric)
        radius = self._default_radius(samples, metric, sampled) if self.radius is None else self.radius
        n_pairs = samples.n_rows * (samples.n_rows - 1) / 2
        _require_few_edges(n_pairs * np.mean(sampled <= radius), radius)

        source, target, distance = self._pairs_within(samples, metric, radius)
        radii = np.full(len(distance), float(radius))
        if self.weights == "local":
            reach = samples.neighbors(_RADIUS_NEIGHBOR, metric).radii[:, 0]
            np.maximum.at(reach, np.concatenate([source, target]), np.tile(distance, 2))
            radii = np.sqrt(reach[source]) * np.sqrt(reach[target])
        weight = distance_weights(distance, radii, self.weights)
        return Graph(samples.n_rows, source, target, weight, distance, attributes={"radius": float(radius)})

    def _sample_distances(self, samples: Samples, metric: str) -> np.ndarray:
        """The distances of random pairs. Unrelated pairs are never joined, so they count as infinitely far."""
        rng, n_rows = np.random.default_rng(samples.seed), samples.n_rows
        source = rng.integers(n_rows, size=min(_SAMPLED_PAIRS, 20 * n_rows))
        target = (source + rng.integers(1, max(2, n_rows), size=len(source))) % n_rows
        distances = pair_distances(samples.features, source, target, metric)
        return np.where((distances == 1) & (metric in ("cosine", "jaccard")), np.inf, distances)

    def _default_radius(self, samples: Samples, metric: str, sampled: np.ndarray) -> float:
        samples.reserve_neighbors(self.search_depth)
        tenth = samples.neighbors(_RADIUS_NEIGHBOR, metric).radii[:, 0]
        radius = float(np.quantile(tenth, 0.9)) or positive_median(tenth)
        if samples.n_rows > _DEFAULT_MEAN_DEGREE:
            affordable = np.quantile(sampled, _DEFAULT_MEAN_DEGREE / samples.n_rows, method="higher")
            radius = min(radius, max(float(affordable), float(np.quantile(tenth, 0.25))) or radius)
        # The margin keeps rounding from deciding whether a pair at exactly this distance is joined.
        return radius * (1 + 1e-6)

    def _pairs_within(self, samples: Samples, metric: str, radius: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Read the shared search, then ask for longer lists for the rows whose list ends inside the radius."""
        n_rows, features = samples.n_rows, samples.features
        found = samples.neighbors(self.search_depth, metric)
        # The shared lists leave out most copies of a repeated row, so lists near one are asked for again.
        is_repeated = found.distances[:, 0] == 0
        is_inside = (found.distances <= radius) & found.related
        is_open = is_inside[:, -1] | (is_inside & (is_repeated[found.indices])).any(axis=1)
        rows, places = np.nonzero(is_inside & ~is_open[:, None])
        parts = [(rows, found.indices[rows, places], found.distances[rows, places])]

        open_rows, k = np.flatnonzero(is_open), self.search_depth
        while len(open_rows):
            k, still_open = 4 * k, []
            for chunk in row_chunks(len(open_rows), k, 1 << 23):
                asked = open_rows[chunk]
                found = nearest_rows(features[asked], features, k, metric, seed=samples.seed)
                is_inside = (found.distances <= radius) & found.related
                is_open = is_inside[:, -1] & (found.indices.shape[1] == k)
                rows, places = np.nonzero(is_inside & ~is_open[:, None])
                parts.append((asked[rows], found.indices[rows, places], found.distances[rows, places]))
                still_open.append(asked[is_open])
                _require_few_edges((sum(len(part[0]) for part in parts) + k * sum(map(len, still_open))) / 2, radius)
            open_rows = np.concatenate(still_open)

        source, target, distance = (np.concatenate(column) for column in zip(*parts, strict=True))
        keys, first = np.unique(np.minimum(source, target) * n_rows + np.maximum(source, target), return_index=True)
        is_pair = keys // n_rows != keys % n_rows
        return keys[is_pair] // n_rows, keys[is_pair] % n_rows, distance[first[is_pair]]


def _require_few_edges(n_edges: float, radius: float) -> None:
    if n_edges > MAX_EDGES:
        raise ValueError(
            f"A radius of {radius:g} would make about {int(n_edges):,} edges, past the limit of {MAX_EDGES:,}. "
            "Use a smaller radius, or the knn builder."
        )
