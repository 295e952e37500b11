"""GML, Matrix Market, adjacency matrices, and tables that list only the labelled nodes."""

import sqlite3
from contextlib import closing

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from cli_helpers import column, loaded, parse, run, save
from scipy import io, sparse

import graphssl

NAMES = ["Zoë", "A & B", *(f"n{at}" for at in range(2, 10))]
NUMBERS = list(range(1, 11))
LABELS = ["a", "a", *[None] * 6, "b", "b"]
PLAIN = nx.to_numpy_array(nx.barbell_graph(5, 0))
WEIGHTED = PLAIN * np.add.outer(range(10), range(10)) / 4


def refusal(*arguments):
    with pytest.raises(ValueError, match=r"\w") as caught:
        loaded(*map(str, arguments))
    return str(caught.value)


def nodes(folder, ids, order=slice(None)):
    return save(folder / "nodes.csv", [["id", "class"], *list(zip(ids, LABELS, strict=True))[order]])


def matrix(data):
    graph, found = data.network.graph, np.zeros((10, 10))
    found[graph.source, graph.target] = found[graph.target, graph.source] = graph.edge_columns().get("weight", 1)
    return found


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (sparse.coo_array(PLAIN), {"field": "pattern", "symmetry": "symmetric"}),
        (sparse.coo_array(WEIGHTED), {"symmetry": "symmetric", "comment": "A network"}),
        (sparse.coo_array(WEIGHTED), {"symmetry": "general"}),
        (WEIGHTED, {}),
    ],
)
def test_matrix_market_numbers_its_nodes_from_one(tmp_path, values, options):
    io.mmwrite(tmp_path / "a.mtx", values, **options)
    expected, edges = sparse.coo_array(values).toarray(), ("--edges", str(tmp_path / "a.mtx"))
    data = loaded(nodes(tmp_path, NUMBERS, slice(None, None, -1)), *edges)
    np.testing.assert_allclose(matrix(data), expected[::-1, ::-1])
    assert data.network.directed is None
    data = loaded(nodes(tmp_path, NAMES), *edges)
    np.testing.assert_allclose(matrix(data), expected)
    assert any("in their order" in note for note in data.notes)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("10 9 1\n1 2 1\n", "must be square"),
        ("10 10 99999999999\n1 2 1\n", "cut short"),
        ("10 10 2\n1 2 1\n", "Cannot read"),
        ("10 10 1\n1 2 1,5\n", "the line '1 2 1,5'"),
        ("10 10 1\n1 2 -1\n", "The edge from '1' to '2'"),
        ("9 9 1\n1 2 1\n", "numbers its nodes from 1 to 9"),
    ],
)
def test_a_faulty_matrix_is_refused(tmp_path, body, message):
    edges = save(tmp_path / "a.mtx", f"%MatrixMarket matrix coordinate real general\n{body}")
    assert message in refusal(nodes(tmp_path, NUMBERS), "--edges", edges)


@pytest.mark.parametrize("ids", [NAMES, NUMBERS])
@pytest.mark.parametrize(
    "write",
    [
        lambda frame: frame.to_csv(),
        lambda frame: frame.iloc[::-1].to_csv(index_label="node"),
        lambda frame: frame.to_csv(index_label=False),
        lambda frame: frame.to_csv(index=False),
        lambda frame: frame.to_csv(header=False),
        lambda frame: frame.to_csv(sep=" ", header=False, index=False, float_format="%.18e"),
        lambda frame: frame.replace(0, np.nan).to_csv(sep=";", decimal=","),
    ],
)
def test_the_entries_of_an_adjacency_matrix_are_weights(tmp_path, ids, write):
    edges = save(tmp_path / "a.csv", write(pd.DataFrame(WEIGHTED, ids, ids)))
    np.testing.assert_allclose(matrix(loaded(nodes(tmp_path, ids), "--edges", str(edges))), WEIGHTED)


def test_a_matrix_keeps_its_directions_and_a_word_in_it_is_named(tmp_path):
    frame, table = pd.DataFrame(np.triu(WEIGHTED), NAMES, NAMES), nodes(tmp_path, NAMES)
    frame.to_excel(tmp_path / "a.xlsx")
    np.testing.assert_allclose(loaded(table, "--edges", str(tmp_path / "a.xlsx")).network.directed.toarray(), frame)
    edges = save(tmp_path / "a.csv", frame.to_csv().replace("0.25", "some"))
    assert "Row 2 of the matrix" in refusal(table, "--edges", edges)
    assert "'n22' in only one place" in refusal(table, "--edges", save(edges, frame.rename({"n2": "n22"}).to_csv()))


