"""New labels for the same rows, threads, and what a fitted model keeps."""

import pickle
import threading
import weakref

import dask.array as da
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from graphssl_builders.knn import KNN
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from toy_data import blobs

import graphssl
from graphssl import AutoGraphClassifier, AutoGraphRegressor, GraphClassifier, GraphRegressor
from graphssl._utils.chunks import map_threads, n_threads, using_threads
from graphssl.neighbors import NeighborSearch

ALL = [GraphClassifier, AutoGraphClassifier, GraphRegressor, AutoGraphRegressor]


def first(truth, n_labels):
    return np.where(np.arange(len(truth)) < n_labels, truth, np.nan)


def answers(fitted):
    return getattr(fitted, "label_distributions_", None) if hasattr(fitted, "classes_") else fitted.intervals_


@pytest.fixture(scope="module")
def digits():
    X, truth = load_digits(return_X_y=True)
    return X[:400], truth[:400]


@pytest.mark.parametrize("make", ALL)
def test_many_new_labels_give_the_result_of_a_fit_without_building_a_graph_again(make, monkeypatch):
    X, _, truth = blobs(spacing=1.5)
    fitted, expected = make().fit(X, first(truth, 15)), make().fit(X, first(truth, 40))
    built, connect = [], KNN.connect
    monkeypatch.setattr(KNN, "connect", lambda self, samples: built.append(samples.features) or connect(self, samples))
    np.testing.assert_allclose(answers(fitted.update(first(truth, 40))), answers(expected), atol=1e-3)
    # Only the automatic classifier has a graph that is learned from the labels.
    assert len(built) <= (6 if make is AutoGraphClassifier else 0)


def test_a_few_new_labels_keep_the_weights_and_are_tested_before_they_are_learned(digits, monkeypatch):
    X, truth = digits
    fitted = AutoGraphClassifier().fit(X, first(truth, 60))
    table, y = fitted.candidates_, first(truth, 70)
    clear = 60 + fitted.label_distributions_[60:70].max(axis=1).argmax()
    y[clear] = (truth[clear] + 1) % 10
    with monkeypatch.context() as patch:
        patch.setattr(NeighborSearch, "neighbors", None)
        fitted.update(y)
    assert fitted.candidates_ is table
    assert fitted.transduction_[:70].tolist() == y[:70].tolist()
    assert clear in fitted.suspects()["row"].tolist()
    assert fitted.quality()["tested"].sum() == 70
    assert np.mean(fitted.transduction_ == AutoGraphClassifier().fit_predict(X, y)) > 0.97


@pytest.mark.parametrize("change", ["corrected", "removed", "new class"])
def test_other_changes_try_the_candidates_again(change):
    X, _, truth = blobs(spacing=1.5)
    y = first(truth, 30)
    fitted = AutoGraphClassifier().fit(X, y)
    y[31 if change == "new class" else 0] = {"corrected": (truth[0] + 1) % 3, "removed": np.nan, "new class": 7}[change]
    np.testing.assert_allclose(answers(fitted.update(y)), answers(AutoGraphClassifier().fit(X, y)), atol=1e-3)


@pytest.mark.parametrize("transform", [lambda size: 50 + 10 * size, lambda size: np.exp(1.5 * size)])
def test_a_few_new_numbers_keep_the_weights_and_are_tested_in_their_own_unit(transform):
    X = np.random.default_rng(0).normal(size=(200, 3))
    truth = transform(X[:, 0])
    fitted = AutoGraphRegressor().fit(X, first(truth, 40))
    table, before, tested = fitted.candidates_, fitted.transduction_, fitted.held_out()["predicted"]
    fitted.update(first(truth, 55))
    assert fitted.candidates_ is table
    np.testing.assert_allclose(fitted.held_out()["predicted"], np.r_[tested, before[40:55]], rtol=1e-5)
    fresh = AutoGraphRegressor().fit_predict(X, first(truth, 55))
    assert np.abs(fitted.transduction_ - fresh).mean() < 0.05 * truth.std()


