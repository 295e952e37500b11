"""The user's own cells of a table, to show and to search."""

import operator
import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphssl.encoding.cells import as_text, distinct_texts
from graphssl.encoding.images import pictures_in, resolve_paths
from graphssl.encoding.pretrained.pictures import Picture
from graphssl.io.tables.table import fold
from graphssl.workbench.dataset import Dataset

# They are kept in memory, and nobody reads more of them in one row.
MOST_COLUMNS = 100
# Each term may read every cell, so these bound the time of a search.
_MOST_TERMS, _LONGEST_SEARCH = 20, 1000
_WORDS = r'"[^"]*"?|(?:[^\s"<>=!]|!(?!=))+'
_TERM = re.compile(rf"(?:(?P<column>{_WORDS})\s*(?P<sign>[<>!]=|[<>=])\s*)?(?P<value>{_WORDS})")
_ORDERS = {"!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class OwnCells:
    """A table without its labels, its votes and any earlier predictions, which would sway an audit.

    Attributes:
        texts: The positions of the columns of free text.
        others: Those of the first `MOST_COLUMNS` other columns, apart from the ids and the pictures.
        n_more: The number of further columns.
    """

    def __init__(self, data: Dataset) -> None:
        table = self._table = data.table
        sources = data.vote_columns.sources if data.vote_columns else []
        hidden = {at for title in [*data.target.titles, *sources] for at in table.matches(title)}
        hidden |= {*data.earlier.replaced, *data.earlier.no_features}
        self._own = [at for at, kind in enumerate(table.schema.types) if not (at in hidden or pa.types.is_nested(kind))]
        others = [at for at in self._own if at not in (data.id_position, *data.contents)]
        self.texts, self._images = [at for at in data.contents if at not in data.images], data.images
        self.others, self.n_more = others[:MOST_COLUMNS], len(others[MOST_COLUMNS:])
        self._searched = [at for at in self._own if at not in others[MOST_COLUMNS:]]
        self._by_name = {fold(table.title(at)): at for at in self._own}
        self._columns: dict[int, pa.ChunkedArray] = {}

    def of(self, rows: np.ndarray, positions: Sequence[int]) -> list[list[tuple[str, str]]]:
        """For each row, the name and the text of each of these columns."""
        columns = {self._table.title(at): _as_shown(self._column(at).take(rows)) for at in positions}
        return [[(title, cells[at]) for title, cells in columns.items()] for at in range(len(rows))]

    def compared(self, query: str) -> dict[str, int | None]:
        """Each name that a query compares with a value, and its column, or None if there is none of that name."""
        names = (term["column"].strip('"') for term in _TERM.finditer(query) if term["column"])
        return {name: self._by_name.get(fold(name)) for name in names}

    def pictures(self, row: int) -> list[Picture]:
        """A row's pictures."""
        base = self._table.base or self._table.path.parent
        paths = (pictures_in(resolve_paths(self._column(at)[row : row + 1], base))[0] for at in self._images)
        return [path for path in paths if path]

    def matching(self, query: str) -> np.ndarray:
        """Which rows match every term: a word or "a phrase" in any cell, `column=text`, or `column>5` and the like.

        Letter case is ignored. Nothing in a query is a pattern, so its time is linear in the size of the table.
        """
        if len(query) > _LONGEST_SEARCH:
            raise ValueError(f"A search may have {_LONGEST_SEARCH:,} characters, and this has {len(query):,}.")
        if len(terms := set(self._terms(query))) > _MOST_TERMS:
            raise ValueError(
                f'A search may have {_MOST_TERMS} terms, and this has {len(terms)}. A "phrase in quotes" is one.'
            )
        is_match = np.ones(len(self._table), dtype=bool)
        for position, sign, value in terms:
            if position is None:
                is_match &= np.any([_contains(self._column(at), value) for at in self._searched], axis=0)
            else:
                is_match &= self._compare(position, sign, value)
        return is_match

    def _column(self, position: int) -> pa.ChunkedArray:
        """A Parquet file would be read again for each row."""
        if position not in self._columns:
            self._columns[position] = self._table.column(position)
        return self._columns[position]

    def _terms(self, query: str) -> Iterator[tuple[int | None, str, str]]:
        for term in _TERM.finditer(query):
            position = self._by_name.get(fold(term["column"].strip('"'))) if term["column"] else None
            # Without such a column, the sign is part of the text to find.
            yield position, term["sign"], term[0 if position is None else "value"].replace('"', "")

    def _compare(self, position: int, sign: str, value: str) -> np.ndarray:
        texts, codes = distinct_texts(self._column(position))
        cells = pd.Series([*texts, value], dtype="string").str.strip().str.casefold()
        numbers = pd.to_numeric(cells.str.replace(self._table.decimal or ".", "."), errors="coerce")
        # Text is ordered as text, which suits dates such as 2024-03-01.
        keys = cells.mask(cells == "") if pd.isna(numbers.iloc[-1]) else numbers
        return _ORDERS.get(sign, operator.eq)(keys, keys.iloc[-1]).to_numpy(bool, na_value=False)[codes]


def _contains(column: pa.ChunkedArray, text: str) -> np.ndarray:
    cells = as_text(column)
    # Ignoring the case takes many times as long.
    found = pc.match_substring(cells, text, ignore_case=text.lower() != text.upper())
    return found.fill_null(False).to_numpy(zero_copy_only=False)


def _as_shown(cells: pa.ChunkedArray) -> list[str]:
    texts = as_text(cells).fill_null("")
    if pa.types.is_timestamp(cells.type):
        texts = pc.replace_substring_regex(texts, r"( 00:00:00)?\.0+$| 00:00:00$", "")
    return texts.to_pylist()
