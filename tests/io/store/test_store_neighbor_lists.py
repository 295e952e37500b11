"""Neighbour searches that a store keeps."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import filelock
import igraph
import numpy as np
import pytest
from scipy.spatial.distance import cdist

from graphssl import GraphStore, Samples
from graphssl.io.store import neighbor_lists
from graphssl.io.store.cache import StoreCache
from graphssl.io.store.session import Session
from graphssl.neighbors import kept
from graphssl.neighbors.index import Index

X = np.random.default_rng(0).normal(size=(40, 3))


@pytest.fixture
def searches(monkeypatch):
    """The number of neighbours of each search that was really run."""
    asked, search = [], Index.among_distinct
    monkeypatch.setattr(Index, "among_distinct", lambda index, k, *more: asked.append(k) or search(index, k, *more))
    monkeypatch.setattr(kept, "MOST_ROWS_NOT_KEPT", 0)
    monkeypatch.setattr(neighbor_lists, "_PART_BYTES", 500)
    return asked


def run(cache, *depths):
    with cache.neighbor_lists():
        for k in depths:
            found = Samples.from_data(X).neighbors(k)
            np.testing.assert_array_equal(found.indices, np.argsort(cdist(X, X))[:, 1 : k + 1])
            np.testing.assert_allclose(found.distances, np.sort(cdist(X, X))[:, 1 : k + 1], rtol=1e-5)


def list_tables(store):
    return [name for name in store.query("CALL show_tables() RETURN name")["name"] if "_lists_" in name]


def test_other_labels_reuse_a_search_unless_it_is_damaged(store, searches, monkeypatch):
    monkeypatch.setattr(neighbor_lists, "_PIECE_BYTES", 1500)
    run(StoreCache(store, X, ["a"] * 40), 3)
    cache = StoreCache(store, X, np.arange(40), task="numbers")
    before = store.path.read_bytes()
    run(cache, 3)
    assert (searches, store.path.read_bytes()) == ([3], before)

    table, _ = sorted(list_tables(store))
    with closing(Session(store.path, write=True)) as session:
        session.run(f"MATCH (p:{table} {{part: 2}}), (q:{table} {{part: 1}}) SET p.bytes = q.bytes")
    run(cache, 3, 3)
    assert searches == [3, 3]


def test_lists_do_not_pile_up_and_go_with_their_data(store, searches, monkeypatch):
    monkeypatch.setattr(neighbor_lists, "_EARLIER_LISTS_KEPT", 1)
    cache = StoreCache(store, X, ["a"] * 40)
    cache.save_graph("keeps the old rows", igraph.Graph(40), None)
    run(cache, 1, 2, 3)
    run(cache, 1, 4)
    run(cache, 1, 3, 4)
    assert (searches, len(list_tables(store))) == ([1, 2, 3, 4], 3)
    StoreCache(store, X + 1, ["a"] * 40)
    run(cache, 5)
    assert not list_tables(store)


def test_threads_take_turns_and_a_busy_store_costs_only_the_reuse(store, searches):
    cache = StoreCache(GraphStore(store.path, timeout=0.01), X, ["a"] * 40)
    with cache.neighbor_lists(), ThreadPoolExecutor(2) as pool:
        storage = kept._storage.get()
        list(pool.map(lambda key: storage.put(key, {key: X}), "ab"))
        np.testing.assert_array_equal(list(pool.map(lambda key: storage.get(key)[key], "ab")), [X, X])
    with filelock.FileLock(f"{store.path}.lock"), pytest.warns(UserWarning, match="in use") as warned:
        run(cache, 1, 2)
    assert (searches, len(warned)) == ([1, 2], 1)
