"""The rows as weak labels see them: a graph and a linear basis, over which beliefs are smoothed."""

import numpy as np
from scipy import sparse

from graphssl._utils.arrays import in_memory
from graphssl._utils.caches import DropsCaches, rebuildable
from graphssl.data.samples import Samples
from graphssl.data.view import View
from graphssl.linalg.maps import LinearMap
from graphssl.linalg.pca import principal_map
from graphssl.linalg.ridge import linear_ridge_with_left_out
from graphssl.models.coverage import coordinates
from graphssl.models.space import GraphSpace

_COMPONENTS = 320
# For rows of about length one: on the beliefs of all rows, and on a few labels.
_RIDGE, _RIDGE_OF_LABELS = 3, 0.5
_LABELS_TO_FIT = 2000


class RowSpace(DropsCaches):
    """Two smoothers that leave each row's own value out. They need no labels.

    Args:
        rows: The rows.
        reference: Their graph, which was built without labels.
        view: The features to regress on, or None if there are none. An embedding of the graph then stands in.
        is_content: Whether the rows are texts or pictures. Their classes form clusters, so beliefs may feed themselves.

    Attributes:
        to_basis: The view whose columns are uncorrelated and already shrunk, so that ridge regression is two products.
    """

    def __init__(self, rows: Samples, reference: GraphSpace, view: View | None, is_content: bool = False) -> None:
        self.rows, self.reference, self._view, self.is_content = rows, reference, view, is_content
        points = self._points()
        principal = principal_map(points, _COMPONENTS, rows.seed)
        points = in_memory(View("principal", (principal,), np.float32)(points))
        center = points.mean(axis=0, dtype=float)
        points -= center
        variances, axes = np.linalg.eigh((points.T @ points).astype(float))
        self._sizes = np.sqrt(np.maximum(variances, 0) + _RIDGE)
        self._maps = principal, LinearMap(center, axes / self._sizes)
        self.__dict__["_basis"] = points @ self._maps[1].axes.astype(np.float32)
        self.to_basis = view and view.then(view.name, *self._maps)

    def _points(self) -> np.ndarray:
        return self._view.of(self.rows).features if self._view else coordinates(self.reference.graph, self.rows.seed)

    @rebuildable
    def _basis(self) -> np.ndarray:
        return in_memory(View("basis", self._maps, np.float32)(self._points()))

    @rebuildable
    def _leverages(self) -> np.ndarray:
        return np.minimum(np.vecdot(self._basis, self._basis), 0.99)[:, None]

    @rebuildable
    def _walk(self) -> tuple[sparse.csr_array, np.ndarray]:
        """A random walk's transition matrix, and the chance that two steps lead back."""
        graph = self.reference.graph
        step = (sparse.diags_array(graph.root_degrees() ** -2.0) @ graph.adjacency).astype(np.float32)
        return step, step.multiply(step.T).sum(axis=1)[:, None]

    def coefficients(self, values: np.ndarray) -> np.ndarray:
        """Those of the ridge regression of centred values on `to_basis`."""
        return self._basis.T @ values

    def by_ridge(self, values: np.ndarray) -> np.ndarray:
        """Its leave-one-out predictions, (Hv − hv) / (1 − h) for the hat matrix H with the diagonal h."""
        return (self._basis @ self.coefficients(values) - self._leverages * values) / (1 - self._leverages)

    def by_graph(self, values: np.ndarray) -> np.ndarray:
        """The mean of the values one and two steps away, apart from walks that return."""
        step, returns = self._walk
        near = step @ values
        return (near + step @ near - returns * values) / 2

    def by_labels(self, rows: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """The scores of all rows by ridge regression on these one-hot labels."""
        drawn = np.random.default_rng(self.rows.seed).permutation(len(rows))[:_LABELS_TO_FIT]
        points, targets = self._basis[rows[drawn]] * self._sizes, truth[drawn] - truth.mean(axis=0)
        weights = linear_ridge_with_left_out(points, targets, _RIDGE_OF_LABELS)[0]
        return self._basis @ (self._sizes[:, None] * weights).astype(np.float32)
