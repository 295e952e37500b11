"""The append-only log of the labels that people give."""

import json
import os
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from types import MappingProxyType
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from graphssl.workbench.log_file import LabelLogError, LogFile, log_path

__all__ = ["Action", "Entry", "Label", "LabelLog", "LabelLogError", "LogState", "log_path"]

Name: TypeAlias = str | int | float | bool
Label: TypeAlias = Name | frozenset[Name] | None


class Entry(NamedTuple):
    """A row's label, or None if it was taken away. `in_table` is what the table's own column held at the time."""

    label: Label
    by: str | None
    time: datetime
    why: str | None
    in_table: Label
    number: int


class Action(NamedTuple):
    """One step in the log: a "label" of `entries`, a "rename" from `old` to `new`, or an "undo" of step `undoes`."""

    number: int
    kind: str
    by: str | None
    time: datetime
    old: Label
    new: Label
    undoes: int | None
    entries: Mapping[str, Entry]


@dataclass(frozen=True)
class LogState:
    """The log after the action numbered `version`: each key's present entry, and the renames in force.

    `time` is that of the last action, and `undone` has each action that was undone, with the time of that.
    """

    version: int
    entries: Mapping[str, Entry]
    renames: tuple[Action, ...]
    time: datetime | None = None
    undone: tuple[tuple[Action, datetime], ...] = ()

    def renamed(self, label: Label, since: int = 0) -> Label:
        """A label from elsewhere, such as the table's column, after the renames that came after version `since`."""
        for rename in self.renames:
            if rename.number <= since:
                continue
            if isinstance(label, set | frozenset):
                label = frozenset(rename.new if tag == rename.old else tag for tag in label)  # type: ignore[misc]
            elif label == rename.old:
                label = rename.new
        return label


