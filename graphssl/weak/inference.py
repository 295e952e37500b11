"""From the votes on one question to two opinions about each row: that of its own votes, and that of similar rows."""

from typing import NamedTuple

import numpy as np

from graphssl.plugin.scale import standardize
from graphssl.weak.row_space import RowSpace
from graphssl.weak.votes import Context, Votes

RIDGE, GRAPH = 1.25, 0.5
"""The weights of the two smoothers, in log odds for each 1 / classes of probability."""

_ROUNDS, _ROUNDS_FOR_CONTENT = 2, 4
_LABELS_WEIGHT, _FEEDBACK = 0.45, 0.8
# No single vote makes a class more than ten times less likely.
_DOUBT = 0.1
# How far the class shares move in each round toward those that the beliefs imply, with labels and without.
_SHARES_STEP, _SHARES_STEP_ALONE = 0.3, 0.99
_MATCHED_ROWS, _MATCHING_STEPS = 5000, 12


class Opinions(NamedTuple):
    """Log likelihood ratios of shape (rows, classes), and what lies behind them.

    Attributes:
        own: By each row's own votes.
        smoothed: By the beliefs about the other rows.
        beliefs: Those beliefs, centred.
        shares: Each class's share of all rows.
    """

    own: np.ndarray
    smoothed: np.ndarray
    beliefs: np.ndarray
    shares: np.ndarray


def infer(votes: Votes, space: RowSpace, codes: np.ndarray, shares: np.ndarray, are_shares_given: bool) -> Opinions:
    """Alternate between what the answers mean and what the rows are, as in expectation maximisation.

    own_i = Σ_a w_a log(m_a / π) over the answers a of row i, for their weights w and meanings m and the shares π. The
    beliefs softmax(own + offsets) are smoothed without each row itself. That and the row's other votes are then the
    context from which the meanings are learned again, so that no vote confirms itself.

    Args:
        codes: Each row's label, or -1. Nothing else here has seen a label.
    """
    labeled, n_classes = np.flatnonzero(codes >= 0), len(shares)
    truth = np.eye(n_classes, dtype=np.float32)[codes[labeled]]
    by_labels = _LABELS_WEIGHT * standardize(space.by_labels(labeled, truth)) if len(labeled) else np.float32(0)
    by_features, context = by_labels, None
    for left in reversed(range(_ROUNDS_FOR_CONTENT if space.is_content else _ROUNDS)):
        ratios = np.log((1 - _DOUBT) * votes.meanings(labeled, truth, shares, context) / shares + _DOUBT)
        own = votes.answers @ (votes.weights[:, None] * ratios).astype(np.float32)
        odds = own + _FEEDBACK * by_features if space.is_content else own
        beliefs = probabilities(odds + matching_offsets(odds, shares))
        beliefs[labeled] = truth
        beliefs -= beliefs.mean(axis=0, dtype=float)
        smoothed = n_classes * (RIDGE * np.clip(space.by_ridge(beliefs), -1, 1) + GRAPH * space.by_graph(beliefs))
        if left:
            by_features = smoothed + by_labels
            odds = by_features + own
            context = _without_each_source(votes, odds, ratios, shares)
            if not are_shares_given:
                implied = probabilities(_some(odds) + np.log(shares)).mean(axis=0)
                shares = shares + (_SHARES_STEP if len(labeled) else _SHARES_STEP_ALONE) * (implied - shares)
    return Opinions(own, smoothed, beliefs, shares)


def _without_each_source(votes: Votes, odds: np.ndarray, ratios: np.ndarray, shares: np.ndarray) -> Context:
    (probed, answers), (sample, by_source) = votes.probes, votes.sample
    # The whole ratio is taken away, and not just its weighted part, since the answer's copies hold the rest.
    others = odds[sample] - np.vstack([ratios, 0 * shares], dtype=np.float32)[by_source]
    # The offsets make up for the rows in which a source abstains, so they change with it.
    shifts = _offsets(others, shares) - _offsets(odds[sample], shares) + matching_offsets(odds, shares)
    usual = probabilities(others + shifts[:, None])
    found = probabilities(odds[probed] + (shifts[votes.sources] - ratios)[answers])
    leads = found - usual.mean(axis=1)[votes.sources[answers]]
    return Context(leads, usual.var(axis=1).sum(axis=1) / (shares @ (1 - shares)))


def matching_offsets(odds: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The offsets with which the softmax of these log odds averages to about the shares."""
    return _offsets(_some(odds), shares)


def probabilities(odds: np.ndarray) -> np.ndarray:
    """The softmax along the last axis. numpy reduces short rows slowly, so it works on the columns."""
    columns = np.ascontiguousarray(odds.T)
    columns = np.exp(columns - columns.max(axis=0))
    return np.ascontiguousarray((columns / columns.sum(axis=0)).T)


def _offsets(odds: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """By iterative scaling, for each matrix of rows and classes."""
    ratios, factors = probabilities(odds).astype(float) + 1e-30, shares[None]
    for _ in range(_MATCHING_STEPS):
        factors = shares / (1 / (factors @ ratios.mT) @ ratios)
    return np.log(factors / factors.max(axis=-1, keepdims=True))[..., 0, :].astype(np.float32)


def _some(odds: np.ndarray) -> np.ndarray:
    if len(odds) <= _MATCHED_ROWS:
        return odds
    return odds[np.random.default_rng(0).integers(len(odds), size=_MATCHED_ROWS)]
