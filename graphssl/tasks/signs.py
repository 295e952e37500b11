"""What the given labels say about the task: whether they are plainly classes, numbers or tags, or leave it in doubt."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from graphssl._utils.notes import Option
from graphssl._utils.wording import counted
from graphssl.tasks.amounts import DATE_OR_TIME, Amount, read_amount
from graphssl.tasks.tag_cells import (
    NO_TAGS,
    PUNCTUATION,
    are_indicators,
    find_separator,
    holds_choices,
    split_tags,
)
from graphssl.tasks.task import TaskName

# Up to this many whole numbers, such as 3, 7 and 404, may well be classes with one label each.
FEW_CLASSES = 20
# Whole numbers still count as class codes 0 … n if one code in this many occurs, since a few labels miss most codes.
_CODES_PER_SEEN_CODE = 4
# Fewer different values than this, such as 3, 7 and 404, are too few to look like measurements, unless large.
_FEWEST_MEASUREMENTS = 5
_LARGE_CODE = 1000
# Many classes that are numbered from 0 or 1 leave hardly a code out. Counts and scores thin out at the ends.
_CODES_IN_USE = 0.9
# Fewer lists than one label in ten may be a labeller's hesitation between two classes.
_FEW_LISTS = 0.1
_WRITTEN_BY_A_PROGRAM = re.compile(r"\[(['\"].*)?\]")
_MEANING = {"classes": "if each value is a class", "numbers": "to predict amounts", "tags": "if a row can have several"}


class Doubt(NamedTuple):
    """Labels that may be classes or the `other` task.

    Attributes:
        other: That task.
        cause: The end of a sentence that starts "The labels hold".
        guess: The reading with which a classifier goes on after a warning, or None if it must ask.
    """

    other: TaskName
    cause: str
    guess: TaskName | None = "classes"

    def question(self, subject: str) -> str:
        """The message that asks for the task."""
        choices = ", or ".join(f"{Option('task', task)} {_MEANING[task]}" for task in (self.other, "classes"))
        return f"{subject} holds {self.cause}. Pass {choices}."


def read_signs(counts: Mapping[str, int]) -> TaskName | Doubt:
    """The task that these labels show, each of which was given so many times."""
    if are_indicators(counts) or any(map(holds_choices, counts)):
        return "tags"
    amounts = {cell: amount for cell in counts if (amount := read_amount(cell))}
    # Letters after the digits are a unit only if they are always the same: 1st and 2nd, or 12A and 12B, are names.
    usual = Counter(amount.unit for amount in amounts.values()).most_common(1)
    amounts = {cell: each for cell, each in amounts.items() if not each.unit.isalpha() or each.unit == usual[0][0]}
    if 2 * len(amounts) > len(counts):
        signs = _of_amounts(amounts, np.array([counts[cell] for cell in amounts]))
        if signs != "classes" or len(amounts) == len(counts):
            return signs
    times = [cell for cell in counts if DATE_OR_TIME.fullmatch(cell)]
    if len(times) >= max(_FEWEST_MEASUREMENTS, len(counts) / 2) and np.median([counts[cell] for cell in times]) == 1:
        return Doubt("numbers", f"dates or durations, such as {times[0]}, which must be converted to count as numbers")
    return _of_words(counts)


def _of_amounts(amounts: Mapping[str, Amount], counts: np.ndarray) -> TaskName | Doubt:
    cells, values = list(amounts), np.array([amount.value for amount in amounts.values()])
    if any(re.match(r"0\d", cell) for cell in cells):
        return "classes"
    if all(amount.is_plain for amount in amounts.values()):
        codes, places = np.unique(values, return_inverse=True)
        if _are_codes(codes, np.bincount(places, counts)):
            return "classes"
        # Measurements seldom repeat, and do not count from zero as a few labels of many classes do.
        guess: TaskName | None = "classes" if np.median(counts) > 1 or _are_class_codes(codes) else None
        return Doubt("numbers", f"{len(codes):,} different whole numbers, such as {cells[0]} and {cells[1]}", guess)
    if len(cells) == 1:
        return "numbers"
    if len(cells) == 2 and counts.min() > 1:
        return "classes"
    if _may_be_grades(values, counts):
        return Doubt("numbers", f"{len(cells):,} values that may be grades or codes, such as {cells[0]} and {cells[1]}")
    return "numbers"


def _are_codes(codes: np.ndarray, counts: np.ndarray) -> bool:
    """Whether distinct whole numbers, in rising order, are plainly classes."""
    if len(codes) < 3 or (len(codes) < _FEWEST_MEASUREMENTS and codes[-1] < _LARGE_CODE):
        return True
    if len(codes) <= FEW_CLASSES:
        return bool(np.median(counts) > 1) or _are_class_codes(codes)
    is_numbered = codes[0] in (0, 1) and len(codes) >= _CODES_IN_USE * codes[-1]
    # Only a person who labels class by class gives each value equally often.
    return bool(is_numbered or 1 < counts.min() == counts.max())


def _may_be_grades(values: np.ndarray, counts: np.ndarray) -> bool:
    """Whether fractions or prices may name classes, as the grades 0.5, 1.0 and 1.5 or the plans $5 and $10 do."""
    distinct = np.unique(values)
    if len(distinct) > FEW_CLASSES:
        # However often measurements repeat, some occur only once.
        return bool(counts.min() > 1)
    # Many amounts, such as refunds, are mostly zero.
    if len(distinct) < len(values) or counts[values != 0].mean() >= 2:
        return True
    if len(distinct) < _FEWEST_MEASUREMENTS:
        return all(float(f"{value:.2g}") == value for value in distinct)
    # They fill at least half of the steps of a scale that goes through zero.
    steps = distinct / np.diff(distinct).min()
    return bool(np.ptp(steps) < 2 * len(distinct) and np.allclose(steps, steps.round()))


def _of_words(counts: Mapping[str, int]) -> TaskName | Doubt:
    separator = find_separator(counts)
    parts = {cell: split_tags(cell, separator) for cell in counts}
    if counts and all(map(_WRITTEN_BY_A_PROGRAM.fullmatch, counts)):
        return "tags"
    lists = [cell for cell in counts if len(parts[cell]) > 1]
    if not lists:
        return Doubt("tags", f"{NO_TAGS!r}, but no list of tags") if NO_TAGS in map(str.lower, counts) else "classes"
    if separator == " ":
        # Nothing but their meaning tells "shirt dress" beside "shirt" and "dress" from two tags.
        return Doubt("tags", f"words that may be tags with spaces between them, such as {lists[0][:60]!r}", None)
    n_lists, n_labels = sum(counts[cell] for cell in lists), sum(counts.values())
    # A tag turns up at several places in lists of several lengths. A part of a name or a path keeps its place.
    places = {(part, at, len(each)) for each in parts.values() for at, part in enumerate(each)}
    moves = len(places) > len({part for part, _, _ in places})
    most_move = _most_parts_move(list(counts), separator)
    are_tags = most_move or (moves and separator not in ",#")
    if separator in ",#" and not are_tags:
        # Names often hold these, as "Salem, OR" and "Room#2" do. But their parts are seldom labels, and they have few
        # lengths.
        hold_labels = 2 * sum(any(part in counts for part in parts[cell]) for cell in lists) > len(lists)
        if not (hold_labels or (moves and len({length for _, _, length in places}) > 2)):
            return "classes"
    is_shared = sum(map(len, parts.values())) > len({part for part, _, _ in places})
    if not is_shared and (len(lists) == 1 < len(counts) or all(counts[cell] > 1 for cell in lists)):
        # These are names that happen to hold the separator: no part of them occurs in any other label.
        return "classes"
    if are_tags and n_lists >= max(min(2, n_labels / 2), _FEW_LISTS * n_labels):
        return "tags"
    cause = f"{separator!r} in {n_lists:,} of its {counted(n_labels, 'label')}, such as {lists[0][:60]!r}"
    if not most_move:
        return Doubt("tags", cause)
    # Unlike a comma or a bar, a semicolon is seldom part of a name.
    return Doubt("tags", cause, "tags" if separator == ";" else None)


def _are_class_codes(codes: np.ndarray) -> bool:
    """Whether distinct whole numbers, in rising order, have no gap or look like some of the codes 0 … n."""
    largest_gap = np.diff(codes).max()
    counts_from_zero = 0 <= codes[0] <= largest_gap and codes[-1] <= _CODES_PER_SEEN_CODE * len(codes)
    return bool(largest_gap == 1 or counts_from_zero)


def _most_parts_move(texts: Sequence[str], separator: str) -> bool:
    """Whether most parts of the lists behave like tags.

    A tag occurs in different positions: alone, first in a list, or later in one. A part of a name, such as "OR" in
    "Salem, OR", always has the same position.
    """
    parts_of = {text: split_tags(text, "#") if separator == "#" else _parts(text) for text in texts}
    places = defaultdict(set)
    for parts in parts_of.values():
        for position, part in enumerate(parts):
            places[part].add("alone" if len(parts) == 1 else "later" if position else "first")
    lists = [value for value, parts in parts_of.items() if len(parts) > 1]
    moves = [len(places[part]) > 1 for value in lists for part in parts_of[value]]
    return 2 * sum(moves) > len(moves)


def _parts(text: str) -> list[str]:
    return [part.strip(" []{}()'\"") for part in re.split(f"[{PUNCTUATION}]", text.strip(" " + PUNCTUATION))]
