"""Rows in messages."""

import numpy as np

from graphssl._utils.wording import counted, listed
from graphssl.io.tables.table import Table, TableError


def some_rows(table: Table, rows: list[int] | np.ndarray, limit: int = 8) -> str:
    """Such as "2 rows: 14, 15", from their positions or from a mask."""
    names = table.row_names[rows].tolist()
    return f"{counted(len(names), 'row')}: {listed(names, limit)}"


def refuse_changed(table: Table, title: str, rows: np.ndarray, advice: str) -> None:
    """Refuse a column of ours, if the user changed it in any of these rows."""
    if len(table.row_names[rows]):
        raise TableError(f"Column {title!r} of {table.path} was changed in {some_rows(table, rows, 50)}. {advice}")
