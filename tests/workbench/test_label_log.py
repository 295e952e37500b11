"""The log of labels: what it keeps, and what it survives."""

import lzma
import os
import random
import shutil
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from graphssl.workbench.label_log import LabelLog
from graphssl.workbench.log_file import LabelLogError, log_path
from graphssl.workbench.row_keys import RowKeys

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and resource limits")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "rows.labels.sqlite"


def labels_of(log):
    return {key: entry.label for key, entry in log.state().entries.items()}


def play(steps, labels):
    """The oracle: apply the steps in force to a dictionary, from the start."""
    labels = dict(labels)
    for _, step in steps:
        if isinstance(step, dict):
            labels.update(step)
            continue
        old, new = step
        for key, label in labels.items():
            if label == old:
                labels[key] = new
            elif isinstance(label, set) and old in label:
                labels[key] = label - {old} | {new}
    return labels


@pytest.mark.parametrize(("seed", "on_disk"), [(0, True), (1, False), (2, False), (3, False)])
def test_random_actions_agree_with_a_plain_model(path, seed, on_disk):
    rng = random.Random(seed)
    log, steps, pictures = LabelLog(path if on_disk else None, "topic"), [], []
    column = {"class": "a", "tags": {"a", "b"}}
    for _ in range(60 if on_disk else 400):
        by, draw = rng.choice(["first", "second"]), rng.random()
        if draw < 0.5:
            choices = [*"abcd", None, set(rng.sample("abcd", 2))]
            steps.append((by, {key: rng.choice(choices) for key in rng.sample("uvwxyz", rng.randint(1, 3))}))
            log.label(steps[-1][1], by=by)
        elif draw < 0.65:
            steps.append((by, rng.sample("abcd", 2)))
            log.rename(*steps[-1][1], by=by)
        else:
            by = rng.choice([by, None])
            own = [at for at, (who, _) in enumerate(steps) if by in (who, None)]
            undone = log.undo(by)
            assert (undone is None) == (not own)
            if own:
                said = {key: entry.label for key, entry in undone.entries.items()} or [undone.old, undone.new]
                assert (undone.by, said) == steps.pop(own[-1])
        if rng.random() < 0.6:
            pictures.append((log.state(), list(steps)))
    pictures.append(((LabelLog(path, "topic") if on_disk else log).state(), steps))
    assert pictures[-1][0].version == log.version()
    for state, steps in pictures:
        assert {key: entry.label for key, entry in state.entries.items()} == play(steps, {})
        renames = [step for step in steps if isinstance(step[1], list)]
        assert {key: state.renamed(label) for key, label in column.items()} == play(renames, column)


def test_labels_come_back_in_their_own_type_and_spelling(path):
    given = [
        1,
        1.0,
        "1",
        True,
        "",
        " NA ",
        "'=a",
        "a\nb\0c",
        "Ünï 類",
        2**70,
        0.1 + 0.2,
        frozenset(),
        frozenset([1, "1"]),
    ]
    labels = {str(at): label for at, label in enumerate(given)}
    LabelLog(path, "y").label(labels, in_table=labels)
    entries = LabelLog(path, "y").state().entries
    for key, label in labels.items():
        assert (entries[key].label, type(entries[key].label), entries[key].in_table) == (label, type(label), label)


def test_numpy_and_pandas_values_become_plain():
    log = LabelLog(None, "y")
    log.label({"a": np.int8(3), "b": np.True_, "c": np.nan, "d": pd.NA, "e": np.array(["x"])})
    assert repr(labels_of(log)) == "{'a': 3, 'b': True, 'c': None, 'd': None, 'e': frozenset({'x'})}"


@pytest.mark.parametrize("bad", [np.inf, b"a", {"a": 1}, [["a"]]])
def test_one_bad_label_refuses_the_whole_action(path, bad):
    with pytest.raises(ValueError, match="cannot be a label"):
        LabelLog(path, "y").label({"a": "fine", "b": bad})
    assert not path.exists()


def test_history_has_every_event():
    log, began = LabelLog(None, "y"), datetime.now(UTC)
    log.label({"u": "a", "v": 2}, by="first", why="suggested")
    log.rename("a", "b", by="second")
    log.undo("first")
    history = log.history()
    assert history.drop(columns=["time", "undoes"]).to_numpy().tolist() == [
        [1, "label", "u", "a", "first", "suggested", True, None],
        [1, "label", "v", 2, "first", "suggested", True, None],
        [2, "rename", None, "b", "second", None, False, "a"],
        [3, "undo", None, None, "first", None, False, None],
    ]
    assert history["undoes"].iloc[-1] == 1
    assert history["time"].between(began, datetime.now(UTC)).all()


