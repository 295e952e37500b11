"""A folder of Parquet files as one table, in pieces that any process can read."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from graphssl._utils.notes import Option
from graphssl._utils.wording import listed
from graphssl.io.parquet import open_parquet
from graphssl.io.tables.batches import batch_size
from graphssl.io.tables.parquet_folder import folder_files, in_natural_order, is_parquet
from graphssl.io.tables.reading import check_distinct
from graphssl.io.tables.table import Table, TableError
from graphssl.workbench.cluster.workers import Workers

# A piece is whole row groups, and ends once it has so many rows or bytes.
PIECE_ROWS, _PIECE_BYTES = 250_000, 128_000_000
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class Piece(NamedTuple):
    """Some row groups of a file. The pieces depend on the files alone, and not on who reads them.

    Attributes:
        file: The file's path from the folder.
        size: Its size in bytes, by which a change is noticed.
        groups: The row groups.
        in_file: The number of rows before them in the file.
        n_rows: The number of their rows.
        n_bytes: About their size in memory.
        start: The number of rows before them in the folder.
        number: The number of pieces before this one.
    """

    file: Path
    size: int
    groups: list[int]
    in_file: int
    n_rows: int
    n_bytes: int
    start: int = 0
    number: int = 0

    def among(self, rows: np.ndarray) -> slice:
        """Where its rows stand among some sorted positions in the folder."""
        return slice(*np.searchsorted(rows, [self.start, self.start + self.n_rows]))


@dataclass(frozen=True)
class Folder:
    """What reading a piece takes.

    Attributes:
        name: The folder as the user named it.
        root: Its absolute path, which the workers use.
        schema: The columns of all files, and then those of the Hive partitions.
        keys: The names of the latter.
    """

    name: Path
    root: Path
    schema: pa.Schema
    keys: Sequence[str]

    def batches(self, piece: Piece, names: Sequence[str] | None = None) -> Iterator[Table]:
        """A piece's rows, with all of the folder's columns or with these. They are numbered as in their file."""
        schema = self.schema if names is None else pa.schema(map(self.schema.field, names))
        path, keys, start = self.name / piece.file, _hive_keys(piece.file), piece.in_file + 1
        with _reading(self.root / piece.file, path) as file:
            if (self.root / piece.file).stat().st_size != piece.size:
                raise TableError(f"{path} has changed during the run. Start again.")
            stored = None if names is None else [name for name in names if name in file.schema_arrow.names]
            for batch in filter(len, file.iter_batches(batch_size(file), piece.groups, stored, use_threads=False)):
                cells = pa.Table.from_arrays([_column(batch, field, keys, path) for field in schema], schema=schema)
                yield Table(path, cells, start + np.arange(len(batch)), base=self.root)
                start += len(batch)

    def table(self, cells: pa.Table, rows: np.ndarray) -> Table:
        """Rows from several files, which are numbered through the whole folder."""
        return Table(self.name / "*.parquet", cells, rows + 1, base=self.root)


def find_files(path: Path) -> tuple[Path, list[Path], list[str]]:
    """The folder, the paths of its Parquet files from there, and notes. One file stands for a folder of its own."""
    if not path.exists():
        raise FileNotFoundError(f"There is no file or folder {path}.")
    folder, files = (path, list(folder_files(path))) if path.is_dir() else (path.parent, [path])
    files = sorted((file.relative_to(folder) for file in files), key=in_natural_order)
    tables = [file for file in files if is_parquet(folder / file)]
    if not tables:
        raise TableError(
            f"{path} is neither a Parquet file nor a folder of them, which {Option('workers')}, {Option('scheduler')} "
            f"and {Option('sample_rows')} need. Convert it, or drop the option."
        )
    others = sorted(map(str, set(files) - set(tables)))
    return folder, tables, [f"Skipped what is not Parquet: {listed(others, 3)}."] if others else []


def open_folder(name: Path, files: Sequence[Path], workers: Workers) -> tuple[Folder, list[Piece]]:
    """Read the files' footers. A column that a file lacks is empty there."""
    root = name.absolute()
    found = dict(workers.map("Opening files", _read_footer, (root, name), files))
    footers = {file: found[at] for at, file in enumerate(files) if found[at].pieces}
    if not footers:
        raise TableError(f"The Parquet files in {name} have no rows.")
    pieces, start = list[Piece](), 0
    for piece in (piece for footer in footers.values() for piece in footer.pieces):
        pieces.append(piece._replace(start=start, number=len(pieces)))
        start += piece.n_rows
    schema, values = _common_schema(footers, name), defaultdict(set)
    for file in footers:
        for key, value in _hive_keys(file).items():
            values[key].add(value)
    keys = [key for key in values if key not in schema.names]
    for key in keys:
        is_whole = all(re.fullmatch(r"0|-?[1-9]\d{0,17}", value) for value in values[key] if value is not None)
        schema = schema.append(pa.field(key, pa.int64() if is_whole else pa.string()))
    return Folder(name, root, schema, keys), pieces


