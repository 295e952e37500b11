"""The columns `audit` and `graphssl`, by which later runs know an audit.

A mark such as `round 1 (200 of 5000 rows)` shows the user which rows to label, and `graphssl` holds the audit's record
(see `record_cells`). Both stay with their rows through sorting and any file format.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from graphssl._utils.wording import counted, listed
from graphssl.encoding.cells import distinct_texts
from graphssl.io.result_columns import AUDIT, RECORD
from graphssl.io.table import Table, TableError, fold
from graphssl.review.audit_record import NOT_RANDOM
from graphssl.tables.record_cells import RecordCells, is_record, read_counts

_MARK = re.compile(r"round ([1-9]\d{0,8}) \((\d{1,9}) of (\d{1,9}) rows\)")


def holds_marks(table: Table, position: int) -> bool:
    return fold(table.names[position]) == AUDIT and any(
        _MARK.fullmatch(fold(cell)) for cell in distinct_texts(table.column(position))[0]
    )


def holds_record(table: Table, position: int) -> bool:
    return fold(table.names[position]) == RECORD and any(map(is_record, distinct_texts(table.column(position))[0]))


@dataclass(frozen=True, eq=False)
class AuditMarks:
    """A table's audit: each row's cell in `audit` and in `graphssl`, as text that may be empty."""

    marks: pd.Categorical
    records: pd.Categorical

    @classmethod
    def read(cls, table: Table, position: int | None, target: str) -> "AuditMarks":
        """Read the marks at `position`. Without them there is no audit. `target` is the name of the label column."""
        blank = pd.Categorical.from_codes(np.zeros(len(table), dtype=np.int8), [""])
        if position is None:
            return cls(blank, blank)
        marks = _read_cells(table, position, fold, _MARK.fullmatch, f"Put each row's class in {target!r}, and put")
        at = next((at for at in range(len(table.names)) if holds_record(table, at)), None)
        if at is None:
            return cls(marks, blank)
        audit = cls(marks, _read_cells(table, at, str.strip, is_record, "Put"))
        if rows := table.row_names[(marks != "") & (audit._on_record["round"] == 0)].tolist():
            raise TableError(
                f"Column {RECORD!r} of {table.path} does not list {counted(len(rows), 'row')} that {AUDIT!r} marks: "
                f"{listed(rows, 50)}. Put back what was there. If you marked them yourself, empty their marks."
            )
        return audit

    @cached_property
    def rounds(self) -> dict[int, np.ndarray]:
        """The positions of each round's rows."""
        rounds = self._counts["round"].to_numpy()
        return {int(number): np.flatnonzero(rounds == number) for number in np.unique(rounds[rounds > 0])}

    @property
    def is_marked(self) -> np.ndarray:
        return self._counts["round"].to_numpy() > 0

    def record(self, classes: Collection[Any]) -> pd.DataFrame:
        """The audit as a classifier's `audit_`, with a row for each of the table's."""
        predicted = np.fromiter(map(RecordCells(classes).read_prediction, self.records.categories), dtype=object)
        return self._counts.assign(predicted=pd.Series(predicted[self.records.codes], dtype=object))

    def following(self, record: pd.DataFrame, classes: Collection[Any]) -> "AuditMarks":
        """The cells after a fit, from its `audit_` indexed by position in the table. Only new entries are written."""
        before = self._on_record.loc[record.index]
        new = record[(record["until"] != before["until"]) | (record["round"] != before["round"])]
        writer, cells = RecordCells(classes), np.asarray(self.records, dtype=object)
        # Rows that were not drawn share their cells, of which there are few.
        keys = [
            np.where(new["round"] > 0, new.index, -1),
            new["since"],
            new["until"],
            new["top"],
            pd.factorize(new["predicted"])[0],
        ]
        groups = new.groupby(keys, sort=False).ngroup().to_numpy()
        firsts = new.iloc[np.unique(groups, return_index=True)[1]]
        cells[new.index] = np.array([writer.write(entry, entry.Index) for entry in firsts.itertuples()], object)[groups]
        return AuditMarks(self.marks, pd.Categorical(cells))

    def columns(self) -> dict[str, pa.Array]:
        """Both columns. A mark that was emptied is put back, since leaving out a drawn row would bias the audit."""
        marks = np.asarray(self.marks, dtype=object)
        for number, rows in self.rounds.items():
            mark = f"round {number} ({self._counts['drawn'][rows[0]]} of {len(marks)} rows)"
            marks[rows] = next(filter(None, marks[rows]), mark)
        cells = {AUDIT: marks, RECORD: np.asarray(self.records, dtype=object)}
        return {name: pa.array(values, pa.string(), mask=values == "") for name, values in cells.items()}

    @cached_property
    def _on_record(self) -> pd.DataFrame:
        counts = pd.DataFrame(map(read_counts, self.records.categories), dtype=np.int32)
        return counts.iloc[self.records.codes].reset_index(drop=True)

    @cached_property
    def _counts(self) -> pd.DataFrame:
        """Marks without a record give only the size of the table, from which rows may have been deleted since."""
        counts = self._on_record.copy()
        for mark in filter(None, self.marks.categories):
            number, n_drawn, n_rows = map(int, re.findall(r"\d+", mark))
            n_frame = NOT_RANDOM if len(counts) > n_rows else n_rows if len(counts) < n_rows else 0
            entry = np.array([number, n_drawn, n_frame], dtype=np.int32)
            counts.loc[(self.marks == mark) & (counts["round"] == 0), ["round", "drawn", "drawn_from"]] = entry
        return counts


def _read_cells(
    table: Table, position: int, tidy: Callable[[str], str], is_valid: Callable[[str], Any], advice: str
) -> pd.Categorical:
    typed, codes = distinct_texts(table.column(position))
    cells = pd.Categorical(list(map(tidy, typed)))[codes]
    is_stray = np.array([bool(cell) and not is_valid(cell) for cell in cells.categories])[cells.codes]
    if rows := table.row_names[is_stray].tolist():
        raise TableError(
            f"Column {table.title(position)!r} of {table.path} was changed in {counted(len(rows), 'row')}: "
            f"{listed(rows, 50)}. {advice} back what was there, or else empty the cell."
        )
    return cells
