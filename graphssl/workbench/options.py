"""The options of a workbench, which have the names of the command's. This module is quick to import."""

import ast
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphssl._utils.notes import Option, OptionError

if TYPE_CHECKING:
    import pandas as pd

    from graphssl.io.tables.table import Table
    from graphssl.tasks import TaskName

DEFAULT_TARGET = "label"
CHOICES = {
    "task": ["classes", "numbers", "tags"],
    "case": ["merge", "keep"],
    "scale": ["auto", "standard", "none"],
    "decimal": [".", ","],
    "dates": ["day-first", "month-first"],
}


@dataclass(frozen=True)
class TableOptions:
    """How to read a table. With a `frame`, `file` is only what messages call it. A `header_row` of 0 means none."""

    file: Path
    targets: tuple[str, ...] = ()
    task: "TaskName | None" = None
    id: str | None = None
    edges: Path | None = None
    edge_columns: tuple[str, ...] = ()
    edge_weight: str | None = None
    unlabeled: tuple[str, ...] = ()
    case: str | None = None
    features: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    text_model: str | None = None
    images: tuple[str, ...] = ()
    image_model: str | None = None
    vectors: Path | None = None
    scale: str = "auto"
    encoding: str = "utf-8"
    decimal: str | None = None
    dates: str | None = None
    sheet: str | None = None
    header_row: int | None = None
    frame: "pd.DataFrame | Table | None" = None


@dataclass(frozen=True)
class ModelOptions:
    """What to fit. `classes` leads from each name to its description."""

    builder: Any = None
    solver: Any = None
    builder_param: dict[str, Any] = field(default_factory=dict)
    solver_param: dict[str, Any] = field(default_factory=dict)
    seed: int = 0
    class_shares: dict[str, float] = field(default_factory=dict)
    verbose: bool = False
    classes: dict[str, str] = field(default_factory=dict)
    learn_from: tuple[Path, ...] = ()
    weak: tuple[str, ...] = ()

    @property
    def automatic(self) -> bool:
        return not (self.builder or self.solver or self.builder_param or self.solver_param)


@dataclass(frozen=True)
class ReviewOptions:
    """The columns to add beside the predictions."""

    suggest: int | None = None
    suspects: bool = False
    audit: int | None = None
    accept: float | None = None
    tolerance: float | None = None
    probabilities: bool = False
    find: Any = None
    recall: float | None = None

    def __post_init__(self) -> None:
        if self.recall is not None and self.find is None:
            raise OptionError(f"{Option('recall')} says when a search can stop. Name its class with {Option('find')}.")
        if self.find is not None and not self.suggest:
            object.__setattr__(self, "suggest", 10)

    @classmethod
    def from_keywords(cls, columns: Mapping[str, Any]) -> "ReviewOptions":
        """In Python, an audit is drawn by its own method."""
        known = [each.name for each in fields(cls) if each.name != "audit"]
        if unknown := [name for name in columns if name not in known]:
            raise TypeError(f"There is no option {unknown[0]!r}. Use {', '.join(known)}, or the method draw_audit.")
        return cls(**columns)


def read_options(file: Path, options: Mapping[str, Any]) -> tuple[TableOptions, ModelOptions]:
    """The options from a caller's keywords. One value may stand for a list, and text for a path."""
    from graphssl._utils.parameters import check_choice

    groups: dict[type, dict[str, Any]] = {TableOptions: {"file": file}, ModelOptions: {}}
    known = {each.name: (group, each.default) for group in groups for each in fields(group)}
    for name, value in options.items():
        if name not in known:
            raise TypeError(f"Workbench has no option {name!r}. Its options are those of `graphssl label`.")
        group, default = known[name]
        if value is None:
            # As in `TableEncoder`, this asks for no model.
            groups[group] |= {name: "none"} if name == "text_model" else {}
            continue
        if name in CHOICES:
            check_choice(name, value, CHOICES[name])
        elif default == ():
            value = tuple(map(Path if name == "learn_from" else str, _several(value)))
        elif name in ("edges", "vectors"):
            value = Path(value)
        elif name in ("classes", "class_shares"):
            named = value if isinstance(value, Mapping) else dict.fromkeys(_several(value), "")
            value = {str(key): each for key, each in named.items()}
        groups[group][name] = value
    return TableOptions(**groups[TableOptions]), ModelOptions(**groups[ModelOptions])


def as_arguments(source: TableOptions, model: ModelOptions) -> dict[str, Any]:
    """The arguments of a `Workbench` from which `read_options` gets these options back."""
    given = {name: value for name, value in (vars(source) | vars(model)).items() if value is not None}
    given["table"], given["target"] = given.pop("file"), given.pop("targets")
    return given


def _several(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float | os.PathLike) else value


def parse_plugin(text: str) -> tuple[str, dict[str, Any]]:
    """The name and parameters in `knn` or `knn(n_neighbors=5, metric=cosine)`. Nothing is evaluated.

    A parameter may hold another plugin, as `compare` prints it: `non_interior(base=knn(n_neighbors=5))`.
    """
    name, bracket, rest = text.partition("(")
    if not bracket:
        return name, {}
    try:
        return name.strip(), _read_call(ast.parse(f"plugin({rest}", mode="eval").body)[1]
    except (SyntaxError, ValueError):
        message = f"Cannot read {text!r}. Write a name, or one with parameters: 'knn(n_neighbors=5)'."
        raise OptionError(message) from None


def _read_call(call: ast.expr) -> tuple[str, dict[str, Any]]:
    """The name and the parameters. Those of an inner plugin get scikit-learn's nested names."""
    if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Name)) or call.args:
        raise ValueError("Not a name with keyword arguments.")
    parameters: dict[str, Any] = {}
    for keyword in call.keywords:
        value, inner = (
            _read_call(keyword.value) if isinstance(keyword.value, ast.Call) else (_literal(keyword.value), {})
        )
        parameters |= {str(keyword.arg): value} | {f"{keyword.arg}__{key}": each for key, each in inner.items()}
    return call.func.id, parameters


def _literal(node: ast.expr) -> Any:
    if isinstance(node, ast.Name):
        return {"true": True, "false": False, "none": None}.get(node.id.lower(), node.id)
    return ast.literal_eval(node)
