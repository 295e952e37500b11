"""A table's own labels and audit, brought up to date with its log."""

import json
import zlib
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd

from graphssl._utils.notes import Option
from graphssl._utils.wording import counted, listed
from graphssl.io.targets.target import Target
from graphssl.tasks.recognition import find_signs
from graphssl.tasks.signs import Doubt
from graphssl.workbench.dataset import Dataset
from graphssl.workbench.earlier.audit_marks import AuditMarks
from graphssl.workbench.ids import open_log, row_keys
from graphssl.workbench.label_log import Entry, Label, LabelLog, LogState
from graphssl.workbench.options import TableOptions
from graphssl.workbench.row_keys import NOWHERE, RowKeys

AUDIT_FACT = "audit"


def with_log(data: Dataset, source: TableOptions) -> Dataset:
    """The dataset as a workbench would have it, for a caller that reads the table once."""
    log = open_log(source)
    state, audit = log.state(), log.kept(AUDIT_FACT)
    if not (state.version or audit):
        return data
    data, conflicts = merge(data, log, state, row_keys(data, log, source), audit)
    return replace(data, notes=conflicts + data.notes)


def merge(
    data: Dataset, log: LabelLog, state: LogState, keys: RowKeys, audit: bytes | None
) -> tuple[Dataset, list[str]]:
    """The dataset with the log's labels, renames and audit, and warnings where the table was edited since.

    Of two labels for one row, the later counts. A cell is later if it is not what it was when the log got its label.
    """
    found, lost = keys.locate(state)
    labels = _for_task(data, found)
    # An export has the names that its classes had then. Renaming them again would undo a swap.
    until = data.earlier.logged_until
    since = max((each.number for each in state.renames if time_text(each.time) <= until), default=0)
    n_own, changes = len(data.table), dict[int, Label]()
    reader = replace(labels, case="keep")

    def in_file(row: int) -> Label:
        return labels.logged(labels.labels[row])

    def spelt(label: Label) -> Any:
        return reader.logged(reader.read(label))

    for row in np.flatnonzero(labels.given).tolist() if state.renames else ():
        own = in_file(row)
        if (renamed := state.renamed(own, since if row < n_own else 0)) != own:
            changes[row] = renamed

    if labels.task == "tags":
        # While the task was open, the log kept "a;b" as one text, in which a rename finds no tag.
        texts = {row: entry for row, entry in found.items() if isinstance(entry.label, str)}
        tags = {row: spelt(entry.label) for row, entry in texts.items()}
        found |= {
            row: texts[row]._replace(label=state.renamed(tags[row], texts[row].number))
            for row in tags
            if len(tags[row] or ()) > 1
        }
    # Labels that were exported into the table, and undone since, leave it again.
    undone = [action for action, time in state.undone if time_text(action.time) <= until < time_text(time)]
    restored = set[int]()
    for action in sorted(undone, key=lambda action: -action.number):
        rows = keys.positions(list(action.entries)).tolist()
        restored.update(rows)
        for row, entry in zip(rows, action.entries.values(), strict=True):
            if row != NOWHERE and changes.get(row, in_file(row)) == spelt(state.renamed(entry.label, entry.number)):
                changes[row] = state.renamed(entry.in_table, entry.number)
    in_table = {row: changes.get(row, in_file(row)) for row in found}
    differing = [row for row in found if in_table[row] not in (None, spelt(found[row].label))]
    overruled = _edited_since({row: found[row] for row in differing}, labels, in_table, log, state, keys)
    # An export wrote the log's label, so a cell that differs was edited afterwards.
    overruled |= {row for row in differing if time_text(found[row].time) <= until} - restored
    changes |= {row: entry.label for row, entry in found.items() if row not in overruled}
    merged = _without_old_names(reader.with_labels(list(changes), changes.values()), state)
    changed = [row for row in changes if row < n_own and merged.logged(merged.labels[row]) != in_file(row)]
    notes = [f"Took {counted(len(found) - len(overruled), 'label')} from {log.path or 'the log'}."] if found else []
    if rows := data.table.row_names[sorted(set(differing) - overruled)].tolist():
        notes.append(f"The log corrects {labels.title} in {counted(len(rows), 'row')}: {listed(rows)}.")
    if lost:
        missing = keys.missing_columns(lost)
        cause = f"the table no longer has {listed(missing)}" if missing else "their rows were deleted or edited"
        notes.append(f"Found no row for {counted(len(lost), 'label')} in the log, as {cause}. The log keeps them.")
    updated = replace(
        data,
        labels=replace(merged, case=labels.case),
        changed=changed,
        notes=notes + data.notes,
        audit=_audit(data.audit, audit, keys, state, since, merged),
        earlier=replace(data.earlier, logged_until=max(until, time_text(state.time))),
    )
    start, warnings = f"Column {labels.title!r} of {data.table.path} was", []
    if named := [f"row {data.table.row_names[row]} ({found[row].label!r})" for row in sorted(overruled)]:
        warnings.append(
            f"{start} edited in {counted(len(named), 'row')} after the log got another label, so the table's counts. "
            f"The log has: {listed(named)}."
        )
    if lost and not keys.has_ids:
        warnings.append(
            f"Left out {counted(len(lost), 'label')} of the log. Labels follow their rows by content, so any "
            f"edit parts them. Name a column of ids with {Option('id')} to avoid that."
        )
    blank = [row for row, entry in found.items() if in_table[row] is None and entry.label is not None]
    emptied = [row for row in blank if found[row].in_table is not None or row in data.earlier.emptied]
    if rows := data.table.row_names[sorted(emptied)].tolist():
        warnings.append(
            f"{start} emptied in {counted(len(rows), 'row')}, but the log's label still counts: {listed(rows)}. To "
            "remove it, label the row None in a workbench."
        )
    return updated, warnings


