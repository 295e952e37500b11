"""Confidence, suggestions and suspects, from both classifiers."""

import numpy as np
import pytest
from toy_data import blobs

from graphssl import AutoGraphClassifier, GraphClassifier
from graphssl.review.suggestion import most_informative

pytestmark = pytest.mark.filterwarnings("ignore::graphssl.UnreachedWarning")
both = pytest.mark.parametrize("make", [GraphClassifier, AutoGraphClassifier])


@both
def test_confidence_matches_accuracy_on_overlapping_classes(make):
    X, y, truth = blobs(n_rows=900, per_class=80, spacing=1.5)
    clf = make().fit(X, y)
    confidence, is_right = clf.label_distributions_.max(axis=1)[y < 0], (clf.transduction_ == truth)[y < 0]
    assert confidence.mean() == pytest.approx(is_right.mean(), abs=0.06)
    assert is_right[confidence > np.median(confidence)].mean() > is_right.mean() + 0.08


@both
def test_one_label_a_class_is_never_confident(make):
    X, y, _ = blobs(per_class=1)
    assert make().fit(X, y).label_distributions_[y < 0].max() <= 2 / 3


@both
def test_suggestions_start_in_unreached_regions_and_are_varied(make):
    X, y, truth = blobs(n_rows=90)
    far = np.random.default_rng(1).normal(size=(70, 4)) + np.repeat([[100, 0, 0, 0], [0, 0, 0, 100]], [30, 40], axis=0)
    clf = make().fit(np.vstack([X, far]), np.r_[y, [-1] * 70])
    rows = clf.suggest(14)
    assert rows[0] >= 120
    assert 90 <= rows[1] < 120
    assert len(set(rows)) == 14
    assert rows.min() >= 9
    assert len(set(truth[rows[rows < 90]])) > 1
    assert sorted(clf.suggest(1000)) == list(range(9, 160))
    assert len(clf.suggest(0)) == 0


def test_only_a_small_batch_keeps_to_the_most_uncertain_sixth():
    X, y, _ = blobs(n_rows=660, per_class=20, spacing=3)
    clf = GraphClassifier().fit(X, y)
    second, first = np.sort(clf.label_distributions_, axis=1)[:, -2:].T
    ranks = np.argsort(np.argsort(first - second))
    assert ranks[clf.suggest(10)].max() < 100
    assert ranks[clf.suggest(60)].max() > 300


def test_the_greedy_picks_equal_brute_force():
    rng = np.random.default_rng(0)
    points, weights = rng.normal(size=(25, 3)), rng.random(21)
    K = np.exp(-((points[:, None] - points) ** 2).sum(axis=2) / 4)

    def variance_left(known):
        explained = K[4:, known] @ np.linalg.solve(K[np.ix_(known, known)] + 0.05 * np.eye(len(known)), K[known, 4:])
        return weights @ np.diag(K[4:, 4:] - explained)

    known = [0, 1, 2, 3]
    for _ in range(6):
        known.append(min(set(range(25)) - set(known), key=lambda row: variance_left([*known, row])))
    assert (most_informative(K, 4, weights, 6) + 4).tolist() == known[4:]


@both
def test_changed_labels_head_the_suspects(make):
    X, y, truth = blobs(n_rows=300, per_class=15)
    names = np.array(["ash", "elm", "oak", ""])
    assert make().fit(X, names[y]).suspects().empty
    y[[4, 20]] = 0
    suspects = make().fit(X, names[y]).suspects()
    assert list(suspects.columns) == ["row", "given", "predicted", "score"]
    assert set(suspects["row"][:2]) == {4, 20}
    assert (suspects["given"][:2] == "ash").all()
    assert (suspects["predicted"][:2] == names[truth[suspects["row"][:2]]]).all()
    assert suspects["score"].is_monotonic_decreasing


@both
def test_the_only_label_of_a_distant_cluster_is_no_suspect(make):
    X, y, _ = blobs(per_class=6, spacing=50)
    y[y == 2] = -1
    y[2] = 0
    assert make().fit(X, y).suspects().empty


@both
def test_a_rare_class_that_overlaps_the_common_one_is_not_accused(make):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 6))
    truth = (rng.random(600) < 1 / (1 + np.exp(2.2 - X[:, 0]))).astype(int)
    suspects = make().fit(X, np.where(np.arange(600) < 150, truth, -1)).suspects()
    assert truth[:150].sum() > 15
    assert len(suspects) <= 2
