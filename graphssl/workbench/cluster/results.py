"""The results of a piece's rows: the full model's for those of the sample, and else the label or the saved model's."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphssl._utils.notes import Option, OptionError
from graphssl.encoding.cells import as_text, distinct_texts
from graphssl.io.tables.result_columns import PREDICTED, PROBABILITY, RECORD, SUSPECTED, UNFAMILIAR
from graphssl.io.tables.table import Table, TableError
from graphssl.io.targets.class_codes import with_class_names
from graphssl.io.targets.numbers import read_numbers
from graphssl.io.targets.target import Target
from graphssl.saved.answers import ClassAnswers, Columns, TagAnswers
from graphssl.workbench.cluster.folder import Piece
from graphssl.workbench.cluster.output import Layout, Staging
from graphssl.workbench.cluster.predicting import Portable
from graphssl.workbench.cluster.sample import label_keys
from graphssl.workbench.cluster.voting import Voting
from graphssl.workbench.earlier.predictions import edited_rows
from graphssl.workbench.earlier.record import read_record, record_column
from graphssl.workbench.wording import refuse_changed

HAS_AUDIT = "The rows hold an audit, which a folder's output would lose. Label them as one file, or drop the audit."


class Share(NamedTuple):
    """A piece, the numbers in its file of the sample's rows, and their results."""

    piece: Piece
    numbers: np.ndarray
    results: pa.Table


@dataclass
class Counts:
    """Of the rows without a label: how many got one, how many are unfamiliar, and how many got each class or tag."""

    n_predicted: int = 0
    n_unfamiliar: int = 0
    names: Counter[str] = field(default_factory=Counter)
    n_given: int = 0

    def add(self, other: "Counts") -> None:
        self.n_predicted += other.n_predicted
        self.n_unfamiliar += other.n_unfamiliar
        self.n_given += other.n_given
        self.names += other.names


