"""A comparison as one HTML page. Places in its charts run from 0 to 1."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.colors import to_hex
from matplotlib.ticker import EngFormatter, MaxNLocator

from graphssl._utils.wording import counted
from graphssl.comparison.report import Report
from graphssl.graph import Graph
from graphssl.plots.errors import pair_names
from graphssl.plots.layout import in_unit_square, lay_out, sample_rows
from graphssl.plots.measures import Measure
from graphssl.plots.names import short_names
from graphssl.plots.pages import Dot, RowMap, percent, render
from graphssl.plots.palettes import Palette
from graphssl.plots.style import colors
from graphssl.plugin.lookup import PluginError
from graphssl.tasks import Labels

Line = list[tuple[float, float]]


class Ranked(NamedTuple):
    """A candidate in the ranking. `places` are those of its interval's start, its error and its interval's end."""

    name: str
    error: str
    standing: str
    tone: str
    interval: str = ""
    places: tuple[float, ...] = ()


class Curve(NamedTuple):
    name: str
    color: str
    points: Line
    band: Line


class Panel(NamedTuple):
    name: str
    caption: str
    map: RowMap | None = None


def as_html(comparison: Any, labels: Labels, maps: dict[str, Any] | None) -> str:
    """The page of a `Comparison`. `maps` come from `draw_graphs`, and are None if every candidate failed."""
    report = Report(comparison.table, comparison.guess_error, labels, is_page=True)
    ranking, guess_place = _ranking(report, comparison.protocol.scored_rows)
    return render(
        "graphssl.comparison",
        "comparison.html",
        title="Graph comparison",
        comparison=comparison,
        report=report,
        measure=report.measure,
        ranking=ranking,
        guess_place=guess_place,
        curves=None if comparison.curves is None else _curves(comparison.curves, report.measure),
        maps=maps,
        labels=labels.task.describe(labels.known),
    )


def draw_graphs(
    names: list[str],
    n_graphs: int,
    labelled_graph: Callable[[str], tuple[Graph, np.ndarray]],
    labels: Labels,
    points: np.ndarray | None,
) -> dict[str, Any]:
    """A map of the same rows for each of these builders: at the `points`, or else laid out by the builder's graph."""
    found, panels = {}, []
    for name, title in zip(names, short_names(names), strict=True):
        try:
            found[title] = labelled_graph(name)
        except PluginError as error:
            panels.append(Panel(title, str(error)))
    n_rows, first = len(labels.codes), next(iter(found), "")
    if points is not None and len(points) != n_rows:
        raise ValueError(f"The graph has {n_rows} vertices but there are coordinates for {len(points)} rows.")
    palette = Palette.of(labels.task.name, [labels.cells(), *(predicted for _, predicted in found.values())], None)
    rows = sample_rows(np.arange(n_rows), [np.flatnonzero(labels.is_known)])
    kinds = np.where(labels.is_known[rows], "given", "")
    for title, (graph, predicted) in found.items():
        dots = list(map(Dot, map(to_hex, palette.paint(predicted, n_rows)[0][rows]), kinds))
        places = lay_out(graph, rows) if points is None else in_unit_square(points[rows])
        caption = f"{counted(int(np.count_nonzero(graph.weight)), 'edge')}."
        if title != first:
            reference = found[first][0].adjacency
            kept = reference.multiply(graph.adjacency > 0).count_nonzero() / max(1, reference.count_nonzero())
            caption += f" It has {percent(kept)} of the edges of {first}."
        panels.append(Panel(title, caption, RowMap.of(graph, rows, places, dots)))
    sentences = [
        "Each map is laid out by its own graph's edges, and not by the predictions." if points is None else "",
        "Outlined rows have a label, and the others have the colour of their prediction.",
        labels.task.wording.colors,
        f"The same {len(rows):,} of the {n_rows:,} rows are drawn in each." if len(rows) < n_rows else "",
    ]
    if n_graphs > len(names):
        sentences.append(
            f"Of the {n_graphs} graphs, the first builder's and the best {len(names) - 1} of the others are drawn."
        )
    return {
        "panels": panels,
        "caption": " ".join(filter(None, sentences)),
        "legend": [(to_hex(color), name) for color, name in palette.legend()],
        "scale": palette.scale(),
    }


def _ranking(report: Report, n_scored: int) -> tuple[list[Ranked], float]:
    """The rows of the ranking, and the place of the guess's error."""
    table, measure = report.table, report.measure
    errors, is_lowest = table["error"].to_numpy(float), report.is_lowest
    lows, highs = measure.interval(errors, table["error_se"].to_numpy(float), n_scored)
    lows, highs = np.fmin(lows, errors), np.fmax(highs, errors)
    end = np.nanmax([*highs, report.guess_error]) or 1
    rows = []
    for at, name in enumerate(pair_names(table)):
        if np.isnan(errors[at]):
            rows.append(Ranked(name, "-", "failed", "bad"))
            continue
        if is_lowest[at]:
            standing = "best" if is_lowest.sum() == 1 else "tied for best", "good"
        elif table["distinguishable"].iloc[at]:
            standing = "clearly worse", "grey"
        else:
            standing = "not clearly worse", "accent"
        interval = f"{measure.write(lows[at])} to {measure.write(highs[at])}"
        places = lows[at] / end, errors[at] / end, highs[at] / end
        rows.append(Ranked(name, measure.write(errors[at]), *standing, interval, places))
    return rows, report.guess_error / end


def _curves(curves: pd.DataFrame, measure: Measure) -> dict[str, Any] | None:
    curves = curves.dropna(subset="error").fillna({"error_se": 0})
    if curves.empty:
        return None
    counts = np.unique(curves["labels"])
    across = dict(zip(counts, in_unit_square(np.log(counts)[:, None])[:, 0], strict=True))
    levels = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, (curves["error"] + curves["error_se"]).max() or 1)
    groups = [points for _, points in curves.groupby(["builder", "solver"], sort=False)]
    names, lines = pair_names(curves.drop_duplicates(["builder", "solver"])), []

    def line(points: pd.DataFrame, sign: int) -> Line:
        heights = (points["error"] + sign * points["error_se"]).clip(lower=0) / levels[-1]
        return list(zip(points["labels"].map(across), heights, strict=True))

    for name, color, points in zip(names, colors(len(groups)), groups, strict=True):
        lines.append(Curve(name, to_hex(color), line(points, 0), line(points, 1) + line(points, -1)[::-1]))
    write = (lambda level: f"{100 * level:.3g}%") if measure.is_share else EngFormatter(sep="")
    return {
        "across": [(place, f"{count:,}") for count, place in across.items()],
        "up": [(level / levels[-1], write(level)) for level in levels],
        "lines": lines,
        "legend": [(curve.color, curve.name) for curve in lines],
    }
