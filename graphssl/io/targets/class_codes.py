"""The names that Hugging Face's `datasets` keeps in a Parquet file's schema, for a column that holds their codes."""

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphssl.encoding.cells import distinct_texts
from graphssl.io.tables.result_columns import PREDICTED, SUSPECTED
from graphssl.io.tables.table import Table, TableError
from graphssl.io.targets.columns import holds_lists, label_columns
from graphssl.io.targets.overlay import Overlay
from graphssl.io.targets.target import ClassCodes
from graphssl.tasks.spelling import class_name
from graphssl.tasks.tag_cells import split_tags


def class_codes(table: Table, position: int | None) -> ClassCodes | None:
    """The names of a column's codes, if it is a `ClassLabel` or a list of them."""
    if position is None or not pa.types.is_integer(kind := _entry_type(table, position)):
        return None
    described = json.loads((table.schema.metadata or {}).get(b"huggingface", "{}"))
    feature: Any = described.get("info", {}).get("features", {}).get(table.names[position], {})
    feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
    if feature.get("_type") != "ClassLabel" or not feature.get("names"):
        return None
    return ClassCodes(list(map(str, feature["names"])), kind)


def with_class_names(tables: Sequence[Table], name: str, others: Sequence[str]) -> list[Table]:
    """The tables with names for the codes in their label column, in its predictions and in the `others`.

    If one file has codes without their names, all keep their codes, so that the files' classes match.
    """
    _, positions, columns = label_columns(tables, name)
    found = list(map(class_codes, tables, positions))
    bare = [column for column, codes in zip(columns, found, strict=True) if codes is None]
    names = {each for codes in found if codes for each in codes.names}
    if not names or any(_are_bare_codes(column, names) for column in bare):
        return list(tables)
    named = [name, *others, PREDICTED, *SUSPECTED.values()]
    return [_with_names(table, named, codes) if codes else table for table, codes in zip(tables, found, strict=True)]


def markers_by_name(unlabeled: Collection[str], codes: ClassCodes | None) -> list[str]:
    """The values that mean no label, with the name of each that is a code."""
    names = codes.names if codes else ()
    by_code = {str(code): name for code, name in enumerate(names) if str(code) not in names}
    return [*unlabeled, *(by_code[value] for value in unlabeled if value in by_code)]


def _entry_type(table: Table, position: int) -> pa.DataType:
    kind = table.schema.field(position).type
    return kind.value_type if holds_lists(kind) else kind


def _are_bare_codes(column: pa.ChunkedArray, names: Collection[str]) -> bool:
    entries = {entry for cell in distinct_texts(column)[0] for entry in split_tags(class_name(cell), ";")} - {"-1"}
    return bool(entries) and all(map(str.isdigit, entries)) and not entries.issubset(names)


def _with_names(table: Table, columns: Sequence[str], usual: ClassCodes) -> Table:
    """A column of whole numbers without names of its own has the `usual` ones, if they reach as far."""
    shown = {}
    for position in {at for name in columns for at in table.matches(name)}:
        if own := class_codes(table, position):
            shown[position] = _named(table, position, own.names)
        elif pa.types.is_integer(_entry_type(table, position)):
            with suppress(TableError):
                shown[position] = _named(table, position, usual.names)
    return Overlay.of(table, shown)


def _named(table: Table, position: int, names: Sequence[str]) -> pa.Array:
    """A column's names. A negative code means no label."""
    column = table.column(position).combine_chunks()
    is_lists = holds_lists(column.type)
    codes = np.asarray((column.flatten() if is_lists else column).cast(pa.int64()).fill_null(-1))
    rows = np.asarray(pc.list_parent_indices(column)) if is_lists else np.arange(len(codes))
    if len(unknown := np.flatnonzero(codes >= len(names))):
        raise TableError(
            f"Row {table.row_names[rows[unknown[0]]]} of {table.path} has the code {codes[unknown[0]]} in "
            f"{table.title(position)!r}, but the file names only the codes 0 to {len(names) - 1}. Correct it."
        )
    cells = pa.array(names, pa.string()).take(pa.array(codes, mask=codes < 0))
    if not is_lists:
        return cells
    is_blank = np.asarray(column.is_null()) | np.isin(np.arange(len(column)), rows[codes < 0])
    offsets = np.searchsorted(rows, np.arange(len(column) + 1))
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), cells, mask=pa.array(is_blank))
