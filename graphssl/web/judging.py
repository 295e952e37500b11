"""The requests on how good the model and the labels are."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from graphssl.estimators.results import Caution
from graphssl.web.group import Requests
from graphssl.web.view import View, plain
from graphssl.workbench.label_log import Entry
from graphssl.workbench.labellers import DISAGREEMENT
from graphssl.workbench.learning_curve import outlook, present_point

_LISTED, _GROUPS, _EXAMPLES = 20, 3, 4
_STATES = ("weak", "untested", "unsure", "good")
REVIEWED = ("suspect", "contradiction", DISAGREEMENT)


class Judging(Requests):
    def progress(self) -> Any:
        """The curve of the error, each class's figures, and groups that may be a missing class."""
        snapshot, view = self._desk.fitted(), self._desk.view()
        self._desk.curve.start(snapshot)
        verdict, points = snapshot.verdict(), self._desk.curve.points(snapshot)
        if present := present_point(snapshot):
            changed = points[-1].changed if points and points[-1].labels == present.labels else None
            points = [*(point for point in points if point.labels < present.labels), present._replace(changed=changed)]
        (trend, earlier, changed), facts = outlook(points), snapshot.model._results.facts()
        names = list(map(_figures, facts["classes"]))
        return {
            "curve": [point._asdict() for point in points],
            "outlook": {"trend": trend, "earlier": earlier and earlier._asdict(), "changed": changed},
            "names": sorted(names, key=lambda line: (_STATES.index(line["state"]), line["recall"][0] or 0)),
            "missing": _examples(facts["missing_classes"][:_GROUPS], view),
            "cautions": [line.replace("`", "") for line in verdict if isinstance(line, Caution)],
            "summary": "\n".join(snapshot.notes() + verdict),
        }

    def review(self) -> Any:
        """The suspect labels and the contradictions, apart from those that someone has looked at here."""
        snapshot, view = self._desk.fitted(), self._desk.view()
        target, is_open = snapshot.data.target, view.data.given & ~_last_labelled(view, lambda e: e.why in REVIEWED)
        if snapshot.has_several_labellers:
            is_open[snapshot.people.disagreements().index] = False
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
        if likeness := self._desk.likeness(view.snapshot.rows):
            pairs = [pair for pair in likeness.contradictions(view.data) if is_open[list(pair[:2])].any()][:_LISTED]
            contradictions = [{"cards": view.cards(pair[:2]), "are_identical": not pair[2]} for pair in pairs]
        return {"version": view.snapshot.version, "suspects": suspects, "contradictions": contradictions}

    def people(self) -> Any:
        """How reliable each labeller is, and the rows on which they disagree, if there are several."""
        snapshot, view = self._desk.fitted(), self._desk.view()
        if not snapshot.has_several_labellers:
            return {"version": view.snapshot.version, "labellers": [], "count": 0, "disagreements": []}
        found, target = snapshot.people.disagreements(), snapshot.data.target
        is_open = view.data.given & ~_last_labelled(view, lambda entry: entry.number > snapshot.version)
        found, cases = found[is_open[found.index]], []
        for card, each in zip(view.cards(found.index[:_LISTED]), found[:_LISTED].itertuples(), strict=True):
            # The model must not choose between the labels that test it.
            has_hint = not (card["is_audited"] or np.isnan(each.score))
            sides = [
                {
                    "label": plain(target.logged(label)),
                    "by": [by for by, own in each.labels.items() if own == label],
                    "is_likeliest": has_hint and bool(label == each.likeliest),
                }
                for label in dict.fromkeys(each.labels.values())
            ]
            cases.append({"card": card, "sides": sides})
        labellers = snapshot.people.table().reset_index().to_dict("records")
        return {"version": view.snapshot.version, "labellers": labellers, "count": len(found), "disagreements": cases}


def _last_labelled(view: View, is_wanted: Callable[[Entry], bool]) -> np.ndarray:
    """The rows whose last entry in the log passes a test."""
    keys = [key for key, entry in view.snapshot.state.as_given.items() if is_wanted(entry)]
    return np.isin(np.arange(len(view.data.table)), view.snapshot.rows.keys.positions(keys) if keys else [])


def _figures(line: Mapping[str, Any]) -> dict[str, Any]:
    rates = {kind: [line[kind + end] for end in ("", "_low", "_high")] for kind in ("share", "precision", "recall")}
    if line["labels"] < 2 or not line["tested"]:
        state = "untested"
    elif line["recall"] < 0.5:
        state = "weak"
    else:
        state = "good" if min(line["recall_low"], line["precision_low"]) >= 0.7 else "unsure"
    return {"name": str(line["name"]), "labels": line["labels"], "state": state, **rates}


def _examples(groups: list[list[int]], view: View) -> list[dict[str, Any]]:
    own, is_free = view.data.rows, view.data.is_free
    in_table = (own[[row for row in rows if row < len(own)]] for rows in groups)
    return [{"rows": len(rows), "cards": view.cards(rows[is_free[rows]][:_EXAMPLES])} for rows in in_table if len(rows)]
