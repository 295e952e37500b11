"""`graphssl suspects`."""

import click

from graphssl.cli.messages import say
from graphssl.cli.options import ModelOptions, TableOptions, model_options, table_options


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
    import pyarrow as pa

    from graphssl.estimators.class_summary import describe_wrong_labels
    from graphssl.workbench import fitting

    classifier, data = fitting.prepare(source, model)
    if not data.given.any():
        raise ValueError(f"{data.table.path} has no labels to check.")
    fitting.fit(classifier, data, model)
    found = fitting.suspects(classifier, data)
    shown = found.iloc[:count]
    columns = {name: data.target.cells(shown[name].tolist()) for name in ("given", "predicted")}
    columns["score"] = pa.array(shown["score"].to_numpy(float).round(4))
    fitting.print_rows(data, shown["row"].tolist(), columns)
    n_tested, aside = (data.given & ~data.audit.is_marked).sum(), " outside the audit" * bool(data.audit.rounds)
    say(f"The rest of the data contradicts {len(found):,} of the {n_tested:,} given labels{aside}.")
    if data.task == "classes":
        noise = classifier._model.label_noise
        say(describe_wrong_labels(noise.chances[noise.held_out.rows < len(data.rows)]))
