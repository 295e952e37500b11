"""How the estimated error has fallen with the labels, and whether more of them still help."""

import copy
import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

import numpy as np

from graphssl.workbench.label_log import LabelLog
from graphssl.workbench.snapshot import Snapshot

_FACT = "estimate"
# A point is kept each time that the labels have grown by this factor.
_GROWTH = 1.15
_COMPARED_ROWS = 5000
# With fewer labels the estimates say nothing, and on more rows the two further fits would take minutes.
_FEWEST_TO_HALVE, _MOST_ROWS_TO_HALVE = 40, 100_000
# The share by which the error must fall while the labels double, and that of the predictions that must change.
_FALL, _CHANGE = 0.1, 0.01


class Point(NamedTuple):
    """The error and its interval at some number of labels. `changed` is the share of predictions since the last."""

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
    """The points that a log keeps, since making an estimate again takes a fit."""

    def __init__(self, log: LabelLog) -> None:
        self._log = log
        self._halved: list[Point] = []
        self._compared: tuple[int, np.ndarray] | None = None

    def points(self, snapshot: Snapshot) -> list[Point]:
        """Those up to this snapshot's number of labels. A point outdates earlier ones with as many labels or more."""
        points = sorted(self._halved)
        for point in (Point(*json.loads(fact)) for fact in self._log.facts(_FACT)):
            points = [*(each for each in points if each.labels < point.labels), point]
        return [point for point in points if point.labels <= _n_labels(snapshot)] if snapshot.can_predict else []

    def start(self, snapshot: Snapshot) -> None:
        """If the curve starts at many labels, add points for a random half and quarter of them."""
        data, points = snapshot.data, self.points(snapshot)
        first = points[0].labels if points else _n_labels(snapshot)
        if self._halved or first < _FEWEST_TO_HALVE or len(data.y) > _MOST_ROWS_TO_HALVE:
            return
        given = np.random.default_rng(0).permutation(snapshot.model._results.model.samples.labeled)
        for count in first // 2, first // 4:
            y = np.where(np.isin(np.arange(len(data.y)), given[:count]), data.y, np.array(None))
            with suppress(ValueError):
                error = copy.copy(snapshot.model).update(y, audit=[])._results.error
                self._halved += [] if np.isnan(error[0]) else [Point(count, *map(float, error))]

    def follow(self, snapshot: Snapshot) -> None:
        """Keep the snapshot's point if the labels have grown enough."""
        results, points = snapshot.model._results, self.points(snapshot)
        point = present_point(snapshot)
        if point is None or (points and self._compared and point.labels < _GROWTH * points[-1].labels):
            return
        task = results.labels.task
        predicted = task.cells(results.predicted[:: 1 + len(results.predicted) // _COMPARED_ROWS])
        n_before, before = self._compared or (point.labels, predicted)
        if n_before < point.labels and len(before) == len(predicted):
            is_changed = abs(predicted - before) > point.error / 2 if task.name == "numbers" else predicted != before
            point = point._replace(changed=float(np.mean(is_changed)))
        # Only looking at a table must leave no file.
        if snapshot.version and not (points and points[-1].labels == point.labels):
            self._log.keep(_FACT, json.dumps(point).encode())
        self._compared = point.labels, predicted


def present_point(snapshot: Snapshot) -> Point | None:
    """None if the error cannot be estimated."""
    error, low, high = map(float, snapshot.model._results.error)
    return None if np.isnan(error) else Point(_n_labels(snapshot), error, low, high)


def _n_labels(snapshot: Snapshot) -> int:
    """The labels that the model learns from."""
    return len(snapshot.model._results.model.samples.labeled)


def outlook(points: Sequence[Point]) -> Outlook:
    """Whether more labels help. Predictions that no longer change cannot get better."""
    earlier = next((point for point in reversed(points) if 2 * point.labels <= points[-1].labels), None)
    changes = [point.changed for point in points if point.changed is not None]
    changed = changes[-1] if changes else None
    if earlier is None:
        return Outlook("early", None, changed)
    if len(changes) > 2 and max(changes[-3:]) < _CHANGE:
        return Outlook("settled", earlier, changed)
    return Outlook("falling" if points[-1].error < (1 - _FALL) * earlier.error else "flat", earlier, changed)
