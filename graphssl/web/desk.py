"""A workbench as the page uses it: the stages that follow its labels, and the requests that it answers."""

import gc
import inspect
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from graphssl.report.thumbnails import as_jpeg
from graphssl.web.decisions import Decisions
from graphssl.web.exploring import Exploring
from graphssl.web.guesses import Guesses, are_comparable
from graphssl.web.judging import Judging
from graphssl.web.live import Live, Stage
from graphssl.web.queueing import Queueing
from graphssl.web.signing_off import SigningOff
from graphssl.web.sourcing import Sourcing
from graphssl.web.view import View
from graphssl.workbench.bench import Workbench
from graphssl.workbench.learning_curve import LearningCurve
from graphssl.workbench.likeness import Likeness
from graphssl.workbench.rows import Rows
from graphssl.workbench.snapshot import Snapshot

# Suggestions come as a batch of rows that are unlike each other, so a few decisions do not outdate them.
_SUGGESTED, _DECISIONS_A_BATCH = 80, 3
_LONGEST_NAME = 60


class Desk:
    """The labels, the model, its guesses, the suggestions and the map are each kept up to date by a thread.

    A request names a public method of one of the groups in `_answers`, and its JSON object holds the arguments. Rows
    are positions in the table, and count only with the `edition` of the table that the page was shown. A request is
    `by` the person that it names, or else by the one who started the server.
    """

    def __init__(self, live: Live, work: Workbench, by: str | None) -> None:
        self.live, self.work, self.by, self.curve = live, work, by, LearningCurve(work.log)
        self.exports: dict[int, Path] = {}
        self._changes, self._lock = 0, threading.Lock()
        self.labels: Stage[Snapshot] = Stage(live, self._reason_to_look, lambda _: work.snapshot(fit=False))
        self.skipped: Stage[np.ndarray] = Stage(live, self._reason_to_look, lambda _: work.follower.skipped())
        self.model: Stage[Snapshot | None] = Stage(live, self._to_fit, self._fit)
        self.guesses: Stage[Guesses] = Stage(live, self._to_guess_from, lambda pair: Guesses(*pair))
        self.suggestions: Stage[tuple[Snapshot, np.ndarray]] = Stage(live, self._to_suggest_from, self._suggest)
        self.map: Stage[Likeness] = Stage(live, self._to_lay_out, _laid_out)
        self._summary: tuple[Snapshot | None, dict[str, Any]] = None, {}
        groups = (group(self) for group in (Decisions, Queueing, Exploring, Judging, Sourcing, SigningOff))
        methods = (member for group in groups for member in inspect.getmembers(group, inspect.ismethod))
        self._answers: dict[str, Any] = {name: method for name, method in methods if not name.startswith("_")}
        self.labels.value = work.snapshot(fit=False)
        for stage in self.labels, self.skipped, self.model, self.guesses, self.suggestions, self.map:
            stage.start()

    @property
    def is_busy(self) -> bool:
        return self.model.is_behind or self.suggestions.is_behind or self.map.is_behind

    def answer(self, name: str, body: dict[str, Any]) -> Any:
        edition, by = body.pop("edition", None), body.pop("by", None)
        if by not in (None, self.by) and not (isinstance(by, str) and len(by) <= _LONGEST_NAME and by.encode().strip()):
            raise ValueError(f"A labeller's name must have 1 to {_LONGEST_NAME} characters.")
        shared = {"edition": edition, "by": by or self.by}
        try:
            method = self._answers[name]
            signature = inspect.signature(method)
            body |= {key: value for key, value in shared.items() if key in signature.parameters}
            signature.bind(**body)
        except (KeyError, TypeError):
            raise ValueError("The page is out of date. Reload it.") from None
        if not method.__self__.checks_edition and edition not in (None, self.view().snapshot.rows.edition):
            raise ValueError(f"{self.live.file} has changed.")
        return method(**body)

    def view(self) -> View:
        """The labels as they are now, with the latest predictions."""
        return self._view_of(self.work.snapshot(fit=False))

    def fitted(self) -> Snapshot:
        """The snapshot of the latest predictions."""
        guesses = self.view().guesses
        return guesses.snapshot if guesses else self.work.snapshot()

    def likeness(self, rows: Rows) -> Likeness | None:
        """That of these rows, once its graph and map are ready."""
        return rows.likeness if self.map.value is rows.likeness else None

    def follow(self) -> None:
        """Tell the stages that the log has changed."""
        with self._lock:
            self._changes += 1
        self.live.announce(is_news=False)

    def state(self) -> dict[str, Any]:
        """What every view needs. It waits for nothing."""
        assert self.labels.value is not None
        view = self._view_of(self.labels.value)
        if (summary := self._summary)[0] is not view.snapshot:
            summary = self._summary = view.snapshot, _summary(view)
        return summary[1] | {
            "by": self.by,
            "skipped": 0 if self.skipped.value is None else len(self.skipped.value),
            "has_model": view.guesses is not None,
            "guessed": view.guesses and view.guesses.version,
            "modelled": view.guesses and view.guesses.snapshot.version,
            "estimate": view.guesses and view.guesses.estimate,
            "is_fitting": self.model.input is not view.snapshot and view.data.can_learn,
            "has_map": self.likeness(view.snapshot.rows) is not None,
            "failure": self.labels.failure or self.model.failure or self.guesses.failure,
            "revisions": {
                "predictions": self.labels.revision + self.guesses.revision,
                "model": view.guesses and _basis(view.guesses.snapshot),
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
        guesses = self.guesses.value
        return View(snapshot, guesses if guesses and guesses.suit(snapshot.data) else None)

    def _reason_to_look(self) -> tuple[int, int]:
        """Other processes may label too, and the table's file may be saved, so this changes every second."""
        return self._changes, int(time.monotonic())

    def _to_fit(self) -> Snapshot | None:
        """The guesses go first, since they take a moment unless a fit competes with them."""
        return None if self.guesses.is_behind else self.labels.value

    def _fit(self, snapshot: Snapshot) -> Snapshot | None:
        # Old models hold cycles, and each thread's allocator would keep the memory that they free.
        gc.collect()
        pa.system_memory_pool().release_unused()
        if not snapshot.can_predict:
            return None
        # This does the work that all later guesses share.
        Guesses(snapshot, snapshot)
        # A log that cannot be written shows with the next label.
        with suppress(OSError):
            self.curve.follow(snapshot)
        return snapshot

    def _to_guess_from(self) -> tuple[Snapshot, Snapshot] | None:
        fitted, latest = self.model.value, self.labels.value
        return (fitted, latest) if fitted and latest and are_comparable(fitted.data, latest.data) else None

    def _to_suggest_from(self) -> tuple[Snapshot, int] | None:
        """The snapshot, and how many rows were decided by then."""
        latest, skipped = self.labels.value, self.skipped.value
        snapshot = self.model.value if latest and latest.can_predict else latest
        if snapshot is None or skipped is None:
            return None
        n_decided = int(snapshot.data.is_learned_from.sum()) + len(skipped)
        before, n_before = self.suggestions.input or (None, 0)
        is_alike = before and before.can_predict and are_comparable(before.data, snapshot.data)
        is_alike = is_alike and before and before.source_names == snapshot.source_names
        return None if is_alike and abs(n_decided - n_before) < _DECISIONS_A_BATCH else (snapshot, n_decided)

    def _suggest(self, source: tuple[Snapshot, int]) -> tuple[Snapshot, np.ndarray]:
        return source[0], source[0].suggested_rows(_SUGGESTED, self.work.follower.skipped())[0]

    def _to_lay_out(self) -> Likeness | None:
        """The first row to label is more urgent."""
        is_due = self.suggestions.revision or self.model.failure
        return self.labels.value.rows.likeness if self.labels.value and is_due else None


def _laid_out(likeness: Likeness) -> Likeness:
    _ = likeness.places
    return likeness


def _basis(snapshot: Snapshot) -> str:
    """What tells two models apart. A rule or an audit leaves the `version` as it is."""
    return str(hash((snapshot.version, snapshot.data.audit.is_marked.sum(), *snapshot.source_names)))


def _summary(view: View) -> dict[str, Any]:
    data = view.data
    return {
        "edition": view.snapshot.rows.edition,
        "version": view.snapshot.version,
        "target": ", ".join(data.target.titles),
        "task": data.task,
        "decimal": data.target.decimal or data.table.decimal,
        "has_text": data.encoded.encode_names is not None,
        "sign": data.target.sign,
        "is_task_open": view.snapshot.rows.is_task_open and not (data.given.any() or data.votes),
        "needs": None if data.can_learn else data.target.enough,
        "rows": len(data.table),
        "labelled": int(data.given.sum()),
        "sources": len(view.snapshot.source_names),
        "names": [{"name": name, "labels": count} for name, count in view.counts().items()],
        "audit": {"rows": int(data.audit.is_marked.sum()), "waiting": int(data.is_hidden.sum())},
    }
