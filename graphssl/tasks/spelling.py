"""When two spellings are one class or tag, and which spellings mean no label."""

import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from graphssl._utils.notes import Option
from graphssl._utils.text import MISSING, fold, tidy, trimmed

MAYBE_NO_LABEL = MISSING | {"-1", "-100"}


def class_name(cell: str) -> str:
    """A label as typed, without outer spaces, and 3.0 as 3, which is how it comes back from many programs."""
    return re.sub(r"^([+-]?\d+)(?!,000$)[.,]0+$", r"\1", trimmed(cell))


def visible(name: str) -> str:
    """A name without what a reader cannot see: extra spaces, the form of accents and the kind of line break."""
    return "\n".join(map(tidy, name.splitlines()))


def may_mean_no_label(cell: str) -> bool:
    return fold(class_name(cell)) in MAYBE_NO_LABEL


def usual_spelling(counts: Iterable[tuple[Any, int]], look: Callable[[Any], Any] = visible) -> dict[Any, Any]:
    """From each name to the one that is most often typed, among those that look the same."""
    totals: Counter[Any] = Counter()
    for name, count in counts:
        totals[name] += count
    usual = {look(name): name for name, _ in reversed(totals.most_common())}
    return {name: usual[look(name)] for name in totals}


def first_spelling(names: Iterable[str]) -> dict[str, str]:
    """From each name to the first that differs from it only in letter case or a final full stop."""
    firsts: dict[str, str] = {}
    return {name: firsts.setdefault(_loosely(name), name) for name in names}


def warn_two_spellings(names: Iterable[Any], task: str) -> None:
    """Name two classes or tags that are probably meant to be one."""
    for name, first in first_spelling(name for name in names if isinstance(name, str)).items():
        if name != first:
            advice = f"Spell them alike, or pass {Option('task', task)} if they differ."
            warnings.warn(f"The labels hold both {first!r} and {name!r}, which count as two. {advice}", stacklevel=6)
            return


def require_same_spelling(given: Collection[Any], named: Collection[Any]) -> None:
    """Refuse a named class without labels that differs from a label only in letter case or in spaces around it."""
    unnamed = {_loosely(trimmed(label)): label for label in given if isinstance(label, str) and label not in named}
    for name in named:
        if isinstance(name, str) and name not in given and _loosely(trimmed(name)) in unnamed:
            raise ValueError(
                f"The classes have {name!r}, but the labels have {unnamed[_loosely(trimmed(name))]!r}. Spell them "
                "alike, or name both as classes if they differ."
            )


def refuse_blanks_beside(marks: Collection[Any], noun: str, advice: str = "") -> None:
    """Refuse a usual mark for no label in a column that has blanks too, since it may then be a class or a tag."""
    for mark in marks:
        raise ValueError(
            f"The labels hold both blanks and {mark!r}. Pass {Option('unlabeled', mark)} if that means no label, or "
            f"{Option('unlabeled', None)} if it is a {noun}.{advice}"
        )


def counts_as_text(counts: Mapping[str, int], blanks: Collection[str] = ()) -> Counter[str]:
    """How often each label occurs. A value that may mean no label says nothing about the task."""
    found: Counter[str] = Counter()
    names = set(map(class_name, blanks))
    for cell, count in counts.items():
        if class_name(cell) not in names and not may_mean_no_label(cell):
            found[tidy(cell)] += count
    return found


def _loosely(name: str) -> str:
    return unicodedata.normalize("NFKC", visible(name)).casefold().removesuffix(".") or name
