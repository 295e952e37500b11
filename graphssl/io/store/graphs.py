"""Writing and reading one graph, so that a crash leaves the whole old one or the whole new one."""

import json
from dataclasses import dataclass
from itertools import chain

import igraph
import numpy as np
import pyarrow as pa

from graphssl.io.store import columns, datasets
from graphssl.io.store.datasets import Record
from graphssl.io.store.errors import StoreError, UnknownGraphError
from graphssl.io.store.schema import SCRATCH, sweep, table_name, unused_name
from graphssl.io.store.session import Session, in_order, properties

_ENDS = ("_source", "_target")  # `schema.identifier` never starts a name with an underscore


@dataclass(frozen=True)
class GraphTables:
    """A graph as the store holds it. `layout` is JSON that says how to turn the columns back into attributes."""

    size: int
    vertices: pa.Table
    edges: pa.Table
    layout: str

    @classmethod
    def from_igraph(cls, graph: igraph.Graph) -> "GraphTables":
        vertex_columns, vertex_layout = columns.encode({a: graph.vs[a] for a in graph.vs.attributes()})
        edge_columns, edge_layout = columns.encode({a: graph.es[a] for a in graph.es.attributes()})
        layout = {
            "directed": graph.is_directed(),
            "graph": {name: columns.to_json(name, graph[name]) for name in graph.attributes()},
            "vertices": vertex_layout,
            "edges": edge_layout,
        }
        ends = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.int64, 2 * graph.ecount())
        edges = {_ENDS[0]: ends[::2], _ENDS[1]: ends[1::2], "position": np.arange(graph.ecount())}
        vertices = {"row": np.arange(graph.vcount()), **vertex_columns} if vertex_columns else {}
        return cls(graph.vcount(), pa.table(vertices), pa.table(edges | edge_columns), json.dumps(layout))

    def to_igraph(self) -> igraph.Graph:
        layout = json.loads(self.layout)
        source, target = (memoryview(self.edges[end].to_numpy()) for end in _ENDS)
        graph = igraph.Graph(n=self.size, edges=zip(source, target, strict=True), directed=layout["directed"])
        for name, text in layout["graph"].items():
            graph[name] = columns.from_json(text)
        for name, values in columns.decode(self.vertices, layout["vertices"]).items():
            graph.vs[name] = values
        for name, values in columns.decode(self.edges, layout["edges"]).items():
            graph.es[name] = values
        return graph

    @property
    def nbytes(self) -> int:
        return 64 * self.size + self.vertices.nbytes + self.edges.nbytes + len(self.layout)

    def origin(self) -> dict[str, str | None]:
        """The builder and its parameters, as far as the graph's attributes tell."""
        own = json.loads(self.layout)["graph"]
        return {n: str(columns.from_json(own[n])) if n in own else None for n in ("builder", "parameters")}

    def digest(self) -> str:
        return columns.digest(self.vertices, self.edges, text=f"{self.size};{self.layout}")


def name_for_run(session: Session, name: str) -> str:
    """A run replaces an earlier run's graph. Beside one that the user saved, it takes a name such as "knn (2)"."""
    return unused_name(name, {record["name"] for record in session.records("StoredGraph") if not record["source_key"]})


def find(session: Session, name: str) -> Record:
    records = session.records("StoredGraph")
    for record in records:
        if record["name"] == name:
            return record
    held = ", ".join(sorted(repr(record["name"]) for record in records)) or "none"
    raise UnknownGraphError(f"The store has no graph named {name!r}. Its graphs: {held}.")


def write(session: Session, name: str, graph: GraphTables, dataset: Record, source_key: str | None) -> None:
    """Fill scratch tables, read them back, and only then put them in the old graph's place.

    Dropping and copying in one transaction is not safe: killed during its commit, the database keeps
    the new catalogue and no edges. `source_key` is None for a graph that the user saved, and else names the run.
    """
    record = {
        "dataset": dataset["key"],
        "edge_table": f"{SCRATCH}edges",
        "vertex_table": f"{SCRATCH}vertices" if graph.vertices.num_columns else None,
        "vertices": graph.size,
        "edges": graph.edges.num_rows,
        "layout": graph.layout,
        "digest": graph.digest(),
    }
    session.create_edges(record["edge_table"], dataset["sample_table"], dataset["sample_table"], graph.edges)
    if record["vertex_table"]:
        session.create_nodes(record["vertex_table"], graph.vertices)
    if _fetch(session, record).digest() != record["digest"]:
        raise StoreError(f"The database did not keep graph {name!r} exactly, so nothing was replaced.")

    old = next(iter(session.records("StoredGraph", name=name)), None)
    with session.transaction():
        if old:
            _retire(session, old)
        edge_table = old["edge_table"] if old else table_name(session, name)
        session.rename(record["edge_table"], edge_table)
        record["edge_table"] = edge_table
        if record["vertex_table"]:
            vertex_table = table_name(session, f"{edge_table} vertex")
            session.rename(record["vertex_table"], vertex_table)
            record["vertex_table"] = vertex_table
        session.put("StoredGraph", {"name": name}, source_key=source_key, **record, **graph.origin())
    sweep(session)


def read(session: Session, record: Record) -> GraphTables:
    graph = _fetch(session, record)
    if graph.edges.num_rows != record["edges"]:
        fault = f"it has {graph.edges.num_rows:,} of its {record['edges']:,} edges"
    elif graph.digest() != record["digest"]:
        fault = "its values are not those that were saved"
    else:
        return graph
    raise StoreError(f"Graph {record['name']!r} is damaged: {fault}. Save it again, or restore a copy.")


def delete(session: Session, record: Record) -> None:
    with session.transaction():
        _retire(session, record)
        session.remove("StoredGraph", name=record["name"])
    sweep(session)


def _retire(session: Session, record: Record) -> None:
    for kind in ("edge_table", "vertex_table"):
        if record[kind]:
            session.rename(record[kind], f"{SCRATCH}old_{kind}")


def _fetch(session: Session, record: Record) -> GraphTables:
    layout = json.loads(record["layout"])
    edge_names = ["position", *(entry["column"] for entry in layout["edges"])]
    samples = datasets.by_key(session, record["dataset"])["sample_table"]
    edges = session.arrow(
        f"MATCH (a:`{samples}`)-[x:`{record['edge_table']}`]->(b:`{samples}`) "
        f"RETURN a.row AS {_ENDS[0]}, b.row AS {_ENDS[1]}, {properties('x', edge_names)}",
        nulls=any(entry["nulls"] for entry in layout["edges"]),
    )
    vertices = pa.table({})
    if record["vertex_table"]:
        vertices = session.nodes(record["vertex_table"], ["row", *(entry["column"] for entry in layout["vertices"])])
    return GraphTables(record["vertices"], vertices, in_order(edges, "position"), record["layout"])
