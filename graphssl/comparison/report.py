"""A comparison for people to read: as text, and as one HTML page."""

import base64
import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import jinja2
import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from graphssl._utils.wording import listed
from graphssl.comparison.baselines import is_guess, row_name
from graphssl.comparison.tasks.labels import Labels
from graphssl.plots.measures import measure_of
from graphssl.plugin.registry import PluginError

if TYPE_CHECKING:
    from graphssl.comparison.result import Comparison

# The heading and the meaning of the columns that are the same for every task.
_SHARED = {
    "difference": ("Behind", "The error minus that of the best candidate."),
    "distinguishable": ("Clearly worse", "Whether that gap is too large to be chance, by a paired test at 5%."),
    "seconds": ("Seconds", "The time to build and solve once, without the shared neighbour search."),
    "edges": ("Edges", "The number of edges in the graph."),
    "degree_spread": ("Degree SD", "The standard deviation of the number of edges at a row."),
    "components": ("Parts", "The number of connected components of the graph."),
    "unreached": ("Unreached", "The number of rows in parts that hold no label."),
}


class _Column(NamedTuple):
    name: str
    heading: str
    meaning: str
    write: Callable[[Any], str]


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    source: str | None


def formatted(table: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    """The table's cells as text, under short headings."""
    has_failed = table["failure"].notna().tolist()
    cells = {"Builder": list(table["builder"]), "Solver": list(table["solver"])}
    for column in _columns(labels):
        cells[column.heading] = ["-" if pd.isna(value) else column.write(value) for value in table[column.name]]
    cells["Error"] = ["failed" if failed else cell for failed, cell in zip(has_failed, cells["Error"], strict=True)]
    if not has_failed[0]:
        cells["Behind"][0], cells["Clearly worse"][0] = "best", "-"
    return pd.DataFrame(cells)


def legend(labels: Labels) -> str:
    """A line on what each column of `formatted` means."""
    width = max(len(column.heading) for column in _columns(labels))
    return "\n".join(f"  {column.heading:{width}}  {column.meaning}" for column in _columns(labels))


def formatted_curves(curves: pd.DataFrame, labels: Labels) -> pd.DataFrame:
    """A row for each pair and a column for each number of labels."""
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for point in curves.itertuples():
        row = rows.setdefault((point.builder, point.solver), {"Builder": point.builder, "Solver": point.solver})
        row[f"{point.labels:,}"] = "failed" if pd.isna(point.error) else measure_of(labels.task).write(point.error)
    return pd.DataFrame(rows.values())


def as_text(shown: pd.DataFrame) -> str:
    """Cells of text in columns: names to the left, numbers to the right."""
    columns = []
    for at, heading in enumerate(shown):
        cells = [heading, *shown[heading]]
        pad = str.ljust if at < 2 else str.rjust
        columns.append([pad(cell, max(map(len, cells))) for cell in cells])
    return "\n".join("  ".join(line) for line in zip(*columns, strict=True))


def verdict(table: pd.DataFrame, guess_error: float, labels: Labels) -> str:
    ran, measure = table[table["failure"].isna()], measure_of(labels.task)
    if ran.empty:
        return "Every candidate failed."
    best, others = ran.iloc[0], len(ran) - 1
    an_error = f"{'an' if measure.name[0] in 'aeiou' else 'a'} {measure.name}"
    if best["error"] >= guess_error:
        return (
            f"No candidate beats always guessing the {measure.guess}, which has {an_error} of "
            f"{measure.write(guess_error)}. Label more rows, or add columns that {labels.wording.advice}."
        )
    name, error = row_name(best["builder"], best["solver"], labels), measure.write(best["error"])
    if not measure.is_share:
        # An amount says little by itself.
        error += f", against {measure.write(guess_error)} for always guessing the {measure.guess}"
    if not others:
        return f"{name} has {an_error} of {error}."
    lowest = f"{name} has the lowest {measure.name}, {error}."
    close = ran[~ran["distinguishable"]].iloc[1:]
    if close.empty:
        return f"{lowest} {'The other is' if others == 1 else 'All the others are'} clearly worse."
    # The guess comes first, so that a long list never hides it.
    pairs = sorted(zip(close["builder"], close["solver"], strict=True), key=lambda pair: not is_guess(*pair))
    names = [row_name(*pair, labels, starts_sentence=False) for pair in pairs]
    if len(names) == 1:
        return f"{lowest} But {names[0]} is not clearly worse."
    return f"{lowest} But these are not clearly worse: {listed(names)}."


def problems(table: pd.DataFrame, column: str, labels: Labels) -> list[str]:
    """A line for each row with a `failure`, or with a `warning`."""
    rows = table[table[column].notna()]
    verb = "failed" if column == "failure" else "warned"
    return [f"{row_name(row['builder'], row['solver'], labels)} {verb}. {row[column]}" for _, row in rows.iterrows()]


def as_html(comparison: "Comparison", labels: Labels, projection: Any, drawn: list[str]) -> str:
    """The page, with the graphs of the builders in `drawn`. That list is empty if every candidate failed."""
    table, pictures, guess = comparison.table, [], measure_of(labels.task).guess
    if drawn:
        caption = f"Bars are 95% intervals. The dashed line is the error of always guessing the {guess}."
        pictures.append(_picture("Errors", caption, comparison.plot))
        if comparison.curves is not None:
            caption = f"Labels are drawn from the true {labels.task}. Bands are one standard error over the draws."
            pictures.append(_picture("Learning curves", caption, comparison.plot_curves))
        pictures.append(
            _picture(
                "Graphs",
                _graphs_caption(table, drawn, labels),
                lambda figure: comparison.plot_graphs(drawn, projection=projection, figure=figure),
            )
        )
    pages = jinja2.Environment(loader=jinja2.PackageLoader("graphssl.comparison"), autoescape=True)
    return pages.get_template("report.html").render(
        verdict=verdict(table, comparison.guess_error, labels),
        protocol=comparison.protocol,
        labels=labels.describe(),
        table=formatted(table, labels),
        has_best=bool(drawn),
        problems=problems(table, "failure", labels) + problems(table, "warning", labels),
        pictures=pictures,
        meanings=[(column.heading, column.meaning) for column in _columns(labels)],
    )


def _columns(labels: Labels) -> list[_Column]:
    """The columns that are shown for this task, in order."""
    error, count = measure_of(labels.task).write, "{:,}".format
    writers: dict[str, Callable[[Any], str]] = {
        "error": error,
        "error_se": error,
        "balanced_error": error,
        "difference": partial(error, sign="+"),
        "distinguishable": {True: "yes", False: "no"}.__getitem__,
        "seconds": "{:.2f}".format,
        "edges": count,
        "degree_spread": "{:.1f}".format,
        "components": count,
        "unreached": count,
        "cross_class_weight": error,
        "judged_edges": count,
    }
    words = {**_SHARED, **labels.wording.columns}
    return [_Column(name, *words[name], write) for name, write in writers.items() if name in words]


def _graphs_caption(table: pd.DataFrame, drawn: list[str], labels: Labels) -> str:
    first, n_builders = drawn[0], table["builder"][table["edges"].notna()].nunique()
    sentences = ["Large points are the given labels, and small ones the predictions.", labels.wording.colors]
    if n_builders > len(drawn):
        sentences.append(
            f"Of the {n_builders} graphs, the first builder's and the best {len(drawn) - 1} of the others are drawn."
        )
    if len(drawn) > 1:
        sentences.append(
            f"The graph of {first} is the reference. In the other graphs, an edge of {first} is “cut” if it is "
            "missing, and “down-weighted” if it keeps under a tenth of its weight, relative to each graph's mean."
        )
    edge = "Any other edge" if len(drawn) > 1 else "An edge"
    sentences.append(f"{edge} is “down-weighted” if it has under a thousandth of its graph's mean weight.")
    return " ".join(filter(None, sentences))


def _picture(title: str, caption: str, draw: Callable[[Figure], Any]) -> Picture:
    """Draw an SVG image. Its text stays text, so that the browser can find a font for any writing system."""
    figure, content = Figure(layout="constrained"), io.BytesIO()
    with warnings.catch_warnings(), matplotlib.rc_context({"svg.fonttype": "none", "text.usetex": False}):
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        try:
            draw(figure)
        except PluginError as error:
            return Picture(title, str(error), None)
        metadata = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(content, format="svg", dpi=150, metadata=metadata)
    return Picture(title, caption, f"data:image/svg+xml;base64,{base64.b64encode(content.getvalue()).decode()}")
