"""What the speed benchmark times. Each function runs in a fresh process and returns a dict with "seconds".

Loading the data and importing a library are not timed. Whatever a library loads or compiles on its first call is.
That includes importing numba, but graphssl's loops come from their cache after the first run.
"""

import pickle
import sys
import time
import warnings
from functools import partial
from operator import attrgetter
from pathlib import Path

import numpy as np
from joblib import cpu_count

from benchmarks.common import error_percent

RECALL_ROWS = 1000


def _load(path):
    """Features, true classes and labels, as `speed.py` saved them."""
    from scipy import sparse

    warnings.filterwarnings("ignore", module="sklearn|graphlearning|pynndescent")
    X = np.load(path / "X.npy") if (path / "X.npy").exists() else sparse.load_npz(path / "X.npz")
    return X, np.load(path / "truth.npy"), np.load(path / "y.npy")


def _timed(function, *arguments, **keywords):
    start = time.perf_counter()
    result = function(*arguments, **keywords)
    return result, time.perf_counter() - start


def _recall(path, lists):
    """The share of the true ten neighbours of the probed rows that their lists hold."""
    probes, nearest = np.load(path / "probes.npy"), np.load(path / "nearest.npy")
    return float(np.mean([np.isin(true, lists[row]) for row, true in zip(probes, nearest, strict=True)]))


def ours(path, solver, probabilities=False, search="auto"):
    import graphssl

    X, truth, y = _load(path)
    knn = graphssl.make_builder("knn", search=search)
    clf = graphssl.AutoGraphClassifier() if solver == "auto" else graphssl.GraphClassifier(knn, solver)
    labels, seconds = _timed(clf.fit_predict, X, y)
    result = {"seconds": seconds, "error": error_percent(labels, truth, y)}
    if solver != "auto":
        result["recall"] = _recall(path, clf._model.samples.neighbors(10, "auto", search).indices)
    if probabilities:
        result["added seconds"] = _timed(lambda: clf.label_distributions_)[1]
    return result


def automatic(path, checkout=None, task="classes"):
    """The fit with probabilities, by this graphssl or by the one in the folder `checkout`. Then ten more labels."""
    if checkout:
        sys.path[:0] = [str(checkout), str(checkout / "plugins")]
    import graphssl

    assert not checkout or checkout in Path(graphssl.__file__).parents
    X, truth, y = _load(path)
    estimator, answers = (
        (graphssl.AutoGraphRegressor(), attrgetter("intervals_"))
        if task == "numbers"
        else (graphssl.AutoGraphClassifier(), attrgetter("label_distributions_"))
    )
    result = {"seconds": _timed(lambda: answers(estimator.fit(X, _as_task(y, task))))[1]}
    size = X.nbytes if isinstance(X, np.ndarray) else X.data.nbytes + X.indices.nbytes + X.indptr.nbytes
    result["pickle"] = len(pickle.dumps(estimator)) / size
    if task == "classes":
        result["error"] = error_percent(estimator.transduction_, truth, y)
    if not checkout:
        more = _as_task(_with_ten_more(y, truth, 0), task)
        result["update"] = _timed(lambda: answers(estimator.update(more)))[1]
    return result


def _as_task(y, task):
    """The classes as they are, as numbers, or with the binary digits of each class as its tags."""
    if task == "classes":
        return y
    return np.where(y < 0, np.nan, y if task == "numbers" else y >> np.arange(4)[:, None] & 1).T


def update_errors(path, draws):
    """The mean error after `update` with ten more labels, and that of a fresh fit to the same labels."""
    import graphssl

    (X, truth, _), errors = _load(path), []
    for seed, y in enumerate(draws):
        more = _with_ten_more(y, truth, seed)
        fitted = graphssl.AutoGraphClassifier().fit(X, y).update(more), graphssl.AutoGraphClassifier().fit(X, more)
        errors.append([error_percent(clf.transduction_, truth, more) for clf in fitted])
    return np.mean(errors, axis=0)


def _with_ten_more(y, truth, seed):
    more, rows = y.copy(), np.random.default_rng(seed).choice(np.flatnonzero(y < 0), 10, replace=False)
    more[rows] = truth[rows]
    return more


def our_search(path, metric="euclidean"):
    from graphssl import Samples

    X = _load(path)[0]
    found, seconds = _timed(lambda: Samples.from_data(X).neighbors(10, metric))
    return {"seconds": seconds, "recall": _recall(path, found.indices)}


