"""What the page needs to know about a task."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from graphssl.plots.names import short_names
from graphssl.report.classes import ClassTable


class Tag(NamedTuple):
    """A tag on a card. `doubt` is "wrong", "missing" or empty."""

    name: str
    doubt: str = ""
    chance: str = ""


Remark = str | list[Tag]


class Part(ABC):
    """One task's part of the page. Its template has the task's name, and reads this object as `part`."""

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

    def groups(self) -> dict[str, np.ndarray]:
        """The rows that are unlike the labelled ones, under their headings, the most typical or extreme first."""
        return {}


class NamedPart(Part):
    """What classes and tags share. `values` has each row's class code, or its tag indicators."""

    def __init__(self, estimator: Any, acceptance: Any, is_predicted: np.ndarray) -> None:
        super().__init__(estimator, acceptance, is_predicted)
        self.table, self.names = ClassTable(estimator), short_names(estimator.classes_)
        self.task, self.values = estimator._results.labels.task, estimator._results.values

    @property
    def has_accepted(self) -> bool:
        return self.acceptance is not None and self.acceptance.accepted.any()

    def costs(self) -> pd.DataFrame:
        """What the wrong rows cost each class or tag, among the accepted rows or else among all predicted ones.

        The one at position `code` is given to `n_rows` rows, and loses `lost` of its own, which is `share` of them.
        `low` and `high` are the share's 90% interval. A figure that is not known is NaN.
        """
        if self.has_accepted:
            costs = self.acceptance.by_class[["accepted", "lost", "lost_share"]]
            costs = costs.set_axis(["n_rows", "lost", "share"], axis=1).assign(low=np.nan, high=np.nan)
        else:
            quality = self.table.figures
            costs = 1 - quality[["recall", "recall_high", "recall_low"]].set_axis(["share", "low", "high"], axis=1)
            costs["n_rows"] = list(self.task.counts(self.values[self.is_predicted]).values())
            # Hidden labels are no random sample, so the counts from them would not add up to the estimated error.
            lost = costs["n_rows"].sum() * quality["share"] * costs["share"]
            costs["lost"] = lost if self.table.is_audited else np.nan
        # A share of one or two tested rows is mostly noise, so the low end of its interval counts first.
        return costs.assign(code=range(len(costs))).sort_values(["low", "share"], ascending=False)
