"""An audit's evidence for each cohort: the rows whose predictions went on record in the same round.

Every round is drawn from all rows that are unchecked at the time. So a cohort is tested by its own round and by the
later ones, and a row that is still there had the same chance of being drawn whichever other rows have gone.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from graphssl.review.audit import Audit
from graphssl.review.audit_record import BANDS, UNLIKE, next_round
from graphssl.review.risk_control import most_missed, share_of_risk


@dataclass(frozen=True)
class Look:
    """A cohort's evidence up to the end of one round.

    Attributes:
        n_drawn: The number of rows that those rounds drew, from any cohort.
        drawn_share: The chance that they drew a row that is still there.
        risk_share: The share of the risk that this look may spend.
        wrong: For each band of confidence, the audit rows in it or above whose label contradicts the record.
        unknown: Likewise those that were skipped or are gone. They may be the hard ones, so they count as wrong.
    """

    n_drawn: int
    drawn_share: float
    risk_share: float
    wrong: np.ndarray
    unknown: np.ndarray


@dataclass(frozen=True)
class Cohort:
    """The rows of one cohort, by their positions.

    Attributes:
        open: Those that have no label.
        audited: Those that were drawn in the rounds of `looks`.
        looks: The evidence after each round that has labels.
        n_frame: How many rows the first of those rounds was drawn from.
        n_gone: How many rows of those rounds are no longer in the data.
        is_whole: Whether every row that the first of them was drawn from is still there, audited or without a label.
        is_broken: Whether a round is missing or its rows are too many, so that no later round can add evidence.
    """

    open: np.ndarray
    audited: np.ndarray
    looks: list[Look]
    n_frame: int
    n_gone: int
    is_whole: bool
    is_broken: bool

    def most_wrong(self, risk: float) -> np.ndarray:
        """For each band, the most wrong rows in it or above that were not drawn.

        Every look gives a valid bound, so the least is taken. But a lucky early look is given up once the later rounds
        contradict it.
        """
        bounds = [np.full(BANDS, len(self.open))]
        for look in self.looks:
            spent = self.n_frame, risk * look.risk_share
            then = most_missed(look.wrong + look.unknown, look.drawn_share, *spent)
            bounds.append(np.maximum(then, most_missed(self.looks[-1].wrong, self.looks[-1].drawn_share, *spent)))
        return np.min(bounds, axis=0)


def find_cohorts(record: pd.DataFrame, audit: Audit, is_labeled: np.ndarray, was_right: np.ndarray) -> list[Cohort]:
    """The cohorts that have a row without a label. `was_right` says whose label agrees with the record."""
    rounds, since, top = (record[name].to_numpy() for name in ("round", "since", "top"))
    begun = np.unique(rounds[audit.rows])
    sizes = record[rounds > 0].groupby("round")["drawn"].agg(here="size", drawn="max")
    frames = record[rounds > 0].groupby("round")["drawn_from"].agg(["min", "max"])
    # Copied rows, or the audits of two tables in one, are no random sample.
    sound = sizes.index[(sizes["here"] <= sizes["drawn"]) & (frames["min"] == frames["max"]) & (frames["min"] > 0)]
    last, cohorts = next_round(record) - 1, []
    # A row that was away, or had a label, when a round was drawn is no longer tested as the others are.
    since = np.where((rounds > 0) | (record["until"] == last), since, 0)
    for first in np.unique(since[audit.is_open & (since > 0)]):
        is_member = since == first
        n_here = np.count_nonzero(is_member & (audit.is_open | (rounds > 0)))
        end = next(number for number in range(first, last + 2) if number not in sound)
        n_frame = int(frames["max"].get(first, 0))
        end = first if n_here > n_frame else end
        looks, audited, n_drawn, n_gone, undrawn_share = [], np.zeros(0, dtype=int), 0, 0, 1.0
        for number in begun[(first <= begun) & (begun < end)]:
            new, (here, drawn) = np.flatnonzero(is_member & (rounds == number)), sizes.loc[number]
            audited, n_drawn, n_gone = np.r_[audited, new], n_drawn + drawn, n_gone + drawn - here
            undrawn_share *= 1 - drawn / frames["max"][number]
            # A round that was never begun told the user nothing, and spends nothing.
            n_looks = number - np.count_nonzero(sizes.index.difference(begun) < number)
            is_skipped = ~is_labeled[audited]
            wrong = down_to_each_band(top[audited[~is_skipped & ~was_right[audited]]])
            unknown = down_to_each_band(top[audited[is_skipped]]) + n_gone
            looks.append(Look(n_drawn, 1 - undrawn_share, share_of_risk(n_looks) * len(new) / drawn, wrong, unknown))
        rows = np.flatnonzero(is_member & audit.is_open)
        cohorts.append(Cohort(rows, audited, looks, n_frame, n_gone, n_here == n_frame, end <= last))
    return cohorts


def down_to_each_band(top: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """For each band from the surest, how many of these rows are in it or above, apart from any unlike every label."""
    return np.cumsum(np.bincount(top, weights, minlength=UNLIKE + 1)[1:UNLIKE])
