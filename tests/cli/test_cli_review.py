"""Label, review in a spreadsheet, label again."""

import numpy as np
import pandas as pd
import pytest
from cli_helpers import QUICK, TRUTH, blobs, column, label, loaded, parse, refusal, run, save, with_column

ROWS = blobs()
MARKS = ("--suggest", 3, "--suspects")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.csv"


def with_a_wrong_label():
    rows = blobs()
    for row, truth in zip(rows[1::2], TRUTH[::2], strict=True):
        row[3] = truth
    rows[7][3] = "b"
    return rows


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_our_columns_are_replaced_and_never_features(path, suffix):
    out = path.with_name(f"out{suffix}")
    first = label(save(path, with_a_wrong_label()), *MARKS, "--out", out)
    np.testing.assert_array_equal(loaded(out).X, loaded(path).X)
    again = label(out, *MARKS, "--out", out)
    assert "Replaced" in again.stderr
    assert "Replaced" not in first.stderr
    assert loaded(out).table.names[4:] == [
        "predicted",
        "confidence",
        "suggest_rank",
        "suspect_rank",
        "suspect_class",
        "graphssl",
    ]
    assert parse(label(out).stdout)[0] == [*ROWS[0], "predicted", "confidence", "graphssl"]


def test_a_reviewed_file_gives_what_its_labels_alone_would(path):
    header, *rows = parse(label(save(path, ROWS), *MARKS).stdout)
    rows[5][3], rows[0][3], rows[13][3] = "a", "", "a"
    rows.sort(key=lambda row: row[5])
    for row in rows:
        row[5] = f"{float(row[5]):.2%}"
    reviewed = label(save(path, [header, *rows])).stdout
    assert reviewed == label(save(path, [row[:4] for row in [header, *rows]])).stdout


@pytest.mark.parametrize("deleted", ["predicted", "confidence"])
def test_one_of_our_columns_alone_is_no_feature(path, deleted):
    rows = parse(label(save(path, ROWS)).stdout)
    at = rows[0].index(deleted)
    assert loaded(save(path, [row[:at] + row[at + 1 :] for row in rows])).X.shape == (24, 2)


@pytest.mark.parametrize(("confidence", "features"), [([0.9, 0.7] * 12, 2), ([3, 5] * 12, 3)])
def test_a_users_columns_of_the_same_names_are_kept(path, confidence, features):
    own = with_column(with_column(ROWS, "predicted", ["b", "a"] * 12), "Confidence", confidence)
    result = label(save(path, own), "--out", path)
    assert "Kept your column predicted as predicted_input" in result.stderr
    label(path, "--out", path)
    rows = parse(path.read_text())
    assert rows[0][4:] == ["predicted_input", "confidence_input", "predicted", "confidence", "graphssl"]
    assert [row[:6] for row in rows[1:]] == [list(map(str, row)) for row in own[1:]]
    assert loaded(path).X.shape == (24, features)


@pytest.mark.parametrize("has_predicted", [False, True])
def test_a_users_confidence_of_one_beside_a_label_is_not_taken_for_ours(path, has_predicted):
    own = with_column(ROWS, "predicted", TRUTH) if has_predicted else ROWS
    own = with_column(own, "confidence", ["1" if row[3] else "0.85" for row in ROWS[1:]])
    label(save(path, own), "--out", path)
    assert [row[:-3] for row in parse(path.read_text())[1:]] == own[1:]


def test_suggest_lists_unlabelled_rows_by_spreadsheet_row_and_id(path):
    sheet = [["Title"], *ROWS[:3], [], *ROWS[3:]]
    header, *listed = parse(run("suggest", save(path, sheet), "--target", "class", *QUICK, "-n", 4).stdout)
    assert header == ["row", "id", "predicted", "confidence"]
    assert len({row[0] for row in listed}) == 4
    for number, name, *_ in listed:
        assert sheet[int(number) - 1][::3] == [name, ""]
    marked = parse(label(path, "--suggest", 4).stdout)[1:]
    assert [row[0] for row in sorted((row for row in marked if row[6]), key=lambda row: row[6])] == [
        row[1] for row in listed
    ]


