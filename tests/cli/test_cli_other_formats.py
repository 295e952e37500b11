"""fastText, RIS, SQLite, folders of texts or with metadata, and Polars' widest integers."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import polars as pl
import pytest
from cli_helpers import TRUTH, blobs, column, label, loaded, parse, refusal, save

import graphssl
from graphssl.io.tables.folder import read_folder
from graphssl.io.tables.reading import read_table
from graphssl.io.tables.table import ReadOptions, TableError

GIVEN = [row[3] or None for row in blobs()[1:]]
WORDS = {
    "a": ["rain", "cloud", "storm", "wind", "fog", "hail"],
    "b": ["flour", "oven", "yeast", "crust", "salt", "rye"],
}
TEXTS = [" ".join(np.random.default_rng(at).permutation(WORDS[name])[:4]) + "." for at, name in enumerate(TRUTH)]
PAIRS = list(zip(TEXTS, GIVEN, strict=True))


def cells(path, target="label"):
    return read_table(path, target, ReadOptions()).cells.to_pydict()


@pytest.mark.parametrize("name", ["a.txt", "a.train", "a.tsv"])
@pytest.mark.parametrize(
    "form",
    [
        "__label__{1} {0}",
        "__label__{1}\t{0}",
        "{0} __label__{1}",
        '"__label__{1} {0}"',
        "__label__{1} {0} __comment__Odd",
    ],
)
def test_fasttext_has_a_text_and_a_label_on_each_line(tmp_path, name, form):
    lines = [form.format(*pair) if pair[1] else f" {pair[0]} " for pair in PAIRS[::-1]]
    assert cells(save(tmp_path / name, "\n".join(lines))) == {"text": TEXTS[::-1], "label": GIVEN[::-1]}


def test_several_marks_are_tags_and_the_file_is_not_written_over(tmp_path):
    marks = {"a": "__label__a ", "b": "__label__b __label__c ", None: ""}
    path = save(tmp_path / "a.txt", "\n".join(marks[name] + text for text, name in PAIRS))
    label(path, "--target", "label", "--out", tmp_path / "b.csv")
    for each in (path, tmp_path / "b.csv"):
        assert loaded(each, "--target", "label").y[[0, 3, 12]].tolist() == ["a", None, "b;c"]
    assert "Write to another file" in refusal(path, "--target", "label", "--out", path)


def test_a_table_whose_labels_have_fasttexts_mark_stays_a_table(tmp_path):
    assert cells(save(tmp_path / "a.txt", "label\tsize\n__label__a\t1\n")) == {"label": ["__label__a"], "size": ["1"]}


def references(title="TI", abstract="AB", before=""):
    return "".join(
        f"{before}TY  - JOUR\n{title}  - On {text[:9]}\n{abstract}  - {text}\nAU  - Writer {at}\nAU  - Other\n"
        f"PY  - {2000 + at % 5}\n{f'LB  - {name}' if name else 'XX  - unknown'}\nER  - \n\n"
        for at, (text, name) in enumerate(PAIRS)
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.ris", references()),
        ("a.txt", "\ufeff" + references().replace("ER  - ", "ER  -").replace("\n", "\r\n")),
        ("a.ris", references("T1", "N2", before="1.\n").replace("N2  -", "N2 \xa0–")),
    ],
    ids=["Zotero", "EndNote", "Ovid"],
)
def test_a_reference_is_known_by_its_title_and_abstract_in_every_round(tmp_path, name, text):
    path, out = save(tmp_path / name, text), tmp_path / "b.csv"
    label(path, "--target", "label", "--out", out)
    written = parse(out.read_text())
    assert (column(written, "abstract"), column(written, "predicted")) == (TEXTS, TRUTH)
    assert column(written, "authors")[0] == "Writer 0; Other"
    for each in (path, out):
        assert set(loaded(each, "--target", "label").sources) == {"title", "abstract"}


def test_repeated_and_wrapped_fields_are_kept_whole(tmp_path):
    text = "TY  - JOUR\nAB  - One\ntwo\n\nAB  - three\nLB  - a\nLB  - b\nER  -\n"
    text += "TY  - BOOK\nN1  - ASReview_irrelevant\nER  -"
    found = cells(save(tmp_path / "a.ris", text))
    assert (found["abstract"], found["label"]) == (["One two three", None], ["a; b", "irrelevant"])


@pytest.mark.parametrize(
    "text", [references()[:-9], references().replace("ER  - \n", "", 1), references()[4:], "a,b\n"]
)
def test_no_reference_is_lost_in_silence(tmp_path, text):
    assert "is not a RIS file, or is damaged" in refusal(save(tmp_path / "a.ris", text))


@pytest.fixture
def database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a #1?.db")) as connection:
        connection.executescript(
            'CREATE TABLE users (name); CREATE TABLE "my ""parts""" (id, x REAL, y REAL, class, raw BLOB);'
            'CREATE VIEW turned AS SELECT x, class FROM "my ""parts""" ORDER BY id DESC;'
            "CREATE VIEW broken AS SELECT * FROM gone;"
        )
        connection.executemany('INSERT INTO "my ""parts""" VALUES (?, ?, ?, ?, x\'ff00\')', blobs()[1:])
        connection.commit()
        yield tmp_path / "a #1?.db", connection


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_the_table_with_the_target_is_read_and_nothing_changes(database, journal):
    path, connection = database
    connection.execute(f"PRAGMA journal_mode={journal}")
    connection.close()
    before = path.read_bytes()
    assert column(parse(label(path).stdout), "predicted") == TRUTH
    assert loaded(path, "--sheet", "turned").y.tolist() == GIVEN[::-1]
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_a_workbench_follows_what_is_still_in_the_write_ahead_log(database):
    path, connection = database
    connection.execute("PRAGMA journal_mode=wal")
    work = graphssl.Workbench(path, target="class", id="id", builder="knn")
    with connection:
        connection.execute('UPDATE "my ""parts""" SET class = \'a\' WHERE id = \'005\'')
    assert work.labels()["005"] == "a"


