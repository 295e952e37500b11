"""Each family of candidates earns its place: here is data on which the blend does much worse without it."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_digits

from graphssl import AutoGraphClassifier
from graphssl.auto import pool
from graphssl.datasets import make_two_planes


def thresholds(rng):
    X = rng.uniform(size=(600, 12))
    return X * np.logspace(0, 3, 12), (X[:, 0] > 0.5) & (X[:, 1] > 0.3) | (X[:, 2] > 0.85)


def two_useful_columns(rng):
    X = rng.normal(size=(600, 15))
    return X * np.logspace(0, 3, 15), X[:, 0] + X[:, 1] > 0


def crossing_planes(rng):
    return make_two_planes(1000, random_state=0)


def clusters_in_noise(rng):
    truth, X = np.arange(800) % 4, rng.normal(size=(800, 100))
    X[:, :4] += 3.5 * np.eye(4)[truth]
    return X @ np.linalg.qr(rng.normal(size=(100, 100)))[0], truth


def spirals(rng):
    truth, radius = np.arange(600) % 3, np.sqrt(np.linspace(0.05, 1, 600)) * 4 * np.pi
    angle = radius + 2 * np.pi * truth / 3
    return radius[:, None] * np.c_[np.cos(angle), np.sin(angle)] + 0.1 * rng.normal(size=(600, 2)), truth


def too_few_rows_to_learn_a_metric(rng):
    X, truth = load_digits(return_X_y=True)
    rows = np.flatnonzero(np.isin(truth, [3, 5, 8, 9]))[:110]
    return X[rows], truth[rows]


def words_whose_topics_mislead(rng):
    truth, topic = np.arange(400) % 2, rng.integers(6, size=400)
    rates = rng.gamma(0.3, 0.5, size=(6, 300))[topic]
    rates[:, :20] = 0.3 * (np.arange(20) % 2 == truth[:, None])
    return sparse.csr_array(rng.poisson(rates).astype(float)), truth


def percent_wrong(make_data, per_class, seed):
    X, truth = make_data(np.random.default_rng(0))
    rng, y = np.random.default_rng(seed), np.full(len(truth), -1)
    for label in np.unique(truth):
        y[rng.choice(np.flatnonzero(truth == label), per_class, replace=False)] = label
    return 100 * np.mean(AutoGraphClassifier().fit_predict(X, y)[y < 0] != truth[y < 0])


# The last number lies between the error with the family and the error without it.
CASES = {
    "forest": (thresholds, 60, 8),
    "additive": (two_useful_columns, 25, 10),
    "tangent": (crossing_planes, 8, 3),
    "discriminant": (clusters_in_noise, 3, 8),
    "shortest_paths": (spirals, 1, 18),
    "gaussian_process": (too_few_rows_to_learn_a_metric, 1, 6),
    "kernel_ridge": (words_whose_topics_mislead, 40, 20),
}


@pytest.mark.filterwarnings("ignore::graphssl.UnreachedWarning")
@pytest.mark.parametrize("family", CASES)
def test_the_blend_needs_each_family(monkeypatch, family):
    make_data, per_class, limit = CASES[family]
    seeds = range(5 if family == "gaussian_process" else 1)
    assert np.mean([percent_wrong(make_data, per_class, seed) for seed in seeds]) < limit

    def is_other(row):
        return family not in (row.builder and row.builder.name, row.solver.name, *row.solver.parameters)

    for table in ("BY_DISTANCE", "BY_COLUMN"):
        monkeypatch.setattr(pool, table, tuple(filter(is_other, getattr(pool, table))))
    assert np.mean([percent_wrong(make_data, per_class, seed) for seed in seeds]) > limit
