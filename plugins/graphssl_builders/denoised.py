"""A neighbour graph of rows that have been denoised by diffusion."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from graphssl import Builder, Graph, Neighbors, Samples
from graphssl.plugin.toolkit import MIN_WEIGHT, check_integer, check_positive, neighbor_weights, self_tuned_weights
from graphssl.solvers.linear import LaplacianSystem
from graphssl_builders._learned_metric import Projection, require_vectors
from graphssl_builders._limit import check_limit

MAX_WORK = 100_000_000


@dataclass(eq=False, repr=False)
class Denoised(Builder):
    """Move each row towards its neighbours to remove noise, and join the rows that are then nearest.

    This follows Hein and Maier, "Manifold denoising" (2006). The rows X are reduced to their principal components.
    Each step then builds their kNN graph, and takes an implicit Euler step of the diffusion on it:

        X ← (I + δt (I − D⁻¹W))⁻¹ X,  with w_ij = exp(−d_ij²/(r_i r_j)).

    Here D holds the row sums of W, and r is a row's distance to its last neighbour. The first step uses the neighbours
    in the original features. The result is the graph of `knn` on the moved rows, and the edges' `distance` is measured
    between those. A classifier compares new rows with the principal components of the rows before they moved.

    Rows × components × n_steps may be at most 100 million, which is 781,250 wide rows by default.

    Args:
        n_neighbors: The number of nearest rows to join each row to, in every step and in the result.
        n_steps: The number of steps. Too many make the rows collapse into small clusters.
        step_size: δt, the length of a step.
        n_components: The most principal components to keep.
        metric: "euclidean", "cosine" or "auto". "auto" is cosine for sparse rows such as word counts, and Euclidean for
            others.
        search: The neighbour search: "exact", "approximate" or "auto", as in `knn`.

    Examples:
        >>> import numpy as np
        >>> import graphssl
        >>> rng = np.random.default_rng(0)
        >>> y = np.repeat([0, 1], 100)
        >>> X = 0.5 * y[:, None] + rng.normal(size=(200, 60))  # Two clusters in much noise.
        >>> def n_wrong_edges(builder):
        ...     return sum(y[i] != y[j] for i, j in graphssl.build_graph(X, builder).get_edgelist())
        >>> print(n_wrong_edges("denoised") < 0.7 * n_wrong_edges("knn"))
        True
    """

    uses_labels = False
    in_default_comparison = False

    n_neighbors: int = 10
    n_steps: int = 2
    step_size: float = 0.25
    n_components: int = 64
    metric: str = "auto"
    search: str = "auto"

    @property
    def search_depth(self) -> int:
        return self.n_neighbors

    def connect(self, samples: Samples) -> Graph:
        require_vectors(self.name, self.search_metric)
        check_integer("n_steps", self.n_steps)
        check_positive("step_size", self.step_size)
        check_integer("n_components", self.n_components)
        work = samples.n_rows * int(min(self.n_components, samples.features.shape[1])) * int(self.n_steps)
        check_limit("denoised", "rows × components × n_steps", work, MAX_WORK, "Lower n_components or n_steps")
        neighbors = samples.neighbors(self.n_neighbors, self.metric, self.search)
        principal = Projection.principal(samples, self.n_components, neighbors.metric)
        points = principal(samples.features)
        for _ in range(self.n_steps):
            moved = samples.mapped_to(diffuse(points, neighbors, self.step_size))
            points, neighbors = moved.features, moved.neighbors(self.n_neighbors, neighbors.metric, self.search)
        return Graph.from_neighbors(neighbors, neighbor_weights(neighbors), "mean").replace(projection=principal)


def diffuse(points: np.ndarray, neighbors: Neighbors, step_size: float) -> np.ndarray:
    """Take one implicit Euler step, by solving (D + δt L) M = −δt L X for the move M. An isolated row stays put."""
    weights = self_tuned_weights(neighbors)
    # Even the smallest weight would let a far enough outlier drag its neighbours away.
    graph = Graph.from_neighbors(neighbors, weights, keep=weights > MIN_WEIGHT)
    step = step_size * graph.laplacian()
    degrees = sparse.diags_array(np.where(graph.degrees > 0, graph.degrees, 1))
    return points - LaplacianSystem(degrees + step).solve(step @ points)
