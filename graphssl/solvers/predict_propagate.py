"""A linear model of the features whose predictions are smoothed over the graph."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from graphssl._utils.chunks import row_chunks
from graphssl._utils.parameters import check_integer, check_positive
from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.graph.smoothing import Smoother
from graphssl.linalg.norms import winsorize_rows
from graphssl.linalg.pca import principal_map
from graphssl.linalg.ridge import ridge_coefficients
from graphssl.neighbors import unit_rows
from graphssl.plugin.solver import Solution, Solver

# In this few dimensions a row's length says as much as its direction.
_FEW_DIMENSIONS = 8
# The inverse temperature that turns standardised scores into the next round's targets.
_SHARPNESS = 2


@dataclass(eq=False, repr=False)
class PredictPropagate(Solver):
    """Predict each node's class from its features, and smooth the predictions. It suits networks with features.

    U holds the leading principal components of the features, and P is a few steps of personalised PageRank, as in
    Gasteiger, Bojchevski and Günnemann, "Predict then propagate", 2019. The first scores F₀ are ridge regression on PU,
    fitted to the labels. Each round of self-training then regresses softmax(2F) on U over all rows, with the labelled
    rows fixed to their classes, and sets F = PUB + βF₀, where B holds the coefficients. Both terms are standardised.

    Its cost is linear in the edges and in the labels.

    Args:
        n_components: The most principal components to use.
        restart: The share of its own value that a node takes back in each step, from 0 to below 1. A larger value
            trusts the edges less.
        n_steps: The steps along the edges. Where nodes have many neighbours, 2 steps with a `restart` of 0 do well.
        ridge: The regularisation of both regressions.
        anchor: β. A larger value stays closer to what the labels alone say.
        n_rounds: The rounds of self-training. With 0, the scores are F₀.

    Examples:
        >>> import networkx as nx
        >>> import graphssl
        >>> graph, y = nx.barbell_graph(3, 0), ["a", None, None, None, None, "b"]  # Two joined triangles.
        >>> X = [[0.0], [0.6], [0.1], [0.9], [0.4], [1.0]]
        >>> graphssl.propagate(graph, y, "predict_propagate", X).labels.tolist()
        ['a', 'a', 'a', 'b', 'b', 'b']
    """

    needs_features = True
    follows_shares = True

    n_components: int = 128
    restart: float = 0.1
    n_steps: int = 10
    ridge: float = 1.0
    anchor: float = 0.7
    n_rounds: int = 4

    def check_inputs(self, samples: Samples) -> None:
        check_integer("n_components", self.n_components)
        if self.restart != 0:
            check_positive("restart", self.restart, below=1)
        check_integer("n_steps", self.n_steps)
        check_positive("ridge", self.ridge)
        check_positive("anchor", self.anchor)
        check_integer("n_rounds", self.n_rounds, minimum=0)

    def solve(self, graph: Graph, samples: Samples) -> Solution:
        smooth, own, smoothed = self.prepare(graph, samples)
        labeled, targets = samples.labeled, samples.centered_labels()
        seen = smoothed[labeled].astype(float)
        coefficients = ridge_coefficients(seen.T @ seen, seen.T @ targets, self.ridge)
        scores = first = _standardized(smoothed @ coefficients.astype(np.float32))
        covariance = own.T @ own / len(own)
        for _ in range(self.n_rounds):
            guesses = softmax(_SHARPNESS * _standardized(scores), axis=1)
            guesses[labeled] = targets + 1 / samples.n_classes
            guesses -= guesses.mean(axis=0)
            coefficients = ridge_coefficients(covariance, own.T @ guesses / len(own), self.ridge / own.shape[1])
            predictions = smooth(own @ coefficients.astype(np.float32), self.restart, self.n_steps)
            scores = _standardized(predictions) + self.anchor * first
        return Solution(scores, are_proportions=False)

    def prepare(self, graph: Graph, samples: Samples) -> "Smoothed":
        """Return the smoother, U and PU. They need no labels, so they are computed once for these rows.

        Args:
            graph: The graph to smooth over.
            samples: The rows' features.
        """

        def components() -> np.ndarray:
            project, features = principal_map(samples.features, self.n_components, samples.seed), samples.features
            chunks = row_chunks(samples.n_rows, self.n_components)
            return normalized(np.vstack([project(features[rows]).astype(np.float32) for rows in chunks]))

        def smoothed() -> Smoothed:
            smooth = samples.cached(("smoother", graph), lambda: Smoother(graph))
            own = samples.cached(("components", self.n_components), components)
            return Smoothed(smooth, own, normalized(smooth(own, self.restart, self.n_steps)))

        return samples.cached((graph, self.n_components, self.restart, self.n_steps), smoothed)


class Smoothed(NamedTuple):
    """The label-free work of `PredictPropagate`."""

    smooth: Smoother
    own: np.ndarray
    smoothed: np.ndarray


def normalized(points: np.ndarray) -> np.ndarray:
    """Centre the rows and scale each to length one, or in few dimensions only the typical one."""
    points = points - points.mean(axis=0, dtype=float).astype(points.dtype)
    return unit_rows(points) if points.shape[1] > _FEW_DIMENSIONS else winsorize_rows(points)[0]


def _standardized(scores: np.ndarray) -> np.ndarray:
    centered = scores - scores.mean(axis=0, dtype=float).astype(scores.dtype)
    return centered / (centered.std() or 1)
