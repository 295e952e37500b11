"""`label --save-model` and `predict`."""

import gzip
import json

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from cli_helpers import WINE, as_csv, column, label, parse, refusal, run, save
from click.testing import CliRunner

import graphssl
from graphssl.cli import main

HEADER = ["id", "weight", "code", "day", "note"]


def parcels(n_rows, seed):
    """Rows as a German spreadsheet writes them, and their classes, which need the weight, the code and the day."""
    rng = np.random.default_rng(seed)
    classes = rng.integers(4, size=n_rows)
    weights = np.where(classes == 1, 1250, 1.25) * rng.uniform(1, 1.5, n_rows)
    # Only the old file shows that the day comes first.
    days = np.where((np.arange(n_rows) % 50 == 1) & (seed == 0), 25, rng.integers(1, 3, n_rows))
    rows = [
        [
            f"p{at}",
            f"{weight:,.2f} kg".translate({44: 46, 46: 44}),
            "01" if kind == 2 else "1",
            f"{days[at]:02}/{12 if kind == 3 else 1:02}/2024",
            "ok",
        ]
        for at, (kind, weight) in enumerate(zip(classes, weights, strict=True))
    ]
    return rows, np.array(list("abcd"))[classes].tolist()


ROWS, TRUTH = parcels(300, seed=1)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder, (rows, truth) = tmp_path_factory.mktemp("model"), parcels(120, seed=0)
    rows = [[*row, kind if at < 60 else ""] for at, (row, kind) in enumerate(zip(rows, truth, strict=True))]
    old = save(folder / "old.csv", as_csv([[*HEADER, "class"], *rows], ";"))
    said = label(old, "--categorical", "code", "--save-model", folder / "m").stderr
    assert "It agrees with the full model on" in said
    return folder / "m"


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("graphssl.io.tables.batches.BATCH_BYTES", 1500)
    monkeypatch.setattr("graphssl.io.tables.batches.rows_per_batch", lambda _: 70)


