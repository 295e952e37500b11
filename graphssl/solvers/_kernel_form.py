"""The `matern` solver computed from the kernel matrix of the labelled rows, which is small if the labels are few."""

from functools import cached_property

import numpy as np

from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.graph.filters import GraphFilters, Shape, filters_of
from graphssl.linalg.ridge import ridge_with_left_out

# Keeps the kernel, which a short polynomial only approximates, positive definite.
_RIDGE = 0.02
_REFINEMENTS = 5


class KernelForm:
    """The process's mean K[:, l] K_ll⁻¹ Y, with K = D^-½ (L_sym + εI)^-2 D^-½ and Y one-hot minus 1/classes."""

    def __init__(self, graph: Graph, samples: Samples, epsilon: float) -> None:
        self._graph, self._samples, self._shape = graph, samples, Shape(epsilon)

    @cached_property
    def _filters(self) -> GraphFilters:
        return filters_of(self._graph)

    @cached_property
    def _among_labels(self) -> np.ndarray:
        return self._filters.among(self._shape, self._samples.labeled)

    def left_out(self) -> np.ndarray:
        """Each labelled row's scores without its own label."""
        samples, ridge = self._samples, _RIDGE * np.median(np.diag(self._among_labels))
        return ridge_with_left_out(self._among_labels, samples.centered_labels(), ridge)[1]

    def mean(self, tol: float) -> np.ndarray | None:
        """Every row's scores, or None if a few steps of iterative refinement do not match the labels to `tol`."""
        samples, labeled = self._samples, self._samples.labeled
        targets = samples.centered_labels()
        scores = np.zeros((samples.n_rows, samples.n_classes), dtype=np.float32)
        kernel, residual, size = self._among_labels.copy(), targets, 1.0
        for _ in range(_REFINEMENTS):
            step = np.linalg.solve(kernel, residual)
            # A smaller correction needs less precision. The factor 10 protects the small scores far from the labels.
            scores += self._filters.apply_precisely(self._shape, labeled, step, tol / size / 10)
            residual = targets - scores[labeled]
            size = float(np.linalg.norm(residual) / np.linalg.norm(targets))
            if size <= tol:
                return scores
            # The short polynomial errs mostly on the diagonal, and the residual shows by how much.
            kernel[np.diag_indices(len(kernel))] -= np.vecdot(residual, step) / np.maximum(
                np.vecdot(step, step), 1e-300
            )
        return None
