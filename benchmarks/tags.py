"""Tags: the automatic classifier beside one logistic regression a tag, and the cost of tags beside that of classes."""

import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score

import graphssl
from benchmarks.common import argument_parser, in_fresh_process, load, print_table
from benchmarks.regression import choose_and_fit
from graphssl.encoding.pretrained.text_model import DEFAULT_TEXT_MODEL

DIGIT_TAGS = {"even": [0, 2, 4, 6, 8], "high": [5, 6, 7, 8, 9], "prime": [2, 3, 5, 7], "loop": [0, 6, 8, 9], "one": [1]}
ATTRITION_TAGS = {"Attrition": "Yes", "OverTime": "Yes", "Department": "Sales", "MaritalStatus": "Single"}
SETTINGS = [{"C": C, "class_weight": weight} for C in (1, 100) for weight in (None, "balanced")]


def tasks(folder):
    """A name, the input, its encoder, and the true tags as a table of 0 and 1."""
    table = pd.read_csv(Path(folder) / "text" / "banking_tags.csv.gz", keep_default_na=False)
    truth = table["tags"].str.get_dummies(";").drop(columns="", errors="ignore")
    with_model = graphssl.TableEncoder(text_model=DEFAULT_TEXT_MODEL)
    yield "Banking", table["text"], with_model, truth
    yield "Banking, tags without names", table["text"], with_model, truth.set_axis(range(truth.shape[1]), axis=1)
    yield "Banking, without the extra", table["text"], graphssl.TableEncoder(text_model=None), truth
    X, digits = load(folder, "usps")
    X, digits = X[::5] / X.max(), digits[::5]
    yield "Digits", X, None, pd.DataFrame({tag: np.isin(digits, own) * 1 for tag, own in DIGIT_TAGS.items()})
    table = pd.read_csv(Path(folder) / "tables" / "attrition.csv.gz")
    truth = pd.DataFrame({column: (table[column] == value) * 1 for column, value in ATTRITION_TAGS.items()})
    yield "Attrition", table.drop(columns=list(ATTRITION_TAGS)), graphssl.TableEncoder(scale="standard"), truth


def logistic(features, truth, is_labeled):
    """One regression a tag, with the settings and the threshold that have the best cross-validated micro-F1."""
    # The coefficients lie in the span of the labelled rows, so this changes nothing but the time.
    centered = features - features[is_labeled].mean(axis=0)
    points = centered @ np.linalg.svd(centered[is_labeled], full_matrices=False)[2].T
    seen, labels, folds = points[is_labeled], truth[is_labeled], np.arange(is_labeled.sum()) % 5

    def chances(settings, train, asked):
        def of_tag(tag):
            if not np.ptp(tag):
                return np.full(len(asked), tag[0])
            return LogisticRegression(solver="liblinear", **settings).fit(seen[train], tag).predict_proba(asked)[:, 1]

        return np.column_stack([of_tag(tag) for tag in labels[train].T])

    def tuned(settings):
        held_out = np.empty(labels.shape)
        for fold in range(5):
            held_out[folds == fold] = chances(settings, folds != fold, seen[folds == fold])
        order = np.argsort(-held_out, axis=None)
        scores = 2 * np.cumsum(labels.flat[order]) / (np.arange(1, labels.size + 1) + labels.sum())
        return scores.max(), held_out.flat[order[scores.argmax()]], settings

    _, threshold, settings = max(map(tuned, SETTINGS), key=lambda found: found[0])
    return chances(settings, slice(None), points[~is_labeled]) >= threshold


def calibration_error(probabilities, truth):
    """The mean gap between probability and frequency in ten bins, over the cells with a probability of 0.1 or more."""
    chances, is_true = probabilities[probabilities >= 0.1], truth[probabilities >= 0.1]
    return np.abs(np.bincount((chances * 10).astype(int), chances - is_true)).sum() / len(chances)


def trial(X, encoder, truth, features, arguments, seed):
    def fit(is_labeled):
        # A user knows only the tags that they have used.
        y = truth.loc[:, truth[is_labeled].any()].where(pd.Series(is_labeled), axis=0)
        return graphssl.AutoGraphClassifier(encoder=encoder).fit(X, y)

    is_labeled, classifier = choose_and_fit(fit, len(truth), arguments.labels, seed, arguments.suggested)
    is_used, truth = truth[is_labeled].any().to_numpy(), truth.to_numpy()
    ours, asked = np.zeros_like(truth), truth[~is_labeled]
    ours[:, is_used] = classifier.transduction_
    score, (low, high) = f1_score(asked, ours[~is_labeled], average="micro"), classifier.error_interval_
    return [
        score,
        1 - classifier.error_estimate_,
        low <= 1 - score <= high,
        f1_score(asked, logistic(features, truth, is_labeled), average="micro"),
        calibration_error(classifier.label_distributions_[~is_labeled], asked[:, is_used]),
    ]


def accuracy(arguments):
    rows = []
    for name, X, encoder, truth in tasks(arguments.data):
        features = X if encoder is None else encoder.fit_transform(X)
        seeds = range(arguments.first_seed, arguments.first_seed + arguments.repeats)
        means = np.mean([trial(X, encoder, truth, features, arguments, seed) for seed in seeds], axis=0)
        rows.append([name, truth.shape[1], *(f"{100 * value:.1f}" for value in means)])
    print_table(
        ["Set", "Tags", "graphssl", "Its estimate", "Interval holds", "Logistic regression", "Calibration error"], rows
    )


def seconds(estimator, task):
    """Fit 50 clusters as 50 classes, or as 50 tags of which each row has two."""
    X, cluster = make_blobs(20_000, 128, centers=50, cluster_std=12, random_state=0)
    is_labeled = np.arange(len(X)) < 500
    labels = cluster.tolist() if task == "classes" else [{own, (7 * own + 1) % 50} for own in cluster.tolist()]
    y, classifier = [label if known else None for label, known in zip(labels, is_labeled, strict=True)], estimator()
    start = time.perf_counter()
    assert classifier.fit(X, y).label_distributions_.shape == (len(X), 50)
    return time.perf_counter() - start


def cost(arguments):
    rows = []
    for estimator in graphssl.AutoGraphClassifier, graphssl.GraphClassifier:
        classes, tags = (in_fresh_process(seconds, estimator, task)[0] for task in ("classes", "tags"))
        rows.append([f"`{estimator.__name__}()`", f"{classes:.1f}", f"{tags:.1f}", f"{tags / classes:.2f}"])
    print_table(["Estimator", "50 classes, seconds", "50 tags, seconds", "Ratio"], rows)


if __name__ == "__main__":
    parts = {"accuracy": accuracy, "cost": cost}
    parser = argument_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--repeats", type=int, default=20)
    parser.add_argument("--labels", type=int, default=100)
    parser.add_argument("--suggested", action="store_true")
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore", graphssl.UnreachedWarning)
    for part in options.parts:
        parts[part](options)
