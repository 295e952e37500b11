"""How much each source covers, how often it is right, and what it confuses."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from graphssl._utils.intervals import wilson_interval
from graphssl.models.error import LEVEL
from graphssl.tasks import Labels
from graphssl.weak.ballots import Reading

# The model's probabilities lean on the source's own votes, so they count only as much as this many labels.
_LABELS_FOR_MODEL = 20
_COLUMNS = ["votes", "coverage", "accuracy", "accuracy_low", "accuracy_high", "tested", "right"]
_COLUMNS += ["says", "instead_of", "confused"]


def source_table(reading: Reading | None, chances: np.ndarray, labels: Labels) -> pd.DataFrame:
    """The table that `SemiSupervisedClassifier.sources` describes. `chances` are the model's probabilities."""
    rows, sources, are_classes = [], reading.ballots.sources if reading else [], labels.task.has_one_name
    if reading:
        truth = chances.astype(np.float32)
        truth[labels.is_known] = np.eye(truth.shape[1])[labels.known] if are_classes else labels.known
        rows = [
            _of_source(reading, cells, truth, labels.is_known, are_classes) for cells in reading.ballots.positions.T
        ]
    table = pd.DataFrame(rows, pd.Index(sources, name="source", tupleize_cols=False), _COLUMNS, dtype=object)
    # A column of classes with gaps must not turn 3 into 3.0.
    return table.infer_objects().assign(says=table["says"], instead_of=table["instead_of"])


def _of_source(
    reading: Reading, cells: np.ndarray, probabilities: np.ndarray, is_labeled: np.ndarray, are_classes: bool
) -> dict[str, Any]:
    rows = np.flatnonzero(reading.is_cast[cells])
    says = sparse.csr_array(reading.says.astype(np.float32))[cells[rows]]
    # From each name that the source gives to the true ones, by the model and on the labelled rows.
    expected, seen = (says[part].T @ probabilities[rows[part]] for part in (slice(None), is_labeled[rows]))
    given, n_tested, n_right = says.sum(axis=0), says[is_labeled[rows]].sum(), round(np.trace(seen))
    n_votes = max(given.sum(), 1)
    low, high = wilson_interval(n_right / n_tested, n_tested, LEVEL) if n_tested else (0.0, 1.0)
    accuracy = (n_right + _LABELS_FOR_MODEL * np.trace(expected) / n_votes) / (n_tested + _LABELS_FOR_MODEL)
    wrong = expected - np.diag(np.diag(expected)) if are_classes else np.diag(given - np.diag(expected))
    said, true = np.unravel_index(wrong.argmax(), wrong.shape)
    has_mistake = wrong.max() >= 0.5
    return {
        "votes": len(rows),
        "coverage": len(rows) / len(cells),
        "accuracy": float(np.clip(accuracy, low, high)) if given.any() else np.nan,
        "accuracy_low": float(low),
        "accuracy_high": float(high),
        "tested": int(n_tested),
        "right": n_right,
        "says": reading.names[said] if has_mistake else None,
        "instead_of": reading.names[true] if has_mistake and are_classes else None,
        "confused": float(wrong.max() / n_votes) if has_mistake else 0.0,
    }
