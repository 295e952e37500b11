"""Checks of a method's parameters, with messages that name the parameter."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any


def check_integer(name: str, value: Any, minimum: int = 1) -> None:
    """Raise a `ValueError` that names the parameter, unless its value is an integer of at least `minimum`.

    Args:
        name: The parameter's name, for the message.
        value: The value to check. True and False are refused.
        minimum: The smallest value that is allowed.

    Examples:
        >>> from graphssl.plugin.toolkit import check_integer
        >>> check_integer("n_neighbors", 0)
        Traceback (most recent call last):
        ValueError: n_neighbors must be a whole number of at least 1, not 0.
    """
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")


def check_positive(name: str, value: Any, below: float = math.inf) -> None:
    """Raise a `ValueError` that names the parameter, unless its value is a finite number above zero.

    Args:
        name: The parameter's name, for the message.
        value: The value to check. True and False are refused.
        below: An upper bound, which the value must stay below.

    Examples:
        >>> from graphssl.plugin.toolkit import check_positive
        >>> check_positive("alpha", 1.5, below=1)
        Traceback (most recent call last):
        ValueError: alpha must be a number above 0 and below 1, not 1.5.
    """
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < below:
        bound = "" if below == math.inf else f" and below {below:g}"
        raise ValueError(f"{name} must be a number above 0{bound}, not {value!r}.")


def check_limit(method: str, quantity: str, size: int, limit: int, remedy: str) -> None:
    """Refuse a job whose `size`, the value of `quantity`, is past a method's `limit`. `remedy` names the ways out."""
    if size > limit:
        raise ValueError(f"{method!r} takes at most {limit:,} {quantity}, but this would be {size:,}. {remedy}.")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Raise a `ValueError` that names the parameter, unless its value is one of the choices.

    Args:
        name: The parameter's name, for the message.
        value: The value to check.
        choices: The values that are allowed.

    Examples:
        >>> from graphssl.plugin.toolkit import check_choice
        >>> check_choice("metric", "manhattan", ["euclidean", "cosine"])
        Traceback (most recent call last):
        ValueError: metric must be one of 'euclidean', 'cosine', not 'manhattan'.
    """
    if value not in list(choices):
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
