"""The facts of a summary, as plain values."""

import json

import numpy as np
import pytest
from sklearn.datasets import make_blobs

from graphssl import GraphClassifier, GraphRegressor

X, CLASSES = make_blobs(300, centers=5 * np.eye(4, 6), random_state=0)
TRUTH = {
    "classes": CLASSES.tolist(),
    "numbers": X[:, 0].tolist(),
    "tags": [[tag for tag, value in zip("ab", row, strict=False) if value > 0] for row in X],
}


def fit(task, rows, **audit):
    y = [label if row in rows else None for row, label in enumerate(TRUTH[task])]
    return (GraphRegressor() if task == "numbers" else GraphClassifier()).fit(X, y, **audit)


def facts_of(estimator):
    return json.loads(json.dumps(estimator._results.facts(), allow_nan=False))


@pytest.mark.parametrize("task", TRUTH)
def test_the_facts_follow_the_labels_through_an_audit(task):
    fitted = fit(task, range(40))
    facts = facts_of(fitted)
    assert (facts["error"], facts["low"], facts["high"]) == (fitted.error_estimate_, *fitted.error_interval_)
    assert (facts["source"], facts["n_tested"]) == ("hidden labels", 40)
    assert facts["cautions"]["no_better_than_guess"] == ("not clearly better" in fitted.summary())
    assert [each["name"] for each in facts["classes"]] == list(getattr(fitted, "classes_", []))

    audit = fitted.draw_audit(50)
    facts = facts_of(fit(task, [*range(40), *audit[2:]], audit=audit))
    assert (facts["source"], facts["n_tested"], facts["cautions"]["skipped"]) == ("audit", 48, 2)

    facts = facts_of(fit(task, range(300)))
    assert (facts["error"], facts["source"], facts["n_tested"]) == (None, None, 0)


@pytest.mark.filterwarnings("ignore::graphssl.UnreachedWarning")
def test_the_facts_describe_each_class_and_a_missing_one():
    rows = np.flatnonzero(CLASSES[:40] < 3)
    facts = facts_of(fit("classes", rows))
    assert [each["labels"] for each in facts["classes"]] == np.bincount(CLASSES[rows]).tolist()
    assert sum(each["share"] for each in facts["classes"]) == pytest.approx(1)
    assert all(each["precision_low"] <= each["precision"] <= each["precision_high"] for each in facts["classes"])
    [group] = facts["missing_classes"]
    assert np.mean(CLASSES[group] == 3) > 0.9
