"""The automatic regressor beside four supervised models, on tables and on manifolds."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_swiss_roll
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.neighbors import KNeighborsRegressor

import graphssl
from benchmarks.common import argument_parser, load, print_table

TABLES = {"attrition": "MonthlyIncome", "ames": "Sale_Price", "sacramento": "price", "weather": "temp_max"}
PEERS = {
    "Forest": lambda: RandomForestRegressor(random_state=0),
    "Boosting": lambda: GradientBoostingRegressor(random_state=0),
    "Ridge": lambda: RidgeCV(np.logspace(-2, 4, 13)),
    "kNN": lambda: KNeighborsRegressor(weights="distance"),
}


def tasks(folder):
    """A name, the input, the same as features for the peers, the true numbers and the number of labels."""
    for name, target in TABLES.items():
        table = pd.read_csv(Path(folder) / "tables" / f"{name}.csv.gz")
        X, truth = table.drop(columns=target), table[target].to_numpy(dtype=float)
        features = graphssl.TableEncoder(scale="standard").fit_transform(X)
        yield from ((name, X, features, truth, n_labels) for n_labels in (50, 200))
    X, position = make_swiss_roll(2000, noise=0.05, random_state=0)
    yield "Swiss roll", X, X, position, 50
    X = load(folder, "coil20")[0].astype(float)
    yield "coil20", X, X, np.sin(2 * np.pi * np.arange(len(X)) / 72), 200


def choose_and_fit(fit, n_rows, n_labels, seed, are_suggested):
    """The labelled rows, and the estimator that `fit` makes of them. If suggested, the first 40% are still random."""
    batch = 3 * n_labels // 10 if are_suggested else 0
    is_labeled = np.random.default_rng(seed).permutation(n_rows) < n_labels - 2 * batch
    while is_labeled.sum() < n_labels:
        is_labeled[fit(is_labeled).suggest(batch)] = True
    return is_labeled, fit(is_labeled)


def trial(X, features, truth, n_labels, seed, are_suggested):
    """The mean absolute errors of graphssl and the peers, the intervals' coverage, and the estimated error."""

    def fit(is_labeled):
        return graphssl.AutoGraphRegressor().fit(X, np.where(is_labeled, truth, np.nan))

    is_labeled, regressor = choose_and_fit(fit, len(truth), n_labels, seed, are_suggested)
    asked = truth[~is_labeled]
    predictions = [regressor.transduction_[~is_labeled]]
    predictions += [
        make().fit(features[is_labeled], truth[is_labeled]).predict(features[~is_labeled]) for make in PEERS.values()
    ]
    low, high = regressor.intervals_[~is_labeled].T
    errors = [np.mean(np.abs(predicted - asked)) for predicted in predictions]
    holds = regressor.error_interval_[0] <= errors[0] <= regressor.error_interval_[1]
    return [*errors, np.mean((low <= asked) & (asked <= high)), regressor.error_estimate_, holds]


if __name__ == "__main__":
    parser = argument_parser(__doc__)
    parser.add_argument("--repeats", type=int, default=10)
    parser.add_argument("--suggested", action="store_true")
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", graphssl.UnreachedWarning)
    rows = []
    for name, *task in tasks(arguments.data):
        seeds = range(arguments.first_seed, arguments.first_seed + arguments.repeats)
        trials = [trial(*task, seed, arguments.suggested) for seed in seeds]
        ours, *peers, coverage, estimate, holds = np.mean(trials, axis=0)
        errors = [f"{error:,.0f}" if error > 100 else f"{error:.3g}" for error in (ours, estimate, *peers)]
        rows.append([name, task[-1], *errors, f"{ours / min(peers):.2f}", f"{coverage:.0%}", f"{holds:.0%}"])
    measures = ["Ratio to the best", "Coverage", "Interval holds"]
    print_table(["Set", "Labels", "graphssl", "Its estimate", *PEERS, *measures], rows)
