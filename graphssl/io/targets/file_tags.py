"""The tags that one file gives its rows."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any, Self

import numpy as np
import pyarrow as pa

from graphssl._utils.text import trimmed
from graphssl.encoding.cells import distinct_texts
from graphssl.io.tables.table import Table, TableError, fold
from graphssl.io.targets.target import in_column
from graphssl.tasks import NO_TAGS, tag_cells
from graphssl.tasks.spelling import MAYBE_NO_LABEL, class_name
from graphssl.tasks.tag_cells import are_indicators, find_separator, split_tags

JOINT = ";"
"""What stands between the tags of a label, whatever the file has."""
_MARKS = dict.fromkeys(["1", "true", "yes", "y"], 1) | dict.fromkeys(["0", "false", "no", "n"], 0)


@dataclass
class FileTags:
    """The tags of each distinct cell, or None for no label, and each row's cell.

    Attributes:
        separator: What stands between two tags, if a cell shows it.
        template: If the tags are the positions in lists of 0 and 1, such a list with {} for each entry.
    """

    tags: list[list[str] | None]
    codes: np.ndarray
    separator: str | None = None
    template: str | None = None

    @classmethod
    def of_cells(cls, column: pa.ChunkedArray, unlabeled: Collection[str], title: str) -> Self:
        """Read a column of text or of lists."""
        typed, codes = distinct_texts(column)
        cells = list(map(trimmed, typed))
        with in_column(title):
            blanks = {"", *map(_as_marker, unlabeled or tag_cells.usual_marks(cells, has_blanks="" in cells))}
            given = [cell for cell in cells if _as_marker(cell) not in blanks]
            if are_indicators(given):
                return cls._of_indicators(cells, given, codes)
            if holds_lists(column.type):
                tag_cells.refuse_vectors(given)
                lists = dict(zip(cells, column.take(np.unique(codes, return_index=True)[1]).to_pylist(), strict=True))
                return cls(list(map({cell: _entries(lists[cell]) for cell in given}.get, cells)), codes)
            return cls._of_texts(cells, given, codes)

    @classmethod
    def of_columns(cls, table: Table, titles: Sequence[str], unlabeled: Collection[str]) -> Self:
        """Read a column of 0 and 1 for each tag. A table without labels may lack the columns."""
        if all(table.column(at).null_count == len(table) for title in titles for at in table.matches(title)):
            return cls([None], np.zeros(len(table), int))
        marks = np.column_stack([_marks(table, title, unlabeled) for title in titles])
        if len(open_cells := np.argwhere((marks < 0) & (marks >= 0).any(axis=1, keepdims=True))):
            row, at = open_cells[0]
            raise TableError(
                f"Row {table.row_names[row]} of {table.path} is labelled, but leaves the tag {titles[at]!r} open. "
                "Write 0 where a labelled row lacks a tag, and leave every tag of an unlabelled row blank."
            )
        distinct, codes = np.unique(marks, axis=0, return_inverse=True)
        tags = [None if row[0] < 0 else list(compress(titles, row)) for row in distinct]
        # Among lists too, this says that a row without a tag is unlabelled.
        if "[]" in map(_as_marker, unlabeled):
            tags = [each or None for each in tags]
        return cls(tags, codes.ravel())

    @classmethod
    def _of_indicators(cls, cells: list[str], given: list[str], codes: np.ndarray) -> Self:
        lists = {cell: entries for cell, entries in tag_cells.read_indicators(given).items() if entries}
        tags = {cell: [str(at) for at in np.flatnonzero(entries)] for cell, entries in lists.items()}
        example = next(filter(tag_cells.numbers_in, lists))
        template = re.sub(r"[\w.]+", "{}", " ".join(example.split()).replace("{", "{{").replace("}", "}}"))
        return cls(list(map(tags.get, cells)), codes, template=template)

    @classmethod
    def _of_texts(cls, cells: list[str], given: list[str], codes: np.ndarray) -> Self:
        separator = find_separator(given)
        # A line break within a spreadsheet's cell sets off tags too.
        lines = {cell: cell if _is_listed(cell) else re.sub(r"\s*\n\s*", separator, cell) for cell in given}
        tag_cells.require_one_separator(lines.values(), separator)
        tags = {cell: _entries(split_tags(line, separator)) for cell, line in lines.items()}
        plain = (line for cell, line in lines.items() if len(tags[cell]) > 1 and not _is_listed(line))
        written = Counter(found for line in plain for found in re.findall(f" ?[{separator}] ?(?=.)", line))
        usual = max(written, key=written.__getitem__, default=None)
        return cls(list(map(tags.get, cells)), codes, separator if usual and separator in "# " else usual)


def holds_lists(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _is_listed(cell: str) -> bool:
    return cell.startswith(("[", "{", "("))


def _as_marker(cell: str) -> str:
    """A cell in the form in which it is compared with `unlabeled`: [0,0] is [0.0, 0.0], and ["a"] is ['a']."""
    if not _is_listed(trimmed(cell)):
        return class_name(cell)
    return str(tag_cells.numbers_in(cell) or split_tags(cell, JOINT))


def _entries(tags: Iterable[Any]) -> list[str]:
    names = (trimmed(str(tag)) for tag in tags if tag is not None)
    return [name for name in names if name not in ("", NO_TAGS)]


def _marks(table: Table, title: str, unlabeled: Collection[str]) -> np.ndarray:
    """1 for each row that has the tag of this column, 0 for one that lacks it, and -1 for a blank."""
    typed, codes = distinct_texts(table.column(table.find(title)))
    marks = _MARKS | dict.fromkeys([*MAYBE_NO_LABEL, "", *(fold(class_name(cell)) for cell in unlabeled)], -1)
    found = [marks.get(fold(class_name(cell))) for cell in typed]
    if None in found:
        at = found.index(None)
        raise TableError(
            f"With several target columns, each is a tag and holds 0 or 1. But row "
            f"{table.row_names[np.argmax(codes == at)]} of {table.path} has {typed[at][:40]!r} in {title!r}. To label "
            "columns of classes or numbers, run the command once for each."
        )
    return np.array(found, np.int8)[codes]
