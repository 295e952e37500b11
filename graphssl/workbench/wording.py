"""Rows in messages."""

from collections.abc import Sequence

import numpy as np

from graphssl._utils.wording import counted, listed
from graphssl.io.tables.table import Table


def some_rows(table: Table, rows: Sequence[int] | np.ndarray, limit: int = 8) -> str:
    """Such as "2 rows: 14, 15", from their positions or from a mask."""
    names = table.row_names[rows].tolist()
    return f"{counted(len(names), 'row')}: {listed(names, limit)}"
