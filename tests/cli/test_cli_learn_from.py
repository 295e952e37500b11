"""--learn-from. The oracle for the features is the same rows in one clean file."""

import igraph
import numpy as np
import pandas as pd
import pytest
from cli_helpers import QUICK, column, label, loaded, parse, refusal, run, save

import graphssl
from graphssl.workbench import model

TRUTH = ["a", "b"] * 15


def month(seed, n_rows=30):
    """Two far-apart classes in turn. The running numbers start at 1 in every month."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "ticket": np.arange(n_rows) + 1,
            "x": (rng.normal(size=n_rows) + np.resize([-9, 9], n_rows)).round(2),
            "y": (rng.normal(size=n_rows) + np.resize([1200, 1250], n_rows)).round(2),
            "class": np.resize(["a", "b"], n_rows),
        }
    )


def unlabelled(table):
    return table.drop(columns="class")


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(new, old):
    new.to_csv("new.csv", index=False)
    old.to_csv("old.csv", index=False)
    return "new.csv", "--learn-from", "old.csv"


@pytest.fixture
def features(monkeypatch):
    """Run `label`, and return the unscaled features that the classifier got."""
    seen, fit = [], model.Fits.fit
    monkeypatch.setattr(model.Fits, "fit", lambda *given: seen.append(given[-1].X) or fit(*given))
    return lambda *arguments: label(*arguments, "--scale", "none") and seen[-1]


def test_the_output_holds_only_the_first_files_rows():
    files = write(unlabelled(month(1)), month(0, 40))
    result = run("label", *files, "--target", "class", "--graphml", "new.graphml")
    rows = parse(result.stdout)
    assert rows[0] == ["ticket", "x", "y", "class", "predicted", "confidence", "graphssl"]
    assert (column(rows, "predicted"), set(column(rows, "class"))) == (TRUTH, {""})
    assert "Left out (a running number): ticket." in result.stderr
    assert "unlike" not in result.stderr
    graph = igraph.Graph.Read_GraphML("new.graphml")
    assert (graph.vs["name"], graph.vs["predicted"]) == (column(rows, "ticket"), TRUTH)
    assert graph.ecount() > 30
    assert np.mean([TRUTH[first] == TRUTH[second] for first, second in graph.get_edgelist()]) > 0.9


def test_files_of_other_formats_and_spellings_give_the_features_of_one_file(tmp_path, features):
    rng = np.random.default_rng(0)
    whole = month(0, 60).drop(columns="ticket")
    whole["plan"] = rng.choice(["basic", "café"], 60)
    whole["paid"] = rng.random(60) < 0.5
    whole["day"] = pd.to_datetime("2024-01-01") + pd.to_timedelta(rng.integers(28, size=60), "D")
    whole["rooms"] = ["1", "2", "3"] * 10 + ["1", "2", "more"] * 10
    whole["vector"] = rng.integers(9, size=(60, 2)).tolist()
    whole.loc[:29, "class"] = None
    whole.to_csv("whole.csv", index=False)
    expected = loaded(tmp_path / "whole.csv").X

    new, old = unlabelled(whole[:30]).assign(plan=whole["plan"][:30].str.upper()), whole[30:][whole.columns[::-1]]
    new.rename(columns=str.title).to_csv(
        "new.csv", index=False, sep=";", decimal=",", date_format="%d/%m/%Y", encoding="cp1252"
    )
    old.astype({"plan": "category"}).to_parquet("old.parquet")
    old.astype({"vector": str}).to_excel("old.xlsx", index=False)
    old.to_csv("old.csv", index=False, date_format="%m/%d/%Y")
    for other in ("old.parquet", "old.xlsx", "old.csv"):
        np.testing.assert_allclose(features("new.csv", "--learn-from", other, "--encoding", "cp1252"), expected)


def test_dates_settles_only_the_file_that_leaves_doubt(features):
    days = pd.to_datetime("2024-03-01") + pd.to_timedelta(np.arange(30) % 20, "D")
    new = unlabelled(month(1)).assign(day=[f"{1 + at % 12:02}/03/2024" for at in range(30)])
    files = write(new, month(0).assign(day=days.strftime("%m/%d/%Y")))
    assert "--dates day-first" in label(*files).stderr
    passed = features(*files, "--dates", "day-first")[:, 2]
    assert (passed - passed[0]).tolist() == [*np.arange(30) % 12, *np.arange(30) % 20]


def test_columns_that_only_tell_the_files_apart_are_no_features(features):
    def extras(number):
        return {
            "code": [f"T-{at * 7}" for at in range(30)],
            "batch": number,
            "agent": [f"ann{number}", f"bob{number}", f"cy{number}"] * 10,
            "day": [f"2024-0{number}-{10 + at % 3}" for at in range(30)],
        }

    new = unlabelled(month(1)).assign(**extras(2), remark=None, extra=np.arange(30) % 4)
    files = write(new, month(0).assign(**extras(1), remark=["x", "y", None] * 10))
    found = features(*files)
    assert found[:, found.any(axis=0)].tolist() == pd.concat([new, month(0)])[["x", "y"]].to_numpy().tolist()
    summary = label(*files).stderr
    for note in ["(unique text): code", "(constant in each file): batch", "in common): agent", "periods, in: day"]:
        assert note in summary
    assert "Left out (empty in new.csv): remark." in summary
    assert "Left out (not in old.csv): extra." in summary


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": ["low", "high"] * 15}, "Column 'y' holds numbers in old.csv, such as '1198.99', but text in new.csv"),
        ({"y": ["2024-01-05", "2024-02-07"] * 15}, "holds dates in new.csv"),
        ({"y": ["12", "about 9", *range(28)]}, "row 3 has 'about 9'"),
        ({"class": ["A"] + [None] * 29}, "both 'A' (row 2 of new.csv) and 'a' (row 2 of old.csv)"),
    ],
)
def test_a_mismatch_is_named(change, message):
    assert message in refusal(*write(unlabelled(month(1)).assign(**change), month(0)))


def test_a_missing_column_is_named_and_can_be_ignored():
    files = write(unlabelled(month(1)).rename(columns={"y": "height"}).drop(columns="ticket"), month(0))
    assert "new.csv lacks columns that old.csv has: 'y'. Only new.csv has 'height'." in refusal(*files)
    assert column(parse(label(*files, "--ignore", "y").stdout), "predicted") == TRUTH
    assert "old.csv has no column 'height'" in refusal(*files, "--features", "x,height")
    assert "old.csv has no column 'class'" in refusal(*write(month(1), unlabelled(month(0))))


def test_a_fault_in_the_other_file_names_that_file():
    old = month(0).astype({"y": str})
    old.loc[4, "y"] = "about 9"
    assert "row 6 (in old.csv) has 'about 9'" in refusal(*write(unlabelled(month(1)), old))


@pytest.mark.parametrize(("new", "old"), [("{} kg", "{} lb"), ("{}%", "0.{}")])
def test_different_units_are_refused(new, old):
    new, old = ([pattern.format(10 + at % 7) for at in range(30)] for pattern in (new, old))
    assert "Use one unit in both" in refusal(*write(unlabelled(month(1)).assign(z=new), month(0).assign(z=old)))


def test_earlier_predictions_are_neither_labels_nor_features(tmp_path, features):
    old = month(0)
    old.loc[6:, "class"] = None
    files = write(unlabelled(month(1)), old)
    expected, printed = features(*files), label(*files).stdout
    label("old.csv", "--out", "old.csv", "--suggest", 2)
    label(*files, "--out", "new.csv")
    assert np.array_equal(features(*files), expected)
    assert label(*files).stdout == printed


def test_suggestions_and_suspects_are_rows_of_the_first_file():
    new, old = month(1), month(0, 200)
    new.loc[4:, "class"], old.loc[120:, "class"] = None, None
    new.loc[2, "class"] = old.loc[0, "class"] = "b"
    arguments = (*write(new, old), "--target", "class", "--builder", "knn")
    suggested = parse(run("suggest", *arguments, "-n", 26).stdout)
    assert sorted(map(int, column(suggested, "row"))) == list(range(6, 32))
    assert column(parse(run("suspects", *arguments).stdout), "row") == ["4"]


def test_a_file_unlike_the_old_one_gets_a_warning_however_few_labels_that_has():
    old = month(0, 200)
    old.loc[4:, "class"] = None
    new = unlabelled(month(1))
    assert "The rows of new.csv are unlike" in label(*write(new.assign(y=new["y"] + 15), old)).stderr
    assert "The rows of new.csv are unlike" not in label(*write(new[::2], old)).stderr


def test_several_files_share_their_classes_and_the_labels_keep_their_type():
    old = month(0).assign(**{"class": [3, 7] * 15})
    old[::2].to_parquet("threes.parquet")
    old[1::2].to_csv("sevens.csv", index=False)
    unlabelled(month(1)).to_parquet("new.parquet")
    label("new.parquet", "--learn-from", "threes.parquet", "--learn-from", "sevens.csv", "--out", "out.parquet")
    assert pd.read_parquet("out.parquet")["predicted"].tolist() == [3, 7] * 15


def test_the_other_file_is_never_overwritten(tmp_path):
    files = write(unlabelled(month(1)), month(0))
    before = (tmp_path / "old.csv").read_bytes()
    for option in ("--out", "--graphml"):
        assert "would overwrite" in refusal(*files, option, tmp_path / "old.csv")
    assert "given twice" in refusal("old.csv", "--learn-from", "old.csv")
    assert "--learn-from" in refusal(*files, "--vectors", save(tmp_path / "vectors.npy", b""))
    assert (tmp_path / "old.csv").read_bytes() == before


def test_the_store_holds_the_first_file_and_notices_a_change_in_the_other():
    pytest.importorskip("ladybug")
    new, old = unlabelled(month(1)), month(0, 40)
    run("label", *write(new, old), "--target", "class", *QUICK, "--store", "store.db")
    swapped = label(*write(new, old.assign(**{"class": ["b", "a"] * 20})), "--store", "store.db")
    assert column(parse(swapped.stdout), "predicted") == TRUTH[::-1]
    with graphssl.GraphStore("store.db") as store:
        assert store.samples()["predicted"].tolist() == TRUTH[::-1]
