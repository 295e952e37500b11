"""The record of an audit: which rows were drawn, which rows they stand for, and which predictions they test.

An audit tests the predictions as they were when it was drawn. Nothing that happens later can then bias it: neither
deleted rows, nor new labels, nor another model. The record is a table with a row for each training row, so that it can
be sorted and cut with the data. `SemiSupervisedEstimator.audit_` describes its columns.
"""

from typing import Any

import numpy as np
import pandas as pd

from graphssl.review.positions import read_positions

COUNTS = ("round", "drawn", "drawn_from", "since", "until", "top", "joined")
BANDS = 100
UNLIKE = BANDS + 1
"""The `top` of a row that was unlike every label."""
NOT_RANDOM = -1
"""The `drawn_from` of a round that is no random sample of the rows that are here."""


class DrawnRows(np.ndarray):
    """The positions of a new round's rows, which bring the record of their draw to the next fit."""

    record: pd.DataFrame | None = None

    @classmethod
    def of(cls, rows: np.ndarray, record: pd.DataFrame) -> "DrawnRows":
        drawn = rows.view(cls)
        drawn.record = record
        return drawn

    def __array_wrap__(self, array: np.ndarray, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array.view(np.ndarray)

    def __repr__(self) -> str:
        return repr(self.view(np.ndarray))


def blank_record(n_rows: int) -> pd.DataFrame:
    counts = {name: np.zeros(n_rows, dtype=np.int32) for name in COUNTS}
    return pd.DataFrame(counts).assign(predicted=pd.Series(np.full(n_rows, None), dtype=object))


def next_round(record: pd.DataFrame) -> int:
    return 1 + int(record[["round", "until"]].to_numpy().max(initial=0))


def with_round(record: pd.DataFrame, rows: np.ndarray, n_unchecked: int = 0) -> pd.DataFrame:
    """The record with these rows as a further round, drawn from so many rows, or from an unknown number if 0."""
    record = record.copy()
    record.loc[rows, ["round", "drawn", "drawn_from"]] = np.array([next_round(record), len(rows), n_unchecked], "i4")
    return record


def read_record(audit: Any, n_rows: int, earlier: pd.DataFrame | None = None) -> pd.DataFrame | None:
    """Read `fit`'s parameter `audit`, which is a record or the rows of some rounds. Return None if no row is drawn.

    Rows get the fullest record that agrees with them: one that came with `draw_audit`'s rows, or the `earlier` one. A
    round that has none is only listed, and `Findings.of` fills in the rest once there is a model.
    """
    if isinstance(audit, pd.DataFrame):
        record = _checked(audit, n_rows)
        return record if record[["round", "since"]].to_numpy().any() else None
    has_rounds = isinstance(audit, list | tuple) and any(np.ndim(part) for part in audit)
    parts = list(audit) if has_rounds else [] if audit is None else [audit]
    rounds = [read_positions("audit", part, n_rows) for part in parts]
    if any(len(np.unique(rows)) < len(rows) for rows in rounds):
        raise ValueError("audit names a row twice. Pass each position once, or True or False for every row.")
    if not any(map(len, rounds)):
        return None
    named, record = np.concatenate(rounds), blank_record(n_rows)
    for known in [earlier, *(getattr(part, "record", None) for part in parts)]:
        if known is not None and next_round(known) >= next_round(record):
            agrees = np.isin(np.flatnonzero(known["round"]), named).all()
            record = _checked(known.reindex(range(n_rows)), n_rows) if agrees else record
    for rows in rounds:
        if len(new := rows[record["round"].to_numpy()[rows] == 0]):
            record = with_round(record, new)
    return record


def _checked(record: pd.DataFrame, n_rows: int) -> pd.DataFrame:
    """A copy by position, in which the rows that a user added empty are outside the audit."""
    record = record if "joined" in record else record.assign(joined=record.get("since"))
    if missing := [name for name in (*COUNTS, "predicted") if name not in record]:
        raise ValueError(
            f"A table given as audit must be a classifier's audit_, but it lacks the column {missing[0]!r}."
        )
    if len(record) != n_rows:
        raise ValueError(f"audit has {len(record):,} rows and X has {n_rows:,}. Pass audit.reindex(X.index).")
    counts = record[list(COUNTS)].astype(float).fillna(0).astype(np.int32).reset_index(drop=True)
    return counts.assign(predicted=pd.Series(record["predicted"].to_numpy(object), dtype=object))
