"""Each class's share, precision and recall among the rows without a label, by an audit."""

import numpy as np

from graphssl.models.class_estimates import Estimate
from graphssl.models.error import LEVEL
from graphssl.review.exact_bounds import highest_rate, lowest_rate
from graphssl.review.findings import Findings

_RISK = (1 - LEVEL) / 2


def audited_estimates(findings: Findings) -> tuple[Estimate, Estimate, Estimate]:
    """Clopper-Pearson intervals, for Kish's effective counts if the audit rows have unequal weights.

    Nothing is known of skipped rows, of rows outside the audit, or of whether a changed prediction is right. For each
    end of an interval, such a row is taken to be of the class that moves it the farthest.
    """
    rows, truth, n_classes = findings.checked, findings.labels.values, len(findings.labels.task.names)
    worth = findings.weights[rows].sum() / np.sum(findings.weights[rows] ** 2)
    is_outside = findings.audit.is_open & ~findings.is_in_frame
    weights = worth * np.where(is_outside, 1, findings.weights)

    def count(codes: np.ndarray, among: np.ndarray) -> np.ndarray:
        return np.bincount(codes[among], weights[among], n_classes)

    unknown = np.union1d(findings.skipped, np.flatnonzero(is_outside))
    hits = rows[~findings.is_wrong[rows]]
    true, predicted, right = count(truth, rows), count(findings.predicted, rows), count(truth, hits)
    n_unknown = weights[unknown].sum()
    n_all = true.sum() + n_unknown
    share = _ratio(true, true.sum()), lowest_rate(true, n_all, _RISK), highest_rate(true + n_unknown, n_all, _RISK)

    # A changed prediction may have been mended after the audit showed it to be wrong, or the reverse.
    changed = rows[~findings.is_unchanged[rows]]
    surely = count(truth, np.setdiff1d(hits, changed))
    maybe = count(findings.predicted, unknown)
    n_predicted = predicted + maybe
    precision = (
        _ratio(right, predicted),
        lowest_rate(surely, n_predicted, _RISK),
        highest_rate(surely + count(findings.predicted, changed) + maybe, n_predicted, _RISK),
    )
    recall = (
        _ratio(right, true),
        lowest_rate(surely, true + n_unknown - maybe, _RISK),
        highest_rate(surely + count(truth, changed) + maybe, true + maybe, _RISK),
    )
    return share, precision, recall


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.nan)
