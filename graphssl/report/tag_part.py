"""The page's part for tags. It has no map, since one colour cannot show a row's several tags."""

from typing import Any

import numpy as np
import pandas as pd

from graphssl.plots.pages import percent
from graphssl.report.part import NamedPart, Remark, Tag

_MOST_ON_A_CARD = 20


class TagPart(NamedPart):
    guess_advice = "Each card ends with the predicted tags and their probabilities."
    suspect_advice = "The rest of the data suggests the changes in colour. Your other tags are grey."

    def guesses(self, rows: np.ndarray) -> list[Remark]:
        return [
            [Tag(self.names[at], "", percent(chances[at])) for at in self._held(chances)[:_MOST_ON_A_CARD]]
            or "No tag is likely"
            for chances in self.estimator.label_distributions_[rows]
        ]

    def doubts(self, suspects: pd.DataFrame) -> list[Remark]:
        remarks: list[Remark] = []
        name_of = dict(zip(map(str, self.task.names), self.names, strict=True))
        for given, predicted in zip(*(map(self._read, suspects[name]) for name in ("given", "predicted")), strict=True):
            kinds = {"wrong": given - predicted, "missing": predicted - given, "": given & predicted}
            tags = [Tag(name_of[tag], doubt) for doubt, found in kinds.items() for tag in sorted(found)]
            remarks.append(tags[:_MOST_ON_A_CARD])
        return remarks

    def _held(self, chances: np.ndarray) -> np.ndarray:
        """The positions of a row's predicted tags, the likeliest first."""
        return np.argsort(-chances, kind="stable")[: np.count_nonzero(chances >= self.estimator.threshold_)]

    def _read(self, cell: Any) -> set[str]:
        """The tags in a cell that the task wrote."""
        tags = cell.split(self.task.form.separator) if isinstance(cell, str) else cell
        return set(map(str, tags)).intersection(map(str, self.task.names))
