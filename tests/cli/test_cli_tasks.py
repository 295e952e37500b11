"""Telling classes, numbers and tags apart, and labelling with numbers and tags."""

import subprocess
import sys
from itertools import zip_longest

import networkx
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli_helpers import QUICK, as_csv, blobs, column, label, loaded, parse, refusal, run, save, with_column
from click.testing import CliRunner

import graphssl
from graphssl.cli import main
from graphssl.tasks.numbers import shown_intervals

PRICES = np.random.default_rng(0).integers(50, 900, 60) * 500
X = np.arange(40) + np.random.default_rng(0).uniform(0, 0.5, 40).round(2)
NUMBERS = (3.1 * X - 20).round(2)
INTERVAL = ["predicted", "predicted_low", "predicted_high"]


@pytest.fixture(autouse=True)
def path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path / "table.csv"


def table_with(labels):
    points = np.random.default_rng(0).normal(size=len(labels) + 5).round(2)
    return [["x", "class"], *map(list, zip_longest(points, labels, fillvalue=""))]


def line(spell=str, blank=""):
    """A number that rises with x, given in every third row."""
    return [["x", "class"], *([x, blank if at % 3 else spell(NUMBERS[at])] for at, x in enumerate(X))]


def tagged(separator=";"):
    return blobs(f"red{separator}big", "big")


def floats(rows, name):
    return np.array([float(cell.replace(",", ".")) for cell in column(rows, name)])


@pytest.mark.parametrize(
    ("labels", "task"),
    [
        (PRICES / 1001, "numbers"),
        ([12.37, 45.91, "NA"], "numbers"),
        ([f"${price:,}" for price in PRICES[:8]], "numbers"),
        ([f"{price:,}" for price in PRICES], "numbers"),
        (["a", "b", "a;b", "b;c", "c", "c;a"], "tags"),
        (["a|b|c", "a|d", "e"], "tags"),
        (["news", "sport", "news, sport", "sport, local", "local"], "tags"),
        (["['a']", "[]", "['b']"], "tags"),
        ([1, 2, 3, 4, 5] * 3, "classes"),
        ([3, 7, 404], "classes"),
        (["1st", "2nd", "3rd", "4th", "12A", "70B"], "classes"),
        ([f"0{price}" for price in PRICES], "classes"),
        (["Lost; other", "Billing", "Delivery"] * 2, "classes"),
        (["Salem, OR", "Portland, OR", "Portland, ME", "Other"], "classes"),
    ],
)
def test_a_plain_case_is_recognised_and_named(path, labels, task):
    data = loaded(save(path, table_with(labels)))
    assert data.task == task
    assert f"Task: {task}." in data.describe()[1]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (PRICES, "57 different whole numbers.*task.+numbers"),
        (PRICES[:8], "whole numbers"),
        (np.random.default_rng(0).integers(18, 60, 200), "whole numbers"),
        ([0.5, 1.0, 1.5] * 4, "grades"),
        (np.arange(1, 11) / 2, "grades"),
        ([f"2024-01-{day:02}" for day in range(1, 29)], "dates"),
        (["a", "b"] * 15 + ["a;b"], "';' in 1 of its 31 labels.*task.+tags"),
        (["red, big", "big"] * 3, "task.+tags"),
        (["animal|cat", "animal|dog", "plant|oak"], "task.+tags"),
    ],
)
def test_a_doubtful_case_asks_and_any_column_can_be_classes(path, labels, cause):
    with pytest.raises(ValueError, match=cause):
        loaded(save(path, table_with(labels)))
    assert len(set(loaded(path, "--task", "classes").y) - {None}) == len(set(labels))


@pytest.mark.parametrize(
    ("cells", "options", "numbers"),
    [
        (["$1,250", "($30)", "N/A", "-1"], [], [1250, -30, None, -1]),
        (["12.5%", "3 %", "?"], [], [12.5, 3, None]),
        (["-1.0", "2.5", "7", "open"], ["--unlabeled=-1", "--unlabeled=open"], [None, 2.5, 7, None]),
        (["215,000", "215"], ["--unlabeled=215000"], [None, 215]),
    ],
)
def test_numbers_are_read_as_typed(path, cells, options, numbers):
    data = loaded(save(path, table_with([*cells, "9%" if "%" in cells[0] else 9])), "--task", "numbers", *options)
    assert data.target.labels[: len(cells)].tolist() == numbers


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("tbd", "row 5 has 'tbd'"), ("inf", "row 5 has 'inf'"), ("1:30", "duration '1:30'"), ("4,5", "decimal mark")],
)
def test_a_cell_that_is_no_number_is_named(path, cell, cause):
    rows = line()
    rows[4][1] = cell
    message = refusal(save(path, rows))
    assert cause in message
    assert "--ignore" not in message


