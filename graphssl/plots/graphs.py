"""Graphs drawn on a projection of their rows."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from graphssl._utils.parameters import check_choice
from graphssl.data.features import check_features
from graphssl.graph import Graph
from graphssl.plots.layout import MOST_EDGES, lay_out, sample_rows
from graphssl.plots.names import short_names
from graphssl.plots.palettes import Palette
from graphssl.plots.projection import project
from graphssl.plots.style import GREY, axes_on, plain, sized_figure

MAX_DRAWN = 100_000
"""Past this many points or edges, a random share is drawn."""
_MOST_SIDE_BY_SIDE = 3
_NEGLIGIBLE = 1e-3
_EDGE_COLORS = {"edge": GREY, "down-weighted": "#8b1a89", "cut": "#e5322d"}


def plot_graph(
    graph: Any,
    X: Any,
    labels: Any = None,
    *,
    given: Any = None,
    reference: Any = None,
    projection: Any = "pca",
    task: str = "classes",
    unlabeled: Any = "auto",
    ax: Axes | None = None,
) -> Axes:
    """Draw a graph in two dimensions, with its rows coloured by label.

    Of more than 100,000 points or edges, a random sample is drawn.

    Args:
        graph: An igraph graph, or anything else that `Graph.from_any` takes.
        X: The features. If there are only two columns, they are the coordinates.
        labels: The label that colours each row. Unlabelled rows are grey.
        given: The labels that were known beforehand, with blanks for the other rows. These rows are drawn large. By
            default this is `labels`, if most rows are unlabelled there.
        reference: Another graph of the same rows. Its edges are marked as cut if `graph` lacks them, and as
            down-weighted if they have under a tenth of their weight in `graph`, relative to each graph's mean weight.
        projection: Where to place the rows: "pca", "tsne", or your own coordinates of shape (rows, 2). With "graph",
            at most 1,000 rows are laid out by the graph's edges, and `X` may be None.
        task: What the labels are: "classes", "numbers" or "tags". Numbers get a colour bar. The eight commonest tags
            get colours, and a row that has several of them takes that of the rarest.
        unlabeled: The value that marks an unlabelled row in `labels` and `given`, as in `GraphClassifier`. Among
            numbers, only NaN and None do.
        ax: The axes to draw on. By default, a new pyplot figure is made.

    Examples:
        >>> from matplotlib.figure import Figure
        >>> import graphssl
        >>> X, y = [[0, 0], [0, 1], [5, 0], [5, 1]], ["a", "a", "b", "b"]
        >>> graph = graphssl.build_graph(X, n_neighbors=1)
        >>> graphssl.plots.plot_graph(graph, X, y, ax=Figure().add_subplot()).get_xlabel()
        '2 edges'
    """
    graph, points = Graph.from_any(graph), shared_points(X, projection)
    palette = Palette.of(task, [labels, given], unlabeled)
    ax = axes_on(ax, 7.5, 5.5)
    kinds = _draw(ax, graph, reference, points, palette, labels, given)
    palette.add_scale([ax])
    ax.legend(*_legend(palette, kinds), loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return ax


def plot_graphs(
    graphs: Mapping[str, Any],
    X: Any,
    labels: Any = None,
    *,
    given: Any = None,
    projection: Any = "pca",
    task: str = "classes",
    unlabeled: Any = "auto",
    figure: Figure | None = None,
) -> Figure:
    """Draw graphs of the same rows side by side, and mark the edges of the first that each other cuts or down-weights.

    Args:
        graphs: A mapping from titles to graphs.
        X: The features. If there are only two columns, they are the coordinates.
        labels: The label that colours each row: one array for all graphs, or a mapping from the titles to arrays.
        given: The labels that were known beforehand, as in `plot_graph`.
        projection: Where to place the rows, as in `plot_graph`. With "graph", each graph has its own layout.
        task: What the labels are: "classes", "numbers" or "tags", as in `plot_graph`.
        unlabeled: The value that marks an unlabelled row in `labels` and `given`, as in `plot_graph`.
        figure: The figure to draw on. By default, a new pyplot figure is made.

    Examples:
        >>> from matplotlib.figure import Figure
        >>> import graphssl
        >>> X, y = [[0, 0], [0, 1], [5, 0], [5, 1]], ["a", "a", "b", "b"]
        >>> graphs = {f"k = {k}": graphssl.build_graph(X, n_neighbors=k) for k in (2, 1)}
        >>> figure = graphssl.plots.plot_graphs(graphs, X, y, figure=Figure(layout="constrained"))
        >>> [ax.get_xlabel() for ax in figure.axes]
        ['4 edges', '2 edges, 2 cut']
    """
    if not isinstance(graphs, Mapping) or not graphs:
        raise ValueError("graphs maps each title to a graph, as in {'kNN': first, 'Sk-NN': second}.")
    labels_of = labels if isinstance(labels, Mapping) else dict.fromkeys(graphs, labels)
    palette, points = Palette.of(task, [*labels_of.values(), given], unlabeled), shared_points(X, projection)
    n_rows = math.ceil(len(graphs) / _MOST_SIDE_BY_SIDE)
    n_columns = math.ceil(len(graphs) / n_rows)
    figure = sized_figure(figure, 1.6 + 4.8 * n_columns, 5 * n_rows)
    first, kinds = None, set()
    titles = dict(zip(graphs, short_names(graphs), strict=True))
    for place, (title, each) in enumerate(graphs.items(), start=1):
        ax, graph = figure.add_subplot(n_rows, n_columns, place), Graph.from_any(each)
        kinds |= _draw(ax, graph, first, points, palette, labels_of[title], given)
        ax.set_title(plain(titles[title]))
        first = first or graph
    palette.add_scale(figure.axes[-len(graphs) :])
    figure.legend(*_legend(palette, kinds), loc="outside right center", fontsize="small", frameon=False)
    return figure


def shared_points(X: Any, projection: Any) -> np.ndarray | None:
    """The rows' coordinates, or None if each graph lays them out."""
    if isinstance(projection, str):
        check_choice("projection", projection, ("graph", "pca", "tsne"))
        if projection == "graph":
            return project(X) if X is not None and check_features(X).shape[1] == 2 else None
    return project(X, projection)


