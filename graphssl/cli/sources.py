"""`graphssl sources` and `graphssl disagreements`: how good the weak labels and the labellers are."""

import sys

import click

from graphssl.cli.messages import say
from graphssl.cli.options import model_options, open_workbench, table_options
from graphssl.workbench.options import ModelOptions, TableOptions


@click.command()
@table_options
@model_options
def sources(source: TableOptions, model: ModelOptions) -> None:
    """List the sources of weak labels, and how good each is.

    Prints CSV with a row for each column that --weak names, and for each rule in the table's log: its votes, their
    share of the rows, its estimated accuracy with a 90% interval, its votes on labelled rows, and its commonest
    mistake.
    """
    import pyarrow as pa

    from graphssl.io.tables.delimited_writer import write_delimited
    from graphssl.io.tables.table import TextLayout

    snapshot = open_workbench(source, model).snapshot(fit=False)
    if snapshot.data.votes is None:
        raise ValueError("There are no sources. Name their columns with --weak, or add a rule in `graphssl serve`.")
    say(*snapshot.notes())
    table = snapshot.sources().round(4).reset_index()
    columns = [pa.array(table[name], from_pandas=True) for name in table]
    write_delimited(sys.stdout.buffer, table.columns.tolist(), [columns], TextLayout())
    sys.stdout.flush()


@click.command()
@table_options
@model_options
def disagreements(source: TableOptions, model: ModelOptions) -> None:
    """List the rows that several people labelled differently.

    Reads who gave which label from the table's log, and says how often each person is right. Prints CSV, the most
    doubtful first: the row's number and id, the label that counts, the likeliest of the labels, the probability that
    the one that counts is wrong, and each person's label.
    """
    import pyarrow as pa

    from graphssl.cli.rows import print_rows

    snapshot = open_workbench(source, model).snapshot(fit=False)
    data, people = snapshot.data, snapshot.people
    if not (lines := people.describe()):
        raise ValueError(f"The log of {data.table.path} does not hold the labels of several people.")
    say(*snapshot.notes(), *lines)
    found = people.disagreements()
    each = [", ".join(f"{by}: {label}" for by, label in labels.items()) for labels in found["labels"]]
    columns = {name: data.target.cells(found[name].tolist()) for name in ("given", "likeliest")}
    columns |= {"score": pa.array(found["score"], pa.float64()), "labels": pa.array(each, pa.string())}
    print_rows(data, found.index.to_numpy(), columns)
