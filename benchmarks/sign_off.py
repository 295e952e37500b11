"""From no labels to accepted rows: the first suggestions, audits, missing classes and explanations.

python -m benchmarks.sign_off DATA [--parts start accept missing explain] [--seed 0]

DATA holds the files that the benchmarks `automatic`, `tables`, `text_and_images` and `networks` read.
"""

import subprocess
import sys
import tempfile
import warnings
import zipfile
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd

import graphssl
from benchmarks import networks, suite, text_and_images
from benchmarks.common import argument_parser, draw_per_class, error_percent, keep_labels, print_table
from benchmarks.tables import sets as tables
from graphssl.review import acceptance
from graphssl.review.audit import Audit
from graphssl.tasks import Classes, Labels

AUDITED = {"shuttle": 60, "churn": 200, "spam": 150, "digits": 50, "stackoverflow": 100, "cifar10": 60, "cora": 140}
EXPLAINED = {"digits": 100, "credit": 60, "churn": 80, "stackoverflow": 80, "cifar10": 80, "cora": 84}
AUDIT_ROWS, AUDITS, PRECISIONS = 400, 100, (0.9, 0.95)


class Data:
    """A data set's rows in random order, with whatever else the classifier needs for them."""

    def __init__(self, arguments, name, rng, n_rows):
        folder, self.encoder, self.graph = arguments.data, None, None
        if name == "cora":
            network = networks.load(folder / "networks", name)
            self.X, self.truth, self.graph = network["X"], network["y"], network["edges"]
            return
        if name == "cifar10":
            paths = sorted(arguments.pictures.glob("*/*"))
            X, truth = pd.DataFrame({"path": map(str, paths)}), [path.parent.name for path in paths]
            self.encoder = graphssl.TableEncoder(images=["path"])
        elif name in text_and_images.SETS:
            table = text_and_images.read(folder, name)
            X, truth = table[["text"]], table["label"]
        else:
            X, truth = tables.read(folder, name) if name in tables.TARGETS else suite.load_set(folder, name)
        rows = rng.permutation(len(truth))[:n_rows]
        self.X = X.iloc[rows].reset_index(drop=True) if hasattr(X, "iloc") else X[rows].astype(float)
        self.truth = np.unique(np.asarray(truth)[rows], return_inverse=True)[1]

    def fit(self, rows, **settings):
        classifier = graphssl.AutoGraphClassifier(encoder=self.encoder, unlabeled=-1)
        return classifier.fit(self.X, keep_labels(self.truth, rows), graph=self.graph, **settings)

    def suggest(self, n, rows=None):
        y = None if rows is None else keep_labels(self.truth, rows)
        return graphssl.suggest(self.X, n, y, graph=self.graph, encoder=self.encoder, unlabeled=-1)


def start(arguments):
    lines = []
    for name in suite.SETS:
        results = []
        for draw in range(arguments.draws):
            rng = np.random.default_rng([arguments.seed, draw])
            data = Data(arguments, name, rng, suite.MAX_ROWS)
            n_classes, scores = len(set(data.truth)), []
            for rows in (rng.permutation(len(data.truth))[: 3 * n_classes], data.suggest(3 * n_classes)):
                found = set(data.truth[rows])
                # With labels of one class there is no model, and every row gets that class.
                predicted = data.fit(rows).transduction_ if len(found) > 1 else np.full_like(data.truth, min(found))
                scores.append(
                    [100 * len(found) / n_classes, error_percent(predicted, data.truth, keep_labels(data.truth, rows))]
                )
            results.append(np.ravel(scores, "F"))
        lines.append([name, *np.mean(results, axis=0)])
    lines.append(["**Mean**", *np.mean([line[1:] for line in lines], axis=0)])
    header = ["Set", "Classes covered, random", "suggested", "Error, random", "suggested"]
    print_table(header, [[name, *(f"{value:.1f}" for value in values)] for name, *values in lines])


