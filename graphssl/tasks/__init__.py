"""What differs between classes, numbers and tags: how labels are recognised, read, hidden, scored and shown.

cells, task = recognise(y)    # The task, and y with one cell for each row.
labels = task.read(cells)     # `labels.task` also knows the names of the classes or tags.
"""

from graphssl.tasks.cells import UNLABELED
from graphssl.tasks.classes import Classes
from graphssl.tasks.numbers import Numbers
from graphssl.tasks.recognition import TASKS, read_classes, recognise
from graphssl.tasks.tag_cells import NO_TAGS
from graphssl.tasks.tags import Tags
from graphssl.tasks.task import Labels, Losses, Task, TaskName

__all__ = [
    "NO_TAGS",
    "TASKS",
    "UNLABELED",
    "Classes",
    "Labels",
    "Losses",
    "Numbers",
    "Tags",
    "Task",
    "TaskName",
    "read_classes",
    "recognise",
]
