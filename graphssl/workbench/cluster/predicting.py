"""Labelling a folder of Parquet files with a saved model."""

import operator
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import reduce
from pathlib import Path
from typing import Any

import pyarrow as pa

from graphssl._utils.notes import Option, OptionError
from graphssl._utils.parameters import check_choice
from graphssl.io.tables.reading import finished
from graphssl.io.tables.result_columns import EarlierResults
from graphssl.io.tables.table import ReadOptions, Table
from graphssl.io.tables.writing import Output
from graphssl.saved.contents import Contents
from graphssl.saved.drift import Tally
from graphssl.saved.model import PathLike, SavedModel
from graphssl.saved.new_rows import Conventions
from graphssl.saved.predictor import Batch, Predictor
from graphssl.workbench.cluster.folder import Piece, find_files, open_folder
from graphssl.workbench.cluster.output import Layout, Staging, check_output, staged
from graphssl.workbench.cluster.workers import open_workers
from graphssl.workbench.earlier.record import read_record
from graphssl.workbench.options import CHOICES
from graphssl.workbench.predicting import Predicted, describe_tally, predict_batch


def predict_folder(
    model: SavedModel,
    folder: PathLike,
    out: PathLike | None,
    *,
    workers: int | None = None,
    scheduler: Any = None,
    probabilities: bool = False,
    dates: str | None = None,
    **reading: Any,
) -> Predicted:
    """Write a folder of Parquet files with a saved model's results, as `graphssl predict FOLDER` does.

    Args:
        model: A model from `load_model`, which was fitted to a table.
        folder: A folder of Parquet files, or one such file.
        out: The folder to write. It appears whole or not at all, and replaces only an earlier, unchanged output.
        workers: The number of processes to start on this machine. Without it or `scheduler`, this one does the work.
        scheduler: A Dask scheduler's address, or a `distributed.Client`.
        probabilities: Whether to add a column for each class or tag.
        dates: "day-first" or "month-first", if neither the files nor the model show how to read 01/02/2024.
        **reading: `decimal`, for numbers that are held as text.

    Examples:
        >>> import pathlib, tempfile
        >>> import pandas as pd
        >>> import graphssl
        >>> table = pd.DataFrame({"size": [1.0, 1.2, 8.1, 8.3], "kind": ["small", None, None, "large"]})
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     parts, path, out = (pathlib.Path(folder, name) for name in ("parts", "a.graphssl", "out"))
        ...     table.assign(day=[1, 1, 2, 2]).to_parquet(parts, partition_cols=["day"])
        ...     _ = graphssl.Workbench(table, "kind").save_model(path)
        ...     graphssl.predict_folder(graphssl.load_model(path), parts, out).n_rows
        4
    """
    if not isinstance(model, SavedModel):
        raise TypeError(f"predict_folder takes a model from load_model, not a {type(model).__name__}.")
    predictor, source = model._predictor, Path(folder)
    contents = predictor.contents
    if reading.pop("vectors", None) or not contents.inputs.columns:
        raise OptionError(
            f"{Option('vectors')}, and a model that was fitted to an array, do not work with a folder of Parquet "
            "files. Put the vectors in a column of lists, and fit to that."
        )
    if probabilities and model.task_ == "numbers":
        raise OptionError(f"{Option('probabilities')} does not work with numbers, which this model predicts.")
    for name, value in ("dates", dates), ("decimal", reading.get("decimal")):
        check_choice(name, value, [*CHOICES[name], None])
    options = ReadOptions(**reading)
    root, files, notes = find_files(source)
    path = check_output(None if out is None else Path(out), source)
    with open_workers(workers, scheduler) as pool:
        parts, pieces = open_folder(root, files, pool)
        first = finished(next(parts.batches(pieces[0])), options)
        portable = Portable.of(contents, predictor.chosen, first, dates)
        added, _ = predict_batch(
            predictor, portable.batch(parts.table(first.cells[:1], first.row_numbers[:1] - 1)), probabilities
        )
        record = read_record(first)
        earlier = EarlierResults(record.columns if record else []).beside(first.names, added)
        layout = Layout(parts, earlier, next(iter(first.matches(contents.origin.target)), None))
        layout.check()
        tallies = []
        with staged(path, pieces) as staging:
            job = _Job(portable, layout, staging, probabilities)
            for _, (written, own) in pool.map("Labelling parts", _Job.run, job, pieces):
                staging.written.update(written)
                tallies.append(own)
    tally = reduce(operator.add, tallies)
    notes += describe_tally(predictor, tally, str(source)) + Output(first, earlier, None).describe_changes(0)
    return Predicted(tally.n_rows, tally.n_unfamiliar, predictor.drift(tally), notes)


@dataclass
class Portable:
    """A model on its way to the workers. Each thread loads any pretrained model once, and the scheduler never does."""

    contents: Contents
    chosen: Mapping[str, str]
    conventions: Conventions
    _loaded: dict[int, Predictor] = field(default_factory=dict)

    @classmethod
    def of(cls, contents: Contents, chosen: Mapping[str, str], rows: Table, dates: str | None) -> "Portable":
        """Some `rows` settle how all are read."""
        day_first = dates == "day-first" if dates else None
        return cls(contents, chosen, Conventions.of(contents.inputs, rows, day_first=day_first))

    @property
    def predictor(self) -> Predictor:
        if (thread := threading.get_ident()) not in self._loaded:
            self._loaded[thread] = Predictor(self.contents, self.chosen)
        return self._loaded[thread]

    def batch(self, table: Table) -> Batch:
        return Batch(table, self.conventions)

    def __reduce__(self) -> tuple[Any, ...]:
        return Portable, (self.contents, self.chosen, self.conventions)


@dataclass(frozen=True)
class _Job:
    model: Portable
    layout: Layout
    staging: Staging
    probabilities: bool

    def run(self, piece: Piece) -> tuple[dict[str, str], Tally]:
        tallies = []

        def batches() -> Iterator[pa.Table]:
            for table in self.layout.folder.batches(piece):
                added, tally = predict_batch(self.model.predictor, self.model.batch(table), self.probabilities)
                tallies.append(tally)
                yield self.layout.joined(table, added)

        return self.staging.write(piece, batches()), reduce(operator.add, tallies)
