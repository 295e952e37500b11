"""Weak labels: accuracy beside the peers, harm from bad sources, the choice of rows to label, labellers, and time."""

import argparse
import copy
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits, make_classification

import graphssl
from benchmarks.common import print_table
from benchmarks.weak import peers

DRAWS = range(5)
LABEL_MODELS = peers.snorkel, peers.dawid_skene, peers.dawid_skene_with_blanks


def read(path):
    table = pd.read_csv(path, low_memory=False)
    votes = table.filter(regex=r"^(rule_|source_|crowd$)")
    return table.drop(columns=["label", *votes]), table["label"].to_numpy(object), votes.astype(object)


def drawn(truth, n_labels, seed):
    """Random rows, so a rare class may have no label."""
    return np.where(np.random.default_rng(seed).permutation(len(truth)) < n_labels, truth, None)


def refit(start, y, votes):
    """The same as a new fit, on rows that are already encoded and joined."""
    return copy.copy(start).update(y, weak=votes)


def accuracy(predicted, truth, y):
    return 100 * np.mean((predicted == truth)[pd.isna(y)])


def holds(model, truth, y):
    return model.error_interval_[0] <= 1 - accuracy(model.transduction_, truth, y) / 100 <= model.error_interval_[1]


def against_peers(start, X, truth, votes, n_labels):
    points, found = peers.features(start.encoder_, X), []
    for seed in DRAWS:
        y = drawn(truth, n_labels, seed)
        both, alone = refit(start, y, votes), refit(start, y, {})
        others = [peers.majority(votes, y, seed), alone.transduction_]
        others += [peers.then_classifier(model, points, votes, y) for model in LABEL_MODELS]
        found.append([*(accuracy(each, truth, y) for each in [both.transduction_, *others]), holds(both, truth, y)])
    ours, by_votes, by_labels, snorkel, *dawid_skene, held = np.mean(found, axis=0)
    gain = 1 - (100 - ours) / (100 - max(by_votes, by_labels))
    figures = [
        ours,
        by_votes,
        by_labels,
        snorkel,
        max(dawid_skene),
    ]
    return [*(f"{each:.1f}" for each in figures), f"{gain:.0%}", f"{held * len(DRAWS):.0f}"]


def without_labels(start, X, truth, votes, n_labels):
    """Here a row without a vote gets the class with the most votes."""
    by_votes = peers.majority(votes, np.full(len(truth), None), 0)
    return [f"{100 * np.mean(each == truth):.1f}" for each in (start.transduction_, by_votes)]


def with_bad_sources(start, X, truth, votes, n_labels):
    classes, codes = start.classes_, np.searchsorted(start.classes_, truth) % len(start.classes_)
    widest, found = votes.notna().sum().idxmax(), []
    for seed in DRAWS:
        y, rng = drawn(truth, n_labels, seed), np.random.default_rng([seed, 1])
        bad = [
            {"noise": rng.choice(classes, len(y))},
            {"always wrong": classes[(codes + rng.integers(1, len(classes), len(y))) % len(classes)]},
            {"swapped": votes[widest].map(dict(zip(classes, np.roll(classes, 1), strict=True)))},
            {f"copy {number}": votes[widest] for number in range(10)},
        ]
        before, *after = (refit(start, y, votes.join(pd.DataFrame(more, votes.index))) for more in [{}, *bad])
        costs = [accuracy(before.transduction_, truth, y) - accuracy(each.transduction_, truth, y) for each in after]
        found.append([*costs, sum(holds(each, truth, y) for each in after)])
    return [*(f"{cost:.1f}" for cost in np.mean(found, axis=0)[:-1]), f"{np.sum(found, axis=0)[-1]:.0f}"]


