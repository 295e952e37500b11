"""The column of given labels."""

import difflib
import re
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphssl._utils.notes import Option
from graphssl._utils.text import trimmed
from graphssl._utils.wording import listed
from graphssl.encoding.cells import as_text, distinct_texts, is_text
from graphssl.io.tables.table import CONFIDENCE, PREDICTED, Table, TableError, fold, no_such_column, tally
from graphssl.tasks import Classes, TaskName
from graphssl.tasks.classes import usual_markers
from graphssl.tasks.spelling import class_name, first_spelling, usual_spelling, visible

SUGGEST_FIRST = "`graphssl suggest` lists the rows to label first."
_WHOLE = re.compile(r"[+-]?(0|[1-9]\d{0,17})")


class ClassCodes(NamedTuple):
    """The name of each code, and the type of the codes, in a Parquet file that holds its classes as codes."""

    names: Sequence[str]
    kind: pa.DataType


@dataclass
class Target:
    """The labels of a table's rows, which are classes. Numbers and tags have subclasses.

    Attributes:
        title: The name of the label column.
        position: Its position in the table, or None if the table lacks it.
        labels: Each row's label, or None. The labels are integers if every class is one, and text otherwise.
        examples: A cell for each distinct value in the column, in the column's own type.
        index: The position of each class's cell in `examples`.
        named: The class that each of the user's class names stands for.
        codes: How the file holds the classes, if it has codes for their names.
        case: Whether to "merge" or to "keep" names that differ only in letter case, or None to refuse them.
        measures: The columns after `predicted` that say how sure it is.
        lacks: The options that the task does not have.
        enough: What must hold before a model can be fitted.
    """

    task: ClassVar[TaskName] = "classes"
    measures: ClassVar[tuple[str, ...]] = (CONFIDENCE,)
    lacks: ClassVar[tuple[str, ...]] = ("tolerance",)
    enough: ClassVar = "two classes have labels"
    title: str
    position: int | None
    labels: np.ndarray
    examples: pa.Array
    index: dict[Any, int]
    named: dict[str, Any]
    codes: ClassCodes | None = field(default=None, kw_only=True)
    case: str | None = field(default=None, kw_only=True)

    @property
    def titles(self) -> Sequence[str]:
        """The names of all columns that hold the labels."""
        return [self.title]

    @cached_property
    def given(self) -> np.ndarray:
        """Which rows have a label."""
        return pd.notna(self.labels)

    def read(self, value: Any) -> Any:
        """A label as a caller types it, in the form of `labels`. None, NaN and empty text give None."""
        if isinstance(value, list | tuple | set | frozenset | np.ndarray):
            raise TableError(f"A row has one class in column {self.title!r}, so it cannot get {value!r}.")
        if pd.isna(value) or not class_name(str(value)):
            return None
        name = self._spelt(
            class_name(str(value)), "merge" if isinstance(value, bool | np.bool_) else self.case, "class"
        )
        return int(name) if _WHOLE.fullmatch(name) and all(isinstance(each, int) for each in self.index) else name

    def with_labels(self, rows: Sequence[int] | np.ndarray, labels: Iterable[Any]) -> Self:
        """The target with other labels in some rows, given as `read` takes them. Classes are added, never removed."""
        target, changed, labels = self, self.labels.copy(), list(labels)
        # Equal texts are read once. Each new class must be known before the next label is read.
        found: dict[str, Any] = {}
        for key, label in {repr(label): label for label in labels}.items():
            found[key] = target.read(label)
            target = target if found[key] is None else target.knowing(found[key])
        changed[np.asarray(rows, dtype=int)] = [found[repr(label)] for label in labels]
        if any(isinstance(name, str) for name in target.index):
            changed = np.array([label if label is None else str(label) for label in changed], dtype=object)
        return replace(target, labels=changed)

    def part(self, rows: slice) -> Self:
        """The target of some rows."""
        return replace(self, labels=self.labels[rows])

    def logged(self, label: Any) -> Any:
        """One of `labels` in the form in which two compare equal: text, a float, a set of tags, or None."""
        return None if label is None else str(label)

    def names_in(self, labels: Collection[Any]) -> Collection[Any]:
        """The classes or tags that occur in some labels."""
        return labels

    def renaming(self, old: Any, new: Any) -> tuple[str, str]:
        """The two names of a class or tag as `logged` has them, if it can be renamed."""
        names, exact = list(map(str, self.index)), replace(self, case="keep")
        before, after = exact.read(old), exact.read(new)
        if str(before) not in names or before is None:
            raise TableError(f"No label is {old!r}. The {self.task} are {listed(names, 20) or 'not yet known'}.")
        if after is None or len(exact.names_in([after])) != 1:
            raise TableError(f"{new!r} cannot be the name of one of the {self.task}.")
        # The new name must not seem to be a misspelling of a third.
        others = replace(self, index={name: at for name, at in self.index.items() if name != before})
        return str(before), str(others.read(after))

    def refuse(self, asked: Mapping[str, Any]) -> None:
        """Refuse any of these options that is set, and that the task does not have."""
        if unfit := [name for name in self.lacks if asked.get(name)]:
            advice = "" if self.task == "classes" else f" If each value is a class, pass {Option('task', 'classes')}."
            raise TableError(f"{Option(unfit[0])} does not work with {self.task}, which is the task here.{advice}")

    def for_estimator(self, labels: np.ndarray) -> np.ndarray:
        """These labels as an estimator's `y`."""
        return labels

    def beside_results(self, table: Table) -> Table:
        """The table with its labels written as predictions are, so that the two can be compared."""
        return table

    def cells(self, labels: Sequence[Any] | np.ndarray) -> pa.Array:
        """Convert classes to cells that are spelt and typed as in the label column."""
        return self.examples.take(pa.array([self.index.get(label) for label in labels], pa.int64()))

    def labels_of(self, cells: Sequence[Any]) -> list[Any]:
        """Convert the values of such cells back."""
        classes = list(self.index)
        return list(map(dict(zip(self.cells(classes).to_pylist(), classes, strict=True)).get, cells))

    def in_parquet(self, cells: pa.Array) -> pa.Array:
        """Such cells in the type that a Parquet file gets."""
        if self.codes is None:
            return cells
        code_of = {class_name(name): code for code, name in enumerate(self.codes.names)}
        # A class from another file or from the named ones may have no code.
        if not code_of.keys() >= set(map(str, self.index)):
            return cells
        return pa.array([cell and code_of[class_name(cell)] for cell in as_text(cells).to_pylist()], self.codes.kind)

    def in_columns(self, labels: np.ndarray, is_parquet: bool) -> dict[str, pa.Array]:
        """Some labels as the cells of the columns that hold them."""
        return {self.title: self.in_parquet(self.cells(labels)) if is_parquet else self.cells(labels)}

    def written_into(self, table: Table, rows: Sequence[int], is_parquet: bool) -> dict[int, pa.Array]:
        """By position, the table's label columns with the present labels in these rows. The others keep their cells."""
        is_changed, columns = np.isin(np.arange(len(table)), rows), {}
        for title, cells in self.in_columns(self.labels, is_parquet).items():
            old = table.column(table.find(title)).combine_chunks()
            if is_text(old.type) and not pa.types.is_dictionary(old.type):
                cells = pc.if_else(is_changed, self._as_typed(cells).cast(old.type), old)
            elif pa.types.is_integer(old.type) or pa.types.is_boolean(old.type):
                with suppress(pa.ArrowException):
                    cells = pc.if_else(is_changed, cells.cast(old.type), old) if not is_text(cells.type) else cells
            columns[table.find(title)] = cells
        return columns

    def shown_results(self, found: pd.DataFrame | None) -> dict[str, pa.Array]:
        """`predicted` and its measures, from an estimator's `to_frame` by position and from the given labels."""
        labels, confidence = self.labels.copy(), np.where(self.given, 1.0, np.nan)
        if found is not None:
            new = found[~self.given[found.index]]
            labels[new.index] = new[PREDICTED].tolist()
            # Only a given label is certain.
            confidence[new.index] = np.minimum(new[CONFIDENCE].to_numpy(float).round(4), 0.9999)
        return {PREDICTED: self.cells(labels), CONFIDENCE: pa.array(confidence, from_pandas=True)}

    def shown_suspects(self, predicted: pd.Series, fitted: Any) -> pa.Array:
        """What the other rows predict for the suspect labels, as cells."""
        return self.cells(predicted.tolist())

    def describe_task(self, is_recognised: bool) -> str:
        """The summary's line that names the task."""
        may_be_amounts = (
            is_recognised and not self.codes and sum(isinstance(each, int) for each in set(self.labels)) > 2
        )
        advice = f" To predict amounts instead, pass {Option('task', 'numbers')}." if may_be_amounts else ""
        return f"Task: classes.{advice}"

    def describe_certainty(self, added: Mapping[str, pa.Array], rows: np.ndarray) -> str:
        """How sure some rows of the `shown_results` are."""
        return f"Mean confidence {np.asarray(added[CONFIDENCE])[rows].mean():.2f}."

    def choices(self) -> pa.Array:
        """The cells that a reviewer is offered."""
        return self.cells(sorted(self.index))

    def describe(self, labels: Sequence[Any] | np.ndarray) -> str:
        """Some labels in brief, for a summary."""
        return tally(labels)

    def can_learn(self, labels: np.ndarray) -> bool:
        """Whether a model can be fitted to these labels."""
        return len({*labels, *self.named.values()} - {None}) > 1

    def _as_typed(self, cells: pa.Array) -> pa.Array:
        """Cells as the user would type them."""
        return as_text(cells)

    def _spelt(self, name: str, case: str | None, noun: str) -> str:
        """The known class or tag that a name stands for, or else the name."""
        known = list(map(str, self.index))
        name = next((each for each in known if visible(each) == visible(name)), name)
        if name in known:
            return name
        return one_spelling([*known, name], lambda at: "known" if at < len(known) else "new", case, noun)[-1]

    def knowing(self, label: Any) -> Self:
        """The target with a cell for this label. One name among whole numbers makes all of them text."""
        if label in self.index:
            return self
        index, named = self.index | {label: len(self.examples)}, self.named
        if isinstance(label, str):
            index, named = {str(name): at for name, at in index.items()}, {key: str(named[key]) for key in named}
        texts = pa.array([*as_text(self.examples).to_pylist(), str(label)], pa.string())
        classes = np.where(np.isin(np.arange(len(texts)), list(index.values())), texts.to_pylist(), np.array(None))
        return replace(self, examples=_in_type(texts, classes, self.examples.type), index=index, named=named)


