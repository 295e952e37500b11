"""The labels in Label Studio's exports. JSON has a record a task, and JSON-MIN and CSV one an annotation."""

import json
import re
import statistics
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from graphssl._utils.notes import Option
from graphssl._utils.wording import counted, listed
from graphssl.io.tables.records import as_column, as_labels
from graphssl.io.tables.result_columns import as_result_name
from graphssl.io.tables.table import MissingHeaderError, Table, TableError, TextLayout, fold
from graphssl.io.tables.typed import NUMBER

# The columns by which JSON-MIN and CSV are known.
SIGNATURE = {"annotation_id", "annotator", "lead_time"}
# Label Studio's own start for the name of a field of `data`, if the annotations have the same name.
SHADOWED = "_data_"
# What stands between the levels of a taxonomy in a label.
LEVEL = "/"
_TASK_FIELDS = {"id", "data", "meta", "annotations", "completions", "predictions"}

Task = dict[str, Any]


class _Vote(NamedTuple):
    """What one annotation says, and whether it is marked as the ground truth."""

    label: Any
    is_truth: bool = False

    @property
    def key(self) -> Any:
        return frozenset(fold(str(name)) for name in self.label) if isinstance(self.label, list) else str(self.label)


def are_tasks(records: Sequence[Task]) -> bool:
    return any("annotations" in each or "completions" in each for each in records) or all(
        _TASK_FIELDS.issuperset(each) for each in records
    )


def annotations_of(task: Task) -> list[dict[str, Any]]:
    """Those that were not cancelled. Versions before 1.0 call them completions."""
    found = objects(task.get("annotations") or task.get("completions"))
    return [each for each in found if not (each.get("was_cancelled") or each.get("skipped"))]


def results_of(annotations: Sequence[dict[str, Any]], name: str | None = None) -> Iterator[dict[str, Any]]:
    """The results of the control of this name, or of all."""
    for annotation in annotations:
        for result in objects(annotation.get("result")):
            if "from_name" in result and (name is None or fold(str(result["from_name"])) == fold(name)):
                yield result


def objects(values: Any) -> list[dict[str, Any]]:
    """The objects in a list. An export may list only the ids of predictions."""
    return [value for value in values if isinstance(value, dict)] if isinstance(values, list) else []


def controls(tasks: Sequence[Task]) -> list[str]:
    """The names of the controls that have annotations."""
    return list(dict.fromkeys(str(each["from_name"]) for task in tasks for each in results_of(annotations_of(task))))


def task_rows(tasks: Sequence[Task], path: Path, target: str | None) -> list[dict[str, Any]]:
    """Each task's id and data, and its label from the control that is named `target`."""
    rows = [({"id": task["id"]} if "id" in task else {}) | task["data"] for task in tasks]
    names = controls(tasks)
    if target is None:
        return rows
    if fold(target) not in map(fold, names):
        if any(fold(target) in map(fold, row) for row in rows):
            return rows
        if names:
            raise MissingHeaderError(
                f"{path} has no annotations named {target!r}. Give {Option('target')} the name of a control: "
                f"{listed(list(map(repr, names)))}."
            )
    names_of_tasks = [task.get("id", number) for number, task in enumerate(tasks, 1)]
    votes = [
        [
            _Vote(
                _label([result.get("value") for result in results_of([each], target)], f"Task {name} of {path}"),
                bool(each.get("ground_truth")),
            )
            for each in annotations_of(task)
        ]
        for name, task in zip(names_of_tasks, tasks, strict=True)
    ]
    if any(isinstance(vote.label, list) and len(vote.label) > 1 for own in votes for vote in own):
        # Where several choices can be ticked, an annotation without any says that none applies.
        votes = [[vote._replace(label=[]) if vote.label is None else vote for vote in own] for own in votes]
    labels = _settled(zip(names_of_tasks, votes, strict=True), path)
    return [
        {SHADOWED + key if fold(key) == fold(target) else key: value for key, value in row.items()} | {target: label}
        for row, label in zip(rows, as_labels(labels), strict=True)
    ]


