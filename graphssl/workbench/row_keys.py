"""The keys by which labels follow their rows when a table is sorted, grown, cut or saved in another format.

A key is `SCHEME:ID` or `SCHEME:HASH.COPY`. The scheme stands for the columns that the key was made from, which the log
records. So a key still finds its row after the user adds a column or starts to name an id.

Logs hold these keys, so a change to how cells are hashed needs a new kind of scheme beside the present ones.
"""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from graphssl.encoding import cells
from graphssl.encoding.cells import Cells, as_floats, as_text, is_number, is_text, is_vector
from graphssl.workbench.label_log import Entry, Label, LabelLog, LogState

NOWHERE = -1
_COPY = re.compile(r"(:[0-9a-f]{16})\.\d+$")
# What programs change in a cell when they save it.
_RESPELLINGS = [
    (r"\r\n?", "\n"),
    (r"^' ?([=+@-])", r"\1"),
    (r"^(-?\d+),(\d+)$", r"\1.\2"),
    (r"^(?i:true)$", "1"),
    (r"^(?i:false)$", "0"),
    (r"^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)(?:\.0+|(\.\d*[1-9])0*)?(?:Z|\+00:?00)?$", r"\1 \2\3"),
    (r"^(\d{4}-\d\d-\d\d) 00:00:00$", r"\1"),
]
_ANY_RESPELLING = "|".join(pattern for pattern, _ in _RESPELLINGS)


class Scheme(NamedTuple):
    """What keys are made from: the "id" in one column, or the "content" of several."""

    kind: str
    columns: tuple[str, ...]

    @property
    def name(self) -> str:
        return blake2b(json.dumps(self).encode(), digest_size=4).hexdigest()


class RowKeys:
    """The keys of a table's rows in a log. `table` has all columns but the targets and the results, the id included.

    A row is known by its `id`. Without one, or if its id is empty or repeated, it is known by its content, and
    identical rows by their order among themselves, which `arrange` may change.
    """

    def __init__(self, table: pa.Table, log: LabelLog, id: str | None = None) -> None:
        self._table, self._log = table, log
        self._content = Scheme("content", tuple(sorted(set(table.column_names))))
        self._id = None if id is None else Scheme("id", (id,))
        self.has_ids = id is not None
        self._indexes: dict[Scheme, _Index] = {}
        # Hash now, so that the first label does not wait for it.
        needs_content = self._id is None or not self._index(self._id).is_unique.all()
        self._by_content = self._index(self._content) if needs_content else None

    def keys_to_label(self, rows: Iterable[int]) -> list[str]:
        """The keys of these rows. The log records their columns with its next label."""
        keys, schemes = [], {}
        for row in rows:
            scheme = self._id if self._id and self._index(self._id).is_unique[row] else self._content
            if scheme not in schemes:
                schemes[scheme] = scheme.name
            keys.append(f"{schemes[scheme]}:{self._index(scheme).value(row)}")
        for scheme, name in schemes.items():
            self._log.keep_with_next(f"keys {name}", json.dumps(scheme).encode())
        return keys

    def positions(self, keys: Iterable[str]) -> np.ndarray:
        """The row of each key, or `NOWHERE`. Each takes constant time."""
        keys = list(keys)
        rows = np.full(len(keys), NOWHERE)
        for index, places, values in self._by_index(keys):
            rows[places] = index.find(values)
        return rows

    def digest(self) -> str:
        """A hash of all keys, in the order of the rows."""
        index = self._by_content or self._index(self._id or self._content)
        return blake2b(index.hashes.tobytes(), digest_size=8).hexdigest()

    def positions_in(self, later: "RowKeys") -> np.ndarray:
        """Where a later table has each row's content, or `NOWHERE`."""
        if not set(self._content.columns) <= set(later._content.columns):
            return np.full(len(self._table), NOWHERE)
        return later._index(self._content).in_order.get_indexer(self._index(self._content).in_order)

    def identical_to(self, is_chosen: np.ndarray) -> np.ndarray:
        """Which rows cannot be told from another row, while one of those is chosen."""
        if self._by_content is None:
            return np.zeros(len(self._table), bool)
        hashes, is_repeated = self._by_content.hashes, ~self._by_content.is_unique
        return is_repeated & np.isin(hashes, hashes[is_chosen & is_repeated])

    def arrange(self, expected: Mapping[str, Label], cell: Callable[[int], Label]) -> None:
        """Let identical rows exchange keys, so that each of these keys names a row with the label cell that it expects.

        Such rows may have been sorted or cut, and their label cells are all that tells them apart.
        """
        keys = list(filter(_COPY.search, expected))
        for index, places, values in self._by_index(keys):
            index.arrange({value: expected[keys[at]] for at, value in zip(places, values, strict=True)}, cell)

    def locate(self, state: LogState) -> tuple[dict[int, Entry], list[str]]:
        """The entry of each labelled row, and the keys of the labels that have no row in this table.

        A row that was labelled under several keys, before and after a column was added, has its latest entry.
        """
        keys = sorted(state.entries, key=lambda key: state.entries[key].number)
        rows = dict(zip(keys, self.positions(keys).tolist(), strict=True))
        found = {row: state.entries[key] for key, row in rows.items() if row != NOWHERE}
        lost = [key for key, row in rows.items() if row == NOWHERE and state.entries[key].label is not None]
        # Of identical rows, nothing tells which were cut. So a label passes to the first, unless that has its own.
        firsts = self.positions(_COPY.sub(r"\1.0", key) for key in lost).tolist()
        for key, row in zip(lost, firsts, strict=True):
            if row != NOWHERE and found.setdefault(row, state.entries[key]).label == state.entries[key].label:
                rows[key] = row
        return found, [key for key in lost if rows[key] == NOWHERE]

    def entries_of(self, row: int, state: LogState) -> list[Entry]:
        """All that the log says of one row, in order, with the entries that were undone."""
        keys = list({key for action in state.actions for key in action.entries})
        own = [keys[at] for at in np.flatnonzero(self.positions(keys) == row)]
        return [action.entries[key] for action in state.actions for key in own if key in action.entries]

    def missing_columns(self, keys: Iterable[str]) -> list[str]:
        """The columns that these keys were made from and that the table no longer has."""
        schemes = map(self._scheme, {key.partition(":")[0] for key in keys})
        return sorted({name for each in schemes if each for name in each.columns} - set(self._content.columns))

    def _by_index(self, keys: Sequence[str]) -> Iterator[tuple["_Index", np.ndarray, list[str]]]:
        """For each scheme that the table can follow: its index, the places of its keys, and their values."""
        parts = np.array([key.partition(":") for key in keys], dtype=object).reshape(-1, 3)
        for name in set(parts[:, 0]):
            scheme = self._scheme(name)
            if scheme and set(scheme.columns) <= set(self._content.columns):
                places = np.flatnonzero(parts[:, 0] == name)
                yield self._index(scheme), places, parts[places, 2].tolist()

    def _scheme(self, name: str) -> Scheme | None:
        recorded = self._log.kept(f"keys {name}")
        if recorded is None:
            return None
        kind, columns = json.loads(recorded)
        return Scheme(kind, tuple(columns))

    def _index(self, scheme: Scheme) -> "_Index":
        if scheme not in self._indexes:
            self._indexes[scheme] = _Index(self._table, scheme)
        return self._indexes[scheme]


