"""Reading a file that has a row for each edge, with or without a header and comments."""

import re
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphssl._utils.notes import Option
from graphssl.encoding.cells import as_text
from graphssl.io.networks.edge_columns import EdgeColumns, interaction_columns
from graphssl.io.tables.delimited import read_cells, reading_text
from graphssl.io.tables.grid import Head, filled, header_of
from graphssl.io.tables.node_table import NodeTable
from graphssl.io.tables.reading import GRAPHML, PARQUET, finished, read_table, readable_format
from graphssl.io.tables.table import ReadOptions, Table, TableError, fold
from graphssl.io.tables.text_layout import SEPARATORS, evenest_separator, first_lines, layout_with, split_lines

COMMENT_MARKS = "#%"
# Enough to get past a licence in comments.
_FIRST_LINES = 300
# networkx ends a line with the edge's attributes, as in: 0 1 {'weight': 4}
_ATTRIBUTES = re.compile(r"([ \t,;|])\{(?:'.*)?\}(?=\s*$)")
_WEIGHT = re.compile(r"'weight': (?:np\.\w+\()?([^,})]+)")


@dataclass
class EdgeFile:
    """A table of edges.

    Attributes:
        table: The cells.
        ends: The positions of the two columns that hold the ids of each edge's ends.
        weight: The position of the column of weights, or None.
        is_directed: False if the file says that the order of the ends means nothing.
        is_graphml: Whether the edges are those of a GraphML file, which has no rows.
    """

    table: Table
    ends: list[int]
    weight: int | None
    is_directed: bool
    is_graphml: bool = False

    @classmethod
    def of_graphml(cls, nodes: NodeTable, columns: EdgeColumns) -> "EdgeFile":
        if columns.ends:
            raise TableError(f"The edges of {nodes.path} name their ends themselves, so drop {Option('edge_columns')}.")
        return cls(nodes.edges, [0, 1], columns.find_weight(nodes.edges, [0, 1], True), nodes.is_directed, True)

    def place(self, position: int) -> str:
        """An edge, as the start of a sentence."""
        table = self.table
        if not self.is_graphml:
            return f"Row {table.row_numbers[position]} of {table.path}"
        source, target = (table.column(at)[position].as_py() for at in self.ends)
        return f"The edge from {source!r} to {target!r} in {table.path}"


def read_edge_file(
    path: Path, options: ReadOptions, columns: EdgeColumns, comments: tuple[str, ...], taken_sheet: str | None = None
) -> EdgeFile:
    """Read a table of edges, in any format of a table.

    Args:
        path: The file.
        options: Its encoding and decimal mark.
        columns: What tells its columns apart.
        comments: How a line of comment starts.
        taken_sheet: The sheet of this workbook that holds the nodes, if any does.
    """
    suffix = readable_format(path)
    assert suffix != GRAPHML
    if suffix in PARQUET:
        table, has_header = read_table(path, None, options), True
    elif suffix == ".xlsx":
        table, has_header = _read_sheet(path, options, columns, taken_sheet)
    else:
        with reading_text(path, options.encoding) as encoding:
            table, has_header = _read_text(path, encoding, columns, comments)
        table = finished(_without_comments(table, comments), options)
    if not columns.ends and (found := interaction_columns(table.names)):
        table = _with_ends_from_names(table, *found)
    ends = columns.find_ends(table, has_header)
    return EdgeFile(table, ends, columns.find_weight(table, ends, has_header), not _says_undirected(table))


def _read_sheet(path: Path, options: ReadOptions, columns: EdgeColumns, taken: str | None) -> tuple[Table, bool]:
    """Read the first sheet whose header names the ends, or else the first that holds anything."""
    from graphssl.io.tables.xlsx_reader import sheet_heads  # openpyxl is slow to import.

    heads = sheet_heads(path)
    starts = {name: start for name, head in heads.items() if name != taken and (start := columns.first_row(head))}
    if not starts:
        raise TableError(f"{path} has no sheet of edges.")
    sheet = min(starts, key=lambda name: columns.named_header(heads[name]) is None)
    index, has_header = starts[sheet]
    table = read_table(path, None, replace(options, sheet=sheet, header_row=index + 1 if has_header else 0))
    if len(heads) > 1:
        table.notes.append(f"Read the edges from the sheet {sheet!r}.")
    return _select(table, table.row_numbers > index), has_header


