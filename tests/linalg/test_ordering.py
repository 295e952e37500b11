"""The local order is a permutation that brings neighbours together."""

import numpy as np
import pytest
from scipy import sparse

from graphssl.linalg import ordering
from graphssl.linalg.laplacian_system import in_local_order


@pytest.fixture(autouse=True)
def order_small_matrices(monkeypatch):
    monkeypatch.setattr(ordering, "_ROWS_THAT_FIT_THE_CACHE", 0)


@pytest.mark.parametrize("density", [0, 0.001, 0.02])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_reordered_matrix_is_a_permutation(density, is_weighted):
    rng = np.random.default_rng(0)
    dense = np.triu(rng.random((600, 600)) < density, 1) * (rng.random((600, 600)) if is_weighted else 1.0)
    dense = np.diag(rng.integers(2, size=600)) - dense - dense.T
    order, matrix = in_local_order(sparse.csr_array(dense))
    assert sorted(order) == list(range(600))
    np.testing.assert_array_equal(matrix.toarray(), dense[np.ix_(order, order)])


def test_a_shuffled_grid_gets_its_neighbours_back_together():
    rng = np.random.default_rng(0)
    names = rng.permutation(200 * 200).reshape(200, 200)
    source, target = np.r_[names[1:].ravel(), names[:, 1:].ravel()], np.r_[names[:-1].ravel(), names[:, :-1].ravel()]
    upper = sparse.csr_array((rng.random(len(source)), (source, target)), shape=(names.size,) * 2)
    edges = in_local_order(upper + upper.T)[1].tocoo()
    assert np.mean(abs(edges.row - edges.col) < 1000) > 0.9
