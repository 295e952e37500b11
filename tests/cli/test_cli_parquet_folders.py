"""`label` and `predict` on folders of Parquet files, in this process and on a local cluster."""

import os
import warnings
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from cli_helpers import QUICK, failure, label, refusal, run
from distributed import Client
from warm_processes import start_fork_server

import graphssl
from graphssl.saved import student
from graphssl.workbench.cluster import compact
from graphssl.workbench.cluster import folder as folders
from graphssl.workbench.cluster.workers import Workers, local_cluster

N_ROWS = 600
SMALL = ("--id", "id", "--sample-rows", 80)
TRUTH = np.array(list("abc"), dtype=object)[np.arange(N_ROWS) % 3]
IS_GIVEN = np.arange(N_ROWS) % 20 == 0


def table(labels=TRUTH, is_given=IS_GIVEN, blank=None):
    """Three far-apart groups."""
    points = np.random.default_rng(0).normal(size=(N_ROWS, 2)) + 12 * (np.arange(N_ROWS) % 3)[:, None]
    cells = [cell if given else blank for cell, given in zip(list(labels), is_given, strict=True)]
    return pa.table({"id": np.arange(N_ROWS), "x": points[:, 0], "y": points[:, 1], "class": cells})


def save(folder, rows, size=200):
    folder.mkdir()
    for start in range(0, len(rows), size):
        pq.write_table(rows[start : start + size], folder / f"part.{start // size}.parquet")
    return folder


def read(folder):
    return pd.read_parquet(folder).sort_values("id", ignore_index=True)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """A folder with its output and its model, and the summary."""
    place = tmp_path_factory.mktemp("labelled")
    more = "--probabilities", "--suggest", 5, "--suspects", "--save-model", place / "model"
    return place, label(save(place / "in", table(), 50), *SMALL, *more, "--out", place / "out").stderr


def test_every_row_is_labelled_in_order_from_a_sample_with_every_label(labelled):
    place, said = labelled
    found = pq.read_table(place / "out")
    assert found.select(range(4)).equals(table())
    found = found.to_pandas()
    assert found["predicted"].tolist() == TRUTH.tolist()
    np.testing.assert_array_equal(found["confidence"] == 1, IS_GIVEN)
    np.testing.assert_array_equal(found["graphssl"].str.startswith("kept"), IS_GIVEN)
    assert found.filter(like="probability_").idxmax(axis=1).str[-1].tolist() == TRUTH.tolist()
    assert sorted(found["suggest_rank"][~IS_GIVEN].dropna()) == [1, 2, 3, 4, 5]
    assert "every labelled row and 80 random rows" in said
    assert "the other 490 rows" in said
    assert "Labelled 570 rows: a (190), b (190), c (190)." in said


def test_a_folder_that_fits_the_sample_gets_the_results_of_one_file(labelled, tmp_path):
    pq.write_table(table(), tmp_path / "one.parquet")
    label(tmp_path / "one.parquet", "--id", "id", "--out", tmp_path / "one_out.parquet")
    label(labelled[0] / "in", "--id", "id", "--out", tmp_path / "out")
    columns = ["predicted", "confidence"]
    pd.testing.assert_frame_equal(read(tmp_path / "out")[columns], read(tmp_path / "one_out.parquet")[columns])


def test_parts_may_differ_as_real_ones_do(labelled, tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "PIECE_ROWS", 100)
    rows, folder = table(), tmp_path / "in"
    parts = {
        "k=1/a.parquet": rows[:1].set_column(3, "class", rows["class"][:1].dictionary_encode()),
        "k=1/b.parquet": rows[1:5].set_column(3, "class", pa.nulls(4)),
        "k=1/c.parquet": rows[5:10].set_column(3, "class", pa.nulls(5, pa.float64())),
        "k=1/d.parquet": rows[10:15].drop_columns("class"),
        "k=1/e.parquet": rows[:0],
        "k=2/000000_0": rows[15:100].select([3, 2, 1, 0]),
        "k=10/large.parquet": rows[100:],
        "_temporary/left.parquet": rows,
    }
    for name, part in parts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(part, folder / name, row_group_size=50)
    (folder / "_SUCCESS").touch()
    pq.write_metadata(rows.schema, folder / "_metadata")
    label(folder, *SMALL, "--ignore", "k", "--out", tmp_path / "out")
    found, columns = read(tmp_path / "out"), ["id", "x", "y", "class", "predicted", "confidence"]
    pd.testing.assert_frame_equal(found[columns], read(labelled[0] / "out")[columns])
    assert found["k"].tolist() == [1] * 15 + [2] * 85 + [10] * 500
    assert len(list((tmp_path / "out" / "k=10").iterdir())) == 5


