"""What `compare` returns."""

import os
from dataclasses import dataclass
from typing import Any

import igraph
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline

from graphssl import plots
from graphssl._utils.atomic import replacing
from graphssl._utils.wording import counted
from graphssl.comparison import page
from graphssl.comparison.baselines import AUTOMATIC, NO_SOLVER, baseline_estimator, make_estimator
from graphssl.comparison.experiment import Experiment
from graphssl.comparison.network import NetworkRowClassifier, NetworkRowRegressor
from graphssl.comparison.report import Report
from graphssl.comparison.scoring import Mistakes, learning_curves, score_table
from graphssl.comparison.splits import Split
from graphssl.comparison.trials import Failure, predict_on
from graphssl.data.samples import Samples
from graphssl.encoding import TableEncoder
from graphssl.estimators.classifier import GraphClassifier
from graphssl.estimators.estimator import SemiSupervisedEstimator
from graphssl.estimators.homophily import describe_homophily
from graphssl.estimators.regressor import GraphRegressor
from graphssl.graph import Graph
from graphssl.models.coverage import coordinates
from graphssl.models.given_graph import NETWORK
from graphssl.plots.graphs import shared_points
from graphssl.plugin.lookup import PluginError

# More graphs than this are too small to read on a page, and each costs one more fit.
_MOST_GRAPHS = 4


@dataclass(frozen=True)
class Protocol:
    """The size of a comparison's data, and how the candidates were scored. `str` gives it in two sentences.

    Args:
        rows: The number of rows.
        columns: The number of features.
        classes: The number of classes or tags. It is 0 for numbers.
        labels: The number of given labels.
        scored_rows: The number of different rows on which the errors were measured.
        folds: The number of folds, or None if the candidates were scored against `truth`.
        repeats: How many times the labels were split into folds, or drawn for a learning curve.
        seed: The seed of all random choices.
        task: What was predicted: "classes", "numbers" or "tags".

    Examples:
        >>> import graphssl
        >>> X, y = [[0], [1], [2], [5], [6], [7]], ["a", "a", None, "b", "b", None]
        >>> print(graphssl.compare(X, y, "knn", "harmonic", n_folds=2, n_repeats=1).protocol)
        6 rows, 1 column, 4 labels of 2 classes. Scored by hiding each of 4 labels once, in 2 folds.
    """

    rows: int
    columns: int
    classes: int
    labels: int
    scored_rows: int
    folds: int | None
    repeats: int
    seed: int
    task: str = "classes"

    @classmethod
    def of(cls, samples: Samples, splits: list[Split], repeats: int, has_truth: bool) -> "Protocol":
        """Describe the comparison that `compare` is about to run.

        Args:
            samples: The rows and their given labels.
            splits: The splits into visible and hidden labels.
            repeats: The `n_repeats` of `compare`.
            has_truth: Whether the candidates are scored against the true labels.
        """
        hidden = [split.hidden for split in splits if split.label_count is None]
        return cls(
            rows=samples.n_rows,
            columns=0 if samples.features is None else samples.features.shape[1],
            classes=0 if samples.task == "numbers" else samples.n_classes,
            labels=len(samples.labeled),
            scored_rows=len(np.unique(np.concatenate(hidden))),
            folds=None if has_truth else len(hidden) // int(repeats),
            repeats=int(repeats),
            seed=samples.seed,
            task=samples.task,
        )

    def __str__(self) -> str:
        size = f"{self.rows:,} rows, {counted(self.columns, 'column')}"
        labels = {
            "classes": f"labels of {self.classes} classes",
            "numbers": "labels that are numbers",
            "tags": f"labels that use {counted(self.classes, 'tag')}",
        }
        data = f"{size}, {self.labels:,} {labels[self.task]}."
        if self.folds is None:
            return f"{data} Scored against the true {self.task} of {self.scored_rows:,} unlabelled rows."
        times = {1: "once", 2: "twice"}.get(self.repeats, f"{self.repeats} times")
        return f"{data} Scored by hiding each of {self.scored_rows:,} labels {times}, in {self.folds} folds."


