"""`graphssl suggest`."""

from dataclasses import replace

import click

from graphssl.cli.messages import NOTHING_LEFT, say
from graphssl.cli.options import find_option, model_options, open_workbench, recall_option, table_options
from graphssl.workbench.options import DEFAULT_TARGET, ModelOptions, ReviewOptions, TableOptions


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
@find_option
@recall_option
def suggest(source: TableOptions, model: ModelOptions, count: int, find: str | None, recall: float | None) -> None:
    """List the rows most worth labelling next.

    Prints CSV, best first: the row's number in a spreadsheet, its id, its prediction with the confidence or
    interval, and its text or its picture's path. --verbose adds its first columns.

    It also starts from no labels, or from those of one class, and then gives each row's first columns and the reason
    for choosing it. The target column may be empty or absent.

    With --find it lists the rows most likely to have one class or tag, or none if --recall is reached.
    """
    from graphssl.cli.rows import print_rows

    ReviewOptions(find=find, recall=recall)  # A wrong pair is refused before a large table is read.
    snapshot = open_workbench(replace(source, targets=source.targets or (DEFAULT_TARGET,)), model).snapshot(fit=False)
    data = snapshot.data
    if data.given[data.rows].all() and recall is None:
        raise ValueError(NOTHING_LEFT)
    say(*snapshot.notes())
    if find is None:
        say(*snapshot.verdict())
        print_rows(data, *snapshot.suggested(count), data.previews if model.verbose or not data.can_learn else ())
    else:
        say(*snapshot.search_notes(find, recall))
        if recall is not None and snapshot.search_status(find, recall).can_stop:
            return
        print_rows(data, *snapshot.suggested_rows(count, find=find), data.previews)
    step = "Add the column {} and fill it in" if data.target.position is None else "Fill in {}"
    say(f"{step.format(', '.join(data.target.titles))} for these rows, then label the table again.")
