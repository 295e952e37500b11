"""Every label that the store has seen. None is ever removed.

The table `LabelEvent` is the record. The nodes `Source` and the edges `LABELLED` are made from it after each change,
for the rows and the task of `Sample`. Here the events are a DataFrame, in order, whose `row` is `GONE` if the present
table lacks the row.
"""

from __future__ import annotations

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from graphssl.io.store import labels
from graphssl.io.store.columns import TEXT
from graphssl.io.store.errors import StoreError
from graphssl.io.store.schema import EVENTS, LABELLED, SAMPLES, SOURCES, VOTED
from graphssl.io.store.session import TIME, Session

if TYPE_CHECKING:
    from graphssl.tasks import TaskName

GONE = -1
_INTEGER = pa.int64()
_SCHEMA = pa.schema(
    {"event": _INTEGER, "task": TEXT, "source": TEXT, "label": TEXT, "time": TIME, "why": TEXT, "row": _INTEGER}
    # What finds a row again after it has gone: its id, a hash of its cells, and the first of its events.
    | {"id": TEXT, "content": TEXT, "first_event": _INTEGER}
    # The number that the event has in the label log, if it came from there.
    | {"log_event": _INTEGER}
)


def empty() -> pd.DataFrame:
    return _SCHEMA.empty_table().to_pandas()


def read(session: Session) -> pd.DataFrame:
    return session.nodes(EVENTS, _SCHEMA.names).to_pandas()


def appended(events: pd.DataFrame, rows: np.ndarray, **values: Any) -> pd.DataFrame:
    """The events, and a new one for each of these rows."""
    numbers = np.arange(len(events), len(events) + len(rows))
    new = pd.DataFrame({"event": numbers, "first_event": numbers, "row": rows, **values})
    return pa.concat_tables([_as_table(events), _as_table(new)]).to_pandas()


def followed(
    events: pd.DataFrame, old: pa.Table | None, own: pa.Table, ids: pa.Array | None, given: np.ndarray
) -> pd.DataFrame:
    """The events with their rows in another table, found by id or else by content.

    Args:
        events: The events.
        old: The own columns of the table that their rows refer to, or None if it has the same rows in the same order.
        own: The own columns of the new table.
        ids: Its ids, if it has any of its own.
        given: Its labels as text, which tell identical rows apart.
    """
    latest = events.drop_duplicates("first_event", keep="last").set_index("first_event")
    present, gone = latest[latest["row"] != GONE], latest[latest["row"] == GONE]
    rows = pd.DataFrame({"id": None if ids is None else ids.to_pandas(), "label": given, "content": None})
    places = present["row"]
    if old is not None:
        # A column that was added or removed does not make other rows of them.
        shared = [name for name in own.column_names if name in old.column_names]
        if shared:
            present = present.assign(content=_contents(old.select(shared).take(places.to_numpy())))
            rows["content"] = _contents(own.select(shared))
        places = _match(present, rows)
    if len(gone):
        rows["content"] = _contents(own)
        # A row that `compare` stored without its columns may be one that was known before.
        taken = places[present["content"].notna()]
        places = pd.concat([places, _match(gone, rows[~rows.index.isin(taken)])])
    return events.assign(row=places.loc[events["first_event"]].to_numpy())


def with_log(events: pd.DataFrame, log: pd.DataFrame, task: TaskName) -> pd.DataFrame:
    """Append what is new in a label log. Numbers alone cannot tell that, as a new log counts from the start again."""
    time = pd.to_datetime(log["time"], utc=True).dt.tz_localize(None).dt.as_unit("us")
    log = log.assign(log_event=log["event"], time=time).reset_index(drop=True)
    stored = events[events["log_event"].notna() & (events["task"] == task)].astype({"log_event": int})
    pairs = _pairs(stored, log, ["log_event", "time"])
    # The log knows best where its own rows are.
    placed = log["row"][pairs].to_numpy()
    events = events.copy()
    events.loc[pairs.index[placed != GONE], "row"] = placed[placed != GONE]
    new = log.drop(index=pairs)
    values = {"source": new["by"].fillna("unknown"), "time": new["time"], "why": new["why"], "log_event": new["event"]}
    label = labels.as_text(labels.encode(task, "given", new["label"]))
    return appended(events, new["row"].to_numpy(int), task=task, label=label, **values)


def with_given(events: pd.DataFrame, given: np.ndarray, task: TaskName, source: str) -> pd.DataFrame:
    """Append a label or a removal from `source` for each row whose last label is not the given one."""
    latest = _of_rows(events, task).drop_duplicates("row", keep="last").dropna(subset="label")
    held = np.full(len(given), None)
    held[latest["row"]] = latest["label"]
    rows = np.flatnonzero(held != given)
    now = datetime.now(UTC).replace(tzinfo=None, microsecond=0)
    return appended(events, rows, task=task, label=given[rows], source=source, time=now)


