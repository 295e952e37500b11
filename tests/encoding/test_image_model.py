"""Real pretrained models, in Python and on the command line. They share one file, because torch is slow to import."""

import io
import pickle
import shutil
import sqlite3
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import igraph
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from click.testing import CliRunner
from PIL import Image
from sklearn.datasets import load_sample_image

import graphssl
from graphssl.cli import main
from graphssl.encoding.images import resolve_paths
from graphssl.encoding.pretrained.image_model import DEFAULT_IMAGE_MODEL, ImageModel

# `importorskip` would import torch in every worker that collects this file.
pytestmark = [
    pytest.mark.skipif(not find_spec("sentence_transformers"), reason="The extra `models` is not installed."),
    pytest.mark.xdist_group("models"),
]

QUICK = ("--builder", "knn(n_neighbors=2)", "--solver", "harmonic")
TINY = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Four crops each of two photographs. The first of each is in its class's subfolder."""
    folder = tmp_path_factory.mktemp("images") / "photos"
    for name in ("china", "flower"):
        (folder / name).mkdir(parents=True)
        pixels = load_sample_image(f"{name}.jpg")
        for at in range(4):
            crop = pixels[40 + 20 * at :, 100 + 20 * at :][:300, :300]
            Image.fromarray(crop).save(folder / ("" if at else name) / f"{name}{at}.png", compress_level=1)
    return folder


@pytest.fixture
def here(photos, tmp_path, monkeypatch):
    shutil.copytree(photos, tmp_path / "photos")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="module", autouse=True)
def _encoded_once(photos, _own_cache_and_no_default_model):
    ImageModel(DEFAULT_IMAGE_MODEL).embed(sorted(map(str, photos.rglob("*.png"))))


