"""Writing CSV and TSV."""

import codecs
from collections.abc import Iterable, Sequence
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphssl.encoding.cells import as_text, is_number, is_text, plain_numbers
from graphssl.io.tables.formula_guard import GUARDED, add_guards
from graphssl.io.tables.table import TableError, TextLayout


def write_delimited(
    file: BinaryIO,
    names: Sequence[str],
    batches: Iterable[Sequence[pa.Array]],
    layout: TextLayout,
    *,
    guard: bool = True,
    has_record: bool = False,
) -> int:
    """Write cells as they are, but with `guard` an apostrophe before text that a spreadsheet would run.

    With `has_record`, the last column says so in each row that has such a cell. Returns the number of those cells.
    """
    encode = codecs.getincrementalencoder(layout.encoding)().encode

    def fields(column: pa.Array) -> tuple[pa.Array, np.ndarray]:
        """The cells as they are written, and which of them got a guard."""
        text, is_guarded = as_text(column).fill_null(""), np.zeros(len(column), bool)
        holds_numbers = is_number(column.type) or (is_text(column.type) and plain_numbers(column) is not None)
        if holds_numbers and layout.separator != " ":
            return text, is_guarded
        if guard:
            text, is_guarded = add_guards(text)
        text = _quoted(text, layout.separator) if layout.quoted else _bare(text, layout.separator)
        return text, np.asarray(is_guarded)

    def write_row(cells: Sequence[str], separator: str) -> int:
        text, is_guarded = fields(pa.array(cells, pa.string()))
        file.write(encode(separator.join(text.to_pylist()) + layout.line_end))
        return int(is_guarded.sum())

    # A title's cells still have their padding.
    n_above = sum(write_row(row, layout.separator) for row in layout.title)
    padded = layout.separator + " " if layout.spaced and layout.separator != " " else layout.separator
    n_above += write_row(names[1:] if layout.row_names else names, padded)
    n_guarded = n_above
    for batch in batches:
        texts, guards = map(list, zip(*map(fields, batch), strict=True))
        n_guarded += int(np.sum(guards))
        is_told = np.any(guards, axis=0) | (n_above > 0)
        if has_record and is_told.any():
            texts[-1] = fields(pc.binary_join_element_wise(batch[-1], pc.if_else(is_told, GUARDED, ""), ""))[0]
        lines = pc.binary_join_element_wise(*texts, padded)
        file.write(encode(layout.line_end.join(lines.to_pylist()) + layout.line_end))
    return n_guarded


def _bare(text: pa.Array, separator: str) -> pa.Array:
    """Cells for a file in which quotes are text, and so cannot protect a separator."""
    if (index := pc.index(pc.match_substring_regex(text, f"[\r\n{separator}]"), True).as_py()) >= 0:
        raise TableError(
            f"A file without quotes around its cells cannot hold {text[index].as_py()[:40]!r}. Write to another file."
        )
    return text


def _quoted(text: pa.Array, separator: str) -> pa.Array:
    """Quotes only where they are needed. Arrow's own writer quotes all text or none, and here every cell is text."""
    # Between spaces, an empty cell would not be seen.
    needs = pc.match_substring_regex(text, f'["\r\n{separator}]' + ("|^$" if separator == " " else ""))
    return pc.if_else(needs, pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', ""), text)
