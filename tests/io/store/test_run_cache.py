"""The cache of runs, which may be damaged, full or gone at any time."""

import os

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from store_support import contents, fixture_graph

from graphssl import Samples
from graphssl.io.store import cache
from graphssl.io.store.cache import RunCache
from graphssl.neighbors import kept
from graphssl.neighbors.index import Index


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHSSL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "runs"


def test_work_comes_back_only_under_its_key_and_scope():
    RunCache("here").save_graph(fixture_graph(), "key")
    RunCache("here").save_graph(fixture_graph(), None)
    RunCache("here").write("trial", {"seconds": np.array(1.5)})
    assert contents(RunCache("here").graph("key")) == contents(fixture_graph())
    assert [RunCache(scope).get("trial") for scope in ("here", "there")] == [{"seconds": 1.5}, None]
    assert [RunCache("there").graph("key"), RunCache("here").graph(None)] == [None, None]


def test_a_search_is_reused_unless_it_is_damaged(folder, monkeypatch):
    X, asked, search = np.random.default_rng(0).normal(size=(40, 3)), [], Index.among_distinct
    monkeypatch.setattr(Index, "among_distinct", lambda index, k, *more: asked.append(k) or search(index, k, *more))
    monkeypatch.setattr(kept, "MOST_ROWS_NOT_KEPT", 0)

    def searches_so_far():
        with RunCache().neighbor_lists():
            np.testing.assert_array_equal(Samples.from_data(X).neighbors(3).indices, np.argsort(cdist(X, X))[:, 1:4])
        return len(asked)

    assert [searches_so_far(), searches_so_far()] == [1, 1]
    [file] = folder.iterdir()
    content = bytearray(file.read_bytes())
    content[len(content) // 2] ^= 1
    file.write_bytes(content)
    assert [searches_so_far(), searches_so_far()] == [2, 2]


def test_a_pickle_is_not_loaded(folder):
    RunCache().put("key", {"a": np.zeros(1)})
    np.savez(next(folder.iterdir()), a=np.array([{"any": "object"}]))
    assert RunCache().get("key") is None


def test_what_was_used_longest_ago_goes_first(folder, monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 20_000)
    for key in "ab":
        RunCache().put(key, {"a": np.zeros(1000)})
    for file in folder.iterdir():
        os.utime(file, (0, 0))
    RunCache().get("a")
    RunCache().put("c", {"a": np.zeros(1000)})
    assert [key for key in "abc" if RunCache().get(key)] == ["a", "c"]


def test_a_cache_that_cannot_be_written_is_no_error(folder):
    folder.parent.write_text("a file in the folder's place")
    RunCache().save_graph(fixture_graph(), "key")
    assert (RunCache().graph("key"), RunCache().has_graph("key")) == (None, False)
