"""The forms in which labels are written: each is read for what it means, and its output can be labelled again."""

import json
import os
import sys

import click.core
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli_helpers import QUICK, blobs, column, label, loaded, parse, refusal, run, save
from click.testing import CliRunner

from graphssl.cli import main

NAMES = ["red", "big", "old"]
# Five far-apart groups of twelve rows, of which every third has a label.
GROUPS = [(1, 0, 0), (0, 1, 0), (1, 1, 0), (0, 1, 1), (0, 0, 1)]
TRUTH = [marks for marks in GROUPS for _ in range(12)]
PLACES = [100.0 * (row // 12) + row % 12 for row in range(len(TRUTH))]
IS_GIVEN = [row % 12 % 3 == 0 for row in range(len(TRUTH))]


def names(marks):
    return [name for name, mark in zip(NAMES, marks, strict=True) if mark]


def table_of(write):
    return [
        ["x", "class"],
        *([x, write(marks) if given else ""] for x, marks, given in zip(PLACES, TRUTH, IS_GIVEN, strict=True)),
    ]


def parquet_of(path, write, blank, feature=None):
    cells = [write(marks) if given else blank for marks, given in zip(TRUTH, IS_GIVEN, strict=True)]
    metadata = feature and {"huggingface": json.dumps({"info": {"features": {"class": feature}}})}
    pq.write_table(pa.table({"x": PLACES, "class": cells}, metadata=metadata), path)
    return path


def choices(marks):
    return json.dumps({"choices": names(marks)}) if sum(marks) > 1 else names(marks)[0]


@pytest.mark.parametrize(
    ("first", "second"), [("'=a", "=a"), ("two\nlines", "two lines"), ("wide  gap", "tab\tstop"), ("e\u0301", "b")]
)
def test_a_class_is_spelt_as_typed(tmp_path, first, second):
    data = loaded(
        save(tmp_path / "a.xlsx", [[cell or None for cell in row] for row in blobs(f" {first} ", f" {second}")])
    )
    assert sorted(set(data.y) - {None}) == sorted([first, second])
    assert data.target.choices().to_pylist() == sorted([first, second])


def test_labels_that_look_the_same_get_their_usual_spelling(tmp_path):
    rows = blobs("New  York", "two\nlines")
    rows[1][3], rows[13][3] = "New York\u200b", "two \r\nlines"
    predicted = column(parse(label(save(tmp_path / "a.csv", rows)).stdout), "predicted")
    assert predicted == ["New  York"] * 12 + ["two\nlines"] * 12


@pytest.mark.parametrize(
    ("write", "expected", "options"),
    [
        (lambda marks: str(list(marks)), lambda marks: str(list(marks)), ()),
        (lambda marks: str(np.array(marks, float)), lambda marks: str(np.array(marks)), ()),
        (lambda marks: ",".join(map(str, marks)), lambda marks: ",".join(map(str, marks)), ()),
        (choices, lambda marks: ";".join(sorted(names(marks))), ()),
        (lambda marks: "#".join(names(marks)), lambda marks: "#".join(sorted(names(marks))), ()),
        (lambda marks: " ".join(names(marks)), lambda marks: " ".join(sorted(names(marks))), ("--task", "tags")),
    ],
)
def test_tags_in_one_cell_go_round_the_loop(tmp_path, write, expected, options):
    path = save(tmp_path / "a.csv", table_of(write))
    rows = parse(label(path, "--probabilities", *options).stdout)
    assert column(rows, "predicted")[1::3] == list(map(expected, TRUTH[1::3]))
    assert sum(name.startswith("probability_") for name in rows[0]) == 3

    rows[2][rows[0].index("predicted")] = expected((0, 1, 0))
    assert "changed in 1 row: 3" in refusal(save(path, rows))
    rows[2][1], rows[2][rows[0].index("predicted")] = write((1, 0, 1)), ""
    again = label(save(path, rows), "--probabilities")
    assert "Followed" not in again.stderr
    assert parse(again.stdout)[0] == rows[0]
    assert sorted(column(parse(again.stdout), "predicted")[1]) == sorted(expected((1, 0, 1)))


def test_words_ask_for_the_task_only_if_they_behave_like_tags(tmp_path):
    assert "--task tags" in refusal(save(tmp_path / "a.csv", table_of(lambda marks: " ".join(names(marks)))))
    for classes in (
        ["New York", "York", "New Delhi", "Los Angeles", "Rome"],
        ["good", "very good", "bad", "very bad", "fair"],
        ["C", "C#", "F#", "Room#1", "Room#2"],
    ):
        data = loaded(save(tmp_path / "a.csv", table_of(dict(zip(GROUPS, classes, strict=True)).get)))
        assert (data.task, set(data.y) - {None}) == ("classes", set(classes))


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["[1, 0, 0]", "[0, 1, 0]", "[0, 1, 1]", "[0, 0, 1]", "[0, 1]"], "but one is '[0, 1]'"),
        (["[1, 0, 0]", "[0, 1, 0]", "[0, 1, 1]", "[0, 0, 1]", "[0, 2, 0]"], "but one is '[0, 2, 0]'"),
        (["[0.9, 0.1]", "[0.2, 0.8]", "[0.3, 0.7]", "[0.5, 0.5]", "[1, 0]"], "no list of tags"),
        (["a", "b", "a b", "a;c", "c"], "Use ';' throughout"),
        (["a", "b", "a#b", "a;c", "c"], "Use ';' throughout"),
        (["a", "a b", "c d", "e f", "g h"], "Put ';' between tags"),
        (["a", "b", '{"text": ["a", "b"]}', "c", "d"], "is a record"),
    ],
)
def test_doubtful_tags_are_refused(tmp_path, cells, cause):
    path = save(tmp_path / "a.csv", table_of(dict(zip(GROUPS, cells, strict=True)).get))
    assert cause in refusal(path, "--task", "tags")


