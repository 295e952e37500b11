"""The builders and solvers to compare, each under a name of its own."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from graphssl._utils.wording import listed
from graphssl.graph.network import Network
from graphssl.io.store.keys import digest, estimator_key, network_key
from graphssl.io.store.schema import unused_name
from graphssl.models.given_graph import NETWORK, GivenGraph
from graphssl.plugin import registry as installed
from graphssl.plugin.builder import Builder
from graphssl.plugin.lookup import PluginError, Registry
from graphssl.plugin.registry import name_with_parameters
from graphssl.tasks import TaskName

ALL = "all"
# The general-purpose solvers that read neither features nor distances. The default is first, so that it wins ties.
_SOLVERS_WITHOUT_FEATURES = ("matern", "gaussian_process", "harmonic", "spreading", "poisson")


@dataclass(frozen=True)
class Contender:
    """A builder or a solver, or the reason why its plugin could not be loaded.

    `data_key` stands for any data that it holds besides its parameters, such as the user's network.
    """

    name: str
    plugin: Any
    failure: str | None = None
    data_key: str | None = None

    @cached_property
    def key(self) -> str | None:
        """The key of its results in a store, or None if they must be computed again in every run."""
        if self.plugin is None:
            return ""
        key = estimator_key(self.plugin)
        return digest(key, self.data_key) if key and self.data_key else key


def choose_builders(given: Any, task: TaskName, network: Network | None, has_features: bool) -> list[Contender]:
    """Any network, and then the builders. They may name the network too, as the table does."""
    own = [Contender(NETWORK, GivenGraph(network.graph), data_key=network_key(network))] if network else []
    if given is None:
        return own + (default_builders(installed.builders, task) if has_features else [])
    given = [given] if isinstance(given, str) else given
    if network and isinstance(given, list | tuple):
        given = [entry for entry in given if entry != NETWORK and (has_features or entry != ALL)]
        if not given:
            return own
    if not has_features:
        raise ValueError("A builder joins the rows by their features, and these nodes have none. Name only solvers.")
    others = contenders(given, installed.builders, task)
    if network and any(each.name == NETWORK for each in others):
        raise ValueError(f"{NETWORK!r} is the name of your network in the table. Give the builder another.")
    return own + others


def choose_solvers(given: Any, task: TaskName, has_features: bool) -> list[Contender]:
    if given is None:
        given = "matern" if has_features else _names_for(task, _SOLVERS_WITHOUT_FEATURES, installed.solvers)
    return contenders(given, installed.solvers, task)


def contenders(given: Any, registry: Registry, task: TaskName = "classes") -> list[Contender]:
    """Read a name, an instance, a list of either, or a mapping from the names to show to either.

    Outside a mapping, "all" stands for every plugin that handles the task and is not listed by name.
    """
    if isinstance(given, Mapping):
        entries = [(str(name), entry) for name, entry in given.items()]
    else:
        is_one = isinstance(given, str) or not isinstance(given, Iterable)
        entries = [("", entry) for entry in _expand_all([given] if is_one else list(given), registry, task)]
    if not entries:
        raise ValueError(f"There is no {registry.kind} to compare. Name at least one.")

    found: dict[str, Contender] = {}
    for name, entry in entries:
        plugin, failure = None, None
        try:
            plugin = registry.make(entry)
            name = name or (entry if isinstance(entry, str) else name_with_parameters(plugin))
            _resolve_nested(plugin)
        except PluginError as error:
            # A mistyped name is the caller's to fix. An installed plugin that is broken is a failed row.
            if not (isinstance(entry, str) and entry in registry.names()):
                raise
            name, plugin, failure = name or entry, None, str(error)
        if plugin is not None and not _handles(plugin, task):
            others = listed(_names_for(task, every_name(registry), registry), 12)
            raise ValueError(f"The {registry.kind} {name!r} does not handle {task}. These do: {others}.")
        name = unused_name(name, found)
        found[name] = Contender(name, plugin, failure)
    return list(found.values())


def default_builders(registry: Registry, task: TaskName = "classes") -> list[Contender]:
    """Every builder for the task that does not opt out. A broken one is kept, so that its failure is reported."""
    return [each for each in contenders(ALL, registry, task) if each.failure or each.plugin.in_default_comparison]


def every_name(registry: Registry) -> list[str]:
    """The names of all plugins. The default is first, so that it wins ties and other graphs are drawn beside it."""
    return sorted(registry.names(), key=lambda name: name not in ("knn", "matern"))


def _names_for(task: TaskName, names: Iterable[str], registry: Registry) -> list[str]:
    """Those of the plugins that handle the task, and those that are too broken to tell."""
    found = []
    for name in names:
        with suppress(PluginError):
            if not _handles(registry.make(name), task):
                continue
        found.append(name)
    return found


def _handles(plugin: Any, task: TaskName) -> bool:
    """A builder that can do without labels is shown none of another task."""
    return task in plugin.tasks or (isinstance(plugin, Builder) and not plugin.needs_labels)


def _expand_all(entries: list[Any], registry: Registry, task: TaskName) -> list[Any]:
    named = {entry for entry in entries if isinstance(entry, str)}
    if ALL not in named:
        return entries
    others = [name for name in _names_for(task, every_name(registry), registry) if name not in named]
    return [each for entry in entries for each in (others if entry == ALL else [entry])]


def _resolve_nested(plugin: Any) -> None:
    """Replace the names of nested plugins with instances, since a worker lacks the names registered in this process."""
    for key, registry in plugin.plugin_parameters.items():
        if (inner := getattr(plugin, key)) is not None:
            inner = registry.make(inner)
            _resolve_nested(inner)
            setattr(plugin, key, inner)
