"""The tables that an encoder reads, behind one interface that gives a column or a batch of rows at a time."""

import os
import warnings
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.utils import check_array

from graphssl._utils.arrays import from_torch
from graphssl._utils.chunks import row_chunks
from graphssl._utils.wording import counted, listed
from graphssl.encoding.cells import CellError, Cells, as_floats, is_text, is_vector, numbers_among, whole_characters
from graphssl.encoding.codings import Coding
from graphssl.encoding.images import Unreadable

# Each Parquet column that is being read holds a page and a dictionary, about a megabyte.
COLUMNS_AT_ONCE = 64


class Source(ABC):
    """A table's columns, by position. The defaults suit a table in memory, and `FileColumns` overrides them.

    Attributes:
        names: The columns' names, as text.
        has_names: Whether the user gave the names. An array's columns are named x0, x1 and so on.
        trusts_numbers: Whether a numeric column is assumed to be a feature, so that only a name such as "id" rules it
            out. If false, its values are also checked for being constant or a running number.
        text_columns: The positions of the columns that are known to be free text.
        advice_on_paths: What to do if no picture of a column is found.
    """

    names: list[str]
    has_names = True
    trusts_numbers = True
    text_columns: Sequence[int] = ()
    advice_on_paths = "Relative paths lead from the working directory."

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def column(self, position: int) -> Cells:
        """One whole column."""

    @abstractmethod
    def batches(self, positions: Sequence[int]) -> Iterator[list[Cells]]:
        """Some columns, a few million cells at a time."""

    @abstractmethod
    def holds_lists(self, position: int) -> bool:
        """Whether a column is known to hold lists of numbers. It may be too large to read whole."""

    def reason_to_skip(self, position: int, column: Cells | None) -> str | None:
        """Why a column must be left out whatever its type, or None. `column` is None for a column of lists."""
        return None

    def numbers(self, position: int, column: Cells) -> np.ndarray:
        """A column of numbers or text as floats, with NaN for each cell that is no number."""
        return numbers_among(column) if is_text(column.type) else as_floats(column)

    def float_type(self, codings: Collection[Coding]) -> type[np.floating]:
        """float32 if some numbers have that type or a narrower one, and it holds the others exactly."""
        is_narrow = any(coding.is_narrow for coding in codings) and not any(coding.rounding for coding in codings)
        return np.float32 if is_narrow else np.float64

    def row_name(self, row: int) -> str:
        return f"{row} (counting from 0)"

    def advice_on_words(self, names: Sequence[str]) -> str:
        """What to do about words in columns of numbers."""
        return f"Correct or empty such cells, drop the column, or pass categorical={list(names)!r} to TableEncoder."

    def no_features(self, notes: Sequence[str]) -> str:
        """The message for a table of which every column is left out."""
        advice = "Name columns of words in TableEncoder's text=, and others in its keep=."
        return " ".join(["The table has no feature columns.", *notes, advice])

    def advice_on_pictures(self, position: int) -> str:
        """How to use a column of paths as images."""
        return f"To use them, pass images={[self.names[position] if self.has_names else position]!r} to TableEncoder."

    def warn_unreadable(self, cells: Sequence[Unreadable]) -> None:
        named = listed([f"{cell.path!r} in row {cell.row} ({cell.reason})" for cell in cells], 5)
        warnings.warn(f"Could not read {counted(len(cells), 'picture')}, taken as empty: {named}.", stacklevel=2)

    @contextmanager
    def naming_cells(self, position: int, first_row: int = 0) -> Iterator[None]:
        """Turn a `CellError` in the block into a `ValueError` that names the cell's row and column."""
        try:
            yield
        except CellError as error:
            row = self.row_name(first_row + error.row)
            raise ValueError(f"Row {row} of column {self.names[position]!r} {error}") from None


