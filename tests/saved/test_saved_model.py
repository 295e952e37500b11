"""`save_model` and `load_model` in Python."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from saved_helpers import customers, first, fit, unpacked
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.metrics import pairwise_distances
from sklearn.pipeline import make_pipeline
from toy_text import first_labels, messages

import graphssl

(TABLE, TRUTHS), (NEW, NEW_TRUTHS) = customers(150, seed=0), customers(300, seed=1)
POINTS, BLOBS = make_blobs(240, 4, centers=3, random_state=1)


@pytest.fixture
def through(tmp_path):
    def saved_and_loaded(estimator):
        graphssl.save_model(estimator, tmp_path / "m")
        return graphssl.load_model(tmp_path / "m")

    return saved_and_loaded


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "m"
    graphssl.save_model(fit("classes", TABLE, first(TRUTHS["classes"], 30)), path)
    return path


@pytest.fixture(scope="module")
def model(path):
    return graphssl.load_model(path)


def test_new_rows_get_their_classes_and_probabilities(model):
    probabilities, results = model.predict_proba(NEW), model.results(NEW.set_axis(NEW.index + 7), probabilities=True)
    assert np.mean(model.predict(NEW) == NEW_TRUTHS["classes"]) > 0.98
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert (model.classes_[probabilities.argmax(axis=1)] == results["predicted"]).all()
    np.testing.assert_allclose(results["probability_refund"], probabilities[:, 2], atol=1e-4)
    assert results.index[0] == 7
    assert results["unfamiliar"].mean() < 0.05
    assert model.drift(NEW) == {}


def test_columns_are_found_by_name_and_a_row_is_judged_alone(model):
    expected = model.predict_proba(NEW)
    shuffled = NEW.iloc[:, ::-1].rename(columns={"spend": "Spend "}).assign(other=1)
    for table in shuffled, pl.from_pandas(NEW), NEW.to_dict("records"):
        np.testing.assert_allclose(model.predict_proba(table), expected, atol=1e-5)
    np.testing.assert_allclose(pickle.loads(pickle.dumps(model)).predict_proba(NEW[5:6]), expected[5:6], atol=1e-4)
    with pytest.raises(ValueError, match=r"lacks a column that the model needs: 'spend'\. Did you mean 'spent'"):
        model.predict(NEW.rename(columns={"spend": "spent"}))


def test_far_and_empty_rows_and_unseen_categories_are_unfamiliar(model):
    rows = NEW[:4].astype(object)
    rows.loc[0, "spend"], rows.loc[1, "plan"], rows.loc[2] = 1e6, "gold", None
    rows.loc[3, "joined"] = pd.Timestamp("2040-01-01")
    results = model.results(rows)
    assert results["unfamiliar"].tolist() == [True, True, True, False]
    assert results["confidence"][[0, 2]].max() < 0.5


def test_drift_names_the_columns_that_changed_but_not_later_dates(model):
    later = NEW.assign(joined=NEW["joined"] + pd.Timedelta(days=900))
    assert list(model.drift(later.assign(spend=NEW["spend"] + 15))) == ["spend"]
    assert model.drift(NEW.assign(joined="le 3 janvier")) == {"joined": 1}
    assert model.drift(later.assign(plan="gold")) == {"plan": 1}
    assert list(model.drift(later.assign(message="late parcel " + NEW["message"].str[:9]))) == ["message"]


def test_the_file_holds_no_text_and_no_word_of_a_single_row(through, tmp_path):
    texts, topics = messages()
    texts[40] += " Zwiebelkuchen"
    model = through(graphssl.AutoGraphClassifier().fit(texts, first_labels(topics, 5)))
    assert model.predict(["my parcel is late", "I want my money back"]).tolist() == ["delivery", "refund"]
    assert model.results(["\N{SNOWMAN}"])["unfamiliar"].all()
    header = str(unpacked(tmp_path / "m")[0]).lower()
    assert "courier" in header
    assert not any(text.lower() in header for text in [*texts, "zwiebel"])


def test_numbers_get_intervals_that_cover_nine_in_ten(through):
    model = through(fit("numbers", TABLE, first(TRUTHS["numbers"], 60)))
    (low, high), truth = model.predict_interval(NEW).T, NEW_TRUTHS["numbers"]
    assert np.abs(model.predict(NEW) - truth).mean() < 6
    assert 0.82 < np.mean((low <= truth) & (truth <= high)) < 0.98
    assert np.ptp(model.predict_interval(NEW[:1].assign(spend=1e9))) > 3 * np.median(high - low)
    with pytest.raises(ValueError, match="Use predict_interval"):
        model.predict_proba(NEW)


@pytest.mark.parametrize(
    "labels",
    [
        np.array([3, 5, 8]),
        np.array(["a", "b", "c"]),
        np.fromiter([["a"], ["a", "b"], []], object),
        np.fromiter([{"a"}, {"a", "b"}, {"c"}], object),
        np.array(["a|b", "a", "b|c"], object),
        np.array([[1, 0], [1, 1], [0, 1]]),
    ],
)
def test_predictions_have_the_form_of_the_estimators(through, labels):
    fitted = graphssl.GraphClassifier().fit(POINTS[:45], labels[BLOBS[:45]])
    own, saved = fitted.predict(POINTS[45:65]), through(fitted).predict(POINTS[45:65])
    assert (saved.tolist(), saved.dtype) == (own.tolist(), own.dtype)


def test_confidence_matches_the_accuracy_where_the_classes_overlap(through):
    points, classes = make_blobs(4400, 2, centers=[[0, 0], [1.5, 0]], random_state=0)
    model = through(graphssl.GraphClassifier().fit(points[:400], first(classes[:400], 200)))
    results = model.results(points[400:])
    assert results["confidence"].mean() == pytest.approx(np.mean(results["predicted"] == classes[400:]), abs=0.05)


def test_the_stated_agreement_is_not_that_on_the_taught_rows(through):
    rng = np.random.default_rng(0)
    noise = graphssl.GraphClassifier().fit(rng.normal(size=(100, 80)), rng.integers(2, size=100))
    assert through(noise).difference_ > 0.35


@pytest.mark.parametrize(
    "form",
    [
        sparse.csr_array,
        lambda X: sparse.csr_array(np.abs(X) @ sparse.random_array((4, 400), density=0.05, rng=0)),
        lambda X: np.tile(X, 100),
        lambda X: pd.DataFrame(X, columns=list("abcd")),
    ],
)
def test_a_fixed_method_is_saved_with_any_form_of_features(through, form):
    X = form(POINTS)
    model = through(graphssl.GraphClassifier().fit(X[:120], first(BLOBS[:120], 20)))
    assert np.mean(model.predict(X[120:]) == BLOBS[120:]) > 0.95
    with pytest.raises(ValueError, match="has 3 columns, but the model was fitted to"):
        model.predict(POINTS[:, :3])


def test_a_pipeline_is_saved_with_its_encoder(through):
    pipeline = make_pipeline(graphssl.TableEncoder(), graphssl.GraphClassifier())
    results = through(pipeline.fit(TABLE, first(TRUTHS["classes"], 30))).results(NEW)
    assert np.mean(results["predicted"] == NEW_TRUTHS["classes"]) > 0.95
    assert results["unfamiliar"].mean() < 0.05


def test_what_cannot_label_a_row_by_itself_is_refused_and_leaves_the_old_file(tmp_path):
    (tmp_path / "m").write_text("old")
    on_distances = graphssl.GraphClassifier(graphssl.make_builder("knn", metric="precomputed"))
    cases = {
        "fit without the edges": graphssl.GraphClassifier().fit(None, [0, None, 1], graph=np.array([[0, 1], [1, 2]])),
        "precomputed distances": on_distances.fit(pairwise_distances(POINTS), BLOBS),
        "must be texts, numbers": graphssl.GraphClassifier().fit(POINTS[:30], [bytes([each]) for each in BLOBS[:30]]),
        "not fitted": graphssl.GraphClassifier(),
        "not a str": "classifier",
    }
    for message, estimator in cases.items():
        with pytest.raises((ValueError, TypeError, NotFittedError), match=message):
            graphssl.save_model(estimator, tmp_path / "m")
    assert (tmp_path / "m").read_text() == "old"


def test_the_same_fit_gives_the_same_bytes(path, tmp_path):
    graphssl.save_model(fit("classes", TABLE, first(TRUTHS["classes"], 30)), tmp_path / "m")
    assert (tmp_path / "m").read_bytes() == path.read_bytes()


def test_a_fit_to_weak_labels_alone_is_saved_without_their_votes(through):
    rng, truth = np.random.default_rng(0), TRUTHS["classes"]
    votes = pd.DataFrame({name: np.where(rng.random(150) < 0.4, truth, None) for name in ("rule", "crowd")})
    model = through(graphssl.AutoGraphClassifier().fit(TABLE, weak=votes))
    assert np.mean(model.predict(NEW) == NEW_TRUTHS["classes"]) > 0.95


def test_a_sharp_rule_in_a_skewed_column_is_kept(through):
    rng = np.random.default_rng(0)
    rain = np.where(rng.random(900) < 0.5, 0, 0.1 + rng.exponential(1, 900) ** 3)
    X, truth = np.column_stack([rain, rng.normal(size=(900, 3))]), (rain > 0).astype(int)
    model = through(graphssl.GraphClassifier().fit(X[:500], truth[:500]))
    assert np.mean(model.predict(X[500:]) == truth[500:]) > 0.99


def test_a_dict_is_a_row_and_a_gap_in_a_column_that_had_none_is_unfamiliar(through):
    table = pd.DataFrame(POINTS, columns=list("abcd"))
    model = through(graphssl.GraphClassifier().fit(table, BLOBS))
    row = table.iloc[np.abs(POINTS[:, 0] - np.median(POINTS[:, 0])).argmin()].to_dict()
    assert [model.results(each)["unfamiliar"].item() for each in (row, row | {"a": np.nan})] == [False, True]
