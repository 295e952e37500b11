"""The public interface of the store."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

import igraph
import pandas as pd
import pyarrow as pa

from graphssl.io.store import datasets, graphs
from graphssl.io.store.columns import text_column
from graphssl.io.store.cypher import checked_query, plain_parameters
from graphssl.io.store.errors import StoreError
from graphssl.io.store.file import StoreFile
from graphssl.io.store.labels import COLUMNS, as_attribute
from graphssl.io.store.ladybug_loader import load_ladybug


class GraphStore:
    """A database file that holds a table's rows, their labels with their history, named graphs, and comparisons.

    The file is a LadybugDB database. It is locked and open only during each call, so a store that is left open in a
    notebook does not block other processes. A `with` block closes the store at its end, and `name in store` tells
    whether it holds a graph of that name.

    Args:
        path: The database file.
        create: Whether to make an empty store if the file does not exist. If false, a missing file is an error.
        timeout: How many seconds to wait while another process uses the store, before raising `StoreBusyError`.
        memory: The most bytes of memory that the database may use. The default is 512 MB, and more for a write or a
            large store.

    Attributes:
        path: The absolute path of the file.

    Raises:
        StoreError: If LadybugDB is not available, or if the file is not a store, is truncated or has a newer format.
            The file is left as it was.

    Examples:
        >>> import pathlib, tempfile
        >>> import graphssl
        >>> graph = graphssl.build_graph([[0], [1], [5], [6]], n_neighbors=1)
        >>> with tempfile.TemporaryDirectory() as folder:  # doctest: +SKIP
        ...     store = graphssl.GraphStore(pathlib.Path(folder, "graphs.db"))
        ...     store.save("nearest", graph)
        ...     store.query("MATCH (a)-[:nearest]->(b) RETURN a.row, b.row ORDER BY a.row").to_numpy().tolist()
        [[0, 1], [2, 3]]
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        create: bool = True,
        timeout: float = 30.0,
        memory: int | None = None,
    ) -> None:
        load_ladybug()  # Fails before any file is made.
        # Resolved, so that every way of naming the file takes the same lock.
        self.path = Path(path).expanduser().resolve()
        self._file: StoreFile | None = StoreFile(self.path, timeout, memory)
        if create:
            self.file.create()
        with self.file.read():
            pass

    @property
    def file(self) -> StoreFile:
        """The object that locks and opens the file, for graphssl's own use."""
        if self._file is None:
            raise StoreError(f"The store {self.path} has been closed.")
        return self._file

    def close(self) -> None:
        """Close the store, so that any further use of this object raises a `StoreError`."""
        self._file = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"GraphStore({str(self.path)!r})"

    def __contains__(self, name: object) -> bool:
        return name in self.names()

    def save(self, name: str, graph: Any) -> None:
        """Store a graph with all its attributes, replacing any graph of the same name.

        Besides numbers, booleans and text, an attribute may hold lists, tuples, sets, dicts, bytes, arrays, decimals
        and dates. Queries see such an attribute, or one of mixed types, as JSON text.

        Args:
            name: Any text that is not blank.
            graph: An igraph graph, or anything else that `Graph.from_any` takes. The vertex attribute `name` holds the
                rows' ids, and the graph attributes `builder` and `parameters` say what made the graph.

        Raises:
            StoreError: If an attribute holds a kind of value that cannot be stored.
        """
        if not isinstance(name, str) or not name.strip():
            raise StoreError(f"A graph's name must be text that is not blank, not {name!r}.")
        if not isinstance(graph, igraph.Graph):
            from graphssl.graph import Graph  # loads scikit-learn, which a query has no use for

            graph = Graph.from_any(graph).to_igraph()
        tables = graphs.GraphTables.from_igraph(graph)
        ids = text_column(graph.vs["name"]) if "name" in graph.vs.attributes() else None
        with self.file.write(tables.nbytes) as session:
            dataset = datasets.for_graph(session, tables.size, ids)
            graphs.write(session, name, tables, dataset, source_key=None)

    def load(self, name: str, *, labels: bool = False) -> igraph.Graph:
        """Return a graph exactly as it was saved, except that numpy's scalars come back as Python's own.

        Args:
            name: The name under which the graph was saved.
            labels: Whether to add the stored ids as the vertex attribute `name`, and the labels and predictions under
                the names that they have in `samples`. A row's tags are one text, such as "a;b". An attribute that the
                graph already has is kept, and a graph with predictions of its own gets only the ids.

        Raises:
            UnknownGraphError: If the store has no graph of that name.
            StoreError: If the stored graph is damaged.
        """
        with self.file.read() as session:
            record = graphs.find(session, name)
            tables = graphs.read(session, record)
            samples = datasets.read(session, datasets.by_key(session, record["dataset"])) if labels else None
        graph = tables.to_igraph()
        if samples is not None:
            _add_labels(graph, samples)
        return graph

    def columns(self, name: str) -> pd.DataFrame:
        """Return your own columns of the rows that a graph joins, under the names that they had in your table.

        Args:
            name: The name under which the graph was saved.

        Raises:
            UnknownGraphError: If the store has no graph of that name.
        """
        with self.file.read() as session:
            dataset = datasets.by_key(session, graphs.find(session, name)["dataset"])
            return datasets.read_own(session, dataset).to_pandas(types_mapper=pd.ArrowDtype)

    def delete(self, name: str) -> None:
        """Remove a graph from the store.

        Args:
            name: The name under which the graph was saved.

        Raises:
            UnknownGraphError: If the store has no graph of that name.
        """
        with self.file.write() as session:
            graphs.delete(session, graphs.find(session, name))

    def names(self) -> list[str]:
        """Return the names of the stored graphs, sorted."""
        with self.file.read() as session:
            return sorted(row["name"] for row in session.run("MATCH (g:StoredGraph) RETURN g.name AS name"))

    def graphs(self) -> pd.DataFrame:
        """List the stored graphs, each with its size, its builder and parameters, and the tables to name in a query."""
        return self.query(
            "MATCH (g:StoredGraph), (d:Dataset) WHERE g.dataset = d.key "
            "RETURN g.name AS name, g.vertices AS vertices, g.edges AS edges, g.builder AS builder, "
            "g.parameters AS parameters, g.edge_table AS edge_table, g.vertex_table AS vertex_table, "
            "d.sample_table AS sample_table ORDER BY name"
        )

    def samples(self) -> pd.DataFrame:
        """List the rows of the current data set.

        The columns are `row`, `id`, `given`, `predicted`, `confidence` and `reached`. Ids and classes are text,
        and tags are lists of text. For numbers, `low` and `high` take the place of `confidence`. For your own
        columns, use `columns` or a query.
        """
        with self.file.read() as session:
            if dataset := datasets.current(session):
                table = datasets.read(session, dataset)
                # pandas would make an array of each list.
                lists = [field.name for field in table.schema if pa.types.is_nested(field.type)]
                return table.to_pandas().assign(**{name: table[name].to_pylist() for name in lists})
        return pd.DataFrame(columns=[*datasets.IDENTITY, *COLUMNS["classes"]])

    def results(self) -> pd.DataFrame:
        """Return the tables of all stored comparisons as one table, the newest first. Each row has its `task`."""
        found = self.query(
            "MATCH (c:Comparison), (r:Result) WHERE r.comparison = c.key "
            "RETURN c.saved AS saved, c.settings AS task, r.* ORDER BY saved DESC, r.rank"
        )
        found["task"] = [json.loads(settings).get("task", "classes") for settings in found["task"]]
        return found.rename(columns=lambda column: column.removeprefix("r.")).drop(columns="key")

    def query(self, cypher: str, parameters: Mapping[str, Any] | None = None) -> pd.DataFrame:
        """Run one read-only Cypher query, and return its result.

        Args:
            cypher: The query. It may read the store and nothing else.
            parameters: A value for each `$name` in the query. Text that is passed this way is never read as Cypher.

        Raises:
            StoreError: If the query is invalid, lacks a parameter, or would write anything or read another file.
        """
        statement, values = checked_query(cypher, parameters or ()), plain_parameters(parameters)
        with self.file.read() as session:
            try:
                return session.frame(statement, values)
            except UnicodeDecodeError:
                raise StoreError("The query gives text that is not UTF-8. Look at its \\x and \\u escapes.") from None


def _add_labels(graph: igraph.Graph, samples: pa.Table) -> None:
    own, added = graph.vs.attributes(), {"name": "id"}
    # The stored results may come from a later run, even for another task, and must not mix with the graph's own.
    if "predicted" not in own:
        added |= {name: name for name in samples.column_names if name not in datasets.IDENTITY}
    for attribute, column in added.items():
        if attribute not in own and samples[column].null_count < graph.vcount():
            graph.vs[attribute] = as_attribute(samples[column])
