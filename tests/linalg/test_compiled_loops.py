"""Each compiled loop against a dense formula, and the cache of the compiled code."""

import importlib.util
import subprocess
import sys

import numba
import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from graphssl._utils.chunks import using_threads
from graphssl.linalg.blocks import Product, scale_and_add
from graphssl.linalg.compiled import graphs
from graphssl.neighbors.distances import candidate_distances
from graphssl.neighbors.shortlists import Shortlists

both_precisions = pytest.mark.parametrize("dtype", ["float32", "float64"])
blocks = pytest.mark.parametrize(("dtype", "width"), [("float32", 16), ("float64", 1), ("float64", 4)])


def assert_close(found, expected, dtype):
    tolerance = 1000 * np.finfo(dtype).eps
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


@blocks
@pytest.mark.parametrize("n_rows", [0, 50, 1024, 2100])
@pytest.mark.parametrize("is_in_place", [False, True])
def test_product(dtype, width, n_rows, is_in_place):
    rng = np.random.default_rng(0)
    # Sparse enough that some rows are empty.
    matrix = rng.normal(size=(n_rows, 23)) * (rng.random((n_rows, 23)) < 0.1)
    x, y, out = (rng.normal(size=(height, width)).astype(dtype) for height in (23, n_rows, n_rows))
    expected, before, out = 2 * matrix @ x - 3 * y, y.copy(), y if is_in_place else out
    sums = Product(sparse.csr_array(matrix), dtype)(x, y, out, 2, -3)
    assert_close(out, expected, dtype)
    assert_close(sums, (expected * before).sum(axis=0), dtype)


@blocks
@pytest.mark.parametrize("n_rows", [0, 50, 2100])
def test_scale_and_add(dtype, width, n_rows):
    rng = np.random.default_rng(0)
    (a, b), x, y = (rng.normal(size=(height, width)).astype(dtype) for height in (2, n_rows, n_rows))
    expected = a.astype(float) * x + b * y
    assert_close(scale_and_add(a, x, b, y), (expected**2).sum(axis=0), dtype)
    assert_close(y, expected, dtype)


@blocks
def test_tug_of_war(dtype, width):
    rng = np.random.default_rng(0)
    dense = (rng.random((30, 30)) < 0.1) / 8 + np.eye(30, k=1) / 4
    rows, x = rng.permutation(29)[:20].astype(np.int32), rng.normal(size=(30, width)).astype(dtype)
    expected, matrix = x.astype(float), sparse.csr_array(dense, dtype=dtype)
    for row in rows:
        around = expected[dense[row] > 0]
        expected[row] = dense[row] @ expected + 0.3 * (around.max(axis=0) + around.min(axis=0))
    graphs.tug_of_war((0,) * width, rows, 0.3, x, matrix.indptr, matrix.indices, matrix.data)
    assert_close(x, expected, dtype)


@both_precisions
@pytest.mark.parametrize("n_columns", [1, 15, 16, 37])
@pytest.mark.parametrize(("n_queries", "n_candidates"), [(9, 5), (1, 1), (0, 5)])
def test_squared_distances(dtype, n_columns, n_queries, n_candidates):
    rng = np.random.default_rng(0)
    queries, data = (rng.normal(size=(height, n_columns)).astype(dtype) for height in (n_queries, 30))
    candidates = rng.integers(30, size=(n_queries, n_candidates))
    expected = np.take_along_axis(cdist(queries, data), candidates, axis=1)
    assert_close(candidate_distances(queries, data, candidates), expected, dtype)


@pytest.mark.parametrize("scale", [0, 1e-30, 1e-21, 1e-14, 1, 1e18, 1e30])
def test_float32_distances_neither_overflow_nor_underflow(scale):
    rows = (scale * np.random.default_rng(0).normal(size=(9, 70))).astype(np.float32)
    found = candidate_distances(rows, rows, np.tile(np.arange(9), (9, 1)))
    np.testing.assert_allclose(found, cdist(rows, rows), rtol=3e-7)


