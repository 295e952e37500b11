"""One class for each row."""

import re
import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from graphssl._utils.notes import Option
from graphssl.tasks import spelling
from graphssl.tasks.cells import (
    COLLECTIONS,
    UNLABELED,
    USUAL_MARKERS,
    as_label_array,
    distinct_labels,
    equals,
    is_auto,
    is_unlabeled,
    sorted_classes,
)
from graphssl.tasks.task import Labels, Losses, Task, Wording

# How data sets, and a failed look-up in a spreadsheet, write "no label".
NO_LABEL = ("?", "#N/A")
_COLUMNS = {
    "error": ("Error", "The share of the tested rows that got the wrong class."),
    "error_se": ("± SE", "The standard error of that share."),
    "balanced_error": ("Balanced", "The error if every class counts equally, however small it is."),
    "cross_class_weight": ("Crossing", "The share of the judged edges' weight that joins different classes."),
    "judged_edges": ("Judged", "The number of edges between rows of known class. If few, ignore Crossing."),
}


@dataclass(frozen=True, eq=False)
class Classes(Task):
    """The values are codes, which count the sorted classes from 0. Texts that look the same are one class.

    Attributes:
        markers: The values that `read` took for no label, besides blanks.
        is_declared: Whether the user said that the labels are classes as they stand, even `Yes` beside `yes`.
    """

    name = "classes"
    wording = Wording(
        estimator="classifier",
        advice="tell the classes apart",
        colors="",
        columns=_COLUMNS,
        label="class",
        enough="two classes have labels",
        instead=("predict amounts instead", "numbers"),
    )
    blank = UNLABELED
    lacks = ("tolerance",)
    has_one_name = True
    markers: tuple[Any, ...] = ()
    is_declared: bool = True

    @classmethod
    def of(cls, y: Any, unlabeled: Any = "auto", *, is_declared: bool = True) -> tuple[Any, Self]:
        return y, cls(unlabeled=unlabeled, is_declared=is_declared)

    def read(self, cells: Any, named: Sequence[Any] = ()) -> Labels:
        column = as_label_array(cells)
        positions, values = distinct_labels(column)
        filled = [value for value in values if not is_unlabeled(value, None)]
        if is_auto(self.unlabeled):
            has_blanks = len(filled) < len(values) or bool((positions < 0).any())
            markers = usual_markers(filled, has_blanks, named)
        else:
            markers = () if self.unlabeled is None else (self.unlabeled,)
            markers += _nan_among_numbers([value for value in filled if value not in (*markers, *named)])
        task = replace(self, markers=markers)
        counts = zip(values, np.bincount(positions[positions >= 0]).tolist(), strict=True)
        given = task._spelt([(value, count) for value, count in counts if task._is_label(value)], named)
        spelling.require_same_spelling(given, named)
        if not self.is_declared:
            spelling.warn_two_spellings([name for name in given if name not in named], self.name)
        if named or column.dtype.kind not in "biufUS":
            names = sorted_classes(list(dict.fromkeys([*given, *named])))
        else:
            names = np.array(sorted(given), dtype=column.dtype)
        return replace(task, names=names)._labels(positions, values)

    def read_more(self, y: Any) -> Labels:
        positions, values = distinct_labels(as_label_array(y))
        known = set(map(_look, self.names.tolist()))
        new = {_look(value): value for value in values if self._is_label(value) and _look(value) not in known}
        task = replace(self, names=np.fromiter([*self.names.tolist(), *new.values()], object)) if new else self
        return task._labels(positions, values)

    def require_enough(self, known: np.ndarray) -> None:
        if len(self.names) < 2:
            found = "There are no labels: every row is unlabelled."
            if len(self.names):
                found = f"The labels hold only one class, {self.names.tolist()[0]!r}."
            raise ValueError(f"{found} Label rows of at least two classes.")

    def decode(self, values: np.ndarray) -> np.ndarray:
        """Code -1 becomes the marker if it and the classes are numbers, or else NaN or None."""
        labels, missing = self.names[values], values == UNLABELED
        if missing.any():
            marker = self.markers[0] if self.markers else None
            if self.names.dtype.kind in "if" and isinstance(marker, int | float | np.number):
                labels = labels.astype(np.result_type(labels, np.min_scalar_type(marker)))
                labels[missing] = marker
            elif self.names.dtype.kind == "f":
                labels[missing] = np.nan
            else:
                labels = labels.astype(object)
                labels[missing] = None
        return labels

    def as_y(self, labels: Labels) -> Any:
        return labels.cells()

    def encode(self, predictions: np.ndarray, labels: Labels) -> np.ndarray:
        return self._labels(*distinct_labels(predictions)).values

    def codes(self, values: np.ndarray, is_known: np.ndarray) -> np.ndarray:
        return values

    def targets(self, known: np.ndarray) -> None:
        return None

    def guess(self, known: np.ndarray) -> np.ndarray:
        return np.asarray(np.bincount(known).argmax())

    def is_right(self, predicted: np.ndarray, truth: np.ndarray, tolerance: float | None = None) -> np.ndarray:
        return predicted == truth

    def losses(self, predicted: np.ndarray, truth: np.ndarray) -> Losses:
        return Losses(predicted != truth)

    def counts(self, known: np.ndarray) -> dict[Any, int]:
        return dict(zip(self.names.tolist(), np.bincount(known, minlength=len(self.names)).tolist(), strict=True))

    def parse(self, value: Any, spelt: Callable[[str], Any]) -> Any:
        if isinstance(value, COLLECTIONS):
            raise ValueError(f"A row has one class, so it cannot get {value!r}.")
        name = "" if pd.isna(value) else spelling.class_name(str(value))
        return spelt(name) if name else None

    def split(
        self, files: Sequence[Sequence[Any]], unlabeled: Collection[str], named: Sequence[str]
    ) -> tuple[list[list[str] | None], Self]:
        names = [spelling.class_name(str(cell)) for cells in files for cell in cells]
        named, blanks = list(map(spelling.class_name, named)), {"", *map(spelling.class_name, unlabeled)}
        blanks |= {name for name in names if spelling.visible(name) in blanks}
        filled = [name for name in dict.fromkeys([*names, *named]) if name not in blanks]
        has_blanks = not blanks.isdisjoint(names)
        # The only warning is that nothing is left to label, which a table's summary says anyway.
        with warnings.catch_warnings(action="ignore"):
            marks = _nan_among_numbers(filled) if unlabeled else usual_markers(filled, has_blanks, named)
        blanks.update(map(str, marks))
        return [None if name in blanks else [name] for name in [*names, *named]], self

    def _is_label(self, value: Any) -> bool:
        return not any(is_unlabeled(value, marker) for marker in (None, *self.markers))

    def _spelt(self, counts: list[tuple[Any, int]], named: Sequence[Any]) -> list[Any]:
        """The distinct classes, each as it is named, or else as it is most often typed."""
        as_named = {_look(name): name for name in named}
        usual = spelling.usual_spelling(counts, _look).values()
        return list(dict.fromkeys(as_named.get(_look(name), name) if isinstance(name, str) else name for name in usual))

    def _labels(self, positions: np.ndarray, values: list[Any]) -> Labels:
        code_of = {name: code for code, name in enumerate(self.names.tolist())}
        alike = {_look(name): code for name, code in code_of.items()}
        found = [code_of.get(value, alike.get(_look(value), UNLABELED)) for value in values]
        codes = np.array([*found, UNLABELED])[positions]
        return Labels(self, codes, codes != UNLABELED)


