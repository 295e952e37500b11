"""What an output needs to know to be laid out for a review, in a workbook or in Label Studio."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa


@dataclass(frozen=True)
class Review:
    """What a reviewer needs.

    Attributes:
        target: The name of the column of labels.
        classes: The cells to offer in a dropdown. For numbers there are none.
        is_labelled: Whether each row has a label.
        tag_columns: The columns that hold the labels, if each tag has one.
        content: The name of the column of text or pictures that a reviewer looks at, if there is one.
        predictions: Gives for each row its class, its number or its tags as a list, or None.
        ignores_labels: Whether the table's labels were not read, so that their columns are data like any other.
    """

    target: str
    classes: pa.Array
    is_labelled: np.ndarray
    tag_columns: Sequence[str] = ()
    content: str | None = None
    predictions: Callable[[], Sequence[list[Any] | None]] = list
    ignores_labels: bool = False
