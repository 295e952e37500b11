"""Labels follow their rows."""

import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from graphssl.workbench.label_log import LabelLog
from graphssl.workbench.row_keys import RowKeys


def arrow(frame):
    return pa.Table.from_pandas(frame, preserve_index=False)


def give(log, table, labels, id=None):
    log.label(dict(zip(RowKeys(table, log, id).keys_to_label(labels), labels.values(), strict=True)))


def located(log, table, id=None):
    found, lost = RowKeys(table, log, id).locate(log.state())
    return {row: entry.label for row, entry in found.items()}, [log.state().entries[key].label for key in lost]


def follow(before, after, id=None):
    """Label each row with its position, and return the labels of the changed table and those that found no row."""
    log, before = LabelLog(None, "y"), pa.table(before)
    give(log, before, {row: row for row in range(len(before))}, id)
    return located(log, pa.table(after), id)


@pytest.fixture
def frame():
    rng, n = np.random.default_rng(0), 60
    return pd.DataFrame(
        {
            "ticket": np.arange(n) + 10**12,
            "size": rng.normal(size=n) * 10.0 ** rng.integers(-9, 12, n),
            "single": rng.random(n).astype(np.float32),
            "count": np.where(rng.random(n) < 0.2, np.nan, rng.integers(5, size=n)),
            "flag": rng.random(n) < 0.5,
            "day": pd.Timestamp("2024-01-05") + pd.to_timedelta(rng.integers(99, size=n), "D"),
            "time": pd.Timestamp("2024-01-05") + pd.to_timedelta(rng.integers(99, size=n) * 500, "ms"),
            "text": rng.choice(["a\nb", " padded ", "NA", "", "類", "7"], n),
        }
    )


@pytest.mark.parametrize("id", [None, "ticket"])
def test_labels_follow_a_sorted_grown_and_cut_table(frame, id):
    order = np.random.default_rng(1).permutation(np.arange(10, 60))
    found, lost = follow(arrow(frame[:40]), arrow(frame.iloc[order, ::-1]), id)
    assert found == {at: row for at, row in enumerate(order) if row < 40}
    assert lost == list(range(10))


@pytest.mark.parametrize("id", [None, "ticket"])
@pytest.mark.parametrize("types", [None, str])
@pytest.mark.parametrize("format", ["csv", "excel"])
def test_labels_follow_a_table_into_another_format(frame, format, types, id):
    file = io.BytesIO()
    getattr(frame, f"to_{format}")(file, index=False)
    saved = getattr(pd, f"read_{format}")(io.BytesIO(file.getvalue()), dtype=types)
    saved["text"] = saved["text"].astype("category")
    assert follow(arrow(frame), arrow(saved), id) == ({row: row for row in range(60)}, [])


def test_a_cell_is_hashed_alike_whatever_the_other_cells_hold():
    assert follow({"x": [1, 0, None]}, {"x": ["word", "1.0", "-0", "n/a", "1,5"]}) == ({1: 0, 2: 1, 3: 2}, [])


def test_rows_that_differ_are_told_apart():
    table = {"a": [1, 2, 0, None, 2**40, 2**40 + 1, 1, 1], "b": [2, 1, None, 0, 0, 0, 2, 2]}
    table["vector"] = [[]] * 6 + [[1.0, 2.0], [2.0, 1.0]]
    found, _ = follow(table, {name: cells[::-1] for name, cells in table.items()})
    assert found == {7 - row: row for row in range(8)}


def test_identical_rows_keep_their_own_labels():
    assert follow({"x": list("aba")}, {"x": list("baaa")}) == ({0: 1, 1: 0, 2: 2}, [])
    assert follow({"x": list("aba")}, {"x": list("ab")}) == ({0: 0, 1: 1}, [2])


def test_a_label_survives_the_removal_of_duplicates():
    log = LabelLog(None, "y")
    give(log, pa.table({"x": list("aaa")}), {1: "spam", 2: "spam"})
    assert located(log, pa.table({"x": ["a"]})) == ({0: "spam"}, [])


def test_an_id_outlives_changes_to_its_row_and_its_spelling():
    before = {"id": ["007", "100000", " 12 ", "5"], "x": list("abcd")}
    assert follow(before, {"id": [12.0, 7.0, 1e5], "x": list("efg")}, "id") == ({0: 2, 1: 0, 2: 1}, [3])


def test_long_ids_and_letter_case_are_exact():
    assert follow({"id": [2**62, 2**62 + 1]}, {"id": [str(2**62 + 1), "aB"]}, "id") == ({0: 1}, [0])
    assert follow({"id": ["aB", "Ab"]}, {"id": ["Ab"]}, "id") == ({0: 1}, [0])


def test_rows_with_empty_or_repeated_ids_are_known_by_content():
    before = {"id": ["a", "a", "", None, "007", "7"], "x": list("uvwxyz")}
    after = {"id": ["7", None, "a"], "x": list("zwv")}
    assert follow(before, after, "id") == ({0: 5, 1: 2, 2: 1}, [0, 3, 4])


def test_a_label_is_not_guessed_onto_an_id_that_is_now_repeated():
    assert follow({"id": ["a", "007"]}, {"id": ["a", "a", "7", "007"]}, "id") == ({3: 1}, [0])


def test_a_column_or_an_id_may_be_added_later():
    log, table = LabelLog(None, "y"), pa.table({"x": list("abc")})
    give(log, table, {0: "first", 1: "first"})
    table = table.append_column("id", pa.array([7, 8, 9]))
    give(log, table, {1: "second", 2: "second"}, "id")
    for id in None, "id":
        assert located(log, table.take([2, 1, 0]), id) == ({2: "first", 1: "second", 0: "second"}, [])


def test_a_column_that_was_removed_is_named():
    log = LabelLog(None, "y")
    give(log, pa.table({"x": [1], "z": [2]}), {0: "a"})
    keys = RowKeys(pa.table({"x": [1]}), log)
    found, lost = keys.locate(log.state())
    assert (found, keys.missing_columns(lost)) == ({}, ["z"])


def test_an_empty_table_has_no_rows_for_its_labels():
    assert follow({"x": ["a"]}, {"x": pa.array([], pa.string())}) == ({}, [0])
    assert follow({"x": pa.nulls(1)}, {"x": [""]}) == ({0: 0}, [])
