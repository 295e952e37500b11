"""The k-nearest-neighbour graph."""

from dataclasses import dataclass

from graphssl import Builder, Graph, Samples
from graphssl.plugin.toolkit import WEIGHTS, check_choice, neighbor_weights


@dataclass(eq=False, repr=False)
class KNN(Builder):
    """Join each row to its nearest rows.

    This is the default builder. Below, d_ij is the distance between two rows, and r_i is the distance from row i to its
    last neighbour. The graph attribute `recall` is the fraction of the true neighbours that the search found. Rows ×
    neighbours may be at most 400 million.

    Args:
        n_neighbors: The number of nearest rows to join each row to.
        weights: "local" is exp(−4d_ij²/r_i²), made symmetric as (W + Wᵀ)/2 (Calder, Cook, Thorpe and Slepčev, 2020).
            "gaussian" is exp(−d_ij²/2σ²), and "binary" is 1.
        mutual: Whether to keep an edge only if each end is among the other's neighbours. By default one is enough.
        metric: "euclidean", "cosine", "manhattan", "jaccard", "precomputed" or "auto". "auto" is cosine for sparse rows
            such as word counts. For other rows, or if `bandwidth` is given, it is Euclidean. With "precomputed", X is a
            dense or sparse matrix of the distances between the rows.
        search: The neighbour search: "exact", "approximate" or "auto". "auto" is exact up to 15,000 rows or up to 8
            dense columns.
        bandwidth: σ of the Gaussian weights. By default it is half the median of r.

    Examples:
        >>> import graphssl
        >>> X = [[0], [1], [3], [7]]
        >>> graphssl.build_graph(X, "knn", n_neighbors=1).get_edgelist()
        [(0, 1), (1, 2), (2, 3)]
        >>> graphssl.build_graph(X, "knn", n_neighbors=1, mutual=True).get_edgelist()
        [(0, 1)]
    """

    uses_labels = False
    accepts_dask = True

    n_neighbors: int = 10
    weights: str = "local"
    mutual: bool = False
    metric: str = "auto"
    search: str = "auto"
    bandwidth: float | None = None

    @property
    def search_depth(self) -> int:
        return self.n_neighbors

    @property
    def search_metric(self) -> str:
        # The user's bandwidth is in the units of one metric, so the data must not decide which.
        return "euclidean" if self.metric == "auto" and self.bandwidth is not None else self.metric

    def connect(self, samples: Samples) -> Graph:
        check_choice("weights", self.weights, WEIGHTS)
        check_choice("mutual", self.mutual, (False, True))
        neighbors = samples.neighbors(self.n_neighbors, self.search_metric, self.search)
        combine = "mutual" if self.mutual else "mean" if self.weights == "local" else "max"
        return Graph.from_neighbors(neighbors, neighbor_weights(neighbors, self.weights, self.bandwidth), combine)
