"""Checking that a user's Cypher is one read-only query."""

import re
from collections.abc import Collection, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from graphssl._utils.notes import Option
from graphssl.io.store.errors import StoreError

# The tokens of the database's grammar, Cypher.g4. A number ends where a word may start, as in `LIMIT 1e1CALL`.
_TOKEN = re.compile(
    r"""
      (?P<comment> //[^\r\n]* | /\*.*?\*/ )
    | (?P<space>   [\s\u180e]+ )
    | (?P<text>    '(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*" )
    | (?P<name>    [^\W\d]\w* | (?:`[^`]*`)+ )
    | (?P<number>  \d+(?:[eE]-?\d+)? )
    | (?P<unclosed> ['"`] | /\* )
    | (?P<sign>    . )
    """,
    re.VERBOSE | re.DOTALL,
)
_FIRST_CLAUSES = ("MATCH", "OPTIONAL", "UNWIND", "WITH", "RETURN", "CALL")
# These describe the store. Other table functions read files, change settings or crash the process.
_TABLE_FUNCTIONS = ("show_tables", "table_info", "show_connection", "show_indexes", "show_functions", "db_version")


def checked_query(cypher: str, parameters: Collection[str] = ()) -> str:
    """Return the text to run, or raise unless `cypher` is one query that only reads the store and has its parameters.

    A read-only database refuses changes to its tables. It still runs COPY TO, EXPORT DATABASE, INSTALL and CHECKPOINT,
    which write files, and LOAD FROM and CALL, which read them. Comments are removed, because the database does not end
    one at `**/`, and so would run other text than was checked.
    """
    _check_encodable(cypher, "The query")
    found = list(_TOKEN.finditer(cypher))
    if unclosed := next((token[0] for token in found if token.lastgroup == "unclosed"), None):
        raise StoreError(f"The query has a {unclosed} that is never closed.")
    tokens = [token for token in found if token.lastgroup not in ("comment", "space")]
    _check_is_one_query([token[0].upper() for token in tokens])
    _check_sources(tokens)
    if re.search(r"(?i)\bto_json\(\s*\$", cypher):
        # The database's client pastes the value into the query there, even within quotes.
        raise StoreError("Queries cannot hold to_json($name).")
    # The database takes a missing value for null, and finds no rows.
    for sign, name in pairwise(token[0] for token in tokens):
        if sign == "$" and name.strip("`") not in parameters:
            raise StoreError(f"The query has no value for ${name}. Give it one with {Option('parameters')}.")
    return "".join(re.sub(r".", " ", token[0]) if token.lastgroup == "comment" else token[0] for token in found)


def _check_is_one_query(words: list[str]) -> None:
    first = next((word for word in words if word not in ("EXPLAIN", "LOGICAL", "PROFILE")), None)
    if first not in _FIRST_CLAUSES:
        raise StoreError("Queries are read-only, and start with MATCH, OPTIONAL MATCH, UNWIND, WITH, RETURN or CALL.")
    if ";" in words[:-1]:
        raise StoreError("Queries are read-only, and run one statement at a time.")


def _check_sources(tokens: list[re.Match[str]]) -> None:
    """Refuse the two clauses that reach outside the store. Their keywords are also legal as names."""
    words = ["", *(token[0].lower() for token in tokens), "", ""]
    for at, token in enumerate(tokens[1:]):
        before, keyword, name, after = words[at : at + 4]
        if before == "." or token.lastgroup != "name":
            continue
        if keyword == "load" and (name == "from" or (name, after) == ("with", "headers")):
            raise StoreError("Queries read the store and nothing else, so LOAD FROM is refused.")
        if keyword == "call" and after in ("(", "=") and name not in _TABLE_FUNCTIONS:
            raise StoreError(
                f"Queries read the store and nothing else, so CALL {token[0]} is refused. "
                f"CALL takes {', '.join(_TABLE_FUNCTIONS)}."
            )


def _check_encodable(text: str, what: str) -> None:
    """Python keeps the bytes of an argument that are not UTF-8 as lone surrogates, which the database cannot take."""
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise StoreError(f"{what} is not UTF-8 text, at character {error.start + 1} of {text[:60]!a}.") from None


def plain_parameters(value: Any) -> Any:
    """Numpy and pandas values as Python's own, which are all that the database takes."""
    if isinstance(value, str):
        _check_encodable(value, "A parameter")
    if isinstance(value, Mapping):
        return {plain_parameters(key): plain_parameters(item) for key, item in value.items()}
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, list | tuple | set | range | np.ndarray | pd.Series | pd.Index):
        return [plain_parameters(item) for item in value]
    return value
