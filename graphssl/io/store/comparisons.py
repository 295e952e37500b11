"""What `compare` keeps: its rows, graphs and table in the store, and its trials in the cache."""

import json
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from typing import Any

import igraph
import pandas as pd

from graphssl._utils.arrays import Features
from graphssl._utils.atomic import check_writable
from graphssl.io.store import datasets, graphs, keys, labels
from graphssl.io.store.cache import RunCache
from graphssl.io.store.cypher import plain_parameters
from graphssl.io.store.datasets import Record
from graphssl.io.store.graph_store import GraphStore
from graphssl.io.store.schema import SAMPLES
from graphssl.io.store.session import Session
from graphssl.io.store.state import State, find_rows, write_rows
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
        ids: Any = None,
        data_digest: str | None = None,
        task: TaskName = "classes",
    ) -> None:
        check_writable(store.path)
        self._file, self._features = store.file, keys.features_key(features)
        self.runs = RunCache(str(store.path), self._features)
        # Whole numbers may be mere row numbers, which say nothing about a row.
        has_ids = ids is not None and not all(str(name).isdigit() for name in ids)
        digest = data_digest or self._features
        self._state = State(task=task, ids=ids, has_ids=has_ids, given=given, source="compare", data_digest=digest)

    def graph(self, key: str | None) -> igraph.Graph | None:
        """The graph that was saved under this key, if both the cache and the store still have it."""
        return self.runs.graph(key) if self.has_graph(key) else None

    def has_graph(self, key: str | None) -> bool:
        if not self.runs.has_graph(key):
            return False
        with self._file.read() as session:
            dataset = find_rows(session, self._state)
            return bool(dataset and session.records("StoredGraph", source_key=self._key(key), dataset=dataset["key"]))

    def save_graph(self, name: str, graph: igraph.Graph, key: str | None) -> str:
        """Save a graph in place of an earlier run's, and return its name. Without a key it is never reused."""
        tables = graphs.GraphTables.from_igraph(graph)
        with self._file.write(self._state.nbytes + tables.nbytes) as session:
            name = graphs.name_for_run(session, name)
            graphs.write(session, name, tables, self._dataset(session), self._key(key))
        self.runs.save_graph(graph, key)
        return name

    def save_comparison(self, key: str, settings: Mapping[str, Any], table: pd.DataFrame) -> None:
        """Keep a comparison's table, in place of that of an earlier run with the same key."""
        self.runs.prune()
        key = self._key(key)[:16]
        saved = datetime.now(UTC).isoformat(timespec="milliseconds")
        results = table.astype(object).where(table.notna(), None).to_dict("records")
        values = {"features_digest": self._state.data_digest, "settings": json.dumps(settings)}
        with self._file.write(self._state.nbytes) as session:
            self._dataset(session)
            with session.transaction():
                session.put("Comparison", {"key": key}, saved=saved, **values)
                for rank, row in enumerate(plain_parameters(results), start=1):
                    session.put("Result", {"key": f"{key}/{rank}"}, comparison=key, rank=rank, **row)

    def _dataset(self, session: Session) -> Record:
        """Find or store our rows, for every write, since another process may have stored other data in between."""
        dataset = find_rows(session, self._state)
        return dataset if dataset and self._has_labels(session, dataset) else write_rows(session, self._state)

    def _has_labels(self, session: Session, dataset: Record) -> bool:
        """Whether `Sample` has our rows and labels. After `label` it may have more, as we get none of an audit's."""
        if dataset["sample_table"] != SAMPLES or datasets.task_of(session, dataset) != self._state.task:
            return False
        if self._state.ids is not None and not dataset["ids_digest"]:
            return False
        samples = datasets.read(session, dataset)
        held, ours = labels.as_text(samples["given"]), labels.as_text(self._state.results["given"])
        has_predictions = samples["predicted"].null_count < len(samples)
        return bool(((held == ours) | (pd.isna(ours) & has_predictions)).all())

    def _key(self, key: str | None) -> str:
        return keys.digest(self._features, key)