class _Index:
    """The rows of a table under one scheme, in a hash table."""

    def __init__(self, table: pa.Table, scheme: Scheme) -> None:
        self._ids = table[scheme.columns[0]] if scheme.kind == "id" else None
        if self._ids is not None:
            self.hashes = _hash_cells(self._ids, exact=True)
        else:
            self.hashes = np.zeros(len(table), np.uint64)
            for name in scheme.columns:
                self.hashes += _mix(_hash_cells(table[name], exact=False) + _hash_texts([name.encode()]))
        is_repeated = pd.Index(self.hashes).duplicated(keep=False)
        repeated = self.hashes[is_repeated]
        self._copies = np.zeros(len(table), np.uint64)
        self._copies[is_repeated] = pd.Series(repeated).groupby(repeated, sort=False).cumcount()
        self.is_unique = ~is_repeated & (self.hashes != 0)
        self._rows = self.in_order = pd.Index(self.hashes + self._copies)

    def value(self, row: int) -> str:
        if self._ids is not None:
            return as_text(self._ids.slice(row, 1))[0].as_py()
        return f"{self.hashes[row]:016x}.{self._copies[row]}"

    def find(self, values: Sequence[str]) -> np.ndarray:
        if self._ids is None:
            places = [(int(value[:16], 16) + int(value[17:])) % 2**64 for value in values]
            return self._rows.get_indexer(np.array(places, np.uint64))
        rows = self._rows.get_indexer(_hash_cells(pa.array(values), exact=True))
        for at in np.flatnonzero(rows != NOWHERE).tolist():
            if not self.is_unique[rows[at]]:
                # The id has since been repeated, or 7 has joined 007. Only its very spelling can tell the row.
                alike = np.flatnonzero(self.hashes == self.hashes[rows[at]]).tolist()
                same = [row for row in alike if self.value(row) == values[at]]
                rows[at] = same[0] if len(same) == 1 else NOWHERE
        return rows

    def arrange(self, expected: Mapping[str, Label], cell: Callable[[int], Label]) -> None:
        """Give each value whose row has another cell than expected to the first free row that has the right one."""
        rows = dict(zip(expected, self.find(list(expected)).tolist(), strict=True))
        astray = [value for value, row in rows.items() if row == NOWHERE or cell(row) != expected[value]]
        if not astray:
            return
        hashes = np.array([int(value[:16], 16) for value in astray], np.uint64)
        settled = [rows[value] for value in rows.keys() - astray]
        candidates = np.setdiff1d(np.flatnonzero(np.isin(self.hashes, hashes)), settled).tolist()
        copies, free = self._copies.copy(), defaultdict[tuple[int, Label], dict[int, None]](dict)
        holders: dict[tuple[np.uint64, np.uint64], int | None] = {
            (self.hashes[row], copies[row]): row for row in candidates
        }
        for row in reversed(candidates):
            free[self.hashes[row], cell(row)][row] = None
        for value, content in zip(astray, hashes, strict=True):
            copy, fitting = np.uint64(value[17:]), free[content, expected[value]]
            if not fitting:
                continue
            # An earlier exchange may have put the key right already.
            holder = holders.get((content, copy))
            row = holder if holder is not None and cell(holder) == expected[value] else next(reversed(fitting))
            del fitting[row]
            holders[content, copies[row]] = holder
            if holder is not None:
                copies[holder] = copies[row]
            copies[row] = copy
        self._copies, self._rows = copies, pd.Index(self.hashes + copies)


