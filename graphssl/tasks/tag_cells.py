"""How people and programs write a row's tags into one cell of text."""

import ast
import json
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress

from graphssl._utils.text import fold
from graphssl.tasks.spelling import may_mean_no_label, refuse_blanks_beside

NO_TAGS = "no tags"
"""The text of a row that is labelled, and has no tag."""
JOINT = ";"
"""What stands between the tags of a label, whatever a file has."""
PUNCTUATION = ";|,"
TAG_SEPARATORS = f"{PUNCTUATION}# "

_MEANS_NO_TAGS = (NO_TAGS, "no tag", "none")
# How programs write a list into a cell: ['a', 'b'], {a,b} or ('a',).
_BRACKETED = re.compile(r"\[(.*)\]|\{(.*)\}|\((['\"].*)?\)|set\(\)", re.DOTALL)
_QUOTED = re.compile(r"(['\"])(.*?)\1")
# Label Studio writes a single choice as it is, and several as {"choices": ["a", "b"]}.
_CHOICES = re.compile(r"\s*\{\s*(['\"])choices\1\s*:\s*(\[.*\])\s*\}\s*", re.DOTALL)
_RECORD = re.compile(r"\[?\s*\{\s*(['\"])\w+\1\s*:.*", re.DOTALL)
# The last sign of C# and the first of a hashtag belong to the tag.
_HASH = r"(?<=\S)#(?=[^\s#])"
_NUMBER = r"-?(?:0|[1-9]\d*)(?:\.\d*)?|nan|none|null|true|false"
_NUMBERS = re.compile(rf"(?:{_NUMBER})(?:(?:\s*[{PUNCTUATION}]\s*|\s+)(?:{_NUMBER}))+", re.IGNORECASE)
# In "very good" and "very bad" beside "good" and "bad", half of the words move.
_WORDS_THAT_MOVE = 0.75


def find_separator(cells: Iterable[str]) -> str:
    """The first of ; | , and # that any cell holds, or else a space if the cells are lists of words."""
    texts = [";" if holds_choices(cell) else cell.strip() for cell in cells]
    joined = " ".join(texts)
    if found := next((separator for separator in PUNCTUATION if separator in joined), None):
        return found
    if re.search(_HASH, joined):
        return "#"
    return " " if "\n" not in joined and lists_of_words(texts) else ";"


def split_tags(cell: str, separator: str) -> list[str]:
    """The tags in a cell such as `a; b` or `['a', 'b']`. The cells `no tags`, `none` and `[]` have none."""
    cell = choices[2] if (choices := _CHOICES.fullmatch(cell)) else cell.strip()
    if cell.casefold() in _MEANS_NO_TAGS:
        return []
    parts = _listed(cell)
    if parts is None and separator == "#":
        parts = re.split(_HASH, cell.removeprefix("#"))
    elif parts is None:
        parts = cell.split(None if separator == " " else separator)
    return list(dict.fromkeys(filter(None, map(str.strip, parts))))


def usual_marks(cells: Iterable[str], *, has_blanks: bool) -> list[str]:
    """The cells such as NA and ? that mean no label, if the user has not said. Beside blanks they are refused."""
    marks = [cell for cell in cells if may_mean_no_label(cell) and fold(cell) not in ("", "none")]
    if has_blanks:
        refuse_blanks_beside(marks, "tag", f" For a row that has no tag, write {NO_TAGS!r}.")
    return marks


def loose_tags(cell: str) -> set[str]:
    """A cell's tags in a form that survives any punctuation, order, letter case and file format."""
    if (numbers := numbers_in(cell)) and {0, 1}.issuperset(numbers):
        return {f"{at}={entry:.0f}" for at, entry in enumerate(numbers)}
    parts = (part for tag in split_tags(cell, JOINT) for part in re.split(f"[{PUNCTUATION}]", tag))
    return set(map(fold, parts)) - {""}


def holds_choices(cell: str) -> bool:
    return bool(_CHOICES.fullmatch(cell))


def lists_of_words(cells: Iterable[str]) -> list[str]:
    """The cells of several words, if those words behave like tags: they also stand alone, or change places."""
    texts = [cell for cell in cells if cell.casefold() not in _MEANS_NO_TAGS]
    lists, moving = [text for text in texts if len(text.split()) > 1], _moving_words(texts)
    moves = [word in moving or word.startswith("#") for text in dict.fromkeys(lists) for word in text.split()]
    return lists if sum(moves) > _WORDS_THAT_MOVE * len(moves) else []


