"""What an estimator reports, whatever its task."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from graphssl._utils.arrays import Features
from graphssl._utils.caches import DropsCaches, rebuildable
from graphssl._utils.wording import counted, listed
from graphssl.models.model import Model
from graphssl.review.audit import Audit
from graphssl.review.audit_record import blank_record
from graphssl.review.explanation import Explained
from graphssl.review.findings import Findings
from graphssl.review.novelty import Novelty
from graphssl.tasks import Labels

Error = tuple[float, float, float]
"""An error, and the ends of its 90% interval."""


class Caution(str):
    """A line of a summary that gives a reason to doubt the predictions or their figures."""


class Tabulated(str):
    """A line of a summary that a page shows as a table or a list instead."""


class Results(DropsCaches, ABC):
    """A fitted model together with all given labels, of which those of the audit were withheld from it.

    Predictions are *values*, as `Task` defines them.

    Attributes:
        predicted: The model's own prediction of each row. It is the label where the model saw one.
        chances: The model's own probability of each class or tag. Numbers have no column.
        error: The error on the rows without a label: by the audit if there is one, else by the held-out labels.
    """

    predicted: np.ndarray
    chances: np.ndarray
    error: Error

    def __init__(self, model: Model, labels: Labels, audit: Audit) -> None:
        self.model, self.labels, self.audit, self.novelty = model, labels, audit, Novelty(model)

    @abstractmethod
    def predict(self, features: Features, is_empty: np.ndarray | None) -> np.ndarray:
        """The predictions of new rows."""

    @abstractmethod
    def confidence(self, tolerance: float | None = None) -> np.ndarray:
        """The probability that each of `predicted` is right."""

    @abstractmethod
    def measures(self) -> dict[str, np.ndarray]:
        """The columns that say how sure each row is. A row with a label is certain."""

    @abstractmethod
    def doubt(self) -> np.ndarray:
        """How much a label of each row is needed."""

    @abstractmethod
    def suspects(self) -> pd.DataFrame:
        """The labels that look wrong, with the columns `row`, `given`, `predicted` and `score`."""

    @abstractmethod
    def explained(self, rows: np.ndarray) -> Explained:
        """What `explain` has to account for in these rows."""

    @abstractmethod
    def summarize(self, row_names: Sequence[Any]) -> Iterator[str]:
        """How good the predictions are, and what to do next."""

    @property
    def usual_tolerance(self) -> float | None:
        """How far off a right prediction may be, where the user has not said."""
        return None

    @property
    def values(self) -> np.ndarray:
        """Each row's label, or else its prediction."""
        return self.labels.filling(self.predicted)

    def columns(self, *, as_text: bool = False) -> dict[str, Any]:
        """The columns `given` and `predicted` of all rows, and the `measures`."""
        labels, task = self.labels, self.labels.task
        if as_text and task.name == "tags":
            return {"given": labels.texts(), "predicted": task.texts(self.values)} | self.measures()
        given = labels.values if task.name == "numbers" and not as_text else labels.cells()
        return {"given": given, "predicted": task.cells(self.values)} | self.measures()

    @rebuildable
    def findings(self) -> Findings:
        record = blank_record(len(self.labels)) if self.audit.record is None else self.audit.record
        answers = self.predicted, self.confidence(self.usual_tolerance), self.novelty.is_unlike
        return Findings(self.audit, self.labels, *answers, record, self.usual_tolerance).completed()

    def findings_within(self, tolerance: float | None) -> Findings:
        if tolerance is None and self.usual_tolerance is None:
            return self.findings
        # The task refuses to judge numbers without a tolerance.
        self.labels.task.is_right(self.predicted[:0], self.predicted[:0], tolerance)
        return replace(self.findings, confidence=self.confidence(tolerance), tolerance=tolerance)

    def with_audit(self, audit: Audit) -> Self:
        """The same for another audit, which withholds the same labels."""
        results = copy(self)
        results.audit = audit
        return results

    @property
    def is_audited(self) -> bool:
        """Whether an audit says anything about the rows that have no label."""
        return len(self.audit.rows) > 0 and len(self.findings.checked) > 0

    def audited_loss(self) -> tuple[float, float]:
        """The audit rows' weighted error, as the task measures it, and its variance by the delta method."""
        rows = self.findings.checked
        losses, weights = (
            self.labels.task.losses(self.predicted[rows], self.labels.values[rows]),
            self.findings.weights[rows],
        )
        sizes = np.ones(len(rows)) if losses.sizes is None else losses.sizes
        total = max(weights @ sizes, weights.min())
        rate = weights @ losses.rows / total
        variance = np.sum((weights * (losses.rows - rate * sizes)) ** 2) / total**2
        # The error on the rows that are left has sampling noise of its own.
        return float(rate), float(variance * (1 + len(rows) / self.audit.is_open.sum()))

    def allowing_for_gaps(self, audited: Error, held_out: Error) -> Error:
        """Where the audit does not speak for every row, its interval also spans that of the held-out labels."""
        findings = self.findings
        if not (findings.n_outside or findings.n_changed or findings.n_gone or len(findings.skipped)):
            return audited
        return audited[0], min(audited[1], held_out[1]), max(audited[2], held_out[2])

    def describe_audit(self) -> Iterator[str]:
        """What the audit's figures cannot vouch for."""
        if n_pending := len(self.audit.pending):
            yield f"Left out a round of the audit in which no row has a label yet ({counted(n_pending, 'row')})."
        if not len(self.audit.rows) or not self.audit.is_open.any():
            return
        findings = self.findings
        if not self.is_audited:
            yield Caution(
                "The audit is no random sample of the rows that have no label now, since rows were added, copied or "
                "taken out. Audit a further round."
            )
            return
        if np.ptp(findings.weights[findings.checked]):
            yield "Rows have come or gone since the draw, so each audit row counts for the rows like it that are here."
        if n_skipped := len(findings.skipped):
            yield Caution(
                f"The audit has {counted(n_skipped, 'row')} without a label. Skipped rows are often the hard ones, so "
                "the error may be higher, and the interval allows for that."
            )
        gaps = [
            (findings.n_outside, "row", " that came after the draw"),
            (findings.n_changed - findings.n_renamed, "row", " whose prediction has changed"),
            (findings.n_renamed, "row", " whose class was renamed or removed"),
            (findings.n_gone, "deleted audit row", ""),
        ]
        if named := [counted(count, noun) + rest for count, noun, rest in gaps if count]:
            yield Caution(f"The audit says nothing of {listed(named)}, so the interval is wider.")

    def describe_coverage(self, consequence: str) -> Iterator[str]:
        if share := self.model.uncovered_share:
            yield Caution(
                f"The labels cover only part of the data: {share:.0%} of the unlabelled rows are unlike the labelled "
                f"ones. {consequence}"
            )


def against_guess(sentence: str, is_better: bool) -> str:
    """A sentence on the error of a constant guess, with a caution unless the predictions are clearly better."""
    return sentence if is_better else Caution(f"{sentence} The predictions are not clearly better than that guess.")
