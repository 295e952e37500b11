"""A simulated user who audits, accepts, deletes, adds rows, mends the model and looks again. Is any guarantee false?

python -m benchmarks.guarantees DATA [--runs 40] [--seed 0] [--sets NAME...]

DATA holds the files that the benchmark `sign_off` reads.
"""

import warnings

import numpy as np
import pandas as pd

import graphssl
from benchmarks.common import argument_parser, print_table
from benchmarks.sign_off import Data
from graphssl.neighbors import nearest_rows

SETS = {"shuttle": 60, "churn": 200, "spam": 150, "credit": 150, "lending_club": 100, "mnist": 100, "isolet": 130}
FIRST_ROWS, ADDED_ROWS, ROUND = 2000, 500, 200
PRECISIONS = (0.99, 0.98, 0.95, 0.9, 0.85, 0.8, 0.7)


class User:
    """Keeps a table of some of the data's rows, and notes what each look at it promised and what was true."""

    def __init__(self, features, truth, n_labels, seed):
        self.features, self.truth, self.looks = features, truth, []
        self.rows = np.arange(FIRST_ROWS)
        self.y = np.where(np.arange(len(truth)) < n_labels, truth, -1)
        self.classifier = graphssl.AutoGraphClassifier(unlabeled=-1, random_state=seed)
        self.classifier.fit(features[self.rows], self.y[self.rows])

    def audit(self):
        drawn = self.classifier.draw_audit(ROUND)
        self.y[self.rows[drawn]] = self.truth[self.rows[drawn]]
        self.classifier.update(self.y[self.rows], audit=drawn.record)

    def take_accepted(self, *, copies):
        """Delete the surest rows, or else copy their predictions to the labels."""
        curve = self.classifier.precision_curve()
        precision = np.clip(curve["guaranteed"][len(curve) // 2], 0.5, 0.99)
        accepted = self.classifier.accept(precision).accepted
        if copies:
            self.y[self.rows[accepted]] = self.classifier.transduction_[accepted]
            self.classifier.update(self.y[self.rows])
        else:
            self.refit(self.rows[~accepted])

    def add_rows(self):
        self.refit(np.r_[self.rows, FIRST_ROWS + np.arange(ADDED_ROWS)])

    def mend_mistakes(self):
        """Label the nearest unchecked row of each mistake that the audit found."""
        record, y = self.classifier.audit_, self.y[self.rows]
        wrong = self.rows[(record["round"] > 0) & (record["predicted"] != y)]
        free, scaled = self.rows[y == -1], self.features / (self.features.std(axis=0) + 1e-9)
        if len(wrong) and len(free):
            nearest = free[nearest_rows(scaled[free], scaled[wrong], 1).indices[:, 0]]
            self.y[nearest] = self.truth[nearest]
        self.classifier.update(self.y[self.rows])

    def refit(self, rows):
        record, self.rows = self.classifier.audit_.set_axis(self.rows).reindex(rows), rows
        self.classifier.fit(self.features[rows], self.y[rows], audit=record)

    def look(self, step):
        classifier, is_open = self.classifier, self.y[self.rows] == -1
        is_right = classifier.transduction_ == self.truth[self.rows]
        best = classifier.precision_curve()["guaranteed"].max()
        nothing = np.zeros(len(self.rows), dtype=bool)
        accepted = {asked: classifier.accept(asked).accepted if asked <= best else nothing for asked in PRECISIONS}
        error, (low, high) = 1 - is_right[is_open].mean(), classifier.error_interval_
        self.looks.append(
            {
                "step": step,
                "false": any(is_right[rows].sum() < precision * rows.sum() for precision, rows in accepted.items()),
                "accepted at 0.8": accepted[0.8].sum() / is_open.sum(),
                "error": error,
                "estimate": classifier.error_estimate_,
                "interval holds": low <= error <= high,
                "width": high - low,
            }
        )


def simulate(features, truth, n_labels, run):
    user = User(features, truth, n_labels, run)
    steps = [
        ("Audit 200 rows", user.audit),
        ("Audit 200 more", user.audit),
        ("Delete or copy the accepted rows", lambda: user.take_accepted(copies=run % 2)),
        ("Add 500 rows", user.add_rows),
        ("Label the neighbours of the audit's mistakes", user.mend_mistakes),
        ("Audit 200 more again", user.audit),
    ]
    for step, act in steps:
        act()
        user.look(step)
    return pd.DataFrame(user.looks)


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--runs", type=int, default=40, help="runs on each set")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    arguments, runs = parser.parse_args(), []
    warnings.simplefilter("ignore", graphssl.UnreachedWarning)
    for name in arguments.sets:
        for run in range(arguments.runs):
            data = Data(arguments, name, np.random.default_rng([arguments.seed, run]), FIRST_ROWS + ADDED_ROWS)
            is_table = isinstance(data.X, pd.DataFrame)
            features = graphssl.TableEncoder().fit_transform(data.X) if is_table else data.X
            runs.append(simulate(np.asarray(features), data.truth, SETS[name], run).assign(set=name, run=run))
    looks = pd.concat(runs)
    misled = looks.groupby(["set", "run"], sort=False)["false"].any().groupby("set", sort=False)
    rows = [[name, f"{flags.sum()} of {len(flags)}"] for name, flags in misled]
    print_table(["Set", "Runs with any false guarantee"], rows)
    steps = 100 * looks.drop(columns=["set", "run"]).groupby("step", sort=False).mean()
    print_table(["Step", *steps], [[step, *(f"{value:.1f}" for value in line)] for step, line in steps.iterrows()])


if __name__ == "__main__":
    main()