def test_numbers_are_the_regressors_rounded_and_given_ones_are_kept(path):
    rows, given = parse(label(save(path, line()), "--scale", "none").stdout), np.arange(40) % 3 == 0
    fitted = graphssl.GraphRegressor(solver="harmonic").fit(X[:, None], np.where(given, NUMBERS, np.nan))
    predicted, low, high = (floats(rows, name) for name in INTERVAL)
    assert rows[0] == ["x", "class", *INTERVAL, "graphssl"]
    assert all((each[given] == NUMBERS[given]).all() for each in (predicted, low, high))
    np.testing.assert_allclose(np.c_[predicted, low, high], np.c_[fitted.transduction_, fitted.intervals_], atol=0.1)
    assert max(len(cell) for name in INTERVAL for cell in column(rows, name)) <= 6


def test_rounding_is_slight_and_never_narrows_an_interval():
    rng = np.random.default_rng(0)
    scale = 10.0 ** rng.integers(-12, 12, 500)
    value, reach = rng.normal(size=500) * scale * 50, rng.uniform(0.1, 1, 500) * scale
    predicted, low, high = shown_intervals(value, value - reach, value + reach)
    assert (np.abs(predicted - value) <= reach / 200).all()
    assert ((low <= value - reach) & (high >= value + reach) & (high - low <= 2.02 * reach)).all()
    assert all(float(f"{number:.7g}") == number for number in predicted)


def test_decimal_commas_come_back_and_typed_formats_hold_numbers(path):
    plain = parse(label(save(path, line())).stdout)
    save(path, as_csv(line(), ";").replace(".", ","))
    for out in (path, "out.parquet", "out.xlsx"):
        label(path, "--out", out)
    assert "." not in str([row[:-1] for row in parse(path.read_text(), ";")])
    expected = floats(plain, "predicted_low").tolist()
    assert floats(parse(path.read_text(), ";"), "predicted_low").tolist() == expected
    assert pq.read_table("out.parquet")["predicted_low"].to_pylist() == expected
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert [cell.value for cell in sheet["D"]] == ["predicted_low", *expected]
    assert sheet["B2"].value == NUMBERS[0]
    assert not sheet.data_validations.dataValidation


@pytest.mark.parametrize("separator", [";", "; ", "|", ", "])
def test_tags_come_back_with_the_files_separator(path, separator):
    rows = parse(label(save(path, tagged(separator)), "--task", "tags", "--probabilities").stdout)
    assert [set(cell.split(separator)) for cell in column(rows, "predicted")] == [{"red", "big"}] * 12 + [{"big"}] * 12
    assert column(rows, "predicted")[0] == f"red{separator}big"
    assert rows[0][5:-1] == ["confidence", "probability_big", "probability_red"]
    assert ((floats(rows, "probability_red") > 0.5) == (np.arange(24) < 12)).all()


def test_no_tags_is_a_label_and_case_counts_tag_by_tag(path):
    rows = blobs("red;big", "None")
    rows[2][3] = "big;Red"
    assert "'red' (row 2) and 'Red' (row 3)" in refusal(save(path, rows), "--task", "tags")
    predicted = column(parse(label(path, "--task", "tags", "--case", "merge").stdout), "predicted")
    assert predicted[1] == "big;red"
    assert predicted[12:] == ["no tags"] * 12
    assert loaded(save(path, blobs("a;b", "b", "NA"))).given.sum() == 6


def test_a_parquet_column_of_lists_gets_lists(path):
    lists = [[1, 2]] * 3 + [None] * 9 + [[]] * 3 + [None] * 9
    pq.write_table(pa.table({"x": floats(blobs(), "x"), "class": lists}), "in.parquet")
    label("in.parquet", "--out", "in.parquet")
    assert "Replaced earlier" in label("in.parquet", "--out", "in.parquet").stderr
    assert pq.read_table("in.parquet")["predicted"].to_pylist() == [[1, 2]] * 12 + [[]] * 12


@pytest.mark.parametrize("out", ["out.csv", "out.xlsx", "out.parquet"])
@pytest.mark.parametrize(
    ("rows", "task", "more"), [(line(round), "numbers", []), (blobs("=a", "b"), "tags", ["--probabilities"])]
)
def test_an_output_keeps_its_task_and_its_results_are_replaced(path, rows, task, more, out):
    first = label(save(path, rows), "--task", task, "--suggest", 2, "--suspects", *more, "--out", out)
    again = label(out)
    assert f"Task: {task}." in again.stderr
    assert first.stderr.split("Used the builder")[1][:150] in again.stderr
    assert parse(again.stdout)[0] == parse(label(path, "--task", task).stdout)[0]


def test_classes_do_not_turn_into_tags_unasked(path):
    rows = parse(label(save(path, blobs())).stdout)
    rows[5][3] = rows[6][3] = "a;b"
    assert "an earlier run took them as classes" in refusal(save(path, rows))
    assert parse(label(path, "--task", "tags").stdout)[0] == rows[0]


