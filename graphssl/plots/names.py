"""Users' names of classes, tags and candidates, short enough to show and still distinct."""

import os
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

# How much of what two names share is shown before the place where they part.
_CONTEXT = 8


def short_names(values: Iterable[Any], length: int = 80) -> list[str]:
    """Each value on one line of about this length at most. A long one keeps its start, and what sets it apart."""
    names = ["".join(map(_visible, str(value))) for value in values]
    shared = dict.fromkeys(names, 0)
    ordered = sorted(shared)
    for pair in pairwise(ordered):
        for name in pair:
            shared[name] = max(shared[name], len(os.path.commonprefix(pair)))  # noqa: RUF071
    short = [_shortened(name, shared[name], length) for name in names]
    # A page shows several spaces as one.
    looks = [" ".join(name.split()) for name in short]
    counts = Counter(looks)
    return [name if counts[looks[at]] == 1 else f"{name} [{at + 1}]" for at, name in enumerate(short)]


def _visible(letter: str) -> str:
    return "↵" if letter == "\n" else " " if letter < " " else letter


def _shortened(name: str, n_shared: int, length: int) -> str:
    if len(name) > length and n_shared > length - _CONTEXT:
        resumes = min(n_shared - _CONTEXT, len(name) - length // 2 + _CONTEXT)
        resumes = max(resumes, name.find(" ", resumes, n_shared))
        name = f"{_start(name, length // 2)}…{name[resumes:]}"
    return name if len(name) <= length else f"{name[: length - 1]}…"


def _start(name: str, length: int) -> str:
    """At most so many of the first letters, up to the end of a word if one is near."""
    space = name.rfind(" ", length - _CONTEXT, length)
    return name[: length if space < 0 else space + 1]
