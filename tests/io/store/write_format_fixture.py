"""Write the store that every later release must open: `python tests/io/store/write_format_fixture.py`.

Run it once for each new format. Never rewrite the file of a format that has been released.
"""

import lzma
import tempfile
from pathlib import Path

import numpy as np
from store_support import fixture_graph

import graphssl
from graphssl.io.store import schema
from graphssl.io.store.comparisons import ComparisonStore


def _keep_other_tasks(store, X, ids):
    """Two earlier data sets, each of which its graph keeps in the store."""
    graph = graphssl.build_graph(X, n_neighbors=1)
    cache = ComparisonStore(store, X + 1, [0.1, None, None, -1, None, None], ids, task="numbers")
    cache.save_graph("numbers", graph, None)
    cache.save_predictions([0.1, 2, 3, -1, 5, 6], None, [True] * 6, [0.1, 1, 2, -1, 4, 5], [0.1, 3, 4, -1, 6, 7])
    cache = ComparisonStore(store, X + 2, ["a;b", None, None, "no tags", None, None], ids, task="tags")
    cache.save_graph("tags", graph, None)
    cache.save_predictions(["a;b", "a", "b", "no tags", "a", "a"], [1, 0.5, 0.5, 1, 0.5, 0.5], [True] * 6)


if __name__ == "__main__":
    X = np.array([[0.0], [1], [3], [10], [11], [13]])
    given, ids = ["a", "a", None, "b", "b", None], ["001", "002", "003", "004", "005", "006"]
    with tempfile.TemporaryDirectory() as folder, graphssl.GraphStore(Path(folder, "store.db")) as store:
        store.save("it's odd", fixture_graph())
        _keep_other_tasks(store, X, ids)
        builders = {"knn": graphssl.make_builder("knn", n_neighbors=2, weights="binary")}
        graphssl.compare(X, given, builders, "harmonic", store=store, ids=ids, n_folds=2, n_repeats=1)
        ComparisonStore(store, X, given, ids).save_predictions("aaabbb", [1, 1, 0.75, 1, 1, 0.5], [True] * 6)
        with lzma.open(Path(__file__).with_name(f"format_{schema.FORMAT}.db.xz"), "xb") as fixture:
            fixture.write(store.path.read_bytes())