def label_choices(data, n_labels, rng):
    """The labelled rows: at random, as `suggest` chose them in two batches, and from the top of a sorted file."""
    yield "random", rng.permutation(len(data.truth))[:n_labels]
    first = data.suggest(n_labels // 2)
    yield "suggested", np.r_[first, data.suggest(n_labels - len(first), first)]
    if data.graph is not None:
        key = np.bincount(data.graph.ravel())
    elif isinstance(data.X, np.ndarray):
        key = data.X.sum(axis=1)
    elif "path" in data.X:
        key = [Path(path).stat().st_size for path in data.X["path"]]
    else:
        key = data.X.iloc[:, 0]
    order = np.argsort(pd.Series(key).rank().to_numpy(), kind="stable")
    yield "top of a sorted file", order[tables.first_rows(data.truth[order], n_labels)]


def released_thresholds():
    """The class with which commit d0f0769 accepted rows. Its guarantee was for one look at one precision."""
    source = subprocess.check_output(["git", "show", "d0f0769:graphssl/estimators/risk_control.py"], text=True)
    module = sys.modules["released"] = ModuleType("released")
    exec(source.replace("graphssl.estimators.", "graphssl.review."), vars(module))
    return module.Thresholds


def audit_many_times(data, labeled, seed, one_look):
    """Draw many audits against one fit. The model never sees an audit's labels, so fitting again gives the same."""
    classifier = data.fit(labeled)
    is_wrong, model_alone = classifier.transduction_ != data.truth, classifier._results.findings
    task = Classes(np.arange(data.truth.max() + 1))
    confidence, is_open = model_alone.confidence, model_alone.audit.is_open
    is_eligible, chances = is_open & ~model_alone.is_unlike, np.zeros((len(is_open), len(task.names)))
    chances[:, classifier.classes_] = classifier.label_distributions_

    def audited(rows):
        codes, record = keep_labels(data.truth, np.r_[labeled, rows]), model_alone.extended(rows)
        given = {"audit": Audit.of(record, None, codes), "labels": Labels(task, codes, codes >= 0), "record": record}
        return replace(model_alone, predicted=classifier.transduction_, **given)

    records = []
    for repeat in range(AUDITS):
        rows = model_alone.audit.draw(AUDIT_ROWS, seed * AUDITS + repeat)
        found, others = audited(rows), np.setdiff1d(np.flatnonzero(is_open), rows)
        low, high = found.error_interval(0.9)
        record = {"error": is_wrong[others].mean(), "covered": low <= is_wrong[others].mean() <= high}
        mistakes = np.cumsum(is_wrong[others[np.argsort(-confidence[others], kind="stable")]])
        tested = rows[is_eligible[rows]]
        share = len(rows) / is_open.sum()
        thresholds = one_look.of(*(confidence[part] for part in (is_eligible, tested, tested[is_wrong[tested]])), share)
        for precision in PRECISIONS:
            result = acceptance.accept(found, chances, precision, 0.9)
            accepted, at = result.accepted, thresholds.lowest_passing(1 - precision, 0.1)
            is_good = 1 - mistakes / np.arange(1, len(others) + 1) >= precision
            record[f"short {precision}"] = accepted.any() and 1 - is_wrong[accepted].mean() < precision
            record[f"accepted {precision}"] = accepted.sum() / len(others)
            n_accepted = 0 if at is None else thresholds.n_rows[at] - thresholds.n_audited[at]
            record[f"one look {precision}"] = n_accepted / len(others)
            record[f"best {precision}"] = (np.flatnonzero(is_good).max(initial=-1) + 1) / len(others)
            record[f"said wrong {precision}"], record[f"wrong {precision}"] = result.n_wrong, is_wrong[accepted].sum()
        records.append(record)
    return pd.DataFrame(records).mean().to_dict() | {"groups": len(classifier._results.novelty.groups)}


def accept(arguments):
    lines, one_look = [], released_thresholds()
    for name, n_labels in AUDITED.items():
        rng = np.random.default_rng(arguments.seed)
        data = Data(arguments, name, rng, 3000)
        for choice, labeled in label_choices(data, n_labels, rng):
            figures = audit_many_times(data, labeled, arguments.seed, one_look)
            lines.append({"set": f"{name}, {n_labels}", "labels": choice} | figures)
    table = pd.DataFrame(lines)
    shown = ["error", *(f"{kind} {level}" for level in PRECISIONS for kind in ("accepted", "one look", "best"))]
    rows = [[line["set"], line["labels"], *(f"{100 * line[column]:.0f}" for column in shown)] for line in lines]
    print_table(["Set and labels", "Chosen", *shown], rows)
    print(table.drop(columns="set").groupby("labels").mean().round(3).T.to_string())
    print(f"Over {AUDITS * len(table):,} audits:", table.mean(numeric_only=True).round(3).to_dict())
    print("In the worst line:", table.filter(like="short").max().to_dict(), flush=True)


def missing(arguments):
    lines = []
    for per_class in (3, 5, 10):
        named, false_alarms = 0, 0
        for draw in range(10):
            rng = np.random.default_rng([arguments.seed, per_class, draw])
            data = Data(arguments, "digits", rng, None)
            rows, absent = draw_per_class(data.truth, per_class, rng), rng.choice(10, 2, replace=False)
            false_alarms += "missing class" in data.fit(rows).summary()
            classifier = data.fit(rows[~np.isin(data.truth[rows], absent)])
            groups = classifier.missing_classes().query("group == 1")["row"]
            named += "missing class" in classifier.summary() and np.isin(data.truth[groups], absent).mean() > 0.5
        lines.append([per_class, f"{named} of 10", f"{false_alarms} of 10"])
    print_table(["Labels a digit", "Two digits unlabelled: named", "All labelled: any group named"], lines)


def explain(arguments):
    """Fit again without the listed labels, and without as many others of the same class."""
    lines, n_rows = [], arguments.rows
    for name, n_labels in EXPLAINED.items():
        rng = np.random.default_rng(arguments.seed)
        data = Data(arguments, name, rng, 500)
        labeled = rng.permutation(len(data.truth))[:n_labels]
        classifier, falls = data.fit(labeled), []
        is_testable = np.bincount(data.truth[labeled], minlength=data.truth.max() + 1)[classifier.transduction_] > 1
        asked = rng.permutation(np.setdiff1d(np.flatnonzero(is_testable), labeled))[:n_rows]
        for row, listed in classifier.explain(asked, n_columns=0).groupby("row"):
            label, hidden = listed["predicted"].iloc[0], listed["labeled_row"].dropna().to_numpy(int)
            others = rng.permutation(np.setdiff1d(labeled[data.truth[labeled] == label], hidden))[: len(hidden)]
            refits = (data.fit(np.setdiff1d(labeled, rows)) for rows in (hidden, others))
            after = [refit.label_distributions_[row, refit.classes_ == label][0] for refit in refits]
            falls.append(listed["confidence"].iloc[0] - np.array(after))
        listed_fall, other_fall = np.transpose(falls)
        lines.append([name, int(np.sum(listed_fall > other_fall)), listed_fall.mean(), other_fall.mean()])
    rows = [[name, f"{count} of {n_rows}", f"{listed:.2f}", f"{other:.2f}"] for name, count, listed, other in lines]
    rows.append(["**All**", f"{sum(line[1] for line in lines)} of {n_rows * len(lines)}", "", ""])
    print_table(["Set", "The listed labels matter more", "Mean fall, listed labels", "Mean fall, other labels"], rows)


PARTS = {"start": start, "accept": accept, "missing": missing, "explain": explain}


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--draws", type=int, default=2, help="draws of each set in the part `start`")
    parser.add_argument("--rows", type=int, default=15, help="rows of each set in the part `explain`")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", graphssl.UnreachedWarning)
    with tempfile.TemporaryDirectory() as pictures, zipfile.ZipFile(arguments.data / "images/cifar10.zip") as archive:
        archive.extractall(pictures)
        arguments.pictures = Path(pictures)
        for part in arguments.parts:
            PARTS[part](arguments)


if __name__ == "__main__":
    main()
