"""The formats of tables: for each ending of a file's name, its reader and its writer."""

import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from graphssl.io.tables.compression import format_suffix, is_compressed
from graphssl.io.tables.table import TableError

DELIMITED = (".csv", ".tsv", ".txt")
PARQUET = (".parquet", ".pq")
JSON_LINES = (".jsonl", ".ndjson")
SQLITE = (".sqlite", ".sqlite3", ".db", ".db3")
NETWORKS = (".graphml", ".gml")


class Format(NamedTuple):
    """The functions are named by their place in this package, so that a library is imported only if it is used.

    Attributes:
        reader: It takes a path, the target's name or None, and `ReadOptions`, and returns a `Table`.
        writer: It takes an `Output` and a `Writing`, and returns how many cells got a formula guard.
        is_text: Whether the file may be compressed.
    """

    reader: str
    writer: str | None = None
    is_text: bool = True


_ANY_TEXT = Format("reading:read_any_text")
_BY_ENDINGS = {
    DELIMITED: _ANY_TEXT._replace(writer="writing:Output.as_delimited"),
    PARQUET: Format("reading:read_parquet", "writing:Output.as_parquet", is_text=False),
    (".xlsx",): Format("xlsx_reader:read_workbook", "writing:Output.as_workbook", is_text=False),
    JSON_LINES: Format("json_reader:read_json", "json_writer:write_json_lines"),
    (".json",): Format("json_reader:read_json", "json_writer:write_tasks"),
    (".ris",): Format("ris:read_ris"),
    SQLITE: Format("sqlite:read_sqlite", is_text=False),
    (".graphml",): Format("node_table:read_graphml_nodes"),
    (".gml",): Format("gml:read_gml"),
}
FORMATS = {ending: each for endings, each in _BY_ENDINGS.items() for ending in endings}

_ARCHIVES = (".zip", ".tar", ".tgz", ".7z", ".rar", ".zst")
_AS_TABLE = "Save the table as a CSV, TSV, Parquet or xlsx file."
# What to do with each format that would otherwise be taken for delimited text.
_NOT_READ = {
    (".xls", ".xlsb", ".xlsm", ".ods", ".numbers", ".arff", ".svm", ".libsvm"): _AS_TABLE,
    (".npy", ".npz", ".feather", ".arrow", ".orc", ".avro", ".pkl", ".pickle", ".h5", ".hdf5", ".duckdb"): _AS_TABLE,
    (".dta", ".sav", ".sas7bdat", ".xpt", ".rds", ".rda", ".rdata"): _AS_TABLE,
    (".bib", ".nbib", ".enw"): "Open it in a reference manager such as Zotero, and export it as RIS.",
    (".xml",): f"{_AS_TABLE} If it is GraphML, end its name in .graphml.",
    (".mtx",): "A matrix is read only as the edges beside a table of nodes.",
    (".gexf", ".gephi", ".xgmml", ".graphmlz", ".sif", ".cys", ".cx", ".net", ".dot", ".gv"): (
        "Export the network as a .graphml file, or as a table of nodes and a table of edges."
    ),
}


def readable_format(path: Path) -> str:
    """The extension that tells the file's format. An empty file, and a format that is not read, are refused."""
    suffix = format_suffix(path)
    if suffix in _ARCHIVES or (is_compressed(path) and not FORMATS.get(suffix, _ANY_TEXT).is_text):
        raise TableError(f"Cannot read {path} as it is packed. Unpack it; only text may be .gz, .bz2 or .xz.")
    for suffixes, advice in _NOT_READ.items():
        if suffix in suffixes:
            raise TableError(f"Cannot read {path}: it is in the {suffix[1:].upper()} format. {advice}")
    if not path.is_file():
        raise TableError(f"Cannot read {path}. {_AS_TABLE}")
    if not path.stat().st_size:
        raise TableError(f"{path} is empty.")
    return suffix


def reader_of(path: Path) -> Callable[..., Any]:
    """The reader of a file. An unknown ending is taken for text."""
    return pkgutil.resolve_name(f"{__package__}.{FORMATS.get(readable_format(path), _ANY_TEXT).reader}")


def can_write(path: Path) -> bool:
    found = FORMATS.get(format_suffix(path))
    return bool(found and found.writer and (found.is_text or not is_compressed(path)))


def writer_of(path: Path) -> Callable[..., int]:
    return pkgutil.resolve_name(f"{__package__}.{FORMATS[format_suffix(path)].writer}")
