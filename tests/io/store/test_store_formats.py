"""Stores that released versions wrote must open whole."""

import io
import json
import lzma
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from store_support import contents, fixture_graph, random_graph, rows

from graphssl import GraphStore
from graphssl.cli import main
from graphssl.io.store import schema

pytest.importorskip("ladybug")


def unpacked(name):
    return lzma.decompress(Path(__file__).with_name(f"{name}.xz").read_bytes())


@pytest.mark.parametrize("version", range(1, schema.FORMAT + 1))
def test_a_released_format_opens_whole_and_takes_new_graphs(tmp_path, version):
    written = unpacked(f"format_{version}.db")
    (tmp_path / "old.db").write_bytes(written)
    store = GraphStore(tmp_path / "old.db")

    assert store.names() == ["it's odd", "knn"] + ["numbers", "tags"] * (version >= 2)
    if version >= 2:
        numbers, tags = store.load("numbers", labels=True).vs, store.load("tags", labels=True).vs
        assert (numbers["given"], numbers["high"]) == ([0.1, None, None, -1, None, None], [0.1, 3, 4, -1, 6, 7])
        assert tags["predicted"] == ["a;b", "a", "b", "no tags", "a", "a"]
    knn = store.load("knn", labels=True)
    assert knn.get_edgelist() == [(0, 1), (0, 2), (1, 2), (3, 4), (3, 5), (4, 5)]
    assert knn.es["distance"] == [1, 3, 2, 1, 3, 2]
    assert knn.vs["name"] == ["001", "002", "003", "004", "005", "006"]
    assert knn.vs["given"] == ["a", "a", None, "b", "b", None]
    assert (knn.vs["predicted"], knn.vs["confidence"]) == (list("aaabbb"), [1, 1, 0.75, 1, 1, 0.5])
    assert store.results()[["task", "builder", "error", "edges"]].values.tolist() == [["classes", "knn", 0, 6]]
    near = store.query("MATCH (:Sample {id: '003'})-[:knn]-(b:Sample) RETURN b.id AS id ORDER BY id")
    assert near["id"].tolist() == ["001", "002"]
    assert store.path.read_bytes() == written

    store.save("new", random_graph(0))
    assert contents(store.load("it's odd")) == contents(fixture_graph())


def held(store, expected):
    """What the store gives now for each part of what a release read back from it, and wrote as JSON."""
    found = {"graphs": {}}
    for name in expected["graphs"]:
        graph = store.load(name, labels=True)
        parts = {"graph": graph, "vs": graph.vs, "es": graph.es}
        found["graphs"][name] = {part: {a: of[a] for a in of.attributes()} for part, of in parts.items()}
        found["graphs"][name]["edges"] = list(map(list, graph.get_edgelist()))
    for table in expected.keys() - {"graphs"}:
        nodes = store.query(f"MATCH (n:{table}) RETURN n.* ORDER BY n.{'row' if 'Sample' in table else 'key'}")
        found[table] = json.loads(nodes.to_json(orient="records"))
    return found


def opened(folder, version):
    (folder / "old.db").write_bytes(unpacked(f"format_{version}_commands.db"))
    return GraphStore(folder / "old.db"), json.loads(unpacked(f"format_{version}_commands.json"))


@pytest.mark.parametrize("version", [1, 2])
def test_a_store_of_a_releases_commands_is_whole_before_and_after_its_migration(tmp_path, version):
    """Both hold runs of `label` and `compare`. The second has an audit under way, and graphs with reserved names."""
    store, expected = opened(tmp_path, version)
    expected.pop("table", None)
    assert held(store, expected) == expected
    assert store.path.read_bytes() == unpacked(f"format_{version}_commands.db")

    store.save("new", random_graph(0))
    assert held(store, expected) == expected
    assert rows(store, "MATCH (f:StoreFormat) RETURN f.version") == [[schema.FORMAT]]
    given = [[row["n.row"], row["n.given"]] for row in expected["Sample"] if row["n.given"]]
    assert rows(store, "MATCH (:Source)-[l:LABELLED]->(s:Sample) RETURN s.row, l.label ORDER BY s.row") == given


@pytest.mark.parametrize("is_same", [True, False])
def test_the_command_knows_the_rows_of_an_older_store(tmp_path, is_same):
    """The table has no ids, and has dates, which format 2 left out of its hash of the features."""
    store, expected = opened(tmp_path, 2)
    table = pd.read_csv(io.StringIO(expected["table"]), dtype=str)
    if is_same:
        table.loc[0, "class"] = "b"
    else:
        table = table[["x", "y", "seen", "class"]][::-1]
    table.to_csv(tmp_path / "t.csv", index=False)
    arguments = f"label {tmp_path / 't.csv'} --target class --builder knn --solver harmonic --store {store.path}"
    assert CliRunner().invoke(main, arguments.split(), catch_exceptions=False).exit_code == 0

    assert (set(store.graphs()["sample_table"]) == {"Sample"}) == is_same
    assert rows(store, "MATCH (e:LabelEvent {source: 'earlier run'}) RETURN count(*)") == [[14]]
    if is_same:
        first = "MATCH (o:Source)-[l:LABELLED]->(:Sample {row: 0}) RETURN o.name, l.label ORDER BY l.event"
        assert rows(store, first) == [["earlier run", "a"], ["t.csv", "b"]]
        assert rows(store, "MATCH (e:LabelEvent) RETURN count(*)") == [[15]]
