"""What makes a sheet fit for review: a frozen header, a filter, highlighted rows and a dropdown of the classes."""

from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any

import numpy as np
import pyarrow as pa
from openpyxl.styles import PatternFill
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.cell_range import CellRange
from openpyxl.worksheet.datavalidation import DataValidation

from graphssl.io.tables.result_columns import AUDIT, SUGGEST_RANK, SUSPECT_RANK
from graphssl.io.tables.review import Review

# A list inside the rule itself could hold no comma, and only 255 characters.
CLASSES_SHEET = "graphssl_classes"
# None of these is in a spreadsheet's palette, so a later run can tell them from the user's own colours.
_COLORS = {AUDIT: "D5E9FB", SUGGEST_RANK: "FFF3C1", SUSPECT_RANK: "FBD8D2"}
_FILLS = {name: PatternFill("solid", fgColor=f"FF{color}") for name, color in _COLORS.items()}
# Freezing a header that stands lower would leave little room to scroll in.
_LOWEST_FROZEN_ROW = 8
_WIDEST = 80


def row_fills(review: Review, added: Mapping[str, pa.Array]) -> dict[int, PatternFill]:
    """The colour of each row to check, by its position. An audit row that has its label is done."""
    fills: dict[int, PatternFill] = {}
    for name in filter(added.__contains__, _FILLS):
        is_marked = np.asarray(added[name].is_valid()) & ~(review.is_labelled & (name == AUDIT))
        fills |= dict.fromkeys(np.flatnonzero(is_marked).tolist(), _FILLS[name])
    return fills


def highlight(sheet: Any, rows: Sequence[int], columns: Sequence[int], fills: Mapping[int, PatternFill]) -> None:
    """Move the highlights of an earlier run to the rows that are now to be checked. The user's own colours stay."""
    # Asking each cell for its fill would take longer than reading the file.
    ours = {
        at
        for at, fill in enumerate(sheet.parent._fills)
        if fill.fill_type == "solid" and str(fill.fgColor.rgb)[2:] in _COLORS.values()
    }
    for position, row in enumerate(rows):
        for cell in (sheet.cell(row, column) for column in columns) if ours or position in fills else ():
            if cell._style and cell._style.fillId in ours:
                cell.fill = PatternFill()
            if position in fills and cell.fill.fill_type is None:
                cell.fill = fills[position]
        if position in fills and row in sheet.row_dimensions:
            # The filter of the last review may still hide it.
            sheet.row_dimensions[row].hidden = False


def add_filter(sheet: Any, cells: CellRange) -> None:
    """Freeze the header of the table in `cells` and give it a filter, unless the sheet has its own."""
    if not sheet.sheet_view.pane and cells.min_row <= _LOWEST_FROZEN_ROW:
        # The frozen rows are counted from the top of the view, and the sheet may have been saved while scrolled.
        sheet.sheet_view.topLeftCell = None
        sheet.freeze_panes = f"A{cells.min_row + 1}"
    if not (sheet.auto_filter.ref or getattr(sheet, "tables", None)):
        sheet.auto_filter.ref = cells.coord


def add_dropdown(sheet: Any, cells: CellRange, n_classes: int) -> bool:
    """Offer the classes on `CLASSES_SHEET` in these cells, unless the user has a rule there. Return whether it did."""
    rules = sheet.data_validations
    rules.dataValidation = [rule for rule in rules.dataValidation if CLASSES_SHEET not in (rule.formula1 or "")]
    if not n_classes or any(not cells.isdisjoint(own) for rule in rules.dataValidation for own in rule.sqref.ranges):
        return False
    source = f"{CLASSES_SHEET}!$A$1:$A${n_classes}"
    # Without an error message, a class that is not in the list can be typed.
    rules.append(DataValidation("list", source, sqref=cells.coord, allow_blank=True, showErrorMessage=False))
    return True


def fit_width(sheet: Any, column: int, name: str, values: Sequence[Any]) -> None:
    """Make a column wide enough for these values, and for its name beside the filter's button."""
    longest = max((len(str(value)) for value in values if value is not None), default=0)
    own_dimension(sheet, column).width = min(max(len(name) + 5, longest + 2), _WIDEST)


def own_dimension(sheet: Any, column: int) -> Any:
    """The width and style of this column alone. A range of columns that shares them is split, as none may overlap."""
    dimensions = sheet.column_dimensions
    for shared in [each for each in dimensions.values() if each.min and each.min <= column <= (each.max or 0)]:
        for first, last in (shared.min, column - 1), (column, column), (column + 1, shared.max):
            if first <= last:
                part = copy(shared)
                part.index, part.min, part.max = get_column_letter(first), first, last
                dimensions[part.index] = part
    return dimensions[get_column_letter(column)]
