"""Finding the header of a file of edges, and its columns of ends and weights."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from graphssl._utils.notes import Option
from graphssl._utils.wording import listed
from graphssl.encoding.cells import as_text
from graphssl.graph.end_names import named_ends, stem
from graphssl.io.tables.grid import HEAD_ROWS, Head, filled, find_header
from graphssl.io.tables.table import Table, TableError, fold

_WEIGHT_NAMES = ["weight", "weights", "wt", "w", "strength", "value", "count"]
_NUMBER = re.compile(r"\s*[+-]?\d*[.,]?\d+([eE][+-]?\d+)?\s*")
# The widest usual file without a header has two ends, a weight and a time. A wider one may be an adjacency matrix.
_MOST_UNNAMED = 4
NO_WEIGHT = "none"


@dataclass(frozen=True)
class EdgeColumns:
    """What tells the columns of a file of edges apart.

    Attributes:
        is_id: Whether a cell is the id of a node.
        ends: The names, or the numbers from 1, that the user gave for the columns of the ends.
        weight: The same for the column of weights, or `NO_WEIGHT`.
    """

    is_id: Callable[[str], bool]
    ends: Sequence[str] = ()
    weight: str | None = None

    def named_header(self, head: Head) -> int | None:
        """The index of the first row that names the columns of the ends, or None."""
        for index, row in enumerate(head):
            if (ends := self._named_ends(row)) and not all(self.is_id(row[at]) for at in ends):
                return index
            if interaction_columns(row):
                return index
            if sum(map(self.is_id, row)) > 1:
                break
        return None

    def first_row(self, head: Head) -> tuple[int, bool] | None:
        """The index of the table's first row, and whether it is a header. None if there is no row."""
        if (index := self.named_header(head)) is not None:
            return index, True
        if (widest := find_header(head, None, None)) is None:
            return None
        # The first edges may be narrower than most, for lack of a weight.
        index = next((at for at in range(widest) if sum(map(self.is_id, head[at])) > 1), widest)
        # pandas writes a header that starts with an empty cell, and it may go on with 0 and 1.
        if not (head[index][0].strip() and self._is_data(head[index])):
            return index, True
        # R writes a header that is one cell short.
        above = head[index - 1] if index else []
        is_short_header = filled(above) == len(above) == len(head[index]) - 1 > 1 and not self._is_data(above)
        return index - is_short_header, is_short_header

    def find_ends(self, table: Table, has_header: bool) -> list[int]:
        """The columns that are named as the ends, or else the only two that can be."""
        if self.ends:
            if len(set(ends := [_find(table, name) for name in self.ends])) < 2:
                raise TableError(f"{Option('edge_columns')} names the same column twice.")
            return ends
        named = self._named_ends(table.names)
        if any(self._holds_ids(table, at) for at in named):
            return named
        others = [
            at
            for at, name in enumerate(table.names)
            if name.strip() and _stem(name) not in _WEIGHT_NAMES and fold(name) != fold(self.weight or "")
        ]
        holding = [at for at in others if self._holds_ids(table, at)]
        if named:
            # The names may be those of something else, such as the dates `from` and `to`.
            return holding if len(holding) == 2 else named
        if has_header or len(table.names) <= _MOST_UNNAMED:
            if len(ends := others if len(others) == 2 else holding) == 2:
                return ends
            if not has_header and len(others) > 2:
                return others[:2]
        names = [table.title(at) for at in range(len(table.names))]
        if len(names) < 2:
            raise TableError(
                f"{table.path} has only one column. It needs a row for each edge, with the ids of its ends."
            )
        example = [names[at] for at in list(dict.fromkeys([*holding, *others, 0, 1]))[:2]]
        raise TableError(
            f"Cannot tell which two columns of {table.path} hold the ends of the edges. Name them, as in "
            f"{Option('edge_columns', example)}. Its columns are {listed(names, 20)}."
        )

    def find_weight(self, table: Table, ends: Sequence[int], has_header: bool) -> int | None:
        """The column that is named as the weights, or the third of three columns without names."""
        others = [at for at in range(len(table.names)) if at not in ends]
        if self.weight is None:
            if not has_header:
                first = as_text(table.column(others[0])).drop_null()[:1].to_pylist() if others == [2] else []
                return 2 if any(map(_NUMBER.fullmatch, first)) else None
            return next((at for name in _WEIGHT_NAMES for at in others if _stem(table.names[at]) == name), None)
        if fold(self.weight) == NO_WEIGHT:
            return None
        if (position := _find(table, self.weight)) in ends:
            raise TableError(f"{Option('edge_weight', self.weight)} names a column that holds the ends of the edges.")
        return position

    def _named_ends(self, names: Sequence[str]) -> list[int]:
        if self.ends and not all(map(str.isdecimal, self.ends)):
            folded = [fold(name) for name in names]
            return [folded.index(fold(end)) for end in self.ends] if set(map(fold, self.ends)) <= set(folded) else []
        return named_ends(list(map(fold, names)))

    def _is_data(self, row: Sequence[str]) -> bool:
        return any(self.is_id(cell) or _NUMBER.fullmatch(cell) for cell in row)

    def _holds_ids(self, table: Table, position: int) -> bool:
        cells = as_text(table.column(position)[:HEAD_ROWS]).drop_null().to_pylist()
        return 2 * sum(map(self.is_id, cells)) > len(cells)


def interaction_columns(names: Sequence[str]) -> list[int]:
    """In Cytoscape's table of edges, the column of names such as "A (binds) B" and that of the word in brackets."""
    for pair in [("shared name", "shared interaction"), ("name", "interaction")]:
        if set(pair) <= set(names):
            return list(map(names.index, pair))
    return []


def _stem(name: str) -> str:
    return stem(fold(name))


def _find(table: Table, name: str) -> int:
    is_number = name.isdecimal() and not table.matches(name) and 0 < int(name) <= len(table.names)
    return int(name) - 1 if is_number else table.find(name)
