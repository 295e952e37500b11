"""What `compare` keeps: its rows, graphs and table in the store, and its trials in the cache."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import igraph
import pandas as pd

from graphssl._utils.arrays import Features
from graphssl._utils.atomic import check_writable
from graphssl.io.store import columns, datasets, graphs, keys, labels, rows
from graphssl.io.store.cache import RunCache
from graphssl.io.store.cypher import plain_parameters
from graphssl.io.store.datasets import Record
from graphssl.io.store.graph_store import GraphStore
from graphssl.io.store.schema import SAMPLES
from graphssl.io.store.session import Session
from graphssl.tasks import TaskName


class ComparisonStore:
    """A store and its cache, for one comparison. Work on other features is never found.

    Args:
        store: The store.
        features: The features of the rows.
        given: Each row's label, or None or NaN. Tags are a collection, or a text such as "a;b" or "no tags".
        ids: The rows' ids, if they have any.
        data_digest: A key that identifies the data set. By default, the hash of the features.
        task: What the labels are.
    """

    def __init__(
        self,
        store: GraphStore,
        features: Features,
        given: Iterable[Any],
        ids: Iterable[Any] | None = None,
        data_digest: str | None = None,
        task: TaskName = "classes",
    ) -> None:
        check_writable(store.path)
        self._file, self._features = store.file, keys.features_key(features)
        self.runs = RunCache(str(store.path), self._features)
        names = None if ids is None else columns.text_column(ids)
        # Whole numbers may be mere row numbers, which say nothing about a row.
        has_ids = names is not None and not all((name or "").isdigit() for name in names.to_pylist())
        results = {"given": labels.encode(task, "given", given)}
        self._rows = rows.Rows(task, names, has_ids, results, "compare", data_digest or self._features)

    def graph(self, key: str | None) -> igraph.Graph | None:
        """The graph that was saved under this key, if both the cache and the store still have it."""
        return self.runs.graph(key) if self.has_graph(key) else None

    def has_graph(self, key: str | None) -> bool:
        if not self.runs.has_graph(key):
            return False
        with self._file.read() as session:
            dataset = rows.find(session, self._rows)
            return bool(dataset and session.records("StoredGraph", source_key=self._key(key), dataset=dataset["key"]))

    def save_graph(self, name: str, graph: igraph.Graph, key: str | None) -> str:
        """Save a graph in place of an earlier run's, and return its name. Without a key it is never reused."""
        tables = graphs.GraphTables.from_igraph(graph)
        with self._writing(tables.nbytes) as (session, dataset):
            name = graphs.name_for_run(session, name)
            graphs.write(session, name, tables, dataset, self._key(key))
        self.runs.save_graph(graph, key)
        return name

    def save_comparison(self, key: str, settings: Mapping[str, Any], table: pd.DataFrame) -> None:
        """Keep a comparison's table, in place of that of an earlier run with the same key."""
        self.runs.prune()
        key = self._key(key)[:16]
        saved = datetime.now(UTC).isoformat(timespec="milliseconds")
        results = table.astype(object).where(table.notna(), None).to_dict("records")
        with self._writing() as (session, _), session.transaction():
            session.put(
                "Comparison",
                {"key": key},
                saved=saved,
                features_digest=self._rows.data_digest,
                settings=json.dumps({**settings, "task": self._rows.task}),
            )
            for rank, row in enumerate(plain_parameters(results), start=1):
                session.put("Result", {"key": f"{key}/{rank}"}, comparison=key, rank=rank, **row)

    @contextmanager
    def _writing(self, incoming: int = 0) -> Iterator[tuple[Session, Record]]:
        # Look up the data set for every write, since another process may have stored other data in between.
        with self._file.write(incoming + self._rows.nbytes) as session:
            dataset = rows.find(session, self._rows)
            if dataset is None or not self._has_labels(session, dataset):
                dataset = rows.write(session, self._rows)
            yield session, dataset
            datasets.tidy(session)

    def _has_labels(self, session: Session, dataset: Record) -> bool:
        """Whether `Sample` has our rows and labels. After `label` it may have more, as we get none of an audit's."""
        if dataset["sample_table"] != SAMPLES or datasets.task_of(session, dataset) != self._rows.task:
            return False
        if self._rows.ids is not None and not dataset["ids_digest"]:
            return False
        samples = datasets.read(session, dataset)
        held, ours = labels.as_text(samples["given"]), labels.as_text(self._rows.results["given"])
        has_predictions = samples["predicted"].null_count < len(samples)
        return bool(((held == ours) | (pd.isna(ours) & has_predictions)).all())

    def _key(self, key: str | None) -> str:
        return keys.digest(self._features, key)
