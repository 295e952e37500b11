"""Why a row got its prediction: the labels behind it, and the columns that matter."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from graphssl._utils.chunks import row_chunks
from graphssl._utils.parameters import check_integer
from graphssl.models.model import Model
from graphssl.tasks import UNLABELED

LISTED = 5
_INFLUENCES_AT_ONCE = 10_000_000
# Each column of a row is replaced by that of this many other rows.
_DONORS = 12
# In wider data, such as pixels, one column says little and trying each would be slow.
MOST_COLUMNS = 300
# A column with less than these fractions of the largest effect or weight is not worth naming.
_LEAST_EFFECT, _LEAST_WEIGHT = 0.1, 1 / 3
_WEIGHED_ROWS = 200


class Explained(NamedTuple):
    """What a task has to account for in some rows.

    Attributes:
        answers: The columns that describe their predictions.
        directions: For each row and output, 1 if a high score speaks for the prediction, -1 if against it, or else 0.
        counts: How many labels to list for each row, unless the user says.
    """

    answers: dict[str, Any]
    directions: np.ndarray
    counts: np.ndarray


def explain(
    model: Model, rows: np.ndarray, explained: Explained, n: int | None, n_columns: int, sources: Any
) -> pd.DataFrame:
    """The table that `SemiSupervisedEstimator.explain` describes. `sources` names each feature's column, if known."""
    if n is not None:
        check_integer("n", n)
    check_integer("n_columns", n_columns, minimum=0)
    counts, directions = explained.counts if n is None else np.full(len(rows), n), explained.directions
    behind: list[list[tuple[Any, float]]] = [[(row, 1.0)] for row in rows.tolist()]
    columns: list[list[Any]] = [[] for _ in rows]
    asked = np.flatnonzero(model.samples.codes[rows] == UNLABELED)
    for chunk in row_chunks(len(asked), max(1, len(model.samples.labeled)), _INFLUENCES_AT_ONCE):
        influence = np.maximum(model.influence(rows[asked[chunk]], directions[asked[chunk]] > 0), 0)
        for position, of_row in zip(asked[chunk], influence, strict=True):
            top = np.argsort(-of_row, kind="stable")[: min(counts[position], np.count_nonzero(of_row))]
            found = zip(model.samples.labeled[top].tolist(), of_row[top] / of_row.sum(), strict=True)
            behind[position] = list(found) or [(None, np.nan)]
    if n_columns and sources is not None and len(asked):
        decisive = _decisive_columns(model, rows[asked], directions[asked], sources)
        for position, names in zip(asked, decisive, strict=True):
            columns[position] = names[:n_columns]

    repeats = np.repeat(np.arange(len(rows)), [len(labels) for labels in behind]).astype(int)
    pairs = [pair for labels in behind for pair in labels]
    return (
        pd.DataFrame({"row": rows, **explained.answers})
        .take(repeats)
        .reset_index(drop=True)
        .assign(
            labeled_row=pd.array([row for row, _ in pairs], dtype="Int64"),
            influence=np.array([share for _, share in pairs], dtype=float),
            columns=pd.Series([columns[position] for position in repeats], dtype=object),
        )
    )


def _decisive_columns(model: Model, rows: np.ndarray, directions: np.ndarray, sources: Any) -> list[list[Any]]:
    """For each row, the columns whose values most favour its prediction, the strongest first.

    A column's effect is the mean fall of the scores along the row's direction when it takes the values of
    random rows (Robnik-Šikonja and Kononenko, "Explaining classifications for individual instances", 2008). Its weight
    is the mean size of that change in rows drawn at random. Even a useless column has some effect, since it changes
    the row's neighbours. So a column of little weight is named only if its effect exceeds every column's weight.
    """
    samples, (column_of, names) = model.samples, pd.factorize(np.asarray(sources, dtype=object))
    if not 2 <= len(names) <= MOST_COLUMNS:
        return [[] for _ in rows]
    random = np.random.default_rng(samples.seed)
    is_replaced = column_of == np.arange(len(names))[:, None]
    donors = random.permutation(samples.n_rows)[:_DONORS]
    falls = _falls(model, rows, np.tile(donors, (len(rows), 1)), is_replaced)
    drawn = random.choice(samples.unlabeled, _WEIGHED_ROWS)
    partners = random.integers(samples.n_rows, size=(_WEIGHED_ROWS, 1))
    usual_falls = np.array(list(_falls(model, drawn, partners, is_replaced)))
    found = []
    for fall, direction in zip(falls, directions, strict=True):
        # A column decides a number whichever way it moves it.
        effects = np.abs(fall @ direction) if samples.task == "numbers" else fall @ direction
        weights = np.abs(usual_falls @ direction).mean(axis=0)
        is_relied_on = (weights >= _LEAST_WEIGHT * weights.max()) | (effects > weights.max())
        is_named = is_relied_on & (effects > _LEAST_EFFECT * max(effects.max(), weights.max()))
        ranked = np.argsort(-effects, kind="stable")
        found.append(names[ranked[is_named[ranked]]].tolist())
    return found


def _falls(model: Model, rows: np.ndarray, donors: np.ndarray, is_replaced: np.ndarray) -> Iterator[np.ndarray]:
    """For each row, the mean fall of its scores when a column is that of its `donors`, of shape (columns, classes)."""
    features = model.samples.features
    for chunk in row_chunks(len(rows), donors.shape[1] * is_replaced.size, _INFLUENCES_AT_ONCE):
        own = features[rows[chunk]]
        changed = np.where(is_replaced[:, None], features[donors[chunk]][:, None], own[:, None, None])
        scores = model.score_new(np.vstack([own, changed.reshape(-1, features.shape[1])]))[0]
        yield from scores[: len(own), None] - scores[len(own) :].reshape(*changed.shape[:3], -1).mean(axis=2)