def refused(*arguments):
    result = CliRunner().invoke(main, ["predict", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code != 0
    assert result.stderr.count("Error:") == 1
    return result.stderr


def test_cells_are_read_as_in_the_fit_and_written_as_they_were(model, tmp_path):
    result = run("predict", model, save(tmp_path / "new.csv", [row[::-1] for row in [HEADER, *ROWS]]))
    rows = parse(result.stdout)
    assert rows[0] == [*HEADER[::-1], "predicted", "confidence", "unfamiliar", "graphssl"]
    assert [row[4::-1] for row in rows[1:]] == ROWS
    assert column(rows, "predicted") == TRUTH
    assert "nothing is guaranteed" in result.stderr
    assert "drifted" not in result.stderr
    assert graphssl.load_model(model).predict(pd.DataFrame(ROWS, columns=HEADER)).tolist() == TRUTH


def test_a_file_with_other_conventions_is_read_by_its_own(model, tmp_path):
    table = pd.DataFrame(ROWS, columns=HEADER)
    table["weight"] = table["weight"].str.translate({46: None, 44: 46}).str.removesuffix(" kg")
    table["day"] = pd.to_datetime(table["day"], dayfirst=True).dt.strftime("%m/%d/%Y")
    table.loc[0, "day"] = table["day"][0][:3] + "25/2024"
    table.to_csv(tmp_path / "new.csv", index=False)
    assert column(parse(run("predict", model, tmp_path / "new.csv").stdout), "predicted") == TRUTH


@pytest.mark.parametrize(
    ("name", "out"),
    [
        ("a.csv", "o.csv"),
        ("a.tsv.gz", "o.parquet"),
        ("a.csv", "o.jsonl"),
        ("a.parquet", "o.csv"),
        ("a.jsonl", "o.jsonl"),
        ("a.jsonl", "o.parquet"),
    ],
)
def test_batches_give_what_the_whole_file_gives(model, tmp_path, request, name, out):
    table = pd.DataFrame(ROWS, columns=HEADER).assign(count=range(300), late=["7"] * 299 + ["=1+1"], blank=None)
    table.loc[250, "note"] = 'two\nlines, "quoted"'
    write = {"a.parquet": table.to_parquet, "a.jsonl": lambda path: table.to_json(path, orient="records", lines=True)}
    write.get(name, lambda path: table.to_csv(path, index=False, sep="\t" if "tsv" in name else ","))(tmp_path / name)

    def written():
        said = run("predict", model, tmp_path / name, "--out", tmp_path / out, "--probabilities").stderr
        if out == "o.csv":
            return said, pd.read_csv(
                tmp_path / out, dtype={"code": str}, sep=None, engine="python", decimal="," if name == "a.csv" else "."
            )
        return said, pd.read_parquet(tmp_path / out) if out == "o.parquet" else pd.read_json(tmp_path / out, lines=True)

    said, whole = written()
    request.getfixturevalue("small_batches")
    said_of_batches, in_batches = written()
    assert said_of_batches == said
    pd.testing.assert_frame_equal(in_batches, whole, atol=2e-4)
    assert whole["predicted"].tolist() == TRUTH
    assert whole["late"].iloc[-1] == ("'=1+1" if out == "o.csv" else "=1+1")


def test_uneven_rows_and_blank_lines_may_come_in_any_batch(model, tmp_path, small_batches):
    rows = [HEADER, *ROWS[:100], [], *ROWS[100:200], *(row[:-1] for row in ROWS[200:])]
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(as_csv(rows).encode()))
    result = run("predict", model, tmp_path / "a.csv.gz")
    assert column(parse(result.stdout), "predicted") == TRUTH
    assert "fewer cells than the header" in result.stderr


def test_a_field_may_first_appear_in_the_last_record(model, tmp_path, small_batches):
    records = [dict(zip(HEADER, row, strict=True)) | {"meta": None} for row in ROWS]
    records[-1]["meta"] = {"by": 7}
    save(tmp_path / "a.jsonl", "".join(json.dumps(record) + "\n" for record in records))
    run("predict", model, tmp_path / "a.jsonl", "--out", tmp_path / "o.parquet")
    assert pq.read_table(tmp_path / "o.parquet")["meta.by"].to_pylist() == [None] * 299 + [7]


@pytest.mark.parametrize(
    ("at", "cell", "message"),
    [
        (1, "heavy", "Row 292 of column 'weight'"),
        (1, "3,5 lb", "row 292 has '3,5 lb'"),
        (3, "01/31/2024", "Row 292 of column 'day'"),
    ],
)
def test_a_bad_cell_in_a_late_batch_is_named_and_the_old_output_stays(
    model, tmp_path, small_batches, at, cell, message
):
    rows = [list(row) for row in ROWS]
    rows[290][at] = cell
    out = save(tmp_path / "o.csv", "old")
    assert message in refused(model, save(tmp_path / "a.csv", [HEADER, *rows]), "--out", out)
    assert out.read_text() == "old"
    assert len(list(tmp_path.iterdir())) == 2


def test_bad_input_gets_one_message_and_no_output(model, tmp_path):
    new, out = save(tmp_path / "a.csv", [HEADER, *ROWS]), tmp_path / "o.csv"
    cases = {
        "lacks a column that the model needs: 'code'": [
            model,
            save(tmp_path / "b.csv", [row[:2] + row[3:] for row in [HEADER, *ROWS]]),
        ],
        "was fitted to the unit 'kg'": [model, save(tmp_path / "c.csv", new.read_text().replace("kg", "lb"))],
        "no rows": [model, save(tmp_path / "d.csv", [HEADER])],
        "cut short": [save(tmp_path / "cut", model.read_bytes()[:-99]), new],
        "not a saved model": [new, model],
    }
    for message, arguments in cases.items():
        assert message in refused(*arguments, "--out", out)
    assert not out.exists()
    assert "would overwrite" in refused(model, new, "--out", new)
    new = new.rename(tmp_path / "a.dat")
    assert "would overwrite" in refusal(new, "--save-model", new)


def test_drift_is_told_with_its_columns(model, tmp_path, small_batches):
    rows = [[row[0], "5000,5 kg", *row[2:]] if at > 150 else row for at, row in enumerate(ROWS)]
    assert (
        "has drifted from the rows of the fit, in: weight ("
        in run("predict", model, save(tmp_path / "a.csv", [HEADER, *rows])).stderr
    )


def test_the_output_can_be_predicted_and_labelled_again(model, tmp_path):
    rows = [[*row, "mine"] for row in ROWS]
    run("predict", model, save(tmp_path / "a.csv", [[*HEADER, "confidence"], *rows]), "--out", tmp_path / "b.csv")
    run("predict", model, tmp_path / "b.csv", "--out", tmp_path / "c.csv")
    assert (tmp_path / "b.csv").read_text() == (tmp_path / "c.csv").read_text()
    table = pd.read_csv(tmp_path / "c.csv", sep=";", dtype=str)
    assert set(table["confidence_input"]) == {"mine"}
    table.assign(**{"class": TRUTH[:40] + [None] * 260}).to_csv(tmp_path / "d.csv", sep=";", index=False)
    assert "unfamiliar" not in parse(label(tmp_path / "d.csv", "--dates", "day-first").stdout)[0]


def test_a_workbook_and_label_studios_tasks_are_written(model, tmp_path):
    for name in "o.xlsx", "o.json":
        run("predict", model, save(tmp_path / "a.csv", [HEADER, *ROWS[:20]]), "--out", tmp_path / name)
    assert pd.read_excel(tmp_path / "o.xlsx")["predicted"].tolist() == TRUTH[:20]
    tasks = json.loads((tmp_path / "o.json").read_text())
    assert [task["predictions"][0]["result"][0]["value"]["choices"][0] for task in tasks] == TRUTH[:20]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [(["10", "20", "30"], "20"), (["a|b", "b|c", "a"], "b|c"), (["$1.5", "$2.5", "$9.75"], "2.5")],
)
def test_every_task_is_written_as_label_writes_it(tmp_path, labels, expected):
    wine = pd.read_csv(WINE)
    wine["cultivar"] = wine["cultivar"].map(dict(zip(["class_0", "class_1", "class_2"], labels, strict=True)))
    wine.to_csv(tmp_path / "a.csv", index=False)
    task = "tags" if "|" in expected else "numbers" if "." in expected else "classes"
    graphssl.Workbench(tmp_path / "a.csv", "cultivar", task=task, builder="knn").save_model(tmp_path / "m")
    predicted = pd.Series(column(parse(run("predict", tmp_path / "m", WINE).stdout), "predicted")[60:130])
    if task == "numbers":
        assert predicted.astype(float).median() == pytest.approx(2.5, abs=0.5)
    else:
        assert predicted.mode()[0] == expected


