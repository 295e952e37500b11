"""The baselines of the default comparison: the automatic estimator, and giving every row the same guess."""

import warnings
from functools import partial
from typing import Any

import numpy as np

from graphssl._utils.arrays import Features
from graphssl.auto import AutoGraphClassifier
from graphssl.auto.regressor import AutoGraphRegressor
from graphssl.data.samples import Samples
from graphssl.estimators.classifier import GraphClassifier
from graphssl.estimators.estimator import OneMethod
from graphssl.estimators.nodes import match_nodes
from graphssl.estimators.regressor import GraphRegressor
from graphssl.graph import Graph
from graphssl.models.collapse import CollapseWarning
from graphssl.plots.measures import measure_of
from graphssl.plugin.builder import Builder
from graphssl.plugin.solver import Solution, Solver
from graphssl.tasks import Labels
from graphssl.tasks.number_scale import NumberScale

# What these rows hold in the columns `builder` and `solver`. The guess is named by its task's `Measure`.
AUTOMATIC, NO_SOLVER = "automatic", ""


class Guess(Solver):
    """Give every row the class with the most labels, the median of the numbers, or each tag's mean score.

    `scale` is that of the numbers. The median is taken before it, since it may lie between two of them.
    """

    tasks = ("classes", "numbers", "tags")
    # This makes `Solver.run` pass every row, including those in components that have no label.
    needs_features = True

    def __init__(self, scale: NumberScale | None = None) -> None:
        self.scale = scale

    def require(self, samples: Samples) -> None:
        """Any samples will do, even nodes without features."""

    def solve(self, graph: Graph, samples: Samples) -> Solution:
        if samples.task == "classes":
            scores = np.arange(samples.n_classes) == samples.class_counts.argmax()
        elif self.scale:
            scores = self.scale(np.median(self.scale.inverse(samples.centered_labels()), axis=0))
        else:
            scores = np.zeros(samples.n_classes)
        score = partial(_repeated, scores)
        return Solution(score(samples.codes), score)


class _Guessing(OneMethod):
    def _keep_rows(self, X: Any, y: Any, graph: Any, ids: Any, unlabeled: Any) -> Any:
        if graph is not None:
            # The features, which may be a table to encode, are needed only for their ids.
            (graph, _, y), X, ids = match_nodes(graph, X, y, ids, unlabeled), None, None
        return super()._keep_rows(X, y, graph, ids, unlabeled)


class GuessingClassifier(_Guessing, GraphClassifier):
    """A `GraphClassifier` that gives no `CollapseWarning`, since its solver is meant to predict one class."""

    def _fit_classes(self, *arguments: Any, **others: Any) -> Any:
        with warnings.catch_warnings(action="ignore", category=CollapseWarning):
            return super()._fit_classes(*arguments, **others)


class GuessingRegressor(_Guessing, GraphRegressor):
    """A `GraphRegressor` that gives every row the median."""

    def _method(self) -> tuple[Builder, Solver]:
        return super()._method()[0], Guess(self._scale)


def baseline_estimator(name: str, task: str, **settings: Any) -> Any:
    """The unfitted estimator of the automatic row, or else of the guess."""
    if name == AUTOMATIC:
        return make_estimator(AutoGraphClassifier, AutoGraphRegressor, task, **settings)
    return make_estimator(GuessingClassifier, GuessingRegressor, task, solver=Guess(), **settings)


def make_estimator(classifier: type, regressor: type, task: str, unlabeled: Any, **settings: Any) -> Any:
    return regressor(**settings) if task == "numbers" else classifier(task=task, unlabeled=unlabeled, **settings)


def is_guess(builder: str, solver: str) -> bool:
    return solver == NO_SOLVER and builder != AUTOMATIC


def row_name(builder: str, solver: str, labels: Labels, *, starts_sentence: bool = True) -> str:
    """The name of a row of the table, for use in a sentence."""
    if solver != NO_SOLVER:
        return f"{builder} with {solver}"
    guess = f"always guessing the {measure_of(labels.task.name).guess}"
    name = f"the {builder} {labels.task.wording.estimator}" if builder == AUTOMATIC else guess
    return name.capitalize() if starts_sentence else name


def _repeated(scores: np.ndarray, features: Features) -> np.ndarray:
    return np.tile(scores.astype(float), (features.shape[0], 1))
