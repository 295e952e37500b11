"""Gaussian process regression with a kernel of the graph."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from graphssl._utils.parameters import check_integer, check_limit, check_positive
from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.graph.filters import Shape, filters_of
from graphssl.linalg.ridge import RidgeFit, around_mean, ridge_with_left_out
from graphssl.plugin.solver import Solution, Solver

MAX_LABELS = 3000
MAX_LABELS_TIMES_ROWS = 200_000_000

_LEAST_EPSILON = 1e-4
_CONSTANT = 0.02


@dataclass(eq=False, repr=False)
class GaussianProcess(Solver):
    """Fit a Gaussian process on the graph that allows for noise, and so tolerates wrong labels.

    The kernel is K = D^-½ (L_sym + εI)^-p D^-½ (Borovitskiy and others, "Matérn Gaussian processes on graphs", 2021).
    It is centred over all rows and scaled to a mean variance of one on the labelled rows l, and 0.02 is added as an
    intercept. The scores are F = K[:, l] (K_ll + νI)⁻¹ Y, where Y is the one-hot labels minus 1/classes. For classes
    and tags, F leaves the intercept out. Leave-one-out scores have a closed form.

    It takes at most 3,000 labels, and labels × rows may be at most 200 million.

    Args:
        epsilon: ε, at least 0.0001. A smaller value carries labels farther and takes longer.
        power: p, a whole number. A higher value gives smoother scores.
        noise: ν, the variance of the noise in the labels.
        tol: The error of the polynomial in L_sym that approximates K, relative to K's largest eigenvalue. It must be
            below 0.1. A value of 0.01 takes half the time of the default, and blurs only the finest detail.

    Examples:
        >>> import networkx as nx
        >>> import graphssl
        >>> graph, y = nx.barbell_graph(3, 0), ["a", None, None, None, None, "b"]  # Two joined triangles.
        >>> graphssl.propagate(graph, y, "gaussian_process", noise=0.1).labels.tolist()
        ['a', 'a', 'a', 'b', 'b', 'b']
    """

    tasks = ("classes", "numbers", "tags")
    follows_shares = True

    epsilon: float = 0.03
    power: int = 2
    noise: float = 0.02
    tol: float = 1e-5

    def check_inputs(self, samples: Samples) -> None:
        check_positive("epsilon", self.epsilon)
        check_integer("power", self.power)
        check_positive("noise", self.noise)
        check_positive("tol", self.tol, below=0.1)
        if self.epsilon < _LEAST_EPSILON:
            raise ValueError(f"epsilon must be at least {_LEAST_EPSILON:g}. For a smaller one use the solver 'matern'.")
        n_labels, remedy = len(samples.labeled), "Use the solver 'matern'"
        check_limit("gaussian_process", "labels", n_labels, MAX_LABELS, remedy)
        check_limit("gaussian_process", "labels × rows", n_labels * samples.n_rows, MAX_LABELS_TIMES_ROWS, remedy)

    def solve(self, graph: Graph, samples: Samples) -> Solution:
        filters, shape = filters_of(graph), Shape(self.epsilon, self.power, self.tol)
        labeled, means = samples.labeled, filters.row_means(shape)
        # Centring keeps the nearly constant eigenvector from dominating the kernel.
        kernel = filters.among(shape, labeled) - means[labeled] - means[labeled].T + means.mean(dtype=float)
        variance = float(np.diag(kernel).mean())
        kernel = (kernel + kernel.T) / (2 * variance) + _CONSTANT
        fit, targets = partial(ridge_with_left_out, kernel, ridge=self.noise), samples.centered_labels()
        if samples.task == "numbers":
            coefficients, left_out, mean = around_mean(fit, targets, True)
            intercept = mean + _CONSTANT * coefficients.sum(axis=0)
        else:
            (coefficients, left_out), intercept = _without_intercept(fit, targets), 0

        scores = filters.apply(shape, labeled, coefficients / variance)
        scores -= means * (coefficients.sum(axis=0) / variance).astype(np.float32)
        scores += intercept - scores.mean(axis=0, dtype=float)
        return Solution(scores, left_out=left_out.copy, are_proportions=False)


def _without_intercept(fit: RidgeFit, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients, and the leave-one-out scores less the intercept of the fit without that label.

    Leaving a label out lowers its class's intercept. Where the labels lie far apart, that would outweigh all the rest.
    """
    found, left_out = fit(np.column_stack([targets, np.ones(len(targets))]))
    coefficients, left_out = found[:, :-1], left_out[:, :-1]
    return coefficients, left_out - _CONSTANT * (coefficients.sum(axis=0) - found[:, -1:] * (targets - left_out))
