"""Finding the columns that hold the labels, and taking their cells."""

import difflib
from collections.abc import Collection, Sequence
from itertools import compress
from typing import Any

import numpy as np
import pyarrow as pa

from graphssl._utils.notes import Option
from graphssl.encoding.cells import distinct_texts, is_text
from graphssl.io.tables.table import Table, TableError, fold, no_such_column
from graphssl.tasks.spelling import MAYBE_NO_LABEL, class_name

_MARKS = dict.fromkeys(["1", "true", "yes", "y"], 1) | dict.fromkeys(["0", "false", "no", "n"], 0)


def label_columns(tables: Sequence[Table], name: str) -> tuple[str, list[int | None], list[pa.ChunkedArray]]:
    """The label column's title, and its position and cells in each table. It is empty in a table that lacks it."""
    positions = [table.find(name) if table.matches(name) else None for table in tables]
    pairs = list(zip(tables, positions, strict=True))
    title = next((table.title(at) for table, at in pairs if at is not None), name)
    return title, positions, [pa.chunked_array([pa.nulls(len(t))]) if at is None else t.column(at) for t, at in pairs]


def holds_lists(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def distinct_cells(column: pa.ChunkedArray) -> tuple[list[Any], np.ndarray]:
    """A column's distinct cells as texts or as lists, and each row's index among them. A blank is the empty text."""
    texts, codes = distinct_texts(column)
    if not holds_lists(column.type):
        return texts, codes
    lists = column.take(np.unique(codes, return_index=True)[1]).to_pylist()
    return ["" if cell is None else cell for cell in lists], codes


def distinct_marks(table: Table, titles: Sequence[str], unlabeled: Collection[str]) -> tuple[list[Any], np.ndarray]:
    """The same for a column of 0 and 1 for each tag, with lists of titles. A table without labels may lack them."""
    if all(table.column(at).null_count == len(table) for title in titles for at in table.matches(title)):
        return [""], np.zeros(len(table), int)
    marks = np.column_stack([_marks(table, title, unlabeled) for title in titles])
    if len(open_cells := np.argwhere((marks < 0) & (marks >= 0).any(axis=1, keepdims=True))):
        row, at = open_cells[0]
        raise TableError(
            f"Row {table.row_names[row]} of {table.path} is labelled, but leaves the tag {titles[at]!r} open. "
            "Write 0 where a labelled row lacks a tag, and leave every tag of an unlabelled row blank."
        )
    distinct, codes = np.unique(marks, axis=0, return_inverse=True)
    return ["" if row[0] < 0 else list(compress(titles, row)) for row in distinct], codes.ravel()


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


def refuse_misspelt_target(table: Table, name: str, sources: Collection[str]) -> None:
    """Refuse, in a table that lacks the label column, a partly filled column of nearly that name."""
    for close in difflib.get_close_matches(name, table.names):
        if fold(close) not in map(fold, sources) and table.column(table.names.index(close)).null_count:
            raise TableError(no_such_column(table.path, name, table.names))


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
