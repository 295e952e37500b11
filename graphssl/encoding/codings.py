"""The base classes for encoding one column as features."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from enum import StrEnum
from typing import Any, Self

import numpy as np

from graphssl.encoding.cells import CellError, Cells
from graphssl.encoding.pretrained.model import PretrainedModel

# Squares of larger numbers overflow.
_LARGEST = np.float64(1e150)
_SAMPLED_FOR_MEDIAN = 20_000


class Kind(StrEnum):
    """The kinds of feature, in the order in which an encoder gives them."""

    NUMBER = "number"
    CATEGORY = "category"
    TIME = "time"
    CYCLE = "cycle"
    MISSING = "missing"
    WORDS = "words"
    SENTENCE = "sentence"
    IMAGE = "image"


BLOCK_KINDS = (Kind.WORDS, Kind.SENTENCE, Kind.IMAGE)
"""Features that mean something only as a whole vector, and so are never scaled one by one."""


class Coding(ABC):
    """The fitted encoding of one column.

    Attributes:
        use: What is done with the column, worded as the start of a sentence for the notes.
        model: The pretrained model that encodes the column, if there is one.
        is_narrow: Whether the column's type is float32 or narrower.
        rounding: The rounding error that float32 would cause, as a share of the column's range.
    """

    use: str
    model: PretrainedModel | None = None
    is_narrow = False
    rounding = 0.0

    @classmethod
    def restored(cls, **attributes: Any) -> Self:
        """A coding that is not fitted to a column, but given the attributes that `encode` reads."""
        coding = cls.__new__(cls)
        vars(coding).update(attributes)
        return coding

    @abstractmethod
    def features(self) -> list[tuple[str, Kind]]:
        """For each feature, the suffix that its name adds to the column's name, and its kind."""

    @abstractmethod
    def encode(self, cells: Cells) -> np.ndarray:
        """Finite values of shape (features, cells)."""

    @abstractmethod
    def is_empty(self, cells: Cells) -> np.ndarray:
        """Which cells hold no value."""


class Imputed(Coding):
    """A column that is read as numbers. Missing values are imputed with the median and marked by an indicator."""

    def __init__(self, medians: Sequence[float], is_gap: np.ndarray) -> None:
        """`medians` has a value for each feature, and `is_gap` one for each row."""
        self.medians = np.array(medians)
        self.n_gaps = int(np.count_nonzero(is_gap))
        self.gap_pattern = hashlib.sha256(np.packbits(is_gap).data).digest()
        self.marks_gaps = self.n_gaps > 0

    @abstractmethod
    def read(self, cells: Cells) -> np.ndarray:
        """Values of shape (features, cells), with NaN for gaps."""

    def value_features(self) -> list[tuple[str, Kind]]:
        return [("", Kind.NUMBER)]

    def features(self) -> list[tuple[str, Kind]]:
        return self.value_features() + [(":missing", Kind.MISSING)] * self.marks_gaps

    def encode(self, cells: Cells) -> np.ndarray:
        values = self.read(cells)
        check_size(values)
        is_gap = np.isnan(values)
        if is_gap.any():
            values = np.where(is_gap, self.medians[:, None], values)
        return np.vstack([values, is_gap.any(axis=0)]) if self.marks_gaps else values

    def is_empty(self, cells: Cells) -> np.ndarray:
        return np.isnan(self.read(cells)).all(axis=0)


def median(values: np.ndarray) -> float:
    """The median of the values that are not NaN, or zero if there are none. If none is NaN, a sample is used."""
    present = values[~np.isnan(values)]
    if len(present) == len(values):
        present = present[:: 1 + len(present) // _SAMPLED_FOR_MEDIAN]
    return float(np.median(present)) if len(present) else 0.0


def check_size(values: np.ndarray, largest: np.floating = _LARGEST) -> None:
    """Refuse values that are infinite or so large that they would overflow. Their shape is (features, cells)."""
    if (is_huge := np.abs(values) > largest).any():
        row = np.argmax(is_huge.any(axis=0))
        size = "infinite" if np.isinf(values[:, row]).any() else "too large"
        raise CellError(row, f"is {size}. Correct or empty it.")
