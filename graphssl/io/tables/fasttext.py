"""fastText's format: a text on each line, with a word such as `__label__spam` for each of its labels."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from graphssl.io.tables.records import as_labels, as_table, text_lines
from graphssl.io.tables.table import ReadOptions, Table, fold
from graphssl.io.tables.text_layout import SEPARATORS
from graphssl.io.tables.text_list import TEXT_COLUMN

_MARK = re.compile(r"__label__(\S+)\s*")
# pandas puts quotes around a line that holds a comma.
_QUOTED = re.compile(r'"(__label__.*)"\s*')


def is_fasttext(start: str, target: str | None) -> bool:
    """Whether the start of a file has such words, and no header that makes it a table of them."""
    header: Sequence[str] = re.split(f"[{SEPARATORS}]", start.lstrip().partition("\n")[0])
    names = {fold(name).strip('"') for name in header}
    return bool(_MARK.search(start)) and not names & {fold(target or "label"), "label", TEXT_COLUMN}


def read_fasttext(path: Path, target: str | None, options: ReadOptions) -> Table:
    lines = {
        number: _unquoted(line) for number, line in enumerate(text_lines(path, options.encoding), 1) if line.strip()
    }
    # doccano puts its users' comments after the text.
    texts = [_MARK.sub("", line).partition(" __comment__")[0].strip() for line in lines.values()]
    labels = as_labels([list(dict.fromkeys(_MARK.findall(line))) or None for line in lines.values()])
    cells, notes = as_table({TEXT_COLUMN: texts, "label": labels}), ["Read the lines in fastText's format."]
    return Table(path, cells, np.array(list(lines)), notes=notes, texts=[TEXT_COLUMN], protected=[path])


def _unquoted(line: str) -> str:
    return quoted[1].replace('""', '"') if (quoted := _QUOTED.fullmatch(line)) else line
