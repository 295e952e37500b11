"""Neighbour lists that come from another library."""

import numpy as np
import pytest

from graphssl import Graph, Neighbors
from graphssl.graph.weights import neighbor_weights


@pytest.mark.parametrize("filler", [np.inf, np.nan, 3.4e38, -1])
def test_a_missing_neighbour_is_skipped_whatever_its_distance(filler):
    indices = np.array([[1, 2], [0, -1], [0, -1], [-1, -1]])
    neighbors = Neighbors(indices, np.where(indices < 0, filler, [[1.0, 2], [1, 0], [2, 0], [0, 0]]))
    graph = Graph.from_neighbors(neighbors, neighbor_weights(neighbors), "mean")
    assert (graph.source.tolist(), graph.target.tolist(), graph.distance.tolist()) == ([0, 0], [1, 2], [1, 2])
    assert graph.weight == pytest.approx([(np.exp(-1) + np.exp(-4)) / 2, np.exp(-4)])


@pytest.mark.parametrize(
    ("last", "message"),
    [(-2, "out of range"), (3, "out of range"), (2**32 + 1, "out of range"), (0.5, "whole numbers"), (0, "twice")],
)
def test_any_other_bad_index_is_an_error(last, message):
    with pytest.raises(ValueError, match=message):
        Graph.from_neighbors(Neighbors(np.array([[1, 2], [0, 2], [0, last]]), np.ones((3, 2))), np.ones((3, 2)))


@pytest.mark.parametrize("combine", ["max", "mean", "mutual"])
def test_long_lists_with_gaps_pair_up_as_a_dense_matrix_does(combine):
    rng = np.random.default_rng(0)
    indices = rng.random((600, 600)).argsort(axis=1)[:, :300]
    indices[rng.random(indices.shape) < 0.1] = -1
    weights, dense = 1 + rng.random(indices.shape), np.zeros((600, 601))
    np.put_along_axis(dense, indices, weights, axis=1)
    W = dense[:, :-1] * (1 - np.eye(600))
    expected = {"max": np.maximum(W, W.T), "mean": (W + W.T) / 2, "mutual": (W + W.T) / 2 * (W * W.T > 0)}[combine]
    graph = Graph.from_neighbors(Neighbors(indices, weights), weights, combine)
    np.testing.assert_allclose(graph.adjacency.toarray(), expected)
