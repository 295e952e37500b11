"""Telling a correction in the column `predicted` from what a spreadsheet does to its cells."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphssl.encoding.cells import Cells, as_floats, distinct_texts, is_number, numbers_among, without_missing
from graphssl.io.tables.numbers import typed_numbers
from graphssl.io.tables.table import Table, TableError
from graphssl.tasks import TaskName
from graphssl.tasks.spelling import class_name
from graphssl.tasks.tag_cells import loose_tags
from graphssl.workbench.earlier.record import Record
from graphssl.workbench.earlier.record_cells import respelt

# A column of float32 keeps seven digits.
_PRECISION = 2e-7


def edited_rows(table: Table, record: Record, position: int, labels: int | None) -> tuple[np.ndarray, np.ndarray]:
    """Which cells at `position` hold something else than was written there, and which equal the row's label."""
    column, written = table.column(position), pa.array(record.written, pa.string())
    if record.task == "numbers":
        values, before = read_amounts(table, position), numbers_among(written)
        given = np.nan if labels is None else read_amounts(table, labels)
        is_kept = np.isclose(values, before, _PRECISION, 0)
        is_kept |= _rounded_throughout(values, before, is_kept)
        return np.asarray(without_missing(column).is_valid()) & ~is_kept, values == given
    now, before = loose_names(column, record.task), loose_names(written, record.task)
    is_label = now == ("" if labels is None else loose_names(table.column(labels), record.task))
    is_edited = (now != "") & (now != before)
    # A class that changed in every row and in its labels was renamed, as when a spreadsheet makes a date of 1-2.
    for name in set(before[is_edited & is_label & record.were_given]):
        rows = (before == name) & (now != "")
        if name not in now:
            is_edited[rows & (now == pd.Series(now[rows & is_label & record.were_given]).mode()[0])] = False
    return is_edited, is_label


def loose_names(column: Cells, task: TaskName) -> np.ndarray:
    """Each row's class or tags, in one spelling for all that a program may make of them. A blank stays empty."""
    typed, codes = distinct_texts(column)
    names = list(map(class_name, typed))
    if task == "tags":
        names = [name and (";".join(sorted(loose_tags(name))) or ";") for name in names]
    else:
        names = list(map(respelt, names))
    return np.array(names, dtype=object)[codes]


def read_amounts(table: Table, position: int) -> np.ndarray:
    """A column's numbers, with NaN where a cell holds none."""
    column = table.column(position)
    if is_number(column.type):
        return as_floats(column).astype(float)
    try:
        return typed_numbers(table, position, column)
    except TableError:
        # We write no thousands marks, so a mark that could be either is a decimal mark.
        return numbers_among(pc.replace_substring(without_missing(column), ",", "."))


def _rounded_throughout(values: np.ndarray, written: np.ndarray, is_kept: np.ndarray) -> np.ndarray:
    """The rows that differ only by a number format, which rounds every row to the same decimals."""
    for decimals in range(10):
        if (is_kept & (values != values.round(decimals))).any():
            continue
        is_rounded = (values == values.round(decimals)) & (np.abs(values - written) <= 0.5001 * 10.0**-decimals)
        # One or two such rows are likelier to be corrections.
        if (is_rounded & ~is_kept).sum() > max(2, (np.isfinite(values) & ~is_rounded).sum()):
            return is_rounded
    return is_kept
