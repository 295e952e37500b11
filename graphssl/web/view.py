"""The present labels beside the latest predictions, in the forms that the page shows."""

import base64
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import numpy as np

from graphssl.io.tables.shown_rows import clipped
from graphssl.tasks.numbers import COLORED_RANGE
from graphssl.web.guesses import Guesses
from graphssl.workbench.dataset import Dataset
from graphssl.workbench.rules import Rule, checked_query, rule_name
from graphssl.workbench.snapshot import Snapshot

Card = dict[str, Any]

_LONGEST_TEXT, _LONGEST_BRIEF, _BRIEF_CELLS, _NAMED_EDGES = 20_000, 400, 6, 30
_SHADES = 64


@dataclass(frozen=True)
class View:
    """Every prediction and vote reaches the page through here, so that none of an audit's rows does.

    The `guesses` may be a few labels older than the `snapshot`, which need not be fitted.
    """

    snapshot: Snapshot
    guesses: Guesses | None

    @property
    def data(self) -> Dataset:
        return self.snapshot.data

    @property
    def is_guessed(self) -> np.ndarray:
        """The rows whose predictions may be shown."""
        return self.data.is_free & (self.guesses is not None)

    @property
    def confidence(self) -> np.ndarray:
        """That of each row's prediction, or NaN."""
        return np.where(self.is_guessed, self.guesses.confidence if self.guesses else np.nan, np.nan)

    def label(self, row: int) -> Any:
        return plain(self.data.target.logged(self.data.target.labels[row]))

    def counts(self) -> dict[str, int]:
        """The number of labels of each class or tag."""
        target, counts = self.data.target, dict.fromkeys(sorted(self.data.labels.index), 0)
        for label, count in Counter(target.labels[target.given]).items() if counts else ():
            for name in target.names_in([label]):
                counts[name] += count
        return {str(name): count for name, count in counts.items()}

    def having(self, name: str) -> np.ndarray:
        """The rows whose label, or else prediction, has a class or a tag."""
        target, has = self.data.target, self.is_guessed & (self.guesses.have(name) if self.guesses else False)
        labels = target.labels[target.given]
        wanted = {label for label in set(labels) if name in map(str, target.names_in([label]))}
        has[target.given] = [label in wanted for label in labels]
        return has

    def voted_by(self, source: str) -> np.ndarray:
        """The rows in which a source votes. They include those of the audit, which must not be listed."""
        if not (votes := self.data.votes) or source not in votes.sources:
            raise ValueError(f"There is no source {source!r}.")
        return self.data.for_table(votes.is_vote[votes.positions[:, votes.sources.index(source)]], False)

    def rule_name(self, query: str, label: Any) -> str:
        """The name that such a rule has, or would have."""
        labels = self.data.labels
        return rule_name(Rule(checked_query(query), labels.logged(labels.read(label)), None))

    def cards(self, rows: Iterable[int], *, in_full: bool = False, first: Sequence[int] = ()) -> list[Card]:
        """What the page needs to show some rows. In brief, they have the `first` columns and the most telling ones."""
        data, own, rows = self.data, self.snapshot.rows.cells, np.fromiter(rows, int)
        length, columns = (_LONGEST_TEXT, own.others) if in_full else (_LONGEST_BRIEF, [])
        is_guessed, is_audited = self.is_guessed[rows], data.audit.is_marked[rows]
        texts, cells = own.of(rows, own.texts), own.of(rows, columns)
        telling = self.guesses.telling_columns if self.guesses and len(own.others) > _BRIEF_CELLS else []
        brief = own.of(rows, list(dict.fromkeys([*first, *sorted(telling[:_BRIEF_CELLS]), *own.others]))[:_BRIEF_CELLS])
        return [
            {
                "row": row,
                "edition": self.snapshot.rows.edition,
                "id": data.names[row],
                "name": self._name(row),
                "texts": [(title, text[:length] + "…" * (len(text) > length)) for title, text in texts[at]],
                "cells": [(title, clipped(text, length)) for title, text in cells[at]],
                "brief": [(title, clipped(text, _LONGEST_BRIEF)) for title, text in brief[at]],
                "more_columns": own.n_more,
                "pictures": len(own.pictures(row)),
                "edges": self._edges(row, _NAMED_EDGES if in_full else 0) if data.network else None,
                "label": self.label(row),
                "guess": self.guesses.of(row) if self.guesses and is_guessed[at] else None,
                "votes": self._votes(row) if in_full and not is_audited[at] else [],
                "is_audited": bool(is_audited[at]),
            }
            for at, row in enumerate(rows.tolist())
        ]

    def colors(self) -> dict[str, Any]:
        """Each row's code, or -1: the position of its class or tag in `names`, or its shade within the `range`."""
        given, counts, names, ends = np.flatnonzero(self.data.given), self.counts(), [], None
        values = np.where(self.is_guessed, self.guesses.shades(counts) if self.guesses else np.nan, np.nan)
        labels = list(map(self.label, given.tolist()))
        if self.data.task == "numbers":
            values[given] = labels
            ends = np.nanquantile(values, COLORED_RANGE).tolist() if len(given) else [0, 1]
            values = np.interp(values, ends, (0, _SHADES - 1))
        else:
            names = list(dict.fromkeys([*(self.guesses.names if self.guesses else ()), *counts]))
            code_of = {name: code for code, name in enumerate(names)}
            rarest = (
                each if isinstance(each, str) else min(each, key=counts.__getitem__, default="") for each in labels
            )
            values[given] = [code_of.get(name, -1) for name in rarest]
        codes = packed(np.nan_to_num(values, nan=-1).astype("<i2"))
        # Rings on very many labels would hide everything else.
        rings = {"labelled": packed(self.data.given), "has_rings": len(given) < min(len(values) / 10, 4000) + 200}
        return {"codes": codes, "names": names, "range": ends, "shades": _SHADES} | rings

    def _votes(self, row: int) -> list[dict[str, Any]]:
        """Each label that gets a vote in a row, with its sources. The commonest comes first."""
        data, at, found = self.data, np.searchsorted(self.data.rows, row), dict[Any, list[str]]()
        if not data.votes or row not in data.rows[at : at + 1]:
            return []
        cells = data.votes.positions[at]
        for source in np.flatnonzero(data.votes.is_vote[cells]):
            label = data.labels.logged(data.labels.read(data.votes.cells[cells[source]]))
            found.setdefault(label, []).append(data.votes.sources[source])
        commonest = sorted(found, key=lambda label: -len(found[label]))
        return [{"label": plain(label), "sources": found[label]} for label in commonest]

    def _name(self, row: int) -> str:
        """Its id, unless that is its text."""
        data = self.data
        if data.id_position in self.snapshot.rows.cells.texts:
            return str(data.table.row_numbers[row])
        return PurePath(data.names[row]).name if data.id_position in data.images else data.names[row]

    def _edges(self, row: int, n_named: int) -> dict[str, Any]:
        """A node's neighbours, the labelled ones first."""
        nodes = self.snapshot.rows.likeness.neighbors(row)
        named = nodes[np.argsort(~self.data.given[nodes], kind="stable")][:n_named]
        return {"count": len(nodes), "nodes": [{"name": self._name(at), "label": self.label(at)} for at in named]}


def plain(label: Any) -> Any:
    """A label as the log has it, for JSON."""
    return sorted(label) if isinstance(label, frozenset) else label


def packed(values: np.ndarray) -> str:
    """An array's bytes in base64. True and False take a bit each."""
    return base64.b64encode(
        (np.packbits(values, bitorder="little") if values.dtype == bool else values).tobytes()
    ).decode()
