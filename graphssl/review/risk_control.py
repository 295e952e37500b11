"""A bound on the mistakes that an audit missed, which holds at every threshold of confidence and after every round."""

from typing import Any

import numpy as np
from scipy.special import gammaln

# The first round gets most of the risk, because most audits have no other.
_FIRST_ROUND = 0.7
# The values of ρ, and a Beta(2, 3) prior on them. It makes the bound tightest for up to about ten mistakes found.
_RATIOS = (np.arange(50) + 0.5) / 50
_LOG_PRIOR = np.log(_RATIOS * (1 - _RATIOS) ** 2 / np.sum(_RATIOS * (1 - _RATIOS) ** 2))


def share_of_risk(number: int) -> float:
    """The share of the risk that the round with this number may spend. The shares of all rounds add up to one."""
    return _FIRST_ROUND if number == 1 else (1 - _FIRST_ROUND) / (number * (number - 1))


def most_missed(found: Any, drawn_share: float, n_frame: int, risk: float) -> np.ndarray:
    """The most mistakes that the undrawn rows can hold, if an audit of a share π of N rows found k.

    Go through the wrong rows from the surest down. After k that were drawn and u that were not, the likelihood ratio of
    "a wrong row is drawn with probability ρπ" against the true draw of n = πN rows, averaged over a prior on ρ, is

        M(k, u) = E[(ρπ)^k (1 − ρπ)^u] · (N)_(k+u) / ((n)_k (N − n)_u),

    where (a)_b is the falling factorial. M is a supermartingale, so it ever reaches 1 / risk with a probability of at
    most `risk`. The bound is the largest u at which it has not, and holds for all thresholds at once. It is a
    confidence sequence of the kind in Waudby-Smith and Ramdas, "Confidence sequences for sampling without
    replacement", 2020.
    """
    n_drawn, n_undrawn = drawn_share * n_frame, (1 - drawn_share) * n_frame
    counts, inverse = np.unique(np.minimum(found, n_drawn), return_inverse=True)
    high = np.full(len(counts), int(n_undrawn + 1e-6))
    if not (0 < drawn_share < 1 and risk > 0):
        return high[inverse]
    # M rises with u from the number that is expected.
    low, chances = np.minimum(counts * n_undrawn // n_drawn, high).astype(int), _RATIOS * drawn_share
    of_found = _LOG_PRIOR + counts[:, None] * np.log(chances) - _log_falling(n_drawn, counts)[:, None]
    while (low < high).any():
        missed = (low + high + 1) // 2
        mixture = np.logaddexp.reduce(of_found + missed[:, None] * np.log1p(-chances), axis=1)
        is_possible = mixture + _log_falling(n_frame, counts + missed) - _log_falling(n_undrawn, missed) < -np.log(risk)
        low, high = np.where(is_possible, missed, low), np.where(is_possible, high, missed - 1)
    return low[inverse]


def _log_falling(start: float, n_factors: np.ndarray) -> np.ndarray:
    return gammaln(start + 1) - gammaln(start + 1 - n_factors)
