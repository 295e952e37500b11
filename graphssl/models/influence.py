"""How much each label adds to a row's score under one solver."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

from graphssl._utils.arrays import Features
from graphssl._utils.chunks import row_chunks
from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.graph.filters import Shape, filters_of
from graphssl.linalg.maps import ColumnWeights
from graphssl.neighbors import nearest_rows
from graphssl.plugin.label_budget import at_most_labeled
from graphssl.plugin.relevance import column_relevance
from graphssl.plugin.scale import ScoreScale
from graphssl.plugin.solver import Solution, Solver
from graphssl.plugin.trees import BaggedTrees
from graphssl.solvers.forest import Forest
from graphssl.solvers.gaussian_process import GaussianProcess
from graphssl.solvers.harmonic import Harmonic
from graphssl.solvers.kernel_ridge import KernelRidge
from graphssl.solvers.matern import Matern
from graphssl.solvers.poisson import Poisson
from graphssl.solvers.spreading import Spreading
from graphssl.solvers.tikhonov import Tikhonov
from graphssl.tasks import UNLABELED

# The scores of these solvers are linear in the labels. A subclass's need not be.
_LINEAR = (GaussianProcess, Harmonic, KernelRidge, Matern, Poisson, Spreading, Tikhonov)
# Of a class with more labels than this, only a row's nearest are measured. A hidden label costs a solve, and a label
# of a linear solver only one more column in a solve.
_MOST_HIDDEN, _MOST_SPLIT = 12, 48
_ORDINARY_LABELS = 16
# If the other labels predict each one perfectly, the weights alone still rank them.
_LEAST_RESIDUAL = 1e-3
# A smaller change of a standardised score is within the solvers' tolerance.
_NEGLIGIBLE = 1e-6
_SCORES_AT_ONCE = 20_000_000


@dataclass(frozen=True)
class Question:
    """Some rows to explain, with the solver, the graph and the samples that scored them.

    Attributes:
        rows: Their positions in the graph.
        points: Their features, which a solver without a graph reads instead.
        outputs: For each row, whether each class or tag is one of its own, whose labels are weighed.
    """

    solver: Solver
    graph: Graph
    samples: Samples
    rows: np.ndarray
    points: Features
    outputs: np.ndarray

    @property
    def codes(self) -> np.ndarray:
        return self.outputs.argmax(axis=1)

    def scores(self, solution: Solution) -> np.ndarray:
        if self.solver.uses_graph:
            return solution.scores[self.rows]
        assert solution.score_new is not None
        return solution.score_new(self.points)


def label_influence(question: Question, run: Callable[[Samples], Solution]) -> np.ndarray:
    """How much each label of a row's class raises that class's standardised score, of shape (rows, labels).

    For a linear solver this is the label's weight in the score, and for a forest its weight in the leaves that it
    shares with the row, each times the label's `_surprise`. Any other solver is run again by `run`, with each label
    hidden in turn, on the same graph.
    """
    samples, uses_graph = question.samples, question.solver.uses_graph
    is_own = question.codes[:, None] == samples.codes[samples.labeled]
    influence = _measure(question, run, is_own)
    if len(flat := np.flatnonzero(influence.max(axis=1) <= _NEGLIGIBLE)):
        # No single label matters where each could stand in for the others. Together, the nearest ones decide.
        points = None if uses_graph else question.points[flat]
        part = replace(question, rows=question.rows[flat], points=points, outputs=question.outputs[flat])
        is_reaching = is_own[flat]
        if uses_graph:
            is_reaching &= part.graph.components[part.rows, None] == part.graph.components[samples.labeled]
        influence[flat] = _NEGLIGIBLE * is_reaching / (1 + _ranks(is_reaching, part))
    return influence


def value_influence(question: Question, score: Callable[[Samples], np.ndarray]) -> np.ndarray:
    """The same for numbers and tags: the change in a row's own scores when one of its nearest labels is moved.

    A number is raised by one standard deviation, and a row's tags are hidden. `score` gives the scores of the
    question's rows under such labels.
    """
    samples = question.samples
    assert samples.values is not None
    is_own = (question.outputs @ (samples.centered_labels() > 0).T) | (samples.task == "numbers")
    is_own = _nearest(is_own, _MOST_HIDDEN, question)
    before, effects = score(samples), np.zeros(is_own.shape)
    for position in np.flatnonzero(is_own.any(axis=0)):
        is_moved = np.arange(samples.n_rows) == samples.labeled[position]
        if samples.task == "numbers":
            rises = score(replace(samples, values=samples.values + is_moved[:, None])) - before
        else:
            rises = before - score(samples.hide(np.flatnonzero(is_moved)))
        effects[:, position] = np.sum(rises, axis=1, where=question.outputs)
    return is_own * effects


def _measure(question: Question, run: Callable[[Samples], Solution], is_own: np.ndarray) -> np.ndarray:
    solver, samples = question.solver, question.samples
    solution = run(samples)
    if type(solver) is Forest:
        found = _leaf_weights(solution.score_new.__self__, samples, question)  # type: ignore[union-attr]
    elif type(solver) in _LINEAR:
        is_own = _nearest(is_own, _MOST_SPLIT, question) if solver.uses_graph else is_own
        found = _linear_weights(question, np.flatnonzero(is_own.any(axis=0)))
        if solution.are_proportions:
            totals = question.scores(solution).sum(axis=1, keepdims=True)
            found /= np.where(totals > 0, totals, 1)
    else:
        is_own = _nearest(is_own, _MOST_HIDDEN, question)
        return is_own * _effects_of_hiding(question, run, solution, np.flatnonzero(is_own.any(axis=0)))
    return is_own * found * _surprise(solution, samples) / ScoreScale.of(solution, samples, centered=False).spread


def _surprise(solution: Solution, samples: Samples) -> np.ndarray | float:
    """Each label's leave-one-out residual. Times its weight, that is the change when only this label is hidden.

    Labels that vouch for each other have small residuals but matter together, so it is averaged with the class's mean.
    """
    if solution.left_out is None:
        return 1.0
    codes, target = samples.codes[samples.labeled], 1 if solution.are_proportions else 1 - 1 / samples.n_classes
    residuals = np.maximum(target - solution.left_out()[np.arange(len(codes)), codes], _LEAST_RESIDUAL)
    return (residuals + np.bincount(codes, residuals)[codes] / samples.class_counts[codes]) / 2


def _linear_weights(question: Question, wanted: np.ndarray) -> np.ndarray:
    """The weights H in F = HY. With each wanted label as a class of its own, the scores are those labels' weights."""
    solver, graph, samples = question.solver, question.graph, question.samples
    if not solver.uses_graph:
        # The unlabelled rows only set the scale, for which a sample is enough.
        samples = samples.take(np.union1d(samples.labeled, ScoreScale.rows(samples)))
        graph = Graph(samples.n_rows, *np.empty((2, 0), dtype=int))
    labeled = samples.labeled
    if isinstance(solver, KernelRidge):
        if solver.relevance:
            # The columns keep the relevance that the real classes gave them.
            weigh = ColumnWeights(column_relevance(samples) ** solver.relevance)
            samples = samples.with_features(weigh(samples.features))
            question = replace(question, points=weigh(question.points))
        samples = samples.hide(np.setdiff1d(labeled, at_most_labeled(samples, solver.max_labels)))
        solver = clone(solver).set_params(relevance=0)
    weights = np.zeros((len(question.rows), len(labeled)))
    wanted, ordinary = labeled[wanted], at_most_labeled(samples, _ORDINARY_LABELS)
    wanted = wanted[np.isin(wanted, samples.labeled)]
    for chunk in row_chunks(len(wanted), samples.n_rows, _SCORES_AT_ONCE):
        split = np.union1d(wanted[chunk], ordinary)
        codes = np.where(samples.codes == UNLABELED, UNLABELED, len(split))
        codes[split] = np.arange(len(split))
        n_classes = int(codes.max()) + 1
        scores = question.scores(solver.run(graph, samples.with_labels(codes, n_classes)))
        # Centred labels lower all of a row's scores by up to 1/classes. Most labels weigh nothing, and show how much.
        shift = np.clip(np.quantile(scores[:, codes[ordinary]], 0.5, axis=1, method="lower"), -1 / n_classes, 0)
        weights[:, np.searchsorted(labeled, wanted[chunk])] = scores[:, codes[wanted[chunk]]] - shift[:, None]
    return weights


