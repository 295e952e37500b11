"""The automatic classifier on text, by its words alone."""

import pickle

import numpy as np
import pandas as pd
import pytest
from toy_text import TOPICS, first_labels, messages

from graphssl import AutoGraphClassifier
from graphssl.auto.stacking import LogLossStack


def test_a_list_of_sentences_is_labelled_and_a_pickle_predicts_raw_rows():
    (texts, topics), (new, new_topics) = messages(), messages(seed=1)
    clf = AutoGraphClassifier().fit(texts, first_labels(topics, 2))
    assert np.mean(clf.transduction_ == topics) > 0.95
    assert "Used as text, by its words alone" in clf.summary()
    assert pickle.loads(pickle.dumps(clf)).score(new, new_topics) > 0.95


@pytest.mark.parametrize("informative", ["message", "amount"])
def test_the_blend_finds_out_whether_the_text_or_the_other_columns_matter(informative):
    (texts, topics), rng = messages(), np.random.default_rng(0)
    table = pd.DataFrame({"message": texts, "amount": 8 * pd.factorize(topics)[0] + rng.normal(size=150)})
    for name in table.columns.drop(informative):
        table[name] = rng.permutation(table[name])
    assert np.mean(AutoGraphClassifier().fit_predict(table, first_labels(topics, 8)) == topics) > 0.93


@pytest.mark.parametrize("sizes", [(50, 50, 50), (150, 30, 20)])
def test_class_names_alone_label_the_rows_and_claim_no_error_rate(sizes):
    texts, topics = messages(sizes)
    clf = AutoGraphClassifier(classes=list(TOPICS)).fit(texts)
    assert np.mean(clf.transduction_ == topics) > 0.85
    np.testing.assert_allclose(clf.class_shares_, np.divide(sizes, sum(sizes)), atol=0.15)
    assert np.isnan(clf.error_estimate_)
    assert "class names alone" in clf.summary()
    assert len(clf.suggest(3)) == 3
    assert clf.suspects().empty
    assert clf.predict(["my parcel is late"]).tolist() == ["delivery"]


def test_a_described_class_joins_the_labelled_ones():
    texts, topics = messages()
    y = np.where(topics == "refund", None, first_labels(topics, 3))
    clf = AutoGraphClassifier(classes={"R7": "refund money back"}).fit(texts, y)
    assert np.mean(clf.transduction_ == np.where(topics == "refund", "R7", topics)) > 0.9
    assert "known only by name: R7" in clf.summary()


def test_misleading_names_lose_to_the_labels():
    texts, topics = messages()
    renamed = np.vectorize({"billing": "refund", "refund": "delivery", "delivery": "billing"}.get, "O")
    assert np.mean(AutoGraphClassifier().fit_predict(texts, renamed(first_labels(topics, 3))) == renamed(topics)) > 0.95


@pytest.mark.parametrize(
    ("X", "classes", "message"),
    [
        (messages()[0], ["billing", "zzzz"], "say nothing about the texts: 'zzzz'"),
        (messages()[0], "billing,refund", "must be a list"),
        (np.eye(5), ["billing", "refund"], "column of text"),
    ],
)
def test_names_that_cannot_stand_in_for_labels_are_refused(X, classes, message):
    with pytest.raises(ValueError, match=message):
        AutoGraphClassifier(classes=classes).fit(X)


def test_log_loss_stacking_is_logistic_regression_where_labels_are_plentiful():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(3, 4000, 12))
    truth = (np.tensordot([1.5, 0.5, 0], scores, 1) + rng.gumbel(size=(4000, 12))).argmax(axis=1)
    np.testing.assert_allclose(LogLossStack(scores, truth, np.ones(3), 1).weights(), [0.75, 0.25, 0], atol=0.03)


def test_useless_columns_beside_text_of_many_classes_lose_their_weight():
    rng, truth = np.random.default_rng(0), np.arange(360) % 12
    words = np.array([[f"{a}{b}{a}{b}{b}" for b in "mnopqr"] for a in "abcdefghijkl"])
    table = pd.DataFrame(rng.normal(size=(360, 4))).assign(text=[" ".join(rng.choice(words[c], 4)) for c in truth])
    clf = AutoGraphClassifier().fit(table.rename(columns=str), np.where(np.arange(360) < 48, truth, -1))
    assert np.mean(clf.transduction_ == truth) > 0.97
