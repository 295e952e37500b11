"""The page's part for numbers. Places in its charts run from 0 to 1."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import to_hex

from graphssl._utils.wording import counted
from graphssl.estimators.number_results import conformal_radius
from graphssl.plots.measures import amount
from graphssl.plots.style import NUMBER_COLORS, exact, gradient
from graphssl.report.number_axis import NumberAxis
from graphssl.report.part import Part, Remark

_BINS = 16
# An interval is listed as wide if it is this many times the usual one, on the scale of the model.
_WIDE = 1.25


class NumberPart(Part):
    """The hidden labels against their predictions, and the distributions of the labels and of the predictions."""

    gradient = gradient()
    guess_advice = "Each card ends with the prediction and its 90% interval."
    suspect_advice = "These lie far from what the other rows predict."

    def __init__(self, estimator: Any, acceptance: Any, is_predicted: np.ndarray) -> None:
        super().__init__(estimator, acceptance, is_predicted)
        self._frame, self._tested = estimator.to_frame(), estimator.held_out()
        self._is_labelled = self._frame["given"].notna().to_numpy()
        self.labels, self.predictions = (estimator.transduction_[rows] for rows in (self._is_labelled, is_predicted))
        self._scale = scale = estimator._results.scale
        self.axis = NumberAxis.of(scale, self.labels, self.predictions, self._tested["predicted"].to_numpy())
        self._radius = conformal_radius((scale(self._tested["given"]) - scale(self._tested["predicted"])).to_numpy())

    @property
    def error(self) -> list[str]:
        """The mean absolute error, and the ends of its 90% interval."""
        return [amount(value) for value in (self.estimator.error_estimate_, *self.estimator.error_interval_)]

    @property
    def band(self) -> list[tuple[float, float]]:
        """The outline of the 90% interval around the diagonal."""
        reach = min(1, self._radius / (self.axis.high - self.axis.low))
        return [(0, 0), (reach, 0), (1, 1 - reach), (1, 1), (1 - reach, 1), (0, reach)]

    @property
    def has_extremes(self) -> bool:
        return bool(np.isin(self.axis.place(self.estimator.transduction_), (0, 1)).any())

    def tested(self, suspects: pd.DataFrame) -> list[tuple[float, float, bool, str]]:
        """Each hidden label's place, that of its prediction, whether it is suspect, and both numbers in words."""
        table = self._tested
        places = (self.axis.place(table[name]) for name in ("given", "predicted"))
        return list(zip(*places, table["row"].isin(suspects["row"]), map(str, self.doubts(table)), strict=True))

    def histograms(self) -> tuple[list[tuple[float, float]], float]:
        """The heights of each bin's bars for the labels and for the predictions, and the share at the chart's top."""
        shares = np.column_stack(
            [
                np.histogram(self.axis.place(numbers), _BINS, (0, 1))[0] / max(len(numbers), 1)
                for numbers in (self.labels, self.predictions)
            ]
        )
        top = np.ceil(20 * shares.max()) / 20
        return list(map(tuple, shares / top)), top

    def guesses(self, rows: np.ndarray) -> list[Remark]:
        return [
            "{} ({} to {})".format(*(_rounded(number, high - low) for number in (predicted, low, high)))
            for predicted, low, high in self._frame.iloc[rows][["predicted", "low", "high"]].to_numpy()
        ]

    def doubts(self, suspects: pd.DataFrame) -> list[Remark]:
        return [
            f"Labelled {exact(given)}, but predicted {_rounded(predicted, self._usual_width(predicted))}"
            for given, predicted in zip(suspects["given"], suspects["predicted"], strict=True)
        ]

    def groups(self) -> dict[str, np.ndarray]:
        widths = (self._scale(self._frame["high"]) - self._scale(self._frame["low"])).to_numpy()
        wide = np.argsort(-widths, kind="stable")[: np.count_nonzero(widths > _WIDE * 2 * self._radius)]
        return {f"The widest, of {counted(len(wide), 'such row')}": wide}

    def paint(self, rows: np.ndarray) -> list[tuple[str, str]]:
        """Each row's colour on the map, and what it stands for."""
        numbers = self.estimator.transduction_[rows]
        texts = [
            exact(number) if is_given else _rounded(number, self._usual_width(number))
            for number, is_given in zip(numbers, self._is_labelled[rows], strict=True)
        ]
        return list(zip(map(to_hex, NUMBER_COLORS(self.axis.place(numbers))), texts, strict=True))

    def _usual_width(self, number: float) -> float:
        return float(np.ptp(self._scale.inverse(self._scale(np.array(number)) + self._radius * np.array([-1, 1]))))


def _rounded(number: float, width: float) -> str:
    """A number to the third digit of its interval's width, beyond which its digits mean nothing."""
    return exact(round(float(number), 2 - int(np.floor(np.log10(width)))) if width > 0 else number)
