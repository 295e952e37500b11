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
from graphssl.comparison.caught_warnings import caught_warnings
from graphssl.comparison.content import Content
from graphssl.comparison.graph_statistics import GraphStatistics, graph_statistics
from graphssl.comparison.splits import Split
from graphssl.comparison.tasks.labels import Losses
from graphssl.data.samples import Samples
from graphssl.estimators.propagation import UnreachedWarning
from graphssl.graph import Graph
from graphssl.plugin.builder import Builder
from graphssl.plugin.solver import Solver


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
    return Built(graph, _since(start), messages)


def run_trial(trial: Trial | EstimatorTrial, samples: Samples, built: Built | Failure | None) -> Finished:
    """Run a trial. Without `built`, the graph is built from the labels that the split leaves visible."""
    labels = trial.split.visible
    if isinstance(trial, EstimatorTrial):
        predict = partial(labels.fit_predict, clone(trial.estimator), samples.features, trial.content)
        return dict.fromkeys(trial.places, _score(labels.wording.estimator, predict, trial.split))
    visible = labels.on(samples)
    built = built or build(trial.builder, visible)
    if isinstance(built, Failure):
        return dict.fromkeys(trial.places, built)
    seen = visible.labeled if labels.are_read_by(trial.builder) else visible.labeled[:0]
    statistics = graph_statistics(built.graph, samples.labeled, trial.split.labels, seen)
    finished: Finished = {}
    for place, solver in zip(trial.places, trial.solvers, strict=True):
        predict = partial(labels.predict, trial.builder, clone(solver), visible, built.graph)
        outcome = _score("solver", predict, trial.split)
        if isinstance(outcome, Outcome):
            seconds, messages = built.seconds + outcome.seconds, built.warnings + outcome.warnings
            outcome = replace(outcome, seconds=seconds, warnings=messages, statistics=statistics)
        finished[place] = outcome
    return finished


def _score(kind: str, predict: Callable[[], np.ndarray], split: Split) -> Outcome | Failure:
    """Time a function that predicts every row, and score the hidden ones."""
    visible, start = split.visible, time.perf_counter()
    try:
        with caught_warnings() as messages, progress.shown(False):
            # The estimators refuse labels that are all alike, but a split that leaves only those is not their fault.
            predicted = visible.guess() if visible.are_alike else predict()
    except (Exception, SystemExit) as error:
        return Failure.of(kind, error)
    # Hiding labels can leave rows unreached, which is not the candidate's fault.
    messages = [message for message in messages if not message.startswith(UnreachedWarning.__name__)]
    return Outcome(split.score(predicted), _since(start), messages)


def _since(start: float) -> float:
    return time.perf_counter() - start
