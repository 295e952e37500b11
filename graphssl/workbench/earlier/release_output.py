"""The outputs of graphssl 0.1, which have no column `graphssl`.

There the fifth to seventh decimals of `confidence` are a hash of the predicted class, a given number has an interval of
no width, and the added columns follow `predicted`. In doubt the columns are the user's, as keeping them loses nothing.
"""

import zlib
from typing import Any

import numpy as np

from graphssl.encoding.cells import distinct_texts
from graphssl.io.tables.result_columns import ACCEPTED, AUDIT, CONFIDENCE, HIGH, LOW, PREDICTED, RESULTS_OF
from graphssl.io.tables.table import Table, fold
from graphssl.tasks import TaskName
from graphssl.tasks.numbers import shown_numbers
from graphssl.workbench.earlier.predictions import loose_names, read_amounts
from graphssl.workbench.earlier.record import Record

_CHECKS = np.array([digits for digits in range(1000) if digits % 10])
_EDITED = "\0"


def read_release_record(table: Table, target: int | None) -> Record | None:
    """What the release wrote, if it did, for the labels at the position `target`."""
    names = table.names
    if PREDICTED not in names:
        return None
    first = names.index(PREDICTED)
    task: TaskName
    labels: Any
    if {LOW, HIGH} <= set(names[first:]):
        task = "numbers"
        predicted, low, high = (read_amounts(table, names.index(name)) for name in (PREDICTED, LOW, HIGH))
        were_given, were_predicted, is_intact = low == high, low < high, (low <= predicted) & (predicted <= high)
        if not were_given.any():
            # Labels that came from another file leave only the rounding to go by.
            is_intact &= shown_numbers(predicted, np.minimum(predicted - low, high - predicted)) == predicted
        labels = np.nan if target is None else read_amounts(table, target)
        agree, is_checked = labels == low, False
    elif CONFIDENCE in names[first:]:
        confidence = read_amounts(table, names.index(CONFIDENCE))
        were_given, were_predicted = confidence == 1, confidence < 1
        digits = np.rint(np.nan_to_num(confidence) * 1e7) % 1000
        task = "tags" if (_checks(table, first, "tags") == digits).sum() > were_predicted.sum() / 2 else "classes"
        is_intact = _checks(table, first, task) == digits
        labels = "" if target is None else loose_names(table.column(target), task)
        agree, is_checked = labels == loose_names(table.column(first), task), True
        # The first version wrote four decimals and no hash. Two decimals are someone else's, such as a person's.
        if not digits.any() and (confidence != confidence.round(2))[were_predicted].any():
            is_checked, is_intact = False, were_predicted & (2 * agree[were_given].sum() > were_given.sum() > 1)
    else:
        return None
    typed, codes = distinct_texts(table.column(first))
    written = np.array(typed, dtype=object)[codes]
    if were_predicted.any():
        is_ours = 2 * is_intact[were_predicted].sum() > were_predicted.sum()
    else:
        is_ours = (agree | (written == "")).all()
    if not is_ours:
        return None
    written[~is_intact & ~(were_given & agree)] = _EDITED
    columns = [names.index(name, first) for name in RESULTS_OF[task] if name in names[first:]]
    # It is false in every row unless an audit follows it.
    before_audit = names[first : names.index(AUDIT, first)] if AUDIT in names[first:] else []
    if ACCEPTED in names[first:]:
        position = names.index(ACCEPTED, first)
        if ACCEPTED in before_audit or list(map(fold, distinct_texts(table.column(position))[0])) == ["false"]:
            columns.append(position)
    is_same_target = target is not None and 2 * agree[were_given].sum() >= were_given.sum()
    title = table.title(target) if target is not None and is_same_target else ""
    unverified = first if were_predicted.any() and not is_checked else None
    return Record(task, title, columns, task != "numbers", written, were_given, unverified=unverified)


def _checks(table: Table, position: int, task: TaskName) -> np.ndarray:
    names, codes = np.unique(loose_names(table.column(position), task), return_inverse=True)
    start = "tags;" if task == "tags" else ""
    return _CHECKS[[zlib.crc32((start + name).encode()) % len(_CHECKS) for name in names]][codes]
