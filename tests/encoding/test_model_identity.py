"""Each model gets its own vectors, prompt and type. The models are tiny ones, made here."""

import hashlib
import pickle
import shutil
import sqlite3
from contextlib import closing
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest

from graphssl import TableEncoder
from graphssl.encoding.pretrained import precision, text_model
from graphssl.encoding.pretrained.text_model import TextModel

pytestmark = [
    pytest.mark.skipif(not find_spec("sentence_transformers"), reason="The extra `models` is not installed."),
    pytest.mark.xdist_group("models"),
]
WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "query", "topic", ":", "red", "green", "blue", "mein", "my"]
TEXTS = ["red green", "blue"]


def tiny(folder, seed=0, half=None, **options):
    """Save a model with random weights, and return it in float32."""
    import torch
    import transformers
    from sentence_transformers import SentenceTransformer

    torch.manual_seed(seed)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=len(WORDS), max_position_embeddings=24, **sizes)
    transformers.BertModel(config).save_pretrained(folder)
    (folder / "vocab.txt").write_text("\n".join(WORDS))
    model = SentenceTransformer(str(folder), device="cpu", local_files_only=True, **options)
    model.to(getattr(torch, half or "float32")).save(str(folder), create_model_card=False)
    return model.float()


@pytest.fixture(autouse=True)
def _exact_vectors(monkeypatch):
    """Random weights make all texts alike, and these tests tell the models apart by the vectors as they come."""
    monkeypatch.setattr(text_model, "_MOST_IN_COMMON", np.inf)
    monkeypatch.setattr(precision, "has_bfloat16", lambda: False)


def expected(model, texts, prompt=""):
    return model.encode([prompt + text for text in texts], prompt="", normalize_embeddings=True)


