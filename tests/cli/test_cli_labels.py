"""What counts as a class, and what as unlabelled."""

from itertools import zip_longest

import numpy as np
import pandas as pd
import pytest
from cli_helpers import TRUTH, blobs, column, label, loaded, parse, refusal, save


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.csv"


@pytest.mark.parametrize(
    ("first", "second", "blank", "options"),
    [
        ("NA", "None", "", []),
        ("007", "7", " ", []),
        ("1.1", "1.10", "", []),
        ("3", "7", "-1", []),
        ("3.0", "7.0", "nan", []),
        ("0.0", "1.0", "-1.0", []),
        ("cat", "dog", "-1", []),
        ("0", "1", "-100", []),
        ("cat", "dog", "-100", []),
        ("Salem, OR", "Austin, TX", "", []),
        ("I/O", "CPU", "", []),
        ("-1", "+1", "", []),
        ("TRUE", "FALSE", "", []),
        ("cat", "dog", "?", []),
        ("cat", "dog", "#N/A", []),
        ("cat", "dog", "NA", ["--unlabeled", "NA"]),
        ("?", "!", "", ["--unlabeled", ""]),
        ("-1", "5", "", ["--unlabeled", ""]),
        ("A", "a", "", ["--case", "keep"]),
    ],
)
def test_classes_come_back_as_typed(path, first, second, blank, options):
    rows = blobs(first, second, blank)
    output = parse(label(save(path, rows), *options).stdout)
    assert [row[:4] for row in output] == rows
    assert column(output, "predicted") == [first] * 12 + [second] * 12


@pytest.mark.parametrize(
    ("first", "second", "dtype"),
    [(3, 7, "Int8"), (True, False, "boolean"), ("a", "b", "category"), (3.0, 7.0, "float64")],
)
def test_parquet_classes_keep_their_type(tmp_path, first, second, dtype):
    header, *rows = blobs(first, second, None)
    frame = pd.DataFrame(rows, columns=header).astype({"x": "float32", "y": float, "class": dtype})
    frame.to_parquet(tmp_path / "a.parquet")
    label(tmp_path / "a.parquet", "--out", tmp_path / "a.parquet")
    back = pd.read_parquet(tmp_path / "a.parquet")
    pd.testing.assert_frame_equal(back[header], frame)
    assert back.predicted.tolist() == [first] * 12 + [second] * 12
    assert str(back.predicted.dtype).lower() in dtype.lower()


@pytest.mark.parametrize(("usual", "other"), [("3", "3.0"), ("é", "e\u0301"), ("a b", " a\u00a0b ")])
def test_labels_that_look_alike_are_one_class(path, usual, other):
    rows = blobs(usual, "4")
    rows[2][3] = other
    assert len(set(loaded(save(path, rows)).y) - {None}) == 2


@pytest.mark.parametrize("other", ["A", "a.", "ａ"])
def test_labels_that_differ_in_case_are_both_named(path, other):
    rows = blobs()
    rows[2][3] = other
    assert f"'a' (row 2) and '{other}' (row 3)" in refusal(save(path, rows))
    assert column(parse(label(path, "--case", "merge").stdout), "predicted") == TRUTH


@pytest.mark.parametrize(
    ("mark", "flag"), [("-1", "--unlabeled=-1"), ("-100", "--unlabeled=-100"), ("?", "--unlabeled='?'")]
)
def test_blanks_and_a_mark_for_no_label_are_ambiguous(path, mark, flag):
    rows = blobs()
    rows[5][3] = mark
    assert flag in refusal(save(path, rows))
    assert column(parse(label(path, f"--unlabeled={mark}").stdout), "predicted") == TRUTH


def test_a_table_without_blanks_has_nothing_left_to_label(path):
    rows = blobs("-1", "1", "-1")
    result = label(save(path, rows))
    assert "Nothing is left to label" in result.stderr
    assert column(parse(result.stdout), "predicted") == column(rows, "class")


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (blobs("", ""), [], "no labels"),
        (blobs("a", "a"), [], "only one class"),
        (blobs(), ["--id", "class"], "same column"),
    ],
)
def test_labels_that_cannot_be_learnt_from(path, rows, options, cause):
    assert cause in refusal(save(path, rows), *options)


def table_with(labels):
    points = np.random.default_rng(0).normal(size=len(labels) + 20).round(3)
    return [["x", "class"], *zip_longest(points, labels, fillvalue="")]


@pytest.mark.parametrize(
    "labels",
    [[f"intent_{i}" for i in range(77)], list(range(150)), [code for code in range(100, 4000, 97) for _ in range(3)]],
)
def test_many_classes_with_few_labels_each(path, labels):
    assert loaded(save(path, table_with(labels))).y[: len(labels)].tolist() == labels
