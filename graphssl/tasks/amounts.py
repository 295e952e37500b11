"""One number as people type it, with a decimal comma, thousands separators, a currency or a unit."""

import re
from typing import NamedTuple

import numpy as np

from graphssl._utils.text import fold

DATE_OR_TIME = re.compile(r"\d+([-/.])\w+\1\d+\b.*|-?\d+:\d\d.*|-?\d+ days?,? .*|(\d+ ?[dhms]\w* ?){2,}")
NUMBER = {
    mark: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{group} '’]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)(e[+-]?\d+)?"
        r"|[+-]?inf(inity)?"
    )
    for mark, group in [(".", ","), (",", ".")]
}
_AMOUNT = re.compile(r"([+-]?)([$€£¥₹]?) ?([+-]?[\d.,][\d.,'’ ]*?)( ?[%$€£¥₹]| ?°[cf]?| ?[^\W\d]{1,6})?")


class Amount(NamedTuple):
    """A number as it was typed. A plain one is whole, and has no currency, percent sign or thousands mark."""

    value: float
    unit: str
    is_plain: bool


def read_amount(cell: str) -> Amount | None:
    """One cell's finite number, taken alone. A mark that could be either is read as in English."""
    digits, unit = split_amount(fold(cell))
    mark = next((mark for mark, number in NUMBER.items() if number.fullmatch(digits)), None)
    if mark is None or not np.isfinite(value := as_float(digits, mark)):
        return None
    return Amount(value, unit, bool(re.fullmatch(r"[+-]?\d+([.,]00?)?", digits)) and (not unit or unit.isalpha()))


def as_float(digits: str, mark: str) -> float:
    return float(re.sub(f"[^{mark}\\w+-]", "", digits).replace(",", "."))


def split_amount(text: str) -> tuple[str, str]:
    """A cell's signed digits and its unit: ($5) is -5 and $."""
    text = re.sub(r"^\((.*\d.*)\)$|^([\d.,]+)-$", r"-\1\2", text.replace("−", "-"))
    amount = _AMOUNT.fullmatch(text)
    if not amount:
        return text, ""
    sign, currency, digits, unit = amount.groups("")
    # 1 year and 2 years have one unit, but 1 m and 2 ms do not.
    return sign + digits, currency + re.sub(r"(?<=\w{3})s$", "", unit.strip())
