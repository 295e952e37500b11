"""The confidence column, whose last digits reveal whether a user has edited the predicted class beside it.

An unlabelled row's confidence is its probability to four decimals, followed by three check digits that are a hash of
the predicted class. The digits stay with the row through sorting, deleting and any file format, float32 included.
"""

import re
import zlib
from collections import Counter
from collections.abc import Collection

import numpy as np
import pandas as pd

# No check ends in 0, so a confidence that was rounded reads as having no check, rather than a wrong one.
_CHECKS = [digits for digits in range(1000) if digits % 10]


def shown_confidence(probability: np.ndarray, predicted: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Confidence with the check digits of these names. It is 1 for given labels only, and below 0.9999 for others."""
    checks = _checks_of(predicted)
    ten_thousandths = np.minimum(np.floor(probability.astype(float) * 1e4), 9998)
    return np.where(given, 1.0, (ten_thousandths * 1000 + checks) / 1e7)


def check_digits(confidence: np.ndarray) -> np.ndarray:
    """Each row's fifth to seventh decimals."""
    return np.rint(np.nan_to_num(confidence) * 1e7).astype(np.int64) % 1000


def could_be_checks(digits: np.ndarray, classes: Collection[str]) -> bool:
    """Whether these digits can be our checks. Another program's decimals take more values than there are classes."""
    used = np.unique(digits[digits > 0])
    return len(used) <= len(classes) and bool(np.isin(used, _CHECKS).all())


def match_their_classes(predicted: np.ndarray, digits: np.ndarray) -> np.ndarray:
    """Which rows have the check digits of their `predicted` class. By chance, one class in 900 would."""
    return digits == _checks_of(predicted)


def changed_classes(predicted: np.ndarray, digits: np.ndarray, classes: Collection[str]) -> np.ndarray:
    """Which rows' `predicted` class is not the one that their check digits were made from."""
    changed = np.zeros(len(predicted), bool)
    checks = {name: _check_of(name) for name in classes}
    for check in np.unique(digits[(digits > 0) & (predicted != "")]):
        rows = (digits == check) & (predicted != "")
        # Without a match the class was renamed throughout, as when a spreadsheet makes a date of 1-2.
        written = [name for name in classes if checks[name] == check] or [Counter(predicted[rows]).most_common(1)[0][0]]
        changed[rows] = ~np.isin(predicted[rows], written)
    return changed


def _checks_of(names: np.ndarray) -> np.ndarray:
    codes, distinct = pd.factorize(names)
    return np.array([_check_of(name) for name in distinct])[codes]


def respelt(name: str) -> str:
    """One spelling for all that a spreadsheet may make of a class, such as 007 and 7, or true and TRUE."""
    if re.fullmatch(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?", name):
        return repr(float(name.replace(",", ".")))
    return name.lower() if name.lower() in ("true", "false") else name


def _check_of(name: str) -> int:
    return _CHECKS[zlib.crc32(respelt(name).encode()) % len(_CHECKS)]
