"""Columns of categories, with or without an order."""

import re
import unicodedata
from functools import lru_cache

import numpy as np
import pyarrow as pa

from graphssl.encoding.cells import MISSING, Cells, distinct_texts
from graphssl.encoding.codings import Coding, Imputed, Kind, median

MAX_CATEGORIES = 50
# "None" is a usual answer to a question.
_NO_VALUE = MISSING - {"none"}


@lru_cache(maxsize=4096)
def category_key(cell: str) -> str:
    """Normalise a cell, so that letter case, spacing, a final full stop and 3.0 for 3 make no new category."""
    visible = " ".join(re.sub("[\x00\u200b\ufeff]", "", unicodedata.normalize("NFKC", cell)).split())
    return re.sub(r"^(-?\d+)\.0+$", r"\1", visible.casefold().removesuffix("."))


def category_keys(cells: Cells) -> tuple[list[str], np.ndarray]:
    """The key of each distinct cell, and each row's index among them."""
    if pa.types.is_floating(cells.type):
        # Arrow would write a long code with an exponent.
        distinct, codes = np.unique(cells.to_numpy(zero_copy_only=False), return_inverse=True)
        return ["" if np.isnan(value) else category_key(str(value)) for value in distinct], codes
    typed, codes = distinct_texts(cells)
    return list(map(category_key, typed)), codes


class OneHot(Coding):
    """One-hot encoding. Empty cells are a category too, and the rarest of many categories share one feature."""

    use = "One-hot encoded"

    def __init__(self, keys: np.ndarray, counts: np.ndarray) -> None:
        """`keys` are the sorted category keys, and `counts` the number of rows of each."""
        self.has_gaps = "" in keys
        self.is_pooled = len(keys) >= MAX_CATEGORIES
        commonest = np.sort(np.argsort(counts, kind="stable")[1 - MAX_CATEGORIES :])
        self.index = {key: at for at, key in enumerate(keys[commonest])}

    def features(self) -> list[tuple[str, Kind]]:
        names = [f"={key}" if key else ":missing" for key in self.index] + [":other"] * self.is_pooled
        return [(name, Kind.CATEGORY) for name in names]

    def encode(self, cells: Cells) -> np.ndarray:
        return self.encode_keys(*category_keys(cells))

    def encode_keys(self, keys: list[str], codes: np.ndarray) -> np.ndarray:
        # An unseen category counts as "other" if there is such a feature, and is all zeros if not.
        positions = np.array([self.index.get(key, len(self.index)) for key in keys])[codes]
        return np.arange(len(self.index) + self.is_pooled)[:, None] == positions

    def is_empty(self, cells: Cells) -> np.ndarray:
        keys, codes = category_keys(cells)
        return np.array([key in _NO_VALUE for key in keys])[codes]


class Ranks(Imputed):
    """Ordinal encoding: ordered categories become 0, 1, 2 and so on. An unseen category counts as missing."""

    use = "Used as numbers, in the order of their categories"

    def __init__(self, column: Cells) -> None:
        levels = (column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column).dictionary
        # Exact spellings come before `category_key`, since the grades A and a may be two different levels.
        self.ranks = {level: float(rank) for rank, level in enumerate(distinct_texts(levels)[0])}
        self.ranks = {category_key(level): rank for level, rank in self.ranks.items()} | self.ranks
        values = self.read(column)[0]
        super().__init__([median(values)], np.isnan(values))

    def read(self, cells: Cells) -> np.ndarray:
        typed, codes = distinct_texts(cells)
        ranks = [self.ranks.get(cell, self.ranks.get(category_key(cell), np.nan)) for cell in typed]
        return np.array(ranks)[None, codes]
