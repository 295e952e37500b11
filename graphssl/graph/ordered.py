"""A graph's Laplacian, numbered for fast products."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse

from graphssl.graph.graph import Graph
from graphssl.linalg.ordering import local_order, reordered

_ORDERS: WeakKeyDictionary[Graph, np.ndarray] = WeakKeyDictionary()


def ordered_laplacian(graph: Graph, shift: float, dtype: Any) -> tuple[np.ndarray, sparse.csr_array]:
    """The vertices' `local_order`, which is kept while the graph exists, and L_sym + shift · I in that order."""
    order = _ORDERS.get(graph)
    if order is None:
        order = _ORDERS[graph] = local_order(graph.adjacency, graph._order)
    matrix = graph.normalized_laplacian(shift)
    matrix.data = matrix.data.astype(dtype, copy=False)
    return order, reordered(matrix, order)
