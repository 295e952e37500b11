"""What a graph looks like, apart from how well it labels."""

from dataclasses import dataclass

import numpy as np

from graphssl.graph import Graph
from graphssl.tasks import Labels


@dataclass(frozen=True)
class GraphStatistics:
    """Statistics of a graph. Only edges whose weight is above zero count.

    Attributes:
        edges: The number of edges.
        degree_spread: The standard deviation of the number of edges at a vertex.
        components: The number of connected components.
        unreached: The number of rows in components without a label.
        judged_edges: The number of edges for which the labels of both ends are known.
        judged_weight: The total weight of those edges.
        cross_weight: The same total, with each weight multiplied by the gap between the labels at the edge's ends. For
            classes, this is the weight of the edges that join different ones.
    """

    edges: int
    degree_spread: float
    components: int
    unreached: int
    judged_edges: int
    judged_weight: float
    cross_weight: float


def graph_statistics(graph: Graph, labeled: np.ndarray, labels: Labels, seen: np.ndarray) -> GraphStatistics:
    """Compute the statistics of a graph.

    Args:
        graph: The graph.
        labeled: The positions of the rows that the user labelled.
        labels: Every label that is known, hidden or not.
        seen: The positions of the labels that the builder saw. An edge between two of them is not judged, since it says
            nothing about how the builder treats unlabelled rows.
    """
    joined = graph.weight > 0
    source, target, weight = graph.source[joined], graph.target[joined], graph.weight[joined]
    degrees = np.bincount(source, minlength=graph.n_vertices) + np.bincount(target, minlength=graph.n_vertices)
    is_known, is_seen = labels.is_known, np.zeros(graph.n_vertices, dtype=bool)
    is_seen[seen] = True
    judged = is_known[source] & is_known[target] & ~(is_seen[source] & is_seen[target])
    gaps = labels.task.gaps(labels.values, source[judged], target[judged])
    return GraphStatistics(
        edges=len(weight),
        degree_spread=float(degrees.std()),
        components=int(graph.components.max()) + 1,
        unreached=int(np.isin(graph.components, graph.components[labeled], invert=True).sum()),
        judged_edges=int(judged.sum()),
        judged_weight=float(weight[judged].sum()),
        cross_weight=float((weight[judged] * gaps)[gaps > 0].sum()),
    )
