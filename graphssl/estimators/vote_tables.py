"""The argument `weak` as a table, and keeping its columns out of the features."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphssl.tasks.spelling import class_name

_COMPARED_ROWS = 500


def as_table(weak: Any) -> pd.DataFrame:
    """The votes from a table, a matrix, a mapping from each source to its column, or one source's column."""
    if sparse.issparse(weak):
        raise TypeError("weak cannot be sparse, since 0 may be a class. Pass a table with None or -1 for no vote.")
    if hasattr(weak, "to_pandas"):
        weak = weak.to_pandas()
    if np.isscalar(weak):
        raise TypeError(f"weak takes the votes themselves, such as table[[{weak!r}]], and not a column's name.")
    if isinstance(weak, Mapping) and weak and all(map(np.isscalar, weak.values())):
        weak = pd.Series(weak)
    if isinstance(weak, pd.Series):
        return weak.to_frame("weak" if weak.name is None else weak.name)
    return weak if isinstance(weak, pd.DataFrame) else pd.DataFrame(weak)


def without_sources(X: Any, votes: pd.DataFrame) -> tuple[Any, list[str]]:
    """A table of features without its columns that are sources, and their names.

    Such a column has a source's very cells, or its name and mostly its cells. A name alone is not enough, since a rule
    may be named after the column that it reads.
    """
    names = [name for name in _column_names(X) if isinstance(name, str)]
    if not (names and votes.shape[1]) or len(X) != len(votes):
        return X, []
    rows, own = np.unique(np.linspace(0, len(X) - 1, _COMPARED_ROWS).astype(int)), []
    sources = {source: _texts(column.iloc[rows]) for source, column in votes.items()}
    alike = {tuple(cells) for cells in sources.values() if len(set(cells)) > 1}
    for name in names:
        column = as_table(X[name]).iloc[:, 0]
        if name in sources and (is_filled := (column.notna() & votes[name].notna().to_numpy()).to_numpy()).any():
            filled = np.flatnonzero(is_filled)[:_COMPARED_ROWS]
            is_same = np.mean(_texts(column.iloc[filled]) == _texts(votes[name].iloc[filled])) > 0.5
        else:
            is_same = tuple(_texts(column.iloc[rows])) in alike
        own += [name] if is_same else []
    return without_columns(X, own), own


def without_columns(X: Any, names: Collection[str]) -> Any:
    """A pandas, Polars or Arrow table without those of these columns that it has."""
    if not (own := [name for name in _column_names(X) if name in names]):
        return X
    return X.drop(columns=own) if isinstance(X, pd.DataFrame) else X.drop(own)


def _column_names(X: Any) -> list[Any]:
    return list(getattr(X, "column_names", getattr(X, "columns", ())))


def _texts(column: pd.Series) -> np.ndarray:
    """Blanks and -1 are the same, as are 3 and 3.0."""
    texts = np.array([class_name(str(cell)) for cell in column.tolist()], dtype=object)
    return np.where(column.isna() | (texts == "-1"), "", texts)
