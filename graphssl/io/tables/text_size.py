"""Refusing at once a text file that cannot be held in memory."""

from pathlib import Path

from graphssl.estimators.memory import require_memory
from graphssl.io.tables.compression import decompressing
from graphssl.io.tables.text_layout import SEPARATORS

WAY_OUT = "Convert it to Parquet, which stays on disk and is read a batch at a time, or split it into smaller files."
# So many bytes of the file stand for all of it. They are unpacked a block at a time.
_SAMPLE_BYTES, _BLOCK_BYTES = 1 << 20, 1 << 23
# Arrow keeps the start of each cell.
_BYTES_PER_CELL = 4


def checked_size(path: Path) -> int:
    """About how many bytes of text a file holds, when it is unpacked.

    Raises:
        ValueError: If its cells would not fit in memory.
    """
    n_bytes, share, growth = 0, 1.0, None
    with path.open("rb") as file, decompressing(file, path) as text:
        while file.tell() < _SAMPLE_BYTES and (block := text.read(_BLOCK_BYTES)):
            if growth is None:
                n_cells = block.count(b"\n") + max(block.count(mark.encode()) for mark in SEPARATORS)
                growth = 1 + _BYTES_PER_CELL * n_cells / len(block)
            n_bytes += len(block)
            share = file.tell() / path.stat().st_size
            require_memory(int(growth * n_bytes / share), f"Reading the text of {path}", WAY_OUT)
    return int(n_bytes / share)
