"""What an audit shows about the rows that still have no label."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import ks_2samp, rankdata

from graphssl.models.error import LEVEL
from graphssl.review.audit import Audit
from graphssl.review.audit_record import BANDS, NOT_RANDOM, UNLIKE, next_round, with_round
from graphssl.review.cohorts import Cohort, find_cohorts
from graphssl.review.exact_bounds import most_marked
from graphssl.review.risk_control import most_missed, share_of_risk
from graphssl.tasks import Labels

# The audit rows stand for the rows that are left in groups of this many bands.
_STRATUM = 10
# A round that comes without a record is no random sample if its rows are so unlikely to be this much surer by chance.
_BY_CHANCE = 1e-3
# The share of the tolerance that may be spent on a number's moves since the draw.
_MOST_DRIFT = 0.2


@dataclass(frozen=True, eq=False)
class Findings:
    """An audit's record beside the present model. Each array has an entry for every row.

    Attributes:
        predicted: The model's own prediction, also where it does not see the label.
        confidence: The probability that it is right.
        is_unlike: Whether the row is unlike every label.
        record: See `audit_record`.
        tolerance: For numbers, how far off a right prediction may be.
    """

    audit: Audit
    labels: Labels
    predicted: np.ndarray
    confidence: np.ndarray
    is_unlike: np.ndarray
    record: pd.DataFrame
    tolerance: float | None = None

    def completed(self) -> "Findings":
        """Take each round that came without a record to test the present model, on the rows that have no label."""
        record, rounds = self.record, self.record["round"].to_numpy()
        for number in np.unique(rounds[(rounds > 0) & ((record["since"] == 0) | (record["drawn_from"] == 0))]):
            is_drawn, is_other = rounds == number, self.audit.is_unchecked | (rounds > number)
            stated = record["drawn_from"][is_drawn].max()
            is_random = stated != NOT_RANDOM and self._look_random(is_drawn, is_other)
            record = self._on_record(record, is_drawn | is_other if is_random else is_drawn, number)
            n_frame = max(stated, np.count_nonzero(is_drawn | is_other))
            record.loc[is_drawn, "drawn_from"] = np.int32(n_frame if is_random else NOT_RANDOM)
        return replace(self, record=record)

    def extended(self, rows: np.ndarray) -> pd.DataFrame:
        """The record after these rows are drawn as a further round."""
        if not len(rows):
            return self.record
        is_unchecked = self.audit.is_unchecked
        record = with_round(self.record, rows, int(is_unchecked.sum()))
        record.loc[is_unchecked & ~self.stays_on_record(len(rows) / np.count_nonzero(is_unchecked)), "since"] = 0
        return self._on_record(record, is_unchecked, next_round(self.record))

    def stays_on_record(self, drawn_share: float) -> np.ndarray:
        """Which rows keep their evidence when a further round draws this share. The others start afresh with it.

        A cohort starts afresh if the new round alone promises a tighter bound, as it does after the model has become
        much better or audit rows were deleted.
        """
        stays = np.zeros(len(self.labels), dtype=bool)
        for cohort in self.cohorts:
            is_worth_keeping = not cohort.is_broken and not (cohort.looks and self._gains_afresh(cohort, drawn_share))
            stays[cohort.open] = is_worth_keeping
        return stays & self.is_unchanged & ~self.was_unlike

    @cached_property
    def is_wrong(self) -> np.ndarray:
        """Whether each row has a label that its present prediction misses."""
        return self.labels.is_known & ~self.labels.task.is_right(self.predicted, self.labels.values, self.tolerance)

    @cached_property
    def is_unchanged(self) -> np.ndarray:
        return self._agrees(self.predicted, None if self.tolerance is None else self._drift)

    @cached_property
    def was_right(self) -> np.ndarray:
        """Whether each row's label agrees so well with the record that an unchanged prediction is right."""
        tolerance = None if self.tolerance is None else self.tolerance - self._drift
        return self.labels.is_known & self._agrees(self.labels.values, tolerance)

    @cached_property
    def _tested(self) -> Labels:
        """The predictions on record. A class that no longer exists is none."""
        tested = self.labels.task.read_more(self.record["predicted"].to_numpy(object))
        return tested.hide(tested.codes >= max(1, len(self.labels.task.names)))

    @cached_property
    def _drift(self) -> float:
        """How far a number may have moved and still be unchanged. Any new label or order of rows moves all of them."""
        assert self.tolerance is not None
        moves = np.abs(self.predicted - self._tested.values)[self._tested.is_known & self.audit.is_open]
        return float(min(moves.max(initial=0), _MOST_DRIFT * self.tolerance))

    def _agrees(self, values: np.ndarray, tolerance: float | None) -> np.ndarray:
        return self._tested.is_known & self._tested.task.is_right(values, self._tested.values, tolerance)

    @property
    def was_unlike(self) -> np.ndarray:
        """Whether each row was unlike every label when it went on record, and no longer is."""
        return (self.record["top"].to_numpy() == UNLIKE) & ~self.is_unlike

    @cached_property
    def cohorts(self) -> list[Cohort]:
        return find_cohorts(self.record, self.audit, self.labels.is_known, self.was_right)

    @cached_property
    def is_in_frame(self) -> np.ndarray:
        """Whether each row has no label, and could have been drawn in a round that gives evidence."""
        is_in_frame = np.zeros(len(self.labels), dtype=bool)
        for cohort in self.cohorts:
            is_in_frame[cohort.open] = bool(cohort.looks)
        return is_in_frame

    @cached_property
    def weights(self) -> np.ndarray:
        """How many rows without a label each audit row stands for.

        Once rows have left a cohort, as the accepted ones do, an audit row stands only for rows of like confidence.
        """
        weights, top = np.zeros(len(self.labels)), self.record["top"].to_numpy()
        for cohort in self.cohorts:
            rows = cohort.audited if cohort.is_whole else cohort.audited[top[cohort.audited] >= top[cohort.open].min()]
            of_open, of_audited = self._strata(cohort, cohort.open), self._strata(cohort, rows)
            of_checked = of_audited[self.labels.is_known[rows]]
            n_open, n_checked = (np.bincount(strata, minlength=UNLIKE) for strata in (of_open, of_checked))
            weights[rows] = (n_open / np.maximum(n_checked, 1))[of_audited]
        return weights

    @cached_property
    def checked(self) -> np.ndarray:
        """The positions of the audit rows that have a label and stand for any row."""
        return np.flatnonzero((self.weights > 0) & self.labels.is_known)

    @property
    def skipped(self) -> np.ndarray:
        return self.audit.rows[~self.labels.is_known[self.audit.rows]]

    @property
    def n_wrong(self) -> int:
        return int(np.count_nonzero(self.is_wrong[self.checked]))

    @property
    def gaps(self) -> tuple[int, int, int, int, int]:
        """How many rows the audit says nothing of: skipped, added, changed, renamed and deleted (see `Cautions`)."""
        n_added = int(np.count_nonzero(self.audit.is_open & ~self.is_in_frame))
        n_changed = int(np.count_nonzero(self.is_in_frame & ~self.is_unchanged))
        n_renamed = int(np.count_nonzero(self.is_in_frame & ~self._tested.is_known))
        n_gone = int(max((cohort.n_gone for cohort in self.cohorts), default=0))
        return len(self.skipped), n_added, n_changed - n_renamed, n_renamed, n_gone

    @property
    def n_copied(self) -> int:
        """How many labels outside the audit are the predictions on record, and so may be copies of them."""
        is_undrawn = (self.record["round"] == 0).to_numpy()
        return int(np.count_nonzero(is_undrawn & self.was_right))

    @property
    def error_rate(self) -> float:
        """The weighted error of the audit rows. Rows that none of them stands for are judged by their confidence."""
        rows, is_left_out = self.checked, self.audit.is_open.copy()
        for cohort in self.cohorts:
            strata = self._strata(cohort, np.intersect1d(cohort.audited, rows))
            is_left_out[cohort.open] = ~np.isin(self._strata(cohort, cohort.open), strata)
        rate = np.average(self.is_wrong[rows], weights=self.weights[rows] / self.weights[rows].max())
        expected = np.sum(1 - self.confidence[is_left_out]) - rate * np.count_nonzero(is_left_out)
        return float(rate + expected / np.count_nonzero(self.audit.is_open))

    def error_interval(self, level: float) -> tuple[float, float]:
        """An exact (hypergeometric) interval for the error on the rows that still have no label.

        It bounds the numbers of wrong and of right predictions on record, which holds whichever rows have left. People
        skip the hard rows, so no assumption about those is safe. They count as right for the lower end and as wrong for
        the upper end (Manski, "Anatomy of the selection problem", 1989), as do the rows that the record does not cover.
        """
        cohorts = [cohort for cohort in self.cohorts if cohort.looks]
        n_open, n_in_frame = int(self.audit.is_open.sum()), int(self.is_in_frame.sum())
        fewest, most = 0, n_open
        for cohort in cohorts:
            rows, look = cohort.audited[self.weights[cohort.audited] > 0], cohort.looks[-1]
            n_covered = int(self.is_unchanged[cohort.open].sum())
            is_known = (self.labels.is_known & self._tested.is_known)[rows]
            n_right = int(np.sum(self.was_right[rows]))
            n_wrong, n_unknown = int(is_known.sum()) - n_right, int(np.sum(~is_known)) + cohort.n_gone
            risk = (1 - level) / 2 * len(cohort.open) / n_in_frame
            sample = look.n_drawn, round(look.n_drawn / look.drawn_share), risk
            fewest += max(0, n_covered - (most_marked(n_right + n_unknown, *sample) - n_right))
            most -= max(0, n_covered - (most_marked(n_wrong + n_unknown, *sample) - n_wrong))
        if fewest > most:
            return 0.0, 1.0
        return min(float(fewest / n_open), self.error_rate), max(float(most / n_open), self.error_rate)

    def bands(self, is_frame: np.ndarray) -> np.ndarray:
        """Each of these rows' place among them by its present confidence, in percent from the top. Ties share one."""
        top, is_ranked = np.full(len(is_frame), UNLIKE, dtype=np.int32), is_frame & ~self.is_unlike
        ranks = rankdata(-self.confidence[is_ranked], method="max")
        top[is_ranked] = np.ceil(BANDS * ranks / max(1, len(ranks)))
        return top

    def _on_record(self, record: pd.DataFrame, is_frame: np.ndarray, number: int) -> pd.DataFrame:
        """Put on record, from the round `number` on, the present predictions of the frame's rows that have none."""
        is_joining = is_frame & ((record["joined"] == 0) | (record["until"] < number - 1)).to_numpy()
        is_new = is_joining | (is_frame & (record["since"] == 0).to_numpy())
        predicted = record["predicted"].to_numpy(object, copy=True)
        cells = self.labels.task.cells(self.predicted[is_new]).tolist()
        predicted[is_new] = np.fromiter(
            (frozenset(cell) if isinstance(cell, list | set) else cell for cell in cells), object
        )
        return record.assign(
            since=np.where(is_new, np.int32(number), record["since"]),
            until=np.where(is_frame, np.int32(number), record["until"]),
            joined=np.where(is_joining, np.int32(number), record["joined"]),
            top=np.where(is_new, self.bands(is_frame), record["top"]),
            predicted=pd.Series(predicted, dtype=object),
        )

    def _look_random(self, is_drawn: np.ndarray, is_other: np.ndarray) -> bool:
        """False if the drawn rows are clearly the surer ones, as they are after the other sure rows were taken out."""
        if not is_other.any():
            return True
        test = ks_2samp(self.confidence[is_drawn], self.confidence[is_other], alternative="less", method="asymp")
        return bool(test.pvalue > _BY_CHANCE)

    def _strata(self, cohort: Cohort, rows: np.ndarray) -> np.ndarray:
        if cohort.is_whole:
            return np.zeros(len(rows), dtype=int)
        return (self.record["top"].to_numpy()[rows] - 1) // _STRATUM

    def _gains_afresh(self, cohort: Cohort, drawn_share: float) -> bool:
        look, rows = cohort.looks[-1], cohort.audited[self.labels.is_known[cohort.audited]]
        expected = round(drawn_share * self.weights[rows] @ self.is_wrong[rows])
        both = 1 - (1 - look.drawn_share) * (1 - drawn_share)
        bound = cohort.n_frame, (1 - LEVEL) * share_of_risk(next_round(self.record))
        afresh = most_missed(expected, drawn_share, *bound)
        return bool(afresh < most_missed(expected + look.wrong[-1] + cohort.n_gone, both, *bound))
