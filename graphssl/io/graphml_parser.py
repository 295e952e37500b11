"""Parsing GraphML as its usual writers produce it, which is often not as the standard has it.

igraph's reader drops the nodes of nested graphs and the keys that are declared for "all". It also refuses two keys of
one name, which networkx writes for a mix of integers and floats. Cytoscape declares every key for nodes, even those
that it uses on edges.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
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


class _Key:
    """The declaration of an attribute."""

    def __init__(self, element: Element) -> None:
        self.id, self.domain = element.get("id", ""), element.get("for", "all")
        self.name, self.default = element.get("attr.name", self.id), element.findtext("{*}default")
        kind = element.get("attr.type", "").lower()
        self.type = kind if kind in _PARSERS else "string"
        self.is_graphics = any(name.endswith(("yfiles.type", "attr.uri")) for name in element.attrib)

    def parse(self, text: str, owner: str, owner_id: str | None = None) -> Any:
        try:
            value = _PARSERS[self.type](text) if self.type == "string" or text.strip() else None
        except (ValueError, KeyError):
            place = owner if owner_id is None else f"{owner} {owner_id!r}"
            raise ValueError(f"{self.name!r} is declared as {self.type}, but is {text[:40]!r} ({place})") from None
        return None if value != value else value


class Items:
    """The nodes or the edges of a file. Their data is kept as text until all keys are known.

    Attributes:
        ids: The id of each, or None.
        texts: Their data, by key and position.
        columns: The values of each attribute, with None where one is missing.
        defaults: For each attribute that has a default, that value and the number of items that took it.
        has_captions: Whether the attribute `CAPTION` holds the text that yEd draws.
    """

    def __init__(self, domain: str) -> None:
        self.domain, self.has_captions = domain, False
        self.ids: list[Any] = []
        self.texts: dict[str, dict[int, str]] = defaultdict(dict)
        self.columns: dict[str, list[Any]] = {}
        self.defaults: dict[str, tuple[Any, int]] = {}
        self._captions: dict[int, str] = {}

    def add(self, element: Element) -> None:
        position = len(self.ids)
        self.ids.append(element.get("id"))
        for child in element:
            if not child.tag.endswith("data"):
                continue
            if not len(child):
                self.texts[child.get("key", "")][position] = child.text or ""
            elif self.domain != "graph" and (caption := _caption(child)):
                self._captions.setdefault(position, caption)

    def make_columns(self, keys: dict[str, list[_Key]], used: set[str]) -> None:
        """Parse the texts, and free them. `keys` are by id, and `used` has the ids that any element uses."""
        size, by_name = len(self.ids), defaultdict(list)
        for key in self._own(keys, used):
            by_name[key.name].append(key)
        for name, named in by_name.items():
            default = next((key.parse(key.default, "the default") for key in named if key.default is not None), None)
            if default is not None:
                self.defaults[name] = default, size - len(set().union(*(self.texts[key.id] for key in named)))
            values = self.columns[name] = [default] * size
            for key in named:
                for position, text in self.texts.pop(key.id, {}).items():
                    values[position] = key.parse(text, self.domain, self.ids[position])
        if self._captions and CAPTION not in self.columns:
            self.columns[CAPTION], self.has_captions = list(map(self._captions.get, range(size))), True

    def _own(self, keys: dict[str, list[_Key]], used: set[str]) -> Iterator[_Key]:
        """The keys that these elements use, and those that are declared for them and that nothing else uses."""
        for key_id in dict.fromkeys([*keys, *self.texts]):
            choices = keys.get(key_id) or [_Key(Element("key", id=key_id))]
            own = [key for key in choices if key.domain in (self.domain, "all")]
            # Cytoscape may declare one id twice, with the type that it has on nodes and the type that it has on edges.
            key = max(own or choices, key=lambda key: list(_PARSERS).index(key.type))
            is_idle = key.default is not None or (key_id not in used and key.domain != "all")
            if not key.is_graphics and (key_id in self.texts or (own and is_idle)):
                yield key


class NetworkFile:
    """The nodes and edges of a file.

    Attributes:
        source: The id of each edge's first node.
        target: The id of its second node.
        is_directed: Whether any edge is directed.
        attributes: The attributes of the whole graph.
        key_ids: The ids of the keys that are declared.
        n_groups: The number of nodes that hold a graph.
        has_made_up_ids: Whether the format makes its writers number the nodes, whatever their names are.
    """

    def __init__(self) -> None:
        self.nodes, self.edges, self.n_groups = Items("node"), Items("edge"), 0
        self.source, self.target = list[Any](), list[Any]()
        self.attributes, self.key_ids = dict[str, Any](), set[str]()
        self.is_directed = self.has_made_up_ids = False


class GraphmlFile(NetworkFile):
    """All nodes and edges of a GraphML file, including those of nested graphs. The file may be compressed.

    Raises:
        ValueError: If it is not valid GraphML, or is not one graph of ordinary edges.
    """

    def __init__(self, path: Path) -> None:
        super().__init__()
        faults = (ElementTree.ParseError, LookupError, ValueError, *(DAMAGED if is_compressed(path) else ()))
        with open_file(path, "rb") as file:
            try:
                self._parse(file)
            except faults as error:
                raise ValueError(f"{path} is not valid GraphML for one network: {error}.") from None

    def _parse(self, file: Any) -> None:
        keys, directions, whole = dict[str, list[_Key]](), set(), Items("graph")
        for _, element in ElementTree.iterparse(file):
            tag = element.tag.rpartition("}")[2]
            if tag == "edge":
                self.edges.add(element)
                self.source.append(element.get("source"))
                self.target.append(element.get("target"))
                directions.add(element.get("directed"))
                element.clear()
            elif tag == "node":
                self.nodes.add(element)
                self.n_groups += any(child.tag.endswith("graph") for child in element)
                element.clear()
            elif tag == "key":
                keys.setdefault(element.get("id", ""), []).append(_Key(element))
            elif tag == "hyperedge":
                raise ValueError("it has hyperedges. Replace each with a node that is linked to its members")
        # The last element to end is the root.
        if len(graphs := element.findall("{*}graph")) != 1:
            raise ValueError(f"it holds {len(graphs)} graphs")
        _check_ids(self.nodes.ids, self.source, self.target)
        whole.add(graphs[0])
        used = {*self.nodes.texts, *self.edges.texts, *whole.texts}
        for items in (whole, self.nodes, self.edges):
            items.make_columns(keys, used)
        self.attributes = {name: value for name, [value] in whole.columns.items()}
        self.key_ids = set(keys)
        by_default = graphs[0].get("edgedefault") != "undirected"
        self.is_directed = any(by_default if one is None else one in ("true", "1") for one in directions or [None])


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
