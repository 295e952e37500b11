"""What a graph looks like, apart from how well it labels. `Comparison` describes each statistic."""

import numpy as np
import pandas as pd

from graphssl.graph import Graph
from graphssl.tasks import Labels


def graph_statistics(graph: Graph, labeled: np.ndarray, labels: Labels, is_seen: np.ndarray) -> dict[str, float]:
    """Compute the statistics of a graph. Only edges whose weight is above zero count.

    Args:
        graph: The graph.
        labeled: The positions of the rows that the user labelled.
        labels: Every label that is known, hidden or not.
        is_seen: Whether the builder saw each row's label. An edge between two such rows is not judged, since it says
            nothing about how the builder treats unlabelled rows.
    """
    joined = graph.weight > 0
    source, target, weight = graph.source[joined], graph.target[joined], graph.weight[joined]
    degrees = np.bincount(source, minlength=graph.n_vertices) + np.bincount(target, minlength=graph.n_vertices)
    judged = labels.is_known[source] & labels.is_known[target] & ~(is_seen[source] & is_seen[target])
    gaps = labels.task.gaps(labels.values, source[judged], target[judged])
    return {
        "edges": len(weight),
        "degree_spread": float(degrees.std()),
        "components": int(graph.components.max()) + 1,
        "unreached": int(np.isin(graph.components, graph.components[labeled], invert=True).sum()),
        "judged_edges": int(judged.sum()),
        "judged_weight": float(weight[judged].sum()),
        "cross_weight": float((weight[judged] * gaps)[gaps > 0].sum()),
    }


def mean_statistics(by_split: list[dict[str, float]]) -> dict[str, float]:
    """The table's columns, as means over the splits. There are none for a baseline, which has no graph."""
    mean = pd.DataFrame(by_split).mean()
    if mean.empty:
        return {}
    return {
        **{name: round(mean[name]) for name in ("edges", "components", "unreached", "judged_edges")},
        "degree_spread": mean["degree_spread"],
        "cross_class_weight": mean["cross_weight"] / mean["judged_weight"] if mean["judged_weight"] else np.nan,
    }
