"""A neighbour graph on the columns that matter."""

from dataclasses import dataclass

from graphssl import Builder, Graph, Samples
from graphssl.plugin.toolkit import ColumnWeights, check_positive, column_relevance
from graphssl_builders.knn import KNN


@dataclass(eq=False, repr=False)
class Relevance(Builder):
    """Join each row to its nearest rows, with each column weighted by how well it predicts the class.

    The distance is d(x, y)² = Σ_j r_j^2p (x_j − y_j)². The relevance r_j is column j's impurity-based importance in
    extremely randomised trees (Geurts, Ernst and Wehenkel, 2006), divided by the largest importance. The edges and
    weights are those of `knn` under that distance.

    The builder needs labels. It suits tables with many uninformative columns. Standardise the columns first.

    Args:
        n_neighbors: The number of nearest rows to join each row to.
        power: p. A larger value favours the most relevant columns more.

    Examples:
        >>> import numpy as np
        >>> import graphssl
        >>> y = np.repeat([0, 1], 20)
        >>> X = np.column_stack([y, np.random.default_rng(0).normal(size=(40, 3))])  # Only column 0 matters.
        >>> graph = graphssl.build_graph(X, "relevance", y, n_neighbors=2)
        >>> all(y[i] == y[j] for i, j in graph.get_edgelist())
        True
    """

    tasks = ("classes", "numbers", "tags")
    needs_labels = True
    in_default_comparison = False

    n_neighbors: int = 10
    power: float = 0.5

    def connect(self, samples: Samples) -> Graph:
        check_positive("power", self.power)
        weights = ColumnWeights(column_relevance(samples) ** self.power)
        graph = KNN(self.n_neighbors, metric="euclidean").run(samples.with_features(weights(samples.features)))
        return graph.replace(projection=weights)
