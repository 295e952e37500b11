"""Graphs to store, and a strict notion of coming back identical."""

import datetime
import struct

import igraph
import numpy as np
import pandas as pd
import pyarrow as pa

from graphssl.io.store.state import State

HOSTILE = [
    "it's",
    'say "hi"',
    "a`b",
    "x'}) DETACH DELETE n; //",
    "`; DROP TABLE Sample; --",
    "<script>alert(1)</script>",
    "$name \\ \n",
    "ναι 図 🙂",
]


def random_graph(seed, vertices=30, edges=80):
    rng = np.random.default_rng(seed)
    graph = igraph.Graph(n=vertices, edges=rng.integers(vertices - 2, size=(edges, 2)).tolist())
    graph.es["weight"] = rng.random(edges).tolist()
    graph.vs["score"] = rng.random(vertices).tolist()
    graph["seed"] = seed
    return graph


def exact(value):
    """Tells 1 from 1.0 and True, and 0.0 from -0.0, and finds NaN equal to itself."""
    if isinstance(value, float):
        return struct.pack("d", value)
    if isinstance(value, list | tuple):
        return type(value), [exact(item) for item in value]
    return type(value), repr(value)


def contents(graph):
    return {
        "shape": (graph.vcount(), graph.is_directed(), graph.get_edgelist()),
        "graph": {name: exact(graph[name]) for name in graph.attributes()},
        "vertices": {name: exact(graph.vs[name]) for name in graph.vs.attributes()},
        "edges": {name: exact(graph.es[name]) for name in graph.es.attributes()},
    }


def fixture_graph():
    """Held by the stores of released formats, so it must not change. It has every encoding."""
    graph = igraph.Graph(4, [(2, 1), (0, 1), (0, 0)])
    graph.es["weight"], graph.es["from"] = [0.1 + 0.2, -0.0, 5e-324], [1, None, -(2**63)]
    graph.vs["name"], graph.vs["is it?"] = ["w", "x", "図", ""], [True, False, None, True]
    graph.vs["mixed"] = [1, (2.0, None), {"a": {b"\xff"}}, frozenset([datetime.date(2020, 1, 2)])]
    graph["when"] = [datetime.datetime(2020, 1, 2, 3), pd.Timestamp("2021-02-03 04:05")]
    graph["vector"] = np.arange(2.0)
    return graph


def state(given, task="classes", ids=None, columns=None, **changes):
    """A run on a chain of rows, which predicts the first label for each. Without `ids` the rows are only numbered."""
    size, first = len(given), next(label for label in given if label is not None)
    measures = {"low": [0] * size, "high": [9] * size} if task == "numbers" else {"confidence": [0.5] * size}
    fields = {
        "task": task,
        "ids": ids or range(1, size + 1),
        "has_ids": ids is not None,
        "columns": pa.table({"x": np.arange(size)} if columns is None else columns),
        "given": given,
        "predicted": [first] * size,
        "reached": [True] * size,
        "graph": igraph.Graph.Ring(size, circular=False),
        "graph_name": "chain",
        "source": "table.csv",
    }
    return State(**fields | measures | changes)


def rows(store, cypher):
    found = store.query(cypher).astype(object)
    return found.where(found.notna(), None).to_numpy().tolist()
