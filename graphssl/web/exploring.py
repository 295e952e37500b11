"""The requests for the map, the search and single rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from graphssl._utils.parameters import check_choice, check_integer
from graphssl.io.tables.table import did_you_mean
from graphssl.web.group import Requests, read_rows
from graphssl.web.view import packed, plain

_MOST_LISTED, _NEIGHBORS = 200, 8


class Exploring(Requests):
    def map(self) -> Any:
        """Each row's two coordinates in 16 bits, once the map is laid out."""
        if self._desk.map.failure:
            raise ValueError(self._desk.map.failure)
        likeness = self._desk.likeness(self._work.follower.table.rows)
        return {"places": likeness and packed((likeness.places * 65535).round().astype("<u2"))}

    def colors(self) -> Any:
        return self._desk.view().colors()

    def cards(self, rows: Sequence[int]) -> Any:
        view = self._desk.view()
        return {"cards": view.cards(read_rows(view, rows)[:_MOST_LISTED])}

    def search(
        self,
        text: str = "",
        name: str = "",
        state: str = "",
        source: str = "",
        region: Any = None,
        order: str = "table",
        start: int = 0,
        count: int = 30,
    ) -> Any:
        """A page of the rows that pass all filters, and unless all do, a bit for each row. `region` is a polygon."""
        check_choice("state", state, ["", "labelled", "unlabelled", "skipped"])
        check_choice("order", order, ["table", "doubt", "confidence"])
        check_integer("start", start, minimum=0)
        check_integer("count", count)
        view = self._desk.view()
        is_match, given = view.snapshot.rows.searched(str(text)), view.data.given
        if source:
            is_match = is_match & view.voted_by(source)
        # Any search may be a rule, and then to be found by it is to have its vote.
        if source or str(text).strip():
            is_match = is_match & ~view.data.is_hidden
        if name:
            is_match = is_match & view.having(name)
        if state:
            is_match = is_match & (given if state == "labelled" else ~given)
        if state == "skipped":
            is_match = is_match & np.isin(np.arange(len(given)), self._work.follower.skipped())
        if region and (likeness := self._desk.likeness(view.snapshot.rows)):
            is_match = is_match & likeness.within(np.array(region, dtype=float))
        rows = np.flatnonzero(is_match)
        if order != "table":
            # Rows without a prediction have NaN, which sorts last.
            rows = rows[np.argsort(view.confidence[rows] * (1 if order == "doubt" else -1), kind="stable")]
        compared = view.snapshot.rows.cells.compared(str(text))
        cards = view.cards(
            rows[start:][: min(count, _MOST_LISTED)], first=[at for at in compared.values() if at is not None]
        )
        unknown = next((name for name, at in compared.items() if at is None), None)
        hint = unknown and f"There is no column {unknown!r} to search.{did_you_mean(unknown, view.data.table.names)}"
        return {
            "count": len(rows),
            "cards": cards,
            "matches": None if is_match.all() else packed(is_match),
            "hint": hint,
        }

    def selection(self, rows: Sequence[int]) -> Any:
        """Some rows, parted by whether they have a label. Those of the audit are only counted."""
        view = self._desk.view()
        chosen = read_rows(view, rows)
        free = chosen[~view.data.audit.is_marked[chosen]]
        labelled, unlabelled = (free[view.data.given[free] == side].tolist() for side in (True, False))
        n_audited, edition = len(chosen) - len(free), view.snapshot.rows.edition
        return {"labelled": labelled, "unlabelled": unlabelled, "audited": n_audited, "edition": edition}

    def row(self, row: int) -> Any:
        """One row in full, with its neighbours and the labels that it has had."""
        view = self._desk.view()
        likeness = self._desk.likeness(view.snapshot.rows)
        [card] = view.cards(read_rows(view, [row]), in_full=True)
        neighbors = likeness and view.cards(likeness.neighbors(row)[: 0 if view.data.is_hidden[row] else _NEIGHBORS])
        state = view.snapshot.state
        in_force = {action.number for action in state.in_force}
        entries = [
            {
                "label": plain(each.label),
                "by": each.by,
                "time": each.time.isoformat(),
                "why": each.why,
                "undone": each.number not in in_force,
            }
            for each in reversed(view.snapshot.rows.keys.entries_of(row, state))
        ]
        return {"card": card, "neighbors": neighbors, "history": entries}

    def explain(self, row: int) -> Any:
        """The labels and the columns that most decide a row's prediction."""
        view = self._desk.view()
        if not (view.guesses and view.is_guessed[read_rows(view, [row])].all()):
            raise ValueError("This row has no prediction to explain.")
        found, own = view.guesses.snapshot.explained([row]), view.data.rows
        # Labels in files to learn from have no card.
        labels = found[pd.to_numeric(found["labeled_row"]).fillna(len(own)) < len(own)]
        cards = view.cards(own[labels["labeled_row"].to_numpy(int)])
        pairs = [{"card": card, "influence": share} for card, share in zip(cards, labels["influence"], strict=True)]
        return {"labels": pairs, "columns": list(map(str, found["columns"].iloc[0]))}
