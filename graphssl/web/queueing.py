"""The requests for rows to label."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from graphssl.web.group import Requests, read_rows
from graphssl.web.view import View

if TYPE_CHECKING:
    from graphssl.web.desk import Desk

_QUEUED, _IN_GRID, _RECENT = 16, 24, 50
# The first suggestions are worth a short wait, but on a large table they take minutes.
_PATIENT_SECONDS, _MOST_ROWS_TO_WAIT = 6.0, 100_000
# How long a tab keeps its rows from the other tabs.
_HELD_SECONDS = 600


class Queueing(Requests):
    def __init__(self, desk: "Desk") -> None:
        super().__init__(desk)
        self._held: dict[str, tuple[float, np.ndarray]] = {}

    def next(
        self,
        tab: str,
        audit: bool,
        held: Sequence[int] = (),
        without: Sequence[int] = (),
        postponed: Sequence[int] = (),
        find: str | None = None,
    ) -> Any:
        """The next rows for a tab: those that it shows or is about to, and then those most worth labelling.

        `without` are decided in the tab but perhaps not yet here, and `postponed` rows of the audit come last.
        With `find`, the rows are those of a search for that class or tag.
        """
        desk = self._desk
        if not (audit or find or held or without) and len(desk.view().data.table) <= _MOST_ROWS_TO_WAIT:
            desk.live.wait(lambda: desk.suggestions.revision or desk.model.failure, _PATIENT_SECONDS)
        view = desk.view()
        is_open = view.data.is_hidden if audit else view.data.is_free
        is_open = is_open & view.data.for_table(np.ones(len(view.data.y), dtype=bool), False)
        is_open[read_rows(view, without)] = False
        if not audit:
            is_open[self._work.follower.skipped()] = False
        others = [rows for name, (until, rows) in self._held.items() if name != tab and until > time.monotonic()]
        late = np.concatenate([read_rows(view, postponed), *(rows[rows < len(is_open)] for rows in others)])
        suggested, kept = self._suggested(view, audit), read_rows(view, held)
        if find:
            suggested = view.snapshot.suggested_rows(_QUEUED + len(late), np.flatnonzero(~is_open), find=find)[0]
        wanted = np.concatenate([suggested, _shuffled(is_open, _QUEUED + len(late) + len(kept))])
        order = np.concatenate([kept, wanted[~np.isin(wanted, late)], late])
        rows = np.array(list(dict.fromkeys(order[is_open[order]].tolist()))[:_QUEUED], dtype=int)
        live = {name: each for name, each in self._held.items() if each[0] > time.monotonic()}
        self._held = live | {tab: (time.monotonic() + _HELD_SECONDS, rows)}
        why = "audit" if audit else "search" if find else None
        reasons = [why or ("suggested" if row in suggested else "random") for row in rows]
        cards = [card | {"why": each} for card, each in zip(view.cards(rows, in_full=True), reasons, strict=True)]
        return {"cards": cards, "is_last": len(rows) < _QUEUED}

    def likely(self, name: str, without: Sequence[int] = ()) -> Any:
        """A random sample of the rows that more likely than not have a class or a tag, filled up with the next surest.

        The surest rows alone would teach the model nothing, and would make it too sure of the others.
        """
        view = self._desk.view()
        is_wanted, confidence = view.is_guessed & view.having(name), view.confidence
        is_wanted[read_rows(view, without)] = False
        least = min(0.5, np.sort(confidence[is_wanted])[-_IN_GRID:].min(initial=1))
        rows = _shuffled(is_wanted & (confidence >= least), _IN_GRID)
        return {"cards": view.cards(rows[np.argsort(-confidence[rows], kind="stable")], in_full=True)}

    def search_status(self, find: str, recall: float) -> Any:
        """Whether a search can stop, and which of the latest rows that it listed were finds."""
        status = self._desk.view().snapshot.search_status(find, recall)
        name, entries = str(status.find), self._work.log.state().entries.values()
        checks = sorted((each for each in entries if each.why == "search"), key=lambda each: each.number)[-_RECENT:]
        recent = [name in each.label if isinstance(each.label, frozenset) else name == each.label for each in checks]
        return asdict(status) | {"find": name, "recent": recent}

    def _suggested(self, view: View, audit: bool) -> np.ndarray:
        found = self._desk.suggestions.value
        return found[1] if found and found[0].rows is view.snapshot.rows and not audit else np.empty(0, dtype=int)


def _shuffled(is_open: np.ndarray, count: int) -> np.ndarray:
    """Some of these rows, in an order that owes nothing to the table's."""
    rows = np.flatnonzero(is_open)
    return np.random.default_rng(0).choice(rows, min(count, len(rows)), replace=False)
