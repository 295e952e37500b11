"""A column of labels as a user gives it, whatever the task."""

import warnings
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from graphssl._utils.arrays import from_torch
from graphssl._utils.text import trimmed

UNLABELED = -1
"""The code of a row without a label. Classes have the codes 0, 1, 2, …"""

# How PyTorch and scikit-learn mark a row without a label.
USUAL_MARKERS = (-100, -1)
COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)


def is_auto(unlabeled: object) -> bool:
    return isinstance(unlabeled, str) and unlabeled == "auto"


def possible_markers(unlabeled: object) -> tuple[object, ...]:
    """The values that may mark an unlabelled row: the usual ones for `"auto"`, or else the given one."""
    return USUAL_MARKERS if is_auto(unlabeled) else (unlabeled,)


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
    labels = np.asarray(y, dtype=object) if isinstance(y, list | tuple) else np.asarray(from_torch(y))
    if labels.ndim == 2 and labels.shape[1] == 1:
        message = "A column-vector y was passed when a 1d array was expected. It is read as one label a row."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
        labels = labels[:, 0]
    if labels.dtype.kind == "c":
        raise ValueError("Complex data not supported: y holds complex numbers.")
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


def equals(value: Any, marker: Any) -> bool:
    """Equality under which the text "-1" or "-1.0" is -1, as it is in a column read from a file."""
    if isinstance(value, bool) != isinstance(marker, bool):
        return False
    if isinstance(value, str) != isinstance(marker, str):
        text, other = (value, marker) if isinstance(value, str) else (marker, value)
        return bool(pd.to_numeric(text, errors="coerce") == other)
    return bool(value == marker)


def is_unlabeled(value: Any, marker: Any) -> bool:
    return (isinstance(value, str) and not trimmed(value)) or (marker is not None and equals(value, marker))


def sorted_classes(values: list[Any]) -> np.ndarray:
    """Distinct classes or tags of any types, in order."""
    if len({str(value) for value in values}) < len(values):
        raise ValueError(f"The labels mix numbers with the same numbers as text: {values[:10]}. Use one type.")
    ordered = sorted(values, key=lambda value: ("" if isinstance(value, Real) else str(type(value)), value))
    if values and all(isinstance(value, Real) for value in values):
        return np.array(ordered)
    return np.fromiter(ordered, dtype=object)
