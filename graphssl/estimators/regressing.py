"""The scikit-learn interface that both regressors share."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import check_is_fitted

from graphssl._utils.wording import counted
from graphssl.data.features import require_same_order
from graphssl.estimators.estimator import SemiSupervisedEstimator, after_fit
from graphssl.estimators.number_results import NumberResults
from graphssl.estimators.propagation import warn_unreached
from graphssl.review import suggestion as review
from graphssl.review.positions import read_mask
from graphssl.tasks import Numbers


class SemiSupervisedRegressor(RegressorMixin, SemiSupervisedEstimator):
    """The base class of `GraphRegressor` and `AutoGraphRegressor`, which list the fitted attributes."""

    def fit(self, X: Any, y: Any, *, graph: Any = None, ids: Any = None) -> Self:
        """Predict the numbers of the unlabelled rows of `X`. Those of all rows are then in `transduction_`.

        Args:
            X: The features of all rows, labelled or not. With `graph` it may be None.
            y: A number for each row, or NaN or None where it is unknown. -1 is a number, and so is text such as "12%"
                or "$12". With `graph` it may also be a mapping or a Series from the ids of the labelled nodes to their
                numbers.
            graph: A network whose nodes are the rows, as in the classifiers.
            ids: With `graph`, the id of each row's node, or the name of the column of `X` that holds them.

        Returns:
            The regressor itself.
        """
        with self._fitting():
            self._learn(self._keep_rows(X, y, graph, ids, None))
        return self

    def update(self, y: Any) -> Self:
        """Fit the same rows to other labels. It is much quicker than `fit`, since it reuses all work without labels.

        Args:
            y: All the labels, old and new, in any form that `fit` takes. Labels may be added, changed and removed.

        Returns:
            The regressor itself.
        """
        check_is_fitted(self)
        with self._fitting():
            self._learn(self._in_row_order(y))
        return self

    def fit_predict(self, X: Any, y: Any, *, graph: Any = None, ids: Any = None) -> np.ndarray:
        """Fit, and return a number for every row of `X`.

        Args:
            X: The features of all rows, labelled or not.
            y: A number or NaN for each row.
            graph: A network whose nodes are the rows, as in `fit`.
            ids: The id of each row's node, as in `fit`.
        """
        return self.fit(X, y, graph=graph, ids=ids).transduction_

    @after_fit
    def predict(self, X: Any) -> np.ndarray:
        """Return the numbers of new rows, without refitting.

        Args:
            X: The new rows, with the same columns as in `fit`.
        """
        return self._results.predict(*self._read_new(X))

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
    def suggest(self, n: int = 10, among: Any = None) -> np.ndarray:
        """Choose the unlabelled rows that are most worth labelling next, and return their positions.

        Args:
            n: The number of rows to choose. Fewer are returned if fewer are unlabelled.
            among: The rows to choose from, as positions or as True or False for each row.
        """
        is_allowed = read_mask("among", among, len(self._given)) & np.isnan(self._given)
        return review.suggest(self._model, n, is_allowed, lambda: self._model.spread)

    @after_fit
    def suspects(self) -> pd.DataFrame:
        """List the given numbers that lie far from what the other rows predict, the farthest first.

        The columns are `row` (the position in the training data), `given`, `predicted` (with that label hidden) and
        `score` (the distance, in typical errors). On a network, the column `node` has the id.
        """
        results, (found, sizes) = self._results, self._results.suspects()
        rows, predicted = self._model.tested[found], results.scale.inverse(results.held_out[found])
        return self._with_nodes(
            pd.DataFrame({"row": rows, "given": self._given[rows], "predicted": predicted, "score": sizes})
        )

    @after_fit
    def held_out(self) -> pd.DataFrame:
        """List the labels that were hidden in turn, with what the other rows predicted for them.

        Returns:
            A table with the columns `row`, `given` and `predicted`, for at most about 1,000 labels. On a network, the
                column `node` has the id.
        """
        rows, predicted = self._model.tested, self._results.scale.inverse(self._results.held_out)
        table = pd.DataFrame({"row": rows, "given": self._given[rows], "predicted": predicted})
        return self._with_nodes(table.sort_values("row", ignore_index=True))

    @after_fit
    def summary(self) -> str:
        """Describe in a few lines the estimated error, how it compares with a constant, and what to do next."""
        model, (error, low, high) = self._model, self._results.mean_error
        labels, hidden = self._given[model.samples.labeled], counted(len(model.tested), "label")
        constant = np.mean(np.abs(labels - np.median(labels)))
        if len(model.samples.unlabeled):
            verdict = (
                f"Estimated mean absolute error: {_shown(error)} (90% interval {_shown(low)} to {_shown(high)}), from "
                f"hiding {hidden} in turn."
            )
        else:
            verdict = (
                f"Every row has a label, so there is no error to estimate. With {hidden} hidden in turn, the mean "
                f"absolute error was {_shown(error)}."
            )
        lines = [
            verdict,
            f"Always predicting the median, {_shown(np.median(labels))}, would err about {_shown(constant)}."
            + " The predictions are not clearly better than that." * bool(high >= constant),
        ]
        if self._results.scale.shift is not None:
            lines.append("The numbers are skewed, so their logarithm is modelled and each prediction is a median.")
        lines += model.describe_coverage("Their intervals are wide, and their error may be far higher.")
        if len(model.samples.unlabeled):
            lines.append("Next: to lower the error, label the rows that `suggest` lists.")
        return "\n".join(lines)

    @property
    @after_fit
    def intervals_(self) -> np.ndarray:
        """The 90% interval of each training row, of shape (rows, 2). A labelled row's is its number, twice."""
        return np.where(np.isnan(self._given)[:, None], self._results.intervals(), self._given[:, None])

    @property
    @after_fit
    def error_estimate_(self) -> float:
        """The expected mean absolute error of the rows that were unlabelled. It is NaN if there is none."""
        return self._results.mean_error[0] if len(self._model.samples.unlabeled) else np.nan

    @property
    @after_fit
    def error_interval_(self) -> tuple[float, float]:
        """A 90% interval (low, high) for `error_estimate_`."""
        return self._results.mean_error[1:] if len(self._model.samples.unlabeled) else (np.nan, np.nan)

    def _learn(self, y: Any) -> None:
        """Fit the kept rows to labels in their order."""
        labels = Numbers().read(y)
        assert isinstance(labels.task, Numbers)
        samples, given, is_given = self._labelled(labels), labels.values, labels.is_known
        scale = labels.task.scale(labels.known)
        self._labels, self._given, self._scale = labels, given, scale
        self._model = self._fit_values(samples)
        self._results, self.reached_, self.task_ = NumberResults(self._model, scale), self._model.reached, "numbers"
        self.transduction_ = np.where(is_given, given, scale.inverse(self._model.scores[:, 0]))
        warn_unreached(self.reached_, "Their intervals are wide, and `reached_` marks them.", self._network, 4)

    def _columns(self, *, for_graph: bool) -> dict[str, Any]:
        given = np.where(np.isnan(self._given), np.array(None), self._given) if for_graph else self._given
        low, high = self.intervals_.T
        return {"given": given, "predicted": self.transduction_, "low": low, "high": high}


def _shown(value: float) -> str:
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"
