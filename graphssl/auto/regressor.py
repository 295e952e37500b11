"""A regressor that chooses its own graphs."""

from typing import Any

import numpy as np

from graphssl.auto.automatic import Automatic, BlendedValues
from graphssl.auto.blend import Rescale
from graphssl.data.samples import Samples
from graphssl.encoding import TableEncoder
from graphssl.estimators.regressing import SemiSupervisedRegressor
from graphssl.models.value_model import ValueModel, within_reach


class AutoGraphRegressor(SemiSupervisedRegressor, Automatic):
    """A semi-supervised regressor that chooses its own graphs and methods.

    Like `AutoGraphClassifier`, it tries graph methods and supervised models on several views of the features, and
    blends them by their errors on held-out labels. `X` may be anything that the automatic classifier takes.

    Args:
        encoder: The `TableEncoder` for a table or a list of sentences. Its `scale` is ignored.
        random_state: The seed of all random choices.
        n_jobs: The number of threads, as in the classifiers.

    Attributes:
        transduction_: A number for every row that was passed to `fit`. Given numbers are kept.
        intervals_: Their 90% intervals, of shape (rows, 2).
        reached_: Whether a label reaches each row through the default graph, or through the user's network.
        error_estimate_: The expected mean absolute error of the rows that were unlabelled, or NaN if there is none.
        error_interval_: A 90% interval (low, high) for it.
        nodes_: After a fit with `graph`, the id of each row's node, and otherwise None.
        graph_: The graph, as an igraph graph whose vertices have the attributes `given`, `predicted`, `low` and `high`.
        candidates_: A DataFrame of each candidate's `view`, `method`, `weight` and mean absolute held-out `error`.
        encoder_: The `TableEncoder` that turned the table into features, or None.

    Examples:
        >>> import numpy as np
        >>> import graphssl
        >>> X = np.arange(21.0)[:, None]
        >>> y = np.where(X[:, 0] % 4 == 0, 3 * X[:, 0], np.nan)
        >>> round(graphssl.AutoGraphRegressor().fit(X, y).transduction_[10])
        30
    """

    def __init__(
        self, *, encoder: TableEncoder | None = None, random_state: Any = 0, n_jobs: int | None = None
    ) -> None:
        self.encoder = encoder
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit_values(self, samples: Samples, tags: Any = None) -> ValueModel:
        job = self._job(samples)
        return BlendedValues(job, self._blend(job, (), self._from_last_scale()), self._knowledge())

    def _candidate_error(self, samples: Samples, scores: np.ndarray, rows: np.ndarray) -> float:
        number = self._scale.inverse
        return np.abs(number(within_reach(scores, samples)) - number(samples.centered_labels(rows))).mean()

    def _from_last_scale(self) -> Rescale | None:
        """The map from the last fit's scores to the present scale, if numbers were only added since."""
        if self._model is None:
            return None
        old, new, samples = self._results.scale, self._scale, self._model.samples
        if (old.shift is None) != (new.shift is None) or old.bounds != new.bounds:
            return None
        with np.errstate(divide="ignore", invalid="ignore"):
            is_kept = np.allclose(
                old(self._visible.values[samples.labeled]), samples.centered_labels()[:, 0], rtol=0, atol=1e-9
            )
        return (lambda scores: new(old.inverse(scores))) if is_kept else None
