"""A file's columns for `TableEncoder`, with numbers as people type them and rows numbered as in a spreadsheet."""

import warnings
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from graphssl._utils.notes import Option
from graphssl._utils.wording import counted, listed
from graphssl.encoding.cells import Cells, as_floats, is_text, is_vector, plain_numbers, unread
from graphssl.encoding.codings import Coding
from graphssl.encoding.identifiers import IDS
from graphssl.encoding.images import Unreadable, folder_of_paths, resolve_paths
from graphssl.encoding.sources import Source
from graphssl.io.parquet import index_columns
from graphssl.io.tables.numbers import has_doubtful_points, typed_numbers
from graphssl.io.tables.table import Table, TableError

# From this many cells on, float32 is used unless its rounding error exceeds this share of some column's range.
LARGE_TABLE_CELLS, HARMLESS_ROUNDING = 10_000_000, 1e-6


@dataclass(frozen=True)
class ColumnChoice:
    """The positions of a table's columns that may be features, and of those that the user named in each role."""

    positions: Sequence[int]
    wanted: Collection[int] = ()
    categorical: Collection[int] = ()
    text: Collection[int] = ()
    images: Collection[int] = ()

    @cached_property
    def named(self) -> set[int]:
        """The columns that are used even if they look like ids."""
        return {*self.wanted, *self.categorical, *self.text, *self.images}


class FileColumns(Source):
    """The chosen columns of `table`. `given` marks the labelled rows.

    Attributes:
        unseen_times: For each column of dates of which some features must not count, how their suffixes start.
    """

    # A file may hold exported columns that are not features, so its number columns are also checked for ids.
    trusts_numbers = False
    advice_on_paths = (
        "Relative paths lead from the table's folder, or else from the working directory. If the table was saved in "
        "another folder, run the command from the folder that the paths lead from."
    )

    def __init__(self, table: Table, choice: ColumnChoice, given: np.ndarray) -> None:
        self.table, self.choice, self.positions, self.given = table, choice, choice.positions, given
        self.names = list(map(table.title, self.positions))
        self.unseen_times: dict[str, tuple[str, ...]] = {}
        self._index_columns = index_columns(table.schema)
        # Only the columns that needed slow parsing are cached. The others are cast again when they are needed.
        self._parsed: dict[int, pa.Array] = {}
        self._last_is_total: dict[int, bool] = {}
        self._resolved: dict[int, pa.Array] = {}

    def __len__(self) -> int:
        return len(self.table)

    def column(self, position: int) -> Cells:
        is_images = self.positions[position] in self.choice.images
        return self._paths(position) if is_images else self.table.column(self.positions[position])

    def batches(self, positions: Sequence[int]) -> Iterator[list[Cells]]:
        start, read = 0, dict(self._parsed)
        read |= {at: self._paths(at) for at in positions if self.positions[at] in self.choice.images}
        for batch in self.table.batches([self.positions[position] for position in positions]):
            rows = slice(start, start + len(batch[0]))
            yield [read[at][rows] if at in read else cells for at, cells in zip(positions, batch, strict=True)]
            start = rows.stop

    def holds_lists(self, position: int) -> bool:
        return is_vector(self.table.schema.field(self.positions[position]).type)

    def reason_to_skip(self, position: int, column: Cells | None) -> str | None:
        if self.positions[position] in self.choice.named:
            return None
        if self.table.names[self.positions[position]] in self._index_columns:
            return IDS
        has_gaps = column is not None and column.null_count and not self.given.all()
        if column is not None and has_gaps and self.given[np.asarray(column.is_valid())].all():
            # A reviewer's tick or remark would only pull the labelled rows away from the rest.
            return "filled only in labelled rows"
        return None

    def numbers(self, position: int, column: Cells) -> np.ndarray:
        if not is_text(column.type):
            values = as_floats(column)
        elif not has_doubtful_points(self.table, column) and (plain := plain_numbers(column)) is not None:
            values = plain
        else:
            values = typed_numbers(self.table, self.positions[position], column)
            if len(unread(column, values)):
                return values
            self._parsed[position] = pa.array(values)
        if np.isfinite(values[-1]) and values[-1] and not pa.types.is_boolean(column.type):
            with np.errstate(all="ignore"):
                is_sum = np.isclose(values[-1], np.nansum(values[:-1]), rtol=1e-3)
            self._last_is_total[position] = bool(is_sum and np.count_nonzero(values) > 3)
        return values

    def float_type(self, codings: Collection[Coding]) -> type[np.floating]:
        is_large = len(self) * sum(len(coding.features()) for coding in codings) >= LARGE_TABLE_CELLS
        rounding = max(coding.rounding for coding in codings)
        return np.float32 if rounding <= (HARMLESS_ROUNDING if is_large else 0.0) else np.float64

    def row_name(self, row: int) -> str:
        return str(self.table.row_names[row])

    def advice_on_words(self, names: Sequence[str]) -> str:
        return (
            "Correct or empty such cells, or delete the row if it holds units or remarks; "
            f"or pass {Option('ignore', list(names))} or {Option('categorical', list(names))}."
        )

    def no_features(self, notes: Sequence[str]) -> str:
        advice = f"Name columns of words with {Option('text')}, and others with {Option('features')}."
        return " ".join([f"{self.table.path} has no feature columns.", *notes, advice])

    def advice_on_pictures(self, position: int) -> str:
        return f"To use them, pass {Option('images', self.names[position])}."

    def warn_unreadable(self, cells: Sequence[Unreadable]) -> None:
        named = listed([f"{cell.path} in row {self.row_name(cell.row)} ({cell.reason})" for cell in cells], 20)
        count = counted(len(cells), "picture")
        message = f"Could not read {count}. Such rows take no part, and keep only a label that you gave: {named}."
        warnings.warn(message, stacklevel=2)

    def refuse_totals(self, left_out: Collection[str]) -> None:
        """After the columns are read, refuse a last row that sums the rows above in most of the used columns."""
        votes = [is_total for at, is_total in self._last_is_total.items() if self.names[at] not in left_out]
        if 2 * sum(votes) > len(votes) and (sum(votes) > 1 or len(self) > 10):
            raise TableError(
                f"Row {self.row_name(-1)} of {self.table.path} holds the totals of the rows above. Delete it."
            )

    def _paths(self, position: int) -> pa.Array:
        """A column of pictures' paths, as they lead from the working directory."""
        if position not in self._resolved:
            column, folder = self.table.column(self.positions[position]), self.table.base or self.table.path.parent
            if folder_of_paths(column, folder) != folder:
                message = f"The pictures of {self.table.path} are not in {folder}, so those in the working directory"
                warnings.warn(f"{message} are used.", stacklevel=2)
            self._resolved[position] = resolve_paths(column, folder)
        return self._resolved[position]
