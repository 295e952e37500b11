"""A file with a row for each edge as a table. The ids of the nodes show whether it has a header."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from graphssl._utils.notes import Option
from graphssl.encoding.cells import as_text
from graphssl.graph.edge_columns import named_ends
from graphssl.io.networks.node_ids import NodeIds
from graphssl.io.tables.delimited import read_cells, reading_text
from graphssl.io.tables.formats import DELIMITED, FORMATS, SQLITE, readable_format
from graphssl.io.tables.grid import Head, filled, find_header, header_of
from graphssl.io.tables.reading import finished, read_table
from graphssl.io.tables.sqlite import table_columns
from graphssl.io.tables.table import ReadOptions, SheetLayout, Table, TableError, fold
from graphssl.io.tables.text_layout import SEPARATORS, evenest_separator, first_lines, layout_with, split_lines

NUMBER = re.compile(r"\s*[+-]?\d*[.,]?\d+([eE][+-]?\d+)?\s*")
_COMMENT_MARKS = "#%"
# Enough to get past a licence in comments.
_FIRST_LINES = 300
# networkx ends a line with the edge's attributes, as in: 0 1 {'weight': 4}
_ATTRIBUTES = re.compile(r"([ \t,;|])\{(?:'.*)?\}(?=\s*$)")
_WEIGHT = re.compile(r"'weight': (?:np\.\w+\()?([^,})]+)")


class EdgeFile:
    """A file of edges between the nodes with these `ids`. `ends` are the columns that the user has named, if any."""

    def __init__(self, path: Path, ids: NodeIds, ends: Sequence[str]) -> None:
        self.path, self.ids, self.ends = path, ids, ends
        # Where the nodes are hashtags, a comment needs a space after its mark.
        self.comments = tuple(f"{mark} " if ids.any_starts_with(mark) else mark for mark in _COMMENT_MARKS)

    def read(self, options: ReadOptions) -> Table:
        """The table of edges. Without a header, its columns are numbered from 1."""
        suffix = readable_format(self.path)
        if suffix == ".xlsx":
            table = self._read_sheet(options)
        elif suffix in SQLITE:
            table = read_table(self.path, None, replace(options, sheet=self._table_of_edges()))
        elif suffix in FORMATS and suffix not in DELIMITED:
            table = read_table(self.path, None, options)
        else:
            with reading_text(self.path, options.encoding) as encoding:
                table = self._read_text(encoding)
            # The fast reader takes comments for rows.
            first = as_text(table.column(0)).fill_null("")
            is_comment = np.any([np.asarray(pc.starts_with(first, start)) for start in self.comments], axis=0)
            table = finished(_select(table, ~is_comment), options)
        return table if self.ends else _with_cytoscape_ends(table)

    def _read_sheet(self, options: ReadOptions) -> Table:
        """Read the first sheet whose header names the ends, or else the first that holds anything but the nodes."""
        from graphssl.io.tables.xlsx_reader import sheet_heads  # openpyxl is slow to import.

        heads, nodes = sheet_heads(self.path), self.ids.table
        taken = nodes.layout.sheet if nodes.is_at(self.path) and isinstance(nodes.layout, SheetLayout) else None
        starts = {name: start for name, head in heads.items() if name != taken and (start := self._first_row(head))}
        if not starts:
            raise TableError(f"{self.path} has no sheet of edges.")
        sheet = min(starts, key=lambda name: self._named_header(heads[name]) is None)
        index, has_header = starts[sheet]
        table = read_table(self.path, None, replace(options, sheet=sheet, header_row=index + 1 if has_header else 0))
        if len(heads) > 1:
            table.notes.append(f"Read the edges from the sheet {sheet!r}.")
        return _select(table, table.row_numbers > index)

    def _table_of_edges(self) -> str:
        """The first table of a database whose columns name the ends, or else its only one besides the nodes'."""
        nodes = self.ids.table
        tables = table_columns(self.path).items()
        others = {name: columns for name, columns in tables if not (nodes.is_at(self.path) and columns == nodes.names)}
        named = [name for name, columns in others.items() if self._named_header([columns]) is not None]
        if not named and len(others) != 1:
            raise TableError(
                f"Cannot tell which table of {self.path} holds the edges. Name the columns of their ends with "
                f"{Option('edge_columns')}."
            )
        return next(iter(named or others))

    def _read_text(self, encoding: str) -> Table:
        path = self.path
        typed, encoding = first_lines(path, encoding, _FIRST_LINES)
        lines = list(map(self._cleaned, typed))
        separator = evenest_separator({mark: split_lines(lines, mark) for mark in SEPARATORS}) or " "
        head = split_lines(lines, separator)
        if (start := self._first_row(head)) is None:
            raise TableError(f"{path} has no edges.")
        index, has_header = start
        if has_header:
            layout, header = layout_with(path, lines, encoding, separator, index)
            return read_cells(path, layout, header, None, self._cleaned)

        layout, _ = layout_with(path, lines[index:], encoding, separator, -1)
        # Only the slow reader takes a weight out of its braces.
        spaced = layout.spaced or any(map(_ATTRIBUTES.search, typed))
        layout = replace(layout, title=head[:index], spaced=spaced)
        width = max(map(len, head[index:]))
        # A row may end before a column without a name, as an edge without a weight does. Such columns go if empty.
        table = read_cells(path, layout, ["1", "2", *[""] * width][:width], None, self._cleaned)
        names = self._header_in_comment(typed[:index], separator, len(table.names))
        assert isinstance(table.cells, pa.Table)
        cells = table.cells.rename_columns(names or header_of([table.names], -1, None))
        notes = [f"Skipped the text above row {index + 1} of {path}."] if any(map(filled, head[:index])) else []
        return replace(table, cells=cells, notes=notes)

    def _cleaned(self, line: str) -> str:
        """An empty line for a comment, so that the rows keep their numbers, and the weight for networkx's braces."""
        if line.lstrip("\ufeff \t").startswith(self.comments):
            return "\n"
        if "{" not in line:
            return line
        return _ATTRIBUTES.sub(lambda found: found[1] + "".join(_WEIGHT.findall(found[0])[:1]), line)

    def _first_row(self, head: Head) -> tuple[int, bool] | None:
        """The index of the table's first row, and whether it is a header. None if there is no row."""
        if (index := self._named_header(head)) is not None:
            return index, True
        if (widest := find_header(head, None, None)) is None:
            return None
        # The first edges may be narrower than most, for lack of a weight.
        index = next((at for at in range(widest) if self._is_edge(head[at])), widest)
        # pandas writes a header that starts with an empty cell, and it may go on with 0 and 1.
        if not (head[index][0].strip() and self._is_data(head[index])):
            return index, True
        # R writes a header that is one cell short.
        above = head[index - 1] if index else []
        is_short_header = filled(above) == len(above) == len(head[index]) - 1 > 1 and not self._is_data(above)
        return index - is_short_header, is_short_header

    def _header_in_comment(self, above: list[str], separator: str, width: int) -> list[str] | None:
        """The names in a comment above the data, such as SNAP's `# FromNodeId  ToNodeId`."""
        lines = [line.strip().lstrip(_COMMENT_MARKS).strip() for line in reversed(above)]
        rows = [row for mark in (separator, "\t", ",", " ") for row in split_lines(lines, mark) if len(row) == width]
        index = self._named_header(rows)
        return None if index is None else rows[index]

    def _named_header(self, head: Head) -> int | None:
        """The index of the first row that names the columns of the ends, or None."""
        for index, row in enumerate(head):
            if all(map(str.isdecimal, self.ends)):
                names = [row[at] for at in named_ends(row)]
            else:
                names = list(self.ends) if set(map(fold, self.ends)) <= set(map(fold, row)) else []
            if any(name not in self.ids for name in names) or _interaction_columns(row):
                return index
            if self._is_edge(row):
                break
        return None

    def _is_edge(self, row: Sequence[str]) -> bool:
        return sum(cell in self.ids for cell in row) > 1

    def _is_data(self, row: Sequence[str]) -> bool:
        return any(cell in self.ids or NUMBER.fullmatch(cell) for cell in row)


def _select(table: Table, rows: np.ndarray) -> Table:
    assert isinstance(table.cells, pa.Table)
    return table if rows.all() else replace(table, cells=table.cells.filter(rows), row_numbers=table.row_numbers[rows])


def _interaction_columns(names: Sequence[str]) -> list[int]:
    """In Cytoscape's table of edges, the column of names such as "A (binds) B" and that of the word in brackets."""
    for pair in [("shared name", "shared interaction"), ("name", "interaction")]:
        if set(pair) <= set(names):
            return list(map(names.index, pair))
    return []


def _with_cytoscape_ends(table: Table) -> Table:
    """Add the ends that Cytoscape's table has only in each edge's name. Any other table is left as it is."""
    if not (positions := _interaction_columns(table.names)) or table.matches("source"):
        return table
    names, words = (as_text(table.column(at)).fill_null("").to_pylist() for at in positions)
    sources, found, targets = zip(*map(str.partition, names, map(" ({}) ".format, words)), strict=True)
    columns = [pa.array(sources), pa.array(targets), *map(table.column, range(len(table.names)))]
    return replace(table, cells=pa.table(columns, ["source", "target", *table.names])) if any(found) else table