class Comparison:
    """The result of `compare`. Printing it shows the ranking, a legend of its columns and a verdict.

    These are the columns of `table`. Shares are fractions, and a graph's statistics are means over the splits.

    | Column | Meaning |
    | --- | --- |
    | `builder`, `solver` | The candidate. Equal errors are ordered by the guess first, then by `balanced_error` |
    | `error`, `error_se` | The error, and its standard error over the rows. Repeats do not count as more rows |
    | `balanced_error` | The mean of the classes' errors, 1 − macro-F1 of tags, or NaN for numbers |
    | `difference`, `difference_se` | The error minus the best one, and its standard error, paired by row |
    | `p_value` | That of a sign-flip test against the best. For classes with `truth`, it is McNemar's exact test |
    | `distinguishable` | Whether it is below 0.05 over the number of pairs, or of candidates if one is the guess |
    | `seconds` | The time to build and solve once, without the shared neighbour search |
    | `edges`, `degree_spread` | The number of edges that have a weight, and the standard deviation of the degrees |
    | `components`, `unreached` | The number of connected components, and of rows in those without a label |
    | `judged_edges` | The edges between rows with known labels, unless the builder saw both labels |
    | `cross_class_weight` | Their weighted mean gap: in class, in number, or as the share of tags at only one end |
    | `failure`, `warning` | The message, or None |

    Attributes:
        table: A DataFrame with a row for each builder with each solver, the best first and failures last. The error is
            the fraction of wrong classes, the mean absolute error of numbers, or 1 − micro-F1 of tags. The baselines
            have an empty `solver`.
        task: What was predicted: "classes", "numbers" or "tags".
        curves: The learning curves, as a DataFrame with the columns `builder`, `solver`, `labels`, `error`, `error_se`
            and `failure`. It is None unless `label_counts` were given.
        guess_error: The error of always guessing the commonest class, the median or the commonest tags.
        protocol: The size of the data, and how the candidates were scored.
        class_counts: A dict from each class or tag to its number of given labels. For numbers it is empty.
        reused: The number of trials whose results came from the store.

    Examples:
        >>> import graphssl
        >>> X, y = [[0], [1], [2], [10], [11], [12]], ["a", "a", None, "b", "b", None]
        >>> comparison = graphssl.compare(X, y, graphssl.make_builder("knn", n_neighbors=2), "harmonic", n_repeats=1)
        >>> print(comparison.best["builder"], comparison.best["error"])
        knn(n_neighbors=2) 0.0
        >>> comparison.classifier().fit_predict(X, y).tolist()
        ['a', 'a', 'a', 'b', 'b', 'b']
    """

    def __init__(
        self, experiment: Experiment, protocol: Protocol, task: str, unlabeled: Any, encoder: TableEncoder | None
    ) -> None:
        """Only `compare` creates a `Comparison`.

        Args:
            experiment: The finished trials, with their builders, solvers and graphs.
            protocol: How the candidates were scored.
            task: The `task` parameter of the estimators. For classes it may be "auto".
            unlabeled: The `unlabeled` parameter of `compare`.
            encoder: An unfitted `TableEncoder`, if `X` needed one.
        """
        self.table, self.curves = score_table(experiment), learning_curves(experiment)
        self.guess_error = float(Mistakes.of(experiment.guesses(None)).error)
        self.protocol, self.reused = protocol, experiment.reused
        self._graphs = experiment.graphs
        self._content, self._labels = self._graphs.content, self._graphs.labels
        self.task, self.class_counts = self._labels.task.name, self._labels.task.counts(self._labels.known)
        self._builders = {builder.name: builder for builder in experiment.builders}
        self._solvers = {solver.name: solver.plugin for solver in experiment.solvers}
        self._task, self._unlabeled, self._encoder = task, unlabeled, encoder
        self._baselines = set(self.table["builder"]) - set(self._builders)

    def __repr__(self) -> str:
        remarks, network = [str(self.protocol)], self._content.network
        if network:
            remarks += network.notes
        if network and self.task == "classes":
            remarks.append(describe_homophily(network.graph, self._content.samples))
        return Report(self.table, self.guess_error, self._labels).as_text(remarks, self.curves)

    @property
    def best(self) -> pd.Series:
        """The first row of `table`. Reading it raises a `ValueError` if every candidate failed."""
        first = self.table.iloc[0]
        if pd.notna(first["failure"]):
            raise ValueError(f"Every candidate failed. {first['builder']}: {first['failure']}")
        return first

    def estimator(self, rank: int = 0) -> SemiSupervisedEstimator | Pipeline:
        """Make an unfitted estimator with the builder and the solver of one row of `table`.

        Args:
            rank: The position of the row in `table`. The default is the best row.

        Returns:
            A classifier, or for numbers a regressor. If `X` needed encoding, it is the end of a pipeline that starts
            with a `TableEncoder`. On text and images, the automatic estimator holds the encoder itself. So does every
            estimator if `compare` got a `graph`: fit it with the same `X`, `y`, `graph` and `ids`, whichever row it is.
        """
        row, network = self.table.iloc[rank] if rank else self.best, self._content.network
        settings = {"task": self._task, "unlabeled": self._unlabeled, "random_state": self.protocol.seed}
        if row["solver"] == NO_SOLVER:
            estimator = baseline_estimator(row["builder"], **settings)
            if row["builder"] == AUTOMATIC and (self._content.blocks or network):
                # A pipeline would hand on bare numbers, among which neither the vectors nor the ids are marked.
                return clone(estimator.set_params(encoder=self._encoder))
        else:
            builder, uses_edges = self._builders[row["builder"]].plugin, bool(network) and row["builder"] == NETWORK
            settings |= {"builder": "knn" if uses_edges else builder, "solver": self._solvers[row["solver"]]}
            if network:
                settings |= {"uses_edges": uses_edges, "encoder": self._encoder}
                estimator = make_estimator(NetworkRowClassifier, NetworkRowRegressor, **settings)
            else:
                estimator = make_estimator(GraphClassifier, GraphRegressor, **settings)
        return clone(estimator if network or self._encoder is None else make_pipeline(self._encoder, estimator))

    def classifier(self, rank: int = 0) -> SemiSupervisedEstimator | Pipeline:
        """Another name for `estimator`.

        Args:
            rank: The position of the row in `table`. The default is the best row.
        """
        return self.estimator(rank)

    def graph(self, builder: str | None = None) -> igraph.Graph:
        """Return the graph that a builder makes from all rows and all given labels.

        Args:
            builder: A name from the column `builder` of `table`. By default, that of the best row.

        Raises:
            ValueError: If no builder of that name was compared, or if it failed.
        """
        name = self.best["builder"] if builder is None else builder
        if name in self._baselines:
            names = {} if self._graphs.ids is None else {"name": self._graphs.ids}
            return self._baseline_graph(name)[0].replace(vertex_attributes=names).to_igraph()
        graph = self._full_graph(name)
        return self._builders[name].plugin.export(graph, self._graphs.ids)

    def plot(self, ax: Axes | Figure | None = None) -> Axes:
        """Draw the error of each row of `table`, with its 95% interval, and a line at `guess_error`.

        Args:
            ax: The axes to draw on, or a figure to add axes to. By default, a new pyplot figure is made.
        """
        return plots.plot_errors(
            self.table, self.protocol.scored_rows, ax, guess_error=self.guess_error, task=self.task
        )

    def plot_curves(self, ax: Axes | Figure | None = None) -> Axes:
        """Draw the learning curves: the error against the number of labels.

        Args:
            ax: The axes to draw on, or a figure to add axes to. By default, a new pyplot figure is made.

        Raises:
            ValueError: If `compare` was not given `label_counts`.
        """
        if self.curves is None:
            raise ValueError("There are no learning curves. Pass truth and label_counts to compare.")
        return plots.plot_learning_curves(self.curves, ax, task=self.task)

    def plot_graphs(self, builders: Any = None, *, projection: Any = "graph", figure: Figure | None = None) -> Figure:
        """Draw builders' graphs side by side, each coloured by the labels that its best solver predicts.

        Edges of the first graph that a later graph cuts or down-weights are marked.

        Args:
            builders: A name, or a list of names, from the column `builder` of `table`. By default, the first builder
                that was given to `compare`, and then up to three others, the best first.
            projection: Where to place the rows: "graph" lays out at most 1,000 of them by each graph's own edges.
                Otherwise "pca", "tsne", or your own coordinates of shape (rows, 2).
            figure: The figure to draw on. By default, a new pyplot figure is made.
        """
        if builders is None:
            builders = self._builders_to_draw()
        graphs, labels = {}, {}
        for name in [builders] if isinstance(builders, str) else builders:
            graphs[name], labels[name] = self._labeled_graph(name)
        given, features = self._labels.cells(), self._features_to_project()
        return plots.plot_graphs(
            graphs, features, labels, given=given, projection=projection, task=self.task, unlabeled=None, figure=figure
        )

    def to_html(self, path: str | os.PathLike[str] | None = None, *, projection: Any = "graph") -> str:
        """Make a self-contained HTML page with the table and the plots.

        Args:
            path: A file to write the page to. By default, nothing is written.
            projection: Where to place the rows: "graph" lays out at most 1,000 of them by each graph's own edges.
                Otherwise "pca", "tsne", or your own coordinates of shape (rows, 2).

        Returns:
            The text of the page.
        """
        maps = None
        if self.table["failure"].isna().any():
            names, points = self._builders_to_draw(), shared_points(self._features_to_project(), projection)
            maps = page.draw_graphs(names, len(self._best_solvers()), self._labeled_graph, self._labels, points)
        html = page.as_html(self, self._labels, maps)
        if path is not None:
            with replacing(path) as temporary:
                temporary.write_text(html, encoding="utf-8", errors="backslashreplace")
        return html

    def _best_solvers(self) -> dict[str, str]:
        """The best solver of each builder that worked, in the order of `table`."""
        has_worked = self.table["failure"].isna() & (self.table["solver"] != NO_SOLVER)
        return dict(self.table[has_worked].drop_duplicates("builder")[["builder", "solver"]].to_numpy())

    def _builders_to_draw(self) -> list[str]:
        ranked = list(self._best_solvers())
        first = next((name for name in self._builders if name in ranked), self.best["builder"])
        return [first, *(name for name in ranked if name != first)][:_MOST_GRAPHS]

    def _features_to_project(self) -> Any:
        features, network = self._content.samples.features, self._content.network
        return coordinates(network.graph, self.protocol.seed) if features is None and network else features

    def _labeled_graph(self, name: str) -> tuple[Graph, np.ndarray]:
        """Return a builder's graph, and the labels that its best solver predicts, or else the given ones."""
        labels = self._labels
        if name in self._baselines:
            graph, predicted = self._baseline_graph(name)
            return graph, labels.task.cells(predicted)
        graph, solver = self._full_graph(name), self._best_solvers().get(name)
        if solver is None:
            return graph, labels.cells()
        predicted = predict_on(graph, self._builders[name].plugin, self._solvers[solver], self._content, labels)
        return graph, labels.task.cells(predicted)

    def _baseline_graph(self, name: str) -> tuple[Graph, np.ndarray]:
        estimator = baseline_estimator(name, self.task, unlabeled=None, random_state=self.protocol.seed)
        predicted = self._content.fit_predict(estimator, self._labels, shares_work=False)
        return Graph.from_any(estimator.graph_), predicted

    def _full_graph(self, name: str) -> Graph:
        if name not in self._builders:
            raise ValueError(f"No builder named {name!r} was compared. Those were: {', '.join(self._builders)}.")
        built = self._graphs.get(self._builders[name])
        if isinstance(built, Failure):
            raise PluginError(f"There is no graph of {name}. {built.reason}")
        return built.graph
