"""From no labels to accepted rows: suggest, audit, accept, explain and the workbook."""

import re
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from cli_helpers import QUICK, TRUTH, WINE, blobs, column, label, loaded, parse, refusal, run, save, with_column

import graphssl

ROWS = blobs()
KINDS = {".csv": "csv", ".xlsx": "excel", ".parquet": "parquet"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.csv"


def audited(path, *options, n=8):
    """The output of --audit with its rows labelled, in reverse order."""
    header, *rows = parse(label(path, "--audit", n, *options).stdout)
    for row, truth in zip(rows, TRUTH, strict=True):
        row[header.index("class")] = truth if row[header.index("audit")] else row[header.index("class")]
    return [header, *rows[::-1]]


@pytest.mark.parametrize("rows", [blobs("", ""), [row[:3] for row in ROWS]])
def test_suggest_starts_from_no_labels_and_shows_the_rows(path, rows):
    header, *listed = parse(run("suggest", save(path, rows), "--target", "class", "-n", 2).stdout)
    assert header == ["row", "id", "reason", "x", "y"]
    assert sorted(TRUTH[int(row[0]) - 2] for row in listed) == ["a", "b"]
    assert all([row[1], *row[3:]] == ROWS[int(row[0]) - 1][:3] for row in listed)


def test_one_class_gets_rows_like_it_and_unlike_it(path):
    listed = parse(run("suggest", save(path, blobs("a", "")), "--target", "class", "-n", 2).stdout)[1:]
    assert {row[2]: TRUTH[int(row[1])] for row in listed} == {"like the labels": "a", "unlike the labels": "b"}


@pytest.mark.parametrize("suffix", KINDS)
def test_label_marks_the_first_rows_and_goes_on_from_them(path, suffix):
    out = path.with_name(f"out{suffix}")
    first = label(save(path, [row[:3] for row in ROWS]), "--suggest", 2, "--accept", 0.9, "--out", out)
    assert "Skipped until two classes have labels: --accept." in first.stderr
    frame = getattr(pd, f"read_{KINDS[suffix]}")(out)
    assert frame["predicted"].isna().all()
    frame["class"] = pd.Series(TRUTH).where(frame["suggest_rank"].notna())
    getattr(frame, f"to_{KINDS[suffix]}")(out, index=False)
    again = parse(label(out).stdout)
    assert again[0] == [*ROWS[0], "predicted", "confidence", "graphssl"]
    assert column(again, "predicted") == TRUTH


def test_a_misspelt_target_is_no_start_from_nothing(path):
    assert "Did you mean 'class'?" in refusal(save(path, ROWS), "--target", "clas", "--suggest", 2)


@pytest.mark.parametrize("suffix", KINDS)
def test_an_audit_survives_sorting_and_gives_what_python_gives(path, suffix):
    rows, out = audited(save(path, ROWS), "--probabilities"), path.with_name(f"out{suffix}")
    is_marked = np.array(column(rows, "audit")) != ""
    rows[1 + is_marked.argmax()][3] = "new"
    label(save(path, rows), "--accept", "20%", "--probabilities", "--out", out)
    result = label(out, "--accept", 0.2, "--probabilities")
    again, data = parse(result.stdout), loaded(out, "--scale", "auto")
    assert again[0][4:] == [
        "predicted",
        "confidence",
        "accepted",
        "audit",
        *(f"probability_{c}" for c in ("a", "b", "new")),
        "graphssl",
    ]
    assert column(again, "audit") == column(rows, "audit")
    assert data.X.shape == (24, 2)
    assert "from 1 wrong among 8 random rows" in result.stderr
    clf = graphssl.GraphClassifier("knn", "harmonic").fit(data.X, column(rows, "class"), audit=is_marked)
    assert [cell == "true" for cell in column(again, "accepted")] == clf.accept(0.2).accepted.tolist()
    assert "true" in column(again, "accepted")
    np.testing.assert_allclose(np.array(again[1:])[:, -4:-1].astype(float), clf.label_distributions_, atol=1e-4)


def test_a_second_round_adds_other_rows_and_suggestions_avoid_both(path):
    first = audited(save(path, ROWS), n=5)
    result = label(save(path, first), "--audit", 4, "--suggest", 20, "--accept", 0.99)
    second = parse(result.stdout)
    pairs = list(zip(column(first, "audit"), column(second, "audit"), strict=True))
    assert pairs.count(("round 1 (5 of 24 rows)",) * 2) == 5
    assert pairs.count(("", "round 2 (4 of 24 rows)")) == 4
    assert [bool(new) for (_, new), rank in zip(pairs, column(second, "suggest_rank"), strict=True) if rank] == [
        False
    ] * 9
    assert set(column(second, "accepted")) == {"false"}
    assert "Accepted no rows" in result.stderr


def test_compare_does_not_use_the_audits_labels(path):
    rows, options = audited(save(path, ROWS)), ["--target", "class", "--builders", "knn", "--solvers", "harmonic"]
    assert re.search(r"\b6 label", run("compare", save(path, rows), *options, "--repeats", 1).stdout)


def test_users_columns_of_the_new_names_stay_theirs(path):
    own = with_column(with_column(ROWS, "audit", ["", "round 1"] * 12), "Accepted", ["true", "false"] * 12)
    own = with_column(own, "probability_rain", np.linspace(0, 1, 24).round(3) ** 2)
    features = loaded(save(path, own)).X
    label(path, "--out", path)
    assert parse(path.read_text())[0] == [*own[0], "predicted", "confidence", "graphssl"]
    for _ in range(2):
        label(path, "--audit", 2, "--accept", 0.9, "--probabilities", "--out", path)
    rows = parse(path.read_text())
    assert rows[0][4:8] == ["audit_input", "accepted_input", "probability_rain", "predicted"]
    assert [row[:7] for row in rows[1:]] == [list(map(str, row)) for row in own[1:]]
    np.testing.assert_array_equal(loaded(path).X, features)


def test_a_reviewers_own_ticks_are_kept(path):
    rows = audited(save(path, ROWS))
    ticks = ["false" if row[3] else "true" for row in rows[1:]]
    assert column(parse(label(save(path, with_column(rows, "accepted", ticks))).stdout), "accepted") == ticks


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--accept", 95], "95%"),
        (["--target", "accepted", "--accept", 0.9], "Rename"),
        (["--report", "r.csv"], ".html"),
    ],
)
def test_unusable_options_are_refused(path, options, cause):
    assert cause in refusal(save(path, [["id", "x", "y", "accepted"], *ROWS[1:]]), *options)