def audit_fact(audit: AuditMarks, replaces: AuditMarks, keys: RowKeys, version: int, earlier: bytes | None) -> bytes:
    """An audit as the log keeps it. It takes the place of the table's own audit for as long as that has known marks."""
    rows = np.flatnonzero(audit.records != "")
    marks = audit.column().fill_null("")
    known = {*marks.unique().to_pylist(), *replaces.marks.categories, *(_unpacked(earlier)["known"] if earlier else ())}
    content = {
        "version": version,
        "known": sorted(known),
        "keys": keys.keys_to_label(rows.tolist()),
        "marks": marks.take(rows).to_pylist(),
        "records": audit.records[rows].tolist(),
    }
    return zlib.compress(json.dumps(content).encode())


def _audit(
    audit: AuditMarks, fact: bytes | None, keys: RowKeys, state: LogState, since: int, labels: Target
) -> AuditMarks:
    kept = _unpacked(fact) if fact else None
    if kept and set(audit.marks.categories) <= set(kept["known"]):
        rows, columns = keys.positions(kept["keys"]), np.full((2, len(audit.marks)), "", dtype=object)
        columns[:, rows[rows != NOWHERE]] = np.array([kept["marks"], kept["records"]], dtype=object)[:, rows != NOWHERE]
        audit, since = AuditMarks(*map(pd.Categorical, columns)), kept["version"]
    if audit.rounds and any(each.number > since for each in state.renames):
        record = audit.record(lambda text: labels.read(state.renamed(labels.logged(text), since)))
        audit = audit.rewritten(record[record["since"] > 0])
    return audit


def _unpacked(fact: bytes) -> dict[str, Any]:
    return json.loads(zlib.decompress(fact))


def time_text(time: datetime | None) -> str:
    """A time as an export records it. Such texts sort as their times do."""
    return "" if time is None else f"{time:%Y-%m-%d %H:%M:%S.%f} UTC"


def _for_task(data: Dataset, found: Mapping[int, Entry]) -> Target:
    """The table's labels. If it has none, the log's tell the task."""
    values: list[Any] = [entry.label for entry in found.values() if entry.label is not None]
    if data.read_as is None or not values:
        return data.labels
    if any(isinstance(value, frozenset) for value in values):
        return data.read_as("tags")
    if not any(isinstance(value, str) for value in values) and any(value % 1 for value in values):
        # The task must not change when the next label happens to repeat one.
        return data.read_as("numbers")
    task = find_signs(list(map(str, values)) if any(isinstance(value, str) for value in values) else values, None)
    if isinstance(task, Doubt):
        raise ValueError(f"{task.question('The log')} If the last label was a slip, undo it.")
    return data.labels if task == data.task else data.read_as(task)


def _edited_since(
    entries: Mapping[int, Entry],
    labels: Target,
    cells: Mapping[int, Label],
    log: LabelLog,
    state: LogState,
    keys: RowKeys,
) -> set[int]:
    """The rows whose cell was edited after the log got these entries. `cells` has them under their present names."""
    rows = [
        row
        for row, entry in entries.items()
        if entry.in_table != labels.logged(labels.labels[row]) and state.renamed(entry.in_table) != cells[row]
    ]
    if not rows:
        return set()
    # A cell that holds one of the row's earlier labels comes from an old export.
    given, earlier = log.history().query("action == 'label'"), defaultdict(set)
    for row, label, event in zip(keys.positions(given["key"]).tolist(), given["label"], given["event"], strict=True):
        earlier[row].add(state.renamed(label, event))
    return {row for row in rows if cells[row] not in earlier[row]}


def _without_old_names(labels: Target, state: LogState) -> Target:
    """The labels without the classes that were renamed, which a reviewer should no longer be offered."""
    if not state.renames:
        return labels
    renamed = {key: state.renamed(str(name)) for key, name in labels.named.items()}
    for name in renamed.values():
        labels = labels.knowing(labels.read(name))
    named = {key: labels.read(name) for key, name in renamed.items()}
    in_use = labels.names_in({*labels.labels, *named.values()} - {None})
    index = {name: at for name, at in labels.index.items() if name in in_use or state.renamed(str(name)) == str(name)}
    return replace(labels, index=index, named=named)
