"""Writing JSON Lines, and the tasks with predictions that Label Studio imports."""

import base64
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, time
from functools import cache
from itertools import chain
from typing import Any

import pyarrow as pa

from graphssl.encoding.cells import is_pictures
from graphssl.encoding.images import picture_type, pictures_in
from graphssl.io.tables.compression import compressing
from graphssl.io.tables.label_studio import LEVEL, SHADOWED, annotations_of, objects, results_of
from graphssl.io.tables.result_columns import CONFIDENCE
from graphssl.io.tables.review import Review
from graphssl.io.tables.table import RecordLayout, fold
from graphssl.io.tables.writing import Output, Writing
from graphssl.tasks import NO_TAGS

_MODEL = "graphssl"

Record = dict[str, Any]


def write_json_lines(output: Output, writing: Writing) -> int:
    """Write a record on each line. Records that were read from JSON keep their nesting and their types."""
    parts = (_records(part, writing._replace(added=added)) for part, added in output.parts(writing.added))
    return _write((_dumps(record) + "\n" for record in chain.from_iterable(parts)), writing)


def write_tasks(output: Output, writing: Writing) -> int:
    """Write a task for each row, with a given label as its annotation and any other as its prediction.

    The added columns go in `data`, which Label Studio shows as columns, and exports again for the next round.
    """
    lines = (f"{',' if row else '['}\n{_dumps(task)}" for row, task in enumerate(_tasks(output, writing)))
    return _write(chain(lines, ["\n]\n"]), writing)


def _write(texts: Iterable[str], writing: Writing) -> int:
    with writing.temporary.open("wb") as file, compressing(file, writing.path) as stream:
        for text in texts:
            # Half a character is written as the escape from which it was read.
            stream.write(text.encode(errors="backslashreplace"))
    return 0


def _dumps(record: Record) -> str:
    try:
        return _encode(record)
    except ValueError:
        return _dumps(_finite(record))


def _finite(value: Any) -> Any:
    """JSON has no NaN, which becomes null, and no infinity, which becomes text."""
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_finite, value))
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def _as_text(value: Any) -> str:
    if isinstance(value, bytes):
        return f"data:{picture_type(value) or 'application/octet-stream'};base64,{base64.b64encode(value).decode()}"
    return value.isoformat() if isinstance(value, date | time) else str(value)


_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, check_circular=False, default=_as_text).encode


def _values(cells: pa.Array) -> list[Any]:
    return pictures_in(cells) if is_pictures(cells.type) else cells.to_pylist()


def _records(output: Output, writing: Writing) -> Iterator[Record]:
    names, layout = output.names(writing.added), output.table.layout
    batches = output.typed_batches(writing.added)
    if not isinstance(layout, RecordLayout):
        yield from (dict(zip(names, cells, strict=True)) for cells in _rows(batches))
        return
    edited = {at: set(rows) for at, rows in output.edited.items()}
    # A record has its own cells, so only the edited and the added ones are needed.
    needed = [*map(output.kept.index, edited), *range(len(output.kept), len(names))]
    rows = _rows([batch[at] for at in needed] for batch in batches)
    listed = cache(writing.review.predictions)
    gone = {layout.keys[at] for at in output.earlier.replaced}
    renamed = {output.table.names[at]: name for at, name in output.earlier.renamed.items()}
    for row, (old, cells) in enumerate(zip(layout.records, rows, strict=True)):
        record = old
        if renamed or gone:
            record = {renamed.get(key, key): value for key, value in old.items() if (key,) not in gone}
        for at, label in zip(edited, cells, strict=False):
            if row in edited[at]:
                # Lists that each had one entry were read as plain cells.
                is_cell = layout.has_lists and label is not None and not isinstance(label, list)
                record = _with(record, layout.keys[at], _in_form(listed()[row] if is_cell else label, layout))
        yield record | dict(zip(writing.added, cells[len(edited) :], strict=True))


