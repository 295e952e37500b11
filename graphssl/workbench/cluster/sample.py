"""Choosing the rows to fit on: the labelled ones, and a random sample of the others.

Each row has a random priority that follows from its position, and the rows with the lowest are kept (bottom-k
sampling). So the pieces' choices can be merged in any order, with the same outcome.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphssl.encoding.cells import as_text, distinct_texts
from graphssl.io.tables.table import Table
from graphssl.tasks.spelling import MAYBE_NO_LABEL, class_name
from graphssl.weak.ballots import ABSTAINING
from graphssl.workbench.cluster.folder import Folder, Piece
from graphssl.workbench.cluster.workers import Workers

SAMPLE_ROWS, _SAMPLE_BYTES, _LEAST_ROWS = 100_000, 250_000_000, 2000
# A rare class keeps up to so many labels, however many the others have. All distinct labels share the budget.
_MOST_EXAMPLES, _EXAMPLES_BUDGET = 50, 10_000
# Where votes are rarer than this, rows that have one are added until they make up that share.
_VOTED_SHARE = 0.2
_BETWEEN = "\x1f"


def default_size(pieces: Sequence[Piece]) -> int:
    """Fewer rows if they are large, as those with pictures are."""
    row_bytes = sum(piece.n_bytes for piece in pieces) / sum(piece.n_rows for piece in pieces)
    return int(np.clip(_SAMPLE_BYTES / max(row_bytes, 1), _LEAST_ROWS, SAMPLE_ROWS))


def label_keys(table: Table, names: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """The distinct contents of the label columns, and each row's position among them."""
    if not names:
        return [""], np.zeros(len(table), int)
    texts = [as_text(table.column(table.names.index(name))).fill_null("") for name in names]
    return distinct_texts(pc.binary_join_element_wise(*texts, _BETWEEN) if texts[1:] else texts[0])


class Choice(NamedTuple):
    """The rows that some pieces offer, by their positions in the folder.

    Attributes:
        n_labels: How many labels the pieces have.
        labelled: Some of their labelled rows.
        others: Some of the other rows.
        voted: Some of those that have a vote.
        examples: A few rows for each `key`, so that a rare label is not lost.
        has_all_keys: False if the labels are too diverse for that, as numbers are.
    """

    n_labels: int
    labelled: np.ndarray
    others: np.ndarray
    voted: np.ndarray
    examples: pd.DataFrame
    has_all_keys: bool


@dataclass(frozen=True)
class Sampler:
    """Draws up to `size` labelled and `size` other rows. `names` and `sources` are the labels' and votes' columns.

    Whether a cell such as -1 is a label depends on the whole column. So the first draw guesses, and `settled` has any
    keys that the reader of the labels took otherwise.
    """

    folder: Folder
    pieces: Sequence[Piece] = field(repr=False)
    names: Sequence[str]
    sources: Sequence[str]
    unlabeled: Sequence[str]
    size: int
    seed: int
    settled: Mapping[str, bool] = field(default_factory=dict)

    def draw(self, workers: Workers) -> tuple[Table, Choice]:
        light = replace(self, pieces=())
        offers = workers.map("Finding the labels", Sampler._choose, light, self.pieces)
        choice = reduce(self._merge, (offer for _, offer in offers))
        rows = np.unique(np.concatenate([choice.labelled, choice.others, choice.voted, choice.examples["row"]]))
        wanted = [(piece, own) for piece in self.pieces if len(own := rows[piece.among(rows)])]
        parts = dict(workers.map("Reading the sample", _take, self.folder, wanted))
        cells = pa.concat_tables(parts[at] for at in range(len(wanted))).combine_chunks()
        return self.folder.table(cells, rows), choice

    def are_labels(self, keys: Sequence[str]) -> np.ndarray:
        blanks = {*MAYBE_NO_LABEL, "", "[]", "?", "#n/a", *(class_name(cell).lower() for cell in self.unlabeled)}

        def guess(key: str) -> bool:
            return any(class_name(cell).lower() not in blanks for cell in key.split(_BETWEEN))

        return np.array([self.settled[key] if key in self.settled else guess(key) for key in keys], dtype=bool)

    def _choose(self, piece: Piece) -> Choice:
        return reduce(self._merge, self._offers(piece))

    def _offers(self, piece: Piece) -> Iterator[Choice]:
        for table in self.folder.batches(piece, [*self.names, *self.sources] or self.folder.schema.names[:1]):
            keys, codes = label_keys(table, self.names)
            rows, are_labels = piece.start + table.row_numbers - 1 - piece.in_file, self.are_labels(keys)
            is_given = are_labels[codes]
            examples = pd.DataFrame({"key": codes, "row": rows, "is_label": is_given})
            voted = rows[~is_given & self._have_votes(table)]
            found = self._cut(Choice(int(is_given.sum()), rows[is_given], rows[~is_given], voted, examples, True))
            yield found._replace(examples=found.examples.assign(key=np.array(keys, object)[found.examples["key"]]))

    def _have_votes(self, table: Table) -> np.ndarray:
        has_vote = np.zeros(len(table), bool)
        for cells, codes in (distinct_texts(table.cells[name]) for name in self.sources):
            has_vote |= (self.are_labels(cells) & [cell.lower() not in ABSTAINING for cell in cells])[codes]
        return has_vote

    def _merge(self, one: Choice, other: Choice) -> Choice:
        labelled, others, voted = map(np.concatenate, zip(one[1:4], other[1:4], strict=True))
        examples, has_all_keys = pd.concat([one.examples, other.examples]), one.has_all_keys and other.has_all_keys
        return self._cut(Choice(one.n_labels + other.n_labels, labelled, others, voted, examples, has_all_keys))

    def _cut(self, choice: Choice) -> Choice:
        examples = choice.examples
        n_keys = examples["key"][examples["is_label"]].nunique()
        has_all_keys = choice.has_all_keys and n_keys <= _EXAMPLES_BUDGET
        each = min(_EXAMPLES_BUDGET // max(n_keys, 1), _MOST_EXAMPLES) if has_all_keys else 1
        examples = examples if has_all_keys else examples[~examples["is_label"]]
        examples = examples.iloc[np.argsort(self._priority(examples["row"].to_numpy()))].groupby("key").head(each)
        labelled, others = self._lowest(choice.labelled, self.size), self._lowest(choice.others, self.size)
        voted = self._lowest(choice.voted, int(_VOTED_SHARE * self.size))
        return Choice(choice.n_labels, labelled, others, voted, examples, has_all_keys)

    def _lowest(self, rows: np.ndarray, n: int) -> np.ndarray:
        return rows if len(rows) <= n else rows[np.argpartition(self._priority(rows), n)[:n]]

    def _priority(self, rows: np.ndarray) -> np.ndarray:
        """pandas mixes whole numbers one to one, so no two rows tie."""
        return pd.util.hash_array(rows.astype(np.uint64) ^ np.random.default_rng(self.seed).bit_generator.random_raw())


def _take(folder: Folder, wanted: tuple[Piece, np.ndarray]) -> pa.Table:
    piece, rows = wanted
    numbers, parts = rows - piece.start + piece.in_file + 1, []
    for table in folder.batches(piece):
        first, last = table.row_numbers[[0, -1]]
        parts.append(table.cells.take(numbers[(first <= numbers) & (numbers <= last)] - first))
    return pa.concat_tables(parts)
