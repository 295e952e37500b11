"""A graph that keeps intersecting manifolds apart."""

from dataclasses import dataclass

import numpy as np

from graphssl import Builder, Graph, Samples
from graphssl.plugin.toolkit import (
    MIN_WEIGHT,
    Patches,
    check_integer,
    check_positive,
    map_threads,
    neighborhoods,
    patch_coordinates,
    row_chunks,
    self_tuned_weights,
)
from graphssl_builders._learned_metric import require_vectors

MIN_ALIGNMENT = 1e-8
ALONG_PATCH_WEIGHT = 0.1
"""Distance along a patch counts little, so that rows in an intersection can adopt a well-fitted patch next to it."""


@dataclass(eq=False, repr=False)
class Tangent(Builder):
    """Join near rows, and weaken the edges between rows whose tangent spaces differ.

    This keeps intersecting manifolds apart, and needs no labels.

    1. PCA of each row with its neighbours gives a flat patch. The patch has a mean, variances λ, a dimension d at the
       largest gap in √λ, and a variance θ in each of the other D − d directions. A patch that is flat in no direction
       is fitted again on a wider neighbourhood.
    2. A patch that straddles an intersection fits neither manifold. So each patch is offered to the rows around it, and
       a row adopts the patch with the least residual²/θ + 0.1 Σ z²/λ + Σ ln λ + (D − d) ln θ, where z is the row's
       coordinates in the patch.
    3. The weights are w_ij = exp(−d_ij²/(r_i r_j)) · exp(−sharpness · ‖P_i/d_i − P_j/d_j‖²), in the Frobenius norm.
       Here d_ij is the distance between the rows, r is a row's distance to its last neighbour, and P_i projects on
       row i's adopted patch, of dimension d_i.

    Each vertex carries its patch's `dimension`. Each edge carries `alignment`, the second factor of its weight.

    Args:
        n_neighbors: The number of neighbours in a patch and in the graph. It should be several times the dimension of
            the manifolds.
        n_candidates: The number of nearest rows that a patch is offered to, at least `n_neighbors`. By default it is
            four times `n_neighbors`.
        sharpness: How strongly a difference between tangent spaces weakens an edge.
        n_components: The most principal components to use in steps 1 and 2. Distances use all columns.
        metric: "euclidean", "cosine" or "auto". "auto" is cosine for sparse rows such as word counts, and Euclidean for
            others.
        search: The neighbour search: "exact", "approximate" or "auto", as in `knn`.

    Examples:
        >>> import numpy as np
        >>> import graphssl
        >>> X, plane = graphssl.datasets.make_two_planes(400)
        >>> graph = graphssl.build_graph(X, "tangent")
        >>> ends, alignment = np.array(graph.get_edgelist()), np.array(graph.es["alignment"])
        >>> crosses = plane[ends[:, 0]] != plane[ends[:, 1]]
        >>> print(np.median(alignment[crosses]) < 0.01, np.median(alignment[~crosses]) > 0.9)
        True True
    """

    uses_labels = False

    n_neighbors: int = 20
    n_candidates: int | None = None
    sharpness: float = 15.0
    n_components: int = 64
    metric: str = "auto"
    search: str = "auto"

    @property
    def search_depth(self) -> int:
        check_integer("n_neighbors", self.n_neighbors)
        if self.n_candidates is None:
            return 4 * self.n_neighbors
        check_integer("n_candidates", self.n_candidates, minimum=self.n_neighbors)
        return self.n_candidates

    def connect(self, samples: Samples) -> Graph:
        require_vectors(self.name, self.search_metric)
        check_positive("sharpness", self.sharpness)
        check_integer("n_components", self.n_components)
        candidates = samples.neighbors(self.search_depth, self.metric, self.search)
        neighbors = samples.neighbors(self.n_neighbors, self.metric, self.search)
        points = patch_coordinates(samples.features, neighbors, self.n_components, samples.seed)
        members, offered = neighborhoods(neighbors), neighborhoods(candidates)
        spread_out = np.linspace(0, offered.shape[1] - 1, members.shape[1]).round().astype(int)
        patches = Patches.fit(points, members, wider=offered[:, spread_out])
        adopted = adopt_patches(points, patches, offered)

        graph = Graph.from_neighbors(neighbors, self_tuned_weights(neighbors))
        dimensions = patches.dimensions[adopted]
        one, other = dimensions[graph.source], dimensions[graph.target]
        shared = patches.compare(adopted[graph.source], adopted[graph.target])
        difference = (one + other - 2 * shared) / (one * other)
        alignment = np.clip(np.exp(-self.sharpness * np.maximum(difference, 0)), MIN_ALIGNMENT, 1)
        return graph.replace(
            weight=np.maximum(graph.weight * alignment, MIN_WEIGHT),
            edge_attributes={"alignment": alignment},
            vertex_attributes={"dimension": dimensions},
            attributes={"recall": neighbors.recall},
        )


def adopt_patches(points: np.ndarray, patches: Patches, offered: np.ndarray) -> np.ndarray:
    """The patch that explains each row best, of those offered to it. `offered` lists each patch's rows."""
    n_rows, n_columns = points.shape
    volumes = np.log(patches.variances).sum(axis=1)
    volumes += (n_columns - patches.dimensions) * np.log(patches.thicknesses)
    costs = np.empty(offered.shape)

    def price(rows: slice) -> None:
        offsets = points[offered[rows]]
        offsets -= patches.means[rows, None]
        along = (offsets @ patches.bases[rows].astype(float).mT) ** 2
        across = np.maximum(np.vecdot(offsets, offsets) - along.sum(axis=2), 0)
        across[patches.dimensions[rows] == n_columns] = 0
        costs[rows] = across / patches.thicknesses[rows, None] + volumes[rows, None]
        costs[rows] += ALONG_PATCH_WEIGHT * np.vecdot(along, 1 / patches.variances[rows, None])

    map_threads(price, row_chunks(n_rows, offered.shape[1] * n_columns, 1 << 18))
    lowest = np.full(n_rows, np.inf)
    np.minimum.at(lowest, offered.ravel(), costs.ravel())
    winners, places = np.nonzero(costs == lowest[offered])
    adopted = np.empty(n_rows, dtype=int)
    adopted[offered[winners, places]] = winners
    return adopted
