"""A fitted model together with the labels that were withheld from it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from graphssl._utils.arrays import Features
from graphssl._utils.caches import DropsCaches, rebuildable
from graphssl.estimators.given_labels import GivenLabels
from graphssl.models.error import LEVEL, ErrorEstimate
from graphssl.models.model import Model
from graphssl.review import suggestion as review
from graphssl.review.audit import Audit
from graphssl.review.audit_record import blank_record
from graphssl.review.audited_classes import audited_estimates
from graphssl.review.findings import Findings
from graphssl.review.novelty import Novelty
from graphssl.tasks import UNLABELED


@dataclass(frozen=True, eq=False)
class Results(DropsCaches):
    """What a classifier reports. Its codes are those of all classes, and every given label is kept."""

    model: Model
    given: GivenLabels
    audit: Audit
    novelty: Novelty

    @rebuildable
    def codes(self) -> np.ndarray:
        return np.where(self.given.codes == UNLABELED, self.given.known[self.model.codes], self.given.codes)

    @rebuildable
    def probabilities(self) -> np.ndarray:
        if not len(withheld := np.flatnonzero(self.given.is_withheld)):
            return self.model.probabilities
        probabilities = self.given.widen(self.model.probabilities).copy()
        probabilities[withheld] = 0
        probabilities[withheld, self.given.codes[withheld]] = 1
        return probabilities

    @rebuildable
    def confidence(self) -> np.ndarray:
        """The model's own confidence, also in the rows whose labels were withheld."""
        return self.model.probabilities.max(axis=1)

    @property
    def shares(self) -> np.ndarray:
        return self.given.widen(self.model.shares.stated)

    def predict_proba(self, features: Features, is_empty: np.ndarray | None) -> np.ndarray:
        return self.given.widen(self.model.predict_proba(features, is_empty))

    def predict(self, features: Features, is_empty: np.ndarray | None) -> np.ndarray:
        return self.given.decode(self.model.predict(features, is_empty))

    def columns(self) -> dict[str, Any]:
        """The columns `given`, `predicted` and `confidence` of all rows."""
        task = self.given.task
        return {
            "given": np.fromiter([*task.names.tolist(), None], dtype=object)[self.given.codes],
            "predicted": task.decode(self.codes),
            "confidence": self.probabilities.max(axis=1),
        }

    def suspects(self) -> pd.DataFrame:
        rows, predicted, scores = review.suspects(self.model)
        given, decode = self.model.samples.codes[rows], self.given.decode
        return pd.DataFrame({"row": rows, "given": decode(given), "predicted": decode(predicted), "score": scores})

    @rebuildable
    def findings(self) -> Findings:
        given, audit = self.given, self.audit
        return Findings(
            audit,
            given.task.names,
            given.codes,
            given.known[self.model.codes],
            self.confidence,
            self.novelty.is_unlike,
            blank_record(len(given.codes)) if audit.record is None else audit.record,
        ).completed()

    @property
    def is_audited(self) -> bool:
        """Whether an audit says anything about the rows that have no label."""
        return len(self.audit.rows) > 0 and len(self.findings.checked) > 0

    @rebuildable
    def error(self) -> ErrorEstimate:
        """The error by the audit if there is one, and else by the held-out labels."""
        estimate = ErrorEstimate.of(self.model)
        unknown = replace(estimate, rate=float("nan"), interval=(0.0, 1.0), beats_guess=False)
        if not self.audit.is_open.any():
            return unknown
        if not self.is_audited:
            # A model predicts its own predictions well, so such labels say nothing about other rows.
            is_circular = len(self.audit.rows) and 2 * self.findings.n_copied > len(self.model.samples.labeled)
            return unknown if is_circular else estimate
        shares, _, highs = audited_estimates(self.findings)[0]
        interval, commonest = self.findings.error_interval(LEVEL), shares.argmax()
        return replace(
            estimate,
            rate=self.findings.error_rate,
            interval=interval,
            guess_rate=float(1 - shares[commonest]),
            beats_guess=bool(interval[1] < 1 - (shares + highs)[commonest] / 2),
        )

    @rebuildable
    def groups(self) -> list[np.ndarray]:
        """The groups that may be a missing class, except those whose audit rows are mostly of known classes."""
        is_known = np.isin(self.given.codes, self.given.known)
        is_unknown = self.given.is_withheld & ~is_known
        return [rows for rows in self.novelty.groups if is_known[rows].sum() <= is_unknown[rows].sum()]
