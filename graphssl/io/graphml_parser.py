"""Parsing GraphML as its usual writers produce it, which is often not as the standard has it.

igraph's reader drops the nodes of nested graphs and the keys that are declared for "all". It also refuses two keys of
one name, which networkx writes for a mix of integers and floats. Cytoscape declares every key for nodes, even those
that it uses on edges.
"""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from graphssl.io.tables.compression import DAMAGED, is_compressed, open_file

CAPTION = "label"
_TRUTH_VALUES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def _integer(text: str) -> int | float:
    try:
        return int(text)
    except ValueError:
        return float(text)


# From the narrowest type to the widest. Any other type is read as text.
_PARSERS: dict[str, Callable[[str], Any]] = {
    "boolean": lambda text: _TRUTH_VALUES[text.strip().lower()],
    **dict.fromkeys(["byte", "short", "int", "integer", "long"], _integer),
    **dict.fromkeys(["float", "double"], float),
    "string": str,
}


@dataclass
class Items:
    """The nodes or the edges of a file.

    Attributes:
        ids: The id of each, or None.
        columns: The values of each attribute, with None where one is missing.
        defaults: For each attribute that has a default, that value and the number of items that took it.
        has_captions: Whether the attribute `CAPTION` holds the text that yEd draws.
    """

    ids: list[Any] = field(default_factory=list)
    columns: dict[str, list[Any]] = field(default_factory=dict)
    defaults: dict[str, tuple[Any, int]] = field(default_factory=dict)
    has_captions: bool = False


@dataclass
class GraphmlFile:
    """All nodes and edges of a file, including those of nested graphs. An edge's ends are ids of nodes."""

    nodes: Items
    edges: Items
    source: list[str]
    target: list[str]
    is_directed: bool
    attributes: dict[str, Any]
    key_ids: set[str]
    n_groups: int


@dataclass(frozen=True)
class _Key:
    id: str
    domain: str
    name: str
    type: str = "string"
    default: str | None = None
    is_graphics: bool = False

    @classmethod
    def of(cls, element: Element) -> "_Key":
        key_id, kind = element.get("id", ""), element.get("attr.type", "").lower()
        return cls(
            key_id,
            element.get("for", "all"),
            element.get("attr.name", key_id),
            kind if kind in _PARSERS else "string",
            element.findtext("{*}default"),
            any(name.endswith(("yfiles.type", "attr.uri")) for name in element.attrib),
        )

    def parse(self, text: str) -> Any:
        value = _PARSERS[self.type](text) if self.type == "string" or text.strip() else None
        return None if value != value else value


class _Texts:
    """The ids of one kind of element, and the text of their data by key and position."""

    def __init__(self, domain: str) -> None:
        self.domain = domain
        self.ids: list[Any] = []
        self.by_key: dict[str, dict[int, str]] = defaultdict(dict)
        self.captions: dict[int, str] = {}

    def add(self, element: Element) -> None:
        position = len(self.ids)
        self.ids.append(element.get("id"))
        for child in element:
            if not child.tag.endswith("data"):
                continue
            if not len(child):
                self.by_key[child.get("key", "")][position] = child.text or ""
            elif self.domain != "graph" and (caption := _caption(child)):
                self.captions.setdefault(position, caption)


def parse_graphml(path: Path) -> GraphmlFile:
    """Read a file, which may be compressed.

    Raises:
        ValueError: If it is not valid GraphML, or is not one graph of ordinary edges.
    """
    faults = (ElementTree.ParseError, LookupError, ValueError, *(DAMAGED if is_compressed(path) else ()))
    with open_file(path, "rb") as file:
        try:
            return _parse(file)
        except faults as error:
            raise ValueError(f"{path} is not valid GraphML for one network: {error}.") from None


