"""Python and a file's column give the same labels the same meaning."""

import csv

import numpy as np
import pandas as pd
import pytest

import graphssl
from graphssl.io.tables.reading import read_table
from graphssl.io.tables.table import ReadOptions
from graphssl.io.targets.reading import read_labels
from graphssl.tasks import recognise
from graphssl.workbench.targets import recognise_task

PRICES = [215_000, 340_500, 98_000, 410_000, 187_250, 265_000, 720_000, 153_900, 299_000, 505_000, 132_000, 388_000]


@pytest.fixture
def as_file(tmp_path):
    def write(cells):
        with (tmp_path / "t.csv").open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([("x", "y"), *enumerate(cells)])
        return [read_table(tmp_path / "t.csv", None, ReadOptions())]

    return write


def target_of(tables, task=None, case=None):
    return read_labels(task or recognise_task(tables, "y", ()), tables, ["y"], (), case)[0]


@pytest.mark.parametrize(
    ("cells", "task", "meant"),
    [
        (["$1,250", "$80.50", "$13", "NA", None], "numbers", [1250, 80.5, 13, None, None]),
        (["1.37", "22.9", "4.01", "?", "-1"], "numbers", [1.37, 22.9, 4.01, None, -1]),
        ([0.5, 1.5, 0.5, 1.5, None], "classes", ["0.5", "1.5", "0.5", "1.5", None]),
        ([0.0] * 9 + [49.17, 88.14, 112.3, None], "numbers", [0.0] * 9 + [49.17, 88.14, 112.3, None]),
        ([*np.arange(30) / 7, None], "numbers", [*np.arange(30) / 7, None]),
        (["a|b", "b", "a", "c|a", None], "tags", [{"a", "b"}, {"b"}, {"a"}, {"a", "c"}, None]),
        (["a; b", " b", "a", "c;a", "NA"], "tags", [{"a", "b"}, {"b"}, {"a"}, {"a", "c"}, None]),
        (["yes", " yes ", "yes", "no", None], "classes", ["yes", "yes", "yes", "no", None]),
        (["big cat", "big  cat", "big cat", "dog"], "classes", ["big cat", "big cat", "big cat", "dog"]),
        (["yes", "?", "no", "#N/A"], "classes", ["yes", None, "no", None]),
        (["yes", "-1", "NA", "-1"], "classes", ["yes", None, "NA", None]),
        (["3", "3.0", "3", "4", "nan"], "classes", ["3", "3", "3", "4", None]),
    ],
)
def test_both_read_the_same(as_file, cells, task, meant):
    read, found = recognise(cells)
    in_python, target = found.read(read).cells(), target_of(as_file(cells))
    assert found.name == target.task == task
    plain = {"numbers": float, "classes": str, "tags": lambda cell: set(cell.replace("|", ";").split(";"))}[task]
    for labels in in_python, target.labels:
        assert [None if label is None else plain(label) for label in labels] == meant


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([*PRICES, None], "12 different whole numbers.*task='numbers'"),
        (["cat", "dog", "cat|dog", None], r"'\|' in 1 of its 3 labels.*task='tags'"),
        (["yes", "no", "?", None], r"blanks and '\?'.*unlabeled=None"),
        ([0.5, 1.0, 1.5] * 4 + [None], "3 values that may be grades.*task='numbers'"),
        (["a", "b"] * 15 + ["a;b", None], "';' in 1 of its 31 labels.*task='tags'"),
        (["animal|cat", "animal|dog", "plant|oak", None], "task='tags'"),
        (["yes", "no", "nan"], "the text 'nan'.*unlabeled='nan'"),
        (["a;b", "b;c", "a", "NA", None], "blanks and 'NA'.*unlabeled=None"),
    ],
)
def test_both_ask_the_same(as_file, cells, cause):
    with pytest.raises(ValueError, match=cause):
        target_of(as_file(cells))
    with pytest.raises(ValueError, match=cause):
        graphssl.compare(np.arange(len(cells))[:, None], cells)


@pytest.mark.parametrize(
    ("cells", "marker", "meant"),
    [
        (["3", "4", "nan", "0"], "0", ["3", "4", None, None]),
        (["3", "4", "nan", "-1"], None, ["3", "4", None, "-1"]),
        (["yes", "no", "nan"], "nan", ["yes", "no", None]),
        (["cmn", "yue", "nan"], None, ["cmn", "yue", "nan"]),
    ],
)
def test_both_read_nan_alike_when_told_what_is_unlabelled(as_file, cells, marker, meant):
    read, found = recognise(cells, unlabeled=marker)
    target = read_labels("classes", as_file(cells), ["y"], [marker or ""], None)[0]
    assert found.read(read).cells().tolist() == list(map(target.logged, target.labels)) == meant


