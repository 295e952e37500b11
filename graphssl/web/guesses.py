"""A fitted snapshot's predictions, with the labels that came later spread over its graph."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from graphssl.graph.filters import Shape, filters_of
from graphssl.workbench.dataset import Dataset
from graphssl.workbench.learning_curve import present_point
from graphssl.workbench.snapshot import Snapshot

_LIKELY, _CORRELATED_ROWS = 10, 2000
# A kernel of longer range did harm on some data. Further labels, and weaker links, wait for the model's update.
_SHAPE, _MOST_SPREAD, _LEAST_WEIGHT = Shape(epsilon=0.15), 32, 0.01


class Guesses:
    """The predictions that the page shows. They know nothing of which rows an audit hides.

    An update of the model can take seconds. Until it is done, each later label j moves the probabilities or the number
    of row i by K_ij / K_jj times the model's miss at j, where K is a short-range Matérn kernel on the graph. Estimates,
    audits and exports never use these moves.

    Args:
        fitted: The snapshot with the model.
        latest: A snapshot of the same rows with later labels, which need not be fitted.

    Attributes:
        version: That of the `latest` snapshot.
        names: The classes or tags.
        confidence: The probability that the prediction of each of the table's rows is right, or NaN if it has none.
        estimate: The model's error with its interval, or None if it is unknown.
    """

    def __init__(self, fitted: Snapshot, latest: Snapshot) -> None:
        self.snapshot, self.version, data = fitted, latest.version, fitted.data
        results = self._results = fitted.model._results
        point = present_point(fitted)
        self.estimate = point and point._asdict() | {"is_audited": results.is_audited}
        self._place = data.for_table(np.arange(len(data.rows)), -1)
        self._ends = results.intervals() if data.task == "numbers" else None

        new = np.flatnonzero(_later_labels(data, latest.data)[data.rows])[:_MOST_SPREAD]
        labels = [latest.data.target.logged(label) for label in latest.data.target.labels[data.rows[new]]]
        self.names = [str(name) for name in results.labels.task.names]
        if self._ends is None:
            sets = [{label} if isinstance(label, str) else label for label in labels]
            self.names += sorted(set().union(*sets) - {*self.names})
            labels = [[name in each for name in self.names] for each in sets]
        self._misses = np.array(labels, dtype=float).reshape(len(new), len(self.names) or 1) - self._own(new)
        self._weights = _weights(results.model.geometry()[0], new)

        self._predicted = results.predicted.copy()
        confidence = results.confidence(results.usual_tolerance).astype(float)
        moved = np.flatnonzero(np.diff(self._weights.indptr))
        values = self._values(moved)
        if data.task == "numbers":
            self._predicted[moved] = values[:, 0]
        elif data.task == "tags":
            self._predicted = np.pad(self._predicted, [(0, 0), (0, len(self.names) - results.chances.shape[1])])
            self._predicted[moved] = values >= results.threshold
            confidence[moved] = np.where(self._predicted[moved], values, 1 - values).prod(axis=1)
        else:
            self._predicted[moved], confidence[moved] = values.argmax(axis=1), values.max(axis=1)
        self.confidence = data.for_table(confidence, np.nan)

    def suit(self, data: Dataset) -> bool:
        """Whether they are of the same rows and task, and name no class that has since been renamed or undone."""
        return are_comparable(self.snapshot.data, data) and {*self.names} <= {*map(str, data.labels.index)}

    def of(self, row: int) -> dict[str, Any] | None:
        """One row's prediction, with the likeliest classes or tags, or with a number's 90% interval."""
        if (at := self._place[row]) < 0:
            return None
        value, confidence = self._predicted[at], self.confidence[row]
        if self._ends is not None:
            low, high = self._ends[at].tolist()
            return {"label": float(value), "confidence": confidence, "low": min(low, value), "high": max(high, value)}
        [chances] = self._values(np.array([at]))
        likely = [(self.names[code], float(chances[code])) for code in np.argsort(-chances, kind="stable")[:_LIKELY]]
        label = [self.names[code] for code in np.flatnonzero(value)] if np.ndim(value) else self.names[value]
        return {"label": label, "confidence": confidence, "likely": likely}

    def have(self, name: str) -> np.ndarray:
        """Which rows are predicted to have a class or a tag."""
        if name not in self.names:
            return np.zeros(len(self._place), dtype=bool)
        predicted, code = self._predicted, self.names.index(name)
        return self.snapshot.data.for_table(predicted[:, code] if predicted.ndim == 2 else predicted == code, False)

    def shades(self, counts: Mapping[str, int]) -> np.ndarray:
        """For each row its number, or the position in `names` of its class or of its tag with the lowest count."""
        values = self._predicted
        if values.ndim == 2:
            rarest = np.array([self.names.index(name) for name in counts if name in self.names])
            rarest = rarest[np.argsort([counts[self.names[code]] for code in rarest], kind="stable")]
            values = np.where(values.any(axis=1), rarest[values[:, rarest].argmax(axis=1)], np.nan)
        return self.snapshot.data.for_table(values.astype(float), np.nan)

    @cached_property
    def telling_columns(self) -> list[int]:
        """The positions of the table's columns, by how strongly their features correlate with the predictions."""
        data, step = self.snapshot.data, 1 + len(self._predicted) // _CORRELATED_ROWS
        position = {data.table.title(at): at for at in self.snapshot.rows.cells.others}
        features = [at for at, source in enumerate(data.sources or ()) if source in position]
        if not (data.sources and features):
            return []
        predicted, X = self._own(np.arange(0, len(self._predicted), step)), data.X[::step, features]
        strengths = ((normalize((X - X.mean(axis=0)).T) @ (predicted - predicted.mean(axis=0))) ** 2).sum(axis=1)
        return list(dict.fromkeys(position[data.sources[features[at]]] for at in np.argsort(-strengths, kind="stable")))

    def _own(self, rows: np.ndarray) -> np.ndarray:
        """The model's number, or its probability of each of `names`, for some of the estimator's rows."""
        if self._ends is not None:
            return self._results.predicted[rows, None]
        chances = self._results.chances[rows]
        return np.pad(chances, [(0, 0), (0, len(self.names) - chances.shape[1])])

    def _values(self, rows: np.ndarray) -> np.ndarray:
        """The same after the moves."""
        values = self._own(rows) + (self._weights[rows] @ self._misses if len(self._misses) else 0)
        if self._ends is not None:
            return values
        values = values.clip(0, 1)
        return values if self.snapshot.data.task == "tags" else values / values.sum(axis=1, keepdims=True)


def are_comparable(fitted: Dataset, latest: Dataset) -> bool:
    """Whether the model of one dataset says anything of another."""
    return fitted.table is latest.table and fitted.task == latest.task and latest.can_learn


def _later_labels(fitted: Dataset, latest: Dataset) -> np.ndarray:
    """The table's rows with a label that the model will learn from, and has not seen."""
    is_new = latest.is_learned_from
    is_new[is_new] = fitted.target.labels[is_new] != latest.target.labels[is_new]
    return is_new


def _weights(graph: Any, rows: np.ndarray) -> sparse.csr_array:
    """K_ij / K_jj for every vertex i and each of these rows j, scaled down where they add up to more than 1."""
    if not len(rows):
        return sparse.csr_array((graph.n_vertices, 0))
    kernel = filters_of(graph).apply(_SHAPE, rows, np.eye(len(rows)))
    kernel /= kernel[rows, np.arange(len(rows))]
    kernel[kernel < _LEAST_WEIGHT] = 0
    return sparse.csr_array(kernel / np.maximum(kernel.sum(axis=1, keepdims=True), 1))
