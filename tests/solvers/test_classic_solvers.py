"""matern, harmonic, tikhonov, spreading and poisson against closed forms and peers."""

import graphlearning
import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import make_moons
from sklearn.semi_supervised import LabelSpreading
from toy_data import blobs, random_connected_graph

import graphssl
from graphssl import propagate

pytestmark = pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")


@pytest.fixture(params=[(60, 3), (900, 3), (700, 19)], ids=["factored", "multigrid", "two blocks of classes"])
def problem(request):
    n_rows, n_classes = request.param
    y = np.where(np.arange(n_rows) < 3 * n_classes + 1, np.arange(n_rows) % n_classes, -1)
    return random_connected_graph(n_rows), y, (y[:, None] == np.arange(n_classes)).astype(float)


def test_harmonic_agrees_with_graphlearning(problem):
    W, y, _ = problem
    peer = graphlearning.ssl.laplace(sparse.csr_matrix(W), tol=1e-10).fit(np.flatnonzero(y >= 0), y[y >= 0])
    np.testing.assert_allclose(propagate(W, y, "harmonic").probabilities, peer, atol=1e-5)


def test_poisson_agrees_with_graphlearning(problem):
    W, y, _ = problem
    peer = graphlearning.ssl.poisson(sparse.csr_matrix(W), tol=1e-10).fit(np.flatnonzero(y >= 0), y[y >= 0])
    np.testing.assert_allclose(propagate(W, y, "poisson").scores, peer, atol=1e-5)


@pytest.mark.parametrize("alpha", [0.2, 0.9])
def test_spreading_agrees_with_scikit_learn(problem, alpha):
    W, y, _ = problem
    peer = LabelSpreading(kernel=lambda a, b: W.toarray(), alpha=alpha, tol=1e-12, max_iter=1000)
    expected = peer.fit(np.zeros((len(y), 1)), y).label_distributions_
    np.testing.assert_allclose(
        propagate(W, y, "spreading", alpha=alpha).probabilities[y < 0], expected[y < 0], atol=1e-3
    )


@pytest.mark.parametrize("gamma", [1e-6, 0.01, 10])
def test_tikhonov_is_equation_five(problem, gamma):
    W, y, Y = problem
    expected = np.linalg.solve(np.diag(y >= 0) + gamma * (np.diag(W.sum(axis=1)) - W.toarray()), Y)
    np.testing.assert_allclose(propagate(W, y, "tikhonov", gamma=gamma).scores, expected, atol=1e-5)


@pytest.mark.parametrize("long_range", [False, True])
def test_matern_equals_its_dense_form(problem, long_range):
    W, y, Y = problem
    (n, c), u, roots = Y.shape, y < 0, np.sqrt(W.sum(axis=1))[:, None]
    L = np.eye(n) - W.toarray() / roots / roots.T
    A = L @ (L + 0.3 * np.eye(n)) if long_range else np.linalg.matrix_power(L + 0.03 * np.eye(n), 2)
    f = Y - 1 / c
    f[u] = np.linalg.solve(A[u][:, u], -A[u][:, ~u] @ (roots * f)[~u]) / roots[u]
    np.testing.assert_allclose(propagate(W, y, "matern", long_range=long_range).scores, f, atol=2e-3)


def test_materns_closed_form_equals_solving_without_each_label():
    X, y, _ = blobs(n_rows=600, per_class=8, n_columns=10, spacing=4)
    samples, solver = graphssl.Samples.from_data(X, y), graphssl.make_solver("matern", long_range=False)
    graph = graphssl.make_builder("knn").run(samples)
    expected = [solver.run(graph, samples.hide([row])).scores[row] for row in samples.labeled]
    np.testing.assert_allclose(solver.run(graph, samples).left_out(), expected, atol=0.03)


@pytest.mark.parametrize(("n_classes", "is_closed"), [(3, False), (50, True)])
def test_matern_keeps_its_closed_form_for_many_labels_if_the_classes_are_many(n_classes, is_closed):
    X = np.random.default_rng(0).normal(size=(600, 10))
    samples = graphssl.Samples.from_data(X, np.where(np.arange(600) < 450, np.arange(600) % n_classes, -1))
    solution = graphssl.make_solver("matern").run(graphssl.make_builder("knn").run(samples), samples)
    assert (solution.left_out is not None) == is_closed


def test_materns_kernel_form_gives_the_same_scores(monkeypatch):
    W, y = random_connected_graph(3000), np.where(np.arange(3000) % 100 == 0, np.arange(3000) % 3, -1)
    expected = propagate(W, y, tol=1e-8).scores
    monkeypatch.setattr("graphssl.solvers.matern._KERNEL_ROWS", 0)
    monkeypatch.setattr("graphssl.solvers.matern.solve_squared", None)
    np.testing.assert_allclose(propagate(W, y).scores, expected, atol=2e-4)


def path(n_vertices):
    return sparse.diags_array([np.ones(n_vertices - 1)] * 2, offsets=[-1, 1])


def test_harmonic_is_a_straight_line_on_a_long_path_in_few_steps():
    result = propagate(path(30_000), [0, *[-1] * 29_998, 1], "harmonic", max_iter=40)
    np.testing.assert_allclose(result.probabilities[:, 1], np.linspace(0, 1, 30_000), atol=1e-3)


