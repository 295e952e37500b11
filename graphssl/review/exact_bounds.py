"""Exact tests and intervals for what a random sample says about the rows that it was drawn from."""

from bisect import bisect_left
from typing import Any

import numpy as np
from scipy.stats import beta, hypergeom

# Weighted counts have rounding errors.
_NONE = 1e-9


def chance_of_at_most(found: Any, n_drawn: Any, n_marked: Any, n_rows: Any) -> Any:
    """The hypergeometric probability that a sample of the rows holds at most `found` of the marked ones."""
    # scipy's own distribution function takes milliseconds for each value when there are many rows.
    found, n_drawn, n_marked, n_rows = np.broadcast_arrays(found, n_drawn, n_marked, n_rows)
    counts = np.arange(found.max(initial=0) + 1).reshape(-1, *[1] * found.ndim)
    return np.sum(np.exp(hypergeom.logpmf(counts, n_rows, n_marked, n_drawn)), axis=0, where=counts <= found)


def most_marked(found: int, n_drawn: int, n_rows: int, risk: float) -> int:
    """An upper bound on the number of marked rows, which is too low with a probability of at most `risk`."""
    possible = range(found, n_rows - n_drawn + found + 1)
    n_kept = bisect_left(possible, True, key=lambda count: chance_of_at_most(found, n_drawn, count, n_rows) <= risk)
    return possible[n_kept - 1]


def lowest_rate(found: np.ndarray, n_drawn: Any, risk: float) -> np.ndarray:
    """The lower bound of Clopper and Pearson (1934) on a proportion."""
    return np.where(found > _NONE, beta.ppf(risk, np.maximum(found, _NONE), n_drawn - found + 1), 0.0)


def highest_rate(found: np.ndarray, n_drawn: Any, risk: float) -> np.ndarray:
    """The matching upper bound."""
    return 1 - lowest_rate(n_drawn - found, n_drawn, risk)
