"""A user's table, with its cells as they were typed."""

import difflib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from graphssl._utils.text import fold, tidy
from graphssl._utils.wording import listed
from graphssl.io.parquet import read_batches, rows_per_batch

if TYPE_CHECKING:
    import pyarrow.parquet as pq

PREDICTED, CONFIDENCE = "predicted", "confidence"


class TableError(ValueError):
    """A table that cannot be read, used or written as asked."""


class MissingHeaderError(TableError):
    """No row of a file is a header with the column that was asked for."""


@contextmanager
def naming_file(path: Path) -> Iterator[None]:
    """Make sure that an error in the block names the file, for a command that reads several."""
    try:
        yield
    except ValueError as error:
        if str(path) in str(error):
            raise
        raise TableError(f"{path}: {error}") from None


@dataclass(frozen=True)
class ReadOptions:
    """Options for a file that could be read in more than one way. A `header_row` of 0 means that it has no header."""

    encoding: str = "utf-8"
    decimal: str | None = None
    sheet: str | None = None
    header_row: int | None = None


@dataclass(frozen=True)
class TextLayout:
    """How a CSV or TSV file is laid out.

    Attributes:
        title: The rows above the header.
        spaced: Whether spaces after a separator are padding.
        row_names: Whether the header leaves out the first column, as R writes it.
        quoted: Whether quotes enclose cells. Otherwise they are text.
    """

    separator: str = ","
    encoding: str = "utf-8"
    title: Sequence[Sequence[str]] = ()
    has_header: bool = True
    spaced: bool = False
    row_names: bool = False
    line_end: str = "\n"
    quoted: bool = True


@dataclass(frozen=True)
class SheetLayout:
    """Where a table stands in a workbook. Rows and columns count from 1, and `header_row` is 0 if there is none.

    `formulas` holds, by row and column, the text of formulas that were saved without a value.
    """

    sheet: str
    header_row: int
    columns: Sequence[int]
    formulas: dict[tuple[int, int], str]


@dataclass(frozen=True)
class RecordLayout:
    """The objects of a JSON file, kept so that they can be written back as they were.

    Attributes:
        records: The object of each row.
        keys: The keys that lead to each column's field.
        has_lists: Whether the labels stand in lists, even if they are classes.
        blank: What an unlabelled row has in their place.
        tasks: If the file is Label Studio's, the task from which each record was made.
    """

    records: Sequence[dict[str, Any]]
    keys: Sequence[tuple[str, ...]]
    has_lists: bool = False
    blank: list[str] | None = None
    tasks: Sequence[dict[str, Any]] | None = None


@dataclass
class Table:
    """The rows of a file. Columns are identified by position, because headers may repeat or be empty.

    Attributes:
        cells: The cells. For CSV and TSV they are text, with null for an empty cell. A Parquet file stays on disk.
        row_numbers: Each row's number as a spreadsheet shows it, counting the header and empty rows.
        decimal: The decimal mark of numbers that are held as text, or None if it is unknown.
        was_guarded: Whether formula guards were removed from `cells`.
        base: The folder to which paths in the cells are relative, if it is not the file's own.
        texts: The names of the columns that the format declares as free text.
        images: The same for paths of pictures.
        has_classes: Whether the labels are classes whatever they look like, as the names of folders are.
        protected: The files that must not be written over, since they hold more than the table does.
    """

    path: Path
    cells: "pa.Table | pq.ParquetFile"
    row_numbers: np.ndarray
    layout: TextLayout | SheetLayout | RecordLayout | None = None
    decimal: str | None = None
    notes: list[str] = field(default_factory=list)
    was_guarded: bool = False
    base: Path | None = None
    texts: Sequence[str] = ()
    images: Sequence[str] = ()
    has_classes: bool = False
    protected: Sequence[Path] = ()

    def __post_init__(self) -> None:
        self.schema = self.cells.schema if isinstance(self.cells, pa.Table) else self.cells.schema_arrow
        self.names: list[str] = self.schema.names

    def __len__(self) -> int:
        return len(self.row_numbers)

    @property
    def row_names(self) -> np.ndarray:
        """What a message calls each row, after the word "row"."""
        return self.row_numbers

    def is_at(self, path: Path | None) -> bool:
        """Whether this is the table's own file."""
        return path is not None and path.exists() and self.path.exists() and path.samefile(self.path)

    def column(self, position: int) -> pa.ChunkedArray:
        """One whole column."""
        if isinstance(self.cells, pa.Table):
            return self.cells.column(position)
        name = self.names[position]
        column = self.cells.read([name], use_threads=False).column(name)
        # Few of Arrow's compute functions accept string views.
        return column.cast(pa.large_string()) if column.type == pa.string_view() else column

    def batches(self, positions: Sequence[int]) -> Iterator[list[pa.Array]]:
        """Some columns, a few million cells at a time."""
        kinds = [self.schema.field(position).type for position in positions]
        if isinstance(self.cells, pa.Table):
            chosen, size = self.cells.select(positions), rows_per_batch(kinds)
            for start in range(0, len(self), size):
                yield [column.combine_chunks() for column in chosen.slice(start, size).columns]
        else:
            yield from read_batches(self.cells, [self.names[position] for position in positions], kinds)

    def matches(self, name: str) -> list[int]:
        """The columns with exactly this name, or else with this name in another case or spacing."""
        exact = [position for position, header in enumerate(self.names) if header == name]
        return exact or [position for position, header in enumerate(self.names) if fold(header) == fold(name)]

    def find(self, name: str) -> int:
        """The position of the one column of this name."""
        found = self.matches(name)
        if not found:
            raise TableError(no_such_column(self.path, name, self.names))
        if len(found) > 1:
            raise TableError(f"{self.path} has {len(found)} columns named {name!r}. Rename all but one.")
        return found[0]

    def title(self, position: int) -> str:
        """A column's name, for messages."""
        return tidy(self.names[position]) or f"(column {position + 1})"


def tally(labels: Iterable[object]) -> str:
    """The commonest labels with their counts, for a message."""
    counts = Counter(map(str, labels)).most_common()
    # A line break in a name would break the message.
    return listed([f"{repr(name) if len(name.splitlines()) > 1 else name} ({count:,})" for name, count in counts], 10)


def no_such_column(path: Path, name: str, names: Sequence[str]) -> str:
    """The message for a column that is not there."""
    shown = listed([repr(header[:40]) for header in names], 20)
    return f"{path} has no column {name!r}.{did_you_mean(name, names)} Its columns are {shown}."


def did_you_mean(name: str, names: Sequence[str]) -> str:
    """A question, after a space, that names the most similar column. It is empty if none is similar."""
    close = difflib.get_close_matches(name, names, n=1)
    return f" Did you mean {close[0]!r}?" if close else ""
