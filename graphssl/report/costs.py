"""What the wrong rows cost each class or tag."""

from typing import NamedTuple

import numpy as np
import pandas as pd


class Cost(NamedTuple):
    """The class at position `code` is given to `n_rows` rows, and loses `lost` of its own, which is `share` of them.

    A figure that is not known is NaN. `low` and `high` are the share's 90% interval.
    """

    code: int
    n_rows: int
    lost: float
    share: float
    low: float = np.nan
    high: float = np.nan


def of_accepted(by_class: pd.DataFrame) -> list[Cost]:
    """The costs among the accepted rows, from `Acceptance.by_class`."""
    figures = by_class[["accepted", "lost", "lost_share"]].itertuples(index=False)
    return _worst_first([Cost(code, *row) for code, row in enumerate(figures)])


def of_predicted(quality: pd.DataFrame, counts: np.ndarray) -> list[Cost]:
    """The costs if every prediction is used. `counts` are the numbers of rows that are predicted as each class."""
    missed = 1 - quality[["recall", "recall_high", "recall_low"]].to_numpy(float)
    # Hidden labels are no random sample, so the counts from them would not add up to the estimated error.
    lost = np.where(quality["source"] == "audit", counts.sum() * quality["share"] * missed[:, 0], np.nan)
    return _worst_first([Cost(code, counts[code], lost[code], *missed[code]) for code in range(len(counts))])


def account_for(costs: list[Cost], error: float) -> bool:
    """Whether the classes' intervals allow this error over all rows. An untested class may lose none or all."""
    weights = [cost.n_rows for cost in costs]
    lowest = np.average(np.nan_to_num([cost.low for cost in costs], nan=0), weights=weights)
    highest = np.average(np.nan_to_num([cost.high for cost in costs], nan=1), weights=weights)
    return bool(lowest <= error <= highest)


def _worst_first(costs: list[Cost]) -> list[Cost]:
    """A share of one or two tested rows is mostly noise, so the low end of its interval counts first."""
    return sorted(costs, key=lambda cost: tuple(-np.nan_to_num([cost.low, cost.share], nan=-1)))