def tag_columns(titles=NAMES):
    rows = zip(PLACES, TRUTH, IS_GIVEN, strict=True)
    return [["x", *titles], *([x, *(marks if given else [None] * 3)] for x, marks, given in rows)]


TARGETS = [word for name in NAMES for word in ("--target", name)]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_each_target_column_is_a_tag(tmp_path, suffix):
    out = tmp_path / f"out{suffix}"
    run("label", save(tmp_path / "a.csv", tag_columns()), *TARGETS, *QUICK, "--out", out)
    again = run("label", out, *TARGETS, *QUICK)
    rows = parse(again.stdout)
    assert [set(cell.split(";")) for cell in column(rows, "predicted")] == [set(names(marks)) for marks in TRUTH]
    assert "Replaced earlier results" in again.stderr
    assert "Followed" not in again.stderr


def test_every_command_takes_several_targets(tmp_path):
    rows = tag_columns()
    path = save(tmp_path / "a.csv", rows)
    assert "Fill in red, big, old" in run("suggest", path, *TARGETS, *QUICK).stderr
    assert "tags, one in each of the columns red, big, old" in run("suspects", path, *TARGETS, *QUICK).stderr
    assert "F1" in run("compare", path, *TARGETS, "--builders", "knn", "--solvers", "harmonic").stdout
    rows[4][2] = None
    result = CliRunner().invoke(main, ["label", str(save(path, rows)), *TARGETS])
    assert "Row 5 of" in result.stderr
    assert "leaves the tag 'big' open" in result.stderr


