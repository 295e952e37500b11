"""The table of candidates: which method is tried in which view of the features, with what prior weight, and when.

To add a method, add a row. A view that does not suit the data, such as "root" for three columns, is skipped.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from graphssl._utils.arrays import is_dask_array
from graphssl.auto.conditions import (
    SMALL_ROWS,
    Condition,
    Job,
    dense_signals,
    far_from_labels,
    few_classes,
    few_dimensions,
    few_labelled_nodes,
    few_labels,
    has_names,
    has_network,
    many_classes,
    many_dimensions,
    many_labelled_nodes,
    many_labels,
    moderate,
    no_names,
    no_network,
    no_table,
    not_tiny,
    scattered_labels,
    small,
    small_or_nameless,
    table,
    up_to,
    weighted,
)
from graphssl.auto.profile import Kind
from graphssl.auto.tag_names import TagNames
from graphssl.data.view import View
from graphssl.models.given_graph import GivenGraph
from graphssl.plugin.builder import Builder
from graphssl.plugin.lookup import Registry, builders, solvers
from graphssl.plugin.solver import Solver


class Use(NamedTuple):
    """A registered name, and the parameters that differ from its defaults."""

    name: str
    parameters: dict[str, Any]

    def make(self, registry: Registry) -> Any:
        return registry.load_built_in(self.name)(**self.parameters)


class Row(NamedTuple):
    """One candidate in each of the `views`, if every condition in `when` holds. A supervised solver has no builder.

    `prior` is the candidate's weight before any label is looked at, relative to the others'.
    """

    views: tuple[str, ...]
    builder: Use | None
    solver: Use
    prior: float
    when: tuple[Condition, ...] = ()


class Method(NamedTuple):
    """One row of the table in one view, ready to fit."""

    view: View
    builder: Builder | None
    solver: Solver
    prior: float


def use(name: str, **parameters: Any) -> Use:
    return Use(name, parameters)


def gaussian(sharpness: float, ridge: float, **parameters: Any) -> Use:
    return use("kernel_ridge", sharpness=sharpness, ridge=ridge, **parameters)


def linear(ridge: float) -> Use:
    return use("kernel_ridge", kernel="linear", ridge=ridge)


MAIN, OTHER, ROOT, RANKED, STANDARDISED = ("main",), ("other",), ("root",), ("ranked",), ("standardised",)
BASIC, WHITENED, SPHERED = ("main", "whitened"), ("whitened",), ("sphered",)
FLATTENED = ("flattened",)
FOR_SIGNALS = (*WHITENED, *ROOT, *FLATTENED, *SPHERED)
TEXT, IMAGE = ("text",), ("image",)
WHOLES, PARTS = (*TEXT, *IMAGE, "joined"), ("words", "sentence")

KNN_4, KNN_5, KNN_7, KNN_10, KNN_15, KNN_30 = (use("knn", n_neighbors=k) for k in (4, 5, 7, 10, 15, 30))
MATERN, LONG_MATERN, PATHS = use("matern"), use("matern", long_range=True), use("shortest_paths")
# FAR and NEAR are Gaussian processes with a long and a short range. On each graph FAR is listed first, because NEAR
# reuses its work. Likewise, within a view the graph with the most neighbours is first, so that one search serves all.
FAR, NEAR = use("gaussian_process", epsilon=0.005, power=1, tol=0.01), use("gaussian_process", tol=0.01)
# Texts and pictures are often ambiguous, so their labels count as noisy.
NOISY = use("gaussian_process", noise=0.3, tol=0.01)
SELF_TRAINING = use("self_training", graph_weight=1, cosine=True)
# A few classes may be no clusters, such as the sentiment of reviews. Further rounds would drift off to their topics.
ONE_ROUND = use("self_training", n_rounds=1, graph_weight=0, cosine=True)
RANDOM_TREES = use("forest", splits="random", columns="all")
FEW_RANDOM_TREES = use("forest", splits="random", n_trees=60)
SCALED = (*MAIN, *RANKED)
EDGES, NODE = ("no",), ("node",)
# These two stand for the user's network, as it is and with all weights equal.
NETWORK, UNWEIGHTED = use("network"), use("unweighted network")
# A few steps cross most networks, and many of their edges join two classes.
SHORT, POISSON = use("gaussian_process", epsilon=0.1, noise=1, tol=0.01), use("poisson", tol=1e-3)
SPREADING, TWO_STEPS = use("spreading", alpha=0.85, tol=1e-4), use("predict_propagate", restart=0, n_steps=2)
# Other candidates stay close to the labels, so this one may follow its own predictions further.
PROPAGATED = use("predict_propagate", anchor=0.3)

# fmt: off
BY_DISTANCE = (
    #   views         builder              solver           prior when
    Row(MAIN,         KNN_30,              NEAR,            1,    (up_to(20_000), few_dimensions)),
    Row(BASIC,        KNN_10,              NEAR,            1),
    Row(ROOT,         KNN_10,              FAR,             0.3,  (no_table, scattered_labels)),
    Row(ROOT,         KNN_10,              NEAR,            1,    (no_table,)),
    Row(OTHER,        KNN_10,              NEAR,            1,    (no_table, up_to(6000))),
    Row(FLATTENED,    KNN_10,              NEAR,            1,    (no_table, up_to(30_000))),
    Row(SPHERED,      KNN_10,              FAR,             0.3,  (no_table, up_to(14_000), scattered_labels)),
    Row(SPHERED,      KNN_10,              NEAR,            1,    (no_table, up_to(40_000))),
    Row(BASIC,        KNN_4,               NEAR,            1,    (no_table, up_to(5000))),
    Row(MAIN,         KNN_10,              LONG_MATERN,     1,    (few_labels, far_from_labels)),
    Row(BASIC,        KNN_5,               PATHS,           3,    (no_table, up_to(12_000), few_dimensions)),
    Row(BASIC,        KNN_5,               PATHS,           1,    (no_table, up_to(4000), many_dimensions)),
    Row(MAIN,         use("discriminant"), MATERN,          3,    (not_tiny, small, no_network)),
    Row(MAIN,         use("tangent"),      use("harmonic"), 1,    (not_tiny, up_to(200_000), few_dimensions)),
    Row(FOR_SIGNALS,  None,                gaussian(0.5, 0.03), 0.1, (no_table,)),
    Row((*FLATTENED, *SPHERED), None,      linear(0.02),    0.1,  (no_table,)),
    Row(("cosine",),  None,                linear(0.3),     0.1,  (no_table,)),
)
"""Methods that rely on the distances between rows. On a table, uninformative columns add noise to those."""

BY_COLUMN = (
    Row(RANKED,       None,                use("additive"),                 3),
    Row(RANKED,       None,                use("forest"),                   1),
    Row(RANKED,       None,                RANDOM_TREES,                    1),
    Row(RANKED,       None,                gaussian(0.5, 0.2, relevance=0.5), 1),
    Row(RANKED,       None,                linear(1),                       1.2),
    Row(STANDARDISED, None,                FEW_RANDOM_TREES,                0.3,  (dense_signals,)),
)
"""Methods that select the informative columns, or that are regularised enough to tolerate the others."""

BY_CONTENT = (
    Row(WHOLES,       KNN_15,              NOISY,                           6,    (few_labels,)),
    Row(WHOLES,       KNN_15,              MATERN,                          6,    (many_labels,)),
    Row(IMAGE,        KNN_7,               SELF_TRAINING,                   6),
    Row(TEXT,         KNN_7,               SELF_TRAINING,                   3,    (has_names,)),
    Row(TEXT,         KNN_7,               SELF_TRAINING,                   3,    (no_names, many_classes)),
    Row(TEXT,         KNN_7,               ONE_ROUND,                       4,    (few_classes, small_or_nameless)),
    Row(TEXT,         KNN_7,               ONE_ROUND,                       2,    (few_classes, has_names)),
    Row(WHOLES,       None,                gaussian(0.5, 0.1),              0.7),
)
"""Methods for the vectors of text and images. The rows with `has_names` get the class names as prototypes."""

BY_NETWORK = (
    Row(EDGES,        NETWORK,             SHORT,                           6,    (few_labelled_nodes,)),
    Row(EDGES,        NETWORK,             SPREADING,                       6,    (many_labelled_nodes, moderate)),
    Row(EDGES,        NETWORK,             POISSON,                         6),
    Row(EDGES,        UNWEIGHTED,          POISSON,                         3,    (weighted,)),
    Row(NODE,         NETWORK,             PROPAGATED,                      15),
    Row(NODE,         NETWORK,             TWO_STEPS,                       2),
    Row(NODE,         UNWEIGHTED,          PROPAGATED,                      3,    (weighted,)),
    Row(("smoothed",), None,               gaussian(0.5, 1.5),              15),
    Row(("degree", "position"), None,      gaussian(0.5, 1.5),              1),
    Row(("own", "combined"), None,         linear(0.3),                     4),
    Row(("side by side",), None,           use("forest", n_trees=60),       1),
    Row(("contrasted", "link", "directed"), None, linear(1),                1,    (moderate,)),
    Row(TEXT,         NETWORK,             SELF_TRAINING,                   3,    (has_network, has_names)),
)
"""Methods for the user's network, in the views of `node_views.py`."""

