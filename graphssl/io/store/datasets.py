"""The data sets in a store. Each is a table of samples, which are the vertices of the stored graphs.

The current data set is the table `Sample`. When other data is stored, that table is renamed and keeps its graphs, so
the graphs are not lost and are never attached to the new rows.
"""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from graphssl.io.store import columns, labels
from graphssl.io.store.schema import SAMPLES
from graphssl.io.store.session import COLUMN_TYPES, Session

if TYPE_CHECKING:
    from graphssl.tasks import TaskName

Record = dict[str, Any]

IDENTITY = ("row", "id")


def current(session: Session) -> Record | None:
    return next(iter(session.records("Dataset", sample_table=SAMPLES)), None)


def by_key(session: Session, key: int) -> Record:
    return session.records("Dataset", key=key)[0]


def matching(session: Session, size: int, ids: pa.Array | None) -> list[Record]:
    """The data sets of this size and with these ids, the current one first. A side without ids matches any."""
    digest = _ids_digest(ids)
    records = session.records("Dataset", samples=size)
    matches = [record for record in records if digest is None or record["ids_digest"] in (None, digest)]
    return sorted(matches, key=lambda record: (record["sample_table"] == SAMPLES, record["key"]), reverse=True)


def for_graph(session: Session, size: int, ids: pa.Array | None) -> Record:
    """The data set to which a graph of the user's belongs. One that lacks ids gets the graph's."""
    matches = matching(session, size, ids)
    if not matches:
        return create(session, ids, labels.blank("classes", size), pa.table({}))
    record = matches[0]
    if ids is not None and record["ids_digest"] is None:
        with session.transaction():
            session.run(
                f"LOAD FROM $data MATCH (s:`{record['sample_table']}`) WHERE s.row = place SET s.id = id",
                data=pa.table({"id": ids, "place": np.arange(size)}),
            )
            session.put("Dataset", {"key": record["key"]}, ids_digest=_ids_digest(ids))
    return record


def create(
    session: Session, ids: pa.Array | None, results: dict[str, pa.Array], own: pa.Table, **digests: str | None
) -> Record:
    """Add a data set, whose `layout` gives the property that holds each of the user's own columns."""
    size = len(results["given"])
    cells = {"row": np.arange(size), "id": pa.nulls(size, columns.TEXT) if ids is None else ids} | results
    layout = {}
    for name, column in zip(own.column_names, own.columns, strict=True):
        if name.lower() == "id" and column.cast(columns.TEXT).combine_chunks().equals(cells["id"]):
            layout[name] = "id"
        else:
            layout[name] = columns.property_name(name, cells)
            cells[layout[name]] = column
    key = 1 + max((record["key"] for record in session.records("Dataset")), default=0)
    session.create_nodes(f"{SAMPLES}_{key}", pa.table(cells))
    values = {"sample_table": f"{SAMPLES}_{key}", "samples": size, "layout": json.dumps(layout)}
    with session.transaction():
        session.put("Dataset", {"key": key}, ids_digest=_ids_digest(ids), **values, **digests)
    return by_key(session, key)


def make_current(session: Session, record: Record) -> Record:
    if record["sample_table"] != SAMPLES:
        previous = current(session)
        with session.transaction():
            if previous:
                _rename(session, previous, f"{SAMPLES}_{previous['key']}")
            _rename(session, record, SAMPLES)
    return by_key(session, record["key"])


def tidy(session: Session) -> None:
    """Remove the data sets that are no longer needed. If any is left, one is current."""
    joined = {graph["dataset"] for graph in session.records("StoredGraph")}
    kept = []
    for record in session.records("Dataset"):
        if record["key"] in joined or (record["sample_table"] == SAMPLES and record["labels_digest"]):
            kept.append(record)
            continue
        session.drop(record["sample_table"])
        with session.transaction():
            session.remove("Dataset", key=record["key"])
    if kept and current(session) is None:
        make_current(session, max(kept, key=lambda record: record["key"]))


def task_of(session: Session, record: Record) -> TaskName:
    kind = session.columns(record["sample_table"])["given"]
    return next(task for task, kinds in labels.COLUMNS.items() if COLUMN_TYPES[kinds["given"]] == kind)


def read(session: Session, record: Record) -> pa.Table:
    """The rows' ids, labels and predictions."""
    return session.nodes(record["sample_table"], [*IDENTITY, *labels.COLUMNS[task_of(session, record)]])


def read_own(session: Session, record: Record) -> pa.Table:
    """The user's own columns, under the names that they had in the table."""
    layout = json.loads(record.get("layout") or "{}")
    cells = session.nodes(record["sample_table"], ["row", *set(layout.values())])
    return pa.table({name: cells[column] for name, column in layout.items()})


def _ids_digest(ids: pa.Array | None) -> str | None:
    return None if ids is None else columns.digest(pa.table({"id": ids}))


def _rename(session: Session, record: Record, name: str) -> None:
    session.rename(record["sample_table"], name)
    session.put("Dataset", {"key": record["key"]}, sample_table=name)
