"""The column of given labels."""

import difflib
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphssl.encoding.cells import MISSING, as_text, distinct_texts, is_text
from graphssl.io.table import Table, TableError, fold, no_such_column, tally
from graphssl.tasks import UNLABELED, TaskName
from graphssl.tasks.classes import encode_labels

# How data sets, and a failed look-up in a spreadsheet, write "no label".
NO_LABEL = ("?", "#N/A")
MAYBE_NO_LABEL = MISSING | {"-1", "-100"}
SUGGEST_FIRST = "`graphssl suggest` lists the rows to label first."
# `encode_labels` asks for two classes, and no cell can be one of these.
_ANY_CLASSES = ["\0 one", "\0 another"]
_INVISIBLE = "\x00\u200b\ufeff"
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
    """

    task: ClassVar[TaskName] = "classes"
    title: str
    position: int | None
    labels: np.ndarray
    examples: pa.Array
    index: dict[Any, int]
    named: dict[str, Any]
    codes: ClassCodes | None = field(default=None, kw_only=True)

    @property
    def titles(self) -> Sequence[str]:
        """The names of all columns that hold the labels."""
        return [self.title]

    @cached_property
    def given(self) -> np.ndarray:
        """Which rows have a label."""
        return np.array([label is not None for label in self.labels])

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
        # A class from another file or from --classes may have no code.
        if not code_of.keys() >= set(map(str, self.index)):
            return cells
        return pa.array([cell and code_of[class_name(cell)] for cell in as_text(cells).to_pylist()], self.codes.kind)

    def choices(self) -> pa.Array:
        """The cells that a reviewer is offered."""
        return self.cells(sorted(self.index))

    def describe(self, labels: Sequence[Any] | np.ndarray) -> str:
        """Some labels in brief, for a summary."""
        return tally(labels)

    def can_learn(self, labels: np.ndarray) -> bool:
        """Whether a model can be fitted to these labels."""
        return len({*labels, *self.named.values()} - {None}) > 1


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
            return "in --classes"
        row = tables[part].row_names[first_rows[index] - starts[part]]
        return f"row {row}" + (f" of {tables[part].path}" if len(tables) > 1 else "")

    implied = () if unlabeled else _implied_blanks([cell for cell in typed if cell not in named], title)
    blanks = {"", *map(class_name, unlabeled or implied)}
    names = ["" if visible(name) in blanks or name in blanks else name for name in map(class_name, typed)]
    names = usual_spelling(names, np.bincount(codes, minlength=len(names)).tolist())
    if all(re.fullmatch(r"[\d.+-]*|nan", spelt, re.IGNORECASE) for spelt in names):
        # Among numbers, NaN is how programs write a blank.
        names = ["" if spelt.lower() == "nan" else spelt for spelt in names]
    if blank := [typed[code] for code in named_codes if not names[code]]:
        raise TableError(f"--classes has {blank[0]!r}, which means no label.")
    if case != "keep":
        names = one_spelling(names, place, merge=case == "merge")

    whole = all(_WHOLE.fullmatch(spelt) for spelt in names if spelt)
    classes = np.array([(int(spelt) if whole else spelt) if spelt else None for spelt in names], dtype=object)
    declared = classes[named_codes].tolist()
    marker = None if unlabeled or {"-1", "-100"} & set(map(str, declared)) else "auto"
    known = declared if needs_labels or declared else _ANY_CLASSES
    classes[codes[~_labelled_rows(classes[codes], marker, known, title, tables[0])]] = None
    examples = column.take(first_rows).combine_chunks()
    if is_text(examples.type):
        # A number keeps its form, such as 3.0.
        pairs = zip(map(trimmed, typed), names, strict=True)
        cells = [cell if class_name(cell) == name else name for cell, name in pairs]
        examples = _in_type(pa.array(cells, examples.type), classes, kind)
    index_of = {label: index for index, label in reversed(list(enumerate(classes))) if label is not None}
    return [
        Target(title, position, labels, examples, index_of, dict(zip(named, declared, strict=True)))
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
                raise TableError(f"Column {title!r} holds the classes. Pass --target {title!r}, or --ignore {title!r}.")


def refuse_misspelt_target(table: Table, name: str) -> None:
    """Refuse, in a table that lacks the label column, a partly filled column of nearly that name."""
    for close in difflib.get_close_matches(name, table.names):
        if table.column(table.names.index(close)).null_count:
            raise TableError(no_such_column(table.path, name, table.names))


def class_name(cell: str) -> str:
    """A label as typed, without outer spaces, and 3.0 as 3, which is how it comes back from many programs."""
    return re.sub(r"^([+-]?\d+)[.,]0+$", r"\1", trimmed(cell))


def trimmed(cell: str) -> str:
    """A cell without the spaces and invisible characters around it."""
    return cell.strip().strip(_INVISIBLE).strip()


def visible(name: str) -> str:
    """A name without what a reader cannot see: extra spaces, the form of accents and the kind of line break."""
    lines = re.sub(f"[{_INVISIBLE}]", "", unicodedata.normalize("NFC", name)).splitlines()
    return "\n".join(" ".join(line.split()) for line in lines)


def usual_spelling(names: Sequence[str], counts: Sequence[int]) -> list[str]:
    """Each name as it is most often typed, among those that look the same."""
    totals: Counter[str] = Counter()
    for name, count in zip(names, counts, strict=True):
        totals[name] += count
    usual = {visible(name): name for name, _ in reversed(totals.most_common())}
    return [usual[visible(name)] for name in names]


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


def _implied_blanks(typed: list[str], title: str) -> list[str]:
    names = set(map(class_name, typed))
    marks = [mark for mark in NO_LABEL if mark in names]
    if marks and "" in names:
        raise TableError(
            f"Column {title!r} has both blanks and {marks[0]!r}. Pass --unlabeled={marks[0]!r} if that "
            "means no label, or --unlabeled='' if it is a class."
        )
    return marks


def one_spelling(names: list[str], place: Callable[[int], str], merge: bool, noun: str = "class") -> list[str]:
    """Refuse or `merge` names that differ only in letter case or a final full stop. `place` says where each is."""
    keys = [unicodedata.normalize("NFKC", visible(name)).casefold().removesuffix(".") or name for name in names]
    firsts: dict[str, int] = {}
    for index, name in enumerate(names):
        first = firsts.setdefault(keys[index], index)
        if names[first] != name and not merge:
            raise TableError(
                f"The labels hold both {names[first]!r} ({place(first)}) and {name!r} "
                f"({place(index)}). Spell them alike, or pass --case merge for one {noun} "
                "or --case keep for two."
            )
    return [names[firsts[key]] for key in keys]


def _labelled_rows(labels: np.ndarray, unlabeled: str | None, named: list[Any], title: str, table: Table) -> np.ndarray:
    """Find the labelled rows with `encode_labels`, and reword its errors to name command-line options."""
    try:
        # Its only warning is that nothing is left to label, which the summary says anyway.
        with warnings.catch_warnings(action="ignore"):
            return encode_labels(labels, unlabeled, named, are_classes=True)[0] != UNLABELED
    except ValueError as error:
        message = str(error).replace("unlabeled=None", "unlabeled=''").replace("unlabeled=", "--unlabeled=")
        if table.path.is_dir() and len(set(labels) - {None}) < 2:
            raise TableError(f"Put a few pictures of each class in a subfolder of {table.path} named for it.") from None
        if all(label is None for label in labels) and not named:
            message += " `label` can also start from another file (--learn-from) or, for text, from names (--classes)."
        if len(set(labels) - {None}) < 2 and not named:
            message += f" {SUGGEST_FIRST}"
        raise TableError(f"Column {title!r}: {re.sub(r', or in Python [^.]*', '', message)}") from None
