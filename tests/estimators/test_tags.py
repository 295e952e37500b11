"""Tags: every form that they come in, against closed forms and known truths."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from scipy.special import expit
from sklearn.metrics import f1_score
from toy_data import dense_weights
from toy_text import messages

import graphssl
from graphssl import AutoGraphClassifier, GraphClassifier
from graphssl.tasks.tag_cells import split_tags

both = pytest.mark.parametrize("make", [GraphClassifier, AutoGraphClassifier])
FOR_TAGS = [name for name in graphssl.list_solvers() if "tags" in graphssl.make_solver(name).tasks]
TAGS = np.array(["east", "north"])


def quadrants(n_rows=160, n_labels=40):
    """Four clusters, whose tags say which of two coordinates are positive."""
    rng = np.random.default_rng(0)
    truth = rng.random((n_rows, 2)) < 0.5
    X = 3 * truth + rng.normal(0, 0.6, truth.shape)
    return X, [TAGS[row].tolist() if at < n_labels else None for at, row in enumerate(truth)], truth


def matrix(y, unknown=np.nan):
    return np.array([[unknown] * 2 if row is None else np.isin(TAGS, row) for row in y]) * 1


FORMS = {
    "sets": lambda y: [row if row is None else set(row) for row in y],
    "tuples beside -1": lambda y: [-1 if row is None else tuple(row) for row in y],
    "arrays in a Series": lambda y: pd.Series([np.nan if row is None else np.array(row) for row in y]),
    "bare single tags": lambda y: [row[0] if row and len(row) == 1 else row for row in y],
    "cells": lambda y: [row if row is None else ";".join(row) or "no tags" for row in y],
    "typed cells": lambda y: ["" if row is None else " ; ".join(row[::-1]) + ";" for row in y],
    "printed lists": lambda y: pd.Series([row if row is None else str(row) for row in y], dtype="string"),
    "split cells": lambda y: pd.Series([row if row is None else "; ".join(row) or "no tags" for row in y]).str.split(
        ";"
    ),
    "Arrow": pa.array,
    "Polars": pl.Series,
    "matrix with NaN": matrix,
    "matrix with -1": lambda y: matrix(y, -1),
    "sparse": lambda y: sparse.csr_array(matrix(y, -1)),
    "masked": lambda y: np.ma.masked_invalid(matrix(y)),
    "lists of 0 and 1": lambda y: [row if row is None else np.isin(TAGS, row).astype(int).tolist() for row in y],
    "nullable DataFrame": lambda y: pd.DataFrame(matrix(y), columns=TAGS).astype("boolean"),
    "Polars DataFrame": lambda y: pl.DataFrame(matrix(y), schema=TAGS.tolist()).fill_nan(None),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_probabilities(form):
    X, y, _ = quadrants()
    fitted = GraphClassifier().fit(X, FORMS[form](y))
    np.testing.assert_allclose(fitted.label_distributions_, GraphClassifier().fit(X, y).label_distributions_)
    assert fitted.task_ == "tags"
    assert fitted.score(X, FORMS[form](y)) > 0.9


def test_answers_come_in_the_form_of_the_labels():
    X, y, _ = quadrants()
    corners = [[0, 0], [3, 3]]
    assert GraphClassifier().fit(X, y).predict(corners).tolist() == [[], ["east", "north"]]
    assert GraphClassifier().fit(X, FORMS["sets"](y)).predict(corners).tolist() == [set(), {"east", "north"}]
    assert GraphClassifier().fit(X, FORMS["cells"](y)).predict(corners).tolist() == ["no tags", "east;north"]
    fitted = GraphClassifier().fit(X, pd.DataFrame(matrix(y)[:, ::-1], columns=TAGS[::-1]))
    assert (fitted.classes_.tolist(), fitted.predict([[3, 0]]).tolist()) == (["north", "east"], [[0, 1]])


@pytest.mark.parametrize(
    ("cell", "tags"),
    [
        *((cell, []) for cell in ("None", "[]", "set()", ";")),
        *((cell, ["a", "b"]) for cell in (" a ;b;a;", "{a,b}")),
        ("['a, b', \"it's\"]", ["a, b", "it's"]),
        ("[old];[new]", ["[old]", "[new]"]),
        ("(beta)", ["(beta)"]),
    ],
)
def test_cells_are_split(cell, tags):
    assert split_tags(cell, ";") == tags


@both
def test_the_tags_are_found_and_given_ones_are_kept(make):
    X, y, truth = quadrants()
    y[0] = ["odd"]
    fitted = make().fit(X, y)
    assert fitted.transduction_[:40].tolist() == y[:40]
    assert f1_score(truth[40:], fitted.label_distributions_[40:, :2] >= fitted.threshold_, average="micro") > 0.95
    assert fitted.class_shares_[:2] == pytest.approx(truth.mean(axis=0), abs=0.05)
    frame, graph = fitted.to_frame(), fitted.graph_
    assert (frame["given"][0], frame["given"][40], frame["confidence"][0]) == (["odd"], None, 1)
    assert graph.vs["predicted"] == [";".join(row) or "no tags" for row in fitted.transduction_]
    assert "Untested tags, on fewer than two labelled rows: odd." in fitted.summary()
    assert fitted.quality()["labels"].tolist() == [*truth[1:40].sum(axis=0), 1]
    assert len(set(fitted.suggest(5)) - set(range(40))) == 5
    np.testing.assert_allclose(pickle.loads(pickle.dumps(fitted)).predict_proba(X + 0.1), fitted.predict_proba(X + 0.1))


def test_harmonic_ranks_each_tag_as_the_dense_solution_does():
    X, y, truth = quadrants()
    X += np.random.default_rng(1).normal(size=X.shape)
    W = dense_weights(graphssl.build_graph(X))
    L = np.diag(W.sum(axis=1)) - W
    expected = np.linalg.solve(L[40:, 40:], -L[40:, :40] @ truth[:40])
    found = GraphClassifier(solver="harmonic").fit(X, y).label_distributions_[40:]
    assert pd.DataFrame(found).corrwith(pd.DataFrame(expected), method="spearman").min() > 0.98


@pytest.mark.parametrize("solver", FOR_TAGS)
@pytest.mark.parametrize("n_copies", [1, 6])
def test_random_tags_are_not_predicted_from_their_own_labels(solver, n_copies):
    X = np.tile(quadrants(180 // n_copies)[0], (n_copies, 1))
    y = np.where(np.arange(180)[:, None] < 150, np.random.default_rng(1).random((180, 4)) < 0.2, np.nan)
    fitted = GraphClassifier(solver=solver).fit(X, y)
    assert fitted.error_estimate_ > 0.6
    assert fitted.label_distributions_[150:].max() < 0.5
    assert "not clearly better" in fitted.summary()


@both
def test_each_tag_is_calibrated_whether_it_is_clear_rare_or_noise(make):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(900, 2))
    chances = expit(np.column_stack([4 * X[:, 0], X[:, 1], 2 * X[:, 1] - 3, np.full(900, -1)]))
    truth = rng.random(chances.shape) < chances
    fitted = make().fit(X, np.where(np.arange(900)[:, None] < 300, truth, np.nan))
    for found, true in zip(fitted.label_distributions_[300:].T, chances[300:].T, strict=True):
        for third in np.array_split(np.argsort(found), 3):
            assert found[third].mean() == pytest.approx(true[third].mean(), abs=0.1)
    error = 1 - f1_score(truth[300:], fitted.transduction_[300:], average="micro")
    assert fitted.error_interval_[0] < error < fitted.error_interval_[1]


def test_a_forgotten_and_a_stray_tag_are_suspect():
    X, y, truth = quadrants(200, 120)
    forgotten, stray = np.flatnonzero(truth.all(axis=1))[0], np.flatnonzero(~truth.any(axis=1))[0]
    y[forgotten], y[stray] = ["east"], ["north"]
    found = AutoGraphClassifier().fit(X, y).suspects().set_index("row")["predicted"]
    assert found.to_dict() == {forgotten: ["east", "north"], stray: []}


def test_a_row_far_from_the_data_gets_the_base_rates():
    X, y, truth = quadrants()
    far = GraphClassifier().fit(X, y).predict_proba([[900, 900]])
    assert far[0] == pytest.approx(truth[:40].mean(axis=0), abs=0.02)


@both
def test_tags_spread_over_a_network(make):
    graph = nx.relabel_nodes(nx.ring_of_cliques(3, 8), "n{}".format)
    tags = [{"a"}, {"a", "b"}, set()]
    fitted = make().fit(None, {f"n{at}": tags[at // 8] for at in range(24) if at % 2}, graph=graph)
    assert fitted.to_frame()["predicted"].to_dict() == {f"n{at}": tags[at // 8] for at in range(24)}


def test_a_named_tag_of_text_needs_no_label():
    texts, topics = messages()
    unseen = topics[-1]
    y = [[topic] if at % 3 == 0 and topic != unseen else None for at, topic in enumerate(topics)]
    words = " ".join(text for text, topic in zip(texts, topics, strict=True) if topic == unseen)
    encoder = graphssl.TableEncoder(text_model=None)
    fitted = AutoGraphClassifier(classes={unseen: words}, encoder=encoder).fit(texts, y)
    chances = fitted.label_distributions_[:, fitted.classes_.tolist().index(unseen)]
    is_own = np.array(topics) == unseen
    assert chances[is_own].mean() > 2 * chances[~is_own].mean()


def test_task_decides_what_text_and_one_column_mean():
    X, y, _ = quadrants()
    cells = FORMS["cells"](y)
    assert len(GraphClassifier(task="classes").fit(X, cells).classes_) == 4
    single = [cell and cell.split(";")[0] for cell in cells]
    with pytest.warns(UserWarning, match="'no tags', but no list of tags"):
        assert GraphClassifier().fit(X, single).task_ == "classes"
    assert GraphClassifier(task="tags").fit(X, single).classes_.tolist() == TAGS.tolist()
    assert GraphClassifier(task="tags").fit(X, matrix(y)[:, :1]).label_distributions_.shape == (160, 1)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.array([[1, np.nan], [0, 1], [0, 0], [1, 1]]), "Row 0 of y is labelled, but leaves the tag 1 open"),
        (np.array([[1, 0], [0, 2], [0, 0], [1, 1]]), "matrix of 0 and 1.* row 1 holds 2"),
        ([["a"], ["b", None], [], None], "Row 1 of y holds .* not a list of tags"),
        ([["a", "b"], None, None, None], "Label at least two"),
        ([["a"], ["a"], None, None], "same tags"),
        (["a;b", "b", "a,b", "a"], "'a,b' would be one tag"),
        (["a|b", "b", "a", None], "task='tags'"),
        (pd.Series(["a;b", None, None, None]).str.get_dummies(";"), "3 of its 4 rows are all zeros"),
        ([[0, 1, 2], [1, 0, 0], [-1] * 3, [-1] * 3], "Row 1 of y .* not a matrix"),
        ([["a"], ["b"], None], "X has 4 rows but y has 3"),
    ],
)
def test_bad_tags_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        GraphClassifier().fit([[0], [1], [2], [3]], y)


def test_what_is_only_for_classes_says_so():
    X, y, _ = quadrants()
    for settings in {"solver": "poisson"}, {"builder": "discriminant"}, {"class_shares": {"east": 0.5}}:
        with pytest.raises(ValueError, match="tags"):
            GraphClassifier(**settings).fit(X, y)
    fitted = GraphClassifier().fit(X, y)
    for call in fitted.confusions, fitted.missing_classes:
        with pytest.raises(ValueError, match="is for classes"):
            call()


def test_suggest_takes_tags():
    X, y, _ = quadrants()
    assert graphssl.suggest(X, 3, y).tolist() == AutoGraphClassifier().fit(X, y).suggest(3).tolist()


def test_tuples_of_one_length_are_classes():
    y = pd.Series([("x", 0), None, None, ("y", 1)])
    assert GraphClassifier().fit([[0], [1], [5], [6]], y).classes_.tolist() == [("x", 0), ("y", 1)]


def test_score_reads_the_tags_as_fit_did():
    X, y, _ = quadrants()
    named, both = pd.DataFrame(matrix(y), columns=TAGS), [[3, 3]] * 2
    assert GraphClassifier().fit(X, named).score(X, named.to_numpy()) == 1
    assert GraphClassifier().fit(X, named.to_numpy()).score(X, named) == 1
    numbered = [row and [TAGS.tolist().index(tag) for tag in row] for row in y]
    assert GraphClassifier().fit(X, numbered).score(both, [[0, 1]] * 2) == 1
    cells = [cell and cell.replace("east", "far, east") for cell in FORMS["cells"](y)]
    assert GraphClassifier(task="tags").fit(X, cells).score([[3, 0]], ["far, east"]) == 1
    with pytest.raises(ValueError, match="No label in y"):
        GraphClassifier().fit(X, y).score(both, [[5], [6, 7]])
