"""A GML file as a table of nodes and a table of edges."""

import json
import re
import tempfile
import warnings
from collections import defaultdict
from itertools import count
from pathlib import Path
from typing import Any

import igraph
from networkx.readwrite.gml import escape, unescape

from graphssl.io.graphml_parser import CAPTION, NetworkFile
from graphssl.io.tables.node_table import NodeTable, node_table
from graphssl.io.tables.records import text_lines
from graphssl.io.tables.table import ReadOptions, TableError

_VALUE = r'"[^"\n]*"|[^\s"\[\]][^\n"\[\]]*'
# networkx writes a list as one key on several lines, of which igraph would keep the last.
_LIST = re.compile(rf"^(?P<key>[ \t]+\w+ )(?:{_VALUE})\n(?:(?P=key)(?:{_VALUE})\n)+", re.MULTILINE)
_LIST_START = "_networkx_list_start"
# Gephi writes ids as its user gave them, and igraph takes only whole numbers.
_NODE = re.compile(rf"^\s*node\s*\[\n\s*id ({_VALUE})$", re.MULTILINE)
_EDGE = re.compile(rf"^\s*edge\s*\[\n(?:\s*id .*\n)?\s*source ({_VALUE})\n\s*target ({_VALUE})$", re.MULTILINE)


def read_gml(path: Path, target: str | None, options: ReadOptions) -> NodeTable:
    text = _LIST.sub(_as_one_value, "".join(text_lines(path, options.encoding, are_records=False)))
    numbers: dict[str, int] = defaultdict(count().__next__)
    if not all(re.fullmatch(r"-?\d+\s*", each) for each in _NODE.findall(text)):
        text = _NODE.sub(lambda node: f"node [ id {numbers[_bare(node[1])]}", text)
        text = _EDGE.sub(lambda edge: f"edge [ source {numbers[_bare(edge[1])]} target {numbers[_bare(edge[2])]}", text)
    graph = _parsed(text, path)
    file = NetworkFile()
    for items, own in ((file.nodes, graph.vs), (file.edges, graph.es)):
        items.columns = {name: _values(own[name]) for name in own.attributes()}
    ids = file.nodes.columns.pop("id", [None] * graph.vcount())
    if None in ids:
        raise TableError(f"Node {ids.index(None) + 1} of {path} has no id.")
    names = dict(enumerate(map(unescape, numbers)))
    file.nodes.ids = [names.get(each, str(each)) for each in ids]
    file.source, file.target = ([file.nodes.ids[ends[side]] for ends in graph.get_edgelist()] for side in (0, 1))
    file.is_directed, file.has_made_up_ids = graph.is_directed(), not numbers
    file.nodes.has_captions = CAPTION in file.nodes.columns
    return node_table(file, path, target, options)


def _parsed(text: str, path: Path) -> igraph.Graph:
    # igraph reads only real files. It warns of the drawing's attributes, and of escapes, which `_values` reads.
    with tempfile.TemporaryFile() as file, warnings.catch_warnings(action="ignore"):
        file.write(text.encode())
        file.seek(0)
        try:
            return igraph.Graph.Read_GML(file)
        except igraph.InternalError as error:
            cause = re.sub(r"^Error at \S+ | -- .*", "", str(error))
            raise TableError(f"{path} is not valid GML: {cause}") from None


def _bare(value: str) -> str:
    return value.strip().strip('"')


def _as_one_value(lines: re.Match[str]) -> str:
    values = [line.removeprefix(lines["key"]) for line in lines[0].splitlines() if _LIST_START not in line]
    entries = (json.dumps(unescape(_bare(each)), ensure_ascii=False) if '"' in each else each for each in values)
    return '{}"{}"{}'.format(lines["key"], escape(f"[{', '.join(entries)}]"), "\n" * lines[0].count("\n"))


def _values(values: list[Any]) -> list[Any]:
    """igraph gives every number as a float, and NaN or empty text where an attribute is missing."""
    if all(isinstance(value, str) for value in values):
        return [unescape(value).encode(errors="replace").decode() or None for value in values]
    are_whole = all(value != value or value.is_integer() for value in values)
    return [None if value != value else int(value) if are_whole else value for value in values]
