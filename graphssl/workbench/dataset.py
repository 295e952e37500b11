"""A table with its features and one state of its labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any

import numpy as np
import pandas as pd

from graphssl._utils.wording import counted, listed
from graphssl.encoding.encoded import Encoded
from graphssl.graph.network import Network
from graphssl.io.tables.result_columns import EarlierResults
from graphssl.io.tables.shown_rows import ShownRows
from graphssl.io.tables.table import Table, did_you_mean
from graphssl.io.targets.target import Target
from graphssl.tasks import TaskName
from graphssl.weak.ballots import Ballots
from graphssl.workbench.earlier.audit_marks import AuditMarks


@dataclass(frozen=True)
class Dataset:
    """A table that is ready for an estimator, which is given `encoded` and `y`.

    The estimator's rows are the table's `rows`, followed by those of any files to learn from.

    Attributes:
        table: The file's cells, with names for the codes of classes.
        file: The same as the file holds them.
        labels: The labels of the table and then of the files to learn from.
        is_recognised: Whether the task was told from the labels, rather than named by the user.
        read_as: Reads the files' labels for another task. It is None once labels or options have settled the task.
        encoded: The features of the estimator's rows.
        id_position: The position of the column of ids, or else of a column that looks like ids, or None.
        names: The ids of the table's rows as text, or else their row numbers.
        contents: The positions of the columns that are used as text or images.
        images: The positions of the latter.
        earlier: The input's columns that have the names of our result columns.
        notes: Sentences that say what was done to the table.
        digest: A hash of the unscaled features, so that a store recognises the same data in every command.
        network: The user's network on the estimator's rows, or None. With one, the rows may have no features.
        audit: The table's rows that were drawn for an audit.
        shown: The estimator's rows as they stand in the files.
        previews: The positions of the first columns that are neither ids, text nor images.
        sources: The name of the column that each feature came from, or None.
        kinds: The kind of each feature.
        changed: The table's rows whose label is not the one in the file, but comes from the log.
        vote_columns: The cells of the columns that are sources of weak labels, in all files' rows, or None.
        votes: Their votes and those of the log's rules, in the estimator's rows and the form of `y`, or None.
    """

    table: Table
    file: Table
    labels: Target
    is_recognised: bool
    read_as: Callable[[TaskName], Target] | None
    encoded: Encoded
    id_position: int | None
    names: list[str]
    contents: Sequence[int]
    images: Sequence[int]
    earlier: EarlierResults
    notes: list[str]
    digest: str | None
    network: Network | None
    audit: AuditMarks
    shown: ShownRows
    previews: Sequence[int]
    sources: Sequence[str] | None
    kinds: Sequence[str]
    changed: Sequence[int] = ()
    vote_columns: Ballots | None = None
    votes: Ballots | None = None

    @cached_property
    def target(self) -> Target:
        """The labels of the table alone."""
        return self.labels.part(slice(len(self.table)))

    @cached_property
    def rows(self) -> np.ndarray:
        """The positions of the table's rows that take part: all but those with a picture that cannot be read."""
        return self.shown.places[self.shown.places < len(self.table)]

    @cached_property
    def y(self) -> np.ndarray:
        """The labels of the estimator's rows, or None: classes, floats, or tags such as "a;b" and "no tags"."""
        return self.labels.for_estimator(self.labels.labels[self.shown.places])

    @property
    def X(self) -> np.ndarray:
        """The features, which have no columns if the nodes of a network have none."""
        return np.empty((len(self.y), 0)) if self.encoded.features is None else self.encoded.features

    @property
    def task(self) -> TaskName:
        """Whether the labels are classes, numbers or tags."""
        return self.labels.task

    @property
    def given(self) -> np.ndarray:
        """Which of the table's rows have a label."""
        return self.target.given

    @property
    def is_hidden(self) -> np.ndarray:
        """Which of the table's rows wait for their audit label. Seeing a prediction would sway whoever gives it."""
        return self.audit.is_marked & ~self.given

    @property
    def is_learned_from(self) -> np.ndarray:
        """Which of the table's rows have a label that the model may see."""
        return self.given & ~self.audit.is_marked

    @property
    def is_free(self) -> np.ndarray:
        """Which of the table's rows have no label, and are not in the audit."""
        return ~(self.given | self.audit.is_marked)

    @property
    def y_to_learn(self) -> np.ndarray:
        """The labels without those of the audit."""
        return np.where(self.for_estimator(self.audit.is_marked), np.array(None), self.y)

    @cached_property
    def can_learn(self) -> bool:
        """Whether there are enough labels or votes to fit a model."""
        if self.target.can_learn(self.y_to_learn):
            return True
        voted = [self.votes.cells[at] for at in self.votes.cast] if self.votes else []
        if self.task == "tags":
            return bool(self.labels.names_in(voted))
        return bool(voted) and self.target.can_learn(np.array([*self.y_to_learn, *voted], dtype=object))

    def part_of(self, table: Table) -> slice:
        """Where the rows of the table, or of a file to learn from, stand among the `labels`."""
        before = takewhile(lambda other: other is not table, self.shown.tables)
        start = sum(map(len, before))
        return slice(start, start + len(table))

    def for_estimator(self, is_chosen: np.ndarray) -> np.ndarray:
        """From a choice among the table's rows to one among the estimator's."""
        return np.pad(is_chosen[self.rows], (0, len(self.y) - len(self.rows)))

    def for_table(self, values: np.ndarray, absent: Any) -> np.ndarray:
        """From a value for each of the estimator's rows to one for each of the table's, or else `absent`."""
        spread = np.full(len(self.table), absent, values.dtype)
        spread[self.rows] = values[: len(self.rows)]
        return spread

    def describe(self) -> list[str]:
        """The first lines of a summary."""
        table, target = self.table, self.target
        # Without a label there is nothing to recognise.
        has_task = self.read_as is None or self.labels.given.any()
        notes = [self.labels.describe_task(self.is_recognised)] if has_task else []
        notes += table.notes
        if target.position is None:
            hint = did_you_mean(target.title, table.names)
            notes.append(f"{table.path} has no column {target.title!r}, so it is taken as empty.{hint}")
        for other in self.shown.tables[1:]:
            labels = self.labels.part(self.part_of(other))
            notes += [f"Learned from {other.path}: {_count_labels(labels)}.", *(f"  {note}" for note in other.notes)]
        return [f"Read {_count_labels(target)}.", *(f"  {note}" for note in notes + self.notes)]

    def describe_conflicts(self, id_title: str | None) -> list[str]:
        """Name the rows that two files label differently: those with one id, and those with the same features."""
        tables, rows = self.shown.tables, np.flatnonzero(pd.notna(self.y))
        places = self.shown.places[rows]
        parts = np.searchsorted(np.cumsum(list(map(len, tables))), places, "right")
        labels = pd.DataFrame({"part": parts, "label": list(map(self.labels.logged, self.labels.labels[places]))}, rows)
        keys = [pd.Series([self.X[row].tobytes() for row in rows], rows)]
        if self.encoded.is_empty is not None:
            keys[0] = keys[0].mask(self.encoded.is_empty[rows])
        if id_title is not None:
            keys.append(pd.Series(self.shown.column(id_title)[places], rows))
        pairs = {}
        for key in keys:
            groups = labels.groupby(key, sort=False)
            is_split = (groups["part"].transform("nunique") > 1) & (groups["label"].transform("nunique") > 1)
            for _, same in labels[is_split].groupby(key[is_split], sort=False):
                differ = ((a, b) for a in same.itertuples() for b in same.itertuples() if a.label != b.label)
                pairs[next((a.Index, b.Index) for a, b in differ if a.part < b.part)] = True
        named = [" but ".join(f"row {self.shown[row]} is {self.y[row]!r}" for row in pair) for pair in pairs]
        start = (
            f"The files disagree on the label of {counted(len(named), 'row')} that they share, and both labels count"
        )
        return [f"{start}: {listed(named, 5)}."] if named else []


def _count_labels(target: Target) -> str:
    labels, rows = target.labels[target.given], counted(len(target.labels), "row")
    if not len(labels):
        return f"{rows}, none labelled"
    return f"{rows}, {len(labels):,} of them labelled: {target.describe(labels)}"
