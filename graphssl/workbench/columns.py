"""The columns that a snapshot adds to its table."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
import pandas as pd
import pyarrow as pa

from graphssl.io.tables.result_columns import (
    ACCEPTED,
    AUDIT,
    PREDICTED,
    PROBABILITY,
    RECORD,
    SUGGEST_RANK,
    SUSPECT_RANK,
    SUSPECTED,
)
from graphssl.io.tables.typed import ColumnType
from graphssl.workbench.dataset import Dataset
from graphssl.workbench.earlier.record import record_column
from graphssl.workbench.options import ReviewOptions

Columns = dict[str, pa.Array]


class Answers(Protocol):
    """What the columns need of a `Snapshot`."""

    data: Dataset

    @property
    def model(self) -> Any: ...

    def suggested_rows(self, n: int, *, find: Any = None) -> tuple[np.ndarray, Columns]: ...

    def suspected(self) -> tuple[np.ndarray, Columns]: ...


def column_types(data: Dataset, review: ReviewOptions) -> dict[str, pa.DataType]:
    """The columns that are added, in order. Without a model, only suggestions and an earlier audit are marked."""
    review = review if data.can_learn else ReviewOptions(review.suggest)
    label_type = data.target.examples.type
    types = {PREDICTED: label_type} | dict.fromkeys(data.target.measures, pa.float64())
    types |= {ACCEPTED: pa.bool_()} if review.accept else {}
    types |= {SUGGEST_RANK: pa.int64()} if review.suggest else {}
    types |= {SUSPECT_RANK: pa.int64(), SUSPECTED[data.task]: label_type} if review.suspects else {}
    types |= {AUDIT: pa.string()} if review.audit or data.audit.rounds else {}
    types |= dict.fromkeys(_probability_names(data).values() if review.probabilities else (), pa.float64())
    return types | {RECORD: pa.string()}


def predictions(snapshot: Answers) -> Columns:
    """The column `predicted` and its measures. Given labels are kept, and a row that took no part has nothing."""
    data = snapshot.data
    if not data.can_learn:
        return data.target.shown_results(None)
    found = snapshot.model.to_frame().iloc[: len(data.rows)].set_axis(data.rows)
    return data.target.shown_results(found[~data.is_hidden[data.rows]])


def added_columns(snapshot: Answers, review: ReviewOptions, acceptance: Any) -> Columns:
    """The columns of `column_types`, for a snapshot that has its audit already."""
    data = snapshot.data
    types, columns = column_types(data, review), predictions(snapshot)
    if ACCEPTED in types:
        columns[ACCEPTED] = pa.array(data.for_table(acceptance.accepted, False))
    if review.suggest:
        columns[SUGGEST_RANK] = _places(data, snapshot.suggested_rows(review.suggest, find=review.find)[0], first=1)
    if SUSPECT_RANK in types:
        rows, found = snapshot.suspected()
        columns[SUSPECT_RANK] = _places(data, rows, first=1)
        columns[SUSPECTED[data.task]] = found[PREDICTED].take(_places(data, rows, first=0))
    if AUDIT in types:
        columns[AUDIT] = data.audit.column()
    if review.probabilities and data.can_learn:
        # A class whose only pictures cannot be read is unknown to the classifier.
        known = dict(zip(snapshot.model.classes_.tolist(), snapshot.model.label_distributions_.T, strict=True))
        for label, name in _probability_names(data).items():
            values = data.for_table(known.get(label, np.zeros(len(data.y))).astype(float).round(4), np.nan)
            columns[name] = pa.array(values, mask=np.isnan(values) | data.is_hidden)
    added = {name: columns[name] for name in types if name != RECORD}
    target, records = data.target, data.audit.records
    return added | {
        RECORD: record_column(added, target.title, data.task, data.given, records, data.earlier.logged_until)
    }


def as_frame(columns: Mapping[str, pa.Array], index: pd.Index) -> pd.DataFrame:
    """The columns for a Python caller. Whole numbers that a file held as text become integers, with NA for gaps."""
    typed = {name: ColumnType.of(cells, None, verbatim=True).convert(cells) for name, cells in columns.items()}
    frame = pa.table(typed).to_pandas().set_axis(index)
    return frame.astype(
        {name: "Int64" for name, cells in typed.items() if cells.null_count and cells.type == pa.int64()}
    )


def _probability_names(data: Dataset) -> dict[Any, str]:
    return {label: f"{PROBABILITY}{label}" for label in sorted(data.target.index)}


def _places(data: Dataset, rows: np.ndarray, first: int) -> pa.Array:
    """A column that counts from `first` at these positions, and is empty elsewhere."""
    places = np.full(len(data.table), -1)
    places[rows] = first + np.arange(len(rows))
    return pa.array(places, mask=places < 0)
