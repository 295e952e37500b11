"""References in the RIS format, as Zotero, EndNote and the literature databases export them."""

import re
from pathlib import Path

import numpy as np
import rispy

from graphssl.io.tables.records import as_table, text_lines
from graphssl.io.tables.table import ReadOptions, Table, TableError

TEXTS = ("title", "abstract")
# The column by which a table of references is known, in any format.
SIGNATURE = rispy.TAG_KEY_MAPPING["TY"]
FIELDS = set(rispy.TAG_KEY_MAPPING.values())
# A few lines about the export may come first.
_START = re.compile(r"(?:[^\t\n]*\n){0,10}TY  -")
# An editor may have changed the spaces or the dash after a tag, and the line would then continue the field above.
_TAG = re.compile(r"^([A-Z][A-Z\d])\s\s[-–—]")
# Some databases use the second field in place of the first.
_OTHER_NAMES = {"title": "primary_title", "abstract": "notes_abstract", "authors": "first_authors"}
_SCREENED = re.compile(r"ASReview_((?:ir)?relevant)")


def is_ris(start: str) -> bool:
    """Whether the start of a file has a reference. EndNote gives such files the ending .txt."""
    return bool(_START.match(start)) and "\nER  -" in start


def read_ris(path: Path, target: str | None, options: ReadOptions) -> Table:
    """A row for each reference. Its label is the field LB, or else the decision that ASReview left in its notes."""
    lines = [_TAG.sub(r"\1  -", line) for line in text_lines(path, options.encoding) if line.strip()]
    # rispy keeps only the first of repeated fields, unless they are declared as lists.
    lists = list(rispy.TAG_KEY_MAPPING)
    references = rispy.loads("".join(lines), list_tags=lists, delimiter_tags_mapping={}, skip_unknown_tags=True)
    # rispy passes over a reference that lacks its first or its last line.
    n_starts, n_ends = (sum(line.startswith(tag) for line in lines) for tag in ("TY  -", "ER  -"))
    if not n_starts == n_ends == len(references) > 0:
        raise TableError(
            f"{path} is not a RIS file, or is damaged. Each reference starts with a line 'TY  - ' and ends with a line "
            f"'ER  - ', and it has {n_starts:,} of the former and {n_ends:,} of the latter."
        )
    for reference in references:
        reference[SIGNATURE] = [str(reference[SIGNATURE])]
        for name, other in _OTHER_NAMES.items():
            reference[name] = reference.get(name) or reference.pop(other, [])
        reference["label"] = reference.get("label") or _SCREENED.findall(" ".join(reference.get("notes", ())))[:1]
    names = dict.fromkeys([*TEXTS, "label", *(name for each in references for name in each if each[name])])
    joints = {name: " " if name in TEXTS else "; " for name in names}
    columns = {name: [joints[name].join(filter(None, each.get(name, ()))) for each in references] for name in names}
    return Table(path, as_table(columns), np.arange(1, len(references) + 1), texts=TEXTS, protected=[path])
