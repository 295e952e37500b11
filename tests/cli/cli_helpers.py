"""Small tables, and ways to run the command line on them."""

import csv
import io
from pathlib import Path

import click
import numpy as np
import openpyxl
from click.testing import CliRunner

from graphssl.cli import main
from graphssl.cli.options import table_options
from graphssl.workbench.loading import load

WINE = Path(__file__).parents[2] / "examples" / "wine.csv"
QUICK = ("--builder", "knn", "--solver", "harmonic")
TRUTH = ["a"] * 12 + ["b"] * 12


def blobs(first="a", second="b", blank=""):
    """A header and 24 rows in two far-apart groups, with three labels in each."""
    points = np.random.default_rng(0).normal(size=(24, 2)).round(2) + np.repeat([[-9, 1200], [9, 1250]], 12, 0)
    labels = [first] * 3 + [blank] * 9 + [second] * 3 + [blank] * 9
    rows = [[f"{i:03}", f"{x:.2f}", f"{y:.2f}", labels[i]] for i, (x, y) in enumerate(points)]
    return [["id", "x", "y", "class"], *rows]


def with_column(rows, name, cells):
    return [[*row, cell] for row, cell in zip(rows, [name, *cells], strict=True)]


def as_csv(rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


def save(path, rows):
    """Write rows, or a file's whole text or bytes."""
    if path.suffix == ".xlsx" and isinstance(rows, list):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    else:
        content = as_csv(rows) if isinstance(rows, list) else rows
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def parse(text, separator=","):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))


def column(rows, name):
    return [row[rows[0].index(name)] for row in rows[1:]]


def run(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result


def failure(*arguments):
    """What any command says when it refuses."""
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code != 0
    return result.stderr


def _target(arguments):
    """A second --target would be a tag, so the usual one gives way to it."""
    return () if "--target" in arguments else ("--target", "class")


def label(path, *arguments):
    return run("label", path, *_target(arguments), *QUICK, *arguments)


def refusal(path, *arguments):
    """The one message with which `label` refuses, before it starts to fit."""
    arguments = ["label", path, *_target(arguments), *QUICK, *arguments]
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code != 0
    assert not result.stdout
    assert result.stderr.count("Error:") == 1
    assert "of them labelled" not in result.stderr
    return result.stderr


@click.command()
@table_options
def _loading(source):
    return load(source)


def loaded(path, *arguments):
    """What the classifier would get, unscaled unless the arguments say otherwise."""
    return _loading.main([str(path), *_target(arguments), "--scale", "none", *arguments], standalone_mode=False)
