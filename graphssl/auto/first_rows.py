"""Which rows to label while there are too few classes to fit a model."""

import numpy as np

from graphssl._utils.arrays import Features
from graphssl.auto.workspace import Workspace
from graphssl.data.samples import Samples
from graphssl.models.coverage import coordinates
from graphssl.neighbors import nearest_rows
from graphssl.review.suggestion import correlations, most_informative

TYPICAL, ALIKE, UNLIKE = "typical", "like the labels", "unlike the labels"

_POOL, _POOL_LABELED, _MOST_PICKS = 2000, 300, 1000
# Without labels nothing says which view is best, so a row must be typical in several.
_VIEWS = ("main", "whitened", "root", "sphered")
_CONTENT_VIEWS = ("joined", "text", "image")


def first_rows(
    workspace: Workspace, samples: Samples, n: int, is_allowed: np.ndarray, is_empty: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Choose up to n allowed rows, and give the reason for each. All labels of `samples` are of one class.

    Typical rows are those whose labels would most lower the variance of a Gaussian process on the graph, as in
    `review.suggest`. With labels, every other pick is one of the rows that are the most correlated with them instead.
    """
    rng, labeled = np.random.default_rng(samples.seed), samples.labeled
    is_useful = is_allowed & _teaches(workspace, samples, is_allowed, is_empty)
    known, pool = rng.permutation(labeled)[:_POOL_LABELED], rng.permutation(np.flatnonzero(is_allowed))
    spare, pool = pool, pool[is_useful[pool]]
    picks, reasons = np.empty(0, dtype=int), np.empty(0, dtype=object)
    if n and len(pool) + len(known) > 2 and len(pool):
        pool = np.union1d(pool[:_POOL], _rows_near(workspace, known, pool, n))
        rows = np.concatenate([known, pool])
        covariance = _covariance([correlations(*space) for space in _spaces(workspace, rows, samples.seed)])
        # A row stands for all its copies.
        weights = np.bincount(samples.copies.group[is_allowed], minlength=samples.n_rows)[samples.copies.group[pool]]
        picks, reasons = _pick(covariance, len(known), weights / weights.mean(), min(n, len(pool), _MOST_PICKS))
        picks = pool[picks]
    spare = spare[np.argsort(~is_useful[spare], kind="stable")]
    spare = spare[~np.isin(spare, picks)][: n - len(picks)]
    return np.concatenate([picks, spare]), np.concatenate([reasons, np.full(len(spare), "random", dtype=object)])


def _teaches(workspace: Workspace, samples: Samples, is_allowed: np.ndarray, is_empty: np.ndarray | None) -> np.ndarray:
    """Whether each row's label would say something new about other rows."""
    if workspace.network is not None and workspace.network.graph.degrees.any():
        return workspace.network.graph.degrees > 0
    group, allowed = samples.copies.group, np.flatnonzero(is_allowed)
    is_first = np.zeros(samples.n_rows, dtype=bool)
    is_first[allowed[np.unique(group[allowed], return_index=True)[1]]] = True
    return is_first & ~np.isin(group, group[samples.labeled]) & (True if is_empty is None else ~is_empty)


def _spaces(workspace: Workspace, rows: np.ndarray, seed: int) -> list[tuple[Features, str]]:
    """Some rows in each of the spaces in which they are compared."""
    views = workspace.views
    if workspace.network is not None:
        keys = ["smoothed", "twice smoothed"] if "smoothed" in views else ["position"]
        of_nodes = [workspace.rows(views[key][0]).features for key in keys]
        return [(points[rows], "euclidean") for points in (coordinates(workspace.network.graph, seed), *of_nodes)]
    keys = [key for key in _CONTENT_VIEWS if key in views][:1] or [key for key in _VIEWS if key in views]
    return [(views[key][0](workspace.features[rows]), "auto") for key in keys]


def _rows_near(workspace: Workspace, known: np.ndarray, pool: np.ndarray, n: int) -> np.ndarray:
    """The rows nearest to the labels, which a random sample of large data would miss if their class is rare."""
    if not len(known) or len(pool) <= _POOL:
        return pool[:0]
    if workspace.network is not None:
        near = np.unique(workspace.network.graph.adjacency[known].indices)
        return near[np.isin(near, pool)][:_MOST_PICKS]
    points, count = workspace.rows(workspace.main).features, -(-min(4 * n, _MOST_PICKS) // len(known))
    return pool[nearest_rows(points[known], points[pool], count, "auto").indices.ravel()]


def _covariance(kernels: list[np.ndarray]) -> np.ndarray:
    """The mean correlation, plus as much of its centred square, which reaches across a whole cluster."""
    near = np.mean(kernels, axis=0)
    centered = _normalized(near - near.mean(axis=0) - near.mean(axis=1, keepdims=True) + near.mean())
    return (near + _normalized(centered @ centered.T)) / 2


def _normalized(covariance: np.ndarray) -> np.ndarray:
    deviations = np.sqrt(np.maximum(np.diag(covariance), 1e-12))
    return covariance / deviations / deviations[:, None]


def _pick(covariance: np.ndarray, n_known: int, weights: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    if not n_known:
        return most_informative(covariance, 0, weights, count), np.full(count, TYPICAL, dtype=object)
    by_likeness = np.argsort(-covariance[:n_known, n_known:].mean(axis=0), kind="stable")
    alike, far = by_likeness[: (count + 1) // 2], by_likeness[(len(by_likeness) + 1) // 2 :]
    rows = np.concatenate([np.arange(n_known), n_known + far])
    picks, reasons = np.empty(count, dtype=int), np.full(count, UNLIKE, dtype=object)
    picks[::2], reasons[::2] = alike, ALIKE
    picks[1::2] = far[most_informative(covariance[np.ix_(rows, rows)], n_known, weights[far], count // 2)]
    return picks, reasons
