"""Reading a table, in the format that its extension names."""

from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from graphssl.io.parquet import open_parquet
from graphssl.io.tables.compression import format_suffix, is_compressed
from graphssl.io.tables.delimited import read_delimited
from graphssl.io.tables.node_table import read_node_table
from graphssl.io.tables.numbers import decimal_mark
from graphssl.io.tables.result_columns import RESULTS, holds_probability
from graphssl.io.tables.table import MissingHeaderError, ReadOptions, Table, TableError

PARQUET = (".parquet", ".pq")
GRAPHML = ".graphml"
_ARCHIVES = (".zip", ".tar", ".tgz", ".7z", ".rar", ".zst")
_AS_TABLE = "Save the table as a CSV, TSV, Parquet or xlsx file."
# What to do with each format that would otherwise be taken for delimited text.
_NOT_READ = {
    (".xls", ".xlsb", ".xlsm", ".ods", ".numbers"): _AS_TABLE,
    (".json", ".jsonl", ".ndjson", ".arff", ".svm", ".libsvm"): _AS_TABLE,
    (".npy", ".npz", ".feather", ".arrow", ".orc", ".avro", ".pkl", ".pickle", ".h5", ".hdf5", ".sqlite"): _AS_TABLE,
    (".dta", ".sav", ".sas7bdat", ".xpt", ".rds", ".rda", ".rdata"): _AS_TABLE,
    (".xml",): f"{_AS_TABLE} If it is GraphML, end its name in .graphml.",
    (".gexf", ".gephi", ".gml", ".xgmml", ".graphmlz", ".sif", ".cys", ".cx", ".net", ".dot", ".gv", ".mtx"): (
        "Export the network as a .graphml file, or as a table of nodes and a table of edges."
    ),
}


def read_table(path: Path, target: str | None, options: ReadOptions) -> Table:
    """Read a Parquet, xlsx or GraphML file, or any other as delimited text. `target` helps to find the header."""
    suffix = readable_format(path)
    if suffix == GRAPHML:
        return read_node_table(path, target, options)
    if suffix in PARQUET:
        try:
            file = open_parquet(path)
        except pa.ArrowInvalid as error:
            raise TableError(f"{path} is not a Parquet file, or is damaged: {error}") from None
        table = Table(path, file, np.arange(1, file.metadata.num_rows + 1))
        check_distinct(table.names)
    elif suffix == ".xlsx":
        from graphssl.io.tables.xlsx_reader import read_workbook  # openpyxl is slow to import.

        table = read_workbook(path, target, options)
    else:
        table = read_delimited(path, target, options)
    return finished(table, options)


def readable_format(path: Path) -> str:
    """The extension that tells the file's format. An empty file, and a format that is not read, are refused."""
    suffix = format_suffix(path)
    if suffix in _ARCHIVES or (is_compressed(path) and suffix in (".xlsx", *PARQUET)):
        raise TableError(f"Cannot read {path} as it is packed. Unpack it; only text may be .gz, .bz2 or .xz.")
    for suffixes, advice in _NOT_READ.items():
        if suffix in suffixes:
            raise TableError(f"Cannot read {path}: it is in the {suffix[1:].upper()} format. {advice}")
    if not path.is_file():
        raise TableError(f"Cannot read {path}. {_AS_TABLE}")
    if not path.stat().st_size:
        raise TableError(f"{path} is empty.")
    return suffix


def finished(table: Table, options: ReadOptions) -> Table:
    """Refuse a table without rows, and settle its decimal mark."""
    if not len(table):
        raise TableError(f"{table.path} has a header but no rows.")
    # Our own columns have a decimal point unless the file showed a comma, so they are no evidence.
    table.decimal = options.decimal or decimal_mark(table, lambda name: name in RESULTS or holds_probability(name))
    return table


def read_by_any_name(path: Path, names: Sequence[str], options: ReadOptions) -> Table:
    """Read a table that may lack the target column. The first of the `names` that it has shows its header."""
    for name in names:
        with suppress(MissingHeaderError):
            return read_table(path, name, options)
    return read_table(path, None, options)


def read_one_of_several(read: Callable[[ReadOptions], Table], options: ReadOptions) -> Table:
    """Read a file that shares its options with others. The encoding and decimal mark apply only if it needs them."""
    try:
        table = read(replace(options, encoding="utf-8", decimal=None))
    except TableError:
        if options.encoding == "utf-8":
            raise
        table = read(replace(options, decimal=None))
    table.decimal = table.decimal or options.decimal
    return table


def check_distinct(names: list[str]) -> None:
    """Refuse repeated column names, since Parquet columns are found by name."""
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise TableError(f"A Parquet file cannot have two columns named {twice[0]!r}. Rename one, or use CSV.")