def test_no_file_is_made_before_the_first_label(path):
    log = LabelLog(path, "y")
    assert (log.version(), log.label({}), log.undo(), log.kept("audit"), labels_of(log)) == (0, 0, None, None, {})
    assert log.history().empty
    assert not list(path.parent.iterdir())


def test_targets_share_a_file_but_nothing_else(path):
    topic, price = LabelLog(path, "topic"), LabelLog(path, "price")
    topic.label({"u": "a"})
    price.label({"u": "a"})
    price.rename("a", "b")
    for payload in b"old", b"\0new":
        price.keep("audit", payload)
    assert (labels_of(topic), topic.version(), topic.kept("audit")) == ({"u": "a"}, 1, None)
    assert topic.undo().number == 1
    assert (labels_of(price), price.kept("audit")) == ({"u": "b"}, b"\0new")


def test_a_copy_is_complete_and_can_be_restored_under_an_open_log(path, tmp_path):
    log = LabelLog(path, "y")
    log.label({"u": "a"})
    assert list(tmp_path.iterdir()) == [path]
    copy = shutil.copy(path, tmp_path / "copy")
    log.label({"v": "b"})
    assert labels_of(log) == {"u": "a", "v": "b"}
    LabelLog(copy, "y").label({"w": "c"})
    shutil.copy(copy, path)
    assert labels_of(log) == {"u": "a", "w": "c"}


def test_nothing_can_be_changed_or_deleted(path):
    log = LabelLog(path, "y")
    log.label({"u": "a"})
    log.keep("audit", b"")
    with closing(sqlite3.connect(path)) as db:
        for table in "actions", "labels", "facts":
            for query in f"DELETE FROM {table}", f"UPDATE {table} SET number = 9":
                with pytest.raises(sqlite3.IntegrityError, match="only appends"):
                    db.execute(query)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: data[:60] + (2).to_bytes(4) + data[64:], "newer graphssl"),
        (lambda data: data[:68] + bytes(4) + data[72:], "another program's"),
        (lambda data: b"id,label\n1,a\n", "not a log"),
        (lambda data: data[: len(data) // 2], "damaged"),
        (lambda data: data[:-4096] + b"\xff" * 4096, "damaged"),
    ],
)
def test_a_file_that_is_not_ours_to_write_is_refused_and_untouched(path, change, message):
    LabelLog(path, "y").label({"u": "a"})
    path.write_bytes(data := change(path.read_bytes()))
    with pytest.raises(LabelLogError, match=message) as caught:
        LabelLog(path, "y").label({"v": "b"})
    assert str(path) in str(caught.value)
    assert (path.read_bytes(), list(path.parent.iterdir())) == (data, [path])


def test_a_garbled_label_names_the_file(path):
    LabelLog(path, "y").label({"u": "billing"})
    path.write_bytes(path.read_bytes().replace(b'"billing"', b'"billing?'))
    with pytest.raises(LabelLogError, match=r"rows\.labels\.sqlite is damaged"):
        LabelLog(path, "y").state()


def test_a_log_of_format_1_opens_and_finds_its_rows(path):
    """The file must never be written again. Its keys pin the hashes too."""
    path.write_bytes(lzma.decompress(Path(__file__).with_name("format_1.labels.sqlite.xz").read_bytes()))
    table = pa.table(
        {
            "id": ["t1", "007", None, None, None],
            "text": ["a", "b", "Ünï\r\n", "NA", "NA"],
            "size": [1.0, 2.0, 0.1, 1e10, 1e10],
            "day": ["", "", "2024-01-05T00:00:00", "TRUE", "TRUE"],
            "vector": [[1.0], [], [0.5, 2.0], None, None],
        }
    )
    log = LabelLog(path, "topic")
    found, lost = RowKeys(table, log).locate(log.state())
    assert {row: entry.label for row, entry in found.items()} == {0: "billing", 1: 2.5, 2: {"billing", 3}, 4: True}
    assert (found[0].by, found[0].why, found[0].in_table, lost) == ("reviewer", "suggested", "other", [])
    assert log.history()["action"].tolist() == [*["label"] * 4, "rename", "label", "undo"]
    assert log.kept("audit") == b"\0record"
    assert log.undo().new == "billing"