def test_a_wrong_database_is_explained(database, tmp_path):
    assert "Did you mean 'class'? It has users (name)" in refusal(database[0], "--target", "clas")
    assert "Its tables are users" in refusal(database[0], "--sheet", "parts")
    assert "not a database" in refusal(save(tmp_path / "b.sqlite3", blobs()))


def write_texts(folder, place):
    for at, (text, name) in enumerate(PAIRS):
        path = folder / place(name) / f"note on the day {at:02}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"\ufeff{text}\n", encoding="utf-8")
    return folder


def test_text_files_are_labelled_by_their_subfolders(tmp_path):
    folder = write_texts(tmp_path / "notes", lambda name: f"train/{name}" if name else "test")
    (folder / "logo.png").touch()
    label(folder, "--out", tmp_path / "b.csv")
    written = parse((tmp_path / "b.csv").read_text())
    assert written[0][:3] == ["path", "text", "class"]
    assert dict(zip(column(written, "text"), column(written, "predicted"), strict=True)) == dict(
        zip(TEXTS, TRUTH, strict=True)
    )
    assert set(loaded(tmp_path / "b.csv").sources) == {"text"}
    save(folder / "test" / "old.txt", "café".encode("cp1252"))
    assert "old.txt is not utf-8 text" in refusal(folder)


def test_metadata_may_hold_any_labels_and_further_features(tmp_path):
    folder = write_texts(tmp_path / "notes", lambda name: "")
    rows = [[f"note on the day {at:02}.txt", at % 5, name and at + 0.5] for at, name in enumerate(GIVEN)]
    path = save(folder / "metadata.csv", [["file_name", "size", "class"], *rows[::-1]])
    work = graphssl.Workbench(folder, target="class", builder="knn")
    assert work.labels().index[0].endswith("00.txt")
    work.label({work.labels().index[0]: 2.25})
    data = work.snapshot(fit=False).data
    assert (data.task, set(data.sources), data.y[:4].tolist()) == ("numbers", {"text", "size"}, [2.25, 1.5, 2.5, None])
    assert "Write to another file" in refusal(folder, "--out", path)


def test_each_split_of_pictures_has_its_own_metadata(tmp_path):
    for name in ["train/b/1.png", "train/b/2.png", "train/3.png", "test/1.png", "test/2.png"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    rows = [{"file_name": name, "label": each} for name, each in [("./3.png", "x"), ("b\\1.png", "y"), ("4.png", "y")]]
    save(tmp_path / "train" / "metadata.jsonl", "\n".join(map(json.dumps, rows)))
    save(tmp_path / "test" / "metadata.csv", "file_name,label\n2.png,z\n")
    with pytest.warns(UserWarning, match="lacks 1 file that its metadata names: '4.png'"):
        paths, labels = read_folder(tmp_path, "path", "label").cells.to_pydict().values()
    found = {path.partition(tmp_path.name)[2]: each for path, each in zip(paths, labels, strict=True) if each}
    assert (len(paths), found) == (5, {"/train/3.png": "x", "/train/b/1.png": "y", "/test/2.png": "z"})
    save(tmp_path / "test" / "metadata.csv", "file_name,label\n2.png,z\n2.png,x\n")
    with pytest.raises(TableError, match=r"Row 3 of .* again"):
        read_folder(tmp_path, "path", "label")


def test_integers_of_128_bits_are_numbers_or_are_explained(tmp_path):
    frame = pl.DataFrame({"size": pl.Series([3, -70, 10**25, 8], dtype=pl.Int128)})
    assert graphssl.TableEncoder(scale="none").fit_transform(frame).ravel().tolist() == [3, -70, 1e25, 8]
    frame.write_parquet(tmp_path / "a.parquet")
    assert "Int128" in (message := refusal(tmp_path / "a.parquet"))
    assert "Cast it to Int64 or Float64" in message


def test_sounds_in_parquet_are_not_taken_for_pictures(tmp_path):
    frame = pd.DataFrame(blobs()[1:], columns=blobs()[0])
    frame.assign(sound=[{"bytes": b"RIFF0000WAVE", "path": "a.wav"}] * 24).to_parquet(tmp_path / "a.parquet")
    assert loaded(tmp_path / "a.parquet").sources == ["x", "y"]
