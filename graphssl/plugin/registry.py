"""Registering, describing and making builders and solvers by name."""

import inspect
import re
from collections.abc import Callable
from typing import Any

from graphssl.plugin.builder import Builder
from graphssl.plugin.lookup import Description, Plugin, builders, solvers
from graphssl.plugin.solver import Solver


def register_builder(name: str) -> Callable[[Plugin], Plugin]:
    """Return a class decorator that makes a `Builder` subclass available by name in this process.

    An installed package declares an entry point in the group `graphssl.builders` instead.

    Args:
        name: The builder's name.

    Raises:
        PluginError: The name is taken, or the class is not a `Builder`. Running a notebook's cell again is no error.

    Examples:
        >>> import igraph
        >>> import graphssl
        >>> @graphssl.register_builder("my_ring")
        ... class Ring(graphssl.Builder):
        ...     def connect(self, samples):
        ...         return igraph.Graph.Ring(samples.n_rows)
        >>> graphssl.build_graph([[0], [1], [2], [3]], "my_ring").degree()
        [2, 2, 2, 2]
    """
    return builders.register(name)


def register_solver(name: str) -> Callable[[Plugin], Plugin]:
    """Return a class decorator that makes a `Solver` subclass available by name in this process.

    An installed package declares an entry point in the group `graphssl.solvers` instead.

    Args:
        name: The solver's name.

    Raises:
        PluginError: The name is taken, or the class is not a `Solver`. Running a notebook's cell again is no error.

    Examples:
        >>> import graphssl
        >>> @graphssl.register_solver("my_vote")
        ... class Vote(graphssl.Solver):
        ...     def solve(self, graph, samples):
        ...         return graphssl.Solution(graph.adjacency @ samples.one_hot())
        >>> graphssl.make_solver("my_vote")
        Vote()
    """
    return solvers.register(name)


def describe_builder(name: str) -> Description:
    """Describe a builder, as `graphssl plugins` does.

    Args:
        name: The builder's name.

    Returns:
        An object with the builder's `name`, a one-line `summary`, and its `parameters` with their defaults.

    Raises:
        PluginError: The builder is unknown or cannot be loaded.

    Examples:
        >>> import graphssl
        >>> description = graphssl.describe_builder("knn")
        >>> description.summary, description.parameters["n_neighbors"]
        ('Join each row to its nearest rows.', 10)
    """
    return builders.describe(name)


def describe_solver(name: str) -> Description:
    """Describe a solver, as `graphssl plugins` does.

    Args:
        name: The solver's name.

    Returns:
        An object with the solver's `name`, a one-line `summary`, and its `parameters` with their defaults.

    Raises:
        PluginError: The solver is unknown or cannot be loaded.

    Examples:
        >>> import graphssl
        >>> graphssl.describe_solver("poisson").parameters
        {'tol': 1e-06, 'max_iter': 1000}
    """
    return solvers.describe(name)


def make_builder(builder: str | Builder, /, **parameters: Any) -> Builder:
    """Return a new builder.

    Args:
        builder: The name of a builder, or an instance, which is cloned and left unchanged.
        **parameters: The parameters to set on the new builder.

    Raises:
        PluginError: The builder is unknown, cannot be loaded, or has no parameter of a given name.

    Examples:
        >>> import graphssl
        >>> graphssl.make_builder("knn", n_neighbors=5)
        KNN(n_neighbors=5)
    """
    return builders.make(builder, **parameters)


def make_solver(solver: str | Solver, /, **parameters: Any) -> Solver:
    """Return a new solver.

    Args:
        solver: The name of a solver, or an instance, which is cloned and left unchanged.
        **parameters: The parameters to set on the new solver.

    Raises:
        PluginError: The solver is unknown, cannot be loaded, or has no parameter of a given name.

    Examples:
        >>> import graphssl
        >>> graphssl.make_solver("spreading", alpha=0.9)
        Spreading(alpha=0.9)
    """
    return solvers.make(solver, **parameters)


def name_with_parameters(plugin: Any) -> str:
    """A plugin's name, with the parameters that differ from their defaults: `knn(n_neighbors=5)`."""
    defaults = inspect.signature(type(plugin)).parameters
    changed = [
        f"{key}={name_with_parameters(value) if hasattr(value, 'plugin_parameters') else _shown(value)}"
        for key, value in plugin.get_params(deep=False).items()
        if key not in defaults or repr(value) != repr(defaults[key].default)
    ]
    return f"{plugin.name}({', '.join(changed)})" if changed else plugin.name


def _shown(value: Any) -> str:
    """A value on one line. A memory address is left out, or each run would store its graph under a new name."""
    if getattr(value, "ndim", 0) > 1:
        return f"array{value.shape}"
    return re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join(repr(value).split()))