class LabelLog:
    """The labels of one `target` column, in the SQLite file at `path`, or in memory if that is None.

    An action is on disk when its call returns. Threads and processes may share a log, and targets may share a file.

    Raises:
        LabelLogError: Here and in every method, if the file is newer, foreign or damaged, or cannot be written.

    Example:
        >>> log = LabelLog(None, "topic")
        >>> log.label({"t17": "bill"}, by="reviewer"), log.rename("bill", "billing")
        (1, 2)
        >>> log.state().entries["t17"].label
        'billing'
    """

    def __init__(self, path: str | os.PathLike[str] | None, target: str) -> None:
        self._file = LogFile(path)
        self.path, self.target = self._file.path, target
        self._replay, self._replay_lock = _Replay(), threading.Lock()
        self._constants: dict[str, bytes] = {}

    def label(
        self,
        labels: Mapping[str, object],
        *,
        by: str | None = None,
        why: str | Mapping[str, str] | None = None,
        in_table: Mapping[str, object] | None = None,
    ) -> int:
        """Label rows by their keys, as one action, and return the new version. None takes a label away."""
        if not all(isinstance(key, str) for key in labels):
            raise TypeError("The key of a row must be text.")
        reasons, held = why if isinstance(why, Mapping) else dict.fromkeys(labels, why), in_table or {}
        rows = [(key, _to_json(label), _to_json(held.get(key)), reasons[key]) for key, label in labels.items()]
        if not rows:
            return self.version()
        with self._file.transaction("label") as db:
            self._write_constants(db)
            number = self._append(db, "label", by)
            db.executemany("INSERT INTO labels VALUES (?, ?, ?, ?, ?)", ((number, *row) for row in rows))
        return number

    def rename(self, old: Name, new: Name, *, by: str | None = None) -> int:
        """Rename a class or tag in the labels given so far, which merges it if `new` exists. Return the new version."""
        if _plain(old) is None or _plain(new) is None:
            raise ValueError(f"Cannot rename {old!r} to {new!r}: both must name a class or a tag.")
        with self._file.transaction("rename") as db:
            return self._append(db, "rename", by, old=_to_json(old), new=_to_json(new))

    def undo(self, by: str | None = None, check: Callable[[Action], None] = lambda action: None) -> Action | None:
        """Undo the last label or rename in force, of the labeller `by` if named. Return it, or None if none is left.

        `check` sees the action first, and may refuse by raising.
        """
        if not self.version():
            return None
        with self._file.transaction("undo") as db:
            last = db.execute(
                f"SELECT number FROM actions a WHERE target = :target {'' if by is None else 'AND who = :by'} "
                "AND kind != 'undo' AND NOT EXISTS (SELECT 1 FROM actions WHERE undoes = a.number) "
                "ORDER BY number DESC LIMIT 1",
                {"target": self.target, "by": by},
            ).fetchone()
            if last is None:
                return None
            [action] = self._read(db, last[0], last[0])
            check(action)
            self._append(db, "undo", by, undoes=last[0])
            return action

    def version(self) -> int:
        """The number of this target's last action, or 0."""
        with self._file.transaction() as db:
            return db.execute("SELECT max(number) FROM actions WHERE target = ?", [self.target]).fetchone()[0] or 0

    def state(self) -> LogState:
        """The present labels. Only the actions since the last call are read, whichever process took them."""
        with self._replay_lock:
            with self._file.transaction() as db:
                version = self._replay.state.version
                found = db.execute("SELECT time FROM actions WHERE number = ?", [version]).fetchone()
                if version and not (found and datetime.fromisoformat(found[0]) == self._replay.actions[version].time):
                    # The file was deleted, or replaced by a copy.
                    self._replay, version = _Replay(), 0
                actions = self._read(db, version + 1)
            if actions:
                self._replay.add(actions)
            return self._replay.state

    def history(self) -> pd.DataFrame:
        """A row for each label, rename and undo, in order. The labels of one action share its number, `event`.

        Labels are as they were given. A rename has its names in `old` and `label`, and an undo its event in `undoes`.
        """
        with self._file.transaction() as db:
            actions = self._read(db, 1)
        undone = {action.undoes for action in actions}
        rows = []
        for number, kind, by, time, old, new, undoes, entries in actions:
            keys: list[str | None] = [*entries] or [None]
            for key in keys:
                label, why = (new, None) if key is None else (entries[key].label, entries[key].why)
                rows.append((number, kind, key, label, by, time, why, number in undone, old, undoes))
        columns = ["event", "action", "key", "label", "by", "time", "why", "undone", "old", "undoes"]
        types = {"event": int, "time": "datetime64[us, UTC]", "undone": bool, "undoes": "Int64"}
        return pd.DataFrame(rows, columns=columns, dtype=object).astype(types)

    def changes(self, version: int) -> pd.DataFrame:
        """A row for each change of a key's label up to this version. A renamed or restored one stays its giver's."""
        with self._file.transaction() as db:
            actions = self._read(db, 1, version)
        replay, rows = _Replay(), []
        for is_label, group in groupby(actions, lambda action: action.kind == "label"):
            for batch in [list(group)] if is_label else [[action] for action in group]:
                before, action = replay.state.entries, batch[0]
                replay.add(batch)
                if is_label:
                    pairs = (pair for each in batch for pair in each.entries.items())
                    rows += [(entry.number, key, *entry[:4]) for key, entry in pairs]
                    continue
                for key, old in before.items():
                    label, by = replay.state.entries.get(key, (None, action.by))[:2]
                    if label != old.label:
                        rows.append((action.number, key, label, by, action.time, action.kind))
        changes = pd.DataFrame(rows, columns=["event", "key", "label", "by", "time", "why"], dtype=object)
        return changes.astype({"event": int, "time": "datetime64[us, UTC]"})

    def keep(self, kind: str, payload: bytes) -> None:
        """Keep another fact, such as an audit's record. It is no action: it has no version and cannot be undone."""
        with self._file.transaction("change") as db:
            self._write_constants(db)
            db.execute("INSERT INTO facts VALUES (NULL, ?, ?, ?)", [self.target, kind, payload])

    def keep_with_next(self, kind: str, payload: bytes) -> None:
        """Keep a fact that never changes along with the next label or fact, which saves a write of its own."""
        self._constants = self._constants | {kind: payload}

    def kept(self, kind: str) -> bytes | None:
        """The latest fact of this kind, if there is one."""
        with self._file.transaction() as db:
            query = "SELECT payload FROM facts WHERE target = ? AND kind = ? ORDER BY number DESC LIMIT 1"
            found = db.execute(query, [self.target, kind]).fetchone()
        return found[0] if found else self._constants.get(kind)

    def _write_constants(self, db: sqlite3.Connection) -> None:
        db.executemany(
            "INSERT INTO facts SELECT NULL, :target, :kind, :payload "
            "WHERE NOT EXISTS (SELECT 1 FROM facts WHERE target = :target AND kind = :kind)",
            ({"target": self.target, "kind": kind, "payload": payload} for kind, payload in self._constants.items()),
        )

    def _append(self, db: sqlite3.Connection, kind: str, by: str | None, **details: object) -> int:
        values = {"target": self.target, "kind": kind, "who": by, "time": datetime.now(UTC).isoformat(), **details}
        query = f"INSERT INTO actions ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
        return db.execute(query, list(values.values())).lastrowid or 0

    def _read(self, db: sqlite3.Connection, first: int, last: int = 2**63 - 1) -> list[Action]:
        query = (
            "SELECT number, kind, who, time, old, new, undoes FROM actions "
            "WHERE target = ? AND number BETWEEN ? AND ? ORDER BY number"
        )
        actions = []
        for number, kind, by, when, old, new, undoes in db.execute(query, [self.target, first, last]):
            time = datetime.fromisoformat(when)
            rows = db.execute("SELECT key, label, in_table, why FROM labels WHERE number = ? ORDER BY rowid", [number])
            entries = {
                key: Entry(_from_json(label), by, time, why, _from_json(held), number) for key, label, held, why in rows
            }
            actions.append(Action(number, kind, by, time, _from_json(old), _from_json(new), undoes, entries))
        return actions


