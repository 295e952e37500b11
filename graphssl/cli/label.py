"""`graphssl label`."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from graphssl._utils.wording import counted, listed
from graphssl.cli.messages import NOTHING_LEFT, say
from graphssl.cli.options import (
    NEW_FILE,
    ModelOptions,
    ReviewOptions,
    TableOptions,
    model_options,
    review_options,
    store_option,
    table_options,
)

if TYPE_CHECKING:
    import igraph
    import pyarrow as pa

    from graphssl.io.writing import Output
    from graphssl.workbench.loading import Dataset


@click.command()
@table_options
@model_options
@click.option(
    "--out", type=NEW_FILE, help="The .csv, .tsv, .parquet or .xlsx file to write. By default, CSV is printed."
)
@click.option(
    "--graphml", type=NEW_FILE, help="Also write the graph to this GraphML file, with ids, labels and confidence."
)
@store_option("Keep the graph and the labels in this database file, and reuse them in later runs.")
@review_options
@click.option(
    "--report",
    type=NEW_FILE,
    metavar="FILE.html",
    help="Also write a web page on how good the labels are, with the rows to check next.",
)
def label(
    source: TableOptions,
    model: ModelOptions,
    out: Path | None,
    graphml: Path | None,
    store: Path | None,
    review: ReviewOptions,
    report: Path | None,
) -> None:
    """Fill in the missing labels of a table.

    Writes the rows and columns of FILE (CSV, TSV, Parquet or xlsx), and adds the columns `predicted` and
    `confidence`. Numbers get a 90% interval instead, in `predicted_low` and `predicted_high`. FILE may also be a
    folder of pictures, whose subfolders name the labelled classes.
    For a network, add --edges, or give a .graphml file as FILE. The summary goes to standard error.
    """
    from graphssl.io.writing import can_write
    from graphssl.workbench import fitting
    from graphssl.workbench.labelling import Labelling, column_types, first_columns
    from graphssl.workbench.loading import check_outputs
    from graphssl.workbench.tasks import TASKS

    out = None if out == Path("-") else out
    if out and not can_write(out):
        advice = " For GraphML, use --graphml." * (out.suffix.lower() == ".graphml")
        raise click.BadParameter(
            f"{out} must end in .csv, .tsv, .csv.gz, .parquet or .xlsx.{advice}", param_hint="--out"
        )
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter(f"{report} must end in .html.", param_hint="--report")
    # Only --out may overwrite the input file, since the labelled table contains all of the input.
    check_outputs([out, graphml, store, report], [source.vectors, source.edges, *model.learn_from])
    check_outputs([graphml, store, report], [source.file])

    asked = [f"--{name}" for name, value in vars(review).items() if value]
    classifier, data = fitting.prepare(
        source, model, for_store=bool(store), out=out, needs_labels=not review.suggest, asked=asked
    )
    if review.suggest and not data.can_learn:
        output = _checked_output(data, column_types(data, ReviewOptions(review.suggest, False, None, None, False)), out)
        added = first_columns(data, model, review.suggest)
        _write(output, data, added, out, _marks(data, added))
        say(*([f"Wrote {out}."] if out else []), *_how_to_run_again(data, out))
        titles = ", ".join(data.target.titles)
        say(f"Predicted no row yet. Fill in {titles} for the marked rows, then label the table again.")
        waiting = vars(review) | {"suggest": None, "report": report, "graphml": graphml, "store": store}
        if flags := [f"--{name}" for name, value in waiting.items() if value]:
            say(f"Skipped until {TASKS[data.task].enough}: {', '.join(flags)}.")
        return

    output = _checked_output(data, column_types(data, review), out)
    if graphml:
        _check_graphml(data)
    labelling = Labelling(classifier, data, model, review, store, needs_fit=bool(report), out=out)
    added = labelling.columns()
    _write(output, data, added, out, _predictions(data, added) + _marks(data, added))
    if graphml:
        _write_graphml(labelling.graph(added), data, graphml)
    if report:
        from graphssl.workbench.reporting import write_report

        write_report(labelling, added, report)
    say(*(f"Wrote {path}." for path in (out, graphml, report) if path))
    say(*_how_to_run_again(data, out))
    labelling.keep(added)


def _checked_output(data: Dataset, names: Collection[str], out: Path | None) -> Output:
    """Make room for the columns of these names, and refuse an output that could not be written."""
    from graphssl.io.result_columns import PROBABILITY, RESULTS
    from graphssl.io.table import fold
    from graphssl.io.writing import Output
    from graphssl.tables.number_target import NumberTarget

    # After a renaming, the same command would read our column in place of the user's.
    if fold(data.target.title) in set(map(fold, names)) - set(RESULTS):
        raise ValueError(f"This run would add a column with the name of your target, {data.target.title!r}. Rename it.")
    if data.earlier.unverified is not None and out and out.exists() and out.samefile(data.table.path):
        data.earlier.replaced.remove(data.earlier.unverified)
    data.earlier.make_room(data.table.names, names)
    output = Output(data.table, data.earlier, data.target.position, data.id_position)
    if isinstance(data.target, NumberTarget):
        output = replace(output, are_amounts=True, decimal=data.target.decimal)
    if out:
        output.check(out, sum(name.startswith(PROBABILITY) for name in names))
    return output


def _write(output: Output, data: Dataset, added: dict[str, pa.Array], out: Path | None, summary: list[str]) -> None:
    from graphssl.io.reading import PARQUET
    from graphssl.io.result_columns import AUDIT, PREDICTED, RECORD, SUSPECTED
    from graphssl.io.review import Review

    target = data.target
    # A table without the label column gets an empty one, in which to review the predictions.
    blank = dict.fromkeys(target.titles, target.cells(target.labels)) if target.position is None else {}
    if out and out.suffix.lower() in PARQUET:
        added = added | {
            name: target.in_parquet(added[name]) for name in added.keys() & {PREDICTED, SUSPECTED[data.task]}
        }
    if out:
        guarded = output.write(out, blank | added, Review(target.title, target.choices(), data.given))
    else:
        guarded = output.write_text(sys.stdout.buffer, blank | added)
        sys.stdout.flush()
    say(*summary)
    if replaced := [name for name in map(data.table.title, data.earlier.replaced) if name not in (AUDIT, RECORD)]:
        say(f"Replaced earlier results: {listed(replaced)}.")
    say(*(f"Kept your column {data.table.title(at)} as {name}." for at, name in data.earlier.renamed.items()))
    if guarded:
        say(f"Put an apostrophe before {counted(guarded, 'cell')} that a spreadsheet would run as a formula.")


def _check_graphml(data: Dataset) -> None:
    from graphssl.io.graphml import check_text

    for name, values in [("id", data.names), ("label", data.target.labels.tolist())]:
        check_text(values, name, lambda position: f"Row {data.table.row_names[position]}")


def _write_graphml(graph: igraph.Graph, data: Dataset, path: Path) -> None:
    from graphssl.io.graphml import write_graphml
    from graphssl.io.node_table import NodeTable
    from graphssl.tables.row_graph import with_node_attributes

    table = data.table
    write_graphml(with_node_attributes(graph, table, data.earlier) if isinstance(table, NodeTable) else graph, path)


def _how_to_run_again(data: Dataset, out: Path | None) -> list[str]:
    """What someone must know to label the output again, if it holds the paths of pictures."""
    from graphssl.encoding.cells import without_missing

    table = data.table
    if not (out and data.images):
        return []
    if table.path.is_dir():
        options = ["--target", data.target.title, "--images", table.title(data.images[0]), "--out", str(out)]
        command = shlex.join(["graphssl", "label", str(out), *options])
        return [f"To add or correct labels, edit its column {data.target.title} and run: {command}"]
    paths = (path for at in data.images for path in without_missing(table.column(at)).drop_null().to_pylist())
    if out.parent.samefile(table.path.parent) or all(map(os.path.isabs, paths)):
        return []
    return [f"Its paths are relative to the folder of {table.path}, so move it there to label it again."]


def _predictions(data: Dataset, added: dict[str, pa.Array]) -> list[str]:
    import numpy as np

    from graphssl.io.result_columns import PREDICTED
    from graphssl.workbench.tasks import TASKS

    is_blank = np.asarray(added[PREDICTED].is_null())
    new = ~data.given & ~is_blank
    if new.any():
        labels = data.target.describe(data.target.labels_of(added[PREDICTED].filter(new).to_pylist()))
        lines = [f"Labelled {counted(new.sum(), 'row')}: {labels}. {TASKS[data.task].describe_certainty(added, new)}"]
    else:
        lines = [] if is_blank.any() else [NOTHING_LEFT]
    if n_unreadable := np.delete(is_blank, data.rows).sum():
        lines.append(f"Gave no label to {counted(n_unreadable, 'row')} with a picture that could not be read.")
    return lines


def _marks(data: Dataset, added: dict[str, pa.Array]) -> list[str]:
    import numpy as np

    from graphssl.io.result_columns import AUDIT, SUGGEST_RANK, SUSPECT_RANK

    ranks = [name for name in (SUGGEST_RANK, SUSPECT_RANK) if name in added]
    lines = [f"Marked {counted(len(added[name].drop_null()), 'row')} in {name}." for name in ranks]
    if AUDIT in added:
        is_marked = np.asarray(added[AUDIT].is_valid())
        if n_new := (is_marked & ~data.audit.is_marked).sum():
            lines.append(f"Marked {counted(n_new, 'random row')} in {AUDIT}.")
        if n_open := (is_marked & ~data.given).sum():
            lines.append(
                f"To finish the audit, fill in {data.target.title} for {counted(n_open, 'marked row')}, then label the "
                "output again without --audit. Until then their predictions are left empty, so as not to sway you."
            )
    return lines
