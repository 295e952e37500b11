"""From the options to the user's network."""

from collections.abc import Sequence
from pathlib import Path

from graphssl._utils.notes import Option, OptionError
from graphssl.io.networks.edges import TableEdges, read_table_edges
from graphssl.io.tables.compression import format_suffix
from graphssl.io.tables.node_table import NodeTable
from graphssl.io.tables.reading import GRAPHML
from graphssl.io.tables.table import ReadOptions, Table, TableError
from graphssl.workbench.options import TableOptions


def has_network(options: TableOptions) -> bool:
    return options.edges is not None or _is_graphml(options.file)


def check_network_options(options: TableOptions, learn_from: Sequence[Path]) -> None:
    if options.edges and _is_graphml(options.file):
        raise OptionError(f"{options.file} has its own edges, so drop {Option('edges')}.")
    if (options.edge_columns or options.edge_weight) and not has_network(options):
        raise OptionError(
            f"{Option('edge_columns')} and {Option('edge_weight')} need a network, from {Option('edges')}."
        )
    if learn_from and (has_network(options) or any(map(_is_graphml, learn_from))):
        raise OptionError(
            f"{Option('learn_from')} does not work with a network, since the edges join the rows of one file. Put all "
            "the nodes in that file, with a blank label where you have none."
        )
    if (
        options.edges
        and options.frame is None
        and options.edges.samefile(options.file)
        and format_suffix(options.file) != ".xlsx"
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


def _is_graphml(path: Path) -> bool:
    return format_suffix(path) == GRAPHML and not path.is_dir()
