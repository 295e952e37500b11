"""The unit of work that goes to a worker: one split, for a builder with each solver or for a whole estimator."""

import base64
import io
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from graphssl import progress
from graphssl.comparison.baselines import make_estimator
from graphssl.comparison.caught_warnings import caught_warnings
from graphssl.comparison.content import Content
from graphssl.comparison.graph_statistics import GraphStatistics, graph_statistics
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
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Outcome:
    """How a candidate did on the hidden rows of one split."""

    losses: Losses
    seconds: float
    warnings: list[str]
    statistics: GraphStatistics | None = None

    def to_json(self) -> dict[str, Any]:
        packed = io.BytesIO()
        np.savez_compressed(packed, **{name: part for name, part in self.losses._asdict().items() if part is not None})
        return asdict(self) | {"losses": base64.b64encode(packed.getvalue()).decode()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Outcome":
        with np.load(io.BytesIO(base64.b64decode(stored["losses"]))) as arrays:
            losses = Losses(**arrays)
        statistics = stored["statistics"] and GraphStatistics(**stored["statistics"])
        return cls(losses, stored["seconds"], stored["warnings"], statistics)


class Place(NamedTuple):
    """Positions in the lists of builders, solvers and splits."""

    builder: int
    solver: int
    split: int


@dataclass(frozen=True)
class Trial:
    """A builder, a split and some solvers. `places` say where their outcomes belong."""

    builder: Builder
    content: Content
    split: Split
    solvers: list[Solver]
    places: list[Place]


@dataclass(frozen=True)
class EstimatorTrial:
    """An estimator that makes its own graphs, and a split."""

    estimator: Any
    content: Content
    split: Split
    places: list[Place]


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


def run_trial(trial: Trial | EstimatorTrial, samples: Samples, built: Built | Failure | None) -> Finished:
    """Run a trial. Without `built`, the graph is built from the labels that the split leaves visible."""
    labels, task = trial.split.visible, trial.split.labels.task
    if isinstance(trial, EstimatorTrial):
        # It searches for neighbours in its own way, as it would for a user.
        predict = partial(trial.content.fit_predict, clone(trial.estimator), samples, labels, shares_work=False)
        return dict.fromkeys(trial.places, _score(task.wording.estimator, predict, trial.split))
    if built is None:
        told = labels if labels.are_alike else labels.as_told()
        built = build(trial.builder, samples.with_targets_of(samples_of(None, told)))
    if isinstance(built, Failure):
        return dict.fromkeys(trial.places, built)
    seen = np.flatnonzero(labels.is_known & trial.builder.reads_labels(task.name))
    statistics = graph_statistics(built.graph, samples.labeled, trial.split.labels, seen)
    finished: Finished = {}
    for place, solver in zip(trial.places, trial.solvers, strict=True):
        predict = partial(predict_on, built.graph, trial.builder, solver, trial.content, samples, labels)
        outcome = _score("solver", predict, trial.split)
        if isinstance(outcome, Outcome):
            seconds, messages = built.seconds + outcome.seconds, built.warnings + outcome.warnings
            outcome = replace(outcome, seconds=seconds, warnings=messages, statistics=statistics)
        finished[place] = outcome
    return finished


def predict_on(
    graph: Graph, builder: Builder, solver: Solver, content: Content, rows: Samples, labels: Labels
) -> np.ndarray:
    """Fit the estimator of a builder and a solver, which is spared building this graph of these labels again."""
    method: Builder | str = "knn"
    if not isinstance(builder, GivenGraph):
        method, content = _Prebuilt(builder, graph, labels), Content()
    settings = {"builder": method, "solver": solver, "unlabeled": None, "random_state": rows.seed}
    return content.fit_predict(
        make_estimator(GraphClassifier, GraphRegressor, labels.task.name, **settings), rows, labels
    )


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
