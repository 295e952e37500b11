"""What the formats that are lists of records share: reading their text within limits, and making columns of them."""

import base64
import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from graphssl.encoding.cells import PICTURES, whole_characters
from graphssl.encoding.images import picture_type
from graphssl.estimators.memory import require_memory
from graphssl.io.tables.compression import open_file
from graphssl.io.tables.delimited import reading_text
from graphssl.io.tables.grid import as_cells
from graphssl.io.tables.table import TableError
from graphssl.io.tables.text_size import WAY_OUT, checked_size

MOST_CHARACTERS = 16_000_000
# Python's objects take about so many times the room of the text or the database that they come from.
GROWTH = 8
_IMAGE = "data:image/"


def too_large(place: str) -> TableError:
    return TableError(
        f"{place} has more than {MOST_CHARACTERS:,} characters, which is the most for one record. Shorten or delete it."
    )


def text_lines(path: Path, encoding: str, *, are_records: bool = True, whole: bool = True) -> Iterator[str]:
    """A file's lines, without byte-order marks, which files that were joined also have in their midst."""
    with reading_text(path, encoding, whole=whole), open_file(path, "rt", encoding=encoding) as file:
        if whole:
            require_memory(GROWTH * checked_size(path), f"Reading {path}", WAY_OUT)
        for number, line in enumerate(iter(partial(file.readline, MOST_CHARACTERS + 1 if are_records else -1), ""), 1):
            if are_records and len(line) > MOST_CHARACTERS:
                raise too_large(f"Line {number} of {path}")
            if "\0" in line and line[:200].count("\0") > min(len(line), 200) / 3:
                raise UnicodeError  # UTF-16 without a byte-order mark is valid UTF-8.
            yield line.removeprefix("\ufeff")


def as_table(columns: Mapping[str, Sequence[Any]]) -> pa.Table:
    return pa.table(list(map(as_column, columns.values())), list(map(whole_characters, columns)))


def as_column(values: Sequence[Any]) -> pa.Array:
    """Values of any types as a column. Empty text and NaN are blank, and the bytes of pictures are `PICTURES`."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds in ({int}, {float}, {int, float}, {bool}) or (kinds == {str} and "" not in values):
        # Most columns are this plain, and need no work for each cell.
        with suppress(pa.ArrowInvalid, OverflowError, UnicodeEncodeError):
            cells = pa.array(values, from_pandas=True)
            if cells.null_count < len(cells) and not (kinds == {str} and pc.all(pc.starts_with(cells, _IMAGE)).as_py()):
                return cells
    values = [None if value == "" or value != value else value for value in values]
    filled = [value for value in values if value is not None]
    kinds = set(map(type, filled))
    if kinds == {list}:
        return _lists(values)
    if kinds == {str} and all(text.startswith(_IMAGE) for text in filled):
        with suppress(ValueError, IndexError):
            return _pictures([text and base64.b64decode(text.split(";base64,")[1]) for text in values])
    if kinds == {bytes} and picture_type(filled[0]):
        return _pictures(values)
    if kinds & {list, dict} or (bool in kinds and len(kinds) > 1):
        values = list(map(_as_text, values))
    try:
        return as_cells(values) if filled else pa.nulls(len(values), pa.string())
    except UnicodeEncodeError:
        return as_cells([value if value is None else whole_characters(value) for value in values])


def as_labels(labels: Sequence[Any]) -> list[Any]:
    """Labels of which some are lists. They are tags, unless every list has exactly one entry."""
    if all(len(label) == 1 for label in labels if isinstance(label, list)):
        return [label[0] if isinstance(label, list) else label for label in labels]
    return [label if isinstance(label, list) else None if label in (None, "") else [label] for label in labels]


def _pictures(contents: Sequence[bytes | None]) -> pa.Array:
    return pa.array([{"bytes": content} if content else None for content in contents], PICTURES)


def _lists(values: Sequence[list[Any] | None]) -> pa.Array:
    """Lists of numbers or of booleans as they are, and any others as lists of text."""
    kinds = {type(entry) for value in values for entry in value or ()} - {type(None)}
    if kinds and (kinds <= {int, float} or kinds == {bool}):
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(values)
    texts = [value and [whole_characters(_as_text(each)) for each in value if each is not None] for value in values]
    return pa.array(texts, pa.list_(pa.string()))


def _as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value, ensure_ascii=False)
