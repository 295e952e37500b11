"""Pretrained text models: a real small one, its cache, and what is said when one cannot be used."""

import pickle

import numpy as np
import pytest
from sklearn.preprocessing import normalize

from graphssl import AutoGraphClassifier, TableEncoder, cache_folder, load_model, save_model
from graphssl.encoding.pretrained import text_model
from graphssl.encoding.pretrained.text_model import DEFAULT_TEXT_MODEL, TextModel

# Importing PyTorch is slow, so one worker runs all the tests that need it.
pytestmark = pytest.mark.xdist_group("models")
TEXTS = ["I was charged twice", "Wrong amount on my invoice", "Where is my parcel?", "The courier never came"]


@pytest.fixture(scope="module")
def model():
    pytest.importorskip("sentence_transformers")
    return TextModel(DEFAULT_TEXT_MODEL)


@pytest.fixture(scope="module")
def plain():
    """The library's own model, in float32."""
    return pytest.importorskip("sentence_transformers").SentenceTransformer(DEFAULT_TEXT_MODEL)


def test_the_vectors_are_the_librarys(model, plain):
    """Apart from their origin, and from rounding on a CPU with bfloat16."""
    own = plain.encode(["query: " + text for text in TEXTS]) - model.origin
    assert (np.diag(model.embed(TEXTS) @ normalize(own).T) > 0.999).all()


def test_unrelated_texts_are_nearly_orthogonal_though_the_model_makes_them_alike(model, plain):
    texts = ["Penguins huddle to keep warm", "The invoice is overdue", "Tighten the bolt", "A sonnet has 14 lines"]
    pairs, own, vectors = np.triu_indices(4, 1), plain.encode(texts, prompt="query: "), model.embed(texts)
    assert (own @ own.T)[pairs].min() > 0.65
    assert abs(vectors @ vectors.T)[pairs].max() < 0.35


def test_the_default_model_tells_praise_from_complaints_about_other_things(model):
    things = ["hotel", "camera", "novel", "soup", "concert", "sofa"]
    verdicts = [("superb", "awful"), ("a delight", "a letdown"), ("flawless", "useless")]
    texts = [f"The {thing} was {verdicts[at % 3][side]}" for at, thing in enumerate(things) for side in (0, 1)]
    clf = AutoGraphClassifier(encoder=TableEncoder(text_model=model.name))
    assert clf.fit_predict(texts, [0, 1, 0, 1] + [None] * 8).tolist() == [0, 1] * 6


def test_a_saved_model_names_its_text_model_and_refuses_one_with_other_vectors(model, tmp_path, monkeypatch):
    texts = [f"{text}{ending}" for text in TEXTS for ending in ("", " again", " today")]
    clf = AutoGraphClassifier(encoder=TableEncoder(text_model=model.name)).fit(texts, ["bill"] * 6 + ["post"] * 6)
    save_model(clf, tmp_path / "m")
    assert (tmp_path / "m").stat().st_size < 100_000
    assert load_model(tmp_path / "m").predict(["Overbilled!", "Shipment lost"]).tolist() == ["bill", "post"]
    other = model.probe_vector()[::-1]
    monkeypatch.setattr(TextModel, "probe_vector", lambda _: other)
    with pytest.raises(ValueError, match="gives other vectors"):
        load_model(tmp_path / "m")


def test_the_end_of_a_long_text_counts_as_much_as_its_start(model):
    weather, money = "It rained all day and the wind blew. " * 30, "The bank charged a fee on my account. " * 30
    first, last, fee = model.embed([money + weather, weather + money, "bank fees"])
    assert last @ fee == pytest.approx(first @ fee, abs=0.1)
    assert last @ fee > model.embed([weather])[0] @ fee + 0.15


def test_an_interrupted_run_resumes_and_a_second_one_loads_no_model(model, monkeypatch):
    texts, encoded, encode = [f"ticket number {number}" for number in range(6)], [], model._encode

    def interrupted(loaded, contents):
        if len(encoded) == 4:
            raise KeyboardInterrupt
        encoded.extend(contents)
        return encode(loaded, contents)

    monkeypatch.setattr(text_model, "_TOKENS_AT_ONCE", 1)
    monkeypatch.setattr(model, "_encode", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.embed(texts)
    rest = set(texts) - set(encoded)
    encoded.clear()
    vectors = model.embed(texts)
    assert sorted(encoded) == sorted(rest)
    monkeypatch.setattr(TextModel, "_load", None)
    np.testing.assert_array_equal(TextModel(DEFAULT_TEXT_MODEL).embed(texts), vectors)
    assert not any(b"ticket" in path.read_bytes() for path in cache_folder().glob("vectors-*"))


def test_names_work_without_a_shared_word_and_a_pickle_holds_no_weights(model):
    clf = AutoGraphClassifier(classes=["billing", "shipping"], encoder=TableEncoder(text_model=model.name)).fit(TEXTS)
    assert clf.transduction_.tolist() == ["billing", "billing", "shipping", "shipping"]
    assert model.name in clf.summary()
    assert len(saved := pickle.dumps(clf)) < 1e6
    assert pickle.loads(saved).predict(["Has the package been sent?"]).tolist() == ["shipping"]


def test_a_folder_serves_as_a_model_until_it_changes(model, plain, tmp_path):
    plain.save(str(tmp_path))
    from_folder = TextModel(tmp_path)
    np.testing.assert_allclose(from_folder.embed(TEXTS), model.embed(TEXTS), atol=5e-3)
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(ValueError, match="has changed"):
        pickle.loads(pickle.dumps(from_folder)).embed(["a text that is not in the cache"])
    with pytest.raises(ValueError, match=r"could not be loaded.*text_model=None"):
        TextModel(tmp_path)


def test_a_named_model_without_the_extra_is_an_error_and_the_default_is_the_words(monkeypatch):
    monkeypatch.setattr(TextModel, "library", "not_installed")
    with pytest.raises(ValueError, match="extra `models`"):
        TableEncoder(text_model=DEFAULT_TEXT_MODEL).fit(TEXTS)
    monkeypatch.delenv("GRAPHSSL_TEXT_MODEL")
    assert TableEncoder().fit(TEXTS).notes_ == ["Used as text, by its words alone: text."]


def test_an_unusable_cache_is_named(model, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("GRAPHSSL_CACHE", str(tmp_path / "file"))
    with pytest.raises(OSError, match="GRAPHSSL_CACHE"):
        model.embed(TEXTS)