def identified(events: pd.DataFrame, own: pa.Table, ids: pa.Array | None) -> pd.DataFrame:
    """The events with what will find their rows again."""
    events = events.astype({"id": object, "content": object})
    present = events[events["row"] != GONE]
    rows = present["row"].to_numpy()
    events.loc[present.index, "first_event"] = present.groupby("row")["event"].transform("min")
    if ids is not None:
        events.loc[present.index, "id"] = ids.take(rows).to_numpy(zero_copy_only=False)
    if own.num_columns:
        events.loc[present.index, "content"] = _contents(own.take(rows))
    return events


def read_votes(session: Session) -> pa.Table | None:
    """The weak labels as `write` takes them, if there are any."""
    edges = f"MATCH (s:{SOURCES})-[v:{VOTED}]->(r:{SAMPLES}) RETURN s.name AS source, r.row AS row, v.label AS label"
    return session.arrow(edges) if VOTED in session.tables() else None


def write(session: Session, events: pd.DataFrame, task: TaskName | None, votes: pa.Table | None = None) -> None:
    """Replace the record. If `Sample` has the labels of a `task`, join each to its source.

    `votes` has the `source`, the `row` and the `label` of each weak label. Those have no history.
    """
    session.drop(VOTED, LABELLED, SOURCES, EVENTS)
    record = _as_table(events)
    session.create_nodes(EVENTS, record)
    if not _as_table(read(session)).equals(record):
        raise StoreError("The database did not keep the labels exactly, so nothing was changed.")
    names = [table["source"].unique().cast(TEXT) for table in (record, votes) if table is not None]
    session.create_nodes(SOURCES, pa.table({"name": pa.concat_arrays(names).unique()}))
    if votes is not None:
        session.create_edges(VOTED, SOURCES, SAMPLES, votes)
    if task is not None:
        shown = _of_rows(events, task)
        edges = record.take(shown["event"].to_numpy())
        cells = {name: edges[name] for name in ("source", "row", "event", "time", "why")}
        cells["label"] = labels.from_text(task, edges["label"].to_pylist())
        cells["current"] = pa.array(shown["label"].notna() & ~shown.duplicated("row", keep="last"))
        session.create_edges(LABELLED, SOURCES, SAMPLES, pa.table(cells))


def _of_rows(events: pd.DataFrame, task: TaskName) -> pd.DataFrame:
    return events[(events["row"] != GONE) & (events["task"] == task)]


def _as_table(events: pd.DataFrame) -> pa.Table:
    cells = {}
    for field in _SCHEMA:
        is_held = field.name in events and events[field.name].notna().any()
        cells[field.name] = pa.array(events[field.name], field.type) if is_held else pa.nulls(len(events), field.type)
    return pa.table(cells)


def _contents(own: pa.Table) -> np.ndarray | None:
    """A hash of each row's cells as text, so that 1 stays 1 when its column turns to floats."""
    if not own.num_columns:
        return None
    total = np.zeros(len(own), np.uint64)
    for name in sorted(own.column_names):
        cells = own[name].cast(TEXT).fill_null("").to_numpy()
        total = total * np.uint64(1_000_003) + pd.util.hash_array(cells)
    return total.astype(str).astype(object)


def _match(old: pd.DataFrame, new: pd.DataFrame) -> pd.Series:
    """The index in `new` of each row of `old`, or `GONE`. The stricter ways of matching come first."""
    places = pd.Series(GONE, old.index)
    for by in ["id", "content"], ["id"], ["content", "label"], ["content"]:
        pairs = _pairs(old[places == GONE].dropna(subset=by), new[~new.index.isin(places)].dropna(subset=by), by)
        places.loc[pairs.index] = pairs
    return places


def _pairs(old: pd.DataFrame, new: pd.DataFrame, by: Sequence[str]) -> pd.Series:
    """The index in `new` of those rows of `old` that have an equal. Rows that are alike are paired in order."""
    if old.empty or new.empty:
        return pd.Series([], pd.Index([], int), int)
    keys = [
        side[list(by)].assign(copy=side.groupby(list(by)).cumcount(), at=side.index).reset_index(drop=True)
        for side in (old, new)
    ]
    both = keys[0].merge(keys[1], on=[*by, "copy"])
    return pd.Series(both["at_y"].to_numpy(), both["at_x"].to_numpy())
