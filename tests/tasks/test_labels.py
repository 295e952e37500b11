"""Labels come back as they were given, and every way of leaving one out is understood or refused."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_score
from toy_data import blobs

import graphssl
from graphssl import AutoGraphClassifier, GraphClassifier
from graphssl.tasks import Classes

X = np.array([[0.0], [0.1], [0.2], [5.0], [5.1], [5.2]])
both = pytest.mark.parametrize("make", [GraphClassifier, AutoGraphClassifier])


def ends(first, last, blank):
    return [first, blank, blank, blank, blank, last]


@pytest.mark.parametrize(
    ("y", "first", "last"),
    [
        *[(ends("b", "a", blank), "b", "a") for blank in (None, np.nan, pd.NA, "", " ", -1, "-1")],
        *[(ends(7, 3, blank), 7, 3) for blank in (None, np.nan, pd.NA, -1)],
        *[(ends(True, False, blank), True, False) for blank in (None, np.nan, -1)],
        (np.array(ends("b", "a", "-1")), "b", "a"),
        (np.array(ends(7.0, 3.0, np.nan)), 7.0, 3.0),
        (np.ma.masked_equal(ends(7, 3, 0), 0), 7, 3),
        (pd.Series(ends(7, 3, None), dtype="Int64"), 7, 3),
        (pd.array(ends(2**60 + 1, 3, None), dtype="Int64"), 2**60 + 1, 3),
        (pd.Series(ends(True, False, None), dtype="boolean"), True, False),
        (pd.Series(ends("b", "a", None), dtype="string"), "b", "a"),
        (pd.Series(ends("b", "a", None), dtype=pd.CategoricalDtype(["unused", "b", "a"])), "b", "a"),
        (pd.Categorical(ends(7, 3, None)), 7, 3),
        (ends("NA", "None", None), "NA", "None"),
        (ends(-1, 1, None), -1, 1),
        (ends("-1", "+1", ""), "-1", "+1"),
    ],
)
def test_classes_come_back_in_their_own_type(y, first, last):
    clf = GraphClassifier().fit(X, y)
    for labels in (clf.transduction_, clf.predict(X + 0.01), graphssl.propagate(clf.graph_, y).labels):
        assert labels.tolist() == [first] * 3 + [last] * 3
        assert type(labels.tolist()[0]) is type(first)
    assert clf.score(X, y) == 1


def test_only_minus_one_and_plus_one_leaves_nothing_to_label():
    with pytest.warns(UserWarning, match="nothing is left to label"):
        clf = GraphClassifier().fit(X, [-1, -1, -1, 1, 1, 1])
    assert clf.classes_.tolist() == [-1, 1]


def test_blanks_beside_minus_one_are_ambiguous_until_settled():
    y = [0, None, -1, None, None, 1]
    with pytest.raises(ValueError, match="unlabeled="):
        GraphClassifier().fit(X, y)
    assert GraphClassifier(unlabeled=-1).fit(X, y).classes_.tolist() == [0, 1]
    assert GraphClassifier(unlabeled=None).fit(X, y).classes_.tolist() == [-1, 0, 1]
    assert GraphClassifier(unlabeled="?").fit_predict(X, ends("a", "b", "?")).tolist() == list("aaabbb")


@both
@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([None] * 6, "no labels"),
        ([-1] * 6, "no labels"),
        (ends("a", "a", None), "only one class"),
        (ends(0.25, 1.5, None), "continuous"),
        (ends(1, "1", None), "mix numbers"),
        (np.array(ends("a", "b", np.nan)), "unlabeled='nan'"),
        (["a", "b"], "6 rows but y has 2"),
        (np.full((6, 2), 2), "one label a row"),
    ],
)
def test_unusable_labels_are_refused_with_the_cause(make, y, message):
    with pytest.raises(ValueError, match=message):
        make().fit(X, y)


@pytest.mark.parametrize(("blank", "kind"), [(-1, "i"), (np.nan, "f")])
def test_unreached_rows_keep_the_users_own_blank(blank, kind):
    y = np.array([3, 7, blank, blank, blank, blank])
    with pytest.warns(graphssl.UnreachedWarning):
        labels = graphssl.propagate(graphssl.build_graph(X, n_neighbors=2), y).labels
    assert labels.dtype.kind == kind
    np.testing.assert_array_equal(labels[3:], y[3:])


def test_score_counts_labelled_rows_by_the_rule_decided_in_fit():
    clf = GraphClassifier().fit(X, ends(0, 1, -1))
    # Alone, these labels would read as the two classes -1 and +1.
    assert clf.score(X, [-1, -1, 1, -1, -1, 1]) == 0.5
    clf.fit(X, ends(-1, 1, None))
    assert clf.score(X, [-1, -1, -1, -1, None, None]) == 0.75
    with pytest.raises(ValueError, match="no labelled rows"):
        clf.score(X, [None] * 6)
    with pytest.raises(ValueError, match="Check their type"):
        clf.score(X, ["1"] * 6)


def test_cross_validation_scores_labelled_rows_only():
    features, y, _ = blobs(per_class=6)
    assert cross_val_score(GraphClassifier(), features, y, cv=3).tolist() == [1, 1, 1]
    with_none = np.where(y < 0, None, y.astype(str))
    search = GridSearchCV(GraphClassifier(), {"builder__n_neighbors": [5, 8]}, cv=graphssl.LabeledKFold(3))
    assert search.fit(features, with_none).best_score_ == 1


def test_a_named_class_must_be_spelt_like_its_labels():
    with pytest.raises(ValueError, match="classes have 'OSX', but the labels have 'osx'"):
        Classes().read(["osx", "linux", None], named=["OSX"])
    assert Classes().read(["osx", None], named=["OSX", "osx"]).task.names.tolist() == ["OSX", "osx"]
