"""Scoring new rows by a weighted sum of fitted methods."""

from collections.abc import Callable

import numpy as np

from graphssl._utils.arrays import Features, in_format_of, in_memory
from graphssl._utils.chunks import row_chunks
from graphssl.data.samples import Samples
from graphssl.data.view import View
from graphssl.models.induction import neighbor_mean
from graphssl.models.space import GraphSpace

Scorer = Callable[[Features], np.ndarray]
_ROWS_AT_ONCE = 200_000


class Ensemble:
    """What a weighted sum of methods needs to score new rows, and nothing else.

    Args:
        samples: The fitted rows, before any view.
        reference: The space by which a row is judged to be far from the data.
    """

    def __init__(self, samples: Samples, reference: GraphSpace) -> None:
        self.reference, self._samples = reference, samples
        self._scorers: list[tuple[View, Scorer, float]] = []
        self._known: dict[GraphSpace, np.ndarray] = {}

    def add_scorer(self, view: View, score_new: Scorer, weight: float) -> None:
        """Add a method that scores the rows of a view itself."""
        self._scorers.append((view, score_new, weight))

    def add_scores(self, space: GraphSpace, scores: np.ndarray) -> None:
        """Add the weighted scores of the fitted rows, of which a new row takes its neighbours' mean."""
        space = next((known for known in (self.reference, *self._known) if known.is_same(space)), space)
        self._known[space] = (self._known.get(space, 0) + scores).astype(np.float32)

    def __call__(self, features: Features, fitted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scores of new rows, and their distances from the nearest fitted row. One of those keeps its `fitted`."""
        features = in_format_of(self._samples.features, features)
        parts = [self._score(features[rows], fitted) for rows in row_chunks(features.shape[0], 1, _ROWS_AT_ONCE)]
        return np.vstack([scores for scores, _ in parts]), np.concatenate([distances for _, distances in parts])

    def _score(self, features: Features, fitted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        spaces = dict.fromkeys([self.reference, *self._known])
        views = dict.fromkeys([*(space.view for space in spaces), *(view for view, _, _ in self._scorers)])
        points = {view: view(features) for view in views}
        scores = np.zeros((features.shape[0], fitted.shape[1]))
        for view, score_new, weight in self._scorers:
            scores += weight * score_new(in_memory(points[view]))
        neighbors = {space: space.nearest(points[space.view]) for space in spaces}
        for space, known in self._known.items():
            scores += neighbor_mean(neighbors[space], known, self._samples.task)
        matches = self._samples.matching(features)
        scores[matches >= 0] = fitted[matches[matches >= 0]]
        return scores, neighbors[self.reference].distances[:, 0]
