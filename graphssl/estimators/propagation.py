"""Label the vertices of a graph that the user already has."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from graphssl.data.features import check_features
from graphssl.data.samples import Samples, as_seed, samples_of
from graphssl.estimators.nodes import match_nodes
from graphssl.graph.network import Network, as_index, shown
from graphssl.models.calibration import Calibration
from graphssl.models.class_model import keep_given
from graphssl.models.collapse import warn_collapse
from graphssl.models.coverage import Coverage
from graphssl.models.fit import Fit
from graphssl.models.graph_model import given_shares, keep_ruled_out, shifts_scores
from graphssl.models.shares import find_shares, read_shares
from graphssl.plugin.registry import make_solver
from graphssl.plugin.scale import as_proportions
from graphssl.plugin.solver import Solution, Solver
from graphssl.tasks import read_classes


class UnreachedWarning(UserWarning):
    """Some rows lie in a part of the graph that no label reaches.

    The classifiers label such rows from their features. `propagate` leaves them unlabelled, unless its solver reads
    features. To reach them, label one of them, or build the graph with more neighbours.

    Examples:
        >>> import warnings
        >>> import igraph
        >>> import graphssl
        >>> graph = igraph.Graph(n=4, edges=[(0, 1), (1, 2)])
        >>> with warnings.catch_warnings(action="ignore", category=graphssl.UnreachedWarning):
        ...     result = graphssl.propagate(graph, ["a", None, "b", None], "harmonic")
        >>> result.reached.tolist()
        [True, True, True, False]
    """


@dataclass(frozen=True)
class Propagation:
    """The result of `propagate`. The rows of its arrays are in the order of the vertices.

    Args:
        labels: A label for each vertex. Given labels are kept. A vertex that no label reaches stays unlabelled, with
            None, NaN or the `unlabeled` marker, unless the solver labels it from its features.
        classes: The classes, in the order of the columns of `probabilities` and `scores`.
        reached: Whether a label reaches each vertex.
        scores: The solver's own scores, of shape (vertices, classes).
        details: A mapping of what the solver chose or learned.
        nodes: The name of each vertex, which is its position if it has no other.

    Examples:
        >>> import igraph
        >>> import graphssl
        >>> path = igraph.Graph(edges=[(0, 1), (1, 2), (2, 3)])
        >>> result = graphssl.propagate(path, ["a", None, None, "b"], "harmonic")
        >>> result.classes.tolist(), result.probabilities[1].round(2).tolist()
        (['a', 'b'], [0.67, 0.33])
    """

    labels: np.ndarray
    classes: np.ndarray
    reached: np.ndarray
    scores: np.ndarray
    details: Mapping[str, Any]
    nodes: np.ndarray
    _find_probabilities: Callable[[], np.ndarray] = field(repr=False)

    @cached_property
    def probabilities(self) -> np.ndarray:
        """An array of shape (vertices, classes), calibrated on held-out labels on first use.

        Scores that are proportions already, as the chances of a random walk are for `harmonic`, are only scaled to sum
        to one, unless `class_shares` are given. A vertex that no label reaches has equal probabilities.
        """
        return self._find_probabilities()


def propagate(
    graph: Any,
    y: Any,
    solver: str | Solver = "matern",
    X: Any = None,
    *,
    class_shares: str | Mapping[Any, float] = "auto",
    unlabeled: Any = "auto",
    random_state: Any = 0,
    **parameters: Any,
) -> Propagation:
    """Spread a few known labels over a graph that you already have.

    Args:
        graph: An igraph graph, a networkx graph, a `Graph`, a matrix of edge weights, a table of edges or an array of
            shape (edges, 2). The weights of repeated edges add up, and of two directions the heavier counts.
        y: A label or a blank for each vertex, in order. It may also be a mapping or a pandas Series from the names of
            the labelled vertices to their labels.
        solver: A registered name or a `Solver` instance.
        X: The features of the vertices, for a solver that reads them. With any other solver it is an error.
        class_shares: "auto", or a mapping such as `{"yes": 0.1}` from a class to the share of all rows that belong to
            it. The classes that are not named divide the rest.
        unlabeled: The value in `y` that marks an unlabelled row, besides None, NaN and empty text, which always do.
            With "auto" it is -1 or -100, unless the classes are -1 and +1. With None there is no such value.
        random_state: The seed of all random choices: an integer, a numpy generator, or None for a new seed each time.
        **parameters: Parameters of the solver.

    Returns:
        The labels and probabilities of all vertices.

    Warns:
        UnreachedWarning: If no label reaches some vertices. They stay unlabelled, unless the solver reads features.
        CollapseWarning: If the solver gives nearly all vertices the same class, against the evidence of the labels.

    Examples:
        >>> import networkx
        >>> import graphssl
        >>> friends = networkx.Graph([("Ann", "Bo"), ("Bo", "Cy"), ("Cy", "Di")])
        >>> graphssl.propagate(friends, {"Ann": "tea", "Di": "coffee"}, "harmonic").labels.tolist()
        ['tea', 'tea', 'coffee', 'coffee']
    """
    method = make_solver(solver, **parameters)
    if X is not None and not method.needs_features:
        raise ValueError(
            f"The solver {method.name!r} reads no features, so X would be ignored. To use both the features and the "
            "edges, call AutoGraphClassifier().fit(X, y, graph=graph), or name the solver 'predict_propagate'."
        )
    network, X, y = match_nodes(graph, X, y, unlabeled=unlabeled, in_graph_order=True)
    graph = network.graph
    given = read_classes(y, unlabeled)
    features = None if X is None else check_features(X)
    samples = samples_of(features, given, as_seed(random_state))
    shares = read_shares(class_shares, given.task.names)
    fit = Fit(None, method, samples, graph, fills_unreached=True, given_shares=shares)
    solution = fit.solve()
    # A solver that reads features has an answer where no label reaches, unless it left the scores level.
    is_answered = solution.reached | (method.needs_features & (np.ptp(solution.scores, axis=1) > 0))
    fate = "are labelled from their features" if is_answered.all() else "stay unlabelled"
    warn_unreached(solution.reached, f"They {fate}, and `reached` marks them.", network)
    answers, shares = replace(solution, reached=is_answered), given_shares(shares, solution)
    if shifts_scores(method, shares):
        probabilities = _calibrated(fit, shares, is_answered, follows_shares=True)
        predicted, find = replace(answers, scores=probabilities).codes(samples), partial(np.asarray, probabilities)
    elif answers.are_proportions:
        predicted, find = answers.codes(samples), partial(_proportions, answers, samples)
    else:
        predicted, find = answers.codes(samples), partial(_calibrated, fit, shares, is_answered, follows_shares=False)
    warn_collapse(predicted, samples, graph, method.name)
    labels, classes = given.task.decode(predicted), given.task.names
    return Propagation(labels, classes, solution.reached, solution.scores, solution.details, network.nodes, find)


def _proportions(solution: Solution, samples: Samples) -> np.ndarray:
    scores = solution.scores.astype(np.float64)
    scores[~solution.reached | (scores.sum(axis=1) == 0)] = 1
    return keep_given(as_proportions(scores), samples)


def _calibrated(fit: Fit, shares: np.ndarray | None, is_answered: np.ndarray, *, follows_shares: bool) -> np.ndarray:
    solver, graph, samples, scores = fit.solver, fit.graph, fit.samples, fit.solution.scores
    rows = fit.scored_rows()
    fitted = find_shares(shares, rows, Coverage(samples, lambda: graph)).fitted
    calibration = Calibration.fit(rows, fitted, follows_shares)
    probabilities = calibration(
        scores if solver.needs_features else keep_ruled_out(scores, calibration, graph, samples)
    )
    probabilities[~is_answered] = 1 / samples.n_classes
    return keep_given(probabilities, samples)


def warn_unreached(reached: np.ndarray, consequence: str, network: Network | None, stacklevel: int = 3) -> None:
    if reached.all():
        return
    which, advice = "", "Label one of them, or use more neighbours."
    if network is not None:
        which, advice = f" ({shown(as_index(network.nodes[~reached]))})", "Label one in each component."
    warnings.warn(
        f"{np.count_nonzero(~reached):,} of {len(reached):,} rows are not reached by any label through the "
        f"graph{which}. {consequence} {advice}",
        UnreachedWarning,
        stacklevel=stacklevel,
    )
