"""The registries that map names to builder and solver classes."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, cached_property
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from graphssl.plugin.builder import Builder
    from graphssl.plugin.solver import Solver

Plugin = TypeVar("Plugin", bound=type)

_DISTRIBUTION = "graphssl-learn"
# Listing entry points reads every installed package's metadata, so both registries share one list.
_installed = cache(entry_points)


class PluginError(ValueError):
    """A builder or solver is unknown, cannot be loaded, or broke its contract. It is a `ValueError`.

    Examples:
        >>> import graphssl
        >>> try:
        ...     graphssl.make_builder("knm")
        ... except graphssl.PluginError as error:
        ...     print(error)  # doctest: +ELLIPSIS
        There is no builder named 'knm'. Did you mean 'knn'? The choices are: ...
    """


@dataclass(frozen=True)
class Description:
    """What `describe_builder` and `describe_solver` return.

    Attributes:
        name: The plugin's registered name.
        summary: The first line of its docstring.
        parameters: The default value of each of its parameters.

    Examples:
        >>> import graphssl
        >>> description = graphssl.describe_solver("shortest_paths")
        >>> description.name, description.parameters
        ('shortest_paths', {'power': 3.0})
    """

    name: str
    summary: str
    parameters: dict[str, Any]


class Registry:
    """The builders or the solvers, by name. A plugin from an installed package is imported only on first use.

    The two registries are `BUILDERS` and `SOLVERS` in `graphssl.plugin.toolkit`. A plugin that takes another plugin as
    a parameter names the registry in its class attribute `plugin_parameters`, as in `{"solver": SOLVERS}`.

    Args:
        kind: "builder" or "solver".

    Examples:
        >>> from graphssl.plugin.toolkit import BUILDERS
        >>> BUILDERS.make("knn", n_neighbors=5)
        KNN(n_neighbors=5)
    """

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self._classes: dict[str, type] = {}

    @cached_property
    def _entry_points(self) -> dict[str, list[EntryPoint]]:
        by_name: dict[str, list[EntryPoint]] = {}
        for entry in _installed().select(group=f"graphssl.{self.kind}s"):
            by_name.setdefault(entry.name, []).append(entry)
        return by_name

    def names(self) -> list[str]:
        """Return the names of all plugins in alphabetical order, without importing any."""
        return sorted({*self._entry_points, *self._classes})

    def register(self, name: str) -> Callable[[Plugin], Plugin]:
        """Return a class decorator that registers a plugin.

        Args:
            name: A name that no other plugin of this kind has.
        """
        if not isinstance(name, str) or not name:
            raise PluginError(f'A {self.kind} is registered under a name: @register_{self.kind}("mine").')

        def decorate(plugin: Plugin) -> Plugin:
            self._require_contract(name, plugin)
            known = self._classes.get(name)
            # Running a notebook's cell again defines the same class anew.
            is_rerun = known is not None and plugin.__module__ == "__main__" and _path(known) == _path(plugin)
            owners = [_path(known)] if known is not None and not is_rerun else []
            # A package may name its class both in an entry point and with the decorator.
            package = plugin.__module__.partition(".")[0]
            owners += [e.value for e in self._entry_points.get(name, []) if e.module.partition(".")[0] != package]
            if owners:
                raise PluginError(f"A {self.kind} named {name!r} is already registered, by {owners[0]}.")
            self._classes[name] = plugin
            return plugin

        return decorate

    def load(self, name: str) -> type:
        """Return a plugin's class, importing it if necessary.

        Args:
            name: The plugin's name.

        Raises:
            PluginError: The name is unknown, two packages claim it, or the plugin cannot be imported.
        """
        if name in self._classes:
            return self._classes[name]
        if name not in self._entry_points:
            raise PluginError(f"There is no {self.kind} named {name!r}. {_choices(name, self.names())}")
        entry, *rivals = self._entry_points[name]
        if any(rival.value != entry.value for rival in rivals):
            owners = " and ".join(e.value for e in (entry, *rivals))
            raise PluginError(f"The {self.kind} name {name!r} is a duplicate: {owners} claim it. Uninstall one.")
        self._classes[name] = self._load_entry(entry)
        return self._classes[name]

    def load_built_in(self, name: str) -> type:
        """Return a plugin's class as `load` does, but prefer graphssl's own if another package claims the same name.

        Args:
            name: The plugin's name.
        """
        entries = self._entry_points.get(name, [])
        # Reading a package's name takes a millisecond, so it is done only to tell rivals apart.
        own = [e for e in entries if len(entries) == 1 or (e.dist is not None and e.dist.name == _DISTRIBUTION)]
        return self._load_entry(own[0]) if own else self.load(name)

    def make(self, plugin: Any, /, **parameters: Any) -> Any:
        """Return a new instance of a plugin.

        Args:
            plugin: The plugin's name, or an instance, which is cloned and left unchanged.
            **parameters: The parameters to set on the new instance.
        """
        from sklearn.base import clone

        if isinstance(plugin, str):
            name, made = plugin, self._construct(plugin, parameters)
        elif isinstance(plugin, self._contract()):
            name, made = self.name_of(plugin), clone(plugin)
        else:
            raise PluginError(f"A {self.kind} is a name or a graphssl.{self.kind.title()} instance, not {plugin!r}.")
        known = list(made.get_params(deep=False))
        for key in parameters:
            if key.partition("__")[0] not in known:
                raise PluginError(f"The {self.kind} {name!r} has no parameter {key!r}. {_choices(key, known)}")
        return made.set_params(**parameters)

    def describe(self, name: str) -> Description:
        """Return a plugin's summary and default parameters.

        Args:
            name: The plugin's name.
        """
        plugin = self.load(name)
        summary = inspect.cleandoc(plugin.__doc__ or "").partition("\n")[0]
        parameters = inspect.signature(plugin).parameters.values()
        return Description(name, summary, {p.name: p.default for p in parameters if p.default is not p.empty})

    def name_of(self, plugin: Any) -> str:
        """Return the registered name of a plugin, or else the name of its class.

        Args:
            plugin: An instance of the plugin.
        """
        kind = type(plugin)
        names = [name for name, known in self._classes.items() if known is kind]
        names += [name for name, entries in self._entry_points.items() if _path(kind) in [e.value for e in entries]]
        return names[0] if names else kind.__name__

    def _load_entry(self, entry: EntryPoint) -> type:
        try:
            plugin = entry.load()
        except (Exception, SystemExit) as error:
            raise PluginError(
                f"The {self.kind} {entry.name!r} ({entry.value}) could not be loaded: {type(error).__name__}: {error}"
            ) from error
        self._require_contract(entry.name, plugin)
        return plugin

    def _construct(self, name: str, parameters: dict[str, Any]) -> Any:
        plugin = self.load(name)
        accepted = inspect.signature(plugin).parameters
        try:
            return plugin(**{key: value for key, value in parameters.items() if key in accepted})
        except Exception as error:
            raise PluginError(f"The {self.kind} {name!r} could not be made: {error}") from error

    def _contract(self) -> type:
        return getattr(import_module("graphssl"), self.kind.title())

    def _require_contract(self, name: str, plugin: Any) -> None:
        if not (isinstance(plugin, type) and issubclass(plugin, self._contract())):
            raise PluginError(f"The {self.kind} {name!r} must be a subclass of graphssl.{self.kind.title()}.")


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


def _path(plugin: type) -> str:
    return f"{plugin.__module__}:{plugin.__qualname__}"


def _choices(wrong: str, names: list[str]) -> str:
    close = get_close_matches(wrong.lower(), names, n=1)
    guess = f"Did you mean {close[0]!r}? " if close else ""
    return f"{guess}The choices are: {', '.join(names) or 'none'}."


builders = Registry("builder")
"""The registry of builders. A plugin with a builder as a parameter lists it in `plugin_parameters`."""
solvers = Registry("solver")
"""The registry of solvers. A plugin with a solver as a parameter lists it in `plugin_parameters`."""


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


def list_builders() -> list[str]:
    """Return the names of all builders in alphabetical order, without importing any.

    Examples:
        >>> import graphssl
        >>> "knn" in graphssl.list_builders()
        True
    """
    return builders.names()


def list_solvers() -> list[str]:
    """Return the names of all solvers in alphabetical order, without importing any.

    Examples:
        >>> import graphssl
        >>> "matern" in graphssl.list_solvers()
        True
    """
    return solvers.names()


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


def make_builder(builder: "str | Builder", /, **parameters: Any) -> "Builder":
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


def make_solver(solver: "str | Solver", /, **parameters: Any) -> "Solver":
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
