"""Label many rows from a few, by joining them into a graph and spreading the labels over it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from graphssl import datasets as datasets
    from graphssl import plots as plots
    from graphssl import progress as progress
    from graphssl import testing as testing
    from graphssl.auto import AutoGraphClassifier as AutoGraphClassifier
    from graphssl.auto.regressor import AutoGraphRegressor as AutoGraphRegressor
    from graphssl.auto.suggestion import suggest as suggest
    from graphssl.comparison.comparing import compare as compare
    from graphssl.comparison.result import Comparison as Comparison
    from graphssl.data.samples import Samples as Samples
    from graphssl.encoding import TableEncoder as TableEncoder
    from graphssl.encoding.pretrained.cache import cache_folder as cache_folder
    from graphssl.estimators.classifier import GraphClassifier as GraphClassifier
    from graphssl.estimators.propagation import Propagation as Propagation
    from graphssl.estimators.propagation import UnreachedWarning as UnreachedWarning
    from graphssl.estimators.propagation import propagate as propagate
    from graphssl.estimators.regressor import GraphRegressor as GraphRegressor
    from graphssl.graph import Graph as Graph
    from graphssl.io.graphml import read_graphml as read_graphml
    from graphssl.io.graphml import write_graphml as write_graphml
    from graphssl.io.store import GraphStore as GraphStore
    from graphssl.models.collapse import CollapseWarning as CollapseWarning
    from graphssl.neighbors import Neighbors as Neighbors
    from graphssl.plugin.builder import Builder as Builder
    from graphssl.plugin.builder import build_graph as build_graph
    from graphssl.plugin.lookup import PluginError as PluginError
    from graphssl.plugin.lookup import list_builders as list_builders
    from graphssl.plugin.lookup import list_solvers as list_solvers
    from graphssl.plugin.registry import describe_builder as describe_builder
    from graphssl.plugin.registry import describe_solver as describe_solver
    from graphssl.plugin.registry import make_builder as make_builder
    from graphssl.plugin.registry import make_solver as make_solver
    from graphssl.plugin.registry import register_builder as register_builder
    from graphssl.plugin.registry import register_solver as register_solver
    from graphssl.plugin.solver import Solution as Solution
    from graphssl.plugin.solver import Solver as Solver
    from graphssl.report import write_report as write_report
    from graphssl.review.acceptance import Acceptance as Acceptance
    from graphssl.review.stopping import SearchStatus as SearchStatus
    from graphssl.saved.model import SavedModel as SavedModel
    from graphssl.saved.model import load_model as load_model
    from graphssl.saved.model import save_model as save_model
    from graphssl.validation import LabeledKFold as LabeledKFold
    from graphssl.workbench.bench import Workbench as Workbench
    from graphssl.workbench.cluster.labelling import label_folder as label_folder
    from graphssl.workbench.cluster.predicting import predict_folder as predict_folder
    from graphssl.workbench.predicting import Predicted as Predicted
    from graphssl.workbench.predicting import predict_file as predict_file
    from graphssl.workbench.snapshot import Snapshot as Snapshot

# Names load on first use, so that `import graphssl` and `--help` stay quick.
_NAMES_BY_MODULE = {
    "auto": ["AutoGraphClassifier"],
    "auto.suggestion": ["suggest"],
    "review.acceptance": ["Acceptance"],
    "review.stopping": ["SearchStatus"],
    "plugin.builder": ["Builder", "build_graph"],
    "estimators.classifier": ["GraphClassifier"],
    "models.collapse": ["CollapseWarning"],
    "comparison.comparing": ["compare"],
    "comparison.result": ["Comparison"],
    "encoding": ["TableEncoder"],
    "encoding.pretrained.cache": ["cache_folder"],
    "graph": ["Graph"],
    "auto.regressor": ["AutoGraphRegressor"],
    "estimators.regressor": ["GraphRegressor"],
    "io.graphml": ["read_graphml", "write_graphml"],
    "io.store": ["GraphStore"],
    "neighbors": ["Neighbors"],
    "estimators.propagation": ["Propagation", "UnreachedWarning", "propagate"],
    "plugin.lookup": ["PluginError", "list_builders", "list_solvers"],
    "plugin.registry": [
        "describe_builder",
        "describe_solver",
        "make_builder",
        "make_solver",
        "register_builder",
        "register_solver",
    ],
    "data.samples": ["Samples"],
    "plugin.solver": ["Solution", "Solver"],
    "report": ["write_report"],
    "saved.model": ["SavedModel", "load_model", "save_model"],
    "validation": ["LabeledKFold"],
    "workbench.bench": ["Workbench"],
    "workbench.cluster.labelling": ["label_folder"],
    "workbench.cluster.predicting": ["predict_folder"],
    "workbench.predicting": ["Predicted", "predict_file"],
    "workbench.snapshot": ["Snapshot"],
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
_SUBMODULES = ["datasets", "plots", "progress", "testing"]

__all__ = sorted([*_MODULE_OF, *_SUBMODULES])


def __getattr__(name: str) -> Any:
    if name in _MODULE_OF:
        return getattr(import_module(f"graphssl.{_MODULE_OF[name]}"), name)
    if name in _SUBMODULES:
        return import_module(f"graphssl.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("graphssl-learn")
    raise AttributeError(f"module 'graphssl' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
