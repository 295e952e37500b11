"""The cells of the column `graphssl`, which hold an audit's record in words.

A row that could have been drawn reads `round 1 tests "cat", top 37%`. A row that was drawn must not show its
prediction, so it reads `rounds 1 to 2 test sealed 3f9a2c71d0e4, top 37%; drawn in round 2, 400 of 2540 rows`.
"""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Collection
from typing import Any

from graphssl.review.audit_record import BANDS, NOT_RANDOM, UNLIKE
from graphssl.tables.confidence import respelt

_UNLIKE, _OTHER = "unlike every label", "other"
_NUMBER = r"[1-9]\d{0,8}"
_CELL = re.compile(
    rf"(?:round (?P<since>{_NUMBER}) tests|rounds (?P<first>{_NUMBER}) to (?P<until>{_NUMBER}) test) "
    rf'(?:(?P<name>"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-f]{{4}})*")'
    rf"|sealed (?P<seal>[0-9a-f]{{12}})), (?:top (?P<top>[1-9]\d?|{BANDS})%|{_UNLIKE})"
    rf"(?:; drawn in round (?P<round>{_NUMBER}), (?P<drawn>{_NUMBER}) of (?P<drawn_from>{_NUMBER}|{_OTHER}) rows)?"
)
_SALT = 4


def is_record(cell: str) -> bool:
    return bool(_CELL.fullmatch(cell.strip()))


def read_counts(cell: str) -> dict[str, int]:
    """A cell's entries in the record, apart from the prediction. An empty cell has zeros."""
    found = _CELL.fullmatch(cell.strip())
    if found is None:
        return {"round": 0, "drawn": 0, "drawn_from": 0, "since": 0, "until": 0, "top": 0}
    return {
        "round": int(found["round"] or 0),
        "drawn": int(found["drawn"] or 0),
        "drawn_from": NOT_RANDOM if found["drawn_from"] == _OTHER else int(found["drawn_from"] or 0),
        "since": int(found["since"] or found["first"]),
        "until": int(found["since"] or found["until"]),
        "top": int(found["top"] or UNLIKE),
    }


class RecordCells:
    """Writes and reads the predictions in the cells, also after a spreadsheet has respelt a class, as 007 or true."""

    def __init__(self, classes: Collection[Any]) -> None:
        loose = {label: respelt(str(label)) for label in classes}
        is_shared = Counter(loose.values())
        self._to_seal = {label: str(label) if is_shared[name] > 1 else name for label, name in loose.items()}
        self._named = {name: label for label, name in self._to_seal.items()} | {str(label): label for label in classes}

    def read_prediction(self, cell: str) -> Any:
        """The class that a cell names or seals, or None if there is no such class any more."""
        if (found := _CELL.fullmatch(cell.strip())) is None:
            return None
        if found["name"]:
            name = json.loads(found["name"])
            return self._named.get(name, self._named.get(respelt(name)))
        seal = found["seal"]
        return next((label for name, label in self._named.items() if _sealed(seal[:_SALT], name) == seal), None)

    def write(self, entry: Any, position: int) -> str:
        """The cell for a row of the record. Its `position` makes equal predictions look different when sealed."""
        place = _UNLIKE if entry.top == UNLIKE else f"top {entry.top}%"
        rounds = (
            f"round {entry.since} tests"
            if entry.since == entry.until
            else f"rounds {entry.since} to {entry.until} test"
        )
        if not entry.round:
            return f"{rounds} {json.dumps(str(entry.predicted), ensure_ascii=False)}, {place}"
        seal = _sealed(_digest(str(position))[:_SALT], self._to_seal.get(entry.predicted, ""))
        n_rows = _OTHER if entry.drawn_from == NOT_RANDOM else entry.drawn_from
        draw = f"drawn in round {entry.round}, {entry.drawn} of {n_rows} rows"
        return f"{rounds} sealed {seal}, {place}; {draw}"


def _sealed(salt: str, name: str) -> str:
    return salt + _digest(salt + name)[:8]


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
