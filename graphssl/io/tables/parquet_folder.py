"""Finding the Parquet files of a folder."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from graphssl.io.tables.formats import PARQUET


def folder_files(folder: Path) -> Iterator[Path]:
    """The files at any depth, but for bookkeeping such as `_SUCCESS`, `_temporary/` and `.part-0.crc`."""

    def fail(error: OSError) -> None:
        raise error

    seen = set()
    for parent, folders, files in os.walk(folder, onerror=fail, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        # A Hive partition's column may start with an underscore.
        folders[:] = sorted(name for name in folders if name[0] != "." and (name[0] != "_" or "=" in name))
        yield from (Path(parent, name) for name in files if name[0] not in "._")


def is_parquet(file: Path) -> bool:
    """Hive and Trino write their files without an ending."""
    if file.suffix or not file.is_file():
        return file.suffix.lower() in PARQUET
    with file.open("rb") as stream:
        return stream.read(4) == b"PAR1"


def is_parquet_folder(path: Path) -> bool:
    """Whether over a fifth of a folder's files are Parquet. A folder of pictures may have a few beside them."""
    if not path.is_dir():
        return False
    try:
        files = [file for file in folder_files(path) if file.stem != "metadata"]
        return bool(n_tables := sum(map(is_parquet, files))) and 5 * n_tables > len(files)
    except PermissionError:
        return False


def in_natural_order(path: Path) -> list[tuple[list[str | int], str]]:
    """A key that puts part.2 before part.10."""
    return [
        ([int(text) if at % 2 else text for at, text in enumerate(re.split(r"(\d+)", name))], name)
        for name in path.parts
    ]