def with_suggestions(start, X, truth, votes, n_labels):
    true, found = votes.eq(truth, axis=0).sum() / votes.notna().sum(), []
    for seed in DRAWS[:3]:
        y, model, rng = np.full(len(truth), None), start, np.random.default_rng(seed)
        for _ in range(n_labels // 10):
            rows = model.suggest(10, among=rng.random(len(y)) < 0.5)
            y[rows] = truth[rows]
            model = refit(model, y, votes)
        by_chance = drawn(truth, n_labels, seed)
        pairs = [(refit(start, by_chance, votes), by_chance), (model, y)]
        apart = [(each.sources()["accuracy"] - true).abs().fillna(0) for each, _ in pairs]
        found.append([accuracy(each.transduction_, truth, own) for each, own in pairs])
        found[-1] += [100 * np.average(each, weights=votes.notna().sum()) for each in apart]
    return [f"{each:.1f}" for each in np.mean(found, axis=0)]


def labellers():
    """Simulated people label 60 digits each, a sixth of which another labels too."""
    X, truth = load_digits(return_X_y=True)
    found = []
    for seed in range(20):
        rng, work = np.random.default_rng(seed), graphssl.Workbench(pd.DataFrame(X), task="classes")
        order, right = rng.permutation(len(X)), {}
        for person, chance in enumerate([0.98, 0.9, 0.7]):
            rows = order[50 * person :][:60]
            labels = np.where(rng.random(60) < chance, truth[rows], (truth[rows] + rng.integers(1, 10, 60)) % 10)
            work.label(dict(zip(rows.tolist(), labels.tolist(), strict=True)), by=str(person))
            right[str(person)] = np.mean(labels == truth[rows])
        table, disputed = work.labellers().assign(right=right), work.disagreements()
        is_held = table["right"].between(table["accuracy_low"], table["accuracy_high"] + 0.005)
        found.append([(table["accuracy"] - table["right"]).abs().mean(), is_held.mean()])
        found[-1] += [np.mean(disputed[name] == truth[disputed.index]) for name in ("given", "likeliest")]
    header = ["Accuracy is off by", "The interval holds", "Disputed: the last label is right", "The likeliest is"]
    print_table(header, [[f"{each:.1%}" for each in np.nanmean(found, axis=0)]])


def speed():
    X, truth = make_classification(100_000, 50, n_informative=15, n_classes=10, n_clusters_per_class=1, random_state=0)
    names, rng, rows = np.array([*"abcdefghij", None]), np.random.default_rng(0), []
    y = drawn(names[truth], 100, 0)

    def source(coverage):
        said = np.where(rng.random(len(X)) < 0.5, truth, rng.integers(10, size=len(X)))
        return names[np.where(rng.random(len(X)) < coverage, said, -1)]

    tables = [None, *(pd.DataFrame({number: source(coverage) for number in range(100)}) for coverage in (0.05, 1))]
    for kind in graphssl.AutoGraphClassifier, graphssl.GraphClassifier:
        kind().fit(X[:20_000], drawn(names[truth[:20_000]], 100, 0))
        seconds = []
        for votes in tables:
            start = time.perf_counter()
            kind().fit(X, y, weak=votes)
            seconds.append(time.perf_counter() - start)
        rows.append([kind.__name__, f"{seconds[0]:.1f} s", *(f"{each / seconds[0]:.2f}" for each in seconds[1:])])
    print_table(["100,000 rows", "No sources", "100 that cover 5% each", "100 that cover all"], rows)


ON_SETS = {
    "accuracy": (
        against_peers,
        ["graphssl", "Votes alone", "Labels alone", "Snorkel", "Dawid-Skene", "Fewer errors", "Holds"],
    ),
    "alone": (without_labels, ["graphssl", "Majority"]),
    "harm": (with_bad_sources, ["Noise", "Always wrong", "Classes swapped", "Ten copies", "Holds, of 20"]),
    "suggest": (with_suggestions, ["Random", "Suggested", "Sources off, random", "Sources off, suggested"]),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="*", help="folders of CSV files, each with a `label` and its sources")
    parser.add_argument("--parts", nargs="+", default=[*ON_SETS, "labellers", "speed"])
    parser.add_argument("--labels", type=int, default=40)
    options, rows = parser.parse_args(), {}
    warnings.simplefilter("ignore")
    for path in (path for folder in options.data for path in sorted(folder.glob("*.csv*"))):
        X, truth, votes = read(path)
        start = graphssl.AutoGraphClassifier().fit(X, weak=votes)
        for part in (part for part in options.parts if part in ON_SETS):
            found = ON_SETS[part][0](start, X, truth, votes, options.labels)
            rows.setdefault(part, []).append([path.name.split(".")[0], *found])
    for part, found in rows.items():
        print_table(["Data", *ON_SETS[part][1]], found)
    for part in (part for part in (labellers, speed) if part.__name__ in options.parts):
        part()


if __name__ == "__main__":
    main()
