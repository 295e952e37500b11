"""A folder of pictures or of text files as a table of paths and labels."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from graphssl._utils.notes import Option
from graphssl._utils.text import trimmed
from graphssl._utils.wording import counted, listed
from graphssl.encoding.images import PICTURE_SUFFIXES
from graphssl.io.tables.delimited import reading_text
from graphssl.io.tables.folder_classes import find_classes
from graphssl.io.tables.folder_metadata import read_metadata, with_metadata
from graphssl.io.tables.parquet_folder import is_parquet_folder
from graphssl.io.tables.records import MOST_CHARACTERS, too_large
from graphssl.io.tables.table import ReadOptions, Table, TableError, fold
from graphssl.io.tables.text_list import TEXT_COLUMN

_SYSTEM_NAMES = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin", "icon\r"}
_TEXTS_PER_PICTURE = 3
PATH_COLUMN = "path"


def read_folder(folder: Path, path_column: str, target: str, options: ReadOptions | None = None) -> Table:
    """A row for each picture or text file. Its label is in the metadata, or is the subfolder that names its class.

    The paths, in `path_column`, lead from the working directory. The labels are in the column `target`.
    """
    options = options or ReadOptions()
    files, faults = list[Path](), list[str]()
    for file in _files(folder, Path(), [], faults):
        if (text := file.as_posix()) == text.encode(errors="replace").decode():
            files.append(file)
        else:
            faults.append(f"{text!a} (its name is not Unicode)")
    pictures = [file for file in files if file.suffix.lower() in PICTURE_SUFFIXES]
    texts = [file for file in files if file.suffix.lower() == ".txt"]
    # Pictures may each have a caption or an annotation beside them.
    are_texts = len(texts) > _TEXTS_PER_PICTURE * len(pictures)
    items, noun = (texts, "text file") if are_texts else (pictures, "picture")
    if not items and is_parquet_folder(folder):
        raise TableError(
            f"{folder} is a folder of Parquet files, which only `label` and `predict` take, as their FILE. Join them "
            "into one file."
        )
    if not items:
        raise TableError(
            f"The folder {folder} holds no pictures and no .txt files. Give such a folder, or a table's file."
        )
    metadata = read_metadata(folder, files, target, options)
    is_labelled = any(table.matches(target) for table in metadata)
    labels, layout_notes = ([None] * len(items), []) if is_labelled else find_classes(folder, items)
    metadata = [] if any(labels) else metadata
    prefix = _relative(folder, Path())
    columns: dict[str, Sequence[str | None]] = {path_column: [(prefix / file).as_posix() for file in items]}
    if are_texts:
        columns[TEXT_COLUMN] = [_text(folder / file, options.encoding) for file in items]
    if fold(target) in map(fold, columns):
        raise TableError(f"The {noun}s and the labels cannot both be in {target!r}. Change {Option('target')}.")

    n_classes, n_loose = len(set(labels) - {None}), labels.count(None)
    found = f"Found {counted(len(items), noun)} in {folder}"
    notes = [
        f"{found}, described in {listed([table.path.relative_to(folder).as_posix() for table in metadata])}."
        if metadata
        else f"{found}: {len(items) - n_loose:,} in {counted(n_classes, 'subfolder')} named as classes, and "
        f"{n_loose:,} without a class."
        if n_classes
        else f"{found}, none in a subfolder that names a class.",
        *layout_notes,
    ]
    used = {*items, *(table.path.relative_to(folder) for table in metadata)}
    if others := [file.as_posix() for file in files if file not in used]:
        notes.append(f"Skipped what is not a {noun}: {listed(others, 3)}.")
    if faults:
        notes.append(f"Could not read: {listed(faults, 3)}.")
    cells = pa.table({name: pa.array(cells, pa.string()) for name, cells in (columns | {target: labels}).items()})
    # The rows are numbered as a spreadsheet will show the saved table.
    table = Table(folder, cells, np.arange(2, len(items) + 2), notes=notes, base=Path(), has_classes=not metadata)
    table.texts, table.images = ([TEXT_COLUMN], []) if are_texts else ([], [path_column])
    return with_metadata(table, items, metadata) if metadata else table


def _text(path: Path, encoding: str) -> str | None:
    with reading_text(path, encoding), path.open(encoding=encoding) as file:
        if len(text := file.read(MOST_CHARACTERS + 1)) > MOST_CHARACTERS:
            raise too_large(str(path))
    return trimmed(text) or None


def paths_from(base: Path, paths: pa.ChunkedArray, folder: Path) -> pa.Array:
    """The paths that `read_folder` gave to a folder's pictures, as they lead from `base`."""
    old, new = _relative(folder, Path()), _relative(folder, base)
    return pa.array([(new / Path(path).relative_to(old)).as_posix() for path in paths.to_pylist()], pa.string())


def _files(root: Path, inner: Path, outer_folders: list[Path], faults: list[str]) -> Iterator[Path]:
    """The visible files below `root / inner`, relative to `root`. Links are followed, but not in a circle."""
    if (real := (root / inner).resolve()) in outer_folders:
        return
    try:
        names = sorted(os.listdir(real))
    except OSError as error:
        if not outer_folders:
            raise
        faults.append(f"{inner.as_posix()} ({error.strerror})")
        return
    visible = [name for name in names if not name.startswith(".") and name.lower() not in _SYSTEM_NAMES]
    subfolders = [name for name in visible if os.path.isdir(real / name)]
    for name in subfolders:
        yield from _files(root, inner / name, [*outer_folders, real], faults)
    yield from (inner / name for name in sorted(set(visible) - set(subfolders)))


def _relative(folder: Path, base: Path) -> Path:
    try:
        return Path(os.path.relpath(folder.resolve(), base.resolve()))
    except ValueError:  # They are on different drives.
        return folder.resolve()
