"""The precision that an audit guarantees for each row, and how many more rows it would take to guarantee another."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.stats import binom

from graphssl.models.error import LEVEL
from graphssl.review.audit_record import BANDS, UNLIKE, next_round
from graphssl.review.cohorts import down_to_each_band
from graphssl.review.exact_bounds import highest_rate, lowest_rate
from graphssl.review.findings import Findings
from graphssl.review.risk_control import most_missed, share_of_risk

# The sizes of a further audit that are tried grow by this factor.
_GROWTH = 1.2
# A small audit fails on one unlucky row, so the advised one is at least so large that the precision allows this many
# mistakes in it.
_ALLOWED_MISTAKES = 10
# When the error is forecast for a larger audit, the confidence counts as much as this many audit rows. The error that
# it implies is halved, because calibration keeps the confidence of the best rows modest.
_WORTH_OF_CONFIDENCE = 20
# The advised audit should succeed this often.
_POWER = 0.8


@dataclass(frozen=True, eq=False)
class Guarantee:
    """For each row, the highest precision at which it is accepted.

    If m unchecked rows lie in a band of confidence or above, and at most u of them are wrong, their precision is at
    least 1 − u / m. A row gets the best such figure of any set that holds it. So the accepted rows only grow as the
    asked precision falls, and since all the bounds hold at once, a user may try any number of precisions.

    Attributes:
        precision: That figure, or 0. An audit row has the figure of the rows that it stands for.
        is_eligible: Whether each row is unchecked and like some label.
    """

    findings: Findings
    risk: float
    precision: np.ndarray
    is_eligible: np.ndarray

    @classmethod
    def of(cls, findings: Findings, level: float) -> "Guarantee":
        is_eligible = findings.audit.is_unchecked & ~findings.is_unlike
        is_covered = findings.is_unchanged & ~findings.is_unlike
        top, precision = findings.record["top"].to_numpy(), np.zeros(len(is_eligible))
        for cohort in findings.cohorts:
            n_rows = down_to_each_band(top[cohort.open[(is_eligible & is_covered)[cohort.open]]])
            of_band = np.where(n_rows > 0, 1 - cohort.most_wrong(1 - level) / np.maximum(n_rows, 1), 0)
            best = np.maximum.accumulate(np.r_[0, of_band, 0][::-1])[::-1]
            rows = np.r_[cohort.open, cohort.audited]
            precision[rows] = np.where(is_covered[rows], best[top[rows]], 0)
        return cls(findings, 1 - level, precision, is_eligible)

    def reaches(self, precision: float) -> np.ndarray:
        # The small term keeps rounding from refusing exactly 10 mistakes in 100 at 0.9.
        return self.precision >= precision - 1e-12

    def curve(self) -> pd.DataFrame:
        """The table that `SemiSupervisedEstimator.precision_curve` describes."""
        findings, is_eligible = self.findings, self.is_eligible
        is_audited = (findings.weights > 0) & ~findings.is_unlike
        is_skipped = is_audited & findings.audit.is_open
        present = findings.bands(is_eligible | is_audited)
        steps = pd.DataFrame(
            {
                "guaranteed": self.precision,
                "band": np.where(self.precision > 0, findings.record["top"], present),
                "threshold": np.where(is_eligible, findings.confidence, 1),
                "rows": is_eligible,
                "expected": np.where(is_eligible, findings.confidence, 0),
                "audited": is_audited,
                "right": is_audited & ~is_skipped & ~findings.is_wrong,
                "skipped": is_skipped,
            }
        )[is_eligible | is_audited].groupby(["guaranteed", "band"])
        table = steps.sum().assign(threshold=steps["threshold"].min()).sort_index(ascending=[False, True])
        table = table.cumsum().assign(threshold=table["threshold"].cummin())[table["rows"] > 0].reset_index()
        n_audited, n_right, n_skipped = (table[name].to_numpy() for name in ("audited", "right", "skipped"))
        return pd.DataFrame(
            {
                "threshold": table["threshold"],
                "rows": table["rows"],
                "share": table["rows"] / max(1, np.count_nonzero(findings.audit.is_unchecked)),
                "guaranteed": table["guaranteed"],
                "expected": table["expected"] / table["rows"],
                "audited": n_audited,
                "precision": n_right / np.where(n_audited > n_skipped, n_audited - n_skipped, np.nan),
                "precision_low": lowest_rate(n_right, n_audited, (1 - LEVEL) / 2),
                "precision_high": highest_rate(n_right + n_skipped, n_audited, (1 - LEVEL) / 2),
            }
        )

    def enough_rows(self, precision: float, *, is_flawless: bool) -> int:
        """The fewest further audit rows with which some rows would be accepted, or 0 if half of all are not enough.

        The forecast has some bad luck, or else no further mistake.
        """
        n_unchecked, n_audited = np.count_nonzero(self.findings.audit.is_unchecked), len(self.findings.checked)
        # Each round spends some of the risk, so a few large ones do better than many small ones.
        fewest = max(_ALLOWED_MISTAKES / (1 - precision) - n_audited, n_audited / 2)
        count = max(10, 10 * int(min(round(fewest), n_unchecked / 2) // 10))
        present = self.findings.bands(self.is_eligible)
        while count <= n_unchecked / 2:
            if self._forecast(count / n_unchecked, present, is_flawless) >= precision:
                return count
            count = 10 * int(np.ceil(_GROWTH * count / 10))
        return 0

    def _forecast(self, drawn_share: float, present: np.ndarray, is_flawless: bool) -> float:
        """The best precision that a further round would guarantee in the largest cohort."""
        findings, top = self.findings, self.findings.record["top"].to_numpy()
        stays = findings.stays_on_record(drawn_share) & self.is_eligible & (top < UNLIKE)
        rows, cohort = np.flatnonzero(self.is_eligible & ~stays), None
        for other in findings.cohorts:
            if other.looks and len(kept := other.open[stays[other.open]]) > len(rows):
                rows, cohort = kept, other
        share_before, found, n_frame = 0.0, np.zeros(BANDS, dtype=int), int(findings.audit.is_unchecked.sum())
        if cohort is None:
            top = present
        else:
            share_before, found = cohort.looks[-1].drawn_share, cohort.looks[-1].wrong + cohort.n_gone
            n_frame = cohort.n_frame
        n_rows, checked = down_to_each_band(top[rows]), findings.checked[findings.is_unchanged[findings.checked]]
        expected = down_to_each_band(top[rows], 1 - findings.confidence[rows]) / np.maximum(n_rows, 1)
        seen = checked[:0] if cohort is None else np.intersect1d(checked, cohort.audited)
        n_wrong = down_to_each_band(top[seen], findings.is_wrong[seen])
        rate = (n_wrong + _WORTH_OF_CONFIDENCE * expected / 2) / (down_to_each_band(top[seen]) + _WORTH_OF_CONFIDENCE)
        added = np.floor(drawn_share * n_rows).astype(int)
        if not is_flawless:
            found = found + np.maximum(binom.ppf(_POWER, added, np.clip(rate, 0, 1)), 0).astype(int)
        risk = self.risk * share_of_risk(next_round(findings.record)) * len(rows) / np.count_nonzero(self.is_eligible)
        missed = most_missed(found, 1 - (1 - share_before) * (1 - drawn_share), n_frame, risk)
        return float(np.max(np.where(n_rows > added, 1 - missed / np.maximum(n_rows - added, 1), 0)))