def _parse(file: Any) -> GraphmlFile:
    nodes, edges, whole = _Texts("node"), _Texts("edge"), _Texts("graph")
    keys, directions, n_groups = [], set(), 0
    source, target = list[Any](), list[Any]()
    for _, element in ElementTree.iterparse(file):
        tag = element.tag.rpartition("}")[2]
        if tag == "edge":
            edges.add(element)
            source.append(element.get("source"))
            target.append(element.get("target"))
            directions.add(element.get("directed"))
            element.clear()
        elif tag == "node":
            nodes.add(element)
            n_groups += any(child.tag.endswith("graph") for child in element)
            element.clear()
        elif tag == "key":
            keys.append(_Key.of(element))
        elif tag == "hyperedge":
            raise ValueError("it has hyperedges. Replace each with a node that is linked to its members")
    # The last element to end is the root.
    if len(graphs := element.findall("{*}graph")) != 1:
        raise ValueError(f"it holds {len(graphs)} graphs")
    _check_ids(nodes.ids, source, target)
    whole.add(graphs[0])
    by_default = graphs[0].get("edgedefault") != "undirected"
    is_directed = any(by_default if given is None else given in ("true", "1") for given in directions or [None])
    used = {*nodes.by_key, *edges.by_key, *whole.by_key}
    attributes = {name: value for name, [value] in _items(whole, keys, used).columns.items()}
    return GraphmlFile(
        _items(nodes, keys, used),
        _items(edges, keys, used),
        source,
        target,
        is_directed,
        attributes,
        {key.id for key in keys},
        n_groups,
    )


def _check_ids(ids: list[Any], source: list[Any], target: list[Any]) -> None:
    seen = set()
    for position, node in enumerate(ids):
        if node is None or node in seen:
            raise ValueError(f"node {position + 1} has no id" if node is None else f"two nodes have the id {node!r}")
        seen.add(node)
    for name, ends, others in [("source", source, target), ("target", target, source)]:
        if None in ends:
            raise ValueError(f"an edge of the node {others[ends.index(None)]!r} has no {name}")


def _caption(graphics: Element) -> str | None:
    """The first text that yEd, or yEd Live, draws on a node or an edge."""
    for element in graphics.iter():
        if element.tag.endswith(("}NodeLabel", "}EdgeLabel", "}Label.Text", "}Label")) and (
            text := element.get("Text", element.text or "").strip()
        ):
            return text
    return None


def _items(texts: _Texts, keys: list[_Key], used: set[str]) -> Items:
    items, size = Items(texts.ids), len(texts.ids)
    by_name = defaultdict(list)
    for key in _keys_of(texts, keys, used):
        by_name[key.name].append(key)
    for name, named in by_name.items():
        n_without = size - len(set().union(*(texts.by_key.get(key.id, ()) for key in named)))
        default = next((_parsed(key, key.default, "the default") for key in named if key.default is not None), None)
        if default is not None:
            items.defaults[name] = default, n_without
        values = items.columns[name] = [default] * size
        for key in named:
            for position, text in texts.by_key.get(key.id, {}).items():
                values[position] = _parsed(key, text, texts.domain, texts.ids[position])
    if texts.captions and CAPTION not in items.columns:
        items.columns[CAPTION], items.has_captions = list(map(texts.captions.get, range(size))), True
    return items


def _keys_of(texts: _Texts, keys: list[_Key], used: set[str]) -> list[_Key]:
    """The keys that these elements use, and those that are declared for them and that nothing else uses."""
    declared: dict[str, list[_Key]] = {}
    for key in keys:
        declared.setdefault(key.id, []).append(key)
    for key_id in texts.by_key:
        declared.setdefault(key_id, [_Key(key_id, texts.domain, key_id)])
    found = []
    for key_id, choices in declared.items():
        own = [key for key in choices if key.domain in (texts.domain, "all")]
        # Cytoscape may declare one id twice, with the type that it has on nodes and the type that it has on edges.
        key = max(own or choices, key=lambda key: list(_PARSERS).index(key.type))
        is_idle = key.default is not None or (key_id not in used and key.domain != "all")
        if not key.is_graphics and (key_id in texts.by_key or (own and is_idle)):
            found.append(key)
    return found


def _parsed(key: _Key, text: str, owner: str, owner_id: str | None = None) -> Any:
    try:
        return key.parse(text)
    except (ValueError, KeyError):
        place = owner if owner_id is None else f"{owner} {owner_id!r}"
        raise ValueError(f"{key.name!r} is declared as {key.type}, but is {text[:40]!r} ({place})") from None
