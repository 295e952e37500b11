"""Columns of paths to pictures."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from graphssl.encoding.cells import Cells, distinct_filled, holds_text, mostly_match, without_missing
from graphssl.encoding.codings import Coding, Kind
from graphssl.encoding.pretrained.image_model import ImageModel
from graphssl.encoding.pretrained.pictures import URL, UnreadableError, read_tiles

# Pillow reads HEIC only with a plugin. It is listed so that such a picture is reported, and not passed over.
PICTURE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".apng", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".avif"),
    *(".jp2", ".pbm", ".pgm", ".ppm", ".pnm", ".tga", ".heic", ".heif"),
)
_PICTURE_PATH = rf"(?i)\S\.({'|'.join(suffix[1:] for suffix in PICTURE_SUFFIXES)})$"


class Unreadable(NamedTuple):
    """A cell whose picture cannot be read. `row` counts from 0."""

    row: int
    column: str
    path: str
    reason: str


def holds_picture_paths(column: Cells) -> bool:
    return (
        holds_text(column.type) and mostly_match(column, _PICTURE_PATH) and not mostly_match(column, f"^{URL.pattern}")
    )


def resolve_paths(column: Cells, folder: Path) -> pa.Array:
    """Paths that are relative to `folder`, as paths from the working directory. See also `folder_of_paths`."""
    folder = folder_of_paths(column, folder)
    return pa.array([path and _resolved(path, folder) for path in without_missing(column).to_pylist()], pa.string())


def folder_of_paths(column: Cells, folder: Path) -> Path:
    """`folder`, or the working directory if only that has any of the files, as when a table was saved elsewhere."""
    paths = [path for path in without_missing(column).to_pylist() if path and not os.path.isabs(path)]
    found = (each for each in (folder, Path()) if any(os.path.exists(_resolved(path, each)) for path in paths))
    return next(found, folder)


def _resolved(path: str, folder: Path) -> str:
    if URL.match(path):
        return path
    # A table that was made on Windows has backslashes, which elsewhere may be part of a name.
    as_typed, with_slashes = (os.path.join(folder, each) for each in (path, path.replace("\\", "/")))
    return str(Path(as_typed if as_typed == with_slashes or os.path.exists(as_typed) else with_slashes))


def why_unreadable(path: str) -> str | None:
    try:
        read_tiles(path, (1, 1))
    except UnreadableError as error:
        return str(error)
    return None


class Images(Coding):
    """A picture's vector from a pretrained model. An empty cell gets zeros, and so does a file that cannot be read."""

    use = "Used as images"
    is_narrow = True
    model: ImageModel

    def __init__(self, name: str, column: Cells, find_model: Callable[[], ImageModel], advice: str) -> None:
        paths = without_missing(column).drop_null()
        if not len(paths) or pa.types.is_nested(column.type):
            raise ValueError(f"Column {name!r} is named as images, but holds no paths.")
        # Checked first, so that a wrong column or folder costs no download.
        if ImageModel.is_installed() and all(why_unreadable(path.as_py()) for path in paths):
            first = paths[0].as_py()
            raise ValueError(
                f"No picture in column {name!r} can be read. The first is {first[:200]!r} ({why_unreadable(first)}). "
                + advice
            )
        self.model = find_model()

    def features(self) -> list[tuple[str, Kind]]:
        return [(f":image[{at}]", Kind.IMAGE) for at in range(self.model.width)]

    def encode(self, cells: Cells) -> np.ndarray:
        paths, codes = distinct_filled(cells)
        vectors = np.vstack([self.model.embed(paths.to_pylist()), np.zeros(self.model.width, np.float32)])
        return vectors[codes].T

    def is_empty(self, cells: Cells) -> np.ndarray:
        return np.logical_not(self.encode(cells).any(axis=0))


def find_unreadable(name: str, column: Cells, is_blank: np.ndarray) -> list[Unreadable]:
    """The cells that have a path but got a blank vector."""
    rows = np.flatnonzero(is_blank)
    paths = without_missing(column.take(rows)).to_pylist()
    return [
        Unreadable(int(row), name, path, why_unreadable(path) or "changed while it was read")
        for row, path in zip(rows, paths, strict=True)
        if path
    ]
