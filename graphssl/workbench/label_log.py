"""The append-only log of the labels that people give."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from graphssl.workbench.log_file import LogFile

Name: TypeAlias = str | int | float | bool
Label: TypeAlias = Name | frozenset[Name] | None
Renames: TypeAlias = list[tuple[Label, Label]]


class Entry(NamedTuple):
    """A row's label, or None if it was taken away. `in_table` is what the table's own column held at the time."""

    label: Label
    by: str | None
    time: datetime
    why: str | None
    in_table: Label
    number: int


class Action(NamedTuple):
    """One step in the log: a "label" of `entries`, a "rename" from `old` to `new`, or an "undo" of step `undoes`.

    A rename `is_reversible` if it is known to have merged nothing.
    """

    number: int
    kind: str
    by: str | None
    time: datetime
    old: Label
    new: Label
    undoes: int | None
    entries: Mapping[str, Entry]
    is_reversible: bool


@dataclass(frozen=True)
class LogState:
    """What a series of actions leads to."""

    actions: tuple[Action, ...] = ()

    @property
    def version(self) -> int:
        """The number of the last action, or 0."""
        return self.actions[-1].number if self.actions else 0

    @cached_property
    def in_force(self) -> list[Action]:
        """The labels and renames that were not undone."""
        undone = {action.undoes for action in self.actions}
        return [action for action in self.actions if action.kind != "undo" and action.number not in undone]

    @cached_property
    def renames(self) -> list[Action]:
        return [action for action in self.in_force if action.kind == "rename"]

    @cached_property
    def as_given(self) -> dict[str, Entry]:
        """Each key's latest entry."""
        latest: dict[str, Entry] = {}
        for action in self.in_force:
            latest |= action.entries
        return latest

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """The same, with the labels under their present names."""
        if not self.renames:
            return self.as_given
        return {key: each._replace(label=self.renamed(each.label, each.number)) for key, each in self.as_given.items()}

    def to_undo(self, by: str | None, number: int | None) -> Action | None:
        """The last action in force of this labeller and with this number. None stands for any."""
        actions = reversed(self.in_force)
        return next((each for each in actions if by in (None, each.by) and number in (None, each.number)), None)

    def at(self, version: int) -> "LogState":
        """The state at an earlier version."""
        return LogState(tuple(action for action in self.actions if action.number <= version))

    def renamed(self, label: Label, since: int = 0) -> Label:
        """A label after the renames in force that came after version `since`."""
        return renamed(label, ((each.old, each.new) for each in self.renames if each.number > since))

    def renames_from(self, version: int) -> Renames:
        """What turns the names that were written at an earlier version into the present ones."""
        undone = [each for each in self.at(version).renames if each.is_reversible and each not in self.renames]
        later = [each for each in self.renames if each.number > version]
        return [(each.new, each.old) for each in reversed(undone)] + [(each.old, each.new) for each in later]


