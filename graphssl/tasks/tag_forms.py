"""Convert a user's tags to an indicator matrix, and back into the form in which they were given."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphssl.tasks.cells import as_label_array, distinct_labels, is_unlabeled, possible_markers, sorted_classes
from graphssl.tasks.tag_cells import (
    NO_TAGS,
    are_indicators,
    find_separator,
    holds_choices,
    read_indicators,
    require_one_separator,
    split_tags,
)
from graphssl.tasks.target_kinds import tag_list

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


@dataclass(frozen=True)
class TagEncoding:
    """The tags, in the order of the indicator matrix's columns, and the form of a row's tags.

    Attributes:
        tags: The tags. It is None until `with_tags_of` has found them, unless a matrix names them.
        form: `list`, `set`, `str` for cells such as "a;b", or the type of an indicator matrix's numbers.
        separator: What stands between the tags of a cell.
    """

    tags: Any
    form: Any
    separator: str = ";"

    def with_tags_of(self, sets: np.ndarray, named: Sequence[Any] = ()) -> "TagEncoding":
        """Complete the encoding with the tags of these rows. The `named` tags need no row."""
        given = [row for row in sets if row is not None]
        if len(given) < 2:
            raise ValueError(f"y has tags for {len(given)} of its rows. Label at least two, with different tags.")
        if len(set(given)) == 1:
            raise ValueError("All labelled rows have the same tags. Label rows that differ in their tags.")
        if self.tags is None:
            return replace(self, tags=sorted_classes([*frozenset(named).union(*given)]))
        if unknown := [tag for tag in named if tag not in self.tags.tolist()]:
            raise ValueError(f"classes names {unknown[0]!r}, which is not a column of y.")
        return self

    def encode(self, sets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The indicator matrix, and which rows are labelled. A tag that is not known is left out."""
        column_of = {tag: column for column, tag in enumerate(self.tags.tolist())}
        indicators, is_known = np.zeros((len(sets), len(self.tags)), dtype=bool), pd.notna(sets)
        for row in np.flatnonzero(is_known):
            indicators[row, [column_of[tag] for tag in sets[row] if tag in column_of]] = True
        return indicators, is_known

    def decode(self, indicators: np.ndarray) -> np.ndarray:
        """Each row's tags, in the form of the labels."""
        return indicators.astype(self.form) if isinstance(self.form, np.dtype) else self.cells(indicators)

    def cells(self, indicators: np.ndarray) -> np.ndarray:
        """The same with one entry for each row. The rows of a matrix become lists of tags."""
        if self.form is str:
            return self.texts(indicators)
        return self._each(indicators, set if self.form is set else list)

    def texts(self, indicators: np.ndarray) -> np.ndarray:
        """Each row's tags as one text."""
        return self._each(indicators, lambda tags: self.separator.join(map(str, tags)) or NO_TAGS)

    def _each(self, indicators: np.ndarray, make: Callable[[list[Any]], Any]) -> np.ndarray:
        return np.fromiter((make(self.tags[row].tolist()) for row in indicators), object, len(indicators))


def read_tags(
    y: Any, unlabeled: Any = "auto", *, is_declared: bool = False, like: TagEncoding | None = None
) -> tuple[Any, TagEncoding | None]:
    """If `y` holds tags, return it with a frozenset or None for each row, and its encoding. If not, return (y, None).

    A mapping or a pandas object keeps its keys. Unless `is_declared`, what could as well be classes is left alone.
    With `like`, `y` is read as the labels of that encoding were.
    """
    if y is None:
        return y, None
    markers = possible_markers("[]" if isinstance(unlabeled, list | tuple | set) and not unlabeled else unlabeled)
    rows: Any = list(y.values()) if isinstance(y, Mapping) else y
    if hasattr(rows, "null_count") and not hasattr(rows, "columns"):
        rows = rows.to_pylist() if hasattr(rows, "to_pylist") else rows.to_list()
    rows = _in_plain_form(rows, markers, is_declared)
    found: tuple[np.ndarray, TagEncoding] | None
    may_be_matrix = like is None or isinstance(like.form, np.dtype) or len(getattr(rows, "shape", ())) == 2
    if may_be_matrix and (matrix := _as_matrix(rows, markers, is_declared)) is not None:
        columns = getattr(y, "column_names", getattr(y, "columns", None))
        if like is not None and (columns is None or not set(columns) & set(like.tags.tolist())):
            if matrix.shape[1] != len(like.tags):
                raise ValueError(f"y has {matrix.shape[1]:,} columns, but there are {len(like.tags):,} tags.")
            columns = like.tags.tolist()
        found = _read_matrix(matrix, None if columns is None else list(columns), markers)
        if not is_declared:
            _refuse_zeros_for_blanks(found[0])
    else:
        found = _read_cells(rows, markers, is_declared, like.separator if like and like.form is str else None)
    if found is None:
        return y, None
    sets, encoding = found
    if isinstance(y, Mapping):
        return dict(zip(y, sets, strict=True)), encoding
    return pd.Series(sets, y.index) if isinstance(y, pd.Series | pd.DataFrame) else sets, encoding


