"""What the models of classes and of tags have in common when there are votes."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from graphssl._utils.arrays import Features
from graphssl.data.view import RAW
from graphssl.graph import Graph
from graphssl.linalg.maps import LinearMap
from graphssl.models.ensemble import Ensemble
from graphssl.models.model import Model
from graphssl.weak.poll import Poll
from graphssl.weak.row_space import RowSpace
from graphssl.weak.votes import Votes


class Voted(Model):
    """A model that has the graph and the explanations of its `base`, which saw only the labels."""

    base: Model | None

    @abstractmethod
    def _score_by_base(self, features: Features) -> np.ndarray:
        """The part of new rows' scores that the smoothed beliefs do not give."""

    def _join(
        self, space: RowSpace, votes: Sequence[Votes], poll: Poll, as_scores: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        """Take on the rows' graph, and keep what is needed to score new rows, which have no votes."""
        self.reference, self._votes = space.reference, votes
        self.builder, self.graph_view = (self.base or self.reference).builder, getattr(self.base, "graph_view", None)
        self._has_vote = np.any([each.has_vote for each in votes], axis=0)
        self.reached = self.reference.graph.reached_from(np.r_[self.samples.labeled, np.flatnonzero(self._has_vote)])
        self._ensemble = Ensemble(space.rows, space.reference)
        self._ensemble.add_scorer(RAW, self._score_by_base, 1)
        self._ensemble.add_scores(space.reference, as_scores(poll.beliefs))
        if space.to_basis:
            axes = as_scores(poll.coefficients)
            self._ensemble.add_scorer(space.to_basis, LinearMap(np.zeros(len(axes)), axes), 1)
        del poll.odds, poll.beliefs

    @property
    def graph(self) -> Graph:
        return (self.base or self.reference).graph

    @cached_property
    def trust(self) -> np.ndarray:
        """A vote speaks for a row however unusual its features are."""
        return np.maximum(self.reference.trust_of_fitted(self.knowledge.is_empty), self._has_vote)

    def spaces(self) -> list[tuple[Features, str]]:
        return self.base.spaces() if self.base else super().spaces()

    def teaching_spaces(self) -> list[tuple[Features, str]]:
        """A label also shows what its row's answers mean, and so teaches every row that has them."""
        weighted = [each.answers @ sparse.diags_array(np.sqrt(each.weights)) for each in self._votes]
        return [*self.spaces(), (sparse.hstack(weighted, format="csr"), "euclidean")]

    def geometry(self) -> tuple[Graph, Features, str]:
        return self.base.geometry() if self.base else super().geometry()

    def influence(self, rows: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        return self.base.influence(rows, outputs) if self.base else np.zeros((len(rows), len(self.samples.labeled)))
