"""The apostrophe that keeps a spreadsheet from running a CSV cell as a formula."""

from collections.abc import Collection

import pyarrow as pa
import pyarrow.compute as pc

from graphssl.encoding.cells import Cells
from graphssl.io.result_columns import has_predictions
from graphssl.io.table import PREDICTED

_FORMULA = r"(\s*[=+@-]|[\t\r])"
# Cells that start like a formula but are harmless: a number, an amount of money, or only signs.
_HARMLESS = (
    r"^\s*([+-]?[$€£¥]?([\d.,]|[ '\x{a0}\x{202f}]\d{3})+([eE][+-]?\d+)?[ \x{a0}]?[%$€£¥]?"
    r"|[+-](?i:inf|infinity)|[+-]*)\s*$"
)


def add_guards(text: Cells) -> tuple[Cells, int]:
    """Put an apostrophe before each cell that would run as a formula. Return the cells, and how many got one.

    A cell that already looks guarded gets another apostrophe, so that every cell can be restored exactly.
    """
    needs = _needs_guard(text)
    return pc.if_else(needs, pc.binary_join_element_wise("'", text, ""), text), _count(needs)


def without_guards(cells: pa.Table, labels: Collection[int]) -> pa.Table | None:
    """A table of text as it was before `add_guards`, or None if it has no guards.

    Only our outputs have guards, and not those that were written over their input. There an apostrophe is the user's,
    which a cell that lacks its guard gives away: one in `predicted` for the whole table, and any other for its column.
    That does not hold in the columns at the positions `labels`, where people type the guarded classes without a guard.
    """
    names = cells.column_names
    if not has_predictions(names):
        return None
    columns = [*cells.columns, pa.array(names)]
    guarded = [at for at, column in enumerate(columns) if _count(pc.starts_with(column, "'"))]
    predicted = names.index(PREDICTED)
    if not guarded or _lacks_guard(columns[predicted]):
        return None
    classes_are_guarded, n_removed = _count(_needs_guard(columns[predicted])) > 0, 0
    for at in guarded:
        if (at in labels and classes_are_guarded) or not _lacks_guard(columns[at]):
            has_guard = _has_guard(columns[at])
            columns[at] = pc.if_else(has_guard, pc.utf8_slice_codeunits(columns[at], 1), columns[at])
            n_removed += _count(has_guard)
    return pa.table(columns[:-1], columns[-1].to_pylist()) if n_removed else None


def _needs_guard(text: Cells) -> Cells:
    return pc.and_not(pc.match_substring_regex(text, f"^'*{_FORMULA}"), pc.match_substring_regex(text, _HARMLESS))


def _has_guard(text: Cells) -> Cells:
    return pc.and_(pc.starts_with(text, "'"), _needs_guard(pc.utf8_slice_codeunits(text, 1)))


def _lacks_guard(text: Cells) -> bool:
    return _count(pc.and_not(_needs_guard(text), _has_guard(text))) > 0


def _count(is_true: Cells) -> int:
    return int(pc.sum(is_true, min_count=0).as_py())
