"""`write_report`: the page for an estimator that was fitted in Python."""

import os
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from graphssl._utils.arrays import is_dask_array
from graphssl._utils.atomic import check_writable
from graphssl.encoding.codings import BLOCK_KINDS, Kind
from graphssl.encoding.images import pictures_in
from graphssl.encoding.sources import is_sentences
from graphssl.io.tables.shown_rows import FIRST_COLUMNS, ShownRow
from graphssl.report.page import Page
from graphssl.review.positions import read_positions


def write_report(
    estimator: Any,
    path: str | os.PathLike[str],
    X: Any = None,
    *,
    accept: float | None = None,
    tolerance: float | None = None,
    to_audit: Any = (),
    title: str = "Labels",
) -> None:
    """Write one HTML page on how good an estimator's labels are, and on which rows to check next.

    For classes it starts with how many rows are probably wrong, how many are accepted, and what that costs each class.
    Then come the guaranteed precision, a map of the rows, each class's precision and recall, the confusions and any
    possible missing class. For tags it has each one's precision and recall. For numbers it has the hidden labels
    against their predictions, the distributions of both, a map and any wide intervals.

    The page runs no script and loads nothing, and its size is bounded. It holds cells of your data, so share it as you
    would the data.

    Args:
        estimator: A fitted classifier or regressor of graphssl.
        path: The file to write. An existing file is replaced.
        X: The data that was passed to `fit`. With it, the rows are shown with their text, picture and first columns.
        accept: A precision such as 0.95. The page then gives the result of the estimator's `accept`.
        tolerance: With `accept` for numbers, how far off a right one may be.
        to_audit: The positions of audit rows that were drawn since the fit. Like the other audit rows without a label,
            they are listed among the rows to check, and their predictions are not shown.
        title: The page's heading.

    Examples:
        >>> import graphssl, pathlib, tempfile
        >>> X, y = [[0], [1], [2], [10], [11], [12]], ["low", None, None, None, None, "high"]
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     page = pathlib.Path(folder, "report.html")
        ...     graphssl.write_report(graphssl.GraphClassifier().fit(X, y), page, X)
        ...     "Rows to check next" in page.read_text(encoding="utf-8")
        True
    """
    check_is_fitted(estimator)
    check_writable(path)
    n_rows = len(estimator.transduction_)
    X = X.tocsr() if hasattr(X, "tocsr") else X
    if X is not None and (given := X.shape[0] if hasattr(X, "shape") else len(X)) != n_rows:
        raise ValueError(f"X has {given:,} rows, but the estimator was fitted to {n_rows:,}. Pass the same X.")
    to_audit = read_positions("to_audit", to_audit, n_rows)
    Page(
        estimator,
        title=title,
        summary=estimator._notes(),
        describe=partial(_describe, estimator, X, estimator.to_frame().index),
        is_own=estimator._results.audit.is_open | estimator._results.labels.is_known,
        acceptance=None if accept is None else estimator.accept(accept, tolerance=tolerance),
        to_audit=to_audit,
    ).write(path)


def _take(X: Any, rows: np.ndarray) -> Any:
    return X[rows].compute() if is_dask_array(X) else _safe_indexing(X, rows)


def _describe(estimator: Any, X: Any, names: pd.Index, rows: Sequence[int] | np.ndarray) -> list[ShownRow]:
    rows = np.asarray(rows, dtype=np.intp)
    shown = [ShownRow(str(name)) for name in names[rows]]
    if X is None or not len(rows):
        return shown
    if is_sentences(X):
        return [ShownRow(row.name, [str(text)]) for row, text in zip(shown, _take(X, rows), strict=True)]
    if not hasattr(X, "columns"):
        return shown
    taken, encoder = _take(X, rows), getattr(estimator, "encoder_", None)
    frame = taken if isinstance(taken, pd.DataFrame) else taken.to_pandas()
    kinds = {} if encoder is None else dict(zip(encoder.feature_sources_, encoder.feature_kinds_, strict=True))
    others = [name for name in frame.columns if kinds.get(str(name)) not in BLOCK_KINDS][:FIRST_COLUMNS]
    for name, column in frame.items():
        kind = kinds.get(str(name))
        for row, cell, is_filled in zip(shown, column, column.notna(), strict=True):
            if is_filled and kind == Kind.IMAGE:
                row.pictures += filter(
                    None, pictures_in(pa.array([cell if isinstance(cell, bytes | dict) else str(cell)]))
                )
            elif is_filled and kind in BLOCK_KINDS:
                row.texts.append(str(cell))
            elif is_filled and name in others:
                row.cells[str(name)] = str(cell)
    return shown
