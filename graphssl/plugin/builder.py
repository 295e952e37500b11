"""The contract of a graph builder."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from graphssl._utils.arrays import is_dask_array
from graphssl.data.distances import refuse_pairwise
from graphssl.data.features import row_names
from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.neighbors import METRICS
from graphssl.plugin.lookup import PluginError, builders
from graphssl.plugin.nesting import HoldsPlugins
from graphssl.tasks import TaskName

if TYPE_CHECKING:
    import igraph


class Builder(HoldsPlugins, ABC):
    """The base class of graph builders, which join the rows of a data set into a graph.

    A subclass implements `connect`. Its `__init__` stores each parameter unchanged, as in scikit-learn.

    Attributes:
        uses_labels: Whether the graph may depend on the labels. If true, the graph is rebuilt whenever labels are
            held out. If false, it is built once, and `connect` is shown no labels.
        tasks: The kinds of label that `connect` can use: any of "classes", "numbers" and "tags". It is shown no
            others.
        needs_labels: Whether it is an error to build without labels.
        accepts_dask: Whether the features may be a Dask array. Set it if `connect` reads the features only through
            `samples.neighbors`.
        in_default_comparison: Whether `compare` tries the builder when no builders are named. Set it to false for a
            builder that is slow or suits only special data. It can still be named, and "all" includes it.

    Examples:
        >>> import graphssl
        >>> class Nearest(graphssl.Builder):
        ...     uses_labels = False
        ...
        ...     def connect(self, samples):
        ...         neighbors = samples.neighbors(1)
        ...         return graphssl.Graph.from_neighbors(neighbors, 1 / (1 + neighbors.distances))
        >>> Nearest().build([[0], [1], [5], [7]]).get_edgelist()
        [(0, 1), (2, 3)]
    """

    uses_labels: bool = True
    needs_labels: bool = False
    tasks: tuple[TaskName, ...] = ("classes",)
    _kind = builders.kind
    accepts_dask: bool = False
    in_default_comparison: bool = True

    @abstractmethod
    def connect(self, samples: Samples) -> "igraph.Graph | Graph":
        """Build the graph. A subclass implements this method, and callers use `build` or `run`.

        Args:
            samples: The rows to join, with their labels if `uses_labels` is true.

        Returns:
            An undirected graph with one vertex for each row, in order. It may be a `Graph`, an igraph graph, a
                networkx graph or a symmetric sparse matrix. Its edges should carry `weight` and `distance`.
        """

    @property
    def name(self) -> str:
        """The name under which the builder is registered, or else the name of its class."""
        return builders.name_of(self)

    @property
    def search_depth(self) -> int:
        """The most neighbours per row that `connect` asks for, so that one search can serve several builders."""
        return 0

    @property
    def search_metric(self) -> str:
        """The metric under which a classifier finds the neighbours of new rows.

        By default it is the builder's `metric` parameter, which may be "auto", or "euclidean" if there is none.
        """
        metric = getattr(self, "metric", None)
        return metric if metric in METRICS else "euclidean"

    def reads_labels(self, task: TaskName) -> bool:
        """Return whether the graph may depend on labels of this kind.

        Args:
            task: "classes", "numbers" or "tags".
        """
        return self.uses_labels and task in self.tasks

    def run(self, samples: Samples) -> Graph:
        """Call `connect` and check its result.

        Args:
            samples: The rows to join, and their labels.

        Raises:
            ValueError: The builder needs labels and got none, or it got a Dask array and does not accept one.
            PluginError: `connect` returned an invalid graph, or one with the wrong number of vertices.
        """
        if samples.task not in self.tasks:
            if self.needs_labels:
                raise ValueError(f"The builder {self.name!r} cannot learn from {samples.task}. Use 'knn'.")
            samples = samples.with_labels(samples.without_labels().codes, 0)
        if self.needs_labels and not len(samples.labeled):
            raise ValueError(f"The builder {self.name!r} is supervised and needs labels, but got none. Pass y.")
        if is_dask_array(samples.features) and not self.accepts_dask:
            raise ValueError(f"The builder {self.name!r} takes no Dask array. Use 'knn', or pass X.compute().")
        built = self.connect(samples if self.uses_labels else samples.without_labels())
        try:
            graph = Graph.from_any(built)
        except ValueError as error:
            raise PluginError(f"The builder {self.name!r} returned a bad graph. {error}") from error
        if graph.n_vertices != samples.n_rows:
            raise PluginError(
                f"The builder {self.name!r} returned a graph of the wrong size: "
                f"{graph.n_vertices} vertices for {samples.n_rows} rows."
            )
        return graph

    def build(self, X: Any, y: Any = None, *, unlabeled: Any = "auto", random_state: Any = 0) -> "igraph.Graph":
        """Check a user's features and labels, and build their graph.

        Args:
            X: The features: an array, a sparse matrix or a DataFrame of numbers. A DataFrame's index becomes the
                vertex attribute `name`, unless it is the default index.
            y: One label for each row, with None or NaN for an unlabelled row. Only supervised builders read it.
            unlabeled: Another value that marks an unlabelled row, as in `build_graph`.
            random_state: The seed of any random choice.

        Returns:
            An igraph graph with one vertex for each row, in order.
        """
        y, precomputed = y if self.uses_labels else None, self.search_metric == "precomputed"
        samples = Samples.from_data(X, y, unlabeled, random_state, precomputed=precomputed)
        if not precomputed:
            refuse_pairwise(samples.features)
        return self.export(self.run(samples), row_names(X))

    def export(self, graph: Graph, names: Any = None) -> "igraph.Graph":
        """Convert a graph to igraph, and record this builder in the graph attributes `builder` and `parameters`.

        Args:
            graph: A graph that this builder made.
            names: An array of row ids for the vertex attribute `name`, or None.
        """
        exported = graph.to_igraph()
        exported["builder"] = self.name
        exported["parameters"] = ", ".join(f"{key}={value!r}" for key, value in self.get_params(deep=False).items())
        if names is not None:
            exported.vs["name"] = names.tolist()
        return exported


def build_graph(
    X: Any,
    builder: str | Builder = "knn",
    y: Any = None,
    *,
    unlabeled: Any = "auto",
    random_state: Any = 0,
    **parameters: Any,
) -> "igraph.Graph":
    """Join the rows of X into a graph.

    Args:
        X: The features: an array, a sparse matrix or a DataFrame of numbers. A DataFrame's index becomes the vertex
            attribute `name`, unless it is the default index.
        builder: The name of a builder, or a `Builder` instance.
        y: One label for each row, with None or NaN for an unlabelled row. Supervised builders need it.
        unlabeled: Another value that marks an unlabelled row. "auto" takes -1 or -100 as that marker, unless the
            classes are -1 and +1. With None, only blanks are unlabelled.
        random_state: The seed of any random choice.
        **parameters: The builder's parameters.

    Returns:
        An igraph graph with one vertex for each row, in order. The built-in builders give its edges the attributes
            `weight` and `distance`.

    Examples:
        >>> import graphssl
        >>> graph = graphssl.build_graph([[0], [1], [5], [7]], "knn", n_neighbors=1)
        >>> graph.get_edgelist(), graph.es["distance"]
        ([(0, 1), (2, 3)], [1.0, 2.0])
    """
    return builders.make(builder, **parameters).build(X, y, unlabeled=unlabeled, random_state=random_state)
