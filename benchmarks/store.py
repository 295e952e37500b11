"""The graph store's speed beside the bare database, and what a killed writer leaves.

python benchmarks/store.py speed
python benchmarks/store.py kills
"""

import argparse
import multiprocessing
import statistics
import tempfile
import time
from contextlib import suppress
from itertools import count
from pathlib import Path

import igraph
import ladybug
import numpy as np
import pyarrow as pa

from graphssl.io.store import GraphStore
from graphssl.io.store.state import State, save_state

LABELS = 20
READ = "MATCH (a:Sample)-[e:Edge]->(b:Sample) RETURN a.row, b.row, e.weight, e.distance"


def edge_table(seed, vertices, edges):
    """Random edges in the order that builders give them: by lower end, then by higher."""
    rng = np.random.default_rng(seed)
    ends = np.sort(rng.integers(vertices, size=(edges, 2)), axis=1)
    source, target = ends[np.lexsort(ends.T[::-1])].T
    return pa.table({"source": source, "target": target, "weight": rng.random(edges), "distance": rng.random(edges)})


def as_graph(table, vertices):
    graph = igraph.Graph(vertices, zip(table["source"].to_pylist(), table["target"].to_pylist(), strict=True))
    graph.es["weight"], graph.es["distance"] = table["weight"].to_pylist(), table["distance"].to_pylist()
    return graph


def same(a, b):
    return (
        a.vcount() == b.vcount()
        and a.get_edgelist() == b.get_edgelist()
        and all(np.array(a.es[name]).tobytes() == np.array(b.es[name]).tobytes() for name in b.es.attributes())
    )


def timed(function, *arguments):
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def bare(path, table, vertices):
    """Seconds for the COPY statement alone, and for each way to read the edges into Arrow."""
    with ladybug.Database(path) as database, ladybug.Connection(database) as connection:
        connection.execute("CREATE NODE TABLE Sample (row INT64 PRIMARY KEY)")
        connection.execute("COPY Sample FROM $rows", {"rows": pa.table({"row": np.arange(vertices)})})
        connection.execute("CREATE REL TABLE Edge (FROM Sample TO Sample, weight DOUBLE, distance DOUBLE)")
        seconds = {"bare COPY": timed(connection.execute, "COPY Edge FROM $edges", {"edges": table})[0]}
    for name, read in {
        "bare read": lambda connection: connection.execute(READ).get_as_arrow(),
        "bare read, dropping nulls": lambda connection: connection.query_as_arrow(READ, 2**17).get_as_arrow(),
    }.items():
        with ladybug.Database(path, read_only=True) as database, ladybug.Connection(database) as connection:
            seconds[name] = timed(read, connection)[0]
    return seconds


def speed(folder, edges, repeats):
    vertices = edges // 10
    table = edge_table(0, vertices, edges)
    graph = as_graph(table, vertices)
    runs = []
    for repeat in range(repeats):
        seconds = bare(folder / f"bare{repeat}.db", table, vertices)
        store = GraphStore(folder / f"store{repeat}.db")
        seconds["save"], _ = timed(store.save, "graph", graph)
        seconds["load"], loaded = timed(store.load, "graph")
        if not same(loaded, graph):
            raise SystemExit("The graph changed in the store.")
        runs.append(seconds)
    median = {name: statistics.median(run[name] for run in runs) for name in runs[0]}
    print(f"{edges:,} edges, median of {repeats}; the file takes {store.path.stat().st_size / 1e6:.0f} MB")
    for name, value in median.items():
        print(f"{name:34}{value:6.2f} s")
    for ours, peer in [("save", "bare COPY"), ("load", "bare read"), ("load", "bare read, dropping nulls")]:
        print(f"{f'{ours} / {peer}':34}{median[ours] / median[peer]:6.2f}")


def version(number, edges):
    """A run that changes every label. Every third has one more row, so that the samples are replaced too."""
    rows = np.arange(edges // 10 + number // 3)
    graph = as_graph(edge_table(number, len(rows), edges), len(rows))
    graph["version"] = number
    return State(
        task="classes",
        ids=rows,
        has_ids=True,
        columns=pa.table({"x": rows}),
        given=[f"v{number}" if row < LABELS else None for row in rows],
        predicted=[f"v{number}"] * len(rows),
        confidence=np.ones(len(rows)),
        reached=[True] * len(rows),
        graph=graph,
        graph_name="graph",
        source="table.csv",
    )


def keep_saving(path, first, edges, saved):
    store = GraphStore(path)
    for number in count(first):
        state = version(number, edges)
        saved.send(number - 1)
        save_state(store, state)


def is_whole(store, number, edges):
    """Whether the graph, the rows, their predictions and all the labels so far are those of this version."""
    state, samples = version(number, edges), store.samples()
    history = store.query("MATCH (:Source)-[l:LABELLED]->(:Sample) RETURN l.label AS label, count(*) AS n")
    return (
        same(store.load("graph"), state.graph)
        and samples["predicted"].tolist() == state.predicted
        and samples["given"].dropna().tolist() == state.given[:LABELS]
        and dict(history.to_numpy()) == {f"v{earlier}": LABELS for earlier in range(number + 1)}
    )


def kills(folder, edges, number_of_kills):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["__main__", "graphssl.io.store.state", "ladybug"])
    store, first = GraphStore(folder / "store.db"), version(0, edges)
    store.save("bystander", first.graph)
    one_save, _ = timed(save_state, store, first)
    rng = np.random.default_rng(0)
    held, outcomes = 0, {"old": 0, "new": 0}
    for _ in range(number_of_kills):
        receiver, sender = context.Pipe(duplex=False)
        writer = context.Process(target=keep_saving, args=(store.path, held + 1, edges, sender))
        writer.start()
        sender.close()
        before = acknowledged = receiver.recv()
        time.sleep(rng.uniform(0, 2 * one_save))
        writer.kill()
        writer.join()
        with suppress(EOFError):
            while True:
                acknowledged = receiver.recv()
        held = store.load("graph")["version"]
        if not (held >= acknowledged and is_whole(store, held, edges) and same(store.load("bystander"), first.graph)):
            raise SystemExit(f"Killed while replacing version {acknowledged}, the store is not whole.")
        outcomes["old" if held == before else "new"] += 1
    print(
        f"{number_of_kills} kills while saving runs of {edges:,} edges: the whole old state {outcomes['old']} times, "
        f"a whole new one {outcomes['new']} times"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=["speed", "kills"])
    parser.add_argument("--edges", type=int, help="default: 1,000,000 for speed, 20,000 for kills")
    parser.add_argument("--repeats", type=int, help="default: 3 for speed, 200 for kills")
    options = parser.parse_args()
    run, edges, repeats = {"speed": (speed, 1_000_000, 3), "kills": (kills, 20_000, 200)}[options.what]
    with tempfile.TemporaryDirectory() as folder:
        run(Path(folder), options.edges or edges, options.repeats or repeats)


if __name__ == "__main__":
    main()
