"""Reading a table and writing it back a batch of rows at a time, so that memory does not grow with the file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from graphssl.encoding.cells import as_text, without_missing
from graphssl.io.parquet import open_parquet, rows_per_batch
from graphssl.io.tables import delimited, json_reader, label_studio
from graphssl.io.tables.compression import format_suffix, is_compressed
from graphssl.io.tables.formats import JSON_LINES, PARQUET, readable_format
from graphssl.io.tables.formula_guard import without_guards
from graphssl.io.tables.grid import title_notes, trim
from graphssl.io.tables.reading import check_distinct, finished, read_by_any_name
from graphssl.io.tables.records import text_lines
from graphssl.io.tables.result_columns import as_result_name
from graphssl.io.tables.table import MissingHeaderError, ReadOptions, RecordLayout, Table, TableError, TextLayout
from graphssl.io.tables.text_layout import find_layout
from graphssl.io.tables.text_list import list_layout
from graphssl.io.tables.typed import ColumnType
from graphssl.io.tables.writing import Output

if TYPE_CHECKING:
    import pyarrow.parquet as pq

BATCH_BYTES = 2_000_000
# Text often shrinks so much when it is compressed.
_PACKING = 10
_PARQUET_BYTES = 32_000_000

Batches = Callable[[], Iterator[Table]]
"""Reads a file from its start. The batches are in memory, have rows, and all have the same columns."""


def open_batches(path: Path, names: Sequence[str], options: ReadOptions) -> Batches:
    """Parquet, and large CSV, TSV and JSON Lines files, are streamed. Any other file is one batch.

    The first of the `names` that the file has shows its header.
    """
    suffix = readable_format(path)
    if suffix in PARQUET:
        return partial(_parquet_batches, path, options)
    if path.stat().st_size * (_PACKING if is_compressed(path) else 1) > BATCH_BYTES:
        if suffix in JSON_LINES:
            return _json_batches(path, names[0], options)
        if suffix in (".csv", ".tsv") and (found := _find_layout(path, names, options)):
            return partial(_text_batches, path, *found, names[0], options)
    return partial(iter, [read_whole(path, names, options)])


def read_whole(path: Path, names: Sequence[str], options: ReadOptions) -> Table:
    """The first of the `names` is the labels', which a sheet without the other columns may have too."""
    table = read_by_any_name(path, names, options)
    if names[1:] and not any(map(table.matches, names[1:])):
        table = read_by_any_name(path, names[1:], options)
    return table if isinstance(table.cells, pa.Table) else replace(table, cells=table.cells.read())


@dataclass
class OutputInBatches(Output):
    """Writes `table`, which is the first of the `batches`, and then each of the `following` with its added columns."""

    batches: Batches = field(kw_only=True)
    following: Iterable[tuple[Table, dict[str, pa.Array]]] = ()
    # All parts share it, and the first that needs it fills it.
    _own_types: list[ColumnType] = field(default_factory=list)

    def parts(self, added: dict[str, pa.Array]) -> Iterator[tuple[Output, dict[str, pa.Array]]]:
        yield self, added
        for table, more in self.following:
            yield replace(self, table=table), more

    def _types(self, added: dict[str, pa.Array]) -> list[ColumnType]:
        """A column of text becomes numbers only if it is in every batch, which takes a reading of its own."""
        if not isinstance(self.table.layout, TextLayout):
            return super()._types(added)
        self._own_types += [] if self._own_types else self._survey()
        return self._own_types + [ColumnType(cells.type) for cells in added.values()]

    def _survey(self) -> list[ColumnType]:
        kinds: dict[int, set[pa.DataType]] = {at: set() for at in self.kept}
        for table in self.batches():
            for at, found in kinds.items():
                if pa.string() not in found and without_missing(cells := table.column(at)).null_count < len(cells):
                    found.add(ColumnType.of(cells, self.table.decimal, verbatim=at == self.target).kind)
        return [ColumnType(_common_type(found), self.table.decimal) for found in kinds.values()]


def can_stream_to(path: Path | None) -> bool:
    return path is None or format_suffix(path) not in (".xlsx", ".json")


