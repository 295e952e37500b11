"""A column of given numbers, which are read as in any other column of their table."""

from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphssl._utils.notes import Option
from graphssl.encoding.cells import as_floats, as_text, distinct_texts, is_number, numbers_among, without_missing
from graphssl.io.tables.numbers import decimal_mark_of, typed_numbers, usual_unit
from graphssl.io.tables.table import Table, TableError, tidy
from graphssl.io.targets.columns import label_columns
from graphssl.io.targets.target import Target
from graphssl.tasks.amounts import DATE_OR_TIME, read_amount
from graphssl.tasks.numbers import SIGNS, Numbers


def read_numbers(tables: Sequence[Table], name: str, unlabeled: Collection[str]) -> list[Target]:
    """Read the labels as numbers. NA and the like count as blank, as do the `unlabeled` values, and -1 is a number."""
    title, positions, columns = label_columns(tables, name)
    texts = [pc.if_else(_is_marked(column, unlabeled), None, without_missing(column)) for column in columns]
    units = {usual_unit(text): table for text, table in zip(texts, tables, strict=True)}
    sign = next((unit for unit in units if unit in SIGNS), "")
    targets = []
    for table, position, column, text in zip(tables, positions, columns, texts, strict=True):
        values = np.full(len(table), np.nan)
        if position is not None:
            values = _read(table, position, column, text, f" of {table.path}" if len(tables) > 1 else "")
            values[np.isin(values, numbers_among(pa.array(unlabeled, pa.string())))] = np.nan
        labels, examples = np.where(np.isnan(values), np.array(None), values), pa.array([], pa.float64())
        decimal = table.decimal or decimal_mark_of(text.drop_null().unique().to_pylist())
        targets.append(Target(Numbers(sign=sign), title, position, labels, examples, decimal=decimal, sign=sign))
    if len(named := [unit for unit in units if unit]) > 1:
        places = " and ".join(f"{unit!r} in {units[unit].path}" for unit in named)
        raise TableError(f"Column {title!r} has the units {places}. Use one unit throughout.")
    return targets


def _is_marked(column: pa.ChunkedArray, unlabeled: Collection[str]) -> np.ndarray:
    typed, codes = distinct_texts(column)
    marks = {"", *map(tidy, unlabeled)}
    return np.array([tidy(cell) in marks for cell in typed])[codes]


def _read(table: Table, position: int, column: pa.ChunkedArray, text: pa.ChunkedArray, file: str) -> np.ndarray:
    """Each row's number, or NaN where `text` is null. Any other cell is refused."""
    is_filled = np.asarray(text.is_valid())
    as_classes = f"or pass {Option('task', 'classes')} if the labels are classes."
    if is_number(column.type):
        values = as_floats(column).astype(float)
    elif pa.types.is_temporal(column.type):
        values = np.full(len(table), np.nan)
    else:
        values = typed_numbers(table, position, text, as_classes)
    if not len(rows := np.flatnonzero(is_filled & ~np.isfinite(values))):
        return np.where(is_filled, values, np.nan)
    cells = list(map(tidy, as_text(column).take(rows).to_pylist()))
    # One word or one other unit can make the whole column unreadable, so name a cell that is at fault.
    amounts, unit = list(map(read_amount, cells)), usual_unit(text)
    at = next((at for at, each in enumerate(amounts) if each is None or each.unit != unit), 0)
    start = f"Column {table.title(position)!r} is read as numbers, but row {table.row_names[rows[at]]}{file} has"
    if pa.types.is_temporal(column.type) or DATE_OR_TIME.fullmatch(cells[at]):
        raise TableError(
            f"{start} the date or duration {cells[at][:40]!r}. Convert the column to days, minutes or the like."
        )
    raise TableError(
        f"{start} {cells[at][:40]!r}. Write plain numbers in one unit, give a value that means no label as "
        f"{Option('unlabeled')}, {as_classes}"
    )
