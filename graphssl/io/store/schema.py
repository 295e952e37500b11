"""The store's format: its fixed tables, and how other tables and columns get their names.

Files of every released format must keep opening. A change that an older release would misread raises
`FORMAT`, and comes with code that reads the formats before it.

Format 2 adds the table `LISTS`, and lets the labels of the samples be numbers or lists of tags. All else is as in
format 1, so such a file is read as it is.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import chain, count

from graphssl.io.store.session import Session

FORMAT = 2

SAMPLES = "Sample"
# The prefix of a table that is being filled or has been replaced. A write that completes leaves no such table.
SCRATCH = "graphssl_scratch_"
# The catalogue of neighbour lists. With this prefix, it cannot be the name of a graph's table in an older file.
LISTS = "graphssl_lists"

TABLES = {
    "StoreFormat": "version INT64 PRIMARY KEY",
    "Dataset": """key INT64 PRIMARY KEY, sample_table STRING, samples INT64, ids_digest STRING,
        features_digest STRING, labels_digest STRING""",
    "StoredGraph": """name STRING PRIMARY KEY, dataset INT64, edge_table STRING, vertex_table STRING,
        vertices INT64, edges INT64, builder STRING, parameters STRING, layout STRING, digest STRING,
        source_key STRING""",
    "Comparison": "key STRING PRIMARY KEY, saved STRING, features_digest STRING, settings STRING",
    "Result": """key STRING PRIMARY KEY, comparison STRING, rank INT64, builder STRING, solver STRING,
        error DOUBLE, error_se DOUBLE, balanced_error DOUBLE, difference DOUBLE, difference_se DOUBLE,
        p_value DOUBLE, distinguishable BOOL, seconds DOUBLE, edges INT64, degree_spread DOUBLE,
        components INT64, unreached INT64, cross_class_weight DOUBLE, judged_edges INT64,
        failure STRING, warning STRING""",
    "Trial": "key STRING PRIMARY KEY, outcome STRING",
    LISTS: "name STRING PRIMARY KEY, dataset INT64, last_used INT64",
}


def upgrade(session: Session) -> None:
    """Bring an empty database or an older store to the present format, in one transaction that only adds to it."""
    if stored_format(session) == FORMAT:
        return
    with session.transaction():
        for table, columns in TABLES.items():
            session.run(f"CREATE NODE TABLE IF NOT EXISTS {table} ({columns})")
        session.run("CREATE (:StoreFormat {version: $version})", version=FORMAT)
        session.run("MATCH (f:StoreFormat) WHERE f.version < $version DELETE f", version=FORMAT)


def stored_format(session: Session) -> int | None:
    """The file's format, or None if some other program made the database."""
    if "StoreFormat" not in session.tables():
        return None
    return max((record["version"] for record in session.records("StoreFormat")), default=None)


def scratch_tables(session: Session) -> list[str]:
    """The scratch tables, in the order in which they can be dropped: edge tables before node tables."""
    kinds = {name: kind for name, kind in session.tables().items() if name.startswith(SCRATCH)}
    return sorted(kinds, key=lambda name: kinds[name] == "NODE")


def sweep(session: Session) -> None:
    """Drop all scratch tables."""
    for name in scratch_tables(session):
        with session.transaction():
            session.run(f"DROP TABLE `{name}`")


def identifier(text: str, taken: Iterable[str], fallback: str) -> str:
    """A name of ASCII letters, digits and underscores that resembles `text` and is not taken.

    The database ignores letter case in names, so this does too.
    """
    stem = "_".join(re.findall("[A-Za-z0-9]+", text))[:60]
    if not stem[:1].isalpha():
        stem = f"{fallback}_{stem}".rstrip("_")
    used = {name.lower() for name in taken}
    candidates = chain([stem], (f"{stem}_{number}" for number in count(2)))
    return next(name for name in candidates if name.lower() not in used)


def table_name(session: Session, text: str) -> str:
    """A free table name for a graph, outside the names that samples and scratch tables use."""
    if re.match(rf"({SAMPLES}(_|$)|graphssl)", identifier(text, (), "graph"), re.IGNORECASE):
        text = f"graph {text}"
    return identifier(text, session.tables(), "graph")