def _leaf_weights(forest: BaggedTrees, samples: Samples, question: Question) -> np.ndarray:
    """A leaf's vote for a class, divided among that class's labels in the leaf (Lin and Jeon, 2006)."""
    label_codes, weights = samples.codes[samples.labeled], np.zeros((len(question.rows), len(samples.labeled)))
    asked, labels = forest.points(question.points), forest.points(samples.features[samples.labeled])
    for tree in forest.trees:
        leaves = tree.apply(asked)
        is_shared = (leaves[:, None] == tree.apply(labels)) & (question.codes[:, None] == label_codes)
        votes = tree.value.reshape(tree.node_count, -1)[leaves, question.codes]
        weights += is_shared * (votes / np.maximum(is_shared.sum(axis=1), 1))[:, None]
    return weights / len(forest.trees)


def _effects_of_hiding(
    question: Question, run: Callable[[Samples], Solution], solution: Solution, wanted: np.ndarray
) -> np.ndarray:
    samples = question.samples
    scale = ScoreScale.of(solution, samples, centered=False)

    def own_scores(found: Solution) -> np.ndarray:
        scores = scale(question.scores(found))
        return scores[np.arange(len(scores)), question.codes]

    before, effects = own_scores(solution), np.zeros((len(question.rows), len(samples.labeled)))
    for position in wanted:
        row = samples.labeled[position]
        # A solver needs a label of every class. Without its only label, the class would have no score.
        is_only = samples.class_counts[samples.codes[row]] == 1
        effects[:, position] = before - (0 if is_only else own_scores(run(samples.hide(np.array([row])))))
    return effects


def _nearest(is_own: np.ndarray, limit: int, question: Question) -> np.ndarray:
    """Keep for each row at most so many of its class's labels, the nearest first."""
    if is_own.sum(axis=1).max() <= limit:
        return is_own
    return is_own & (_ranks(is_own, question) < limit)


def _ranks(is_own: np.ndarray, question: Question) -> np.ndarray:
    """Number each row's own labels from the nearest on: by diffusion on the graph, or else by the features."""
    samples, graph = question.samples, question.graph
    labeled, closeness = samples.labeled, np.zeros(is_own.shape)
    if question.solver.uses_graph:
        for chunk in row_chunks(len(is_own), samples.n_rows, _SCORES_AT_ONCE):
            rows, column_of = np.unique(question.rows[chunk], return_inverse=True)
            closeness[chunk] = filters_of(graph).apply(Shape(), rows, np.eye(len(rows)))[labeled].T[column_of]
    else:
        found = nearest_rows(question.points, samples.features[labeled], len(labeled), "auto", "exact")
        np.put_along_axis(closeness, found.indices, -found.distances, axis=1)
    return np.argsort(np.argsort(np.where(is_own, -closeness, np.inf), axis=1, kind="stable"), axis=1)
