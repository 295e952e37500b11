"""Bringing a row's own votes to bear on a saved model's probabilities, which follow from its features alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logit, softmax

from graphssl.encoding.cells import distinct_texts
from graphssl.io.tables.result_columns import PROBABILITY
from graphssl.io.tables.table import Table
from graphssl.saved.answers import ClassAnswers, Columns, TagAnswers
from graphssl.tasks.tags import best_threshold
from graphssl.workbench.cluster.compact import unlabelled_rows
from graphssl.workbench.cluster.predicting import Portable
from graphssl.workbench.snapshot import Snapshot

_MOST_ROWS, _TESTED_SHARE, _STEPS = 20_000, 0.2, 100
# The rows' probabilities are soft and hardly noisy, so a rare rule needs little shrinking.
_RIDGE = 0.1
# Half of the last digit of a written probability.
_FLOOR = 5e-5


@dataclass(frozen=True)
class Voting:
    """A logistic regression that is taught the full model's probabilities. The log odds are a · log p + b + Σ_v w_v.

    Here p is the saved model's probabilities, and v runs over the row's votes.

    Attributes:
        answers: What turns probabilities into columns.
        votes: For each source's column, the row of `weights` for each cell that it had in the sample.
        weights: The w_v, and then b.
        slope: The a.
        difference: Its error against the full model, on rows that it was not taught.
        n_tested: The number of those.
    """

    answers: ClassAnswers | TagAnswers
    votes: Mapping[str, Mapping[str, int]]
    weights: np.ndarray
    slope: float = 1
    difference: float = 0
    n_tested: int = 0

    @classmethod
    def taught(cls, snapshot: Snapshot, model: Portable, sample: Table, sources: Sequence[str]) -> Self | None:
        """None if the sample has hardly a row without a label."""
        answers, (table, targets) = model.contents.answers, unlabelled_rows(snapshot, sample, _MOST_ROWS)
        assert isinstance(answers, ClassAnswers | TagAnswers)
        if not (n_tested := int(_TESTED_SHARE * len(table))):
            return None
        votes, n_votes = {}, 0
        for name in sources:
            cells = [cell for cell in distinct_texts(table.cells[name])[0] if cell]
            votes[name] = {cell: at for at, cell in enumerate(cells, n_votes)}
            n_votes += len(cells)
        blank = cls(answers, votes, np.zeros((n_votes + 1, answers.n_outputs)))
        odds, design = blank._odds(model.predictor.results(model.batch(table), True)[0]), blank._design(table)
        fitted = blank._fitted(odds[n_tested:], design[n_tested:], targets[n_tested:])
        found = fitted._estimates(odds[:n_tested], design[:n_tested])
        if isinstance(answers, TagAnswers):
            answers = answers.model_copy(update={"threshold": best_threshold(targets)})
        difference = answers.labels.losses(answers.values(found), answers.values(targets[:n_tested])).error
        return replace(fitted, answers=answers, difference=difference, n_tested=n_tested)

    def revised(self, columns: Columns, table: Table) -> Columns:
        """The saved model's columns, with probabilities, after the votes. A row without results keeps none."""
        estimates = self._estimates(self._odds(columns), self._design(table))
        new = self.answers.columns(estimates) | self.answers.probability_columns(estimates)
        return columns | {name: pc.if_else(columns[name].is_valid(), cells, None) for name, cells in new.items()}

    def _odds(self, columns: Columns) -> np.ndarray:
        cells: list[pa.Array] = [columns[f"{PROBABILITY}{name}"].fill_null(0) for name in self.answers.names]
        probabilities = np.column_stack(cells).clip(_FLOOR, 1 - _FLOOR)
        return logit(probabilities) if self.answers.task == "tags" else np.log(probabilities)

    def _design(self, table: Table) -> sparse.csr_array:
        rows, columns = [np.arange(len(table))], [np.full(len(table), len(self.weights) - 1)]
        for name, places in self.votes.items():
            cells, codes = distinct_texts(table.cells[name])
            found = np.array([places.get(cell, -1) for cell in cells])[codes]
            rows.append(np.flatnonzero(found >= 0))
            columns.append(found[found >= 0])
        at = np.concatenate(rows), np.concatenate(columns)
        return sparse.csr_array((np.ones(len(at[0])), at), shape=(len(table), len(self.weights)))

    def _estimates(self, odds: np.ndarray, design: sparse.csr_array) -> np.ndarray:
        odds = self.slope * odds + design @ self.weights
        return expit(odds) if self.answers.task == "tags" else softmax(odds, axis=1)

    def _fitted(self, odds: np.ndarray, design: sparse.csr_array, targets: np.ndarray) -> Self:
        # In these units all weights bend the loss about equally, so that few steps are needed.
        units, unit = (design.sum(axis=0)[:, None] + 10) ** -0.5, (np.sum(odds**2) / odds.shape[1] + 10) ** -0.5

        def unpacked(point: np.ndarray) -> tuple[float, np.ndarray]:
            return 1 + unit * point[0], units * point[1:].reshape(self.weights.shape)

        def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
            slope, weights = unpacked(point)
            logs = slope * odds + design @ weights
            if self.answers.task == "tags":
                value, misses = np.sum(np.logaddexp(0, logs) - targets * logs), expit(logs) - targets
            else:
                logs = log_softmax(logs, axis=1)
                value, misses = -np.sum(targets * logs), np.exp(logs) - targets
            value += _RIDGE * (np.sum(weights**2) + (slope - 1) ** 2) / 2
            by_slope, by_weights = np.sum(misses * odds) + _RIDGE * (slope - 1), design.T @ misses + _RIDGE * weights
            return value, np.r_[unit * by_slope, np.ravel(units * by_weights)]

        best = minimize(loss, np.zeros(1 + self.weights.size), jac=True, method="L-BFGS-B", options={"maxiter": _STEPS})
        slope, weights = unpacked(best.x)
        return replace(self, slope=slope, weights=weights)
