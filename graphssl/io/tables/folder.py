"""A folder of pictures as a table of paths and labels."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from graphssl._utils.wording import counted, listed
from graphssl.encoding.images import PICTURE_SUFFIXES
from graphssl.io.tables.folder_classes import find_classes
from graphssl.io.tables.table import Table, TableError

_SYSTEM_NAMES = {"__macosx", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin", "icon\r"}


def read_folder(folder: Path, path_column: str, target: str) -> Table:
    """A row for each picture. Its label is the subfolder that names its class, and is blank for a loose picture.

    The paths, in `path_column`, lead from the working directory. The labels are in the column `target`.
    """
    files, faults = list[Path](), list[str]()
    for file in _files(folder, Path(), [], faults):
        if (text := file.as_posix()) == text.encode(errors="replace").decode():
            files.append(file)
        else:
            faults.append(f"{text!a} (its name is not Unicode)")
    pictures = [file for file in files if file.suffix.lower() in PICTURE_SUFFIXES]
    if not pictures:
        raise TableError(f"The folder {folder} holds no pictures. Give a folder of pictures, or a table's file.")
    labels, layout_notes = find_classes(folder, pictures)
    prefix = _relative(folder, Path())
    paths = [(prefix / file).as_posix() for file in pictures]

    n_classes, n_loose = len(set(labels) - {None}), labels.count(None)
    notes = [
        f"Found {counted(len(pictures), 'picture')} in {folder}: {len(pictures) - n_loose:,} in "
        f"{counted(n_classes, 'subfolder')} named as classes, and {n_loose:,} without a class.",
        *layout_notes,
    ]
    if others := [file.as_posix() for file in files if file.suffix.lower() not in PICTURE_SUFFIXES]:
        notes.append(f"Skipped what is not a picture: {listed(others, 3)}.")
    if faults:
        notes.append(f"Could not read: {listed(faults, 3)}.")
    cells = pa.table([pa.array(paths, pa.string()), pa.array(labels, pa.string())], [path_column, target])
    # The rows are numbered as a spreadsheet will show the saved table.
    return Table(folder, cells, np.arange(2, len(paths) + 2), notes=notes, base=Path())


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
