"""poisson_mbo against a dense form and graphlearning, and the class shares on their way to it."""

from dataclasses import replace

import graphlearning
import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from toy_data import blobs

import graphssl
from graphssl import GraphClassifier, propagate
from graphssl.data.samples import Shares
from graphssl.solvers.poisson_mbo import PoissonMBO


def knn_weights(X):
    return graphssl.Graph.from_any(graphssl.build_graph(X)).adjacency


def lopsided(spacing, per_class, n_rows=600):
    """Two blobs with four fifths and a fifth of the rows, and equally many labels."""
    truth, y = (np.arange(n_rows) % 5 == 0).astype(int), np.full(n_rows, -1)
    for code in (0, 1):
        y[np.flatnonzero(truth == code)[:per_class]] = code
    return np.random.default_rng(0).normal(size=(n_rows, 4)) + spacing * np.outer(truth, np.eye(4)[0]), y, truth


def test_with_sure_shares_it_equals_its_dense_form():
    X, y, _ = blobs(n_rows=120, n_classes=2, spacing=2)
    W = knn_weights(X).toarray()
    L, source = np.diag(W.sum(axis=1)) - W, np.select([y == 0, y == 1], [-1.0, 1.0])
    # With two classes, the difference of their scores is enough.
    u = np.linalg.pinv(L) @ source
    u -= np.average(u, weights=W.sum(axis=1))
    for _ in range(3):
        u = np.sign(u)
        for _ in range(40):
            u += 0.6 * source - L @ u / L.max()
        u += brentq(lambda offset, u=u: expit(10 * (u + offset)).mean() - 0.45, -1, 1)

    samples = graphssl.Samples(None, y, 2, shares=Shares(np.array([0.55, 0.45]), np.zeros(2)))
    scores = PoissonMBO(n_rounds=3).run(graphssl.Graph.from_any(sparse.csr_array(W)), samples).scores
    np.testing.assert_allclose(scores[:, 1] - scores[:, 0], u, atol=0.01)


def test_more_classes_than_fit_one_block():
    X, y, truth = blobs(n_rows=360, n_classes=18, per_class=1, n_columns=18, spacing=7)
    assert np.mean(propagate(knn_weights(X), y, "poisson_mbo").labels == truth) > 0.99


def test_it_is_as_accurate_as_graphlearning_with_equal_priors():
    X, y, truth = blobs(n_rows=600, per_class=2, spacing=3.5)
    W = knn_weights(X)
    theirs = graphlearning.ssl.poisson_mbo(sparse.csr_matrix(W), np.full(3, 1 / 3), T=3)
    expected = theirs.fit_predict(np.flatnonzero(y >= 0), y[y >= 0])
    labels = propagate(W, y, "poisson_mbo", n_rounds=3).labels
    assert np.mean(labels == expected) > 0.95
    assert np.mean(labels == truth) > np.mean(expected == truth) - 0.01


@pytest.mark.parametrize(("spacing", "per_class"), [(6, 1), (4, 8)])
def test_equal_labels_do_not_force_equal_classes(spacing, per_class):
    X, y, truth = lopsided(spacing, per_class)
    clf = GraphClassifier(solver="poisson_mbo").fit(X, y)
    assert np.mean(clf.transduction_ == truth) > 0.94
    np.testing.assert_allclose(clf.class_shares_, GraphClassifier().fit(X, y).class_shares_, atol=1e-3)


def test_a_direct_run_does_not_cut_a_cluster():
    X, y, truth = lopsided(5, 2)
    samples = graphssl.Samples.from_data(X, y)
    assert np.mean(PoissonMBO().run(graphssl.Graph.from_any(knn_weights(X)), samples).codes(samples) == truth) > 0.98


def test_a_given_share_that_is_a_little_low_costs_no_cluster():
    X, y, truth = lopsided(6, 3)
    assert np.mean(GraphClassifier(solver="poisson_mbo", class_shares={1: 0.15}).fit_predict(X, y) == truth) > 0.99


def test_given_shares_reach_the_solver_and_every_fold():
    shares, seen = {0: 0.75}, []

    class Spy(PoissonMBO):
        def solve(self, graph, samples):
            seen.append(samples.shares.mean[0])
            return super().solve(graph, samples)

    X = np.linspace(0, 1, 300)[:, None]
    clf = GraphClassifier(solver=Spy(), class_shares=shares).fit(X, [0, 0, 0, *[-1] * 294, 1, 1, 1])
    assert np.mean(clf.transduction_ == 0) == pytest.approx(shares[0], abs=0.02)
    assert clf.class_shares_[0] == pytest.approx(shares[0])
    assert np.isfinite(clf.error_estimate_)
    assert seen == pytest.approx([shares[0]] * 6)


def test_shares_count_the_copies_of_a_row():
    X = np.r_[np.linspace(0, 1, 200), np.zeros(200)][:, None]
    y = [0, *[-1] * 198, 1, *[-1] * 200]
    labels = GraphClassifier(solver="poisson_mbo", class_shares={0: 0.7, 1: 0.3}).fit_predict(X, y)
    assert np.mean(labels == 0) == pytest.approx(0.7, abs=0.02)


@pytest.mark.parametrize("shares", ["auto", {0: 0.05, 1: 0.05, 2: 0.9}])
def test_a_component_gets_only_the_classes_of_its_labels(shares):
    X, y, truth = blobs(n_rows=240, n_classes=2, spacing=3.5)
    W = sparse.block_diag([knn_weights(X), knn_weights(X[:30])])
    labels = propagate(W, np.r_[y, 2, np.full(29, -1)], "poisson_mbo", class_shares=shares).labels
    assert set(labels[240:]) == {2}
    assert np.mean(labels[:240] == truth) > 0.97


def test_scale_and_order_do_not_matter_and_confidence_ranks_the_mistakes(monkeypatch):
    X, y, truth = blobs(n_rows=400, spacing=2.5)
    W = knn_weights(X)
    result = propagate(W, y, "poisson_mbo")
    assert roc_auc_score(result.labels == truth, result.probabilities.max(axis=1)) > 0.8
    monkeypatch.setattr("graphssl.linalg.ordering._ROWS_THAT_FIT_THE_CACHE", 0)
    for scale in (1e-80, 1e80):
        np.testing.assert_allclose(propagate(W * scale, y, "poisson_mbo").scores, result.scores, atol=1e-3)


def test_hiding_labels_keeps_the_shares_and_other_classes_drop_them():
    shares = Shares(np.array([0.3, 0.7]), np.zeros(2))
    samples = replace(graphssl.Samples(None, np.array([0, 1, 1, -1]), 2), shares=shares)
    assert samples.hide([1]).take(np.arange(3)).shares is shares
    assert samples.with_labels(np.array([0, 1, 2, -1]), 3).shares is None


def test_too_many_scores_are_refused_without_a_graph():
    with pytest.raises(ValueError, match=r"at most 50,000,000 rows × classes.*'poisson'"):
        PoissonMBO().require(graphssl.Samples(None, np.arange(8000), 8000))
