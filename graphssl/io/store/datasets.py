"""The data sets in a store. Each is a table of samples, which are the vertices of the stored graphs.

The current data set is the table `Sample`. When other data is stored, that table is renamed and keeps its graphs, so
the graphs are not lost and are never attached to the new rows.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from graphssl.io.store import columns, labels
from graphssl.io.store.schema import LISTS, SAMPLES, SCRATCH, sweep
from graphssl.io.store.session import COLUMN_TYPES, Session

if TYPE_CHECKING:
    from graphssl.tasks import TaskName

Record = dict[str, Any]

IDENTITY = ("row", "id")


def current(session: Session) -> Record | None:
    return next(iter(session.records("Dataset", sample_table=SAMPLES)), None)


def by_key(session: Session, key: int) -> Record:
    return session.records("Dataset", key=key)[0]


def find(session: Session, size: int, ids: pa.Array | None, features: str | None) -> Record | None:
    """Find the data set with these rows. If either side lacks ids or features, those are assumed to match."""
    known = _identity(ids, features)
    matches = [
        record
        for record in session.records("Dataset", samples=size)
        if all(record[name] in (None, digest) for name, digest in known.items())
    ]
    return max(matches, key=lambda record: (record["sample_table"] == SAMPLES, record["key"]), default=None)


def find_or_create(session: Session, size: int, ids: pa.Array | None, features: str | None) -> Record:
    known = _identity(ids, features)
    if record := find(session, size, ids, features):
        if any(record[name] is None for name in known):
            with session.transaction():
                if ids is not None and record["ids_digest"] is None:
                    _update(session, record, pa.table({"id": ids}))
                session.put("Dataset", {"key": record["key"]}, **known)
        return by_key(session, record["key"])

    key = 1 + max((record["key"] for record in session.records("Dataset")), default=0)
    rows = {
        "row": np.arange(size, dtype=np.int64),
        "id": pa.nulls(size, columns.TEXT) if ids is None else ids,
    }
    session.create_nodes(f"{SCRATCH}samples", pa.table(rows | labels.blank("classes", size)))
    with session.transaction():
        session.rename(f"{SCRATCH}samples", f"{SAMPLES}_{key}")
        session.put("Dataset", {"key": key}, sample_table=f"{SAMPLES}_{key}", samples=size, **known)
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
    """Remove the data sets and neighbour lists that are no longer needed. If any data set is left, one is current."""
    joined = {graph["dataset"] for graph in session.records("StoredGraph")}
    kept = []
    for record in session.records("Dataset"):
        if record["key"] in joined or (record["sample_table"] == SAMPLES and record["labels_digest"]):
            kept.append(record)
            continue
        with session.transaction():
            session.rename(record["sample_table"], f"{SCRATCH}samples_{record['key']}")
            session.remove("Dataset", key=record["key"])
    if kept and current(session) is None:
        make_current(session, max(kept, key=lambda record: record["key"]))
    in_use = (current(session) or {}).get("key")
    drop_lists(session, [record for record in session.records(LISTS) if record["dataset"] != in_use])


def drop_lists(session: Session, records: Iterable[Record]) -> None:
    for record in records:
        with session.transaction():
            session.rename(record["name"], f"{SCRATCH}old_lists")
            session.remove(LISTS, name=record["name"])
        sweep(session)


def write_labels(session: Session, record: Record, task: TaskName, given: pa.Array) -> None:
    """Set the given labels. If they have changed, clear the predictions that were made from the old ones."""
    labels_digest = columns.digest(pa.table({"given": given}), text="" if task == "classes" else task)
    if labels_digest == record["labels_digest"]:
        return
    _set_task(session, record, task)
    with session.transaction():
        _update(session, record, pa.table(labels.blank(task, len(given)) | {"given": given}))
        session.put("Dataset", {"key": record["key"]}, labels_digest=labels_digest)


def write_predictions(session: Session, record: Record, predictions: pa.Table) -> None:
    with session.transaction():
        _update(session, record, predictions)


def read(session: Session, record: Record) -> pa.Table:
    wanted = ", ".join(f"s.`{name}` AS `{name}`" for name in session.columns(record["sample_table"]))
    return columns.in_order(session.arrow(f"MATCH (s:`{record['sample_table']}`) RETURN {wanted}"), "row")


def _identity(ids: pa.Array | None, features: str | None) -> dict[str, str]:
    known = {} if ids is None else {"ids_digest": columns.digest(pa.table({"id": ids}))}
    return known if features is None else known | {"features_digest": features}


def _set_task(session: Session, record: Record, task: TaskName) -> None:
    """Replace another task's columns with empty ones. A kill after this leaves rows that have no labels yet."""
    table = record["sample_table"]
    held = {name: kind for name, kind in session.columns(table).items() if name not in IDENTITY}
    wanted = {name: COLUMN_TYPES[kind] for name, kind in labels.COLUMNS[task].items()}
    if held == wanted:
        return
    with session.transaction():
        for name in held:
            session.run(f"ALTER TABLE `{table}` DROP `{name}`")
        for name, kind in wanted.items():
            session.run(f"ALTER TABLE `{table}` ADD `{name}` {kind}")
        session.put("Dataset", {"key": record["key"]}, labels_digest=None)


def _rename(session: Session, record: Record, name: str) -> None:
    session.rename(record["sample_table"], name)
    session.put("Dataset", {"key": record["key"]}, sample_table=name)


def _update(session: Session, record: Record, values: pa.Table) -> None:
    changes = ", ".join(f"s.`{name}` = `{name}`" for name in values.column_names)
    session.run(
        f"LOAD FROM $data MATCH (s:`{record['sample_table']}`) WHERE s.row = place SET {changes}",
        data=values.append_column("place", pa.array(np.arange(values.num_rows, dtype=np.int64))),
    )
