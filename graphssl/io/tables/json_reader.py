"""Reading JSON and JSON Lines. The content tells the two apart, since programs give either ending to both."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, repeat
from pathlib import Path
from typing import Any

import numpy as np

from graphssl._utils.notes import Option
from graphssl._utils.wording import counted, listed
from graphssl.io.tables import label_studio
from graphssl.io.tables.compression import format_suffix
from graphssl.io.tables.formats import JSON_LINES
from graphssl.io.tables.records import MOST_CHARACTERS, as_labels, as_table, text_lines, too_large
from graphssl.io.tables.table import ReadOptions, RecordLayout, Table, TableError, fold
from graphssl.io.tables.text_list import TEXT_COLUMN

MOST_LEVELS = 100
# Fields are refused as columns if they would make a table of more cells than this, nearly all of them blank.
_MOST_SPARSE_CELLS, _LEAST_FILLED = 10_000_000, 0.02
_START = re.compile(r"\S")
_NESTED = {dict, list}

Record = dict[str, Any]


def read_json(path: Path, target: str | None, options: ReadOptions) -> Table:
    """A row for each record, and a column for each field. A nested field has a name such as `meta.source`."""
    is_lines = format_suffix(path) in JSON_LINES
    return table_of_text("".join(text_lines(path, options.encoding, are_records=is_lines)), path, target)


def table_of_text(text: str, path: Path, target: str | None, n_lines: int = 0, n_records: int = 0) -> Table:
    """The same for a file's text, or for a part of it that follows so many lines and records."""
    is_lines = format_suffix(path) in JSON_LINES
    records, notes = _records(list(_values(text, path, n_lines)), path, target, n_records, len(text))
    if not records:
        raise TableError(f"{path} has no records.")
    if all(isinstance(record.get("data"), dict) for record in records) and label_studio.are_tasks(records):
        table = _table(path, label_studio.task_rows(records, path, target), target, blank_lists=False)
        assert isinstance(table.layout, RecordLayout)
        if others := [repr(name) for name in label_studio.controls(records) if fold(name) != fold(target or "")]:
            table.notes.append(f"Did not use the annotations named {listed(others)}.")
        is_whole = not (is_lines or notes)
        return replace(table, layout=replace(table.layout, tasks=records), protected=() if is_whole else [path])
    refusals = _without_refusals(records, target)
    table = _table(path, records, target, blank_lists=True)
    table.notes += notes + refusals
    # A .json file is written as Label Studio's tasks, which these records are not.
    return replace(table, protected=() if is_lines and not (notes or refusals) else [path])


def _values(text: str, path: Path, n_lines: int) -> Iterator[Any]:
    """The values that follow each other in a text."""
    decode, end = json.JSONDecoder(object_pairs_hook=_object, strict=False).raw_decode, 0
    while start := _START.search(text, end):
        try:
            value, end = decode(text, start.start())
        except json.JSONDecodeError as error:
            place = f"line {n_lines + error.lineno} column {error.colno}"
            raise TableError(f"{path} is not valid JSON, or is cut short. {error.msg}: {place}.") from None
        except (ValueError, RecursionError) as error:
            fault = _too_deep() if isinstance(error, RecursionError) else f"cannot be read: {error}."
            line = n_lines + text.count("\n", 0, start.start()) + 1
            raise TableError(f"The JSON that starts in line {line} of {path} {fault}") from None
        yield value


def _object(pairs: list[tuple[str, Any]]) -> Record:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError(f"an object has the field {Counter(key for key, _ in pairs).most_common(1)[0][0]!r} twice")
    return found


def _too_deep() -> str:
    return f"is nested more than {MOST_LEVELS} levels deep. Flatten it."


def _records(
    values: list[Any], path: Path, target: str | None, n_before: int, n_characters: int
) -> tuple[list[Record], list[str]]:
    """The records of a text of `n_characters`, and a note if they are only a part of the file."""
    notes: list[str] = []
    if len(values) == 1 and isinstance(values[0], dict) and format_suffix(path) not in JSON_LINES:
        values, notes = _in_object(values[0], path, target)
    elif all(isinstance(value, list) for value in values):
        values = list(chain.from_iterable(values))
    if all(isinstance(value, str) for value in values):
        values = [{TEXT_COLUMN: value} for value in values]
    for number, value in enumerate(values, n_before + 1):
        if not isinstance(value, dict):
            raise TableError(
                f"Record {number} of {path} is {str(value)[:40]!r}, but each must be an object with named fields, such "
                'as {"text": "Hello", "label": "greeting"}.'
            )
        if n_characters > MOST_CHARACTERS or not _NESTED.isdisjoint(map(type, value.values())):
            _check_size(value, f"Record {number} of {path}")
    return values, notes