def ours_on_dask(path, n_chunks):
    import dask.array as da
    from distributed import Client, LocalCluster

    import graphssl

    X, truth, y = _load(path)
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster):
        da.to_npy_stack(path / "chunks", da.from_array(X, (-(-len(X) // n_chunks), -1)))
        del X
        clf = graphssl.GraphClassifier()
        labels, seconds = _timed(clf.fit_predict, da.from_npy_stack(path / "chunks"), y)
        lists = clf._model.samples.neighbors(10).indices
    return {"seconds": seconds, "error": error_percent(labels, truth, y), "recall": _recall(path, lists)}


def graphlearning_methods(path, draws, names=("laplace", "poisson")):
    """One graph serves both methods and every draw. Each time is the graph's plus one solve's."""
    import graphlearning

    X, truth, _ = _load(path)
    W, graph_seconds = _timed(graphlearning.weightmatrix.knn, X, 10)
    results = {}
    for method in (getattr(graphlearning.ssl, name) for name in names):
        runs = [_timed(method(W).fit_predict, np.flatnonzero(y >= 0), y[y >= 0]) for y in draws]
        errors = [error_percent(labels, truth, y) for (labels, _), y in zip(runs, draws, strict=True)]
        results[method.__name__] = {"seconds": graph_seconds + runs[0][1], "error": np.mean(errors)}
    return results


def label_spreading(path, draws):
    """The first draw is timed whole. The others reuse its graph, which does not depend on the labels."""
    from sklearn.semi_supervised import LabelSpreading

    class ReusesGraph(LabelSpreading):
        def _build_graph(self):
            if not hasattr(self, "kept"):
                self.kept = super()._build_graph()
            return self.kept

    X, truth, _ = _load(path)
    peer = ReusesGraph(kernel="knn", n_neighbors=10)
    runs = [_timed(lambda y=y: peer.fit(X, y).transduction_) for y in draws]
    errors = [error_percent(labels, truth, y) for (labels, _), y in zip(runs, draws, strict=True)]
    return {"seconds": runs[0][1], "error": np.mean(errors)}


def our_errors(path, solver, draws):
    import graphssl

    X, truth, _ = _load(path)
    clf = graphssl.GraphClassifier(solver=solver)
    return np.mean([error_percent(clf.fit_predict(X, y), truth, y) for y in draws])


def save_graph(path):
    from scipy import sparse

    import graphssl

    graph = graphssl.make_builder("knn").run(graphssl.Samples.from_data(_load(path)[0]))
    sparse.save_npz(path / "W.npz", sparse.csr_matrix(graph.adjacency), compressed=False)


def harmonic_solve(path, library):
    """From a graph in the library's own form to scores, twice. The residual is relative and diagonally scaled."""
    from scipy import sparse

    W, y = sparse.load_npz(path / "W.npz"), np.load(path / "y.npy")
    if library == "graphssl":
        from graphssl import Graph, propagate

        def solve(graph):
            return propagate(graph, y, "harmonic").scores

        graphs = [Graph.from_any(W) for _ in range(2)]
        # The peer starts from the weight matrix, so ours is assembled beforehand too.
        assert all(graph.adjacency.nnz == W.nnz for graph in graphs)
        solves = [partial(solve, graph) for graph in graphs]
    else:
        import graphlearning

        solves = [partial(graphlearning.ssl.laplace(W).fit, np.flatnonzero(y >= 0), y[y >= 0]) for _ in range(2)]
    (scores, seconds), (_, again) = map(_timed, solves)
    degrees = np.asarray(W.sum(axis=1)).reshape(-1, 1)

    def residual(F):
        return np.linalg.norm(((degrees * F - W @ F) / np.sqrt(degrees))[y < 0])

    return {"seconds": seconds, "again": again, "residual": residual(scores) / residual(scores * (y >= 0)[:, None])}


def faiss_hnsw(path):
    import faiss

    def search(X):
        index = faiss.IndexHNSWFlat(X.shape[1], 16)
        index.hnsw.efConstruction, index.hnsw.efSearch = 40, 32
        index.add(X)
        return index.search(X, 11)[1]

    lists, seconds = _timed(search, _load(path)[0])
    return {"seconds": seconds, "recall": _recall(path, lists)}


def nn_descent(path, metric="euclidean"):
    from pynndescent import NNDescent

    X = _load(path)[0]
    runs = [_timed(lambda: NNDescent(X, metric, n_neighbors=15).neighbor_graph[0]) for _ in range(2)]
    return [{"seconds": seconds, "recall": _recall(path, lists[:, :11])} for lists, seconds in runs]


def top_products(path):
    from sparse_dot_topn import sp_matmul_topn

    X = _load(path)[0]
    found, seconds = _timed(lambda: sp_matmul_topn(X, X.T, 11, n_threads=cpu_count()))
    return {"seconds": seconds, "recall": _recall(path, np.split(found.indices, found.indptr[1:-1]))}
