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


def test_a_rename_that_the_table_has_taken_over_is_not_undone(path):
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