def test_of_too_many_labels_all_are_kept_and_a_rare_class_is_learned(tmp_path):
    labels = TRUTH.copy()
    labels[300] = "b"
    is_given = np.where(TRUTH == "c", np.arange(N_ROWS) < 6, np.arange(N_ROWS) < 560)
    said = label(save(tmp_path / "in", table(labels, is_given)), *SMALL, "--probabilities", "--out", tmp_path / "out")
    found = read(tmp_path / "out")
    assert found["predicted"].tolist() == labels.tolist()
    np.testing.assert_array_equal(found["confidence"] == 1, is_given)
    assert found["probability_b"][300] > 0.5
    assert f"of the {is_given.sum()} labelled rows" in said.stderr


@pytest.mark.parametrize(
    ("labels", "blank", "options"),
    [
        ([at % 3 for at in range(N_ROWS)], -1, ()),
        ([["none", "1", "2"][at % 3] for at in range(N_ROWS)], "?", ()),
        ([["a;b", "b", "c"][at % 3] for at in range(N_ROWS)], None, ()),
        ([[["a", "b"], ["b"], []][at % 3] for at in range(N_ROWS)], None, ()),
        ([[[1, 0], [0, 1], [1, 1]][at % 3] for at in range(N_ROWS)], None, ()),
        (["maybe" if at % 3 else "yes" for at in range(N_ROWS)], "open", ("--unlabeled", "open")),
    ],
)
def test_labels_keep_their_form(tmp_path, labels, blank, options):
    said = label(save(tmp_path / "in", table(labels, blank=blank)), *SMALL, *options, "--out", tmp_path / "out").stderr
    assert pq.read_table(tmp_path / "out")["predicted"].to_pylist() == labels
    assert "every labelled row" in said
    label(tmp_path / "out", *SMALL, *options, "--out", tmp_path / "again")
    assert pq.read_table(tmp_path / "again").equals(pq.read_table(tmp_path / "out"))


def test_numbers_outside_the_sample_are_kept(tmp_path):
    amounts, is_given = table()["x"].to_numpy() * 2.5, np.arange(N_ROWS) % 2 == 0
    folder = save(tmp_path / "in", table(amounts, is_given))
    found = graphssl.label_folder(folder, "class", tmp_path / "out", id="id", builder="knn", sample_rows=80)
    rows = read(tmp_path / "out")
    assert found.n_rows == N_ROWS
    np.testing.assert_array_equal(rows["predicted"][is_given], amounts[is_given])
    assert np.abs(rows["predicted"] - amounts)[~is_given].mean() < 1
    assert (rows["predicted_low"] < rows["predicted_high"])[~is_given].all()


def test_rare_votes_stand_in_for_labels(tmp_path):
    rows = table().rename_columns(["id", "x", "y", "rule"])
    said = label(save(tmp_path / "in", rows), *SMALL[:3], 200, "--weak", "rule", "--out", tmp_path / "out").stderr
    found = read(tmp_path / "out")
    assert np.mean(found["predicted"] == TRUTH) > 0.95
    assert found["class"].isna().all()
    assert "more that have a vote" in said


@pytest.mark.parametrize("task", ["classes", "tags"])
def test_votes_count_outside_the_sample(tmp_path, task):
    noise = pa.array(np.random.default_rng(1).normal(size=N_ROWS))
    rows = table().drop_columns("y").set_column(1, "x", noise).append_column("crowd", pa.array(TRUTH))
    label(save(tmp_path / "in", rows), *SMALL, "--weak", "crowd", "--task", task, "--out", tmp_path / "out")
    assert np.mean(read(tmp_path / "out")["predicted"] == TRUTH) > 0.95


def test_a_larger_model_is_taught_where_the_usual_one_falls_short(tmp_path, monkeypatch):
    monkeypatch.setattr(compact, "MOST_ROWS", 50)
    for name, value in ("_CENTERS", 1), ("_MOST_CENTERS", 1), ("_MOST_STEPPED", 0):
        monkeypatch.setattr(student, name, value)
    groups = np.arange(N_ROWS) % 8
    rows = table(groups % 2, np.arange(N_ROWS) < 48).set_column(1, "x", [table()["x"].to_numpy() % 1 + 9.0 * groups])
    label(save(tmp_path / "in", rows.drop_columns("y")), *SMALL[:3], 200, "--out", tmp_path / "out")
    assert np.mean(read(tmp_path / "out")["predicted"] == groups % 2) > 0.99


def test_rows_are_suggested_without_any_label(tmp_path):
    label(
        save(tmp_path / "in", table(is_given=~np.ones(N_ROWS, bool))), *SMALL, "--suggest", 3, "--out", tmp_path / "out"
    )
    found = read(tmp_path / "out")
    assert sorted(TRUTH[found["suggest_rank"].notna()]) == ["a", "b", "c"]
    assert found["predicted"].isna().all()


def test_predict_gives_what_it_gives_for_one_file(labelled, tmp_path):
    place, _ = labelled
    pq.write_table(table(), tmp_path / "one.parquet")
    run("predict", place / "model", tmp_path / "one.parquet", "--out", tmp_path / "one_out.parquet")
    run("predict", place / "model", place / "in", "--out", tmp_path / "out")
    pd.testing.assert_frame_equal(read(tmp_path / "out"), read(tmp_path / "one_out.parquet"), atol=2e-4)


