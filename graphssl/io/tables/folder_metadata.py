"""The files beside a folder's pictures that hold their labels and other columns, as Hugging Face lays them out."""

import posixpath
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from graphssl._utils.wording import counted, listed
from graphssl.encoding.cells import as_text
from graphssl.io.tables.reading import read_table
from graphssl.io.tables.table import MissingHeaderError, ReadOptions, Table, TableError, TextLayout, tidy

NAMES = ("metadata.csv", "metadata.jsonl", "metadata.parquet")
_KEY = "file_name"


def read_metadata(folder: Path, files: Sequence[Path], target: str, options: ReadOptions) -> list[Table]:
    """The tables among a folder's files that describe the others. Each split may have its own."""
    tables = []
    for path in (folder / file for file in files if file.name.lower() in NAMES):
        for name in (target, _KEY):
            try:
                table = read_table(path, name, options)
            except MissingHeaderError:
                continue
            tables += [table] if table.matches(_KEY) else []
            break
    return tables


def with_metadata(listing: Table, files: Sequence[Path], tables: Sequence[Table]) -> Table:
    """The first column of the `listing` of these `files`, and any of text, beside the columns that describe them."""
    folder, parts = listing.path, []
    rows = {tidy(file.as_posix()): row for row, file in enumerate(files)}
    places, lacking, start = np.full(len(files), -1), [], 0
    for table in tables:
        key, inner = table.find(_KEY), table.path.parent.relative_to(folder).as_posix()
        for at, name in enumerate(as_text(table.column(key)).fill_null("").to_pylist()):
            row = rows.get(tidy(posixpath.normpath(posixpath.join(inner, name.strip().replace("\\", "/")))))
            if row is None:
                lacking.append(f"{name!r} (row {table.row_names[at]} of {table.path})")
            elif places[row] >= 0:
                raise TableError(
                    f"Row {table.row_names[at]} of {table.path} names {name!r} again. Keep one row for it."
                )
            else:
                places[row] = start + at
        start += len(table)
        own = [at for at, name in enumerate(table.names) if at != key and name not in listing.names[:-1]]
        parts.append(pa.table({"": pa.nulls(len(table))} | {table.title(at): table.column(at) for at in own}))
    if lacking:
        message = f"{folder} lacks {counted(len(lacking), 'file')} that its metadata names: {listed(lacking, 3)}."
        if (places < 0).all():
            raise TableError(f"{message} Each {_KEY} must lead from the folder of the metadata.")
        warnings.warn(message, stacklevel=2)
    try:
        described = pa.concat_tables(parts, promote_options="permissive").drop_columns("")
    except pa.ArrowException as error:
        raise TableError(f"The files of metadata in {folder} do not fit together: {error}.") from None
    columns = [listing.column(at) for at in range(len(listing.names) - 1)]
    columns += [column.take(pa.array(places, mask=places < 0)) for column in described.columns]
    first = tables[0]
    return replace(
        listing,
        cells=pa.table(columns, [*listing.names[:-1], *described.column_names]),
        layout=TextLayout() if isinstance(first.layout, TextLayout) else None,
        decimal=first.decimal,
        notes=[*listing.notes, *(note for table in tables for note in table.notes)],
        protected=[table.path for table in tables],
    )
