"""Cache keys for stored work. Work whose code cannot be identified has no key, and is done again."""

from __future__ import annotations

import hashlib
import inspect
import io
import logging
import pickle
import sys
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import joblib
import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from graphssl._utils.arrays import Features
from graphssl._utils.chunks import row_chunks

if TYPE_CHECKING:
    from graphssl.graph.network import Network

_OWN_PACKAGES = {"graphssl", "graphssl_builders"}
# Every plugin is built on these, and a system's package manager may install them without a record.
_LIBRARIES = {"numpy", "scipy", "sklearn"}


def digest(*parts: Any) -> str:
    """Hash arrays and plain values into one key."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            total.update(f"{part.dtype}{part.shape}".encode())
            total.update(np.ascontiguousarray(part).data)
        else:
            total.update(f"{part!a};".encode())
    return total.hexdigest()


def features_key(features: Features) -> str:
    """Hash every value, a chunk at a time. Existing stores identify their data by this hash, so it must not change."""
    if sparse.issparse(features):
        indices = (part.astype(np.int64) for part in (features.indptr, features.indices))
        return digest(features.shape, *indices, features.data)
    return digest(*(digest(np.asarray(features[rows])) for rows in row_chunks(*features.shape)))


def network_key(network: Network) -> str:
    """Hash all that a model reads of a network: its edges, their weights and lengths, and their directions."""
    graph, directed = network.graph, network.directed
    edges = graph.n_vertices, graph.source, graph.target, graph.weight, graph.distance
    return digest(*edges, None if directed is None else features_key(directed))


def estimator_key(estimator: BaseEstimator) -> str | None:
    """Hash an estimator's parameters, and the versions of graphssl and of the packages that its code comes from.

    Returns None if some of that code has no version to trust, because it can be edited at any time: code in a notebook,
    in a script or a module beside it, or in a package that is installed as editable.
    """
    settings = list(_settings(estimator))
    finder = _ModuleFinder(io.BytesIO())
    try:
        finder.dump(settings)
        parameters = joblib.hash(settings, "sha1")
    except Exception:  # Pickling refuses lambdas and local classes, and other objects can fail in any way.
        return None
    versions = [_version(module) for module in sorted(finder.modules)]
    return None if None in versions else digest(parameters, version("graphssl-learn"), versions)


def _settings(estimator: BaseEstimator) -> Iterator[tuple[type, dict[str, Any]]]:
    """The class and parameters of an estimator, and of each plugin inside it, which it may hold by name only."""
    yield type(estimator), estimator.get_params(deep=False)
    for name, registry in getattr(estimator, "plugin_parameters", {}).items():
        if (plugin := getattr(estimator, name)) is not None:
            yield from _settings(registry.make(plugin))


class _ModuleFinder(pickle.Pickler):
    """Notes the module of every class and function in a value. Pickling reaches them at any depth."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.modules: set[str] = set()

    def reducer_override(self, value: Any) -> Any:
        classes = value.__mro__ if inspect.isclass(value) else ()
        # A method may have been replaced from outside its class's package.
        methods = [member for kind in classes for member in vars(kind).values() if inspect.isfunction(member)]
        for code in (value, *classes, *methods):
            if module := getattr(code, "__module__", None):
                self.modules.add(module)
        return NotImplemented


def _version(module: str) -> str | None:
    """The version of the installed package that a module was imported from, if there is one."""
    package = module.partition(".")[0]
    if package in _OWN_PACKAGES:
        return ""
    if package in _LIBRARIES:
        return import_module(package).__version__
    if package in sys.stdlib_module_names:
        return sys.version
    file = getattr(sys.modules.get(module), "__file__", None)
    return _installed_version(Path(file)) if file else None


@cache
def _installed_version(file: Path) -> str | None:
    """Look for the file in the installers' records, which do not list the source of an editable package."""
    for folder in file.parents:
        line = f"\n{file.relative_to(folder).as_posix()},"
        for record in folder.glob("*.dist-info/RECORD"):
            listed = record.read_text(encoding="utf-8")
            # If the package was installed while Python ran, the code in memory may be that of an older version.
            if line in f"\n{listed}" and record.stat().st_mtime < _start_time():
                # The folder's name has the version. The record tells apart two installations of one version.
                return digest(record.parent.name, listed)
    return None


def _start_time() -> float:
    """A time before any plugin was imported: that of importing `logging`, as Python does not record its own start.

    Notebooks import `logging` as they start. So does scikit-learn, on which every plugin's base class is built.
    """
    record = logging.makeLogRecord({})
    return record.created - record.relativeCreated / 1000
