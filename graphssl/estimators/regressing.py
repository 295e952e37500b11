"""The scikit-learn interface that both regressors share."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_consistent_length

from graphssl.data.features import require_same_order
from graphssl.estimators.estimator import SemiSupervisedEstimator
from graphssl.estimators.fitted_rows import after_fit
from graphssl.estimators.number_results import NumberResults
from graphssl.tasks import Numbers, Task


class SemiSupervisedRegressor(RegressorMixin, SemiSupervisedEstimator):
    """The base class of `GraphRegressor` and `AutoGraphRegressor`, which list the fitted attributes."""

    _results: NumberResults

    @after_fit
    def predict_interval(self, X: Any) -> np.ndarray:
        """Return the 90% intervals of new rows, as an array of shape (rows, 2).

        Args:
            X: The new rows, with the same columns as in `fit`.
        """
        return self._results.intervals(*self._read_new(X))

    @after_fit
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R² of `predict` on the labelled rows of `X`.

        Args:
            X: The test rows, with the same columns as in `fit`.
            y: A number or NaN for each row. Unlabelled rows are not scored.
            sample_weight: A weight for each row. By default all rows count equally.
        """
        require_same_order(X, y=y, sample_weight=sample_weight)
        predicted, given = self.predict(X), Numbers().read(y).enough().values
        check_consistent_length(predicted, given, sample_weight)
        known = ~np.isnan(given)
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        return float(r2_score(given[known], predicted[known], sample_weight=weights))

    @after_fit
    def held_out(self) -> pd.DataFrame:
        """List the labels that were hidden in turn, with what the other rows predicted for them.

        Returns:
            A table with the columns `row`, `given` and `predicted`, for at most about 1,000 labels. On a network, the
                column `node` has the id.
        """
        return self._with_nodes(self._results.hidden().sort_values("row", ignore_index=True))

    @property
    @after_fit
    def intervals_(self) -> np.ndarray:
        """The 90% interval of each training row, of shape (rows, 2). A labelled row's is its number, twice."""
        return np.column_stack(list(self._results.measures().values()))

    def _recognise(self, y: Any) -> tuple[Any, Task]:
        return y, Numbers()

    def _learn(self, cells: Any, task: Task) -> NumberResults:
        labels = task.read(cells)
        assert isinstance(labels.task, Numbers)
        self._visible, audit = self._without_audit(labels)
        samples = self._labelled(self._visible)
        self._scale = labels.task.scale(self._visible.known)
        return NumberResults(self._fit_values(samples), labels, audit, self._scale)
