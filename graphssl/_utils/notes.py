"""Options in notes, summaries and errors.

A message is written once. Where it advises an option, it gives the option's name and value as data, and the face in
use spells them: `text_model=None` in Python, and `--text-model none` on the command line.

    raise ValueError(f"To use the words alone, pass {Option('text_model', None)}.")

An option is spelt when it is formatted, so a constant may hold an `Option`, but no text that was made from one.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Option:
    """An option by its name in Python, with the value to give it, or `...` if the message only names it."""

    name: str
    value: Any = ...

    def __str__(self) -> str:
        return _spelling.get()(self)


class OptionError(ValueError):
    """Options that are wrong or do not go together, whatever the data is."""


def as_keyword(option: Option) -> str:
    """Python's spelling."""
    return f"{option.name}=" if option.value is ... else f"{option.name}={option.value!r}"


_spelling: ContextVar[Callable[[Option], str]] = ContextVar("spelling", default=as_keyword)


def present_spelling() -> Callable[[Option], str]:
    """For another process, whose messages are to be spelt as this one's."""
    return _spelling.get()


@contextmanager
def spelling(spell: Callable[[Option], str]) -> Iterator[None]:
    """Spell the options of all messages in another way than Python's."""
    token = _spelling.set(spell)
    try:
        yield
    finally:
        _spelling.reset(token)
