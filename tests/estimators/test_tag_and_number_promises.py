"""The forms of tags in Python, the estimate of F1, the bounds of numbers, and tables with nothing left to label."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

import graphssl
from graphssl import GraphClassifier, GraphRegressor

GROUPS = [["red"], ["big"], ["red", "big"], ["big", "old"], ["old"]]
X = np.array([[100.0 * (row // 12) + row % 12] for row in range(60)])
TRUTH = [tags for tags in GROUPS for _ in range(12)]


def labels(write, blank=None):
    return [blank if row % 3 else write(tags) for row, tags in enumerate(TRUTH)]


def marks(tags):
    return [int(tag in tags) for tag in ("big", "old", "red")]


@pytest.mark.parametrize(
    ("y", "options"),
    [
        (pd.Series(labels(lambda tags: str(marks(tags)))), {}),
        (labels(lambda tags: json.dumps({"choices": tags}) if len(tags) > 1 else tags[0]), {}),
        (labels(lambda tags: {"choices": tags} if len(tags) > 1 else tags[0]), {}),
        (labels("#".join), {"task": "tags"}),
        (labels(" ".join), {"task": "tags"}),
        (labels(list, []), {"unlabeled": []}),
        (labels(marks, []), {"unlabeled": "[]"}),
    ],
)
def test_each_form_gives_the_same_tags(y, options):
    fitted = GraphClassifier(solver="harmonic", **options).fit(X, y)
    assert (fitted.label_distributions_ >= fitted.threshold_).tolist() == list(map(marks, TRUTH))


def test_joined_tags_are_not_taken_for_classes_in_silence():
    assert GraphClassifier().fit(X, labels("#".join)).task_ == "tags"
    with pytest.raises(ValueError, match="task='tags'"):
        GraphClassifier().fit(X, labels(" ".join))


def test_the_calibration_does_not_flatter_the_estimate_of_f1():
    """The tags are noise, which only a calibration that is scored on its own rows can seem to predict."""
    rng, gaps = np.random.default_rng(0), []
    for _ in range(30):
        truth = rng.random((200, 8)) < 0.3
        fitted = GraphClassifier(solver="kernel_ridge").fit(
            rng.normal(size=(200, 3)), np.r_[truth[:12], np.full((188, 8), np.nan)]
        )
        gaps.append(1 - fitted.error_estimate_ - f1_score(truth[12:], fitted.transduction_[12:], average="micro"))
    assert abs(np.mean(gaps)) < 0.05


def test_the_estimate_of_f1_counts_the_tags_that_no_label_has():
    """Each text holds the names of its tags, so a tag's only label is found although it is hidden."""
    rng = np.random.default_rng(0)
    words = ["".join(letters) for letters in rng.choice(list("abcdefghijklmnop"), (120, 7))]
    truth = [set(rng.choice(words, 2, replace=False).tolist()) for _ in range(300)]
    texts = [f"please see to {' and '.join(sorted(tags))} soon" for tags in truth]
    classifier = graphssl.AutoGraphClassifier(encoder=graphssl.TableEncoder(text_model=None))
    pairs = list(zip(classifier.fit_predict(texts, truth[:40] + [None] * 260), truth, strict=True))[40:]
    f1 = 2 * sum(len(ours & true) for ours, true in pairs) / sum(len(ours) + len(true) for ours, true in pairs)
    assert classifier.error_interval_[0] < 1 - f1 < classifier.error_interval_[1]


@pytest.mark.parametrize("pair", [(["a"], ["b"]), (["a"], ["a", "b"]), (["a"], []), (["a", "b", "c"], ["a", "b"])])
@pytest.mark.parametrize("solver", ["matern", "kernel_ridge"])
def test_two_labels_do_not_promise_perfection(pair, solver):
    fitted = GraphClassifier(solver=solver).fit(np.arange(20.0)[:, None], [pair[0], *[None] * 18, pair[1]])
    assert fitted.error_estimate_ > 0.1


