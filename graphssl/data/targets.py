"""What is to be predicted, in one form for every task."""

from typing import NamedTuple

import numpy as np

from graphssl.tasks import TaskName


class Targets(NamedTuple):
    """The known targets, as a solver sees them.

    Attributes:
        task: "classes", "numbers" or "tags".
        values: An array of shape (rows, outputs), which is zero where the target is unknown. Classes are one-hot.
            Numbers are one column, with a mean of zero and a standard deviation of one over all the labels. Tags
            are a column each: 1 or 0, minus the tag's share of the labelled rows.
        is_known: Whether each row's target is known.
    """

    task: TaskName
    values: np.ndarray
    is_known: np.ndarray
