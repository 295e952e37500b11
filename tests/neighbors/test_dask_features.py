"""Features in a Dask array give the graph and the labels of one machine."""

import os
import time

import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster, get_worker
from toy_data import blobs

import graphssl
from graphssl import GraphClassifier
from graphssl.neighbors import index

X, Y, TRUTH = blobs(n_rows=400, n_columns=12)
X[-25:], X[7] = X[20], 0


def assert_same_graph(one, other):
    assert one.get_edgelist() == other.get_edgelist()
    np.testing.assert_allclose(one.es["weight"], other.es["weight"])


@pytest.mark.parametrize(("metric", "chunks"), [("euclidean", ((150, 0, 3, 247), 5)), ("cosine", (130, 12))])
def test_the_graph_is_that_of_one_machine(metric, chunks):
    assert_same_graph(
        graphssl.build_graph(da.from_array(X, chunks), metric=metric), graphssl.build_graph(X, metric=metric)
    )


def test_approximate_chunks_reach_the_recall(monkeypatch):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(3000, 6)) @ rng.normal(size=(6, 30))
    exact = graphssl.Samples.from_data(rows).neighbors(10)
    monkeypatch.setattr(index, "EXACT_ROWS", 100)
    found = graphssl.Samples.from_data(da.from_array(rows, (1000, -1))).neighbors(10)
    assert 0.97 <= np.mean(found.distances <= exact.distances[:, -1:]) < 1


@pytest.mark.filterwarnings("ignore::graphssl.UnreachedWarning")
def test_the_classifier_labels_unreached_and_new_rows():
    rows = np.vstack([X, X[:15] + 100])
    y = np.r_[Y, [-1] * 15]
    clf, alone = GraphClassifier().fit(da.from_array(rows, (150, -1)), y), GraphClassifier().fit(rows, y)
    assert not clf.reached_.all()
    np.testing.assert_array_equal(clf.transduction_, alone.transduction_)
    for new in (X + 0.1, da.from_array(X + 0.1, (300, -1))):
        np.testing.assert_array_equal(clf.predict(new), alone.predict(X + 0.1))


def test_what_cannot_run_on_chunks_says_so():
    chunked = da.from_array(X, (150, -1))
    for clf in (GraphClassifier("epsilon"), GraphClassifier(solver="laprls")):
        with pytest.raises(ValueError, match="no Dask array"):
            clf.fit(chunked, Y)
    with pytest.raises(ValueError, match="NaN at row 20, column 0"):
        graphssl.build_graph(da.where(chunked == X[20, 0], np.nan, chunked)[:300])


def test_a_worker_killed_in_mid_search_changes_nothing(tmp_path):
    marker = tmp_path / "killed"

    def plant_fault():
        from graphssl.neighbors import exact

        real, calls = exact.exact_search, []

        def die_in_second_search(*arguments):
            calls.append(1)
            if len(calls) == 2 and get_worker().name == 0:
                marker.touch()
                os._exit(1)
            # Slow enough that both workers get some of the tasks.
            time.sleep(0.05)
            return real(*arguments)

        exact.exact_search = die_in_second_search

    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        client.run(plant_fault)
        graph = graphssl.build_graph(da.from_array(X, (80, -1)))
    assert marker.exists()
    assert_same_graph(graph, graphssl.build_graph(X))