@pytest.mark.parametrize(("kind", "y"), [(GraphClassifier, TRUTH), (GraphRegressor, X[:, 0])])
def test_nothing_is_estimated_if_every_row_has_a_label(kind, y):
    fitted = kind().fit(X, y)
    assert np.isnan([fitted.error_estimate_, *fitted.error_interval_]).all()
    assert "interval" not in fitted.summary()


def ramp(top):
    """Numbers that follow x from 0 to `top`, of which every fourth is known."""
    rng = np.random.default_rng(0)
    x = rng.uniform(-0.2 * top, 1.2 * top, 400)
    truth = np.clip(x + rng.normal(0, top / 15, 400), 0, top)
    return x[:, None], truth, np.where(np.arange(400) % 4, np.nan, truth)


@pytest.mark.parametrize("top", [1, 100])
def test_shares_stay_within_their_bounds_and_the_intervals_hold(top):
    x, truth, y = ramp(top)
    fitted = GraphRegressor(solver=graphssl.make_solver("kernel_ridge", kernel="linear")).fit(x, y)
    new = np.array([[-0.3], [1.3]]) * top
    for numbers in fitted.transduction_, fitted.intervals_, fitted.predict(new), fitted.predict_interval(new):
        assert (numbers.min(), numbers.max()) == (0, top)
    low, high = fitted.intervals_[np.isnan(y)].T
    assert np.mean((low <= truth[np.isnan(y)]) & (truth[np.isnan(y)] <= high)) > 0.88
    assert (low < high).all()


@pytest.mark.parametrize(
    ("write", "least", "most"),
    [
        (float, 0, 100),
        (lambda x: f"{0.92 * x}%", 0, 100),
        (lambda x: 0.92 * x, 0, 102),
        ("${}".format, 0, 111),
        (lambda x: x - 5.0, -20, 106),
        (lambda x: f"{2 * x}%", 0, 222),
    ],
)
def test_a_bound_applies_only_if_the_labels_show_it(write, least, most):
    x = np.arange(-15, 112)
    y = [write(at) if 0 < at < 97 and at % 2 else None for at in x]
    solver = graphssl.make_solver("kernel_ridge", kernel="linear", ridge=1e-4)
    predicted = GraphRegressor(solver=solver).fit_predict(x[:, None], y)
    assert (predicted.min(), predicted.max()) == pytest.approx((least, most), abs=0.5)


def test_compare_keeps_percentages_within_their_bounds():
    x = np.arange(130)
    y = [f"{at}%" if at < 87 and at % 2 else None for at in x]
    solver = graphssl.make_solver("kernel_ridge", kernel="linear", ridge=1e-4)
    found = graphssl.compare(x[:, None], y, ["knn"], [solver], truth=np.minimum(x, 100), task="numbers", n_jobs=1)
    assert found.table["error"].min() < 0.5


def test_labels_on_hard_rows_do_not_darken_the_estimate_for_tags():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 2))
    truth = x + rng.normal(0, 0.2, x.shape) > 0
    is_given = np.argsort(np.argsort(np.abs(x).min(axis=1) * rng.exponential(size=1500))) < 150
    solver = graphssl.make_solver("kernel_ridge", kernel="linear")
    fitted = GraphClassifier(solver=solver).fit(x, np.where(is_given[:, None], truth, np.nan))
    error = 1 - f1_score(truth[~is_given], fitted.transduction_[~is_given], average="micro")
    assert fitted.error_estimate_ == pytest.approx(error, abs=0.05)


def test_labels_on_hard_rows_do_not_darken_the_estimate_for_numbers():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, 1))
    truth = 200 * np.exp(x[:, 0] / 2 + rng.normal(0, 0.2, 1500))
    is_given = rng.random(1500) < np.where(x[:, 0] > 1, 0.6, 0.1)
    fitted = GraphRegressor(solver="kernel_ridge").fit(x, np.where(is_given, truth, np.nan))
    low, high = fitted.error_interval_
    assert low < np.abs(fitted.transduction_ - truth)[~is_given].mean() < high
