"""Labels by the shortest path, for classes that form chains of close rows."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import dijkstra

from graphssl._utils.parameters import check_positive
from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.linalg.norms import positive_median
from graphssl.plugin.solver import Solution, Solver


@dataclass(eq=False, repr=False)
class ShortestPaths(Solver):
    """Give each row the class of the nearest label, measured along paths of short edges.

    A class scores 1/d, where d is the least Σ distanceᵖ along a path to one of its labels (the density-based distance
    of Bijral, Ratliff and Srebro, "Semi-supervised learning with density based distances", 2011). One label is enough
    for a whole chain of close rows, such as the frames of a video, but one wrong edge or label does much harm. The
    graph's edges must carry `distance`.

    Args:
        power: p, below 50. Above 1, many short steps cost less than one long step, so paths keep to dense regions.

    Examples:
        The row at 4 is nearer to the label at 7, but shorter steps lead to the label at 0.

        >>> import graphssl
        >>> X, y = [[0], [1], [2], [3], [4], [7]], ["a", None, None, None, None, "b"]
        >>> graphssl.propagate(graphssl.build_graph(X, n_neighbors=2), y, "shortest_paths").labels.tolist()
        ['a', 'a', 'a', 'a', 'a', 'b']
    """

    needs_distances = True

    power: float = 3.0

    def check_inputs(self, samples: Samples) -> None:
        check_positive("power", self.power, below=50)

    def solve(self, graph: Graph, samples: Samples) -> Solution:
        assert graph.distance is not None
        costs = np.clip(graph.distance / positive_median(graph.distance), 1e-3, 1e3) ** self.power
        edges = graph.replace(weight=costs * (graph.weight > 0)).adjacency
        sources = [np.flatnonzero(samples.codes == code) for code in range(samples.n_classes)]
        paths = np.column_stack([dijkstra(edges, indices=rows, min_only=True) for rows in sources])
        return Solution(1 / np.maximum(paths, 1e-3 ** (self.power + 1)), are_proportions=True)
