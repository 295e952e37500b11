"""The audit of a table: the marks in its column `audit`, and the record in its column `graphssl`.

A mark such as `round 1 (200 of 5000 rows)` shows the user which rows to label. The record says which predictions they
test (see `record_cells`). Both stay with their rows through sorting and any file format.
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
from graphssl.io.tables.result_columns import AUDIT, RECORD
from graphssl.io.tables.table import Table, TableError, fold
from graphssl.review.audit_record import NOT_RANDOM
from graphssl.workbench.earlier.record_cells import as_json, read_counts, read_prediction, write_clause
from graphssl.workbench.wording import refuse_changed

_TESTED = ("since", "until", "top", "joined")
_MARK = re.compile(r"round ([1-9]\d{0,8}) \((\d{1,9}) of (\d{1,9}) rows\)")


def find_marks(table: Table, positions: Collection[int]) -> int | None:
    """The one among these columns that marks the rows of an audit."""
    named = (at for at in positions if fold(table.names[at]) == AUDIT)
    return next((at for at in named if any(map(_MARK.fullmatch, map(fold, distinct_texts(table.column(at))[0])))), None)


@dataclass(frozen=True, eq=False)
class AuditMarks:
    """A table's audit: each row's mark, and its clause in the record. Both are text that may be empty."""

    marks: pd.Categorical
    records: pd.Categorical

    @classmethod
    def none(cls, n_rows: int) -> "AuditMarks":
        blank = pd.Categorical.from_codes(np.zeros(n_rows, dtype=np.int8), [""])
        return cls(blank, blank)

    @classmethod
    def read(cls, table: Table, position: int | None, records: pd.Categorical | None, target: str) -> "AuditMarks":
        """Read the marks at `position`. Without them there is no audit. `target` is the name of the label column."""
        if position is None:
            return cls.none(len(table))
        typed, codes = distinct_texts(table.column(position))
        marks = pd.Categorical(list(map(fold, typed)))[codes]
        is_stray = np.array([bool(mark) and not _MARK.fullmatch(mark) for mark in marks.categories])[marks.codes]
        advice = f"Put each row's label in {target!r}, and put back what was there, or else empty the cell."
        refuse_changed(table, table.title(position), is_stray, advice)
        if records is None:
            return cls(marks, cls.none(len(table)).records)
        audit = cls(marks, records)
        if rows := table.row_names[(marks != "") & (audit._on_record["round"] == 0)].tolist():
            raise TableError(
                f"Column {RECORD!r} of {table.path} does not list {counted(len(rows), 'row')} that {AUDIT!r} marks: "
                f"{listed(rows, 50)}. Put back what was there. If you marked them yourself, empty their marks."
            )
        return audit

    @cached_property
    def rounds(self) -> dict[int, np.ndarray]:
        """The positions of each round's rows."""
        rounds = self.counts["round"].to_numpy()
        return {int(number): np.flatnonzero(rounds == number) for number in np.unique(rounds[rounds > 0])}

    @property
    def is_marked(self) -> np.ndarray:
        return self.counts["round"].to_numpy() > 0

    def record(self, named: Callable[[str], Any]) -> pd.DataFrame:
        """The audit as an estimator's `audit_`, with a row for each of the table's. `named` finds a class by name."""
        predicted = np.fromiter((read_prediction(clause, named) for clause in self.records.categories), dtype=object)
        return self.counts.assign(predicted=pd.Series(predicted[self.records.codes], dtype=object))

    def following(self, record: pd.DataFrame) -> "AuditMarks":
        """The audit after a fit, from its `audit_` indexed by position in the table. Only new entries are written."""
        before = self._on_record.loc[record.index]
        new = record[(record["until"] != before["until"]) | (record["round"] != before["round"])]
        return self.rewritten(new)

    def rewritten(self, record: pd.DataFrame) -> "AuditMarks":
        """The audit with the clauses of these rows of an `audit_`."""
        codes, predictions = pd.factorize(record["predicted"])
        width = max((len(as_json(each).encode()) for each in predictions), default=0)
        # Rows that were not drawn share their clauses.
        keys = [np.where(record["round"] > 0, record.index, -1), codes, *(record[name] for name in _TESTED)]
        groups = record.groupby(keys, sort=False).ngroup().to_numpy()
        firsts = record.iloc[np.unique(groups, return_index=True)[1]]
        clauses = np.asarray(self.records, dtype=object)
        clauses[record.index] = np.array([write_clause(entry, width) for entry in firsts.itertuples()], object)[groups]
        return AuditMarks(self.marks, pd.Categorical(clauses))

    def column(self) -> pa.Array:
        """The marks. One that was emptied is put back, since leaving out a drawn row would bias the audit."""
        marks = np.asarray(self.marks, dtype=object)
        for number, rows in self.rounds.items():
            mark = f"round {number} ({self.counts['drawn'][rows[0]]} of {len(marks)} rows)"
            marks[rows] = next(filter(None, marks[rows]), mark)
        return pa.array(marks, pa.string(), mask=marks == "")

    @cached_property
    def _on_record(self) -> pd.DataFrame:
        counts = pd.DataFrame(map(read_counts, self.records.categories), dtype=np.int32)
        return counts.iloc[self.records.codes].reset_index(drop=True)

    @cached_property
    def counts(self) -> pd.DataFrame:
        """Marks without a record give only the size of the table, from which rows may have been deleted since."""
        counts = self._on_record.copy()
        for mark in filter(None, self.marks.categories):
            number, n_drawn, n_rows = map(int, re.findall(r"\d+", mark))
            n_frame = NOT_RANDOM if len(counts) > n_rows else n_rows if len(counts) < n_rows else 0
            entry = np.array([number, n_drawn, n_frame], dtype=np.int32)
            counts.loc[(self.marks == mark) & (counts["round"] == 0), ["round", "drawn", "drawn_from"]] = entry
        return counts