@pytest.mark.parametrize("change", ["corrected", "removed", "all doubled"])
def test_other_changes_of_numbers_try_the_candidates_again(change):
    X = np.random.default_rng(0).normal(size=(90, 3))
    y = first(X[:, 0], 30)
    fitted = AutoGraphRegressor().fit(X, y)
    y = 2 * y if change == "all doubled" else np.r_[5 if change == "corrected" else np.nan, y[1:]]
    table = fitted.candidates_
    np.testing.assert_allclose(fitted.update(y).intervals_, AutoGraphRegressor().fit(X, y).intervals_, atol=1e-3)
    assert fitted.candidates_ is not table


@pytest.mark.parametrize(
    ("row", "tags", "is_kept"), [(30, ["a"], True), (30, ["new"], False), (0, None, False), (0, ["b"], False)]
)
def test_tags_keep_the_weights_only_if_rows_with_known_tags_are_added(row, tags, is_kept):
    X = np.random.default_rng(0).normal(size=(90, 3))
    y = [["a"] * int(u > 0) + ["b"] * int(v > 0) for u, v, _ in X[:30]] + [None] * 60
    fitted = AutoGraphClassifier().fit(X, y)
    table, y[row] = fitted.candidates_, tags
    assert (fitted.update(y).candidates_ is table) == is_kept
    np.testing.assert_allclose(
        fitted.label_distributions_, AutoGraphClassifier().fit(X, y).label_distributions_, atol=0.2 if is_kept else 1e-3
    )


def test_update_follows_changed_parameters_and_may_change_the_task():
    X, y, truth = blobs(spacing=1.5)
    fitted = GraphClassifier().fit(X, y).set_params(builder__n_neighbors=4).update(y)
    assert fitted.graph_.get_edgelist() == graphssl.build_graph(X, n_neighbors=4).get_edgelist()
    tags = [[code, "x"] if at < 30 else None for at, code in enumerate(truth.tolist())]
    assert fitted.update(tags).classes_.tolist() == [0, 1, 2, "x"]
    assert not hasattr(fitted.update(y), "threshold_")


def test_audit_rows_stay_out_of_the_model_unless_they_are_given_up():
    X, _, truth = blobs(spacing=1.5)
    fitted = AutoGraphClassifier().fit(X, first(truth, 20))
    before = fitted.label_distributions_[40:]
    fitted.update(first(truth, 40), audit=np.arange(20, 40)).update(first(truth, 40))
    np.testing.assert_allclose(fitted.label_distributions_[40:], before, atol=1e-4)
    assert "Audited" in fitted.summary()
    assert "Audited" not in fitted.update(first(truth, 40), audit=[]).summary()


@pytest.mark.parametrize("make", ALL)
def test_a_failed_update_changes_nothing(make):
    X, _, truth = blobs()
    table, y = pd.DataFrame(X), pd.Series(first(truth, 20))
    with pytest.raises(NotFittedError):
        make().update(y)
    fitted = make().fit(table if make in (GraphClassifier, GraphRegressor) else X, y)
    before = fitted.to_frame()
    for bad, message in (y.to_numpy()[:50], "90 rows but y has 50"), (y[::-1], "different order"):
        with pytest.raises(ValueError, match=message):
            fitted.update(bad)
    pd.testing.assert_frame_equal(fitted.to_frame(), before)


