"""The paper's alternation between flagging rows and fitting scores."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from graphssl import Graph, Samples, Solution
from graphssl.plugin.toolkit import class_margins
from graphssl.solvers.laprls import Regression
from graphssl_builders.non_interior.reweighting import Reweighting

STARTS = ("labels", "regression", "random")
_STEEPNESS = 15


@dataclass(frozen=True)
class Alternation:
    """Reweights graphs over one set of rows. All its fits share one factored kernel, `regression`."""

    regression: Regression
    n_rounds: int
    select_round: bool

    def run(self, graph: Graph, samples: Samples, start: str, n_flagged: int, confidence: float) -> Reweighting:
        """Each round starts from the original weights, so rounds do not accumulate."""
        scores = self._fit(graph, samples) if start == "regression" else _guessed_scores(samples, start)
        rounds: list[tuple[float, Reweighting]] = []
        for _ in range(self.n_rounds):
            result = _flag(graph, start, scores, n_flagged, confidence)
            if any(np.array_equal(result.flagged, earlier.flagged) for _, earlier in rounds) and self.select_round:
                break
            scores = self._fit(result.graph, samples)
            rounds.append((_agreement(graph, samples, scores) if self.select_round else 0, result))
        return max(reversed(rounds), key=lambda entry: entry[0])[1]

    def fitter(self, graph: Graph) -> Callable[[Samples], Solution]:
        """A function that fits any labels on this graph, without choosing the settings again."""
        penalty = self.regression.penalty(graph)
        gram = penalty.gram(self.regression.factor.columns)
        everywhere = np.ones(graph.n_vertices, dtype=bool)
        return lambda samples: replace(self.regression.fit(penalty, samples, gram), reached=everywhere)

    def _fit(self, graph: Graph, samples: Samples) -> np.ndarray:
        return self.regression.fit(self.regression.penalty(graph), samples).scores


def first_round(graph: Graph, samples: Samples, n_flagged: int, confidence: float) -> Reweighting:
    """The first round from the start "labels", which needs no fit."""
    return _flag(graph, "labels", _guessed_scores(samples, "labels"), n_flagged, confidence)


def _guessed_scores(samples: Samples, start: str) -> np.ndarray:
    scores = samples.one_hot()
    if start == "random":
        guesses = np.random.default_rng(samples.seed).integers(samples.n_classes, size=samples.n_rows)
        scores[samples.unlabeled, guesses[samples.unlabeled]] = 1
    return scores - scores.mean(axis=1, keepdims=True)


def _flag(graph: Graph, start: str, scores: np.ndarray, n_flagged: int, confidence: float) -> Reweighting:
    bends = bending(graph, scores)
    flagged = np.zeros(len(bends), dtype=bool)
    flagged[np.argsort(-bends, kind="stable")[:n_flagged]] = True
    flagged &= bends > 0
    factors = np.where(flagged[graph.source] | flagged[graph.target], confidence, 1.0)
    return Reweighting(graph, start, bends, flagged, factors)


def bending(graph: Graph, scores: np.ndarray) -> np.ndarray:
    """The length of each row of LF, scaled so that for two classes it is |Lf| with f = ±1 on the labels."""
    return np.sqrt(2) * np.linalg.norm(graph.degrees[:, None] * scores - graph.adjacency @ scores, axis=1)


def _agreement(graph: Graph, samples: Samples, scores: np.ndarray) -> float:
    """A smooth accuracy of the labelled rows, each scored by its neighbours in the base graph.

    A row's own score would favour a round that cuts the row off.
    """
    rows = samples.labeled
    around = graph.adjacency[rows] @ scores / graph.root_degrees()[rows, None] ** 2
    margins = class_margins(around, samples.codes[rows])
    return round(float(np.tanh(_STEEPNESS * margins).mean()), 4)
