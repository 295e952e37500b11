"""The unit of work that goes to a worker: one split, for a builder with each solver or for a whole estimator."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.base import clone

from graphssl import progress
from graphssl.comparison.baselines import make_estimator
from graphssl.comparison.caught_warnings import caught_warnings
from graphssl.comparison.contenders import Contender
from graphssl.comparison.content import Content
from graphssl.comparison.graph_statistics import graph_statistics
from graphssl.comparison.splits import Split
from graphssl.data.samples import Samples, samples_of
from graphssl.estimators.classifier import GraphClassifier
from graphssl.estimators.propagation import UnreachedWarning
from graphssl.estimators.regressor import GraphRegressor
from graphssl.graph import Graph
from graphssl.models.collapse import CollapseWarning
from graphssl.models.given_graph import GivenGraph
from graphssl.plugin.builder import Builder
from graphssl.plugin.solver import Solver
from graphssl.tasks import UNLABELED, Labels, Losses


@dataclass(frozen=True)
class Failure:
    """Why a builder or a solver gave no result."""

    reason: str

    @classmethod
    def of(cls, kind: str, error: BaseException) -> "Failure":
        return cls(f"The {kind} raised {type(error).__name__}: {' '.join(str(error).split())}")


@dataclass(frozen=True)
class Built:
    """A graph, the time it took, and the warnings it caused."""

    graph: Graph
    seconds: float
    warnings: list[str]


@dataclass(frozen=True)
class Outcome:
    """How a candidate did on the hidden rows of one split."""

    losses: Losses
    seconds: float = 0.0
    warnings: list[str] = field(default_factory=list)
    statistics: dict[str, float] = field(default_factory=dict)

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {name: part for name, part in self.losses._asdict().items() if part is not None}
        return arrays | {"others": np.array(json.dumps([self.seconds, self.warnings, self.statistics]))}

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> "Outcome":
        others = json.loads(arrays.pop("others").item())
        return cls(Losses(**arrays), *others)


class Place(NamedTuple):
    """The names of a builder and a solver, and the position of a split."""

    builder: str
    solver: str
    split: int


@dataclass(frozen=True)
class Trial:
    """A builder or the automatic estimator, a split, and the solvers by the places of their outcomes."""

    builder: Contender
    split: Split
    solvers: dict[Place, Solver]

    @property
    def is_automatic(self) -> bool:
        return not isinstance(self.builder.plugin, Builder)

    @property
    def reads_labels(self) -> bool:
        return self.is_automatic or self.builder.plugin.reads_labels(self.split.labels.task.name)


Finished = dict[Place, Outcome | Failure]


def build(builder: Builder, samples: Samples) -> Built | Failure:
    start = time.perf_counter()
    try:
        # Clone the builder, so that it cannot carry one fold's labels over to the next.
        with caught_warnings() as messages, progress.shown(False):
            graph = clone(builder).run(samples)
    except (Exception, SystemExit) as error:
        return Failure.of("builder", error)
    if graph.projection is not None and samples.task == "classes":
        # For classes only new rows need the projection, so it need not be sent to workers.
        graph = graph.replace(projection=None)
    return Built(graph, time.perf_counter() - start, messages)


def run_trial(trial: Trial, content: Content, built: Built | Failure | None) -> Finished:
    """Run a trial. Without `built`, the graph is built from the labels that the split leaves visible."""
    split, builder, labels = trial.split, trial.builder.plugin, trial.split.visible
    if trial.is_automatic:
        # It searches for neighbours in its own way, as it would for a user.
        predict = partial(content.fit_predict, clone(builder), labels, shares_work=False)
        return dict.fromkeys(trial.solvers, _score(labels.task.wording.estimator, predict, split))
    if built is None:
        told = labels if labels.are_alike else labels.as_told()
        built = build(builder, content.samples.with_targets_of(samples_of(None, told)))
    if isinstance(built, Failure):
        return dict.fromkeys(trial.solvers, built)
    is_seen = labels.is_known & trial.reads_labels
    statistics = graph_statistics(built.graph, content.samples.labeled, split.labels, is_seen)
    finished: Finished = {}
    for place, solver in trial.solvers.items():
        outcome = _score("solver", partial(predict_on, built.graph, builder, solver, content, labels), split)
        if isinstance(outcome, Outcome):
            outcome = Outcome(
                outcome.losses, built.seconds + outcome.seconds, built.warnings + outcome.warnings, statistics
            )
        finished[place] = outcome
    return finished


def predict_on(graph: Graph, builder: Builder, solver: Solver, content: Content, labels: Labels) -> np.ndarray:
    """Fit the estimator of a builder and a solver, which is spared building this graph of these labels again."""
    method: Builder | str = "knn"
    if not isinstance(builder, GivenGraph):
        method, content = _Prebuilt(builder, graph, labels), Content(content.samples)
    settings = {"builder": method, "solver": solver, "unlabeled": None, "random_state": content.samples.seed}
    return content.fit_predict(make_estimator(GraphClassifier, GraphRegressor, labels.task.name, **settings), labels)


class _Prebuilt(GivenGraph):
    """A builder with the graph that it made from some labels."""

    def __init__(self, builder: Builder, graph: Graph, labels: Labels) -> None:
        super().__init__(graph, builder.name)
        self._builder, self._seen = builder, labels.is_known
        self.tasks, self.uses_labels = (labels.task.name,), builder.reads_labels(labels.task.name)
        self.accepts_dask = builder.accepts_dask

    @property
    def search_metric(self) -> str:
        return self._builder.search_metric

    def connect(self, samples: Samples) -> Graph:
        # The estimator hides labels of its own, and a graph that saw them would betray them.
        if self.uses_labels and not np.array_equal(samples.codes != UNLABELED, self._seen):
            return clone(self._builder).run(samples)
        return self._graph


def _score(kind: str, predict: Callable[[], np.ndarray], split: Split) -> Outcome | Failure:
    """Time a function that predicts every row, and score the hidden ones."""
    start = time.perf_counter()
    try:
        with caught_warnings() as messages, progress.shown(False):
            # The estimators refuse labels that are all alike, but a split that leaves only those is not their fault.
            predicted = split.guess() if split.visible.are_alike else predict()
    except (Exception, SystemExit) as error:
        return Failure.of(kind, error)
    # Hiding labels can leave rows unreached, which is not the candidate's fault. A collapse shows in the error.
    expected = (UnreachedWarning.__name__, CollapseWarning.__name__)
    messages = [message for message in messages if not message.startswith(expected)]
    return Outcome(split.score(predicted), time.perf_counter() - start, messages)
