"""The weak labels that a classifier was given, and which of their classes it takes for real."""

import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from graphssl._utils.notes import Option
from graphssl._utils.wording import counted, listed
from graphssl.tasks import Labels
from graphssl.weak.ballots import Ballots


@dataclass(frozen=True)
class WeakLabels:
    """The sources' votes, in the order of the fitted rows.

    Attributes:
        columns: The columns of X that are sources, and so no features.
        names: The classes or tags that the last fit knew. More labels must not make an error of one.
        are_checked: Whether the caller has made sure that the votes name real classes or tags.
    """

    ballots: Ballots | None = None
    columns: Sequence[str] = ()
    names: Sequence[Any] = ()
    are_checked: bool = False

    def with_votes(self, votes: pd.DataFrame | Ballots, n_rows: int, in_row_order: Callable[[pd.Series], Any]) -> Self:
        """The same with other votes. On a network they may be listed by id, as labels may."""
        if isinstance(votes, Ballots):
            return replace(self, ballots=votes, are_checked=True)
        if not votes.shape[1]:
            return replace(self, ballots=None)
        rows = pd.Series(in_row_order(pd.Series(np.arange(len(votes)), votes.index)), dtype=float)
        if len(rows) != n_rows:
            raise ValueError(f"weak has {len(rows):,} rows, but there are {n_rows:,}. Leave a cell blank to abstain.")
        ballots, rows = Ballots.of(votes), rows.fillna(-1).to_numpy(int)
        return replace(self, ballots=ballots if np.array_equal(rows, np.arange(len(votes))) else ballots.take(rows))

    def refuse_features(self, votes: pd.DataFrame | Ballots, features: Collection[str]) -> None:
        """Refuse a new source with the name of a column that the rows were fitted with."""
        new = set(getattr(votes, "columns", ())) - set(self.ballots.sources if self.ballots else ())
        for name in new.intersection(features):
            raise ValueError(
                f"The column {name!r} is a feature. To make it a source, call fit. Else rename the source."
            )

    def voted(self, labels: Labels, named: Sequence[Any]) -> list[Any]:
        """The classes or tags that get votes, given the labels that a model may see.

        One that no label has, and only one source, may be a slip. It is refused if the labels seem to have shown every
        class. They have not while some class has only one label (Good, 1953).
        """
        if self.ballots is None:
            return []
        reading, counts = self.ballots.read(labels.task), labels.task.counts(labels.known)
        seen, noun = [count for count in counts.values() if count], "class" if labels.task.has_one_name else "tag"
        voted = {name: own for name, own in zip(reading.names, reading.counts.T, strict=True) if own.any()}
        unknown = [
            f"{self.ballots.sources[own.argmax()]!r} votes for {name!r} in {counted(own.max(), 'row')}"
            for name, own in voted.items()
            if np.count_nonzero(own) == 1 and not (counts.get(name) or name in named or name in self.names)
        ]
        if unknown and len(seen) > 1 and not self.are_checked:
            found = f"The source {listed(unknown, 3)}, but no label has that {noun}."
            if min(seen) > 1:
                advice = f"If it is real, label a row of it or name it in {Option('classes')}."
                raise ValueError(f"{found} Correct or empty those cells. {advice}")
            warnings.warn(f"{found} The labels are few, so it is taken for a real one.", stacklevel=5)
        return list(voted)
