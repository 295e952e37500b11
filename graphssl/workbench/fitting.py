"""From the shared model options to a fitted estimator, and its answers as columns."""

import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd
import pyarrow as pa

import graphssl
from graphssl._utils.wording import counted, listed
from graphssl.cli.lists import parse_plugin
from graphssl.cli.messages import list_in_full, say
from graphssl.cli.options import ModelOptions, TableOptions
from graphssl.cli.start_up import import_igraph_alone
from graphssl.io.delimited_writer import write_delimited
from graphssl.io.node_table import NodeTable
from graphssl.io.table import TextLayout
from graphssl.models.given_graph import NETWORK
from graphssl.plugin import registry
from graphssl.plugin.lookup import Registry
from graphssl.tables.drift import is_unlike_the_others
from graphssl.tasks.spelling import class_name
from graphssl.workbench.loading import Dataset, load
from graphssl.workbench.network import has_network
from graphssl.workbench.tasks import TASKS


def prepare(
    source: TableOptions,
    model: ModelOptions,
    *,
    for_store: bool = False,
    out: Path | None = None,
    needs_labels: bool = True,
    asked: Sequence[str] = (),
) -> tuple[Any, Dataset]:
    """Make the estimator and load the table. A wrong builder or solver is reported before the table is read."""
    if model.verbose:
        list_in_full()
    method = {}
    if not model.automatic:
        if model.classes:
            raise click.UsageError("Only the automatic classifier reads --classes, so drop --builder and --solver.")
        method["builder"] = _builder(source, model)
        method["solver"] = _make(registry.solvers, model.solver or "matern", model.solver_param)
    data = load(
        source,
        learn_from=model.learn_from,
        classes=list(model.classes),
        out=out,
        standardised_later=model.automatic,
        for_store=for_store,
        needs_labels=needs_labels,
        asked=[*asked, *["--classes"] * bool(model.classes), *["--class-shares"] * bool(model.class_shares)],
    )
    classifier = TASKS[data.task].estimator(model.seed, **method)
    if method and data.task not in classifier.solver.tasks:
        raise ValueError(f"The solver {classifier.solver.name} does not predict {data.task}. Try --solver matern.")
    if not data.can_learn and not needs_labels:
        return classifier, data
    if not model.automatic and data.encoded.features is None and classifier.solver.needs_features:
        raise ValueError(f"The solver {classifier.solver.name} needs features, and the nodes have none. Try matern.")
    if model.classes:
        if data.encoded.encode_names is None:
            raise ValueError("Class names can stand in for labels only beside a column of text. Name one with --text.")
        described = {data.target.named[name]: words for name, words in model.classes.items()}
        classifier.set_params(classes={label: words or label for label, words in described.items()})
        named = [f"{label} ({words})" if words else label for label, words in described.items()]
        data.notes.append(f"Named {data.task}: {listed(named, 20)}.")
    if model.class_shares:
        classes = {str(label): label for label in data.target.index}
        shares = {classes.get(class_name(name), name): share for name, share in model.class_shares.items()}
        classifier.set_params(class_shares=shares)
    return classifier, data


def _builder(source: TableOptions, model: ModelOptions) -> Any:
    if not has_network(source):
        return _make(registry.builders, model.builder or "knn", model.builder_param)
    # `compare` prints the network under this name, among the builders.
    if model.builder not in (None, NETWORK) or model.builder_param:
        raise click.UsageError(
            "Your network takes the place of a builder, so drop --builder and --builder-param. --solver alone fixes "
            "the method. To ignore the edges, label a table of the nodes without --edges."
        )
    return "knn"


def _make(plugins: Registry, text: str, parameters: dict[str, Any]) -> Any:
    name, in_brackets = parse_plugin(text)
    return plugins.make(name, **in_brackets | parameters)


