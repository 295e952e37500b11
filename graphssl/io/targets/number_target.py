"""A column of given numbers, and the digits to which predicted ones are shown."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphssl._utils.notes import Option
from graphssl._utils.wording import counted
from graphssl.encoding.cells import as_floats, as_text, distinct_texts, is_number, numbers_among, without_missing
from graphssl.io.tables.numbers import decimal_mark_of, typed_numbers, usual_unit
from graphssl.io.tables.result_columns import HIGH, LOW, PREDICTED
from graphssl.io.tables.table import Table, TableError, tidy
from graphssl.io.targets.target import SUGGEST_FIRST, Target, label_columns
from graphssl.tasks import TaskName
from graphssl.tasks.amounts import DATE_OR_TIME, read_amount
from graphssl.tasks.numbers import SIGNS, Numbers

# An interval as narrow as rounding errors must not bring them into view.
_MOST_DIGITS = 9


@dataclass
class NumberTarget(Target):
    """Labels that are floats. The file may show their `decimal` mark, and a percent or currency `sign`."""

    task: ClassVar[TaskName] = "numbers"
    measures: ClassVar[tuple[str, ...]] = (LOW, HIGH)
    lacks: ClassVar[tuple[str, ...]] = ("classes", "class_shares", "probabilities")
    enough: ClassVar = "two rows have different labels"
    decimal: str | None = None
    sign: str = ""

    def read(self, value: Any) -> Any:
        try:
            found = Numbers().read(np.fromiter([value], object))
        except ValueError:
            raise TableError(f"Column {self.title!r} holds numbers, and {value!r} is not plainly one.") from None
        return found.cells()[0]

    def logged(self, label: Any) -> Any:
        return None if label is None else float(label)

    def renaming(self, old: Any, new: Any) -> tuple[str, str]:
        raise TableError(f"Column {self.title!r} holds numbers, which have no names. Label the rows again instead.")

    def for_estimator(self, labels: np.ndarray) -> np.ndarray:
        # The sign tells the regressor whether 100 is a bound.
        task = Numbers(sign=self.sign)
        return task.as_y(task.read_more(labels)) if self.sign else labels

    def cells(self, labels: Sequence[Any] | np.ndarray) -> pa.Array:
        return pa.array([float(each[:-1]) if isinstance(each, str) else each for each in labels], pa.float64())

    def labels_of(self, cells: Sequence[Any]) -> list[Any]:
        return list(cells)

    def shown_results(self, found: pd.DataFrame | None) -> dict[str, pa.Array]:
        columns = np.tile(self.labels.astype(float), (3, 1))
        if found is not None:
            new = found[~self.given[found.index]]
            columns[:, new.index] = shown_intervals(*new[[PREDICTED, "low", "high"]].to_numpy(float).T)
        return {
            name: pa.array(values, from_pandas=True)
            for name, values in zip((PREDICTED, LOW, HIGH), columns, strict=True)
        }

    def shown_suspects(self, predicted: pd.Series, fitted: Any) -> pa.Array:
        values, tested = predicted.to_numpy(float), fitted.held_out()
        error = (tested["given"] - tested[PREDICTED]).abs().mean()
        return pa.array(shown_numbers(values, np.minimum(np.abs(values), error)))

    def describe_task(self, is_recognised: bool) -> str:
        advice = f" To take each value as a class, pass {Option('task', 'classes')}." if is_recognised else ""
        return f"Task: numbers.{advice}"

    def describe_certainty(self, added: Mapping[str, pa.Array], rows: np.ndarray) -> str:
        width = np.median((np.asarray(added[HIGH]) - np.asarray(added[LOW]))[rows])
        return f"A typical 90% interval is {float(f'{width:.3g}'):,.10g} wide."

    def describe(self, labels: Sequence[Any] | np.ndarray) -> str:
        quantiles = np.quantile(np.array(labels, float), [0, 0.5, 1])
        low, median, high = (f"{float(f'{value:.7g}'):,.15g}" for value in quantiles)
        return low if low == high else f"from {low} to {high}, median {median}"

    def can_learn(self, labels: np.ndarray) -> bool:
        return len(set(labels) - {None}) > 1

    def knowing(self, label: Any) -> Self:
        return self

    def _as_typed(self, cells: pa.Array) -> pa.Array:
        return pc.binary_join_element_wise(
            pc.replace_substring(as_text(cells), ".", self.decimal or "."), self.sign, ""
        )


def read_number_targets(
    tables: Sequence[Table], name: str, unlabeled: Collection[str], *, needs_labels: bool = True
) -> list[Target]:
    """Read the labels as numbers. NA and the like count as blank, as do the `unlabeled` values, and -1 is a number."""
    title, positions, columns = label_columns(tables, name)
    targets: list[NumberTarget] = []
    units: dict[str, Table] = {}
    for table, position, column in zip(tables, positions, columns, strict=True):
        values, decimal = np.full(len(table), np.nan), table.decimal
        if position is not None:
            text = pc.if_else(_is_marked(column, unlabeled), None, without_missing(column))
            values = _read(table, position, column, text, f" of {table.path}" if len(tables) > 1 else "")
            values[np.isin(values, numbers_among(pa.array(unlabeled, pa.string())))] = np.nan
            decimal = decimal or decimal_mark_of(text.drop_null().unique().to_pylist())
            units[usual_unit(text)] = table
        labels = np.where(np.isnan(values), np.array(None), values)
        targets.append(NumberTarget(title, position, labels, pa.array([], pa.float64()), {}, {}, decimal))
    if len(named := [unit for unit in units if unit]) > 1:
        places = " and ".join(f"{unit!r} in {units[unit].path}" for unit in named)
        raise TableError(f"Column {title!r} has the units {places}. Use one unit throughout.")
    labels = np.concatenate([target.labels for target in targets])
    if needs_labels and not targets[0].can_learn(labels):
        count = counted(len(set(labels) - {None}), "different number")
        raise TableError(f"Column {title!r} holds {count}. Label rows with at least two. {SUGGEST_FIRST}")
    sign = next((unit for unit in units if unit in SIGNS), "")
    return [replace(target, sign=sign) for target in targets]


def shown_numbers(values: np.ndarray, reach: np.ndarray, rounding: Any = np.rint) -> np.ndarray:
    """Round each value at the third significant digit of its `reach`, which is how far off it may be."""
    scale = np.maximum(reach, np.abs(values) * 10.0 ** (3 - _MOST_DIGITS))
    decimals = 2 - np.floor(np.log10(np.where(scale > 1e-300, scale, 1)))
    # Only positive powers of ten are exact. Adding 0 turns -0 into 0.
    up, down = 10 ** np.maximum(decimals, 0), 10 ** np.maximum(-decimals, 0)
    return rounding(np.round(values * up / down, 6)) * down / up + 0.0


def shown_intervals(predicted: np.ndarray, low: np.ndarray, high: np.ndarray) -> list[np.ndarray]:
    """The three, rounded as the shorter side of each interval warrants. No interval gets narrower."""
    shorter = np.minimum(predicted - low, high - predicted)
    reach = np.where(shorter > 0, shorter, high - low)
    return [shown_numbers(predicted, reach), shown_numbers(low, reach, np.floor), shown_numbers(high, reach, np.ceil)]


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
