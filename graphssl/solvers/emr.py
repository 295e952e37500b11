"""Ensemble manifold regularisation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy import sparse

from graphssl._utils.chunks import row_chunks
from graphssl._utils.parameters import check_choice, check_integer, check_positive
from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.graph.weights import decay
from graphssl.neighbors.metric import VECTOR_METRICS, resolve_metric
from graphssl.plugin import registry
from graphssl.plugin.solver import Solution, Solver
from graphssl.solvers._manifold.factor import typical_distance
from graphssl.solvers._manifold.tuning import parts_the_classes
from graphssl.solvers.laprls import LapRLS

DEFAULT_SPREAD = 0.01
_SETTLED = 1e-3


@dataclass(eq=False, repr=False)
class EMR(Solver):
    """Run `laprls` on a learned mixture of the given graph and a family of kNN graphs.

    It adds γ_R‖μ‖² to the objective of `laprls` with L = Σ μ_k L_k, for μ on the simplex, and alternates from
    a uniform μ: fit f, then set μ to the projection of −c fᵀL_k f / 2γ_R on the simplex. This is a
    reconstruction of Geng, Tao, Xu, Yang and Hua, "Ensemble manifold regularization", 2012.

    The solution's `details` hold the learned μ as "weights", a mapping from each candidate's name.

    Where `laprls` uses a power of the normalised Laplacian, as on word counts, it takes that of the mixed graph, and μ
    still follows fᵀL_k f. The limit on rows is that of `laprls`.

    Args:
        n_neighbors: The values of k. There is a candidate graph for each k and each m in `sharpness`.
        sharpness: The values of m. A candidate's weights are exp(−m d²/D²), D being the median distance between rows.
        spread: γ_R / c. A larger value spreads μ over more candidates. None means 0.01 or, under a power of L,
            the value at which a candidate's μ falls to zero at twice the mean fᵀL_k f.
        equal_degrees: Whether to scale each candidate to the given graph's total weight, and γ_R by its mean degree.
            Otherwise the lightest candidate wins for being light.
        metric: The candidates' metric: "auto", "euclidean" or "cosine", as in `knn`.
        n_rounds: The most updates of μ.
        learner: "laprls" or an instance of it. It holds the kernel, a and c, as in `learner__bandwidth`. Those left
            open are chosen on the uniform mixture.

    Examples:
        >>> import graphssl
        >>> X, truth = graphssl.datasets.make_two_planes(60)
        >>> clf = graphssl.GraphClassifier("knn", "emr").fit(X, graphssl.datasets.hide_labels(truth, 10))
        >>> len(clf.details_["weights"]), round(sum(clf.details_["weights"].values()), 6)
        (25, 1.0)
    """

    needs_features = True
    plugin_parameters: ClassVar[dict] = {"learner": registry.solvers}

    n_neighbors: Sequence[int] = (5, 10, 15)
    sharpness: Sequence[float] = (1 / 15, 1 / 10, 1 / 5, 1, 5, 10, 15, 20)
    spread: float | None = None
    equal_degrees: bool = True
    metric: str = "auto"
    n_rounds: int = 10
    learner: str | LapRLS = "laprls"

    def check_inputs(self, samples: Samples) -> None:
        self._checked_learner().check_inputs(samples)

    def solve(self, graph: Graph, samples: Samples) -> Solution:
        learner = self._checked_learner()
        if learner.balance is None and parts_the_classes(graph, samples):
            learner.balance = False
        families = self._families(graph, samples)
        names = [name for family in families for name in family.names]
        mixture = np.full(len(names), 1 / len(names))
        mixed = _mix(families, mixture)
        regression = learner.prepare(mixed, samples)
        solution = regression.fit(regression.penalty(mixed), samples)
        unit = (mixed.degrees.mean() or 1) if self.equal_degrees else 1
        for _ in range(self.n_rounds):
            energies = np.concatenate([family.energies(solution.scores) for family in families])
            spread = (self.spread or DEFAULT_SPREAD) * unit
            if self.spread is None and regression.regularization.power > 1:
                # The sparsest candidate is always the smoothest, and a power of its L would follow its fragments.
                spread = max(spread, energies.sum() / 2)
            updated = project_on_simplex(-energies / (2 * spread))
            if np.abs(updated - mixture).sum() < _SETTLED:
                break
            mixture = updated
            solution = regression.fit(regression.penalty(_mix(families, mixture)), samples)
        weights = dict(zip(names, mixture.tolist(), strict=True))
        return replace(solution, details={"weights": weights, **solution.details})

    def _families(self, graph: Graph, samples: Samples) -> list["_Family"]:
        families = [_Family(graph, ["given"], graph.weight[None])]
        check_choice("metric", self.metric, VECTOR_METRICS)
        metric = resolve_metric(self.metric, samples.features)
        unit = typical_distance(samples.features, samples.seed, metric)
        samples.reserve_neighbors(max(self.n_neighbors))
        for k in dict.fromkeys(self.n_neighbors):
            neighbors = samples.neighbors(k, metric)
            edges = Graph.from_neighbors(neighbors, neighbors.distances)
            named = {f"k={k}, sharpness={m:g}": unit / np.sqrt(m) for m in self.sharpness}
            weights = np.array([decay(edges.weight, width) for width in named.values()])
            if self.equal_degrees and graph.weight.any() and edges.n_edges:
                weights *= graph.weight.sum() / weights.sum(axis=1, keepdims=True)
            families.append(_Family(edges, list(named), weights))
        return families

    def _checked_learner(self) -> LapRLS:
        for name, check in (("n_neighbors", check_integer), ("sharpness", check_positive)):
            values = getattr(self, name)
            if np.ndim(values) != 1 or not len(values):
                raise ValueError(f"{name} must be a list of one or more numbers, not {values!r}.")
            for value in values:
                check(f"Each of {name}", value)
        if self.spread is not None:
            check_positive("spread", self.spread)
        check_choice("equal_degrees", self.equal_degrees, (False, True))
        check_integer("n_rounds", self.n_rounds)
        learner = registry.make_solver(self.learner)
        if not isinstance(learner, LapRLS):
            raise ValueError(f"learner must be 'laprls' or an instance of it, not {self.learner!r}.")
        return learner


@dataclass(frozen=True)
class _Family:
    """Candidates that share their edges. `weights` has a row for each."""

    edges: Graph
    names: list[str]
    weights: np.ndarray

    def energies(self, scores: np.ndarray) -> np.ndarray:
        """fᵀLf under each candidate. The factor 2 puts two classes' scores of ±½ on the scale of f = ±1."""
        jumps = np.empty(self.edges.n_edges)
        for chunk in row_chunks(len(jumps), scores.shape[1]):
            differences = scores[self.edges.source[chunk]] - scores[self.edges.target[chunk]]
            jumps[chunk] = np.vecdot(differences, differences)
        return 2 * self.weights @ jumps


def _mix(families: list[_Family], mixture: np.ndarray) -> Graph:
    shares = np.split(mixture, np.cumsum([len(family.names) for family in families])[:-1])
    weight = np.concatenate([share @ family.weights for share, family in zip(shares, families, strict=True)])
    ends = np.hstack([[family.edges.source, family.edges.target] for family in families])
    n_rows = families[0].edges.n_vertices
    summed = sparse.csr_array((weight[weight > 0], tuple(ends[:, weight > 0])), shape=(n_rows, n_rows)).tocoo()
    return Graph(n_rows, summed.row, summed.col, summed.data)


def project_on_simplex(point: np.ndarray) -> np.ndarray:
    """The nearest point with no negative entry and a sum of one."""
    point = point - point.max()
    shifts = (np.cumsum(np.sort(point)[::-1]) - 1) / np.arange(1, len(point) + 1)
    return np.maximum(point - shifts.max(), 0)
