import importlib
import threading
from contextlib import closing
from pathlib import Path

import filelock
import numpy as np
import pytest
from store_support import contents, random_graph, state
from warm_processes import start_fork_server

from graphssl import GraphStore
from graphssl.io.store import StoreBusyError, StoreError
from graphssl.io.store.session import Session
from graphssl.io.store.state import save_state

pytest.importorskip("ladybug")


def tamper(path, statement):
    with closing(Session(path, write=True)) as session:
        session.run(statement)


def leave_in_log(path, statement):
    """Leave the files as a writer does that commits and is then killed."""
    with closing(Session(path, write=True)) as session:
        session.run(statement)
        files = {file: file.read_bytes() for file in (path, Path(f"{path}.wal"))}
    for file, content in files.items():
        file.write_bytes(content)


def assert_refused_untouched(path, message):
    def files():
        return {file: file.read_bytes() for file in path.parent.iterdir() if file.suffix != ".lock"}

    before = files()
    with pytest.raises(StoreError, match=message):
        GraphStore(path)
    assert files() == before


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[3])
    start_fork_server()
    return importlib.import_module("benchmarks.store")


def test_a_killed_writer_leaves_a_whole_state(tmp_path, benchmark, capsys):
    benchmark.kills(tmp_path, edges=300, number_of_kills=3)
    assert capsys.readouterr().out.startswith("3 kills")


def test_a_write_without_space_names_the_store_and_leaves_it_as_it_was(store):
    resource = pytest.importorskip("resource")
    save_state(store, state(["a", "b"]))
    before, limits = store.path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    large = state(["b", "a"], columns={"text": [np.random.default_rng(0).bytes(10**6).hex(), ""]})
    for room in len(before) // 2, len(before) + 100_000:
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            with pytest.raises(StoreError, match=r"store\.db: there is no room.* The old file is intact"):
                save_state(store, large)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        assert store.path.read_bytes() == before
        assert {file.name for file in store.path.parent.iterdir()} <= {"store.db", "store.db.lock"}


def test_the_scratch_tables_of_an_older_writer_are_not_counted(store):
    store.save("graph", random_graph(0))
    tamper(store.path, "CREATE REL TABLE graphssl_scratch_edges (FROM Sample TO Sample)")
    tamper(store.path, "MATCH (s:Sample) CREATE (s)-[:graphssl_scratch_edges]->(s)")
    assert store.query("MATCH ()-[e]->() RETURN count(*) AS edges")["edges"][0] == 80


@pytest.mark.parametrize("step", ["create_nodes", "put"])
def test_an_interrupted_save_keeps_the_old_graph_and_can_be_retried(store, monkeypatch, step):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    store.save("graph", random_graph(0))
    with monkeypatch.context() as patch:
        patch.setattr(Session, step, interrupt)
        with pytest.raises(KeyboardInterrupt):
            store.save("graph", random_graph(1))
    assert contents(store.load("graph")) == contents(random_graph(0))
    assert store.query("MATCH ()-[e]->() RETURN count(*) AS edges")["edges"][0] == 80
    store.save("graph", random_graph(1))
    assert contents(store.load("graph")) == contents(random_graph(1))


def test_a_log_with_a_torn_end_is_replayed(store):
    leave_in_log(store.path, "CREATE (:Comparison {key: 'kept'})")
    with Path(f"{store.path}.wal").open("ab") as log:
        log.write(b"\x01\x02\x03")
    assert store.query("MATCH (t:Comparison) RETURN t.key")["t.key"].tolist() == ["kept"]


def test_a_deleted_stores_log_does_not_reach_a_new_store(store):
    leave_in_log(store.path, "CREATE (:Comparison {key: 'old'})")
    store.path.unlink()
    assert GraphStore(store.path).query("MATCH (t:Comparison) RETURN t.key").empty


def test_readers_and_writers_wait_or_are_told(store):
    impatient = GraphStore(store.path, timeout=0.05)
    lock = filelock.FileLock(f"{store.path}.lock", thread_local=False)
    lock.acquire()
    for call in (impatient.names, lambda: impatient.save("a", random_graph(0))):
        with pytest.raises(StoreBusyError, match="in use by another process"):
            call()
    writers = [threading.Thread(target=store.save, args=(name, random_graph(0))) for name in "ab"]
    for writer in writers:
        writer.start()
    lock.release()
    for writer in writers:
        writer.join()
    assert store.names() == ["a", "b"]


def test_a_truncated_store_is_refused(store):
    store.save("graph", random_graph(0))
    whole = store.path.read_bytes()
    for size in (20, 4096, len(whole) // 2, len(whole) - 1):
        store.path.write_bytes(whole[:size])
        assert_refused_untouched(store.path, "truncated")


@pytest.mark.parametrize("content", [b"", b"id,label\n1,a\n", b"SQLite format 3\0" + bytes(8192)])
def test_another_kind_of_file_is_refused(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    assert_refused_untouched(tmp_path / "file", "not a graphssl store")
    assert [file.name for file in tmp_path.iterdir()] == ["file"]


def test_another_programs_database_is_refused(tmp_path):
    tamper(tmp_path / "theirs.db", "CREATE NODE TABLE Person (name STRING PRIMARY KEY)")
    assert_refused_untouched(tmp_path / "theirs.db", "another program")


@pytest.mark.parametrize("write", [tamper, leave_in_log])
def test_a_newer_format_is_refused(store, write):
    write(store.path, "CREATE (:StoreFormat {version: 99})")
    assert_refused_untouched(store.path, "format 99, which is newer")


def test_a_newer_database_is_refused(store):
    with store.path.open("rb+") as file:
        file.write(b"LBUG\xff")
    assert_refused_untouched(store.path, "storage version 255, which is newer")


def test_a_missing_store_a_folder_and_a_closed_store(store, tmp_path):
    with pytest.raises(StoreError, match="no store at"):
        GraphStore(tmp_path / "absent.db", create=False)
    with pytest.raises(StoreError, match="single file"):
        GraphStore(tmp_path)
    store.close()
    with pytest.raises(StoreError, match="closed"):
        store.names()


def test_a_damaged_graph_is_never_returned(store):
    store.save("graph", random_graph(0))
    tamper(store.path, "MATCH ()-[e:`graph`]->() WHERE e.position = 3 SET e.weight = 0.5")
    with pytest.raises(StoreError, match="damaged: its values"):
        store.load("graph")
    tamper(store.path, "MATCH ()-[e:`graph`]->() WHERE e.position = 3 DELETE e")
    with pytest.raises(StoreError, match="79 of its 80 edges"):
        store.load("graph")


def test_queries_change_nothing(store, tmp_path):
    store.save("knn", random_graph(0))
    before = store.path.read_bytes()
    for cypher in (
        "MATCH (s:Sample) DETACH DELETE s",
        "MATCH (s:Sample) SET s.id = 'x'",
        "DROP TABLE knn",
        f"COPY (MATCH (s:Sample) RETURN s.row) TO '{(tmp_path / 'out.csv').as_posix()}'",
    ):
        with pytest.raises(StoreError, match="read-only"):
            store.query(cypher)
    with pytest.raises(StoreError, match="Cannot find property"):
        store.query("MATCH (s:Sample) RETURN s.nonsense")
    rows = store.query(
        "MATCH (s:Sample) WHERE s.row IN $rows AND s.row > $low RETURN s.row AS row, ';' AS text;",
        {"rows": np.array([1, 4]), "low": np.int64(2)},
    )
    assert rows.to_dict("records") == [{"row": 4, "text": ";"}]
    assert store.path.read_bytes() == before
    assert not (tmp_path / "out.csv").exists()
