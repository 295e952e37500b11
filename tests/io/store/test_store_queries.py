"""A query reads the store and nothing else."""

import pytest

from graphssl.io.store import StoreError
from graphssl.io.store.cypher import checked_query


@pytest.mark.parametrize(
    "cypher",
    [
        "",
        "CHECKPOINT",
        "RETURN 1; CHECKPOINT",
        "/* MATCH */ CHECKPOINT",
        "PROFILE CHECKPOINT",
        "RETURN '\\''; X",
        "EXPLAIN LOGICAL COPY (RETURN 1) TO 'a.csv'",
        "EXPORT DATABASE 'a'",
        "ATTACH 'a.db' (DBTYPE lbug)",
        "INSTALL json",
        "LOAD FROM 'a.csv' RETURN *",
    ],
)
def test_only_one_query_is_let_through(cypher):
    with pytest.raises(StoreError, match="read-only"):
        checked_query(cypher)


@pytest.mark.parametrize(
    "cypher",
    [
        "WITH 1 AS a LOAD FROM 'a.csv' RETURN *",
        "WITH 1 AS a load/**/with headers (b INT64) from 'a.csv' RETURN *",
        "WITH 1 AS a WHERE a < 1e1LOAD\u180eFROM 'a.csv' RETURN *",
        "RETURN 1 UNION CALL read_csv_serial('a.csv') RETURN *",
        "WITH 1 AS call CALL `read_parquet` // why\n ('a.parquet') RETURN *",
        "CALL show_tables() CALL read_npy('a.npy') RETURN *",
        "CALL threads=1",
    ],
)
def test_clauses_that_reach_outside_the_store_are_refused(cypher):
    with pytest.raises(StoreError, match="the store and nothing else"):
        checked_query(cypher)


def test_a_comment_hides_nothing(store, tmp_path):
    kept = tmp_path / "keep.csv"
    kept.write_text("1\n2\n")
    for cypher in (
        f"/***/ RETURN */ COPY (RETURN 1) TO '{kept.as_posix()}'",
        f"WITH 1 AS a /***/ ' */ LOAD FROM \"{kept.as_posix()}\" RETURN * // '",
    ):
        with pytest.raises(StoreError, match="Parser exception"):
            store.query(cypher)
    assert kept.read_text() == "1\n2\n"


@pytest.mark.parametrize(
    ("cypher", "value"),
    [
        ("/** note **/ RETURN /***/ 1 // ; $x '", 1),
        ("RETURN 'LOAD FROM /* ; $x \\' CALL f() //';", "LOAD FROM /* ; $x ' CALL f() //"),
        ("WITH {call: 2} AS load WITH load WHERE load.call IN ([2]) RETURN load.call AS call ORDER BY call", 2),
        ("WITH 3 AS `LOAD FROM` RETURN `LOAD FROM`", 3),
        ("CALL Show_Tables() WHERE name = 'Result' RETURN type", "NODE"),
    ],
)
def test_keywords_are_free_in_text_names_and_comments(store, cypher, value):
    assert store.query(cypher).to_numpy().tolist() == [[value]]


def test_columns_of_one_name_are_all_kept(store):
    found = store.query("UNWIND [1, NULL] AS n RETURN n AS a, 'x' AS a")
    assert list(found.columns) == ["a", "a"]
    assert found.to_numpy().tolist() == [[1, "x"], [None, "x"]]


@pytest.mark.parametrize(
    ("cypher", "parameters", "cause"),
    [
        ("RETURN '\udcff'", None, "query is not UTF-8"),
        ("RETURN $a", {"a": ["\udcff"]}, "parameter is not UTF-8"),
        (r"RETURN '\ud800' AS a", None, "gives text that is not UTF-8"),
        ("RETURN $a", {"b": 1}, r"no value for \$a. Give it one with parameters=\.$"),
        ("RETURN 'a", None, "never closed"),
        ("RETURN 1 /*", None, "never closed"),
        ('RETURN "to_json($a)"', {"a": "[]"}, "cannot hold to_json"),
    ],
)
def test_a_broken_query_names_the_cause(store, cypher, parameters, cause):
    with pytest.raises(StoreError, match=cause):
        store.query(cypher, parameters)
