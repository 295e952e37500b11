"""New rows are searched in an index that is kept, and that a pickle holds only the small parts of."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from graphssl import Graph
from graphssl.neighbors import NeighborSearch, approximate, index, nearest_rows


@pytest.fixture
def approximate_search(monkeypatch):
    monkeypatch.setattr(index, "EXACT_ROWS", 100)


def low_rank(n_rows, n_columns, dtype=np.float64):
    rng = np.random.default_rng(0)
    return (rng.normal(size=(n_rows, 5)) @ rng.normal(size=(5, n_columns))).astype(dtype)


def assert_same(one, other):
    np.testing.assert_array_equal(one.indices, other.indices)
    np.testing.assert_array_equal(one.distances, other.distances)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "jaccard"])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
@pytest.mark.parametrize("n_columns", [6, 30])
def test_a_query_counts_every_copy_of_a_row(metric, container, n_columns):
    rng = np.random.default_rng(0)
    X = rng.random((220, n_columns)) * (rng.random((220, n_columns)) < 0.5)
    X[:, 0] += 0.1
    X[30:40] = X[200]
    search = NeighborSearch(container(X[:200]))
    search.neighbors(3, metric)
    found = search.query(X[200:], 12, metric)
    rows = X != 0 if metric == "jaccard" else X
    expected = cdist(rows[200:], rows[:200], metric.replace("manhattan", "cityblock"))
    np.testing.assert_allclose(found.distances, np.sort(expected)[:, :12], atol=1e-12)
    np.testing.assert_allclose(found.distances, np.take_along_axis(expected, found.indices, axis=1), atol=1e-12)


@pytest.mark.parametrize("metric", ["cosine", "jaccard"])
def test_rows_of_zeros_are_unrelated_to_a_query(metric):
    found = nearest_rows(np.ones((2, 3)), np.zeros((4, 3)), 2, metric)
    assert found.indices.shape == (2, 2)
    assert not found.related.any()


@pytest.mark.usefixtures("approximate_search")
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(("n_columns", "dtype"), [(20, np.float32), (20, np.float64), (120, np.float32)])
def test_approximate_queries_reach_the_recall_in_any_company(metric, n_columns, dtype):
    X = low_rank(4200, n_columns, dtype)
    X[300:320] = X[200]
    known, new = X[200:], X[:201]
    search = NeighborSearch(known)
    found = search.query(new, 10, metric)
    assert found.recall < 1
    assert np.mean(found.distances <= np.sort(cdist(new, known, metric))[:, 9:10] + 1e-5) >= 0.98
    assert found.indices[-1].tolist() == [0, *range(100, 109)]
    for row in range(0, 200, 20):
        np.testing.assert_array_equal(search.query(new[[row]], 10, metric).indices[0], found.indices[row])
    assert search.query(known, 1, metric).distances.max() == 0


@pytest.mark.usefixtures("approximate_search")
def test_rows_unlike_the_fitted_ones_reach_the_recall_too():
    X = low_rank(6000, 20)
    new = 3 * X[:200]
    found = NeighborSearch(X).query(new, 10)
    assert found.recall < 1
    assert np.mean(found.distances <= np.sort(cdist(new, X))[:, 9:10] + 1e-9) >= 0.98


@pytest.mark.usefixtures("approximate_search")
@pytest.mark.parametrize("n_columns", [20, 120])
def test_a_pickle_is_small_and_answers_alike_without_fitting_again(n_columns, monkeypatch):
    X = low_rank(4000, n_columns)
    search = NeighborSearch(X)
    lists, expected = search.neighbors(10, "cosine"), NeighborSearch(X).query(X[:50] + 0.1, 10, "cosine")
    search.derived["large"] = X.copy()
    search.matching(X[:1])
    monkeypatch.setattr(approximate, "fit_centers", None)
    pickled = pickle.dumps(search)
    assert len(pickled) < 1.2 * X.nbytes
    for kept in (search, pickle.loads(pickled)):
        assert_same(kept.query(X[:50] + 0.1, 10, "cosine"), expected)
        assert_same(kept.neighbors(10, "cosine"), lists)


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_matching_finds_the_first_equal_row(container):
    X = np.float32([[1, 0], [2, 3], [1, 0], [0, 0]])
    queries = np.array([[2, 3], [1, -0.0], [5, 5], [0, 0], [2 + 1e-12, 3]])
    assert NeighborSearch(container(X)).matching(queries).tolist() == [1, 0, -1, 3, -1]


def test_a_pickled_graph_drops_what_it_derived():
    graph = Graph(4, [0, 1], [1, 2])
    before = pickle.dumps(graph)
    derived = graph.degrees.tolist(), graph.components.tolist()
    assert pickle.dumps(graph) == before
    assert (pickle.loads(before).degrees.tolist(), pickle.loads(before).components.tolist()) == derived
