"""Rows that resemble no label: single ones that lie far away, and groups that may be a missing class."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from graphssl._utils.arrays import Features, in_memory
from graphssl._utils.chunks import row_chunks
from graphssl.graph import Graph
from graphssl.models.class_model import ClassModel
from graphssl.models.model import Model
from graphssl.neighbors import NeighborSearch
from graphssl.review.communities import between, communities

_FEWEST_ROWS = 5
# A known class has unlabelled clusters by chance too, and the smaller they are, the more of them there are. So a group
# of most of the mean class's size needs only mild evidence, and a smaller group needs strong evidence.
_CLASS_SIZED, _CHANCE_IF_CLASS_SIZED, _CHANCE_IF_SMALLER = 0.75, 0.25, 0.003
# A row of the group must be farther from its nearest label than another row is, in this share of such pairs.
_FARTHER_THAN_OTHERS = 0.75
_COMPARED_ROWS = 500
# As for `Familiarity`, a row is far at 1.5 times a distance that few ordinary rows exceed.
_USUAL_QUANTILE, _FAR = 0.95, 1.5


@dataclass(frozen=True, eq=False)
class Novelty:
    """The rows that are unlike a model's labels, found on first use. No audit label is read."""

    model: Model

    @cached_property
    def groups(self) -> list[np.ndarray]:
        """The groups of rows that may be a class without a label."""
        return _find_groups(self.model) if isinstance(self.model, ClassModel) else []

    @cached_property
    def is_unlike(self) -> np.ndarray:
        """Whether each row is unlike every label, in any of the ways that can be told."""
        model = self.model
        is_unlike = ~model.reached | (model.trust < 1) | _is_far_from_labels(model)
        for rows in self.groups:
            is_unlike[rows] = True
        return is_unlike


def _find_groups(model: ClassModel) -> list[np.ndarray]:
    """Find the communities of the graph that hold no label, although they should if they were of a known class.

    The communities are found without the labels. If one holds the share s_c of the rows that are predicted as class c,
    the n_c labels of each class would all miss it with the probability Π (1 − s_c)^n_c. That must be small, and the
    community's rows must also be farther from the labels than other rows are.

    Returns:
        The rows of each group, with the largest group first and the most typical rows first in each.
    """
    samples, is_empty = model.samples, model.knowledge.is_empty
    if not samples.class_counts.all() or len(samples.unlabeled) < _FEWEST_ROWS:
        return []
    graph, points, metric = model.geometry()
    community = _join_unlabeled(graph, communities(graph, samples.seed), samples.labeled)
    has_label = np.bincount(community[samples.labeled], minlength=community.max() + 1) > 0
    rng, class_sizes = np.random.default_rng(samples.seed), np.bincount(model.codes)
    others = rng.permutation(samples.unlabeled[has_label[community[samples.unlabeled]]])[:_COMPARED_ROWS]
    groups, usual = [], None
    for number in np.flatnonzero(~has_label & (np.bincount(community) >= _FEWEST_ROWS)):
        rows = np.flatnonzero(community == number)
        rows = rows if is_empty is None else rows[~is_empty[rows]]
        inside = np.bincount(model.codes[rows], minlength=samples.n_classes) / class_sizes
        is_class_sized = len(rows) >= _CLASS_SIZED * (samples.n_rows - len(rows)) / samples.n_classes
        chance = np.prod((1 - inside) ** samples.class_counts)
        if len(rows) < _FEWEST_ROWS or chance > (_CHANCE_IF_CLASS_SIZED if is_class_sized else _CHANCE_IF_SMALLER):
            continue
        if usual is None:
            usual = np.sort(_label_distances(points, metric, samples.labeled, others))
        distances = _label_distances(points, metric, samples.labeled, rng.permutation(rows)[:_COMPARED_ROWS])
        if np.searchsorted(usual, distances).mean() >= _FARTHER_THAN_OTHERS * len(usual):
            groups.append(rows[np.argsort(-graph.subgraph(rows).degrees, kind="stable")])
    return sorted(groups, key=len, reverse=True)


def _is_far_from_labels(model: Model) -> np.ndarray:
    """Whether each row is much farther from every label than most labels are from each other, and than most rows are.

    Unlike `Familiarity`, this also finds a few far rows that lie close together. For a row outside the part of the data
    that the labels cover, it is enough to be farther than most labels are from each other.
    """
    samples, is_far = model.samples, model.is_uncovered.copy()
    if not len(samples.unlabeled) or (samples.task == "classes" and not samples.class_counts.all()):
        return is_far
    _, points, metric = model.geometry()
    drawn = np.random.default_rng(samples.seed).permutation(samples.labeled)[:_COMPARED_ROWS]
    usual = np.quantile(_label_distances(points, metric, samples.labeled, drawn, rank=2), _USUAL_QUANTILE)
    distances = _label_distances(points, metric, samples.labeled, samples.unlabeled)
    is_far[samples.unlabeled] &= distances > usual
    # On a network the distances are those of an embedding, in which a node with few edges looks far.
    if model.knowledge.network is None:
        is_far[samples.unlabeled] |= distances > _FAR * max(usual, np.median(distances))
    return is_far


def _label_distances(points: Features, metric: str, labeled: np.ndarray, rows: np.ndarray, rank: int = 1) -> np.ndarray:
    """Each row's distance from its nearest label, or with `rank` 2 from the second nearest."""
    labels, distances = NeighborSearch(in_memory(points[labeled])), np.empty(len(rows))
    for chunk in row_chunks(len(rows), 1, 1 << 16):
        distances[chunk] = labels.query(in_memory(points[rows[chunk]]), rank, metric).distances[:, -1]
    return distances


def _join_unlabeled(graph: Graph, community: np.ndarray, labeled: np.ndarray) -> np.ndarray:
    """Join each community without a label to its closest one, if that has none either. Modularity splits classes."""
    links = between(graph.adjacency, community)
    links = sparse.csr_array(links - sparse.diags_array(links.diagonal()))
    is_unlabeled = np.bincount(community[labeled], minlength=links.shape[0]) == 0
    linked = np.flatnonzero(is_unlabeled & (links.sum(axis=1) > 0))
    closest = links[linked].argmax(axis=1) if len(linked) else linked
    joins = sparse.coo_array((is_unlabeled[closest], (linked, closest)), shape=links.shape)
    joins.eliminate_zeros()
    return connected_components(joins, directed=False)[1][community]
