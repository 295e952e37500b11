"""What becomes of the columns that `graphssl label` added when its output is labelled again."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from graphssl.io.tables.result_columns import (
    CONFIDENCE,
    PREDICTED,
    PROBABILITY,
    RECORD,
    RESULTS,
    RESULTS_OF,
    EarlierResults,
    as_result_name,
)
from graphssl.io.tables.table import Table, TableError, fold
from graphssl.io.targets.target import Target
from graphssl.tasks import TaskName
from graphssl.workbench.earlier.audit_marks import AuditMarks, find_marks
from graphssl.workbench.earlier.predictions import edited_rows, loose_names, read_amounts
from graphssl.workbench.earlier.record import Record, read_record
from graphssl.workbench.earlier.record_cells import respelt
from graphssl.workbench.earlier.release_output import read_release_record
from graphssl.workbench.wording import refuse_changed, some_rows

_RESULT_NAME = re.compile(rf"({'|'.join([*RESULTS, RECORD])})(_input)*")


def earlier_task(table: Table, position: int | None) -> TaskName | None:
    """The task of the run that wrote this table, if it had the labels at this position."""
    record = read_record(table) or read_release_record(table, position)
    if record is None or position not in table.matches(record.target):
        return None
    # A run that had nothing to go by took the labels to be classes.
    has_predicted = ((record.written != "") & ~record.were_given).any()
    return record.task if has_predicted or record.task != "classes" else None


def earlier_results(table: Table, target: Target, in_use: Collection[int]) -> tuple[EarlierResults, AuditMarks]:
    """Find the columns of an earlier run, which are replaced, and its audit. The columns `in_use` are never replaced.

    Raises:
        TableError: If replacing the columns would lose the audit of another target, or a correction for one.
    """
    record = read_record(table) or read_release_record(table, target.position)
    free = [position for position in range(len(table.names)) if position not in in_use]
    marks = find_marks(table, free)
    ours = {marks, *(record.columns if record else ())}
    classes = {_class_key(str(label)) for label in target.index}
    of_classes = [at for at in free if _class_of(table.names[at]) in classes]
    if record and record.has_probabilities:
        classes |= {_class_key(part) for name in set(record.written) for part in {name, *re.split(r"[;|,]", name)}}
        ours |= {at for at in free if _class_of(table.names[at]) in classes and not table.names[at].endswith("_input")}
    no_features = [at for at in free if at not in ours and _looks_predicted(table, at, of_classes)]
    found = EarlierResults([at for at in free if at in ours], {}, no_features)
    if record:
        is_emptied = record.were_given & ~target.given & (target.position in table.matches(record.target))
        emptied = frozenset(np.flatnonzero(is_emptied).tolist())
        found = replace(found, unverified=record.unverified, logged_until=record.logged_until, emptied=emptied)
    found = found.beside(table.names, [*RESULTS_OF[target.task], RECORD])

    # The earlier run may have been for another column, which is where its corrections belong.
    labels = next(iter(table.matches(record.target)), target.position) if record and record.target else target.position
    if marks is not None and labels != target.position and labels not in in_use and labels is not None:
        raise TableError(
            f"The audit in {table.path} tests {table.title(labels)!r}, and labelling {target.title!r} would lose it. "
            f"Label a copy without the column {table.title(marks)!r}."
        )
    if record and (predicted := [at for at in found.replaced if as_result_name(table.names[at]) == PREDICTED]):
        found = replace(found, corrections=_corrections(table, target, record, predicted[0], labels))
    return found, AuditMarks.read(table, marks, record.audit if record else None, target.title)


def refuse_corrections(table: Table, earlier: EarlierResults, target: Target) -> None:
    """Refuse to replace a correction in `predicted`, unless its row has got that label, as from a log."""
    if not earlier.corrections:
        return
    rows = np.array(list(earlier.corrections))
    labels = loose_names(target.cells(target.labels[rows]), target.task)
    _refuse_edited(table, rows[labels != np.array(list(earlier.corrections.values()), dtype=object)], target.title)


def _refuse_edited(table: Table, rows: np.ndarray, title: str) -> None:
    advice = f"Labels are read only from {title!r}, so put each correction there."
    refuse_changed(table, PREDICTED, rows, f"{advice} To drop a correction, empty its cell in {PREDICTED!r}.")


def _corrections(table: Table, target: Target, record: Record, position: int, labels: int | None) -> dict[int, str]:
    """What was typed into `predicted` in the unlabelled rows. The table's notes name the labelled ones."""
    is_edited, is_label = edited_rows(table, record, position, labels)
    title, rows = target.title if labels is None else table.title(labels), np.flatnonzero(is_edited & ~is_label)
    if labels != target.position:
        _refuse_edited(table, rows, title)
    if target.given[rows].any():
        where = some_rows(table, rows[target.given[rows]])
        table.notes.append(f"Followed {title}, not {PREDICTED}, where the two now differ, in {where}.")
    if record.unverified is not None:
        table.notes.append(
            f"graphssl 0.1 wrote {PREDICTED}, so a correction there may go unnoticed. If you made any, put them in "
            f"{title}."
        )
    rows = rows[~target.given[rows]]
    if not len(rows):
        return {}
    return dict(zip(rows.tolist(), loose_names(table.column(position).take(rows), record.task), strict=True))


def _looks_predicted(table: Table, position: int, of_classes: Collection[int]) -> bool:
    """Whether a column of the user's seems to hold predictions, from which the model must not learn."""
    name = as_result_name(table.names[position])
    if position not in of_classes and not name.startswith(CONFIDENCE):
        return bool(_RESULT_NAME.fullmatch(name))
    if position not in of_classes and not _RESULT_NAME.fullmatch(name):
        return False
    values = read_amounts(table, position)
    is_percent = "%" in str(table.column(position).drop_null()[:1])
    return bool(np.isfinite(values).any() and np.nanmin(values) >= 0 and (is_percent or np.nanmax(values) <= 1))


def _class_of(column: str) -> str | None:
    """The class or tag whose probability a column of this name holds."""
    found = re.fullmatch(rf"{PROBABILITY}(.+?)(_input)*", fold(column))
    return _class_key(found[1]) if found else None


def _class_key(name: str) -> str:
    return respelt(fold(name))
