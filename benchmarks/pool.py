"""What each candidate of the automatic classifier earns: the change in error when it is left out of the blend.

python -m benchmarks.pool DATA [MORE_DATA ...] --cache FOLDER [--draws 2]

Every candidate is fitted once for each draw, and its scores are kept in the cache. The blend's weights and class
offsets are then fitted again without it, with the class shares and the temperature of the whole blend.
"""

import argparse
import copy
import pickle
import warnings
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.special import log_softmax

import graphssl
from benchmarks import networks, suite
from benchmarks.common import keep_labels, print_table
from benchmarks.tables import sets
from graphssl.auto import blend, pool
from graphssl.auto.candidate import Candidate, Training
from graphssl.models.calibration import ScoredRows
from graphssl.models.held_out import rows_of

MAX_ROWS = 1500
SHAPES = ("dollar_sign", "surface_helix", "surface_sphere", "two_planes")


def data_sets(folders):
    """Yield the kind and name of each set, a function that gives its features, classes and edges, and its labels."""
    for folder in folders:
        for path in sorted(folder.glob("tables/*.csv.gz")):
            yield "tables", path.name.split(".")[0], lambda path=path: _table(path), (40, 150, 10)
        for path in sorted([*folder.glob("*.npz"), *folder.glob("vectors/*.npz")]):
            yield "vectors", path.stem, lambda path=path: (*suite.load_set(path.parent, path.stem), None), (3, 20)
        for path in sorted(folder.glob("networks/*.npz")):
            yield "networks", path.stem, lambda path=path: _network(path), (3, 20)
    for name in SHAPES:
        make = getattr(graphssl.datasets, f"make_{name}")
        yield "shapes", name, lambda make=make: (*make(MAX_ROWS), None), (1, 10)


def _table(path):
    table = pd.read_csv(path)
    return table, table.pop(sets.TARGETS.get(path.name.split(".")[0], "label")).astype(str).to_numpy(), None


def _network(path):
    data = networks.load(path.parent, path.stem)
    return data.get("X"), data["y"].clip(0), data["edges"]


def draw(kind, X, truth, edges, n_labels, seed):
    """Random rows, and random labels with at least one of each class.

    Up to 20, `n_labels` is for each class: on average, or for a table exactly, as far as half of the class goes.
    """
    rng = np.random.default_rng(seed)
    if edges is None:
        rows = rng.permutation(len(truth))[:MAX_ROWS]
        X, truth = X.iloc[rows] if kind == "tables" else X[rows].astype(float), truth[rows]
    truth, order = np.unique(truth, return_inverse=True)[1], rng.permutation(len(truth))
    if kind == "tables" and n_labels <= 20:
        classes = (order[truth[order] == code] for code in range(truth.max() + 1))
        return (
            X,
            truth,
            keep_labels(truth, np.concatenate([rows[: min(n_labels, 1 + len(rows) // 2)] for rows in classes])),
        )
    first = order[np.unique(truth[order], return_index=True)[1]]
    count = min(n_labels if kind == "tables" else n_labels * len(first), len(truth) // 2)
    return X, truth, keep_labels(truth, np.r_[first, order[~np.isin(order, first)][: max(count - len(first), 0)]])


def record(X, truth, y, edges):
    """All that `replay` needs of one draw."""
    keys, jobs, methods_of = {}, [], pool._methods

    def with_keys(rows, factor, job):
        jobs.append(job)
        for row in rows:
            for view in row.views:
                for method in methods_of([row._replace(views=(view,))], factor, job):
                    keys[method.solver] = (
                        method,
                        view,
                        " ".join(each.__name__ for each in row.when).replace("<lambda>", "up_to"),
                    )
                    yield method

    with patch.object(pool, "_methods", with_keys):
        model = graphssl.AutoGraphClassifier().fit(X, y, graph=edges)._model
    training, rows = Training(jobs[0].samples, None), rows_of(model.blend.folds)
    candidates = [Candidate(method, training) for method, _, _ in keys.values()]
    held_out = np.array([each.held_out(model.blend.folds) for each in candidates])
    scored = np.random.default_rng(0).permutation(model.samples.unlabeled)[:MAX_ROWS]
    return {
        "names": [
            f"{view}: {each.name} [{when}]" for each, (_, view, when) in zip(candidates, keys.values(), strict=True)
        ],
        "stack": blend._stack(jobs[0], held_out, rows, np.array([each.prior for each in candidates])),
        "scores": np.array([each.scores()[scored] for each in candidates], dtype=np.float32),
        "truth": truth[scored],
        "labels": truth[rows],
        "counts": model.samples.class_counts,
        "n_rows": len(truth),
        "shares": model.shares.fitted,
        "sharpness": model.calibration.sharpness,
    }


def blended(case, left_out=()):
    """The unlabelled rows' scores without the candidates of these names."""
    kept, stack = ~np.isin(case["names"], list(left_out)), copy.copy(case["stack"])
    stack._held_out, stack._prior = stack._held_out[kept], stack._prior[kept] / stack._prior[kept].sum()
    return np.tensordot(stack.member_weights(), case["scores"][kept], 1)


def replay(case, left_out=()):
    """The error in %, and 100 times the log loss."""
    scores, truth = blended(case, left_out), case["truth"]
    rows = ScoredRows(scores, np.full(len(scores), 1 / len(scores)), truth[:0], case["counts"])
    logs = log_softmax(case["sharpness"] * (scores + rows.offsets(case["sharpness"], case["shares"])), axis=1)
    return 100 * np.array([np.mean(logs.argmax(axis=1) != truth), -logs[np.arange(len(truth)), truth].clip(-7).mean()])


def cases(folders, cache, n_draws):
    """By kind and name, the records of each set."""
    found = defaultdict(list)
    for seed in range(n_draws):
        for kind, name, load, sizes in data_sets(folders):
            for n_labels in sizes:
                if not (path := cache / f"{kind}-{name}-{n_labels}-{seed}.pickle").exists():
                    X, truth, edges = load()
                    path.write_bytes(pickle.dumps(record(*draw(kind, X, truth, edges, n_labels, seed), edges)))
                found[kind, name].append(pickle.loads(path.read_bytes()))
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--draws", type=int, default=2)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    arguments.cache.mkdir(exist_ok=True)
    changes = defaultdict(dict)
    for (_, name), records in cases(arguments.data, arguments.cache, arguments.draws).items():
        whole = [replay(case) for case in records]
        for candidate in {each for case in records for each in case["names"]}:
            pairs = zip(records, whole, strict=True)
            changes[candidate][name] = np.mean([replay(case, [candidate])[0] - own[0] for case, own in pairs])
    rows = [
        (
            candidate,
            len(by_set),
            f"{np.mean([*by_set.values()]):+.2f}",
            f"{max(by_set.values()):+.1f} on {max(by_set, key=by_set.get)}",
        )
        for candidate, by_set in sorted(changes.items(), key=lambda pair: -np.mean([*pair[1].values()]))
    ]
    print_table(["Left out", "Sets", "Mean change in error", "Largest"], rows)


if __name__ == "__main__":
    main()