class _Replay:
    """The state that a series of actions leads to. A new action costs only the keys that it touches."""

    def __init__(self) -> None:
        self.state = LogState(0, MappingProxyType({}), ())
        self.actions: dict[int, Action] = {}
        self._entries: dict[str, Entry] = {}
        self._in_force: dict[str, list[Entry]] = defaultdict(list)

    def add(self, actions: list[Action]) -> None:
        touched: dict[str, Entry] = {}
        renames = list(self.state.renames)
        for action in actions:
            self.actions[action.number] = action
            subject = self.actions[action.undoes or action.number]
            change = list.remove if action.undoes else list.append
            if subject.kind == "rename":
                change(renames, subject)
            for key, entry in subject.entries.items():
                change(self._in_force[key], entry)
            touched.update(subject.entries)
        entries = self._entries.copy()
        undone = [(self.actions[action.undoes], action.time) for action in actions if action.undoes]
        last_action, all_undone = actions[-1], (*self.state.undone, *undone)
        state = LogState(last_action.number, MappingProxyType(entries), tuple(renames), last_action.time, all_undone)
        keys: Iterable[str] = touched if state.renames == self.state.renames else self._in_force
        for key in keys:
            if self._in_force[key]:
                last = self._in_force[key][-1]
                entries[key] = last._replace(label=state.renamed(last.label, last.number)) if renames else last
            else:
                entries.pop(key, None)
        self.state, self._entries = state, entries


def _plain(value: object) -> Name | None:
    """A class, number or tag as a built-in type, with None for pandas' missing values."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or value is pd.NA or (isinstance(value, float) and np.isnan(value)):
        return None
    if not isinstance(value, str | int | float) or value in (np.inf, -np.inf):
        raise ValueError(f"{value!r} cannot be a label. Give text, a finite number, True or False, or a set of tags.")
    return value


def _to_json(label: object) -> str | None:
    if isinstance(label, set | frozenset | list | tuple | np.ndarray):
        return json.dumps(sorted({_plain(tag) for tag in label} - {None}, key=repr), ensure_ascii=False)
    value = _plain(label)
    return None if value is None else json.dumps(value, ensure_ascii=False)


def _from_json(text: str | None) -> Label:
    value = None if text is None else json.loads(text)
    return frozenset(value) if isinstance(value, list) else value
