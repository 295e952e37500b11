"""sknn and discriminant against knn on 70,000 rows, and b_matching against its linear program on 10,000."""

import time

import numpy as np
from scipy import sparse
from scipy.optimize import linprog
from sklearn.neighbors import kneighbors_graph

from benchmarks.common import (
    argument_parser,
    classify_rows,
    draw_per_class,
    error_percent,
    in_fresh_process,
    keep_labels,
    load,
    print_table,
)
from graphssl import Samples, make_builder, make_solver

MATCHED_ROWS, DEGREE = 10_000, 7


def build_mnist(folder, name, n_labels):
    X, truth = load(folder, "mnist")
    y = keep_labels(truth, draw_per_class(truth, n_labels // 10, np.random.default_rng(0)))
    builder = make_builder(name)
    start = time.perf_counter()
    samples = Samples.from_data(X, y)
    graph = builder.run(samples)
    seconds = time.perf_counter() - start
    return seconds, error_percent(classify_rows(builder, make_solver("matern"), samples, graph), truth, y)


def supervised_builders(folder):
    rows = []
    for n_labels in (200, 2000):
        for name in ("knn", "sknn", "discriminant"):
            (seconds, error), memory = in_fresh_process(build_mnist, folder, name, n_labels)
            if name == "knn":
                baseline = seconds
            cells = [f"{seconds:.1f}", f"{seconds / baseline:.1f}", f"{memory:.2f}", f"{error:.1f}"]
            rows.append([f"{n_labels:,}", name, *cells])
    print_table(["Labels", "Builder", "Seconds", "Times knn", "Peak GB", "Error with matern, %"], rows)


def usps_rows(folder):
    X = load(folder, "usps")[0].astype(float)
    return X[np.random.default_rng(0).permutation(len(X))[:MATCHED_ROWS]]


def linear_program(folder):
    """The relaxation on the 30-NN edges. Only the solver is timed, not the search."""
    lists = kneighbors_graph(usps_rows(folder), 30, mode="distance")
    lists.data += 1e-9  # Or the edges between equal rows would vanish.
    edges = sparse.triu(lists.maximum(lists.T)).tocoo()
    places = np.append(edges.row, edges.col), np.tile(np.arange(edges.nnz), 2)
    incidence = sparse.csc_array((np.ones(2 * edges.nnz), places))
    start = time.perf_counter()
    result = linprog(edges.data, A_eq=incidence, b_eq=np.full(MATCHED_ROWS, DEGREE), bounds=(0, 1))
    return time.perf_counter() - start, result.fun


def matching(folder):
    X, builder = usps_rows(folder), make_builder("b_matching", degree=DEGREE)
    start = time.perf_counter()
    graph = builder.build(X)
    assert set(graph.degree()) == {DEGREE}
    return time.perf_counter() - start, graph["total_distance"], graph["lower_bound"]


def b_matching(folder):
    (lp_seconds, lp_total), _ = in_fresh_process(linear_program, folder)
    (seconds, total, bound), _ = in_fresh_process(matching, folder)
    header = [
        "Seconds",
        "LP's seconds",
        "Times the LP",
        "Against the 30-NN LP",
        "Against the bound over all pairs",
    ]
    cells = [f"{seconds:.1f}", f"{lp_seconds:.1f}", f"{seconds / lp_seconds:.1f}"]
    print_table(header, [[*cells, f"{total / lp_total - 1:+.3%}", f"{total / bound - 1:+.3%}"]])


if __name__ == "__main__":
    data = argument_parser(__doc__).parse_args().data
    supervised_builders(data)
    b_matching(data)
