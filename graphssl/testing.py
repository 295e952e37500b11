"""Checks that a builder or a solver keeps its contract, for plugin authors to run in their tests."""

import pickle
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import clone

from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.graph.weights import neighbor_weights
from graphssl.plugin import registry
from graphssl.plugin.builder import Builder
from graphssl.plugin.solver import Solver
from graphssl.tasks import UNLABELED, TaskName

__all__ = ["check_builder", "check_solver"]

# A change below this fraction of the scores' standard deviation may be the error of an iterative solver.
_SOLVER_ERROR = 0.01
# The targets of the three blobs. The last tag is on two of them.
_BLOB_VALUES = {"numbers": np.array([[0.0], [1], [2]]), "tags": np.array([[1.0, 0, 0], [0, 1, 1], [0, 0, 1]])}


def check_builder(builder: str | Builder, *, sparse: bool = False) -> None:
    """Check that a builder keeps the contract of `Builder`.

    The builder must:

    - support scikit-learn's `clone`, and leave its parameters and the samples unchanged;
    - return an undirected graph that can be pickled, with a vertex for each row, no loops or repeated edges, and finite
      weights that are not negative;
    - give the same graph for the same samples;
    - cope with repeated rows, a constant column, a far outlier, float32 features, only six rows, only one label of each
      class, and rows that are all labelled;
    - ignore the labels if `uses_labels` is false.

    Args:
        builder: A registered name or a `Builder` instance.
        sparse: Whether the builder must also cope with sparse features that have all-zero rows, as word counts do.

    Raises:
        AssertionError: If the builder breaks a rule. The message names the first such rule.

    Examples:
        >>> from graphssl.testing import check_builder
        >>> check_builder("knn")
    """
    plugin = registry.make_builder(builder) if isinstance(builder, str) else builder
    _check_parameters(plugin, Builder)
    for case, samples in _cases().items():
        with _rule(plugin, f"build a valid graph on {case}"), _unchanged(plugin, samples):
            graph = plugin.run(samples)
            _require(graph.n_edges > 0, "the graph has no edges")

    with _rule(plugin, "give the same graph for the same samples, drawing any randomness from samples.seed"):
        graph = plugin.run(_blobs())
        _require(_same_weights(graph, clone(plugin).run(_blobs())), "two runs differ")
    with _rule(plugin, "return a graph without loops"):
        built = plugin.connect(_blobs())
        _require(not (hasattr(built, "is_loop") and any(built.is_loop())), "a vertex is joined to itself")
    if not plugin.uses_labels:
        with _rule(plugin, "ignore the labels, since uses_labels is false"):
            _require(_same_weights(graph, Graph.from_any(built)), "the graph changes with the labels")
    with _rule(plugin, "give a graph that can be pickled"):
        pickle.dumps(graph)
    if sparse:
        with _rule(plugin, "build a valid graph on sparse features"):
            _require(plugin.run(_word_counts()).n_edges > 0, "the graph has no edges")


def check_solver(solver: str | Solver) -> None:
    """Check that a solver keeps the contract of `Solver`.

    For each of its `tasks`, the solver must:

    - support scikit-learn's `clone`, and leave its parameters, the samples and the graph unchanged;
    - return finite scores for every row and output, on the inputs of `check_builder` and with isolated vertices;
    - give the same scores for the same samples;
    - label three well-separated clusters correctly. Each number must be nearer to its cluster's than to another's, and
      a tag's score must be higher in the clusters that have it;
    - work without features unless `needs_features` is true, and without distances unless `needs_distances` is true;
    - if it returns a `score_new`, return one that can be pickled and that agrees with its scores;
    - if it returns a `left_out`, label those clusters rightly with it too, and give each row left-out scores that stay
      the same when only that row's label changes.

    Args:
        solver: A registered name or a `Solver` instance.

    Raises:
        AssertionError: If the solver breaks a rule. The message names the first such rule.

    Examples:
        >>> from graphssl.testing import check_solver
        >>> check_solver("harmonic")
    """
    plugin = registry.make_solver(solver) if isinstance(solver, str) else solver
    _check_parameters(plugin, Solver)
    with _rule(plugin, "list any of 'classes', 'numbers' and 'tags' in the tuple tasks"):
        _require(plugin.tasks and set(plugin.tasks) <= {"classes", *_BLOB_VALUES}, f"it is {plugin.tasks!r}")
    for task in plugin.tasks:
        _check_task(plugin, task)