@pytest.fixture
def downloaded(tmp_path, monkeypatch):
    """Puts a model where the library keeps its downloads."""
    monkeypatch.setenv("SENTENCE_TRANSFORMERS_HOME", str(tmp_path / "hub"))
    monkeypatch.setenv("GRAPHSSL_CACHE", str(tmp_path / "vectors"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)

    def put(name, seed, owner="sentence-transformers"):
        repository, commit = tmp_path / "hub" / f"models--{owner}--{name}", f"{seed:040}"
        (repository / "refs").mkdir(parents=True, exist_ok=True)
        (repository / "refs" / "main").write_text(commit)
        return tiny(repository / "snapshots" / commit, seed)

    return put


def test_short_names_and_revisions_have_their_own_vectors(downloaded):
    first, second = downloaded("first", 1), downloaded("second", 2)
    saved = pickle.dumps(TextModel("first"))
    np.testing.assert_allclose(TextModel("first").embed(TEXTS), expected(first, TEXTS), atol=1e-5)
    np.testing.assert_allclose(TextModel("second").embed(TEXTS), expected(second, TEXTS), atol=1e-5)
    newer = downloaded("first", 3)
    np.testing.assert_allclose(TextModel("first").embed(TEXTS), expected(newer, TEXTS), atol=1e-5)
    np.testing.assert_allclose(pickle.loads(saved).embed(["red"]), expected(first, ["red"]), atol=1e-5)


def test_folders_of_one_name_have_their_own_vectors(tmp_path):
    for seed in (1, 2):
        model = tiny(tmp_path / "model", seed)
        np.testing.assert_allclose(TextModel(tmp_path / "model").embed(TEXTS), expected(model, TEXTS), atol=1e-5)


def test_the_vectors_that_the_first_release_cached_are_not_served(downloaded, tmp_path):
    model = downloaded("first", 1)
    (tmp_path / "vectors").mkdir()
    for version in (None, f"{1:040}"):
        name = hashlib.sha256(f"TextModel {version}".encode()).hexdigest()[:24]
        with closing(sqlite3.connect(tmp_path / "vectors" / f"vectors-{name}.sqlite")) as old, old:
            old.execute("CREATE TABLE vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)")
            old.execute("INSERT INTO vectors VALUES (?, ?)", (hashlib.sha256(b"blue").digest(), bytes(32)))
    np.testing.assert_allclose(TextModel("first").embed(TEXTS), expected(model, TEXTS), atol=1e-5)


@pytest.mark.parametrize(
    ("name", "options", "prompt"),
    [
        ("plain", {}, ""),
        ("e5-small-v2", {}, "query: "),
        ("phrase5-small", {}, ""),
        ("saved", {"prompts": {"query": "query: ", "passage": "red: "}}, "query: "),
        ("saved", {"prompts": {"query": "query: ", "Classification": "topic: "}}, "topic: "),
        ("saved", {"prompts": {"query": "query: ", "own": "topic: "}, "default_prompt_name": "own"}, "topic: "),
    ],
)
def test_a_models_own_prompt_is_put_in_front_once(tmp_path, name, options, prompt):
    model = tiny(tmp_path / name, **options)
    np.testing.assert_allclose(TextModel(tmp_path / name).embed(TEXTS), expected(model, TEXTS, prompt), atol=1e-5)


def test_a_renamed_copy_keeps_the_prompt_of_its_card_for_each_piece_of_a_long_text(tmp_path):
    model = tiny(tmp_path / "e5-base")
    shutil.copytree(tmp_path / "e5-base", tmp_path / "copy")
    (tmp_path / "copy" / "README.md").write_text('Each input text should start with "query: " or "passage: ".')
    copy, pieces = TextModel(tmp_path / "copy"), ["red " * 12, "blue " * 12]
    total = expected(model, pieces, "query: ").sum(axis=0)
    np.testing.assert_allclose(copy.embed(["".join(pieces)])[0], total / np.linalg.norm(total), atol=1e-5)
    assert "with its prompt 'query: '" in copy.describe()


def test_only_the_ends_of_a_very_long_text_are_read(tmp_path, monkeypatch):
    model = tiny(tmp_path)
    monkeypatch.setattr(text_model, "_MOST_TOKENS", 6)
    texts = [f"red green red {'my ' * middle} blue green blue" for middle in (1, 40, 9000)]
    ends = expected(model, ["red green red blue green blue"] * 3)
    np.testing.assert_allclose(TextModel(tmp_path).embed(texts), ends, atol=1e-5)


def test_each_text_gets_its_own_vector_whatever_its_batch(tmp_path, monkeypatch):
    model, rng = tiny(tmp_path), np.random.default_rng(0)
    monkeypatch.setattr(text_model, "_TOKENS_AT_ONCE", 20)
    monkeypatch.setattr(text_model, "_TEXTS_SORTED_AT_ONCE", 15)
    texts = [" ".join(rng.choice(WORDS[8:], rng.integers(1, 12))) for _ in range(40)]
    np.testing.assert_allclose(TextModel(tmp_path).embed(texts), expected(model, texts), atol=1e-5)


@pytest.mark.parametrize("half", ["float16", "bfloat16"])
def test_a_cpu_without_bfloat16_computes_in_float32(tmp_path, half, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    monkeypatch.setattr("torch.backends.mps.is_available", lambda: False)
    model = tiny(tmp_path, half=half)
    np.testing.assert_allclose(TextModel(tmp_path).embed(TEXTS), expected(model, TEXTS), atol=1e-6)


def test_each_column_gets_the_model_of_its_language_and_keeps_it_for_new_rows(downloaded, monkeypatch):
    monkeypatch.delenv("GRAPHSSL_TEXT_MODEL")
    english, any_language = (
        downloaded("e5-small-v2", 1, "intfloat"),
        downloaded("paraphrase-multilingual-MiniLM-L12-v2", 2),
    )
    table = pd.DataFrame(
        {
            "en": ["Where is my parcel now?", "You charged my card twice", "The invoice shows the wrong amount"],
            "de": ["Wo ist mein Paket jetzt?", "Meine Karte wurde doppelt belastet", "Die Rechnung ist falsch"],
        }
    )
    encoder = TableEncoder(scale="none").fit(table)
    assert "The text model for de is sentence-transformers/paraphrase-multilingual" in " ".join(encoder.notes_)
    swapped = table.set_axis(["de", "en"], axis=1)
    features = pickle.loads(pickle.dumps(encoder)).transform(swapped)
    for column, model, prompt in (("en", english, "query: "), ("de", any_language, "")):
        found = features[:, (encoder.feature_sources_ == column) & (encoder.feature_kinds_ == "sentence")]
        np.testing.assert_allclose(found, expected(model, swapped[column], prompt), atol=1e-5)
