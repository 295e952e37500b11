"""The clause in the column `graphssl` that holds an audit's record for one row.

A row that could have been drawn reads `round 1 tests "cat", top 37%`. A row that was drawn must not show its
prediction, so it reads `rounds 1 to 2 test sealed 3f9a2c71d0e4, top 37%; drawn in round 2, 400 of 2540 rows`. The seal
keeps the prediction from the eye of whoever labels the row. It is no secret from someone who sets out to read it.
If the row could also have been drawn in rounds that tested another prediction, it has `, here since round 1`.
"""

import hashlib
import json
import re
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from graphssl.review.audit_record import BANDS, COUNTS, NOT_RANDOM, UNLIKE

QUOTED = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-f]{4})*"'
_UNLIKE, _OTHER = "unlike every label", "other"
_NUMBER = r"[1-9]\d{0,8}"
# A class, a set of tags or a number, in JSON.
_PREDICTION = rf"{QUOTED}|-?\d+(?:\.\d+)?(?:e[+-]?\d+)?|null"
AUDIT_CLAUSE = (
    rf"(?:round (?P<since>{_NUMBER}) tests|rounds (?P<first>{_NUMBER}) to (?P<until>{_NUMBER}) test) "
    rf"(?:(?P<prediction>{_PREDICTION})|sealed (?P<seal>(?:[0-9a-f]{{2}})+)), "
    rf"(?:top (?P<top>[1-9]\d?|{BANDS})%|{_UNLIKE})(?:, here since round (?P<joined>{_NUMBER}))?"
    rf"(?:; drawn in round (?P<round>{_NUMBER}), (?P<drawn>{_NUMBER}) of (?P<drawn_from>{_NUMBER}|{_OTHER}) rows)?"
)
_SALT_BYTES = 3


def read_counts(clause: str) -> dict[str, int]:
    """A clause's entries in the record, apart from the prediction. An empty clause has zeros."""
    found = re.fullmatch(AUDIT_CLAUSE, clause)
    if found is None:
        return dict.fromkeys(COUNTS, 0)
    return {
        "round": int(found["round"] or 0),
        "drawn": int(found["drawn"] or 0),
        "drawn_from": NOT_RANDOM if found["drawn_from"] == _OTHER else int(found["drawn_from"] or 0),
        "since": int(found["since"] or found["first"]),
        "until": int(found["since"] or found["until"]),
        "top": int(found["top"] or UNLIKE),
        "joined": int(found["joined"] or found["since"] or found["first"]),
    }


def read_prediction(clause: str, named: Callable[[str], Any]) -> Any:
    """The class, number or tags that a clause tests. `named` gives the present label for a text."""
    found = re.fullmatch(AUDIT_CLAUSE, clause)
    if found is None:
        return None
    text = found["prediction"]
    if found["seal"]:
        seal = bytes.fromhex(found["seal"])
        text = _masked(seal[_SALT_BYTES:], seal[:_SALT_BYTES]).decode(errors="replace").rstrip()
    value = json.loads(text) if re.fullmatch(_PREDICTION, text) else None
    return named(value) if isinstance(value, str) else value


def write_clause(entry: Any, width: int) -> str:
    """The clause for a row of the record. Sealed predictions are padded to one `width`, and salted by their `Index`."""
    place = _UNLIKE if entry.top == UNLIKE else f"top {entry.top}%"
    if entry.joined != entry.since:
        place += f", here since round {entry.joined}"
    rounds = f"round {entry.since} tests"
    if entry.since != entry.until:
        rounds = f"rounds {entry.since} to {entry.until} test"
    if not entry.round:
        return f"{rounds} {as_json(entry.predicted)}, {place}"
    salt = hashlib.shake_128(str(entry.Index).encode()).digest(_SALT_BYTES)
    seal = salt + _masked(as_json(entry.predicted).encode().ljust(width), salt)
    n_rows = _OTHER if entry.drawn_from == NOT_RANDOM else entry.drawn_from
    draw = f"drawn in round {entry.round}, {entry.drawn} of {n_rows} rows"
    return f"{rounds} sealed {seal.hex()}, {place}; {draw}"


def as_json(prediction: Any) -> str:
    if isinstance(prediction, float | np.floating):
        return json.dumps(float(prediction))
    return json.dumps(None if prediction is None else str(prediction), ensure_ascii=False)


def class_by_name(classes: Collection[Any]) -> Callable[[str], Any]:
    """Finds a class by its name, also after a spreadsheet has respelt it. A class that is gone keeps its name."""
    named = {respelt(str(label)): label for label in classes} | {str(label): label for label in classes}
    return lambda name: named.get(name, named.get(respelt(name), name))


def respelt(name: str) -> str:
    """One spelling for all that a spreadsheet may make of a class, such as 007 and 7, or true and TRUE."""
    if re.fullmatch(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?", name):
        return repr(float(name.replace(",", ".")))
    return name.lower() if name.lower() in ("true", "false") else name


def _masked(content: bytes, salt: bytes) -> bytes:
    """Masking twice gives the content back."""
    return bytes(a ^ b for a, b in zip(content, hashlib.shake_128(salt).digest(len(content)), strict=True))
