"""The output folder, which appears whole or not at all, and replaces only what an earlier run wrote."""

import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from graphssl._utils.notes import Option, OptionError
from graphssl._utils.termination import exit_on_termination
from graphssl._utils.wording import listed
from graphssl.io.tables.formats import PARQUET, can_write
from graphssl.io.tables.parquet_schema import output_schema
from graphssl.io.tables.result_columns import EarlierResults
from graphssl.io.tables.table import Table, TableError
from graphssl.workbench.cluster.folder import Folder, Piece

# Readers of Parquet folders pass over a name with an underscore.
MANIFEST = "_graphssl.json"
_END_BYTES = 1 << 16


def check_output(out: Path | None, source: Path, outputs: Sequence[Path | None] = ()) -> Path:
    """Refuse, before any work is done, a folder that cannot be written or holds something that is not ours."""
    if out is None or (out.suffix.lower() not in PARQUET and can_write(out) and not out.is_dir()):
        raise OptionError(
            f"The output of {source} is a folder of Parquet files. Name that folder with {Option('out')}."
        )
    place, origin = out.resolve(), source.resolve()
    if place.is_relative_to(origin) or origin.is_relative_to(place):
        raise OptionError(f"{out} and {source} must be apart, with neither in the other. Write to another folder.")
    for other in filter(None, outputs):
        if other.resolve().is_relative_to(place) or other.resolve().is_relative_to(origin):
            raise OptionError(f"Write {other} outside of {out} and {source}.")
    if not place.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {out}: the folder {place.parent} does not exist.")
    if not os.access(place.parent, os.W_OK) or (place.exists() and not os.access(place, os.W_OK)):
        raise PermissionError(f"Cannot write {out}: it or the folder {place.parent} is read-only.")
    _refuse_foreign(out)
    return out


@dataclass(frozen=True)
class Staging:
    """Where the workers write. A part enters `new` only when it is whole, so a task may die or run twice.

    Attributes:
        root: A hidden folder beside the output.
        digits: The length of the parts' numbers.
        written: The fingerprint of each finished part, by its path from `new`.
    """

    root: Path
    digits: int
    written: dict[str, str] = field(default_factory=dict)

    @property
    def new(self) -> Path:
        return self.root / "new"

    def write(self, piece: Piece, batches: Iterable[pa.Table]) -> dict[str, str]:
        """Write a piece's part, in the Hive partition of its file. Return its entry for `written`."""
        if not self.root.is_dir():
            raise OSError(f"A worker cannot find {self.root.parent}. Each must see the output's place under that path.")
        attempt, writer = self.root / secrets.token_hex(8), None
        with attempt.open("xb") as file:
            with ExitStack() as stack:
                for batch in batches:
                    # Dictionary encoding of floats is slow and rarely saves space.
                    coded = [column.name for column in batch.schema if not pa.types.is_floating(column.type)]
                    writer = writer or stack.enter_context(pq.ParquetWriter(file, batch.schema, use_dictionary=coded))
                    writer.write_table(batch)
            file.flush()
            os.fsync(file.fileno())
        name, fingerprint = piece.file.with_name(f"part-{piece.number:0{self.digits}}.parquet"), _fingerprint(attempt)
        attempt.replace(self.new / name)
        return {name.as_posix(): fingerprint}


@contextmanager
def staged(out: Path, pieces: Sequence[Piece]) -> Iterator[Staging]:
    """Yield a place for the parts, and rename it to `out` if the block succeeds."""
    place = out.resolve()
    staging = Staging(place.with_name(f".graphssl-{secrets.token_hex(6)}"), max(5, len(str(len(pieces)))))
    old = staging.root / "old"
    with exit_on_termination():
        staging.root.mkdir()
        try:
            # Only this process makes folders, so that a task that outlives a failed run leaves nothing behind.
            for parent in {piece.file.parent for piece in pieces}:
                (staging.new / parent).mkdir(parents=True, exist_ok=True)
            if place.exists():
                shutil.copymode(place, staging.new)
            yield staging
            (staging.new / MANIFEST).write_text(json.dumps({"parts": staging.written}, indent=1, sort_keys=True))
            _refuse_foreign(out)
            if place.exists():
                place.rename(old)
            staging.new.rename(place)
        finally:
            if old.exists() and staging.new.exists():
                old.rename(place)
            shutil.rmtree(staging.root, ignore_errors=True)


@dataclass(frozen=True)
class Layout:
    """Which of a folder's columns its output keeps, and under which names. `target` is the labels' position."""

    folder: Folder
    earlier: EarlierResults
    target: int | None

    def check(self) -> None:
        names = self.folder.schema.names
        if ours := [
            names[at] for at in (*self.earlier.replaced, *self.earlier.renamed) if names[at] in self.folder.keys
        ]:
            raise TableError(
                f"{self.folder.name} is partitioned by {ours[0]!r}, which is the name of a result. Rename its folders."
            )

    def joined(self, table: Table, added: dict[str, pa.Array]) -> pa.Table:
        """A batch with its results. The columns of Hive partitions stay in the folders' names."""
        kept = [
            at
            for at, name in enumerate(table.names)
            if at not in self.earlier.replaced and name not in self.folder.keys
        ]
        names = [*(self.earlier.renamed.get(at, table.names[at]) for at in kept), *added]
        columns = [*map(table.column, kept), *added.values()]
        schema = output_schema(table.schema, kept, names, [cells.type for cells in columns], self.target)
        return pa.Table.from_arrays(columns, schema=schema)


def _fingerprint(path: Path) -> str:
    """The size and the end of a Parquet file, which holds the sizes and statistics of all its columns."""
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - _END_BYTES, 0))
        return f"{size} {sha256(file.read()).hexdigest()[:16]}"


def _refuse_foreign(out: Path) -> None:
    if not out.exists():
        return
    if not out.is_dir():
        raise FileExistsError(f"{out} is a file, but the output is a folder. Write under another name.")
    parts, own = {}, set()
    with suppress(OSError, ValueError, LookupError, TypeError):
        parts = dict(json.loads((out / MANIFEST).read_text())["parts"])
        own = {Path(MANIFEST), *(parent for name in parts for parent in Path(name).parents)}

    def is_ours(path: Path) -> bool:
        name = path.relative_to(out)
        if path.is_symlink() or name.as_posix() not in parts:
            return name in own and not path.is_symlink()
        return path.is_file() and _fingerprint(path) == parts[name.as_posix()]

    if foreign := sorted(str(path.relative_to(out)) for path in out.rglob("*") if not is_ours(path)):
        raise FileExistsError(
            f"{out} holds what graphssl did not write, or what was changed since: {listed(foreign, 3)}. Write to "
            "another folder, or remove this one yourself."
        )
