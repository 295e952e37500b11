"""Convert a user's labels to class codes, and back."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from graphssl.data.target_kinds import require_classes

UNLABELED = -1
"""The code of a row without a label. Classes have the codes 0, 1, 2, …"""

# How PyTorch and scikit-learn mark a row without a label.
_USUAL_MARKERS = (-100, -1)


@dataclass(frozen=True)
class LabelEncoding:
    """The classes, in order of their codes, and the value besides blanks that marks an unlabelled row."""

    classes: np.ndarray
    marker: Any

    def is_labeled(self, y: Any) -> np.ndarray:
        positions, values = distinct_labels(as_label_array(y))
        return np.array([not is_unlabeled(value, self.marker) for value in values] + [False])[positions]

    def encode(self, y: Any) -> np.ndarray:
        """The code of each label. A row that is unlabelled, or of no known class, gets -1."""
        positions, values = distinct_labels(as_label_array(y))
        code_of = {value: code for code, value in enumerate(self.classes.tolist())}
        return np.array([code_of.get(value, UNLABELED) for value in values] + [UNLABELED])[positions]

    def decode(self, codes: np.ndarray) -> np.ndarray:
        """The class of each code. Code -1 becomes the marker if it and the classes are numbers, or else NaN or None."""
        labels = self.classes[codes]
        missing = codes == UNLABELED
        if missing.any():
            if self.classes.dtype.kind in "if" and isinstance(self.marker, int | float | np.number):
                labels = labels.astype(np.result_type(labels, np.min_scalar_type(self.marker)))
                labels[missing] = self.marker
            elif self.classes.dtype.kind == "f":
                labels[missing] = np.nan
            else:
                labels = labels.astype(object)
                labels[missing] = None
        return labels


def encode_labels(
    y: Any, unlabeled: Any = "auto", named: Sequence[Any] = (), *, are_classes: bool = False
) -> tuple[np.ndarray, LabelEncoding]:
    """Decide which rows are labelled, and give each class a code.

    None, NaN, `pd.NA` and empty text always mean unlabelled. With `unlabeled="auto"` so does -1 or -100, unless
    the classes are -1 and +1. With None nothing else does. Any other value is the marker. The `named` classes are
    classes too, whether or not a row has them.

    Measurements and lists of tags are refused, unless `are_classes` or a pandas categorical declares the values to be
    classes. That check reads how often each label occurs, so pass every row's label, not the distinct ones.
    """
    labels = as_label_array(y)
    positions, values = distinct_labels(labels)
    filled = [value for value in values if not is_unlabeled(value, None)]
    has_blanks = len(filled) < len(values) or bool((positions < 0).any())
    is_auto = isinstance(unlabeled, str) and unlabeled == "auto"
    marker = _infer_marker(filled, has_blanks) if is_auto else unlabeled
    kept = [at for at, value in enumerate(values) if not is_unlabeled(value, marker)]
    given = [values[at] for at in kept]
    _require_same_spelling(given, named)
    classes = _class_array(list(dict.fromkeys([*given, *named])), np.dtype(object) if named else labels.dtype)
    if given and not (are_classes or isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)):
        require_classes(given, np.bincount(positions[positions >= 0])[kept])
    if is_auto and has_blanks:
        marker = None
    encoding = LabelEncoding(classes, marker)
    return encoding.encode(labels), encoding


def possible_markers(unlabeled: object) -> tuple[object, ...]:
    """The values that may mark an unlabelled row: the usual ones for `"auto"`, or else the given one."""
    return _USUAL_MARKERS if isinstance(unlabeled, str) and unlabeled == "auto" else (unlabeled,)


def has_unlabeled(y: Any, unlabeled: Any = "auto") -> bool:
    """Whether any entry is blank or may be the marker of an unlabelled row."""
    positions, values = distinct_labels(as_label_array(y))
    markers = possible_markers(unlabeled)
    return bool((positions < 0).any()) or any(is_unlabeled(value, mark) for value in values for mark in markers)


def as_label_array(y: Any) -> np.ndarray:
    """Return the labels as a 1-d array, without changing the type of any label."""
    if y is None:
        raise ValueError("Labelling requires y to be passed, but the target y is None.")
    # Left to numpy, ["a", nan] would become text and [3, None] in a nullable column would become floats.
    is_typed = isinstance(getattr(y, "dtype", None), np.dtype) or isinstance(y, pd.DataFrame)
    if isinstance(y, np.ma.MaskedArray):
        y = np.where(np.ma.getmaskarray(y), np.array(None), y.data)
    elif isinstance(y, pd.Series | pd.Index | pd.api.extensions.ExtensionArray) and not is_typed:
        y = y.astype(object)
    elif hasattr(y, "null_count") and not hasattr(y, "columns"):
        # Arrow arrays and Polars series.
        y = y.to_pylist() if hasattr(y, "to_pylist") else y.to_list()
    labels = np.asarray(y, dtype=object) if isinstance(y, list | tuple) else np.asarray(y)
    if labels.ndim == 2 and labels.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected. It is read as one label a row."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise ValueError(f"y should be a 1d array with one label a row, but it has the shape {labels.shape}.")
    return labels


def distinct_labels(labels: np.ndarray) -> tuple[np.ndarray, list[Any]]:
    """The distinct values, and each row's position among them: -1 where it is missing."""
    try:
        positions, values = pd.factorize(labels)
    except TypeError:
        raise ValueError("The labels hold lists, such as lists of tags, but here a row can have only one.") from None
    return positions, [value.item() if isinstance(value, np.generic) else value for value in values]