def test_the_log_is_named_after_its_table(tmp_path, monkeypatch):
    for name in "a.v2.csv", "a.v2.XLSX", "a.v2.tsv.gz", "a.v2.parquet", "a.v2":
        assert log_path(tmp_path / name) == tmp_path / "a.v2.labels.sqlite"
    monkeypatch.chdir(tmp_path)
    assert log_path(".") == Path(f"{Path.cwd()}.labels.sqlite")


def test_threads_lose_nothing(path):
    log = LabelLog(path, "y")

    def label(number):
        log.label({str(number): number})
        return log.state().entries[str(number)].label

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(label, range(20))) == list(range(20))
    assert len(labels_of(log)) == 20


# One fresh interpreter forks all the writers, since importing graphssl takes far longer than the tests.
WRITERS = """
import os, resource, sys
from graphssl.workbench.label_log import LabelLog
from graphssl.workbench.log_file import LabelLogError

for line in sys.stdin:
    folder, name, count, limit = line.rstrip().split("\\t")
    if os.fork():
        continue
    os.chdir(folder)
    with open(name, "w", buffering=1) as said:
        print(os.getpid(), file=said)
        if limit == "size":
            resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        try:
            log = LabelLog("rows.labels.sqlite", "y")
            for step in range(int(count)):
                log.label({f"{name} {step} {part}": "x" * 3000 for part in "ab"}, by=name)
                print(step, file=said)
        except LabelLogError as error:
            print(error, file=said)
        print("end", file=said)
    os._exit(0)
"""


@pytest.fixture(scope="module")
def writers():
    with subprocess.Popen([sys.executable, "-c", WRITERS], stdin=subprocess.PIPE, text=True) as parent:
        yield lambda *fields: print(*fields, sep="\t", file=parent.stdin, flush=True)


def wait_for(file, last_line=None):
    """The lines that a writer has said, once there are any, or once it has said `last_line`."""
    for _ in range(12_000):
        lines = file.read_text().splitlines() if file.exists() else []
        if lines and last_line in (None, lines[-1]):
            return lines
        time.sleep(0.005)
    raise TimeoutError(file)


def keys_of(name, steps):
    return {f"{name} {step} {part}" for step in steps for part in "ab"}


@posix_only
def test_kills_lose_no_acknowledged_label_and_split_no_action(path, writers):
    rng, acknowledged = random.Random(0), set()
    for name in "abcdef":
        writers(path.parent, name, 10**5, "none")
        process = int(wait_for(path.parent / name)[0])
        time.sleep(rng.uniform(0.02, 0.15))
        os.kill(process, 9)
        acknowledged |= keys_of(name, wait_for(path.parent / name)[1:])
        present = set(labels_of(LabelLog(path, "y")))
        assert acknowledged <= present
        assert len(present) % 2 == 0


@posix_only
def test_two_processes_that_start_a_log_at_once_lose_nothing(path, writers):
    reader = LabelLog(path, "y")
    for name in "ab":
        writers(path.parent, name, 15, "none")
    for name in "ab":
        wait_for(path.parent / name, "end")
        assert keys_of(name, range(15)) <= set(labels_of(reader))
    assert reader.version() == 30


@posix_only
def test_a_full_disk_is_named_and_leaves_the_log_intact(path, writers):
    writers(path.parent, "a", 100, "size")
    _, *steps, message, _ = wait_for(path.parent / "a", "end")
    assert f"{path.name}. The disk may be full" in message
    assert message.endswith("The label was not saved, and the log is intact.")
    log = LabelLog(path, "y")
    assert steps
    assert set(labels_of(log)) == keys_of("a", steps)
    assert log.label({"u": "a"}) == len(steps) + 1


def test_a_read_only_folder_is_named_and_can_still_be_read(path, monkeypatch):
    log = LabelLog(path, "y")
    log.label({"u": "a"})
    # Permissions do not bind root, as whom tests often run.
    monkeypatch.setattr(os, "access", lambda place, mode: not Path(place).is_dir())
    with pytest.raises(LabelLogError, match=r"rows\.labels\.sqlite: the folder .* is read-only\. The label was not"):
        log.label({"v": "b"})
    assert labels_of(log) == {"u": "a"}