def by_task(table: Table, target: str | None) -> Table:
    """A JSON-MIN or CSV export with one row for each task, and plain labels. Any other table is left as it is."""
    names = list(map(as_result_name, table.names))
    if not (SIGNATURE | {"id"}).issubset(names) or len(positions := table.matches(target or "")) != 1:
        return table
    [position], rows = positions, defaultdict(list)
    for row, task in enumerate(table.column(names.index("id")).to_pylist()):
        rows[f"in row {table.row_names[row]}" if task is None else str(task)].append(row)
    values = list(map(_values_in, cells := table.column(position).to_pylist()))
    if len(rows) == len(table) and all(list(value) == ["choices"] for each in values for value in each):
        return table

    def label(row: int) -> Any:
        if values[row]:
            return _label(values[row], f"Row {table.row_names[row]} of {table.path}")
        return [cells[row]] if isinstance(cells[row], str) else cells[row]

    labels = _settled([(task, [_Vote(label(row)) for row in own]) for task, own in rows.items()], table.path)
    first = [own[0] for own in rows.values()]
    columns = [table.column(at).take(first) for at in range(len(table.names))]
    columns[position] = as_column(as_labels(labels))
    note = (
        f"Took the {counted(len(table), 'row')} as annotations of {counted(len(first), 'task')}, with a row for each."
    )
    return replace(
        table,
        cells=pa.table(columns, table.names),
        row_numbers=table.row_numbers[first],
        layout=table.layout if isinstance(table.layout, TextLayout) else None,
        notes=[*table.notes, *([note] if len(first) < len(table) else [])],
        protected=[table.path],
    )


def _values_in(cell: Any) -> list[dict[str, Any]]:
    """The results' values in a cell. There are none if it holds a single choice, which is written as it is."""
    if isinstance(cell, list):
        return [value for entry in cell for value in _values_in(entry)]
    if isinstance(cell, str) and cell.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            value = json.loads(cell)
            return objects(value if isinstance(value, list) else [value])
    return []


def _label(values: Sequence[Any], place: str) -> Any:
    """What one annotation says: a number, a list of names, or None."""
    names: list[str] = []
    for value in values:
        match list(value.items()) if isinstance(value, Mapping) else None:
            case [("number" | "rating", int() | float() | None as number)]:
                return number
            case [("number" | "rating", str(text))] if re.fullmatch(NUMBER, text):
                return json.loads(text)
            case [("choices" | "text", list(entries))]:
                names += map(str, entries)
            case [("taxonomy", list(paths))] if all(isinstance(each, list) for each in paths):
                names += (LEVEL.join(map(str, each)) for each in paths)
            case _:
                raise TableError(
                    f"{place} has the annotation {json.dumps(value)[:80]}. Only choices, taxonomies, ratings and "
                    "numbers for a whole task are labels, and spans and regions are not."
                )
    return names if values else None


def _settled(votes: Iterable[tuple[Any, Iterable[_Vote]]], path: Path) -> list[Any]:
    """One label for each task, from its name and its annotations. A warning names the tasks where those differ."""
    labels, disputed = [], defaultdict(list)
    for task, own in votes:
        given = [vote for vote in own if vote.label is not None]
        deciding = [vote for vote in given if vote.is_truth] or given
        [(usual, count)] = Counter(vote.key for vote in deciding).most_common(1) or [("", 0)]
        label, outcome = None, "Left unlabelled, for lack of a majority"
        if 2 * count > len(deciding):
            label = next(vote.label for vote in deciding if vote.key == usual)
            outcome = "Took the ground truth" if deciding[0].is_truth else "Took the majority's label"
        elif given and all(isinstance(vote.label, int | float) for vote in deciding):
            label, outcome = statistics.median(vote.label for vote in deciding), "Took the median"
        labels.append(label)
        if len({vote.key for vote in given}) > 1:
            disputed[outcome].append(task)
    if disputed:
        outcomes = " ".join(f"{outcome}: {listed(tasks)}." for outcome, tasks in disputed.items())
        count = sum(map(len, disputed.values()))
        warnings.warn(f"The annotators disagree on {counted(count, 'task')} of {path}. {outcomes}", stacklevel=2)
    return labels
