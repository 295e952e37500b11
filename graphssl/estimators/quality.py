"""Each class's share, precision and recall, with intervals, and the confusions between classes."""

import numpy as np
import pandas as pd

from graphssl.estimators.results import Results
from graphssl.models.class_estimates import Estimate, precision_and_recall, share_estimate
from graphssl.review.audited_classes import audited_estimates
from graphssl.tasks import UNLABELED


def quality(results: Results) -> pd.DataFrame:
    """The table that `SemiSupervisedClassifier.quality` describes."""
    counts, codes = _count_confusions(results), results.given.codes
    estimates = audited_estimates(results.findings) if results.is_audited else _by_hidden_labels(results, counts)
    columns = {"labels": np.bincount(codes[codes != UNLABELED], minlength=len(counts)), "tested": counts.sum(axis=1)}
    for name, (value, low, high) in zip(("share", "precision", "recall"), estimates, strict=True):
        columns |= {name: value, f"{name}_low": np.fmin(low, value), f"{name}_high": np.fmax(high, value)}
    return pd.DataFrame(columns, index=_classes(results, "class")).assign(source=_source(results))


def confusions(results: Results) -> pd.DataFrame:
    """The table that `SemiSupervisedClassifier.confusions` describes."""
    table = pd.DataFrame(_count_confusions(results), _classes(results, "given"), _classes(results, "predicted"))
    table.attrs["source"] = _source(results)
    return table


def _classes(results: Results, name: str) -> pd.Index:
    return pd.Index(results.given.task.names, name=name, tupleize_cols=False)


def _source(results: Results) -> str:
    return "audit" if results.is_audited else "hidden labels"


def _count_confusions(results: Results) -> np.ndarray:
    if results.is_audited:
        findings = results.findings
        truth, predicted = findings.truth[findings.checked], findings.predicted[findings.checked]
    else:
        held_out, known = results.model.held_out(), results.given.known
        truth, predicted = known[held_out.truth], known[results.model.calibration(held_out.scores).argmax(axis=1)]
    counts = np.zeros((len(results.given.task.names),) * 2, dtype=int)
    np.add.at(counts, (truth, predicted), 1)
    return counts


def _by_hidden_labels(results: Results, counts: np.ndarray) -> tuple[Estimate, Estimate, Estimate]:
    model, widen = results.model, results.given.widen
    known = np.ix_(results.given.known, results.given.known)
    estimates = share_estimate(model), *precision_and_recall(model, counts[known])
    share, precision, recall = ((widen(value, np.nan), widen(low), widen(high, 1)) for value, low, high in estimates)
    return share, precision, recall
