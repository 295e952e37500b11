"""The column of given labels, which takes more of them and writes labels in its own form."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphssl._utils.notes import Option
from graphssl._utils.wording import listed
from graphssl.encoding.cells import as_text, is_text
from graphssl.io.tables.result_columns import CONFIDENCE, HIGH, LOW, PREDICTED
from graphssl.io.tables.table import Table, TableError, tally
from graphssl.io.targets.overlay import Overlay
from graphssl.tasks import NO_TAGS, Task, TaskName
from graphssl.tasks.spelling import class_name, first_spelling, visible

WHOLE = re.compile(r"[+-]?(0|[1-9]\d{0,17})")
_MEASURES = {"confidence": CONFIDENCE, "low": LOW, "high": HIGH}


class ClassCodes(NamedTuple):
    """The name of each code, and the type of the codes, in a Parquet file that holds its classes as codes."""

    names: Sequence[str]
    kind: pa.DataType


@dataclass
class Target:
    """The labels of a table's rows. What differs between classes, numbers and tags is left to `kind`.

    Attributes:
        kind: The task, which knows how the file writes a label.
        title: The name of the label column.
        position: Its position in the table, or None if the table lacks it.
        labels: Each row's label, or None. Classes are integers if every class is one, and text otherwise.
        examples: A cell for each class or tag, in the type in which labels are written.
        index: The position of each class's or tag's cell in `examples`.
        named: The class or tag that each of the user's names stands for.
        case: Whether to "merge" or to "keep" names that differ only in letter case, or None to refuse them.
        columns: The titles of the tags' columns, if each tag has one. `title` and `position` are then the first's.
        list_type: The type of the column, if it holds lists.
        codes: How the file holds the classes, if it has codes for their names.
        decimal: The decimal mark of numbers, if the file shows it.
        sign: Their percent or currency sign.
    """

    kind: Task
    title: str
    position: int | None
    labels: np.ndarray
    examples: pa.Array
    index: dict[Any, int] = field(default_factory=dict)
    named: dict[str, Any] = field(default_factory=dict)
    case: str | None = None
    columns: Sequence[str] = ()
    list_type: pa.DataType | None = None
    codes: ClassCodes | None = None
    decimal: str | None = None
    sign: str = ""

    @property
    def task(self) -> TaskName:
        return self.kind.name

    @property
    def measures(self) -> list[str]:
        """The columns after `predicted` that say how sure it is."""
        return [_MEASURES[name] for name in self.kind.measures]

    @property
    def enough(self) -> str:
        return self.kind.wording.enough

    @property
    def titles(self) -> Sequence[str]:
        """The names of all columns that hold the labels."""
        return self.columns or [self.title]

    @cached_property
    def given(self) -> np.ndarray:
        """Which rows have a label."""
        return pd.notna(self.labels)

    def read(self, value: Any) -> Any:
        """A label as a caller types it, in the form of `labels`. None, NaN and empty text give None."""
        case = "merge" if isinstance(value, bool | np.bool_) else self.case
        with in_column(self.title):
            return self.kind.parse(value, partial(self._spelt, case=case))

    def read_all(self, values: Iterable[Any]) -> tuple[list[Any], Self]:
        """Several such labels, and the target that knows their names. Names are added, never removed."""
        target, values = self, list(values)
        # Equal texts are read once. Each new name must be known before the next label is read.
        found: dict[str, Any] = {}
        for key, value in {repr(value): value for value in values}.items():
            found[key] = target.read(value)
            target = target if found[key] is None else target.knowing(found[key])
        return [found[repr(value)] for value in values], target

    def with_labels(self, rows: Sequence[int] | np.ndarray, labels: Iterable[Any]) -> Self:
        """The target with other labels in some rows, given as `read` takes them."""
        changed = self.labels.copy()
        changed[np.asarray(rows, dtype=int)], target = self.read_all(labels)
        if any(isinstance(name, str) for name in target.index):
            changed = np.array([label if label is None else str(label) for label in changed], dtype=object)
        return replace(target, labels=changed)

    def knowing(self, label: Any) -> Self:
        """The target with a cell for each name in this label. One text among whole numbers makes all of them text."""
        if not (new := [name for name in self.kind.names_in(label) if name not in self.index]):
            return self
        kind, index, named = self.kind, dict(self.index), self.named
        for at, name in enumerate(new, len(self.examples)):
            kind, index[name] = kind.admitting(str(name)), at
        if isinstance(label, str):
            index, named = {str(name): at for name, at in index.items()}, {key: str(named[key]) for key in named}
        examples = in_type([*as_text(self.examples).to_pylist(), *map(str, new)], self.examples.type)
        return replace(self, kind=kind, examples=examples, index=index, named=named)

    def part(self, rows: slice) -> Self:
        """The target of some rows."""
        return replace(self, labels=self.labels[rows])

    def logged(self, label: Any) -> Any:
        """One of `labels` in the form in which two compare equal: text, a float, a set of tags, or None."""
        return None if label is None else self.kind.logged(label)

    def names_in(self, labels: Collection[Any]) -> Collection[Any]:
        """The classes or tags that occur in some labels."""
        return {name for label in labels for name in self.kind.names_in(label)}

    def renaming(self, old: Any, new: Any) -> tuple[str, str]:
        """The two names of a class or tag as `logged` has them, if it can be renamed."""
        if self.task == "numbers":
            raise TableError(f"Column {self.title!r} holds numbers, which have no names. Label the rows again instead.")
        if len(self.kind.names):
            raise TableError("These tags are named by their columns or their places, so they cannot be renamed here.")
        names, exact = sorted(map(str, self.index)), replace(self, case="keep")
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
        if unfit := [name for name in self.kind.lacks if asked.get(name)]:
            advice = "" if self.task == "classes" else f" If each value is a class, pass {Option('task', 'classes')}."
            raise TableError(f"{Option(unfit[0])} does not work with {self.task}, which is the task here.{advice}")

    def can_learn(self, labels: np.ndarray) -> bool:
        """Whether a model can be fitted to these labels."""
        distinct = {*labels, *(self.named.values() if self.kind.has_one_name else ())} - {None}
        return any(first != second for first, second in pairwise(map(self.logged, distinct)))

    def for_estimator(self, labels: np.ndarray) -> np.ndarray:
        """These labels as an estimator's `y`."""
        return self.kind.for_estimator(labels)

    def beside_results(self, table: Table) -> Table:
        """The table with its tags written as predictions are, so that the two can be compared."""
        if self.task != "tags" or self.position is None:
            return table
        return Overlay.of(table, {self.position: self.cells(self.labels)})

    def cells(self, labels: Sequence[Any] | np.ndarray) -> pa.Array:
        """Convert labels to cells that are spelt and typed as in the label column."""
        if self.kind.has_one_name:
            return self.examples.take(pa.array([self.index.get(label) for label in labels], pa.int64()))
        return pa.array(self.kind.written(labels), self.examples.type, from_pandas=True)

    def labels_of(self, cells: Sequence[Any]) -> list[Any]:
        """Convert the values of such cells back."""
        if self.kind.has_one_name:
            return list(map(dict(zip(self.cells(list(self.index)).to_pylist(), self.index, strict=True)).get, cells))
        return [cell and self.kind.label_of(cell) for cell in cells]

    def choices(self) -> pa.Array:
        """The cells that a reviewer is offered."""
        names = [*sorted(self.index), NO_TAGS] if self.task == "tags" else sorted(self.index)
        return self.cells([] if self.columns else names)

    def in_parquet(self, cells: pa.Array) -> pa.Array:
        """Such cells in the type that a Parquet file gets."""
        if self.list_type is None or self.kind.has_one_name:
            return self._as_codes(cells)
        lists = pa.array([cell and self.kind.entries(cell) for cell in cells.to_pylist()])
        lists = lists if lists.type != pa.null() and len(lists.values) else lists.cast(pa.list_(pa.string()))
        if self.codes:
            return pa.ListArray.from_arrays(lists.offsets, self._as_codes(lists.values), mask=lists.is_null())
        # A tag from another file or from the named ones may not fit the column's type.
        with suppress(pa.ArrowException):
            return lists.cast(pa.list_(self.list_type.value_type))
        return lists

    def in_columns(self, labels: np.ndarray, is_parquet: bool) -> dict[str, pa.Array]:
        """Some labels as the cells of the columns that hold them."""
        if not self.columns:
            return {self.title: self.in_parquet(self.cells(labels)) if is_parquet else self.cells(labels)}
        sets = list(map(self.logged, labels))
        return {
            tag: pa.array([None if tags is None else int(tag in tags) for tags in sets], pa.int64())
            for tag in self.columns
        }

    def written_into(self, table: Table, rows: Sequence[int], is_parquet: bool) -> dict[int, pa.Array]:
        """By position, the table's label columns with the present labels in these rows. The others keep their cells."""
        is_changed, columns = np.isin(np.arange(len(table)), rows), {}
        for title, cells in self.in_columns(self.labels, is_parquet).items():
            old = table.column(table.find(title)).combine_chunks()
            if is_text(old.type) and not pa.types.is_dictionary(old.type):
                typed = pc.replace_substring(as_text(cells), ".", self.decimal or ".")
                cells = pc.if_else(is_changed, pc.binary_join_element_wise(typed, self.sign, "").cast(old.type), old)
            elif pa.types.is_integer(old.type) or pa.types.is_boolean(old.type):
                with suppress(pa.ArrowException):
                    cells = pc.if_else(is_changed, cells.cast(old.type), old) if not is_text(cells.type) else cells
            columns[table.find(title)] = cells
        return columns

    def shown_results(self, found: pd.DataFrame | None) -> dict[str, pa.Array]:
        """`predicted` and its measures, from an estimator's `to_frame` by position and from the given labels."""
        names = ["predicted", *self.kind.measures]
        new = pd.DataFrame(index=np.arange(0), columns=names) if found is None else found[~self.given[found.index]]
        labels, *measures = self.kind.shown(self.labels, new[names])
        columns = [self.cells(labels), *(pa.array(values, from_pandas=True) for values in measures)]
        return dict(zip([PREDICTED, *self.measures], columns, strict=True))

    def shown_suspects(self, predicted: pd.Series, fitted: Any) -> pa.Array:
        """What the other rows predict for the suspect labels, as cells."""
        return self.cells(self.kind.shown_suspects(predicted, fitted))

    def describe_task(self, is_recognised: bool) -> str:
        """The summary's line that names the task."""
        if self.columns:
            return f"Task: tags, one in each of the columns {listed(self.columns)}."
        if len(self.kind.names):
            return "Task: tags, one for each position in the lists. They are named by it, counting from 0."
        # Only several whole numbers could be anything but classes.
        is_plain = self.task == "classes" and (self.codes or sum(isinstance(x, int) for x in set(self.labels)) < 3)
        purpose, other = self.kind.wording.instead
        advice = f" To {purpose}, pass {Option('task', other)}." if is_recognised and not is_plain else ""
        return f"Task: {self.task}.{advice}"

    def describe_certainty(self, added: Mapping[str, pa.Array], rows: np.ndarray) -> str:
        """How sure some rows of the `shown_results` are."""
        return self.kind.describe_certainty(*(np.asarray(added[name])[rows] for name in self.measures))

    def describe(self, labels: Sequence[Any] | np.ndarray) -> str:
        """Some labels in brief, for a summary."""
        if self.task == "numbers":
            return self.kind.describe(np.array(labels, float))
        names = {label: self.kind.names_in(label) or [label] for label in set(labels)}
        return tally(name for label in labels for name in names[label])

    def _as_codes(self, cells: pa.Array) -> pa.Array:
        if self.codes is None:
            return cells
        code_of = {class_name(name): code for code, name in enumerate(self.codes.names)}
        # A class from another file or from the named ones may have no code.
        if not code_of.keys() >= set(map(str, self.index)):
            return cells
        return pa.array([cell and code_of[class_name(cell)] for cell in as_text(cells).to_pylist()], self.codes.kind)

    def _spelt(self, name: str, case: str | None) -> Any:
        """The known class or tag that a name stands for, or else the name, as a number if the others are numbers."""
        known = list(map(str, self.index))
        if name not in known:
            name = next((each for each in known if visible(each) == visible(name)), name)
        if name not in known:
            name = one_spelling([*known, name], lambda at: "known" if at < len(known) else "new", case)[-1]
            self.kind.admitting(name)
        return int(name) if WHOLE.fullmatch(name) and all(isinstance(each, int) for each in self.index) else name


def in_type(cells: list[str], kind: pa.DataType) -> pa.Array:
    """Texts in the type of the label column, if it can hold every class unchanged."""
    names = cells if is_text(kind) else list(map(class_name, cells))
    with suppress(pa.ArrowException):
        converted = pa.array(names, pa.string()).cast(kind)
        if as_text(converted).to_pylist() == names:
            return converted
    return pa.array(cells, pa.string())


def one_spelling(names: list[str], place: Callable[[int], str], case: str | None) -> list[str]:
    """Merge, keep or refuse names that differ only in letter case or a final full stop. `place` says where each is."""
    if case == "keep":
        return names
    first = first_spelling(names)
    for at, name in enumerate(names):
        if first[name] != name and case != "merge":
            raise TableError(
                f"The labels hold both {first[name]!r} ({place(names.index(first[name]))}) and {name!r} ({place(at)}). "
                f"Spell them alike, or pass {Option('case', 'merge')} for one or {Option('case', 'keep')} for two."
            )
    return [first[name] for name in names]


@contextmanager
def in_column(title: str, place: str = "") -> Iterator[None]:
    """Name the column in what the readers of labels refuse."""
    try:
        yield
    except ValueError as error:
        raise TableError(f"Column {title!r}{place}: {error}") from None