def require_one_separator(cells: Iterable[str], separator: str) -> None:
    """Refuse cells that this separator would misread, since they hold a record or seem to have another separator."""
    tags_of = {cell: split_tags(cell, separator) for cell in cells}
    if records := [cell for cell in tags_of if _RECORD.fullmatch(cell.strip()) and not holds_choices(cell)]:
        raise ValueError(f"The label {records[0][:60]!r} is a record, not a list of tags. Write its tags as a;b.")
    refuse_vectors(tags_of)
    known = {tag for tags in tags_of.values() for tag in tags}
    # A tag is plainly one if it stands between brackets or beside a separator.
    plain = {tag for cell, tags in tags_of.items() if tags != [cell.strip()] for tag in tags}
    for tag in sorted(known):
        parts = [part.strip() for part in re.split(f"[{PUNCTUATION}]" + ("" if tag in plain else f"|{_HASH}"), tag)]
        words = [] if tag in plain else tag.split()
        if (len(parts) > 1 and known.intersection(parts)) or (len(words) > 1 and known.issuperset(words)):
            raise ValueError(
                f"The labels put {separator!r} between tags, so {tag!r} would be one tag, although a part of it is a "
                f"tag too. Use {separator!r} throughout, or rename that tag."
            )
    moving = _moving_words(known)
    doubtful = [tag for tag in sorted(known) if len(tag.split()) > 1 and moving.intersection(tag.split())]
    if doubtful and not plain:
        raise ValueError(
            f"The label {doubtful[0]!r} may be one tag or several. Put ';' between tags. If every row has just one, "
            f"write it as '{doubtful[0]};'."
        )


def refuse_vectors(cells: Iterable[str]) -> None:
    """Refuse lists of counts or of probabilities, whose entries would be taken for the names of tags."""
    for cell in cells:
        numbers = numbers_in(cell) or []
        are_chances = all(0 <= number <= 1 for number in numbers) and not {0, 1}.issuperset(numbers)
        if are_chances or max(numbers.count(0), numbers.count(1)) > 1:
            raise ValueError(f"The label {cell[:60]!r} is no list of tags, and the labels are not lists of 0 and 1.")


def numbers_in(cell: str) -> list[float] | None:
    """The entries of a cell such as `[0, 1, 0]`, `[0. 1. 0.]` or `0;1;0`, with NaN for a missing one."""
    inside = re.sub(r"^[\[({](.*)[\])}]$", r"\1", cell.strip(), flags=re.DOTALL).strip()
    # Without brackets, 1,0 is a number with a decimal comma.
    if not _NUMBERS.fullmatch(inside) or re.fullmatch(r"-?\d+,\d+", cell.strip()):
        return None
    words = {"true": "1", "false": "0", "none": "nan", "null": "nan"}
    return [float(words.get(entry, entry)) for entry in re.findall(_NUMBER, inside.lower())]


def are_indicators(cells: Iterable[str]) -> bool:
    """Whether most of these distinct cells are lists of 0 and 1, in which each position is a tag."""
    lists = {cell: numbers_in(cell) or [] for cell in cells if split_tags(cell, ";")}
    lists = {cell: numbers for cell, numbers in lists.items() if not (numbers and _is_open(numbers))}
    binary = {cell: numbers for cell, numbers in lists.items() if numbers and {0, 1}.issuperset(numbers)}
    # 0;1 alone may be the two tags 0 and 1.
    are_plain = any(cell.strip()[0] in "[(" or len(set(numbers)) < len(numbers) for cell, numbers in binary.items())
    return are_plain and 2 * len(binary) > len(lists)


def _is_open(numbers: Iterable[float]) -> bool:
    """Whether a row of a matrix has only the marks of an unlabelled row."""
    return all(math.isnan(number) or number in (-1, -100) for number in numbers)


def read_indicators(cells: Iterable[str]) -> dict[str, list[int] | None]:
    """The 0 and 1 of each cell, or None where it has no label."""
    numbers_of = {cell: numbers_in(cell) or [] for cell in cells}
    width = Counter(map(len, filter(None, numbers_of.values()))).most_common(1)[0][0]
    found: dict[str, list[int] | None] = {}
    for cell, numbers in numbers_of.items():
        if cell.strip().casefold() in _MEANS_NO_TAGS:
            found[cell] = [0] * width
        elif len(numbers) == width and _is_open(numbers):
            found[cell] = None
        elif len(numbers) == width and {0, 1}.issuperset(numbers):
            found[cell] = list(map(int, numbers))
        else:
            raise ValueError(
                f"The labels are lists with a 0 or 1 for each of {width:,} tags, but one is {cell[:60]!r}. Correct it, "
                "or leave it blank if its row has no label."
            )
    return found


def _moving_words(texts: Iterable[str]) -> set[str]:
    """The words that stand at several places in the texts. To stand alone is a place of its own."""
    places = defaultdict(set)
    for words in map(str.split, texts):
        for position, word in enumerate(words):
            places[word].add(position if len(words) > 1 else None)
    return {word for word, found in places.items() if len(found) > 1}


def _listed(cell: str) -> list[str] | None:
    """The entries of a list that a program wrote, or None if the cell is no such list."""
    if cell.startswith(("['", '["')) and re.search(r"\\|[\]}].", cell):
        # Only a parser reads escapes, and brackets within a tag.
        for parse in json.loads, ast.literal_eval:
            with suppress(ValueError, SyntaxError):
                return list(map(str, parse(cell)))
    if not (listed := _BRACKETED.fullmatch(cell)) or set("]}") & set(cell[:-1]):
        return None
    inside = "".join(part or "" for part in listed.groups()).strip()
    if inside[:1] in "'\"":
        return [text for _, text in _QUOTED.findall(inside)]
    # numpy writes [3 7] without a comma.
    return inside.split() if re.fullmatch(r"[\d\s]+", inside) else re.split(f"[{PUNCTUATION}]", inside)
