"""Gathering the parts of the page, each of a bounded size, and filling in its template."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graphssl._utils.atomic import replacing
from graphssl._utils.notes import Option
from graphssl._utils.wording import counted, listed
from graphssl.estimators.results import Caution, Tabulated
from graphssl.io.tables.shown_rows import ShownRow, clipped
from graphssl.plots.layout import lay_out, sample_rows
from graphssl.plots.pages import Dot, RowMap, render
from graphssl.report.class_part import ClassPart
from graphssl.report.number_part import NumberPart
from graphssl.report.part import Part, Remark
from graphssl.report.tag_part import TagPart
from graphssl.report.thumbnails import thumbnail

SUGGESTED = 12
_MOST_CARDS, _MOST_GROUPS, _EXAMPLES, _MOST_LISTED = 24, 5, 4, 1000
_PARTS: dict[str, type[Part]] = {"classes": ClassPart, "numbers": NumberPart, "tags": TagPart}


class Card(NamedTuple):
    row: ShownRow
    remark: Remark
    thumbnails: list[str]


class Cards(NamedTuple):
    """A list of rows under a heading. `n_more` of its rows are not shown."""

    heading: str
    advice: str
    cards: list[Card]
    n_more: int


@dataclass
class Page:
    """What the page needs besides the fitted estimator. Rows are given by their positions in its training data.

    Attributes:
        title: The heading.
        summary: The lines of the estimator's summary, whose types say where they go.
        describe: Gives the names and cells of rows.
        is_own: Whether each row is one to report on, and is not only there to learn from.
        acceptance: The result of a classifier's `accept`, or None.
        to_audit: Audit rows that have no label yet, besides those that the estimator knows of.
        suggested: The rows most worth labelling next, or None to have the estimator choose them.
        output: What to call the table with the results, or None in Python.
        source: The name of the file that was read.
        notes: Sentences on how it was read.
    """

    estimator: Any
    title: str
    summary: Sequence[str]
    describe: Callable[[np.ndarray], list[ShownRow]]
    is_own: np.ndarray
    acceptance: Any
    to_audit: Sequence[int] | np.ndarray = ()
    suggested: np.ndarray | None = None
    output: str | None = None
    source: str = ""
    notes: Sequence[str] = ()

    def write(self, path: str | os.PathLike[str]) -> None:
        part = _PARTS[self.estimator.task_](self.estimator, self.acceptance, self.is_predicted)
        groups = [(heading, rows[~self.is_blind[rows]]) for heading, rows in part.groups().items()]
        groups = [(heading, rows) for heading, rows in groups if len(rows)]
        lines = [line for line in self.summary if not isinstance(line, Tabulated)]
        cautions = [line for line in lines if isinstance(line, Caution) and self.is_predicted.any()]
        html = render(
            "graphssl.report",
            f"{self.estimator.task_}.html",
            title=self.title,
            page=self,
            part=part,
            accept=Option("accept"),
            cautions=[line.removeprefix("Warning: ") for line in cautions] + self._unreached(),
            remarks=[line for line in lines if line not in cautions],
            draw_map=partial(self._map, np.concatenate([np.empty(0, int), *(rows for _, rows in groups)])),
            groups=[
                self._cards(heading, "", rows[:_EXAMPLES], part.guesses(rows[:_EXAMPLES]))
                for heading, rows in groups[:_MOST_GROUPS]
            ],
            n_more_groups=max(0, len(groups) - _MOST_GROUPS),
            checks=[cards for cards in self._checks(part) if cards.cards],
        )
        with replacing(path) as temporary:
            temporary.write_text(html, encoding="utf-8", errors="replace")

    @cached_property
    def sources(self) -> list[dict[str, Any]]:
        """The sources of weak labels, those with the most votes first."""
        return sorted(self.estimator._results.source_facts(), key=lambda source: -source["votes"])

    @cached_property
    def is_labelled(self) -> np.ndarray:
        return self.estimator.to_frame()["given"].notna().to_numpy()

    @cached_property
    def is_predicted(self) -> np.ndarray:
        return self.is_own & ~self.is_labelled

    @cached_property
    def is_blind(self) -> np.ndarray:
        """The audit rows without a label. Whoever labels them must not learn their predictions from the page."""
        is_drawn = np.isin(np.arange(len(self.is_own)), self.to_audit)
        is_drawn |= ~self.estimator._results.audit.is_free
        return is_drawn & ~self.is_labelled

    @property
    def is_audited(self) -> bool:
        return self.estimator._results.is_audited

    @cached_property
    def is_accepted(self) -> np.ndarray:
        return np.zeros_like(self.is_own) if self.acceptance is None else self.acceptance.accepted

    @cached_property
    def suspects(self) -> pd.DataFrame:
        found = self.estimator.suspects()
        return found[self.is_own[found["row"].to_numpy(int)]]

    def accepted_names(self) -> list[str]:
        """The names of the first accepted rows."""
        return [clipped(row.name, 60) for row in self.describe(np.flatnonzero(self.is_accepted)[:_MOST_LISTED])]

    def _unreached(self) -> list[str]:
        rows = np.flatnonzero(self.is_predicted & ~self.estimator.reached_)
        if not len(rows):
            return []
        examples = [f"row {clipped(row.name, 60)}" for row in self.describe(rows[~self.is_blind[rows]][:_EXAMPLES])]
        such_as = f", such as {listed(examples)}" if examples else ""
        return [f"No label reaches {counted(len(rows), 'row')} through the graph{such_as}."]

    def _map(self, novel: np.ndarray, paint: Callable[[np.ndarray], list[tuple[str, str]]]) -> RowMap:
        # Even in grey, a blind row would give its prediction away by the colours around it.
        rows = sample_rows(np.flatnonzero(~self.is_blind), [novel])
        is_held = self.is_predicted & ~self.is_accepted & self.is_accepted.any()
        is_given = self.is_labelled & self.is_predicted.any()
        kinds = np.select([is_given[rows], np.isin(rows, novel), is_held[rows]], ["given", "novel", "held"], "")
        dots = [
            Dot(color, kind, f"Row \u2068{clipped(row.name, 60)}\u2069: {caption}")
            for row, kind, (color, caption) in zip(self.describe(rows), kinds, paint(rows), strict=True)
        ]
        graph = self.estimator._model.graph
        return RowMap.of(graph, rows, lay_out(graph, rows), dots)

    def _checks(self, part: Part) -> list[Cards]:
        is_open = self.is_predicted & ~self.is_blind & ~self.is_accepted
        suggested = np.empty(0, int) if self.suggested is None else self.suggested[is_open[self.suggested]]
        if not len(suggested) and is_open.any():
            suggested = self.estimator.suggest(SUGGESTED, among=is_open)
        advice = f"Labels for these rows should improve the model most. {part.guess_advice}"
        to_label = self._cards("Most worth labelling", advice, suggested, part.guesses(suggested[:_MOST_CARDS]))
        if self.is_accepted.any():
            to_label = to_label._replace(heading="Not accepted", n_more=int(is_open.sum()) - len(to_label.cards))
        return [
            self._cards(
                "The audit",
                "Label every one of these random rows. Their predictions are not shown, so as not to sway you.",
                np.flatnonzero(self.is_blind),
                [""] * _MOST_CARDS,
            ),
            to_label,
            self._cards(
                "Labels that look wrong",
                part.suspect_advice,
                self.suspects["row"].to_numpy(int),
                part.doubts(self.suspects.head(_MOST_CARDS)),
            ),
        ]

    def _cards(self, heading: str, advice: str, rows: np.ndarray, remarks: Sequence[Remark]) -> Cards:
        cards = [
            Card(row, remark, list(filter(None, map(thumbnail, row.pictures))))
            for row, remark in zip(self.describe(rows[:_MOST_CARDS]), remarks, strict=False)
        ]
        return Cards(heading, advice, cards, len(rows) - len(cards))