def by_networkx(path):
    graph = nx.relabel_nodes(nx.from_numpy_array(WEIGHTED), dict(enumerate(NAMES)))
    nx.set_node_attributes(graph, {name: each for name, each in zip(NAMES, LABELS, strict=True) if each}, "class")
    nx.write_gml(graph, path)


def by_igraph(path):
    graph = igraph.Graph.Weighted_Adjacency(WEIGHTED, mode="undirected")
    graph.vs["name"], graph.vs["class"] = NAMES, [each or "" for each in LABELS]
    graph.write_gml(str(path))


def like_gephi(path):
    text = 'graph\n[\n  Creator "Gephi"\n  directed 0\n'
    for name, each in zip(NAMES, LABELS, strict=True):
        text += f'  node\n  [\n    id "{name}"\n    label "x"\n    graphics\n    [\n      x -1.0E-4\n    ]\n'
        text += f'    class "{each}"\n  ]\n' if each else "  ]\n"
    for at, (i, j) in enumerate(np.argwhere(np.triu(WEIGHTED))):
        text += f'  edge\n  [\n    id e{at}\n    source "{NAMES[i]}"\n    target "{NAMES[j]}"\n'
        text += f"    value {WEIGHTED[i, j]}\n  ]\n"
    save(path, text + "]\n")


@pytest.mark.parametrize("write", [by_networkx, by_igraph, like_gephi])
def test_gml_is_a_table_of_nodes_or_a_file_of_edges(tmp_path, write):
    write(path := tmp_path / "a.gml")
    for data in (loaded(path), loaded(nodes(tmp_path, NAMES), "--edges", str(path))):
        assert (data.names, data.y.tolist(), data.X.shape[1]) == (NAMES, LABELS, 0)
        np.testing.assert_allclose(matrix(data), WEIGHTED)
    assert "is not valid GML" in refusal(save(path, path.read_bytes()[:-40]))


def test_the_lists_that_networkx_writes_to_gml_are_whole(tmp_path):
    graph = nx.path_graph(4)
    nx.set_node_attributes(graph, {0: ["é", "b"], 3: ["b"]}, "class")
    nx.set_node_attributes(graph, {at: [at / 2, 7.0 - at**2] for at in graph}, "place")
    nx.write_gml(graph, tmp_path / "a.gml")
    data = loaded(tmp_path / "a.gml")
    assert [each and set(each.split(";")) for each in data.y] == [{"é", "b"}, None, None, {"b"}]
    np.testing.assert_allclose(data.X, [[0, 7], [0.5, 6], [1, 3], [1.5, -2]])


PAIRS = [(NAMES[i], NAMES[j]) for i, j in np.argwhere(np.triu(PLAIN))]
KNOWN = [(name, each) for name, each in zip(NAMES, LABELS, strict=True) if each]


@pytest.mark.parametrize("header", [[("source", "target")], []])
def test_nodes_that_only_the_edges_name_are_unlabelled_rows(tmp_path, header):
    table = save(tmp_path / "nodes.csv", [("id", "class"), *KNOWN])
    # The first edge is between two nodes that the table lacks.
    edges = save(tmp_path / "edges.csv", [*header, *sorted(PAIRS, key=lambda pair: pair != ("n2", "n3"))])
    result = run("label", table, "--target", "class", "--edges", edges, "--solver", "harmonic", "--out", table)
    assert "Added 6 nodes" in result.stderr
    assert "Read 21 edges" in result.stderr
    written = parse(table.read_text())
    assert dict(zip(column(written, "id"), column(written, "predicted"), strict=True)) == dict(
        zip(NAMES, "aaaaabbbbb", strict=True)
    )


@pytest.mark.parametrize(
    "rows", [[("id", "class"), *KNOWN, ("n2", "")], [("id", "class", "age"), *((*row, 7) for row in KNOWN)]]
)
def test_a_table_with_features_or_blanks_must_list_every_node(tmp_path, rows):
    edges = save(tmp_path / "edges.csv", [("source", "target"), *PAIRS])
    assert "Every node needs a row" in refusal(save(tmp_path / "nodes.csv", rows), "--edges", edges)


def test_one_database_holds_the_nodes_and_the_edges(tmp_path):
    path = tmp_path / "a.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        pd.DataFrame(KNOWN, columns=["id", "class"]).to_sql("people", connection, index=False)
        pd.DataFrame({"note": ["x"]}).to_sql("notes", connection, index=False)
        pd.DataFrame(PAIRS, columns=["src", "dst"]).to_sql("ties", connection, index=False)
    work = graphssl.Workbench(path, target="class", edges=path, solver="harmonic")
    work.label({"n3": "a"})
    assert work.results()["predicted"][NAMES].tolist() == list("aaaaabbbbb")
