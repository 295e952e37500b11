"""`graphssl suspects`."""

import click

from graphssl.cli.messages import say
from graphssl.cli.options import model_options, open_workbench, table_options
from graphssl.workbench.options import ModelOptions, TableOptions


@click.command()
@table_options
@model_options
@click.option("-n", "count", type=click.IntRange(1), metavar="N", help="List at most this many rows.")
def suspects(source: TableOptions, model: ModelOptions, count: int | None) -> None:
    """List given labels that look wrong.

    Prints CSV, the most doubtful first: the row's number in a spreadsheet, its id, its label, what the rest of the
    data points to, a score, and the row's text or its picture's path. The score is the probability that the label is
    wrong, or for a number its distance in typical errors.
    """
    from graphssl.cli.rows import print_rows
    from graphssl.estimators.summary import describe_wrong_labels

    snapshot = open_workbench(source, model, needs_labels=True).snapshot(fit=False)
    data = snapshot.data
    if not data.given.any():
        raise ValueError(f"{data.table.path} has no labels to check.")
    say(*snapshot.notes())
    say(*snapshot.verdict())
    rows, columns = snapshot.suspected()
    print_rows(data, rows[:count], {name: cells[:count] for name, cells in columns.items()})
    n_tested, aside = (data.given & ~data.audit.is_marked).sum(), " outside the audit" if data.audit.rounds else ""
    say(f"The rest of the data contradicts {len(rows):,} of the {n_tested:,} given labels{aside}.")
    if data.task == "classes":
        noise = snapshot.model._model.label_noise
        say(describe_wrong_labels(noise.chances[noise.held_out.rows < len(data.rows)]))
