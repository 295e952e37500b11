"""The defaults that networkx reads from a GraphML file."""

import networkx as nx

from graphssl import Graph, read_graphml, write_graphml

NODES = {"colour": "grey & <dull>", "open": False, "unused": 7}
EDGES = {"weight": 9.5}


def network():
    graph = nx.Graph(node_default=NODES, edge_default=EDGES, title="t")
    graph.add_node("a", colour="red", open=True)
    graph.add_edges_from([("a", "b", {"weight": 2}), ("b", "c")])
    return graph


def test_defaults_are_written_as_defaults(tmp_path):
    write_graphml(network(), path := tmp_path / "a.graphml")
    back = nx.read_graphml(path)
    assert back.graph == {"node_default": NODES, "edge_default": EDGES, "title": "t"}
    assert [colour for _, colour in back.nodes(data="colour")] == ["red", None, None]
    ours = read_graphml(path)
    assert (ours.vs["colour"], ours.es["weight"]) == (["red", NODES["colour"], NODES["colour"]], [2, 9.5])


def test_empty_defaults_leave_no_trace(tmp_path):
    write_graphml(nx.Graph([(0, 1)], node_default={}, edge_default={}), path := tmp_path / "a.graphml")
    assert not read_graphml(path).attributes()


def test_a_graph_takes_the_defaults_where_a_value_is_missing():
    graph = Graph.from_any(network())
    assert graph.weight.tolist() == [2, 9.5]
    assert graph.vertex_attributes["open"].tolist() == [True, False, False]
