"""The error estimate and the summary, for several ways of choosing the labels."""

import numpy as np
import pytest
from toy_data import blobs

from graphssl import AutoGraphClassifier, GraphClassifier

PARTIAL = "cover only part of the data"


def true_error(clf, y, truth):
    return np.mean((clf.transduction_ != truth)[y < 0])


def holds(clf, y, truth):
    return clf.error_interval_[0] <= true_error(clf, y, truth) <= clf.error_interval_[1]


def test_the_interval_is_narrow_and_mostly_holds_for_random_labels():
    held = []
    for seed in range(12):
        X, y, truth = blobs(n_rows=500, per_class=30, spacing=2, seed=seed)
        clf = GraphClassifier().fit(X, y)
        held.append(holds(clf, y, truth))
        assert np.ptp(clf.error_interval_) < 0.22
        assert PARTIAL not in clf.summary()
    assert sum(held) >= 9


def test_the_hard_rows_that_suggest_picks_do_not_inflate_the_estimate():
    excess = []
    for seed in range(12):
        X, y, truth = blobs(n_rows=600, per_class=5, spacing=3, seed=seed)
        for _ in range(3):
            rows = GraphClassifier().fit(X, y).suggest(25)
            y[rows] = truth[rows]
        clf = GraphClassifier().fit(X, y)
        excess.append(clf.error_estimate_ - true_error(clf, y, truth))
    assert abs(np.mean(excess)) < 0.03


@pytest.mark.filterwarnings("ignore::graphssl.UnreachedWarning")
@pytest.mark.parametrize("make", [GraphClassifier, AutoGraphClassifier])
def test_the_top_of_a_sorted_file_gives_a_wide_interval_and_the_reason(make):
    X = np.random.default_rng(0).normal(size=(600, 3))
    X = X[np.argsort(X[:, 0])]
    X[:, 1] += 3 * np.sign(X[:, 1])
    # The rule changes halfway down, where no label can show it.
    truth = ((X[:, 1] > 0) != (X[:, 0] > 0)).astype(int)
    y = np.where(np.arange(600) < 50, truth, -1)
    clf = make().fit(X, y)
    assert true_error(clf, y, truth) > 0.4
    assert holds(clf, y, truth)
    assert PARTIAL in clf.summary()
    assert "at random" in clf.summary().splitlines()[-1]
    assert clf.label_distributions_[300:].max() < 0.9
    assert clf.predict_proba(X[300:] + 0.01).max() < 0.9


def test_the_summary_names_the_guess_and_the_weak_and_untested_classes():
    X, _, truth = blobs(n_rows=400, n_classes=2)
    y = np.where(np.arange(400) < 100, np.array(["ash", "elm"])[truth], None)
    y[[0, 1, 2, 3]], y[4], y[5::10] = "oak", "yew", None
    lines = GraphClassifier().fit(X, y).summary().splitlines()
    assert lines[0].startswith("Estimated error: ")
    assert lines[1].startswith("Always guessing the commonest class, ")
    assert "not clearly better" not in lines[1]
    assert lines[3] == "Weak class: oak (none of 4 labels was predicted correctly when hidden)."
    assert lines[4] == "Untested class, with only one label: yew."
    assert lines[5].startswith("Next: check and label some rows that are predicted as oak, or")


def test_the_advice_does_not_point_to_predicted_rows_if_there_are_none():
    X, _, truth = blobs(n_rows=90, n_classes=2)
    y = np.where(np.arange(90) < 40, np.array(["ash", "elm"])[truth], None)
    X[0], y[0] = 100, "yew"
    assert "Next: no unlabelled row is predicted as yew." in GraphClassifier(solver="harmonic").fit(X, y).summary()


def test_the_summary_says_when_guessing_would_do_as_well():
    rng = np.random.default_rng(0)
    y = np.where(np.arange(400) < 80, rng.random(400) < 0.15, -1)
    assert "not clearly better" in GraphClassifier().fit(rng.normal(size=(400, 5)), y).summary()


def test_a_few_last_blanks_do_not_hide_that_the_model_beats_guessing():
    X, y, _ = blobs(n_rows=305, per_class=100, spacing=4)
    assert "not clearly better" not in GraphClassifier().fit(X, y).summary()


def test_shares_that_the_labels_cannot_settle_are_called_uncertain():
    X, y, _ = blobs(n_rows=400, n_classes=2, per_class=10, spacing=0.5)
    summary = GraphClassifier().fit(X, y).summary()
    assert "would err somewhere from" in summary
    assert "class_shares=" in summary
