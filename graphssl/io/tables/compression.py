"""Text files that may be compressed, as their last extension says."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# What the three libraries raise for a file that is cut short or is not theirs.
DAMAGED = (EOFError, OSError, zlib.error, lzma.LZMAError)


def is_compressed(path: Path) -> bool:
    return path.suffix.lower() in _OPENERS


def format_suffix(path: Path) -> str:
    """The extension that tells the format: .csv for both a.CSV and a.csv.gz."""
    return Path(path.stem if is_compressed(path) else path).suffix.lower()


def open_file(path: Path, mode: str, **text_options: str) -> Any:
    """Like `open`, but of the decompressed content."""
    return _OPENERS.get(path.suffix.lower(), open)(path, mode, **text_options)


def decompressing(file: BinaryIO, path: Path) -> Any:
    """A stream that reads from `file` the content of `path`."""
    return _OPENERS[path.suffix.lower()](file, "rb") if is_compressed(path) else file


def compressing(file: BinaryIO, path: Path) -> Any:
    """A stream that writes to `file` what belongs in `path`."""
    if path.suffix.lower() == ".gz":
        # gzip would otherwise record the time, and the name of a temporary file.
        return gzip.GzipFile(path.name, "wb", compresslevel=6, fileobj=file, mtime=0)
    return _OPENERS[path.suffix.lower()](file, "wb") if is_compressed(path) else file
