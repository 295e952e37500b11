"""Parsing numbers as people type them, with decimal commas, thousands separators, currencies and units."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import compress
from statistics import mode

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphssl._utils.notes import Option
from graphssl.encoding.cells import MISSING, as_text, distinct_texts, is_text, plain_numbers, without_missing
from graphssl.io.tables.table import Table, TableError, TextLayout, fold
from graphssl.tasks.amounts import NUMBER, as_float, split_amount

_CURRENCIES = "$€£¥₹"
_SAMPLE_ROWS = 200


def decimal_mark(table: Table, is_ignored: Callable[[str], bool]) -> str | None:
    """The table's decimal mark, if its first rows hold numbers that can be read in only one way.

    The columns for whose names `is_ignored` holds are not looked at.
    """
    if table.layout is None:
        return None
    cells = {
        cell
        for name, column in zip(table.names, table.cells[:_SAMPLE_ROWS].columns, strict=True)
        if is_text(column.type) and not is_ignored(name)
        for cell in column.unique().drop_null().to_pylist()
    }
    return decimal_mark_of(cells)


def decimal_mark_of(cells: Iterable[str]) -> str | None:
    """The decimal mark of those cells that can be read in only one way, if they agree on one."""
    marks = set()
    for cell in cells:
        if "," in cell or ("." in cell and "." not in marks):
            marks |= _only_marks([split_amount(fold(cell))[0]])
    return marks.pop() if len(marks) == 1 else None


def typed_numbers(table: Table, position: int, column: pa.ChunkedArray, way_out: str | None = None) -> np.ndarray:
    """Parse a text column as floats, with NaN for each cell that is empty or is not a number.

    `way_out` ends an error's advice, if the column is not a feature.

    Raises:
        TableError: If all cells are numbers, but their decimal marks or units differ or are ambiguous.
    """
    text = without_missing(column)
    if not has_doubtful_points(table, text):
        values = plain_numbers(pc.replace_substring(text, ",", ".") if table.decimal == "," else text)
        if values is not None:
            return values
    if (pc.mean(pc.match_substring_regex(text.unique(), r"^\PL*\pN")).as_py() or 0) <= 0.5:
        return np.full(len(column), np.nan)
    return _read_each(table, position, column, way_out)


def _read_each(table: Table, position: int, column: pa.ChunkedArray, way_out: str | None) -> np.ndarray:
    """Parse each distinct cell in Python. This is slow, but handles thousands separators, units and currencies."""
    typed, codes = distinct_texts(column)
    texts = [fold(cell) for cell in typed]
    present = np.array([text not in MISSING for text in texts])
    digits, units = zip(*map(split_amount, texts), strict=True)
    name = table.title(position)

    def cell(index: int | np.intp) -> str:
        row = table.row_names[np.argmax(codes == index)]
        return f"row {row} has {typed[index][:40]!r}"

    marks = _only_marks(digits)
    mark = table.decimal or ("," if marks == {","} else ".")
    fits = {sign: np.array([bool(NUMBER[sign].fullmatch(text)) for text in digits]) for sign in ".,"}
    is_amount = fits["."] | fits[","]
    kinds, unit_codes = np.unique(units, return_inverse=True)
    usual = str(kinds[np.bincount(unit_codes, np.bincount(codes) * is_amount).argmax()])
    # People often leave out a column's one currency.
    if not usual and len(signs := set(compress(units, is_amount)) - {""}) == 1 and signs <= set(_CURRENCIES):
        usual = signs.pop()
    has_usual_unit = np.isin(units, [usual, ""] if usual in _CURRENCIES else [usual])
    valid = fits[mark] & has_usual_unit
    is_odd = present & ~valid

    if (
        usual.isalpha()
        and not has_usual_unit[is_amount].all()
        and not any(" " in text for text in compress(texts, valid))
    ):
        # 1st, 2nd and 3rd, or the seats 12A and 12B, are codes.
        return np.full(len(codes), np.nan)
    if is_odd.any() and is_amount[is_odd].all():
        odd = np.argmax(is_odd)
        start, end = (
            f"Column {name!r} holds numbers, but {cell(odd)}.",
            way_out or f"or pass {Option('ignore', name)} or {Option('categorical', name)}.",
        )
        if not fits[mark][odd]:
            other = "." if mark == "," else ","
            raise TableError(
                f"{start} Use one decimal mark throughout, and give it with {Option('decimal', other)} if need be; "
                f"{end}"
            )
        if usual:
            raise TableError(f"{start} Use one unit throughout; {end}")
    if not (is_odd.any() or table.decimal or marks):
        grouped = [index for index, text in enumerate(digits) if present[index] and re.search("[.,]", text)]
        commas = [index for index in grouped if "," in digits[index]]
        # No price in dollars or pounds has three digits after a decimal comma.
        if usual in ("$", "£") and commas == grouped:
            grouped = commas = []
        if commas or (0 < len(grouped) < present.sum() and (usual or has_doubtful_points(table, column))):
            raise TableError(
                f"In column {name!r}, {cell((commas or grouped)[0])}, where the mark may set off decimals "
                f"or thousands. Give the decimal mark with {Option('decimal', ',')} or {Option('decimal', '.')}."
            )
    values = [as_float(text, mark) if is_number else np.nan for text, is_number in zip(digits, valid, strict=True)]
    return np.array(values)[codes]


def usual_unit(column: pa.ChunkedArray) -> str:
    """The unit or currency of most of a column's first numbers, or the empty text."""
    cells = without_missing(column.drop_null()[:_SAMPLE_ROWS]).drop_null().to_pylist() if is_text(column.type) else []
    return mode(split_amount(fold(cell))[1] for cell in cells) if cells else ""


def has_doubtful_points(table: Table, column: pa.ChunkedArray) -> bool:
    """Whether a text column has full stops that may be thousands separators."""
    # Files with semicolons come from countries that write a thousand as 1.000.
    semicolons = isinstance(table.layout, TextLayout) and table.layout.separator == ";"
    doubtful = table.decimal == "," or (table.decimal is None and semicolons)
    return doubtful and bool(pc.any(pc.match_substring(as_text(column), ".")).as_py())


def _only_marks(texts: Sequence[str]) -> set[str]:
    """The decimal marks of those numbers that can be read in only one way."""
    marks = set()
    for text in texts:
        fitting = [mark for mark, number in NUMBER.items() if number.fullmatch(text)]
        if len(fitting) == 1:
            marks.add(fitting[0])
    return marks
