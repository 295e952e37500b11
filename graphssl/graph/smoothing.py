"""Average values over the neighbourhoods of a graph."""

import numpy as np
from scipy import sparse

from graphssl._utils.chunks import row_chunks
from graphssl.graph.graph import Graph
from graphssl.linalg.blocks import MAX_WIDTH, Product, new_block
from graphssl.linalg.norms import positive_median


class Smoother:
    """Repeats H ← (1 − α) S H + α Z from H = Z, which approximates personalised PageRank.

    S = D^-½ (W + mI) D^-½ is the normalised weight matrix with a loop at each vertex, as in Kipf and Welling, 2017. A
    loop has the median weight m, so the unit of the weights does not matter.

    Without `loops`, S is the weight matrix normalised by the degrees plus their mean (Qin and Rohe, "Regularized
    spectral clustering under the degree-corrected stochastic blockmodel", 2013). Its powers also keep the patterns in
    which linked vertices differ.
    """

    def __init__(self, graph: Graph, loops: bool = True) -> None:
        loop = positive_median(graph.weight)
        roots = np.sqrt(graph.degrees + (loop if loops else graph.degrees.mean() or 1))
        matrix = graph.adjacency + loops * loop * sparse.eye_array(graph.n_vertices, format="csr")
        matrix.data /= roots.take(matrix.indices)
        matrix.data /= np.repeat(roots, np.diff(matrix.indptr))
        self._product = Product(matrix, np.float32)

    def __call__(self, values: np.ndarray, restart: float, n_steps: int) -> np.ndarray:
        """Return H in float32, for Z = `values` and α = `restart`."""
        return diffuse(self._product, values, 1 - restart, values, restart, n_steps)


def diffuse(product: Product, start: np.ndarray, a: float, sources: np.ndarray, b: float, n_steps: int) -> np.ndarray:
    """Repeat H ← a M H + b · sources from H = `start`, for the product's matrix M and a block of columns at a time."""
    result = np.empty(start.shape, dtype=np.float32)
    for columns in row_chunks(start.shape[1], 1, MAX_WIDTH):
        width = columns.stop - columns.start
        added, current, spare = (new_block(len(start), width, np.float32) for _ in range(3))
        added[:, :width], current[:, :width] = sources[:, columns], start[:, columns]
        for _ in range(n_steps):
            product(current, added, spare, a, b)
            current, spare = spare, current
        result[:, columns] = current[:, :width]
    return result
