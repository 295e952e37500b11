"""Audits, `accept` and `explain` for numbers and tags."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score

from graphssl import AutoGraphClassifier, AutoGraphRegressor, GraphClassifier, GraphRegressor, write_report

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.uniform(-1, 1, (900, 3)), columns=["first", "second", "useless"])
NUMBERS = (10 * X["first"] + 6 * X["second"] + RANDOM.normal(size=900)).to_numpy()
MARKS = X[["first", "second"]].to_numpy() > 0.1
TAGS = np.array([";".join(np.array(["a", "b"])[marks]) or "no tags" for marks in MARKS], dtype=object)
FIRST = np.arange(900) < 120


def audited(estimator, truth, n=300):
    y = np.where(FIRST, truth, None)
    before = estimator.fit(X, y).transduction_
    audit = estimator.draw_audit(n)
    y[audit] = truth[audit]
    return pickle.loads(pickle.dumps(estimator.update(y, audit=audit))), before, y, audit


def test_an_audit_of_numbers_measures_their_error_and_accepts_those_within_a_tolerance():
    regressor, before, y, audit = audited(GraphRegressor(), NUMBERS)
    is_open, errors = pd.isna(y), np.abs(before - NUMBERS)
    assert np.array_equal(regressor.transduction_, np.where(is_open, before, NUMBERS))
    assert regressor.error_estimate_ == pytest.approx(errors[audit].mean())
    assert regressor.error_interval_[0] < errors[is_open].mean() < regressor.error_interval_[1]
    assert regressor.summary().startswith("Audited mean absolute error")
    result = regressor.accept(0.85, tolerance=3.5)
    assert result.accepted.sum() > 300
    assert np.mean(errors[result.accepted] <= 3.5) >= 0.85
    assert "within 3.5 of the truth" in str(result)
    assert not regressor.accept(0.85, tolerance=1).accepted.any()
    with pytest.raises(ValueError, match="tolerance="):
        regressor.accept(0.85)


def test_a_number_that_has_moved_a_little_stays_covered_and_one_that_has_moved_far_does_not():
    regressor, before, y, _ = audited(GraphRegressor(), NUMBERS)
    y[np.flatnonzero(pd.isna(y))[0]] = 60
    accepted = regressor.update(y).accept(0.6, tolerance=4).accepted
    moves = np.abs(regressor.transduction_ - before)
    assert accepted.sum() > 200
    assert 0 < moves[accepted].max() <= 0.8 < moves[pd.isna(y)].max()


def test_an_audit_of_tags_measures_f1_and_accepts_rows_whose_tags_are_all_right():
    clf, before, y, audit = audited(GraphClassifier(task="tags"), TAGS)
    predicted = np.array([["a" in cell.split(";"), "b" in cell.split(";")] for cell in before])
    assert np.array_equal(clf.transduction_, np.where(pd.isna(y), before, TAGS))
    assert clf.error_estimate_ == pytest.approx(1 - f1_score(MARKS[audit], predicted[audit], average="micro"))
    assert set(clf.quality()["source"]) == {"audit"}
    result = clf.accept(0.85)
    assert result.accepted.sum() > 200
    assert np.mean((before == TAGS)[result.accepted]) >= 0.85
    lost = np.sum(MARKS & ~predicted, axis=0, where=result.accepted[:, None])
    assert result.by_class["lost"].to_numpy() == pytest.approx(lost, abs=10)
    with pytest.raises(ValueError, match="is for numbers"):
        clf.accept(0.85, tolerance=1)


@pytest.mark.parametrize("form", [str, set, np.ndarray])
def test_a_tag_that_only_audit_rows_have_does_not_change_the_model(form):
    def in_form(cells):
        sets = [cell and set(cell.split(";")) - {"no tags"} for cell in cells]
        rows = [[np.nan] * 3 if tags is None else [tag in tags for tag in "abc"] for tags in sets]
        return {str: cells, set: sets, np.ndarray: np.array(rows, dtype=float)}[form]

    y = np.where(FIRST, TAGS, None)
    clf = GraphClassifier(task="tags").fit(X, in_form(y))
    before, audit = clf.label_distributions_[:, :2], clf.draw_audit(100)
    y[audit], y[audit[0]] = TAGS[audit], "c"
    clf.update(in_form(y), audit=audit)
    assert np.allclose(clf.label_distributions_[pd.isna(y), :2], before[pd.isna(y)], atol=0.02 * (form is np.ndarray))
    assert clf.quality()["recall"].iloc[2] == 0
    assert clf.accept(0.5).accepted.any()


@pytest.mark.parametrize("make", [lambda: GraphRegressor(solver="harmonic"), AutoGraphRegressor])
def test_a_number_is_explained_by_the_labels_that_move_it_and_the_columns_that_matter(make):
    rows, y = X[:200], np.where(np.arange(200) < 40, NUMBERS[:200], np.nan)
    regressor, row = make().fit(rows, y), 40 + np.argmax(np.abs(X["first"][40:200]))
    table = regressor.explain([row, 3], n=3)
    assert table.columns.tolist() == ["row", "predicted", "low", "high", "labeled_row", "influence", "columns"]
    assert table["labeled_row"].iloc[-1] == 3
    assert table["columns"][0][0] == "first"
    assert "useless" not in table["columns"][0]
    if isinstance(regressor, GraphRegressor):
        rises = [make().fit(rows, y + (np.arange(200) == at)).transduction_[row] for at in range(40)]
        assert table["labeled_row"][:3].tolist() == np.argsort(rises)[::-1][:3].tolist()


@pytest.mark.parametrize("make", [GraphClassifier, AutoGraphClassifier])
def test_tags_are_explained_by_labels_that_have_them(make):
    clf = make(task="tags").fit(X[:200], np.where(np.arange(200) < 50, TAGS[:200], None))
    tagged, untagged = (50 + np.argmax(X.eval(score)[50:200]) for score in ("first - second", "-first - second"))
    table = clf.explain([tagged, untagged])
    assert table.groupby("row", sort=False)["predicted"].first().tolist() == ["a", "no tags"]
    assert MARKS[table.query("row == @tagged")["labeled_row"].to_numpy(int), 0].all()
    assert table["columns"][0][0] == "first"


@pytest.mark.parametrize(
    ("estimator", "truth", "tolerance"), [(GraphRegressor(), NUMBERS, 3.5), (GraphClassifier(task="tags"), TAGS, None)]
)
def test_the_report_opens_with_the_accepted_rows(tmp_path, estimator, truth, tolerance):
    fitted = audited(estimator, truth)[0]
    write_report(fitted, tmp_path / "page.html", X, accept=0.85, tolerance=tolerance)
    first_screen = (tmp_path / "page.html").read_text(encoding="utf-8").split("Rows to check next")[0]
    assert f"at most {fitted.accept(0.85, tolerance=tolerance).most_wrong}<" in first_screen
