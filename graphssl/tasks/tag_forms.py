"""The forms in which Python users write tags: collections, texts, records, and matrices of 0 and 1."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from graphssl._utils.notes import Option
from graphssl.tasks.cells import COLLECTIONS, as_label_array, distinct_labels, is_auto, is_unlabeled, possible_markers
from graphssl.tasks.tag_cells import (
    NO_TAGS,
    are_indicators,
    find_separator,
    read_indicators,
    require_one_separator,
    split_tags,
    usual_marks,
)


class TagForm(NamedTuple):
    """How a row's tags are written.

    Attributes:
        kind: `list`, `set`, `str` for cells such as "a;b", or the type of an indicator matrix's numbers.
        separator: What stands between the tags of a cell.
        columns: The tags that a matrix names.
        template: If a file has lists of 0 and 1, such a list with {} for each entry.
    """

    kind: Any
    separator: str = ";"
    columns: Any = None
    template: str | None = None


def holds_collections(rows: Any, unlabeled: Any) -> bool:
    """Whether the labels are tags by their type alone."""
    markers = _markers(unlabeled)
    rows = _in_plain_form(rows, markers)
    if _as_matrix(rows, markers, 2) is not None:
        return True
    if not _is_column_of_objects(rows) or not any(issubclass(kind, COLLECTIONS) for kind in set(map(type, rows))):
        return False
    given = [cell for cell in rows if not _is_blank(cell, markers)]
    # To scikit-learn, lists of one label each are a column of classes. Tuples of one length are compound classes.
    is_column = all(isinstance(cell, list | tuple) and len(cell) == 1 for cell in rows)
    are_compound = all(isinstance(cell, tuple) for cell in given) and len(set(map(len, given))) == 1
    return not (is_column or are_compound)


def read_tags(y: Any, unlabeled: Any, *, is_declared: bool = True, like: TagForm | None = None) -> tuple[Any, TagForm]:
    """Return `y` with a frozenset or None for each row, and its form. A mapping or a pandas object keeps its keys.

    With `like`, `y` is read as the labels of that form were.
    """
    markers = _markers(unlabeled)
    rows = _in_plain_form(list(y.values()) if isinstance(y, Mapping) else y, markers)
    may_be_matrix = like is None or isinstance(like.kind, np.dtype) or len(getattr(rows, "shape", ())) == 2
    matrix = _as_matrix(rows, markers, 1) if may_be_matrix else None
    if matrix is None:
        separator = like.separator if like and like.kind is str else None
        sets, form = _read_cells(rows, markers, separator, finds_marks=is_auto(unlabeled))
    else:
        columns = getattr(y, "column_names", getattr(y, "columns", None))
        if like is not None and (columns is None or not set(columns) & set(like.columns.tolist())):
            if matrix.shape[1] != len(like.columns):
                raise ValueError(f"y has {matrix.shape[1]:,} columns, but there are {len(like.columns):,} tags.")
            columns = like.columns.tolist()
        sets, form = _read_matrix(matrix, None if columns is None else list(columns), markers)
        if not is_declared:
            _refuse_zeros_for_blanks(sets)
    if isinstance(y, Mapping):
        return dict(zip(y, sets, strict=True)), form
    return pd.Series(sets, y.index) if isinstance(y, pd.Series | pd.DataFrame) else sets, form


def _markers(unlabeled: Any) -> Sequence[Any]:
    return possible_markers("[]" if isinstance(unlabeled, list | tuple | set) and not unlabeled else unlabeled)


def _is_column_of_objects(rows: Any) -> bool:
    is_column = isinstance(rows, list | tuple) or len(getattr(rows, "shape", ())) == 1
    return is_column and getattr(getattr(rows, "dtype", None), "kind", "O") in "OU"


def _in_plain_form(rows: Any, markers: Sequence[Any]) -> Any:
    """Rows in which a cell that a program wrote, as a record of choices or as the text `[0, 1, 0]`, is a list."""
    if hasattr(rows, "null_count") and not hasattr(rows, "columns"):
        rows = rows.to_pylist() if hasattr(rows, "to_pylist") else rows.to_list()
    if not _is_column_of_objects(rows):
        return rows
    if any(issubclass(kind, dict) for kind in set(map(type, rows))):
        return [cell.get("choices", cell) if isinstance(cell, dict) else cell for cell in rows]
    texts = dict.fromkeys(cell for cell in rows if isinstance(cell, str))
    given = [text for text in texts if not _is_blank(text, markers)]
    if not are_indicators(given):
        return rows
    lists = read_indicators(given)
    return [lists.get(cell) if isinstance(cell, str) else cell for cell in rows]


def _is_blank(cell: Any, markers: Sequence[Any]) -> bool:
    if isinstance(cell, COLLECTIONS):
        return not len(cell) and "[]" in markers
    return pd.isna(cell) or any(is_unlabeled(cell, marker) for marker in markers)


def _as_matrix(rows: Any, markers: Sequence[Any], fewest_columns: int) -> np.ndarray | None:
    """The rows as a 2-d array, if they are one, or if they are equally long lists of only 0 and 1."""
    if sparse.issparse(rows):
        return rows.toarray()
    shape: Any = getattr(rows, "shape", ())
    if len(shape) == 2:
        if isinstance(rows, np.ma.MaskedArray):
            return np.ma.filled(rows.astype(float), np.nan)
        is_text = shape[1] == 1 and not pd.api.types.is_numeric_dtype(np.asarray(rows))
        return np.asarray(rows) if shape[1] >= fewest_columns and not is_text else None
    if not isinstance(rows, list | tuple) and getattr(rows, "dtype", None) != np.dtype(object):
        return None
    first = next((row for row in rows if isinstance(row, COLLECTIONS) and not _is_blank(row, markers)), ())
    if len(first) < 2 or any(isinstance(entry, str) for entry in first):
        return None
    matrix = np.full((len(rows), len(first)), None)
    for at, row in enumerate(rows):
        if isinstance(row, list | tuple | np.ndarray) and len(row) == len(first):
            if not all(_is_blank(entry, markers) or entry in (0, 1) for entry in row):
                return None
            matrix[at] = row
        elif not _is_blank(row, markers):
            return None
    return matrix


def _read_matrix(matrix: np.ndarray, names: list[Any] | None, markers: Sequence[Any]) -> tuple[np.ndarray, TagForm]:
    tags = np.arange(matrix.shape[1]) if names is None else np.fromiter(names, object)
    if len(set(tags)) < len(tags):
        raise ValueError("Two columns of y have the same name. Give each tag one column.")
    is_blank = pd.isna(matrix)
    values = np.where(is_blank, np.array(None), matrix) if matrix.dtype == object else matrix
    for marker in markers:
        is_blank |= values == marker
    is_tagged = (values == 1) & ~is_blank
    if len(bad := np.argwhere(~(is_blank | is_tagged | (values == 0)))):
        raise ValueError(
            f"y should be a 1d array with one label a row, or a matrix of 0 and 1 with a column for each tag. It has "
            f"the shape {matrix.shape}, and row {bad[0, 0]} holds {matrix[tuple(bad[0])]}."
        )
    if len(partial := np.argwhere(is_blank & ~is_blank.all(axis=1, keepdims=True))):
        raise ValueError(
            f"Row {partial[0, 0]} of y is labelled, but leaves the tag {tags.tolist()[partial[0, 1]]!r} open. Write 0 "
            "where a labelled row lacks a tag, and NaN or -1 in every column of an unlabelled row."
        )
    sets = np.full(len(matrix), None)
    for row in np.flatnonzero(~is_blank[:, 0]):
        sets[row] = frozenset(tags[is_tagged[row]].tolist())
    return sets, TagForm(matrix.dtype if matrix.dtype != object else np.dtype(int), columns=tags)


def _refuse_zeros_for_blanks(sets: np.ndarray) -> None:
    """`get_dummies` writes an unlabelled row as zeros, which here would say that it has no tag."""
    if pd.notna(sets).all() and 2 * (n_empty := np.count_nonzero(sets == frozenset())) > len(sets):
        raise ValueError(
            f"No row of y is unlabelled, and {n_empty:,} of its {len(sets):,} rows are all zeros. If those are "
            "unlabelled, make them NaN, as dummies.where(labels.notna(), axis=0) does. If they have no tag, pass "
            f"{Option('task', 'tags')}."
        )


def _read_cells(
    rows: Any, markers: Sequence[Any], separator: str | None, *, finds_marks: bool
) -> tuple[np.ndarray, TagForm]:
    if not isinstance(rows, list | tuple) and len(getattr(rows, "shape", ())) != 1:
        rows = as_label_array(rows)
    cells = np.fromiter(rows, object, len(rows))
    if kinds := {kind for kind in set(map(type, cells)) if issubclass(kind, COLLECTIONS)}:
        sets = (None if _is_blank(cell, markers) else _as_set(cell, at, markers) for at, cell in enumerate(cells))
        return np.fromiter(sets, object, len(cells)), TagForm(set if kinds <= {set, frozenset} else list)
    positions, values = distinct_labels(cells)
    texts = [None if _is_blank(value, markers) else str(value) for value in values]
    if finds_marks:
        marks = usual_marks(filter(None, texts), has_blanks=None in texts or bool((positions < 0).any()))
        texts = [None if text in marks else text for text in texts]
    separator = separator or find_separator(filter(None, texts))
    distinct = [None if text is None else frozenset(split_tags(text, separator)) for text in texts]
    require_one_separator(filter(None, texts), separator)
    return np.fromiter([*distinct, None], object)[positions], TagForm(str, separator)


def _as_set(cell: Any, row: int, markers: Sequence[Any]) -> frozenset[Any]:
    tags = (cell.tolist() if isinstance(cell, np.ndarray) else cell) if isinstance(cell, COLLECTIONS) else [cell]
    numbers: list[Any] = [tag for tag in tags if isinstance(tag, Real)]
    # A repeated number is the sign of a matrix with a stray value, and a fraction of one with probabilities.
    is_vector = len(set(numbers)) < len(numbers) or (len(numbers) > 1 and all(0 < number < 1 for number in numbers))
    if is_vector or any(isinstance(t, (*COLLECTIONS, dict)) or _is_blank(t, markers) for t in tags):
        raise ValueError(
            f"Row {row} of y holds {cell!r}, which is not a list of tags, and y is not a matrix of 0 and 1. Write [] "
            "for a row that has no tag, and None in place of the list for a row that is unlabelled."
        )
    return frozenset(tag.strip() if isinstance(tag, str) else tag for tag in tags) - {NO_TAGS}
