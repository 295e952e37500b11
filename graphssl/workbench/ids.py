"""What a caller and the log call the rows of a table."""

import os
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from graphssl._utils.notes import Option
from graphssl._utils.wording import listed
from graphssl.encoding.cells import as_text, is_pictures
from graphssl.io.tables.folder import paths_from
from graphssl.io.tables.result_columns import is_result_name
from graphssl.io.tables.table import Table, TableError, fold
from graphssl.io.tables.typed import ColumnType
from graphssl.workbench.dataset import Dataset
from graphssl.workbench.inputs import path_column
from graphssl.workbench.label_log import LabelLog
from graphssl.workbench.log_file import log_path
from graphssl.workbench.network import default_id
from graphssl.workbench.options import DEFAULT_TARGET, TableOptions
from graphssl.workbench.row_keys import RowKeys


class Ids:
    """The ids of a table's rows: its column of ids, or else its row numbers, unless a DataFrame's `index` is given."""

    def __init__(self, data: Dataset, index: pd.Index | None = None) -> None:
        self._data, self._index = data, index

    @cached_property
    def index(self) -> pd.Index:
        table, position = self._data.table, self._data.id_position
        if self._index is not None:
            return self._index
        if position is None:
            return pd.Index(table.row_numbers, name="row")
        column = table.column(position)
        column = as_text(column) if is_pictures(column.type) else column
        ids = ColumnType.of(column, None, verbatim=True).convert(column) if not column.null_count else column
        return pd.Index(ids.to_pandas(), name=table.title(position))

    def positions(self, ids: Iterable[Any]) -> np.ndarray:
        """The row of each id. 17 and "17" are the same id."""
        ids, known = list(ids), self._rows
        rows = [known.get(_as_text(each)) for each in ids]
        if unknown := [each for each, row in zip(ids, rows, strict=True) if row is None]:
            raise TableError(
                f"{self._data.table.path} has no row with the id {listed(list(map(repr, unknown)))}. Its rows have "
                f"ids such as {listed(self.index[:3].tolist())}, and {Option('id')} names another column of ids."
            )
        if repeated := [each for each, row in zip(ids, rows, strict=True) if row == -1]:
            raise TableError(f"Several rows of {self._data.table.path} have the id {repeated[0]!r}. Give each its own.")
        return np.array(rows, dtype=np.int64)

    @cached_property
    def _rows(self) -> dict[str, int]:
        names = self._data.names if self._index is None else list(map(_as_text, self._index.tolist()))
        rows = dict(zip(names, range(len(names)), strict=True))
        if len(rows) < len(names):
            rows |= {name: -1 for row, name in enumerate(names) if rows[name] != row}
        return rows


def _as_text(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def open_log(source: TableOptions, path: str | os.PathLike[str] | None = None) -> LabelLog:
    """The log of a table's target: at `path`, or else beside the table, or for a DataFrame in memory."""
    if path is None and source.frame is None:
        path = log_path(source.file)
    return LabelLog(path, ";".join(sorted(map(fold, source.targets or [DEFAULT_TARGET]))))


def row_keys(data: Dataset, table: Table, log: LabelLog, source: TableOptions) -> RowKeys:
    """The keys of the rows of `table`. Only a column that the user named as `id` is trusted to stay with its rows."""
    id = default_id(table, source)
    named = table.find(id) if id is not None and table.matches(id) else None
    if table.path.is_dir():
        named = table.find(path_column(source))
    targets = [at for title in data.target.titles for at in table.matches(title)]
    # A user's column that has the name of a result may be renamed in an export.
    own = [at for at, name in enumerate(table.names) if at == named or not (at in targets or is_result_name(name))]
    return RowKeys(_OwnColumns(table, own), log, None if named is None else table.title(named))


class _OwnColumns:
    """Some columns by name, as a `pyarrow.Table` has them. Each is read only when asked for, to spare memory."""

    def __init__(self, table: Table, positions: Collection[int]) -> None:
        self._table, self._positions = table, {table.title(at): at for at in positions}
        self.column_names = list(self._positions)

    def __len__(self) -> int:
        return len(self._table)

    def __getitem__(self, name: str) -> pa.ChunkedArray:
        column, folder = self._table.column(self._positions[name]), self._table.path
        # The paths of a folder's pictures lead from the working directory, which may be another one next time.
        is_paths = folder.is_dir() and self._positions[name] == 0
        return pa.chunked_array([paths_from(folder, column, folder)]) if is_paths else column
