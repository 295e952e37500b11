"""The probability that a label is wrong, against labels that the test changed."""

import re

import numpy as np
import pytest
from scipy.optimize import check_grad
from toy_data import blobs

from graphssl import GraphClassifier
from graphssl.models.label_noise import _Tested


@pytest.mark.parametrize(("n_classes", "n_wrong"), [(2, 60), (4, 60), (4, 200)])
def test_about_as_many_are_listed_as_are_wrong_and_the_summary_counts_them(n_classes, n_wrong):
    X, _, truth = blobs(n_rows=1200, n_classes=n_classes, spacing=2.8)
    y = truth.copy()
    y[:n_wrong] = (y[:n_wrong] + np.random.default_rng(0).integers(1, n_classes, n_wrong)) % n_classes
    clf = GraphClassifier().fit(X, y)
    listed = clf.suspects()
    assert len(listed) == pytest.approx(n_wrong, rel=0.4)
    assert listed["score"].mean() == pytest.approx(np.mean(listed["row"] < n_wrong), abs=0.12)
    assert int(re.search(r"About (\d+) of the 1,200 ", clf.summary())[1]) == pytest.approx(n_wrong, rel=0.25)


def test_the_hard_rows_that_suggest_picks_are_not_accused():
    accused = 0
    for seed in range(4):
        X, y, truth = blobs(n_rows=600, n_classes=4, spacing=2.5, seed=seed)
        for _ in range(3):
            rows = GraphClassifier().fit(X, y).suggest(24)
            y[rows] = truth[rows]
        accused += np.count_nonzero(GraphClassifier().fit(X, y).suspects()["score"] > 0.5)
    assert accused <= 4


def test_a_model_that_knows_little_accuses_few_labels():
    X, _, truth = blobs(n_rows=600, n_classes=4, spacing=0.7)
    assert len(GraphClassifier().fit(X, truth).suspects()) < 30


def test_a_rare_class_that_the_features_do_not_show_is_not_taken_for_wrong_labels():
    rng = np.random.default_rng(0)
    y = np.where(np.arange(600) < 100, rng.random(600) < 0.06, -1)
    assert not (GraphClassifier().fit(rng.normal(size=(600, 6)), y).suspects()["score"] > 0.5).any()


def test_the_gradient_equals_finite_differences():
    rng = np.random.default_rng(0)
    tested = _Tested(rng.normal(size=(30, 4)), rng.integers(4, size=30), blind=np.array([0.1, 0.05, 0.03, 0.02]))
    assert check_grad(lambda x: tested.loss(x, 0.1)[0], lambda x: tested.loss(x, 0.1)[1], rng.normal(size=5)) < 1e-4
