"""The work of `graphssl label`, which is either computed or reused from a store."""

from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from graphssl.cli.messages import say
from graphssl.cli.options import ModelOptions, ReviewOptions
from graphssl.io.result_columns import ACCEPTED, AUDIT, PREDICTED, PROBABILITY, RECORD, SUGGEST_RANK, SUSPECT_RANK
from graphssl.models.given_graph import NETWORK
from graphssl.tables.record import record_column
from graphssl.workbench import fitting
from graphssl.workbench.loading import Dataset
from graphssl.workbench.tasks import TASKS, Columns

if TYPE_CHECKING:
    import igraph


def column_types(data: Dataset, review: ReviewOptions) -> dict[str, pa.DataType]:
    """The columns that a run adds, in order."""
    task, label_type = TASKS[data.task], data.target.examples.type
    types = {PREDICTED: label_type} | dict.fromkeys(task.measures, pa.float64())
    types |= {ACCEPTED: pa.bool_()} if review.accept else {}
    types |= {SUGGEST_RANK: pa.int64()} if review.suggest else {}
    types |= {SUSPECT_RANK: pa.int64(), task.suspected: label_type} if review.suspects else {}
    has_audit = review.audit or data.audit.rounds
    types |= {AUDIT: pa.string()} if has_audit else {}
    types |= dict.fromkeys(_probability_names(data).values() if review.probabilities else (), pa.float64())
    return types | {RECORD: pa.string()}


def first_columns(data: Dataset, model: ModelOptions, count: int) -> Columns:
    """The columns to add before a model can be fitted. They mark rows to label, and predict none."""
    rows, _ = fitting.first_suggestions(data, model, count)
    audit = {AUDIT: data.audit.column()} if data.audit.rounds else {}
    added = TASKS[data.task].given_columns(data) | {SUGGEST_RANK: _ranks(data, rows)} | audit
    return added | {RECORD: record_column(added, data.target.title, data.task, data.given, data.audit.records)}


