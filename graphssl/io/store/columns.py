"""Attribute values to database columns and back, with nothing lost."""

import datetime
import hashlib
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphssl.io.store.errors import UnstorableError
from graphssl.io.store.schema import identifier, unused_name

TEXT = pa.large_string()
# Wider tables hold pixels or vectors, which nobody queries, and each column costs the database memory.
MOST_OWN = 200
_NATIVE = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: TEXT}
# COPY silently fills a relationship property named `from` or `to` with the edge's end.
_RESERVED = ("from", "to", "row", "position")

# Types that JSON lacks are written as {tag: content}. Each tag maps to (type, encoder, decoder). Subclasses come first.
_TAGS: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "tuple": (tuple, list, tuple),
    "set": (set, list, set),
    "frozenset": (frozenset, list, frozenset),
    "dict": (dict, lambda value: [list(item) for item in value.items()], dict),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "decimal": (Decimal, str, Decimal),
    "array": (np.ndarray, lambda value: [value.tolist(), value.dtype.str], lambda parts: np.array(*parts)),
    "timestamp": (pd.Timestamp, pd.Timestamp.isoformat, pd.Timestamp),
    "datetime": (datetime.datetime, datetime.datetime.isoformat, datetime.datetime.fromisoformat),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
}


def to_json(attribute: str, value: Any) -> str:
    try:
        return json.dumps(_tagged(value))
    except TypeError as error:
        raise UnstorableError(
            f"The attribute {attribute!r} holds a value of type {error}, which cannot be stored. "
            "Turn it into text, numbers or lists."
        ) from None


def from_json(text: str) -> Any:
    def untag(tagged: dict[str, Any]) -> Any:
        [(tag, content)] = tagged.items()
        return _TAGS[tag][2](content)

    return json.loads(text, object_hook=untag)


def _plain(value: Any) -> Any:
    if isinstance(value, np.datetime64):
        value = pd.Timestamp(value)
    if value is pd.NA or value is pd.NaT:
        return None
    return value.item() if isinstance(value, np.generic) else value


def _tagged(value: Any) -> Any:
    value = _plain(value)
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return [_tagged(item) for item in value]
    for tag, (kind, content, _) in _TAGS.items():
        if isinstance(value, kind):
            return {tag: _tagged(content(value))}
    raise TypeError(type(value).__name__)


def encode(attributes: Mapping[str, Sequence[Any]]) -> tuple[dict[str, pa.Array], list[dict[str, Any]]]:
    """Convert attributes to columns. Also return a layout that gives each attribute's column and encoding.

    An attribute whose values have one plain type gets a column of that type. Any other is stored as JSON text.
    """
    columns: dict[str, pa.Array] = {}
    layout = []
    for attribute, values in attributes.items():
        column = identifier(attribute, [*_RESERVED, *columns], "attribute")
        columns[column], encoding = _encode(attribute, values)
        nulls = columns[column].null_count
        layout.append({"attribute": attribute, "column": column, "encoding": encoding, "nulls": nulls})
    return columns, layout


def _encode(attribute: str, values: Sequence[Any]) -> tuple[pa.Array, str]:
    kinds = set(map(type, values)) - {type(None)}
    if not kinds <= _NATIVE.keys():
        values = [_plain(value) for value in values]
        kinds = set(map(type, values)) - {type(None)}
    if len(kinds) <= 1 and kinds <= _NATIVE.keys():
        with suppress(OverflowError, UnicodeEncodeError):  # integers past 64 bits, lone surrogates
            return pa.array(values, _NATIVE[kinds.pop()] if kinds else TEXT), "native"
    return pa.array([None if value is None else to_json(attribute, value) for value in values], TEXT), "json"


def decode(table: pa.Table, layout: Iterable[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """Undo `encode`."""
    attributes = {}
    for entry in layout:
        column = table[entry["column"]]
        values = column.to_pylist() if column.null_count else column.to_numpy().tolist()
        if entry["encoding"] == "json":
            values = [None if text is None else from_json(text) for text in values]
        attributes[entry["attribute"]] = values
    return attributes


def is_plain(kind: pa.DataType) -> bool:
    """Whether a user's column of this type can be read in a query or a picture, as vectors and bytes cannot."""
    if pa.types.is_dictionary(kind):
        return is_plain(kind.value_type)
    is_text = kind in (pa.string(), pa.large_string(), pa.string_view())
    return is_text or pa.types.is_primitive(kind) or pa.types.is_decimal(kind)


def plain(own: pa.Table) -> pa.Table:
    """The user's columns as booleans, integers, floats and text, each under a name of its own. Dates are ISO text."""
    cells: dict[str, pa.ChunkedArray] = {}
    for name, column in zip(own.column_names, own.columns, strict=True):
        if is_plain(column.type):
            cells[unused_name(name, cells)] = _in_plain_type(column)
    return pa.table(cells)


def _in_plain_type(column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _in_plain_type(column.cast(kind.value_type))
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        numbers = column.cast(pa.float64())
        return pc.if_else(pc.is_nan(numbers), None, numbers)
    if pa.types.is_timestamp(kind):  # in UTC, since Arrow may know no time zones on Windows
        return column.cast(pa.timestamp(kind.unit)).cast(TEXT)
    if pa.types.is_integer(kind):
        with suppress(pa.ArrowInvalid):  # beyond 63 bits
            return column.cast(pa.int64())
    return column if pa.types.is_boolean(kind) else column.cast(TEXT)


def property_name(name: str, taken: Iterable[str]) -> str:
    """The property for one of the user's columns. It keeps the letters of any script, since people must type it."""
    used = {each.lower() for each in taken}
    return identifier(f"{name} input" if name.lower() in used else name, used, "column", r"[^\W_]+")


def text_column(values: Iterable[Any]) -> pa.Array:
    """Values as text, for reading in queries. Missing ones are null."""
    return pa.array([None if pd.isna(value) is True else str(value) for value in values], TEXT)


def digest(*tables: pa.Table, text: str = "") -> str:
    """SHA-256 of the tables' values. It is part of the format, so it avoids Arrow's memory layout."""
    total = hashlib.sha256(text.encode())
    for column in (column for table in tables for column in table.columns):
        total.update(f"{len(column)},{column.null_count};".encode())
        if column.null_count:
            total.update(np.packbits(column.is_null().to_numpy()).data)
            column = column.drop_null()
        if not len(column):
            continue
        if pa.types.is_string(column.type) or pa.types.is_large_string(column.type):
            total.update(pc.binary_length(column).to_numpy().astype("<i8"))
            total.update("".join(column.to_pylist()).encode())
        elif pa.types.is_nested(column.type):
            total.update(json.dumps(column.to_pylist()).encode())
        else:
            total.update(np.ascontiguousarray(column.to_numpy()).data)
    return total.hexdigest()
