"""A network's file as a table with a row for each node, and a table with a row for each edge."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from graphssl._utils.notes import Option
from graphssl._utils.wording import counted
from graphssl.io.graphml_parser import CAPTION, GraphmlFile, Items, NetworkFile
from graphssl.io.tables.grid import as_cells
from graphssl.io.tables.result_columns import has_predictions
from graphssl.io.tables.table import PREDICTED, ReadOptions, Table, TableError, fold

_GEPHI = {"x", "y", "r", "g", "b", "size"}
_CYTOSCAPE = {"SUID", "shared name", "name", "selected"}
_OURS = {"given", "reached"}
_REGRESSOR = {"given", PREDICTED, "low", "high"}
# The ids that igraph, yEd and graphssl make up.
_MADE_UP_ID = re.compile(r"n\d+(::n\d+)*")


@dataclass(kw_only=True)
class EdgeTable(Table):
    """Edges that are no rows of their file. The first two columns hold their ends' ids, and the others attributes."""

    is_directed: bool


@dataclass(kw_only=True)
class NodeTable(Table):
    """The nodes of a GraphML or GML file. The first column holds their ids, and the others their attributes.

    Attributes:
        edges: The edges.
        has_made_up_ids: Whether a program made the ids up.
        captions: The positions of the attributes that name the nodes for a reader.
        drawing: The names of the attributes that only describe how the nodes are drawn.
    """

    edges: EdgeTable
    has_made_up_ids: bool
    captions: list[int]
    drawing: set[str]

    @cached_property
    def id_position(self) -> int:
        """The column by which a user knows the nodes: their ids, or their names if a program made the ids up."""
        if not self.has_made_up_ids:
            return 0
        columns = {at: self.column(at) for at in self.captions}
        return next((at for at, names in columns.items() if len(names.drop_null().unique()) == len(self)), 0)

    @cached_property
    def row_names(self) -> np.ndarray:
        """A node's row can be seen only in the output, so its name is added."""
        pairs = zip(self.row_numbers, self.column(self.id_position).to_pylist(), strict=True)
        return np.array([f"{number} (node {name!r})" for number, name in pairs], dtype=object)


def read_graphml_nodes(path: Path, target: str | None, options: ReadOptions) -> NodeTable:
    return node_table(GraphmlFile(path), path, target, options)


def node_table(file: NetworkFile, path: Path, target: str | None, options: ReadOptions) -> NodeTable:
    """The tables of a file. Attributes that no node has are dropped, except the `target`."""
    if options.sheet or options.header_row is not None:
        raise TableError(f"{path} holds a network, which has no sheets and no header row to choose.")
    if not file.nodes.ids:
        raise TableError(f"{path} has no nodes.")
    wanted = next((name for name in file.nodes.columns if fold(name) == fold(target or "")), None)
    cells = _as_table({"id": file.nodes.ids}, file.nodes, wanted)
    edge_cells = _as_table({"source": file.source, "target": file.target}, file.edges, None)
    names = cells.column_names
    return NodeTable(
        path,
        cells,
        # The rows are numbered as a spreadsheet will show the saved table.
        np.arange(2, len(cells) + 2),
        decimal=options.decimal,
        notes=_notes(file, wanted),
        edges=EdgeTable(
            path, edge_cells, np.arange(len(edge_cells)), decimal=options.decimal, is_directed=file.is_directed
        ),
        has_made_up_ids=file.has_made_up_ids or "SUID" in names or all(map(_MADE_UP_ID.fullmatch, file.nodes.ids)),
        captions=[names.index(name) for name in ("name", CAPTION) if name in names and name != wanted],
        drawing=_drawing(file),
    )


def bookkeeping(table: Table) -> list[int]:
    """The columns of a table of nodes that the program which wrote it keeps for itself.

    They must not be features. A node's colour, for one, often shows its class or an earlier guess at it.
    """
    names, own = set(table.names), set()
    if "SUID" in names:
        own |= _CYTOSCAPE | {name for name in names if name.startswith("__")}
    if isinstance(table, NodeTable):
        own |= table.drawing | {table.names[0], "name"}
        if has_predictions(names):
            own |= _OURS
        if names >= _REGRESSOR:
            own |= _REGRESSOR - {PREDICTED}
    return [at for at, name in enumerate(table.names) if name in own]


def _drawing(file: NetworkFile) -> set[str]:
    # Gephi declares this key even if no edge uses it. Without it, x or size alone may well be a measurement.
    if "edgelabel" in file.key_ids or file.nodes.columns.keys() >= _GEPHI:
        return _GEPHI | {"z", CAPTION}
    return {CAPTION, "url"} if file.nodes.has_captions else set()


def _notes(file: NetworkFile, target: str | None) -> list[str]:
    notes = []
    if file.n_groups:
        notes.append(f"Read the nodes inside {counted(file.n_groups, 'group')}. Each group is a node too.")
    default, count = file.nodes.defaults.get(target or "", ("", 0))
    if count and str(default).strip():
        notes.append(
            f"The file's default for {target}, {default!r}, is the value of {counted(count, 'node')}. "
            f"If it means no label, give it as {Option('unlabeled')}."
        )
    return notes


def _as_table(first: dict[str, list[str]], items: Items, kept: str | None) -> pa.Table:
    """The `first` columns and then the attributes. The former give way if an attribute has the same name."""
    columns = {name: as_cells([None if each == "" else each for each in own]) for name, own in items.columns.items()}
    columns = {name: cells for name, cells in columns.items() if cells.null_count < len(cells) or name == kept}
    taken, leading = set(map(fold, columns)), {}
    for name, values in first.items():
        while name in taken:
            name = f"node_{name}"
        leading[name] = pa.array(values, pa.string())
    return pa.table(leading | columns)
