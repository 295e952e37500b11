"""From the shared table options to features and labels."""

import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click
import numpy as np
import pyarrow as pa

from graphssl._utils.atomic import check_writable
from graphssl._utils.wording import counted, listed
from graphssl.cli.options import TableOptions
from graphssl.encoding.cells import as_text
from graphssl.encoding.encoded import Encoded
from graphssl.encoding.encoder import NoFeaturesError
from graphssl.graph.network import Network
from graphssl.io.node_table import NodeTable
from graphssl.io.reading import PARQUET
from graphssl.io.result_columns import RESULTS, EarlierResults
from graphssl.io.table import Table, TableError, did_you_mean, fold, naming_file
from graphssl.tables.audit_marks import AuditMarks
from graphssl.tables.class_codes import class_codes, markers_by_name, with_class_names
from graphssl.tables.far_cells import describe_far_cells
from graphssl.tables.features import TableFeatures, encode_features, load_vectors, without_features
from graphssl.tables.joining import JoinedColumns
from graphssl.tables.results import earlier_results
from graphssl.tables.shown_rows import FIRST_COLUMNS, ShownRows
from graphssl.tables.source import FileColumns
from graphssl.tables.target import Target, label_columns, refuse_misplaced_labels, refuse_misspelt_target
from graphssl.tables.tasks import read_labels, recognise_task
from graphssl.tasks import TaskName
from graphssl.workbench.inputs import choose_columns, read_tables
from graphssl.workbench.network import check_network_options, default_id, has_network, read_edges
from graphssl.workbench.tasks import TASKS

DEFAULT_TARGET = "label"


@dataclass
class Dataset:
    """A table that is ready for an estimator, which is given `encoded` and `y`, and a classifier also `task`.

    The classifier's rows are the table's `rows`, followed by those of any files to learn from.

    Attributes:
        table: The file's cells, with names for the codes of classes unless they are to be written to Parquet.
        target: The table's labels.
        encoded: The features of the classifier's rows.
        y: Their labels, with None for each unlabelled row: classes, floats, or tags such as "a;b" and "no tags".
        rows: The positions of the table's rows that take part: all but those with a picture that cannot be read.
        id_position: The position of the --id column, or else of a column that looks like ids, or None.
        names: The ids of the table's rows as text, or else their row numbers.
        contents: The positions of the columns that are used as text or images.
        images: The positions of the latter.
        earlier: The input's columns that have the names of our result columns.
        notes: Sentences that say what was done to the table.
        digest: A hash of the unscaled features, so that a store recognises the same data in every command.
        network: The user's network on the classifier's rows, or None. With one, the rows may have no features.
        audit: The table's rows that an earlier run drew for an audit.
        shown: The classifier's rows as they stand in the files.
        previews: The positions of the first columns that are neither ids, text nor images.
        sources: The name of the column that each feature came from, or None.
        kinds: The kind of each feature.
    """

    table: Table
    target: Target
    encoded: Encoded
    y: np.ndarray
    rows: np.ndarray
    id_position: int | None
    names: list[str]
    contents: Sequence[int]
    images: Sequence[int]
    earlier: EarlierResults
    notes: list[str]
    digest: str | None
    network: Network | None
    audit: AuditMarks
    shown: ShownRows
    previews: Sequence[int]
    sources: Sequence[str] | None
    kinds: Sequence[str]

    @property
    def X(self) -> np.ndarray:
        """The features, which have no columns if the nodes of a network have none."""
        return np.empty((len(self.y), 0)) if self.encoded.features is None else self.encoded.features

    @property
    def task(self) -> TaskName:
        """Whether the labels are classes, numbers or tags."""
        return self.target.task

    @property
    def given(self) -> np.ndarray:
        """Which of the table's rows have a label."""
        return self.target.given

    @property
    def is_audit_row(self) -> np.ndarray:
        """Which of the classifier's rows belong to the audit."""
        return self.for_classifier(self.audit.is_marked)

    @property
    def y_to_learn(self) -> np.ndarray:
        """The labels without those of the audit."""
        return np.where(self.is_audit_row, np.array(None), self.y)

    @property
    def can_learn(self) -> bool:
        """Whether there are enough labels to fit a model."""
        return self.target.can_learn(self.y_to_learn)

    def for_classifier(self, is_chosen: np.ndarray) -> np.ndarray:
        """From a choice among the table's rows to one among the classifier's."""
        return np.pad(is_chosen[self.rows], (0, len(self.y) - len(self.rows)))

    def for_table(self, values: np.ndarray, absent: Any) -> np.ndarray:
        """From a value for each of the classifier's rows to one for each of the table's, or else `absent`."""
        spread = np.full(len(self.table), absent, values.dtype)
        spread[self.rows] = values[: len(self.rows)]
        return spread

    def describe(self) -> list[str]:
        """The first lines of a summary."""
        return [f"Read {_count_labels(self.target)}.", *(f"  {note}" for note in self.notes)]


