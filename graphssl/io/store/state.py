"""Writing one run to the store: its rows become the table `Sample`, and no earlier graph or label is lost."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import igraph
import numpy as np
import pandas as pd
import pyarrow as pa

from graphssl.io.store import columns, datasets, graphs, history, labels
from graphssl.io.store.datasets import Record
from graphssl.io.store.errors import StoreError
from graphssl.io.store.graph_store import GraphStore
from graphssl.io.store.session import Session
from graphssl.tasks import TaskName

# While it fills a table, the database takes over 1 MB for each column, however few the rows.
_BYTES_A_COLUMN = 2**17


class CastVotes(NamedTuple):
    """For each vote, the position of its source in `names`, of its row in the table, and of its label in `labels`."""

    names: Sequence[str]
    labels: Sequence[Any]
    positions: tuple[np.ndarray, np.ndarray, np.ndarray]

    def as_edges(self, task: TaskName) -> pa.Table:
        sources, rows, cells = self.positions
        names, given = columns.text_column(self.names), labels.encode(task, "given", self.labels)
        return pa.table({"source": names.take(sources), "row": rows, "label": given.take(cells)})


@dataclass(frozen=True, kw_only=True)
class State:
    """What one run knows about the rows of a table. Whatever has a value for each row is in the table's order.

    A label is a class, a number, or a row's tags as a collection or as a text such as "a;b". None and NaN mean none.

    Attributes:
        task: "classes", "numbers" or "tags".
        ids: The rows' ids, or their row numbers if the table has no ids.
        has_ids: Whether `ids` are the table's own. If not, rows are recognised by their content alone.
        columns: The user's own columns, without the target and earlier results. `workbench.row_graph.own_columns` makes
            them of a file, with numbers as numbers. If they are None, the stored ones stay.
        given: The present labels, whether they came from the file or from the log.
        predicted: The predictions, in the form of the labels. `compare` has none, and stores its graphs itself.
        reached: Whether any label reaches each row.
        confidence: For classes and tags.
        low: For numbers, the lower end of the interval.
        high: Its upper end.
        graph: A graph with a vertex for each row. It is stored with all its attributes, which should not repeat
            `columns`.
        graph_name: Its name. It replaces an earlier run's graph of that name, but never one that the user saved.
        source: The name of the file whose target column gave the labels.
        history: The whole label log, if there is one. Its columns are `event` (an increasing integer), `row` (a
            position in the table, or -1 if the row has gone), `label` (None for a removal), `by`, `time` (UTC) and
            `why`. The store appends what is new to it. Wherever `given` then differs from a row's last label, it
            records that as a label or a removal from `source`.
        votes: The weak labels, if there are any.
        data_digest: `keys.features_key` of the unscaled features, which `compare` takes under the same name. By it the
            two commands know each other's rows. Without it they go by the number of rows and the ids.
    """

    task: TaskName
    ids: Sequence[Any] | None
    has_ids: bool
    columns: pa.Table | None = None
    given: Iterable[Any]
    predicted: Iterable[Any] | None = None
    reached: Iterable[bool] | None = None
    confidence: Iterable[float | None] | None = None
    low: Iterable[float | None] | None = None
    high: Iterable[float | None] | None = None
    graph: igraph.Graph | None = None
    graph_name: str = ""
    source: str
    history: pd.DataFrame | None = None
    votes: CastVotes | None = None
    data_digest: str | None = None

    @cached_property
    def results(self) -> dict[str, pa.Array]:
        """Those of the task's columns that the run has."""
        values = {name: getattr(self, name) for name in labels.COLUMNS[self.task]}
        return {name: labels.encode(self.task, name, each) for name, each in values.items() if each is not None}

    @cached_property
    def id_texts(self) -> pa.Array | None:
        return None if self.ids is None else columns.text_column(self.ids)

    @cached_property
    def own(self) -> pa.Table:
        return pa.table({}) if self.columns is None else columns.plain(self.columns)

    @cached_property
    def digests(self) -> dict[str, str]:
        """What is known of the rows' content, by the names that it has in `Dataset`."""
        known = {"features_digest": self.data_digest} if self.data_digest else {}
        return known | ({"columns_digest": columns.digest(self.own)} if self.own.num_columns else {})

    @property
    def nbytes(self) -> int:
        n_columns = max(self.own.num_columns, columns.MOST_OWN)
        n_votes = len(self.votes.positions[0]) if self.votes else 0
        return 256 * (len(self.results["given"]) + n_votes) + self.own.nbytes + _BYTES_A_COLUMN * n_columns


