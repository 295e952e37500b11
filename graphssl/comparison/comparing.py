"""The function `compare`."""

import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import asdict
from typing import Any

import numpy as np

from graphssl import progress as progress_bars
from graphssl._utils.parameters import check_integer
from graphssl.comparison.baselines import AUTOMATIC, baseline_estimator, row_name
from graphssl.comparison.contenders import Contender, choose_builders, choose_solvers
from graphssl.comparison.content import Content
from graphssl.comparison.experiment import Experiment
from graphssl.comparison.graphs import FullGraphs
from graphssl.comparison.reading import read_features, read_given, read_truth, truth_by_node
from graphssl.comparison.result import Comparison, Protocol
from graphssl.comparison.splits import curve_splits, fold_splits, truth_split
from graphssl.data.features import require_same_order, row_names
from graphssl.data.samples import as_seed, samples_of
from graphssl.encoding import TableEncoder
from graphssl.estimators.nodes import match_nodes
from graphssl.io.store import GraphStore
from graphssl.io.store.comparisons import ComparisonStore
from graphssl.io.store.keys import network_key
from graphssl.io.store.ladybug_loader import load_ladybug
from graphssl.tasks import recognise


def compare(
    X: Any,
    y: Any,
    builders: Any = None,
    solvers: Any = None,
    truth: Any = None,
    store: GraphStore | str | os.PathLike[str] | None = None,
    n_jobs: int | None = None,
    *,
    task: str = "auto",
    graph: Any = None,
    encoder: TableEncoder | None = None,
    n_folds: int = 5,
    n_repeats: int | None = None,
    label_counts: Sequence[int] = (),
    client: Any = None,
    ids: Any = None,
    data_digest: str | None = None,
    unlabeled: Any = "auto",
    random_state: Any = 0,
    progress: bool | None = None,
) -> Comparison:
    """Test every builder with every solver on the same held-out labels, and rank them.

    The error is the share of wrong classes, the mean absolute error of numbers, or 1 − micro-F1 of tags.
    A builder or solver that raises an error gets a row with the reason, and the comparison goes on.

    Args:
        X: The features, as an array, a DataFrame or a sparse matrix. Numbers are not scaled. A table with categories,
            dates, text or missing values goes through `TableEncoder` first, and so does a list of sentences. With
            `graph` it may be None.
        y: A label or a blank for each row: classes, numbers, or tags in any form that the classifiers take. With
            `graph`, it and `truth` may also map the nodes' ids to labels.
        builders: A name, an instance, a list of those, or a mapping from display names to those. "all" names every
            installed builder that handles the task. By default, those whose `in_default_comparison` is true are
            compared, along with two baselines: the automatic estimator, and always guessing the commonest class, the
            median or the commonest tags.
        solvers: The solvers, in any of the same forms. The default is "matern". On a network without features,
            "gaussian_process" and "harmonic" are compared with it, and for classes also "spreading" and "poisson".
        truth: The true label of each row, if it is known. The rows that `y` leaves unlabelled are then scored against
            it. Without it, the labels of `y` are held out in repeated folds, which are stratified for classes.
        store: A `GraphStore`, or the path of one, that keeps the graphs and the result of every trial. The same call
            then resumes where it stopped, and repeats no work.
        n_jobs: The number of joblib workers. The default is one, and -1 means one for each core.
        task: "classes", "numbers", "tags", or "auto" to tell them apart by `y`. Fractions are numbers, and tags are
            recognised as the classifiers do. Whole numbers that may be either classes or amounts are an error.
        graph: Your own network, in any form that a classifier's `fit` takes. It is compared under the name "network",
            beside the builders if there are features. The automatic estimator gets it too.
        encoder: The `TableEncoder` for `X`, such as `TableEncoder(images=["photo"])`. A row whose picture cannot be
            read counts as unlabelled, and is not scored.
        n_folds: The number of folds, if `truth` is not given.
        n_repeats: How many times the labels are shuffled and split into folds. It is also the number of random draws at
            each point of a learning curve. The default is 3, or 1 if neither `builders` nor `truth` is given.
        label_counts: Total numbers of labels at which to measure learning curves. The labels are drawn from `truth`,
            which is then required.
        client: A `distributed.Client`, or the address of a scheduler, to run the trials on a Dask cluster.
        ids: The rows' ids, for the graphs and the store. By default, a DataFrame's index. With `graph`, they match
            the rows with the nodes as in a classifier's `fit`, and may be the name of a column.
        data_digest: A key that identifies these rows in the store, so that differently scaled features of the same rows
            share one sample table. By default, a hash of `X`. Stored work is reused only for the same `X`, whatever
            this key is.
        unlabeled: The value in `y` that marks an unlabelled row, besides None, NaN and empty text, which always do.
            With "auto" it is -1 or -100, unless the classes are -1 and +1. With None there is no such value. Among
            numbers there is none.
        random_state: The seed of all random choices: an integer, a numpy generator, or None for a new seed each time.
        progress: Whether to draw a progress bar. By default, one is drawn in a terminal or a notebook.

    Returns:
        The ranking, with methods that draw it and that make the best estimator.

    Examples:
        >>> import graphssl
        >>> X, truth = graphssl.datasets.make_two_planes(100)
        >>> y = graphssl.datasets.hide_labels(truth, 20)
        >>> comparison = graphssl.compare(X, y, "knn", ["harmonic", "spreading"], n_repeats=1)
        >>> sorted(comparison.table["solver"])
        ['harmonic', 'spreading']
    """
    if store is not None:
        load_ladybug()  # Fails before any work is done.
    require_same_order(X, y=y, truth=truth, ids=ids)
    y, found = recognise(y, task, unlabeled)
    network = None
    if graph is not None:
        network, features, y = match_nodes(graph, X, y, ids, unlabeled)
        if truth is not None:
            truth = truth_by_node(network, graph, X, truth, ids, found, unlabeled)
        # The command line has matched the rows already, and gives their ids beside the network.
        X, ids = features, ids if graph is network else network.nodes
    elif X is None:
        raise ValueError("X is None, but there is no graph. Pass your network as graph=.")
    encoded, encoder = read_features(X, encoder, network is not None)
    has_features = encoded.features is not None
    unreadable = [cell.row for cell in encoded.unreadable]
    labels = read_given(y, found, unreadable)
    samples = samples_of(encoded.features, labels, as_seed(random_state))

    builder_list = choose_builders(builders, found.name, network, has_features)
    solver_list = choose_solvers(solvers, found.name, has_features)
    if n_repeats is None:
        # The automatic estimator and the builders that read labels cross-validate again inside every fold. Fewer of
        # those inner folds would be as quick, but would handicap just these candidates where a class is rare.
        n_repeats = 1 if builders is None and truth is None else 3
    check_integer("n_repeats", n_repeats)
    names = row_names(X) if ids is None else np.fromiter(ids, dtype=object)
    if names is not None and len(names) != samples.n_rows:
        raise ValueError(f"ids has {len(names)} entries but X has {samples.n_rows} rows.")

    if truth is not None:
        true_labels = read_truth(truth, labels).hide(unreadable)
        splits = [truth_split(labels, true_labels), *curve_splits(true_labels, label_counts, n_repeats, samples.seed)]
    elif len(label_counts):
        raise ValueError("Learning curves draw their labels from `truth`. Pass it, or drop label_counts.")
    else:
        splits = fold_splits(labels, n_folds, n_repeats, samples.seed)
    protocol = Protocol.of(samples, splits, n_repeats, has_truth=truth is not None)

    cache = None
    if store is not None:
        opened = store if isinstance(store, GraphStore) else GraphStore(store)
        features = samples.features if has_features else np.empty((samples.n_rows, 0))
        cache = ComparisonStore(opened, features, labels.cells(), names, data_digest, task=found.name)
    content = Content.of(samples, encoded, splits[0].labels.task.names.tolist(), network)
    automatic = None
    if builders is None:
        estimator = baseline_estimator(AUTOMATIC, found.name, unlabeled=None, random_state=samples.seed)
        automatic = Contender(AUTOMATIC, estimator, data_key=network_key(network) if network else None)
    experiment = Experiment(FullGraphs(content, labels, names, cache), builder_list, solver_list, splits, automatic)
    if progress is None and ("ipykernel" in sys.modules or (sys.stderr and sys.stderr.isatty())):
        progress = True
    with nullcontext() if progress is None else progress_bars.shown(progress):
        experiment.run(n_jobs, client)

    # For classes the estimators keep the user's own setting, which is their default too.
    comparison = Comparison(experiment, protocol, task if found.name == "classes" else found.name, unlabeled, encoder)
    if cache:
        cache.save_comparison(experiment.key(), asdict(protocol), comparison.table)
    # Looking at the result later must not write to a store that has moved on.
    experiment.graphs.cache = None
    for row in comparison.table.dropna(subset="warning").itertuples():
        warnings.warn(f"{row_name(row.builder, row.solver, labels)}: {row.warning}", stacklevel=2)
    return comparison
