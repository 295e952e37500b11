"""`graphssl explain`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click

from graphssl._utils.wording import listed
from graphssl.cli.lists import ListCommand, ListOption
from graphssl.cli.messages import printable, say
from graphssl.cli.options import model_options, open_workbench, table_options
from graphssl.workbench.options import ModelOptions, TableOptions

if TYPE_CHECKING:
    import pandas as pd

    from graphssl.io.tables.shown_rows import ShownRow
    from graphssl.workbench.dataset import Dataset

_LONGEST_TEXT, _LONGEST_CELL = 200, 40


@click.command(cls=ListCommand)
@table_options
@model_options
@click.option(
    "--rows",
    cls=ListOption,
    splits=False,
    required=True,
    metavar="ROW...",
    help="The rows to explain, by their numbers in a spreadsheet or their ids. A number that could be either is an id "
    "only with --id or a network. Write row=12 or id=12 to say which.",
)
@click.option(
    "-n",
    "count",
    type=click.IntRange(1),
    metavar="N",
    help="List at most this many labels for a row. The default is 5.",
)
def explain(source: TableOptions, model: ModelOptions, rows: Sequence[str], count: int | None) -> None:
    """Say why rows got their labels.

    Prints each row's prediction, the columns that matter, and the labelled rows that most decide it. Give the
    same options as to `label`, so that the model is the same.
    """
    snapshot = open_workbench(source, model, needs_labels=True).snapshot(fit=False)
    data = snapshot.data
    wanted = list(_find_rows(data, rows, ids_first=source.id is not None or data.network is not None))
    table = snapshot.explained(wanted, count)
    say(*snapshot.notes(), *snapshot.verdict())
    blocks = ("\n".join(_explanation(data, labels)) for _, labels in table.groupby("row", sort=False))
    click.echo(printable("\n\n".join(blocks)))


def _find_rows(data: Dataset, values: Sequence[str], ids_first: bool) -> Iterator[int]:
    """The table's rows that the values name. A value is an id, or ids and numbers with commas between them."""
    import numpy as np

    ids = np.array(data.names if data.id_position is not None else [], dtype=object)
    for name in (part.strip() for value in values for part in ([value] if value in ids else value.split(","))):
        kind, _, rest = name.partition("=")
        kind, text = (kind, rest) if kind in ("row", "id") and name not in ids else ("", name)
        by_id = np.flatnonzero(ids == text).tolist() if kind != "row" else []
        is_number = text.isdecimal() and kind != "id"
        by_number = np.flatnonzero(data.table.row_numbers == int(text)).tolist() if is_number else []
        found = (by_id or by_number) if ids_first else (by_number or by_id)
        if not found:
            first, last = data.table.row_numbers[[0, -1]]
            advice = f"and their ids are in {data.shown.id_title!r}" if len(ids) else "and --id names a column of ids"
            raise ValueError(f"{data.table.path} has no row {name!r}. Its rows go from {first} to {last}, {advice}.")
        if by_id and by_number and by_id != by_number:
            taken, other = ("an id", "row") if ids_first else ("a row's number", "id")
            say(f"Took {text} as {taken}. For the other meaning, write {other}={text}.")
        yield from found


def _explanation(data: Dataset, labels: pd.DataFrame) -> Iterator[str]:
    """The lines for one row, from its part of the table that the classifier's `explain` returns."""
    answer, labels = labels.iloc[0], labels.dropna(subset="labeled_row")
    row, columns = int(answer["row"]), answer["columns"]
    titles = list(dict.fromkeys([*columns, *data.shown.others]))[: len(data.shown.others)]
    shown, *behind = data.shown.describe([row, *labels["labeled_row"]], titles)
    predicted, is_given = _shown(answer["predicted"]), data.y_to_learn[row] is not None
    if is_given:
        certainty = "as you labelled it"
    elif "confidence" in answer:
        certainty = f"with probability {answer['confidence']:.2f}"
    else:
        certainty = f"90% interval {_shown(answer['low'])} to {_shown(answer['high'])}"
    rival = ""
    if "runner_up" in answer:
        chance = "" if is_given else f", with {answer['runner_up_probability']:.2f}"
        rival = f" Runner-up: {answer['runner_up']}{chance}."
    yield f"Row {shown.name}: {predicted}, {certainty}.{rival}"
    yield from filter(str.strip, [f"  {_content(shown)}"])
    if is_given:
        return
    if data.y[row] is not None:
        yield f"  In the audit you labelled it {data.y[row]}. The model does not see that label."
    if votes := [f"{source} says {_shown(vote)}" for source, vote in answer.get("votes", {}).items()]:
        yield f"  Votes: {listed(votes)}."
    if columns:
        effect = f"favour {predicted} over {answer['runner_up']}" if rival else "decide it"
        yield f"  The columns that most {effect}: {', '.join(columns)}."
    yield "  The labels that most decide it:" if behind else "  No single label supports it."
    for influence, at, other in zip(labels["influence"], labels["labeled_row"], behind, strict=True):
        # Unlike a class, a number or a set of tags differs from one of these labels to the next.
        label = "" if rival else f", labelled {_shown(data.labels.labels[data.shown.places[at]])}"
        yield f"  {influence:5.0%}  Row {other.name}{label}: {_content(other)}".removesuffix(": ")


def _shown(label: Any) -> str:
    return f"{float(f'{label:.4g}'):,.12g}" if isinstance(label, float) else str(label).removesuffix(";")


def _content(row: ShownRow) -> str:
    from graphssl.io.tables.shown_rows import clipped

    cells = ", ".join(f"{title} = {clipped(cell, _LONGEST_CELL)}" for title, cell in row.cells.items())
    paths = [picture for picture in row.pictures if isinstance(picture, str)]
    return " | ".join(filter(None, [*(clipped(text, _LONGEST_TEXT) for text in row.texts), *paths, cells]))
