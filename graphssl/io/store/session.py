"""An open database, and the few kinds of statement that the store sends to it."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from graphssl.io.store.errors import StoreError
from graphssl.io.store.ladybug_loader import load_ladybug

TIME = pa.timestamp("us")
TEXT_LIST = pa.large_list(pa.large_string())
COLUMN_TYPES = {
    pa.bool_(): "BOOL",
    pa.int64(): "INT64",
    pa.float64(): "DOUBLE",
    pa.string(): "STRING",
    pa.large_string(): "STRING",
    TIME: "TIMESTAMP",
    TEXT_LIST: "STRING[]",
}

_LEAST_MEMORY = 2**29
# Each thread of a COPY takes buffers of its own from that memory, for each column. So nodes are copied by one thread.
_THREADS = min(8, os.cpu_count() or 1)
_CHUNK_ROWS = 2**17


class Session:
    """An open LadybugDB file. The caller must hold the store's lock.

    Table and column names cannot be parameters, so they are written into the statements. They are constants or come
    from `schema.identifier`. A user's text is only ever passed as a parameter.

    Args:
        path: The database file.
        write: Whether to open it for writing.
        incoming: The number of bytes that are about to be written.
        memory: The most bytes of memory that the database may use.
    """

    def __init__(self, path: Path, *, write: bool, incoming: int = 0, memory: int | None = None) -> None:
        ladybug = load_ladybug()
        # Left alone, the database reserves 8 TiB of address space and 80% of memory.
        size = path.stat().st_size if path.exists() else 0
        room = _LEAST_MEMORY + 2 * size + 16 * incoming
        self._connect = ladybug.Connection
        self._database = ladybug.Database(
            path,
            read_only=not write,
            buffer_pool_size=memory or room,
            max_num_threads=_THREADS,
            max_db_size=1 << room.bit_length(),
            # A killed writer leaves half a record at the end of the log. It was never committed.
            throw_on_wal_replay_failure=False,
        )
        self._connection: Any = self._connect(self._database)

    def close(self) -> None:
        self._connection.close()
        self._database.close()

    def run(self, statement: str, /, **parameters: Any) -> list[dict[str, Any]]:
        """Run a statement and return its rows."""
        return self._connection.execute(statement, parameters).rows_as_dict().get_all()

    def frame(self, statement: str, parameters: Mapping[str, Any] | None = None) -> pd.DataFrame:
        result = self._connection.execute(statement, dict(parameters or {}))
        names = result.get_column_names()
        if len(set(names)) == len(names):
            return result.get_as_df()
        # get_as_df keeps only the last column of each name.
        return pd.DataFrame(result.get_all(), columns=names, dtype=object)

    def arrow(self, statement: str, *, nulls: bool = True) -> pa.Table:
        """Run a query and return an Arrow table. With `nulls` false it is twice as fast, but a null reads as zero."""
        if nulls:
            return self._connection.execute(statement).get_as_arrow(_CHUNK_ROWS)
        return self._connection.query_as_arrow(statement, _CHUNK_ROWS).get_as_arrow()

    def nodes(self, table: str, names: Sequence[str]) -> pa.Table:
        """Some properties of all nodes of a table, in the order of the first, which counts from zero."""
        return in_order(self.arrow(f"MATCH (n:`{table}`) RETURN {properties('n', names)}"), names[0])

    def records(self, table: str, **equal: Any) -> list[dict[str, Any]]:
        """The nodes of a table whose properties have the given values."""
        rows = self.run(f"MATCH (n:`{table}` {_pattern(equal)}) RETURN n.*", **_bound(equal))
        return [{column.removeprefix("n."): value for column, value in row.items()} for row in rows]

    def tables(self) -> dict[str, str]:
        """Each table's kind, NODE or REL, by name."""
        return {row["name"]: row["type"] for row in self.run("CALL show_tables() RETURN name, type")}

    def columns(self, table: str) -> dict[str, str]:
        """The type of each of a table's columns, by name."""
        return {row["name"]: row["type"] for row in self.run(f"CALL table_info('{table}') RETURN name, type")}

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Run the block's statements as one transaction, and then checkpoint them into the main file."""
        self._reconnect()
        self.run("BEGIN TRANSACTION")
        try:
            yield
            self.run("COMMIT")
        finally:
            # Closing rolls back whatever is open. ROLLBACK would fail where an error already ended it.
            self._reconnect()
        self.run("CHECKPOINT")

    def put(self, table: str, key: Mapping[str, Any], /, **values: Any) -> None:
        """Create or update one node."""
        changes = ", ".join(f"n.`{column}` = $p_{column}" for column in values)
        self.run(f"MERGE (n:`{table}` {_pattern(key)}) SET {changes}", **_bound({**key, **values}))

    def remove(self, table: str, **equal: Any) -> None:
        self.run(f"MATCH (n:`{table}` {_pattern(equal)}) DELETE n", **_bound(equal))

    def rename(self, table: str, name: str) -> None:
        self.run(f"ALTER TABLE `{table}` RENAME TO `{name}`")

    def drop(self, *tables: str) -> None:
        for table in tables:
            with self.transaction():
                self.run(f"DROP TABLE IF EXISTS `{table}`")

    def create_nodes(self, table: str, data: pa.Table) -> None:
        """Make a node table of `data`, whose first column is the key."""
        key = data.column_names[0]
        definition = f"NODE TABLE `{table}` ({_declare(data.schema)}, PRIMARY KEY (`{key}`))"
        self._create(table, definition, f"(:`{table}`)", data, threads=1)

    def create_edges(self, table: str, source: str, target: str, data: pa.Table) -> None:
        """Make a relationship table of `data`, whose first two columns are keys of the tables `source` and `target`."""
        columns = _declare(data.schema.remove(0).remove(0))
        definition = f"REL TABLE `{table}` (FROM `{source}` TO `{target}`, {columns})"
        self._create(table, definition, f"(:`{source}`)-[:`{table}`]->()", data, _THREADS)

    def _create(self, table: str, definition: str, pattern: str, data: pa.Table, threads: int) -> None:
        self._reconnect()
        self._connection.set_max_threads_for_exec(threads)
        self.run(f"CREATE {definition}")
        if data.num_rows:
            # COPY maps columns by position, which is why the table is declared from the data's own schema.
            # It also stops at an empty chunk without an error.
            self.run(f"COPY `{table}` FROM $data", data=data.combine_chunks())
        self.run("CHECKPOINT")
        self._connection.set_max_threads_for_exec(_THREADS)
        if self.run(f"MATCH {pattern} RETURN count(*) AS n")[0]["n"] != data.num_rows:
            raise StoreError(f"The database did not keep all of the table {table}, so nothing was changed.")

    def _reconnect(self) -> None:
        # A connection that has rolled back can go on to commit a COPY of no rows, without an error.
        self._connection.close()
        self._connection = self._connect(self._database)


def in_order(table: pa.Table, key: str) -> pa.Table:
    """Sort by a column that counts from zero. The database returns rows in any order."""
    place = table[key].to_numpy()
    count = np.arange(len(place))
    if np.array_equal(place, count):
        return table
    # An index that is out of range is clipped here. The caller detects such damage by the digest.
    order = np.zeros(len(place), np.int64)
    order.put(place, count, mode="clip")
    return table.take(order)


def properties(variable: str, names: Iterable[str]) -> str:
    return ", ".join(f"{variable}.`{name}` AS `{name}`" for name in names)


def _declare(schema: pa.Schema) -> str:
    return ", ".join(f"`{field.name}` {COLUMN_TYPES[field.type]}" for field in schema)


def _pattern(values: Mapping[str, Any]) -> str:
    return "{" + ", ".join(f"`{column}`: $p_{column}" for column in values) + "}"


def _bound(values: Mapping[str, Any]) -> dict[str, Any]:
    return {f"p_{column}": value for column, value in values.items()}
