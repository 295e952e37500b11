import re
from itertools import product

import numpy as np
import pytest
from comparison_support import TRUTH, BlindSpy, Broken, Cheat, Constant, Spy, X, Y
from scipy import stats
from sklearn.metrics import balanced_accuracy_score

import graphssl
from graphssl import compare, make_builder
from graphssl.comparison.scoring import sign_flip_p_value
from graphssl.comparison.splits import curve_splits
from graphssl.neighbors import search
from graphssl.tasks import Classes, Labels

FREE = Y == -1


def predict(y, **parameters):
    return graphssl.propagate(graphssl.build_graph(X, "knn", **parameters), y, "harmonic").labels


def test_the_table_against_truth_matches_a_count_by_hand():
    table = compare(X, Y, ["knn"], [Constant(), "harmonic"], truth=TRUTH).table
    wrong, constant_wrong = predict(Y)[FREE] != TRUTH[FREE], TRUTH[FREE] != 0
    best, other = table.iloc[0], table.iloc[1]
    assert list(table["solver"]) == ["harmonic", "Constant"]
    assert (best.error, best.error_se) == pytest.approx((wrong.mean(), stats.sem(wrong)))
    assert best.balanced_error == pytest.approx(1 - balanced_accuracy_score(TRUTH[FREE], predict(Y)[FREE]))
    paired = constant_wrong.astype(int) - wrong
    assert (other.difference, other.difference_se) == pytest.approx((paired.mean(), stats.sem(paired)))
    assert other.p_value == pytest.approx(stats.binomtest((paired > 0).sum(), (paired != 0).sum()).pvalue)
    assert list(table["distinguishable"]) == [False, True]


def test_graph_statistics_match_igraph():
    row = compare(X, Y, make_builder("knn", n_neighbors=1), "harmonic", truth=TRUTH).best
    graph = graphssl.build_graph(X, "knn", n_neighbors=1)
    parts = graph.connected_components()
    crossing = sum(edge["weight"] for edge in graph.es if TRUTH[edge.source] != TRUTH[edge.target])
    assert row.builder == "knn(n_neighbors=1)"
    assert (row.edges, row.judged_edges, row.components) == (graph.ecount(), graph.ecount(), len(parts))
    assert row.unreached == sum(len(part) for part in parts if FREE[part].all()) > 0
    assert row.degree_spread == pytest.approx(np.std(graph.degree()))
    assert row.cross_class_weight == pytest.approx(crossing / sum(graph.es["weight"]))


def test_as_many_folds_as_labels_is_leave_one_out_and_repeats_add_no_evidence():
    labeled = np.flatnonzero(~FREE)
    wrong = [predict(np.where(np.arange(60) == row, -1, Y))[row] != Y[row] for row in labeled]
    best = compare(X, Y, "knn", "harmonic", n_folds=100, n_repeats=2).best
    assert 0 < best.error < 1
    assert (best.error, best.error_se) == pytest.approx((np.mean(wrong), stats.sem(wrong)))


def test_builders_see_the_same_folds_and_share_one_search(monkeypatch):
    searches, real = [], search._Lists
    monkeypatch.setattr(search, "_Lists", lambda *arguments: searches.append(1) or real(*arguments))
    builders = [Spy(), Spy(k=6), BlindSpy(), "knn", make_builder("knn", n_neighbors=20)]
    compare(X, Y, builders, [Constant(), Constant()], n_folds=3, n_repeats=2)
    first, second, blind = Spy.shown[:6], Spy.shown[6:12], Spy.shown[12:]
    assert first == second
    assert blind == [frozenset()]
    hidden = [row for shown in first for row in set(range(18)) - shown]
    assert sorted(hidden) == sorted([*range(18)] * 2)
    assert len(searches) == 1


def test_no_builder_sees_the_truth():
    compare(X, Y, Spy(), Constant(), truth=TRUTH, label_counts=[3, 9], n_repeats=1)
    assert [len(shown) for shown in Spy.shown] == [18, 3, 9]


def test_shuffled_labels_score_no_better_than_chance():
    shuffled = np.random.default_rng(0).permutation(TRUTH)
    table = compare(X, shuffled, [Cheat(), "sknn", "discriminant"], "harmonic", n_repeats=1).table
    assert (table["error"] > 0.5).all()  # chance is 2/3, and a leak gives Cheat 0
    assert (table["cross_class_weight"] > 0.5).all()


def test_tangent_beats_knn_on_the_surface_helix():
    points, classes = graphssl.datasets.make_surface_helix(2000)
    labels = graphssl.datasets.hide_labels(classes, 100)
    assert compare(points, labels, ["knn", "tangent"], n_repeats=1).best.builder == "tangent"


