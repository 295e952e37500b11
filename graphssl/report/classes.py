"""The table of the classes or tags, as cells of text."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graphssl._utils.wording import aligned
from graphssl.plots.names import short_names

FEW_CLASSES = 12
"""More classes are hard to take in, so the worst of them and of their confusions are listed first."""
_LONGEST_NAME = 60
_KINDS = ("share", "precision", "recall")


class ClassRow(NamedTuple):
    """`shares` has the value and the interval of the share, the precision and the recall."""

    code: int
    labels: int
    tested: int
    shares: list[tuple[str, str]]


class ClassTable:
    """A row for each class or tag, with its share, precision and recall. `source` also says how they are sorted."""

    def __init__(self, classifier: Any) -> None:
        self.figures = figures = classifier.quality()
        self.noun, self.plural = "tag" if classifier.task_ == "tags" else "class", classifier.task_
        self.is_audited = figures["source"].iloc[0] == "audit"
        self.source = f"From {'the audit' if self.is_audited else 'hiding labels in turn'}, with 90% intervals."
        self.rows = [
            ClassRow(code, row["labels"], row["tested"], [_share(row, kind) for kind in _KINDS])
            for code, (_, row) in enumerate(figures.iterrows())
        ]
        if classifier.task_ == "tags":
            # Most tags are rare, and sorted by recall those with a label or two would hide the ones that matter.
            self.rows.sort(key=lambda row: -row.labels)
            self.source += " The tags with the most labels come first."
        elif len(figures) > FEW_CLASSES:
            self.rows = [self.rows[at] for at in np.argsort(figures["recall"].to_numpy(), kind="stable")]
            self.source += " The lowest recall comes first."

    def lines(self) -> list[str]:
        """The table as aligned text."""
        names, cells = short_names(self.figures.index, _LONGEST_NAME), [[self.noun, "labels", "tested", *_KINDS]]
        for code, labels, tested, shares in self.rows:
            cells.append([names[code], f"{labels:,}", f"{tested:,}", *(" ".join(share).strip() for share in shares)])
        return [f"The {self.plural}. {self.source}", *(f"  {line}" for line in aligned(cells))]


def _share(row: pd.Series, kind: str) -> tuple[str, str]:
    if np.isnan(row[kind]):
        return "unknown", ""
    return f"{row[kind]:.0%}", f"({100 * row[f'{kind}_low']:.0f}–{row[f'{kind}_high']:.0%})"
