"""The neighbour search against brute force."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from toy_data import true_neighbors

import graphssl
from graphssl import Samples
from graphssl.neighbors import nearest_rows, pair_distances, search


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("container", [np.array, np.asfortranarray, sparse.csr_array, np.float32])
@pytest.mark.parametrize("n_columns", [3, 37])
def test_exact_search_equals_brute_force(metric, container, n_columns):
    X = np.random.default_rng(n_columns).normal(size=(1200, n_columns)).astype(np.float32).astype(float)
    found = Samples.from_data(container(X)).neighbors(6, metric)
    indices, distances = true_neighbors(X, 6, metric)
    np.testing.assert_array_equal(found.indices, indices)
    np.testing.assert_allclose(found.distances, distances, rtol=1e-4)
    assert found.recall == 1


@pytest.mark.parametrize("gap", [1e4, 1e9])
def test_exact_search_keeps_its_digits_in_clusters_far_apart(gap):
    X = np.random.default_rng(0).normal(size=(300, 20))
    X[100:] += gap
    np.testing.assert_array_equal(Samples.from_data(X).neighbors(5).indices, true_neighbors(X, 5)[0])


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_float32_features_of_any_scale(scale):
    X = np.random.default_rng(0).normal(size=(100, 20))
    found = Samples.from_data((X * scale).astype(np.float32)).neighbors(5)
    np.testing.assert_array_equal(found.indices, true_neighbors(X, 5)[0])


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
@pytest.mark.parametrize("n_columns", [20, 200])
def test_approximate_search_of_float32_features_of_any_scale(scale, n_columns):
    X = hard_data("low rank")[:, :n_columns]
    found = Samples.from_data((X * scale).astype(np.float32)).neighbors(5, search="approximate")
    distances = cdist(X[:200], X)
    np.testing.assert_allclose(
        found.distances[:200] / scale, np.take_along_axis(distances, found.indices[:200], 1), 1e-5
    )
    assert np.mean(found.distances[:200] / scale <= np.sort(distances)[:, 5:6] * 1.0001) > 0.97


@pytest.mark.parametrize("n_queries", [3, 600])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_exact_search_gives_ties_to_the_earlier_row(n_queries, dtype):
    X = np.random.default_rng(0).integers(2, size=(600, 12)).astype(dtype)
    expected = np.argsort(cdist(X[:n_queries], X), axis=1, kind="stable")[:, :7]
    np.testing.assert_array_equal(nearest_rows(X[:n_queries], X, 7).indices, expected)


def test_exact_search_tells_apart_what_float32_cannot():
    rng = np.random.default_rng(0)
    directions = rng.normal(size=(600, 20))
    lengths = 1 + 1e-10 * rng.permutation(600)
    X = directions * (lengths / np.linalg.norm(directions, axis=1))[:, None]
    assert (nearest_rows(np.zeros((600, 20)), X, 5).indices == np.argsort(lengths)[:5]).all()


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_features_whose_squares_do_not_fit_are_refused(scale):
    with pytest.raises(ValueError, match="Rescale"):
        graphssl.build_graph(np.random.default_rng(0).normal(size=(50, 20)) * scale)


def hard_data(kind):
    rng = np.random.default_rng(0)
    if kind == "low rank":
        return rng.normal(size=(3000, 8)) @ rng.normal(size=(8, 200))
    X = rng.normal(size=(3000, 130))
    if kind == "misleading components":
        # The leading components tell the clusters apart, and say nothing of who is near within one.
        X[:, :70] = 30 * rng.normal(size=(75, 70))[rng.integers(75, size=3000)]
    return X


@pytest.mark.parametrize("kind", ["low rank", "isotropic", "misleading components"])
def test_approximate_search_searches_as_hard_as_the_data_needs(kind):
    X = hard_data(kind)
    found = Samples.from_data(X).neighbors(10, search="approximate")
    distances = cdist(X[::10], X)
    np.testing.assert_allclose(found.distances[::10], np.take_along_axis(distances, found.indices[::10], axis=1))
    recall = np.mean(found.distances[::10] <= np.sort(distances)[:, 10:11] * (1 + 1e-9))
    assert recall >= 0.97
    assert found.recall == pytest.approx(recall, abs=0.02)


def test_approximate_search_repeats_with_the_seed():
    X = hard_data("low rank")
    one, other = (graphssl.build_graph(X, search="approximate", random_state=3) for _ in range(2))
    assert one.get_edgelist() == other.get_edgelist()
    assert one.es["weight"] == other.es["weight"]


@pytest.mark.parametrize("method", ["exact", "approximate"])
def test_new_rows_find_their_nearest(method):
    X = hard_data("low rank")
    found = nearest_rows(X[:300].astype(np.float32), X[300:], 5, search=method)
    assert np.mean(found.indices == np.argsort(cdist(X[:300], X[300:]))[:, :5]) > 0.93


@pytest.mark.parametrize("seed", range(20))
def test_lists_with_repeated_rows_hold_other_rows_once_each_at_their_true_distances(seed):
    rng = np.random.default_rng(seed)
    distinct = rng.normal(size=(rng.integers(1, 15), 3))
    X, k = distinct[rng.integers(len(distinct), size=rng.integers(2, 60))], int(rng.integers(1, 14))
    found = Samples.from_data(X).neighbors(k)
    assert found.indices.shape == (len(X), min(k, len(X) - 1))
    assert all(len({row, *listed}) == len(listed) + 1 for row, listed in enumerate(found.indices.tolist()))
    np.testing.assert_allclose(found.distances, np.take_along_axis(cdist(X, X), found.indices, axis=1))
    assert (np.diff(found.distances) >= 0).all()


def test_a_few_copies_change_nothing():
    X = np.random.default_rng(0).normal(size=(100, 12))
    X[90:] = X[:10]
    np.testing.assert_allclose(Samples.from_data(X).neighbors(10).distances, true_neighbors(X, 10)[1])


def test_one_search_serves_shorter_lists_reserved_ones_and_hidden_labels(monkeypatch):
    calls, real = [], search._Lists
    monkeypatch.setattr(search, "_Lists", lambda *arguments: calls.append(1) or real(*arguments))
    samples = Samples.from_data(np.random.default_rng(0).normal(size=(100, 4)), [0, 1] * 50)
    samples.reserve_neighbors(40)
    for k in (5, 20):
        graphssl.make_builder("knn", n_neighbors=k).run(samples.hide([0, 1]))
    samples.neighbors(40)
    assert len(calls) == 1


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_pair_distances(metric):
    X = np.random.default_rng(0).normal(size=(30, 19))
    source, target = np.triu_indices(30, 1)
    np.testing.assert_allclose(pair_distances(X, source, target, metric), cdist(X, X, metric)[source, target])


def test_work_past_the_limits_is_refused_with_the_way_out():
    X = np.random.default_rng(0).random((1_000_000, 9), dtype=np.float32)
    with pytest.raises(ValueError, match="fewer neighbours"):
        graphssl.build_graph(X, n_neighbors=1000)
    with pytest.raises(ValueError, match="search='auto'"):
        graphssl.build_graph(X, search="exact")


def test_wide_rows_that_agree_in_the_middle_are_told_apart():
    X = np.zeros((40, 300))
    X[:, 0] = np.arange(40) ** 1.5
    X[-1] = X[0]
    np.testing.assert_allclose(Samples.from_data(X).neighbors(6).distances, true_neighbors(X, 6)[1])


@pytest.mark.parametrize("method", ["exact", "approximate"])
def test_a_huge_outlier_leaves_the_other_lists_alone(method):
    X = hard_data("low rank").astype(np.float32)
    expected = Samples.from_data(X[:-1]).neighbors(5).indices
    X[-1] = 1e30
    assert np.mean(Samples.from_data(X).neighbors(5, search=method).indices[:-1] == expected) > 0.9


def test_rows_with_long_residuals_find_themselves_and_their_neighbors():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 6)) @ rng.normal(size=(6, 900)) / 600
    # Too spread out for the leading components to hold.
    X[::5] += rng.normal(size=(600, 900)) / 30
    found = nearest_rows(X[:200], X, 10, search="approximate")
    assert found.indices[:, 0].tolist() == list(range(200))
    assert np.mean(found.distances <= np.sort(cdist(X[:200], X))[:, 9:10] + 1e-9) > 0.97
