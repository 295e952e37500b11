"""An audit: a random sample of the unlabelled rows, whose labels test the model and never train it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from graphssl._utils.parameters import check_integer
from graphssl.review.positions import read_mask
from graphssl.tasks import UNLABELED

# Tells the audit's random numbers from those of a user who chose the labels with the same seed.
_STREAM = 0xA0D17


@dataclass(frozen=True)
class Audit:
    """What is known of an audit before a model is fitted.

    Attributes:
        record: The record as it was given (see `audit_record`), or None if there is no audit.
        rows: The positions of the audit rows that count. One without a label was skipped.
        pending: The positions of the rows of any round in which no row has a label yet. They do not count.
        is_open: Whether each row still needs a label, and is one of those that the audit is about.
    """

    record: pd.DataFrame | None
    rows: np.ndarray
    pending: np.ndarray
    is_open: np.ndarray

    @classmethod
    def of(cls, record: pd.DataFrame | None, among: Any, codes: np.ndarray) -> "Audit":
        """`among` is `fit`'s parameter `audit_among`, and `codes` are all the given labels."""
        is_allowed, is_labeled = read_mask("audit_among", among, len(codes)), codes != UNLABELED
        rounds = np.zeros(0, dtype=int) if record is None else record["round"].to_numpy()
        drawn = np.flatnonzero(rounds)
        if len(outside := drawn[~is_allowed[drawn]]):
            raise ValueError(f"The audit row {outside[0]} is not one of audit_among, so it was not drawn from them.")
        is_begun = np.isin(rounds[drawn], rounds[drawn[is_labeled[drawn]]])
        return cls(record, drawn[is_begun], drawn[~is_begun], is_allowed & ~is_labeled)

    @property
    def is_free(self) -> np.ndarray:
        """Whether each row is in no round of the audit."""
        is_free = np.ones(len(self.is_open), dtype=bool)
        is_free[self.rows] = is_free[self.pending] = False
        return is_free

    @property
    def is_unchecked(self) -> np.ndarray:
        """Whether each row has no label and is in no round, so that it can be drawn or accepted."""
        return self.is_open & self.is_free

    def draw(self, n: int, seed: int) -> np.ndarray:
        """Draw up to n further rows, each with the same probability."""
        check_integer("n", n, minimum=0)
        rng = np.random.default_rng([seed, _STREAM, len(self.rows) + len(self.pending)])
        return np.sort(rng.permutation(np.flatnonzero(self.is_unchecked))[:n])