def test_another_column_of_an_output_has_its_own_task(path):
    rows = parse(label(save(path, line())).stdout)
    data = loaded(save(path, with_column(rows, "side", ["low", *[""] * 38, "high"])), "--target", "side")
    assert data.task == "classes"
    assert set(data.sources) <= {"x", "class"}


@pytest.mark.parametrize(("rows", "correction"), [(line(), "500"), (tagged(), "red")])
def test_a_correction_in_predicted_is_not_overwritten(path, rows, correction):
    rows = parse(label(save(path, rows)).stdout)
    rows[5][rows[0].index("predicted")] = correction
    assert "changed in 1 row: 6" in refusal(save(path, rows))


def test_someone_elses_intervals_are_kept_but_are_no_features(path):
    rows = line()
    for name, shift in zip(INTERVAL, (0, -9, 9), strict=True):
        rows = with_column(rows, name, NUMBERS + shift + np.pi)
    assert parse(label(save(path, rows)).stdout)[0][2:-1] == [*(f"{name}_input" for name in INTERVAL), *INTERVAL]
    assert loaded(path).sources == ["x"]


@pytest.mark.parametrize(
    ("rows", "arguments"),
    [
        (line(), ["label", "--probabilities"]),
        (line(), ["suggest", "--classes", "a,b"]),
        (tagged(), ["label", "--tolerance", "1", "--accept", "0.9"]),
        (tagged(), ["suspects", "--class-shares", "red=0.5"]),
    ],
)
def test_what_is_for_classes_is_refused_before_any_work(path, rows, arguments):
    result = CliRunner().invoke(main, [*arguments, "--target", "class", str(save(path, rows))])
    named = arguments[0] if arguments[0] == "explain" else arguments[1]
    assert result.stderr.startswith(f"Error: {named} does not work with")


def test_suspects_and_suggestions_for_numbers(path):
    rows = line()
    rows[19][1] = 400.5
    options = save(path, rows), "--target", "class", *QUICK
    header, first, *_ = parse(run("suspects", *options).stdout)
    assert dict(zip(header, first, strict=True)).items() >= {"row": "20", "given": "400.5"}.items()
    suggested = parse(run("suggest", *options, "-n", 3).stdout)
    assert suggested[0] == ["row", *INTERVAL]
    assert [rows[int(row) - 1][1] for row in column(suggested, "row")] == [""] * 3


@pytest.mark.parametrize(("task", "labels"), [("numbers", ["12.37", "45.91"]), ("tags", ["a;b", "b;c"])])
def test_a_start_from_nothing_leaves_the_task_open(path, task, labels):
    rows = line(lambda _: "")
    for at, cell in enumerate(labels, 1):
        rows = parse(label(save(path, rows), "--suggest", 2, *["--task", task] * (at == 2)).stdout)
        assert sorted(filter(None, column(rows, "suggest_rank"))) == ["1", "2"]
        rows[at][1] = cell
    result = label(save(path, rows))
    assert f"Task: {task}." in result.stderr
    assert len(parse(result.stdout)[0]) == (6 if task == "numbers" else 5)


def test_numbers_are_learnt_from_another_file(path):
    new = save(path, [["x"], [10.1], [29.9]])
    label(new, "--learn-from", save(path.with_name("old.csv"), line()), "--out", new)
    rows = parse(label(new, "--learn-from", "old.csv").stdout)
    assert rows[0] == ["x", "class", *INTERVAL, "graphssl"]
    np.testing.assert_allclose(floats(rows, "predicted"), [11.3, 72.7], atol=4)


def test_a_network_with_numbers_can_be_labelled_again_as_graphml():
    chain = networkx.path_graph(9)
    networkx.set_node_attributes(chain, {0: 10.25, 4: 14.25, 8: 18.25}, "class")
    networkx.write_graphml(chain, "chain.graphml")
    for _ in range(2):
        result = run("label", "chain.graphml", "--target", "class", *QUICK[2:], "--graphml", "out.graphml")
        assert "only the edges are used" in result.stderr
        networkx.write_graphml(chain := networkx.read_graphml("out.graphml"), "chain.graphml")
        nodes = [node for _, node in chain.nodes(data=True)]
        np.testing.assert_allclose([node["predicted"] for node in nodes], np.arange(9) + 10.25, atol=0.06)
        assert nodes[0].keys() == {"name", "class", "given", "reached", *INTERVAL, "graphssl"}


@pytest.mark.parametrize("rows", [line(), tagged("|")])
def test_the_store_gives_back_the_same_results(path, rows):
    pytest.importorskip("ladybug")
    first, again = (label(save(path, rows), "--store", "db", "--suspects") for _ in range(2))
    assert "Reused" in again.stderr
    assert again.stdout == first.stdout


def test_a_csv_file_needs_no_library_of_another_format():
    modules = "import sys, graphssl.workbench.bench, graphssl.io.tables.writing; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", modules], capture_output=True, text=True, check=True).stdout
    assert not {"openpyxl", "igraph", "matplotlib", "pyarrow.parquet"} & set(imported.split())