def test_a_product_sums_the_same_on_any_number_of_threads():
    rng = np.random.default_rng(0)
    matrix = sparse.random_array((30_000, 30_000), density=4e-4, random_state=rng, format="csr")
    x, sums = rng.normal(size=(30_000, 16)), []
    for n_jobs in (1, 2, 3):
        with using_threads(n_jobs):
            sums.append(Product(matrix)(x, x, np.empty_like(x)))
    np.testing.assert_allclose(sums[0], (matrix @ x * x).sum(axis=0))
    np.testing.assert_array_equal(sums[1:], sums[:2])


@both_precisions
@pytest.mark.parametrize("count", [1, 11, 16, 35])
@pytest.mark.parametrize("n_columns", [1, 7])
def test_a_shortlist_keeps_the_nearest_members_of_the_cells_that_it_asks(dtype, count, n_columns):
    rng = np.random.default_rng(0)
    # Whole numbers, so that there are ties and no rounding.
    queries, points = (rng.integers(6, size=(n_rows, n_columns)).astype(dtype) for n_rows in (70, 400))
    members, starts = rng.permutation(400), np.cumsum([0, 1, 0, 15, 16, 37, 31, 300])
    askers = [rng.permutation(70)[:n] for n in (5, 3, 70, 0, 1, 64, 6)]
    lists = Shortlists(queries, count)
    lists.offer(points, (members, starts), (np.concatenate(askers), np.cumsum([0, *map(len, askers)])), 1000)
    for query, squares in enumerate(cdist(queries, points, "sqeuclidean")):
        cells = zip(np.split(members, starts[1:-1]), askers, strict=True)
        nearest = sorted((row for cell, asking in cells if query in asking for row in cell), key=squares.item)[:count]
        assert lists.rows[query].tolist() == [1000 + row for row in nearest] + [-1] * (count - len(nearest))
        assert lists.squares[query, : len(nearest)].tolist() == squares[nearest].tolist()


def test_a_vertex_starts_a_group_only_if_its_neighbors_are_free():
    path = sparse.csr_array(np.pad(np.eye(8, k=1) + np.eye(8, k=-1), (0, 1)))
    groups = np.full(9, -1)
    graphs.group_free_neighborhoods(path.indptr, path.indices, groups)
    assert groups.tolist() == [0, 0, 1, 1, 1, 2, 2, 2, -1]


@pytest.fixture
def doubled(tmp_path, monkeypatch):
    """Runs a small loop of a module in `tmp_path`, which is loaded afresh each time, as by a new process."""
    source = tmp_path / "doubling.py"
    source.write_text("from graphssl.linalg.compiled import loop\n@loop\ndef double(x):\n    x[0] *= 2\n")
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")

    def run(dtype=np.float64):
        spec = importlib.util.spec_from_file_location("doubling", source)
        monkeypatch.setitem(sys.modules, "doubling", module := importlib.util.module_from_spec(spec))
        spec.loader.exec_module(module)
        module.double(x := np.full(1, 3, dtype))
        return x[0]

    return run


def test_each_signature_is_compiled_once_into_files_of_its_own(doubled, tmp_path):
    assert doubled(np.float32) == doubled(np.float64) == 6
    written = {path: path.stat().st_ino for path in tmp_path.rglob("*.nb?")}
    assert sorted(path.suffix for path in written) == [".nbc", ".nbc", ".nbi", ".nbi"]
    assert doubled() == 6
    assert written == {path: path.stat().st_ino for path in tmp_path.rglob("*.nb?")}


def test_a_damaged_cache_stops_nothing(doubled, tmp_path):
    doubled()
    next(tmp_path.rglob("*.nbc")).write_bytes(b"damaged")
    assert doubled() == 6


@pytest.mark.skipif(sys.platform != "linux", reason="XDG_CACHE_HOME is Linux's.")
@pytest.mark.parametrize("has_home", [True, False])
def test_a_loop_runs_where_its_folder_cannot_be_written(doubled, tmp_path, monkeypatch, has_home):
    # A file in a folder's place stops even root.
    (tmp_path / "__pycache__").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ("home" if has_home else "__pycache__")))
    assert doubled() == 6
    assert any(tmp_path.rglob("*.nbc")) == has_home


def test_numba_is_not_loaded_before_a_loop_runs():
    code = (
        "import sys, graphssl.cli.label, graphssl.web.server, graphssl.solvers.p_laplace; print('numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
