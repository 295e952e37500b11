"""From the options to the user's network."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from graphssl._utils.notes import Option, OptionError
from graphssl._utils.wording import counted
from graphssl.encoding.cells import as_text, is_text, numbers_among, without_missing
from graphssl.encoding.text import is_free_text
from graphssl.io.networks.edges import TableEdges, read_table_edges, unlisted_ids
from graphssl.io.networks.node_ids import NodeIds
from graphssl.io.tables.compression import format_suffix
from graphssl.io.tables.formats import NETWORKS, SQLITE
from graphssl.io.tables.node_table import NodeTable
from graphssl.io.tables.table import ReadOptions, Table, TableError, TextLayout
from graphssl.io.targets.target import in_type
from graphssl.workbench.options import TableOptions


def has_network(options: TableOptions) -> bool:
    return options.edges is not None or _has_edges(options.file)


def check_network_options(options: TableOptions, learn_from: Sequence[Path]) -> None:
    if options.edges and _has_edges(options.file):
        raise OptionError(f"{options.file} has its own edges, so drop {Option('edges')}.")
    if (options.edge_columns or options.edge_weight) and not has_network(options):
        raise OptionError(
            f"{Option('edge_columns')} and {Option('edge_weight')} need a network, from {Option('edges')}."
        )
    if learn_from and (has_network(options) or any(map(_has_edges, learn_from))):
        raise OptionError(
            f"{Option('learn_from')} does not work with a network, since the edges join the rows of one file. Put all "
            "the nodes in that file, with a blank label where you have none."
        )
    if (
        options.edges
        and options.frame is None
        and options.edges.samefile(options.file)
        and format_suffix(options.file) not in (".xlsx", *SQLITE)
    ):
        raise OptionError(
            f"The table needs a row for each node and {Option('edges')} one for each edge: give two files."
        )


def default_id(table: Table, options: TableOptions) -> str | None:
    """The name of the column of ids, if the user has named it or a network needs one."""
    if options.id is not None or not has_network(options):
        return options.id
    if isinstance(table, NodeTable):
        return table.names[table.id_position]
    if not table.matches("id"):
        raise TableError(
            f"The edges refer to the rows of {table.path} by their ids. Name that column with {Option('id')}."
        )
    return "id"


def read_edges(table: Table, id_position: int, options: TableOptions) -> TableEdges:
    reading = ReadOptions(options.encoding, options.decimal)
    return read_table_edges(table, id_position, options.edges, reading, options.edge_columns, options.edge_weight)


def with_unlisted_nodes(table: Table, target: str, options: TableOptions) -> Table:
    """A table that lists only labelled nodes, and no features, with a row for each other node that the edges name."""
    labels = [at for name in options.targets or [target] for at in table.matches(name)]
    if options.edges is None or options.vectors or table.path.is_dir() or not labels:
        return table
    position = table.find(default_id(table, options) or "")
    known = {position, *labels, *(at for name in options.ignore for at in table.matches(name))}
    if not all(_holds_names(table, at) for at in range(len(table.names)) if at not in known):
        return table
    blanks = {None, "-1", *options.unlabeled}
    if any(blanks.intersection(without_missing(table.column(at)).unique().to_pylist()) for at in labels):
        return table
    whole, reading = table, ReadOptions(options.encoding, options.decimal)
    # The file's first line may be known as an edge, and no header, only once the other nodes are.
    for _ in range(2):
        if new := unlisted_ids(
            NodeIds(whole, position), options.edges, reading, options.edge_columns, options.edge_weight
        ):
            whole = _with_rows(whole, position, new)
    if whole is not table:
        whole.notes.append(f"Added {counted(len(whole) - len(table), 'node')} of {options.edges} as unlabelled rows.")
    return whole


def _holds_names(table: Table, position: int) -> bool:
    """Whether a column has another word or two in each row, which is no feature."""
    if not is_text(table.schema.field(position).type):
        return False
    column = table.column(position)
    return len(column.unique()) == len(column) and np.isnan(numbers_among(column)).all() and not is_free_text(column)


def _with_rows(table: Table, position: int, ids: list[str]) -> Table:
    """The table with a row for each of these ids, whose other cells are blank."""
    columns = [table.column(at) for at in range(len(table.names))]
    added = [pa.nulls(len(ids), column.type) for column in columns]
    added[position] = in_type(ids, columns[position].type)
    if added[position].type != columns[position].type:
        columns[position] = pa.chunked_array(as_text(columns[position]))
    cells = pa.table(
        [pa.chunked_array([*old.chunks, new]) for old, new in zip(columns, added, strict=True)], table.names
    )
    numbers = np.r_[table.row_numbers, table.row_numbers[-1] + 1 + np.arange(len(ids))]
    whole = replace(table, cells=cells.replace_schema_metadata(table.schema.metadata), row_numbers=numbers)
    # Only delimited text and Parquet are written from their cells alone.
    is_plain = table.layout is None or isinstance(table.layout, TextLayout)
    return whole if is_plain else replace(whole, layout=None, protected=[table.path])


def _has_edges(path: Path) -> bool:
    return format_suffix(path) in NETWORKS and not path.is_dir()