def load(
    options: TableOptions,
    *,
    learn_from: Sequence[Path] = (),
    classes: Sequence[str] = (),
    out: Path | None = None,
    standardised_later: bool = False,
    also_in_use: Sequence[str] = (),
    for_store: bool = False,
    needs_labels: bool = True,
    asked: Sequence[str] = (),
) -> Dataset:
    """Read and encode a table.

    Args:
        options: The options that all commands share for reading a table.
        learn_from: Other files, whose rows and labels take part too.
        classes: The names of classes that need no label.
        out: Where the table will be written. If it is made from a folder, its paths lead from there.
        standardised_later: Whether the classifier scales the features itself, so that --scale auto can skip that.
        also_in_use: The names of other columns that the command reads, which must not be features.
        for_store: Whether to compute `Dataset.digest`.
        needs_labels: Whether to refuse a table without two different labels, or without the target column.
        asked: The options and commands in use that not every task has, so that they are refused before any work.
    """
    _check_options(options, learn_from, classes)
    if options.task:
        TASKS[options.task].refuse(asked)
    name = options.targets[0] if options.targets else DEFAULT_TARGET
    files = read_tables(options, name, learn_from, needs_target=needs_labels and not (learn_from or classes), out=out)
    # The codes of classes are amounts only if the user says so.
    tables = files if options.task == "numbers" else with_class_names(files, name, also_in_use)
    targets = _read_targets(files, tables, options, classes, needs_labels, asked)
    task = targets[0].task
    table, target = tables[0], targets[0]
    if target.position is None and not (learn_from or classes):
        refuse_misspelt_target(table, name)
    id_name = default_id(table, options)
    id_position = None if id_name is None else table.find(id_name)
    if any(id_position in table.matches(each) for each in (name, *options.targets)):
        raise TableError("--id and --target name the same column.")
    if target.position is None and fold(name) in RESULTS:
        raise TableError(f"{name!r} is the name of a result column. Give --target another name.")

    edges = read_edges(table, id_position, options) if id_position is not None and has_network(options) else None

    in_use = [name, *options.targets, *also_in_use, *([] if id_name is None else [id_name])]
    for column in also_in_use:
        table.find(column)
    parts = [_Part.of(*pair, tables, options, in_use) for pair in zip(tables, targets, strict=True)]
    audit = parts[0].audit
    TASKS[task].refuse(["The column 'audit'"] if audit.rounds else [])
    if classes and target.position is None:
        refuse_misplaced_labels(table, parts[0].columns.positions, classes)
    features, digest = _features([part.columns for part in parts], options, for_store)
    for reason in parts[0].left_out:
        if titles := list(dict.fromkeys(title for part in parts for title in part.left_out[reason])):
            features.notes.append(f"Left out ({reason}): {listed(titles)}.")
    if not features.names:
        features.notes.append("The nodes have no features, so only the edges are used.")
    far_cells = describe_far_cells(features, table.row_names)
    features.scale("none" if standardised_later and options.scale == "auto" else options.scale)

    labels = np.concatenate([each.labels for each in targets])
    takes_part = np.ones(len(labels), dtype=bool)
    takes_part[features.unreadable_rows] = False
    if not len(rows := np.flatnonzero(takes_part[: len(table)])):
        raise TableError(f"No picture of {table.path} can be read.")
    if not edges and (empty := table.row_names[rows[features.empty_rows[rows]]].tolist()):
        warnings.warn(f"These rows have no feature values, so their labels are guesses: {listed(empty)}.", stacklevel=2)
    used = slice(None) if takes_part.all() else takes_part
    encoded = Encoded(features.values[used], features.empty_rows[used], features.blocks, features.encode_names)
    encoded = encoded if features.names else Encoded(None)

    if id_position is None:
        id_position = next((at for at in features.identifiers if _names_each_row(table, at)), None)
    elif not _names_each_row(table, id_position):
        warnings.warn(f"Some ids in {table.title(id_position)!r} are repeated or empty.", stacklevel=2)
    ids = pa.array(table.row_numbers) if id_position is None else table.column(id_position)
    images = [at for at in features.contents if at in parts[0].columns.choice.images]
    captions = table.captions if isinstance(table, NodeTable) else []
    previews = [
        at
        for at in dict.fromkeys([*captions, *parts[0].columns.positions])
        if at not in (id_position, *features.contents) and not pa.types.is_nested(table.schema.field(at).type)
    ][:FIRST_COLUMNS]
    texts = [at for at in features.contents if at not in images]
    shown = (list(map(table.title, positions)) for positions in (texts, images, previews))
    id_title = None if id_position is None else table.title(id_position)
    # Without a label there is nothing to recognise.
    has_task = options.task or classes or any(each.given.any() for each in targets)
    notes = [TASKS[task].describe(target, labels, is_recognised=not options.task)] if has_task else []
    return Dataset(
        table=files[0] if out and out.suffix.lower() in PARQUET else table,
        target=target,
        encoded=encoded,
        y=target.for_estimator(labels[used]),
        rows=rows,
        id_position=id_position,
        names=as_text(ids).fill_null("").to_pylist(),
        contents=features.contents,
        images=images,
        earlier=parts[0].earlier,
        notes=notes + _describe_files(tables, targets) + features.notes + far_cells + (edges.notes if edges else []),
        digest=digest,
        network=edges.network(rows) if edges else None,
        audit=audit,
        shown=ShownRows(tables, np.flatnonzero(takes_part), id_title, *shown),
        previews=previews,
        sources=features.sources,
        kinds=features.kinds,
    )


