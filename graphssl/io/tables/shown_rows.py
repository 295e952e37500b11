"""The classifier's rows as a person sees them in the files: by number and id, with their text and first columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa

from graphssl.encoding.cells import as_text
from graphssl.encoding.images import pictures_in, resolve_paths
from graphssl.encoding.pretrained.pictures import Picture
from graphssl.io.tables.table import Table

# As many as fit on one line of a terminal, beside a row's number and class.
FIRST_COLUMNS = 6


@dataclass
class ShownRow:
    """A row's name, its cells of free text, its other cells by column, and its pictures."""

    name: str
    texts: list[str] = field(default_factory=list)
    cells: dict[str, str] = field(default_factory=dict)
    pictures: list[Picture] = field(default_factory=list)


@dataclass(frozen=True)
class ShownRows:
    """Finds the classifier's rows in the files. Indexing it gives a row's name, such as `97 (w096)`.

    Attributes:
        tables: The table to label, and then those to learn from.
        places: Each of the classifier's rows' position among the rows of all tables.
        id_title: The name of the column of ids, if there is one.
        texts: The names of the columns of free text.
        images: The names of the columns of pictures.
        others: The names of the first other columns.
        numbers: The numbers of the first table's rows in a file that was written from it, to show in place of its own.
    """

    tables: Sequence[Table]
    places: np.ndarray
    id_title: str | None
    texts: Sequence[str]
    images: Sequence[str]
    others: Sequence[str]
    numbers: np.ndarray | None = field(default=None, kw_only=True)

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, row: int) -> str:
        return self.describe([row], ())[0].name

    def describe(self, rows: Sequence[int] | np.ndarray, others: Sequence[str] | None = None) -> list[ShownRow]:
        """Some of the classifier's rows. `others` names the columns to show in place of the first ones."""
        starts = np.cumsum([0, *map(len, self.tables)])
        places = self.places[np.asarray(rows, dtype=np.int64)]
        parts, shown = np.searchsorted(starts, places, "right") - 1, dict[int, ShownRow]()
        for part in np.unique(parts):
            own = places[parts == part]
            described = self._in_table(self.tables[part], own - starts[part], self.others if others is None else others)
            shown |= dict(zip(own, described, strict=True))
        return [shown[place] for place in places]

    def column(self, title: str) -> np.ndarray:
        """The text of one column in all tables, with None for a table that lacks it."""
        cells = [
            as_text(each.column(each.find(title))) if each.matches(title) else pa.nulls(len(each))
            for each in self.tables
        ]
        return np.array([cell for column in cells for cell in column.to_pylist()], dtype=object)

    def _in_table(self, table: Table, positions: np.ndarray, others: Sequence[str]) -> list[ShownRow]:
        def filled(title: str, are_paths: bool = False) -> list[tuple[ShownRow, Any]]:
            found = table.matches(title) or [at for at in range(len(table.names)) if table.title(at) == title]
            if not found or (pa.types.is_nested(table.schema.field(found[0]).type) and not are_paths):
                return []
            column = table.column(found[0]).take(positions)
            base = table.base or table.path.parent
            cells = pictures_in(resolve_paths(column, base)) if are_paths else as_text(column).to_pylist()
            return [(row, cell) for row, cell in zip(rows, cells, strict=True) if cell]

        file = "" if table is self.tables[0] else f" of {table.path}"
        numbers = table.row_numbers if file or self.numbers is None else self.numbers
        rows = [ShownRow(f"{number}{file}") for number in numbers[positions]]
        if self.id_title is not None and self.id_title not in (*self.texts, *self.images):
            for row, cell in filled(self.id_title):
                row.name += f" ({cell})"
        for title in self.texts:
            for row, cell in filled(title):
                row.texts.append(cell)
        for title in self.images:
            for row, cell in filled(title, are_paths=True):
                row.pictures.append(cell)
        for title in others:
            for row, cell in filled(title) if title not in (*self.texts, *self.images) else ():
                row.cells[title] = cell
        return rows


def clipped(text: object, length: int) -> str:
    """Text on one line, cut to a length."""
    line = " ".join(str(text)[: 4 * length].split())
    return line if len(line) <= length else line[: length - 1] + "…"
