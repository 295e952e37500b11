"""A DataFrame as a table."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from graphssl.io.tables.table import Table


def read_frame(frame: pd.DataFrame, name: Path) -> Table:
    """The frame's columns, without its index. Its rows are numbered by position, and messages call it `name`."""
    columns = [_cells(column) for _, column in frame.items()]
    return Table(name, pa.table(columns, list(map(str, frame.columns))), np.arange(len(frame)), base=Path())


def _cells(column: pd.Series) -> pa.Array:
    try:
        # The copy keeps later changes to the frame out of the table.
        return pa.array(column.copy(), from_pandas=True)
    except (pa.ArrowException, OverflowError):
        # Cells of several types are read as a file's would be.
        return pa.array(column.map(str, na_action="ignore"), pa.string(), from_pandas=True)
