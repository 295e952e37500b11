"""Write the store that every later release must open: `python tests/io/store/write_format_fixture.py`.

Run it once for each new format. Never rewrite the file of a format that has been released.
"""

import lzma
import tempfile
from pathlib import Path

import numpy as np
from store_support import fixture_graph, state

import graphssl
from graphssl.io.store import schema
from graphssl.io.store.keys import features_key
from graphssl.io.store.state import save_state


def _keep(store, X, ids, name, given, task, **results):
    columns = {"x": X[:, 0]}
    graph = graphssl.build_graph(X, n_neighbors=1)
    run = state(given, task, ids, columns, graph=graph, graph_name=name, data_digest=features_key(X), **results)
    save_state(store, run)


if __name__ == "__main__":
    X = np.array([[0.0], [1], [3], [10], [11], [13]])
    given, ids = ["a", "a", None, "b", "b", None], ["001", "002", "003", "004", "005", "006"]
    with tempfile.TemporaryDirectory() as folder, graphssl.GraphStore(Path(folder, "store.db")) as store:
        store.save("it's odd", fixture_graph())
        # Two earlier data sets, each of which its graph keeps in the store.
        _keep(store, X + 1, ids, "numbers", [0.1, None, None, -1, None, None], "numbers", high=[0.1, 3, 4, -1, 6, 7])
        tags = ["a;b", "a", "b", "no tags", "a", "a"]
        _keep(store, X + 2, ids, "tags", ["a;b", None, None, "no tags", None, None], "tags", predicted=tags)
        builders = {"knn": graphssl.make_builder("knn", n_neighbors=2, weights="binary")}
        graphssl.compare(X, given, builders, "harmonic", store=store, ids=ids, n_folds=2, n_repeats=1)
        _keep(store, X, ids, "last", given, "classes", predicted="aaabbb", confidence=[1, 1, 0.75, 1, 1, 0.5])
        store.delete("last")
        with lzma.open(Path(__file__).with_name(f"format_{schema.FORMAT}.db.xz"), "xb") as fixture:
            fixture.write(store.path.read_bytes())
