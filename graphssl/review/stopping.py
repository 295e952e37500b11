"""When to stop a search: a bound, from the audit's random rows, on the rows of a class that are still unlabelled."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from graphssl._utils.notes import Option
from graphssl._utils.parameters import check_positive
from graphssl._utils.wording import counted

# The values of ρ, and a prior on them. Most weight is on a search that has missed nothing.
_RATIOS, _PRIOR = np.array([1e-6, 0.2, 0.4, 0.6, 0.8]), np.array([8, 4, 2, 1, 1]) / 16
# Random rows prove little until the ranking has run dry, so this share of the rows is searched in vain first.
_IN_VAIN = 0.15


@dataclass(frozen=True)
class SearchStatus:
    """Whether a search has found enough of a class. `search_status` returns it. Print it for the verdict.

    Unless you can stop, the next step is the first of `to_finish`, `to_search` and `to_draw` that is not 0. These are
    advice: the guarantee holds whichever rows you check, and however often you ask.

    Attributes:
        find: The class or tag.
        recall: The share of its rows that must be found.
        level: The confidence level.
        found: The rows that are labelled with it.
        unchecked: The rows without a label.
        most_missed: The most of these that can have it, at that level.
        lowest_recall: The recall that this guarantees.
        can_stop: Whether that is enough.
        to_finish: The audit's rows that still need a label.
        to_search: The rows to check from `suggest(find=...)` before random rows are worth drawing.
        to_draw: The rows to draw with `draw_audit`. They are enough if none of them has the class.
        deleted: The audit's rows that are gone. Each may have had the class, which weakens the bound.

    Examples:
        >>> import graphssl
        >>> clf = graphssl.GraphClassifier().fit([[0], [1], [2], [9]], ["ok", "ok", None, "fraud"])
        >>> status = clf.search_status("fraud", recall=0.95)
        >>> status.found, status.most_missed, status.can_stop
        (1, 1, False)
    """

    find: Any
    recall: float
    level: float
    found: int
    unchecked: int
    most_missed: int
    lowest_recall: float
    can_stop: bool
    to_finish: int
    to_search: int
    to_draw: int
    deleted: int

    def __str__(self) -> str:
        start = f"Found {counted(self.found, 'row')} of {self.find!r}."
        if not self.unchecked:
            return f"{start} You can stop: every row is checked."
        if self.most_missed < self.unchecked:
            start += (
                f" With {100 * self.level:g}% confidence, the {counted(self.unchecked, 'unchecked row')} hold at most "
                f"{self.most_missed:,} more, so the recall is at least {int(1000 * self.lowest_recall + 1e-9) / 10:g}%."
            )
        if self.can_stop:
            return f"{start} You can stop."
        if self.deleted:
            start += (
                f" The audit has lost {counted(self.deleted, 'row')}, which may have had it. Put back what you can."
            )
        return f"{start} Do not stop yet: to show a recall of {100 * self.recall:g}%, {self._next_step()}."

    def _next_step(self) -> str:
        if self.to_finish:
            return f"label the audit's {counted(self.to_finish, 'open row')}"
        if not self.to_draw:
            return f"check the last {counted(self.to_search, 'row')}"
        if self.to_search:
            return f"check about {counted(self.to_search, 'more suggested row')}, and then some random ones"
        return (
            f"check {counted(self.to_draw, 'random row')}, which {Option('audit', self.to_draw)} or draw_audit draws. "
            f"That is enough if none of them is {self.find!r}"
        )


def search_status(
    find: Any, is_found: np.ndarray, is_open: np.ndarray, record: pd.DataFrame, recall: float, level: float
) -> SearchStatus:
    """The status of a search among some rows, from their labels and their part of the audit's record."""
    check_positive("recall", recall, below=1)
    check_positive("level", level, below=1)
    rounds, joined, until = (record[name].to_numpy() for name in ("round", "joined", "until"))
    looks: list[Any] = []
    n_deleted = 0
    # An earlier round says nothing of rows that were added after it.
    for number, drawn in record[(rounds > 0) & (rounds >= joined.max(initial=0))].groupby("round"):
        in_frame, (n_drawn, n_frame) = (joined > 0) & (until >= number), drawn[["drawn", "drawn_from"]].max()
        # Copied rows, or the audits of two tables in one, are no random sample.
        if len(drawn) <= n_drawn and 0 < in_frame.sum() <= n_frame == drawn["drawn_from"].min():
            n_clear = np.count_nonzero((rounds == number) & ~is_open & ~is_found)
            looks.append((n_drawn / n_frame, n_drawn - n_clear, np.count_nonzero(in_frame & is_found)))
            n_deleted += int(n_drawn) - len(drawn)
    n_found, n_open, n_waiting = (int(each.sum()) for each in (is_found, is_open, is_open & (rounds > 0)))
    n_covered = int(np.sum(is_open & (joined > 0) & (until == until.max(initial=0))))
    missed = n_open - n_covered + bisect_left(range(1, n_covered + 1), True, key=lambda m: _refutes(looks, m, level))
    allowed = int(n_found * (1 - recall) / recall + 1e-9)

    n_search = n_draw = 0
    if missed > allowed and not n_waiting:
        kept = looks if n_covered == n_open else []
        n_draw = bisect_left(
            range(n_open), True, key=lambda n: _refutes([*kept, (n / n_open, 0, 0)], allowed + 1, level)
        )
        n_in_vain = np.count_nonzero(~is_open & ~is_found & (rounds == 0))
        n_setbacks = sum(hits > 0 for _, hits, _ in looks)
        n_search = max(0, int(n_found + _IN_VAIN * len(is_open) * (1 + n_setbacks / 2)) - int(n_in_vain))
        if n_search >= n_open or (n_draw == n_open and not n_search):
            n_search, n_draw = n_open, 0
    lowest = n_found / (n_found + missed) if missed else 1.0
    counts = n_waiting, n_search, n_draw, n_deleted
    return SearchStatus(find, recall, level, n_found, n_open, missed, lowest, missed <= allowed, *counts)


def _refutes(looks: list[tuple[float, int, int]], n_missed: int, level: float) -> bool:
    """Whether the rounds show that fewer than `n_missed` rows of the class are left.

    Round j drew a share π of the rows that were then unlabelled, and k of the drawn rows have the class. If g of all
    those rows have been found since and m are left, they held at least m + g. For any ρ below 1,

        E = Π_j ρ^k / (1 − π (1 − ρ))^(m + g)

    is then at most a supermartingale that starts at 1, because drawing without replacement gives ρ^k no higher a mean
    than independent draws do. So is its mean over a prior on ρ. By Ville's inequality that ever reaches 1 / (1 − level)
    with a probability of at most 1 − level, whatever is searched between the rounds and however their sizes are chosen.
    """
    shares, hits, since = np.reshape(looks, (-1, 3)).T[:, :, None]
    factors = hits * np.log(_RATIOS) - (n_missed + since) * np.log1p(-shares * (1 - _RATIOS))
    return bool(looks) and bool(logsumexp(factors.cumsum(axis=0), axis=1, b=_PRIOR).max() >= -np.log1p(-level))
