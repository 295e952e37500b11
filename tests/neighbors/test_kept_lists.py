"""Lists from a storage stand in for a search, but only for the same search and only if they are sound."""

import numpy as np
import pytest
from scipy import sparse

from graphssl import GraphClassifier, make_builder
from graphssl.neighbors import NeighborSearch, kept
from graphssl.neighbors.index import Index

X = np.random.default_rng(0).normal(size=(300, 12))
X[5], X[9] = X[4], 0


class Storage(dict):
    def put(self, key, arrays):
        self[key] = {name: array.copy() for name, array in arrays.items()}


@pytest.fixture
def storage(monkeypatch):
    monkeypatch.setattr(kept, "MOST_ROWS_NOT_KEPT", 100)
    storage = Storage()
    with kept.keep_lists(storage):
        yield storage


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_a_second_search_reads_the_lists(storage, monkeypatch, metric, container):
    first = NeighborSearch(container(X)).neighbors(6, metric)
    monkeypatch.setattr(Index, "among_distinct", lambda *arguments: pytest.fail("It searched again."))
    second = NeighborSearch(container(X)).neighbors(6, metric)
    np.testing.assert_array_equal(first.indices, second.indices)
    np.testing.assert_array_equal(first.distances, second.distances)


def test_stored_approximate_lists_give_the_very_same_scores(storage, monkeypatch):
    monkeypatch.setattr("graphssl.linalg.ordering._ROWS_THAT_FIT_THE_CACHE", 0)
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(2000, 3)) @ rng.normal(size=(3, 20))
    y = np.where(np.arange(2000) < 20, rows[:, 0] > 0, -1)

    def probabilities():
        return GraphClassifier(make_builder("knn", search="approximate")).fit(rows, y).label_distributions_

    fresh = probabilities()
    np.testing.assert_array_equal(probabilities(), fresh)
    (order,) = (arrays["order"] for arrays in storage.values() if "order" in arrays)
    order[0] = order[1]
    np.testing.assert_array_equal(probabilities(), fresh)


def test_each_different_search_has_its_own_key_and_a_small_one_has_none(storage):
    edited = X.copy()
    edited[-1, -1] += 1e-9
    for features, seed in ((X, 0), (X, 1), (edited, 0), (X[:50], 0)):
        NeighborSearch(features, seed).neighbors(6)
    for settings in ((7,), (6, "cosine"), (6, "euclidean", "approximate")):
        NeighborSearch(X).neighbors(*settings)
    assert len(storage) == 6


@pytest.mark.parametrize(
    "damage",
    [
        lambda arrays: arrays.pop("recall"),
        lambda arrays: arrays.update(indices=arrays["indices"][1:]),
        lambda arrays: arrays.update(indices=arrays["indices"] + 0.0),
        lambda arrays: arrays["indices"].put(0, 299),
        lambda arrays: arrays["indices"].put(0, -1),
        lambda arrays: arrays["indices"].put(0, 0),
        lambda arrays: arrays["distances"].put(0, np.nan),
    ],
)
def test_a_damaged_entry_is_ignored(storage, damage):
    first = NeighborSearch(X).neighbors(6)
    damage(*storage.values())
    second = NeighborSearch(X).neighbors(6)
    np.testing.assert_array_equal(first.indices, second.indices)
    np.testing.assert_array_equal(first.distances, second.distances)
