"""One builder with one solver, as a fitted model."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from graphssl._utils.arrays import Features
from graphssl.data.samples import Samples
from graphssl.data.view import RAW
from graphssl.graph import Graph
from graphssl.models.calibration import Calibration
from graphssl.models.class_model import ClassModel
from graphssl.models.fit import Fit
from graphssl.models.held_out import HeldOut, folds_to_hide
from graphssl.models.induction import nearest_reached, neighbor_mean
from graphssl.models.model import Knowledge
from graphssl.models.shares import ClassShares
from graphssl.models.space import GraphSpace
from graphssl.plugin.builder import Builder
from graphssl.plugin.solver import Solution, Solver, rule_out_absent_classes


class GraphModel(ClassModel):
    """The model of one builder with one solver. Pass `graph` if the builder's graph is already built."""

    def __init__(
        self, builder: Builder, solver: Solver, samples: Samples, knowledge: Knowledge, graph: Graph | None = None
    ) -> None:
        self.builder, self.solver, self.samples = builder, solver, samples
        self._fit = Fit(builder, solver, samples, graph, fills_unreached=True, given_shares=knowledge.class_shares)
        solution, self.reference = self._fit.solution, GraphSpace(builder, RAW, samples, self._fit.graph)
        self.scores, self.reached, self.details = solution.scores, solution.reached, solution.details
        self.knowledge = replace(knowledge, class_shares=given_shares(knowledge.class_shares, solution))
        self.follows_shares = shifts_scores(solver, self.knowledge.class_shares)
        self._held_out: dict[int, HeldOut] = {}
        if self.follows_shares and not solver.needs_features:
            self.scores = keep_ruled_out(self.scores, self.calibration, self.graph, samples)
        self.favor_given()

    @property
    def graph(self) -> Graph:
        return self._fit.graph

    @cached_property
    def shares(self) -> ClassShares:
        return self._fit.pilot_shares if self.solver.needs_shares else super().shares

    def score_new(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        neighbors = self.reference.nearest(features)
        score_new = self._fit.solution.score_new
        return score_new(features) if score_new else neighbor_mean(neighbors, self.scores), neighbors.distances[:, 0]

    def influence(self, rows: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        features, is_lost = self.samples.features, ~self.reached[rows]
        if is_lost.any() and features is not None and not self.solver.needs_features:
            # An unreached row got its scores from the nearest reached rows.
            metric, rows = self.builder.search_metric, rows.copy()
            nearest = nearest_reached(rows[is_lost], self.reached, features, metric, self.samples.seed)
            rows[is_lost] = np.flatnonzero(self.reached)[nearest.indices[:, 0]]
        return self._fit.influence(rows, outputs, features)

    def held_out(self, enough: int | None = None) -> HeldOut:
        folds = folds_to_hide(self.samples, None if self._fit.has_closed_form else enough)
        if len(folds) not in self._held_out:
            self._held_out[len(folds)] = self._fit.held_out(folds)
        return self._held_out[len(folds)]


def keep_ruled_out(scores: np.ndarray, calibration: Calibration, graph: Graph, samples: Samples) -> np.ndarray:
    """Keep the calibration's offsets from giving a row a class that has no label in the row's connected component."""
    shifted = scores + calibration.offsets.astype(scores.dtype)
    allowed = rule_out_absent_classes(Solution(shifted, are_proportions=False), graph, samples).scores
    is_changed = allowed.argmax(axis=1) != shifted.argmax(axis=1)
    scores[is_changed] = allowed[is_changed] - calibration.offsets
    return scores


def shifts_scores(solver: Solver, given: np.ndarray | None) -> bool:
    """Whether the scores get offsets that match the class shares. A solver with `needs_shares` has added its own."""
    return solver.follows_shares or (given is not None and not solver.needs_shares)


def given_shares(users: np.ndarray | None, solution: Solution) -> np.ndarray | None:
    """The shares that the user gave, or else those that the solver's settings prescribe."""
    if users is not None or solution.class_shares is None:
        return users
    return solution.class_shares / solution.class_shares.sum()