def test_suspects_lists_the_wrong_label_first(path):
    listed = parse(run("suspects", save(path, with_a_wrong_label()), "--target", "class", *QUICK).stdout)
    assert listed[0] == ["row", "id", "given", "predicted", "score"]
    assert listed[1][:4] == ["8", "006", "b", "a"]
    assert parse(label(path, "--suspects").stdout)[7][3:-1] == ["b", "b", "1", "1", "a"]


def test_suspects_says_how_many_labels_are_wrong(path):
    result = run("suspects", save(path, with_a_wrong_label()), "--target", "class", *QUICK)
    assert result.stderr.splitlines()[-1].endswith(" of the 14 tested labels is wrong.")


def test_suspects_of_a_clean_table_is_a_header(path):
    assert len(parse(run("suspects", save(path, ROWS), "--target", "class", *QUICK).stdout)) == 1


def reviewed(path, suffix, edit, rows=ROWS):
    """Our output after `edit`, a function of its DataFrame, saved by another program."""
    out = path.with_name(f"out{suffix}")
    label(save(path, rows), "--out", out)
    kind = {".csv": "csv", ".xlsx": "excel", ".parquet": "parquet"}[suffix]
    getattr(edit(getattr(pd, f"read_{kind}")(out)), f"to_{kind}")(out, index=False)
    return out


def reordered(frame):
    frame.loc[20, "class"] = frame["class"][12]
    return frame.drop(index=[9, 10]).iloc[::-1]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_a_correction_in_predicted_stops_the_run(path, suffix):
    def correct(frame):
        frame.loc[[4, 5, 22], "predicted"] = "b", "b", "new"
        frame.loc[5, "class"] = "b"
        return reordered(frame).astype({"confidence": "float32"})

    out = reviewed(path, suffix, correct)
    before, first = out.read_bytes(), 1 if suffix == ".parquet" else 2
    assert f"2 rows: {first + 1}, {first + 17}. Labels are read only from 'class'" in refusal(out, "--out", out)
    assert out.read_bytes() == before


def test_corrections_of_a_whole_class_or_with_another_confidence_are_noticed(path):
    header, *rows = parse(label(save(path, ROWS)).stdout)
    assert "in 9 rows" in refusal(save(path, [header, *([*row[:4], row[3] or "b", *row[5:]] for row in rows)]))
    for confidence in ("", "0.9"):
        rows[5][4:6] = "b", confidence
        assert "in 1 row: 7." in refusal(save(path, [header, *rows]))
    rows[5][4], rows[0][4] = "", "b"
    assert "not predicted, where the two now differ, in 1 row: 2." in label(save(path, [header, *rows])).stderr


@pytest.mark.parametrize("classes", [("a", "b"), ("007", "1.10"), ("true", "false"), ("@a", "+1")])
@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_an_output_whose_predictions_are_untouched_is_never_accused(path, suffix, classes):
    assert "Replaced" in label(reviewed(path, suffix, reordered, blobs(*classes))).stderr


@pytest.mark.parametrize("decimals", [2, 4, 5, 6])
def test_a_rounded_confidence_accuses_nobody(path, decimals):
    out = reviewed(path, ".csv", lambda frame: frame.round({"confidence": decimals}))
    assert column(parse(label(out).stdout), "predicted") == TRUTH


def test_a_class_that_is_renamed_throughout_is_no_correction(path):
    assert "Replaced" in label(reviewed(path, ".csv", lambda frame: frame.replace("a", "2-Jan"))).stderr


@pytest.mark.parametrize("decimals", [5, 7, 15])
def test_another_programs_probabilities_are_kept(path, decimals):
    theirs = np.where(np.array(column(ROWS, "class")) != "", 1, np.random.default_rng(0).random(24).round(decimals))
    own = with_column(with_column(ROWS, "predicted", TRUTH), "confidence", theirs)
    assert "Kept your column confidence" in label(save(path, own)).stderr