def test_a_model_of_vectors_takes_vectors(tmp_path):
    np.save(tmp_path / "v.npy", pd.read_csv(WINE).iloc[:, 1:-1].to_numpy())
    options = "--vectors", tmp_path / "v.npy"
    labelled = parse(label(WINE, "--target", "cultivar", *options, "--save-model", tmp_path / "m").stdout)
    predicted = parse(run("predict", tmp_path / "m", WINE, *options).stdout)
    assert np.mean(np.equal(column(labelled, "predicted"), column(predicted, "predicted"))) > 0.93
    assert "--vectors" in refused(tmp_path / "m", WINE)


def test_a_network_is_refused_before_any_work(tmp_path):
    members, edges = WINE.with_name("karate_members.csv"), WINE.with_name("karate_ties.csv")
    assert "fit without the edges" in refusal(members, "--edges", edges, "--save-model", tmp_path / "m")


def test_a_model_is_not_written_over_a_table(tmp_path):
    other = save(tmp_path / "next_month.csv", "mine")
    assert ".graphssl" in refusal(WINE, "--target", "cultivar", "--save-model", other)
    assert other.read_text() == "mine"


def test_an_error_about_dates_names_the_option(model, tmp_path):
    rows = [[*ROWS[0][:3], day, "ok"] for day in ("25/01/2024", "01/25/2024")]
    assert "--dates" in refused(model, save(tmp_path / "a.csv", [HEADER, *rows]))


