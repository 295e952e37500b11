"""Writing a user's table back, with new columns. Each format's library is imported only if it is used."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from graphssl import progress
from graphssl._utils.atomic import replacing
from graphssl._utils.wording import counted, listed
from graphssl.io.tables.compression import compressing, format_suffix
from graphssl.io.tables.delimited_writer import write_delimited
from graphssl.io.tables.formats import JSON_LINES, PARQUET, writer_of
from graphssl.io.tables.parquet_schema import output_schema
from graphssl.io.tables.reading import check_distinct
from graphssl.io.tables.result_columns import AUDIT, RECORD, EarlierResults
from graphssl.io.tables.review import Review
from graphssl.io.tables.table import SheetLayout, Table, TableError, TextLayout
from graphssl.io.tables.typed import ColumnType


class Writing(NamedTuple):
    """One file on its way. It is written to `temporary`, which then replaces `path`."""

    path: Path
    temporary: Path
    added: dict[str, pa.Array]
    review: Review


@dataclass
class Output:
    """Writes a table's own cells with new result columns, which replace those of an earlier run.

    In Parquet, xlsx and JSON, numbers that were read as text become numbers. The labels and ids, at the positions
    `target` and `ids`, are converted only if no cell's text would change, so that the class 1.10 does not become 1.1.
    Labels that `are_amounts` are converted like any number, and they and their predictions have the mark `decimal`.
    `edited` has, by column, the rows in which `table` differs from its file.
    """

    table: Table
    earlier: EarlierResults
    target: int | None
    ids: int | None = None
    are_amounts: bool = False
    decimal: str | None = None
    edited: Mapping[int, Sequence[int]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.kept = [at for at in range(len(self.table.names)) if at not in self.earlier.replaced]
        # A workbook without a header has no row for the names of the new columns.
        self._keeps_workbook = isinstance(self.table.layout, SheetLayout) and self.table.layout.header_row > 0

    def check(self, path: Path, n_probabilities: int = 0) -> None:
        """Refuse, before any work is done, an output file that `write` could not write or that would lose content."""
        suffix = path.suffix.lower()
        if format_suffix(path) in (*PARQUET, *JSON_LINES, ".json"):
            check_distinct(self.names({}), "Parquet" if suffix in PARQUET else "JSON")
        if suffix != ".xlsx":
            return
        from graphssl.io.tables import xlsx_parts, xlsx_writer

        if not self._keeps_workbook:
            if self.table.is_at(path):
                raise TableError(f"{path} has no header for the new columns. Add one, or write to another file.")
            xlsx_writer.check_fits(self.table, n_probabilities)
        elif lost := " and ".join(xlsx_parts.lost_in_saving(self.table.path)):
            if self.table.is_at(path):
                raise TableError(f"Writing over {path} would lose its {lost}. Write to another file.")
            warnings.warn(f"{path} gets the values of {self.table.path}, not its {lost}.", stacklevel=2)

    def write(self, path: Path, added: dict[str, pa.Array], review: Review) -> int:
        """Replace `path` atomically, and return how many cells got a formula guard. A workbook uses `review`."""
        with replacing(path) as temporary:
            guarded = writer_of(path)(self, Writing(path, temporary, added, review))
            if not isinstance(self.table.cells, pa.Table) and self.table.is_at(path):
                # Windows cannot replace a file that is open.
                self.table.cells.close()
        return guarded

    def write_text(self, file: BinaryIO, added: dict[str, pa.Array], path: Path | None = None) -> int:
        """Write to `file` in the text format of `path`, or as plain CSV. Return how many cells got a formula guard."""
        table, in_place = self.table, self.table.is_at(path)
        layout = TextLayout() if path is None else self._text_layout(path)
        has_commas = self.decimal == "," if self.are_amounts else table.decimal == "," and layout.separator != ","

        def spelt(cells: pa.Array) -> pa.Array:
            is_respelt = has_commas and cells.type == pa.float64()
            return pc.replace_substring(cells.cast(pa.string()), ".", ",") if is_respelt else cells

        # A file that is written over itself keeps its cells, so it gets guards only if it had them.
        guard = not in_place or table.was_guarded
        parts = ((part, {name: spelt(cells) for name, cells in own.items()}) for part, own in self.parts(added))
        batches = (batch for part, own in parts for batch in part._batches(own))
        return write_delimited(file, self.names(added), batches, layout, guard=guard, has_record=RECORD in added)

    def as_delimited(self, writing: Writing) -> int:
        with writing.temporary.open("wb") as file, compressing(file, writing.path) as stream:
            return self.write_text(stream, writing.added, writing.path)

    def as_workbook(self, writing: Writing) -> int:
        from graphssl.io.tables import xlsx_writer

        _, path, added, review = writing
        if self._keeps_workbook:
            xlsx_writer.update_workbook(self.table, path, self.earlier, self.edited, added, review)
        else:
            if self.target is not None:
                review = replace(review, target=self.earlier.renamed.get(self.target, self.table.names[self.target]))
            if isinstance(self.table.layout, TextLayout):
                kind = ColumnType.of(review.classes, None, verbatim=True)
                review = replace(review, classes=kind.convert(review.classes))
            xlsx_writer.write_workbook(path, self.names(added), self.typed_batches(added), added, review)
        return 0

    def _text_layout(self, path: Path) -> TextLayout:
        source = self.table.layout
        if isinstance(source, TextLayout) and self.table.is_at(path):
            return source
        separator = "\t" if format_suffix(path) == ".tsv" else ";" if self.table.decimal == "," else ","
        # Excel needs a byte-order mark to show accents. A file that is not plain UTF-8 is assumed to come from Excel.
        from_excel = isinstance(source, SheetLayout) or (isinstance(source, TextLayout) and source.encoding != "utf-8")
        return TextLayout(separator, "utf-8-sig" if from_excel and not self._is_ascii() else "utf-8")

    def _is_ascii(self) -> bool:
        texts = (self.table.column(at) for at in self.kept if self.table.schema.field(at).type == pa.string())
        return "".join(self.table.names).isascii() and all(
            pc.all(pc.string_is_ascii(text), min_count=0).as_py() for text in texts
        )

    def names(self, added: dict[str, pa.Array]) -> list[str]:
        """The output's columns."""
        return [*(self.earlier.renamed.get(at, self.table.names[at]) for at in self.kept), *added]

    def parts(self, added: dict[str, pa.Array]) -> Iterator[tuple["Output", dict[str, pa.Array]]]:
        """The outputs whose rows make up the file, each with its added columns. A streamed file has several."""
        yield self, added

    def describe_changes(self, n_guarded: int) -> list[str]:
        """What was done to the table's own cells."""
        title, earlier = self.table.title, self.earlier
        replaced = [name for name in map(title, earlier.replaced) if name not in (AUDIT, RECORD)]
        lines = [f"Replaced earlier results: {listed(replaced)}."] if replaced else []
        lines += [f"Kept your column {title(at)} as {name}." for at, name in earlier.renamed.items()]
        if n_guarded:
            cells = counted(n_guarded, "cell")
            lines.append(f"Put an apostrophe before {cells} that a spreadsheet would run as a formula.")
        return lines

    def _batches(self, added: dict[str, pa.Array]) -> Iterator[list[pa.Array]]:
        start = 0
        with progress.bar("Writing rows", total=len(self.table)) as bar:
            for batch in self.table.batches(self.kept):
                size = len(batch[0])
                yield [*batch, *(cells.slice(start, size) for cells in added.values())]
                start += size
                bar.update(size)

    def _types(self, added: dict[str, pa.Array]) -> list[ColumnType]:
        table = self.table
        if not isinstance(table.layout, TextLayout):
            kinds = [table.schema.field(at).type for at in self.kept] + [new.type for new in added.values()]
            return list(map(ColumnType, kinds))
        own = [
            ColumnType.of(table.column(at), table.decimal, verbatim=at in (self.target, self.ids)) for at in self.kept
        ]
        if self.are_amounts and self.target in self.kept:
            own[self.kept.index(self.target)] = ColumnType.of(table.column(self.target), self.decimal, verbatim=False)
        return own + [ColumnType.of(new, None, verbatim=True) for new in added.values()]

    def typed_batches(self, added: dict[str, pa.Array], types: Sequence[ColumnType] = ()) -> Iterator[list[pa.Array]]:
        """The output's cells, with numbers as numbers."""
        types = types or self._types(added)
        return (list(map(ColumnType.convert, types, batch)) for batch in self._batches(added))

    def as_parquet(self, writing: Writing) -> int:
        import pyarrow.parquet as pq

        _, path, added, _ = writing
        types = self._types(added)
        kinds = [each.kind for each in types]
        schema = output_schema(self.table.schema, self.kept, self.names(added), kinds, self.target)
        # Dictionary encoding of floats is slow and rarely saves space.
        coded = [column.name for column in schema if not pa.types.is_floating(column.type)]
        with pq.ParquetWriter(path, schema, use_dictionary=coded) as writer:
            for part, own in self.parts(added):
                for batch in part.typed_batches(own, types):
                    writer.write_batch(pa.record_batch(batch, schema=schema))
        return 0
