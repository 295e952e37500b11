"""The requests that write to the log. Each is on disk when it is answered."""

from typing import Any

import numpy as np

from graphssl._utils.notes import Option
from graphssl._utils.wording import counted
from graphssl.review.positions import read_positions
from graphssl.web.group import Requests
from graphssl.web.judging import REVIEWED
from graphssl.workbench.labellers import DISAGREEMENT

_REASONS = ("suggested", "search", "random", "chosen", "grid", "selected", "audit", *REVIEWED)


class Decisions(Requests):
    """The page sends a decision until it gets an answer, perhaps after a restart, so each may be repeated unharmed.

    A decision has the `edition` of the table in which its rows were shown, and is checked against that.
    """

    checks_edition = True

    def label(
        self, key: str, by: str | None, edition: str, rows: list[int], labels: list[Any], why: str, ids: Any = None
    ) -> Any:
        """Give the rows a label each, or all the same one."""
        if why not in _REASONS or not isinstance(labels, list) or len(labels) not in (1, len(rows)):
            raise ValueError("A request to label needs a known reason, and a label for all rows or for each.")
        if event := self._work.log.number_of(key):
            return self._saved(event)
        table = self._work.follower.present_table()
        found = self._positions(edition, rows, ids)
        # The audit may have drawn a row, or another tab may have labelled it, since it was shown with its prediction.
        is_taken = table.is_audited[found] & (why not in ("audit", DISAGREEMENT))
        if why == "grid" and len(found) > 1:
            is_taken |= self._desk.view().data.given[found]
        taken = f"{counted(is_taken.sum(), 'row')} that joined the audit or got a label in the meantime"
        if is_taken.all():
            raise ValueError(f"It was for {taken}.")
        # The page has shown its task, so the labels need not be searched for signs of one.
        table.settle_task(self._work.log)
        each = zip(table.ids.index[found], labels * len(found) if len(labels) == 1 else labels, is_taken, strict=True)
        event = self._work.label({id: label for id, label, out in each if not out}, by=by, why=why, key=key)
        if is_taken.any():
            self._desk.live.notify(f"Left out {taken}.")
        return self._saved(event)

    def skip(self, edition: str, rows: list[int], ids: Any = None, skipped: bool = True, key: Any = None) -> Any:
        index = self._work.follower.present_table().ids.index
        self._work.skip(index[self._positions(edition, rows, ids)], skipped=bool(skipped))
        return self._saved()

    def undo(self, event: int, key: Any = None) -> Any:
        self._work.undo(event=int(event))
        return self._saved()

    def last_decision(self, by: str | None) -> Any:
        """The user's last event that is in force, in words."""
        if (action := self._work.log.state().to_undo(by, None)) is None:
            return {"event": None, "words": "There is nothing to undo"}
        what = f"the renaming of “{action.old}”" if action.kind == "rename" else counted(len(action.entries), "label")
        return {"event": action.number, "words": f"{what} from {action.time.astimezone():%d %b at %H:%M}"}

    def rename(self, by: str | None, old: str, new: str) -> Any:
        return self._saved(self._work.rename(old, new, by=by))

    def rule(self, by: str | None, query: str, label: Any, is_kept: bool, key: Any = None) -> Any:
        """Add a rule or remove it, unless that is done."""
        name = self._desk.view().rule_name(query, label)
        if is_kept and name not in self._work.rules().index:
            self._work.add_rule(query, label, by=by)
        elif not is_kept and name in self._work.rules().index:
            self._work.remove_rule(name)
        return self._saved()

    def task(self, task: str) -> Any:
        self._work.set_task(task)
        return self._saved()

    def _saved(self, event: int | None = None) -> dict[str, int | None]:
        self._desk.follow()
        return {"event": event}

    def _positions(self, edition: str, rows: list[int], ids: Any) -> np.ndarray:
        """Where these rows are now. If the table has changed since, only a column of ids can tell."""
        table = self._work.follower.table.rows
        if edition == table.edition:
            return read_positions("rows", rows, len(table.ids.index))
        if ids and table.has_ids:
            return table.ids.positions(ids)
        raise ValueError(
            f"{self._desk.live.file} has changed since the rows were shown. With a column of ids ({Option('id')}), "
            "single labels follow their rows."
        )
