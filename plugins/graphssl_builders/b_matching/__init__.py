"""The graph in which every row has the same number of edges."""

from dataclasses import dataclass

import numpy as np

from graphssl import Builder, Graph, Neighbors, Samples
from graphssl.plugin.toolkit import (
    WEIGHTS,
    Copies,
    check_choice,
    check_integer,
    distance_weights,
    nearest_rows,
    pair_distances,
    resolve_metric,
)
from graphssl_builders._learned_metric import Projection, in_metric, require_vectors
from graphssl_builders._limit import check_limit
from graphssl_builders.b_matching.relaxation import Problem, relax
from graphssl_builders.b_matching.rounding import whole_edges

MAX_ROWS = 30_000
MAX_EDGES = 150_000
_RELAXATION_TOLERANCE = 5e-5


@dataclass(eq=False, repr=False)
class BMatching(Builder):
    """Give every row exactly the same number of edges, at the least total distance.

    It minimises Σ P_ij d_ij over symmetric matrices P with entries 0 or 1 and row sums b (Jebara, Wang and Chang,
    "Graph construction and b-matching for semi-supervised learning", 2009). Unlike `knn`, this makes no hubs.

    The HiGHS solver first solves the linear relaxation on a set of candidate edges, which grows until no other pair of
    rows could improve the result. An integer program then settles the fractional edges. With up to 200 rows, the search
    continues to the optimal matching. The graph attributes `total_distance` and `lower_bound` show how near the result
    is to the optimum.

    When rows × degree is odd, one row has one edge fewer. If copies of a row would be joined only to each other, one of
    their edges is replaced by two edges to other rows.

    It takes at most 30,000 rows and 150,000 edges.

    Args:
        degree: b, the number of edges at each row. If there are no more rows than this, all pairs are joined.
        weights: "local", "gaussian" or "binary", as in `knn`. The radius r of an edge is the mean of the longest edge
            at each of its two ends.
        metric: "euclidean", "cosine" or "auto". "auto" is cosine for sparse rows such as word counts, and Euclidean for
            others. Under cosine, an edge between rows of similarity 0 counts towards the degree but has weight 0.

    Examples:
        >>> import graphssl
        >>> graph = graphssl.build_graph([[0], [1], [3], [7], [15]], "b_matching", degree=2)
        >>> graph.degree(), graph["total_distance"]
        ([2, 2, 2, 2, 2], 30.0)
    """

    uses_labels = False

    degree: int = 10
    weights: str = "local"
    metric: str = "auto"

    @property
    def search_depth(self) -> int:
        return 2 * self.degree + 6

    def connect(self, samples: Samples) -> Graph:
        require_vectors(self.name, self.search_metric)
        check_integer("degree", self.degree)
        check_choice("weights", self.weights, WEIGHTS)
        n_rows, degree = samples.n_rows, min(self.degree, samples.n_rows - 1)
        check_limit("b_matching", "rows", n_rows, MAX_ROWS)
        check_limit("b_matching", "edges", n_rows * degree // 2, MAX_EDGES, "Lower the degree")
        metric = resolve_metric(self.metric, samples.features)
        neighbors = samples.neighbors(self.search_depth, metric, "exact")
        problem, rows = Problem(samples.features, neighbors, degree), np.arange(n_rows)[:, None]
        copies = samples.with_features(in_metric(samples.features, metric)).copies
        candidates = [
            problem.edges(rows, neighbors.indices),
            problem.edges(rows, np.arange(n_rows, problem.n_vertices)),
            self._some_matching(problem, samples, degree),
        ]
        tolerance = _RELAXATION_TOLERANCE * n_rows * degree / 2
        relaxed = relax(problem, np.unique(np.concatenate(candidates)), _complete_radii(neighbors, copies), tolerance)
        bound = problem.distances(relaxed.edges) @ relaxed.shares - relaxed.shortfall * problem.unit

        source, target = problem.ends(np.sort(whole_edges(problem, relaxed)))
        graph = Graph(n_rows, source[target < n_rows], target[target < n_rows])
        if degree > 1 and copies.exist:
            graph = self._open_up_copies(graph, samples, metric, copies)
        return self._weighted(graph, samples, metric, max(float(bound), 0))

    def _some_matching(self, problem: Problem, samples: Samples, degree: int) -> np.ndarray:
        """Return the edges of one valid matching, so that the candidate edges always contain a solution.

        Hubs, copies and isolated clusters of odd size can each leave the neighbour lists without one. The rows are put
        in a ring, sorted by their first principal component, and each is joined to its nearest rows on both sides. For
        an odd degree, each is also joined to the row opposite.
        """
        axis = Projection.principal(samples, 1, problem.metric)
        ring = np.argsort(axis(samples.features)[:, 0], kind="stable")
        edges = [problem.edges(ring, np.roll(ring, step)) for step in range(degree // 2 + 1)]
        half = len(ring) // 2 if degree % 2 else 0
        return np.concatenate([*edges, problem.edges(ring[:half], ring[half : 2 * half])])

    def _open_up_copies(self, graph: Graph, samples: Samples, metric: str, copies: Copies) -> Graph:
        """Splice each connected component that holds only copies of one row into an edge of the nearest other row."""
        parts, group = graph.components, copies.group
        closed = np.setdiff1d(parts[graph.source], parts[graph.source[group[graph.source] != group[graph.target]]])
        if not len(closed) or len(copies.first) < 2:
            return graph
        features, ends = samples.features, np.column_stack([graph.source, graph.target])
        members = np.unique(parts, return_index=True)[1][closed]
        nearest = nearest_rows(features[members], features[copies.first], 2, metric).indices
        for member, groups in zip(members, nearest, strict=True):
            is_inside = parts[ends] == parts[member]
            hosts = copies.first[groups[groups != group[member]]]
            # An earlier splice may already have connected this component.
            if not len(hosts) or (is_inside[:, 0] != is_inside[:, 1]).any():
                continue
            host, inner = hosts[0], np.flatnonzero(is_inside[:, 0])
            outer = np.flatnonzero((ends == host).any(axis=1))
            partners = ends[outer].sum(axis=1) - host
            detours = pair_distances(features, np.full(len(outer), member), partners, metric)
            best = np.argmin(detours - pair_distances(features, np.full(len(outer), host), partners, metric))
            one, other = ends[inner[0]]
            ends[inner[0]], ends[outer[best]] = (one, host), (other, partners[best])
        return Graph(graph.n_vertices, ends[:, 0], ends[:, 1])

    def _weighted(self, graph: Graph, samples: Samples, metric: str, lower_bound: float) -> Graph:
        distances = pair_distances(samples.features, graph.source, graph.target, metric)
        radii = np.zeros(graph.n_vertices)
        for ends in (graph.source, graph.target):
            np.maximum.at(radii, ends, distances)
        weights = distance_weights(distances, (radii[graph.source] + radii[graph.target]) / 2, self.weights)
        if metric == "cosine":
            weights[distances == 1] = 0
        total = float(distances.sum())
        attributes = {"total_distance": total, "lower_bound": min(lower_bound, total)}
        return graph.replace(weight=weights, distance=distances, attributes=attributes)


def _complete_radii(neighbors: Neighbors, copies: Copies) -> np.ndarray:
    """Return the radius within which each list is complete. Lists may skip copies and, under cosine, all-zero rows."""
    is_repeated = np.bincount(copies.group)[copies.group] > 1
    radii = np.where(is_repeated[neighbors.indices], neighbors.distances, neighbors.distances[:, -1:]).min(axis=1)
    return np.minimum(radii, 1) if neighbors.metric == "cosine" else radii
