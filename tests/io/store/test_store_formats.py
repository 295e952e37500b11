"""Stores that released versions wrote must open whole."""

import json
import lzma
from pathlib import Path

import numpy as np
import pytest
from store_support import contents, fixture_graph, random_graph

from graphssl import GraphStore
from graphssl.io.store import schema
from graphssl.io.store.comparisons import ComparisonStore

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


def test_a_store_of_the_first_releases_commands_is_whole_before_and_after_its_upgrade(tmp_path):
    """That release ran `label` on two tables and `compare` on the second, and wrote what it read back as JSON."""

    def held():
        found = {"graphs": {}}
        for name in store.names():
            graph = store.load(name, labels=True)
            parts = {"graph": graph, "vs": graph.vs, "es": graph.es}
            found["graphs"][name] = {part: {a: of[a] for a in of.attributes()} for part, of in parts.items()}
            found["graphs"][name]["edges"] = list(map(list, graph.get_edgelist()))
        for table, key in {"Sample": "row", "Sample_1": "row", "Trial": "key", "Result": "key"}.items():
            rows = store.query(f"MATCH (n:{table}) RETURN n.* ORDER BY n.{key}")
            found[table] = json.loads(rows.to_json(orient="records"))
        return found, store.query("MATCH (f:StoreFormat) RETURN f.version")["f.version"].tolist()

    expected, written = json.loads(unpacked("format_1_commands.json")), unpacked("format_1_commands.db")
    (tmp_path / "old.db").write_bytes(written)
    store = GraphStore(tmp_path / "old.db")
    assert held() == (expected, [1])
    assert store.path.read_bytes() == written

    digest = store.query("MATCH (d:Dataset {sample_table: 'Sample'}) RETURN d.features_digest").iloc[0, 0]
    given, ids = ([row[column] for row in expected["Sample"]] for column in ("n.given", "n.id"))
    ComparisonStore(store, np.zeros((6, 1)), given, ids, digest)
    assert held() == (expected, [schema.FORMAT])