def check_outputs(outputs: Sequence[Path | None], inputs: Sequence[Path | None]) -> None:
    """Refuse paths that cannot be written, or that would overwrite an input or each other."""
    taken = [path for path in inputs if path]
    for path in filter(None, outputs):
        check_writable(path)
        for other in taken:
            if path.resolve() == other.resolve() or (path.exists() and other.exists() and path.samefile(other)):
                raise ValueError(f"Writing {path} would overwrite another file of this command. Rename it.")
        taken.append(path)


@dataclass
class _Part:
    """One file's chosen columns, its columns from an earlier run, and by reason the names of those left out."""

    columns: FileColumns
    earlier: EarlierResults
    audit: AuditMarks
    left_out: dict[str, list[str]]

    @classmethod
    def of(
        cls, table: Table, target: Target, tables: Sequence[Table], options: TableOptions, in_use: Sequence[str]
    ) -> "_Part":
        positions = {at for name in in_use for at in table.matches(name)}
        with naming_file(table.path) if len(tables) > 1 else nullcontext():
            earlier, audit = earlier_results(target.beside_results(table), target, positions)
        choice, left_out = choose_columns(table, tables, options, positions, earlier)
        own = {target.position, *(at for name in options.targets for at in table.matches(name))}
        if named := [table.title(at) for at in (*choice.text, *choice.images) if at in own]:
            raise TableError(f"{named[0]!r} holds the labels, so it cannot be named in --text or --images.")
        titles = {reason: list(map(table.title, columns)) for reason, columns in left_out.items()}
        return cls(FileColumns(table, choice, target.given), earlier, audit, titles)