def test_failures_are_rows_and_warnings_reach_the_caller():
    with pytest.warns(UserWarning, match="knn with warns: UserWarning: not converged"):
        found = compare(X, Y, [Broken(), "knn"], {"warns": Constant(warn=True)}, n_repeats=1)
    assert list(found.table["failure"]) == [None, "The builder raised RuntimeError: no luck"]
    assert np.isnan(found.table["error"][1])
    assert "no luck" in str(found)
    with pytest.raises(ValueError, match=r"Every candidate failed.*tol"):
        _ = compare(X, Y, "knn", graphssl.make_solver("harmonic", tol=-1)).best


def test_the_printed_table_names_close_candidates_and_ends_with_failures():
    builders = {"broken": Broken(), "first": "knn", "twin": "knn"}
    lines = str(compare(X, Y, builders, {"good": "harmonic", "bad": Constant()}, TRUTH)).splitlines()
    assert [line.split()[:3] for line in lines[5:7]] == [["broken", "good", "failed"], ["broken", "bad", "failed"]]
    assert any(
        "These tie for the lowest error" in line and "first with good, twin with good." in line for line in lines
    )
    headings = re.split(r"\s{2,}", lines[0])[2:]
    assert [re.split(r"\s{2,}", line)[1] for line in lines if line.startswith("  ")] == headings


def test_the_progress_bar_counts_skipped_trials_too(monkeypatch):
    bars, make_bar = [], graphssl.progress.bar
    monkeypatch.setattr(graphssl.progress, "bar", lambda *what: bars.append(make_bar(*what)) or bars[-1])
    compare(X, Y, [Broken(), "knn"], Constant(), n_repeats=1, progress=True)
    assert (bars[0].n, bars[0].total) == (10, 10)


def test_the_best_becomes_a_classifier():
    words = np.array([None, "a", "b", "c"])[Y + 1]
    found = compare(X, words, make_builder("knn", n_neighbors=7), "harmonic", n_repeats=1)
    assert list(found.classifier().fit_predict(X, words)) == list(predict(words, n_neighbors=7))
    assert found.graph().get_edgelist() == graphssl.build_graph(X, n_neighbors=7).get_edgelist()


def test_learning_curves():
    found = compare(X, Y, "knn", Constant(), truth=TRUTH, label_counts=[30, 3], n_repeats=2)
    assert list(found.curves["labels"]) == [3, 30]
    assert list(found.curves["error"]) == pytest.approx([2 / 3, 2 / 3])
    truth = np.repeat([0, 1, -1, 4], [80, 18, 5, 2])
    splits = curve_splits(Labels(Classes(np.arange(5)), truth, truth >= 0), [3, 50], 1, 0)
    small, large = (np.delete(split.labels.codes, split.hidden) for split in splits)
    assert list(np.bincount(small + 1)) == [5, 1, 1, 0, 0, 1]
    assert list(np.bincount(large + 1)) == [5, 40, 9, 0, 0, 1]


def test_truth_may_have_gaps_and_other_classes():
    truth = np.where(FREE, 0, Y)
    truth[20:30], truth[30:40] = -1, 9
    with pytest.warns(UserWarning, match="truth has 10 labels of classes that y has no label of"):
        found = compare(X, Y, "knn", Constant(), truth=truth)
    assert (found.best.error, found.best.balanced_error) == pytest.approx((10 / 32, 1 / 2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"builders": ["knm"]}, "Did you mean 'knn'"),
        ({"solvers": []}, "no solver to compare"),
        ({"y": np.where(np.arange(60) < 3, TRUTH, -1)}, "each class has only one"),
        ({"truth": TRUTH[:5]}, "truth has 5 entries"),
        ({"truth": TRUTH.astype(str)}, "None of the classes of truth"),
        ({"y": TRUTH, "truth": TRUTH}, "nothing to score"),
        ({"label_counts": [10]}, "from `truth`"),
        ({"truth": TRUTH, "label_counts": [2]}, "at least 3"),
        ({"truth": TRUTH, "label_counts": [60]}, "leave none"),
        ({"ids": ["a"]}, "ids has 1 entries"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        compare(**{"X": X, "y": Y, "builders": "knn", **arguments})


@pytest.mark.parametrize("seed", range(5))
def test_the_sign_flip_test_matches_enumeration(seed):
    differences = np.random.default_rng(seed).integers(-2, 4, size=9)
    sums = np.array(list(product([-1, 1], repeat=9))) @ differences
    assert sign_flip_p_value(differences) == pytest.approx((abs(sums) >= abs(differences.sum())).mean())