def _equals(value: Any, marker: Any) -> bool:
    """Equality under which the text "-1" or "-1.0" is -1, as it is in a column read from a file."""
    if isinstance(value, bool) != isinstance(marker, bool):
        return False
    if isinstance(value, str) != isinstance(marker, str):
        text, other = (value, marker) if isinstance(value, str) else (marker, value)
        return bool(pd.to_numeric(text, errors="coerce") == other)
    return bool(value == marker)


def is_unlabeled(value: Any, marker: Any) -> bool:
    return (isinstance(value, str) and not value.strip()) or (marker is not None and _equals(value, marker))


def _infer_marker(values: list[Any], has_blanks: bool) -> int | None:
    """Decide what `unlabeled="auto"` means for these distinct labels, and refuse labels that are ambiguous."""
    if "nan" in values:
        raise ValueError(
            "The labels hold the text 'nan', which is what numpy makes of a missing value among strings. "
            "Pass unlabeled='nan' if it marks unlabelled rows, or unlabeled=None if it is a class."
        )
    markers = [marker for marker in _USUAL_MARKERS if any(_equals(value, marker) for value in values)]
    if not markers:
        return -1
    marker = markers[0]
    others = [value for value in values if not _equals(value, marker)]
    if len(others) == 1 and _equals(others[0], -marker):
        if not has_blanks:
            warnings.warn(
                f"The labels are all {marker} or +{-marker}, which are read as two classes, so nothing is left to "
                "label. Leave the unlabelled rows blank (None or NaN).",
                stacklevel=5,
            )
        return None
    if has_blanks and others:
        raise ValueError(
            f"The labels hold both blanks and {marker}, so {marker} may be a class or may mark unlabelled rows. "
            f"Pass unlabeled={marker} if it marks them, or unlabeled=None if it is a class."
        )
    if len(markers) > 1 and not all(_equals(value, -1) or _equals(value, 1) for value in others):
        raise ValueError(
            "The labels hold both -100 and -1, and either may mark unlabelled rows. "
            "Pass unlabeled=-100 or unlabeled=-1 to say which does."
        )
    return marker


def _require_same_spelling(given: Sequence[Any], named: Sequence[Any]) -> None:
    """Refuse a named class without labels that differs from a label only in letter case or in spaces around it."""
    unnamed = {label.strip().casefold(): label for label in given if isinstance(label, str) and label not in named}
    for name in named:
        if isinstance(name, str) and name not in given and (label := unnamed.get(name.strip().casefold())):
            raise ValueError(
                f"The classes have {name!r}, but the labels have {label!r}. Spell them alike, or name both as classes "
                "if they differ."
            )


def _class_array(values: list[Any], given_dtype: np.dtype) -> np.ndarray:
    if not values:
        raise ValueError("There are no labels: every row is unlabelled. Label rows of at least two classes.")
    if len(values) == 1:
        raise ValueError(f"The labels hold only one class, {values[0]!r}. Label rows of at least two classes.")
    if given_dtype.kind in "biufUS":
        return np.array(sorted(values), dtype=given_dtype)
    return sorted_classes(values)


def sorted_classes(values: list[Any]) -> np.ndarray:
    """Distinct classes or tags of any types, in order."""
    if len({str(value) for value in values}) < len(values):
        raise ValueError(f"The labels mix numbers with the same numbers as text: {values[:10]}. Use one type.")
    ordered = sorted(values, key=lambda value: ("" if isinstance(value, Real) else str(type(value)), value))
    if all(isinstance(value, Real) for value in values):
        return np.array(ordered)
    return np.fromiter(ordered, dtype=object)
