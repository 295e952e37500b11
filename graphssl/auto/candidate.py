"""A method of the pool, fitted to the labels."""

from collections.abc import Sequence

import numpy as np

from graphssl._utils.arrays import Features, in_memory, is_dask_array
from graphssl._utils.caches import DropsCaches, rebuildable
from graphssl.auto.pool import Method
from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.models.ensemble import Ensemble
from graphssl.models.fit import Fit
from graphssl.models.given_graph import GivenGraph
from graphssl.models.held_out import rows_of
from graphssl.models.space import GraphSpace
from graphssl.plugin.label_budget import at_most_labeled
from graphssl.plugin.registry import name_with_parameters
from graphssl.plugin.scale import ScoreScale
from graphssl.plugin.solver import Solution

_NO_EDGES = np.empty(0, dtype=int)


class Training(DropsCaches):
    """The labelled samples that all candidates get, and the part of them that a supervised one is fitted on.

    Most candidates get no weight in the blend. To save time, a supervised one at first sees only the rows that it is
    trained on and the rows on which its scale is measured.
    """

    def __init__(self, samples: Samples, given_shares: np.ndarray | None = None) -> None:
        self.samples, self.given_shares = samples, given_shares

    @rebuildable
    def rows(self) -> np.ndarray:
        return np.union1d(at_most_labeled(self.samples), ScoreScale.rows(self.samples))

    @rebuildable
    def part(self) -> Samples:
        samples = self.samples
        if len(spare := np.setdiff1d(samples.labeled, at_most_labeled(samples))):
            samples = samples.hide(spare)
        if len(self.rows) == samples.n_rows and not is_dask_array(samples.features):
            return samples
        part = samples.take(self.rows)
        return part.with_features(in_memory(part.features))


class Candidate(DropsCaches):
    """One method's standardised scores, for all rows and for held-out labels. It is fitted on first use.

    Attributes:
        builder: The builder, or None for a supervised method.
    """

    def __init__(self, method: Method, training: Training) -> None:
        self.view, self.builder, self.solver, self.prior = method
        self.name = " with ".join(name_with_parameters(plugin) for plugin in (self.builder, self.solver) if plugin)
        self._training, self._samples = training, training.samples

    @rebuildable
    def samples(self) -> Samples:
        """The samples, transformed by the method's view."""
        return self.view.of(self._samples)

    @rebuildable
    def _learned_graph(self) -> list[Graph]:
        """The graph of a builder that uses labels, once it is built. Unlike other graphs, nothing else keeps it."""
        return []

    @property
    def _rows(self) -> np.ndarray:
        """The positions of the rows that the solver gets."""
        return np.arange(self._samples.n_rows) if self.builder else self._training.rows

    @rebuildable
    def _fit(self) -> Fit:
        if self.builder is None:
            part = self.view.of_rows(self._samples, self._training.part, self._rows)
            return Fit(None, self.solver, part, Graph(part.n_rows, _NO_EDGES, _NO_EDGES), centered=True)
        samples = self.samples
        # A network has many small components without labels, where a solver that reads features still has answers.
        given = self.builder.run(samples) if isinstance(self.builder, GivenGraph) else None
        return Fit(
            None if given else self.builder,
            self.solver,
            samples,
            given or next(iter(self._learned_graph), None),
            # Centring erases the classes' sizes, which only labels can bring back.
            centered=bool(samples.class_counts.all()),
            fills_unreached=given is not None,
            given_shares=self._training.given_shares,
        )

    def take_graph_of(self, earlier: "Candidate") -> None:
        """Use the graph that the same method learned from fewer labels, instead of learning it again."""
        self._learned_graph.extend(earlier._learned_graph)

    def space(self) -> GraphSpace | None:
        """The method's graph, or None for a supervised method."""
        return self.builder and GraphSpace(self.builder, self.view, self._samples, self._fit.graph)

    def solve(self) -> Solution:
        return self._fit.solution

    def scores(self) -> np.ndarray:
        """The scores of all rows."""
        if self._fit.samples.n_rows < self._samples.n_rows:
            return self.score_new(self.samples.features)
        solution, space = self._fit.solution, self.space()
        if space is None or solution.score_new or self._samples.task == "classes":
            return solution.scores
        return space.fill_unreached(solution.scores)

    def join(self, ensemble: Ensemble, scores: np.ndarray, weight: float) -> None:
        """Give the ensemble what it needs to score new rows. `scores` are those of the fitted ones."""
        if score_new := self._fit.solution.score_new:
            ensemble.add_scorer(self.view, score_new, weight)
        elif space := self.space():
            ensemble.add_scores(space, weight * scores)

    def release(self) -> None:
        """Free the scores. The method is fitted again if it is needed."""
        learned = [self._fit.graph] if self.builder and self.builder.reads_labels(self._samples.task) else []
        self.__dict__ = self.__getstate__() | {"_learned_graph": learned}

    def score_new(self, points: Features) -> np.ndarray:
        """A supervised method's scores of rows in its view."""
        assert self._fit.solution.score_new is not None
        score = self._fit.solution.score_new
        if is_dask_array(points):
            return points.map_blocks(
                score, chunks=(points.chunks[0], (self._samples.n_classes,)), meta=np.empty((0, 0))
            ).compute()
        return score(points)

    def influence(self, rows: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """How much each label raises these rows' scores for these outputs, of shape (rows, labels)."""
        influence = np.zeros((len(rows), len(self._samples.labeled)))
        learned = np.searchsorted(self._samples.labeled, self._rows[self._fit.samples.labeled])
        if influence.size:
            influence[:, learned] = self._fit.influence(rows, outputs, self.samples.features)
        return influence

    @property
    def has_closed_form(self) -> bool:
        """Whether more held-out scores cost nothing."""
        return self._fit.has_closed_form

    def held_out(self, folds: Sequence[np.ndarray]) -> np.ndarray:
        """The scores of the folds' rows, each found without that row's label."""
        if self.builder:
            return self._fit.held_out(folds).scores
        rows, learned = rows_of(folds), self._rows[self._fit.samples.labeled]
        is_learned, scores = np.isin(rows, learned), np.empty((len(rows), self._samples.n_classes))
        if is_learned.any():
            own_folds = [np.searchsorted(self._rows, fold[np.isin(fold, learned)]) for fold in folds]
            scores[is_learned] = self._fit.held_out(own_folds).scores
        if not is_learned.all():
            scores[~is_learned] = self.score_new(self.samples.features[rows[~is_learned]])
        return scores
