"""Finding the row that an id means, also if another program has respelt the id."""

import re
from collections import defaultdict
from collections.abc import Iterable
from decimal import Decimal
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphssl.encoding.cells import as_text
from graphssl.io.tables.table import Table, TableError, fold

UNKNOWN = -1
_NUMBER = re.compile(r"[+-]?\d+(\.\d*)?(e\+?\d\d?)?")
# 1.000 is a thousand in much of the world.
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}\.000")


class NodeIds:
    """The ids in one column of a table of nodes.

    Raises:
        TableError: If an id is empty or repeated.
    """

    def __init__(self, table: Table, position: int) -> None:
        self.table, self.title = table, table.title(position)
        self.ids = pa.chunked_array(as_text(table.column(position))).combine_chunks().fill_null("")
        if len(empty := np.flatnonzero(pc.equal(pc.utf8_trim_whitespace(self.ids), ""))):
            raise TableError(
                f"Row {table.row_names[empty[0]]} of {table.path} has no id in {self.title!r}. Every node needs one."
            )
        first = np.asarray(pc.index_in(self.ids, self.ids))
        if len(again := np.flatnonzero(first != np.arange(len(first)))):
            rows = table.row_names[[first[again[0]], again[0]]]
            raise TableError(
                f"Rows {rows[0]} and {rows[1]} of {table.path} have the same id, {self.ids[again[0]].as_py()!r}, in "
                f"{self.title!r}. Every node needs its own."
            )

    def __contains__(self, cell: str) -> bool:
        return bool(self.alike(cell))

    def any_starts_with(self, start: str) -> bool:
        return bool(pc.any(pc.starts_with(self.ids, start)).as_py())

    def alike(self, cell: str) -> list[int]:
        """The rows whose ids differ from this one at most in spelling."""
        return self._rows_by_key.get(id_key(cell), [])

    def new_among(self, cells: Iterable[str]) -> list[str]:
        """One spelling of each of these ids that no row has. If all are whole numbers, they are in rising order."""
        new = [cell for key, cell in {id_key(cell): cell for cell in cells}.items() if key not in self._rows_by_key]
        return sorted(new, key=int) if all(map(str.isdecimal, new)) else new

    def rows_of(self, distinct: pa.Array) -> tuple[np.ndarray, np.ndarray]:
        """The row of each id, and whether it is spelt in another way there.

        It is the row with that very id, or else the only one whose id is `alike`, or else `UNKNOWN`.
        """
        rows = np.array(pc.index_in(distinct, self.ids).fill_null(UNKNOWN))
        is_inexact = rows == UNKNOWN
        alike = map(self.alike, distinct.filter(is_inexact).to_pylist())
        rows[is_inexact] = [found[0] if len(found) == 1 else UNKNOWN for found in alike]
        return rows, is_inexact & (rows != UNKNOWN)

    @cached_property
    def _rows_by_key(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, cell in enumerate(self.ids.to_pylist()):
            rows[id_key(cell)].append(row)
        return rows


def id_key(cell: str) -> str:
    """An id without what programs change in it: spaces, letter case, and how a whole number is written."""
    if cell.isascii() and cell.isdigit():
        return cell.lstrip("0") or "0"
    text = fold(cell)
    if _NUMBER.fullmatch(text) and not _GROUPED.fullmatch(text) and (number := Decimal(text)) == int(number):
        return f"{number.to_integral_value():f}"
    return text
