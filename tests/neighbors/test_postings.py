"""The approximate search of sparse rows, against scikit-learn's distances."""

import pickle

import numpy as np
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.metrics import pairwise_distances
from sklearn.preprocessing import OneHotEncoder

from graphssl._utils.chunks import using_threads
from graphssl.neighbors import NeighborSearch, index, nearest_rows, postings

N_ROWS, N_NEW = 2100, 100


@pytest.fixture(autouse=True)
def _small_budgets(monkeypatch):
    """So that a query reads a small part of the postings, as it would among many rows."""
    monkeypatch.setattr(index, "EXACT_ROWS", 100)
    monkeypatch.setattr(postings, "_LEAST_BUDGET", 100)
    monkeypatch.setattr(postings, "_MOST_BUDGET", 800)


def counts(n_rows=N_ROWS):
    rng, frequencies = np.random.default_rng(0), 1 / np.arange(5, 3005)
    return sparse.csr_array(rng.multinomial(rng.integers(5, 15, n_rows), frequencies / frequencies.sum()), dtype=float)


def words():
    return sparse.csr_array(TfidfTransformer().fit_transform(counts()))


def one_hot():
    return sparse.csr_array(OneHotEncoder().fit_transform(np.random.default_rng(0).integers(4, size=(N_ROWS, 12))))


def with_numbers():
    return sparse.hstack([one_hot()[:, :8], np.random.default_rng(0).normal(size=(N_ROWS, 4))], format="csr")


def recall(found, expected):
    np.testing.assert_allclose(found.distances, np.take_along_axis(expected, found.indices, axis=1), atol=1e-7)
    assert np.diff(np.sort(found.indices)).all()
    return np.mean(found.distances <= np.sort(expected)[:, found.indices.shape[1] - 1, None] + 1e-7)


@pytest.mark.parametrize(
    ("make", "metric"), [(words, "cosine"), (counts, "euclidean"), (one_hot, "euclidean"), (with_numbers, "euclidean")]
)
def test_known_and_new_rows_find_nearly_all_their_neighbors(make, metric):
    X = make()
    new, known = X[:N_NEW], X[N_NEW:]
    search, expected = NeighborSearch(known), pairwise_distances(X, known, metric)
    np.fill_diagonal(expected[N_NEW:], np.inf)
    for k in 10, 25:
        found = search.neighbors(k, metric)
        assert 0.93 < recall(found, expected[N_NEW:]) == pytest.approx(found.recall, abs=0.02)
        assert recall(search.query(new, k, metric), expected[:N_NEW]) > 0.93
    assert (search.query(known[:50], 1, metric).distances < 1e-7).all()


@pytest.mark.parametrize("make", [words, with_numbers])
def test_answers_depend_on_no_threads_company_or_pickle(make):
    X, found = make(), []
    for n_jobs in 1, 3:
        with using_threads(n_jobs):
            found.append((search := NeighborSearch(X[N_NEW:])).neighbors(10).indices)
    np.testing.assert_array_equal(*found)
    alone = pickle.loads(pickle.dumps(search)).query(X[7:8], 10)
    np.testing.assert_array_equal(alone.indices, search.query(X[:N_NEW], 10).indices[7:8])


def test_a_query_with_no_column_in_common_gets_the_shortest_rows():
    known = sparse.hstack([counts(300), np.zeros((300, 1))], format="csr")
    queries = sparse.csr_array(([2.0], ([0], [3000])), shape=(2, 3001))
    assert recall(nearest_rows(queries, known, 20, search="approximate"), pairwise_distances(queries, known)) == 1


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_the_scale_changes_nothing(scale):
    X = words()[:400]
    np.testing.assert_allclose(*(NeighborSearch(X * s).neighbors(5).distances / s for s in (1, scale)))


@pytest.mark.parametrize("rows", [[[1, 0], [0, 1]], [[0, 0], [0, 0], [0, 0]], [[0, 0], [1, 0], [1, 0], [0, 3]]])
def test_a_few_rows_are_searched_exactly(rows):
    found = NeighborSearch(sparse.csr_array(rows, dtype=float)).neighbors(10, search="approximate")
    assert recall(found, pairwise_distances(rows) + np.diag(np.full(len(rows), np.inf))) == 1
