"""What all snapshots share for as long as the table's file stays the same."""

import hashlib
from functools import cached_property

import numpy as np
import pandas as pd

from graphssl.workbench.cells import OwnCells
from graphssl.workbench.dataset import Dataset
from graphssl.workbench.ids import Ids
from graphssl.workbench.likeness import Likeness


class Rows:
    """A table's rows apart from their labels. Each part does its work on first use.

    Attributes:
        has_ids: Whether the ids come from a column, and so stay with their rows.
        is_task_open: Whether neither the table's labels nor the options tell the task.
    """

    def __init__(self, data: Dataset, index: pd.Index | None, seed: int) -> None:
        self._data, self.ids = data, Ids(data, index)
        self.cells, self.likeness = OwnCells(data), Likeness(data, seed)
        self.has_ids, self.is_task_open = data.id_position is not None, data.read_as is not None

    @cached_property
    def edition(self) -> str:
        """A digest of the rows' ids and features. While it stays the same, each position holds the same row."""
        digest = hashlib.sha256("\0".join(self._data.names).encode(errors="replace"))
        digest.update(np.ascontiguousarray(self._data.X))
        return digest.hexdigest()[:16]