def _read_text(path: Path, encoding: str, columns: EdgeColumns, comments: tuple[str, ...]) -> tuple[Table, bool]:
    typed, encoding = first_lines(path, encoding, _FIRST_LINES)
    clean = partial(_cleaned, comments)
    lines = list(map(clean, typed))
    heads = {mark: split_lines(lines, mark) for mark in SEPARATORS + " "}
    separator = evenest_separator({mark: heads[mark] for mark in SEPARATORS}) or " "
    head = heads[separator]
    if (start := columns.first_row(head)) is None:
        raise TableError(f"{path} has no edges.")
    index, has_header = start
    if has_header:
        layout, header = layout_with(path, lines, encoding, separator, index)
        return read_cells(path, layout, header, None, clean), True

    layout, _ = layout_with(path, lines[index:], encoding, separator, -1)
    # Only the slow reader takes a weight out of its braces.
    spaced = layout.spaced or any(map(_ATTRIBUTES.search, typed))
    layout = replace(layout, title=head[:index], spaced=spaced)
    width = max(map(len, head[index:]))
    # A row may end before a column without a name, as an edge without a weight does. Such columns go if they are empty.
    table = read_cells(path, layout, ["1", "2", *[""] * width][:width], None, clean)
    names = _header_in_comment(typed[:index], separator, len(table.names), columns)
    assert isinstance(table.cells, pa.Table)
    cells = table.cells.rename_columns(names or header_of([table.names], -1, None))
    notes = [f"Skipped the text above row {index + 1} of {path}."] if any(map(filled, head[:index])) else []
    return replace(table, cells=cells, notes=notes), names is not None


def _cleaned(comments: tuple[str, ...], line: str) -> str:
    """An empty line for a comment, so that the rows keep their numbers, and the weight for networkx's attributes."""
    if line.lstrip("\ufeff \t").startswith(comments):
        return "\n"
    if "{" not in line:
        return line
    return _ATTRIBUTES.sub(lambda found: found[1] + "".join(_WEIGHT.findall(found[0])[:1]), line)


def _header_in_comment(above: list[str], separator: str, width: int, columns: EdgeColumns) -> list[str] | None:
    """The names in a comment above the data, such as SNAP's `# FromNodeId  ToNodeId`."""
    lines = [line.strip().lstrip(COMMENT_MARKS).strip() for line in reversed(above)]
    rows: Head = [row for mark in (separator, "\t", ",", " ") for row in split_lines(lines, mark) if len(row) == width]
    index = columns.named_header(rows)
    return None if index is None else list(rows[index])


def _without_comments(table: Table, comments: tuple[str, ...]) -> Table:
    """Drop the comments that the fast reader took for rows."""
    first = as_text(table.column(0)).fill_null("")
    return _select(table, ~np.any([np.asarray(pc.starts_with(first, start)) for start in comments], axis=0))


def _select(table: Table, rows: np.ndarray) -> Table:
    assert isinstance(table.cells, pa.Table)
    return table if rows.all() else replace(table, cells=table.cells.filter(rows), row_numbers=table.row_numbers[rows])


def _with_ends_from_names(table: Table, name: int, interaction: int) -> Table:
    """Add the ends that Cytoscape's table has only in each edge's name. A table with other names is left as it is."""
    names, words = (as_text(table.column(at)).fill_null("").to_pylist() for at in (name, interaction))
    sources, found, targets = zip(*map(str.partition, names, map(" ({}) ".format, words)), strict=True)
    if not any(found) or table.matches("source"):
        return table
    columns = [pa.array(sources), pa.array(targets), *map(table.column, range(len(table.names)))]
    return replace(table, cells=pa.table(columns, ["source", "target", *table.names]))


def _says_undirected(table: Table) -> bool:
    """Whether every edge is undirected, by the column Type that Gephi writes."""
    columns = (as_text(table.column(at)).unique().drop_null().to_pylist() for at in table.matches("Type"))
    return any(set(map(fold, cells)) == {"undirected"} for cells in columns)