FOR_NUMBERS = (
    Row(MAIN,         KNN_10,              MATERN,                          1),
    Row(BASIC,        KNN_4,               MATERN,                          0.5,  (no_table, up_to(25_000))),
    Row(BASIC,        use("knn", n_neighbors=2), MATERN,                    0.5,  (no_table, small, many_dimensions)),
    Row(WHITENED,     KNN_10,              MATERN,                          0.3,  (no_table, up_to(40_000))),
    Row(SPHERED,      KNN_10,              MATERN,                          0.3,  (no_table, small)),
    Row(WHOLES,       KNN_15,              NOISY,                           1,    (few_labels,)),
    Row(RANKED,       None,                use("forest", columns="all", n_trees=80), 1),
    Row(RANKED,       None,                RANDOM_TREES,                    1),
    Row(STANDARDISED, None,                FEW_RANDOM_TREES,                0.3,  (dense_signals,)),
    Row(SCALED,       None,                linear(0.3),                     0.7),
    Row(SCALED,       None,                linear(0.01),                    0.5),
    Row(MAIN,         None,                gaussian(1, 0.01),               0.3),
    Row(RANKED,       None,                gaussian(0.1, 0.1, relevance=0.25), 1),
    Row(STANDARDISED, None,                gaussian(0.1, 0.03, relevance=0.5), 1, (table,)),
    Row(RANKED,       None,                gaussian(0.7, 0.2, relevance=0.5), 1),
    Row((*WHOLES, "sentence"), None,       gaussian(0.5, 0.3),              1),
)
NETWORK_FOR_NUMBERS = (
    Row(EDGES,        NETWORK,             SHORT,                           2,    (few_labelled_nodes,)),
    Row(EDGES,        NETWORK,             use("harmonic"),                 2,    (many_labelled_nodes,)),
    Row(("smoothed", "degree", "position"), None, gaussian(0.5, 0.3),       1),
    Row(("combined",), None,               linear(0.3),                     1),
    Row(("side by side",), None,           use("forest", n_trees=60),       1),
)
"""Methods for numbers. Their predictions are not rescaled, so they need other settings than those for classes."""

