"""The column `graphssl`: no correction is lost, whatever was done to the other columns, and old outputs still work."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cli_helpers import blobs, column, label, loaded, parse, refusal, save

RELEASE = Path(__file__).parents[1] / "workbench" / "release"
OWN = ["id", "x", "y", "class"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.csv"


def labelled(path, *options):
    return pd.read_csv(io.StringIO(label(path, *options).stdout))


def saved(frame, path):
    frame.to_csv(path, index=False)
    return path


def fresh(task, path, *options):
    """The present output for the table behind one of the release's."""
    return labelled(saved(pd.read_csv(RELEASE / f"{task}.csv")[OWN], path), "--task", task, *options)


def test_a_number_corrected_inside_its_interval_is_noticed(path):
    table = fresh("numbers", path)
    table.loc[30, "predicted"] += (table["predicted_high"][30] - table["predicted"][30]) / 4
    assert "changed in 1 row: 32." in refusal(saved(table, path))


def test_numbers_that_a_format_rounded_are_no_corrections(path):
    table = fresh("numbers", path).round({"predicted": 0})
    assert "Replaced" in label(saved(table, path)).stderr
    table.loc[30, "predicted"] += 1
    assert "changed in 1 row: 32." in refusal(saved(table, path))


@pytest.mark.parametrize("task", ["classes", "tags"])
@pytest.mark.parametrize("reformat", [lambda values: values.round(1), lambda values: values.map("{:.0%}".format), None])
def test_a_correction_is_noticed_whatever_became_of_the_confidence(path, task, reformat):
    table = fresh(task, path)
    table = table.assign(confidence=reformat(table["confidence"])) if reformat else table.drop(columns="confidence")
    table.loc[30, "predicted"] = table["predicted"][31]
    assert "changed in 1 row: 32." in refusal(saved(table.iloc[:, ::-1], path))


def test_our_columns_are_known_in_any_order_and_the_users_stay(path):
    table = fresh("classes", path, "--accept", 0.9, "--probabilities").iloc[:, ::-1].assign(probability_rain=0.5)
    assert set(labelled(saved(table, path))) == {*OWN, "probability_rain", "predicted", "confidence", "graphssl"}


def test_tidied_headers_are_still_ours(path):
    table = fresh("numbers", path).rename(columns=lambda name: name.replace("_", " ").title())
    assert list(labelled(saved(table, path)))[4:] == ["predicted", "predicted_low", "predicted_high", "graphssl"]


def test_confidence_is_the_probability_of_the_class(path):
    table = fresh("classes", path, "--probabilities")[12:]
    np.testing.assert_allclose(table["confidence"], table.filter(like="probability_").max(axis=1), atol=1.01e-4)
    assert table["confidence"].equals(table["confidence"].round(4))


def test_a_lone_class_with_an_apostrophe_survives_being_written_over_itself(path):
    save(path, blobs("'=a", "b"))
    for _ in range(2):
        label(path, "--out", path)
        assert set(loaded(path).y) == {"'=a", "b", None}
        assert set(column(parse(path.read_text()), "predicted")) == {"'=a", "b"}


def test_the_audit_of_another_target_is_not_dropped(path):
    table = fresh("classes", path, "--audit", 10).assign(other=["p", "q", *[None] * 58])
    assert "The audit in" in refusal(saved(table, path), "--target", "other")


@pytest.mark.parametrize("task", ["classes", "numbers", "tags"])
def test_an_output_of_the_release_goes_round_the_loop(task):
    measures = ["predicted_low", "predicted_high"] if task == "numbers" else ["confidence"]
    table = labelled(RELEASE / f"{task}.csv")
    assert [name for name in table if name != "audit"] == [*OWN, "predicted", *measures, "graphssl"]
    assert f"({task})" in table["graphssl"][0]
    assert loaded(RELEASE / f"{task}.csv").sources == ["x", "y"]


def test_an_audit_of_the_release_is_kept(path):
    table = pd.read_csv(RELEASE / "classes.csv")
    table["class"] = table["class"].mask(table["audit"].notna(), np.where(table.index % 2, "=b", "a"))
    assert "0 wrong among 20 random rows" in label(saved(table, path), "--out", path).stderr
    assert pd.read_csv(path)["audit"].equals(table["audit"])
    assert "0 wrong among 20 random rows" in label(path).stderr


@pytest.mark.parametrize("task", ["classes", "numbers", "tags"])
def test_a_correction_in_an_output_of_the_release_is_noticed(path, task):
    table = pd.read_csv(RELEASE / f"{task}.csv")
    table.loc[30, "predicted"] = 1e6 if task == "numbers" else table["predicted"][31]
    assert "changed in 1 row: 32." in refusal(saved(table, path))


def test_predictions_that_cannot_be_checked_are_not_written_over(path):
    table = pd.read_csv(RELEASE / "numbers.csv")
    table.loc[30, "predicted"] += 0.01
    assert "may go unnoticed" in label(saved(table, path), "--out", path).stderr
    np.testing.assert_allclose(pd.read_csv(path)["predicted_input"], table["predicted"])
