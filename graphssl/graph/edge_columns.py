"""Which columns of a table hold the ends and the weights of its edges, whether it is a DataFrame or a file."""

import re
from collections.abc import Callable, Collection, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from graphssl._utils.text import fold
from graphssl._utils.wording import listed

# A name is compared without its punctuation, and without words such as "node" and "id": FromNodeId is "from".
_FILLERS = re.compile(r"[\W_]|node|vertex|edge|name|index|id")
_END_NAMES = [
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("src", "dest"),
    ("src", "tgt"),
    ("source", "destination"),
    ("origin", "destination"),
]
_NUMBERED_END = re.compile(r"(?:node|vertex|id)(?:id)?([12ab])(?:id)?")
_WEIGHT_NAMES = ["weight", "weights", "wt", "w", "strength", "value", "count"]
_EDGE_ID = re.compile(r"(?i)(edge|link)[\W_]?(id|no|nr|number|index)")
_SAVED_INDEX = re.compile(r"(?i)|unnamed: \d+|index|__index_level_\d+__")
# Two ends, an amount and a time. A wider table whose ends are not named may be a part of an adjacency matrix.
_MOST_CANDIDATES = 4


class UnclearEndsError(ValueError):
    """No two columns are clearly the ends. `likely` has the positions of the best guess."""

    likely: list[int]


def named_ends(names: Sequence[str]) -> list[int]:
    """The positions of the two columns that are named as the ends, or none."""
    # Of several names with one stem, such as source_name and source_id, the shortest counts.
    positions = sorted(range(len(names)), key=lambda at: len(names[at]), reverse=True)
    position = {_stem(names[at]): at for at in positions}
    for first, second in _END_NAMES:
        if first in position and second in position:
            return [position[first], position[second]]
    found = [at for at, name in enumerate(names) if _NUMBERED_END.fullmatch(re.sub(r"[\W_]", "", fold(name)))]
    return found if len(found) == 2 else []


def named_weights(names: Sequence[str]) -> list[int]:
    """The positions of the columns with a usual name for weights, the likeliest first."""
    return [at for usual in _WEIGHT_NAMES for at, name in enumerate(names) if _stem(name) == usual]


def count_numbering(frame: pd.DataFrame) -> int:
    """How many of the first columns only number the edges, as their own ids or an index that pandas saved do."""
    for at, (name, column) in enumerate(frame.iloc[:, :-2].items()):
        is_saved_index = _SAVED_INDEX.fullmatch(str(name).strip()) and column.dtype.kind in "iu" and column.is_unique
        if not (is_saved_index or _EDGE_ID.fullmatch(str(name).strip())):
            return at
    return max(frame.shape[1] - 2, 0)


def find_ends(
    frame: pd.DataFrame, no_ends: Collection[int], is_id: Callable[[str], bool] | None = None, has_header: bool = True
) -> list[int]:
    """The two columns that are named as the ends, or else the only two that can be.

    Args:
        frame: The table, of which the first rows are enough if `is_id` is given.
        no_ends: The columns that have another role, such as the weights.
        is_id: Whether a cell is the id of a node, if the nodes are known.
        has_header: False if the columns are only numbered. The ends are then usually the first two.
    """

    def holds_ids(at: int) -> bool:
        return is_id is None or frame.iloc[:, at].dropna().map(is_id).astype(bool).mean() > 0.5

    named = named_ends(list(map(str, frame.columns)))
    if any(map(holds_ids, named)):
        return named
    others = [at for at in range(count_numbering(frame), frame.shape[1]) if at not in no_ends]
    if is_id:
        holding = list(filter(holds_ids, others))
    else:
        holding = others[:2] if 2 < len(others) <= _MOST_CANDIDATES and _start_with_ends(frame.iloc[:, others]) else []
    if named:
        # The names may be those of something else, such as the dates `from` and `to`.
        return holding if len(holding) == 2 else named
    if has_header or frame.shape[1] <= _MOST_CANDIDATES:
        for ends in (others, holding, [] if has_header else others[:2]):
            if len(ends) == 2:
                return ends
    error = UnclearEndsError(
        "Cannot tell which two columns hold the ends of the edges. Name them 'source' and 'target'. The columns are "
        f"{listed([repr(name) for name in frame.columns], 8)}. An adjacency matrix must be square and numeric."
    )
    error.likely = list(dict.fromkeys([*holding, *others, 0, 1]))[:2]
    raise error


def _start_with_ends(frame: pd.DataFrame) -> bool:
    """Whether the first two columns share their values as much as any later two, as the ends of edges do."""
    values = [pd.Index(column.astype(str).unique()) for _, column in frame.items()]
    shares = [a.isin(b).sum() / max(len(a), len(b), 1) for a, b in pairwise(values)]
    first = frame.iloc[:, 0]
    counts_rows = first.dtype.kind in "iu" and bool((np.diff(first) == 1).all())
    return shares[0] >= max(shares) and not (counts_rows and shares[1])


def _stem(name: str) -> str:
    return _FILLERS.sub("", fold(name))
