"""A workbench whose table is exported over, edited and saved while labelling goes on."""

import pandas as pd
import pytest
from test_workbench import LABELS, QUICK, TRUTH, bench, command, read, save, table

import graphssl


@pytest.fixture
def path(tmp_path):
    return save(table(), tmp_path / "tickets.csv")


def type_in(path, **cells):
    frame = read(path).set_index("ticket").astype({"topic": object})
    frame.loc[list(cells), "topic"] = list(cells.values())
    save(frame.reset_index(), path)


def test_labels_that_were_exported_over_the_table_can_be_undone(path):
    work = bench(path)
    before = work.labels()
    for labels in ({"t50": "bill", "t0": "late"}, {"t50": "refund"}):
        work.label(labels)
        work.export(path)
    assert work.undo()
    assert work.labels()["t50"] == "bill"
    assert work.undo()
    assert bench(path).labels().equals(before)


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(("row", "first"), [(50, None), (51, "late")])
def test_a_row_is_labelled_again_after_its_exported_label_was_undone(path, row, first):
    work = triplets(path, "bill")
    work.label({52: "late"})
    work.label({row: first})
    work.export(path)
    work.undo()
    work.label({row: "refund"})
    assert work.labels()[row] == "refund"


def test_a_merge_that_the_table_has_taken_over_is_not_undone(path):
    work = bench(path)
    work.rename("bill", "late")
    work.export(path)
    with pytest.raises(ValueError, match="no longer has the old name"):
        work.undo()
    assert not work.history()["undone"].any()


def test_a_cell_that_is_typed_back_after_an_export_counts(path):
    work = bench(path)
    work.label({"t0": "late"})
    work.export(path)
    type_in(path, t0="bill")
    with pytest.warns(UserWarning, match="the table's counts"):
        assert work.labels()["t0"] == "bill"
    work.label({"t0": "late"})
    assert work.labels()["t0"] == "late"


def test_a_label_given_after_the_file_was_saved_is_the_later_one(path):
    work = bench(path)
    type_in(path, t50="bill")
    work.label({"t50": "late"})
    assert work.labels()["t50"] == "late"


def test_row_numbers_that_name_other_rows_now_are_refused_once(path):
    work = graphssl.Workbench(save(table().drop(columns="ticket"), path), "topic", **QUICK)
    [row] = work.suggest(1)
    save(read(path)[::-1], path)
    with pytest.raises(ValueError, match="have moved"):
        work.label({row: "bill"})
    work.label({2: "bill"})
    assert work.labels()[2] == "bill"


def test_a_rename_reaches_tags_that_were_typed_before_the_task_was_known(path):
    work = bench(save(table(0), path))
    work.label({"t0": "a;b", "t1": "a", "t2": "b;c", "t3": "c", "t4": "b", "t5": "a;c"})
    work.rename("b", "z")
    assert work.labels()[["t0", "t2", "t4"]].tolist() == ["a;z", "c;z", "z"]


def test_the_commands_audit_follows_one_that_the_log_has_ended(path):
    work = bench(path)
    work.draw_audit(20)
    work.end_audit()
    command(path, "--audit", 20, "--out", path)
    type_in(path, **TRUTH[read(path)["audit"].notna().to_numpy()])
    assert "among 20 random rows" in command(path).stderr


def test_a_mark_for_no_label_is_no_class(path):
    with pytest.raises(ValueError, match="give None"):
        bench(path).label({"t50": "?"})


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_an_export_does_not_overwrite_labels_that_were_typed_into_the_last_one(path, suffix):
    work, out = bench(path), path.with_name(f"out{suffix}")
    work.export(out)
    work.export(out)
    type_in(out, t50="bill")
    with pytest.raises(ValueError, match="typed into it"):
        work.export(out)


def test_the_store_credits_a_renamed_or_restored_label_to_whoever_gave_it(path):
    pytest.importorskip("ladybug")
    work = bench(path, store=path.with_name("graphs.db"))
    work.label({"t50": "invoice"}, by="first")
    work.rename("invoice", "bill", by="second")
    work.label({"t50": "late"}, by="second")
    work.undo()
    work.export(None)
    query = "MATCH (s:Source)-[l:LABELLED]->(r:Sample {id: 't50'}) RETURN s.name, l.label, l.why ORDER BY l.event"
    found = graphssl.GraphStore(path.with_name("graphs.db")).query(query)
    assert found.equals(
        pd.DataFrame(
            [
                ["first", "invoice", "chosen"],
                ["first", "bill", "rename"],
                ["second", "late", "chosen"],
                ["first", "bill", "undo"],
            ],
            columns=found.columns,
        )
    )


def test_an_audit_tests_the_model_that_a_restart_gives(path):
    numbers = LABELS["numbers"]
    work = graphssl.Workbench(save(table(20, numbers), path), "topic", id="ticket")
    work.label(numbers[work.suggest(3)])
    work.label(numbers[work.draw_audit(20)])
    assert graphssl.Workbench(path, "topic", id="ticket").results().equals(work.results())


@pytest.mark.parametrize("name", ["sugest", "audit"])
def test_an_unknown_column_is_named_beside_the_known_ones(path, name):
    with pytest.raises(TypeError, match=f"no option '{name}'. Use suggest, .*draw_audit"):
        bench(path).results(**{name: 5})


def test_fractions_stay_numbers_when_they_repeat(path):
    work = bench(save(table(0), path))
    for row, grade in enumerate([0.5, 1.5, 0.5, 1.5, 1.0]):
        work.label({f"t{row}": grade})
        assert work.snapshot(fit=False).data.task == "numbers"


