"""A map of a sample of the rows, on which similar rows lie close together."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphssl.encoding.rescaling import TableScaler
from graphssl.plots.projection import project

# More points only cover each other, and t-SNE takes seconds for these.
_POINTS, _MOST_EDGES = 1000, 3000
# Labels and rows that are unlike them are drawn first, each on at most this many of the points.
_POINTS_OF_NOTE = 200


@dataclass(frozen=True)
class RowMap:
    """The positions of the rows that are drawn, their places in the unit square, and the edges between them."""

    rows: np.ndarray
    points: np.ndarray
    edges: list[tuple[int, int]]

    @classmethod
    def of_features(cls, features: Callable[[np.ndarray], Any], n_rows: int, of_note: Sequence[np.ndarray]) -> "RowMap":
        """Place a random sample by t-SNE. It includes rows from each of the sets `of_note`."""
        rng = np.random.default_rng(0)
        first = np.unique(np.concatenate([rows[rng.permutation(len(rows))[:_POINTS_OF_NOTE]] for rows in of_note]))
        others = rng.choice(n_rows, min(n_rows, _POINTS), replace=False)
        rows = np.union1d(first, others[~np.isin(others, first)][: _POINTS - len(first)])
        return cls(rows, _in_unit_square(project(features(rows), "tsne")), [])

    @classmethod
    def of_graph(cls, graph: Any) -> "RowMap":
        """Lay out the graph, or the part around its best connected vertex. A random sample would keep few edges."""
        rows = np.arange(graph.vcount())
        if len(rows) > _POINTS:
            rows = np.sort(graph.bfs(int(np.argmax(graph.degree())), mode="all")[0][:_POINTS])
        part = graph.induced_subgraph(rows.tolist())
        # igraph draws from Python's generator, and takes no seed.
        state = random.getstate()
        random.seed(0)
        try:
            points = np.array(part.layout_fruchterman_reingold(grid=False).coords)
        finally:
            random.setstate(state)
        return cls(rows, _in_unit_square(points), part.get_edgelist() if part.ecount() <= _MOST_EDGES else [])


def standardised(features: np.ndarray, kinds: Sequence[str]) -> np.ndarray:
    """A scaled copy, in which no column outweighs the others by its unit alone."""
    scaled = np.array(features, dtype=float)
    TableScaler(scaled, "auto", list(map(str, range(len(kinds)))), list(kinds)).scale_in_place(scaled)
    return scaled


def _in_unit_square(points: np.ndarray) -> np.ndarray:
    low, spread = points.min(axis=0), np.ptp(points, axis=0)
    return np.where(spread > 0, (points - low) / np.where(spread > 0, spread, 1), 0.5)
