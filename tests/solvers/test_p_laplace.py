"""p_laplace against its equation, closed forms and graphlearning."""

import graphlearning
import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from toy_data import random_connected_graph

import graphssl
from graphssl import propagate

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


def first_labels(n_rows, n_classes):
    return np.where(np.arange(n_rows) < 2 * n_classes, np.arange(n_rows) % n_classes, -1)


def dense_scores(W, y, p):
    """The limit of the equation's own fixed-point iteration."""
    F, is_edge = (y[:, None] == np.arange(y.max() + 1)) * 1.0, (W > 0)[:, :, None]
    while True:
        midrange = (np.where(is_edge, F, 0).max(axis=1) + np.where(is_edge, F, 1).min(axis=1)) / 2
        new = midrange + (W @ F / W.sum(axis=1, keepdims=True) - midrange) / (p - 1)
        if np.abs(new - F)[y < 0].max() < 1e-9:
            return F
        F[y < 0] = new[y < 0]


@pytest.mark.filterwarnings("ignore::graphssl.CollapseWarning")
@pytest.mark.parametrize("p", [2, 2.5, 10, np.inf])
@pytest.mark.parametrize("tol", [1e-5, 1e-9], ids=["sweeps", "multigrid"])
def test_it_solves_its_equation(p, tol):
    W, y = random_connected_graph(40), first_labels(40, 3)
    scores = propagate(W, y, "p_laplace", p=p, tol=tol).scores
    np.testing.assert_allclose(scores, dense_scores(W.toarray(), y, p), atol=max(tol, 1e-7))


@pytest.mark.parametrize("n_classes", [2, 19])
def test_it_agrees_with_graphlearning(n_classes):
    W, y = random_connected_graph(700), first_labels(700, n_classes)
    peer = graphlearning.ssl.plaplace(sparse.csr_matrix(W)).fit(np.flatnonzero(y >= 0), y[y >= 0])
    np.testing.assert_allclose(propagate(W, y, "p_laplace").scores, peer, atol=1e-4)


def test_it_converges_on_a_long_strip_in_few_rounds(monkeypatch):
    monkeypatch.setattr("graphssl.linalg.ordering._ROWS_THAT_FIT_THE_CACHE", 0)
    X = np.random.default_rng(0).random((800, 2)) * [10, 1]
    W, y = graphssl.Graph.from_any(graphssl.build_graph(X)).adjacency, np.full(800, -1)
    y[X[:, 0].argmin()], y[X[:, 0].argmax()] = 0, 1
    peer = graphlearning.ssl.plaplace(sparse.csr_matrix(W)).fit(np.flatnonzero(y >= 0), y[y >= 0])
    np.testing.assert_allclose(propagate(W, y, "p_laplace", max_iter=40).scores, peer, atol=5e-3)


def test_on_a_long_path_it_is_the_closed_form():
    weights = np.random.default_rng(0).uniform(0.5, 1, 4999)
    # Each row's equation fixes the ratio of the steps on its two sides.
    right = weights[1:] / (weights[1:] + weights[:-1]) / 9 + 4 / 9
    heights = np.cumsum(np.r_[0, 1, np.cumprod((1 - right) / right)])
    result = propagate(sparse.diags_array([weights] * 2, offsets=[-1, 1]), [0, *[-1] * 4998, 1], "p_laplace")
    np.testing.assert_allclose(result.scores[:, 1], heights / heights[-1], atol=1e-4)


@pytest.mark.filterwarnings("ignore::graphssl.CollapseWarning")
def test_with_p_two_it_is_right_in_a_weakly_attached_cluster():
    W = sparse.block_diag([random_connected_graph(10), random_connected_graph(30)]).tolil()
    W[0, 10] = W[10, 0] = 1e-8
    W[1, 11] = W[11, 1] = 3e-8
    scores = propagate(W, [0, 1, *[-1] * 38], "p_laplace", p=2).scores
    np.testing.assert_allclose(scores[10:], np.tile([0.25, 0.75], (30, 1)), atol=0.01)


@pytest.mark.parametrize("scale", [1e-80, 1e80])
def test_the_scale_of_the_weights_does_not_matter(scale):
    W, y = random_connected_graph(100), first_labels(100, 3)
    scaled, plain = (propagate(weights, y, "p_laplace", tol=1e-8).scores for weights in (W * scale, W))
    np.testing.assert_allclose(scaled, plain, atol=1e-7)


@pytest.mark.parametrize("max_iter", [1, 6])
def test_stopping_early_warns_with_the_residual(max_iter):
    W = sparse.diags_array([np.random.default_rng(0).uniform(0.1, 1, 999)] * 2, offsets=[-1, 1])
    with pytest.warns(ConvergenceWarning, match=r"residual of 0\.\d"):
        graphssl.make_solver("p_laplace", max_iter=max_iter).run(
            graphssl.Graph.from_any(W), graphssl.Samples(None, np.r_[0, np.full(998, -1), 1], 2)
        )


@pytest.mark.parametrize("p", [1.5, np.nan, "10", None])
def test_a_bad_exponent_is_refused(p):
    with pytest.raises(ValueError, match="p must be a number of at least 2"):
        propagate(random_connected_graph(10), first_labels(10, 2), "p_laplace", p=p)


def test_too_many_scores_are_refused_without_a_graph():
    with pytest.raises(ValueError, match=r"at most 50,000,000 rows × classes.*'poisson'"):
        graphssl.make_solver("p_laplace").require(graphssl.Samples(None, np.arange(8000), 8000))
