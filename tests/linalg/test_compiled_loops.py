"""Each compiled loop against its plain form, and a fit where nothing can be compiled."""

import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from graphssl._utils.chunks import using_threads
from graphssl.linalg.blocks import Product
from graphssl.linalg.compiled import compiled_loop, plain
from graphssl.neighbors.distances import candidate_distances

both_precisions = pytest.mark.parametrize("dtype", ["float32", "float64"])
block_widths = pytest.mark.parametrize("width", [1, 3, 8, 13, 16])
row_ranges = pytest.mark.parametrize(
    ("n_rows", "start", "stop"), [(50, 0, 50), (2100, 1024, 2090), (9, 0, 0), (0, 0, 0)]
)


def both_forms(file, name, dtype, width):
    compiled, plain_form = compiled_loop(file, name, dtype, width), getattr(plain, name)
    assert compiled is not plain_form
    return compiled, plain_form


def assert_same_effect(forms, dtype, *arguments):
    """Run each form on its own copy of the arrays. An array that is passed twice stays one array."""
    effects = []
    for form in forms:
        copies = {id(value): value.copy() for value in arguments if isinstance(value, np.ndarray)}
        form(*[copies.get(id(value), value) for value in arguments])
        effects.append(copies.values())
    tolerance = 200 * np.finfo(dtype).eps
    for one, other in zip(*effects, strict=True):
        np.testing.assert_allclose(one, other, rtol=tolerance, atol=tolerance)


@both_precisions
@block_widths
@row_ranges
@pytest.mark.parametrize("is_in_place", [False, True])
def test_product(dtype, width, n_rows, start, stop, is_in_place):
    rng = np.random.default_rng(0)
    # Sparse enough that some rows are empty.
    matrix = sparse.csr_array(rng.normal(size=(n_rows, 23)) * (rng.random((n_rows, 23)) < 0.1), dtype=dtype)
    factors, x, y, out = (rng.normal(size=(height, width)).astype(dtype) for height in (2, 23, n_rows, n_rows))
    entries = matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data
    forms = both_forms("blocks.ll", "product", dtype, width)
    sums = np.ones((3, width))
    assert_same_effect(forms, dtype, start, stop, sums, factors, x, y, y if is_in_place else out, *entries)


@both_precisions
@block_widths
@row_ranges
def test_scale_and_add(dtype, width, n_rows, start, stop):
    rng = np.random.default_rng(0)
    factors, x, y = (rng.normal(size=(height, width)).astype(dtype) for height in (2, n_rows, n_rows))
    forms = both_forms("blocks.ll", "scale_and_add", dtype, width)
    assert_same_effect(forms, dtype, start, stop, np.ones((3, width)), factors, x, y)


@both_precisions
@block_widths
@pytest.mark.parametrize("n_rows", [0, 1, 20])
def test_tug_of_war(dtype, width, n_rows):
    rng = np.random.default_rng(0)
    matrix = sparse.csr_array((rng.random((30, 30)) < 0.1) / 8 + np.eye(30, k=1) / 4, dtype=dtype)
    rows, x = rng.permutation(29)[:n_rows].astype(np.int32), rng.normal(size=(30, width)).astype(dtype)
    entries = matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32), matrix.data
    forms = both_forms("tug_of_war.ll", "tug_of_war", dtype, width)
    assert_same_effect(forms, dtype, n_rows, rows, np.array([0.3], dtype), x, *entries)


@both_precisions
@pytest.mark.parametrize("n_columns", [0, 1, 15, 16, 37])
@pytest.mark.parametrize(("n_queries", "n_candidates"), [(9, 5), (1, 1), (0, 5), (9, 0)])
def test_squared_distances(dtype, n_columns, n_queries, n_candidates):
    rng = np.random.default_rng(0)
    queries, data = (rng.normal(size=(height, n_columns)).astype(dtype) for height in (n_queries, 30))
    candidates = rng.integers(30, size=(n_queries, n_candidates))
    forms = both_forms("distances.ll", "squared_distances", dtype, 16)
    out = np.full(candidates.shape, -1.0)
    assert_same_effect(forms, dtype, candidates.size, n_candidates, n_columns, queries, data, candidates, out)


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


@pytest.mark.parametrize(("dtype", "width"), [("float32", 16), ("float64", 8)])
@pytest.mark.parametrize("count", [1, 11, 16, 35])
@pytest.mark.parametrize("n_columns", [1, 7])
def test_keep_nearest(dtype, width, count, n_columns):
    rng = np.random.default_rng(0)
    # Whole numbers, so that there are ties and no rounding.
    queries, points = (rng.integers(6, size=(n_rows, n_columns)).astype(dtype) for n_rows in (70, 400))
    members = rng.permutation(400).astype(np.int32), np.cumsum([0, 1, 0, 15, 16, 37, 31, 300], dtype=np.int32)
    sizes = [5, 3, 70, 0, 1, 64, 6]
    askers = np.concatenate([rng.permutation(70)[:n] for n in sizes]).astype(np.int32), np.int32(np.cumsum([0, *sizes]))
    kept = []
    for form in both_forms("nearest.ll", "keep_nearest", dtype, width):
        shape = 70, -(-count // width) * width
        lists = np.full(shape, np.inf, dtype), np.full(shape, -1, np.int32)
        form(7, n_columns, count, 1000, queries, *askers, points, *members, np.zeros((n_columns, width), dtype), *lists)
        kept.append([padded[:, :count] for padded in lists])
    np.testing.assert_array_equal(*kept)


@pytest.mark.parametrize("n_vertices", [0, 1, 301])
@pytest.mark.parametrize("density", [0, 0.003, 0.05, 1])
def test_group_free_neighborhoods(n_vertices, density):
    is_edge = np.random.default_rng(0).random((n_vertices, n_vertices)) < density
    graph = sparse.csr_array(is_edge | is_edge.T)
    structure = graph.indptr.astype(np.int32), graph.indices.astype(np.int32)
    forms = both_forms("neighborhoods.ll", "group_free_neighborhoods", "float64", 1)
    assert_same_effect(forms, "float64", n_vertices, *structure, np.full(n_vertices, -1))


NO_SUCH_RESTRICTION = 77
FIT_WITHOUT_EXECUTABLE_MEMORY = f"""
import ctypes

PR_SET_MDWE, PR_MDWE_REFUSE_EXEC_GAIN = 65, 1
if ctypes.CDLL(None).prctl(PR_SET_MDWE, *map(ctypes.c_ulong, (PR_MDWE_REFUSE_EXEC_GAIN, 0, 0, 0))):
    raise SystemExit({NO_SUCH_RESTRICTION})

import numpy as np
from graphssl import GraphClassifier
from graphssl.neighbors import index

index.EXACT_ROWS = 1000
rng = np.random.default_rng(0)
classes = np.arange(3000) % 3
X = (rng.normal(size=(3000, 4)) + 5 * np.eye(4)[classes]) @ rng.normal(size=(4, 40))
y = np.where(np.arange(3000) < 30, classes, -1)
for solver in ("matern", "harmonic"):
    assert np.mean(GraphClassifier(solver=solver, random_state=0).fit(X, y).transduction_ == classes) > 0.98
"""


@pytest.mark.skipif(sys.platform != "linux", reason="PR_SET_MDWE is Linux's.")
def test_a_fit_works_where_executable_memory_is_forbidden():
    status = subprocess.run([sys.executable, "-c", FIT_WITHOUT_EXECUTABLE_MEMORY], timeout=120).returncode
    if status == NO_SUCH_RESTRICTION:
        pytest.skip("PR_SET_MDWE needs Linux 6.3.")
    assert status == 0
