"""Gathering the parts of the page, each of a bounded size, and filling in its template."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jinja2
import numpy as np
import pandas as pd

from graphssl._utils.atomic import replacing
from graphssl.report.class_part import ClassPart
from graphssl.report.number_part import NumberPart
from graphssl.report.part import Part, Remark
from graphssl.report.row_map import RowMap
from graphssl.report.tag_part import TagPart
from graphssl.report.thumbnails import thumbnail
from graphssl.tables.shown_rows import ShownRow, clipped

SUGGESTED = 12
_MOST_CARDS, _MOST_GROUPS, _EXAMPLES = 24, 5, 4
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
        summary: The lines of the estimator's summary.
        notes: Sentences on how the data was read.
        describe: Gives the names and cells of rows.
        features: Gives the features of rows, for the map. With None, the estimator's graph is drawn.
        acceptance: The result of a classifier's `accept`, or None.
        to_audit: The audit rows that have no label yet.
        suggested: The rows most worth labelling next.
        suspects: The labels that look wrong, as the estimator lists them.
    """

    estimator: Any
    title: str
    summary: Sequence[str]
    notes: Sequence[str]
    describe: Callable[[np.ndarray], list[ShownRow]]
    features: Callable[[np.ndarray], Any] | None
    acceptance: Any
    to_audit: np.ndarray
    suggested: np.ndarray
    suspects: pd.DataFrame

    def write(self, path: str | os.PathLike[str]) -> None:
        part = _PARTS[self.estimator.task_](self.estimator, self.acceptance)
        groups = part.groups()
        verdict = next((line for line in self.summary if line.startswith(part.verdicts)), self.summary[0])
        pages = jinja2.Environment(
            loader=jinja2.PackageLoader("graphssl.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True
        )
        pages.filters["clipped"] = clipped
        html = pages.get_template(part.template).render(
            page=self,
            part=part,
            verdict=verdict,
            remarks=[line for line in self.summary if line != verdict],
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

    def _map(self, novel: np.ndarray, paint: Callable[[np.ndarray], list[tuple[str, str]]]) -> dict[str, Any]:
        is_labelled = self.estimator.to_frame()["given"].notna().to_numpy()
        if self.features is None:
            drawn = RowMap.of_graph(self.estimator.graph_)
        else:
            drawn = RowMap.of_features(self.features, len(is_labelled), [np.flatnonzero(is_labelled), novel])
        rows = drawn.rows
        points = pd.DataFrame(paint(rows), columns=["color", "caption"]).assign(
            x=drawn.points[:, 0],
            y=drawn.points[:, 1],
            name=[row.name for row in self.describe(rows)],
            is_labelled=is_labelled[rows],
            is_novel=np.isin(rows, novel),
        )
        return {
            "points": list(points.sort_values("is_labelled", kind="stable").itertuples()),
            "edges": [(*drawn.points[start], *drawn.points[end]) for start, end in drawn.edges],
            "n_rows": len(is_labelled),
            "has_novel": points["is_novel"].any(),
        }

    def _checks(self, part: Part) -> list[Cards]:
        return [
            self._cards(
                "The audit",
                "Label every one of these random rows. Their predictions are not shown, so as not to sway you.",
                self.to_audit,
                [""] * _MOST_CARDS,
            ),
            self._cards(
                "Most worth labelling",
                f"Labels for these rows should improve the model most. {part.guess_advice}",
                self.suggested,
                part.guesses(self.suggested[:_MOST_CARDS]),
            ),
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
