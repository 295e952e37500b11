"""Comparing texts as their reader does."""

import re
import unicodedata

INVISIBLE = "\x00\u200b\ufeff"
# The spellings of a missing value, after `fold`. Among classes, NA and None are names.
MISSING = {"", "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "none", "?", "-", "--", "–", "—", ".", "\\n"}
MISSING |= {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}


def trimmed(text: str) -> str:
    """A text without the spaces and invisible characters around it."""
    return text.strip().strip(INVISIBLE).strip()


def tidy(text: str) -> str:
    """Normalise what a reader cannot see: extra spaces, and the Unicode form of accents."""
    return " ".join(re.sub(f"[{INVISIBLE}]", "", unicodedata.normalize("NFC", text)).split())


def fold(text: str) -> str:
    """Normalise as `tidy` does, and also fold letter case, character width and a formula guard, to compare names."""
    return unicodedata.normalize("NFKC", re.sub(r"^' ?(?=[=+@-])", "", tidy(text))).casefold()
