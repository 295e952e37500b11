"""Printing some rows of a table as CSV."""

import sys
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from graphssl.io.tables.delimited_writer import write_delimited
from graphssl.io.tables.node_table import NodeTable
from graphssl.io.tables.table import TextLayout
from graphssl.workbench.dataset import Dataset


def print_rows(
    data: Dataset, rows: Sequence[int] | np.ndarray, columns: dict[str, pa.Array], others: Sequence[int] = ()
) -> None:
    """Print some rows as CSV: their numbers and ids, `columns`, their captions, text and paths, and `others`."""
    table, positions = data.table, np.asarray(rows, dtype=np.int64)
    names, cells = ["row", *columns], [pa.array(table.row_numbers[positions]), *columns.values()]
    if data.id_position is not None:
        title = table.title(data.id_position)
        names.insert(1, "id" if title in names else title)
        cells.insert(1, table.column(data.id_position).take(positions).combine_chunks())
    for position in dict.fromkeys([*(table.captions if isinstance(table, NodeTable) else ()), *data.contents, *others]):
        if position != data.id_position:
            title = table.title(position)
            names.append(f"{title}_input" if title in names else title)
            cells.append(table.column(position).take(positions).combine_chunks())
    write_delimited(sys.stdout.buffer, names, [cells] if len(positions) else [], TextLayout())
    sys.stdout.flush()
