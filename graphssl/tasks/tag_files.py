"""The tags in one file's cells, and the form in which to write more."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphssl._utils.text import trimmed
from graphssl.tasks import tag_cells
from graphssl.tasks.spelling import class_name
from graphssl.tasks.tag_cells import JOINT, NO_TAGS, split_tags


class FileTags(NamedTuple):
    """The tags of each cell, or None for no label. The others are as in `TagForm`, if a cell shows them."""

    tags: list[list[str] | None]
    separator: str | None = None
    template: str | None = None


def read_file(cells: Sequence[Any], unlabeled: Collection[str]) -> FileTags:
    """Read distinct cells, which are texts or lists. A blank is the empty text."""
    texts = [trimmed(str(cell)) for cell in cells]
    blanks = {"", *map(_as_marker, unlabeled or tag_cells.usual_marks(texts, has_blanks="" in texts))}
    given = {text: cell for text, cell in zip(texts, cells, strict=True) if _as_marker(text) not in blanks}
    if tag_cells.are_indicators(given):
        lists = {text: entries for text, entries in tag_cells.read_indicators(given).items() if entries}
        tags = {text: _entries(np.flatnonzero(entries)) for text, entries in lists.items()}
        example = next(filter(tag_cells.numbers_in, lists))
        template = re.sub(r"[\w.]+", "{}", " ".join(example.split()).replace("{", "{{").replace("}", "}}"))
        return FileTags(list(map(tags.get, texts)), template=template)
    if any(isinstance(cell, list) for cell in cells):
        tag_cells.refuse_vectors(given)
        return FileTags([_entries(given[text]) if text in given else None for text in texts])
    separator = tag_cells.find_separator(given)
    # A line break within a spreadsheet's cell sets off tags too.
    lines = {text: text if _is_listed(text) else re.sub(r"\s*\n\s*", separator, text) for text in given}
    tag_cells.require_one_separator(lines.values(), separator)
    tags = {text: _entries(split_tags(line, separator)) for text, line in lines.items()}
    plain = (line for text, line in lines.items() if len(tags[text]) > 1 and not _is_listed(line))
    written = Counter(found for line in plain for found in re.findall(f" ?[{separator}] ?(?=.)", line))
    usual = max(written, key=written.__getitem__, default=None)
    return FileTags(list(map(tags.get, texts)), separator if usual and separator in "# " else usual)


def _is_listed(cell: str) -> bool:
    return cell.startswith(("[", "{", "("))


def _as_marker(cell: str) -> str:
    """A cell in the form in which it is compared with `unlabeled`: [0,0] is [0.0, 0.0], and ["a"] is ['a']."""
    if not _is_listed(trimmed(cell)):
        return class_name(cell)
    return str(tag_cells.numbers_in(cell) or split_tags(cell, JOINT))


def _entries(tags: Iterable[Any]) -> list[str]:
    names = (trimmed(str(tag)) for tag in tags if tag is not None)
    return [name for name in names if name not in ("", NO_TAGS)]
