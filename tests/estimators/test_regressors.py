"""The regressors against closed forms, peers and known truths."""

import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import sklearn_checks
from sklearn.datasets import make_swiss_roll
from sklearn.ensemble import RandomForestRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks
from toy_data import dense_weights
from toy_text import messages

import graphssl
from graphssl import AutoGraphRegressor, GraphRegressor

both = pytest.mark.parametrize("make", [GraphRegressor, AutoGraphRegressor])
FOR_NUMBERS = [name for name in graphssl.list_solvers() if "numbers" in graphssl.make_solver(name).tasks]


def plane(n_rows=120, n_labels=30, noise=0.0):
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, (n_rows, 2))
    truth = 3 * X[:, 0] + noise * rng.normal(size=n_rows)
    return X, np.where(np.arange(n_rows) < n_labels, truth, np.nan), truth


@pytest.mark.filterwarnings("ignore::graphssl.UnreachedWarning")
@parametrize_with_checks([GraphRegressor(), AutoGraphRegressor()])
def test_scikit_learns_checks(estimator, check):
    sklearn_checks.run(estimator, check)


def test_harmonic_matches_the_dense_solution():
    X, y, _ = plane()
    W = dense_weights(graphssl.build_graph(X))
    L = np.diag(W.sum(axis=1)) - W
    expected = np.linalg.solve(L[30:, 30:], -L[30:, :30] @ y[:30])
    np.testing.assert_allclose(GraphRegressor(solver="harmonic").fit_predict(X, y), [*y[:30], *expected], atol=1e-4)


@pytest.mark.parametrize("solver", FOR_NUMBERS)
def test_each_solver_follows_a_slope_and_the_unit_of_the_numbers(solver):
    X, y, truth = plane()
    regressor = GraphRegressor(solver=solver).fit(X[:100], y[:100])
    assert np.abs(regressor.transduction_ - truth[:100]).mean() < 0.5
    assert regressor.score(X[100:], truth[100:]) > 0.8
    rescaled = GraphRegressor(solver=solver).fit_predict(X[:100], 1e6 * y[:100] - 1e9)
    np.testing.assert_allclose(
        (rescaled + 1e9) / 1e6, regressor.transduction_, atol=0.2 if solver == "forest" else 1e-3
    )


@pytest.mark.parametrize("solver", FOR_NUMBERS)
@pytest.mark.parametrize("n_copies", [1, 6])
def test_random_numbers_are_not_predicted_from_their_own_labels(solver, n_copies):
    X, y = np.tile(plane(120 // n_copies)[0], (n_copies, 1)), np.random.default_rng(1).normal(size=120)
    tested = GraphRegressor(solver=solver).fit(X, y).held_out()
    assert (tested["given"] - tested["predicted"]).abs().mean() > 0.92 * np.abs(y - y.mean()).mean()


def test_methods_for_classes_refuse_or_see_no_numbers():
    X, y, _ = plane()
    with pytest.raises(ValueError, match="'poisson' does not predict numbers"):
        GraphRegressor(solver="poisson").fit(X, y)
    with pytest.raises(ValueError, match="'sknn' cannot learn from numbers"):
        GraphRegressor("sknn").fit(X, y)
    assert np.isfinite(GraphRegressor("non_interior").fit_predict(X, y)).all()


def test_the_unlabelled_rows_unroll_a_swiss_roll():
    X, truth = make_swiss_roll(1200, random_state=0)
    y = np.where(np.arange(1200) < 40, truth, np.nan)
    forest = RandomForestRegressor(20, random_state=0).fit(X[:40], y[:40]).predict(X)
    assert np.abs(AutoGraphRegressor().fit_predict(X, y) - truth).mean() < 0.5 * np.abs(forest - truth).mean()


@both
def test_intervals_of_prices_cover_nine_in_ten_and_grow_with_the_price(make):
    X, y, truth = (np.exp(part) if part.ndim == 1 else part for part in plane(700, 200, noise=0.3))
    regressor = make().fit(X[:600], y[:600])
    low, high = np.vstack([regressor.intervals_[200:], regressor.predict_interval(X[600:])]).T
    assert 0.82 < np.mean((low <= truth[200:]) & (truth[200:] <= high)) < 0.96
    assert low.min() > 0
    assert np.corrcoef(high - low, truth[200:])[0, 1] > 0.7
    np.testing.assert_array_equal(regressor.intervals_[:200].T, [y[:200]] * 2)
    assert "logarithm" in regressor.summary()


@both
def test_a_far_row_gets_a_wide_interval_and_a_wrong_number_is_suspect(make):
    X, y, _ = plane(n_labels=60, noise=0.1)
    y[5] += 8
    regressor = make().fit(X, y)
    near, far = np.diff(regressor.predict_interval([[0, 0], [90, 90]]))[:, 0]
    assert far > 2 * near
    assert regressor.suspects()["row"][0] == 5
    assert len(set(regressor.suggest(5)) - set(range(60))) == 5


def test_a_table_with_text_pickles_and_predicts_raw_rows():
    texts, topics = messages()
    table = pd.DataFrame({"message": texts, "size": np.random.default_rng(0).normal(size=150)})
    truth = 5.0 * (topics == "refund") + table["size"]
    regressor = AutoGraphRegressor().fit(table[:120], truth[:120].where(table.index[:120] < 60))
    assert pickle.loads(pickle.dumps(regressor)).score(table[120:], truth[120:]) > 0.7


@both
def test_numbers_spread_over_a_network_by_id(make):
    grid = nx.relabel_nodes(nx.grid_2d_graph(12, 5), "{0[0]}-{0[1]}".format)
    grid.add_node("99-0")
    truth = {node: float(node.split("-")[0]) for node in grid}
    with pytest.warns(graphssl.UnreachedWarning):
        regressor = make().fit(None, dict(list(truth.items())[:-1:3]), graph=grid)
    assert np.abs(regressor.transduction_ - [truth[node] for node in regressor.nodes_])[:-1].mean() < 0.5
    assert np.diff(regressor.intervals_)[-1] > 8
    assert len(regressor.suggest(2)) == 2


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA, "", " "])
def test_blanks_are_unlabelled_and_minus_one_is_a_number(blank):
    predicted = GraphRegressor(solver="harmonic").fit_predict([[0], [1], [2]], [-1, blank, "3"])
    np.testing.assert_allclose(predicted, [-1, 1, 3])


@both
def test_equal_numbers_are_predicted_as_they_are(make):
    np.testing.assert_allclose(make().fit_predict(plane(20)[0], [7, 7, 7] + [None] * 17), 7)


@pytest.mark.parametrize(
    ("y", "message"), [([1, "many", 2], "Row 1 of y holds 'many'"), ([1, np.inf, 2], "Row 1"), ([1, None, None], "two")]
)
def test_a_bad_target_is_named(y, message):
    with pytest.raises(ValueError, match=message):
        GraphRegressor().fit([[0], [1], [2]], y)


@pytest.mark.parametrize("solver", ["gaussian_process", "kernel_ridge", "matern"])
def test_a_label_does_not_move_its_own_held_out_prediction(solver):
    X, y, _ = plane(n_labels=5)
    before, after = (GraphRegressor(solver=solver).fit(X, y - np.eye(120)[0] * step).held_out() for step in (9, 10))
    assert after["predicted"][0] == pytest.approx(before["predicted"][0], abs=1e-3)
