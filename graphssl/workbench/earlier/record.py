"""The column `graphssl`, in which every output says what was written in each row, and why the row was marked.

    predicted "billing" for "topic" (classes); added predicted, confidence, suggest_rank; worth labelling next

So a later run knows which columns are its own and which predictions were edited, however the rows and columns have
been sorted, cut or formatted since. An audit adds a clause (see `record_cells`), and so do a log and formula guards.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphssl.encoding.cells import as_text, distinct_texts
from graphssl.io.tables.formula_guard import GUARDED
from graphssl.io.tables.result_columns import (
    AUDIT,
    PREDICTED,
    PROBABILITY,
    RECORD,
    SUGGEST_RANK,
    SUSPECT_RANK,
    as_result_name,
)
from graphssl.io.tables.table import Table, fold
from graphssl.tasks import TaskName
from graphssl.workbench.earlier.record_cells import AUDIT_CLAUSE, QUOTED
from graphssl.workbench.wording import refuse_changed

EACH_PROBABILITY = f"{PROBABILITY}*"
_KEPT, _PREDICTED, _HID, _NOTHING = "kept the label", "predicted", "hid the prediction", "predicted nothing"
_REASONS = {SUGGEST_RANK: "; worth labelling next", SUSPECT_RANK: "; the label looks wrong"}
_LOGGED = "; has the log until "
_CELL = (
    rf"^\s*(?P<verb>{_KEPT}|{_PREDICTED}|{_HID}|{_NOTHING})(?: (?P<value>{QUOTED}|-?[\d.]+(?:e[+-]?\d+)?))? "
    rf"for (?P<target>{QUOTED}) \((?P<task>classes|numbers|tags)\); added (?P<columns>[a-z_*, ]+?)"
    rf"(?:{'|'.join(_REASONS.values())})?(?:; audit (?P<audit>{re.sub(r'[?]P<[a-z_]+>', '?:', AUDIT_CLAUSE)}))?"
    rf"(?:{_LOGGED}(?P<logged>[-\d :.]+ UTC))?(?:{GUARDED})?\s*$"
)


@dataclass(frozen=True)
class Record:
    """What an earlier run wrote in a table.

    Attributes:
        task: The run's task.
        target: The name of its column of labels.
        columns: The positions of its columns, apart from those of the probabilities.
        has_probabilities: Whether it added a column for each class or tag.
        written: The text that it put in each row's `predicted`, which may be empty.
        were_given: Which rows had a label.
        audit: Each row's clause on the audit, which may be empty.
        unverified: The position of `predicted`, if `written` may miss a correction there.
        logged_until: The time of the log's last action that its labels reflect, or nothing.
    """

    task: TaskName
    target: str
    columns: list[int]
    has_probabilities: bool
    written: np.ndarray
    were_given: np.ndarray
    audit: pd.Categorical | None = None
    unverified: int | None = None
    logged_until: str = ""


def read_record(table: Table) -> Record | None:
    """The table's record, if it has one. A row without a cell was added by the user."""
    for position in (at for at, name in enumerate(table.names) if fold(name) == RECORD):
        text = as_text(table.column(position)).fill_null("")
        distinct = pc.unique(text)
        codes, found = np.asarray(pc.index_in(text, distinct)), pc.extract_regex(distinct, _CELL)
        if found.null_count < len(found):
            break
    else:
        return None
    is_stray = np.asarray(pc.and_(found.is_null(), pc.not_equal(pc.utf8_trim_whitespace(distinct), "")))[codes]
    refuse_changed(table, table.title(position), is_stray, "Put back what was there, or else empty the cell.")
    parts = {field.name: part.fill_null("") for field, part in zip(found.type, found.flatten(), strict=True)}
    # Rows that were pasted in from other outputs may name further columns.
    names = {name for names in parts["columns"].unique().to_pylist() for name in names.split(", ")}
    headers = {as_result_name(name): at for at, name in reversed(list(enumerate(table.names)))}
    headers |= {name: table.names.index(name) for name in names.intersection(table.names)}
    usual = found[int(np.bincount(codes[np.asarray(found.is_valid())[codes]]).argmax())].as_py()
    values, value_codes = distinct_texts(parts["value"])
    written = np.array([json.loads(value) if value.startswith('"') else value for value in values], dtype=object)
    return Record(
        task=usual["task"],
        target=json.loads(usual["target"]),
        columns=[position, *(headers[name] for name in names.intersection(headers) - {""})],
        has_probabilities=EACH_PROBABILITY in names,
        written=written[value_codes][codes],
        were_given=np.asarray(pc.equal(parts["verb"], _KEPT))[codes],
        audit=pd.Categorical(parts["audit"].to_numpy(zero_copy_only=False))[codes],
        logged_until=usual["logged"],
    )


def record_column(
    added: Mapping[str, pa.Array],
    target: str,
    task: TaskName,
    given: np.ndarray,
    audit: pd.Categorical,
    logged_until: str,
) -> pa.Array:
    """The cells for a run that `added` these columns, and whose `audit` has these clauses."""

    def where(is_chosen: object, text: object) -> pa.Array:
        return pc.if_else(is_chosen, text, "")

    predicted = added[PREDICTED]
    values = as_text(predicted)
    if task != "numbers":
        typed, codes = distinct_texts(predicted)
        values = pa.array([json.dumps(cell, ensure_ascii=False) for cell in typed]).take(codes)
    verbs = np.where(predicted.is_valid(), np.where(given, 0, 1), 3)
    if AUDIT in added:
        verbs[np.asarray(added[AUDIT].is_valid()) & ~given] = 2
    names = dict.fromkeys(EACH_PROBABILITY if name.startswith(PROBABILITY) else name for name in added)
    clauses = pa.array([clause and f"; audit {clause}" for clause in audit.categories], pa.string())
    return pc.binary_join_element_wise(
        pa.array([f"{_KEPT} ", f"{_PREDICTED} ", _HID, _NOTHING]).take(verbs),
        where(predicted.is_valid(), values),
        f" for {json.dumps(target, ensure_ascii=False)} ({task}); added {', '.join(names)}",
        *(where(added[name].is_valid(), reason) for name, reason in _REASONS.items() if name in added),
        clauses.take(audit.codes),
        logged_until and _LOGGED + logged_until,
        "",
    )
