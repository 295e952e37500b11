"""Arrow columns as text and as floats."""

from hashlib import sha256
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphssl._utils.text import MISSING

Cells: TypeAlias = pa.Array | pa.ChunkedArray

# How Hugging Face's `datasets` holds a picture: by its file's content, its path or both.
PICTURES = pa.struct({"bytes": pa.large_binary(), "path": pa.string()})
_MISSING_CELLS = pa.array(sorted(MISSING))
_PLAIN_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf(inity)?)$"


def is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


def holds_text(kind: pa.DataType) -> bool:
    """Whether the cells are text, even if they are stored as categories."""
    return is_text(kind.value_type if pa.types.is_dictionary(kind) else kind)


def is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def is_vector(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType) and is_number(kind.value_type)


def is_pictures(kind: pa.DataType) -> bool:
    return pa.types.is_struct(kind) and sorted(field.name for field in kind) == ["bytes", "path"]


def fits_float32(kind: pa.DataType) -> bool:
    """Whether float32 holds every value of this type of numbers or vectors exactly."""
    kind = kind.value_type if is_vector(kind) else kind
    return kind == pa.float32() or kind.bit_width <= 16


def as_floats(column: Cells) -> np.ndarray:
    """A column as floats, with NaN where it is null."""
    if column.type != pa.float32():
        column = column.cast(pa.float64(), safe=False)
    return column.to_numpy(zero_copy_only=False)


def as_text(column: Cells) -> Cells:
    """A column of any type as text. Missing values, NaN among them, are null. A picture gives its name."""
    if is_pictures(column.type):
        names = as_text(pc.struct_field(column, "path")).to_pylist()
        contents = (cell.as_py() for cell in pc.struct_field(column, "bytes"))
        pairs = zip(names, contents, strict=True)
        return pa.array(
            [name or (sha256(each).hexdigest()[:16] if each else None) for name, each in pairs], pa.string()
        )
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), pa.scalar(None, column.type), column)
    try:
        return column.cast(pa.string())
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return pa.array([None if cell is None else str(cell) for cell in column.to_pylist()], pa.string())


def whole_characters(cell: Any) -> str:
    """A cell as text that Arrow takes. Half a character, as of an emoji that was cut in two, becomes U+FFFD."""
    return str(cell).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def distinct_texts(column: Cells) -> tuple[list[str], np.ndarray]:
    """A column's distinct cells as text, in order of appearance, and each row's index among them."""
    text = as_text(column).fill_null("")
    distinct = pc.unique(text)
    return distinct.to_pylist(), np.asarray(pc.index_in(text, distinct))


def without_missing(column: Cells) -> Cells:
    """A column as trimmed text, with null for NA and the like."""
    text = pc.utf8_trim_whitespace(as_text(column))
    return pc.if_else(pc.is_in(pc.utf8_lower(text), _MISSING_CELLS), None, text)


def distinct_filled(cells: Cells) -> tuple[pa.Array, np.ndarray]:
    """The distinct texts, and each cell's position among them, or -1 for an empty cell."""
    texts = without_missing(cells)
    distinct = texts.drop_null().unique()
    return distinct, np.asarray(pc.index_in(texts, distinct).fill_null(-1))


def plain_numbers(column: Cells) -> np.ndarray | None:
    """Cast a text column to floats, which is fast. Return None unless every cell is a plain number or empty."""
    try:
        # A failing cast still visits every cell, so try a few first.
        as_floats(column[:8])
        return as_floats(column)
    except pa.ArrowInvalid:
        return None


def numbers_among(text: Cells) -> np.ndarray:
    """Parse the cells that are plain numbers, such as 1250.5, and give NaN for all others."""
    if (values := plain_numbers(text)) is not None:
        return values
    text = pc.utf8_trim_whitespace(text)
    return as_floats(pc.if_else(pc.match_substring_regex(text, _PLAIN_NUMBER), text, None))


def unread(column: Cells, values: np.ndarray) -> np.ndarray:
    """The rows that could not be parsed: those that have a value in `column`, but NaN in `values`."""
    rows = np.flatnonzero(np.isnan(values))
    return rows[np.asarray(without_missing(column.take(rows)).is_valid())] if len(rows) else rows


def mostly_match(text: Cells, pattern: str) -> bool:
    """Whether most of a column's first filled cells match a pattern."""
    first = without_missing(text.drop_null()[:100]).drop_null()
    if not len(first):
        first = without_missing(text).drop_null()[:100]
    return (pc.mean(pc.match_substring_regex(first, pattern)).as_py() or 0) > 0.5


class CellError(ValueError):
    """A cell that cannot be encoded. `row` counts from the first of the cells that were being read."""

    def __init__(self, row: int | np.integer, fault: str) -> None:
        super().__init__(fault)
        self.row = int(row)
