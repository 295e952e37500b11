"""The commands as a whole: the example, help, plugins and parameters."""

import subprocess
import sys
import warnings

import numpy as np
import pytest
from cli_helpers import WINE, blobs, column, label, parse, refusal, run, save
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning

import graphssl


def test_the_example_is_labelled_automatically():
    wine = load_wine()
    result = run("label", WINE, "--target", "cultivar", "--id", "id")
    rows = parse(result.stdout)
    np.testing.assert_allclose(np.array(rows)[1:, 1:14].astype(float), wine.data)
    assert np.mean(column(rows, "predicted") == wine.target_names[wine.target]) > 0.88
    assert "Labelled 163 rows" in result.stderr
    assert "Warning" not in result.stderr


def test_help_loads_nothing_heavy():
    script = """
import sys
from graphssl.cli import main
for command in [[], *([name] for name in main.commands)]:
    main([*command, "--help"], standalone_mode=False)
heavy = {"pandas", "sklearn", "faiss", "igraph", "matplotlib", "pyarrow", "scipy"} & set(sys.modules)
sys.exit(str(heavy) if heavy else 0)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "--target" in result.stdout


def test_plugins_are_listed_even_beside_a_broken_one(monkeypatch):
    def describe(name, working=graphssl.describe_builder):
        if name == "epsilon":
            raise graphssl.PluginError("no module named gone")
        return working(name)

    monkeypatch.setattr(graphssl, "describe_builder", describe)
    output = run("plugins").stdout
    for expected in ("BROKEN: no module named gone", "n_neighbors=", *graphssl.list_solvers()):
        assert expected in output


def test_parameters_reach_the_builder(tmp_path):
    options = ["n_neighbors=2", "weights=binary", "mutual=true"]
    path = save(tmp_path / "a.csv", blobs())
    label(path, *(f"--builder-param={option}" for option in options), "--graphml", tmp_path / "g")
    graph = graphssl.read_graphml(tmp_path / "g")
    assert graph.maxdegree() == 2
    assert set(graph.es["weight"]) == {1}


def test_rows_that_no_label_reaches_are_labelled_and_named(tmp_path):
    path = save(tmp_path / "a.csv", "x,class\n0,a\n1,\n10,b\n11,\n50,\n51,\n")
    result = label(path, "--builder-param", "n_neighbors=1")
    assert "".join(column(parse(result.stdout), "predicted")) == "aabbbb"
    assert result.stderr.count("Warning") == 1
    assert "features alone: rows 6, 7." in result.stderr


def test_a_library_warning_is_one_plain_line(tmp_path, monkeypatch):
    def fit(*arguments, quiet=graphssl.GraphClassifier.fit, **named):
        for _ in range(2):
            warnings.warn("It stopped\n  early.", ConvergenceWarning, stacklevel=1)
        return quiet(*arguments, **named)

    monkeypatch.setattr(graphssl.GraphClassifier, "fit", fit)
    lines = label(save(tmp_path / "a.csv", blobs())).stderr.splitlines()
    assert [line for line in lines if "Warning" in line] == ["Warning: It stopped early."]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--builder knm", "'knn'"),
        ("--builder-param neighbours=3", "n_neighbors"),
        ("--solver-param gamma", "NAME=VALUE"),
        ("--encoding klingon", "not an encoding"),
    ],
)
def test_wrong_options_are_named(tmp_path, options, cause):
    assert cause in refusal(save(tmp_path / "a.csv", blobs()), *options.split())


def test_writing_only_a_table_of_numbers_loads_no_graph_library(tmp_path):
    rows = "".join(f"{np.sin(x):.3f},{x / 7 if x % 3 == 0 else ''}\n" for x in range(40))
    (tmp_path / "rows.csv").write_text(f"x,y\n{rows}")
    script = """
import sys
from graphssl.cli import main
main(["label", "rows.csv", "--target", "y", "--task", "numbers", "--out", "out.csv"], standalone_mode=False)
sys.exit("igraph" in sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "out.csv").exists()