@pytest.mark.parametrize("solver", ["matern", "harmonic", "tikhonov", "spreading", "poisson"])
def test_rows_far_from_every_label_follow_the_nearer_one(solver):
    labels = propagate(path(1500), [0, *[-1] * 1498, 1], solver).labels
    assert set(labels[:745]) == {0}
    assert set(labels[755:]) == {1}


def test_rows_where_spreading_fades_to_nothing_are_unreached_not_class_zero():
    with pytest.warns(graphssl.UnreachedWarning):
        result = propagate(path(600), [0, 1, *[-1] * 598], "spreading", alpha=0.2)
    assert set(result.labels[2:]) == {1, -1}


def test_harmonic_is_right_in_a_weakly_attached_cluster():
    W = sparse.block_diag([random_connected_graph(800, seed) for seed in range(2)]).tolil()
    W[0, 800] = W[800, 0] = 1e-8
    W[1, 801] = W[801, 1] = 3e-8
    result = propagate(W, [0, 1, *[-1] * 1598], "harmonic", max_iter=100)
    np.testing.assert_allclose(result.scores[800:], np.tile([0.25, 0.75], (800, 1)), atol=0.01)


@pytest.mark.parametrize("solver", ["matern", "harmonic", "spreading", "poisson"])
def test_the_scale_of_the_weights_does_not_matter(solver):
    X, y, _ = blobs(n_rows=700, spacing=3)
    W = graphssl.Graph.from_any(graphssl.build_graph(X)).to_scipy()
    for scale in (1e-80, 1e80):
        np.testing.assert_allclose(
            propagate(W * scale, y, solver).probabilities, propagate(W, y, solver).probabilities, atol=2e-3
        )


def test_matern_gives_no_class_to_rows_behind_another_classs_label():
    y = np.full(100, -1)
    y[0], y[20] = 0, 1
    assert set(propagate(path(100), y).labels[20:]) == {1}


@pytest.mark.parametrize("seed", range(3))
def test_matern_does_not_even_out_classes_against_the_labels(seed):
    rng = np.random.default_rng(seed)
    X, side = rng.normal(size=(2000, 20)), rng.random(2000) < 0.5
    X[:, 1] += 6 * side
    truth = (side & (X[:, 0] > 0.5)).astype(int)
    predicted = graphssl.GraphClassifier().fit_predict(X, np.where(np.arange(2000) < 100, truth, -1))
    assert np.mean(predicted != truth) < 0.2


@pytest.mark.parametrize("sharpness", [30, 70, 100])
def test_matern_copes_with_weights_over_hundreds_of_orders_of_magnitude(sharpness):
    X, y, truth = blobs(n_rows=1000, n_classes=2, per_class=5, n_columns=2, spacing=5)
    graph = graphssl.Graph.from_any(graphssl.build_graph(X))
    labels = propagate(graph.replace(weight=np.exp(-sharpness * graph.distance**2) + 1e-300), y).labels
    assert np.mean(labels == truth) > 0.98


def test_matern_follows_long_shapes_with_few_labels():
    X, truth = make_moons(4000, noise=0.1, random_state=0)
    y = np.where(np.arange(4000) < 10, truth, -1)
    assert np.mean(graphssl.GraphClassifier().fit_predict(X, y) == truth) > 0.97


def test_matern_does_not_cut_a_large_cluster_to_balance_the_classes():
    truth = (np.arange(2000) % 10 == 0).astype(int)
    X = np.random.default_rng(0).normal(size=(2000, 10)) + 5 * truth[:, None] * np.eye(10)[0]
    y = np.where(np.isin(np.arange(2000), [0, 10, 20, 1, 2, 3]), truth, -1)
    assert np.mean(graphssl.GraphClassifier().fit_predict(X, y) == truth) > 0.97


@pytest.mark.parametrize("solver", ["harmonic", "matern"])
def test_the_route_for_large_graphs_gives_the_same_scores(monkeypatch, solver):
    W, y = random_connected_graph(3000), np.where(np.arange(3000) < 30, np.arange(3000) % 3, -1)
    expected = propagate(W, y, solver).scores
    monkeypatch.setattr("graphssl.linalg.ordering._ROWS_THAT_FIT_THE_CACHE", 0)
    monkeypatch.setattr("graphssl.linalg.multigrid._ROWS_WORTH_FLOAT32", 0)
    monkeypatch.setattr("graphssl.solvers._squared._ROWS_WORTH_MULTIGRID", 0)
    np.testing.assert_allclose(propagate(W, y, solver).scores, expected, atol=1e-3 if solver == "matern" else 2e-5)


@pytest.mark.parametrize("seed", range(3))
def test_matern_does_not_collapse_when_the_small_class_has_most_labels(seed):
    truth = (np.arange(1000) % 4 == 0).astype(int)
    X = np.random.default_rng(seed).normal(size=(1000, 10)) + 4 * truth[:, None] * np.eye(10)[0]
    y = np.where(np.isin(np.arange(1000), [1, 2, *range(0, 80, 4)]), truth, -1)
    assert np.mean(graphssl.GraphClassifier().fit_predict(X, y) == truth) > 0.75
