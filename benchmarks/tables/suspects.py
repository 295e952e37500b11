"""What `suspects` lists, among right labels and where a tenth of them are changed at random."""

import numpy as np
import pandas as pd

from benchmarks.common import keep_labels, print_table
from benchmarks.tables.sets import CLASSIFIERS, TARGETS, draw, first_rows, fitter

CHANGED_SHARE = 0.1
BANDS = [0, 0.25, 0.5, 0.75, 1]


def jobs():
    return [(kind, name) for kind in CLASSIFIERS for name in TARGETS]


def run(folder, kind, name, seed):
    rng = np.random.default_rng([seed, 0])
    table, truth = draw(folder, name, rng)
    fit, rows = fitter(kind, table), first_rows(truth, 40)
    for _ in range(2):
        rows = np.r_[rows, fit(keep_labels(truth, rows)).suggest(30)]
    results = []
    for way, right in (("100 from suggest", keep_labels(truth, rows)), ("Every row", truth)):
        for share in (0, CHANGED_SHARE):
            y = changed(right, share, rng)
            listed = fit(y).suspects()
            is_wrong = (y != right)[listed["row"]]
            results.append(
                {"Labels": way, "Classifier": kind, "Changed, %": round(100 * share)}
                | {"Wrong": np.sum(y != right), "Listed": len(listed), "Listed and wrong": is_wrong.sum()}
                | {"Sum of the scores": listed["score"].sum(), "listed": listed[["score"]].assign(wrong=is_wrong)}
            )
    return results


def changed(y, share, rng):
    """The labels, with this share of them changed to any other class."""
    y, labeled = y.copy(), np.flatnonzero(y >= 0)
    classes = np.unique(y[labeled])
    for row in rng.choice(labeled, round(share * len(labeled)), replace=False):
        y[row] = rng.choice(classes[classes != y[row]])
    return y


def report(runs):
    runs = pd.DataFrame(runs)
    means = runs.groupby(["Labels", "Classifier", "Changed, %"]).mean(numeric_only=True).round(1).reset_index()
    print("Labels, mean of a run")
    print_table(means.columns, means.to_numpy())
    rows = []
    for way, group in runs.groupby("Labels"):
        listed = pd.concat(group["listed"].tolist())
        for band, part in listed.groupby(pd.cut(listed["score"], BANDS), observed=True):
            rows.append([way, band, len(part), f"{part['score'].mean():.2f}", f"{part['wrong'].mean():.2f}"])
    print("The listed labels of all runs, by their scores")
    print_table(["Labels", "Scores", "Listed", "Mean score", "Share wrong"], rows)
