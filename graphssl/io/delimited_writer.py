"""Writing CSV and TSV."""

import codecs
from collections.abc import Iterable, Sequence
from typing import BinaryIO

import pyarrow as pa
import pyarrow.compute as pc

from graphssl.encoding.cells import as_text, is_number, is_text, plain_numbers
from graphssl.io.formula_guard import add_guards
from graphssl.io.table import TableError, TextLayout


def write_delimited(
    file: BinaryIO,
    names: Sequence[str],
    batches: Iterable[Sequence[pa.Array]],
    layout: TextLayout,
    *,
    guard: bool = True,
) -> int:
    """Write cells as they are, but with `guard` an apostrophe before text that a spreadsheet would run.

    Returns how many cells got an apostrophe.
    """
    encode = codecs.getincrementalencoder(layout.encoding)().encode
    guarded = 0

    def fields(column: pa.Array) -> pa.Array:
        nonlocal guarded
        text = as_text(column).fill_null("")
        holds_numbers = is_number(column.type) or (is_text(column.type) and plain_numbers(column) is not None)
        if holds_numbers and layout.separator != " ":
            return text
        if guard:
            text, count = add_guards(text)
            guarded += count
        return _quoted(text, layout.separator) if layout.quoted else _bare(text, layout.separator)

    def write_row(cells: Sequence[str], separator: str) -> None:
        file.write(encode(separator.join(fields(pa.array(cells, pa.string())).to_pylist()) + layout.line_end))

    # A title's cells still have their padding.
    for row in layout.title:
        write_row(row, layout.separator)
    padded = layout.separator + " " if layout.spaced and layout.separator != " " else layout.separator
    write_row(names[1:] if layout.row_names else names, padded)
    for batch in batches:
        lines = pc.binary_join_element_wise(*map(fields, batch), padded)
        file.write(encode(layout.line_end.join(lines.to_pylist()) + layout.line_end))
    return guarded


def _bare(text: pa.Array, separator: str) -> pa.Array:
    """Cells for a file in which quotes are text, and so cannot protect a separator."""
    if (index := pc.index(pc.match_substring_regex(text, f"[\r\n{separator}]"), True).as_py()) >= 0:
        raise TableError(
            f"A file without quotes around its cells cannot hold {text[index].as_py()[:40]!r}. Give --out another name."
        )
    return text


def _quoted(text: pa.Array, separator: str) -> pa.Array:
    """Quotes only where they are needed. Arrow's own writer quotes all text or none, and here every cell is text."""
    # Between spaces, an empty cell would not be seen.
    needs = pc.match_substring_regex(text, f'["\r\n{separator}]' + ("|^$" if separator == " " else ""))
    return pc.if_else(needs, pc.binary_join_element_wise('"', pc.replace_substring(text, '"', '""'), '"', ""), text)