@pytest.mark.parametrize("y", [[*PRICES, None], [*PRICES, -1], [*(f"${price:,}" for price in PRICES), None]])
def test_a_classifier_takes_twelve_prices_only_if_told(y):
    X = np.arange(13.0)[:, None]
    with pytest.raises(ValueError, match=r"AutoGraphRegressor.*task='classes'"):
        graphssl.GraphClassifier().fit(X, y)
    assert len(graphssl.GraphClassifier(task="classes").fit(X, y).classes_) == 12


def test_choosing_an_estimator_settles_a_doubt():
    X, grades = np.arange(13.0)[:, None], [0.5, 1.0, 1.5] * 4 + [None]
    assert graphssl.GraphRegressor().fit(X, grades).transduction_[:12].tolist() == grades[:12]
    with pytest.raises(ValueError, match=r"continuous.*grades.*task='classes'"):
        graphssl.GraphClassifier().fit(X, grades)
    paths = ["animal|cat", "animal|dog", "plant|oak"] * 4 + [None]
    with pytest.warns(UserWarning, match="They are read as classes"):
        assert graphssl.GraphClassifier().fit(X, paths).task_ == "classes"
    with pytest.warns(UserWarning, match="They are read as classes"):
        assert len(list(graphssl.LabeledKFold(2).split(X, paths))) == 2


def test_python_names_two_spellings_and_keeps_the_users_own():
    X, y = np.arange(6.0)[:, None], ["Yes", "yes", None, " no", " no", "no"]
    with pytest.warns(UserWarning, match="both 'Yes' and 'yes'"):
        classifier = graphssl.GraphClassifier().fit(X, y)
    assert classifier.classes_.tolist() == [" no", "Yes", "yes"]
    assert classifier.score(X[3:], ["no"] * 3) == 1


@pytest.mark.parametrize(
    ("y", "texts", "other", "right"),
    [
        ([7, None, 3, 3], ["7", None, "3", "3"], [7, 3, 7, 3], [True, False, False, True]),
        ([1.0, np.nan, 2.5, 4.0], ["1.0", None, "2.5", "4.0"], [1.1, 0, 2.7, 4.0], [True, False, False, True]),
        (
            [["a;b"], None, [], ["c", "none"]],
            ['["a;b"]', None, "no tags", "c;none"],
            [["a;b"], ["c"], ["c"], ["none", "c"]],
            [True, False, False, True],
        ),
        (
            pd.DataFrame({"p": [1, None, 0, 1], "q": [0, None, 0, 1]}),
            ["p", None, "no tags", "p;q"],
            [[1, 0], [1, 0], [0, 1], [1, 1]],
            [1, 0, 0, 1],
        ),
    ],
)
def test_labels_are_checked_hidden_and_written_as_text(y, texts, other, right):
    cells, task = recognise(y)
    labels = task.read(cells)
    assert labels.texts().tolist() == texts
    truth = labels.task.read_more(other)
    assert truth.task.is_right(labels.values, truth.values, tolerance=0.1).tolist() == right
    assert labels.hide([0]).texts().tolist() == [None, None, *labels.texts()[2:]]


@pytest.mark.parametrize(
    ("cells", "task", "new", "written"),
    [
        (["a", "b", None], "classes", [" b ", "c"], ["a", "b", "c"]),
        ([1, 2, None], "classes", [None, 3.0], ["1", None, "3"]),
        ([1, 2, None], "classes", ["2", "other"], ["1", "2", "other"]),
        ([None] * 3, "classes", [True, "True"], [None, "True", "True"]),
        (["1.5", "2", None], "numbers", ["$3", 4], [1.5, 3, 4]),
        (["a|b", "b", None], "tags", [{"c", "a"}, []], ["a|b", "a|c", "no tags"]),
        (["a|b", "b", None], "tags", ["b|a", "a;c"], ["a|b", "b|a", "a|c"]),
    ],
)
def test_a_target_takes_other_labels_as_a_caller_types_them(as_file, cells, task, new, written):
    target = read_labels(task, as_file(cells), ["y"], (), None, needs_labels=False)[0]
    before, changed = target.labels.tolist(), target.with_labels([1, 2], new)
    assert changed.cells(changed.labels).to_pylist() == written
    assert len({type(label) for label in changed.labels if label is not None}) == 1
    assert target.labels.tolist() == before


def test_a_target_refuses_a_second_spelling_unless_told(as_file):
    tables = as_file(["spam", "ham", None])
    with pytest.raises(ValueError, match=r"both 'spam'.*'Spam'"):
        target_of(tables).read("Spam")
    assert [target_of(tables, case=case).read("Spam") for case in ("merge", "keep")] == ["spam", "Spam"]
