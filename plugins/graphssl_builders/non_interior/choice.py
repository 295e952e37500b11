"""The reweightings that `non_interior` can choose from, and the choice."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from graphssl import Builder, Graph, Samples, Solution, Solver
from graphssl.plugin.toolkit import merit, single_threaded_blas
from graphssl.solvers.laprls import LapRLS
from graphssl.validation import Fold, HeldOut, hold_out, stratified_folds
from graphssl_builders.non_interior.alternation import Alternation, first_round
from graphssl_builders.non_interior.evidence import race
from graphssl_builders.non_interior.geometry import Geometry
from graphssl_builders.non_interior.reweighting import Reweighting

# A rival is dropped if it is not well ahead after the first fold, so that fold must be large.
_RACE_FOLDS = 3


@dataclass(frozen=True)
class Choice:
    """Reweights `graph`, the base builder's graph of `samples`, from any start, and compares the results."""

    base: Builder
    graph: Graph
    samples: Samples
    judge: Solver
    n_flagged: int | None
    confidence: float
    alternation: Alternation | None

    @property
    def geometry(self) -> Geometry:
        settings = self.base.search_metric, getattr(self.base, "search", "auto")
        return self.samples.cached(("non_interior", *settings), lambda: Geometry.of(self.samples, *settings))

    def reweight(self, start: str, fold: Fold | None = None) -> Reweighting:
        """The reweighting from this start. With a `fold`, neither it nor its base graph sees the hidden labels."""
        graph = self.graph if fold is None else fold.graph(self.base, lambda: self.graph)
        if start == "none":
            return Reweighting.unchanged(graph, np.zeros(graph.n_vertices))
        if start == "geometry":
            return self.geometry.reweight(graph, self.n_flagged, self.confidence)
        visible = self.samples if fold is None else fold.visible
        flagging = self.n_flagged or max(1, visible.n_rows // 10), self.confidence
        if self.alternation is None:
            return first_round(graph, visible, *flagging)
        return self.alternation.run(graph, visible, start, *flagging)

    def validated(self, presumed: str, rivals: Sequence[str]) -> tuple[str, str]:
        """The presumed start, unless a rival is clearly better on hidden labels; and a sentence on the test."""
        folds = stratified_folds(self.samples.codes, _RACE_FOLDS, seed=self.samples.seed)
        if not folds or not rivals:
            return presumed, "It was not tested on hidden labels."

        def is_wrong(start: str, fold: Fold) -> np.ndarray:
            return self._held_out(self.reweight(start, fold).graph, [fold.hidden]).is_wrong

        winner, test = race(is_wrong, presumed, rivals, [Fold(self.samples, hidden) for hidden in folds])
        return winner or presumed, test

    def best_of(self, starts: Sequence[str]) -> Reweighting:
        """These graphs saw the labels that judge them, which is fair among them but not against the base graph."""
        results = [self.reweight(start) for start in starts]

        def quality(result: Reweighting) -> float:
            held_out = self._held_out(result.graph, stratified_folds(self.samples.codes, seed=self.samples.seed))
            return merit(held_out.scores, held_out.truth)

        return max(results, key=quality) if len(results) > 1 else results[0]

    @single_threaded_blas()
    def _held_out(self, graph: Graph, folds: Sequence[np.ndarray]) -> HeldOut:
        fit: Callable[[Samples], Solution] = partial(self.judge.run, graph)
        if self.alternation and isinstance(self.judge, LapRLS):
            fit = self.alternation.fitter(graph)
        return hold_out(lambda fold: fit(fold.visible), self.samples, folds)
