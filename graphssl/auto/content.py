"""Views of the vectors of text and images, alone and joined with a table's other columns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from graphssl.data.view import View
from graphssl.encoding.codings import Kind
from graphssl.encoding.encoded import Block
from graphssl.linalg.maps import ColumnWeights
from graphssl.linalg.pca import direction_map
from graphssl.neighbors import unit_rows

# A few hundred classes need about this many components to stay apart.
_COMPONENTS = 320
# The first component is what all the rows share, such as their subject and style. In full it blurs the classes, and
# without it a class that has most of the rows would fall apart.
_IN_COMMON = 0.7


@dataclass(frozen=True)
class Columns:
    """The step that keeps some of the features."""

    positions: np.ndarray | slice

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return np.ascontiguousarray(rows[:, self.positions])


@dataclass(frozen=True)
class _SideBySide:
    """Several views next to each other, each centred and scaled to the same total variance."""

    views: Sequence[View]
    scalers: Sequence[ColumnWeights]

    @classmethod
    def of(cls, views: Sequence[View], rows: np.ndarray) -> "_SideBySide":
        seen = [view(rows) for view in views]
        factors = [np.full(part.shape[1], 1 / (np.sqrt(part.var(axis=0).sum()) or 1)) for part in seen]
        return cls(
            views, [ColumnWeights(factor, part.mean(axis=0)) for factor, part in zip(factors, seen, strict=True)]
        )

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        return np.hstack([scaler(view.apply(rows)) for view, scaler in zip(self.views, self.scalers, strict=True)])


def content_views(
    blocks: Sequence[Block], rows: np.ndarray, table: View | None, seed: int
) -> Iterator[tuple[str, View]]:
    """Yield views with their keys in the table of candidates. `table` is the main view of the other columns, if any.

    Each column of text or images has a view under "text" or "image", and if it has several vectors, one under the
    kind of each: "words" and "sentence". With more than one column, "joined" has them all.
    """
    wholes = [] if table is None else [table]
    for source in dict.fromkeys(block.source for block in blocks):
        own = [block for block in blocks if block.source == source]
        whole = _direction(source, own, rows, seed)
        wholes.append(whole)
        yield "image" if own[0].kind is Kind.IMAGE else "text", whole
        if len(own) > 1:
            yield from ((str(each.kind), _direction(f"{source}, {each.kind}", [each], rows, seed)) for each in own)
    if len(wholes) > 1:
        yield "joined", View("joined", (_SideBySide.of(wholes, rows),), np.float32)


def _direction(name: str, blocks: Sequence[Block], rows: np.ndarray, seed: int) -> View:
    """The blocks' leading uncentred components, with the first one shrunk, and scaled to length one."""
    columns = Columns(np.r_[tuple(block.columns for block in blocks)])
    components = direction_map(columns(rows), _COMPONENTS, seed)
    components.axes[:, 0] *= _IN_COMMON
    return View(name, (columns, components, unit_rows), np.float32)