@pytest.mark.parametrize("form", [dict, pd.Series])
def test_a_network_is_updated_by_id(form):
    graph = nx.relabel_nodes(nx.ring_of_cliques(3, 6), "n{}".format)
    fitted = AutoGraphClassifier().fit(None, {"n3": "a", "n9": "b"}, graph=graph)
    predicted = fitted.update(form({"n15": "c", "n3": "a", "n9": "b"})).to_frame()["predicted"]
    assert predicted.to_dict() == {f"n{at}": "abc"[at // 6] for at in range(18)}


def test_the_result_does_not_depend_on_the_threads():
    X, _, truth = blobs(n_rows=130, n_columns=12, spacing=2)
    one, three = (AutoGraphClassifier(n_jobs=n_jobs).fit(X, first(truth, 40)) for n_jobs in (1, 3))
    np.testing.assert_allclose(one.label_distributions_, three.label_distributions_, atol=1e-5)
    with pytest.raises(ValueError, match="n_jobs must be"):
        GraphClassifier(n_jobs=0).fit(X, first(truth, 40))


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_n_jobs_is_the_number_of_threads_also_in_nested_calls(n_jobs):
    together = threading.Barrier(n_jobs, timeout=60)

    def work(_):
        together.wait()
        return set(map_threads(lambda _: threading.get_ident(), range(4)))

    with using_threads(n_jobs):
        assert len(set.union(*map_threads(work, range(n_jobs)))) == n_jobs


@pytest.mark.parametrize("make", ALL)
def test_n_jobs_also_holds_after_the_fit(make, monkeypatch):
    X, _, truth = blobs()
    fitted, counts, search = make(n_jobs=5).fit(X, first(truth, 20)), set(), NeighborSearch.neighbors
    monkeypatch.setattr(NeighborSearch, "neighbors", lambda *given: counts.add(n_threads()) or search(*given))
    fitted.suggest(3)
    assert counts == {5}


def test_a_pickle_is_small_and_does_everything_that_the_model_did():
    X, _, truth = blobs(n_rows=1200, n_columns=60, spacing=2)
    fitted = AutoGraphClassifier().fit(X, first(truth, 30))

    def outputs(model):
        tables = [str(table.round(3)) for table in (model.explain(50), model.suspects(), model.quality())]
        return [model.predict_proba(X[:9] + 0.1).round(4).tolist(), model.suggest(3).tolist(), model.summary(), tables]

    expected, stored = outputs(fitted), pickle.dumps(fitted)
    assert len(stored) < 3 * X.nbytes
    loaded = pickle.loads(stored)
    assert outputs(loaded) == expected
    pd.testing.assert_frame_equal(loaded.update(first(truth, 31)).candidates_, fitted.candidates_)


@pytest.mark.parametrize("make", [AutoGraphClassifier, AutoGraphRegressor])
def test_the_automatic_estimators_take_a_dask_array(make):
    X, _, truth = blobs(n_rows=100, spacing=2)
    X[-5:] = X[-6]
    fitted, expected = (make().fit(rows, first(truth, 30)) for rows in (da.from_array(X, (50, 4)), X))
    assert np.abs(fitted.transduction_ - expected.transduction_).mean() < 0.05
    assert np.abs(fitted.predict(da.from_array(X + 0.01)) - expected.predict(X + 0.01)).mean() < 0.05
    assert len(fitted.suggest(2)) == 2
    assert "Estimated" in fitted.summary()


def test_a_hopeless_candidate_is_solved_for_one_fold_only():
    class Noise(graphssl.Solver):
        calls = 0

        def solve(self, graph, samples):
            Noise.calls += 1
            return graphssl.Solution(np.random.default_rng(Noise.calls).random((samples.n_rows, samples.n_classes)))

    X, _, truth = blobs(n_rows=200, n_classes=2, n_columns=2, spacing=2.5)
    table = AutoGraphClassifier([("knn", Noise())]).fit(X, first(truth, 160)).candidates_
    assert Noise.calls == 2
    assert table.loc[table["method"].str.contains("Noise"), "weight"].tolist() == [0]


def test_a_busy_pool_keeps_nothing_of_a_finished_call_alive():
    both_busy = threading.Barrier(2, timeout=60)

    def is_freed(_):
        both_busy.wait()
        array = np.zeros(3)
        alive = weakref.ref(array)
        map_threads(array.view, [float, float])
        del array
        found = alive() is None
        both_busy.wait()
        return found

    with using_threads(2):
        assert map_threads(is_freed, range(2)) == [True, True]
