"""The columns that the program which wrote a table keeps for itself. They are known by name, so in any format."""

import re

from graphssl.encoding.cells import mostly_match
from graphssl.io.tables import label_studio, ris
from graphssl.io.tables.folder import PATH_COLUMN
from graphssl.io.tables.result_columns import as_result_name
from graphssl.io.tables.table import Table
from graphssl.io.tables.text_list import TEXT_COLUMN

_LABEL_STUDIO = {*label_studio.SIGNATURE, "created_at", "updated_at", "agreement", "history"}
_PRODIGY = re.compile(r"_\w+|answer|accept|options|tokens|spans|score|priority|config\..*|meta\.(score|pattern)")


def tools_columns(table: Table) -> dict[str, list[int]]:
    """By reason, the positions of those columns. They tell who labelled a row and when, or even its label."""
    spelt = list(map(as_result_name, table.names))
    names = set(spelt)
    found = {"Label Studio's own columns": {name for name in names if name.startswith(label_studio.SHADOWED)}}
    if names >= label_studio.SIGNATURE:
        found["Label Studio's own columns"] |= _LABEL_STUDIO
    if "_input_hash" in names:
        found["Prodigy's own columns"] = set(filter(_PRODIGY.fullmatch, names))
    if ris.SIGNATURE in names:
        found["other fields of the references"] = ris.FIELDS - {*ris.TEXTS, "id"}
    if names >= {PATH_COLUMN, TEXT_COLUMN} and mostly_match(table.column(spelt.index(PATH_COLUMN)), r"(?i)\.txt$"):
        found["the texts' files"] = {PATH_COLUMN}
    return {reason: [at for at, name in enumerate(spelt) if name in own] for reason, own in found.items()}
