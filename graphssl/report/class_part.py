"""The page's part for classes."""

from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.colors import to_hex

from graphssl._utils.wording import counted
from graphssl.plots.names import short_names
from graphssl.plots.pages import percent
from graphssl.plots.style import colors
from graphssl.report.classes import ClassTable, Confusions
from graphssl.report.costs import Cost, account_for, of_accepted, of_predicted
from graphssl.report.curve import Curve
from graphssl.report.part import Group, Part, Remark

_MOST_IN_LEGEND = 20


class ClassPart(Part):
    template = "classes.html"
    guess_advice = "Each card ends with the predicted class and its probability."
    suspect_advice = "The rest of the data points to another class."

    def __init__(self, estimator: Any, acceptance: Any, is_predicted: np.ndarray) -> None:
        super().__init__(estimator, acceptance, is_predicted)
        self.colors = list(map(to_hex, colors(len(estimator.classes_))))
        self.table, self.confusions = ClassTable.of(estimator), Confusions.of(estimator)
        self.names, self.curve = short_names(estimator.classes_), Curve.of(estimator, acceptance)
        self.is_tested = bool(self.confusions.n_tested)
        self.n_audited = self.confusions.n_tested if self.table.figures["source"].iloc[0] == "audit" else 0
        self._code_of = {label: code for code, label in enumerate(estimator.classes_.tolist())}

    @property
    def n_wrong(self) -> tuple[float, float, float]:
        """The estimated number of wrong predictions, and its 90% interval, rounded outwards."""
        n_rows, (low, high) = self.is_predicted.sum(), self.estimator.error_interval_
        low, high = np.round([n_rows * low, n_rows * high], 6)
        return n_rows * self.estimator.error_estimate_, np.floor(low), np.ceil(high)

    @property
    def costs(self) -> list[Cost]:
        """Empty if the hidden labels are so unlike the other rows that they say nothing about those."""
        if self.acceptance is not None and self.acceptance.accepted.any():
            return of_accepted(self.acceptance.by_class)
        counts = np.bincount(self._codes(self.estimator.transduction_[self.is_predicted]), minlength=len(self.names))
        costs = of_predicted(self.table.figures, counts)
        error = self.estimator._results.estimate
        return costs if self.n_audited or (not error.uncovered and account_for(costs, error.rate)) else []

    @property
    def legend(self) -> list[tuple[str, str]]:
        return list(zip(self.colors, self.names, strict=True)) if len(self.names) <= _MOST_IN_LEGEND else []

    def guesses(self, rows: np.ndarray) -> list[Remark]:
        codes, chances = self._codes(self.estimator.transduction_[rows]), self.estimator.label_distributions_[rows]
        return [
            Markup("<bdi>{}</bdi>, {}").format(self.names[code], percent(chance))
            for code, chance in zip(codes, chances.max(axis=1), strict=True)
        ]

    def doubts(self, suspects: pd.DataFrame) -> list[Remark]:
        remark = Markup("Labelled <bdi>{}</bdi>, but looks like <bdi>{}</bdi>")
        pairs = zip(self._codes(suspects["given"]), self._codes(suspects["predicted"]), strict=True)
        return [remark.format(self.names[given], self.names[predicted]) for given, predicted in pairs]

    def groups(self) -> list[Group]:
        return [
            Group(f"Group {number}: {counted(len(rows), 'row')}", rows.to_numpy())
            for number, rows in self.estimator.missing_classes().groupby("group")["row"]
        ]

    def paint(self, rows: np.ndarray) -> list[tuple[str, str]]:
        """Each row's colour on the map, and what it stands for."""
        return [(self.colors[code], self.names[code]) for code in self._codes(self.estimator.transduction_[rows])]

    def _codes(self, labels: Any) -> np.ndarray:
        return np.array([self._code_of[label] for label in labels.tolist()], dtype=int)
