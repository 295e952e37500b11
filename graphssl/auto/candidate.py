"""A method of the pool, fitted to the labels."""

from collections.abc import Sequence

import numpy as np

from graphssl._utils.arrays import Features
from graphssl._utils.caches import DropsCaches, rebuildable
from graphssl.auto.pool import Method
from graphssl.data.samples import Samples
from graphssl.estimators.ensemble import Ensemble
from graphssl.estimators.fit import Fit
from graphssl.estimators.given_graph import GivenGraph
from graphssl.estimators.held_out import rows_of
from graphssl.estimators.influence import Question
from graphssl.estimators.space import GraphSpace
from graphssl.graph import Graph
from graphssl.plugin.label_budget import at_most_labeled
from graphssl.plugin.registry import name_with_parameters
from graphssl.plugin.scale import ScoreScale

_NO_EDGES = np.empty(0, dtype=int)


class Candidate(DropsCaches):
    """One method's standardised scores, for all rows and for held-out labels. It is fitted on first use.

    Most candidates get no weight in the blend. To save time, a supervised one at first scores only the rows that it is
    trained on and the rows on which its `ScoreScale` is measured.

    Attributes:
        builder: The builder, or None for a supervised method.
    """

    def __init__(self, method: Method, samples: Samples, given_shares: np.ndarray | None = None) -> None:
        self.view, self.builder, self.solver, self.prior = method
        self.name = " with ".join(name_with_parameters(plugin) for plugin in (self.builder, self.solver) if plugin)
        self._samples, self._given_shares = samples, given_shares

    @rebuildable
    def samples(self) -> Samples:
        """The samples, transformed by the method's view."""
        return self.view.of(self._samples)

    @rebuildable
    def _rows(self) -> np.ndarray:
        """The positions of the rows that the solver gets."""
        if self.builder:
            return np.arange(self._samples.n_rows)
        return np.union1d(at_most_labeled(self._samples), ScoreScale.rows(self._samples))

    @rebuildable
    def _fit(self) -> Fit:
        samples = self.samples
        if self.builder is None:
            part = samples.hide(np.setdiff1d(samples.labeled, at_most_labeled(samples)))
            part = part if len(self._rows) == samples.n_rows else part.take(self._rows)
            return Fit(None, self.solver, part, Graph(part.n_rows, _NO_EDGES, _NO_EDGES), centered=True)
        # A network has many small components without labels, where a solver that reads features still has answers.
        given = self.builder.run(samples) if isinstance(self.builder, GivenGraph) else None
        return Fit(
            None if given else self.builder,
            self.solver,
            samples,
            given,
            # Centring erases the classes' sizes, which only labels can bring back.
            centered=bool(samples.class_counts.all()),
            fills_unreached=given is not None,
            given_shares=self._given_shares,
        )

    def space(self) -> GraphSpace | None:
        """The method's graph, or None for a supervised method."""
        return self.builder and GraphSpace(self.builder, self.view, self._samples, self._fit.graph)

    def scores(self) -> np.ndarray:
        """The scores of all rows."""
        if len(self._rows) < self._samples.n_rows:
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
        self.__dict__ = self.__getstate__()

    def score_new(self, points: Features) -> np.ndarray:
        """A supervised method's scores of rows in its view."""
        assert self._fit.solution.score_new is not None
        return self._fit.solution.score_new(points)

    def influence(self, rows: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """How much each label raises these rows' scores for these classes, of shape (rows, labels)."""
        points = None if self.solver.uses_graph else self.samples.features[rows]
        influence = np.zeros((len(rows), len(self.samples.labeled)))
        learned = np.searchsorted(self.samples.labeled, self._rows[self._fit.samples.labeled])
        influence[:, learned] = self._fit.influence(Question(rows, points, codes))
        return influence

    def held_out(self, folds: Sequence[np.ndarray]) -> np.ndarray:
        """The scores of the folds' rows, each found without that row's label."""
        rows, learned = rows_of(folds), self._rows[self._fit.samples.labeled]
        is_learned, scores = np.isin(rows, learned), np.empty((len(rows), self.samples.n_classes))
        if is_learned.any():
            own_folds = [np.searchsorted(self._rows, fold[np.isin(fold, learned)]) for fold in folds]
            scores[is_learned] = self._fit.held_out(own_folds).scores
        if not is_learned.all():
            scores[~is_learned] = self.score_new(self.samples.features[rows[~is_learned]])
        return scores
