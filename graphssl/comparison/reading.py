"""The features, the given labels and the true labels of a comparison."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import clone

from graphssl._utils.wording import counted
from graphssl.data.features import check_features
from graphssl.encoding.encoded import Encoded
from graphssl.encoding.encoder import NoFeaturesError, TableEncoder, encode_table
from graphssl.encoding.sources import is_sentences
from graphssl.estimators.nodes import match_nodes
from graphssl.graph.network import Network, as_index, shown
from graphssl.tasks import UNLABELED, Labels, Task
from graphssl.tasks.cells import as_label_array


def read_features(X: Any, encoder: TableEncoder | None, has_network: bool) -> tuple[Encoded, TableEncoder | None]:
    """Return the features, and an encoder if X needs one. Encoding reads no labels, so all folds can share it."""
    if X is None:
        return Encoded(None), None
    if isinstance(X, Encoded):
        return X if X.features is None else X._replace(features=check_features(X.features)), None
    if encoder is None and not is_sentences(X):
        try:
            return Encoded(check_features(X)), None
        except (TypeError, ValueError):
            if not hasattr(X, "columns"):
                raise
    encoder = encoder or TableEncoder()
    try:
        encoded = encode_table(clone(encoder), X, fit=True)
    except NoFeaturesError as error:
        if not has_network:
            raise
        warnings.warn(" ".join(["No column is a feature, so only the edges are used.", *error.notes]), stacklevel=3)
        return Encoded(None), None
    return encoded._replace(features=check_features(encoded.features)), clone(encoder)


def read_given(cells: Any, task: Task, unreadable: list[int]) -> Labels:
    """Read what `recognise` returned. The `unreadable` rows count as unlabelled, so a class may go with them."""
    labels = task.read(cells).enough()
    if unreadable and max(unreadable) < len(labels):
        cells = np.where(labels.is_known, as_label_array(cells).astype(object), np.array(None))
        cells[unreadable] = None
        labels = task.read(cells).enough()
    is_marked = task.name == "numbers" and labels.is_known.all() and np.mean(labels.values == UNLABELED) > 0.5
    if is_marked and task.unlabeled is not None:
        warnings.warn("Most numbers in y are -1, which counts as a number. Use NaN for no label.", stacklevel=3)
    return labels


def read_truth(truth: Any, given: Labels) -> Labels:
    """The true labels, in the codes of the given ones."""
    with _speaking_of_truth():
        labels = given.task.read_more(truth)
    if len(labels) != len(given):
        raise ValueError(f"truth has {len(labels)} entries but X has {len(given)} rows. It needs one for each.")
    task, names = given.task, given.task.names.tolist()
    counts, new = list(labels.task.counts(labels.known).values()), labels.task.names[len(names) :].tolist()
    if new and not any(counts[: len(names)]):
        raise ValueError(
            f"None of the {task.name} of truth, such as {new[:3]}, is among those of y, such as {names[:3]}. Write "
            "them the same way, in the same type."
        )
    if new:
        warnings.warn(
            f"truth has {counted(sum(counts[len(names) :]), 'label')} of {task.name} that y has no label of, such as "
            f"{new[:3]}. Every candidate gets them wrong.",
            stacklevel=3,
        )
    return labels


def truth_by_node(network: Network, graph: Any, X: Any, truth: Any, ids: Any, task: Task, unlabeled: Any) -> np.ndarray:
    """The true labels in the order of the network's nodes. They are matched with the nodes as `y` is."""
    with _speaking_of_truth():
        truth = task.of(truth, unlabeled)[0]
    matched, _, truth = match_nodes(graph, X, truth, ids, unlabeled)
    nodes = as_index(matched.nodes)
    rows = as_index(network.nodes).get_indexer(nodes)
    if (rows < 0).any():
        raise ValueError(f"truth has {shown(nodes[rows < 0][:1])}, which is not a node. Give it in the same form as y.")
    values = np.full(len(network.nodes), None)
    values[rows] = as_label_array(truth)
    return values


@contextmanager
def _speaking_of_truth() -> Iterator[None]:
    """The readers of labels speak of `y`."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f" {error}".replace(" y ", " truth ").strip()) from None