def triplets(path, own=None):
    """A workbench on a table without ids whose rows 50, 51 and 52 are identical. The first has the label `own`."""
    frame = table().drop(columns="ticket")
    frame.loc[48:50, ["x", "y"]] = 4.0
    frame.loc[48, "topic"] = own
    return bench(save(frame, path), id=None)


def labels_of_triplets(path):
    rows = read(path).query("x == 4 and y == 4").index + 2
    return sorted(bench(path, id=None).labels().reindex(rows).dropna())


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("is_exported", [False, True])
@pytest.mark.parametrize(
    ("own", "labels", "expected"),
    [
        (None, {52: "late"}, ["late"]),
        (None, {51: "bill", 52: "late"}, ["bill", "late"]),
        ("bill", {50: "late"}, ["late"]),
        ("bill", {50: None}, []),
        ("bill", {52: "late"}, ["bill", "late"]),
        ("bill", {52: "bill"}, ["bill", "bill"]),
    ],
)
def test_reordering_identical_rows_neither_doubles_nor_loses_a_label(path, own, labels, expected, is_exported):
    work = triplets(path, own)
    work.label(labels)
    if is_exported:
        work.export(path)
    save(read(path)[::-1], path)
    assert labels_of_triplets(path) == expected
    work = bench(path, id=None)
    blank = next(row for row in (41, 42, 43) if row not in work.labels())
    work.label({blank: "refund"})
    assert work.labels()[blank] == "refund"
    assert labels_of_triplets(path) == [*expected, "refund"]
    work.undo()
    work.undo()
    assert labels_of_triplets(path) == ([own] if own else [])


def test_an_export_that_was_sorted_without_its_record_doubles_no_label(path):
    work = triplets(path)
    work.label({52: "late"})
    work.export(path)
    save(read(path)[["x", "y", "topic"]].sort_values("topic"), path)
    assert labels_of_triplets(path) == ["late"]


def test_deleting_an_identical_row_doubles_no_label(path):
    work = triplets(path)
    work.label({52: "late"})
    work.export(path)
    save(read(path).drop(index=48), path)
    assert labels_of_triplets(path) == ["late"]


def test_a_correction_typed_into_one_of_identical_rows_replaces_its_label(path):
    triplets(path).label({50: "late"})
    save(read(path).assign(topic=lambda rows: rows["topic"].mask(rows.index == 48, "bill")), path)
    with pytest.warns(UserWarning, match="the table's counts"):
        assert labels_of_triplets(path) == ["bill"]


@pytest.mark.parametrize(
    ("task", "other", "typed"), [("classes", "bill", "late"), ("numbers", 3, 1.5), ("tags", "bill", "bill;refund")]
)
def test_a_correction_in_predicted_blocks_until_the_row_has_that_label(path, task, other, typed):
    work = bench(save(table(18, LABELS[task]), path), solver="matern")
    work.export(path)
    save(read(path).assign(predicted=lambda rows: rows["predicted"].mask(rows.index == 50, typed)), path)
    work.label({"t50": other})
    with pytest.raises(ValueError, match=r"'predicted' of .* was changed in 1 row: 52"):
        work.results()
    work.label({"t50": typed})
    assert work.results().loc["t50", "predicted"] == typed
    assert command(path, "--solver", "matern").exit_code == 0


def test_a_second_workbench_knows_the_rows_of_an_audit_that_was_drawn_since(path):
    first, second = bench(path), bench(path)
    drawn = first.draw_audit(5)
    second.label(TRUTH[drawn[:1]])
    first.end_audit()
    second.label(TRUTH[drawn[1:2]])
    assert second.history()["why"].tolist() == ["audit", "chosen"]


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("task", LABELS)
@pytest.mark.parametrize("has_column", [False, True])
def test_a_file_to_learn_from_brings_the_labels_of_its_log(path, task, has_column):
    old = table(6, LABELS[task])[:45]
    other = save(old if has_column else old.drop(columns="topic"), path.with_name("old.csv"))
    bench(other, solver="matern").label(LABELS[task][:18])
    result = command(save(table(0)[45:], path), "--learn-from", other, "--solver", "matern")
    assert "old.csv: 45 rows, 18 of them labelled" in result.stderr
    save(table(18, LABELS[task])[:45], other).with_name("old.labels.sqlite").unlink()
    assert result.stdout == command(path, "--learn-from", other, "--solver", "matern").stdout


def test_the_renames_of_both_logs_reach_a_file_to_learn_from(path):
    other = save(table()[:45], path.with_name("old.csv"))
    bench(other).rename("bill", "billing")
    work = bench(save(table(0)[45:], path), learn_from=other)
    work.rename("late", "delay")
    assert set(work.results()["predicted"]) == {"billing", "delay", "refund"}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("task", ["classes", "tags"])
def test_a_rename_that_was_exported_over_the_table_can_be_undone(path, task):
    truth = LABELS[task]
    work = bench(save(table(18, truth), path), solver="matern")
    work.label(truth[work.draw_audit(30)])
    before = work.results(accept=0.7, probabilities=True)
    work.rename("bill", "billing")
    work.label({"t0": "late", "t2": "billing"})
    work.export(path)
    work.undo()
    assert work.labels()["t0"] == "billing"
    work.undo()
    for _ in range(2):
        pd.testing.assert_frame_equal(bench(path, solver="matern").results(accept=0.7, probabilities=True), before)
        work.export(path)
