"""The supervised k-nearest-neighbour graph."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy import sparse

from graphssl import Builder, Graph, Neighbors, Samples, Solution, Solver, make_solver
from graphssl.plugin.toolkit import (
    SOLVERS,
    WEIGHTS,
    check_choice,
    check_integer,
    neighbor_weights,
    resolve_metric,
    row_chunks,
)
from graphssl.validation import Fold, hold_out, stratified_folds
from graphssl_builders._learned_metric import Projection, in_metric, require_vectors
from graphssl_builders.sknn.link_classifier import LINK_MODELS, LinkClassifier

FILLS = ("rejected", "next")
LINK_COUNTS = (5, 4, 6, 3, 7, 2, 8, 9, 10)
"""The values of `n_links` that cross-validation tries. The earlier one wins a tie."""

# The order in which a row takes the entries of its list. Within a rank, the nearest comes first.
_ACCEPTED, _BEYOND_CANDIDATES, _REJECTED, _SPARE_COPY, _UNRELATED = range(5)


@dataclass(eq=False, repr=False)
class SupervisedKNN(Builder):
    """Join each row to its nearest rows that a link classifier believes to be of its class.

    This is Algorithm 1 of Rohban and Rabiee, "Supervised neighborhood graph construction for semi-supervised
    classification", 2012. A first pass over the k-NN graph predicts each row's class. That class's support vector
    machine (SVM) judges the links to the row's k′ nearest neighbours, and the row keeps the first k that it accepts.
    The weights are then made symmetric as max(W, Wᵀ), or as (W + Wᵀ)/2 for local weights.

    The builder needs labels, and its SVMs learn from at most 2,000 of them. The edge attribute `link_score` is the
    SVM's decision value. It is positive if the ends seem to share a class, negative if not, and 0 if there were too few
    labels to judge. An edge that both ends chose has the mean of their scores.

    Args:
        n_neighbors: k, the number of neighbours that each row keeps.
        n_candidates: k′, the number of nearest neighbours to judge. It must be at least k.
        n_links: k₀. Each labelled row gives this many training links within its class, and as many to other classes.
            "cv" chooses from 2 to 10 by the cross-validated error of `solver`. The graph attribute `n_links` holds the
            number used.
        link_model: "per_class" trains one SVM for each class, and "single" trains one for all classes. "all_links"
            trains one for each class on links of any length, instead of the k₀ shortest.
        fill: What a row takes if fewer than k links are accepted. "rejected" takes the nearest rejected candidates.
            "next" takes neighbours k′ + 1, k′ + 2, …, as the paper does.
        n_components: The most principal components that the SVMs see. Neighbours are found on all columns.
        solver: The solver of the first pass, as a name or an instance.
        weights: "binary", "local" or "gaussian", as in `knn`.
        metric: "euclidean", "cosine" or "auto". "auto" is cosine for sparse rows such as word counts, and Euclidean for
            others.
        search: The neighbour search: "exact", "approximate" or "auto", as in `knn`.

    Examples:
        >>> import graphssl
        >>> X = [[x, height] for height in (0, 1) for x in range(0, 20, 2)]  # The nearest row is on the other line.
        >>> y = ["a"] * 10 + ["b"] * 10
        >>> graph = graphssl.build_graph(X, "sknn", y, n_neighbors=2, n_candidates=8)
        >>> all(y[i] == y[j] for i, j in graph.get_edgelist())
        True
    """

    needs_labels = True
    plugin_parameters: ClassVar[dict] = {"solver": SOLVERS}

    n_neighbors: int = 7
    n_candidates: int = 40
    n_links: int | str = 5
    link_model: str = "per_class"
    fill: str = "rejected"
    n_components: int = 30
    solver: str | Solver = "tikhonov"
    weights: str = "binary"
    metric: str = "auto"
    search: str = "auto"

    @property
    def search_depth(self) -> int:
        return self.n_candidates + (self.n_neighbors if self.fill == "next" else 0)

    def connect(self, samples: Samples) -> Graph:
        require_vectors(self.name, self.search_metric)
        self._check_parameters()
        solver = make_solver(self.solver)
        solver.require(samples)
        metric = resolve_metric(self.metric, samples.features)
        candidates = samples.neighbors(self.search_depth, metric, self.search)
        nearest = samples.neighbors(self.n_neighbors, metric, self.search)
        plain = self._graph(nearest, np.zeros(nearest.indices.shape))
        points = self._link_space(samples, metric)
        first_passes: dict[bytes, np.ndarray] = {}

        def solve(graph: Graph, visible: Samples) -> Solution:
            solution = solver.run(graph, visible)
            # A solver that follows shares leaves each class's offset to its caller. Zero means will do for this pass.
            level = solution.scores.mean(axis=0) if solver.follows_shares else 0
            return replace(solution, scores=solution.scores - level)

        def build(visible: Samples, n_links: int) -> Graph:
            links = LinkClassifier(visible.with_features(points), n_links, self.link_model)
            if not links.machines:
                return plain
            fold = visible.labeled.tobytes()
            if fold not in first_passes:
                first_passes[fold] = solve(plain, visible).codes(visible)
            return self._graph(*self._choose(candidates, links, first_passes[fold]))

        def held_out_errors(n_links: int) -> int:
            def fit(fold: Fold) -> Solution:
                return solve(build(fold.visible, n_links), fold.visible)

            return hold_out(fit, samples, stratified_folds(samples.codes, seed=samples.seed)).is_wrong.sum()

        n_links = min(LINK_COUNTS, key=held_out_errors) if isinstance(self.n_links, str) else self.n_links
        return build(samples, n_links).replace(attributes={"recall": candidates.recall, "n_links": n_links})

    def _check_parameters(self) -> None:
        check_integer("n_neighbors", self.n_neighbors)
        check_integer("n_candidates", self.n_candidates)
        if self.n_candidates < self.n_neighbors:
            raise ValueError(
                f"n_neighbors={self.n_neighbors} cannot be chosen from n_candidates={self.n_candidates}. "
                "Raise n_candidates to several times n_neighbors."
            )
        if self.n_links != "cv":
            check_integer("n_links, unless it is 'cv',", self.n_links)
        check_integer("n_components", self.n_components)
        check_choice("link_model", self.link_model, LINK_MODELS)
        check_choice("fill", self.fill, FILLS)
        check_choice("weights", self.weights, WEIGHTS)

    def _link_space(self, samples: Samples, metric: str) -> np.ndarray:
        if samples.features.shape[1] > self.n_components:
            return Projection.principal(samples, self.n_components, metric)(samples.features)
        rows = in_metric(samples.features, metric).astype(np.float64)
        return rows.toarray() if sparse.issparse(rows) else rows

    def _graph(self, neighbors: Neighbors, scores: np.ndarray) -> Graph:
        weights = neighbor_weights(neighbors, self.weights)
        combine = "mean" if self.weights == "local" else "max"
        return Graph.from_neighbors(neighbors, weights, combine, edge_attributes={"link_score": scores})

    def _choose(
        self, candidates: Neighbors, links: LinkClassifier, classes: np.ndarray
    ) -> tuple[Neighbors, np.ndarray]:
        """Each row's k chosen neighbours, nearest first, and their scores."""
        k, (n_rows, depth) = self.n_neighbors, candidates.indices.shape
        ranks = np.full((n_rows, depth), _REJECTED, dtype=np.int8)
        ranks[:, self.n_candidates :] = _BEYOND_CANDIDATES
        # A row accepts some of its copies without the SVM, but not so many that they are disconnected from the rest.
        is_copy = candidates.distances == 0
        ranks[is_copy] = _ACCEPTED
        ranks[is_copy & (np.arange(depth) >= max(1, k // 3))] = _SPARE_COPY
        ranks[~candidates.related] = _UNRELATED

        # Most rows have k accepted links long before the end of their lists, and the rest need no judging.
        scores = np.full((n_rows, depth), np.nan)
        for block in row_chunks(min(depth, self.n_candidates), 1, k):
            is_short = np.count_nonzero(ranks == _ACCEPTED, axis=1) < k
            rows, places = np.nonzero((ranks[:, block] == _REJECTED) & is_short[:, None])
            places += block.start
            scores[rows, places] = found = links.score(rows, candidates.indices[rows, places], classes)
            ranks[rows, places] = np.where(found >= 0, _ACCEPTED, _REJECTED)

        chosen = np.sort(np.argsort(ranks, axis=1, kind="stable")[:, :k], axis=1)
        indices, distances, scores = (
            np.take_along_axis(values, chosen, axis=1) for values in (candidates.indices, candidates.distances, scores)
        )
        rows, places = np.nonzero(np.isnan(scores))
        scores[rows, places] = links.score(rows, indices[rows, places], classes)
        return Neighbors(indices, distances, candidates.metric, candidates.recall), scores