def fit(classifier: Any, data: Dataset, model: ModelOptions) -> list[str]:
    """Fit, and print what was read and a summary of the model. Return the lines of that summary."""
    say(*data.describe())
    import_igraph_alone()
    task = TASKS[data.task]
    with warnings.catch_warnings(action="ignore", category=graphssl.UnreachedWarning):
        classifier.fit(data.encoded, data.y, graph=data.network, **task.fit_arguments(data))
    names = [data.names[row] for row in data.rows] if data.network else data.shown
    lines, is_unreached = [], ~data.for_table(classifier.reached_, True)
    if data.network and is_unreached.any():
        nodes = listed([repr(data.names[row]) for row in np.flatnonzero(is_unreached)])
        lines.append(f"Warning: No label reaches these nodes along the edges: {nodes}.")
    elif unreached := data.table.row_names[is_unreached].tolist():
        lines.append(
            f"Warning: No label reaches {counted(len(unreached), 'row')} through the graph. Such rows are "
            f"labelled from their features alone: {'rows' if len(unreached) > 1 else 'row'} {listed(unreached)}."
        )
    if model.automatic:
        lines += task.summary(classifier, names, verbose=model.verbose).splitlines()
    else:
        graph = "your network" if data.network else f"the builder {registry.name_with_parameters(classifier.builder)}"
        lines.append(f"Used {graph} and the solver {registry.name_with_parameters(classifier.solver)}.")
        lines += task.summary(classifier, names).splitlines()
    n_own, is_audited = len(data.rows), (data.given & data.audit.is_marked).any()
    if (
        n_own < len(data.y)
        and not is_audited
        and is_unlike_the_others(data.X, task.strata(classifier), n_own, model.seed)
    ):
        lines.append(
            f"Warning: The rows of {data.table.path} are unlike those that it learns from, so the error may be well "
            "above the estimate. Check that the files' columns mean the same, and label some of these rows."
        )
    lines += class_table(classifier) if model.verbose else []
    say(*lines)
    return lines


def class_table(classifier: Any) -> list[str]:
    """Each class's or tag's share, precision and recall, as lines of aligned text."""
    from graphssl.report.classes import ClassTable

    return [] if classifier.task_ == "numbers" else ClassTable.of(classifier).lines()


def suggestions(classifier: Any, data: Dataset, count: int) -> np.ndarray:
    """The positions in the table of the rows to label next."""
    return data.rows[classifier.suggest(count, among=np.arange(len(data.rows)))]


def first_suggestions(data: Dataset, model: ModelOptions, count: int) -> tuple[np.ndarray, list[str]]:
    """Print what was read, and choose rows before a model can be fitted. Return their positions, and the reasons."""
    labels, among = data.y_to_learn, data.for_classifier(~data.audit.is_marked)
    # The labels are all the same, so only their places matter.
    y = np.where(pd.isna(labels), np.array(None), "labelled")
    say(*data.describe())
    if given := set(labels) - {None}:
        start = f"Only the class {given.pop()} has labels" if data.task == "classes" else "No two labels differ yet"
        say(f"{start}, so rows like them alternate with rows unlike them.")
    else:
        say("There is no label to learn from yet, so the rows are typical of the data and unlike each other.")
    found = graphssl.suggest(
        data.encoded, count, y, graph=data.network, among=among, unlabeled=None, random_state=model.seed, as_frame=True
    )
    return data.rows[found["row"].to_numpy(int)], found["reason"].tolist()


def suspects(classifier: Any, data: Dataset) -> pd.DataFrame:
    """The table's labels that look wrong, with their positions in the table as `row`."""
    found = TASKS[data.task].suspects(classifier)
    found = found[found["row"] < len(data.rows)]
    return found.assign(row=data.rows[found["row"].to_numpy(int)])


def print_rows(
    data: Dataset, rows: Sequence[int] | np.ndarray, columns: dict[str, pa.Array], others: Sequence[int] = ()
) -> None:
    """Print some rows as CSV: their numbers and ids, `columns`, their captions, text and paths, and `others`."""
    table, positions = data.table, np.asarray(rows, dtype=np.int64)
    names, cells = ["row", *columns], [pa.array(table.row_numbers[positions]), *columns.values()]
    if data.id_position is not None:
        title = table.title(data.id_position)
        names.insert(1, "id" if title in names else title)
        cells.insert(1, table.column(data.id_position).take(positions).combine_chunks())
    for position in dict.fromkeys([*(table.captions if isinstance(table, NodeTable) else ()), *data.contents, *others]):
        if position != data.id_position:
            names.append(table.title(position) + "_input" * (table.title(position) in names))
            cells.append(table.column(position).take(positions).combine_chunks())
    write_delimited(sys.stdout.buffer, names, [cells] if len(positions) else [], TextLayout())
    sys.stdout.flush()
