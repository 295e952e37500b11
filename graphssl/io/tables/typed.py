"""Converting columns that were read as text to numbers, for the output formats that have types."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from graphssl.encoding.cells import without_missing

# Numbers whose text survives being stored as a number. 007, +1 and a 16-digit id do not.
WHOLE_NUMBER = r"0|-?[1-9]\d{0,14}"
NUMBER = WHOLE_NUMBER + r"|-?(0|[1-9]\d*)(\.\d+|(\.\d+)?[eE][+-]?\d\d?)"


@dataclass(frozen=True)
class ColumnType:
    """The type in which a column is written, and the decimal mark of its text if that is known."""

    kind: pa.DataType
    decimal: str | None = None

    @classmethod
    def of(cls, column: pa.Array | pa.ChunkedArray, decimal: str | None, *, verbatim: bool) -> "ColumnType":
        """Choose a number type only if every cell is a number, so that the code 2E1 among other codes stays text.

        A `verbatim` column gets a number type only if no cell's text would change, so that 1.10 does not become 1.1.
        """
        if column.type == pa.string():
            cells = column.unique()
            if verbatim:
                return cls(pa.int64() if _all_match(cells, WHOLE_NUMBER) else column.type)
            if decimal is None or _all_match(without_missing(cells), _spelling(decimal)):
                for kind, pattern in [(pa.int64(), WHOLE_NUMBER), (pa.float64(), NUMBER)]:
                    if _all_match(_respelt(cells, decimal), pattern):
                        return cls(kind, decimal)
        return cls(column.type)

    def convert(self, cells: pa.Array) -> pa.Array:
        return cells if cells.type == self.kind else _respelt(cells, self.decimal).cast(self.kind)


def _all_match(cells: pa.Array, pattern: str) -> bool:
    return bool(pc.all(pc.match_substring_regex(cells, f"^({pattern})$")).as_py())


def _group_mark(decimal: str) -> str:
    return "." if decimal == "," else ","


def _spelling(decimal: str) -> str:
    return rf"-?(\d+|\d{{1,3}}([{_group_mark(decimal)}]\d{{3}})+)([{decimal}]\d+)?([eE][+-]?\d+)?"


def _respelt(cells: pa.Array, decimal: str | None) -> pa.Array:
    """Numbers as programs write them: 1.250,5 as 1250.5, and NA as null."""
    cells = without_missing(cells)
    if decimal is None:
        return cells
    return pc.replace_substring(pc.replace_substring(cells, _group_mark(decimal), ""), decimal, ".")