def _check_task(plugin: Solver, task: TaskName) -> None:
    def rule(text: str) -> AbstractContextManager[None]:
        return _rule(plugin, text if task == "classes" else f"{text} (with {task})")

    for case, blobs in _cases().items():
        samples = _for_task(blobs, task)
        with rule(f"give finite scores on {case}"), _unchanged(plugin, samples):
            graph = _knn_graph(samples)
            plugin.run(graph, samples)
            _require((graph.adjacency != _knn_graph(samples).adjacency).nnz == 0, "it changed the graph")

    samples = _for_task(_blobs(spacing=30), task)
    graph, truth = _knn_graph(samples), np.arange(samples.n_rows) % 3
    with rule("label three far-apart blobs rightly"):
        solution = plugin.run(graph, samples)
        is_right = solution.reached & _is_right(solution.scores, truth, samples)
        _require(is_right[samples.unlabeled].all(), "some rows are wrong")
    with rule("give the same scores for the same samples, drawing any randomness from samples.seed"):
        _require(np.allclose(solution.scores, clone(plugin).run(graph, samples).scores), "two runs differ")
    with rule("cope with isolated vertices, labelled or not"):
        is_cut = np.isin(graph.source, (0, 50)) | np.isin(graph.target, (0, 50))
        plugin.run(graph.replace(weight=np.where(is_cut, 0, graph.weight)), samples)
    if not plugin.needs_features:
        with rule("work without features, since needs_features is false"):
            plugin.run(graph, samples.with_features(None))
    if not plugin.needs_distances:
        with rule("work without distances, since needs_distances is false"):
            plugin.run(graph.replace(distance=None), samples)
    if solution.score_new is not None:
        with rule("give a score_new that can be pickled and agrees with its scores"):
            scores = pickle.loads(pickle.dumps(solution.score_new))(samples.features)
            _require(scores.shape == solution.scores.shape, f"its shape is {scores.shape}")
            _require(_is_right(scores, truth, samples).mean() > 0.95, "it labels the blobs otherwise")
    if solution.left_out is not None:
        with rule("give a left_out with finite scores for the labelled rows, in their order"):
            scores = solution.left_out()
            _require(scores.shape == (len(samples.labeled), samples.n_classes), f"its shape is {scores.shape}")
            _require(np.isfinite(scores).all(), "some are NaN or infinite")
            _require(_is_right(scores, truth[samples.labeled], samples).mean() > 0.8, "it labels the blobs otherwise")
        with rule("give a left_out that leaves each row's own label out"):
            _require_no_leak(plugin, task)


def _for_task(blobs: Samples, task: TaskName) -> Samples:
    """The blobs with a number or with tags for each class, on the scale that `Samples.targets` promises."""
    if task == "classes":
        return blobs
    values = _BLOB_VALUES[task][blobs.codes]
    given = values[blobs.labeled]
    values = (values - given.mean(axis=0)) / (given.std() if task == "numbers" else 1)
    return replace(blobs, codes=np.minimum(blobs.codes, 0), n_classes=values.shape[1], task=task, values=values)


def _is_right(scores: np.ndarray, blobs: np.ndarray, samples: Samples) -> np.ndarray:
    """Whether each row's scores fit its blob. The samples' first three rows are one of each blob."""
    if samples.task == "classes":
        return scores.argmax(axis=1) == blobs
    targets = samples.centered_labels()[:3]
    if samples.task == "numbers":
        return np.abs(scores - targets.T).argmin(axis=1) == blobs
    # The scores of tags are calibrated afterwards, so only their order matters.
    has_tag = targets[blobs] > 0
    midway = (scores.mean(axis=0, where=has_tag) + scores.mean(axis=0, where=~has_tag)) / 2
    return ((scores > midway) == has_tag).all(axis=1)