@dataclass(frozen=True)
class Labeller:
    """What a worker needs for any piece.

    Attributes:
        model: The saved model, if there are enough labels for one.
        voting: What adds a row's votes to it, if there are any.
        layout: The output's columns.
        staging: Where it is written.
        target: The sample's target, without its rows.
        names: The label columns that the folder has.
        known: For classes and tags, the label or None for each of the sample's `label_keys`.
        unlabeled: The values that mean no label.
    """

    model: Portable | None
    voting: Voting | None
    layout: Layout
    staging: Staging
    target: Target
    names: Sequence[str]
    known: Mapping[str, Any]
    unlabeled: Sequence[str]

    def run(self, share: Share) -> tuple[dict[str, str], Counts]:
        counts = Counts()

        def batches() -> Iterator[pa.Table]:
            for table in self.layout.folder.batches(share.piece):
                labels = self._labels(table)
                self._refuse_to_lose_edits(table, labels)
                added = self._results(table, labels, share)
                counts.add(self._count(added, pd.notna(labels)))
                yield self.layout.joined(table, self._as_written(added, labels))

        return self.staging.write(share.piece, batches()), counts

    def _labels(self, table: Table) -> np.ndarray:
        if self.target.task == "numbers":
            return read_numbers([replace(table, decimal=self.target.decimal)], self.target.title, self.unlabeled)[
                0
            ].labels
        keys, codes = label_keys(table, self.names)
        if not self.known.keys() >= set(keys):
            raise OptionError(
                f"The labels are too diverse to take a sample of them. Raise {Option('sample_rows')} to their number."
            )
        return np.fromiter(map(self.known.get, keys), object)[codes]

    def _results(self, table: Table, labels: np.ndarray, share: Share) -> Columns:
        n_rows, given = len(table), np.flatnonzero(pd.notna(labels))
        probabilities = any(name.startswith(PROBABILITY) for name in share.results.column_names)
        guessed, kept = self._guessed(table, probabilities), self._kept(labels[given], probabilities)
        inside = slice(*np.searchsorted(share.numbers, table.row_numbers[[0, -1]] + [0, 1]))
        sampled, own = share.numbers[inside] - table.row_numbers[0], share.results[inside]
        # Each row's place among the three kinds of results, one after the other.
        places = np.arange(n_rows)
        places[given] = n_rows + np.arange(len(given))
        places[sampled] = n_rows + len(given) + np.arange(len(sampled))
        added = {}
        for name, kind in zip(own.column_names, own.schema.types, strict=True):
            parts = guessed.get(name, pa.nulls(n_rows)), kept.get(name, pa.nulls(len(given))), *own[name].chunks
            added[name] = pa.concat_arrays([part.cast(kind) for part in parts]).take(places)
        return added | ({UNFAMILIAR: guessed[UNFAMILIAR]} if guessed else {})

    def _guessed(self, table: Table, probabilities: bool) -> Columns:
        """The saved model's columns, with its predictions spelt and typed as the labels are."""
        if self.model is None:
            return {}
        target, answers = self.target, self.model.contents.answers
        columns = self.model.predictor.results(self.model.batch(table), probabilities or bool(self.voting))[0]
        columns = self.voting.revised(columns, table) if self.voting else columns
        if target.task == "numbers":
            return columns
        texts, codes = distinct_texts(columns[PREDICTED])
        if isinstance(answers, TagAnswers):
            labels = [target.kind.joined(answers.tags_in(text)) if text else None for text in texts]
        else:
            assert isinstance(answers, ClassAnswers)
            classes = dict(zip(as_text(pa.array(answers.cells)).to_pylist(), answers.names, strict=True))
            labels = list(map(classes.get, texts))
        return columns | {PREDICTED: target.cells(labels).take(codes)}

    def _kept(self, labels: np.ndarray, probabilities: bool) -> Columns:
        columns = replace(self.target, labels=labels).shown_results(None)
        if probabilities:
            codes, distinct = pd.factorize(labels)
            names = [set(self.target.kind.names_in(label)) for label in distinct]
            for name in self.target.index:
                columns[f"{PROBABILITY}{name}"] = pa.array(np.array([name in each for each in names], float)[codes])
        return columns

    def _count(self, added: Columns, is_given: np.ndarray) -> Counts:
        new = added[PREDICTED].filter(~is_given).drop_null()
        n_unfamiliar = pc.sum(added[UNFAMILIAR].filter(~is_given), min_count=0).as_py() if UNFAMILIAR in added else 0
        counts = Counts(len(new), n_unfamiliar, n_given=int(is_given.sum()))
        if self.target.task != "numbers":
            cells, sizes = (part.to_pylist() for part in new.value_counts().flatten())
            for label, size in zip(self.target.labels_of(cells), sizes, strict=True):
                counts.names.update(dict.fromkeys(map(str, self.target.kind.names_in(label) or [label]), size))
        return counts

    def _as_written(self, added: Columns, labels: np.ndarray) -> Columns:
        target, no_audit = self.target, pd.Categorical.from_codes(np.zeros(len(labels), int), [""])
        record = record_column(added, target.title, target.task, pd.notna(labels), no_audit, "")
        # A folder without the label column gets one, in which to review the predictions.
        own = {} if self.names else target.in_columns(labels, True)
        written = {name: self._in_parquet(added[name]) for name in added.keys() & {PREDICTED, SUSPECTED[target.task]}}
        return own | added | written | {RECORD: record}

    def _in_parquet(self, cells: pa.Array) -> pa.Array:
        """As lists or codes if the labels are, in one type for all batches."""
        target = self.target
        if not (target.codes or target.list_type):
            return cells
        distinct, every = cells.unique(), target.cells(list(target.index)).cast(cells.type)
        return target.in_parquet(pa.concat_arrays([distinct, every])).take(pc.index_in(cells, distinct))

    def _refuse_to_lose_edits(self, table: Table, labels: np.ndarray) -> None:
        """The workbench has made these checks for the sample's rows alone."""
        if not (self.layout.earlier.replaced and (record := read_record(table))):
            return
        if record.audit is not None and any(record.audit.categories):
            raise TableError(HAS_AUDIT)
        target = replace(self.target, labels=labels)
        if target.task != "numbers":
            table = target.beside_results(with_class_names([table], record.target, [])[0])
        own = next(iter(table.matches(record.target)), None)
        for position in set(table.matches(PREDICTED)) & set(self.layout.earlier.replaced):
            is_edited, is_label = edited_rows(table, record, position, own)
            # A row's label outranks what was typed into its prediction.
            is_lost = is_edited & ~is_label & ~(target.given & (own == target.position))
            advice = f"Labels are read only from {record.target!r}, so put each correction there."
            refuse_changed(table, PREDICTED, is_lost, advice)
