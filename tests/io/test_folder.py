import os

import pytest

from graphssl.io.tables.folder import paths_from, read_folder
from graphssl.io.tables.table import TableError


def read_from(folder, path_column, target, base):
    table = read_folder(folder, path_column, target)
    table.cells = table.cells.set_column(0, path_column, paths_from(base, table.column(0), folder))
    return table


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return folder


def labels_of(table):
    return dict(zip(*table.cells.to_pydict().values(), strict=True))


def test_subfolders_name_the_classes_and_loose_pictures_have_none(tmp_path):
    pictures = ["cat/1.jpg", "cat/young/2.PNG", "dog/3.webp", "4.jpeg", "Unlabeled/5.jpg"]
    clutter = [".DS_Store", "cat/._1.jpg", "__MACOSX/cat/1.jpg", "dog/Thumbs.db", ".cache/6.png", "notes.txt"]
    table = read_from(make(tmp_path / "pets", *pictures, *clutter), "path", "label", tmp_path)
    expected = ["cat", "cat", "dog", None, None]
    assert labels_of(table) == {f"pets/{name}": label for name, label in zip(pictures, expected, strict=True)}
    assert table.notes == [
        f"Found 5 pictures in {tmp_path / 'pets'}: 3 in 2 subfolders named as classes, and 2 without a class.",
        "Took only the outermost folder as the class in: cat/young.",
        "Skipped what is not a picture: notes.txt.",
    ]


def test_the_paths_lead_from_where_the_table_is_saved(tmp_path):
    (tmp_path / "results").mkdir()
    table = read_from(make(tmp_path / "pets", "cat/1.jpg"), "photo", "kind", tmp_path / "results")
    assert table.cells.to_pylist() == [{"photo": "../pets/cat/1.jpg", "kind": "cat"}]


@pytest.mark.skipif(os.name == "nt", reason="Links need a privilege there.")
def test_links_are_followed_but_not_in_a_circle(tmp_path):
    folder = make(tmp_path / "pets", "cat/1.jpg")
    (folder / "dog").symlink_to(make(tmp_path / "elsewhere", "2.jpg"))
    (folder / "cat" / "back").symlink_to(folder)
    assert labels_of(read_from(folder, "path", "label", folder)) == {"cat/1.jpg": "cat", "dog/2.jpg": "dog"}


def test_a_folder_without_pictures_is_refused(tmp_path):
    with pytest.raises(TableError, match="holds no pictures"):
        read_from(make(tmp_path, "table.csv"), "path", "label", tmp_path)


@pytest.mark.parametrize(
    "expected",
    [
        {"train/cat": "cat", "train/dog": "dog", "test": None},
        {"Train/cat": "cat", "Train/dog/young": "dog", "val/cat": "cat", "test/cat": "cat", "test/dog": "dog"},
        {"training_set/cat": "cat", "training_set/dog": "dog", "test_set/images": None, "unlabeled": None},
        {"train/cat": "cat", "train/dog": "dog", "train/unlabelled": None, "train": None, "": None},
        {"data/train/cat": "cat", "data/train/dog": "dog", "data/test1": None},
        {"seg_train/seg_train/cat": "cat", "seg_train/seg_train/dog": "dog", "seg_pred/seg_pred": None},
        {"train/good": "good", "test/good": "good", "test/cracked": "cracked"},
        {"train/bus": "bus", "train/train": "train", "val/train": "train", "test": None},
        {"train": None, "test": None},
        {"bus": "bus", "train": "train", "": None},
        {"cat/train": "cat", "cat/test": "cat", "dog/train": "dog"},
        {"positive_test": "positive_test", "negative_test": "negative_test"},
    ],
)
def test_the_splits_of_a_data_set_are_no_classes(tmp_path, expected):
    expected = {f"{folder}/1.png".lstrip("/"): label for folder, label in expected.items()}
    assert labels_of(read_from(make(tmp_path, *expected), "path", "label", tmp_path)) == expected


@pytest.mark.parametrize(
    ("folders", "message"),
    [
        (["train/cat", "train/dog", "new"], "may be a class, like .*new"),
        (["train/cat", "train/dog", "test/monday", "test/tuesday"], "may not all be classes"),
    ],
)
def test_folders_that_can_be_read_in_two_ways_are_refused(tmp_path, folders, message):
    with pytest.raises(TableError, match=message):
        read_from(make(tmp_path, *(f"{folder}/1.png" for folder in folders)), "path", "label", tmp_path)
