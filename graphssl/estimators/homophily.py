"""Whether linked nodes tend to share a class, judged by the given labels alone."""

import numpy as np

from graphssl._utils.intervals import wilson_interval
from graphssl._utils.wording import counted
from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.models.error import LEVEL
from graphssl.models.held_out import folds_to_hide
from graphssl.tasks import UNLABELED

# With fewer edges between labelled nodes than this, longer paths say more.
_ENOUGH_EDGES = 20
# The length is odd, because a path of even length returns to its class even where linked nodes always differ.
_PATH_LENGTH = 3
# Newman's assortativity is 0 for random edges and 1 if no edge joins two classes. Below this, it is of little use.
_LEAST_ASSORTATIVITY = 0.1


def describe_homophily(graph: Graph, samples: Samples) -> str:
    """One sentence. Predicted labels are not counted, since spreading them along the edges makes them agree."""
    first, second = samples.codes[graph.source], samples.codes[graph.target]
    is_known = (first != UNLABELED) & (second != UNLABELED) & (graph.weight > 0)
    first, second = first[is_known], second[is_known]
    evidence = f"of the {counted(len(first), 'edge')} between labelled nodes stay in one class"
    if len(first) >= _ENOUGH_EDGES:
        first, second = np.r_[first, second], np.r_[second, first]
        n_tests = min(len(first) // 2, len(samples.labeled))
    else:
        first, second = _votes_of_paths(graph, samples)
        evidence, n_tests = f"of {counted(len(first), 'label')} agree with the labels three edges away", len(first)
    if n_tests:
        rate = np.mean(first == second)
        shares = [np.bincount(codes, minlength=samples.n_classes) / len(codes) for codes in (first, second)]
        chance = shares[0] @ shares[1]
        low, high = wilson_interval(rate, n_tests, LEVEL)
        figures = f"{rate:.0%} {evidence}, against {chance:.0%} by chance."
        useful = chance + _LEAST_ASSORTATIVITY * (1 - chance)
        if low > chance and rate > useful:
            return f"Linked nodes tend to share a class: {figures}"
        if high < chance:
            return f"Linked nodes tend to differ in class: {figures}"
        if high < chance + 2 * _LEAST_ASSORTATIVITY * (1 - chance):
            return f"Linked nodes share a class about as often as any two: {figures}"
    return "Too few labelled nodes lie near each other to tell whether linked nodes tend to share a class."


def _votes_of_paths(graph: Graph, samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """The classes of the hidden labels that a short random walk can join to another label, and the walks' votes."""
    given, voted = [np.empty(0, dtype=int)], [np.empty(0, dtype=int)]
    for hidden in folds_to_hide(samples):
        visible = samples.hide(hidden)
        votes = visible.one_hot() / np.maximum(visible.class_counts, 1)
        for _ in range(_PATH_LENGTH):
            votes = graph.adjacency @ (votes / graph.root_degrees()[:, None] ** 2)
        heard = hidden[votes[hidden].any(axis=1)]
        given.append(samples.codes[heard])
        voted.append(votes[heard].argmax(axis=1))
    return np.concatenate(given), np.concatenate(voted)
