"""`graphssl compare`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from graphssl.cli.lists import ListCommand, ListOption
from graphssl.cli.messages import list_in_full, printable, say
from graphssl.cli.options import NEW_FILE, seed_option, store_option, table_options
from graphssl.workbench.options import TableOptions, parse_plugin

if TYPE_CHECKING:
    import numpy as np

    from graphssl.plugin.lookup import Registry
    from graphssl.workbench.dataset import Dataset


@click.command(cls=ListCommand)
@table_options
@click.option(
    "--builders",
    cls=ListOption,
    metavar="NAME...",
    help="The builders to compare, such as knn sknn 'knn(n_neighbors=5)', or `all` for every installed one. "
    "By default, the general-purpose builders are compared, along with the automatic choice and with always "
    "guessing the commonest class, the median or the commonest tags. "
    "Your own network is always compared too, under the name `network`.",
)
@click.option(
    "--solvers",
    cls=ListOption,
    metavar="NAME...",
    help="The solvers to try with each builder, such as harmonic 'spreading(alpha=0.9)', or `all` for every "
    "installed one. The default is matern, or several solvers on a network without features.",
)
@click.option(
    "--truth",
    metavar="COLUMN",
    help="A column with the true labels. The unlabelled rows are then scored against it, and no label is hidden.",
)
@click.option(
    "--label-counts",
    cls=ListOption,
    type=int,
    metavar="N...",
    help="With --truth, also measure learning curves at these numbers of labels.",
)
@click.option(
    "--folds",
    type=click.IntRange(2),
    default=5,
    metavar="N",
    help="Split the labels into N groups, and hide each group in turn. The default is 5.",
)
@click.option(
    "--repeats",
    type=click.IntRange(1),
    metavar="N",
    help="Repeat the test with N different splits. The default is 3, or 1 without --builders and --truth.",
)
@seed_option
@click.option("--jobs", type=int, metavar="N", help="The number of processes to use. -1 means one for each core.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster whose scheduler has this address.")
@click.option("--out", type=NEW_FILE, metavar="FILE.csv", help="Also write the ranking, with all its columns, as CSV.")
@click.option(
    "--report", type=NEW_FILE, metavar="FILE.html", help="Also write a web page with the ranking and pictures."
)
@store_option("Keep the graphs and results in this database file, and reuse them in later runs.")
@click.option("--verbose", is_flag=True, help="Print long lists in full.")
def compare(
    source: TableOptions,
    builders: Sequence[str],
    solvers: Sequence[str],
    truth: str | None,
    label_counts: Sequence[int],
    folds: int,
    repeats: int | None,
    seed: int,
    jobs: int | None,
    scheduler: str | None,
    out: Path | None,
    report: Path | None,
    store: Path | None,
    verbose: bool,
) -> None:
    """Rank graph builders and solvers on a table or a network.

    Hides some of the labels in FILE, in turn, and measures how well each pair of a builder and a solver predicts
    them. The error is the share of wrong classes, the mean absolute error of numbers, or 1 - micro-F1 of tags.
    """
    import graphssl
    from graphssl._utils.atomic import check_outputs, replacing
    from graphssl.cli.frames import write_frame
    from graphssl.models.given_graph import NETWORK
    from graphssl.plugin import registry
    from graphssl.workbench.loading import load
    from graphssl.workbench.merging import with_log
    from graphssl.workbench.network import has_network

    if label_counts and not truth:
        raise click.UsageError("--label-counts draws its labels from the true ones, so it needs --truth.")
    if out and out.suffix.lower() != ".csv":
        raise click.BadParameter(f"{out} must end in .csv.", param_hint="--out")
    if jobs == 0:
        raise click.BadParameter("Give 1 or more, or -1 for one on each core.", param_hint="--jobs")
    if verbose:
        list_in_full()
    check_outputs([out, report, store], [source.file, source.vectors, source.edges])
    chosen = (
        _plugins(builders, registry.builders, [NETWORK] * has_network(source)) if builders else None,
        _plugins(solvers, registry.solvers) if solvers else None,
    )
    data = with_log(load(source, also_in_use=[truth] if truth else [], for_store=bool(store)), source)
    true_labels = _read_truth(data, truth, source) if truth else None
    opened = graphssl.GraphStore(store) if store else None
    say(*data.describe())
    if data.audit.rounds:
        say("Did not use the audit's labels, since they could not test a method that was chosen by them.")

    comparison = graphssl.compare(
        data.encoded,
        data.y_to_learn,
        *chosen,
        truth=true_labels,
        task=data.task,
        graph=data.network,
        store=opened,
        n_jobs=jobs,
        n_folds=folds,
        n_repeats=repeats,
        label_counts=label_counts,
        client=scheduler,
        ids=[data.names[row] for row in data.rows],
        data_digest=data.digest,
        unlabeled=None,
        random_state=seed,
    )
    if comparison.reused:
        say(f"Reused {comparison.reused:,} trials from {store}.")
    click.echo(printable(str(comparison)))
    if out:
        with replacing(out) as temporary, temporary.open("wb") as file:
            write_frame(comparison.table, file)
    if report:
        comparison.to_html(report)
    say(*(f"Wrote {path}." for path in (out, report, store) if path))
    if comparison.table["failure"].notna().all():
        sys.exit(1)


def _plugins(texts: Sequence[str], registry: Registry, other_names: Sequence[str] = ()) -> list[Any]:
    """Names and instances. A wrong name is found before a large table is read."""
    from graphssl.comparison.contenders import ALL

    plugins: list[Any] = []
    for name, parameters in map(parse_plugin, dict.fromkeys(texts)):
        is_known = name in (ALL, *other_names, *registry.names())
        plugins.append(name if is_known and not parameters else registry.make(name, **parameters))
    return plugins


def _read_truth(data: Dataset, column: str, source: TableOptions) -> np.ndarray:
    """The true labels, spelt and typed as the given labels are."""
    import numpy as np

    from graphssl.io.tables.table import TableError, fold
    from graphssl.io.targets.class_codes import markers_by_name
    from graphssl.io.targets.reading import read_labels
    from graphssl.tasks.tag_cells import split_tags

    position = data.table.find(column)
    if position in {at for name in source.targets for at in data.table.matches(name)} | {data.target.position}:
        raise TableError("--truth and --target name the same column.")
    spelling = str if source.case == "keep" else lambda label: fold(str(label))
    given = {spelling(label): label for label in data.target.index}

    def respelt(label: Any) -> Any:
        return given.get(spelling(label), label)

    def read(label: Any) -> Any:
        return frozenset(map(respelt, split_tags(label, ";"))) if data.task == "tags" else respelt(label)

    unlabeled = markers_by_name(source.unlabeled, data.target.codes)
    labels = read_labels(data.task, [data.table], [column], unlabeled, source.case)[0].labels[data.rows]
    return np.fromiter((label if label is None else read(label) for label in labels), object)