def save_state(store: GraphStore, state: State) -> str:
    """Write a run, and return the name that its graph got. A kill or an error leaves the whole old or new state.

    Call it once, after the fit. Open the `GraphStore` before the fit, which refuses a bad file and changes no store.
    """
    graph = graphs.GraphTables.from_igraph(state.graph)
    with store.file.write(state.nbytes + graph.nbytes) as session:
        name = graphs.name_for_run(session, state.graph_name)
        graphs.write(session, name, graph, write_rows(session, state, replaced_graph=name), source_key="label")
    return name


def find_rows(session: Session, state: State) -> Record | None:
    """The data set that has these rows in this order. If nothing but their ids can be compared, those decide."""
    for record in datasets.matching(session, len(state.results["given"]), state.id_texts):
        verdicts = [record[name] == digest for name, digest in state.digests.items() if record.get(name)]
        if any(verdicts):
            return record
        if record["features_digest"] and not record.get("layout"):
            # Formats 1 and 2 have no columns, and hashed only some of the features of a file.
            both_have_ids = record["ids_digest"] and state.ids is not None
            if both_have_ids and (state.has_ids or _labels_agree(session, record, state)):
                return record
        elif not verdicts:
            return record
    return None


def write_rows(session: Session, state: State, replaced_graph: str | None = None) -> Record:
    """Store the rows and their labels.

    A table is filled many times faster than it is changed, so the rows always get a new one. If they were stored
    before, their graphs move to it, all but the one that the caller is about to replace.
    """
    same, previous = find_rows(session, state), datasets.current(session)
    ids, own, given = state.id_texts, state.own, labels.as_text(state.results["given"])
    digests: dict[str, str | None] = {"labels_digest": columns.digest(pa.table({"given": state.results["given"]}))}
    if same:
        digests |= {name: same[name] for name in ("features_digest", "columns_digest")}
        if ids is None and same["ids_digest"]:
            ids = datasets.read(session, same)["id"].combine_chunks().cast(columns.TEXT)
        if state.columns is None:
            own = columns.plain(datasets.read_own(session, same))
    own_ids = ids if state.has_ids else None

    old = datasets.read_own(session, previous) if previous and previous != same else None
    events = history.followed(history.read(session), old, own, own_ids, given)
    if state.history is not None:
        events = history.with_log(events, state.history, state.task)
    # A file's name may hold bytes that are not UTF-8.
    events = history.with_given(events, given, state.task, state.source.encode(errors="replace").decode())

    votes = state.votes and state.votes.as_edges(state.task)
    if state.predicted is None and same and same == previous and datasets.task_of(session, same) == state.task:
        # A comparison reads no votes, and leaves those of the same rows as they are.
        votes = history.read_votes(session)

    results = labels.blank(state.task, len(given)) | state.results
    dataset = datasets.make_current(session, datasets.create(session, ids, results, own, **digests | state.digests))
    history.write(session, history.identified(events, own, own_ids), state.task, votes)
    for record in session.records("StoredGraph", dataset=same["key"]) if same else ():
        if record["name"] == replaced_graph:
            continue
        try:
            graph = graphs.read(session, record)
        except StoreError:  # A damaged graph stays on the old rows, where `load` reports it.
            continue
        graphs.write(session, record["name"], graph, dataset, record["source_key"])
    return dataset


def _labels_agree(session: Session, record: Record, state: State) -> bool:
    """Whether most rows that have a label on both sides have the same, as those of different tables would not."""
    old, new = labels.as_text(datasets.read(session, record)["given"]), labels.as_text(state.results["given"])
    in_both = pd.notna(old) & pd.notna(new)
    return bool(in_both.any() and np.mean(old[in_both] == new[in_both]) >= 0.8)
