"""The table of the classes or tags, and the classes' confusions, as cells of text."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graphssl.plots.names import short_names

# A larger matrix is unreadable, so the commonest confusions are listed instead.
_LARGEST_MATRIX, _LISTED_CONFUSIONS = 12, 12
_LONGEST_NAME = 60
_KINDS = ("share", "precision", "recall")


class Share(NamedTuple):
    value: str
    interval: str


class ClassRow(NamedTuple):
    code: int
    name: str
    labels: int
    tested: int
    shares: list[Share]


@dataclass(frozen=True)
class ClassTable:
    """A row for each class or tag, with its share, precision and recall. `source` also says how they are sorted."""

    figures: pd.DataFrame
    rows: list[ClassRow]
    source: str
    noun: str = "class"

    @classmethod
    def of(cls, classifier: Any) -> "ClassTable":
        table = classifier.quality()
        names = short_names(table.index, _LONGEST_NAME)
        rows = [
            ClassRow(code, name, row["labels"], row["tested"], [_share(row, kind) for kind in _KINDS])
            for code, (name, (_, row)) in enumerate(zip(names, table.iterrows(), strict=True))
        ]
        source = "the audit" if table["source"].iloc[0] == "audit" else "hiding labels in turn"
        source = f"From {source}, with 90% intervals."
        if classifier.task_ == "tags":
            # Most tags are rare, and sorted by recall those with a label or two would hide the ones that matter.
            rows.sort(key=lambda row: -row.labels)
            return cls(table, rows, f"{source} The tags with the most labels come first.", "tag")
        if len(rows) <= _LARGEST_MATRIX:
            return cls(table, rows, source)
        order = np.argsort(table["recall"].to_numpy(), kind="stable")
        return cls(table, [rows[at] for at in order], f"{source} The lowest recall comes first.")

    def lines(self) -> list[str]:
        """The table as aligned text."""
        cells = [[self.noun, "labels", "tested", *_KINDS]]
        cells += [
            [row.name, f"{row.labels:,}", f"{row.tested:,}", *(" ".join(share).strip() for share in row.shares)]
            for row in self.rows
        ]
        first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
        aligned = ("  ".join(["", name.ljust(first), *map(str.rjust, others, widths)]) for name, *others in cells)
        return [f"The {'classes' if self.noun == 'class' else 'tags'}. {self.source}", *aligned]


@dataclass(frozen=True)
class Confusions:
    """The whole matrix if the classes are few, and else the commonest (given, predicted, count) among the mistakes."""

    matrix: list[list[int]]
    pairs: list[tuple[int, int, int]]
    n_tested: int

    @classmethod
    def of(cls, classifier: Any) -> "Confusions":
        counts = classifier.confusions().to_numpy()
        if len(counts) <= _LARGEST_MATRIX:
            return cls(counts.tolist(), [], counts.sum())
        wrong = [(at, to, counts[at, to]) for at, to in np.argwhere(counts) if at != to]
        return cls([], sorted(wrong, key=lambda pair: -pair[2])[:_LISTED_CONFUSIONS], counts.sum())


def _share(row: pd.Series, kind: str) -> Share:
    if np.isnan(row[kind]):
        return Share("unknown", "")
    return Share(f"{row[kind]:.0%}", f"({100 * row[f'{kind}_low']:.0f}–{row[f'{kind}_high']:.0%})")
