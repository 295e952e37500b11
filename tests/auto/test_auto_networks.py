"""The classifiers on generated networks, whose edges help, mislead or say nothing."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import graphssl
from graphssl import AutoGraphClassifier, GraphClassifier, TableEncoder, propagate

pytestmark = pytest.mark.filterwarnings("ignore::graphssl.UnreachedWarning")


def network(within, signal=0.0, n_nodes=110, n_labels=24, degree=8, seed=0):
    """Two classes, a share `within` of the edges inside them, and features whose class means are `signal` apart."""
    rng = np.random.default_rng(seed)
    truth = np.arange(n_nodes) % 2
    source = rng.integers(n_nodes, size=n_nodes * degree // 2)
    target = 2 * rng.integers(n_nodes // 2, size=len(source)) + (truth[source] ^ (rng.random(len(source)) > within))
    X = rng.normal(size=(n_nodes, 12)) + signal * truth[:, None] / np.sqrt(12)
    return X, np.where(np.arange(n_nodes) < n_labels, truth, -1), np.column_stack([source, target]), truth


def accuracy(labels, y, truth):
    return np.mean(labels[y < 0] == truth[y < 0])


@pytest.mark.parametrize(
    ("within", "verdict"),
    [(0.93, "tend to share a class:"), (0.05, "tend to differ in class:")],
    ids=["alike", "unlike"],
)
def test_the_edges_alone_are_used_whichever_way_they_point(within, verdict):
    _, y, edges, truth = network(within)
    clf = AutoGraphClassifier().fit(None, y, graph=edges)
    assert accuracy(clf.transduction_, y, truth) > 0.9
    assert verdict in clf.summary()
    assert clf.error_interval_[0] <= 1 - accuracy(clf.transduction_, y, truth) <= clf.error_interval_[1] < 0.4


def test_random_edges_do_not_spoil_good_features():
    X, y, edges, truth = network(0.5, signal=5, n_labels=60, degree=16)
    clf = AutoGraphClassifier().fit(X, y, graph=edges)
    assert accuracy(clf.transduction_, y, truth) > 0.95
    assert "about as often as any two" in clf.summary()


def test_features_and_edges_together_beat_each_alone():
    X, y, edges, truth = network(0.85, signal=1.6, n_nodes=600, degree=4)
    alone = [GraphClassifier().fit_predict(X, y), GraphClassifier().fit_predict(None, y, graph=edges)]
    both = GraphClassifier(solver="predict_propagate").fit_predict(X, y, graph=edges)
    assert accuracy(both, y, truth) > max(accuracy(labels, y, truth) for labels in alone) + 0.05


def test_equal_rows_of_a_table_are_told_apart_by_whom_they_link_to():
    rng = np.random.default_rng(0)
    colour, followed = rng.choice(["red", "blue"], 110), rng.integers(110, size=110)
    table = pd.DataFrame({"user": [f"u{i}" for i in range(110)], "colour": colour})
    edges = pd.DataFrame({"source": table["user"], "target": table["user"].to_numpy()[followed]})
    y = np.where(np.arange(110) < 50, colour[followed], None)
    assert np.mean(AutoGraphClassifier().fit_predict(table, y, graph=edges) == colour[followed]) > 0.95


def test_classes_that_follow_the_degree_are_found():
    rng = np.random.default_rng(0)
    truth = np.arange(110) % 2
    edges = rng.choice(110, size=(900, 2), p=(1 + 5 * truth) / (1 + 5 * truth).sum())
    y = np.where(np.arange(110) < 20, truth, -1)
    assert accuracy(AutoGraphClassifier().fit_predict(None, y, graph=edges), y, truth) > 0.95


def test_text_labels_the_nodes_that_no_label_reaches_with_less_confidence():
    _, y, edges, truth = network(0.95, n_nodes=60, n_labels=12)
    rng, topics = np.random.default_rng(0), [["goal", "match", "team", "coach"], ["oven", "flour", "sugar", "dough"]]
    texts = [" ".join([*rng.choice(topics[code], 4), f"note{row}"]) for row, code in enumerate(truth)]
    clf = AutoGraphClassifier(encoder=TableEncoder(text_model=None)).fit(texts, y, graph=edges[edges.max(axis=1) < 52])
    table = clf.to_frame()
    assert not table["reached"][52:].any()
    assert table["predicted"][52:].tolist() == truth[52:].tolist()
    assert table["confidence"][52:].max() < table["confidence"][12:52].median()


def test_review_names_nodes_and_new_rows_are_refused():
    _, y, edges, _ = network(0.97, n_labels=50, degree=10)
    y[7] = 1 - y[7]
    names = np.array([f"n{i}" for i in range(150)])
    labels = pd.Series(np.r_[y, [-1] * 40], index=names)
    clf = pickle.loads(pickle.dumps(AutoGraphClassifier().fit(None, labels, graph=names[edges])))
    assert clf.suspects()["node"].tolist() == ["n7"]
    # The forty nodes without edges would teach nothing.
    assert set(clf.suggest(6)) <= set(range(50, 110))
    for method in (clf.predict, clf.predict_proba, lambda X: clf.score(X, [0])):
        with pytest.raises(ValueError, match="fit again"):
            method([[0.0]])


def test_random_labels_do_not_look_learnable():
    X, _, edges, _ = network(0.9, signal=2)
    y = np.where(np.arange(110) < 80, np.random.default_rng(1).integers(2, size=110), -1)
    assert AutoGraphClassifier().fit(sparse.csr_array(X * (X > 1)), y, graph=edges).error_estimate_ > 0.35


@pytest.mark.parametrize("X", [None, np.ones((4, 2)), np.arange(4.0)[:, None]], ids=["none", "constant", "one column"])
@pytest.mark.parametrize("edges", [[], [(0, 1), (2, 3)]], ids=["no edges", "two edges"])
def test_the_smallest_networks_get_finite_answers(X, edges):
    clf = AutoGraphClassifier().fit(X, ["a", None, None, "b"], graph=edges)
    np.testing.assert_allclose(clf.label_distributions_.sum(axis=1), 1, rtol=1e-6)
    assert not edges or clf.transduction_.tolist() == list("aabb")
    assert len(clf.suggest(2)) == 2
    assert "Too few labelled nodes" in clf.summary()


def test_nothing_that_the_user_gives_is_ignored_in_silence():
    graph, X, y = nx.path_graph(4), np.arange(4.0)[:, None], ["a", None, None, "b"]
    with pytest.raises(ValueError, match=r"fit\(X, y, graph=graph\)"):
        propagate(graph, y, X=X)
    with pytest.raises(ValueError, match="epsilon would be ignored"):
        GraphClassifier("epsilon").fit(X, y, graph=graph)
    assert "only where no label reaches" in GraphClassifier().fit(X, y, graph=graph).summary()


@pytest.mark.parametrize("solver", ["laprls", "predict_propagate"])
def test_propagate_keeps_the_answers_that_features_give_to_unreached_nodes(solver):
    X = np.array([[0.0], [0.2], [5], [5.2], [0.1], [5.1]])
    with pytest.warns(graphssl.UnreachedWarning, match="from their features"):
        result = propagate(np.array([[0, 1], [2, 3]]), ["a", None, "b", None, None, None], solver, X)
    assert result.labels.tolist() == list("aabbab")
    assert result.reached.tolist() == [True] * 4 + [False] * 2


@pytest.mark.parametrize(("weights", "middle"), [((1, 9.5), "y"), ((9.5, 1), "x")])
def test_a_node_between_two_labels_follows_its_heavier_edge(weights, middle):
    path = nx.Graph([("a", "b", {"weight": weights[0]}), ("b", "c", {"weight": weights[1]})])
    assert AutoGraphClassifier().fit_predict(None, {"a": "x", "c": "y"}, graph=path).tolist() == ["x", middle, "y"]


def test_a_network_with_more_labels_than_the_supervised_methods_take(monkeypatch):
    monkeypatch.setattr("graphssl.plugin.label_budget.MAX_LABELS", 30)
    nodes = np.arange(60)
    y = np.where(nodes < 57, nodes % 2, -1)
    fitted = AutoGraphClassifier().fit(None, y, graph=np.column_stack([nodes, (nodes + 2) % 60]))
    assert fitted.transduction_.tolist() == (nodes % 2).tolist()