def label_columns(tables: Sequence[Table], name: str) -> tuple[str, list[int | None], list[pa.ChunkedArray]]:
    """The label column's title, and its position and cells in each table. It is empty in a table that lacks it."""
    positions = [table.find(name) if table.matches(name) else None for table in tables]
    pairs = list(zip(tables, positions, strict=True))
    title = next((table.title(at) for table, at in pairs if at is not None), name)
    return title, positions, [pa.chunked_array([pa.nulls(len(t))]) if at is None else t.column(at) for t, at in pairs]


def read_targets(
    tables: Sequence[Table],
    name: str,
    unlabeled: Collection[str],
    case: str | None,
    named: Sequence[str] = (),
    *,
    needs_labels: bool = True,
) -> list[Target]:
    """Read the labels of one or more tables as one set of classes, in which cells that look alike are one class.

    Args:
        tables: The tables. In one that lacks the label column, no row is labelled.
        name: The name of the label column.
        unlabeled: The values that count as blank. If none are given, -1, -100, ? and #N/A count as blank unless they
            seem to be a class.
        case: What to do with labels that differ only in letter case or in a final full stop: "merge" them, "keep" them
            apart, or raise an error if None.
        named: Classes that need no label.
        needs_labels: Whether to refuse fewer than two classes.
    """
    title, positions, columns = label_columns(tables, name)
    columns = [as_text(column) if pa.types.is_nested(column.type) else column for column in columns]
    column, kind = _as_one_column(columns, named)
    typed, codes = distinct_texts(column)
    starts = np.cumsum([0, *map(len, tables)])
    codes, named_codes, first_rows = codes[: starts[-1]], codes[starts[-1] :], np.unique(codes, return_index=True)[1]

    def place(index: int) -> str:
        part = int(np.searchsorted(starts, first_rows[index], "right")) - 1
        if part == len(tables):
            return f"in {Option('classes')}"
        row = tables[part].row_names[first_rows[index] - starts[part]]
        return f"row {row}" + (f" of {tables[part].path}" if len(tables) > 1 else "")

    blanks = {"", *map(class_name, unlabeled)}
    names = ["" if visible(name) in blanks or name in blanks else name for name in map(class_name, typed)]
    if not unlabeled:
        # Its only warning is that nothing is left to label, which the summary says anyway.
        with in_column(title), warnings.catch_warnings(action="ignore"):
            has_blanks = any(not names[code] for code in np.unique(codes))
            marks = usual_markers([*filter(None, dict.fromkeys(names))], has_blanks, [*map(class_name, named)])
        names = ["" if name in map(str, marks) else name for name in names]
    elif all(re.fullmatch(r"[\d.+-]*|nan", name, re.IGNORECASE) for name in names):
        names = ["" if name.lower() == "nan" else name for name in names]
    if blank := [typed[code] for code in named_codes if not names[code]]:
        raise TableError(f"{Option('classes')} has {blank[0]!r}, which means no label.")
    usual = usual_spelling(zip(names, np.bincount(codes, minlength=len(names)).tolist(), strict=True))
    names = one_spelling([usual[name] for name in names], place, case)

    whole = all(_WHOLE.fullmatch(spelt) for spelt in names if spelt)
    classes = np.array([(int(spelt) if whole else spelt) if spelt else None for spelt in names], dtype=object)
    declared = classes[named_codes].tolist()
    if needs_labels or declared:
        _require_two(set(classes) - {None}, title, tables[0], bool(declared))
    examples = column.take(first_rows).combine_chunks()
    if is_text(examples.type):
        # A number keeps its form, such as 3.0.
        pairs = zip(map(trimmed, typed), names, strict=True)
        cells = [cell if class_name(cell) == name else name for cell, name in pairs]
        examples = _in_type(pa.array(cells, examples.type), classes, kind)
    index_of = {label: index for index, label in reversed(list(enumerate(classes))) if label is not None}
    return [
        Target(title, position, labels, examples, index_of, dict(zip(named, declared, strict=True)), case=case)
        for position, labels in zip(positions, np.split(classes[codes], starts[1:-1]), strict=True)
    ]


