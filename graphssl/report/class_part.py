"""The page's part for classes."""

from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup
from matplotlib.colors import to_hex

from graphssl._utils.wording import counted
from graphssl.plots.pages import percent
from graphssl.plots.style import colors
from graphssl.report.classes import FEW_CLASSES
from graphssl.report.curve import Curve
from graphssl.report.part import NamedPart, Remark

_MOST_IN_LEGEND = 20


class ClassPart(NamedPart):
    guess_advice = "Each card ends with the predicted class and its probability."
    suspect_advice = "The rest of the data points to another class."

    def __init__(self, estimator: Any, acceptance: Any, is_predicted: np.ndarray) -> None:
        super().__init__(estimator, acceptance, is_predicted)
        self.colors = list(map(to_hex, colors(len(estimator.classes_))))
        self.curve, self.confusions = Curve.of(estimator, acceptance), estimator.confusions().to_numpy()
        self.n_tested = self.confusions.sum()
        self.n_audited = self.n_tested if self.table.is_audited else 0

    @property
    def n_wrong(self) -> tuple[float, float, float]:
        """The estimated number of wrong predictions, and its 90% interval, rounded outwards."""
        n_rows, (low, high) = self.is_predicted.sum(), self.estimator.error_interval_
        low, high = np.round([n_rows * low, n_rows * high], 6)
        return n_rows * self.estimator.error_estimate_, np.floor(low), np.ceil(high)

    @property
    def mistakes(self) -> list[tuple[int, int, int]] | None:
        """The commonest (given, predicted, count), or None if the classes are few enough to show the whole matrix."""
        if len(self.confusions) <= FEW_CLASSES:
            return None
        wrong = [(at, to, self.confusions[at, to]) for at, to in np.argwhere(self.confusions) if at != to]
        return sorted(wrong, key=lambda mistake: -mistake[2])[:FEW_CLASSES]

    @property
    def knows_costs(self) -> bool:
        """Whether the hidden labels are enough like the other rows that their costs allow the estimated error."""
        if self.has_accepted or self.n_audited:
            return True
        # An untested class may lose none of its rows, or all.
        costs, error = self.costs().fillna({"low": 0, "high": 1}), self.estimator._results.estimate
        lowest, highest = np.average(costs[["low", "high"]], axis=0, weights=costs["n_rows"])
        return not error.uncovered and lowest <= error.rate <= highest

    @property
    def legend(self) -> list[tuple[str, str]]:
        return list(zip(self.colors, self.names, strict=True)) if len(self.names) <= _MOST_IN_LEGEND else []

    def guesses(self, rows: np.ndarray) -> list[Remark]:
        chances = self.estimator.label_distributions_[rows].max(axis=1)
        return [
            Markup("<bdi>{}</bdi>, {}").format(self.names[code], percent(chance))
            for code, chance in zip(self.values[rows], chances, strict=True)
        ]

    def doubts(self, suspects: pd.DataFrame) -> list[Remark]:
        remark = Markup("Labelled <bdi>{}</bdi>, but looks like <bdi>{}</bdi>")
        name_of = dict(zip(self.task.names.tolist(), self.names, strict=True))
        pairs = zip(suspects["given"], suspects["predicted"], strict=True)
        return [remark.format(name_of[given], name_of[predicted]) for given, predicted in pairs]

    def groups(self) -> dict[str, np.ndarray]:
        groups = self.estimator.missing_classes().groupby("group")["row"]
        return {f"Group {number}: {counted(len(rows), 'row')}": rows.to_numpy() for number, rows in groups}

    def paint(self, rows: np.ndarray) -> list[tuple[str, str]]:
        """Each row's colour on the map, and what it stands for."""
        return [(self.colors[code], self.names[code]) for code in self.values[rows]]
