"""A run's rows, their own columns, and the history of their labels."""

import datetime
from decimal import Decimal

import igraph
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from store_support import HOSTILE, contents, random_graph, rows, state

from graphssl.io.store.comparisons import ComparisonStore
from graphssl.io.store.state import save_state


def labels(store, what="s.x, l.label, l.current"):
    return rows(store, f"MATCH (o:Source)-[l:LABELLED]->(s:Sample) RETURN {what} ORDER BY s.x, l.event")


def test_changed_and_removed_labels_stay_as_history_and_other_graphs_stay_attached(store):
    store.save("mine", random_graph(0, vertices=4, edges=6))
    save_state(store, state(["a", "b", "a", None]))
    for _ in range(2):
        save_state(store, state(["a", HOSTILE[3], None, "b"], source="second.csv"))
    assert labels(store, "s.x, o.name, l.label, l.current") == [
        [0, "table.csv", "a", True],
        [1, "table.csv", "b", False],
        [1, "second.csv", HOSTILE[3], True],
        [2, "table.csv", "a", False],
        [2, "second.csv", None, False],
        [3, "second.csv", "b", True],
    ]
    assert store.graphs()[["name", "sample_table"]].values.tolist() == [["chain", "Sample"], ["mine", "Sample"]]
    assert contents(store.load("mine")) == contents(random_graph(0, vertices=4, edges=6))


@pytest.mark.parametrize("has_ids", [True, False])
def test_rows_keep_their_history_when_the_table_is_sorted_cut_and_grown(store, has_ids):
    def save(xs, given, **more):
        ids = [f"r{x}" for x in xs] if has_ids else None
        save_state(store, state([given.get(x) for x in xs], ids=ids, columns={"x": xs} | more))

    save([0, 1, 2], {0: "a", 1: "b", 2: "a"})
    save([5.5, 2, 1], {2: "b", 1: "b"})
    assert labels(store) == [[1, "b", True], [2, "a", False], [2, "b", True]]
    assert rows(store, "MATCH (e:LabelEvent) WHERE e.row < 0 RETURN e.label") == [["a"]]
    save([1, 0, 2], {0: "c", 1: "b", 2: "b"})
    save([2, 1, 0], {0: "c", 1: "b", 2: "b"}, note=["new", "column", None])
    assert labels(store) == [[0, "a", False], [0, "c", True], [1, "b", True], [2, "a", False], [2, "b", True]]


def test_an_id_outweighs_content_and_identical_rows_are_told_apart_by_their_labels(store):
    save_state(store, state(["a", "b"], ids=["p", "q"], columns={"id": ["p", "q"], "x": [0, 1]}))
    save_state(store, state(["a", None], ids=["p", "r"], columns={"id": ["p", "r"], "x": [7, 1]}))
    assert labels(store) == [[7, "a", True]]
    save_state(store, state(["a", None, "b"], columns={"x": [3, 3, 3]}))
    save_state(store, state([None, "b", "a", None], columns={"x": [3, 3, 3, 3]}))
    assert labels(store, "s.row, l.label") == [[2, "a"], [1, "b"]]


def test_the_log_is_appended_once_even_if_it_is_begun_anew(store):
    def log(day, *events):
        frame = pd.DataFrame(events, columns=["event", "row", "label", "by", "why"])
        return frame.assign(time=pd.Timestamp(f"2026-01-{day} 10:00:00.123456", tz="UTC"))

    first = [(1, 0, "a", "reviewer", "audit"), (1, 1, "b", "reviewer", None), (2, -1, "a", "script", None)]
    save_state(store, state(["a", "b", "b"], history=log(10, *first)))
    first[2] = (2, 3, "a", "script", None)
    save_state(store, state(["a", None, "b", "a"], history=log(10, *first, (3, 1, None, "script", None))))
    save_state(store, state(["c", None, "b", "a"], history=log(11, (1, 0, "c", "reviewer", "suggested"))))
    save_state(store, state(["c", None, "b", "a"], history=log(12)))
    assert labels(store, "s.x, o.name, l.label, l.why") == [
        [0, "reviewer", "a", "audit"],
        [0, "reviewer", "c", "suggested"],
        [1, "reviewer", "b", None],
        [1, "script", None, None],
        [2, "table.csv", "b", None],
        [3, "script", "a", None],
    ]
    assert labels(store, "l.time")[0] == [pd.Timestamp("2026-01-10 10:00:00.123456")]


def test_the_same_rows_take_each_task_in_turn(store):
    store.save("plain", igraph.Graph(3, [(0, 1)]))
    save_state(store, state([0.1 + 0.2, None, -1], "numbers", predicted=np.array([9, 10, np.nan])))
    assert rows(store, "MATCH (s:Sample) RETURN avg(s.predicted), max(s.high - s.low)") == [[9.5, 9]]
    assert list(store.samples()) == ["row", "id", "given", "predicted", "low", "high", "reached"]

    save_state(store, state(["no tags", None, {"it's, b", "a"}], "tags", predicted=["no tags", "ab;図", ("b", "a")]))
    assert rows(store, "MATCH (:Source)-[l:LABELLED]->(s:Sample) WHERE 'a' IN l.label RETURN s.row") == [[2]]
    assert store.samples()["given"].tolist() == [[], None, ["a", "it's, b"]]
    assert store.load("plain", labels=True).vs["predicted"] == ["no tags", "ab;図", "a;b"]

    save_state(store, state([0.1 + 0.2, None, 2], "numbers"))
    assert labels(store) == [[0, 0.1 + 0.2, True], [2, -1, False], [2, 2, True]]


def test_own_columns_keep_their_values_under_names_that_can_be_typed(store):
    columns = {
        "given": pa.chunked_array([[], ["a\0b"], [HOSTILE[4]]], pa.string()),
        "Größe (m²)": pa.array([1.5, np.nan], pa.float32()),
        "価格": [Decimal("1.25"), None],
        HOSTILE[4]: pa.array([2**63, 1], pa.uint64()),
        "": pa.array(["u", "u"]).dictionary_encode(),
        "day": [datetime.date(2026, 1, 2), None],
        "Day": [True, None],
        "vector": [[1.0], [2.0]],
    }
    save_state(store, state(["a", "b"], columns=columns))
    wanted = "s.given, s.given_input, s.`Größe_m²`, s.価格, s.DROP_TABLE_Sample, s.`column`, s.day, s.Day_input"
    assert rows(store, f"MATCH (s:Sample) RETURN {wanted} ORDER BY s.row") == [
        ["a", "a\0b", 1.5, 1.25, str(2**63), "u", "2026-01-02", True],
        ["b", HOSTILE[4], None, None, "1", "u", None, None],
    ]
    assert list(store.columns("chain")) == list(columns)[:-1]


def test_compare_keeps_the_columns_and_clears_predictions_only_for_new_labels(store):
    def compare(given):
        ComparisonStore(store, np.eye(3), given, [1, 2, 3], "digest").save_graph("other", igraph.Graph(3), None)
        return rows(store, "MATCH (s:Sample) RETURN count(s.x), count(s.given), count(s.predicted)")

    save_state(store, state(["a", "b", None], data_digest="digest"))
    assert compare(["a", None, None]) == [[3, 2, 3]]
    assert compare(["a", "b", "b"]) == [[3, 3, 0]]
    assert labels(store, "o.name") == [["table.csv"], ["table.csv"], ["compare"]]
    assert set(store.graphs()["sample_table"]) == {"Sample"}