def refuse_misplaced_labels(table: Table, positions: Sequence[int], named: Collection[str]) -> None:
    """Refuse, in a table that lacks the label column, a partly filled feature column that holds the named classes."""
    names = set(map(fold, named))
    for position in positions:
        if is_text(table.schema.field(position).type) and (column := table.column(position)).null_count:
            cells = column.drop_null()[:100].to_pylist()
            if 2 * sum(fold(cell) in names for cell in cells) > len(cells) and any(map(str.isalpha, "".join(cells))):
                title = table.title(position)
                choices = f"{Option('target', title)}, or {Option('ignore', title)}"
                raise TableError(f"Column {title!r} holds the classes. Pass {choices}.")


def refuse_misspelt_target(table: Table, name: str) -> None:
    """Refuse, in a table that lacks the label column, a partly filled column of nearly that name."""
    for close in difflib.get_close_matches(name, table.names):
        if table.column(table.names.index(close)).null_count:
            raise TableError(no_such_column(table.path, name, table.names))


def _as_one_column(columns: Sequence[Any], named: Sequence[str]) -> tuple[pa.ChunkedArray, pa.DataType]:
    """The columns and then the named classes below each other, and the type in which to write labels."""
    kinds = [column.type for column in columns if as_text(column).null_count < len(column)] or [pa.string()]
    if len(columns) == 1 and not named:
        return pa.chunked_array(columns[0]), kinds[0]
    texts = [*map(as_text, columns), pa.array(named, pa.string())]
    joined = pa.chunked_array([chunk for text in texts for chunk in pa.chunked_array(text).chunks], pa.string())
    if pa.bool_() in kinds:
        # Each format spells its booleans in its own way.
        lower = pc.utf8_lower(joined)
        joined = pc.if_else(pc.is_in(lower, pa.array(["true", "false"])), lower, joined)
    return joined, kinds[0]


