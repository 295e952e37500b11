"""Given tags: in one column of text or of lists, or in a column each."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from graphssl._utils.notes import Option
from graphssl._utils.text import trimmed
from graphssl._utils.wording import listed
from graphssl.io.tables.table import Table, TableError, fold, tally
from graphssl.io.targets.file_tags import JOINT, FileTags, holds_lists
from graphssl.io.targets.overlay import Overlay
from graphssl.io.targets.target import SUGGEST_FIRST, Target, label_columns, one_spelling
from graphssl.tasks import NO_TAGS, TaskName
from graphssl.tasks.spelling import usual_spelling
from graphssl.tasks.tag_cells import PUNCTUATION, numbers_in, split_tags


@dataclass
class TagTarget(Target):
    """Labels such as "a;b" and "no tags". `examples` and `index` list the single tags.

    Attributes:
        separator: What the file puts between tags, with any space after it.
        list_type: The type of the column, if it holds lists instead of text.
        template: If the tags are the positions in lists of 0 and 1, such a list with {} for each entry.
        columns: The titles of the tags' columns, if each tag has one. `title` and `position` are then the first's.
    """

    task: ClassVar[TaskName] = "tags"
    lacks: ClassVar[tuple[str, ...]] = ("class_shares", "tolerance")
    enough: ClassVar = "two rows have different labels"
    separator: str = JOINT
    list_type: pa.DataType | None = None
    template: str | None = None
    columns: Sequence[str] = ()

    @property
    def titles(self) -> Sequence[str]:
        return self.columns or [self.title]

    def read(self, value: Any) -> Any:
        """A list or set of tags, or a cell such as "a;b" or one with the file's own separator."""
        if isinstance(value, list | tuple | set | frozenset | np.ndarray):
            typed = [trimmed(str(tag)) for tag in (sorted(value, key=str) if isinstance(value, Set) else value)]
        elif pd.isna(value) or not trimmed(str(value)):
            return None
        elif self.template and len(numbers_in(str(value)) or ()) == len(self.index):
            typed = self._read(str(value))
        else:
            typed = split_tags(str(value), JOINT if JOINT in str(value) else self.separator.strip() or " ")
        tags = list(dict.fromkeys(self._spelt(tag, self.case, "tag") for tag in typed if tag != NO_TAGS))
        for tag in (tag for tag in tags if tag not in self.index):
            if self.columns or self.template:
                raise TableError(f"There is no tag {tag!r}. The tags are {', '.join(self.index)}.")
            if split_tags(tag, JOINT) != [tag]:
                raise TableError(f"The tag {tag!r} would be read as several tags, or as none. Rename it.")
        return JOINT.join(tags) or NO_TAGS

    def logged(self, label: Any) -> Any:
        return None if label is None else frozenset(split_tags(label, JOINT))

    def names_in(self, labels: Collection[Any]) -> Collection[Any]:
        return {tag for label in labels for tag in split_tags(label, JOINT)}

    def renaming(self, old: Any, new: Any) -> tuple[str, str]:
        if self.columns or self.template:
            raise TableError("These tags are named by their columns or their places, so they cannot be renamed here.")
        return super().renaming(old, new)

    def for_estimator(self, labels: np.ndarray) -> np.ndarray:
        # Without a separator after it, the classifier might split a lone tag at its comma or its space.
        lone = {label for label in set(labels) - {None, NO_TAGS} if JOINT not in label and re.search(r"[\s#|,]", label)}
        return np.array([label + JOINT if label in lone else label for label in labels], dtype=object)

    def beside_results(self, table: Table) -> Table:
        return table if self.position is None else Overlay.of(table, {self.position: self.cells(self.labels)})

    def cells(self, labels: Sequence[Any] | np.ndarray) -> pa.Array:
        written = {label: self._write(split_tags(label, JOINT)) for label in set(labels) - {None}}
        return pa.array(list(map(written.get, labels)), pa.string())

    def labels_of(self, cells: Sequence[Any]) -> list[Any]:
        return [cell and (JOINT.join(self._read(cell)) or NO_TAGS) for cell in cells]

    def in_parquet(self, cells: pa.Array) -> pa.Array:
        if self.list_type is None:
            return cells
        if self.template:
            numbers = pa.array([cell and numbers_in(cell) for cell in cells.to_pylist()], pa.list_(pa.float64()))
            return numbers.cast(pa.list_(self.list_type.value_type))
        lists = pa.array([cell and self._read(cell) for cell in cells.to_pylist()], pa.list_(pa.string()))
        if self.codes:
            return pa.ListArray.from_arrays(lists.offsets, super().in_parquet(lists.values), mask=lists.is_null())
        # A tag from another file or from the named ones may not fit the column's type.
        with suppress(pa.ArrowException):
            return lists.cast(pa.list_(self.list_type.value_type))
        return lists

    def in_columns(self, labels: np.ndarray, is_parquet: bool) -> dict[str, pa.Array]:
        if not self.columns:
            return super().in_columns(labels, is_parquet)
        sets = list(map(self.logged, labels))
        return {
            tag: pa.array([None if tags is None else int(tag in tags) for tags in sets], pa.int64())
            for tag in self.columns
        }

    def describe_task(self, is_recognised: bool) -> str:
        if self.columns:
            return f"Task: tags, one in each of the columns {listed(self.columns)}."
        if self.template:
            return "Task: tags, one for each position in the lists. They are named by it, counting from 0."
        advice = f" To take each whole cell as one class, pass {Option('task', 'classes')}." if is_recognised else ""
        return f"Task: tags.{advice}"

    def choices(self) -> pa.Array:
        return self.cells([] if self.columns else [*sorted(self.index), NO_TAGS])

    def describe(self, labels: Sequence[Any] | np.ndarray) -> str:
        return tally(tag for label in labels for tag in label.split(JOINT))

    def can_learn(self, labels: np.ndarray) -> bool:
        return len({frozenset(label.split(JOINT)) for label in set(labels) - {None}}) > 1

    def knowing(self, label: Any) -> Self:
        tags = sorted({*self.index, *split_tags(label, JOINT)})
        examples, index = pa.array(tags, pa.string()), {tag: at for at, tag in enumerate(tags)}
        return replace(self, examples=examples, index=index, separator=_separator_for(tags, self.separator))

    def _write(self, tags: list[str]) -> str:
        if self.template:
            return self.template.format(*(int(str(at) in tags) for at in range(len(self.index))))
        return self.separator.join(tags) or NO_TAGS

    def _read(self, cell: str) -> list[str]:
        if self.template:
            return [str(at) for at, entry in enumerate(numbers_in(cell) or ()) if entry]
        return [] if cell == NO_TAGS else cell.split(self.separator)


