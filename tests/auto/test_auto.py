"""The automatic classifier: its parts against dense forms, and its choices on data with a known answer."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import minimize
from sklearn.datasets import load_wine, make_moons
from sklearn.linear_model import LogisticRegression
from toy_data import blobs

import graphssl
from graphssl import AutoGraphClassifier
from graphssl.auto import blend, conditions
from graphssl.auto.stacking import Stack
from graphssl.plugin import label_budget


def first_labels(truth, count):
    return np.where(np.arange(len(truth)) < count, truth, -1)


def test_the_weights_minimise_the_stated_loss():
    rng, truth, prior = np.random.default_rng(0), np.arange(30) % 2, np.array([0.5, 0.25, 0.25])
    targets = 2 * np.eye(2)[truth] - 1
    held_out = np.array([0.6, 0.5, -1])[:, None, None] * targets + rng.normal(size=(3, 30, 2))
    held_out -= held_out.mean(axis=1, keepdims=True)
    z = np.sqrt(30) * np.arctanh([np.corrcoef(scores.ravel(), targets.ravel())[0, 1] for scores in held_out])
    q = prior * np.exp(z) / (prior @ np.exp(z))

    def loss(w):
        return ((np.tensordot(w, held_out, 1) - targets) ** 2).sum() / 2 + 24 * ((w - q) ** 2 / 3 / q).sum()

    best = minimize(loss, q, bounds=[(0, None)] * 3, method="SLSQP", tol=1e-12).x
    np.testing.assert_allclose(Stack(held_out, truth, prior, 1).weights(), best / best.sum(), atol=1e-3)


def test_candidates_that_know_nothing_get_no_weight_whatever_their_prior():
    rng, truth = np.random.default_rng(0), np.arange(100) % 2
    held_out = rng.normal(size=(21, 100, 1)) * [1, -1]
    held_out[0] += 2 * np.eye(2)[truth] - 1
    assert Stack(held_out, truth, np.ones(21), 10).weights()[0] > 0.95


def test_it_labels_a_table_of_mixed_units_and_reports_what_it_did():
    X, truth = load_wine(return_X_y=True)
    y = np.where(np.arange(178) % 10 == 0, truth, -1)
    clf = AutoGraphClassifier().fit(X, y)
    error = np.mean(clf.transduction_[y < 0] != truth[y < 0])
    assert error < 0.08
    assert clf.error_interval_[0] <= error <= clf.error_interval_[1]
    assert clf.candidates_["weight"].sum() == pytest.approx(1)
    assert clf.candidates_["method"][0] in clf.summary(verbose=True)
    assert clf.candidates_["method"][0] not in clf.summary()
    assert clf.graph_["view"] != "raw"


def test_it_follows_the_graph_where_only_a_graph_can_work():
    X, truth = make_moons(600, noise=0.07, random_state=0)
    assert np.mean(AutoGraphClassifier().fit_predict(X, first_labels(truth, 8)) == truth) > 0.97


def test_unlabelled_rows_do_not_hurt_where_clusters_mislead():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 30))
    X[:, 1:] += 3 * rng.normal(size=(5, 29))[rng.integers(5, size=500)]
    truth = (X[:, 0] > 0).astype(int)
    y = first_labels(truth, 80)
    errors = [np.mean(clf.fit_predict(X, y) != truth) for clf in (AutoGraphClassifier(), graphssl.GraphClassifier())]
    supervised_error = np.mean(LogisticRegression().fit(X[:80], truth[:80]).predict(X) != truth)
    assert errors[0] < supervised_error + 0.03 < errors[1]


def test_a_users_builder_wins_when_it_knows_best():
    truth = np.arange(100) % 2

    class Knows(graphssl.Builder):
        uses_labels = False

        def connect(self, samples):
            return sparse.csr_array(truth[:, None] == truth)

    X = np.random.default_rng(0).normal(size=(100, 3))
    clf = AutoGraphClassifier([(Knows(), "harmonic")]).fit(X, first_labels(truth, 50))
    assert clf.graph_["builder"] == "Knows"
    assert np.mean(clf.transduction_ == truth) > 0.95


def test_one_label_a_class_gives_no_estimate():
    X, y, truth = blobs(per_class=1)
    clf = AutoGraphClassifier().fit(X, y)
    assert np.mean(clf.transduction_ == truth) > 0.95
    assert np.isnan(clf.error_estimate_)
    assert clf.error_interval_ == (0, 1)
    assert clf.suspects().empty


@pytest.mark.parametrize("container", [np.array, sparse.csr_array])
def test_the_route_for_many_rows_and_labels(monkeypatch, container):
    monkeypatch.setattr(conditions, "SMALL_ROWS", 10)
    monkeypatch.setattr(conditions, "_CLOSED_FORM_LABELS", 10)
    monkeypatch.setattr(label_budget, "MAX_LABELS", 40)
    monkeypatch.setattr(blend, "ENOUGH_TO_WEIGH", 30)
    X, y, truth = blobs(n_rows=240, per_class=40, n_columns=12)
    y[[3, 30, 60, 90]] = 1
    clf = AutoGraphClassifier().fit(container(X), y)
    assert np.mean(clf.transduction_[y < 0] == truth[y < 0]) > 0.97
    # Row 30 lies near its class's edge, and 40 labels cannot always tell that it is wrong.
    assert {3, 60, 90} <= set(clf.suspects()["row"][:4]) <= {3, 30, 60, 90}
