"""`write_report`: the page for an estimator that was fitted in Python."""

import os
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from graphssl._utils.arrays import is_dask_array
from graphssl._utils.atomic import check_writable
from graphssl.auto import AutoGraphClassifier
from graphssl.data.features import check_features
from graphssl.encoding.codings import BLOCK_KINDS, Kind
from graphssl.encoding.sources import is_sentences
from graphssl.estimators.positions import read_positions
from graphssl.regression import AutoGraphRegressor
from graphssl.report.page import SUGGESTED, Page
from graphssl.report.row_map import standardised
from graphssl.tables.shown_rows import FIRST_COLUMNS, ShownRow


def write_report(
    estimator: Any,
    path: str | os.PathLike[str],
    X: Any = None,
    *,
    accept: float | None = None,
    to_audit: Any = (),
    title: str = "Labels",
) -> None:
    """Write one HTML page on how good an estimator's labels are, and on which rows to check next.

    For classes it has each one's precision and recall, the confusions, the precision against the share of rows
    accepted, a map of the rows and any possible missing class. For tags it has each one's precision and recall. For
    numbers it has the hidden labels against their predictions, the distributions of both, a map and any wide intervals.

    The page runs no script and loads nothing, and its size is bounded. It holds cells of your data, so share it as you
    would the data.

    Args:
        estimator: A fitted classifier or regressor of graphssl.
        path: The file to write. An existing file is replaced.
        X: The data that was passed to `fit`. With it, the rows are shown with their text, picture and first columns,
            and the map is drawn from their features. Without it, the map is a drawing of the estimator's graph.
        accept: For classes, a precision such as 0.95. The page then gives the result of the classifier's `accept`.
        to_audit: For classes, the positions of any audit rows that still need a label, to list among the rows to check.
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
    n_rows, is_network = len(estimator.transduction_), estimator.nodes_ is not None
    X = X.tocsr() if hasattr(X, "tocsr") else X
    if X is not None and (given := X.shape[0] if hasattr(X, "shape") else len(X)) != n_rows:
        raise ValueError(f"X has {given:,} rows, but the estimator was fitted to {n_rows:,}. Pass the same X.")
    to_audit = read_positions("to_audit", to_audit, n_rows)
    if estimator.task_ != "classes" and (accept is not None or len(to_audit)):
        raise ValueError(f"accept and to_audit are for classes, and these labels are {estimator.task_}.")
    has_features = X is not None and not is_network and not estimator.__sklearn_tags__().input_tags.pairwise
    Page(
        estimator,
        title=title,
        summary=estimator.summary().splitlines(),
        notes=[],
        describe=partial(_describe, estimator, X, estimator.to_frame().index),
        features=partial(_features, estimator, X) if has_features else None,
        acceptance=None if accept is None else estimator.accept(accept),
        to_audit=to_audit,
        suggested=estimator.suggest(SUGGESTED, among=np.setdiff1d(np.arange(n_rows), to_audit)),
        suspects=estimator.suspects(),
    ).write(path)


def _take(X: Any, rows: np.ndarray) -> Any:
    return X[rows].compute() if is_dask_array(X) else _safe_indexing(X, rows)


def _features(estimator: Any, X: Any, rows: np.ndarray) -> Any:
    if (encoder := getattr(estimator, "encoder_", None)) is not None:
        return standardised(np.asarray(encoder.transform(_take(X, rows))), encoder.feature_kinds_.tolist())
    features = check_features(_take(X, rows))
    if isinstance(estimator, AutoGraphClassifier | AutoGraphRegressor) and isinstance(features, np.ndarray):
        return standardised(features, [Kind.NUMBER] * features.shape[1])
    return features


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
            if is_filled and kind in BLOCK_KINDS:
                (row.pictures if kind == Kind.IMAGE else row.texts).append(str(cell))
            elif is_filled and name in others:
                row.cells[str(name)] = str(cell)
    return shown
