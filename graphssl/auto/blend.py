"""Trying the candidates on held-out labels, and adding up the scores of those that earn a weight."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pandas as pd

from graphssl import progress
from graphssl.auto.candidate import Candidate
from graphssl.auto.conditions import Job
from graphssl.auto.pool import Method
from graphssl.auto.stacking import Stack
from graphssl.estimators.ensemble import Ensemble
from graphssl.estimators.held_out import ENOUGH_TO_WEIGH, folds_to_hide, rows_of

Stacking = Callable[[np.ndarray, np.ndarray, np.ndarray], Stack]
"""From the candidates' held-out scores, the positions of those rows and the prior weights to a stack."""


class Blend:
    """The candidates' weights for any task. Those with a weight are the "members".

    Args:
        job: The rows and their labels.
        methods: The methods to try.
        stacking: What fits the weights.
        error: A candidate's error, from its held-out scores and the positions of those rows.
        given_shares: The class shares that the user gave, if any.

    Attributes:
        folds: The labels that were held out.
        held_out: The blend's scores of those rows, whose labels neither the candidates nor the weights saw.
        members: The candidates that have a weight, with it.
        table: Every candidate's view, method, weight and held-out error, with the largest weight first.
    """

    def __init__(
        self,
        job: Job,
        methods: Iterable[Method],
        stacking: Stacking,
        error: Callable[[np.ndarray, np.ndarray], float],
        given_shares: np.ndarray | None = None,
    ) -> None:
        self.folds = folds_to_hide(job.samples, ENOUGH_TO_WEIGH)
        candidates, rows = [Candidate(method, job.samples, given_shares) for method in methods], rows_of(self.folds)
        held_out = []
        with progress.bar("Trying candidates", len(candidates)) as bar:
            for candidate in candidates:
                held_out.append(candidate.held_out(self.folds))
                bar.update()
        stack = stacking(np.array(held_out), rows, np.array([candidate.prior for candidate in candidates]))
        weights, self.held_out = stack.member_weights(), stack.cross_validated_scores()
        self.members = [(candidate, weight) for candidate, weight in zip(candidates, weights, strict=True) if weight]
        self.table = pd.DataFrame(
            {
                "view": [candidate.view.name for candidate in candidates],
                "method": [candidate.name for candidate in candidates],
                "weight": weights,
                "error": [error(scores, rows) if len(rows) else np.nan for scores in held_out],
            }
        ).sort_values("weight", ascending=False, kind="stable", ignore_index=True)

    def scores(self, ensemble: Ensemble | None) -> Iterator[tuple[np.ndarray, float]]:
        """Yield each member's scores of all rows with its weight. Each joins the ensemble, and frees what it held."""
        for member, weight in self.members:
            scores = member.scores()
            if ensemble is not None:
                member.join(ensemble, scores, weight)
            member.release()
            yield scores, weight