def batch_size(file: "pq.ParquetFile") -> int:
    """Rows that hold pictures or long texts are large."""
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    row_bytes = max((group.total_byte_size // max(group.num_rows, 1) for group in groups), default=0)
    return min(rows_per_batch(file.schema_arrow.types), 1 + _PARQUET_BYTES // (1 + row_bytes))


def _parquet_batches(path: Path, options: ReadOptions) -> Iterator[Table]:
    try:
        with open_parquet(path) as file:
            schema, start = file.schema_arrow, 1
            check_distinct(schema.names)
            for batch in filter(len, file.iter_batches(batch_size(file))):
                cells = pa.Table.from_batches([batch]).replace_schema_metadata(schema.metadata)
                yield finished(Table(path, cells, start + np.arange(len(cells))), options)
                start += len(cells)
    except (pa.ArrowInvalid, OSError) as error:
        raise TableError(f"{path} is not a Parquet file, or is damaged: {error}") from None


def _find_layout(path: Path, names: Sequence[str], options: ReadOptions) -> tuple[TextLayout, list[str]] | None:
    """None for a list of sentences without a header, and for Label Studio's export, whose rows are joined by task."""
    with delimited.reading_text(path, options.encoding, whole=False) as encoding:

        def find(name: str | None) -> tuple[TextLayout, list[str]] | None:
            as_list = list_layout(path, name, encoding, options.header_row)
            layout, header = as_list or find_layout(path, name, encoding, options.header_row)
            if (as_list and not layout.has_header) or label_studio.SIGNATURE.issubset(map(as_result_name, header)):
                return None
            return delimited.with_quoting(path, layout, header), header

        for name in names:
            with suppress(MissingHeaderError):
                return find(name)
        return find(None)


def _text_batches(
    path: Path, layout: TextLayout, header: list[str], target: str, options: ReadOptions
) -> Iterator[Table]:
    n_above, first = len(layout.title) + layout.has_header, None
    with delimited.reading_text(path, options.encoding, whole=False):
        for batch in _text_cells(path, layout, header, target):
            cells, row_numbers, _ = trim(batch, n_above)
            n_above += len(batch)
            if len(cells):
                cells = cells.rename_columns(header).combine_chunks()
                table = Table(path, without_guards(cells) or cells, row_numbers, layout)
                first = first or finished(table, options)
                yield replace(table, decimal=first.decimal, notes=title_notes(layout.title))


def _text_cells(path: Path, layout: TextLayout, header: list[str], target: str) -> Iterator[pa.Table]:
    """Arrow reads as far as the rows are even, and the slower reader takes over from there."""
    n_read = 0
    if not layout.spaced:
        with suppress(pa.ArrowInvalid):
            for batch in delimited.regular_batches(path, layout, len(header), BATCH_BYTES):
                yield pa.Table.from_batches([batch])
                n_read += len(batch)
            return
    yield from (pa.Table.from_batches([each]) for each in delimited.any_batches(path, layout, header, target, n_read))


def _json_batches(path: Path, target: str, options: ReadOptions) -> Batches:
    """A field may first appear in the last record, so the file is read once for its columns."""
    kinds: dict[str, set[pa.DataType]] = {}
    keys: dict[str, tuple[str, ...]] = {}
    for table in _json_tables(path, target, options):
        assert isinstance(table.layout, RecordLayout)
        keys |= zip(table.names, table.layout.keys, strict=True)
        for name, cells in zip(table.names, table.cells.columns, strict=True):
            kinds.setdefault(name, set()).update([cells.type] if cells.null_count < len(cells) else [])
    # A batch in which an object is always null takes it for a plain field.
    objects = {path[:depth] for path in keys.values() for depth in range(len(path))}
    types = {name: _common_type(found) for name, found in kinds.items() if found or keys[name] not in objects}

    def column(table: Table, name: str) -> pa.ChunkedArray:
        if name not in table.names or (cells := table.cells[name]).null_count == len(table):
            return pa.nulls(len(table), types[name])
        return as_text(cells) if types[name] == pa.string() else cells.cast(types[name], safe=False)

    def batches() -> Iterator[Table]:
        for table in _json_tables(path, target, options):
            assert isinstance(table.layout, RecordLayout)
            cells, layout = (
                pa.table({name: column(table, name) for name in types}),
                replace(table.layout, keys=[keys[name] for name in types]),
            )
            yield replace(table, cells=cells, layout=layout, decimal=options.decimal)

    return batches


def _json_tables(path: Path, target: str, options: ReadOptions) -> Iterator[Table]:
    lines, n_lines, n_records = text_lines(path, options.encoding, whole=False), 0, 0
    while True:
        taken, size = [], 0
        for line in lines:
            taken.append(line)
            size += len(line)
            # A record that is spread over several lines ends in a brace at the start of one.
            if size > BATCH_BYTES and not line[0].isspace() and line.rstrip().endswith("}"):
                break
        if not (text := "".join(taken)).strip():
            return
        table = json_reader.table_of_text(text, path, target, n_lines, n_records)
        yield replace(table, row_numbers=table.row_numbers + n_records)
        n_lines, n_records = n_lines + len(taken), n_records + len(table)


def _common_type(kinds: set[pa.DataType]) -> pa.DataType:
    """The type that holds all of these, which is text if no other does."""
    schemas = [pa.schema({"": kind}) for kind in kinds]
    with suppress(pa.ArrowException):
        return pa.unify_schemas(schemas, promote_options="permissive").types[0] if schemas else pa.string()
    return pa.string()
