"""A workbench as a Python caller uses it."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import graphssl
from graphssl.cli import main

QUICK = {"builder": "knn", "solver": "harmonic"}
GROUP = np.arange(90) % 3
IDS = [f"t{row}" for row in range(90)]
TRUTH = pd.Series(np.array(["bill", "late", "refund"])[GROUP], IDS)
POINTS = (np.random.default_rng(0).normal(size=(90, 2)) + 9 * np.c_[GROUP, GROUP % 2]).round(2)
TAGS = TRUTH.replace({"late": "bill;late", "refund": "late;refund"})
LABELS = {"classes": TRUTH, "numbers": pd.Series(POINTS[:, 0] * 3, IDS).round(1), "tags": TAGS}


def table(n_labels=9, labels=TRUTH):
    topic = labels.where(np.arange(90) < n_labels).to_numpy()
    return pd.DataFrame({"ticket": IDS, "x": POINTS[:, 0], "y": POINTS[:, 1], "topic": topic})


def save(frame, path):
    {".csv": frame.to_csv, ".xlsx": frame.to_excel, ".parquet": frame.to_parquet}[path.suffix](path, index=False)
    return path


def read(path):
    return {".csv": pd.read_csv, ".xlsx": pd.read_excel, ".parquet": pd.read_parquet}[path.suffix](path)


def bench(source, **options):
    return graphssl.Workbench(source, **{"target": "topic", "id": "ticket"} | QUICK | options)


def command(path, *options):
    arguments = ["label", path, "--target", "topic", "--id", "ticket", "--builder", "knn", "--solver", "harmonic"]
    return CliRunner().invoke(main, list(map(str, [*arguments, *options])), catch_exceptions=False)


@pytest.fixture
def path(tmp_path):
    return save(table(), tmp_path / "tickets.csv")


def test_labels_are_kept_beside_the_table_which_stays_as_it_was(path):
    before, work = path.read_bytes(), bench(path)
    assert work.results()["predicted"].tolist() == TRUTH.tolist()
    assert list(path.parent.iterdir()) == [path]
    work.label({"t17": "other", "t0": None}, by="first")
    assert bench(path).labels().to_dict() == TRUTH[1:9].to_dict() | {"t17": "other"}
    assert work.results().loc["t17"].tolist() == ["other", 1]
    assert path.read_bytes() == before
    assert work.undo()
    assert not work.undo()
    assert work.labels().to_dict() == TRUTH[:9].to_dict()
    assert work.history()[["action", "id", "by", "undone"]].to_numpy().tolist() == [
        ["label", "t17", "first", True],
        ["label", "t0", "first", True],
        ["undo", None, None, False],
    ]


def test_the_command_writes_what_export_does_and_leaves_no_log(path):
    outs = [path.with_name("command.csv"), path.with_name("python.csv")]
    command(path, "--out", outs[0])
    assert set(path.parent.iterdir()) == {path, outs[0]}
    bench(path).label({"t30": "other"})
    assert "Took 1 label from" in command(path, "--out", outs[0], "--suggest", 2).stderr
    bench(path).export(outs[1], suggest=2)
    assert outs[0].read_bytes() == outs[1].read_bytes()
    assert read(outs[0])["topic"][30] == "other"


def test_compare_reads_the_log_too(path):
    bench(path).label(TRUTH[9:15])
    arguments = ["compare", str(path), "--target", "topic", "--builders", "knn", "--repeats", "1"]
    assert "15 of them labelled" in CliRunner().invoke(main, arguments).stderr


def test_threads_label_and_read_at_once(path):
    work = bench(path)

    def step(row):
        work.label({row: TRUTH[row]})
        return work.results().loc[row, "confidence"]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(step, IDS[20:32])) == [1] * 12


def test_the_store_gets_each_label_with_its_source(path):
    pytest.importorskip("ladybug")
    work = bench(path, store=path.with_suffix(".db"))
    work.label({"t40": "late"}, by="reviewer")
    work.export(None)
    found = graphssl.GraphStore(path.with_suffix(".db")).query(
        "MATCH ({name: 'reviewer'})-[l]->() RETURN l.label, l.why"
    )
    assert found.to_numpy().tolist() == [["late", "chosen"]]


def test_a_new_label_costs_an_update_and_leaves_the_last_snapshot_alone(path, monkeypatch):
    work = bench(path)
    first = work.snapshot()
    before = first.results()
    monkeypatch.setattr(graphssl.GraphClassifier, "fit", None)
    work.label(dict.fromkeys(["t0", "t3", "t6"], "new"))
    assert set(work.results()["predicted"][GROUP == 0]) == {"new"}
    pd.testing.assert_frame_equal(first.results(), before)


def test_readers_use_the_last_snapshot_while_the_next_is_computed(path, monkeypatch):
    work, update = bench(path), graphssl.GraphClassifier.update
    first, has_begun, may_end = work.snapshot(), threading.Event(), threading.Event()

    def slow(*arguments, **options):
        has_begun.set()
        assert may_end.wait(60)
        return update(*arguments, **options)

    monkeypatch.setattr(graphssl.GraphClassifier, "update", slow)
    work.label({"t20": "refund"})
    assert work.snapshot(wait=False) is first
    assert has_begun.wait(60)
    work.label({"t21": "bill"})
    assert work.snapshot(wait=False) is first
    assert len(work.labels()) == 11
    may_end.set()
    assert work.snapshot().version == 2


@pytest.mark.parametrize("task", LABELS)
@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_it_starts_from_no_labels_and_exports_over_the_table(tmp_path, task, suffix):
    path, truth = save(table().drop(columns="topic"), tmp_path / f"a{suffix}"), LABELS[task]
    work = bench(path, solver="matern")
    assert work.results()["predicted"].isna().all()
    given = {}
    for _ in range(2):
        new = truth[work.suggest(9)].to_dict()
        work.label(new)
        work.export(path)
        given |= new
        assert read(path).set_index("ticket")["topic"].dropna().to_dict() == given
    assert work.labels().to_dict() == given
    assert f"Task: {task}" in work.summary()
    assert work.results()["predicted"].notna().all()


def test_tags_in_a_column_each_are_written_to_their_columns(tmp_path):
    marks = pd.get_dummies(TRUTH, dtype=float).reset_index(drop=True)[:9]
    path = save(table().drop(columns="topic").join(marks), tmp_path / "a.csv")
    work = bench(path, target=list(marks), solver="matern")
    work.label({"t50": ["late", "bill"]})
    work.export(path)
    assert read(path).loc[50, list(marks)].tolist() == [1, 1, 0]


def test_the_history_says_why_each_row_was_shown(path):
    work = bench(path)
    work.label(TRUTH[9:40].to_dict() | {"t12": "late"})
    suggested, audited = work.suggest(1)[0], work.draw_audit(1)[0]
    assert work.suspects().index.tolist() == ["t12"]
    work.label(TRUTH[[suggested, audited, "t12", "t1"]])
    assert work.history()["why"].tolist()[-4:] == ["suggested", "audit", "suspect", "chosen"]


@pytest.mark.parametrize("id", ["ticket", None])
def test_labels_follow_their_rows(path, id):
    bench(path, id=id).label({"t40": "a", "t41": "b"})
    save(table().drop(index=41)[::-1], path)
    work = bench(path, id=id)
    assert work.labels().to_dict() == TRUTH[:9].to_dict() | {"t40": "a"}
    assert "Found no row for 1 label" in work.summary()


def test_where_the_table_and_the_log_disagree_the_later_counts_and_the_other_is_named(path):
    work = bench(path)
    work.label({"t0": "late", "t40": "late"})
    assert "The log corrects topic in 1 row: 2." in work.summary()
    save(table().assign(topic=lambda rows: rows["topic"].mask(rows.index == 40, "refund")), path)
    with pytest.warns(UserWarning, match=r"The log has: row 42 \('late'\)"):
        assert work.labels()[["t0", "t40"]].tolist() == ["late", "refund"]
    work.label({"t40": "late"})
    assert bench(path).labels()["t40"] == "late"


def test_a_cell_emptied_after_an_export_is_named(path):
    work = bench(path)
    work.label({"t40": "late"})
    work.export(path)
    save(read(path).assign(topic=lambda rows: rows["topic"].mask(rows.index == 40)), path)
    with pytest.warns(UserWarning, match="emptied in 1 row, but the log's label still counts: 42"):
        assert work.labels()["t40"] == "late"


def test_a_correction_after_a_rename_counts(path):
    work = bench(path)
    work.rename("bill", "billing")
    work.label({"t0": "late", "t3": "bill"})
    assert work.labels()[["t0", "t3", "t6"]].tolist() == ["late", "bill", "billing"]


def test_an_old_export_does_not_overrule_a_later_label(path):
    work = bench(path)
    work.label({"t40": "late"})
    work.export(path.with_suffix(".xlsx"))
    work.label({"t40": "refund"})
    assert bench(path.with_suffix(".xlsx")).labels()["t40"] == "refund"


def test_a_rename_merges_can_be_undone_and_is_not_repeated_after_an_export(path):
    work = bench(path)
    work.label({"t30": "bill"})
    work.rename("bill", "late")
    assert list(work.results(probabilities=True))[2:] == ["probability_late", "probability_refund"]
    work.undo()
    for old, new in ("bill", "swap"), ("late", "bill"), ("swap", "late"):
        work.rename(old, new)
    expected = TRUTH.replace({"bill": "late", "late": "bill"})
    for _ in range(2):
        work.export(path)
        assert bench(path).results()["predicted"].tolist() == expected.tolist()


@pytest.mark.parametrize("task", LABELS)
def test_an_audit_is_blind_and_survives_a_restart_and_a_rename(tmp_path, task):
    truth, out = LABELS[task], tmp_path / "out.csv"
    path, tolerance = save(table(18, truth), tmp_path / "a.csv"), 12 if task == "numbers" else None
    drawn = bench(path, solver="matern").draw_audit(40)
    work = bench(path, solver="matern")
    assert work.results()["predicted"].isna().to_numpy().tolist() == truth.index.isin(drawn).tolist()
    with pytest.raises(ValueError, match="stays hidden"):
        work.explain(drawn[0])
    work.label(truth[drawn])
    if task != "numbers":
        work.rename("bill", "billing")
    accepted = work.results(accept=0.7, tolerance=tolerance)["accepted"]
    assert accepted.sum() > 20
    work.export(out)
    assert bench(out, solver="matern").results(accept=0.7, tolerance=tolerance)["accepted"].equals(accepted)
    assert set(work.explain(accepted.idxmax())["labeled_id"]) <= set(IDS[:18])
    work.end_audit()
    assert "audit" not in work.results()


@pytest.mark.parametrize("index", ["ticket", None])
def test_a_dataframe_is_known_by_its_index(tmp_path, index):
    frame = table().set_index("ticket") if index else table().drop(columns="ticket")[::-1]
    row, log = frame.index[40], tmp_path / "labels.sqlite"
    bench(frame, id=None, log=log).label({row: "other"})
    work = bench(frame.sort_values("x"), id=None, log=log)
    assert work.results().loc[row, "predicted"] == "other"
    assert "other" not in set(frame["topic"])


@pytest.mark.parametrize(
    ("labels", "cause"),
    [({"t900": "bill"}, "no row with the id 't900'"), ({"t20": "Bill"}, "case='merge'"), ({"t20": ["a"]}, "one class")],
)
def test_a_bad_label_is_refused_with_all_of_its_call(path, labels, cause):
    work = bench(path)
    with pytest.raises(ValueError, match=cause):
        work.label({"t21": "bill"} | labels)
    assert work.history().empty


def test_each_face_spells_options_in_its_own_way(tmp_path):
    path = save(table().assign(x=["1"] * 80 + ["oops"] + list(map(str, range(9)))), tmp_path / "a.csv")
    with pytest.raises(ValueError, match="ignore=") as caught:
        bench(path)
    assert "--" not in str(caught.value)
    assert "--ignore 'x'" in command(path).stderr


@pytest.mark.parametrize("differs", ["id", "features"])
def test_files_to_learn_from_that_disagree_are_named(tmp_path, differs):
    other = table()[:9].assign(topic=["late", *TRUTH[1:9]])
    other = other.assign(ticket=other["ticket"] + "b") if differs == "id" else other.assign(x=other["x"] + 0.01)
    files = save(table()[:9], tmp_path / "a.csv"), save(other, tmp_path / "b.csv")
    with pytest.warns(UserWarning, match=r"1 row that.* row 2 of .*a.csv.* is 'bill' but row 2 of .*b.csv.* is 'late'"):
        bench(table()[9:], learn_from=files)


def test_listing_rows_does_no_work_that_is_dropped(path, monkeypatch):
    work, suspects, calls = bench(path), graphssl.GraphClassifier.suspects, []
    monkeypatch.setattr(graphssl.GraphClassifier, "to_frame", None)
    monkeypatch.setattr(graphssl.GraphClassifier, "suspects", lambda self: calls.append(self) or suspects(self))
    assert len(work.suggest(2)) == 2
    work.suspects()
    assert len(calls) == 1
