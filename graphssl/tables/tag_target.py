"""A column of given tags."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from graphssl.data.tags import NO_TAGS, find_separator, require_one_separator, split_tags
from graphssl.data.target_kinds import TAG_SEPARATORS
from graphssl.data.targets import Task
from graphssl.encoding.cells import distinct_texts
from graphssl.io.table import Table, TableError, fold, tally, tidy
from graphssl.tables.target import MAYBE_NO_LABEL, SUGGEST_FIRST, Target, class_name, label_columns, one_spelling

_JOINT = TAG_SEPARATORS[0]


@dataclass
class TagTarget(Target):
    """Labels such as "a;b" and "no tags". `examples` and `index` list the single tags.

    Attributes:
        separator: What the file puts between tags, with any space after it.
        list_type: The type of the column, if it holds lists instead of text.
    """

    task: ClassVar[Task] = "tags"
    separator: str = _JOINT
    list_type: pa.DataType | None = None

    def cells(self, labels: Sequence[Any] | np.ndarray) -> pa.Array:
        return pa.array([label and label.replace(_JOINT, self.separator) for label in labels], pa.string())

    def labels_of(self, cells: Sequence[Any]) -> list[Any]:
        return [cell and cell.replace(self.separator, _JOINT) for cell in cells]

    def in_parquet(self, cells: pa.Array) -> pa.Array:
        if self.list_type is None:
            return cells
        rows = [label and split_tags(label, _JOINT) for label in self.labels_of(cells.to_pylist())]
        lists = pa.array(rows, pa.list_(pa.string()))
        # A tag from another file or from --classes may not fit the column's type.
        with suppress(pa.ArrowException):
            return lists.cast(pa.list_(self.list_type.value_type))
        return lists

    def choices(self) -> pa.Array:
        return pa.array([*sorted(self.index), NO_TAGS])

    def describe(self, labels: Sequence[Any] | np.ndarray) -> str:
        return tally(tag for label in labels for tag in label.split(_JOINT))

    def can_learn(self, labels: np.ndarray) -> bool:
        return len({frozenset(label.split(_JOINT)) for label in set(labels) - {None}}) > 1


def holds_lists(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def loose_tags(cell: str) -> set[str]:
    """A cell's tags in a form that survives any separator, order, letter case and file format."""
    parts = (part for tag in split_tags(cell, _JOINT) for part in re.split(f"[{TAG_SEPARATORS}]", tag))
    return set(map(fold, parts)) - {""}


def read_tag_targets(
    tables: Sequence[Table],
    name: str,
    unlabeled: Collection[str],
    case: str | None,
    named: Sequence[str] = (),
    *,
    needs_labels: bool = True,
) -> list[Target]:
    """Read the labels of one or more tables as one set of tags. The arguments are those of `read_targets`."""
    title, positions, columns = label_columns(tables, name)
    files = [_FileTags.read(column, unlabeled, title) for column in columns]
    places: dict[str, str] = {}
    for table, file in zip(tables, files, strict=True):
        for tags, row in zip(file.tags, np.unique(file.codes, return_index=True)[1], strict=True):
            for tag in tags or ():
                places.setdefault(tag, f"row {table.row_names[row]}" + f" of {table.path}" * (len(tables) > 1))
    for tag in named:
        places.setdefault(tidy(tag), "in --classes")
    typed, where = list(places), list(places.values())
    spelt = typed if case == "keep" else one_spelling(typed, where.__getitem__, merge=case == "merge", noun="tag")
    spelling = dict(zip(typed, spelt, strict=True))

    def joined(tags: list[str] | None) -> str | None:
        return None if tags is None else _JOINT.join(dict.fromkeys(map(spelling.__getitem__, tags))) or NO_TAGS

    labels = [np.array(list(map(joined, file.tags)), dtype=object)[file.codes] for file in files]
    # The classifier splits the joined cells again, and must find the same tags.
    separator = find_separator(set(np.concatenate(labels)) - {None})
    for tag, place in places.items():
        if split_tags(tag, separator) != [tag]:
            raise TableError(f"The tag {tag!r} ({place}) would be read as several tags, or as none. Rename it.")

    tags = sorted(set(spelt))
    shared = pa.array(tags, pa.string()), {tag: at for at, tag in enumerate(tags)}
    named_tags = {tag: spelling[tidy(tag)] for tag in named}
    written = next((file.separator for file in files if file.separator), _JOINT)
    # Another file may have a tag with this file's separator in it.
    written = _JOINT if any(written.strip() in tag for tag in tags) else written
    targets: list[Target] = [
        TagTarget(title, at, own, *shared, named_tags, written, column.type if holds_lists(column.type) else None)
        for at, own, column in zip(positions, labels, columns, strict=True)
    ]
    if needs_labels and not targets[0].can_learn(np.concatenate(labels)):
        raise TableError(f"Column {title!r} needs two labelled rows that differ in their tags. {SUGGEST_FIRST}")
    return targets


@dataclass
class _FileTags:
    """The tags of each distinct cell, or None for no label, each row's cell, and the separator if a cell shows it."""

    tags: list[list[str] | None]
    codes: np.ndarray
    separator: str | None

    @classmethod
    def read(cls, column: pa.ChunkedArray, unlabeled: Collection[str], title: str) -> "_FileTags":
        if holds_lists(column.type):
            rows = [None if row is None else _tidied(row) for row in column.to_pylist()]
            return cls(rows, np.arange(len(rows)), None)
        typed, codes = distinct_texts(column)
        # A line break within a spreadsheet's cell sets off tags too.
        separator = find_separator(typed)
        cells = [tidy(re.sub(r"(?<=\S)\s*\n\s*(?=\S)", separator, cell)) for cell in typed]
        blanks = {"", *map(class_name, unlabeled or _implied_blanks(cells, title))}
        tags = [None if class_name(cell) in blanks else split_tags(cell, separator) for cell in cells]
        try:
            require_one_separator((tag for each in tags for tag in each or ()), separator)
        except ValueError as error:
            raise TableError(f"Column {title!r}: {error}") from None
        plain = (cell for cell in cells if not cell.startswith(("[", "{", "(")))
        written = Counter(found for cell in plain for found in re.findall(f" ?[{separator}] ?(?=.)", cell))
        return cls(tags, codes, max(written, key=written.__getitem__, default=None))


def _tidied(tags: Iterable[Any]) -> list[str]:
    return list(filter(None, (tidy(str(tag)) for tag in tags if tag is not None)))


def _implied_blanks(cells: list[str], title: str) -> list[str]:
    marks = [cell for cell in cells if fold(class_name(cell)) in MAYBE_NO_LABEL - {"", "none"}]
    if marks and "" in cells:
        raise TableError(
            f"Column {title!r} has both blanks and {marks[0]!r}. Pass --unlabeled={marks[0]!r} if that means no label, "
            f"or --unlabeled='' if it is a tag. For a row that has no tag, write {NO_TAGS!r}."
        )
    return marks