def test_with_another_file_only_our_rows_are_audited_and_its_labels_explain_them(path):
    other = save(path.with_name("old.csv"), ROWS)
    rows = audited(save(path, blobs("", "")), "--learn-from", other, n=20)
    assert "among 20 random rows" in label(save(path, rows), "--learn-from", other).stderr
    text = run("explain", path, "--target", "class", *QUICK, "--learn-from", other, "--rows", 2).stdout
    assert text.startswith("Row 2 (023): b,")
    assert re.search(r"Row 1[456] of \S+old.csv \(01[234]\): ", text)


def test_a_network_starts_from_nothing_and_is_audited_through_graphml(tmp_path):
    nodes, edges = (WINE.with_name(f"karate_{name}.csv") for name in ("members", "ties"))
    network, graph = ["--id", "member", "--edges", edges], tmp_path / "club.graphml"
    assert len(parse(run("suggest", nodes, *network, "--ignore", "side", "-n", 3).stdout)) == 4
    run("label", nodes, *network, "--target", "side", *QUICK[2:], "--audit", 5, "--graphml", graph)
    again = run("label", graph, "--target", "given", *QUICK[2:], "--report", tmp_path / "club.html")
    assert sum(map(bool, column(parse(again.stdout), "audit"))) == 5
    assert (tmp_path / "club.html").read_text(encoding="utf-8").count("<circle") == 29


def test_explain_takes_numbers_and_ids_and_shows_labels_of_the_class(path):
    text = run("explain", save(path, ROWS), "--target", "class", *QUICK, "--rows", "7,020", "id=000").stdout
    first, second, third = text.split("\n\n")
    assert re.match(r"Row 7 \(005\): a, .* Runner-up: b", first)
    assert re.search(r"%  Row [234] \(00[012]\): ", first)
    assert re.search(r"%  Row 1[456] ", second)
    assert third.startswith("Row 2 (000): a, as you labelled it.")


def test_the_store_keeps_the_new_columns_and_tells_an_audit_from_labels(path):
    pytest.importorskip("ladybug")
    rows, options = audited(save(path, ROWS)), ["--accept", 0.5, "--probabilities", "--store", path.with_name("db")]
    first, again = (label(save(path, rows), *options) for _ in range(2))
    assert "Reused" in again.stderr
    assert "Accepted" in again.stderr
    assert again.stdout == first.stdout
    assert "Reused" not in label(save(path, [row[:6] for row in rows]), *options).stderr


@pytest.mark.parametrize("start", ["table.csv", "table.xlsx"])
def test_a_workbook_is_ready_for_review_after_every_run(tmp_path, start):
    classes, out = ["=a, b", "long " * 60 + "name"], tmp_path / "out.xlsx"
    source = save(tmp_path / start, blobs(*classes) if start.endswith("csv") else blobs("a, b", classes[1]))
    for options in (["--suggest", 6], ["--suggest", 1, "--audit", 2]):
        label(source, *options, "--out", out)
        book, source = openpyxl.load_workbook(out), out
        sheet, listing = book.worksheets
        [rule] = sheet.data_validations.dataValidation
        assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", sheet.dimensions)
        assert (str(rule.sqref), rule.formula1, rule.showErrorMessage) == (
            "D2:D25",
            f"{listing.title}!$A$1:$A$2",
            False,
        )
        assert [(cell.value, cell.data_type) for cell in listing["A"]] == [
            (sheet[at].value, "s") for at in ("D2", "D14")
        ]
        for row in sheet.iter_rows(min_row=2):
            assert {bool(cell.fill.fill_type) for cell in row} == {any(cell.value for cell in row[6:-1][:2])}


def test_a_workbook_as_libreoffice_saves_it_can_be_overwritten(tmp_path):
    """It saves false as a formula, and adds an empty drawing to a sheet with a filter."""
    ours, theirs = tmp_path / "ours.xlsx", tmp_path / "theirs.xlsx"
    label(save(tmp_path / "table.csv", ROWS), "--accept", 0.9, "--out", ours)
    with zipfile.ZipFile(ours) as source, zipfile.ZipFile(theirs, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(b't="b"><v>', b't="b"><f aca="false">FALSE()</f><v>'))
        copy.writestr("xl/drawings/drawing1.xml", "<wsDr/>")
    assert openpyxl.load_workbook(theirs).active["G2"].value == "=FALSE()"
    assert "Replaced earlier results: predicted, confidence, accepted." in label(theirs, "--out", theirs).stderr
