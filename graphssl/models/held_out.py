"""Scores of held-out labels. All tuning, calibration and comparison use this module, so a label can leak only here."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphssl import progress
from graphssl._utils.parameters import check_integer
from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.plugin.builder import Builder
from graphssl.plugin.solver import Solution
from graphssl.tasks import UNLABELED

ENOUGH_TO_CALIBRATE = 400
ENOUGH_TO_WEIGH = 1000


def stratified_folds(codes: np.ndarray, n_folds: int = 5, n_repeats: int = 1, seed: int = 0) -> list[np.ndarray]:
    """Split the labelled rows into folds that have about the same class proportions.

    Every class keeps a visible label in every fold, so a class's only label is never hidden. With few labels there may
    be fewer folds than you ask for, or none.

    Args:
        codes: Each row's class code, or -1 if it is unlabelled, as in `Samples.codes`.
        n_folds: The number of folds.
        n_repeats: How many times to shuffle the labels and split them. Each repeat hides each label once.
        seed: The seed of the shuffle.

    Returns:
        For each fold of each repeat, the positions of the rows to hide.

    Examples:
        >>> import numpy as np
        >>> from graphssl.validation import stratified_folds
        >>> [len(fold) for fold in stratified_folds(np.array([0, 0, 1, 1, 2, -1]), n_folds=2)]
        [2, 2]
    """
    check_integer("n_folds", n_folds, minimum=2)
    check_integer("n_repeats", n_repeats)
    rng = np.random.default_rng(seed)
    labeled = np.flatnonzero(codes != UNLABELED)
    hideable = labeled[np.bincount(codes[labeled])[codes[labeled]] > 1]
    folds = []
    for _ in range(n_repeats):
        shuffled = rng.permutation(hideable)
        by_class = shuffled[np.argsort(codes[shuffled], kind="stable")]
        folds += [np.sort(by_class[fold::n_folds]) for fold in range(min(n_folds, len(hideable)))]
    return folds


def folds_to_hide(samples: Samples, enough: int | None = None) -> list[np.ndarray]:
    """Five folds that hide every label that can be hidden, or only as many of them as hide `enough` labels."""
    folds = stratified_folds(samples.codes, seed=samples.seed)
    return folds if enough is None else folds[: 1 + np.searchsorted(np.cumsum([len(fold) for fold in folds]), enough)]


@dataclass(frozen=True, eq=False)
class Fold:
    """One fold of a cross-validation: samples in which the labels of some rows are hidden.

    Args:
        samples: The samples with all their labels.
        hidden: The positions of the rows whose labels are hidden.

    Examples:
        >>> import graphssl
        >>> from graphssl.validation import Fold
        >>> samples = graphssl.Samples.from_data([[0], [1], [5], [6]], ["a", "a", "b", "b"])
        >>> Fold(samples, [1, 2]).visible.codes.tolist()
        [0, -1, -1, 1]
    """

    samples: Samples
    hidden: np.ndarray

    @cached_property
    def visible(self) -> Samples:
        """The samples without the hidden labels."""
        return self.samples.hide(self.hidden)

    def can_reuse(self, builder: Builder, built_from: Samples) -> bool:
        """Tell whether a graph that is already built can serve this fold without leaking a hidden label.

        It can if the builder uses no labels, or if it saw exactly the labels that are visible in this fold.

        Args:
            builder: The builder that made the graph.
            built_from: The samples that the builder was given.
        """
        return not builder.reads_labels(self.samples.task) or np.array_equal(built_from.codes, self.visible.codes)

    def graph(self, builder: Builder, of_all_labels: Callable[[], Graph]) -> Graph:
        """Return a graph that has not seen the hidden labels, and build one only if that is necessary.

        Args:
            builder: The builder. If it uses labels, it is run on the visible ones.
            of_all_labels: A function that returns the builder's graph of `samples`. It is called only if that graph can
                be reused.
        """
        return of_all_labels() if self.can_reuse(builder, self.samples) else builder.run(self.visible)


@dataclass(frozen=True)
class HeldOut:
    """The scores that labelled rows got while their labels were hidden, as `hold_out` returns them.

    Each array has one entry for each hidden row, in the order of the folds.

    Args:
        rows: The position of each hidden row.
        truth: The class code of its label.
        scores: Its scores, of shape (hidden rows, classes).
        reached: Whether another label reached it through the graph.

    Examples:
        >>> import numpy as np
        >>> import graphssl
        >>> from graphssl.validation import HeldOut
        >>> samples = graphssl.Samples.from_data([[0], [1], [5], [6]], ["a", "a", "b", "b"])
        >>> held_out = HeldOut.of(samples, [np.array([0, 2])], scores=np.array([[0.9, 0.1], [0.6, 0.4]]))
        >>> held_out.is_wrong.tolist()
        [False, True]
    """

    rows: np.ndarray
    truth: np.ndarray
    scores: np.ndarray
    reached: np.ndarray

    @classmethod
    def of(
        cls, samples: Samples, folds: Sequence[np.ndarray], scores: np.ndarray, reached: np.ndarray | None = None
    ) -> "HeldOut":
        """Pair the scores of hidden rows with those rows' labels.

        Args:
            samples: The samples with all their labels.
            folds: For each fold, the positions of the rows that were hidden.
            scores: The scores of those rows, in the same order.
            reached: Whether another label reached each of those rows. By default, all count as reached.
        """
        rows = rows_of(folds)
        return cls(rows, samples.codes[rows], scores, np.ones(len(rows), bool) if reached is None else reached)

    @property
    def is_wrong(self) -> np.ndarray:
        """Whether each hidden row was misclassified. A row that no label reached counts as misclassified."""
        return ~self.reached | (self.scores.argmax(axis=1) != self.truth)


def hold_out(fit: Callable[[Fold], Solution], samples: Samples, folds: Sequence[np.ndarray]) -> HeldOut:
    """Hide each fold's labels in turn, and collect the scores that the hidden rows then get.

    Args:
        fit: A function that takes a `Fold` and returns the result of `Solver.run`. It must read labels only from the
            fold's `visible` samples.
        samples: The samples with all their labels.
        folds: For each fold, the positions of the rows to hide, as `stratified_folds` returns them.

    Examples:
        >>> import graphssl
        >>> from graphssl.validation import hold_out, stratified_folds
        >>> samples = graphssl.Samples.from_data([[0], [1], [5], [6]], ["a", "a", "b", "b"])
        >>> graph, solver = graphssl.make_builder("knn", n_neighbors=1).run(samples), graphssl.make_solver("harmonic")
        >>> folds = stratified_folds(samples.codes)
        >>> hold_out(lambda fold: solver.run(graph, fold.visible), samples, folds).is_wrong.tolist()
        [False, False, False, False]
    """
    scores, reached = [np.empty((0, samples.n_classes))], [np.empty(0, dtype=bool)]
    with progress.bar("Testing on hidden labels", len(folds)) as bar:
        for hidden in folds:
            solution = fit(Fold(samples, hidden))
            scores.append(solution.scores[hidden])
            reached.append(solution.reached[hidden])
            del solution
            bar.update()
    return HeldOut.of(samples, folds, np.vstack(scores), np.concatenate(reached))


def rows_of(folds: Sequence[np.ndarray]) -> np.ndarray:
    return np.concatenate([np.empty(0, dtype=int), *folds])


def shares_component(graph: Graph, samples: Samples, rows: np.ndarray) -> np.ndarray:
    """Whether each of these labelled rows is connected to another labelled row."""
    return np.bincount(graph.components[samples.labeled])[graph.components[rows]] > 1