def _in_type(examples: pa.Array, classes: np.ndarray, kind: pa.DataType) -> pa.Array:
    """The examples in the type of the label column, if it can hold every class unchanged."""
    if not is_text(kind):
        with suppress(pa.ArrowException):
            used = [
                None if label is None else class_name(cell)
                for label, cell in zip(classes, examples.to_pylist(), strict=True)
            ]
            converted = pa.array(used, pa.string()).cast(kind)
            if as_text(converted).to_pylist() == used:
                return converted
    return examples


def one_spelling(names: list[str], place: Callable[[int], str], case: str | None, noun: str = "class") -> list[str]:
    """Merge, keep or refuse names that differ only in letter case or a final full stop. `place` says where each is."""
    if case == "keep":
        return names
    first = first_spelling(names)
    for at, name in enumerate(names):
        if first[name] != name and case != "merge":
            raise TableError(
                f"The labels hold both {first[name]!r} ({place(names.index(first[name]))}) and {name!r} ({place(at)}). "
                f"Spell them alike, or pass {Option('case', 'merge')} for one {noun} "
                f"or {Option('case', 'keep')} for two."
            )
    return [first[name] for name in names]


@contextmanager
def in_column(title: str) -> Iterator[None]:
    """Name the column in what the readers of labels refuse."""
    try:
        yield
    except ValueError as error:
        raise TableError(f"Column {title!r}: {error}") from None


def _require_two(classes: Collection[Any], title: str, table: Table, are_named: bool) -> None:
    try:
        Classes(np.fromiter(classes, object)).require_enough(np.empty(0))
    except ValueError as error:
        if table.path.is_dir():
            raise TableError(f"Put a few pictures of each class in a subfolder of {table.path} named for it.") from None
        message = f"Column {title!r}: {error}"
        if not classes:
            message += (
                f" `label` can also start from another file ({Option('learn_from')}) or, for text, from names "
                f"({Option('classes')})."
            )
        raise TableError(message if are_named else f"{message} {SUGGEST_FIRST}") from None
