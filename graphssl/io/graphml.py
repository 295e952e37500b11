"""Reading and writing GraphML without losing precision or attribute types."""

import math
import os
import re
import sys
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import repeat
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape, quoteattr

import igraph
import numpy as np
import pandas as pd

from graphssl._utils.atomic import replacing
from graphssl.graph import Graph
from graphssl.graph.formats import graphml_defaults
from graphssl.io.graphml_parser import GraphmlFile

# Gephi shows this attribute as the caption, so a table's column must not have its name.
CAPTIONS = ("label",)
_PLACES = {"edge": "Edge {}", "node": "Row {}", "graph": "The graph"}
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_graphml(graph: Any, path: str | os.PathLike[str]) -> None:
    """Write a graph with all its attributes to a GraphML file.

    Floats keep their full precision, each attribute gets one GraphML type, and missing values are left out.
    An attribute of mixed types is `double` if all its values fit one, and else `string`. A subnormal float, which
    igraph cannot read, becomes the smallest normal one.
    networkx's `node_default` and `edge_default` become the defaults of their keys.

    Args:
        graph: An igraph graph, a networkx graph, a `Graph` or a sparse matrix. The vertex attribute `name` holds the
            rows' ids.
        path: The file to write. If writing fails, an existing file is left as it was.

    Raises:
        ValueError: If some text holds a control character that XML forbids.

    Examples:
        >>> import pathlib, tempfile
        >>> import graphssl
        >>> graph = graphssl.build_graph([[0], [1], [5], [6]], n_neighbors=1)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "graph.graphml")
        ...     graphssl.write_graphml(graph, path)
        ...     path.read_text().count("<edge ")
        2
    """
    graph = _as_igraph(graph)
    keys: dict[str, str] = {}
    columns: dict[str, list[Iterator[str]]] = {domain: [] for domain in _PLACES}
    for domain, name, values, default in _attributes(graph):
        check_text([name, default], "name or default", lambda _: "An attribute")
        key = re.sub(r"[^\w.-]", "_", name) or domain
        while key in keys:
            key = f"{domain}_{key}"
        keys[key], column = _as_xml(key, domain, name, values, default)
        columns[domain].append(column)
    data = {domain: zip(*own, repeat(""), strict=False) for domain, own in columns.items()}
    with replacing(path) as temporary, temporary.open("w", encoding="utf-8", newline="\n") as file:
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n')
        file.write('<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
        file.writelines(keys.values())
        direction = "directed" if graph.is_directed() else "undirected"
        file.write(f'<graph edgedefault="{direction}">{"".join(next(data["graph"]))}\n')
        file.writelines(
            f'<node id="n{row}">{"".join(values)}</node>\n'
            for row, values in zip(range(graph.vcount()), data["node"], strict=False)
        )
        file.writelines(
            f'<edge source="n{source}" target="n{target}">{"".join(values)}</edge>\n'
            for (source, target), values in zip(graph.get_edgelist(), data["edge"], strict=False)
        )
        file.write("</graph>\n</graphml>\n")


def add_columns(graph: igraph.Graph, columns: Iterable[tuple[str, list[Any]]], reserved: Collection[str] = ()) -> None:
    """Add a table's columns, as pairs of a name and the values, to the vertices of a graph that is to be written.

    A column is left out if the graph has it already. If its name is taken or `reserved`, it gets the ending `_input`.
    The columns are an extra, so a character that XML forbids is replaced, with a warning, and is no error.
    """
    held = {name: graph.vs[name] for name in graph.vertex_attributes()}
    for title, values in columns:
        if values == held.get(title) or (title in ("id", "name") and list(map(str, values)) == held.get("name")):
            continue
        name = _FORBIDDEN.sub("\ufffd", title)
        while name in held or name.lower() in reserved:
            name += "_input"
        held[name] = [_FORBIDDEN.sub("\ufffd", value) if isinstance(value, str) else value for value in values]
        if held[name] != values:
            warnings.warn(f"GraphML cannot hold the control characters in {title!r}, so they are U+FFFD.", stacklevel=2)
        graph.vs[name] = held[name]


def check_text(values: Sequence[Any], name: str, place: Callable[[int], str]) -> None:
    """Refuse text that XML cannot hold. `place` turns a value's position into words for the message."""
    for position, value in enumerate(values):
        if isinstance(value, str) and (found := _FORBIDDEN.search(value)):
            raise ValueError(
                f"{place(position)} has {value[:40]!r} as its {name}. The character "
                f"U+{ord(found[0]):04X} cannot be stored in XML, so remove it first."
            )


def _as_igraph(graph: Any) -> igraph.Graph:
    if isinstance(graph, igraph.Graph):
        return graph
    if not hasattr(graph, "nodes"):
        return Graph.from_any(graph).to_igraph()
    # Graph would drop the attributes of a networkx graph's nodes.
    named = any("name" in attributes for attributes in graph.nodes.values())
    return igraph.Graph.from_networkx(graph, vertex_attr_hashable="node" if named else "name")


def _attributes(graph: igraph.Graph) -> Iterator[tuple[str, str, list[Any], Any]]:
    """Each attribute's domain, name, values and default."""
    own = {name: graph[name] for name in graph.attributes()}
    defaults = graphml_defaults(own)
    # Edges come first, so that the id `weight`, which Gephi looks for, is theirs.
    for domain, items in ("edge", graph.es), ("node", graph.vs):
        usual, names = own.pop(f"{domain}_default") if domain in defaults else {}, items.attributes()
        for name in dict.fromkeys([*names, *usual]):
            yield domain, name, items[name] if name in names else [None] * len(items), usual.get(name)
    yield from (("graph", name, [value], None) for name, value in own.items())


def _as_xml(key: str, domain: str, name: str, values: list[Any], default: Any) -> tuple[str, Iterator[str]]:
    """An attribute's declaration, and the element that holds each value."""
    kind, values = _typed(values if default is None else [*values, default])
    default = None if default is None else values.pop()
    if kind == "string":
        check_text(values, name, _PLACES[domain].format)
    text, start = _FORMATS[kind], f'<data key="{key}">'
    end = "/>" if default is None or default != default else f"><default>{text(default)}</default></key>"
    declaration = f'<key id="{key}" for="{domain}" attr.name={quoteattr(name)} attr.type="{kind}"{end}\n'
    return declaration, ("" if value is None or value != value else f"{start}{text(value)}</data>" for value in values)


def _typed(values: list[Any]) -> tuple[str, list[Any]]:
    """The one GraphML type that holds all these values, and the values in it."""
    if set(map(type, values)) <= {float}:
        return "double", values
    values = [None if pd.isna(value) is True else value for value in values]
    values = [value.item() if isinstance(value, np.number | np.bool_) else value for value in values]
    present = [value for value in values if value is not None]
    kinds = set(map(type, present))
    largest = max((abs(value) for value in present if type(value) is int), default=0)
    if kinds == {bool}:
        return "boolean", values
    if kinds == {int} and largest < 2**63:
        return "long", values
    if kinds and kinds <= {int, float} and largest <= 2**53:
        return "double", values
    return "string", [None if value is None else str(value) for value in values]


def _double(value: float) -> str:
    if sys.float_info.min <= abs(value) < math.inf or value == 0:
        return repr(value)
    if math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    # igraph cannot read subnormal numbers. Rounding away from zero keeps a weight positive.
    return repr(math.copysign(sys.float_info.min, value))


_FORMATS: dict[str, Callable[[Any], str]] = {
    "double": _double,
    "long": str,
    "boolean": lambda value: str(value).lower(),
    # A parser would turn a bare carriage return into a line feed.
    "string": lambda value: escape(value, {"\r": "&#13;"}),
}


def read_graphml(path: str | os.PathLike[str]) -> igraph.Graph:
    """Read a GraphML file as an igraph graph. Every attribute keeps its type, and missing values become None.

    The vertex attribute `name` holds the rows' ids. If the file has no such attribute, the nodes' own ids become the
    names, unless they merely count the nodes (`n0`, `n1`, ...).

    The nodes of nested graphs, such as yEd's groups, are all read. Of yEd's graphics only the captions are kept, as the
    attribute `label`. The graph is directed if any edge is. A key's default fills in for missing values, and two keys
    of one name give one attribute.

    Args:
        path: The file to read. It may be compressed as `.gz`, `.bz2` or `.xz`.

    Raises:
        ValueError: If the file is not valid GraphML, or if it holds hyperedges or several graphs.

    Examples:
        >>> import pathlib, tempfile
        >>> import networkx
        >>> import graphssl
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "friends.graphml")
        ...     networkx.write_graphml(networkx.Graph([("Ann", "Bo", {"years": 3})]), path)
        ...     graph = graphssl.read_graphml(path)
        >>> graph.vs["name"], graph.es["years"]
        (['Ann', 'Bo'], [3])
    """
    file = GraphmlFile(Path(path))
    # An edge may be the only mention of a node.
    ids = list(dict.fromkeys([*file.nodes.ids, *file.source, *file.target]))
    position = {node: at for at, node in enumerate(ids)}
    ends = zip(map(position.get, file.source), map(position.get, file.target), strict=True)
    graph = igraph.Graph(len(ids), ends, directed=file.is_directed, graph_attrs=file.attributes)
    for name, values in file.nodes.columns.items():
        graph.vs[name] = values + [None] * (len(ids) - len(values))
    for name, values in file.edges.columns.items():
        graph.es[name] = values
    if "id" not in file.edges.columns and any(file.edges.ids):
        graph.es["id"] = file.edges.ids
    if "name" not in file.nodes.columns and ids != [f"n{row}" for row in range(len(ids))]:
        graph.vs["name"] = ids
    return graph