def _in_object(whole: Record, path: Path, target: str | None) -> tuple[list[Any], list[str]]:
    """The records in a file of one object: in one of its fields, or in one of the layouts that pandas writes."""
    lists = {key: each for key, each in whole.items() if each and isinstance(each, list) and isinstance(each[0], dict)}
    has_target = fold(target or "") in map(fold, whole)
    if isinstance(whole.get("data"), dict) and "annotations" in whole:
        return [whole], []
    if lists and not has_target:
        named = [key for key, each in lists.items() if fold(target or "") in map(fold, each[0])] or list(lists)
        if len(named) > 1:
            raise TableError(f"{path} has records in both {named[0]!r} and {named[1]!r}. Put them in one list.")
        return lists[named[0]], [f"Read the records in the field {named[0]!r}."]
    names, rows, kinds = whole.get("columns"), whole.get("data"), set(map(type, whole.values()))
    if kinds == {list} and names and rows and all(isinstance(row, list) and len(row) == len(names) for row in rows):
        return [_object(list(zip(map(str, names), row, strict=True))) for row in rows], []
    if kinds == {list} and len(set(map(len, whole.values()))) == 1:
        return [dict(zip(whole, row, strict=True)) for row in zip(*whole.values(), strict=True)], []
    if kinds != {dict}:
        return [whole], []
    first = next(iter(whole.values()))
    if (has_target or all(map(str.isdigit, first))) and all(each.keys() == first.keys() for each in whole.values()):
        whole = {key: {name: column[key] for name, column in whole.items()} for key in first}
    return [{"id": key} | record for key, record in whole.items()], []


def _check_size(record: Record, place: str) -> None:
    size, level = 0, list[Any]([record])
    for _ in range(MOST_LEVELS):
        inner = [each for outer in level for each in (outer.values() if type(outer) is dict else outer)]
        size += len(inner) + sum(len(each) for each in inner if type(each) is str)
        if size > MOST_CHARACTERS:
            raise too_large(place)
        if not (level := [each for each in inner if type(each) in _NESTED]):
            return
    raise TableError(f"{place} {_too_deep()}")


def _without_refusals(records: Sequence[Record], target: str | None) -> list[str]:
    """Prodigy saves the label that was proposed, even if its `answer` was to reject it. Empty both fields then."""
    if not all(record.get("answer") in ("accept", "reject", "ignore", None) for record in records):
        return []
    answers = ("ignore",) if fold(target or "") == "answer" else ("reject", "ignore")
    refused = [record for record in records if target and record.get("answer") in answers]
    for record in refused:
        record.update({key: None for key in record if fold(key) in ("answer", fold(target or ""))})
    note = f"Took as unlabelled {counted(len(refused), 'row')} whose answer is {' or '.join(answers)}."
    return [note] if refused else []


def _table(path: Path, records: list[Record], target: str | None, *, blank_lists: bool) -> Table:
    """With `blank_lists`, an empty list of labels may mean that a row is unlabelled, as it does in doccano."""
    if (fields := _fields(records)) is None:
        raise TableError(f"The records of {path} hardly share any fields, so they make no table.")
    columns = {".".join(keys): values for keys, values in fields.items()}
    if len(columns) < len(fields):
        [(twice, _)] = Counter(map(".".join, fields)).most_common(1)
        raise TableError(f"{path} has both a field {twice!r} and a nested field of that name. Rename one.")
    layout, notes = RecordLayout(records, list(fields)), []
    name = target if target in columns else next((each for each in columns if fold(each) == fold(target or "")), None)
    if name is not None and any(isinstance(label, list) for label in columns[name]):
        labels, are_tags = columns[name], any(isinstance(label, list) and label[1:] for label in columns[name])
        entries = {type(entry) for label in labels if isinstance(label, list) for entry in label}
        if entries & {list, dict} and not label_studio.SIGNATURE.issubset(columns):
            raise TableError(f"The field {name!r} of {path} holds spans or records, and no class, number or tags.")
        is_blank = blank_lists and [] in labels and not (are_tags and None in labels)
        if are_tags and blank_lists and [] in labels:
            notes.append(
                'Took [] as no label. For a row that has no tag, write ["no tags"].'
                if is_blank
                else f"Took [] as a row that has no tag. If it means no label, pass {Option('unlabeled', '[]')}."
            )
        columns[name] = as_labels([None if is_blank and label == [] else label for label in labels])
        layout = replace(layout, has_lists=True, blank=[] if is_blank else None)
    return Table(path, as_table(columns), np.arange(1, len(records) + 1), layout, notes=notes)


def _fields(records: Sequence[Record]) -> dict[tuple[str, ...], list[Any]] | None:
    """The values of each field, by the keys that lead to it. None if the keys are data rather than names."""
    keys = dict.fromkeys(chain.from_iterable(records))
    if len(keys) * len(records) > max(_MOST_SPARSE_CELLS, sum(map(len, records)) / _LEAST_FILLED):
        return None
    found: dict[tuple[str, ...], list[Any]] = {}
    for key in keys:
        values = list(map(dict.get, records, repeat(key)))
        # Label Studio writes several choices as an object with only this field.
        is_nested = all(each is None or (type(each) is dict and list(each) != ["choices"]) for each in values)
        inner = _fields([each or {} for each in values]) if is_nested and any(values) else None
        found |= {(key, *rest): cells for rest, cells in (inner or {(): values}).items()}
    return found
