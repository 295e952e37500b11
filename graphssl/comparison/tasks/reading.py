"""From the user's `y` and `task` to `Labels`."""

from typing import Any

from graphssl._utils.parameters import check_choice
from graphssl.comparison.tasks.classes import Classes
from graphssl.comparison.tasks.labels import Labels
from graphssl.comparison.tasks.numbers import Numbers
from graphssl.comparison.tasks.tags import Tags
from graphssl.comparison.tasks.values import reading_truth
from graphssl.tasks.tag_forms import TagEncoding, read_tags
from graphssl.validation import TASKS, numbers_or_classes


def read_tags_of(y: Any, truth: Any, task: str, unlabeled: Any) -> tuple[Any, Any, TagEncoding | None]:
    """If `y` holds tags, give it and `truth` one set for each row, so that they can be matched with a network."""
    check_choice("task", task, TASKS)
    y, tags = read_tags(y, unlabeled, is_declared=task == "tags") if task in ("auto", "tags") else (y, None)
    if tags is not None:
        with reading_truth():
            truth = read_tags(truth, unlabeled, is_declared=True)[0]
    return y, truth, tags


def read_labels(y: Any, tags: TagEncoding | None, task: str, unlabeled: Any, unreadable: list[int]) -> Labels:
    """Read what `read_tags_of` returned. The `unreadable` rows count as unlabelled."""
    if tags is not None:
        return Tags.read(y, tags, unreadable)
    found, doubt = numbers_or_classes(y, unlabeled) if task == "auto" else (task, None)
    if doubt:
        raise ValueError(
            f"y holds {doubt}. Pass task='numbers' to predict amounts, or task='classes' if each value is a class."
        )
    if found == "numbers":
        return Numbers.read(y, unlabeled, unreadable)
    return Classes.read(y, unlabeled, unreadable, is_declared=task == "classes")
