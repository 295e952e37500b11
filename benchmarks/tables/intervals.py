"""How often the 90% intervals hold, for several ways of choosing the labels."""

import numpy as np
import pandas as pd

from benchmarks.common import error_percent, keep_labels, print_table
from benchmarks.tables.sets import CLASSIFIERS, OTHER_SETS, TARGETS, draw, first_rows, fitter

BATCH = 30


def jobs():
    return [(kind, name) for kind in CLASSIFIERS for name in [*TARGETS, *OTHER_SETS]]


def run(folder, kind, name, seed):
    rng = np.random.default_rng([seed, 0])
    table, truth = draw(folder, name, rng)
    fit, start = fitter(kind, table), keep_labels(truth, first_rows(truth, 40))
    first = fit(start)
    sizes = np.bincount(truth)[first.classes_]
    sought = first.classes_[np.argmin(np.where(sizes >= BATCH, sizes, len(truth)))]

    def in_two_batches(choose):
        y = labeled_too(start, truth, choose(first, start))
        return labeled_too(y, truth, choose(fit(y), y))

    ways = {
        "40 at random": start,
        "150 at random": keep_labels(truth, rng.permutation(len(truth))[:150]),
        "From suggest": in_two_batches(lambda clf, y: clf.suggest(BATCH)),
        "Least confident": in_two_batches(lambda clf, y: highest(-clf.label_distributions_.max(axis=1), y, BATCH)),
        "A search": in_two_batches(
            lambda clf, y: highest(clf.label_distributions_[:, np.searchsorted(clf.classes_, sought)], y, BATCH)
        ),
        "Copied predictions": labeled_too(
            start, first.transduction_, highest(first.label_distributions_.max(axis=1), start, len(truth) // 2)
        ),
        "Top of a sorted file": keep_labels(truth, top_of_sorted(table, truth, rng)),
        "Ten of each class": keep_labels(truth, of_each_class(truth, 10)),
    }
    data = "tables" if name in TARGETS else "others"
    return [
        {"Data": data, "Classifier": kind, "Labels": way} | measure(first if y is start else fit(y), y, truth, sought)
        for way, y in ways.items()
    ]


def labeled_too(y, classes, rows):
    y = y.copy()
    y[rows] = classes[rows]
    return y


def highest(values, y, count):
    """The unlabelled rows with the highest values."""
    return np.argsort(np.where(y < 0, -values, np.inf), kind="stable")[:count]


def top_of_sorted(table, truth, rng):
    """The first 60 rows after sorting by a random one of the columns with the most different values."""
    table = pd.DataFrame(table)
    column = rng.choice(table.nunique().nlargest(3).index)
    order = table[column].sort_values(kind="stable").index.to_numpy()
    return order[first_rows(truth[order], 60)]


def of_each_class(truth, count):
    """The first rows of each class, but no more than half of it."""
    classes = [np.flatnonzero(truth == code) for code in np.unique(truth)]
    return np.concatenate([rows[: min(count, (len(rows) + 1) // 2)] for rows in classes])


def measure(clf, y, truth, sought):
    error, (low, high) = error_percent(clf.transduction_, truth, y), 100 * np.array(clf.error_interval_)
    quality = clf.quality()
    is_true, is_predicted = (classes[y < 0, None] == clf.classes_ for classes in (truth, clf.transduction_))
    n_right = pd.Series((is_true & is_predicted).sum(axis=0), quality.index)

    def holds(name, values):
        return values.between(quality[f"{name}_low"], quality[f"{name}_high"])[values.notna()]

    of_shares = holds("share", pd.Series(np.mean(truth[:, None] == clf.classes_, axis=0), quality.index))
    return {
        "True error": error,
        "Estimate": 100 * clf.error_estimate_,
        "Width": high - low,
        "Error held": 100.0 * (low <= error <= high),
        "Shares held": 100 * of_shares.mean(),
        "Rare share held": 100.0 * of_shares.get(sought, np.nan),
        "Precisions held": 100 * holds("precision", n_right / is_predicted.sum(axis=0)).mean(),
        "Recalls held": 100 * holds("recall", n_right / is_true.sum(axis=0)).mean(),
    }


def report(runs):
    for (data, kind), group in pd.DataFrame(runs).groupby(["Data", "Classifier"], sort=False):
        means = group.groupby("Labels", sort=False).mean(numeric_only=True).round(1).reset_index()
        print(f"Means, %: {data}, {kind} classifier, {len(group) // len(means)} runs")
        print_table(means.columns, means.to_numpy())