def _rows(batches: Iterable[list[pa.Array]]) -> Iterator[tuple[Any, ...]]:
    return chain.from_iterable(zip(*map(_values, batch), strict=True) for batch in batches)


def _with(record: Record, keys: Sequence[str], value: Any) -> Record:
    """A copy of a record with another value in a nested field."""
    return record | {keys[0]: _with(record.get(keys[0]) or {}, keys[1:], value) if keys[1:] else value}


def _in_form(label: Any, layout: RecordLayout) -> Any:
    """A label as the file holds its others."""
    return layout.blank if label is None else [NO_TAGS] if label == [] else label


def _tasks(output: Output, writing: Writing) -> Iterator[Record]:
    review, layout = writing.review, output.table.layout
    tasks = layout.tasks if isinstance(layout, RecordLayout) else None
    control = _Control(tasks or [], output, review)
    labels, label_columns = review.predictions(), (review.target, *review.tag_columns)
    edited = set(chain.from_iterable(rows for at, rows in output.edited.items() if at == output.target))
    for row, record in enumerate(_records(output, writing)):
        task = dict(tasks[row]) if tasks else {}
        data = {key: value for key, value in record.items() if key not in label_columns}
        if tasks:
            own = task["data"]
            data = {key: value for key, value in data.items() if key in own or key != "id"}
            data = {key if key in own else key.removeprefix(SHADOWED): value for key, value in data.items()}
        if review.ignores_labels:
            given = task.get("data", record)
            data |= {key: given[key] for key in label_columns if key in given}
        label = labels[row]
        result = None if label is None else [control.result(label)]
        annotations = objects(task.pop("annotations", None) or task.pop("completions", None))
        if row in edited:
            annotations = list(filter(None, map(control.without, annotations)))
        if review.is_labelled[row] and (row in edited or not control.is_annotated):
            annotations.append({"result": result})
        predictions = [each for each in objects(task.get("predictions")) if each.get("model_version") != _MODEL]
        if result and not review.is_labelled[row]:
            score = {"score": record[CONFIDENCE]} if CONFIDENCE in writing.added else {}
            predictions.append({"model_version": _MODEL, **score, "result": result})
        yield task | {"data": data, "annotations": annotations, "predictions": predictions}


class _Control:
    """The control of Label Studio's form that holds the labels. The input's results show it, if it has any."""

    def __init__(self, tasks: Sequence[Record], output: Output, review: Review) -> None:
        name = "label" if review.tag_columns else review.target
        given = [result for task in tasks for result in results_of(annotations_of(task), name)]
        predicted = (result for task in tasks for result in results_of(objects(task.get("predictions")), name))
        shown = review.content or next((each for each in output.names({}) if each not in (name, "id")), name)
        kind = "number" if output.are_amounts else "choices"
        example = next(chain(given, predicted), {})
        usual = {"from_name": name, "to_name": shown, "type": kind}
        self.fields = {key: example.get(key, value) for key, value in usual.items()}
        self.is_annotated = bool(given)
        paths = (path for result in given for path in result["value"].get("taxonomy", ()))
        self._paths = {LEVEL.join(map(str, path)): path for path in paths}

    def result(self, label: list[Any]) -> Record:
        kind, names = self.fields["type"], list(map(str, label))
        value: Any = {"text" if kind == "textarea" else "choices": names}
        if kind in ("number", "rating"):
            number = float(label[0])
            value = {kind: round(number) if kind == "rating" else number}
        elif kind == "taxonomy":
            value = {kind: [self._paths.get(name) or name.split(LEVEL) for name in names]}
        return self.fields | {"value": value}

    def without(self, annotation: Record) -> Record | None:
        """An annotation without this control's results, or None if nothing else is in it."""
        name = fold(str(self.fields["from_name"]))
        others = [each for each in objects(annotation.get("result")) if fold(str(each.get("from_name"))) != name]
        return annotation | {"result": others} if others else None
