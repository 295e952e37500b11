"""Audits, and what rests on them: the error, `quality` and `accept`."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.datasets import make_blobs
from sklearn.metrics import confusion_matrix, precision_score, recall_score

from graphssl import AutoGraphClassifier, GraphClassifier
from graphssl.encoding.encoded import Encoded
from graphssl.encoding.images import Unreadable

X, TRUTH = make_blobs(900, centers=[[0, 0], [3, 0], [0, 3.5]], random_state=0)
FIRST = np.arange(45)


def labels(*parts, truth=TRUTH):
    rows, y = np.concatenate(parts), np.full(len(truth), -1)
    y[rows] = truth[rows]
    return y


@pytest.fixture(scope="module")
def plain():
    return GraphClassifier().fit(X, labels(FIRST))


@pytest.fixture(scope="module")
def audit(plain):
    return plain.draw_audit(200)


@pytest.fixture(scope="module")
def audited(audit):
    return GraphClassifier().fit(X, labels(FIRST, audit), audit=audit)


def test_an_audit_is_spread_evenly_over_the_unlabelled_rows_and_can_be_extended(audit, audited):
    more = audited.draw_audit(300)
    assert len({*audit, *more, *FIRST}) == 545
    assert np.histogram(more, 4, (45, 900))[0].min() > 55
    assert len(audited.draw_audit(10_000)) == 900 - 245
    assert not np.isin(audited.suggest(100), audit).any()


@pytest.mark.parametrize("make", [GraphClassifier, AutoGraphClassifier])
def test_audit_labels_are_kept_and_change_no_other_row(make):
    rows, audit = X[:100], np.arange(60, 100)
    without = make().fit(rows, labels(FIRST[:12])[:100])
    y = labels(FIRST[:12], audit, truth=np.r_[TRUTH[:60], np.full(20, 2), np.full(20, -7)])
    clf = pickle.loads(pickle.dumps(make().fit(rows, y, audit=audit)))
    assert clf.classes_.tolist() == [-7, 0, 1, 2]
    assert clf.transduction_.tolist() == [*without.transduction_[:60], *y[60:]]
    assert np.array_equal(clf.label_distributions_[:60, 1:], without.label_distributions_[:60])
    assert np.array_equal(clf.classes_[clf.label_distributions_.argmax(axis=1)], clf.transduction_)
    assert np.array_equal(clf.predict(X[100:120]), without.predict(X[100:120]))
    assert np.array_equal(clf.predict_proba(X[100:120])[:, 1:], without.predict_proba(X[100:120]))
    assert clf.score(X[100:150], TRUTH[100:150]) == without.score(X[100:150], TRUTH[100:150])
    assert clf.error_estimate_ == np.mean(without.transduction_[audit] != y[audit])
    assert clf.to_frame()["given"].iloc[-1] == clf.graph_.vs["given"][-1] == -7
    assert clf.quality().loc[-7, ["labels", "recall"]].tolist() == [20, 0]
    assert "Never predicted" in clf.summary()
    assert clf.explain(99)["predicted"][0] == without.transduction_[99]


def test_the_label_of_an_unreadable_picture_is_kept_and_teaches_nothing(plain):
    y = labels(FIRST)
    y[[100, 101]] = (TRUTH[100] + 1) % 3, 9
    unreadable = tuple(Unreadable(row, "photo", "gone.png", "no such file") for row in (100, 101))
    clf = GraphClassifier().fit(Encoded(X, unreadable=unreadable), y)
    assert np.array_equal(clf.transduction_, np.where(y == -1, plain.transduction_, y))
    assert not np.isin([100, 101], np.r_[clf.suggest(900), clf.draw_audit(900)]).any()


def test_quality_and_confusions_come_from_the_audit(plain, audit, audited):
    truth, predicted, table = TRUTH[audit], plain.transduction_[audit], audited.quality()
    assert set(table["source"]) == {"audit"}
    assert np.array_equal(audited.confusions(), confusion_matrix(truth, predicted))
    assert np.allclose(table["precision"], precision_score(truth, predicted, average=None))
    assert np.allclose(table["recall"], recall_score(truth, predicted, average=None))
    exact = binomtest(np.sum((truth == 1) & (predicted == 1)), np.sum(truth == 1)).proportion_ci(0.9)
    assert table.loc[1, ["recall_low", "recall_high"]].tolist() == pytest.approx(list(exact))
    assert audited.summary().startswith(f"Audited error: {np.mean(truth != predicted):.0%}")


@pytest.mark.filterwarnings("ignore::graphssl.CollapseWarning")
def test_without_an_audit_precision_is_corrected_for_the_class_shares():
    rows, truth = make_blobs([900, 100], centers=[[0, 0], [2.5, 0]], random_state=0)
    y = labels(*(np.flatnonzero(truth == code)[:50] for code in (0, 1)), truth=truth)
    clf = GraphClassifier(class_shares={1: 0.1}).fit(rows, y)
    rare, ((right, false), (missed, found)) = clf.quality().loc[1], clf.confusions().to_numpy()
    assert (rare["source"], right + false, missed + found) == ("hidden labels", 50, 50)
    assert rare["precision"] == pytest.approx(0.1 * found / (0.1 * found + 0.9 * false))
    assert rare["precision_low"] < precision_score(truth[y == -1], clf.transduction_[y == -1]) < rare["precision_high"]
    assert rare["recall_low"] < recall_score(truth[y == -1], clf.transduction_[y == -1]) < rare["recall_high"]


def test_one_label_a_class_gives_no_figures():
    table = GraphClassifier().fit(X[:50], labels(np.unique(TRUTH, return_index=True)[1])[:50]).quality()
    assert table[["precision", "recall"]].isna().all(axis=None)
    assert table["recall_high"].eq(1).all()


def test_accepted_rows_are_the_most_confident_unchecked_ones(audit, audited):
    result, frame = audited.accept(0.9), audited.to_frame()
    assert np.array_equal(
        result.accepted, frame["given"].isna() & ~result.unlike & (frame["confidence"] >= result.threshold)
    )
    assert result.accepted.sum() > 400
    assert np.mean((audited.transduction_ == TRUTH)[result.accepted]) >= 0.9
    assert audited.accept(0.9, level=0.999).accepted.sum() < result.accepted.sum()
    curve = audited.precision_curve().set_index("threshold")
    assert curve.loc[result.threshold, "rows"] == result.accepted.sum()
    assert curve["share"].is_monotonic_increasing


def test_thin_evidence_accepts_nothing_and_the_advised_audit_is_enough(plain):
    assert not plain.accept(0.9).accepted.any()
    first = plain.draw_audit(10)
    clf = GraphClassifier().fit(X, labels(FIRST, first), audit=first)
    thin = clf.accept(0.85)
    assert not thin.accepted.any()
    assert f"{thin.more_to_audit} more rows" in str(thin)
    assert thin.more_to_audit < 200
    second = clf.draw_audit(thin.more_to_audit)
    assert clf.fit(X, labels(FIRST, first, second), audit=[first, second]).accept(0.85).accepted.any()


def test_skipping_the_hard_rows_gains_nothing(plain, audit, audited):
    easy = audit[plain.transduction_[audit] == TRUTH[audit]]
    clf = GraphClassifier().fit(X, labels(FIRST, easy), audit=audit)
    assert np.array_equal(clf.accept(0.9).accepted, audited.accept(0.9).accepted)
    assert clf.error_interval_[1] >= audited.error_interval_[1]
    assert (clf.quality()["precision_low"] == audited.quality()["precision_low"]).all()
    assert f"{200 - len(easy)} rows without a label" in clf.summary()


def test_a_round_that_is_not_begun_does_not_count(audit, audited):
    pending = audited.draw_audit(50)
    clf = GraphClassifier().fit(X, labels(FIRST, audit), audit=[audit, pending])
    assert clf.error_interval_ == audited.error_interval_
    assert not np.isin(pending, clf.draw_audit(900)).any()


def test_an_audit_can_cover_only_some_rows():
    own = np.arange(900) >= 400
    audit = GraphClassifier().fit(X, labels(FIRST), audit_among=own).draw_audit(200)
    clf = GraphClassifier().fit(X, labels(FIRST, audit), audit=audit, audit_among=own)
    assert min(audit.min(), np.flatnonzero(clf.accept(0.8).accepted).min(), clf.suggest(20, among=own).min()) >= 400


@pytest.mark.parametrize("n_far", [1, 6, 40])
def test_rows_unlike_every_label_are_never_accepted(audit, n_far):
    rows = np.vstack([X, np.random.default_rng(0).normal([16, 0], 0.3, (n_far, 2))])
    result = (
        GraphClassifier("knn", "kernel_ridge")
        .fit(rows, np.r_[labels(FIRST, audit), [-1] * n_far], audit=audit)
        .accept(0.5)
    )
    assert result.accepted.sum() > 600
    assert result.unlike[900:].all()
    assert not result.accepted[900:].any()


def test_an_audit_works_on_a_network_without_features(plain):
    edges = pd.DataFrame(plain.graph_.get_edgelist())
    audit = GraphClassifier().fit(None, labels(FIRST), graph=edges).draw_audit(200)
    clf = GraphClassifier().fit(None, labels(FIRST, audit), graph=edges, audit=audit)
    assert np.mean((clf.transduction_ == TRUTH)[clf.accept(0.85).accepted]) > 0.85


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"audit": [900]}, "position 900"),
        ({"audit": [True, False]}, "each of the 900 rows"),
        ({"audit": np.arange(900) % 2}, "names a row twice"),
        ({"audit": FIRST}, "fewer than two classes"),
        ({"audit": [50], "audit_among": [60, 61]}, "not one of audit_among"),
    ],
)
def test_a_wrong_audit_is_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        GraphClassifier().fit(X, labels(FIRST), **settings)


def test_a_precision_in_percent_is_refused(audited):
    with pytest.raises(ValueError, match="precision"):
        audited.accept(95)


def test_the_summary_takes_weak_classes_from_the_audit(audit):
    y = labels(FIRST, audit)
    y[audit[TRUTH[audit] == 0]] = 2
    y[audit[TRUTH[audit] == 2]] = 0
    summary = GraphClassifier().fit(X, y, audit=audit).summary()
    assert f"of {np.sum(y[audit] == 0)}" in summary.split("Weak classes: ")[1]
    assert "audited rows" in summary