FOR_TAGS = (
    Row(MAIN,         KNN_10,              NEAR,                            1),
    Row((*WHITENED, *ROOT), KNN_10,        NEAR,                            1,    (no_table,)),
    Row(WHOLES,       KNN_15,              NOISY,                           0.5,  (few_labels,)),
    Row(WHOLES,       KNN_15,              MATERN,                          0.5,  (many_labels,)),
    Row(RANKED,       None,                RANDOM_TREES,                    1),
    Row(STANDARDISED, None,                FEW_RANDOM_TREES,                0.3,  (dense_signals,)),
    Row(SCALED,       None,                linear(0.3),                     0.7),
    Row(MAIN,         None,                gaussian(0.5, 0.1),              0.5),
    Row(RANKED,       None,                gaussian(0.5, 0.2, relevance=0.5), 1),
    Row(WHOLES,       None,                linear(0.3),                     1),
    Row(PARTS,        None,                gaussian(0.5, 0.1),              0.5),
)
"""Methods for tags. On a network they follow those for numbers."""
# fmt: on

_NAMES_PRIOR = 1.5


def choose_methods(job: Job) -> Iterator[Method]:
    """The methods that the table asks for, in its order."""
    if job.samples.task != "classes":
        own = FOR_NUMBERS if job.samples.task == "numbers" else FOR_TAGS
        yield from _methods(NETWORK_FOR_NUMBERS + own if has_network(job) else own, 1, job)
        for view in (view for key in (*TEXT, *PARTS) if has_names(job) for view in job.workspace.views.get(key, ())):
            yield Method(view, None, TagNames(view(job.names)), _NAMES_PRIOR)
        return
    if not job.samples.class_counts.all():
        # Only its name stands for a class without a label.
        yield from _methods([row for row in BY_CONTENT + BY_NETWORK if has_names in row.when], 1, job)
        return
    if has_network(job):
        # Most networks say much about their nodes, so their methods start far ahead of those for the features alone.
        yield from _methods(BY_NETWORK, 30, job)
        if not small(job):
            # The network is the only graph that is affordable, and BY_NETWORK has methods for the features alone.
            return
    yield from _methods(BY_DISTANCE, _weight_of_distances(job) if table(job) else 1, job)
    yield from _methods(BY_COLUMN, 0.2 if job.profile.kind is Kind.SHAPE else 1, job)
    yield from _methods(BY_CONTENT, 1, job)


def _weight_of_distances(job: Job) -> float:
    """On a table, methods that rely on distances start with a tenth of the weight.

    They get more if there are too few labels to show which columns matter, or so many rows that a graph is dense.
    """
    return min(1, 0.1 * max(1, job.samples.n_rows / SMALL_ROWS) + (6 / len(job.samples.labeled)) ** 2)


def _methods(rows: Sequence[Row], factor: float, job: Job) -> Iterator[Method]:
    is_dask = is_dask_array(job.samples.features)
    for row in rows:
        views = [view for key in row.views for view in job.workspace.views.get(key, ())]
        if views and all(condition(job) for condition in row.when):
            methods = (_method(row, view, factor, job) for view in views)
            yield from (each for each in methods if not (is_dask and each.builder and not each.builder.accepts_dask))


def _method(row: Row, view: View, factor: float, job: Job) -> Method:
    # With many labels, `matern` computes the same Gaussian process more cheaply.
    solver = (MATERN if row.solver == NEAR and not few_labels(job) else row.solver).make(solvers)
    if has_names in row.when:
        solver.set_params(prototypes=view(job.names))
    if job.workspace.network is not None and row.builder in (NETWORK, UNWEIGHTED):
        given = job.workspace.network.graph if row.builder == NETWORK else job.workspace.unweighted
        return Method(view, GivenGraph(given, row.builder.name), solver, factor * row.prior)
    return Method(view, row.builder and row.builder.make(builders), solver, factor * row.prior)
