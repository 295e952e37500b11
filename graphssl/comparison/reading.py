"""The given and the true labels of a comparison."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from graphssl._utils.wording import counted
from graphssl.tasks import UNLABELED, Labels, Task
from graphssl.tasks.cells import as_label_array


def read_given(cells: Any, task: Task, unreadable: list[int]) -> Labels:
    """Read what `recognise` returned. The `unreadable` rows count as unlabelled, so a class may go with them."""
    labels = task.read(cells).enough()
    if unreadable and max(unreadable) < len(labels):
        cells = np.where(labels.is_known, as_label_array(cells).astype(object), np.array(None))
        cells[unreadable] = None
        labels = task.read(cells).enough()
    is_marked = task.name == "numbers" and labels.is_known.all() and np.mean(labels.values == UNLABELED) > 0.5
    if is_marked and task.unlabeled is not None:
        warnings.warn("Most numbers in y are -1, which counts as a number. Use NaN for no label.", stacklevel=3)
    return labels


def read_truth(truth: Any, given: Labels) -> Labels:
    """The true labels, in the codes of the given ones."""
    with speaking_of_truth():
        labels = given.task.read_more(truth)
    if len(labels) != len(given):
        raise ValueError(f"truth has {len(labels)} entries but X has {len(given)} rows. It needs one for each.")
    task, names = given.task, given.task.names.tolist()
    counts, new = list(labels.task.counts(labels.known).values()), labels.task.names[len(names) :].tolist()
    if new and not any(counts[: len(names)]):
        raise ValueError(
            f"None of the {task.name} of truth, such as {new[:3]}, is among those of y, such as {names[:3]}. Write "
            "them the same way, in the same type."
        )
    if new:
        warnings.warn(
            f"truth has {counted(sum(counts[len(names) :]), 'label')} of {task.name} that y has no label of, such as "
            f"{new[:3]}. Every candidate gets them wrong.",
            stacklevel=3,
        )
    return labels


@contextmanager
def speaking_of_truth() -> Iterator[None]:
    """The readers of labels speak of `y`."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f" {error}".replace(" y ", " truth ").strip()) from None
