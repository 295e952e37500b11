"""The requests on how good the model and the labels are."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from graphssl.estimators.results import Caution
from graphssl.web.group import Requests
from graphssl.web.view import View, plain
from graphssl.workbench.learning_curve import outlook
from graphssl.workbench.snapshot import Snapshot

_LISTED, _GROUPS, _EXAMPLES = 20, 3, 4
_STATES = ("weak", "untested", "unsure", "good")
_CONFIRMING = ("suspect", "contradiction")


class Judging(Requests):
    def progress(self) -> Any:
        """The curve of the error, each class's figures, and groups that may be a missing class."""
        snapshot, view = self._desk.fitted(), self._desk.view()
        verdict, points = snapshot.verdict(), self._work.curve.points(snapshot)
        trend, earlier, changed = outlook(points)
        figures = snapshot.model.quality() if snapshot.data.task != "numbers" else pd.DataFrame()
        names = [_figures(name, line) for name, line in figures.iterrows()]
        return {
            "curve": [point._asdict() for point in points],
            "outlook": {"trend": trend, "earlier": earlier and earlier._asdict(), "changed": changed},
            "names": sorted(names, key=lambda line: _STATES.index(line["state"])),
            "missing": _missing_classes(snapshot, view),
            "cautions": [line.replace("`", "") for line in verdict if isinstance(line, Caution)],
            "summary": "\n".join(snapshot.notes() + verdict),
        }

    def review(self) -> Any:
        """The suspect labels and the contradictions, apart from those that someone has looked at here."""
        snapshot, view, likeness = self._desk.fitted(), self._desk.view(), self._desk.map.value
        target, is_open = snapshot.data.target, view.data.given & ~self._are_confirmed(view)
        rows, columns = snapshot.suspected()
        predicted = target.labels_of(columns["predicted"].to_pylist())
        listed = [
            (row, plain(target.logged(label)))
            for row, label in zip(rows.tolist(), predicted, strict=True)
            if is_open[row] and view.label(row) == plain(target.logged(target.labels[row]))
        ][:_LISTED]
        cards = view.cards(row for row, _ in listed)
        suspects = [{"card": card, "predicted": label} for card, (_, label) in zip(cards, listed, strict=True)]
        contradictions = None
        if likeness is view.snapshot.rows.likeness:
            pairs = [pair for pair in likeness.contradictions(view.data) if is_open[list(pair[:2])].any()][:_LISTED]
            contradictions = [{"cards": view.cards(pair[:2]), "are_identical": not pair[2]} for pair in pairs]
        return {"version": view.snapshot.version, "suspects": suspects, "contradictions": contradictions}

    def _are_confirmed(self, view: View) -> np.ndarray:
        history = self._work.history().query("action == 'label' and not undone").drop_duplicates("id", keep="last")
        return view.snapshot.ids.index.isin(history.loc[history["why"].isin(_CONFIRMING), "id"])


def _figures(name: Any, line: Mapping[str, Any]) -> dict[str, Any]:
    rates = {
        kind: [None if pd.isna(value) else float(value) for value in (line[kind + end] for end in ("", "_low", "_high"))]
        for kind in ("share", "precision", "recall")
    }
    if line["labels"] < 2 or not line["tested"]:
        state = "untested"
    elif line["recall"] < 0.5:
        state = "weak"
    else:
        state = "good" if min(line["recall_low"], line["precision_low"]) >= 0.7 else "unsure"
    return {"name": str(name), "labels": int(line["labels"]), "state": state, **rates}


def _missing_classes(snapshot: Snapshot, view: View) -> list[dict[str, Any]]:
    own, is_free = view.data.rows, ~(view.data.given | view.data.audit.is_marked)
    groups = snapshot.model._results.groups[:_GROUPS] if snapshot.data.task == "classes" else []
    in_table = (own[rows[rows < len(own)]] for rows in groups)
    return [{"rows": len(rows), "cards": view.cards(rows[is_free[rows]][:_EXAMPLES])} for rows in in_table if len(rows)]