def test_a_tag_column_keeps_its_name_whole(tmp_path):
    titles = ["toxic", "severe", "severe toxic"]
    rows = [
        ["x", *titles],
        *(
            [x, *(np.eye(3, dtype=int)[int(x) // 200] if given else [""] * 3)]
            for x, given in zip(PLACES, IS_GIVEN, strict=True)
        ),
    ]
    result = run("label", save(tmp_path / "a.csv", rows), *(f"--target={title}" for title in titles), *QUICK)
    assert column(parse(result.stdout), "predicted") == [titles[int(x) // 200] for x in PLACES]


@pytest.mark.parametrize(
    ("write", "blank", "options"),
    [
        (names, [], ("--unlabeled", "[]")),
        (list, None, ()),
        (lambda marks: list(map(bool, marks)), None, ()),
        (lambda marks: list(map(float, marks)), [0.0, 0.0, 0.0], ("--unlabeled", "[0,0,0]")),
    ],
)
def test_lists_in_parquet_come_back_as_they_were_given(tmp_path, write, blank, options):
    path = parquet_of(tmp_path / "a.parquet", write, blank)
    for _ in range(2):
        assert "20 of them labelled" in label(path, "--out", path, *options).stderr
        table = pq.read_table(path)
        order = sorted if write is names else list
        assert list(map(order, table["predicted"].to_pylist())) == [order(write(marks)) for marks in TRUTH]
        assert table["predicted"].type == table["class"].type
        assert "predicted_input" not in table.column_names


def test_codes_get_the_names_in_the_schema(tmp_path):
    classes, out = ["e", "d", "c", "b", "a"], tmp_path / "out.parquet"
    path = parquet_of(tmp_path / "a.parquet", GROUPS.index, -1, {"_type": "ClassLabel", "names": classes})
    expected = [classes[GROUPS.index(marks)] for marks in TRUTH]
    assert "labelled: e (4), d (4)" in label(path, "--out", out).stderr
    table = pq.read_table(out)
    assert table["predicted"].to_pylist() == list(map(GROUPS.index, TRUTH))
    assert table["class"] == pq.read_table(path)["class"]

    rows = parse(label(out).stdout)
    assert column(rows, "predicted") == expected
    assert column(rows, "class") == [name if given else "" for name, given in zip(expected, IS_GIVEN, strict=True)]
    assert parse(label(save(tmp_path / "b.csv", rows)).stdout) == rows

    at = table.column_names.index("predicted")
    pq.write_table(table.set_column(at, "predicted", pa.array([0, 3, *table["predicted"].to_pylist()[2:]])), out)
    assert "changed in 1 row: 2" in refusal(out)


def test_lists_of_codes_get_their_names(tmp_path):
    feature = {"_type": "List", "feature": {"_type": "ClassLabel", "names": NAMES}}
    path = parquet_of(tmp_path / "a.parquet", lambda marks: np.flatnonzero(marks).tolist(), None, feature)
    assert "red (8)" in label(path, "--out", path).stderr
    assert list(map(sorted, pq.read_table(path)["predicted"].to_pylist())) == [list(np.flatnonzero(m)) for m in TRUTH]
    predicted = column(parse(label(path).stdout), "predicted")
    assert [set(cell.split(";")) for cell in predicted] == [set(names(marks)) for marks in TRUTH]


@pytest.mark.parametrize(("form", "passes_100"), [("{}%", False), ("${}", True)])
def test_numbers_keep_to_their_natural_bounds(tmp_path, form, passes_100):
    x = np.random.default_rng(1).uniform(-20, 120, 71).round(2)
    values = np.clip(x + np.random.default_rng(0).normal(0, 6, 71), 1, 99).round(1)
    rows = [
        ["x", "class"],
        *(
            [a, form.format(b) if at % 2 and 0 < a < 100 else ""]
            for at, (a, b) in enumerate(zip(x, values, strict=True))
        ),
    ]
    path = save(tmp_path / "a.csv", rows)
    for _ in range(2):
        run("label", path, "--target", "class", "--solver", "kernel_ridge(kernel='linear')", "--out", path)
        found = parse(path.read_text())
        low, high = (np.array(column(found, f"predicted_{end}"), float) for end in ("low", "high"))
        assert low.min() == 0
        assert high.max() > 100 if passes_100 else high.max() == 100
        assert (low < high).sum() == column(rows, "class").count("")


def test_a_pattern_arrives_as_typed_on_windows(tmp_path, monkeypatch, capsys):
    path = save(tmp_path / "x-ray.csv", blobs())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(click.core, "os", type("Windows", (), vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["graphssl", "label", path.name, "--target", "class", "--features", "x*", *QUICK])
    main(standalone_mode=False)
    assert column(parse(capsys.readouterr().out), "predicted") == ["a"] * 12 + ["b"] * 12


def test_a_pipe_gets_utf8_whatever_its_code_page(tmp_path):
    path = save(tmp_path / "a.csv", blobs("猫", "犬"))
    arguments = ["compare", str(path), "--target", "class", "--builders", "knn", "--solvers", "harmonic"]
    result = CliRunner(charset="cp1252").invoke(main, arguments, catch_exceptions=False)
    assert "± SE".encode() in result.stdout_bytes
    assert "猫".encode() in result.stderr_bytes