def _hash_cells(column: Cells, exact: bool) -> np.ndarray:
    """A hash of each cell that depends neither on the column's type nor on its other cells. It is 0 if empty."""
    if is_vector(column.type):
        lengths = np.asarray(pc.list_value_length(column).fill_null(0))
        ends = np.cumsum(lengths)
        places = np.arange(lengths.sum()) - np.repeat(ends - lengths, lengths)
        sums = np.cumsum(_mix(_hash_cells(pc.list_flatten(column), exact) + places.astype(np.uint64)))
        return np.diff(np.insert(sums, 0, 0)[np.insert(ends, 0, 0)])
    numbers = as_floats(column) if is_number(column.type) else None
    if is_text(column.type):
        numbers = cells.plain_numbers(pc.if_else(pc.equal(column, ""), None, column))
    if numbers is not None and not (exact and (np.abs(numbers) >= 2**53).any()):
        return _hash_numbers(numbers, exact)
    encoded = pa.chunked_array(as_text(column)).cast(pa.large_string()).combine_chunks().dictionary_encode("encode")
    text = cells.without_missing(encoded.dictionary)
    is_respelt = pc.match_substring_regex(text, _ANY_RESPELLING).fill_null(False)
    respelt = text.filter(is_respelt)
    for pattern, replacement in _RESPELLINGS:
        respelt = pc.replace_substring_regex(respelt, pattern, replacement)
    text = pc.replace_with_mask(text, is_respelt, respelt)
    numbers = cells.numbers_among(text)
    hashes = _hash_numbers(numbers, exact)
    # A float cannot tell long ids apart, so they are text.
    is_word = np.asarray(text.is_valid()) & (np.isnan(numbers) | (exact & (np.abs(numbers) >= 2**53)))
    hashes[is_word] = _hash_texts(text.filter(is_word).cast(pa.binary()).to_numpy(zero_copy_only=False))
    return hashes[np.asarray(encoded.indices)]


def _hash_numbers(numbers: np.ndarray, exact: bool) -> np.ndarray:
    """Formats keep different numbers of digits, so content counts to float32's seven, or to the unit if larger."""
    numbers = numbers.astype(np.float64)
    if not exact:
        with np.errstate(over="ignore"):
            numbers = np.where(np.abs(numbers) < 2**24, numbers.astype(np.float32), np.rint(numbers))
    # Adding zero turns -0.0 into 0.0.
    return np.where(np.isnan(numbers), np.uint64(0), _mix((numbers + 0.0).view(np.uint64)))


def _hash_texts(texts: Iterable[bytes]) -> np.ndarray:
    return np.frombuffer(b"".join([blake2b(text, digest_size=8).digest() for text in texts]), "<u8")


def _mix(bits: np.ndarray) -> np.ndarray:
    """SplitMix64's step: a one-to-one map in which each bit of the input reaches every bit of the output."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits
