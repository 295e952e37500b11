"""Numbers and tags are scored on what the estimators predict, by scikit-learn's own measures."""

from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from comparison_support import TRUTH, BlindSpy, Spy, X, assert_same_result
from joblib import parallel_config
from matplotlib.figure import Figure
from scipy import stats
from sklearn.base import is_regressor
from sklearn.metrics import f1_score, mean_absolute_error
from sklearn.preprocessing import MultiLabelBinarizer

import graphssl
from graphssl import compare
from graphssl.cli.compare import compare as command
from graphssl.comparison import contenders
from graphssl.comparison.scoring import Mistakes, sign_flip_p_value
from graphssl.plugin import registry
from graphssl.tasks import Losses

pytestmark = pytest.mark.filterwarnings("ignore::graphssl.UnreachedWarning")
FREE = np.arange(60) >= 20
# The prices are skewed, so that they are modelled by their logarithm. The tag "rare" is on one labelled row.
PRICES = 1000 * np.exp(X[:, 0] - X[:, 1] / 2)
TAGS = [{"abc"[code], *["high"] * int(row[3] > 0)} for code, row in zip(TRUTH, X, strict=True)]
TAGS[0].add("rare")
TRUE = {"numbers": list(PRICES), "tags": TAGS}
GIVEN = {task: [*truth[:20], *[None] * 40] for task, truth in TRUE.items()}
both_tasks = pytest.mark.parametrize("task", list(TRUE))


def error(task, predicted, rows, average="micro"):
    truth, predicted = ([labels[row] for row in rows] for labels in (TRUE[task], predicted))
    if task == "numbers":
        return mean_absolute_error(truth, predicted)
    binarizer = MultiLabelBinarizer().fit([*truth, *predicted])
    return 1 - f1_score(binarizer.transform(truth), binarizer.transform(predicted), average=average)


@both_tasks
def test_each_default_row_has_the_error_of_its_estimator_and_the_page_names_it(task, monkeypatch):
    monkeypatch.setattr(contenders, "every_name", lambda registry: ["knn", "sknn"])
    found, scored = compare(X, GIVEN[task], truth=TRUE[task]), np.flatnonzero(FREE)
    guess, measure = {"numbers": ("median", "mean absolute error"), "tags": ("commonest tags", "1 - micro-F1")}[task]
    assert (found.task, set(found.table["builder"])) == (task, {"knn", "automatic", guess})
    for rank, row in found.table.iterrows():
        predicted = found.estimator(rank).fit_predict(X, GIVEN[task])
        assert row.error == pytest.approx(error(task, predicted, scored))
        balanced = error(task, predicted, scored, "macro") if task == "tags" else np.nan
        assert row.balanced_error == pytest.approx(balanced, nan_ok=True)
    assert is_regressor(found.estimator()) == (task == "numbers")
    assert measure in found.plot(Figure()).get_xlabel().lower().replace("f1", "F1")
    assert all(measure in text and "class." not in text for text in (str(found), found.to_html()))


@both_tasks
def test_a_fold_is_scored_as_if_its_hidden_labels_had_never_been_given(task):
    class Reader(Spy):
        tasks = ("numbers", "tags")

    found = compare(X, GIVEN[task], Reader(), n_folds=2, n_repeats=1)
    predicted = [None] * 20
    for _, hidden in graphssl.LabeledKFold(2).split(X, GIVEN[task]):
        y = [None if row in hidden else label for row, label in enumerate(GIVEN[task])]
        labels = found.estimator().fit_predict(X, y)
        predicted = [labels[row] if row in hidden else predicted[row] for row in range(20)]
    assert found.best.error == pytest.approx(error(task, predicted, range(20)))


def test_a_builder_that_reads_only_classes_is_built_once_and_scored_as_the_classifier_runs_it():
    found = compare(X, GIVEN["tags"], Spy(), truth=TAGS, label_counts=[1, 9], n_repeats=1)
    assert Spy.shown == [frozenset()]
    assert found.curves["failure"].isna().all()
    predicted = found.estimator().fit_predict(X, GIVEN["tags"])
    assert found.best.error == pytest.approx(error("tags", predicted, range(20, 60)))


def test_the_guess_and_the_edge_gap_of_numbers_match_a_count_by_hand():
    found, graph = compare(X, GIVEN["numbers"], "knn", truth=PRICES), graphssl.build_graph(X)
    assert found.guess_error == pytest.approx(np.abs(PRICES[FREE] - np.median(PRICES[:20])).mean())
    gaps = np.ptp(PRICES[np.array(graph.get_edgelist())], axis=1)
    assert found.best.cross_class_weight == pytest.approx(np.average(gaps, weights=graph.es["weight"]))
    assert found.plot_graphs(figure=Figure()).axes[-1].get_label() == "<colorbar>"


