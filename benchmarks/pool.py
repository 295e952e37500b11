"""What each candidate of the automatic estimators earns: the change in error when it is left out of the blend.

python -m benchmarks.pool DATA [MORE_DATA ...] --cache FOLDER [--parts text tags] [--draws 2]

Every candidate is fitted once for each draw, and its scores are kept in the cache. The blend's weights and class
offsets are then fitted again without it, with the class shares and the calibration of the whole blend. Errors are in %:
for numbers that of guessing the median is 100, and for tags it is 1 − micro-F1.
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
from benchmarks.common import print_table
from benchmarks.pool_cases import MAX_ROWS, N_LABELS, data_sets, draw
from graphssl.auto import automatic, blend, pool
from graphssl.auto.candidate import Candidate, Training
from graphssl.models.calibration import ScoredRows
from graphssl.models.held_out import rows_of
from graphssl.models.value_model import within_reach

PARTS = ("tables", "vectors", "shapes", "networks", "text", "images", "numbers", "tags", "large")


def fit(part, data, labeled):
    """The fitted estimator, and the truth as its model sees it: class codes, numbers, or the tags that it knows."""
    X, truth, edges, encoder = data
    is_labeled, estimator = np.isin(np.arange(len(truth)), labeled), graphssl.AutoGraphClassifier(encoder=encoder)
    if part == "numbers":
        y, estimator = np.where(is_labeled, truth, np.nan), graphssl.AutoGraphRegressor(encoder=encoder)
    elif part == "tags":
        truth = truth.loc[:, truth[is_labeled].any()].to_numpy(), truth.columns[truth[is_labeled].any()]
        y, truth = pd.DataFrame(np.where(is_labeled[:, None], truth[0], np.nan), columns=truth[1]), truth[0]
    else:
        y, truth = np.where(is_labeled, truth, None), np.unique(truth, return_inverse=True)[1]
    return estimator.fit(X.reset_index(drop=True) if isinstance(X, pd.DataFrame) else X, y, graph=edges), truth


def title(row, key):
    uses = (f"{use.name}({', '.join(map(str, use.parameters.values()))})" for use in row[1:3] if use)
    when = " ".join(each.__name__ for each in row.when).replace("<lambda>", "up_to")
    return f"{key}: {' '.join(uses).replace('()', '')} [{when}]"


def record(part, data, labeled):
    """All that `replay` needs of one draw."""
    titles, found, methods_of = {}, [], pool._methods

    def with_titles(rows, factor, job):
        for row in rows:
            for key in row.views:
                for method in methods_of([row._replace(views=(key,))], factor, job):
                    titles[method.solver] = title(row, key)
                    yield method

    def choose(job):
        found.append((job, list(pool.choose_methods(job))))
        return found[0][1]

    with patch.object(pool, "_methods", with_titles), patch.object(automatic, "choose_methods", choose):
        estimator, truth = fit(part, data, labeled)
    (job, methods), model = found[0], estimator._model
    training, rows = Training(job.samples, None), rows_of(model.blend.folds)
    candidates = [Candidate(method, training) for method in methods]
    held_out = np.array([each.held_out(model.blend.folds) for each in candidates])
    scored = np.random.default_rng(0).permutation(model.samples.unlabeled)[: MAX_ROWS * (3 if part == "large" else 1)]
    case = {
        "names": [titles.get(each.solver, f"{each.view.name}: {each.name}") for each in candidates],
        "stack": blend._stack(job, held_out, rows, np.array([each.prior for each in candidates])),
        "scores": np.array([each.scores()[scored] for each in candidates], dtype=np.float32),
        "truth": truth[scored],
    }
    if part == "numbers":
        return case | {"scale": estimator._scale, "reach": within_reach(np.array([-np.inf, np.inf]), job.samples)}
    if part == "tags":
        return case | {"calibration": estimator._results._calibration}
    counts = model.samples.class_counts
    return case | {"counts": counts, "shares": model.shares.fitted, "sharpness": model.calibration.sharpness}


def blended(case, left_out=()):
    """The unlabelled rows' scores without the candidates of these names."""
    kept, stack = ~np.isin(case["names"], list(left_out)), copy.copy(case["stack"])
    stack._held_out, stack._prior = stack._held_out[kept], stack._prior[kept] / stack._prior[kept].sum()
    return np.tensordot(stack.member_weights(), case["scores"][kept], 1)


def replay(case, left_out=()):
    """The error in %, and a measure that large mistakes weigh on: 100 times the log loss, or the root mean square."""
    scores, truth = blended(case, left_out), case["truth"]
    if "scale" in case:
        errors = case["scale"].inverse(scores[:, 0].clip(*case["reach"])) - truth
        return 100 * np.array([abs(errors).mean() / abs(truth - np.median(truth)).mean(), errors.std() / truth.std()])
    if "calibration" in case:
        chances = case["calibration"](scores)
        highest = np.argsort(-chances, axis=None)[: truth.sum()]
        return 100 * np.array([1 - truth.flat[highest].mean(), -np.log(np.where(truth, chances, 1 - chances)).mean()])
    rows = ScoredRows(scores, np.full(len(scores), 1 / len(scores)), truth[:0], case["counts"])
    logs = log_softmax(case["sharpness"] * (scores + rows.offsets(case["sharpness"], case["shares"])), axis=1)
    return 100 * np.array([np.mean(logs.argmax(axis=1) != truth), -logs[np.arange(len(truth)), truth].clip(-7).mean()])


def cases(folders, cache, wanted, seeds):
    """By kind and name, the records of each set of one part."""
    found = defaultdict(list)
    for part, kind, name, read in data_sets(folders):
        for seed in seeds if part == wanted else ():
            for n_labels in N_LABELS.get(part, (3, 20)):
                if not (path := cache / f"{part}-{kind}-{name}-{n_labels}-{seed}.pickle").exists():
                    drawn = draw(part, read(), n_labels, seed)
                    path.write_bytes(pickle.dumps(drawn and record(part, *drawn)))
                if case := pickle.loads(path.read_bytes()):
                    found[kind, name].append(case)
    return found


def report(part, found):
    changes = defaultdict(dict)
    for (_, name), records in found.items():
        whole = [replay(case)[0] for case in records]
        for candidate in {each for case in records for each in case["names"]}:
            pairs = [(case, own) for case, own in zip(records, whole, strict=True) if candidate in case["names"]]
            changes[candidate][name] = np.mean([replay(case, [candidate])[0] - own for case, own in pairs])
    rows = [
        (
            candidate,
            len(by_set),
            f"{np.mean([*by_set.values()]):+.2f}",
            f"{max(by_set.values()):+.1f} on {max(by_set, key=by_set.get)}",
        )
        for candidate, by_set in sorted(changes.items(), key=lambda pair: -np.mean([*pair[1].values()]))
    ]
    print_table([f"Left out, on {part}", "Sets", "Mean change in error", "Largest"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, nargs="+")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--draws", type=int, default=2)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    arguments.cache.mkdir(exist_ok=True)
    for part in arguments.parts:
        report(part, cases(arguments.data, arguments.cache, part, range(arguments.draws)))


if __name__ == "__main__":
    main()
