"""What `l1`, `denoised`, `adaptive`, `learned_bandwidth` and `hellinger` have in common."""

import numpy as np
import pytest
from scipy import sparse
from toy_data import blobs, dense_weights

import graphssl

every_builder = pytest.mark.parametrize("name", ["l1", "denoised", "adaptive", "learned_bandwidth", "hellinger"])


@every_builder
def test_word_counts_give_one_graph_whether_sparse_or_dense_and_empty_rows_stay_alone(name):
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 2, size=(60, 80)) * (rng.uniform(size=(60, 80)) < 0.1)
    X[[20, 59]] = 0
    y = np.r_[np.arange(12) % 2, np.full(48, -1)]
    graph = graphssl.build_graph(sparse.csr_array(X), name, y)
    assert graph.degree([20, 59]) == [0, 0]
    expected = graphssl.build_graph(X, name, y, metric="cosine")
    np.testing.assert_allclose(dense_weights(graph), dense_weights(expected), atol=1e-6)


@every_builder
def test_distant_copies_are_joined_to_each_other_and_to_the_rest(name):
    X, y, _ = blobs(n_rows=60)
    X[40:] = 30
    W = dense_weights(graphssl.build_graph(X, name, y))
    assert W[40:, 40:].any(axis=1).all()
    assert W[40:, :40].any(axis=1).all()


@every_builder
def test_new_rows_get_the_class_of_their_cluster(name):
    X, y, truth = blobs(n_rows=90)
    np.testing.assert_array_equal(graphssl.GraphClassifier(name).fit(X[:60], y[:60]).predict(X[60:]), truth[60:])


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("l1", {"n_candidates": 500}),
        ("denoised", {"n_steps": 10_000}),
        ("adaptive", {"n_candidates": 200}),
        ("learned_bandwidth", {"n_neighbors": 500}),
        ("hellinger", {"n_components": 400}),
    ],
)
def test_too_large_a_job_is_refused_before_any_search(name, parameters, monkeypatch):
    monkeypatch.delattr(graphssl.Samples, "neighbors")
    X, y, _ = blobs(n_rows=700, n_columns=400)
    with pytest.raises(ValueError, match=f"'{name}' takes at most .*'knn'"):
        graphssl.build_graph(X, name, y, **parameters)


@pytest.mark.parametrize(
    ("name", "parameters", "named"),
    [
        ("l1", {"sparsity": 1}, "sparsity"),
        ("l1", {"ridge": 0}, "ridge"),
        ("denoised", {"step_size": -1}, "step_size"),
        ("adaptive", {"dimension": 6}, "min_neighbors must be a whole number of at least 7"),
        ("adaptive", {"n_candidates": 5}, "n_candidates"),
        ("learned_bandwidth", {"penalty": "high"}, "penalty"),
        ("hellinger", {"n_candidates": 5}, "n_candidates"),
    ],
)
def test_a_bad_parameter_is_named(name, parameters, named):
    X, y, _ = blobs()
    with pytest.raises(ValueError, match=named):
        graphssl.build_graph(X, name, y, **parameters)
