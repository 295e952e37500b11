"""The requests that write to the log. Each is on disk when it is answered."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from graphssl._utils.notes import Option
from graphssl._utils.wording import counted
from graphssl.review.positions import read_positions
from graphssl.web.group import Requests

if TYPE_CHECKING:
    from graphssl.web.desk import Desk

_REASONS = ("suggested", "random", "chosen", "grid", "selected", "suspect", "contradiction", "audit")
_REMEMBERED = 1000


class Decisions(Requests):
    """The page sends a decision until it gets an answer, so one whose `key` was seen is not saved again."""

    def __init__(self, desk: "Desk") -> None:
        super().__init__(desk)
        self._events: dict[str, int | None] = {}
        self._lock = threading.Lock()

    def label(self, key: str, edition: str, rows: list[int], labels: list[Any], why: str, ids: Any = None) -> Any:
        """Give the rows a label each, or all the same one."""
        if why not in _REASONS or not isinstance(labels, list) or len(labels) not in (1, len(rows)):
            raise ValueError("A request to label needs a known reason, and a label for all rows or for each.")

        def save() -> int:
            found, snapshot = self._ids(edition, rows, ids), self._desk.labels.value
            if snapshot and snapshot.data.read_as:
                # The page has shown its task, so the labels need not be searched for signs of one.
                self._work.set_task(self._work.snapshot(fit=False).data.task)
            each = labels * len(found) if len(labels) == 1 else labels
            return self._work.label(dict(zip(found, each, strict=True)), by=self._desk.by, why=why)

        return self._once(key, save)

    def skip(self, key: str, edition: str, rows: list[int], ids: Any = None, skipped: bool = True) -> Any:
        return self._once(key, lambda: self._work.skip(self._ids(edition, rows, ids), skipped=bool(skipped)))

    def rename(self, old: str, new: str) -> Any:
        return self._once(None, lambda: self._work.rename(old, new, by=self._desk.by))

    def task(self, task: str) -> Any:
        return self._once(None, lambda: self._work.set_task(task))

    def undo(self, edition: str, event: int | None = None, key: str | None = None) -> Any:
        """Take back an event, or else the user's last one. Either is the same in every `edition`."""
        by = self._desk.by
        action = self._work.log.state().to_undo(by, event)
        if action is None:
            return {"words": "There is nothing to undo"}
        self._once(key, lambda: self._work.undo(by=by, event=action.number))
        if action.kind == "rename":
            return {"words": f"Undone: the renaming of “{action.old}”"}
        return {
            "words": f"Undone: {counted(len(action.entries), 'label')} from {action.time.astimezone():%d %b, %H:%M}"
        }

    def _once(self, key: str | None, save: Callable[[], Any]) -> dict[str, int | None]:
        with self._lock:
            event = self._events[key] if key in self._events else save()
            if key is not None:
                self._events[key] = event
            if len(self._events) > _REMEMBERED:
                del self._events[next(iter(self._events))]
        self._desk.follow()
        return {"event": event}

    def _ids(self, edition: str, rows: list[int], ids: Any) -> list[Any]:
        """The workbench's ids of these rows. If the table has changed since, only a column of ids can tell them."""
        table = self._work._rows_to_label()
        if edition == table.edition:
            return table.ids.index[read_positions("rows", rows, len(table.ids.index))].tolist()
        if ids and table.has_ids:
            return list(ids)
        raise ValueError(
            f"{self._desk.live.file} has changed since the rows were shown. With a column of ids ({Option('id')}), "
            "single labels follow their rows."
        )
