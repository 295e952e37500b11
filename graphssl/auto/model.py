"""The blend of the candidates, as a fitted model of classes."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from graphssl._utils.arrays import Features
from graphssl.auto.blend import Blend
from graphssl.auto.conditions import Job, has_network, table
from graphssl.data.view import View
from graphssl.graph import Graph
from graphssl.models.class_model import ClassModel
from graphssl.models.ensemble import Ensemble
from graphssl.models.held_out import HeldOut, folds_to_hide, rows_of, shares_component
from graphssl.models.induction import fill_unreached
from graphssl.models.model import Knowledge
from graphssl.models.space import GraphSpace

_REVIEWED_VIEWS, _MANY_CLASSES = 3, 10


class BlendModel(ClassModel):
    """A weighted sum of the candidates' scores, fitted on held-out labels."""

    def __init__(self, job: Job, blend: Blend, knowledge: Knowledge) -> None:
        self.samples, self.blend, self.knowledge = job.samples, blend, knowledge
        self.follows_shares = bool(self.samples.class_counts.all()) or knowledge.class_shares is not None
        if table(job) and not has_network(job):
            # A table's few classes are seldom of one size. Many classes often are, by design.
            self.unevenness = max(1 - self.samples.n_classes / _MANY_CLASSES, 0)
        self.reference = job.reference()
        self._combine()
        self.blend.release()
        self.favor_given()

    @property
    def graph(self) -> Graph:
        return self._heaviest.graph

    def score_new(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        return self._ensemble(features, self.scores)

    def held_out(self, enough: int | None = None) -> HeldOut:
        blend = self.blend
        if enough is not None:
            return HeldOut.of(self.samples, blend.folds, blend.held_out)
        others = (np.setdiff1d(fold, rows_of(blend.folds)) for fold in folds_to_hide(self.samples))
        parts, untested = [blend.held_out], [fold for fold in others if len(fold)]
        if untested:
            parts.append(np.sum([weight * member.held_out(untested) for member, weight in blend.members], axis=0))
        held_out = HeldOut.of(self.samples, [*blend.folds, *untested], np.vstack(parts))
        return replace(held_out, reached=shares_component(self.reference.graph, self.samples, held_out.rows))

    def spaces(self) -> list[tuple[Features, str]]:
        weights: dict[View, float] = defaultdict(float)
        for member, weight in self.blend.members:
            weights[member.view] += weight
        heaviest = sorted(weights, key=lambda view: -weights[view])[:_REVIEWED_VIEWS]
        return [(view.of(self.samples).features, "euclidean") for view in heaviest]

    def geometry(self) -> tuple[Graph, Features, str]:
        return self.reference.graph, self.reference.rows.features, self.reference.metric

    def influence(self, rows: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        return self.blend.influence(rows, outputs)

    def _combine(self) -> None:
        """Score all rows, and keep what is needed to score new ones."""
        samples, self._ensemble = self.samples, Ensemble(self.samples, self.reference)
        scores = samples.copies.average(self.blend.scores(self._ensemble)[0])
        heaviest = self._heaviest = self._heaviest_graph()
        self.builder, self.graph_view = heaviest.builder, heaviest.view.name
        # A sparse graph can cut off a few rows that the default one reaches.
        self.reached = self.graph.reached_from(samples.labeled) | self.reference.graph.reached_from(samples.labeled)
        # A class without a label is known by its name, which reaches every row.
        self.reached |= not samples.class_counts.all()
        self.scores = fill_unreached(
            scores, self.reached, heaviest.view.of(samples).features, heaviest.metric, samples.seed
        )

    def _heaviest_graph(self) -> GraphSpace:
        """The graph with the most total weight, or else the default one."""
        spaces = [(space, weight) for member, weight in self.blend.members if (space := member.space())]
        totals = [sum(weight for other, weight in spaces if other.graph is space.graph) for space, _ in spaces]
        return spaces[np.argmax(totals)][0] if spaces else self.reference