def loose_tags(cell: str) -> set[str]:
    """A cell's tags in a form that survives any punctuation, order, letter case and file format."""
    if (numbers := numbers_in(cell)) and {0, 1}.issuperset(numbers):
        return {f"{at}={entry:.0f}" for at, entry in enumerate(numbers)}
    parts = (part for tag in split_tags(cell, JOINT) for part in re.split(f"[{PUNCTUATION}]", tag))
    return set(map(fold, parts)) - {""}


def read_tag_targets(
    tables: Sequence[Table],
    names: Sequence[str],
    unlabeled: Collection[str],
    case: str | None,
    named: Sequence[str] = (),
    *,
    needs_labels: bool = True,
) -> list[Target]:
    """Read the labels of one or more tables as one set of tags.

    `names` is the one column of labels, or else a column for each tag. The others are as in `read_targets`.
    """
    title, positions, columns = label_columns(tables, names[0])
    titles = [label_columns(tables, name)[0] for name in names] if len(names) > 1 else []
    if titles:
        files = [FileTags.of_columns(table, titles, unlabeled) for table in tables]
    else:
        files = [FileTags.of_cells(column, unlabeled, title) for column in columns]
    template = _shared_template(files, title)
    fixed = titles or [str(at) for at in range(template.count("{}") if template else 0)]
    if fixed and (unknown := [tag for tag in named if trimmed(tag) not in fixed]):
        raise TableError(f"{Option('classes')} has {unknown[0]!r}, but the tags are {', '.join(fixed)}.")
    spelling = {tag: tag for tag in fixed} or _spelling(tables, files, named, case)

    def joined(tags: list[str] | None) -> str | None:
        return None if tags is None else JOINT.join(dict.fromkeys(map(spelling.__getitem__, tags))) or NO_TAGS

    labels = [np.array(list(map(joined, file.tags)), dtype=object)[file.codes] for file in files]
    tags = sorted(set(spelling.values()))
    if odd := [title for title in titles if split_tags(title, JOINT) != [title]]:
        raise TableError(f"The tag {odd[0]!r} would be read as several tags, or as none. Rename its column.")
    shared = pa.array(tags, pa.string()), {tag: at for at, tag in enumerate(tags)}
    named_tags = {tag: spelling[trimmed(tag)] for tag in named}
    written = _separator_for(tags, next((file.separator for file in files if file.separator), JOINT))
    targets: list[Target] = [
        TagTarget(title, at, own, *shared, named_tags, written, _list_type(column), template, titles, case=case)
        for at, own, column in zip(positions, labels, columns, strict=True)
    ]
    if needs_labels and not targets[0].can_learn(np.concatenate(labels)):
        place = "The tags' columns need" if titles else f"Column {title!r} needs"
        raise TableError(f"{place} two labelled rows that differ in their tags. {SUGGEST_FIRST}")
    return targets


def _separator_for(tags: Iterable[str], usual: str) -> str:
    """A tag from elsewhere may have the file's own separator in it."""
    return JOINT if any(split_tags(tag, usual.strip() or " ") != [tag] for tag in tags) else usual


def _list_type(column: pa.ChunkedArray) -> pa.DataType | None:
    return column.type if holds_lists(column.type) else None


def _shared_template(files: Sequence[FileTags], title: str) -> str | None:
    """The form of the lists of 0 and 1, if the labels are such lists."""
    templates = [file.template for file in files if file.template or any(file.tags)]
    if len({template and template.count("{}") for template in templates}) > 1:
        raise TableError(f"Column {title!r} holds lists of 0 and 1, so it needs lists of one length in every file.")
    return next(iter(templates), None)


def _spelling(
    tables: Sequence[Table], files: Iterable[FileTags], named: Sequence[str], case: str | None
) -> dict[str, str]:
    """From each tag as it is typed to its one name."""
    places: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for table, file in zip(tables, files, strict=True):
        for tags, row in zip(file.tags, np.unique(file.codes, return_index=True)[1], strict=True):
            counts.update(tags or ())
            for tag in tags or ():
                places.setdefault(tag, f"row {table.row_names[row]}" + (f" of {table.path}" if len(tables) > 1 else ""))
    for tag in named:
        places.setdefault(trimmed(tag), f"in {Option('classes')}")
    for tag, place in places.items():
        # The classifier splits the joined cells again, and must find the same tags.
        if split_tags(tag, JOINT) != [tag]:
            raise TableError(f"The tag {tag!r} ({place}) would be read as several tags, or as none. Rename it.")
    typed, where = list(places), list(places.values())
    usual = usual_spelling((tag, counts[tag]) for tag in typed)
    spelt = one_spelling([usual[tag] for tag in typed], where.__getitem__, case, "tag")
    return dict(zip(typed, spelt, strict=True))
