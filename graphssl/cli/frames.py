"""A DataFrame of results as CSV."""

import json
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa

from graphssl.io.tables.delimited_writer import write_delimited
from graphssl.io.tables.table import TextLayout


def write_frame(frame: pd.DataFrame, file: BinaryIO) -> None:
    cells = [_cells(column) for _, column in frame.items()]
    write_delimited(file, list(frame.columns), [cells] if len(frame) else [], TextLayout())


def _cells(column: pd.Series) -> pa.Array:
    if pd.api.types.is_numeric_dtype(column):
        return pa.array(column)
    return pa.array(column.astype(object).map(_as_text, na_action="ignore"), pa.string(), from_pandas=True)


def _as_text(value: Any) -> str:
    """Nodes, paths and lists become JSON."""
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, dict | list | bool) else str(value)
