"""Settling whether labels are classes, numbers or tags. `signs` judges their text, for Python and for files alike."""

import warnings
from collections import Counter
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from graphssl._utils.arrays import from_torch
from graphssl._utils.parameters import check_choice
from graphssl.tasks.cells import as_label_array, distinct_labels, is_auto, is_unlabeled, possible_markers
from graphssl.tasks.classes import Classes
from graphssl.tasks.numbers import Numbers
from graphssl.tasks.signs import FEW_CLASSES, Doubt, read_signs
from graphssl.tasks.spelling import counts_as_text
from graphssl.tasks.tag_forms import holds_collections
from graphssl.tasks.tags import Tags
from graphssl.tasks.task import Labels, Task, TaskName

TASKS: dict[str, type[Task]] = {task.name: task for task in (Classes, Numbers, Tags)}
_PLAINLY = {"numbers": "measurements, not classes", "tags": "lists of tags, but here a row can have only one label"}


def recognise(y: Any, task: str = "auto", unlabeled: Any = "auto", among: Collection[str] = TASKS) -> tuple[Any, Task]:
    """Return `y` with one cell for each row, and its task. A mapping or a Series keeps its keys.

    Args:
        y: The labels, in any form that an estimator takes.
        task: The name of a task, or "auto" to tell by `y`.
        unlabeled: The value that marks a row without a label.
        among: The tasks that the caller can do.

    Raises:
        ValueError: If the labels are of another task, or leave it in doubt.
    """
    check_choice("task", task, ("auto", *among))
    y = from_torch(y)
    name = _settle(find_signs(y, unlabeled), among) if task == "auto" else task
    return TASKS[name].of(y, unlabeled, is_declared=task != "auto" or _is_categorical(y))


def read_classes(y: Any, unlabeled: Any = "auto") -> Labels:
    """Read labels that must be of two or more classes."""
    cells, task = recognise(y, unlabeled=unlabeled, among=["classes"])
    return task.read(cells).enough()


def find_signs(y: Any, unlabeled: Any = "auto") -> TaskName | Doubt:
    """The task that the labels' type shows, or else their text."""
    rows = list(y.values()) if isinstance(y, Mapping) else y
    if y is None or _is_categorical(y):
        return "classes"
    if holds_collections(rows, unlabeled):
        return "tags"
    # `read` gives any warning about the shape.
    with warnings.catch_warnings(action="ignore"):
        positions, values = distinct_labels(as_label_array(rows))
    counts = dict(zip(values, np.bincount(positions[positions >= 0]).tolist(), strict=True))
    marked = [value for value in values if any(is_unlabeled(value, marker) for marker in possible_markers(unlabeled))]
    filled = {value: count for value, count in counts.items() if value not in marked}
    fractions = [value for value in filled if isinstance(value, float) and not value.is_integer()]
    # Floats that never repeat could not be tested as classes. Many, of which some do not, are plainly numbers too.
    n_single = list(filled.values()).count(1)
    if fractions and (n_single == len(filled) or (n_single and len(filled) > FEW_CLASSES) or np.isinf(fractions).any()):
        return "numbers"
    texts: Counter[str] = Counter()
    for value, count in filled.items():
        if isinstance(value, str | int | float):
            texts[str(int(value) if isinstance(value, float) and value.is_integer() else value)] += count
    signs = read_signs(counts_as_text(texts))
    if fractions and isinstance(signs, Doubt):
        # As in scikit-learn, a classifier does not guess that floats are classes.
        return signs._replace(guess=None)
    markers = [value for value in marked if not is_unlabeled(value, None)]
    if markers and (not is_auto(unlabeled) or (len(markers) == len(marked) and (positions >= 0).all())):
        # Only among classes and tags does a marker such as -1 take the place of blanks.
        return "classes" if isinstance(signs, Doubt) and (signs.other, signs.guess) == ("numbers", "classes") else signs
    if markers and signs == "classes" and any(text[0] == "-" and text[1:].isdigit() for text in texts):
        return Doubt("numbers", f"blanks, {markers[0]} and other negative whole numbers")
    return signs


def _settle(signs: TaskName | Doubt, among: Collection[str]) -> TaskName:
    doubt = signs if isinstance(signs, Doubt) else None
    found = signs.other if isinstance(signs, Doubt) else signs
    if found in among:
        # Whoever can predict amounts has chosen no estimator, and is asked as on the command line.
        if doubt and (doubt.guess is None or "numbers" in among):
            raise ValueError(doubt.question("y"))
        if doubt and doubt.guess:
            warnings.warn(f"{doubt.question('y')} They are read as {doubt.guess}.", stacklevel=5)
            return doubt.guess
        return found
    way_out = "use AutoGraphRegressor" if found == "numbers" else "use a classifier"
    as_classes = "task='classes' or a pandas Categorical" if len(among) > 1 else "them as a pandas Categorical"
    advice = f"To predict {found}, {way_out}. If each value is a class, pass {as_classes}."
    if doubt is None or doubt.guess != "classes":
        # scikit-learn's checks expect these first words.
        start = "Unknown label type: continuous. " if found == "numbers" else ""
        raise ValueError(f"{start}y holds {doubt.cause if doubt else _PLAINLY[found]}. {advice}")
    warnings.warn(f"y holds {doubt.cause}. They are read as classes. {advice}", stacklevel=5)
    return "classes"


def _is_categorical(y: Any) -> bool:
    return isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
