"""Numbers and tags as the labels of a store's rows."""

import igraph
import numpy as np
import pytest

from graphssl.io.store import datasets
from graphssl.io.store.comparisons import ComparisonStore

X = np.arange(3.0)[:, None]


def rows(store, cypher):
    return store.query(cypher).to_numpy().tolist()


def test_the_same_rows_take_each_task_in_turn(store):
    cache = ComparisonStore(store, X, np.array([0.1 + 0.2, np.nan, -1]), task="numbers")
    cache.save_graph("plain", igraph.Graph(3, [(0, 1)]), None)
    cache.save_graph("own", igraph.Graph(3, vertex_attrs={"predicted": [1.0, 2.0, 3.0]}), None)
    cache.save_predictions([9, 10, -1], None, [True] * 3, low=[9, 8, -1], high=[9, 12.5, None])
    assert rows(store, "MATCH (s:Sample) WHERE s.predicted > 0 RETURN s.row ORDER BY s.predicted") == [[0], [1]]
    assert rows(store, "MATCH (s:Sample) RETURN avg(s.predicted), max(s.high - s.low)") == [[6, 4.5]]
    assert store.load("plain", labels=True).vs["given"] == [0.1 + 0.2, None, -1]
    assert list(store.samples()) == ["row", "id", "given", "predicted", "low", "high", "reached"]

    cache = ComparisonStore(store, X, ["no tags", None, {"it's, b", "a"}], task="tags")
    assert store.samples()["predicted"].isna().all()
    cache.save_predictions(["no tags", "ab;図", "a;it's, b"], [1, 0.5, 1], [True] * 3)
    assert rows(store, "MATCH (s:Sample) WHERE 'a' IN s.predicted RETURN s.row") == [[2]]
    assert store.samples()["given"].tolist() == [[], None, ["a", "it's, b"]]
    graph = store.load("plain", labels=True)
    assert graph.vs["predicted"] == ["no tags", "ab;図", "a;it's, b"]
    assert (graph.get_edgelist(), graph.vs.attributes()) == ([(0, 1)], ["given", "predicted", "confidence", "reached"])
    assert store.load("own", labels=True).vs.attributes() == ["predicted"]

    ComparisonStore(store, X, ["007", None, "a;b"])
    assert store.load("plain", labels=True).vs[2].attributes() == {"given": "a;b"}


def test_an_interrupted_change_of_task_leaves_no_stale_labels(store, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    ComparisonStore(store, X, ["a", None, "b"])
    with monkeypatch.context() as patch:
        patch.setattr(datasets, "_update", interrupt)
        with pytest.raises(KeyboardInterrupt):
            ComparisonStore(store, X, [1, None, 2], task="numbers")
    assert store.samples()["given"].isna().all()
    ComparisonStore(store, X, ["a", None, "b"])
    assert store.samples()["given"].dropna().tolist() == ["a", "b"]
