"""The labels and predictions of a table of samples. The task decides which columns it has, and their types."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from graphssl.io.store.columns import TEXT, text_column
from graphssl.io.store.session import TEXT_LIST

if TYPE_CHECKING:
    from graphssl.tasks import TaskName

_NUMBER, _BOOL = pa.float64(), pa.bool_()
COLUMNS: dict[TaskName, dict[str, pa.DataType]] = {
    "classes": {"given": TEXT, "predicted": TEXT, "confidence": _NUMBER, "reached": _BOOL},
    "numbers": {"given": _NUMBER, "predicted": _NUMBER, "low": _NUMBER, "high": _NUMBER, "reached": _BOOL},
    "tags": {"given": TEXT_LIST, "predicted": TEXT_LIST, "confidence": _NUMBER, "reached": _BOOL},
}
_SEPARATOR = ";"


def blank(task: TaskName, size: int) -> dict[str, pa.Array]:
    return {name: pa.nulls(size, kind) for name, kind in COLUMNS[task].items()}


def encode(task: TaskName, name: str, values: Iterable[Any]) -> pa.Array:
    """One of the task's columns. Missing values become null."""
    kind = COLUMNS[task][name]
    if kind == TEXT:
        return text_column(values)
    if kind == TEXT_LIST:
        return pa.array(_tag_lists(values), kind)
    return pa.array(values if isinstance(values, np.ndarray) else list(values), from_pandas=True).cast(kind, safe=False)


def as_text(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Labels of any task in one type: a class as it is, a number or a list of tags as JSON, and else None."""
    cells = column.to_pylist()
    return np.array(
        [cell if cell is None or isinstance(cell, str) else json.dumps(cell, ensure_ascii=False) for cell in cells],
        dtype=object,
    )


def from_text(task: TaskName, texts: list[str | None]) -> pa.Array:
    """Undo `as_text`."""
    kind = COLUMNS[task]["given"]
    return pa.array(texts if kind == TEXT else [text and json.loads(text) for text in texts], kind)


def as_attribute(column: pa.ChunkedArray) -> list[Any]:
    """A column's values as an estimator's graph has them, with each row's tags in one text."""
    if not pa.types.is_nested(column.type):
        return column.to_pylist()
    from graphssl.tasks import NO_TAGS  # loads scikit-learn, which a query has no use for

    return [None if tags is None else _SEPARATOR.join(tags) or NO_TAGS for tags in column.to_pylist()]


def _tag_lists(rows: Iterable[Any]) -> list[list[str] | None]:
    """Each row's tags in sorted order, from a text such as "a;b" or from any collection."""
    from graphssl.tasks import NO_TAGS

    def tags(row: Any) -> list[str] | None:
        if isinstance(row, str):
            row = () if row == NO_TAGS else row.split(_SEPARATOR)
        return None if pd.isna(row) is True else sorted(map(str, row))

    return list(map(tags, rows))
