import numpy as np
import pandas as pd
import pytest
from comparison_support import TRUTH, BlindSpy, Broken, Constant, Spy, X, Y, assert_same_result

import graphssl
from graphssl import GraphStore, compare
from graphssl.io.store import keys

pytest.importorskip("ladybug")

QUICK = {"solvers": "harmonic", "n_folds": 3, "n_repeats": 1}


@pytest.fixture(autouse=True)
def _installed_plugins(monkeypatch):
    monkeypatch.setattr(keys, "_installed_version", lambda _: "1.0")


def test_an_interrupted_comparison_resumes(tmp_path):
    arguments = {"builders": [BlindSpy(), Spy(), Broken()], "store": tmp_path / "s.db", **QUICK}
    Spy.budget[0] = 3
    with pytest.raises(KeyboardInterrupt):
        compare(X, Y, **arguments)
    Spy.budget[0] = np.inf
    resumed = compare(X, Y, **arguments)
    assert resumed.reused == 5
    assert [len(shown) for shown in Spy.shown[3:]] == [12, 18]  # the last fold, then the graph to store
    again = compare(X, Y, **arguments)
    assert (again.reused, len(Spy.shown)) == (6, 5)
    assert_same_result(again, compare(X, Y, **arguments | {"store": None}))

    store = GraphStore(tmp_path / "s.db")
    assert store.names() == ["BlindSpy", "Spy"]
    stored = store.results()
    assert list(stored["builder"]) == list(again.table["builder"])
    assert list(stored["error"][:2]) == list(again.table["error"][:2])
    assert "no luck" in stored["failure"][2]


def test_changed_labels_keep_only_the_graphs_that_use_none(tmp_path):
    arguments = {"builders": [BlindSpy(), Spy()], "truth": TRUTH, **QUICK}
    compare(X, Y, store=tmp_path / "s.db", **arguments)
    more = np.where(np.arange(60) < 21, TRUTH, -1)
    changed = compare(X, more, store=tmp_path / "s.db", **arguments)
    assert changed.reused == 0
    assert [len(shown) for shown in Spy.shown] == [0, 18, 21]
    assert_same_result(changed, compare(X, more, **arguments))
    assert GraphStore(tmp_path / "s.db").samples()["given"].count() == 21


def test_changed_data_never_meets_a_stale_graph_and_nothing_is_lost(tmp_path):
    store = GraphStore(tmp_path / "s.db")
    own = graphssl.build_graph(X, n_neighbors=2)
    store.save("knn", own)
    frame = pd.DataFrame(X, index=[f"'{row}" for row in range(60)])
    compare(frame, Y, "knn", store=store, **QUICK)
    assert store.samples()["id"][7] == "'7"

    moved = X[::-1].copy()
    changed = compare(moved, Y, "knn", store=store, **QUICK)
    assert changed.reused == 0
    assert store.load("knn (2)").get_edgelist() == graphssl.build_graph(moved).get_edgelist()
    assert store.load("knn").get_edgelist() == own.get_edgelist()
    assert store.query("MATCH (:Sample)-[:knn]->() RETURN count(*) AS edges")["edges"][0] == 0
    assert store.load("knn", labels=True).vs[7]["name"] == "'7"


def counts(store):
    tables = "StoredGraph", "Comparison", "Result"
    return [store.query(f"MATCH (n:{table}) RETURN count(*) AS n")["n"][0] for table in tables]


def test_work_without_a_key_is_done_again_and_does_not_pile_up(tmp_path):
    class Local(BlindSpy):
        pass

    store = GraphStore(tmp_path / "s.db")
    functions = [lambda: 1, lambda: 2]  # both alive, so that their addresses differ
    for run, function in enumerate(functions):
        builders = [Local(), Broken(message=function), "knn"]
        found = compare(X, Y, builders, ["harmonic", Constant()], truth=TRUTH, store=store)
        assert found.reused == 2 * run  # those of knn
        assert len(Spy.shown) == run + 1
        assert counts(store) == [2, 1, 6]
    assert store.names() == ["Local", "knn"]