def run(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result


def printed(result):
    return pd.read_csv(io.StringIO(result.stdout), keep_default_na=False, dtype=str)


def truth(paths):
    return [Path(path).stem[:-1] for path in paths]


def test_a_saved_model_labels_a_folder_and_leaves_a_broken_picture_blank(here):
    run("label", "photos", *QUICK, "--save-model", "m")
    (here / "photos" / "broken0.png").write_bytes(b"no picture")
    result = run("predict", "m", "photos")
    table = printed(result).set_index("path")
    assert table.loc["photos/broken0.png", "predicted"] == ""
    assert "Gave no label to 1 row" in result.stderr
    table = table.drop("photos/broken0.png")
    assert table["predicted"].tolist() == truth(table.index)
    assert graphssl.load_model("m").predict(["photos/china2.png"]).tolist() == ["china"]
    paths = [*table.index, *["gone.png"] * 200]
    with pytest.warns(UserWarning, match="Could not read"):
        assert not graphssl.load_model("m").drift(paths)
    (here / "gone.csv").write_text("path\ngone.png\n")
    result = CliRunner().invoke(main, ["predict", "m", "gone.csv", "--out", "o.csv"])
    assert "No picture of gone.csv could be read" in result.stderr
    assert not (here / "o.csv").exists()


def test_the_vector_is_the_models_pooled_output_at_length_one(photos):
    import torch
    from transformers import AutoModel

    path = photos / "flower1.png"
    pixels = np.asarray(Image.open(path).resize((224, 224), Image.Resampling.BICUBIC)) / 255
    pixels = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    model = AutoModel.from_pretrained(DEFAULT_IMAGE_MODEL, local_files_only=True)
    expected = model(torch.tensor(pixels.transpose(2, 0, 1)[None]).float()).pooler_output[0].detach().numpy()
    encoder = graphssl.TableEncoder(images=[0])
    # A CPU with bfloat16 rounds more.
    assert encoder.fit_transform([path])[0] @ expected / np.linalg.norm(expected) == pytest.approx(1, abs=1e-3)
    assert set(encoder.feature_kinds_) == {"image"}


def test_the_cache_goes_by_content_and_not_by_name(here, monkeypatch):
    model = ImageModel(DEFAULT_IMAGE_MODEL)
    china, flower = model.embed(["photos/china1.png", "photos/flower1.png"])
    monkeypatch.setattr(ImageModel, "_load", lambda *_, **__: pytest.fail("The model was loaded."))
    shutil.move("photos/china1.png", "moved.png")
    shutil.copy("photos/flower1.png", "photos/china1.png")
    assert np.array_equal(model.embed(["moved.png", "photos/china1.png"]), [china, flower])


def test_an_unreadable_picture_is_an_empty_row_that_is_listed(here):
    table = pd.DataFrame({"photo": ["photos/china1.png", "gone.png", None, "photos/flower1.png"]})
    encoder = graphssl.TableEncoder(images=["photo"])
    with pytest.warns(UserWarning, match=r"1 picture.*'gone.png' in row 1 \(no such file\)"):
        features = encoder.fit_transform(table)
    assert encoder.unreadable_ == [(1, "photo", "gone.png", "no such file")]
    np.testing.assert_allclose(np.linalg.norm(features, axis=1), [1, 0, 0, 1], atol=1e-6)
    assert encoder.empty_rows(table).tolist() == [False, True, True, False]


def test_a_classifier_of_pictures_pickles_without_the_weights_and_predicts_paths(photos):
    *paths, new = sorted(photos.rglob("*.png"))
    y = [path.parent.name if path.parent != photos else None for path in paths]
    classifier = graphssl.AutoGraphClassifier(encoder=graphssl.TableEncoder(images=[0])).fit(paths, y)
    assert classifier.transduction_.tolist() == truth(paths)
    assert len(saved := pickle.dumps(classifier)) < 2_000_000
    assert pickle.loads(saved).predict([new]).tolist() == ["flower"]


def test_a_folder_becomes_a_table_that_can_be_corrected_and_run_again(here):
    Path("results").mkdir()
    summary = run("label", "photos", "--out", "results/all.csv", *QUICK).stderr
    assert DEFAULT_IMAGE_MODEL in summary
    assert str(graphssl.cache_folder()) in summary
    table = pd.read_csv("results/all.csv")
    assert table.columns.tolist() == ["path", "label", "predicted", "confidence", "graphssl"]
    assert table["predicted"].tolist() == truth(table["path"])

    table.loc[table["path"] == "../photos/china3.png", "label"] = "temple"
    table.to_csv("results/all.csv", index=False)
    again = ("results/all.csv", "--target", "label", "--images", "path", *QUICK)
    assert "move it there" in run("label", *again, "--out", "again.csv").stderr
    assert pd.read_csv("again.csv").set_index("path")["predicted"]["../photos/china3.png"] == "temple"
    assert set(printed(run("suggest", *again))["path"]) == set(table["path"][table["label"].isna()])


def test_unreadable_pictures_get_no_label_and_teach_nothing(here):
    clean = printed(run("label", "photos", *QUICK))
    Path("photos/china/broken.png").write_text("no picture")
    Path("photos/cut.png").write_bytes(Path("photos/china1.png").read_bytes()[:2000])
    store = ("--store", "store.db") if find_spec("ladybug") else ()
    result = run("label", "photos", "--graphml", "graph.graphml", *store, *QUICK)
    table = printed(result).set_index("path")
    assert table.loc["photos/cut.png"].tolist()[:3] == ["", "", ""]
    assert table.loc["photos/china/broken.png"].tolist()[:3] == ["china", "china", "1"]
    assert table.loc[clean["path"]].reset_index().equals(clean)
    assert "cut.png in row 8 (damaged or cut short)" in result.stderr
    graph = igraph.Graph.Read_GraphML("graph.graphml")
    assert [vertex["name"] for vertex in graph.vs if not vertex.degree()] == [
        "photos/china/broken.png",
        "photos/cut.png",
    ]
    assert run("label", "photos", *store, *QUICK).stdout == result.stdout


def test_a_table_learns_from_a_folder_and_compare_takes_one(here):
    Path("new").mkdir()
    for name in ("china3.png", "flower3.png"):
        shutil.move(f"photos/{name}", "new")
    Path("new/table.csv").write_text("photo\nflower3.png\nchina3.png\n")
    result = run("label", "new/table.csv", "--images", "photo", "--learn-from", "photos", *QUICK)
    assert printed(result)["predicted"].tolist() == ["flower", "china"]

    for name in ("china", "flower"):
        shutil.move(f"photos/{name}1.png", f"photos/{name}")
    Path("photos/china/broken.png").touch()
    result = run("compare", "photos", "--builders", QUICK[1], "--folds", 2, "--repeats", 1)
    assert "6 rows, 384 columns, 4 labels of 2 classes" in result.stdout


@pytest.mark.parametrize("kind", ["vit", "resnet", "clip"])
def test_other_architectures_give_their_trained_vector(kind, tmp_path):
    import torch
    import transformers

    size, pixels = {"height": 8, "width": 8}, np.random.default_rng(0).integers(256, size=(8, 8, 3), dtype=np.uint8)
    inputs = torch.tensor(pixels.transpose(2, 0, 1)[None] / 127.5 - 1).float()
    vision = TINY | {"image_size": 8, "patch_size": 4}
    if kind == "vit":
        # A classifier's checkpoint has no pooler, so a pooled output would come from random weights.
        model = transformers.ViTForImageClassification(transformers.ViTConfig(**vision)).eval()
        expected = model.vit(inputs).last_hidden_state[0, 0]
    elif kind == "resnet":
        model = transformers.ResNetModel(transformers.ResNetConfig(hidden_sizes=[32], depths=[1])).eval()
        expected = model(inputs).last_hidden_state[0].mean(dim=(1, 2))
    else:
        config = transformers.CLIPConfig(text_config=TINY, vision_config=vision, projection_dim=5)
        model = transformers.CLIPModel(config).eval()
        expected = model.visual_projection(model.vision_model(inputs).pooler_output)[0]
    model.save_pretrained(tmp_path / "model")
    settings = {"image_processor_type": "ViTImageProcessor", "size": size}
    pd.Series(settings).to_json(tmp_path / "model" / "preprocessor_config.json")
    Image.fromarray(pixels).save(tmp_path / "a.png")
    found = graphssl.TableEncoder(images=[0], image_model=tmp_path / "model").fit_transform([tmp_path / "a.png"])
    np.testing.assert_allclose(found[0], (expected / expected.norm()).detach(), atol=0.02)


def test_a_text_model_labels_from_class_names_that_no_text_holds(tmp_path):
    animals = ["My dog barks at night", "The kitten chased a mouse", "Horses graze in the field", "A parrot can talk"]
    meals = ["We had pasta with cheese", "Bake the bread for an hour", "This soup needs salt", "Pizza for dinner again"]
    (tmp_path / "notes.csv").write_text("\n".join(["note", *animals, *meals]))
    model = "intfloat/e5-small-v2"
    result = run("label", tmp_path / "notes.csv", "--classes", "animals,food", "--text-model", model)
    assert printed(result)["predicted"].tolist() == ["animals"] * 4 + ["food"] * 4
    assert f"The text model is {model}, with its prompt 'query: '." in result.stderr
    assert f"Its vectors are cached in {graphssl.cache_folder()}." in result.stderr


def test_pictures_may_be_bytes_in_any_format_that_holds_them(here):
    paths = sorted(Path("photos").rglob("*.png"), key=lambda path: path.name)
    labels = [None if path.parent.name == "photos" else path.parent.name for path in paths]
    cells = [{"bytes": path.read_bytes(), "path": None} for path in paths]
    cells[1], cells[2] = {"bytes": None, "path": str(paths[1])}, {"bytes": b"\x89PNG cut", "path": "cut.png"}
    frame = pd.DataFrame({"image": cells, "label": labels})
    frame.to_parquet("a.parquet")
    result = run("label", "a.parquet", "--target", "label", *QUICK, "--out", "b.parquet", "--report", "b.html")
    assert "cut.png in row 3" in result.stderr
    assert "data:image/jpeg" in Path("b.html").read_text()
    assert pd.read_parquet("b.parquet")["image"].tolist() == cells
    assert pd.read_parquet("b.parquet")["predicted"].drop(2).tolist() == ["china"] * 3 + ["flower"] * 4

    contents = frame.assign(image=[path.read_bytes() for path in paths])
    with closing(sqlite3.connect("a.db")) as connection:
        contents.to_sql("photos", connection, index=False)
    run("label", "a.db", "--target", "label", *QUICK, "--out", "c.json")
    work = graphssl.Workbench("c.json", target="label", builder="knn(n_neighbors=2)", solver="harmonic")
    assert work.results()["predicted"].tolist() == ["china"] * 4 + ["flower"] * 4
    assert work.snapshot().rows.cells.pictures(5) == [paths[5].read_bytes()]
    assert "flower" in run("label", "photos", "--images", "image", "--learn-from", "a.db", *QUICK).stdout
    encoded = (graphssl.TableEncoder(images=[0]).fit_transform(X) for X in (contents[["image"]], paths))
    np.testing.assert_allclose(*encoded)


@pytest.mark.parametrize("address", ["/data/local-files/?d=upload/1/a%20b.png", "/data/upload/1/a b.png"])
def test_label_studios_addresses_lead_from_the_folder_of_the_export(tmp_path, address):
    (path := tmp_path / "upload" / "1" / "a b.png").parent.mkdir(parents=True)
    path.touch()
    assert resolve_paths(pa.array([address]), tmp_path).to_pylist() == [str(path)]


@pytest.mark.parametrize("form", ["gradients", "bfloat16"])
def test_a_tensor_gives_the_same_as_its_values(form):
    import torch

    def tensor(values):
        return torch.tensor(values, dtype=torch.float32, requires_grad=True).to(getattr(torch, form, torch.float32))

    X = np.random.default_rng(0).integers(-40, 40, (30, 3)).astype(np.float32) / 4
    y, ring = np.r_[X[:10, 0] > 0, [np.nan] * 20], np.roll(np.eye(30), 1, axis=0)
    for estimator, graph in [
        (graphssl.GraphClassifier(), None),
        (graphssl.GraphRegressor(), None),
        (graphssl.AutoGraphClassifier(), None),
        (graphssl.GraphClassifier(solver="harmonic"), ring),
    ]:
        expected = estimator.fit(X, y, graph=graph).transduction_
        estimator.fit(tensor(X), tensor(y), graph=None if graph is None else tensor(graph))
        np.testing.assert_allclose(estimator.transduction_, expected)
        if graph is None:
            np.testing.assert_allclose(estimator.predict(tensor(X[:3] + 1)), estimator.predict(X[:3] + 1))
