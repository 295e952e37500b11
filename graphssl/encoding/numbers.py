"""Columns of numbers, and how to tell them from codes and ranges."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphssl.encoding.cells import (
    CellError,
    Cells,
    as_floats,
    as_text,
    fits_float32,
    is_number,
    is_text,
    numbers_among,
    unread,
)
from graphssl.encoding.codings import Imputed, median

RANGE = re.compile(
    r"^([<>≤≥]|under|over|less than|more than|up to)\D*\d|\d\D{0,3}(\+|(-|–|to)\D{0,2}\d|or (more|less))"
)
_CODE = re.compile(r"(?=.*\d)(?=.*[A-Z/-])[A-Z\d][A-Z\d./ _-]*|[A-Za-z]+[_-]?\d+")
# With no more different numbers than this, as in 0, 1, 2 and "more", little is lost if they become categories.
_FEW_NUMBERS = 12
_FEW_CODES = 3
_STRAY_SHARE = 0.1


class Numbers(Imputed):
    """Numbers and booleans, as they are."""

    use = "Used as numbers"

    def __init__(self, values: np.ndarray, kind: pa.DataType) -> None:
        super().__init__([median(values)], np.isnan(values))
        self.is_narrow = is_number(kind) and fits_float32(kind)
        if values.dtype != np.float32:
            with np.errstate(over="ignore"):
                lost = np.nanmax(np.abs(values.astype(np.float32) - values))
            self.rounding = float(lost / (np.nanmax(values) - np.nanmin(values) or 1))

    def read(self, cells: Cells) -> np.ndarray:
        if is_number(cells.type) or pa.types.is_boolean(cells.type):
            return as_floats(cells)[None]
        text = cells if is_text(cells.type) else as_text(cells)
        values = numbers_among(text)
        if len(rows := unread(text, values)):
            words = pc.utf8_lower(pc.utf8_trim_whitespace(text.take(rows)))
            values[rows] = as_floats(pc.index_in(words, pa.array(["false", "true"])))
            if len(rows := unread(text, values)):
                raise CellError(rows[0], f"has {text[rows[0]].as_py()[:40]!r}, but the column held numbers in fit.")
        return values[None]


def are_stray(words: Cells, numbers: np.ndarray) -> bool:
    """Whether the words in a column of numbers are typing errors, rather than codes, ranges or other categories."""
    distinct, n_numbers = pc.unique(words), len(np.unique(numbers))
    if len(distinct) >= n_numbers:
        return False
    texts = [text.strip() for text in distinct.to_pylist()]
    if sum(bool(_CODE.fullmatch(text)) for text in texts) > _FEW_CODES:
        return False
    are_usual = len(words) > max(2, _STRAY_SHARE * (len(words) + len(numbers)))
    return n_numbers > _FEW_NUMBERS or not (are_usual or any(RANGE.search(text.lower()) for text in texts))
