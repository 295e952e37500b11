"""Kernels that are functions of a graph's Laplacian, applied as Chebyshev polynomials."""

from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.polynomial.chebyshev import chebinterpolate

from graphssl._utils.chunks import row_chunks, single_threaded_blas
from graphssl.graph import Graph
from graphssl.graph.ordered import ordered_laplacian
from graphssl.linalg.blocks import MAX_WIDTH, Product, new_block, scale_and_add

# Smaller terms are lost in float32.
_FINEST = 1e-8


class Shape(NamedTuple):
    """The parameters of the kernel K = D^-½ (L_sym + εI)^-p D^-½.

    K is approximated by a polynomial in L_sym, whose error is about `tol` times K's largest eigenvalue.
    """

    epsilon: float = 0.03
    power: int = 2
    tol: float = 0.01

    def coefficients(self) -> np.ndarray:
        """The Chebyshev coefficients of (ε / (λ + ε))^p in x = λ − 1. Coefficient j decays as exp(−√(2ε) j)."""
        n_terms = (3.5 + self.power + np.log(0.01 / self.tol)) / np.sqrt(2 * self.epsilon)
        return chebinterpolate(lambda x: (self.epsilon / (x + 1 + self.epsilon)) ** self.power, max(int(n_terms), 2))


class GraphFilters:
    """Multiplies by kernels of a graph without forming them (Hammond, Vandergheynst and Gribonval, 2011)."""

    def __init__(self, graph: Graph) -> None:
        self._found: dict[Shape, tuple[np.ndarray, np.ndarray]] = {}
        self._order, shifted = ordered_laplacian(graph, -1, np.float32)
        self._position = np.empty_like(self._order)
        self._position[self._order] = np.arange(len(self._order))
        self._product = Product(shifted, np.float32)
        roots = graph.root_degrees()[self._order]
        # A barely attached vertex would otherwise have a huge variance.
        self._scale = (1 / np.maximum(roots / np.median(roots), 0.1)).astype(np.float32)[:, None]

    def among(self, shape: Shape, rows: np.ndarray) -> np.ndarray:
        """Return the kernel matrix of these sorted rows. An extra last row and column stand for the mean of all rows.

        The last matrix of each shape is kept, so that more labels cost only their own columns.
        """
        known, kernel = self._found.get(shape, (rows[:0], np.zeros((1, 1))))
        is_known = np.isin(rows, known)
        at = np.r_[np.searchsorted(known, rows) * is_known, len(known)]
        kernel = kernel[np.ix_(at, at)]
        if is_known.all():
            return kernel
        asked, usual, new = shape.coefficients(), Shape().coefficients(), np.r_[np.flatnonzero(~is_known), len(rows)]
        # A longer recurrence also computes every term of the default kernel.
        with_usual = len(asked) > len(usual) and not is_known.any()
        coefficients = np.array([asked, np.pad(usual, (0, len(asked) - len(usual)))] if with_usual else [asked])
        columns = self._columns(coefficients, rows, rows[~is_known])
        kernel[new] = columns[0].T
        kernel[:, new] = columns[0]
        self._found |= {shape: (rows, kernel.copy())} | ({Shape(): (rows, columns[1])} if with_usual else {})
        return kernel

    def _columns(self, coefficients: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """For each polynomial the kernel between the rows and the columns, both followed by the mean of all rows."""
        coefficients = coefficients.astype(np.float32)
        n_rows, at, starts = len(self._order), self._position[rows], self._position[columns]
        kernels = np.empty((len(coefficients), len(rows) + 1, len(columns) + 1))

        def compute(chunk: slice) -> None:
            sources, width = starts[chunk], chunk.stop - chunk.start
            block = new_block(n_rows, width, np.float32)
            block[sources, np.arange(len(sources))] = self._scale[sources, 0]
            if len(sources) < width:
                block[:, width - 1] = self._scale[:, 0] / n_rows
            terms, means = [], []
            for term in islice(self._terms(block), coefficients.shape[1]):
                terms.append(term[at, :width])
                if len(sources) < width:
                    means.append(np.einsum("i,i", term[:, width - 1], self._scale[:, 0], dtype=float) / n_rows)
            kernels[:, :-1, chunk] = np.tensordot(coefficients, terms, 1) * self._scale[at]
            if means:
                kernels[:, -1, -1] = coefficients @ means

        with single_threaded_blas():
            for chunk in row_chunks(len(columns) + 1, 1, MAX_WIDTH):
                compute(chunk)
        kernels[:, -1, :-1] = kernels[:, np.searchsorted(rows, columns), -1]
        return kernels

    def apply(self, shape: Shape, values: np.ndarray) -> np.ndarray:
        """The product of the kernel with these columns, by the same polynomial as `among`."""
        return self._apply(shape.coefficients(), values, shape.tol / 100)

    def apply_precisely(self, shape: Shape, values: np.ndarray, tol: float) -> np.ndarray:
        """As `apply`, with a longer polynomial that ends where its terms fall below `tol` times the first."""
        return self._apply(shape._replace(tol=_FINEST).coefficients(), values, tol)

    def _apply(self, coefficients: np.ndarray, values: np.ndarray, tol: float) -> np.ndarray:
        n_terms = np.flatnonzero(np.abs(coefficients) > tol * coefficients[0])[-1] + 1
        result = np.empty(values.shape, dtype=np.float32)
        for columns in row_chunks(values.shape[1], 1, MAX_WIDTH):
            width = columns.stop - columns.start
            block, total = (new_block(len(values), width, np.float32) for _ in range(2))
            block[:, :width] = values[self._order, columns] * self._scale
            for coefficient, term in zip(coefficients[:n_terms], self._terms(block), strict=False):
                scale_and_add(coefficient, term, 1, total)
            result[self._order, columns] = total[:, :width] * self._scale
        return result

    def _terms(self, block: np.ndarray) -> Iterator[np.ndarray]:
        """Yield T_j(L_sym − I) times the block, for j = 0, 1, … Later steps overwrite each array, and the block."""
        current, previous = block, new_block(len(block), block.shape[1], block.dtype)
        for j in count():
            yield current
            self._product(current, previous, previous, 2 if j else 1, -1)
            current, previous = previous, current


_FILTERS: WeakKeyDictionary[Graph, GraphFilters] = WeakKeyDictionary()


def filters_of(graph: Graph) -> GraphFilters:
    """The graph's filters. Solvers share them for as long as the graph exists."""
    if graph not in _FILTERS:
        _FILTERS[graph] = GraphFilters(graph)
    return _FILTERS[graph]