def tagged(n_tags):
    """Two groups of rows. The first has the tags 0 and 2, and the second has the last tag."""
    marks = np.zeros((2, n_tags), int)
    marks[0, [0, 2]] = marks[1, -1] = 1
    return pd.DataFrame({"x": np.arange(40) % 2 * 9 + np.linspace(0, 1, 40).round(3)}), marks[np.arange(40) % 2]


def test_lists_of_0_and_1_are_predicted_as_such(tmp_path):
    table, marks = tagged(12)
    cells = list(map(str, marks.tolist()))
    table.assign(label=cells[:20] + [None] * 20).to_csv(tmp_path / "a.csv", index=False)
    graphssl.Workbench(tmp_path / "a.csv", "label", builder="knn").save_model(tmp_path / "m")
    assert column(parse(run("predict", tmp_path / "m", tmp_path / "a.csv").stdout), "predicted") == cells
    run("predict", tmp_path / "m", tmp_path / "a.csv", "--out", tmp_path / "o.json")
    [prediction] = json.loads((tmp_path / "o.json").read_text())[0]["predictions"]
    assert prediction["result"][0]["value"] == {"choices": ["0", "2"]}


def test_a_workbook_for_a_model_of_tag_columns_gets_them_all(tmp_path):
    table, marks = tagged(4)
    table.to_csv(tmp_path / "new.csv", index=False)
    table.join(pd.DataFrame(marks[:20], columns=list("abcd"))).to_csv(tmp_path / "a.csv", index=False)
    graphssl.Workbench(tmp_path / "a.csv", list("abcd"), builder="knn").save_model(tmp_path / "m")
    for name in "o.xlsx", "o.json":
        run("predict", tmp_path / "m", tmp_path / "new.csv", "--out", tmp_path / name)
    assert pd.read_excel(tmp_path / "o.xlsx").columns[:6].tolist() == ["x", *"abcd", "predicted"]
    assert json.loads((tmp_path / "o.json").read_text())[0]["predictions"][0]["result"][0]["from_name"] == "label"


def test_tasks_keep_the_labels_that_the_file_had(model, tmp_path):
    new = save(tmp_path / "a.csv", [[*HEADER, "class"], [*ROWS[0], "mine"], [*ROWS[1], ""]])
    run("predict", model, new, "--out", tmp_path / "o.json")
    assert [task["data"]["class"] for task in json.loads((tmp_path / "o.json").read_text())] == ["mine", None]


def test_label_studios_export_has_a_row_for_each_task_whatever_its_size(model, tmp_path, small_batches):
    rows = [[*row, "a", f"{at}{who}", who, "1"] for at, row in enumerate(ROWS[:40]) for who in "12"]
    new = save(tmp_path / "a.csv", [[*HEADER, "class", "annotation_id", "annotator", "lead_time"], *rows])
    assert column(parse(run("predict", model, new).stdout), "predicted") == TRUTH[:40]


def test_a_time_of_year_that_the_fit_left_out_does_not_count(tmp_path):
    table = tagged(4)[0]
    for name, year in ("old", 2023), ("new", 2025):
        table["day"] = pd.date_range(f"{year}-01-01", periods=40)
        table.assign(label=list("ab" * 20) if name == "old" else None).to_csv(tmp_path / f"{name}.csv", index=False)
    options = "--target", "label", "--learn-from", tmp_path / "old.csv", "--save-model", tmp_path / "m"
    assert "Did not use the time passed" in label(tmp_path / "new.csv", *options).stderr
    rows = pd.DataFrame({"x": 0.5, "day": pd.date_range("2025-03-01", periods=4, freq="13W")})
    assert np.ptp(graphssl.load_model(tmp_path / "m").predict_proba(rows), axis=0).max() < 1e-6


def test_the_sheet_with_the_models_columns_is_read(model, tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"class": ["a"], "meaning": ["light"]}).to_excel(book, sheet_name="legend", index=False)
        pd.DataFrame(ROWS[:9], columns=HEADER).to_excel(book, sheet_name="rows", index=False)
    assert column(parse(run("predict", model, tmp_path / "a.xlsx").stdout), "predicted") == TRUTH[:9]
