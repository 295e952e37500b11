"""Merge the many copies of a repeated row into one vertex.

As separate vertices, m copies would tie their group to the next group m times as tightly, which would outweigh the
group's own labels. A table of a few categorical columns consists almost entirely of such groups.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.tasks import UNLABELED

MANY_COPIES = 5


@dataclass(frozen=True)
class Pooling:
    """A graph in which each large group of copies is one vertex.

    Attributes:
        graph: The smaller graph.
        samples: One row for each of its vertices, labelled with the majority of the copies' labels, or their mean.
        vertex: Each original row's vertex in the smaller graph.
        votes: The number of labels of each class that each vertex holds, of shape (vertices, classes). For numbers and
            tags it is one column, which counts the labels.
    """

    graph: Graph
    samples: Samples
    vertex: np.ndarray
    votes: np.ndarray

    @classmethod
    def of(cls, graph: Graph, samples: Samples) -> "Pooling | None":
        """Merge each group of five or more rows that edges of distance zero join. Return None if there is none."""
        # If every distance is zero, either they are placeholders or merging would leave no edges.
        if graph.distance is None or graph.distance.all() or not graph.distance.any():
            return None
        n_rows, is_copy = graph.n_vertices, (graph.distance == 0) & (graph.weight > 0)
        links = sparse.coo_array((is_copy[is_copy], (graph.source[is_copy], graph.target[is_copy])), (n_rows, n_rows))
        group = connected_components(links, directed=False)[1]
        is_pooled = np.bincount(group)[group] >= MANY_COPIES
        if not is_pooled.any():
            return None
        leader = np.where(is_pooled, np.unique(group, return_index=True)[1][group], np.arange(n_rows))
        first, vertex = np.unique(leader, return_inverse=True)

        votes = np.zeros((len(first), samples.n_classes if samples.values is None else 1), dtype=np.int32)
        np.add.at(votes, (vertex[samples.labeled], samples.codes[samples.labeled]), 1)
        codes = np.where(votes.any(axis=1), votes.argmax(axis=1), UNLABELED)
        pooled = replace(samples.take(first), codes=codes, row_counts=np.bincount(vertex))
        if samples.values is not None:
            sums = np.zeros((len(first), samples.n_classes))
            np.add.at(sums, vertex[samples.labeled], samples.centered_labels())
            pooled = replace(pooled, values=sums / np.maximum(votes, 1))
        return cls(graph.contract(vertex), pooled, vertex, votes)

    def scores_of_rows(self, scores: np.ndarray) -> np.ndarray:
        """Give each row the scores of its vertex. A vertex with conflicting labels is scored by their counts."""
        scores, split = scores.copy(), np.flatnonzero(np.count_nonzero(self.votes, axis=1) > 1)
        scores[split] = _by_votes(self.votes[split], scores[split], scores[split])
        return scores[self.vertex]

    def left_out(self, samples: Samples, scores: np.ndarray, closed_form: Callable[[], np.ndarray]) -> np.ndarray:
        """Return leave-one-out scores: from the labels of a row's copies if any, or else from the other vertices."""
        vertices = self.vertex[samples.labeled]
        left_out = closed_form()[np.searchsorted(self.samples.labeled, vertices)]
        votes = self.votes[vertices] - np.eye(self.votes.shape[1], dtype=np.int32)[samples.codes[samples.labeled]]
        has_votes = votes.any(axis=1)
        if samples.values is None:
            left_out[has_votes] = _by_votes(votes[has_votes], scores[vertices[has_votes]], left_out[has_votes])
        else:
            others = (self.samples.targets.values * self.votes)[vertices] - samples.centered_labels()
            left_out[has_votes] = others[has_votes] / votes[has_votes]
        return left_out


def _by_votes(votes: np.ndarray, scores: np.ndarray, tie_breaker: np.ndarray) -> np.ndarray:
    """Turn each row's label counts into proportions, rescaled to the range of that row's scores."""
    shares = votes / votes.sum(axis=1, keepdims=True)
    return scores.min(axis=1, keepdims=True) + np.ptp(scores, axis=1, keepdims=True) * shares + 1e-6 * tie_breaker
