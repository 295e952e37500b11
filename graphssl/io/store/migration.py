"""Bringing an empty database, or a store of an older format, to the present one.

An older store is read as it is, and migrated by the first write. Format 2 added numbers, tags and neighbour lists to
format 1. Format 3 adds the rows' own columns and the history of their labels, and leaves the lists to the cache.
"""

import numpy as np
import pandas as pd

from graphssl.io.store import datasets, history, labels, schema
from graphssl.io.store.session import Session

# Older formats recorded neither the file that a label came from nor the time.
_SOURCE = "earlier run"


def upgrade(session: Session) -> None:
    if schema.stored_format(session) == schema.FORMAT:
        return
    with session.transaction():
        for table, columns in schema.TABLES.items():
            session.run(f"CREATE NODE TABLE IF NOT EXISTS {table} ({columns})")
        for column in ("columns_digest", "layout"):
            session.run(f"ALTER TABLE Dataset ADD IF NOT EXISTS {column} STRING")
        session.run("CREATE (:StoreFormat {version: $version})", version=schema.FORMAT)
        session.run("MATCH (f:StoreFormat) WHERE f.version < $version DELETE f", version=schema.FORMAT)
    session.drop(*(name for name in session.tables() if name.startswith("graphssl_lists")))
    _free_names(session)
    _record_labels(session)


def _free_names(session: Session) -> None:
    """Rename the table of a graph that was called "source", for one."""
    for record in session.records("StoredGraph"):
        if schema.is_reserved(record["edge_table"]):
            with session.transaction():
                name = schema.table_name(session, record["edge_table"])
                session.rename(record["edge_table"], name)
                session.put("StoredGraph", {"name": record["name"]}, edge_table=name)


def _record_labels(session: Session) -> None:
    events, current_task = history.empty(), None
    for record in sorted(session.records("Dataset"), key=lambda record: record["sample_table"] == schema.SAMPLES):
        task, samples = datasets.task_of(session, record), datasets.read(session, record)
        given = labels.as_text(samples["given"])
        rows = np.flatnonzero(pd.notna(given))
        is_current = record["sample_table"] == schema.SAMPLES
        places = rows if is_current else np.full(len(rows), history.GONE)
        ids = samples["id"].take(rows).to_numpy()
        events = history.appended(events, places, task=task, label=given[rows], source=_SOURCE, id=ids)
        if is_current and record["labels_digest"]:
            current_task = task
    history.write(session, events, current_task)
