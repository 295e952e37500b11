"""Folds hide every label once."""

import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.model_selection import GridSearchCV

import graphssl
from graphssl._utils.intervals import wilson_interval
from graphssl.validation import stratified_folds


@pytest.mark.parametrize("seed", range(10))
def test_folds_hide_each_label_once_and_never_a_whole_class(seed):
    codes = np.random.default_rng(seed).choice([-1, 0, 1, 2, 3], size=40, p=[0.5, 0.3, 0.1, 0.05, 0.05])
    folds = stratified_folds(codes, 5, seed=seed)
    hideable = [row for row, code in enumerate(codes) if code >= 0 and np.sum(codes == code) > 1]
    assert sorted(np.concatenate(folds)) == hideable
    assert all(set(np.delete(codes, fold)) == set(codes) for fold in folds)
    assert np.ptp([len(fold) for fold in folds]) <= 1


def test_the_splitter_trains_on_all_unlabelled_rows():
    y = ["a", None, "a", "b", np.nan, "b"]
    for train, test in graphssl.LabeledKFold(2).split(np.zeros((6, 1)), y):
        assert sorted([*train, *test]) == list(range(6))
        assert sorted(y[row] for row in test) == ["a", "b"]
    with pytest.raises(ValueError, match="more than the 4 labels"):
        list(graphssl.LabeledKFold(5).split(np.zeros((6, 1)), y))


@pytest.mark.parametrize(
    ("estimator", "labels"),
    [
        (graphssl.GraphRegressor(), [-1, -0.5, 0.25, 1, 1.5, 2.75]),
        (graphssl.GraphRegressor(), [-3, -2, -1, 0, 1, 2]),
        (graphssl.GraphRegressor(), [-1, 120, 450, 990, 1700, 2300]),
        (graphssl.GraphClassifier(), [["a"], ["a"], ["a", "b"], ["b"], ["b"], []]),
        (graphssl.GraphClassifier(), ["a", "a", "a;b", "b", "b", "no tags"]),
    ],
)
def test_a_search_tests_every_number_and_every_set_of_tags(estimator, labels):
    X, y = np.arange(12.0)[:, None], [entry for label in labels for entry in (label, np.nan)]
    tests = [test for _, test in graphssl.LabeledKFold(2).split(X, y)]
    assert sorted(np.concatenate(tests)) == list(range(0, 12, 2))
    search = GridSearchCV(estimator, {"solver": ["harmonic"]}, cv=graphssl.LabeledKFold(2), error_score="raise")
    assert np.isfinite(search.fit(X, y).best_score_)


@pytest.mark.parametrize("n_wrong", [0, 7, 40])
def test_wilsons_interval_agrees_with_scipy(n_wrong):
    expected = binomtest(n_wrong, 40).proportion_ci(0.9, "wilson")
    assert wilson_interval(n_wrong / 40, 40, 0.9) == pytest.approx(tuple(expected))
