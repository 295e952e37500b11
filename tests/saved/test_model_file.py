"""A saved model's file: earlier formats, damage, and files that were made to do harm."""

import io
import os
import pickle
import random
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from saved_helpers import pack, unpacked

import graphssl
from graphssl.saved.archive import FORMAT

FORMATS = sorted(Path(__file__).parent.glob("format_*"))
MODEL, ROWS = FORMATS[0] / "classes.graphssl", pd.read_csv(FORMATS[0] / "rows.csv")


def refusal(path):
    with pytest.raises(ValueError, match=path.name) as caught:
        graphssl.load_model(path)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("task", ["classes", "numbers", "tags"])
@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
def test_a_model_of_every_format_gives_the_results_that_it_gave_when_it_was_written(folder, task):
    results = graphssl.load_model(folder / f"{task}.graphssl").results(
        pd.read_csv(folder / "rows.csv"), probabilities=True
    )
    pd.testing.assert_frame_equal(results, pd.read_csv(folder / f"{task}.csv"), check_dtype=False, rtol=1e-3, atol=1e-3)


def test_the_present_format_has_its_fixtures():
    assert len(FORMATS) == FORMAT


def test_a_newer_format_is_named_whatever_it_holds(tmp_path):
    path = pack(tmp_path / "m", {"kind": "graphssl model", "format": FORMAT + 1, "other": []}, {})
    assert "newer version of graphssl" in refusal(path)


def test_a_pickle_is_refused_unread(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    (tmp_path / "m").write_bytes(pickle.dumps(MakesFolder()))
    assert "is a pickle" in refusal(tmp_path / "m")
    assert not (tmp_path / "made").exists()


def test_other_files_are_told_from_damaged_models(tmp_path):
    assert "not a saved model" in refusal(FORMATS[0] / "rows.csv")
    np.savez(tmp_path / "m.npz", a=[1])
    assert "a zip file, but not a saved model" in refusal(tmp_path / "m.npz")
    assert "is a folder" in refusal(tmp_path)


def test_every_cut_is_named(tmp_path):
    content = MODEL.read_bytes()
    for length in [0, 1, 4, *random.Random(0).sample(range(len(content)), 30), len(content) - 1]:
        (tmp_path / "m").write_bytes(content[:length])
        assert "cut short" in refusal(tmp_path / "m")


def test_changed_bytes_are_refused_or_change_nothing(tmp_path):
    rng, path, content = random.Random(0), tmp_path / "m", MODEL.read_bytes()
    expected, n_refused = graphssl.load_model(MODEL).predict_proba(ROWS), 0
    for _ in range(150):
        # The zip's directory, at its end, has no checksum.
        damaged, at = bytearray(content), rng.randrange(rng.choice([0, len(content) - 1500]), len(content))
        damaged[at : at + rng.choice([0, 1, 1, 50])] = rng.randbytes(rng.choice([1, 1, 9]))
        path.write_bytes(damaged)
        try:
            model = graphssl.load_model(path)
        except ValueError:
            n_refused += bool(refusal(path))
        else:
            np.testing.assert_array_equal(model.predict_proba(ROWS), expected)
    assert n_refused > 100


def places(value):
    """Each dict or list in a header, with each of its first keys."""
    for key in list(value) if isinstance(value, dict) else range(min(len(value), 7)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("task", ["classes", "numbers", "tags"])
def test_an_edited_model_is_refused_or_predicts_and_never_crashes(tmp_path, task):
    rng, n_refused = random.Random(0), 0
    values = [None, True, -1, 0, 2, 10**12, 10**400, 1e300, float("nan"), "", "os.system", [], [0, 10**9], {}]
    for _ in range(80):
        header, members = unpacked(FORMATS[0] / f"{task}.graphssl")
        found = list(places(header))
        (holder, key), (other, other_key) = rng.sample(found, 2)
        if rng.random() < 0.2 and (arrays := [each for each, name in found if name == "member"]):
            array = rng.choice(arrays)
            array["shape"][0], n_rows = (length := rng.choice([0, 1, 2])), max(array["shape"][0], 1)
            members[array["member"]] = members[array["member"]][: len(members[array["member"]]) // n_rows * length]
        else:
            holder[key] = rng.choice([*values, pickle.loads(pickle.dumps(other[other_key]))])
        try:
            model = graphssl.load_model(pack(tmp_path / "m", header, members))
        except ValueError:
            n_refused += bool(refusal(tmp_path / "m"))
            continue
        try:
            assert len(model.predict(ROWS)) == len(model.results(ROWS)) == len(ROWS)
            model.drift(ROWS)
        except ValueError as error:
            # A column's name was changed.
            assert "X " in str(error)  # noqa: PT017
    assert n_refused > 40


def test_a_file_that_would_unpack_to_a_huge_size_is_refused_unread(tmp_path):
    packed = io.BytesIO(MODEL.read_bytes())
    with zipfile.ZipFile(packed, "a") as archive:
        archive.writestr("more", b"0")
        archive.getinfo("more").file_size = 2**31
    (tmp_path / "m").write_bytes(packed.getvalue())
    assert "would unpack to more" in refusal(tmp_path / "m")
    assert "packing" in refusal(pack(tmp_path / "m", *unpacked(MODEL), zipfile.ZIP_BZIP2))
    with zipfile.ZipFile(tmp_path / "m", "w") as archive:
        archive.writestr("model.json", "[" * 100_000)
    assert "damaged" in refusal(tmp_path / "m")


def test_a_file_cannot_choose_a_pretrained_model(tmp_path, monkeypatch):
    monkeypatch.setattr("graphssl.encoding.pretrained.model.PretrainedModel.__init__", None)
    header, members = unpacked(MODEL)
    probe = {"member": "probe", "type": "float64", "shape": [0]}
    header["model"]["inputs"]["columns"][-1]["model"] = {"name": "stranger/model", "version": "1", "probe": probe}
    with pytest.raises(ValueError, match=r"'stranger/model', which is not one of graphssl's defaults.*text_model="):
        graphssl.load_model(pack(tmp_path / "m", header, members | {"probe": b""}))
