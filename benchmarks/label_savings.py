"""How many labels graphssl saves beside other tools: in active learning, on tables and on vectors."""

import argparse
import json
import time
import warnings
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks import active_learners, suite
from benchmarks.automatic import print_means
from benchmarks.common import error_percent, keep_labels, load
from benchmarks.tables import accuracy
from benchmarks.tables.sets import draw_rows, first_rows
from graphssl import AutoGraphClassifier, TableEncoder
from graphssl.encoding.pretrained.text_model import DEFAULT_TEXT_MODEL

OURS = "graphssl"
BATCHES = 5
SMALLEST_BATCH = 10


def name_of(path):
    return path.name.partition(".")[0]


def read(path):
    if path.suffix == ".npz":
        return load(path.parent, name_of(path))
    table = pd.read_csv(path)
    return table.drop(columns="label"), np.unique(table["label"], return_inverse=True)[1]


def peer_features(kind, table):
    """Texts get graphssl's own vectors. Vectors get one common scale, or the linear models would be overpenalised."""
    if kind == "tables":
        return accuracy.standardised(table)
    X = TableEncoder(scale="none").fit_transform(table).astype(float) if kind == "text" else table
    return (X - X.mean(axis=0)) / np.sqrt(X.var(axis=0).mean())


def run_active(path, seed, is_ours):
    table, truth = read(path)
    batch = max(SMALLEST_BATCH, int(truth.max()) + 1)
    table, truth = draw_rows(table, truth, np.random.default_rng(seed))
    X = table if is_ours else peer_features(path.parent.name, table)
    counts = {"N": BATCHES * batch} | ({} if is_ours else {"2N": 2 * BATCHES * batch})
    for method, learner in ({OURS: active_learners.Graphssl} if is_ours else active_learners.PEERS).items():
        stages = active_learners.follow(learner(X, seed), truth, batch, counts.values())
        for labels, (y, predicted) in zip(counts, stages, strict=True):
            balanced = accuracy.balanced_error(predicted[y < 0], truth[y < 0])
            yield labels, method, {"error": error_percent(predicted, truth, y), "balanced error": balanced}


def run_tables(path, seed, is_ours):
    table, truth = draw_rows(*read(path), np.random.default_rng(seed))
    for count in accuracy.LABEL_COUNTS:
        y = keep_labels(truth, first_rows(truth, count))
        found = (
            {OURS: AutoGraphClassifier().fit(table, y).label_distributions_}
            if is_ours
            else accuracy.baseline_probabilities(table, y)
        )
        for method, probabilities in found.items():
            measures = accuracy.measure(probabilities[y < 0], np.unique(y[y >= 0]), truth[y < 0])
            yield count, method, {name: measures[name] for name in accuracy.HEADLINE}


def run_vectors(path, seed, is_ours):
    for per_class in (3, 20):
        X, y, truth = suite.draw(*read(path), per_class, seed)
        found = {OURS: AutoGraphClassifier().fit_predict(X, y)} if is_ours else suite.peer_predictions(X, y)
        for method, predicted in found.items():
            yield per_class, method, {"error": error_percent(predicted, truth, y)}


# Each part's function, the kinds of sets that it takes, and what its labels count.
PARTS = {
    "active": (run_active, ("tables", "vectors", "text"), "suggested labels"),
    "tables": (run_tables, ("tables",), "random labels"),
    "vectors": (run_vectors, ("vectors",), "labels a class"),
}


def run(part, path, seed, is_ours):
    where = {"set": f"{path.parent.name}/{name_of(path)}", "seed": seed}
    # Recorded, since small-text overrides a filter.
    with warnings.catch_warnings(record=True):
        found = list(PARTS[part][0](path, seed, is_ours))
    return [where | {"labels": labels, "method": method} | measures for labels, method, measures in found]


def version_of(path):
    """What the peers' features depend on."""
    return f"{zlib.crc32(path.read_bytes())}" + (f" {DEFAULT_TEXT_MODEL}" if path.parent.name == "text" else "")


def peer_runs(part, jobs, file, parallel):
    """The peers' results. Only those that the file lacks are computed, and each is added to it at once."""
    kept = dict(map(json.loads, file.read_text().splitlines())) if file.exists() else {}
    keys = {f"{part} {path.name} {version_of(path)} {seed}": (path, seed) for path, seed in jobs}
    missing = [key for key in keys if key not in kept]
    for key, rows in zip(missing, parallel(delayed(run)(part, *keys[key], False) for key in missing), strict=True):
        kept[key] = rows
        with file.open("a") as lines:
            print(json.dumps([key, rows]), file=lines)
    return [row for key in keys for row in kept[key]]


def comparison(runs, measure, labels):
    """Each set's best peer, chosen with hindsight, and graphssl's lead over it. With 2N, graphssl still has N."""
    means = runs.pivot_table(measure, ["labels", "set"], "method", sort=False)
    sign = 1 if measure == "average precision" else -1
    peers = sign * means.loc[labels].drop(columns=OURS, errors="ignore")
    table = pd.DataFrame({"best peer": peers.idxmax(axis=1), measure: sign * peers.max(axis=1)})
    if OURS in means:
        table[OURS] = means.loc["N" if labels == "2N" else labels, OURS]
        table["lead"] = sign * (table[OURS] - table[measure])
    return table


def report(part, runs):
    for labels in runs["labels"].unique():
        for measure in runs.columns.intersection(accuracy.HEADLINE):
            table = comparison(runs, measure, labels)
            worst = f". The least lead is {table['lead'].min():.1f}" if OURS in table else ""
            print_means(f"{part}: {measure}, %, where the peers have {labels} {PARTS[part][2]}{worst}", table)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with tables/, vectors/ and text/, from public_data.py")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--sets", nargs="+", help="only the sets with these names, or of these kinds")
    parser.add_argument("--draws", type=int, default=3)
    parser.add_argument("--cache", type=Path, help="keeps the peers' results; by default DATA/peers.jsonl")
    parser.add_argument("--peers-only", action="store_true", help="fill the cache, and do not run graphssl")
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    parallel = Parallel(options.jobs, return_as="generator")
    for part in options.parts:
        paths = [path for kind in PARTS[part][1] for path in sorted((options.data / kind).glob("*"))]
        paths = [path for path in paths if not options.sets or {name_of(path), path.parent.name} & {*options.sets}]
        jobs = [(path, seed) for path in paths for seed in range(options.draws)]
        if not jobs:
            print(f"{part}: no sets.\n")
            continue
        runs = peer_runs(part, jobs, options.cache or options.data / "peers.jsonl", parallel)
        if not options.peers_only:
            start = time.perf_counter()
            runs += [row for rows in parallel(delayed(run)(part, *job, True) for job in jobs) for row in rows]
            print(f"{part}: graphssl took {time.perf_counter() - start:.0f} s.\n")
        report(part, pd.DataFrame(runs))


if __name__ == "__main__":
    main()
