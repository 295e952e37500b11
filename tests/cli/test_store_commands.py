import json
import re
from pathlib import Path

import igraph
import pytest
from cli_helpers import TRUTH, WINE, blobs, column, label, parse, refusal, run, save
from click.testing import CliRunner

from graphssl import GraphClassifier, GraphStore
from graphssl.cli import main

pytest.importorskip("ladybug")

CLASSES = "=1+1", "x'}) DETACH DELETE s; <b>"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    folder = tmp_path_factory.mktemp("store")
    label(save(folder / "table.csv", blobs(*CLASSES)), "--id", "id", "--store", folder / "s.db")
    return folder / "s.db"


def test_query_prints_csv_in_which_text_stays_text(store):
    cypher = "MATCH (s:Sample) WHERE s.id IN [$id, '020'] RETURN s.id AS id, s.predicted AS class, s ORDER BY id"
    rows = parse(run("query", store, cypher, "--param", "id=007").stdout)
    assert [row[:2] for row in rows] == [["id", "class"], ["007", "'=1+1"], ["020", CLASSES[1]]]
    assert json.loads(rows[1][2])["given"] is None
    assert run("query", store, "MATCH (s:Sample) WHERE s.row < 0 RETURN s.id").stdout == "s.id\n"
    assert run("query", store, "RETURN -1 AS a, [2] AS a").stdout == "a,a\n-1,[2]\n"
    assert column(parse(run("query", store).stdout), "edge_table") == ["knn"]


def test_a_missing_parameter_is_asked_for_by_its_flag(store):
    assert "Give it one with --param." in CliRunner().invoke(main, ["query", str(store), "RETURN $id"]).stderr


@pytest.mark.parametrize(("option", "name"), [("--store", "s.db"), ("--graphml", "g.graphml")])
def test_the_user_is_told_that_a_wide_tables_last_columns_are_left_out(tmp_path, option, name):
    header, *rows = blobs()
    wide = [[*header, *(f"p{at}" for at in range(200))]]
    wide += [[*row, *((number * at) % 7 for at in range(200))] for number, row in enumerate(rows)]
    result = label(save(tmp_path / "wide.csv", wide), option, tmp_path / name)
    assert "Warning: The store and GraphML get only the first 200 columns of" in result.stderr


def test_export_writes_the_stored_graph(store, tmp_path):
    run("export", store, "knn", tmp_path / "g.graphml")
    graph = igraph.Graph.Read_GraphML(str(tmp_path / "g.graphml"))
    assert graph.es["weight"] == GraphStore(store).load("knn").es["weight"]
    assert graph.vs["predicted"] == [CLASSES[name == "b"] for name in TRUTH]
    assert graph.vs[7]["name"] == "007"
    assert graph.vs["x"] == list(map(float, column(blobs(), "x")))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["query", "DB", "MATCH (s:Sample) DETACH DELETE s"], "read-only"),
        (["query", "DB", "MATCH (s:Sample {id: $id}) RETURN '$', s.row"], "no value for $id"),
        (["query", str(WINE), "RETURN 1"], "not a graphssl store"),
        (["export", "DB", "other", "OUT"], "Its graphs: 'knn'"),
        (["export", "DB", "knn", "DB"], "would overwrite"),
    ],
)
def test_refusals(store, tmp_path, arguments, message):
    before, paths = store.read_bytes(), {"DB": str(store), "OUT": str(tmp_path / "g.graphml")}
    result = CliRunner().invoke(main, [paths.get(text, text) for text in arguments], catch_exceptions=False)
    assert result.exit_code == 1
    assert message in result.stderr
    assert store.read_bytes() == before


def test_label_refuses_a_file_that_is_no_store_before_it_fits(tmp_path):
    other = save(tmp_path / "other.csv", "keep me")
    assert "not a graphssl store" in refusal(save(tmp_path / "t.csv", blobs()), "--store", other)
    assert other.read_text() == "keep me"


def test_label_reuses_only_what_matches(tmp_path, monkeypatch):
    monkeypatch.setattr("graphssl.io.store.keys._installed_version", lambda _: "1.0")  # for the lambda below
    fits, fit = [], GraphClassifier.fit
    monkeypatch.setattr(GraphClassifier, "fit", lambda *given, **named: fits.append(1) or fit(*given, **named))

    def printed(rows, *arguments):
        table = save(tmp_path / "t.csv", rows)
        return label(table, "--store", tmp_path / "s.db", "--suggest", "2", "--suspects", *arguments).stdout

    rows = blobs("007", "8.0")
    assert printed(rows) == printed(rows)
    assert len(fits) == 1
    printed(rows, "--solver-param", "tol=1e-7")
    rows[6][3] = "8.0"
    assert column(parse(printed(rows)), "predicted")[5] == "8.0"
    rows[24][1:3] = rows[1][1:3]
    assert column(parse(printed(rows)), "predicted")[23] == "007"
    assert len(fits) == 4
    assert GraphStore(tmp_path / "s.db").samples()["predicted"][23] == "007"


def test_the_documented_queries_run_after_label_and_compare(tmp_path):
    source = [WINE, "--target", "cultivar", "--id", "id", "--store", tmp_path / "wine.db"]
    run("label", *source)
    run("compare", *source, "--builders", "knn(n_neighbors=7)", "sknn", "--repeats", "1", "--folds", "2")
    store = GraphStore(tmp_path / "wine.db")
    assert set(store.graphs()["sample_table"]) == {"Sample"}
    page = (Path(__file__).parents[2] / "docs" / "guide" / "store.md").read_text(encoding="utf-8")
    queries = re.findall(r"```cypher\n(.*?)```", page, re.DOTALL)
    assert len(queries) == 5
    # The first release's manual showed these too.
    queries += [
        "MATCH (v:auto_vertex), (s:Sample) WHERE v.row = s.row RETURN s.id, v.predicted ORDER BY v.confidence LIMIT 10",
        "MATCH (a:Sample)-[e:knn_n_neighbors_7]->(b:Sample) WHERE NOT EXISTS { MATCH (a)-[:sknn]-(b) } "
        "RETURN a.row, b.row, a.predicted, b.predicted, e.distance",
    ]
    found = [store.query(cypher, {"id": store.samples()["id"][70]} if "$id" in cypher else {}) for cypher in queries]
    assert not any(rows.empty for rows in found)
    knn, sknn = (set(store.load(name).get_edgelist()) for name in ("knn(n_neighbors=7)", "sknn"))
    assert set(zip(found[-1]["a.row"], found[-1]["b.row"], strict=True)) == knn - sknn


def test_a_correction_is_noticed_in_a_table_that_came_from_the_store(store, tmp_path):
    result = label(store.with_name("table.csv"), "--id", "id", "--store", store)
    assert "Reused" in result.stderr
    rows = parse(result.stdout)
    assert GraphStore(store).samples()["confidence"].tolist() == list(map(float, column(rows, "confidence")))
    rows[5][4] = CLASSES[1]
    assert "changed in 1 row: 6." in refusal(save(tmp_path / "t.csv", rows), "--id", "id", "--store", store)