def _require_no_leak(solver: Solver, task: TaskName) -> None:
    """Change one label at a time, on blobs that touch. Hiding it instead would fail a formula that is approximate."""
    samples = _for_task(_blobs(spacing=3), task)
    graph = _knn_graph(samples)
    left_out = solver.run(graph, samples).left_out
    if left_out is None:
        return
    before = left_out()
    for row in range(3):
        # The first rows are labelled, and each is in another blob than the next.
        taken = np.arange(samples.n_rows)
        taken[row] += 1
        if left_out := solver.run(graph, samples.with_targets_of(samples.take(taken))).left_out:
            change = np.abs(left_out()[row] - before[row]).max()
            _require(change <= _SOLVER_ERROR * before.std(), f"the scores of row {row} change with its label")


def _require(holds: object, fault: str) -> None:
    if not holds:
        raise AssertionError(fault)


@contextmanager
def _rule(plugin: object, rule: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:
        raise AssertionError(f"{type(plugin).__name__} must {rule}: {error}") from error


@contextmanager
def _unchanged(plugin: Builder | Solver, samples: Samples) -> Iterator[None]:
    features, parameters = samples.features.copy(), repr(plugin.get_params())
    yield
    _require(np.array_equal(features, samples.features), "it changed the features")
    _require(parameters == repr(plugin.get_params()), "it changed its own parameters")


def _check_parameters(plugin: Builder | Solver, contract: type) -> None:
    if isinstance(plugin, type):
        raise AssertionError(f"Pass an instance, as in {plugin.__name__}(), not the class itself.")
    with _rule(plugin, f"be an instance of graphssl.{contract.__name__}"):
        _require(isinstance(plugin, contract), "it is not")
    with _rule(plugin, "store each argument of __init__ unchanged, under the same name"):
        clone(plugin)


def _blobs(n_rows: int = 90, n_labels: int = 15, spacing: float = 4) -> Samples:
    classes = np.arange(n_rows) % 3
    features = np.random.default_rng(0).normal(size=(n_rows, 4)) + spacing * np.eye(4)[classes]
    return Samples(features, np.where(np.arange(n_rows) < n_labels, classes, UNLABELED), 3)


def _word_counts() -> Samples:
    blobs = _blobs()
    rates = 0.02 + np.tile(np.eye(3), 20)[np.arange(blobs.n_rows) % 3] / 4
    counts = np.random.default_rng(0).poisson(rates).astype(float)
    counts[-2:] = 0
    return blobs.with_features(csr_array(counts))


def _cases() -> dict[str, Samples]:
    blobs = _blobs()
    repeated, constant, outlying = (blobs.features.copy() for _ in range(3))
    repeated[-20:], constant[:, 3], outlying[-1] = repeated[-1], 7, 1e6
    return {
        "three blobs": blobs,
        "20 copies of one row": blobs.with_features(repeated),
        "a constant column": blobs.with_features(constant),
        "a far outlier": blobs.with_features(outlying),
        "float32 features": blobs.with_features(blobs.features.astype(np.float32)),
        "six rows": _blobs(n_rows=6, n_labels=4),
        "one label a class": _blobs(n_labels=3),
        "rows that are all labelled": _blobs(n_rows=30, n_labels=30),
    }


def _knn_graph(samples: Samples) -> Graph:
    neighbors = samples.neighbors(10)
    return Graph.from_neighbors(neighbors, neighbor_weights(neighbors), "mean")


def _same_weights(one: Graph, other: Graph) -> bool:
    return bool(abs(one.adjacency - other.adjacency).max() <= 1e-9 * one.weight.max())
