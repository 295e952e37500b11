"""Views of a network's nodes. Unlike other views they read a node's neighbours, so they do not apply to new rows."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from graphssl._utils.arrays import Features
from graphssl._utils.caches import DropsCaches, rebuildable
from graphssl.data.samples import Samples
from graphssl.data.view import View
from graphssl.graph import Graph
from graphssl.graph.network import Network
from graphssl.graph.smoothing import Smoother
from graphssl.linalg.norms import positive_median
from graphssl.linalg.pca import principal_map
from graphssl.neighbors import resolve_metric, unit_rows
from graphssl.solvers.predict_propagate import PredictPropagate, Smoothed, normalized

# The neighbours' mean of sparse rows fills in. Past this many entries, it is taken of the principal components.
_MOST_ENTRIES = 20_000_000
_MOST_PLAIN_COLUMNS = 64
_SMOOTHED_COMPONENTS = 40
_POSITION_COLUMNS = 32
_POSITION_ROUNDS = 5
_FEW_REPEATS = 0.1


@dataclass(frozen=True, eq=False)
class _NodeView(View):
    views: "NodeViews" = field(kw_only=True)

    def of(self, samples: Samples) -> Samples:
        return samples.cached(self, lambda: self.views.rows(self.name)).with_targets_of(samples)

    def of_rows(self, samples: Samples, part: Samples, rows: np.ndarray) -> Samples:
        if part.n_rows == samples.n_rows:
            return self.of(part)
        return part.cached(self, lambda: self.of(samples).take(rows).with_targets_of(part))


class NodeViews(DropsCaches):
    """The rows of each view, computed on first use.

    Args:
        network: The user's network.
        rows: The unlabelled samples, whose features may be None.
        main: The view that suits the features best, or None without features.
    """

    def __init__(self, network: Network, rows: Samples, main: View | None) -> None:
        self._network, self._graph, self._rows, self._main = network, network.graph, rows, main

    def __iter__(self) -> Iterator[View]:
        """Yield the views, whose names are their keys in the table of candidates."""
        names = [*(["node"] if self._main else []), *self._makers()]
        return (_NodeView(name, views=self) for name in names)

    def rows(self, name: str) -> Samples:
        return self._node if name == "node" else self._rows.with_features(self._makers()[name]())

    def _makers(self) -> dict[str, Callable[[], Features]]:
        makers: dict[str, Callable[[], Features]] = {
            "no": lambda: None,
            "degree": lambda: self._degrees,
            "link": self._links,
            "position": self._position,
        }
        if self._main is not None:
            makers |= {
                "contrasted": lambda: _scaled(self._own - self._around),
                "twice smoothed": lambda: PredictPropagate(restart=0, n_steps=2).prepare(self._graph, self._node)[2],
                "smoothed": self._smoothed,
                "combined": self._combined,
                "side by side": self._side_by_side,
            }
            if self._network.directed is not None:
                makers["directed"] = self._by_direction
        return makers

    @rebuildable
    def _node(self) -> Samples:
        """The nodes' own features, with words weighted by TF-IDF."""
        assert self._main is not None
        features = self._rows.features
        if resolve_metric("auto", features) == "cosine" and features.min() >= 0:
            return self._rows.with_features(sparse.csr_array(TfidfTransformer().fit_transform(features)))
        return self._rows.with_features(self._main(features))

    @rebuildable
    def _prepared(self) -> Smoothed:
        return PredictPropagate().prepare(self._graph, self._node)

    @rebuildable
    def _own(self) -> Features:
        """The words if there are any and their means stay small enough, and else the principal components."""
        features = self._node.features
        if not sparse.issparse(features):
            return self._prepared.own
        n_entries = np.diff(self._graph.adjacency.indptr) @ np.diff(features.indptr).astype(float)
        return features if n_entries <= _MOST_ENTRIES else self._prepared.own

    @rebuildable
    def _around(self) -> Features:
        return _mean(self._graph.adjacency, self._own)

    def _smoothed(self) -> np.ndarray:
        """Smoothing shrinks the components that do not follow the edges, so fewer components are enough."""
        smoothed = self._prepared.smoothed
        project = principal_map(smoothed, _SMOOTHED_COMPONENTS, self._rows.seed)
        return normalized(View("", (project,), np.float32)(smoothed))

    def _combined(self) -> Features:
        """A node's features, then with less weight its neighbours' and its degrees, for one linear model."""
        degrees = self._degrees / np.sqrt(self._degrees.shape[1], dtype=np.float32)
        return _joined([self._own, _scaled(self._around) / 2, degrees / 4])

    def _by_direction(self) -> Features:
        """A node's features, those of the nodes that it links to, and those of the nodes that link to it."""
        assert self._network.directed is not None
        means = [_mean(weights, self._own) for weights in (self._network.directed, self._network.directed.T)]
        return _joined([self._own, *(_scaled(mean) / 2 for mean in means)])

    def _side_by_side(self) -> np.ndarray:
        """A node's features, their means over its neighbours and its degrees, for methods that select columns."""
        own = self._node.features
        is_plain = not sparse.issparse(own) and own.shape[1] <= _MOST_PLAIN_COLUMNS
        own = own if is_plain else self._prepared.own
        return np.hstack([own, _mean(self._graph.adjacency, own), self._degrees], dtype=np.float32)

    @rebuildable
    def _degrees(self) -> np.ndarray:
        """The logarithms of each kind of degree and their means over the neighbours, standardised."""
        graph, directed = self._graph, self._network.directed
        degrees = [np.diff(graph.adjacency.indptr)]
        if directed is not None:
            degrees += [directed.count_nonzero(axis=axis) for axis in (0, 1)]
        if is_weighted(graph):
            degrees.append(graph.degrees / positive_median(graph.weight))
        logarithms = np.log1p(np.column_stack(degrees))
        columns = np.hstack([logarithms, _mean(graph.adjacency, logarithms)])
        columns -= columns.mean(axis=0)
        # The floor keeps rounding from becoming a feature where all degrees are equal.
        return (columns / np.maximum(columns.std(axis=0), 1e-3)).astype(np.float32)

    def _links(self) -> sparse.csr_array:
        """Whom each node links to, and who links to it. Nodes with the same neighbours are alike, linked or not."""
        directed = self._network.directed
        if directed is None:
            return unit_rows(self._graph.adjacency)
        return sparse.hstack([unit_rows(directed), unit_rows(directed.T.tocsr())], format="csr")

    def _position(self) -> np.ndarray:
        """A spectral embedding by subspace iteration, in which nodes that link to the same groups lie together."""
        smooth, rng = Smoother(self._graph, loops=False), np.random.default_rng(self._rows.seed)
        values = rng.standard_normal((self._graph.n_vertices, _POSITION_COLUMNS), dtype=np.float32)
        for _ in range(_POSITION_ROUNDS):
            values = smooth(values, 0, 2)
            variances, axes = np.linalg.eigh(values.T @ values)
            values = values @ (axes / np.sqrt(np.maximum(variances, 1e-6 * variances[-1] or 1)))
        return normalized(smooth(values, 0, 2))


def is_weighted(graph: Graph) -> bool:
    """Whether the weights vary by more than a few repeated edges would make them."""
    return bool(np.count_nonzero(graph.weight != positive_median(graph.weight)) > _FEW_REPEATS * graph.n_edges)


def _mean(weights: sparse.sparray, values: Features) -> Features:
    """The weighted mean over each node's neighbours, or zeros if it has none."""
    totals = weights.sum(axis=1)
    return (sparse.diags_array(1 / np.where(totals > 0, totals, 1)) @ weights).astype(values.dtype) @ values


def _joined(parts: list[Features]) -> Features:
    return (
        sparse.hstack(list(map(sparse.csr_array, parts)), format="csr")
        if sparse.issparse(parts[0])
        else np.hstack(parts)
    )


def _scaled(rows: Features) -> Features:
    return unit_rows(sparse.csr_array(rows)) if sparse.issparse(rows) else normalized(rows)
