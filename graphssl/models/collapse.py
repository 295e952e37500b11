"""Noticing that a solver has put nearly all rows in one class."""

import warnings

import numpy as np

from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.tasks import UNLABELED

# With fewer unlabelled rows than this, all of them may really be of one class.
_ENOUGH_ROWS = 30
# If one class has this share of the labels, it is plausible that it has nearly all the rows.
_DOMINANT_LABEL_SHARE = 0.8
# A result is suspect if the other classes' share of the rows is below this fraction of their share of the labels.
_LEAST_SHARE_RATIO = 1 / 3
_WALK_STEPS = 3
# The share of short random walks from the other classes' labels that must end in the largest class. From the labels of
# a class that is rare but distinct, about one walk in ten or fewer does.
_MOST_WALKS_LOST = 0.2


class CollapseWarning(UserWarning):
    """A solver gave nearly all rows the same class, although the labels suggest otherwise.

    Some solvers, such as `harmonic`, do this when there are very few labels. Use the solver `matern` or `poisson`, or
    label more rows.

    Examples:
        Make it an error:

        >>> import warnings
        >>> import graphssl
        >>> with warnings.catch_warnings(action="error", category=graphssl.CollapseWarning):
        ...     labels = graphssl.GraphClassifier().fit_predict([[0], [1], [5], [6]], ["a", None, None, "b"])
    """


def warn_collapse(codes: np.ndarray, samples: Samples, graph: Graph, solver_name: str) -> None:
    """Warn if one class has far more rows than its labels suggest, and even surrounds the other classes' labels.

    `codes` holds each row's predicted class, or -1 if it has none.
    """
    found = codes[samples.unlabeled]
    found = found[found != UNLABELED]
    if len(found) < _ENOUGH_ROWS:
        return
    largest = np.bincount(found).argmax()
    is_other = samples.codes[samples.labeled] != largest
    row_share, label_share = np.mean(found == largest), 1 - is_other.mean()
    if label_share >= _DOMINANT_LABEL_SHARE or 1 - row_share >= _LEAST_SHARE_RATIO * (1 - label_share):
        return
    if _chance_of_ending_in(codes == largest, graph)[samples.labeled[is_other]].mean() > _MOST_WALKS_LOST:
        others = " or ".join(repr(name) for name in ("matern", "poisson") if name != solver_name)
        warnings.warn(
            f"The solver {solver_name!r} collapsed to nearly one class: it gave {row_share:.0%} of the unlabelled rows "
            f"a class that has {label_share:.0%} of the labels. Use the solver {others}, or label more rows.",
            CollapseWarning,
            stacklevel=3,
        )


def _chance_of_ending_in(is_target: np.ndarray, graph: Graph) -> np.ndarray:
    """For each vertex, the chance that a short random walk from it ends on a target."""
    chance, degrees = is_target.astype(float), graph.root_degrees() ** 2
    for _ in range(_WALK_STEPS):
        chance = graph.adjacency @ chance / degrees
    return chance
