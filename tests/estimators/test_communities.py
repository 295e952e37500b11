"""The communities among which a missing class is sought."""

import subprocess
import sys

import networkx as nx
import numpy as np
import pytest

from graphssl.graph.network import read_network
from graphssl.review.communities import communities

GRAPHS = {
    "planted": nx.planted_partition_graph(5, 60, 0.15, 0.01, seed=0),
    "hubs": nx.barabasi_albert_graph(400, 2, seed=0),
    "ring": nx.cycle_graph(200),
    "star": nx.star_graph(30),
    "scattered": nx.gnm_random_graph(200, 80, seed=0),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_communities_are_connected_and_as_modular_as_those_of_networkx(name):
    graph = GRAPHS[name]
    found = communities(read_network(graph).graph, seed=0)
    parts = [np.flatnonzero(found == number).tolist() for number in range(found.max() + 1)]
    assert all(nx.is_connected(graph.subgraph(part)) for part in parts)
    expected = nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=0))
    assert nx.community.modularity(graph, parts) > expected - 0.01


def test_a_summary_of_classes_loads_no_drawing_library():
    script = """
import sys
import graphssl
graphssl.AutoGraphClassifier().fit([[x] for x in range(30)], ["a", *[None] * 28, "b"]).summary()
sys.exit(", ".join({"igraph", "matplotlib"} & set(sys.modules)) or 0)
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
