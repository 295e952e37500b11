"""The size of multigrid's coarse systems."""

import networkx as nx
import numpy as np
from scipy import sparse

from graphssl.linalg import multigrid
from graphssl.linalg.laplacian_system import LaplacianSystem


def test_hubs_do_not_make_a_coarse_system_larger_than_the_graph(monkeypatch):
    graph, rng = nx.circulant_graph(6000, range(1, 6)), np.random.default_rng(0)
    graph.add_weighted_edges_from(
        (hub, other, 0.01) for hub in range(0, 6000, 1500) for other in rng.integers(6000, size=200)
    )
    matrix = sparse.csr_array(nx.laplacian_matrix(graph) + 0.01 * sparse.eye_array(6000))
    sizes, coarsened = [], multigrid._coarsened

    def recorded(*arguments):
        sizes.append((coarse := coarsened(*arguments)).nnz)
        return coarse

    monkeypatch.setattr(multigrid, "_coarsened", recorded)
    rhs = rng.normal(size=6000)
    np.testing.assert_allclose(matrix @ LaplacianSystem(matrix).solve(rhs, tol=1e-9), rhs, atol=1e-6)
    assert max(sizes) < matrix.nnz
