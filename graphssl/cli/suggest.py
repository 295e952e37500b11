"""`graphssl suggest`."""

from dataclasses import replace

import click

from graphssl.cli.messages import NOTHING_LEFT, say
from graphssl.cli.options import ModelOptions, TableOptions, model_options, table_options


@click.command()
@table_options
@model_options
@click.option(
    "-n",
    "count",
    type=click.IntRange(1),
    default=10,
    metavar="N",
    help="The number of rows to list. The default is 10.",
)
def suggest(source: TableOptions, model: ModelOptions, count: int) -> None:
    """List the rows most worth labelling next.

    Prints CSV, best first: the row's number in a spreadsheet, its id, its prediction with the confidence or
    interval, and its text or its picture's path. --verbose adds its first columns.

    It also starts from no labels, or from those of one class, and then gives each row's first columns and the reason
    for choosing it. The target column may be empty or absent.
    """
    import pyarrow as pa

    from graphssl.workbench import fitting
    from graphssl.workbench.loading import DEFAULT_TARGET
    from graphssl.workbench.tasks import TASKS

    source = replace(source, targets=source.targets or (DEFAULT_TARGET,))
    classifier, data = fitting.prepare(source, model, needs_labels=False)
    if data.given[data.rows].all():
        raise ValueError(NOTHING_LEFT)
    if data.can_learn:
        fitting.fit(classifier, data, model)
        rows = fitting.suggestions(classifier, data, count)
        columns = {name: cells.take(rows) for name, cells in TASKS[data.task].predictions(classifier, data).items()}
    else:
        rows, reasons = fitting.first_suggestions(data, model, count)
        columns = {"reason": pa.array(reasons, pa.string())}
    fitting.print_rows(data, rows, columns, data.previews if model.verbose or not data.can_learn else ())
    step = "Add the column {} and fill it in" if data.target.position is None else "Fill in {}"
    say(f"{step.format(', '.join(data.target.titles))} for these rows, then label the table again.")
