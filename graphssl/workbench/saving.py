"""A snapshot's model as a saved model, which reads new files as the snapshot's table was read."""

from dataclasses import replace
from pathlib import Path

from graphssl.encoding.cells import is_text
from graphssl.encoding.codings import Kind
from graphssl.io.tables.numbers import usual_unit
from graphssl.io.tables.typed import ColumnType
from graphssl.saved.contents import Contents
from graphssl.saved.model import write_model
from graphssl.saved.teaching import Spelling, teach
from graphssl.workbench.snapshot import Snapshot


def save_snapshot(snapshot: Snapshot, path: Path) -> str:
    """Write the file, and return the sentence on its agreement with the snapshot's model."""
    return write_model(snapshot_contents(snapshot), path)


def snapshot_contents(snapshot: Snapshot, is_large: bool = False) -> Contents:
    data, fitted = snapshot.data, snapshot.model
    table, target = data.table, data.labels
    numbers = {source for source, kind in zip(data.sources or (), data.kinds, strict=False) if kind == Kind.NUMBER}
    typed = [at for at, kind in enumerate(table.schema.types) if is_text(kind) and table.title(at) in numbers]
    units = {table.title(at): usual_unit(table.column(at)) for at in typed}
    spelling = Spelling(target.title, table.decimal, units)
    if data.task == "classes":
        cells = target.cells(fitted.classes_.tolist())
        spelling = replace(spelling, cells=ColumnType.of(cells, None, verbatim=True).convert(cells))
    elif data.task == "tags":
        form = target.kind.form  # type: ignore[attr-defined]
        spelling = replace(spelling, tags=form, tag_columns=target.titles if target.titles[1:] else ())
    return teach(fitted, spelling, is_large)