def renamed(label: Label, renames: Iterable[tuple[Label, Label]]) -> Label:
    """A class or a set of tags after these renames, each from an old name to a new one."""
    for old, new in renames:
        if isinstance(label, set | frozenset):
            label = frozenset(new if tag == old else tag for tag in label)  # type: ignore[misc]
        elif label == old:
            label = new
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
        self._state = LogState()
        self._constants: dict[str, bytes] = {}

    def label(
        self,
        labels: Mapping[str, object],
        *,
        by: str | None = None,
        why: str | Mapping[str, str] | None = None,
        in_table: Mapping[str, object] | None = None,
        request: str | None = None,
    ) -> int:
        """Label rows by their keys, as one action, and return its number. None takes a label away.

        A `request` that the log has already is not saved again.
        """
        if not all(isinstance(key, str) for key in labels):
            raise TypeError("The key of a row must be text.")
        reasons, held = why if isinstance(why, Mapping) else dict.fromkeys(labels, why), in_table or {}
        rows = [(key, _to_json(label), _to_json(held.get(key)), reasons[key]) for key, label in labels.items()]
        if not rows:
            return self.version()
        with self._file.transaction("label") as db:
            if request is not None and (earlier := self._kept(db, f"request {request}")):
                return int(earlier)
            self._write_constants(db)
            number = self._append(db, "label", by)
            if request is not None:
                self._append_fact(db, f"request {request}", b"%d" % number)
            db.executemany("INSERT INTO labels VALUES (?, ?, ?, ?, ?)", ((number, *row) for row in rows))
        return number

    def rename(self, old: Name, new: Name, *, by: str | None = None, is_reversible: bool = False) -> int:
        """Rename a class or tag in the labels given so far, which merges it if `new` exists. Return the new version."""
        if _plain(old) is None or _plain(new) is None:
            raise ValueError(f"Cannot rename {old!r} to {new!r}: both must name a class or a tag.")
        with self._file.transaction("rename") as db:
            number = self._append(db, "rename", by, old=_to_json(old), new=_to_json(new))
            if is_reversible:
                self._append_fact(db, f"reversible {number}", b"")
        return number

    def undo(
        self, by: str | None = None, check: Callable[[Action, LogState], None] | None = None, number: int | None = None
    ) -> Action | None:
        """Undo the last label or rename in force, of the labeller `by` if named. Return it, or None if none is left.

        With a `number`, it is that action instead of the last.
        `check` sees the action and the present state first, and may refuse by raising.
        """
        if not self.state().in_force:
            return None
        with self._file.transaction("undo") as db:
            state = self._read(db)
            action = state.to_undo(by, number)
            if action is None:
                return None
            if check:
                check(action, state)
            self._append(db, "undo", by, undoes=action.number)
        return action

    def version(self) -> int:
        """The number of this target's last action, or 0."""
        with self._file.transaction() as db:
            return db.execute("SELECT max(number) FROM actions WHERE target = ?", [self.target]).fetchone()[0] or 0

    def state(self) -> LogState:
        """The present labels, whichever process gave them."""
        with self._file.transaction() as db:
            return self._read(db)

    def history(self) -> pd.DataFrame:
        """A row for each label, rename and undo, in order. The labels of one action share its number, `event`.

        Labels are as they were given. A rename has its names in `old` and `label`, and an undo its event in `undoes`.
        """
        actions = self.state().actions
        undone = {action.undoes for action in actions}
        rows = []
        for number, kind, by, time, old, new, undoes, entries, _ in actions:
            keys: list[str | None] = [*entries] or [None]
            for key in keys:
                label, why = (new, None) if key is None else (entries[key].label, entries[key].why)
                rows.append((number, kind, key, label, by, time, why, number in undone, old, undoes))
        columns = ["event", "action", "key", "label", "by", "time", "why", "undone", "old", "undoes"]
        types = {"event": int, "time": "datetime64[us, UTC]", "undone": bool, "undoes": "Int64"}
        return pd.DataFrame(rows, columns=columns, dtype=object).astype(types)

    def changes(self, version: int) -> pd.DataFrame:
        """A row for each change of a key's label up to this version. A renamed or restored one stays its giver's."""
        state, rows, labels = self.state().at(version), [], dict[str, Label]()
        by_number = {action.number: action for action in state.actions}
        for action in state.actions:
            if action.kind == "label":
                rows += [(action.number, key, *entry[:4]) for key, entry in action.entries.items()]
                labels |= {key: entry.label for key, entry in action.entries.items()}
                continue
            then = state.at(action.number)
            # Undoing a label touches only its keys. A rename may touch any.
            for key in by_number[action.undoes or action.number].entries or labels:
                entry = then.as_given.get(key)
                label, by = (then.renamed(entry.label, entry.number), entry.by) if entry else (None, action.by)
                if label != labels[key]:
                    rows.append((action.number, key, label, by, action.time, action.kind))
                    labels[key] = label
        changes = pd.DataFrame(rows, columns=["event", "key", "label", "by", "time", "why"], dtype=object)
        return changes.astype({"event": int, "time": "datetime64[us, UTC]"})

    def keep(self, kind: str, payload: bytes) -> int:
        """Keep another fact, such as an audit's record, and return its number. It is no action, and is never undone."""
        with self._file.transaction("change") as db:
            self._write_constants(db)
            return self._append_fact(db, kind, payload)

    def keep_with_next(self, kind: str, payload: bytes) -> None:
        """Keep a fact that never changes along with the next label or fact, which saves a write of its own."""
        self._constants = self._constants | {kind: payload}

    def kept(self, kind: str) -> bytes | None:
        """The latest fact of this kind, if there is one."""
        with self._file.transaction() as db:
            return self._kept(db, kind) or self._constants.get(kind)

    def number_of(self, request: str) -> int:
        """The number of the action that a request of `label` made, or 0."""
        return int(self.kept(f"request {request}") or 0)

    def facts(self, kind: str) -> list[bytes]:
        """All facts of this kind, the oldest first."""
        with self._file.transaction() as db:
            query = "SELECT payload FROM facts WHERE target = ? AND kind = ? ORDER BY number"
            return [payload for (payload,) in db.execute(query, [self.target, kind])]

    def last_fact(self, kind: str) -> int:
        """The number of the latest fact of this kind, or 0. That is quick however large the fact is."""
        with self._file.transaction() as db:
            query = "SELECT max(number) FROM facts WHERE target = ? AND kind = ?"
            return db.execute(query, [self.target, kind]).fetchone()[0] or 0

    def _kept(self, db: sqlite3.Connection, kind: str) -> bytes | None:
        query = "SELECT payload FROM facts WHERE target = ? AND kind = ? ORDER BY number DESC LIMIT 1"
        found = db.execute(query, [self.target, kind]).fetchone()
        return found and found[0]

    def _append_fact(self, db: sqlite3.Connection, kind: str, payload: bytes) -> int:
        return db.execute("INSERT INTO facts VALUES (NULL, ?, ?, ?)", [self.target, kind, payload]).lastrowid or 0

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

    def _read(self, db: sqlite3.Connection) -> LogState:
        """The present state. Only the actions since the last call are read."""
        state, actions = self._state, []
        found = db.execute("SELECT time FROM actions WHERE number = ?", [state.version]).fetchone()
        if state.actions and not (found and datetime.fromisoformat(found[0]) == state.actions[-1].time):
            # The file was deleted, or replaced by a copy.
            state = LogState()
        query = (
            "SELECT number, kind, who, time, old, new, undoes, "
            "EXISTS (SELECT 1 FROM facts WHERE target = a.target AND kind = 'reversible ' || a.number) "
            "FROM actions a WHERE target = ? AND number > ? ORDER BY number"
        )
        for number, kind, by, when, old, new, undoes, is_reversible in db.execute(query, [self.target, state.version]):
            time = datetime.fromisoformat(when)
            rows = db.execute("SELECT key, label, in_table, why FROM labels WHERE number = ? ORDER BY rowid", [number])
            entries = {
                key: Entry(_from_json(label), by, time, why, _from_json(held), number) for key, label, held, why in rows
            }
            names = _from_json(old), _from_json(new)
            actions.append(Action(number, kind, by, time, *names, undoes, entries, bool(is_reversible)))
        self._state = LogState((*state.actions, *actions)) if actions else state
        return self._state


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
