"""What the report and the comparison page share: the frame, the style, and the map of the rows."""

import re
from dataclasses import dataclass
from typing import Any, NamedTuple

import jinja2
import numpy as np
from markupsafe import Markup, escape

from graphssl.graph import Graph
from graphssl.io.tables.shown_rows import clipped
from graphssl.plots.layout import MOST_EDGES
from graphssl.plots.names import short_names

# Words in the Hebrew, Arabic, Syriac, Thaana and N'Ko scripts.
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff]+(?: +[\u0590-\u08ff]+)*")


class Dot(NamedTuple):
    """A row on a map. Its `kind` is the name of its style, and `hint` is shown when it is pointed at."""

    color: str
    kind: str = ""
    hint: str = ""


@dataclass(frozen=True)
class RowMap:
    """Rows with their places in the unit square, and the ends of some of the edges between them."""

    dots: list[tuple[float, float, Dot]]
    edges: np.ndarray

    @classmethod
    def of(cls, graph: Graph, rows: np.ndarray, points: np.ndarray, dots: list[Dot]) -> "RowMap":
        among = graph.subgraph(rows)
        drawn = np.random.default_rng(0).permutation(np.flatnonzero(among.weight))[:MOST_EDGES]
        placed = [(x, y, dot) for (x, y), dot in zip(points, dots, strict=True)]
        placed.sort(key=lambda entry: entry[2].kind == "given")
        return cls(placed, np.hstack([points[among.source[drawn]], points[among.target[drawn]]]))

    @property
    def kinds(self) -> set[str]:
        return {dot.kind for _, _, dot in self.dots}


def render(package: str, template: str, **values: Any) -> str:
    """Fill in one of a package's templates, which may use those of this package. Every value is escaped."""
    loader = jinja2.ChoiceLoader([jinja2.PackageLoader(package), jinja2.PackageLoader("graphssl.plots")])
    pages = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    pages.filters.update(number="{:,.0f}".format, percent=percent)
    pages.filters.update(clipped=clipped, sentence=_sentence, short_names=short_names)
    return pages.get_template(template).render(values)


def percent(share: float) -> str:
    """A share in whole per cent, which is 0% or 100% only if it is exactly so."""
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def _sentence(text: str) -> Markup:
    """A message, with its `code` marked, and right-to-left names kept from reordering the numbers beside them."""
    isolated = _RIGHT_TO_LEFT.sub(r"<bdi>\g<0></bdi>", str(escape(clipped(text, 1000))))
    return Markup(re.sub("`([a-z_-]+)`", r"<code>\1</code>", isolated))
