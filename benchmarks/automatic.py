"""The automatic classifier on twelve data sets beside six peers: error, calibration, suggestions and suspects."""

import time
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from benchmarks.common import argument_parser, draw_per_class, error_percent, keep_labels, print_table
from benchmarks.suite import PEERS, SETS, draw, load_set, peer_predictions
from graphssl import AutoGraphClassifier, GraphClassifier

ADDED_PER_CLASS = 7
CHANGED_SHARE = 0.05


def calibration_error(clf, truth, y):
    """The expected calibration error of the top class on the unlabelled rows, in 15 equal bins."""
    confidence = clf.label_distributions_.max(axis=1)[y == -1]
    is_right = (clf.transduction_ == truth)[y == -1]
    return np.abs(np.bincount(np.minimum(confidence * 15, 14).astype(int), confidence - is_right)).sum() / len(is_right)


def error_with_more_labels(X, y, truth, rows):
    more = keep_labels(truth, np.concatenate([np.flatnonzero(y >= 0), rows]))
    return error_percent(AutoGraphClassifier().fit_predict(X, more), truth, more)


def suspects_found(X, truth, rng):
    """Change some of 20 labels a class. The share of those among as many top suspects, for each classifier."""
    n_classes = truth.max() + 1
    y = keep_labels(truth, draw_per_class(truth, 20, rng))
    changed = rng.choice(np.flatnonzero(y >= 0), round(CHANGED_SHARE * 20 * n_classes), replace=False)
    y[changed] = (y[changed] + rng.integers(1, n_classes, len(changed))) % n_classes
    return {
        f"found {name}": 100 * np.isin(changed, clf.fit(X, y).suspects()["row"][: len(changed)]).mean()
        for name, clf in (("auto", AutoGraphClassifier()), ("default", GraphClassifier()))
    }


def run(folder, name, per_class, seed):
    warnings.simplefilter("ignore")
    X, y, truth = draw(*load_set(folder, name), per_class, seed)
    rng = np.random.default_rng([seed, 1])
    result = {"set": name, "labels": per_class}
    result |= {peer: error_percent(labels, truth, y) for peer, labels in peer_predictions(X, y).items()}
    start = time.process_time()
    auto = AutoGraphClassifier().fit(X, y)
    result["seconds"] = time.process_time() - start
    for key, clf in (("auto", auto), ("default", GraphClassifier().fit(X, y))):
        result[key] = error_percent(clf.transduction_, truth, y)
        result[f"ece {key}"] = calibration_error(clf, truth, y)
    result["covered"] = 100.0 * (auto.error_interval_[0] <= result["auto"] / 100 <= auto.error_interval_[1])
    if per_class == 3:
        count = ADDED_PER_CLASS * len(auto.classes_)
        result["suggested"] = error_with_more_labels(X, y, truth, auto.suggest(count))
        result["random"] = error_with_more_labels(X, y, truth, rng.permutation(np.flatnonzero(y < 0))[:count])
    elif name in ("digits", "mnist", "usps"):
        result |= suspects_found(X, truth, rng)
    return result


def print_means(title, means, digits=1):
    print(title)
    means = pd.concat([means, means.select_dtypes("number").mean().to_frame("Mean").T]).round(digits)
    print_table(["Set", *means.columns], means.fillna("").reset_index().to_numpy())


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--first-seed", type=int, default=0, help="the defaults were chosen on seeds from 1000")
    parser.add_argument("--draws", type=int, default=5)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.draws)
    jobs = [delayed(run)(options.data, name, count, seed) for name in SETS for count in (3, 20) for seed in seeds]
    runs = pd.DataFrame(Parallel(options.jobs)(jobs))

    means = {count: group.groupby("set").mean() for count, group in runs.groupby("labels")}
    for count, table in means.items():
        table["best peer"], table["its error"] = table[PEERS].idxmin(axis=1), table[PEERS].min(axis=1)
        table["difference"] = table["auto"] - table["its error"]
        print_means(
            f"Error, %, {count} labels a class",
            table[["best peer", "its error", "default", "auto", "difference"]],
        )
        print_means("Calibration and cost", table[["ece default", "ece auto", "covered", "seconds"]], digits=3)
    print_means(f"Error, %, after {ADDED_PER_CLASS} more labels a class", means[3][["random", "suggested"]])
    print_means("Changed labels among the top suspects, %", means[20][["found default", "found auto"]].dropna())


if __name__ == "__main__":
    main()
