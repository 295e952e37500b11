"""The page's part for classes."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import to_hex

from graphssl._utils.wording import counted
from graphssl.plots.style import colors
from graphssl.report.classes import ClassTable, Confusions, class_title
from graphssl.report.curve import Curve
from graphssl.report.part import Group, Part, Remark


class ClassPart(Part):
    template = "classes.html"
    verdicts = ("Audited error", "Estimated error", "The error cannot", "No row has a label")
    guess_advice = "Each card ends with the predicted class and its probability."
    suspect_advice = "The rest of the data points to another class."

    def __init__(self, estimator: Any, acceptance: Any) -> None:
        super().__init__(estimator, acceptance)
        self.colors = list(map(to_hex, colors(len(estimator.classes_))))
        self.table, self.confusions = ClassTable.of(estimator), Confusions.of(estimator)
        self.curve = Curve.of(estimator, acceptance)

    def guesses(self, rows: np.ndarray) -> list[Remark]:
        classes, confidence = self.estimator.transduction_[rows], self.estimator.label_distributions_[rows].max(axis=1)
        return [f"{class_title(label)}, {most:.0%}" for label, most in zip(classes, confidence, strict=True)]

    def doubts(self, suspects: pd.DataFrame) -> list[Remark]:
        return [
            f"Labelled {class_title(given)}, but looks like {class_title(predicted)}"
            for given, predicted in zip(suspects["given"], suspects["predicted"], strict=True)
        ]

    def groups(self) -> list[Group]:
        return [
            Group(f"Group {number}: {counted(len(rows), 'row')}", rows.to_numpy())
            for number, rows in self.estimator.missing_classes().groupby("group")["row"]
        ]

    def paint(self, rows: np.ndarray) -> list[tuple[str, str]]:
        """Each row's colour on the map, and what it stands for."""
        color_of = dict(zip(self.estimator.classes_.tolist(), self.colors, strict=True))
        return [(color_of[label], class_title(label)) for label in self.estimator.transduction_[rows].tolist()]
