"""What differs between classes, numbers and tags: how labels are recognised, read, hidden, scored and shown."""

from graphssl.tasks.cells import UNLABELED
from graphssl.tasks.tag_cells import NO_TAGS
from graphssl.tasks.task import TaskName

__all__ = ["NO_TAGS", "UNLABELED", "TaskName"]
