"""The store's format: its fixed tables, and how other tables and columns get their names.

Files of every released format must keep opening. A change that an older release would misread raises
`FORMAT`, and adds a step to `migration`.
"""

import re
from collections.abc import Container, Iterable
from itertools import chain, count

from graphssl.io.store.session import Session

FORMAT = 3

SAMPLES = "Sample"
# The prefix of a table that is being filled or has been replaced. A write that completes leaves no such table.
SCRATCH = "graphssl_scratch_"
EVENTS, SOURCES, LABELLED, VOTED = "LabelEvent", "Source", "LABELLED", "VOTED"

TABLES = {
    "StoreFormat": "version INT64 PRIMARY KEY",
    "Dataset": """key INT64 PRIMARY KEY, sample_table STRING, samples INT64, ids_digest STRING,
        features_digest STRING, labels_digest STRING, columns_digest STRING, layout STRING""",
    "StoredGraph": """name STRING PRIMARY KEY, dataset INT64, edge_table STRING, vertex_table STRING,
        vertices INT64, edges INT64, builder STRING, parameters STRING, layout STRING, digest STRING,
        source_key STRING""",
    "Comparison": "key STRING PRIMARY KEY, saved STRING, features_digest STRING, settings STRING",
    "Result": """key STRING PRIMARY KEY, comparison STRING, rank INT64, builder STRING, solver STRING,
        error DOUBLE, error_se DOUBLE, balanced_error DOUBLE, difference DOUBLE, difference_se DOUBLE,
        p_value DOUBLE, distinguishable BOOL, seconds DOUBLE, edges INT64, degree_spread DOUBLE,
        components INT64, unreached INT64, cross_class_weight DOUBLE, judged_edges INT64,
        failure STRING, warning STRING""",
}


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
    session.drop(*scratch_tables(session))


def unused_name(name: str, taken: Container[str]) -> str:
    """The name, or else the first of "name (2)", "name (3)", … that is free."""
    choices = chain([name], (f"{name} ({number})" for number in count(2)))
    return next(choice for choice in choices if choice not in taken)


def identifier(text: str, taken: Iterable[str], fallback: str, word: str = "[A-Za-z0-9]+") -> str:
    """A name that is not taken, made of the words of `text` and of underscores.

    The database ignores letter case in names, so this does too.
    """
    stem = "_".join(re.findall(word, text))[:60]
    if not stem[:1].isalpha():
        stem = f"{fallback}_{stem}".rstrip("_")
    used = {name.lower() for name in taken}
    candidates = chain([stem], (f"{stem}_{number}" for number in count(2)))
    return next(name for name in candidates if name.lower() not in used)


def is_reserved(table: str) -> bool:
    return bool(re.match(rf"{SAMPLES}(_|$)|graphssl|({EVENTS}|{SOURCES}|{LABELLED}|{VOTED})$", table, re.IGNORECASE))


def table_name(session: Session, text: str) -> str:
    """A free table name for a graph, outside the names that the store itself uses."""
    if is_reserved(identifier(text, (), "graph")):
        text = f"graph {text}"
    return identifier(text, session.tables(), "graph")
