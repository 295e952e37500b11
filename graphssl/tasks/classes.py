"""Convert a user's labels to class codes, and back."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from graphssl.tasks.cells import (
    _USUAL_MARKERS,
    UNLABELED,
    _equals,
    as_label_array,
    distinct_labels,
    is_unlabeled,
    sorted_classes,
)
from graphssl.tasks.target_kinds import require_classes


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
