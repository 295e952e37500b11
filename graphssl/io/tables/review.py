"""What a workbook needs to know to be laid out for a review."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa


@dataclass(frozen=True)
class Review:
    """What a reviewer needs.

    Attributes:
        target: The name of the column of labels.
        classes: The cells to offer in a dropdown. For numbers there are none.
        is_labelled: Whether each row has a label.
    """

    target: str
    classes: pa.Array
    is_labelled: np.ndarray
