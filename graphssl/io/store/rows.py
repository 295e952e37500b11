"""Making a run's rows the table `Sample`, without losing a graph or a label of the rows before."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from graphssl.io.store import columns, datasets, graphs, history, labels
from graphssl.io.store.datasets import Record
from graphssl.io.store.errors import StoreError
from graphssl.io.store.session import Session

if TYPE_CHECKING:
    from graphssl.tasks import TaskName

# While it fills a table, the database takes over 1 MB for each column, however few the rows.
_BYTES_A_COLUMN = 2**17


@dataclass(frozen=True)
class Rows:
    """A run's rows as the store holds them. `State` explains the fields.

    `results` has `given` and any of the task's other columns. `own` is None if the run does not know the user's own
    columns, and the stored ones then stay.
    """

    task: TaskName
    ids: pa.Array | None
    has_ids: bool
    results: dict[str, pa.Array]
    source: str
    data_digest: str | None
    own: pa.Table | None = None
    log: pd.DataFrame | None = None

    @property
    def size(self) -> int:
        return len(self.results["given"])

    @property
    def nbytes(self) -> int:
        own = pa.table({}) if self.own is None else self.own
        return 256 * self.size + own.nbytes + _BYTES_A_COLUMN * max(own.num_columns, columns.MOST_OWN)

    def digests(self) -> dict[str, str]:
        """What is known of the rows' content, by the names that it has in `Dataset`."""
        known = {"features_digest": self.data_digest} if self.data_digest else {}
        if self.own is not None and self.own.num_columns:
            known["columns_digest"] = columns.digest(self.own)
        return known


def find(session: Session, rows: Rows) -> Record | None:
    """The data set that has these rows in this order. If nothing but their ids can be compared, those decide."""
    known = rows.digests()
    for record in datasets.matching(session, rows.size, rows.ids):
        verdicts = [record[name] == digest for name, digest in known.items() if record.get(name)]
        if any(verdicts):
            return record
        if record["features_digest"] and not record.get("layout"):
            # Formats 1 and 2 have no columns, and hashed only some of the features of a file.
            if record["ids_digest"] and rows.ids is not None and (rows.has_ids or _labels_agree(session, record, rows)):
                return record
        elif not verdicts:
            return record
    return None


def write(session: Session, rows: Rows, replaced_graph: str | None = None) -> Record:
    """Store the rows and their labels. The caller must run `datasets.tidy`, once it has added its graph.

    A table is filled many times faster than it is changed, so the rows always get a new one. If they were stored
    before, their graphs move to it, all but the one that the caller is about to replace.
    """
    same, previous = find(session, rows), datasets.current(session)
    digests: dict[str, str | None] = {"labels_digest": columns.digest(pa.table({"given": rows.results["given"]}))}
    if same:
        digests |= {name: same[name] for name in ("features_digest", "columns_digest")}
        if rows.ids is None and same["ids_digest"]:
            rows = replace(rows, ids=datasets.read(session, same)["id"].combine_chunks().cast(columns.TEXT))
        if rows.own is None:
            rows = replace(rows, own=columns.plain(datasets.read_own(session, same)))
    own, ids = pa.table({}) if rows.own is None else rows.own, rows.ids if rows.has_ids else None

    given = labels.as_text(rows.results["given"])
    old = datasets.read_own(session, previous) if previous and previous != same else None
    events = history.followed(history.read(session), old, own, ids, given)
    if rows.log is not None:
        events = history.with_log(events, rows.log, rows.task)
    events = history.with_given(events, given, rows.task, rows.source)

    results = labels.blank(rows.task, rows.size) | rows.results
    dataset = datasets.make_current(
        session, datasets.create(session, rows.ids, results, own, **digests | rows.digests())
    )
    history.write(session, history.identified(events, own, ids), rows.task)
    for record in session.records("StoredGraph", dataset=same["key"]) if same else ():
        if record["name"] != replaced_graph:
            _move(session, record, dataset)
    return dataset


def _labels_agree(session: Session, record: Record, rows: Rows) -> bool:
    """Whether most rows that have a label on both sides have the same, as those of different tables would not."""
    old, new = labels.as_text(datasets.read(session, record)["given"]), labels.as_text(rows.results["given"])
    in_both = pd.notna(old) & pd.notna(new)
    return bool(in_both.any() and np.mean(old[in_both] == new[in_both]) >= 0.8)


def _move(session: Session, record: Record, dataset: Record) -> None:
    try:
        graph = graphs.read(session, record)
    except StoreError:  # A damaged graph stays on the old rows, where `load` reports it.
        return
    graphs.write(session, record["name"], graph, dataset, record["source_key"])
