"""The search for a rare class, and the rule that stops it."""

import igraph
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import graphssl
from graphssl.review.audit_record import blank_record
from graphssl.review.stopping import search_status

RNG = np.random.default_rng(0)
IS_RARE = np.arange(400) < 20
X = RNG.normal(size=(400, 5)) + 4 * IS_RARE[:, None] * [1, 1, 0, 0, 0]
TRUTH = np.where(IS_RARE, "fraud", "ok").astype(object)
TEXTS = [
    f"{start} {end}" for start in ("my parcel is late", "refund my money", "reset my password") for end in "abcdefgh"
]
WORDS = graphssl.TableEncoder(text_model=None)


def only(rows, labels=TRUTH):
    return np.where(np.isin(np.arange(len(labels)), rows), labels, None)


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, sparse.csr_array])
def test_one_example_is_enough(form):
    found = graphssl.suggest(form(X), 10, only([0]), find="fraud", as_frame=True)
    assert IS_RARE[found["row"]].sum() >= 9
    assert 0 not in found["row"].tolist()
    assert set(found["reason"]) == {"search"}


@pytest.mark.parametrize("kind", [graphssl.GraphClassifier, graphssl.AutoGraphClassifier])
@pytest.mark.parametrize("labels", [TRUTH, np.where(IS_RARE, "card;fraud", "card").astype(object)])
def test_a_classifier_searches_for_a_class_or_a_tag(kind, labels):
    clf = kind(task="classes" if labels is TRUTH else "tags").fit(X, only([0, 1, 50, 51], labels))
    rows = clf.suggest(8, among=np.arange(5, 400), find="fraud")
    assert IS_RARE[rows].all()
    assert rows.min() >= 5
    assert clf.search_status("fraud").found == 2


def test_whole_numbers_are_classes_and_minus_one_is_no_label():
    assert IS_RARE[graphssl.suggest(X, 5, np.where(np.arange(400) == 0, 1, -1), find=1)].all()


def test_a_network_without_features_is_searched_along_its_edges():
    edges = RNG.random((400, 400)) < np.where(np.outer(IS_RARE, IS_RARE), 0.4, 0.01)
    network = igraph.Graph(400, np.argwhere(np.triu(edges, 1)).tolist())
    assert IS_RARE[graphssl.suggest(None, 8, only([0, 1]), graph=network, find="fraud")].sum() >= 7


def test_text_starts_from_one_example_whatever_the_class_is_called():
    assert set(graphssl.suggest(TEXTS, 7, ["zzz", *[None] * 23], find="zzz", encoder=WORDS)) == set(range(1, 8))


def test_text_starts_from_a_name_or_a_description():
    assert set(graphssl.suggest(TEXTS, 8, find="refund", encoder=WORDS)) == set(range(8, 16))
    assert set(graphssl.suggest(TEXTS, 8, find="A", classes={"A": "late parcel"}, encoder=WORDS)) == set(range(8))
    with pytest.raises(ValueError, match="says nothing about the texts"):
        graphssl.suggest(TEXTS, find="zzz", encoder=WORDS)


@pytest.mark.parametrize(
    ("y", "find", "cause"),
    [
        (None, "fraud", "first label one row"),
        (only([50]), "fraud", "The labels have ok"),
        (only([0]), "Fraud", "Did you mean 'fraud'"),
        (only([0]), ["fraud"], "one class or tag"),
        (only([0])[:9], "fraud", "y has 9"),
    ],
)
def test_a_search_that_cannot_start_names_the_cause(y, find, cause):
    with pytest.raises(ValueError, match=cause):
        graphssl.suggest(X, 5, y, find=find)


def test_numbers_cannot_be_searched():
    regressor = graphssl.GraphRegressor().fit(X, np.where(np.arange(400) < 30, X[:, 0], np.nan))
    with pytest.raises(ValueError, match="these labels are numbers"):
        regressor.suggest(find=3)


def draw(record, is_open, n, rng):
    """A round as the audit records it."""
    number, rows = record["until"].max() + 1, rng.choice(np.flatnonzero(is_open), n, replace=False)
    record.loc[is_open & (record["joined"] == 0), "joined"] = number
    record.loc[is_open, "until"] = number
    record.loc[rows, ["round", "drawn", "drawn_from"]] = np.array([number, n, is_open.sum()], "i4")
    is_open[rows] = False


def test_asking_after_every_round_stops_too_early_at_most_as_often_as_stated():
    rng, is_member, early = np.random.default_rng(0), np.arange(500) < 50, 0
    for _ in range(100):
        # The recall is just short, and no search finds the rest.
        is_open, record = np.arange(500) >= 37, blank_record(500)
        while (is_member & ~is_open).sum() < 40:
            if search_status("a", is_member & ~is_open, is_open, record, 0.8, 0.7).can_stop:
                early += 1
                break
            draw(record, is_open, 25, rng)
    assert 3 <= early <= 30


def test_the_advised_draw_is_enough_and_a_row_fewer_is_not():
    is_member, is_open = np.arange(2000) < 100, np.arange(2000) >= 600
    advised = search_status("a", is_member, is_open, blank_record(2000), 0.95, 0.9).to_draw
    # Six missed rows would be too many, and a smaller sample than this misses them all more than one time in ten.
    assert 1400 * (1 - 0.1 ** (1 / 6)) < advised < 600
    for n in (advised - 1, advised):
        record, left = blank_record(2000), is_open.copy()
        draw(record, left, n, RNG)
        assert search_status("a", is_member, left, record, 0.95, 0.9).can_stop == (n == advised)


def test_rows_that_are_skipped_deleted_or_added_prove_nothing():
    y = only(range(120))
    clf = graphssl.GraphClassifier().fit(X, y)
    rows = clf.draw_audit(clf.search_status("fraud", 0.8).to_draw)
    assert clf.update(y, audit=rows).search_status("fraud", 0.8).to_finish == len(rows)
    y[rows[5:]] = "ok"
    assert not clf.update(y).search_status("fraud", 0.8).can_stop
    kept = np.setdiff1d(np.arange(400), rows[:5])
    status = graphssl.GraphClassifier().fit(X[kept], y[kept], audit=clf.audit_.iloc[kept]).search_status("fraud", 0.8)
    assert not status.can_stop
    assert status.deleted == 5
    y[rows] = "ok"
    assert clf.update(y).search_status("fraud", 0.8).can_stop
    grown = graphssl.GraphClassifier().fit(
        np.r_[X, X[:9] + 0.1], [*y, *[None] * 9], audit=clf.audit_.reindex(range(409))
    )
    assert not grown.search_status("fraud", 0.8).can_stop
