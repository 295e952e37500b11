"""Errors with their intervals, and learning curves."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator, PercentFormatter

from graphssl.plots.measures import measure_of
from graphssl.plots.names import short_names
from graphssl.plots.style import GREY, axes_on, colors, exact, plain


def plot_errors(
    table: pd.DataFrame,
    n_scored: int,
    ax: Axes | Figure | None = None,
    *,
    guess_error: float | None = None,
    task: str = "classes",
) -> Axes:
    """Draw the errors of a comparison, each with its 95% interval. `Comparison.plot` calls this function.

    Args:
        table: A `Comparison.table`, or some of its rows. The columns `builder`, `solver`, `error` and `distinguishable`
            are used, and for numbers and tags also `error_se`. The first row is drawn at the top.
        n_scored: The number of rows on which the errors were measured, which sets the width of the intervals.
        ax: The axes to draw on, or a figure to add axes to. By default, a new pyplot figure is made.
        guess_error: The error of always guessing the commonest class, the median or the commonest tags. If given, it is
            drawn as a dashed line.
        task: What was predicted: "classes", "numbers" or "tags".

    Examples:
        >>> import pandas as pd
        >>> from matplotlib.figure import Figure
        >>> from graphssl.plots import plot_errors
        >>> table = pd.DataFrame(
        ...     {"builder": ["sknn", "knn"], "solver": "matern", "error": [0.1, 0.3], "distinguishable": [False, True]}
        ... )
        >>> ax = plot_errors(table, n_scored=200, ax=Figure())
        >>> [label.get_text() for label in ax.get_yticklabels()]
        ['sknn + matern', 'knn + matern']
    """
    measure, ax = measure_of(task), axes_on(ax, 8, 1.3 + 0.36 * len(table))
    error, places = table["error"].to_numpy(float), np.arange(len(table))
    standard_error = table.reindex(columns=["error_se"])["error_se"].to_numpy(float)
    low, high = measure.interval(error, standard_error, n_scored)
    ran, is_worse = ~np.isnan(error), table["distinguishable"].fillna(False).to_numpy(bool)
    for rows, color, label in [
        (ran & ~is_worse, colors(1)[0], "best, or not clearly worse"),
        (is_worse, GREY, "clearly worse"),
    ]:
        if rows.any():
            spans = np.abs([error[rows] - low[rows], high[rows] - error[rows]])
            ax.errorbar(error[rows], places[rows], xerr=spans, fmt="o", capsize=3, color=color, label=label)
    if guess_error is not None:
        ax.axvline(guess_error, color=GREY, linestyle="--", linewidth=1, label=f"guessing the {measure.guess}")
    for place in places[~ran]:
        ax.text(0.01, place, "failed", va="center", color=GREY, transform=ax.get_yaxis_transform())
    ax.set_yticks(places, _wrapped_names(table))
    ax.set(xlabel=measure.title, ylim=(len(table) - 0.5, -0.5), xlim=(0, None))
    ax.xaxis.set_major_formatter(PercentFormatter(1) if measure.is_share else FuncFormatter(exact))
    _tidy(ax, "x")
    if ran.any():
        ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, columnspacing=1, fontsize="small", frameon=False)
    return ax


def plot_learning_curves(curves: pd.DataFrame, ax: Axes | Figure | None = None, *, task: str = "classes") -> Axes:
    """Draw the error against the number of labels, with bands of one standard error.

    Args:
        curves: A `Comparison.curves`, or some of its rows. The columns `builder`, `solver`, `labels`, `error` and
            `error_se` are used.
        ax: The axes to draw on, or a figure to add axes to. By default, a new pyplot figure is made.
        task: What was predicted: "classes", "numbers" or "tags".

    Examples:
        >>> import pandas as pd
        >>> from matplotlib.figure import Figure
        >>> from graphssl.plots import plot_learning_curves
        >>> curves = pd.DataFrame(
        ...     {"builder": "knn", "solver": "matern", "labels": [10, 100], "error": [0.3, 0.1], "error_se": 0.02}
        ... )
        >>> plot_learning_curves(curves, ax=Figure()).get_xlabel()
        'Labels'
    """
    measure, ax = measure_of(task), axes_on(ax, 9, 4.5)
    pairs = [points for _, points in curves.groupby(["builder", "solver"], sort=False)]
    pairs = [points for points in pairs if points["error"].notna().any()]
    lines, names = [], _wrapped_names(pd.concat([curves[:0], *(points[:1] for points in pairs)]))
    for points, color in zip(pairs, colors(len(pairs)), strict=True):
        labels, error, spread = (points[name].to_numpy(float) for name in ("labels", "error", "error_se"))
        lines += ax.plot(labels, error, marker="o", markersize=4, color=color)
        ax.fill_between(labels, error - spread, error + spread, color=color, alpha=0.15, linewidth=0)
    counts = np.unique(curves["labels"])
    ax.set(xscale="log", xlabel="Labels", ylabel=measure.title, ylim=(0, None))
    ax.set_xticks(counts, [f"{count:,}" for count in counts])
    ax.xaxis.set_minor_locator(NullLocator())
    ax.yaxis.set_major_formatter(PercentFormatter(1) if measure.is_share else FuncFormatter(exact))
    _tidy(ax, "y")
    columns = 1 + len(lines) // 18
    ax.legend(lines, names, loc="center left", bbox_to_anchor=(1, 0.5), ncols=columns, frameon=False)
    return ax


def pair_names(rows: pd.DataFrame) -> list[str]:
    """The name of each row's candidate."""
    pairs = zip(rows["builder"], rows["solver"], strict=True)
    return short_names(" + ".join(filter(None, pair)) for pair in pairs)


def _wrapped_names(rows: pd.DataFrame) -> list[str]:
    return list(map(plain, pair_names(rows)))


def _tidy(ax: Axes, grid_axis: str) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(axis=grid_axis, color="#e6e9ec")  # type: ignore[arg-type]
    ax.set_axisbelow(True)
