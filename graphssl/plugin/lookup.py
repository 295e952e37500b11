"""The registries that map names to builder and solver classes."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, cached_property
from importlib.metadata import EntryPoint, entry_points
from typing import Any, TypeVar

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
        elif self._holds(type(plugin)):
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

    def _holds(self, plugin: Any) -> bool:
        """Whether this is a subclass of `Builder` or of `Solver`, each of which names its kind."""
        return isinstance(plugin, type) and getattr(plugin, "_kind", None) == self.kind

    def _require_contract(self, name: str, plugin: Any) -> None:
        if not self._holds(plugin):
            raise PluginError(f"The {self.kind} {name!r} must be a subclass of graphssl.{self.kind.title()}.")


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