def usual_markers(values: Sequence[Any], has_blanks: bool, named: Sequence[Any] = ()) -> tuple[Any, ...]:
    """Which of these distinct labels mean no label, if the user has not said. Ambiguous labels are refused."""
    values = [value for value in values if value not in named]
    marks = [value for value in values if isinstance(value, str) and spelling.class_name(value) in NO_LABEL]
    if has_blanks:
        spelling.refuse_blanks_beside(marks, "class")
    marks += _nan_among_numbers([value for value in values if value not in marks])
    if "nan" in values and "nan" not in marks:
        raise ValueError(
            "The labels hold the text 'nan', which is what numpy makes of a missing value among strings. Pass "
            f"{Option('unlabeled', 'nan')} if it means no label, or {Option('unlabeled', None)} if it is a class."
        )
    values, has_blanks = [value for value in values if value not in marks], has_blanks or bool(marks)
    marker = None if {"-1", "-100"} & set(map(str, named)) else _numeric_marker(values, has_blanks)
    return tuple(marks) if marker is None else (marker, *marks)


def _nan_among_numbers(values: Sequence[Any]) -> tuple[str, ...]:
    """The texts such as "nan", if the other labels are numbers. That is how programs write a blank among them."""
    texts = [value for value in values if isinstance(value, str)]
    are_numbers = all(re.fullmatch(r"[\d.+-]*|nan", text.strip(), re.IGNORECASE) for text in texts)
    return tuple(text for text in texts if are_numbers and text.strip().lower() == "nan")


def _numeric_marker(values: list[Any], has_blanks: bool) -> int | None:
    """-1 or -100 takes the place of blanks, unless the classes are -1 and +1."""
    markers = [marker for marker in USUAL_MARKERS if any(equals(value, marker) for value in values)]
    if not markers:
        return None if has_blanks else -1
    marker = markers[0]
    others = [value for value in values if not equals(value, marker)]
    if len(others) == 1 and equals(others[0], -marker):
        if not has_blanks:
            warnings.warn(
                f"The labels are all {marker} or +{-marker}, which are read as two classes, so nothing is left to "
                "label. Leave the unlabelled rows blank (None or NaN).",
                stacklevel=6,
            )
        return None
    if has_blanks and others:
        spelling.refuse_blanks_beside([marker], "class")
    if len(markers) > 1 and not all(equals(value, -1) or equals(value, 1) for value in others):
        raise ValueError(
            "The labels hold both -100 and -1, and either may mark unlabelled rows. "
            f"Pass {Option('unlabeled', -100)} or {Option('unlabeled', -1)} to say which does."
        )
    return marker


def _look(value: Any) -> Any:
    return spelling.visible(spelling.class_name(value)) if isinstance(value, str) else value