def classify_edges(graph: Graph, reference: Graph | None = None) -> dict[str, np.ndarray]:
    """Sort the edges into ordinary, down-weighted and cut ones. Each group is an array of vertex pairs.

    Weights are divided by their graph's mean, since builders differ in scale. An edge is cut if its weight is zero, or
    if only the reference has it. It is down-weighted if it has under a tenth of its weight in the reference. An edge
    that the reference lacks is down-weighted if it has under a thousandth of the mean weight.
    """
    ends, weight = np.column_stack([graph.source, graph.target]), _relative_weight(graph)
    if reference is None:
        is_weak, missing = weight < _NEGLIGIBLE, ends[:0]
    else:
        if reference.n_vertices != graph.n_vertices:
            raise ValueError(f"The graphs have {reference.n_vertices} and {graph.n_vertices} vertices.")
        place = _edge_index(reference).get_indexer(_edge_index(graph))
        is_weak = weight < np.append(0.1 * _relative_weight(reference), _NEGLIGIBLE)[place]
        is_missing = np.append(reference.weight > 0, False)
        is_missing[place] = False
        missing = np.column_stack([reference.source, reference.target])[is_missing[:-1]]
    return {
        "edge": ends[(weight > 0) & ~is_weak],
        "down-weighted": ends[(weight > 0) & is_weak],
        "cut": np.vstack([ends[weight == 0], missing]),
    }


def _relative_weight(graph: Graph) -> np.ndarray:
    return graph.weight / (graph.weight.mean() if graph.weight.any() else 1)


def _edge_index(graph: Graph) -> pd.Index:
    return pd.Index(graph.source.astype(np.int64) * graph.n_vertices + graph.target)


def _legend(palette: Palette, edge_kinds: set[str]) -> tuple[list[Line2D], list[str]]:
    named, kinds = palette.legend(), [kind for kind in _EDGE_COLORS if kind in edge_kinds or kind == "edge"]
    handles = [Line2D([], [], marker="o", linestyle="", color=color) for color, _ in named]
    handles += [Line2D([], [], color=_EDGE_COLORS[kind]) for kind in kinds]
    return handles, [plain(name, 24) for _, name in named] + kinds


def _draw(
    ax: Axes, graph: Graph, reference: Any, points: np.ndarray | None, palette: Palette, labels: Any, given: Any
) -> set[str]:
    """Draw one panel, and return the kinds of edge in it."""
    n_rows = graph.n_vertices
    if points is not None and len(points) != n_rows:
        raise ValueError(f"The graph has {n_rows} vertices but there are coordinates for {len(points)} rows.")
    (rgba, is_labeled), (given_rgba, is_given) = palette.paint(labels, n_rows), palette.paint(given, n_rows)
    if given is None and is_labeled.mean() < 0.5:
        given_rgba, is_given = rgba, is_labeled
    edges = classify_edges(graph, None if reference is None else Graph.from_any(reference))

    rng = np.random.default_rng(0)
    rows, most_edges = np.arange(n_rows), MAX_DRAWN
    if points is None:
        rows, most_edges = sample_rows(rows, [np.flatnonzero(is_given)]), MOST_EDGES
        points = np.zeros((n_rows, 2))
        points[rows] = lay_out(graph, rows)
    placed = {kind: ends[np.isin(ends, rows).all(axis=1)] for kind, ends in edges.items()}
    n_edges, n_placed = (max(1, sum(map(len, each.values()))) for each in (edges, placed))
    share, alpha = min(1, most_edges / n_placed), float(np.clip(np.sqrt(2000 / n_edges), 0.2, 0.7))
    for kind, ends in placed.items():
        lines = LineCollection(list(points[ends[rng.random(len(ends)) < share]]), label=kind, rasterized=True)
        lines.set(color=_EDGE_COLORS[kind], linewidth=0.5, alpha=alpha + 0.15 * (kind != "edge"), zorder=1)
        ax.add_collection(lines)
    given_rows = rows[is_given[rows]]
    rows, size = rng.permutation(rows)[:MAX_DRAWN], float(np.clip(20_000 / len(rows), 1, 25))
    ax.scatter(
        points[rows, 0],
        points[rows, 1],
        s=size,
        c=rgba[rows],
        linewidths=0,
        zorder=3,
        rasterized=True,
    )
    rows = rng.permutation(given_rows)[:MAX_DRAWN]
    size = max(2 * size, float(np.clip(3000 / max(1, len(rows)), 6, 45)))
    outline = {"edgecolors": "black", "linewidths": 0.6, "zorder": 4, "rasterized": True}
    ax.scatter(points[rows, 0], points[rows, 1], s=size, c=given_rgba[rows], **outline)  # type: ignore[arg-type]

    counts = [f"{len(edges['edge']) + len(edges['down-weighted']):,} edges"]
    counts += [f"{len(edges[kind]):,} {kind}" for kind in ("down-weighted", "cut") if len(edges[kind])]
    share *= n_placed / n_edges
    ax.set_xlabel(", ".join(counts) + (f" ({100 * share:.2g}% drawn)" if share < 1 else ""), color="#57606a")
    ax.set(xticks=[], yticks=[])
    ax.set_aspect("equal", adjustable="datalim")
    ax.spines[:].set_visible(False)
    return {kind for kind, ends in edges.items() if len(ends)}
