"""Error, Brier score and confidence with random labels, beside four supervised baselines."""

import time

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from sklearn.preprocessing import StandardScaler

from benchmarks.common import keep_labels, print_table
from benchmarks.tables.sets import TARGETS, draw, first_rows
from graphssl import AutoGraphClassifier, TableEncoder

LABEL_COUNTS = (40, 150)
CONFIDENT = 0.7
HEADLINE = ["error", "balanced error", "average precision"]
BASELINES = {
    "forest": RandomForestClassifier(300, random_state=0),
    "boosting": GradientBoostingClassifier(random_state=0),
    "logistic": LogisticRegression(max_iter=1000),
    "commonest": DummyClassifier(),
}


def jobs():
    return [(name, count) for name in TARGETS for count in LABEL_COUNTS]


def run(folder, name, count, seed):
    table, truth = draw(folder, name, np.random.default_rng(seed))
    y = keep_labels(truth, first_rows(truth, count))
    start = time.process_time()
    clf = AutoGraphClassifier().fit(table, y)
    found, seconds = {"automatic": clf.label_distributions_}, time.process_time() - start
    found |= baseline_probabilities(table, y)
    return [
        {"table": name, "labels": count, "method": method, "seconds": seconds}
        | measure(probabilities[y < 0], clf.classes_, truth[y < 0])
        for method, probabilities in found.items()
    ]


def standardised(table):
    return StandardScaler().fit_transform(TableEncoder(scale="none").fit_transform(table))


def baseline_probabilities(table, y):
    X = standardised(table)
    return {method: model.fit(X[y >= 0], y[y >= 0]).predict_proba(X) for method, model in BASELINES.items()}


def balanced_error(predicted, truth):
    """The mean of the classes' errors."""
    return 100 * np.mean([np.mean(predicted[truth == label] != label) for label in np.unique(truth)])


def average_precision(probabilities, classes, truth):
    """The mean over all classes but the commonest. A class without any label has the same score in every row."""
    smaller = np.setdiff1d(truth, np.bincount(truth).argmax())
    return 100 * np.mean([average_precision_score(truth == c, probabilities @ (classes == c)) for c in smaller])


def measure(probabilities, classes, truth):
    predicted, confidence = classes[probabilities.argmax(axis=1)], probabilities.max(axis=1)
    is_right, is_class = predicted == truth, truth[:, None] == classes
    is_bold = (predicted != np.bincount(truth).argmax()) & (confidence >= CONFIDENT)
    return {
        "error": 100 * np.mean(~is_right),
        "balanced error": balanced_error(predicted, truth),
        "average precision": average_precision(probabilities, classes, truth),
        # A class without any label has the probability 0.
        "brier": 100 * np.mean(((probabilities - is_class) ** 2).sum(axis=1) + ~is_class.any(axis=1)),
        "bold": is_bold.sum(),
        "claimed": confidence[is_bold].sum(),
        "right": is_right[is_bold].sum(),
    }


def report(runs):
    runs, columns = pd.DataFrame(runs), {}
    for count, group in runs.groupby("labels"):
        errors = group.pivot_table("error", "table", "method")
        best = errors[list(BASELINES)]
        errors.loc["Mean"], lowest = errors.mean(), best.min(axis=1)
        named = [f"{lowest[name]:.1f} {best.loc[name].idxmin()}" for name in best.index]
        columns[f"{count} labels: best baseline"] = [*named, f"{lowest.mean():.1f}"]
        for method in ("forest", "automatic"):
            columns[f"{count}: {method}"] = errors[method].round(1).tolist()
    print("Error, %")
    print_table(["Table", *columns], zip(errors.index, *columns.values(), strict=True))
    means = runs.groupby(["labels", "method"])[HEADLINE].mean().round(1).reset_index()
    print("Means over the tables, %")
    print_table(means.columns.str.capitalize(), means.to_numpy())

    rows = []
    for (count, method), group in runs[runs["method"] != "commonest"].groupby(["labels", "method"]):
        claimed, right = group[["claimed", "right"]].sum() / group["bold"].sum()
        rows.append([count, method, f"{group['brier'].mean():.1f}", f"{claimed:.3f}", f"{right:.3f}"])
    print(f"The Brier score, and the rows that get a smaller class at {CONFIDENT} or more")
    print_table(["Labels", "Method", "Brier score × 100", "Mean confidence", "Share right"], rows)
    print(f"One automatic fit with its probabilities took {runs['seconds'].mean():.1f} s.\n")
