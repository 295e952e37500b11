"""Columns of pictures: the paths of their files, or those files' bytes."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphssl.encoding.cells import PICTURES, Cells, as_text, holds_text, is_pictures, mostly_match, without_missing
from graphssl.encoding.codings import Coding, Kind
from graphssl.encoding.pretrained.image_model import ImageModel
from graphssl.encoding.pretrained.pictures import URL, Picture, UnreadableError, read_tiles

# Pillow reads HEIC only with a plugin. It is listed so that such a picture is reported, and not passed over.
PICTURE_SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".apng", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".avif"),
    *(".jp2", ".pbm", ".pgm", ".ppm", ".pnm", ".tga", ".heic", ".heif"),
)
_PICTURE_PATH = rf"(?i)\S\.({'|'.join(suffix[1:] for suffix in PICTURE_SUFFIXES)})$"
_STARTS = {
    "png": rb"\x89PNG",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8",
    "bmp": rb"BM.{4}\0{4}",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "webp": rb"RIFF.{4}WEBP",
    "avif": rb".{4}ftypavi",
}
# The addresses at which Label Studio serves the files of its local storage, and those in its folder `media`.
_LABEL_STUDIO = re.compile(r"/data/(?:local-files/?\?d=|(?=upload/))(.+)")


class Unreadable(NamedTuple):
    """A cell whose picture cannot be read. `row` counts from 0."""

    row: int
    column: str
    path: str
    reason: str


def picture_type(content: bytes) -> str | None:
    """The media type of a picture in a usual format, by its first bytes."""
    return next((f"image/{name}" for name, start in _STARTS.items() if re.match(start, content, re.DOTALL)), None)


def holds_pictures(column: Cells) -> bool:
    """Whether a column of bytes and paths holds pictures, since sounds and documents are held in the same way."""
    first = pictures_in(column.drop_null()[:10])
    return any(
        picture_type(each) if isinstance(each, bytes) else re.search(_PICTURE_PATH, each or "") for each in first
    )


def as_pictures(column: Cells) -> pa.Array:
    """A column of paths, of bytes or of both, in the type `PICTURES`."""
    column = pa.chunked_array(column)
    contents = paths = pa.chunked_array([pa.nulls(len(column))])
    if is_pictures(column.type):
        contents, paths = pc.struct_field(column, "bytes"), pc.struct_field(column, "path")
    elif _is_bytes(column.type):
        contents = column
    else:
        paths = pa.chunked_array(without_missing(column))
    parts = [part.cast(field.type).combine_chunks() for part, field in zip((contents, paths), PICTURES, strict=True)]
    return pa.StructArray.from_arrays(parts, fields=list(PICTURES), mask=pc.and_(*map(pc.is_null, parts)))


def pictures_in(column: Cells) -> list[Picture | None]:
    """Each cell's bytes, or else its path, or None."""
    return [cell and (cell["bytes"] or cell["path"]) for cell in as_pictures(column).to_pylist()]


def _is_bytes(kind: pa.DataType) -> bool:
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view())


def holds_picture_paths(column: Cells) -> bool:
    return (
        holds_text(column.type) and mostly_match(column, _PICTURE_PATH) and not mostly_match(column, f"^{URL.pattern}")
    )


def resolve_paths(column: Cells, folder: Path) -> pa.Array:
    """Paths that are relative to `folder`, as paths from the working directory. See also `folder_of_paths`."""
    if is_pictures(column.type) or _is_bytes(column.type):
        contents, names = (pictures := as_pictures(column)).flatten()
        paths = pc.coalesce(resolve_paths(_paths(pictures), folder), names)
        return pa.StructArray.from_arrays([contents, paths], fields=list(PICTURES), mask=pictures.is_null())
    folder = folder_of_paths(column, folder)
    return pa.array([path and _resolved(path, folder) for path in without_missing(column).to_pylist()], pa.string())


def folder_of_paths(column: Cells, folder: Path) -> Path:
    """`folder`, or the working directory if only that has any of the files, as when a table was saved elsewhere."""
    paths = [
        path for path in _paths(column).to_pylist() if path and (_LABEL_STUDIO.match(path) or not os.path.isabs(path))
    ]
    found = (each for each in (folder, Path()) if any(os.path.exists(_resolved(path, each)) for path in paths))
    return next(found, folder)


def _paths(column: Cells) -> pa.Array:
    """The paths of the pictures that come without their bytes."""
    contents, paths = as_pictures(column).flatten()
    return pc.if_else(contents.is_null(), paths, None)


def _resolved(path: str, folder: Path) -> str:
    if URL.match(path):
        return path
    if (served := _LABEL_STUDIO.fullmatch(path)) and not os.path.exists(path):
        path = unquote(served[1])
    # A table that was made on Windows has backslashes, which elsewhere may be part of a name.
    as_typed, with_slashes = (os.path.join(folder, each) for each in (path, path.replace("\\", "/")))
    return str(Path(as_typed if as_typed == with_slashes or os.path.exists(as_typed) else with_slashes))


def why_unreadable(path: Picture) -> str | None:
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
        is_unfit = pa.types.is_nested(column.type) and not is_pictures(column.type)
        if is_unfit or not len(paths := as_pictures(column).drop_null()):
            raise ValueError(f"Column {name!r} is named as images, but holds no paths.")
        # Checked first, so that a wrong column or folder costs no download.
        if ImageModel.is_installed() and all(
            why_unreadable(pictures_in(paths[at : at + 1])[0] or "") for at in range(len(paths))
        ):
            first, reason = as_text(paths[:1])[0].as_py() or "", why_unreadable(pictures_in(paths[:1])[0] or "")
            raise ValueError(
                f"No picture in column {name!r} can be read. The first is {first[:200]!r} ({reason}). " + advice
            )
        self.model = find_model()

    def features(self) -> list[tuple[str, Kind]]:
        return [(f":image[{at}]", Kind.IMAGE) for at in range(self.model.width)]

    def encode(self, cells: Cells) -> np.ndarray:
        pictures = pictures_in(cells)
        places = {picture: at for at, picture in enumerate(dict.fromkeys(filter(None, pictures)))}
        vectors = np.vstack([self.model.embed(list(places)), np.zeros(self.model.width, np.float32)])
        return vectors[[places.get(picture or "", -1) for picture in pictures]].T

    def is_empty(self, cells: Cells) -> np.ndarray:
        return np.logical_not(self.encode(cells).any(axis=0))


def find_unreadable(name: str, column: Cells, is_blank: np.ndarray) -> list[Unreadable]:
    """The cells that have a path but got a blank vector."""
    rows = np.flatnonzero(is_blank)
    cells = as_pictures(column.take(rows))
    return [
        Unreadable(int(row), name, path, why_unreadable(picture) or "changed while it was read")
        for row, path, picture in zip(rows, as_text(cells).to_pylist(), pictures_in(cells), strict=True)
        if picture
    ]