def test_only_an_unchanged_output_is_replaced(labelled, tmp_path):
    place, out = labelled[0], tmp_path / "out"
    predict = "predict", place / "model", place / "in", "--out", out
    run(*predict)
    run(*predict, "--probabilities")
    assert "probability_a" in read(out)
    (out / "notes.txt").write_text("mine")
    assert "notes.txt" in failure(*predict)
    (out / "notes.txt").unlink()
    pq.write_table(table(), out / "part-00001.parquet")
    before = contents(out)
    assert "part-00001.parquet" in failure(*predict)
    assert contents(out) == before
    assert os.listdir(tmp_path) == ["out"]


def test_an_error_in_a_late_part_leaves_the_old_output(labelled, tmp_path):
    folder, out = save(tmp_path / "in", table().set_column(1, "x", table()["x"].cast(pa.string()))), tmp_path / "out"
    predict = "predict", labelled[0] / "model", folder, "--out", out
    run(*predict)
    before = contents(out)
    pq.write_table(table()[:2].set_column(1, "x", pa.array(["1", "wide"])), folder / "part.3.parquet")
    said = failure(*predict)
    assert "part.3.parquet" in said
    assert "'wide'" in said
    assert contents(out) == before
    assert sorted(os.listdir(tmp_path)) == ["in", "out"]


def test_a_correction_in_predicted_is_not_lost_outside_the_sample(labelled, tmp_path):
    rows = pq.read_table(labelled[0] / "out")
    rows = rows.set_column(4, "predicted", pa.array([*TRUTH[:-2], "a", "c"]))
    said = failure("label", save(tmp_path / "in", rows), "--target", "class", *QUICK, *SMALL, "--out", tmp_path / "out")
    assert "part.2.parquet was changed in 1 row: 199" in said


def test_what_cannot_work_is_refused_by_name(labelled, tmp_path):
    folder, out = labelled[0] / "in", ("--out", tmp_path / "out")
    for option in ("--audit", 5), ("--find", "a"), ("--report", tmp_path / "a.html"), ("--edges", __file__):
        assert f"{option[0]} does not work with a folder" in refusal(folder, *option, *out)
    assert "Name that folder with --out" in refusal(folder)
    assert "Name that folder with --out" in refusal(folder, "--out", tmp_path / "a.csv")
    assert "must be apart" in refusal(folder, "--out", folder / "out")
    assert "did not write" in refusal(labelled[0] / "out", "--out", folder)
    assert "neither a Parquet file" in refusal(Path(__file__), "--workers", 2, *out)
    assert "only `label` and `predict`" in failure("suggest", folder, "--target", "class")
    mixed = save(tmp_path / "mixed", table())
    pq.write_table(table(np.arange(N_ROWS)), mixed / "z.parquet")
    assert "int64 in" in refusal(mixed, *out)
    (mixed / "z.parquet").write_text("cut short")
    assert "z.parquet cannot be read" in refusal(mixed, *out)
    assert os.listdir(tmp_path) == ["mixed"]


def test_the_warnings_of_many_parts_are_few():
    with pytest.warns(UserWarning, match=r"^part \d$") as caught:
        list(Workers().map("", lambda word, at: warnings.warn(f"{word} {at}", stacklevel=1), "part", range(9)))
    assert len(caught) == 5


@pytest.fixture
def forking():
    start_fork_server()
    with dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}):
        yield


@pytest.mark.usefixtures("forking")
def test_own_workers_predict_as_one_process_does(labelled, tmp_path):
    predict = "predict", labelled[0] / "model", labelled[0] / "in", "--out"
    run(*predict, tmp_path / "alone")
    run(*predict, tmp_path / "shared", "--workers", 1)
    assert contents(tmp_path / "shared") == contents(tmp_path / "alone")


@pytest.mark.usefixtures("forking")
def test_a_cluster_gives_the_same_files_though_a_worker_dies(labelled, tmp_path):
    place, marker, threads = labelled[0], tmp_path / "killed", os.environ.get("MKL_NUM_THREADS")

    def plant_fault():
        from graphssl.workbench.cluster import output

        real = output._fingerprint

        def die_with_a_part_unfinished(path):
            if not marker.exists():
                marker.touch()
                os._exit(1)
            return real(path)

        output._fingerprint = die_with_a_part_unfinished

    def listening():
        family = [psutil.Process(), *psutil.Process().children(recursive=True)]
        return {each.laddr for process in family for each in process.net_connections() if each.status == "LISTEN"}

    before = listening()
    with local_cluster(2) as cluster, Client(cluster, set_as_default=False) as client:
        assert {address.ip for address in listening() - before} == {"127.0.0.1"}
        assert os.environ.get("MKL_NUM_THREADS") == threads
        client.run(plant_fault)
        more = "--probabilities", "--suggest", 5, "--suspects", "--scheduler", cluster.scheduler_address
        label(place / "in", *SMALL, *more, "--out", tmp_path / "out")
    assert marker.exists()
    assert contents(tmp_path / "out") == contents(place / "out")
