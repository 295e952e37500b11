"""Recognising targets that are not classes: measurements, and lists of tags."""

import re
from collections import defaultdict
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np

from graphssl.tasks.tag_cells import PUNCTUATION, find_separator, lists_of_words, split_tags

# Up to this many whole numbers, such as 3, 7 and 404, may well be classes with one label each.
FEW_CLASSES = 20
# Whole numbers still count as class codes 0 … n if one code in this many occurs, since a few labels miss most codes.
_CODES_PER_SEEN_CODE = 4
# A number, perhaps with a currency or percent sign. Digits with a leading zero, as in 007, are an identifier instead.
_AMOUNT = re.compile(r"[-+]?[$€£¥]? ?[-+]?(?!0\d)[.,]?\d[\d., ]*([eE][-+]?\d+)? ?[$€£¥%]?")
TAG_SEPARATORS = f"{PUNCTUATION}# "


def require_classes(values: Sequence[Any], counts: np.ndarray) -> None:
    """Refuse distinct labels, each given `counts` times, that are measurements or lists of tags."""
    fractions = [v for v in values if isinstance(v, complex) or (isinstance(v, float) and not v.is_integer())]
    if fractions:
        raise ValueError(
            f"Unknown label type: continuous. The label {fractions[0]!r} looks like a measurement, not a class. "
            "To predict numbers, use AutoGraphRegressor. If it is a class, pass the labels as text."
        )
    if are_measurements(values, counts):
        raise ValueError(
            f"The labels look like measurements, not classes: {counts.sum():,} labels hold {len(values):,} different "
            f"numbers, such as {values[0]} and {values[1]}. To predict numbers, use AutoGraphRegressor. If they are "
            "classes, pass them as a pandas Categorical."
        )
    if example := tag_list(values):
        raise ValueError(
            f"The labels look like lists of tags, such as {example!r}. If they are, give a classifier or `compare` "
            'task="tags". If each combination is a class, pass task="classes" or a pandas Categorical.'
        )


def are_measurements(values: Sequence[Any], counts: np.ndarray) -> bool:
    """Whether the values are many numbers, most of which occur once, and are not class codes."""
    if len(values) <= FEW_CLASSES or np.median(counts) > 1:
        return False
    if not all(isinstance(value, Real) or _AMOUNT.fullmatch(str(value).strip()) for value in values):
        return False
    try:
        codes = np.sort([int(value) for value in values])
    except ValueError:
        return True
    return not are_class_codes(codes)


def are_class_codes(codes: np.ndarray) -> bool:
    """Whether distinct whole numbers, in rising order, have no gap or look like some of the codes 0 … n."""
    largest_gap = np.diff(codes).max()
    counts_from_zero = 0 <= codes[0] <= largest_gap and codes[-1] <= _CODES_PER_SEEN_CODE * len(codes)
    return bool(largest_gap == 1 or counts_from_zero)


def tag_list(values: Sequence[Any]) -> str | None:
    """Return an example if the values are lists of tags, or else None.

    A tag occurs in different positions: alone, first in a list, or later in one. A part of a name, such as "OR" in
    "Salem, OR", always has the same position.
    """
    texts = [value for value in values if isinstance(value, str)]
    separator = find_separator(texts)
    if separator == " ":
        return lists_of_words(texts)[0]
    parts_of = {text: split_tags(text, "#") if separator == "#" else _parts(text) for text in texts}
    places = defaultdict(set)
    for parts in parts_of.values():
        for position, part in enumerate(parts):
            places[part].add("alone" if len(parts) == 1 else "later" if position else "first")
    lists = [value for value, parts in parts_of.items() if len(parts) > 1]
    moves = [len(places[part]) > 1 for value in lists for part in parts_of[value]]
    return lists[0] if 2 * sum(moves) > len(moves) else None


def _parts(text: str) -> list[str]:
    return [part.strip(" []{}()'\"") for part in re.split(f"[{PUNCTUATION}]", text.strip(" " + PUNCTUATION))]
