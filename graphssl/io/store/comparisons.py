"""Keeping the work done on one data set, and finding it again."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import igraph
import pandas as pd
import pyarrow as pa

from graphssl._utils.arrays import Features
from graphssl.io.store import columns, datasets, graphs, keys, labels
from graphssl.io.store.cache import RunCache
from graphssl.io.store.cypher import plain_parameters
from graphssl.io.store.datasets import Record
from graphssl.io.store.errors import StoreError
from graphssl.io.store.graph_store import GraphStore
from graphssl.io.store.session import Session
from graphssl.tasks import TaskName

# The key of a graph that a run saved but must not reuse. No real key equals it. The user's own graphs have null.
_NOT_REUSABLE = "not reusable"


class ComparisonStore:
    """A store used as a cache by `compare` and `graphssl label`. Creating one writes the samples to the store.

    Every key is combined with a hash of the features, so work on other data is never found.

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
        self._file, self._task = store.file, task
        self._features = keys.digest(features) if isinstance(features, int) else keys.features_key(features)
        cache = RunCache(str(store.path), self._features)
        self.trials, self.save_trials = cache.trials, cache.save_trials
        self._data = data_digest or self._features
        self._given = labels.encode(task, "given", given)
        self._ids = None if ids is None else columns.text_column(ids)
        with self._writing():
            pass

    def graph(self, key: str | None) -> igraph.Graph | None:
        """The graph that was saved under this key, unless it is gone or damaged."""
        with self._file.read() as session:
            for record in self._graph_records(session, key):
                try:
                    return graphs.read(session, record).to_igraph()
                except StoreError:
                    continue
        return None

    def has_graph(self, key: str | None) -> bool:
        with self._file.read() as session:
            return bool(self._graph_records(session, key))

    def save_graph(self, name: str, graph: igraph.Graph, key: str | None) -> str:
        """Save a graph in place of an earlier run's, and return its name. Without a key it is never reused.

        A graph that the user saved is never replaced: the new one gets a name such as "knn (2)".
        """
        tables = graphs.GraphTables.from_igraph(graph)
        with self._writing(tables.nbytes) as (session, dataset):
            own = {record["name"] for record in session.records("StoredGraph") if not record["source_key"]}
            name = graphs.unused_name(name, own)
            graphs.write(session, name, tables, dataset, source_key=_NOT_REUSABLE if key is None else self._key(key))
        return name

    def save_predictions(
        self,
        predicted: Iterable[Any],
        confidence: Iterable[float | None] | None,
        reached: Iterable[bool],
        low: Iterable[float | None] | None = None,
        high: Iterable[float | None] | None = None,
    ) -> None:
        """Save each row's prediction, in the form of the labels. Numbers have `low` and `high`, and no confidence."""
        results = {"predicted": predicted, "confidence": confidence, "low": low, "high": high, "reached": reached}
        found = {name: labels.encode(self._task, name, cells) for name, cells in results.items() if cells is not None}
        table = pa.table(labels.blank(self._task, len(self._given)) | found).drop_columns("given")
        with self._writing(table.nbytes) as (session, dataset):
            datasets.write_predictions(session, dataset, table)

    def save_comparison(self, key: str, settings: Mapping[str, Any], table: pd.DataFrame) -> None:
        """Keep a comparison's table, in place of that of an earlier run with the same key."""
        key = self._key(key)[:16]
        saved = datetime.now(UTC).isoformat(timespec="milliseconds")
        rows = table.astype(object).where(table.notna(), None).to_dict("records")
        with self._file.write() as session, session.transaction():
            session.put(
                "Comparison",
                {"key": key},
                saved=saved,
                features_digest=self._data,
                settings=json.dumps({**settings, "task": self._task}),
            )
            for rank, row in enumerate(plain_parameters(rows), start=1):
                session.put("Result", {"key": f"{key}/{rank}"}, comparison=key, rank=rank, **row)

    @contextmanager
    def _writing(self, incoming: int = 0) -> Iterator[tuple[Session, Record]]:
        # Look up the data set for every write, since another process may have stored other data in between.
        size = len(self._given)
        with self._file.write(incoming + self._given.nbytes + 128 * size) as session:
            dataset = datasets.find_or_create(session, size, self._ids, self._data)
            datasets.write_labels(session, dataset, self._task, self._given)
            yield session, datasets.make_current(session, dataset)
            datasets.tidy(session)

    def _dataset(self, session: Session) -> Record | None:
        return datasets.find(session, len(self._given), self._ids, self._data)

    def _graph_records(self, session: Session, key: str | None) -> list[Record]:
        dataset = self._dataset(session)
        if dataset is None or key is None:
            return []
        return session.records("StoredGraph", source_key=self._key(key), dataset=dataset["key"])

    def _key(self, key: str) -> str:
        return keys.digest(self._features, key)
