"""What every task can do."""

from typing import Literal

TaskName = Literal["classes", "numbers", "tags"]
