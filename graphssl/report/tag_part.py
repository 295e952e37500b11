"""The page's part for tags. It has no map, since one colour cannot show a row's several tags."""

import re
from typing import Any

import numpy as np
import pandas as pd

from graphssl.plots.names import short_names
from graphssl.plots.pages import percent
from graphssl.report.classes import ClassTable
from graphssl.report.costs import Cost, of_accepted, of_predicted
from graphssl.report.part import Part, Remark, Tag
from graphssl.tasks.tag_cells import TAG_SEPARATORS

_MOST_ON_A_CARD = 20


class TagPart(Part):
    template = "tags.html"
    guess_advice = "Each card ends with the predicted tags and their probabilities."
    suspect_advice = "The rest of the data suggests the changes in colour. Your other tags are grey."

    def __init__(self, estimator: Any, acceptance: Any, is_predicted: np.ndarray) -> None:
        super().__init__(estimator, acceptance, is_predicted)
        self.table, self._tags = ClassTable.of(estimator), list(map(str, estimator.classes_))
        self.names = short_names(self._tags)

    @property
    def costs(self) -> list[Cost]:
        if self.acceptance is not None and self.acceptance.accepted.any():
            return of_accepted(self.acceptance.by_class)
        is_held = self.estimator.label_distributions_[self.is_predicted] >= self.estimator.threshold_
        return of_predicted(self.table.figures, is_held.sum(axis=0))

    def guesses(self, rows: np.ndarray) -> list[Remark]:
        return [
            [Tag(self.names[at], "", percent(chances[at])) for at in self._held(chances)[:_MOST_ON_A_CARD]]
            or "No tag is likely"
            for chances in self.estimator.label_distributions_[rows]
        ]

    def doubts(self, suspects: pd.DataFrame) -> list[Remark]:
        remarks: list[Remark] = []
        name_of = dict(zip(self._tags, self.names, strict=True))
        for given, predicted in zip(*(map(self._read, suspects[name]) for name in ("given", "predicted")), strict=True):
            kinds = {"wrong": given - predicted, "missing": predicted - given, "": given & predicted}
            tags = [Tag(name_of[tag], doubt) for doubt, found in kinds.items() for tag in sorted(found)]
            remarks.append(tags[:_MOST_ON_A_CARD])
        return remarks

    def _held(self, chances: np.ndarray) -> np.ndarray:
        """The positions of a row's predicted tags, the likeliest first."""
        return np.argsort(-chances, kind="stable")[: np.count_nonzero(chances >= self.estimator.threshold_)]

    def _read(self, cell: Any) -> set[str]:
        """The tags in a list, a set or a text. The text's separator is one of those that no tag holds."""
        if isinstance(cell, str):
            names = "".join(self._tags)
            cell = re.split("|".join(re.escape(sign) for sign in TAG_SEPARATORS if sign not in names) or "$", cell)
        return set(map(str, cell)).intersection(self._tags)