def _read_targets(
    files: Sequence[Table],
    tables: Sequence[Table],
    options: TableOptions,
    classes: Sequence[str],
    needs_labels: bool,
    asked: Sequence[str],
) -> list[Target]:
    """Settle the task, and read the labels of the `tables`, which are the `files` with names for any class codes."""
    names = list({label_columns(tables, name)[0]: name for name in options.targets}.values()) or [DEFAULT_TARGET]
    if len(names) > 1 and options.task not in (None, "tags"):
        raise TableError(f"Several --target columns are tags. For {options.task}, run the command once for each.")
    pairs = zip(files, tables, label_columns(files, names[0])[1], strict=True)
    codes = [None if table is file else class_codes(file, position) for file, table, position in pairs]
    unlabeled = markers_by_name(options.unlabeled, next(filter(None, codes), None))
    if len(names) > 1:
        task: TaskName = "tags"
    else:
        task = options.task or recognise_task(tables, names[0], unlabeled, are_named=any(codes))
    TASKS[task].refuse(asked)
    targets = read_labels(task, tables, names, unlabeled, options.case, classes, needs_labels=needs_labels)
    return [replace(target, codes=own) for target, own in zip(targets, codes, strict=True)]


def _check_options(options: TableOptions, learn_from: Sequence[Path], classes: Sequence[str]) -> None:
    has_folder = any(path.is_dir() for path in (options.file, *learn_from))
    if not options.targets and not (has_folder or classes):
        raise click.UsageError("Missing option '--target'.")
    check_network_options(options, learn_from)
    if options.image_model and not (options.images or has_folder):
        raise click.UsageError("--image-model needs pictures. Name their column with --images.")
    if options.vectors and (options.features or options.ignore or options.categorical):
        raise TableError("--vectors gives all features, so drop --features, --ignore and --categorical.")
    if options.vectors and (options.text or options.images or learn_from):
        raise TableError("--vectors gives all features of one table, so drop --text, --images and --learn-from.")


def _features(parts: Sequence[FileColumns], options: TableOptions, for_store: bool) -> tuple[TableFeatures, str | None]:
    """The unscaled features of all files' rows, and their digest if it is asked for."""
    day_first = None if options.dates is None else options.dates == "day-first"
    if options.vectors:
        features = load_vectors(parts[0].table, options.vectors)
    else:
        columns = parts[0] if len(parts) == 1 else JoinedColumns(parts, day_first)
        models = {"text_model": options.text_model, "image_model": options.image_model}
        try:
            features = encode_features(columns, day_first, **{key: name for key, name in models.items() if name})
        except NoFeaturesError as error:
            if not has_network(options):
                raise
            features = without_features(columns.table, error.notes)
    if not for_store:
        return features, None
    from graphssl.io.store.keys import features_key

    return features, features_key(features.values)


def _describe_files(tables: Sequence[Table], targets: Sequence[Target]) -> list[str]:
    table, title, notes = tables[0], targets[0].title, list(tables[0].notes)
    if targets[0].position is None:
        notes.append(
            f"{table.path} has no column {title!r}, so it is taken as empty.{did_you_mean(title, table.names)}"
        )
    for other, target in zip(tables[1:], targets[1:], strict=True):
        notes.append(f"Learned from {other.path}: {_count_labels(target)}.")
        notes += [f"  {note}" for note in other.notes]
    return notes


def _count_labels(target: Target) -> str:
    labels, rows = target.labels[target.given], counted(len(target.labels), "row")
    if not len(labels):
        return f"{rows}, none labelled"
    return f"{rows}, {len(labels):,} of them labelled: {target.describe(labels)}"


def _names_each_row(table: Table, position: int) -> bool:
    ids = as_text(table.column(position))
    return not ids.null_count and len(ids.unique()) == len(ids)