@dataclass
class Labelling:
    """The columns to add to a table, and the graph behind them. With `needs_fit`, nothing is reused from the store."""

    classifier: Any
    data: Dataset
    model: ModelOptions
    review: ReviewOptions
    store: Path | None
    needs_fit: bool = False
    out: Path | None = None

    def __post_init__(self) -> None:
        self._cache = self._graph = None
        self._task = TASKS[self.data.task]
        self.summary: list[str] = []
        self.acceptance: Any = None
        self._audit = self.data.audit
        if self.store:
            from graphssl.io.store import GraphStore
            from graphssl.io.store.cache import RunCache
            from graphssl.io.store.keys import features_key

            self._store = GraphStore(self.store)
            self._cache = RunCache(str(self._store.path), features_key(self.data.X), self.data.names)
            self._graph = None if self.needs_fit else self._cache.graph(self._key())
        self._is_reused = self._graph is not None

    def columns(self) -> Columns:
        types = column_types(self.data, self.review)
        if self._graph is None:
            with self._cache.neighbor_lists() if self._cache else nullcontext():
                self.summary = fitting.fit(self.classifier, self.data, self.model)
            answers, marks = self._task.predictions(self.classifier, self.data) | self._probabilities(), self._marks()
            columns = _blind(answers, marks, self.data) | marks
            added, data = {name: columns[name] for name in types if name != RECORD}, self.data
            return added | {RECORD: record_column(added, data.target.title, data.task, data.given, self._audit.records)}
        say(
            *self.data.describe(),
            f"Reused the labels of an earlier run with {self.store}.",
            *self._graph["summary"].splitlines(),
        )
        return {name: pa.array(self._graph.vs[name], kind) for name, kind in types.items()}

    def graph(self, added: Columns) -> "igraph.Graph":
        """The classifier's graph, with the ids, labels and results as the labelled table has them."""
        from graphssl.tables.row_graph import on_table_rows  # igraph is slow to import.

        if self._graph is None:
            graph = self._graph = on_table_rows(self.classifier.graph_, self.data.rows, len(self.data.table))
            # The table has longer names for the ends of an interval.
            for name in {"low", "high"}.intersection(graph.vertex_attributes()):
                del graph.vs[name]
            graph.vs["name"] = self.data.names
            graph.vs["given"] = self.data.target.cells(self.data.target.labels).to_pylist()
            for name, cells in added.items():
                graph.vs[name] = cells.to_pylist()
            graph.vs["reached"] = self.data.for_table(self.classifier.reached_, False).tolist()
            graph["summary"] = "\n".join([*self.summary, *([str(self.acceptance)] if self.acceptance else [])])
        return self._graph

    def keep(self, added: Columns) -> None:
        """Put the graph and the predictions in the store, if there is one."""
        if self._cache is None:
            return
        from graphssl.io.store.state import State, save_state
        from graphssl.plugin.registry import name_with_parameters
        from graphssl.tables.row_graph import own_columns

        data, graph = self.data, self.graph(added)
        if not self._is_reused:
            self._cache.save_graph(graph, self._key())
        if self.model.automatic:
            name = "auto"
        else:
            name = NETWORK if data.network else name_with_parameters(self.classifier.builder)
        state = State(
            task=data.task,
            ids=data.names,
            has_ids=data.id_position is not None,
            columns=own_columns(data.table, [data.target.position, *data.earlier.replaced]),
            given=data.target.labels,
            predicted=data.target.labels_of(graph.vs[PREDICTED]),
            reached=graph.vs["reached"],
            **self._task.for_store(graph.vs),
            graph=graph,
            graph_name=name,
            source=data.table.path.name,
            data_digest=data.digest,
        )
        say(f"Stored the graph in {self.store} as {save_state(self._store, state)!r}.")

    def _key(self) -> str | None:
        """The cache key of this run, apart from its features. None if the model's code cannot be identified."""
        from graphssl.io.store.keys import digest, estimator_key, network_key

        if (model := estimator_key(self.classifier)) is None:
            return None
        target = self.data.target
        labels = self.data.y.tolist(), target.index, target.examples.to_pylist(), target.examples.type
        spelling = target.task, target.cells(self.data.y).to_pylist()
        # The estimator's key has the descriptions of the classes, and `labels` their names.
        rows = self.data.rows, self.data.encoded.blocks
        edges = (network_key(network), network.notes) if (network := self.data.network) else ()
        audit = self.data.audit.marks.tolist(), self.data.audit.records.tolist(), target.title
        # The summary gives some rows' numbers and files.
        places = [table.row_numbers for table in self.data.shown.tables]
        files = [str(table.path) for table in self.data.shown.tables[1:]]
        return digest(model, *labels, *spelling, *rows, *edges, *audit, *places, files, self.review, self.model.verbose)

    def _marks(self) -> Columns:
        classifier, data, review = self.classifier, self.data, self.review
        marks: Columns = {}
        if review.audit:
            classifier._begin_round(review.audit)
        if review.audit or data.audit.rounds:
            record = classifier.audit_.iloc[: len(data.rows)].set_axis(data.rows)
            self._audit = data.audit.following(record)
            marks[AUDIT] = self._audit.column()
        if review.accept:
            self.acceptance = classifier.accept(review.accept)
            marks[ACCEPTED] = pa.array(data.for_table(self.acceptance.accepted, False))
            say(str(self.acceptance))
        if review.suggest:
            marks[SUGGEST_RANK] = _ranks(data, fitting.suggestions(classifier, data, review.suggest))
        if review.suspects:
            found = fitting.suspects(classifier, data)
            classes = dict(zip(found["row"], found["predicted"], strict=True))
            marks[SUSPECT_RANK] = _ranks(data, found["row"].to_numpy(int))
            marks[self._task.suspected] = data.target.cells(list(map(classes.get, range(len(data.table)))))
        return marks

    def _probabilities(self) -> Columns:
        if not self.review.probabilities:
            return {}
        # A class whose only pictures cannot be read is unknown to the classifier.
        known = dict(zip(self.classifier.classes_.tolist(), self.classifier.label_distributions_.T, strict=True))
        columns, absent = {}, np.zeros(len(self.data.y))
        for label, name in _probability_names(self.data).items():
            values = self.data.for_table(known.get(label, absent).astype(float).round(4), np.nan)
            columns[name] = pa.array(values, from_pandas=True)
        return columns


def _blind(answers: Columns, marks: Columns, data: Dataset) -> Columns:
    """Empty the answers in the audit rows that have no label yet, since seeing them would sway whoever labels them."""
    if AUDIT not in marks:
        return answers
    is_hidden = np.asarray(marks[AUDIT].is_valid()) & ~data.given
    return {name: cells.take(pa.array(np.arange(len(cells)), mask=is_hidden)) for name, cells in answers.items()}


def _probability_names(data: Dataset) -> dict[Any, str]:
    return {label: f"{PROBABILITY}{label}" for label in sorted(data.target.index)}


def _ranks(data: Dataset, rows: np.ndarray) -> pa.Array:
    """A column that counts from 1 at these positions, and is empty elsewhere."""
    ranks = np.zeros(len(data.table), np.int64)
    ranks[rows] = np.arange(1, len(rows) + 1)
    return pa.array(ranks, mask=ranks == 0)
