"""Nested parameters for an estimator that holds a builder or a solver, also when it was given by name."""

from contextlib import suppress
from typing import Any, ClassVar, Self

from sklearn.base import BaseEstimator

from graphssl.plugin.lookup import PluginError, Registry


class HoldsPlugins(BaseEstimator):
    """Makes `builder__n_neighbors` work in `get_params` and `set_params` when `builder="knn"`."""

    plugin_parameters: ClassVar[dict[str, Registry]] = {}
    """The parameters that hold a plugin, each with the registry that knows its name."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the parameters by name, as in scikit-learn.

        Args:
            deep: Whether to include the parameters of nested builders and solvers, such as `builder__n_neighbors`.
        """
        parameters = super().get_params(deep)
        for key, registry in self.plugin_parameters.items():
            if deep and isinstance(parameters[key], str):
                # A wrong name is reported when the plugin is used.
                with suppress(PluginError):
                    nested = registry.make(parameters[key]).get_params()
                    parameters |= {f"{key}__{name}": value for name, value in nested.items()}
        return parameters

    def set_params(self, **parameters: Any) -> Self:
        """Set parameters, as in scikit-learn, and return this object.

        Args:
            **parameters: The new values by name. A name such as `builder__n_neighbors` sets a parameter of a nested
                builder or solver, even one that was given by name.
        """
        for key, registry in self.plugin_parameters.items():
            prefix = f"{key}__"
            nested = {
                name.removeprefix(prefix): parameters.pop(name) for name in list(parameters) if name.startswith(prefix)
            }
            plugin = parameters.get(key, getattr(self, key))
            if nested:
                current = registry.make(plugin).get_params()
                if any(name not in current or current[name] is not value for name, value in nested.items()):
                    parameters[key] = registry.make(plugin, **nested)
        return super().set_params(**parameters)
