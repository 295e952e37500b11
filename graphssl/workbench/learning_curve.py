"""How the estimated error has fallen with the labels, and whether more of them still help."""

import json
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from graphssl.workbench.label_log import LabelLog

_FACT = "estimate"
# A point is kept each time that the labels have grown by this factor.
_GROWTH = 1.15
_COMPARED_ROWS = 5000
# The share by which the error must fall while the labels double, and that of the predictions that must change.
_FALL, _CHANGE = 0.1, 0.01


class Point(NamedTuple):
    """The error with its interval at some number of labels, and the share of predictions changed since the last point."""

    labels: int
    error: float
    low: float
    high: float
    changed: float | None = None


class Outlook(NamedTuple):
    """`trend` compares the latest point with `earlier`, which had at most half as many labels."""

    trend: Literal["early", "falling", "flat", "settled"]
    earlier: Point | None
    changed: float | None


class LearningCurve:
    """The points that a log keeps. An estimate cannot be made again later, short of a fit for each."""

    def __init__(self, log: LabelLog) -> None:
        self._log = log
        self._compared: tuple[int, np.ndarray] | None = None

    def points(self, n_labels: int) -> list[Point]:
        """Those with at most so many labels. A point outdates earlier ones with as many labels or more."""
        points: list[Point] = []
        for point in (Point(*json.loads(fact)) for fact in self._log.facts(_FACT)):
            points = [*(each for each in points if each.labels < point.labels), point]
        return [point for point in points if point.labels <= n_labels]

    def follow(self, point: Point, predicted: np.ndarray) -> None:
        """Keep the point if the labels have grown enough. `predicted` has each row's class, tags or number."""
        predicted, points = predicted[:: 1 + len(predicted) // _COMPARED_ROWS].copy(), self.points(point.labels)
        is_due = not points or point.labels >= _GROWTH * points[-1].labels
        if is_due and self._compared and self._compared[0] < point.labels and len(self._compared[1]) == len(predicted):
            before = self._compared[1]
            is_changed = np.abs(predicted - before) > point.error / 2 if before.dtype == float else predicted != before
            point = point._replace(changed=float(np.mean(is_changed)))
        # Only looking at a table must leave no file.
        if is_due and self._log.version():
            self._log.keep(_FACT, json.dumps(point).encode())
        if is_due or self._compared is None:
            self._compared = point.labels, predicted


def outlook(points: Sequence[Point]) -> Outlook:
    """Whether more labels help. Predictions that no longer change are the rule of Bloodgood and Vijay-Shanker (2009)."""
    earlier = next((point for point in reversed(points) if 2 * point.labels <= points[-1].labels), None)
    changes = [point.changed for point in points if point.changed is not None]
    changed = changes[-1] if changes else None
    if earlier is None:
        return Outlook("early", None, changed)
    if len(changes) > 2 and max(changes[-3:]) < _CHANGE:
        return Outlook("settled", earlier, changed)
    return Outlook("falling" if points[-1].error < (1 - _FALL) * earlier.error else "flat", earlier, changed)
