"""The apostrophe that keeps a spreadsheet from running a CSV cell as a formula."""

import pyarrow as pa
import pyarrow.compute as pc

from graphssl.encoding.cells import Cells
from graphssl.io.tables.result_columns import RECORD, has_predictions
from graphssl.io.tables.table import PREDICTED

# It ends the cell in the column `graphssl` of each row that got a guard.
GUARDED = "; apostrophes guard formulas"
_FORMULA = r"(\s*[=+@-]|[\t\r])"
# Cells that start like a formula but are harmless: a number, an amount of money, or only signs.
_HARMLESS = (
    r"^\s*([+-]?[$€£¥]?([\d.,]|[ '\x{a0}\x{202f}]\d{3})+([eE][+-]?\d+)?[ \x{a0}]?[%$€£¥]?"
    r"|[+-](?i:inf|infinity)|[+-]*)\s*$"
)


def add_guards(text: Cells) -> tuple[Cells, Cells]:
    """Put an apostrophe before each cell that would run as a formula. Return the cells, and which got one.

    A cell that already looks guarded gets another apostrophe, so that every cell can be restored exactly.
    """
    needs = _needs_guard(text)
    return pc.if_else(needs, pc.binary_join_element_wise("'", text, ""), text), needs


def without_guards(cells: pa.Table) -> pa.Table | None:
    """A table of text as it was before `add_guards`, or None if its apostrophes are the user's own."""
    names = cells.column_names
    if RECORD in names:
        is_guarded = _any(pc.match_substring(cells.column(names.index(RECORD)), GUARDED))
    elif has_predictions(names):
        # graphssl 0.1 kept no record, and guarded all outputs but those that it wrote over their input.
        predicted = cells.column(names.index(PREDICTED))
        is_guarded = not _any(pc.and_not(_needs_guard(predicted), _has_guard(predicted)))
    else:
        is_guarded = False
    columns = [*cells.columns, pa.array(names)]
    found = {at: _has_guard(text) for at, text in enumerate(columns) if is_guarded and _any(pc.starts_with(text, "'"))}
    if not any(map(_any, found.values())):
        return None
    for at, has_guard in found.items():
        columns[at] = pc.if_else(has_guard, pc.utf8_slice_codeunits(columns[at], 1), columns[at])
    return pa.table(columns[:-1], columns[-1].to_pylist())


def _needs_guard(text: Cells) -> Cells:
    return pc.and_not(pc.match_substring_regex(text, f"^'*{_FORMULA}"), pc.match_substring_regex(text, _HARMLESS))


def _has_guard(text: Cells) -> Cells:
    return pc.and_(pc.starts_with(text, "'"), _needs_guard(pc.utf8_slice_codeunits(text, 1)))


def _any(is_true: Cells) -> bool:
    return bool(pc.any(is_true).as_py())
