"""The result of a neighbour search."""

from dataclasses import dataclass, field

import numpy as np

MISSING = -1
SIMILARITIES = ("cosine", "jaccard")
"""The metrics that are one minus a similarity. A row of zeros is related to no other under them."""

Found = tuple[np.ndarray, np.ndarray, float]
"""Indices, distances and recall."""
FoundInOrder = tuple[np.ndarray, np.ndarray, float, np.ndarray | None]
"""The same, and an order of the rows in which neighbours lie close, if the search came by one."""


@dataclass(frozen=True)
class Neighbors:
    """The result of a neighbour search: a list of the k nearest rows for each row, nearest first.

    `Samples.neighbors` returns one. You can also wrap the result of another library's search, and pass it to
    `Graph.from_neighbors`. Each argument becomes an attribute.

    Args:
        indices: The neighbours' positions, of shape (rows, k). As in faiss, -1 marks a missing neighbour, whose
            distance is ignored.
        distances: The distances to those neighbours, of the same shape.
        metric: "euclidean", "cosine", "manhattan", "jaccard" or "precomputed".
        recall: The fraction of the true neighbours that were found. It is 1 for an exact search, and is measured on a
            sample for an approximate one.

    Examples:
        >>> import numpy as np
        >>> import graphssl
        >>> neighbors = graphssl.Neighbors(np.array([[1], [0], [-1]]), np.array([[0.5], [0.5], [np.inf]]))
        >>> neighbors.related.tolist()
        [[True], [True], [False]]
        >>> graphssl.Graph.from_neighbors(neighbors, weights=np.ones((3, 1)))
        Graph(3 vertices, 1 edges)
    """

    indices: np.ndarray
    distances: np.ndarray
    metric: str = "euclidean"
    recall: float = 1.0
    # An order of the rows in which neighbours lie close, if the search came by one. It makes the graph's solves faster.
    _order: np.ndarray | None = field(default=None, repr=False, kw_only=True)

    @property
    def related(self) -> np.ndarray:
        """Whether each entry is a real neighbour: it is not missing, nor of similarity 0 under cosine or Jaccard."""
        is_present = self.indices != MISSING
        return is_present & (np.abs(self.distances - 1) > 1e-12) if self.metric in SIMILARITIES else is_present

    @property
    def radii(self) -> np.ndarray:
        """Each row's distance to its last neighbour that is not missing, of shape (rows, 1)."""
        return self.distances.max(axis=1, keepdims=True, where=self.indices != MISSING, initial=0)
