import pytest
from cli_helpers import TRUTH, blobs, column, parse, run, save, with_column
from click.testing import CliRunner

from graphssl.cli import main
from graphssl.cli.compare import compare
from graphssl.workbench.options import parse_plugin

QUICK = ("--target", "class", "--solvers", "harmonic", "--repeats", "1", "--folds", "2")


@pytest.fixture
def table(tmp_path):
    return save(tmp_path / "table.csv", blobs())


@pytest.mark.parametrize(
    "arguments",
    [
        ["FILE", "--builders", "knn", "knn(n_neighbors=3, mutual=true)"],
        ["FILE", "--builders", "knn,knn(n_neighbors=3, mutual=true)"],
        ["FILE", "--builders=knn,", "knn(n_neighbors=3, mutual=true)"],
        ["--builders", "knn", "--builders", "knn(n_neighbors=3, mutual=true)", "FILE"],
    ],
)
def test_every_way_to_list_builders(table, arguments):
    arguments = [str(table) if argument == "FILE" else argument for argument in arguments]
    options = compare.make_context("compare", [*arguments, *QUICK]).params
    expected = [("knn", {}), ("knn", {"n_neighbors": 3, "mutual": True})]
    assert list(map(parse_plugin, options["builders"])) == expected
    assert (options["file"], options["solvers"]) == (table, ("harmonic",))


@pytest.mark.parametrize("text", ["knn(3)", "knn(k=print(1))", "knn(k=1", "knn(k=1)(j=2)"])
def test_parameters_are_literals(text):
    with pytest.raises(ValueError, match="Cannot read"):
        parse_plugin(text)


def test_the_table_and_the_report(table, tmp_path):
    builders = ["knn(n_neighbors=0)", "knn(n_neighbors=4)"]
    outputs = ["--out", tmp_path / "t.csv", "--report", tmp_path / "r.html"]
    printed = run("compare", table, *QUICK, "--builders", *builders, *outputs).stdout
    assert printed.splitlines()[1].split()[:3] == ["knn(n_neighbors=4)", "harmonic", "0.0%"]
    assert "knn(n_neighbors=0) with harmonic failed" in printed
    written = parse((tmp_path / "t.csv").read_text())
    assert (column(written, "builder"), column(written, "error")) == (builders[::-1], ["0", ""])
    assert "knn(n_neighbors=4)" in (tmp_path / "r.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("knn(n_neighbors=4, metric=cosine)", "knn(metric='cosine', n_neighbors=4)"),
        ("non_interior(base__n_neighbors=4)", "non_interior(base=knn(n_neighbors=4))"),
    ],
)
def test_the_winner_can_be_pasted_into_label(table, tmp_path, typed, shown):
    choice = ["--builders", typed, "--solvers", "spreading(alpha=0.5)", "--repeats", "1"]
    run("compare", table, "--target", "class", *choice, "--out", tmp_path / "t.csv")
    builder, solver = parse((tmp_path / "t.csv").read_text())[1][:2]
    result = run("label", table, "--target", "class", "--builder", builder, "--solver", solver)
    assert f"Used the builder {shown} and the solver spreading(alpha=0.5)." in result.stderr


def test_all_stands_for_every_plugin(table, tmp_path, monkeypatch):
    monkeypatch.setattr("graphssl.comparison.contenders.every_name", lambda registry: ["knn", "relevance"])
    run("compare", table, *QUICK, "--builders", "relevance", "all", "--out", tmp_path / "t.csv")
    assert sorted(column(parse((tmp_path / "t.csv").read_text()), "builder")) == ["knn", "relevance"]


def test_a_truth_column_scores_and_is_no_feature(tmp_path):
    truth = [name.upper() for name in TRUTH]
    truth[5] = "B"
    table = save(tmp_path / "table.csv", with_column(blobs(), "answer", truth))
    result = run("compare", table, *QUICK, "--builders", "knn", "--truth", "answer", "--label-counts", "2", "4")
    assert f"error of {1 / 18:.1%}" in result.stdout
    assert "24 rows, 2 columns" in result.stdout
    assert "Error by number of labels" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--builders", "knm"], "Did you mean 'knn'"),
        (["--builders", "knn(k=3)"], "no parameter 'k'"),
        (["--label-counts", "4"], "needs --truth"),
        (["--out", "table.xlsx"], "must end in .csv"),
        (["--jobs", "0"], "--jobs"),
        (["--truth", "class"], "same column"),
        (["--report", "FILE"], "would overwrite"),
        (["--builders", "knn(n_neighbors=0)"], "Every candidate failed"),
    ],
)
def test_refusals(table, arguments, message):
    before = table.read_bytes()
    arguments = [str(table) if argument == "FILE" else argument for argument in arguments]
    result = CliRunner().invoke(main, ["compare", str(table), *QUICK, *arguments], catch_exceptions=False)
    assert result.exit_code != 0
    assert message in result.output
    assert table.read_bytes() == before
