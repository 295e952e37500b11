"""A workbench as the page uses it: the stages that follow its labels, and the requests that it answers."""

import inspect
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np

from graphssl.report.thumbnails import as_jpeg
from graphssl.web.decisions import Decisions
from graphssl.web.exploring import Exploring
from graphssl.web.guesses import Guesses
from graphssl.web.judging import Judging
from graphssl.web.live import Live, Stage
from graphssl.web.queueing import Queueing
from graphssl.web.signing_off import SigningOff
from graphssl.web.view import View
from graphssl.workbench.bench import Workbench
from graphssl.workbench.likeness import Likeness
from graphssl.workbench.snapshot import Snapshot

_SUGGESTED = 80


class Desk:
    """Labels, predictions, suggestions and the map each follow the one before, in a thread of their own.

    A request names a public method of one of the groups in `_answers`, and its JSON object holds the arguments. Rows
    are positions in the table, and count only with the `edition` of the table that the page was shown.
    """

    def __init__(self, live: Live, work: Workbench, by: str | None) -> None:
        self.live, self.work, self.by = live, work, by
        self.exports: dict[int, Path] = {}
        self._changes, self._lock = 0, threading.Lock()
        self.labels: Stage[Snapshot] = Stage(live, self._reason_to_look, lambda _: work.snapshot(fit=False))
        self.skipped: Stage[np.ndarray] = Stage(live, self._reason_to_look, lambda _: work._skipped())
        self.predictions: Stage[Guesses | None] = Stage(live, lambda: self.labels.value, self._predict)
        self.suggestions: Stage[tuple[Snapshot, np.ndarray]] = Stage(live, self._to_suggest_from, self._suggest)
        self.map: Stage[Likeness] = Stage(live, self._to_lay_out, _laid_out)
        self._summary: tuple[Snapshot | None, dict[str, Any]] = None, {}
        groups = (group(self) for group in (Decisions, Queueing, Exploring, Judging, SigningOff))
        methods = (member for group in groups for member in inspect.getmembers(group, inspect.ismethod))
        self._answers = {name: method for name, method in methods if not name.startswith("_")}
        self.labels.value = work.snapshot(fit=False)
        for stage in self.labels, self.skipped, self.predictions, self.suggestions, self.map:
            stage.start()

    @property
    def is_busy(self) -> bool:
        return self.predictions.is_behind or self.suggestions.is_behind or self.map.is_behind

    def answer(self, name: str, body: dict[str, Any]) -> Any:
        try:
            method = self._answers[name]
            signature = inspect.signature(method)
            edition = {} if "edition" in signature.parameters else body.pop("edition", None)
            signature.bind(**body)
        except (KeyError, TypeError):
            raise ValueError("The page is out of date. Reload it.") from None
        if edition and edition != self.work.snapshot(fit=False).rows.edition:
            raise ValueError(f"{self.live.file} has changed.")
        return method(**body)

    def view(self) -> View:
        """The labels as they are now, with the latest predictions."""
        return self._view_of(self.work.snapshot(fit=False))

    def fitted(self) -> Snapshot:
        """The snapshot of the latest predictions."""
        if (guesses := self.view().guesses) is None:
            self.live.wait(lambda: not (self.labels.is_behind or self.predictions.is_behind), 60)
        return guesses.snapshot if guesses else self.work.snapshot()

    def follow(self) -> None:
        """Tell the stages that the log has changed."""
        with self._lock:
            self._changes += 1
        self.live.announce()

    def state(self) -> dict[str, Any]:
        """What every view needs. It waits for nothing."""
        assert self.labels.value is not None
        view, fitted = self._view_of(self.labels.value), self.predictions.value
        if (summary := self._summary)[0] is not view.snapshot:
            summary = self._summary = view.snapshot, _summary(view)
        return summary[1] | {
            "skipped": 0 if self.skipped.value is None else len(self.skipped.value),
            "has_model": view.guesses is not None,
            "modelled": fitted and fitted.snapshot.version,
            "estimate": view.guesses and view.guesses.estimate,
            "is_fitting": self.predictions.is_behind and view.data.can_learn,
            "has_map": self.map.value is view.snapshot.rows.likeness,
            "failure": self.labels.failure or self.predictions.failure,
            "revisions": {
                "predictions": self.labels.revision + self.predictions.revision,
                "model": self.predictions.revision,
                "suggestions": self.suggestions.revision,
            },
        }

    def picture(self, edition: str, row: int, at: int, side: int) -> bytes | None:
        """One of a row's pictures, drawn again, so that nothing else in its file reaches the browser."""
        assert self.labels.value is not None
        rows, n_rows = self.labels.value.rows, len(self.labels.value.data.table)
        paths = rows.cells.pictures(row) if edition == rows.edition and row < n_rows else []
        return as_jpeg(paths[at], side) if at < len(paths) else None

    def _view_of(self, snapshot: Snapshot) -> View:
        guesses = self.predictions.value
        return View(snapshot, guesses if guesses and guesses.suit(snapshot.data) else None)

    def _reason_to_look(self) -> tuple[int, int]:
        """Other processes may label too, and the table's file may be saved, so this changes every second."""
        return self._changes, int(time.monotonic())

    def _predict(self, snapshot: Snapshot) -> Guesses | None:
        if not snapshot.can_predict:
            return None
        guesses = Guesses(snapshot)
        self.work._curve.follow(snapshot)
        return guesses

    def _to_suggest_from(self) -> Snapshot | None:
        snapshot, guesses = self.labels.value, self.predictions.value
        if snapshot and not snapshot.can_predict:
            return snapshot
        return guesses.snapshot if guesses else None

    def _suggest(self, snapshot: Snapshot) -> tuple[Snapshot, np.ndarray]:
        return snapshot, snapshot.suggested_rows(_SUGGESTED, self.work._skipped())[0]

    def _to_lay_out(self) -> Likeness | None:
        """The first row to label is more urgent."""
        is_due = self.suggestions.revision or self.predictions.failure
        return self.labels.value.rows.likeness if self.labels.value and is_due else None


def _laid_out(likeness: Likeness) -> Likeness:
    _ = likeness.places
    return likeness


def _summary(view: View) -> dict[str, Any]:
    data = view.data
    return {
        "edition": view.snapshot.rows.edition,
        "version": view.snapshot.version,
        "target": ", ".join(data.target.titles),
        "task": data.task,
        "is_task_open": view.snapshot.rows.is_task_open and not data.given.any(),
        "needs": None if data.can_learn else data.target.enough,
        "rows": len(data.table),
        "labelled": int(data.given.sum()),
        "names": [{"name": name, "labels": count} for name, count in view.counts().items()],
        "audit": {"rows": int(data.audit.is_marked.sum()), "waiting": int(data.is_hidden.sum())},
    }
