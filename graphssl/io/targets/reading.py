"""Reading the labels of one or more tables."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from graphssl._utils.notes import Option
from graphssl._utils.text import trimmed
from graphssl.encoding.cells import as_text, is_text
from graphssl.io.tables.table import Table, TableError
from graphssl.io.targets.columns import distinct_cells, distinct_marks, holds_lists, label_columns
from graphssl.io.targets.numbers import read_numbers
from graphssl.io.targets.target import WHOLE, Target, in_column, in_type, one_spelling
from graphssl.tasks import TASKS, Task, TaskName
from graphssl.tasks.spelling import class_name, usual_spelling


class _Use(NamedTuple):
    """Where a distinct cell first occurs, in words and as a position, and in how many rows."""

    place: str
    row: int = 0
    n_rows: int = 0


def read_labels(
    task: TaskName,
    tables: Sequence[Table],
    names: Sequence[str],
    unlabeled: Collection[str],
    case: str | None,
    named: Sequence[str] = (),
    *,
    needs_labels: bool = True,
) -> list[Target]:
    """Read the labels of each table, with one set of classes or tags, in which names that look alike are one.

    Args:
        task: What the labels are.
        tables: The tables. In one that lacks the label column, no row is labelled.
        names: The name of the label column, or of a column for each tag.
        unlabeled: The values that count as blank. If none are given, the task has its usual ones, such as -1 and ?.
        case: What to do with names that differ only in letter case or in a final full stop: "merge" them, "keep" them
            apart, or raise an error if None.
        named: Classes or tags that need no label.
        needs_labels: Whether to refuse labels from which nothing can be learned.
    """
    if task == "numbers":
        targets = read_numbers(tables, names[0], unlabeled)
    else:
        targets = _read_names(TASKS[task], tables, names, unlabeled, case, named)
    if needs_labels:
        _require_enough(targets[0], np.concatenate([target.labels for target in targets]), tables[0])
    return targets


def _read_names(
    task: type[Task],
    tables: Sequence[Table],
    names: Sequence[str],
    unlabeled: Collection[str],
    case: str | None,
    named: Sequence[str],
) -> list[Target]:
    title, positions, columns = label_columns(tables, names[0])
    titles = [label_columns(tables, name)[0] for name in names] if len(names) > 1 else []
    files = [distinct_marks(each, titles, unlabeled) for each in tables] if titles else [*map(distinct_cells, columns)]
    typed = [*(cells for cells, _ in files), list(named)]
    types = [column.type for column in columns if as_text(column).null_count < len(column)] or [pa.string()]
    is_alone = len(tables) == 1 and not named
    if pa.bool_() in types and not is_alone:
        # Each format spells its booleans in its own way.
        typed = [[cell.lower() if str(cell).lower() in ("true", "false") else cell for cell in each] for each in typed]
    with in_column(title):
        found, kind = task(np.array(titles, dtype=object)).split(typed[:-1], unlabeled, typed[-1])

    # `found`, `uses` and `labels` have an entry for each distinct cell of each file, and then for each of `named`.
    uses = [use for table, (_, codes) in zip(tables, files, strict=True) for use in _uses(table, codes, len(tables))]
    uses += [_Use(f"in {Option('classes')}")] * len(named)
    kind, spelling = _spelling(kind, found, uses, title, "keep" if titles else case)
    labels = np.array([each if each is None else kind.joined([*map(spelling.get, each)]) for each in found], object)
    *of_files, of_named = np.split(labels, np.cumsum([len(cells) for cells in typed[:-1]]))
    if blank := [name for name, label in zip(named, of_named, strict=True) if label is None]:
        raise TableError(f"{Option('classes')} has {blank[0]!r}, which means no label.")

    index = {name: at for at, name in enumerate(dict.fromkeys(spelling.values()))}
    first = {label: at for at, label in reversed(list(enumerate(labels)))}
    if not kind.has_one_name:
        examples = pa.array(list(index), pa.string())
    elif is_alone and not (is_text(columns[0].type) or pa.types.is_nested(columns[0].type)):
        examples = columns[0].take(np.array([uses[first[name]].row for name in index], int)).combine_chunks()
    else:
        # A number keeps its form, such as 3.0 or +1.
        texts = [trimmed(str(cell)) for cells in typed for cell in cells]
        pairs = ((texts[first[name]], name) for name in index)
        kept = [cell if isinstance(name, int) or class_name(cell) == name else name for cell, name in pairs]
        examples = in_type(kept, types[0])
    shared = examples, index, dict(zip(named, of_named, strict=True)), case, titles
    return [
        Target(kind, title, at, own[codes], *shared, column.type if holds_lists(column.type) else None)
        for at, own, (_, codes), column in zip(positions, of_files, files, columns, strict=True)
    ]


def _uses(table: Table, codes: np.ndarray, n_tables: int) -> list[_Use]:
    _, rows, counts = np.unique(codes, return_index=True, return_counts=True)
    file = f" of {table.path}" if n_tables > 1 else ""
    return [_Use(f"row {name}{file}", *rest) for name, *rest in zip(table.row_names[rows], rows, counts, strict=True)]


def _spelling(
    kind: Task, found: Sequence[list[str] | None], uses: Sequence[_Use], title: str, case: str | None
) -> tuple[Task, dict[str, Any]]:
    """The task that can write all names, and from each name as it is typed to its class or tag."""
    places = dict.fromkeys(kind.names.tolist(), f"in {Option('target')}")
    counts = Counter(dict.fromkeys(places, 0))
    for names, use in zip(found, uses, strict=True):
        for name in names or ():
            places.setdefault(name, use.place)
            counts[name] += use.n_rows
    for name, place in places.items():
        with in_column(title, f", {place}"):
            kind = kind.admitting(name)
    spelt = one_spelling(list(usual_spelling(counts.items()).values()), list(places.values()).__getitem__, case)
    are_whole = kind.has_one_name and all(map(WHOLE.fullmatch, spelt))
    return kind, dict(zip(places, map(int, spelt) if are_whole else spelt, strict=True))


def _require_enough(target: Target, labels: np.ndarray, table: Table) -> None:
    if target.can_learn(labels):
        return
    if table.has_classes:
        items = "pictures" if table.images else "files"
        raise TableError(f"Put a few {items} of each class in a subfolder of {table.path} named for it.")
    only = next(iter({*labels, *target.named.values()} - {None}), None)
    found = "no labels" if only is None else f"only one {target.kind.wording.label}, {only!r}"
    message = f"Column {target.title!r} has {found}. Nothing is predicted until {target.enough}."
    if only is None:
        message += (
            f" `label` can also start from another file ({Option('learn_from')}) or, for text, from names "
            f"({Option('classes')})."
        )
    raise TableError(message if target.named else f"{message} `graphssl suggest` lists the rows to label first.")