@both_tasks
def test_a_network_takes_labels_by_id(task):
    names = [f"node{row}" for row in range(60)]
    network = nx.relabel_nodes(graphssl.build_graph(X).to_networkx(), dict(enumerate(names)))
    y, truth = (dict(zip(names[:count], TRUE[task], strict=False)) for count in (20, 60))
    table = pd.DataFrame(X, index=names)
    found = compare(table, y, "epsilon", "harmonic", truth, graph=network)
    for rank, row in found.table.iterrows():
        predicted = found.estimator(rank).fit_predict(table, y, graph=network)
        assert row.error == pytest.approx(error(task, predicted, range(20, 60)))
    solvers = compare(None, y, "network", truth=truth, graph=network).table["solver"]
    assert set(solvers) == {"matern", "gaussian_process", "harmonic"}


def test_the_store_tells_tasks_and_values_apart(tmp_path, monkeypatch):
    monkeypatch.setattr("graphssl.io.store.keys._installed_version", lambda _: "1.0")
    pytest.importorskip("ladybug")
    codes = np.where(FREE, np.nan, TRUTH)
    arguments = {"builders": BlindSpy(), "solvers": "harmonic", "n_folds": 2, "n_repeats": 1}
    runs = [(codes, "numbers"), (2 * codes, "numbers"), (codes, "tags"), (codes, "tags")]
    found = [compare(X, y, task=task, store=tmp_path / "s.db", **arguments) for y, task in runs]
    assert [each.reused for each in found] == [0, 0, 0, 2]
    assert found[1].best.error == pytest.approx(2 * found[0].best.error)
    with parallel_config(backend="threading"):
        assert_same_result(found[3], compare(X, codes, task="tags", n_jobs=2, **arguments))


@both_tasks
def test_the_command_scores_against_a_column_of_truth(task, tmp_path):
    cells = pd.Series(PRICES if task == "numbers" else ["; ".join(sorted(tags)) for tags in TAGS])
    truth = cells if task == "numbers" else cells.str.upper()
    pd.DataFrame(X).add_prefix("x").assign(y=cells.mask(FREE), truth=truth).to_csv(tmp_path / "in.csv", index=False)
    options = ["--target=y", "--truth=truth", "--builders=knn", "--scale=none", f"--out={tmp_path / 'out.csv'}"]
    assert CliRunner().invoke(command, [str(tmp_path / "in.csv"), *options]).exit_code == 0
    expected = compare(X, GIVEN[task], "knn", truth=TRUE[task]).best.error
    assert pd.read_csv(tmp_path / "out.csv")["error"][0] == pytest.approx(expected, rel=1e-4)


def test_all_means_those_that_handle_the_task():
    names = [each.name for each in contenders.contenders("all", registry.solvers, "numbers")]
    assert {"matern", "forest"} <= set(names)
    assert "poisson" not in names


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"builders": "sknn"}, "'sknn' does not handle numbers. These do: knn"),
        ({"y": GIVEN["tags"], "solvers": "poisson"}, "'poisson' does not handle tags"),
        ({"y": np.where(FREE, np.nan, PRICES.round())}, "whole numbers.*task='numbers'"),
        ({"unlabeled": -1}, "replace -1 with NaN"),
        ({"truth": ["a"] * 60}, "Row 0 of truth holds 'a'"),
        ({"y": GIVEN["tags"], "truth": [["z"]] * 60}, "None of the tags of truth"),
        ({"task": "number"}, "task"),
    ],
)
def test_bad_input_for_numbers_and_tags(arguments, message):
    with pytest.raises(ValueError, match=message):
        compare(**{"X": X, "y": GIVEN["numbers"], "builders": "knn", **arguments})


@pytest.mark.parametrize("seed", range(3))
def test_the_paired_test_of_tags_matches_swapping_the_rows_predictions(seed):
    rng = np.random.default_rng(seed)
    losses = rng.integers(0, 3, (2, 10)) + np.array([[1], [0]])
    sizes = losses + 2 * rng.integers(0, 3, (2, 10))
    swaps, rows = np.array(list(product([0, 1], repeat=10))), np.arange(10)
    one, other = (losses[side, rows].sum(axis=1) / sizes[side, rows].sum(axis=1) for side in (swaps, 1 - swaps))
    first, second = (Mistakes(Losses(*pair), rows, 1) for pair in zip(losses, sizes, strict=True))
    expected = np.mean(np.abs(one - other) >= abs(one[0] - other[0]) - 1e-12)
    assert sign_flip_p_value(first.paired_with(second)) == pytest.approx(expected, rel=0.25)
    jackknife = (losses[0].sum() - losses[0]) / (sizes[0].sum() - sizes[0])
    assert first.mean(first.terms)[1] == pytest.approx(3 * jackknife.std(), rel=0.1)


@pytest.mark.parametrize("size", [200, 2000])
def test_the_sign_flip_test_of_real_differences_is_near_students(size):
    differences = stats.zscore(np.random.default_rng(0).normal(size=size)) + 2 / np.sqrt(size)
    assert sign_flip_p_value(1e-9 * differences) == pytest.approx(stats.ttest_1samp(differences, 0).pvalue, rel=0.1)
    assert sign_flip_p_value(0 * differences) == 1
