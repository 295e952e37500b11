"""The chart of precision against the share of rows accepted, in the coordinates of a unit square."""

from dataclasses import dataclass
from typing import Any

import numpy as np

Line = list[tuple[float, float]]


@dataclass(frozen=True)
class Curve:
    """The chart's parts.

    Attributes:
        ticks: The heights to mark, with their precisions as text.
        guaranteed: The precision that `accept` guarantees. It is empty without an audit.
        estimated: The audit's precision, or else the one that the confidence implies.
        goal: The height of the precision that was asked for, or None.
        accepted: The share of the rows that is accepted.
    """

    ticks: list[tuple[float, str]]
    guaranteed: Line
    estimated: Line
    goal: float | None
    accepted: float

    @classmethod
    def of(cls, classifier: Any, acceptance: Any) -> "Curve | None":
        """The chart, or None if no row is left to accept."""
        table = classifier.precision_curve()
        if (table := table[table["rows"] > 0]).empty:
            return None
        is_audited = table["precision"].notna().any()
        table = table.assign(estimated=table["precision" if is_audited else "expected"])
        guaranteed = table[(table["guaranteed"] > 0) & is_audited]
        lowest = min([table["estimated"].min(), *guaranteed["guaranteed"], acceptance.precision if acceptance else 1])
        span = next(span for span in (0.05, 0.1, 0.15, 0.2, 0.25, 0.5, 1) if 1 - span < lowest or span == 1)

        def height(precision: Any) -> Any:
            return np.clip(1 - (1 - precision) / span, 0, 1)

        # As steps, so that the line stays above the goal exactly as far as rows are accepted.
        edges = np.repeat([0, *guaranteed["share"]], 2)[1:-1]
        estimated = table.dropna(subset="estimated")
        n_accepted = acceptance.accepted.sum() if acceptance else 0
        return cls(
            [(place, f"{1 - span + place * span:.0%}") for place in np.linspace(0, 1, 6)],
            list(zip(edges, np.repeat(height(guaranteed["guaranteed"]), 2), strict=True)),
            list(zip(estimated["share"], height(estimated["estimated"]), strict=True)),
            height(acceptance.precision) if acceptance else None,
            max(table["share"][table["rows"] <= n_accepted], default=0),
        )
