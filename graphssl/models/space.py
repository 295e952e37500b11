"""A builder's graph of the fitted rows, and the space in which new rows find their neighbours among them."""

import pickle
from functools import cached_property

import joblib
import numpy as np

from graphssl._utils.arrays import Features
from graphssl._utils.caches import DropsCaches, rebuildable
from graphssl.data.samples import Samples
from graphssl.data.view import View
from graphssl.graph import Graph
from graphssl.models.familiarity import Familiarity, nearest_distances
from graphssl.models.given_graph import GivenGraph
from graphssl.models.induction import N_NEIGHBORS, nearest_reached, neighbor_mean
from graphssl.neighbors import Neighbors
from graphssl.plugin.builder import Builder


def shared_graph(builder: Builder, samples: Samples) -> Graph:
    """The builder's graph. If it does not depend on the labels, it is built only once for these rows."""
    if builder.reads_labels(samples.task) or isinstance(builder, GivenGraph):
        return builder.run(samples)
    try:
        parameters = joblib.hash(builder.get_params())
    except pickle.PicklingError:
        return builder.run(samples)
    return samples.cached((type(builder), parameters), lambda: builder.run(samples))


class GraphSpace(DropsCaches):
    """A builder's graph of some samples in a view. A pickle keeps only what it takes to build it again.

    Args:
        builder: The builder.
        view: The view in which it joins the rows.
        samples: The samples, before the view.
        graph: The graph, if it is already built.
    """

    def __init__(self, builder: Builder, view: View, samples: Samples, graph: Graph | None = None) -> None:
        self.builder, self.view, self.metric, self._samples = builder, view, builder.search_metric, samples
        if graph is not None:
            self.__dict__["graph"] = graph
        self._projection = self.graph.projection

    @rebuildable
    def graph(self) -> Graph:
        return shared_graph(self.builder, self.view.of(self._samples))

    @rebuildable
    def rows(self) -> Samples:
        """The samples in the space where `metric` gives the graph's distances."""
        rows = self.view.of(self._samples)
        return rows if self._projection is None else rows.with_features(self._projection(rows.features))

    @cached_property
    def familiarity(self) -> Familiarity:
        return Familiarity.of(self.graph, self.rows.features, self.metric)

    def trust(self, distances: np.ndarray, is_empty: np.ndarray | None) -> np.ndarray:
        """How far the scores of rows at these distances from their nearest fitted rows count, from 0 to 1."""
        trust = self.familiarity(distances)
        return trust if is_empty is None else trust * ~is_empty

    def trust_of_fitted(self, is_empty: np.ndarray | None) -> np.ndarray:
        """The same for the fitted rows."""
        graph = self.graph
        if not isinstance(self.builder, GivenGraph):
            return self.trust(nearest_distances(graph), is_empty)
        # A network's node is known by its edges too, so unusual or missing features are no warning.
        return np.ones(graph.n_vertices) if is_empty is None else 1.0 - (is_empty & (graph.degrees == 0))

    def is_same(self, other: "GraphSpace") -> bool:
        """Whether a new row has the same neighbours in both."""
        return self.view is other.view and self.metric == other.metric and self._projection is other._projection

    def nearest(self, points: Features) -> Neighbors:
        """The nearest fitted rows of new ones, which are given in the view."""
        placed = points if self._projection is None else self._projection(points)
        return self.rows.nearest(placed, N_NEIGHBORS, self.metric)

    def fill_unreached(self, scores: np.ndarray) -> np.ndarray:
        """Give each row that no label reaches the mean of its nearest reached rows' scores, in place."""
        reached = self.graph.reached_from(self._samples.labeled)
        if not reached.all() and (features := self.rows.features) is not None:
            neighbors = nearest_reached(np.flatnonzero(~reached), reached, features, self.metric, self._samples.seed)
            scores[~reached] = neighbor_mean(neighbors, scores[reached], self._samples.task)
        return scores