class InMemory(Source):
    """A pandas, Polars or Arrow table, a 2-D array, or a list of sentences, which is one column of text."""

    def __init__(self, X: Any, expects_sentences: bool = False) -> None:
        if isinstance(X, str | os.PathLike):
            raise ValueError("X is a single text or path. Pass a table, or a list such as [text].")
        if is_sentences(X, if_blank=expects_sentences):
            if not len(X):
                raise ValueError("X has no rows.")
            self.has_names, self.text_columns = False, (0,)
            X = pd.DataFrame({"text": pd.Series(X.to_pylist() if hasattr(X, "to_pylist") else list(X), dtype=object)})
        elif hasattr(X, "to_arrow") and hasattr(X, "columns"):
            # Polars before 1.3 has no Arrow stream, and can crash when numpy converts it.
            wide = {name: float for name, kind in zip(X.columns, X.dtypes, strict=True) if str(kind).endswith("Int128")}
            X = (X.cast(wide) if wide else X).to_arrow()  # Arrow has no integers of 128 bits.
        elif hasattr(X, "__arrow_c_stream__") and not isinstance(X, pd.DataFrame) and hasattr(X, "columns"):
            X = pa.table(X)
        elif not isinstance(X, pd.DataFrame):
            self.has_names = False
            # Left to numpy, numbers beside text would become text.
            array = check_array(from_torch(X), dtype=object if isinstance(X, list) else None, ensure_all_finite=False)
            X = pd.DataFrame(array, columns=[f"x{at}" for at in range(array.shape[1])], copy=False)
        self._table = X
        self.labels = list(X.columns) if isinstance(X, pd.DataFrame) else X.column_names
        self.names = list(map(str, self.labels))

    def __len__(self) -> int:
        return len(self._table)

    def column(self, position: int) -> Cells:
        return self._cells(position, slice(0, len(self)))

    def as_arrow(self, names: Collection[str]) -> pa.Table:
        """The columns of these names, which is much quicker than one `column` after another."""
        is_frame = isinstance(self._table, pd.DataFrame)
        columns = (column for _, column in self._table.items()) if is_frame else self._table.columns
        chosen = [(name, column) for name, column in zip(self.names, columns, strict=True) if name in names]
        cells = [without_views(_from_pandas(column) if is_frame else column) for _, column in chosen]
        return pa.table(cells, [name for name, _ in chosen])

    def batches(self, positions: Sequence[int]) -> Iterator[list[Cells]]:
        for rows in row_chunks(len(self), 1, 1 << 14):
            yield [self._cells(position, rows) for position in positions]

    def holds_lists(self, position: int) -> bool:
        return is_vector(self._cells(position, slice(0, 8)).type)

    def _cells(self, position: int, rows: slice) -> Cells:
        if isinstance(self._table, pd.DataFrame):
            cells = _from_pandas(self._table.iloc[rows, position])
        else:
            cells = self._table.column(position)[rows]
        return without_views(cells)


def is_sentences(X: Any, if_blank: bool = False) -> bool:
    """Whether X is a list, a tuple, a Series or a 1-D array of text or paths, perhaps with missing values.

    If it has no value at all, the answer is `if_blank`.
    """
    is_flat = isinstance(X, list | tuple | pa.Array | pa.ChunkedArray) or len(getattr(X, "shape", ())) == 1
    if not is_flat:
        return False
    cells = (cell.as_py() if isinstance(cell, pa.Scalar) else cell for cell in X)
    first = next((cell for cell in cells if not (np.isscalar(pd.isna(cell)) and pd.isna(cell))), None)
    return if_blank if first is None else isinstance(first, str | os.PathLike)


def _from_pandas(column: pd.Series) -> Cells:
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes, levels = column.cat.codes.to_numpy(), pa.array(map(whole_characters, column.cat.categories), pa.string())
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), levels, ordered=column.cat.ordered)
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    elif isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    elif isinstance(column.dtype, pd.IntervalDtype):
        column = column.astype(object)
    elif column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, but column {column.name!r} holds it.")
    try:
        return pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeEncodeError):
        # Cells of several types, or broken text.
        texts = [whole_characters(cell.tolist() if isinstance(cell, np.ndarray) else cell) for cell in column]
        return pa.array(texts, pa.string(), mask=column.isna().to_numpy())


def without_views(cells: Cells) -> Cells:
    """Cast string views and float16, which few of Arrow's compute functions accept, to ordinary types."""
    kind = cells.type
    if pa.types.is_dictionary(kind) and kind.value_type == pa.string_view():
        return cells.cast(pa.dictionary(kind.index_type, pa.large_string(), kind.ordered))
    if kind == pa.string_view():
        return cells.cast(pa.large_string())
    return cells.cast(pa.float32()) if kind == pa.float16() else cells
