"""Columns of free text."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphssl.encoding.categories import MAX_CATEGORIES
from graphssl.encoding.cells import Cells, distinct_filled, without_missing
from graphssl.encoding.codings import Coding, Kind
from graphssl.encoding.pretrained.text_model import TextModel, default_for
from graphssl.encoding.words import UNSPACED_SCRIPTS, Words

WORDS_WEIGHT = 0.45
"""The length of the word features beside a model's vector of length one. They add what the model does not know."""
# People's names and place names mostly have fewer words than this, and product names and messages more.
_LEAST_WORDS = 2.5
_SAMPLED_CELLS = 2000
_WORD = rf"[{UNSPACED_SCRIPTS}]{{1,2}}|\S*\pL\pM*\pL\S*"


def is_free_text(column: Cells) -> bool:
    """Whether a column of text has too many distinct cells to be categories, and several words in a cell."""
    cells = without_missing(column).drop_null()
    distinct = cells.unique()
    if len(distinct) <= min(MAX_CATEGORIES, len(cells) / 2) or len(distinct) < 2:
        return False
    sample = distinct.take(np.arange(0, len(distinct), 1 + len(distinct) // _SAMPLED_CELLS))
    return pc.mean(pc.count_substring_regex(sample, _WORD)).as_py() >= _LEAST_WORDS


class Text(Coding):
    """A text's words, and its vector from a pretrained model if there is one. An empty cell gets zeros."""

    is_narrow = True
    model: TextModel | None

    def __init__(
        self, column: Cells, asked: str | Path | None = None, load: Callable[[str | Path], TextModel] = TextModel
    ) -> None:
        """`asked` is a model's name, None, or "auto" to go by the column's language."""
        texts = distinct_filled(column)[0]
        name = default_for(texts) if asked == "auto" else asked
        self.model = None if name is None else load(name)
        self.words = Words().fit(texts)
        self.use = "Used as text, by its words" + (" and a pretrained model" if self.model else " alone")
        if asked == "auto" and self.model is None:
            self.use += ", since no default model knows its language"

    def features(self) -> list[tuple[str, Kind]]:
        words = [(f":words[{at}]", Kind.WORDS) for at in range(self.words.width)]
        return words + [(f":sentence[{at}]", Kind.SENTENCE) for at in range(self.model.width if self.model else 0)]

    def encode(self, cells: Cells) -> np.ndarray:
        texts, codes = distinct_filled(cells)
        vectors = np.zeros((len(texts) + 1, len(self.features())), dtype=np.float32)
        if len(texts):
            vectors[:-1, : self.words.width] = self.words.transform(texts) * (WORDS_WEIGHT if self.model else 1)
            if self.model:
                vectors[:-1, self.words.width :] = self.model.embed(texts.to_pylist())
        return vectors[codes].T

    def is_empty(self, cells: Cells) -> np.ndarray:
        return np.asarray(without_missing(cells).is_null())

    def encode_names(self, names: Sequence[str]) -> np.ndarray:
        """The features of class names, with `late_delivery` and `lateDelivery` read as "late delivery"."""
        return self.encode(pa.array([re.sub(r"_+|(?<=[a-z]{2})(?=[A-Z][a-z])", " ", name) for name in names]))