def _in_plain_form(rows: Any, markers: Sequence[Any], is_declared: bool) -> Any:
    """Rows in which a cell that a program wrote, as a record of choices or as the text `[0, 1, 0]`, is a list."""
    dtype = getattr(rows, "dtype", np.dtype(object))
    is_column = isinstance(rows, list | tuple) or len(getattr(rows, "shape", ())) == 1
    if not is_column or getattr(dtype, "kind", "O") not in "OU":
        return rows
    if isinstance(dtype, pd.CategoricalDtype) and not is_declared:
        return rows
    if any(isinstance(cell, dict) for cell in rows):
        return [cell.get("choices", cell) if isinstance(cell, dict) else cell for cell in rows]
    texts = dict.fromkeys(cell for cell in rows if isinstance(cell, str))
    given = [text for text in texts if not _is_blank(text, markers)]
    if not are_indicators(given):
        return rows
    lists = read_indicators(given)
    return [lists.get(cell) if isinstance(cell, str) else cell for cell in rows]


def _is_blank(cell: Any, markers: Sequence[Any]) -> bool:
    if isinstance(cell, _COLLECTIONS):
        return not len(cell) and "[]" in markers
    return pd.isna(cell) or any(is_unlabeled(cell, marker) for marker in markers)


def _as_matrix(rows: Any, markers: Sequence[Any], is_declared: bool) -> np.ndarray | None:
    """The rows as a 2-d array, if they are one, or if they are equally long lists of only 0 and 1."""
    fewest_columns = 1 if is_declared else 2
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
    first = next((row for row in rows if isinstance(row, _COLLECTIONS) and not _is_blank(row, markers)), ())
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


def _read_matrix(matrix: np.ndarray, names: list[Any] | None, markers: Sequence[Any]) -> tuple[np.ndarray, TagEncoding]:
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
    return sets, TagEncoding(tags, matrix.dtype if matrix.dtype != object else np.dtype(int))


def _refuse_zeros_for_blanks(sets: np.ndarray) -> None:
    """`get_dummies` writes an unlabelled row as zeros, which here would say that it has no tag."""
    if pd.notna(sets).all() and 2 * (n_empty := np.count_nonzero(sets == frozenset())) > len(sets):
        raise ValueError(
            f"No row of y is unlabelled, and {n_empty:,} of its {len(sets):,} rows are all zeros. If those are "
            "unlabelled, make them NaN, as dummies.where(labels.notna(), axis=0) does. If they have no tag, pass "
            'task="tags".'
        )


def _read_cells(
    rows: Any, markers: Sequence[Any], is_declared: bool, separator: str | None = None
) -> tuple[np.ndarray, TagEncoding] | None:
    dtype = getattr(rows, "dtype", np.dtype(object))
    if not is_declared and (isinstance(dtype, pd.CategoricalDtype) or getattr(dtype, "kind", "O") not in "OU"):
        return None
    if not isinstance(rows, list | tuple) and len(getattr(rows, "shape", ())) != 1:
        return _read_cells(as_label_array(rows), markers, True) if is_declared else None
    cells = np.fromiter(rows, object, len(rows))
    kinds = {kind for kind in set(map(type, cells)) if issubclass(kind, _COLLECTIONS)}
    if kinds:
        given = [cell for cell in cells if not _is_blank(cell, markers)]
        # To scikit-learn, lists of one label each are a column of classes. Tuples of one length are compound classes.
        is_column = all(isinstance(cell, list | tuple) and len(cell) == 1 for cell in cells)
        are_compound = all(isinstance(cell, tuple) for cell in given) and len(set(map(len, given))) == 1
        if not is_declared and (is_column or are_compound):
            return None
        sets = (None if _is_blank(cell, markers) else _as_set(cell, at, markers) for at, cell in enumerate(cells))
        return np.fromiter(sets, object, len(cells)), TagEncoding(None, set if kinds <= {set, frozenset} else list)
    positions, values = distinct_labels(cells)
    # The names of classes often hold a comma or a bar, as in "Billing|Refund", so those are not taken on a guess.
    is_plain = any(re.search(r";|^\[", str(value)) for value in values) and tag_list(values)
    if not (is_declared or is_plain or any(holds_choices(str(value)) for value in values)):
        return None
    texts = [None if _is_blank(value, markers) else str(value) for value in values]
    if "nan" in texts:
        raise ValueError("The labels hold the text 'nan'. Pass unlabeled='nan' if it marks unlabelled rows.")
    separator = separator or find_separator(filter(None, texts))
    distinct = [None if text is None else frozenset(split_tags(text, separator)) for text in texts]
    require_one_separator(filter(None, texts), separator)
    return np.fromiter([*distinct, None], object)[positions], TagEncoding(None, str, separator)


def _as_set(cell: Any, row: int, markers: Sequence[Any]) -> frozenset[Any]:
    tags = (cell.tolist() if isinstance(cell, np.ndarray) else cell) if isinstance(cell, _COLLECTIONS) else [cell]
    numbers: list[Any] = [tag for tag in tags if isinstance(tag, Real)]
    # A repeated number is the sign of a matrix with a stray value, and a fraction of one with probabilities.
    is_vector = len(set(numbers)) < len(numbers) or (len(numbers) > 1 and all(0 < number < 1 for number in numbers))
    if is_vector or any(isinstance(t, (*_COLLECTIONS, dict)) or _is_blank(t, markers) for t in tags):
        raise ValueError(
            f"Row {row} of y holds {cell!r}, which is not a list of tags, and y is not a matrix of 0 and 1. Write [] "
            "for a row that has no tag, and None in place of the list for a row that is unlabelled."
        )
    return frozenset(tag.strip() if isinstance(tag, str) else tag for tag in tags) - {NO_TAGS}
