"""An audit on the command line: it is blind, and its guarantee survives what people do to the table."""

import io
import re

import numpy as np
import pandas as pd
import pytest
from cli_helpers import QUICK, label, refusal
from click.testing import CliRunner
from sklearn.datasets import make_classification

from graphssl.cli import main
from graphssl.workbench.earlier.record_cells import class_by_name, read_prediction, write_clause

ROWS, CODES = make_classification(1200, 6, n_informative=5, n_redundant=0, n_classes=3, class_sep=1.3, random_state=2)
TRUTH = pd.Series(np.array(["cat", "dog", 'an "owl"'])[CODES])
TABLE = pd.DataFrame(ROWS.round(3)).add_prefix("x").assign(**{"id": TRUTH.index, "class": TRUTH[:90]})


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Label a DataFrame, and return the output and what was said."""
    path = tmp_path_factory.mktemp("audit") / "table.csv"

    def run(table, *options):
        table.to_csv(path, index=False)
        result = label(path, "--id", "id", *options)
        return pd.read_csv(io.StringIO(result.stdout)).set_index("id", drop=False), result.stderr

    run.path = path
    return run


def filled(table):
    return table.assign(**{"class": table["class"].mask(table["audit"].notna(), TRUTH)})


@pytest.fixture(scope="module")
def drawn(run):
    return run(TABLE[:1000], "--audit", 250, "--probabilities", "--graphml", run.path.with_suffix(".graphml"))[0]


@pytest.fixture(scope="module")
def accepted(run, drawn):
    return run(filled(drawn), "--accept", 0.85)[0]


def assert_honest(table, precision):
    rows = table[table["accepted"]]
    assert (rows["predicted"] == TRUTH[rows.index]).sum() >= precision * len(rows)


def test_no_output_shows_the_prediction_of_a_row_to_check(run, drawn):
    networkx, hidden = pytest.importorskip("networkx"), drawn[drawn["audit"].notna()]
    assert hidden.filter(regex="predicted|confidence|probability").isna().all(axis=None)
    assert drawn.drop(hidden.index)["predicted"].notna().all()
    assert not hidden["graphssl"].str.contains("cat|dog|owl").any()
    assert hidden["graphssl"].str.extract("sealed (\\w+)")[0].nunique() > 240
    nodes = networkx.read_graphml(run.path.with_suffix(".graphml")).nodes.values()
    assert sum("predicted" in node for node in nodes) == 750
    again, said = run(drawn, "--accept", 0.5)
    assert again["predicted"].isna().equals(drawn["audit"].notna())
    assert again["graphssl"].str.partition("; audit ")[2].equals(drawn["graphssl"].str.partition("; audit ")[2])
    assert "picture" not in said
    arguments = ["explain", str(run.path), "--target", "class", *QUICK, "--rows", f"id={hidden.index[0]}"]
    assert "stays hidden" in CliRunner().invoke(main, arguments).stderr


def test_a_class_typed_into_an_audit_rows_prediction_is_not_lost(run, drawn):
    drawn.assign(predicted=drawn["predicted"].fillna("cat")).to_csv(run.path, index=False)
    assert "put each correction there" in refusal(run.path)


@pytest.mark.parametrize("keeps_record", [True, False], ids=["with the record", "with marks alone"])
@pytest.mark.parametrize("is_deleted", [True, False], ids=["deleted", "copied to the target"])
def test_the_guarantee_holds_for_the_rows_that_were_not_accepted(run, accepted, keeps_record, is_deleted):
    assert accepted["accepted"].sum() > 200
    assert_honest(accepted, 0.85)
    table = accepted.assign(**{"class": accepted["class"].mask(accepted["accepted"], accepted["predicted"])})
    table = table[~accepted["accepted"]] if is_deleted else table
    assert_honest(run(table if keeps_record else table.drop(columns="graphssl"), "--accept", 0.7)[0], 0.7)


def test_marks_without_a_record_still_make_an_audit(run, drawn):
    table, said = run(filled(drawn).drop(columns="graphssl"), "--accept", 0.8)
    assert "among 250 random rows" in said
    assert table["accepted"].sum() > 200
    assert table["audit"].equals(drawn["audit"])


@pytest.mark.parametrize("keeps_record", [True, False])
def test_added_rows_are_accepted_only_after_a_round_that_could_draw_them(run, accepted, keeps_record):
    grown = pd.concat([accepted if keeps_record else accepted.drop(columns="graphssl"), TABLE[1000:]])
    table = run(grown, "--accept", 0.6, "--audit", 300)[0]
    assert not table["accepted"][1000:].any()
    table = run(filled(table), "--accept", 0.6)[0]
    assert table["accepted"][1000:].any()
    assert_honest(table, 0.6)


def test_an_emptied_mark_is_put_back_and_a_deleted_column_ends_the_audit(run, accepted):
    unmarked = accepted.assign(audit=accepted["audit"].where(accepted.index > 500))
    assert run(unmarked)[0]["audit"].equals(accepted["audit"])
    table, said = run(accepted.drop(columns=["audit", "accepted"]))
    assert "Audited" not in said
    assert list(table.columns[-4:]) == ["class", "predicted", "confidence", "graphssl"]


@pytest.mark.parametrize(("column", "cell"), [("audit", "ok"), ("graphssl", "ok"), ("graphssl", None)])
def test_a_changed_cell_of_the_audit_is_named(run, accepted, column, cell):
    table, row = accepted.copy(), accepted["audit"].first_valid_index()
    table.loc[row, column] = cell
    table.to_csv(run.path, index=False)
    assert re.search(rf"Column '{column}' .* {row + 2}\.", refusal(run.path))


@pytest.mark.parametrize("number", [0, 1], ids=["in words", "sealed"])
@pytest.mark.parametrize(
    ("written", "read"),
    [(["true", "false"], ["TRUE", "FALSE"]), (["007", "08"], [7, 8]), (["007", "7"],) * 2, (['a"\nb', "ü\\"],) * 2],
)
def test_a_prediction_on_record_is_read_back_as_a_spreadsheet_spells_it(written, read, number):
    for before, after in zip(written, read, strict=True):
        entry = pd.Series(
            {
                "round": number,
                "drawn": 1,
                "drawn_from": 9,
                "since": 1,
                "until": 1,
                "top": 5,
                "joined": 1,
                "predicted": before,
            }
        )
        cell = write_clause(next(entry.to_frame().T.itertuples()), 20)
        assert read_prediction(cell, class_by_name(read)) == after
