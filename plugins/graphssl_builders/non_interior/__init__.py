"""Reweighting of the edges at non-interior rows: those near a crossing or a boundary of the manifolds."""

from dataclasses import dataclass
from typing import ClassVar

from graphssl import Builder, Graph, Samples, Solver, make_builder, make_solver
from graphssl.plugin.toolkit import BUILDERS, SOLVERS, check_choice, check_integer, check_positive
from graphssl.solvers.laprls import LapRLS
from graphssl_builders._learned_metric import require_vectors
from graphssl_builders.non_interior.alternation import STARTS, Alternation
from graphssl_builders.non_interior.choice import Choice
from graphssl_builders.non_interior.geometry import PATCH_SIZES
from graphssl_builders.non_interior.reweighting import Reweighting


@dataclass(eq=False, repr=False)
class NonInterior(Builder):
    """Weaken the edges at rows where manifolds cross, end or change dimension.

    Labels leak from one class to another through such non-interior rows (Karimi and Shiry Ghidary, "Semi-supervised
    classification in stratified spaces by considering non-interior points using Laplacian behavior"). There are two
    ways to find them.

    - From the geometry, without labels. With the variances λ of a row's neighbourhood and the dimension d of the flat
      neighbourhoods around it, the row's thickness is (λ_{d+1} + λ_{d+2} + …) / λ_d. A row is flagged if it is twice
      as thick as those around it, or lies at the edge of its neighbourhood. The higher its score, the weaker its edges.
    - From the labels, as in the paper's Eqs. 3 to 7. From a first f, flag the rows with the largest |L₀f|, multiply
      each base edge that touches one by `confidence`, fit f again by `laprls` on those weights, and repeat.

    By default the geometry's flags are used if the rows lie on flat manifolds, and the base graph is kept if they do
    not. Hidden labels overrule either choice if they clearly contradict it.

    Vertices carry `score` and `flagged`, and edges `original_weight` and `confidence`, whose product is the weight.
    The graph's attributes `reweighted`, `start`, `judge` and `decision` record what was chosen and why.

    Args:
        base: The builder of the graph to reweight: a name or an instance.
        solver: The solver that labels the hidden rows: a name or an instance. None means `laprls` if the paper's
            starts are tried, and otherwise `harmonic`. A `laprls` given here also fits f.
        n_flagged: The number of rows to flag, the paper's n_dec. By default the geometry flags as many as it finds,
            and the paper's starts flag a tenth of the rows.
        confidence: The paper's c_dec, between 0 and 1. For the geometry it is the least factor of one row.
        n_rounds: The rounds of the paper's alternation.
        select_round: The rounds oscillate. True keeps the one after which the labelled rows' neighbours agree with them
            most, and False keeps the last.
        start: Where the flags come from. "geometry" is the first way. The paper's way starts from "labels" (with zeros
            elsewhere), "regression" (the scores of `laprls`) or "random" (the labels, with random classes elsewhere),
            and "best" tries those three. "auto" tries the geometry and one round from "labels", or all three starts
            if `solver` is `laprls`. With `validate=False`, "auto" means "best", the paper's algorithm.
        validate: Whether to choose between the reweighted and the base graph. False always reweights.

    Examples:
        >>> import numpy as np
        >>> import graphssl
        >>> X, _ = graphssl.datasets.make_two_planes(1000)
        >>> graph = graphssl.build_graph(X, "non_interior")
        >>> most_singular = np.argsort(graph.vs["score"])[-50:]
        >>> print(graph["start"], np.abs(X[most_singular][:, [0, 2]]).max() < 0.5)
        geometry True
    """

    plugin_parameters: ClassVar[dict] = {"base": BUILDERS, "solver": SOLVERS}

    base: str | Builder = "knn"
    solver: str | Solver | None = None
    n_flagged: int | None = None
    confidence: float = 1e-4
    n_rounds: int = 5
    select_round: bool = True
    start: str = "auto"
    validate: bool = True

    @property
    def search_depth(self) -> int:
        return max(make_builder(self.base).search_depth, *PATCH_SIZES)

    @property
    def search_metric(self) -> str:
        return make_builder(self.base).search_metric

    def connect(self, samples: Samples) -> Graph:
        require_vectors(self.name, self.search_metric)
        self._check_parameters(samples.n_rows)
        base, judge = make_builder(self.base), self.solver and make_solver(self.solver)
        starts = self._paper_starts(samples, isinstance(judge, LapRLS))
        judge = judge or make_solver("laprls" if starts else "harmonic")
        laprls = judge if isinstance(judge, LapRLS) else LapRLS()
        if starts:
            laprls.check(samples.n_rows, draft=True)
        if judge is not laprls and len(samples.labeled):
            judge.require(samples)

        samples.reserve_neighbors(self.search_depth)
        graph, alternation = base.run(samples), None
        if starts:
            alternation = Alternation(laprls.prepare(graph, samples, draft=True), self.n_rounds, self.select_round)
        choice = Choice(base, graph, samples, judge, self.n_flagged, self.confidence, alternation)
        if not self.validate:
            return _described(choice.best_of(starts or ["geometry"]), judge, "Not validated.")

        geometry = choice.geometry
        presumed, rivals, reason = "none", list(starts), "The base graph is presumed better."
        if self.start in ("auto", "geometry") and choice.reweight("geometry").flagged.any():
            if geometry.is_stratified:
                presumed, reason = "geometry", "The rows lie on flat manifolds, so their flags are presumed to help."
            rivals.append("none" if geometry.is_stratified else "geometry")
        if self.start == "auto" and not starts and presumed == "none":
            rivals.append("labels")
        start, test = choice.validated(presumed, rivals)
        result = Reweighting.unchanged(graph, geometry.scores) if start == "none" else choice.reweight(start)
        return _described(result, judge, f"{reason} {test}")

    def _paper_starts(self, samples: Samples, judge_is_laprls: bool) -> tuple[str, ...]:
        has_labels = len(samples.labeled) > 0
        if self.start == "geometry":
            return ()
        if self.start == "auto" and self.validate:
            # They need laprls, which takes far longer than any other step unless the user runs it anyway.
            return STARTS if judge_is_laprls and has_labels else ()
        if not has_labels:
            raise ValueError("The paper's way of flagging rows needs labels. Pass y, or start='geometry'.")
        return (self.start,) if self.start in STARTS else STARTS

    def _check_parameters(self, n_rows: int) -> None:
        check_positive("confidence", self.confidence, below=1)
        check_integer("n_rounds", self.n_rounds)
        check_choice("start", self.start, ("auto", "geometry", "best", *STARTS))
        check_choice("select_round", self.select_round, (False, True))
        check_choice("validate", self.validate, (False, True))
        if self.n_flagged is not None:
            check_integer("n_flagged", self.n_flagged)
            if self.n_flagged >= n_rows:
                raise ValueError(f"n_flagged must be below the number of rows, {n_rows}, not {self.n_flagged}.")


def _described(result: Reweighting, judge: Solver, decision: str) -> Graph:
    graph = result.graph
    return graph.replace(
        vertex_attributes={**graph.vertex_attributes, "score": result.scores, "flagged": result.flagged},
        edge_attributes={
            **graph.edge_attributes,
            "original_weight": result.base.weight,
            "confidence": result.confidence,
        },
        attributes={
            **graph.attributes,
            "reweighted": result.start != "none",
            "start": result.start,
            "judge": judge.name,
            "decision": decision,
        },
    )
