"""How a file of edges is read, and how its ids are matched with the rows."""

import gzip

import networkx as nx
import numpy as np
import openpyxl
import pandas as pd
import pytest
from cli_helpers import loaded, save

from graphssl.graph.network import read_network
from graphssl.io.tables import delimited

WEIGHTED, PLAIN = [[0, 2.5, 0], [2.5, 0, 1], [0, 1, 0]], [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
FRAME = pd.DataFrame({"weight": [2.5, None], "src": [7.0, 8.0], "dst": [8, 9]})


@pytest.fixture
def read(tmp_path):
    def read(edges, *options, ids=("7", "8", "9"), name="edges.csv"):
        nodes = save(tmp_path / "nodes.csv", [["id", "class"], *zip(ids, ["a", "", "b"], strict=True)])
        path = tmp_path / name if edges is None else save(tmp_path / name, edges)
        return loaded(nodes, "--edges", str(path), *options)

    return read


def weights(data):
    return data.network.graph.adjacency.toarray().tolist()


@pytest.mark.parametrize(
    "text",
    [
        "Source,Target,Type,Id,Label,timeset,Weight\n7,8,Undirected,0,,,2.5\n8,9,Undirected,1,,,1.0\n",
        "SUID,interaction,name,selected,weight\n8,binds (a),7 (binds (a)) 8,false,2.5\n9,pp,8 (pp) 9,false,1\n",
        "\ufeffMy ties\r\n\r\nTo;From;Strength\r\n8;7;2,5\r\n\r\n9;8;\r\n",
        "# Nodes: 3, Edges: 2\n# FromNodeId\tToNodeId\tWeight\n7\t8\t2.5\n# it's \"quoted\n8\t9\t1\n",
        "% sym weighted\n% 2 3 3\n 7  8 2.5 \n 8  9\n",
        "8 9\n7 8 2.5\n7 7 1\n",
        "#weight,node1,node2\n2.5,7,8\n1,8,9\n",
        "7 8 {'color': 'red', 'weight': np.float64(2.5)}\n8 9 {}\n",
        "7.000000e+00 8.000000e+00 2.5e+00\n8.000000e+00 9.000000e+00 1e+00\n",
        '"citing" "cited" "weight"\n"1" 7 8 2.5\n"2" 8 9 NA\n',
        ",person,friend,value\n0,7,8,2.5\n1,8,9,1\n",
        "from,to,who,whom,count\n2001,2003,7,8,2.5\n2002,2004,8,9,1\n",
        "7,8,1\n7,8,1.5\n8,7,2\n9,8,1\n9,9,4\n",
    ],
)
def test_weighted_edges_are_read_as_programs_write_them(read, text):
    assert weights(read(text)) == WEIGHTED


@pytest.mark.parametrize("text", ["7\t8\n8\t9\n", "V1,V2\n7,8\n8,9\n", ",0,1\n0,7,8\n1,8,9\n", "7 pp 8\n8 pp 9\n"])
def test_the_first_row_is_an_edge_only_if_it_holds_ids(read, text):
    assert weights(read(text)) == PLAIN


@pytest.mark.parametrize(
    "text",
    [
        "Weight,ToNodeId,FromNodeId\n2.5,8,7\n,9,8\n",
        "cites,cited,weight\n7,8,2.5\n8,9,1\n",
        "edge_id,u,v,weight\n7,7,8,2.5\n8,8,9,1\n",
        ",u,v,weight\n0,7,8,2.5\n1,8,9,1\n",
        "ｓｏｕｒｃｅ,year,ｔａｒｇｅｔ,weight\n7,2001,8,2.5\n8,2001,9,1\n",
    ],
)
def test_a_file_and_its_data_frame_give_the_same_network(read, tmp_path, text):
    from_file = read(text).network
    from_frame = read_network(pd.read_csv(tmp_path / "edges.csv"), [7, 8, 9])
    assert from_file.graph.adjacency.toarray().tolist() == from_frame.graph.adjacency.toarray().tolist() == WEIGHTED
    assert (from_file.directed != from_frame.directed).nnz == 0


def test_every_format_of_a_table_holds_edges(read, tmp_path):
    FRAME.to_parquet(tmp_path / "e.parquet")
    FRAME.to_excel(tmp_path / "e.xlsx", index=False)
    FRAME[["src", "dst", "weight"]].to_excel(tmp_path / "bare.xlsx", index=False, header=False)
    (tmp_path / "e.txt.gz").write_bytes(gzip.compress(b"7 8 2.5\n8 9 1\n"))
    nx.write_graphml(nx.Graph([(7, 8, {"weight": 2.5}), (8, 9)]), tmp_path / "e.graphml")
    for name in ("e.parquet", "e.xlsx", "bare.xlsx", "e.txt.gz", "e.graphml"):
        assert weights(read(None, name=name)) == WEIGHTED, name


def test_one_workbook_may_hold_the_nodes_and_the_edges(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "net.xlsx"
    nodes, edges = [["id", "class"], [7, "a"], [8, None], [9, "b"]], [["Vertex 1", "Vertex 2"], [7, 8], [8, 9]]
    for rows in (nodes, [["Notes", "by"], ["none", "me"]], edges):
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    book.save(path)
    assert weights(loaded(path, "--edges", str(path))) == PLAIN


def test_the_fast_reader_skips_comments_too(read, monkeypatch):
    monkeypatch.setattr(delimited, "LARGE_FILE_BYTES", 0)
    monkeypatch.setattr(delimited, "any_batches", None)
    assert weights(read("# A network\n# FromNodeId\tToNodeId\n7\t8\n#7\t9\n8\t9\n")) == PLAIN


@pytest.mark.parametrize(
    ("ids", "text"),
    [
        (["007", "008", "009"], "7,8.0\n8,9\n"),
        (["1.0", "100000", "0"], "01,1e+05\n100000,0.0\n"),
        (["7", "07", "007"], "7,07\n07,007\n"),
        (["Ann Lee", "Zoë", "NA"], "ann lee , Zoe\u0308\nZoë,NA\n"),
        (["#a", "#b", "%c"], "# tags\n#a #b\n%c #b\n"),
        (["from", "to", "by"], "from,to\nto,by\n"),
    ],
)
def test_ids_match_as_people_mean_them(read, ids, text):
    data = read(text, ids=ids)
    assert (weights(data), data.names) == (PLAIN, ids)


def test_options_settle_what_is_unclear(read):
    text = "year,a,b,calls\n7,7,8,2.5\n7,8,9,1\n"
    data = read(text, "--edge-columns", "A,b")
    assert weights(data) == PLAIN
    assert "edge_weight=: year, calls" in data.notes[-1]
    assert weights(read(text, "--edge-columns", "2,3", "--edge-weight", "calls")) == WEIGHTED
    assert weights(read("7,8,-1\n8,9,1\n", "--edge-weight", "none")) == PLAIN
    assert weights(read("7,é\né,9\n".encode("cp1252"), "--encoding", "cp1252", ids=["7", "é", "9"])) == PLAIN


def test_the_directions_count_unless_the_file_denies_them(read):
    directed = read("source,target,Type\n7,8,Directed\n9,8,Directed\n").network.directed
    assert np.argwhere(directed.toarray()).tolist() == [[0, 1], [2, 1]]
    assert read("source,target,Type\n7,8,Undirected\n9,8,Undirected\n").network.directed is None


@pytest.mark.parametrize(
    ("ids", "text", "fault"),
    [
        ("789", "# c\nsource,target\n7,8\n\n8,12\n13,9\n", r"Row 5 of \S+ has the id '12', which is not in .* is '13'"),
        ("789", "70,80\n7,8\n", "Row 1 .* '70'"),
        ("789", "source,target\n7,8\n8,\n", "Row 3 .* no id in column 'target'"),
        ("123", "source;target\n1.000;2\n", "the id '1.000'"),
        (["07", "007", "9"], "7,9\n", r"may mean '07' \(row 2\) or '007' \(row 3\)"),
        (["Anna", "Bo", "Cy"], "Bo,Cy\nAna,Bo\n", "Did you mean 'Anna'"),
        ("787", "7,8\n", "Rows 2 and 4 .* the same id, '7'"),
        (["7", "8", ""], "7,8\n", "Row 4 .* has no id"),
        ("789", "7,8,1\n8,9,-2\n", "Row 2 .* '-2' .* negative. .*edge_weight="),
        ("789", "from,to,weight\n7,8,1\n8,9,high\n", "Row 3 .* 'high' .* not a number"),
        ("789", "a,b,c\n7,8,9\n", r"edge_columns=\['a', 'b'\]"),
        ("012", "0,1,0,0,1\n1,0,1,0,0\n", "Cannot tell which two columns"),
        ("789", "7\n8\n", "only one column"),
        ("789", "# nothing\n", "has no edges"),
        ("789", "source,target\n", "no rows"),
    ],
)
def test_a_fault_is_named_with_its_row(read, ids, text, fault):
    with pytest.raises(ValueError, match=fault):
        read(text, ids=ids)
