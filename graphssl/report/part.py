"""What the page needs to know about a task."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd


class Tag(NamedTuple):
    """A tag on a card. `doubt` is "wrong", "missing" or empty."""

    name: str
    doubt: str = ""
    chance: str = ""


Remark = str | list[Tag]


class Group(NamedTuple):
    """Rows to show under a heading of their own."""

    heading: str
    rows: np.ndarray


class Part(ABC):
    """One task's part of the page. Its template extends `report.html`, and reads this object as `part`."""

    template: ClassVar[str]
    guess_advice: ClassVar[str]
    suspect_advice: ClassVar[str]

    def __init__(self, estimator: Any, acceptance: Any, is_predicted: np.ndarray) -> None:
        self.estimator, self.acceptance, self.is_predicted = estimator, acceptance, is_predicted

    @abstractmethod
    def guesses(self, rows: np.ndarray) -> list[Remark]:
        """What is predicted for each of these rows."""

    @abstractmethod
    def doubts(self, suspects: pd.DataFrame) -> list[Remark]:
        """What looks wrong in each of these labels."""

    def groups(self) -> list[Group]:
        """The rows that are unlike the labelled ones, the most typical or extreme first."""
        return []