@dataclass(frozen=True)
class _Footer:
    """A file's columns, the names of those without any value, and its pieces."""

    schema: pa.Schema
    empty: set[str]
    pieces: list[Piece]


@contextmanager
def _reading(path: Path, shown: Path) -> Iterator[Any]:
    try:
        with open_parquet(path) as file:
            yield file
    except FileNotFoundError:
        raise TableError(f"Cannot find {path}. Every worker must see the folder under that path.") from None
    except (pa.ArrowInvalid, OSError) as error:
        raise TableError(f"{shown} cannot be read as Parquet, and may be damaged: {error}") from None


def _read_footer(place: tuple[Path, Path], path: Path) -> _Footer:
    root, name = place
    # Hadoop leaves files of no bytes for parts without rows.
    if (root / path).exists() and not (root / path).stat().st_size:
        return _Footer(pa.schema([]), set(), [])
    with _reading(root / path, name / path) as file:
        schema, groups = file.schema_arrow, list(map(file.metadata.row_group, range(file.num_row_groups)))
        check_distinct(schema.names)
        piece, pieces = Piece(path, (root / path).stat().st_size, [], 0, 0, 0), []
        empty = {field.name for field in schema if not pa.types.is_nested(field.type)}
        for at, group in enumerate(groups):
            if not group.num_rows:
                continue
            chunks = list(map(group.column, range(group.num_columns)))
            # A value that Parquet's dictionary codes in a few bits takes several bytes once it is read.
            n_bytes = sum(max(each.total_uncompressed_size, 4 * each.num_values) for each in chunks)
            empty -= {each.path_in_schema for each in chunks if not _is_all_null(each.statistics, group.num_rows)}
            if piece.n_rows >= PIECE_ROWS or piece.n_bytes >= _PIECE_BYTES:
                pieces.append(piece)
                piece = Piece(path, piece.size, [], piece.in_file + piece.n_rows, 0, 0)
            piece.groups.append(at)
            piece = piece._replace(n_rows=piece.n_rows + group.num_rows, n_bytes=piece.n_bytes + n_bytes)
    return _Footer(schema, empty, [*pieces, piece] if piece.n_rows else [])


def _is_all_null(statistics: Any, n_rows: int) -> bool:
    return statistics is not None and statistics.null_count == n_rows


def _common_schema(footers: Mapping[Path, _Footer], folder: Path) -> pa.Schema:
    """A column without values has no say in its type: pandas writes it as floats, even if it is text elsewhere."""
    fields: dict[str, pa.Field] = {}
    kinds: dict[str, dict[pa.DataType, Path]] = defaultdict(dict)
    for file, footer in footers.items():
        for field in footer.schema:
            fields.setdefault(field.name, field.with_nullable(True))
            if field.name not in footer.empty:
                kinds[field.name].setdefault(field.type, folder / file)
    schema = pa.schema(
        field.with_type(_common_type(name, kinds[name])) if kinds[name] else field for name, field in fields.items()
    )
    # What pandas and others have noted fits best in the file whose types were kept.
    wanted = set(zip(schema.names, schema.types, strict=True))
    own = [footer.schema for footer in footers.values()]
    best = max(own, key=lambda each: len(wanted.intersection(zip(each.names, each.types, strict=True))))
    return schema.with_metadata(best.metadata or {})


def _common_type(name: str, files: Mapping[pa.DataType, Path]) -> pa.DataType:
    # Each file has a dictionary of its own, whose codes may be too narrow for all files' values.
    wide = [pa.dictionary(pa.int32(), k.value_type, k.ordered) if pa.types.is_dictionary(k) else k for k in files]
    plain = [pa.large_string() if kind == pa.string_view() else getattr(kind, "value_type", kind) for kind in files]
    plain = [kind if pa.types.is_nested(kind) else other for kind, other in zip(files, plain, strict=True)]
    for kinds in wide, plain:
        with suppress(pa.ArrowException):
            common = pa.unify_schemas([pa.schema({"": kind}) for kind in kinds], promote_options="permissive").types[0]
            # Arrow cannot take rows from string views.
            return pa.large_string() if common == pa.string_view() else common
    places = listed([f"{kind} in {file}" for kind, file in files.items()], 4)
    raise TableError(f"The column {name!r} holds {places}. Give it one type in all files.")


def _hive_keys(file: Path) -> dict[str, str | None]:
    pairs = (name.split("=", 1) for name in file.parent.parts if "=" in name)
    return {unquote(key): None if value == _HIVE_NULL else unquote(value) for key, value in pairs}


def _column(batch: pa.RecordBatch, field: pa.Field, keys: Mapping[str, str | None], path: Path) -> pa.Array:
    if field.name in batch.schema.names:
        cells = batch.column(field.name)
    else:
        cells = pa.repeat(pa.scalar(keys.get(field.name), pa.string()), len(batch))
    try:
        return pa.nulls(len(batch), field.type) if cells.null_count == len(cells) else cells.cast(field.type)
    except pa.ArrowException as error:
        raise TableError(
            f"The column {field.name!r} of {path} cannot be read as {field.type}, which other files hold: {error}"
        ) from None
