"""Stored work is found again only while its parameters, its code's version and its data are the same."""

import importlib
import shutil
import sys
import time
from functools import partial

import numpy as np
import pytest
from scipy import sparse

import graphssl
from graphssl.io.store import keys
from graphssl.io.store.keys import estimator_key, features_key

PLUGIN = """
import graphssl

class Mine(graphssl.Builder):
    def __init__(self, setting=None):
        self.setting = setting

    def connect(self, samples):
        raise NotImplementedError

def weigh(distance):
    return distance
"""


def knn(value):
    return graphssl.make_builder("knn", n_neighbors=value)


@pytest.fixture
def package(tmp_path, monkeypatch):
    """The folder of a plugin's package, `mine`, which has been imported."""
    folder = tmp_path / "mine"
    folder.mkdir()
    (folder / "__init__.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path)
    importlib.import_module("mine")
    yield folder
    del sys.modules["mine"]


@pytest.fixture
def install(package, monkeypatch):
    """A function that leaves an installer's record beside the package, and then seems to restart Python."""

    def install(version, listed="mine/__init__.py,sha256=a,1", restart=True):
        for old in package.parent.glob("*.dist-info"):
            shutil.rmtree(old)
        (package.parent / f"mine-{version}.dist-info").mkdir()
        (package.parent / f"mine-{version}.dist-info" / "RECORD").write_text(listed)
        monkeypatch.setattr(keys, "_start_time", lambda: time.time() + (60 if restart else -60))
        keys._installed_version.cache_clear()

    return install


def test_keys_follow_every_parameter_and_the_version(monkeypatch):
    long = np.zeros(5000)
    nudged = np.where(np.arange(5000) == 2500, 1, long)

    def all_keys():
        plugins = [knn(value) for value in (4, 5, long, nudged, np.sin, np.cos, partial(max, 1), partial(max, 2))]
        plugins += [graphssl.GraphClassifier(solver=solver) for solver in ("harmonic", "poisson")]
        return [estimator_key(plugin) for plugin in plugins]

    before = all_keys()
    assert all_keys() == before
    monkeypatch.setattr(keys, "version", lambda _: "99")
    assert len({*before, *all_keys()} - {None}) == 2 * len(before)


@pytest.mark.parametrize(
    "use",
    [
        lambda mine: mine.Mine(),
        lambda mine: knn({"weights": [partial(mine.weigh)]}),
        lambda mine: graphssl.GraphClassifier(graphssl.make_builder("non_interior", base=mine.Mine())),
    ],
    ids=["class", "function", "inner plugin"],
)
def test_keys_follow_the_installation_of_a_plugins_package(install, use):
    found = []
    for arguments in [("1.0",), ("1.0",), ("1.1",), ("1.1", "mine/__init__.py,sha256=edited,1")]:
        install(*arguments)
        found.append(estimator_key(use(sys.modules["mine"])))
    assert found[0] == found[1]
    assert len(set(found) - {None}) == 3


def test_code_that_may_change_under_its_version_gives_no_key(install):
    plugin = sys.modules["mine"].Mine()
    assert estimator_key(plugin) is None  # not installed
    install("1.0", "__editable__.mine-1.0.pth,sha256=a,1")
    assert estimator_key(plugin) is None
    install("1.0", restart=False)
    assert estimator_key(plugin) is None


def test_code_that_no_file_holds_gives_no_key(install, monkeypatch):
    install("1.0")
    mine, notebook = sys.modules["mine"], {"__name__": "__main__"}
    exec(PLUGIN, notebook)
    for name in ("Mine", "weigh"):
        monkeypatch.setattr(sys.modules["__main__"], name, notebook[name], raising=False)

    class Local(mine.Mine):
        pass

    plugins = [notebook["Mine"](), Local(), knn(lambda distance: distance), knn([partial(notebook["weigh"])])]
    assert [estimator_key(plugin) for plugin in plugins] == [None] * 4
    assert estimator_key(mine.Mine()) is not None
    monkeypatch.setattr(mine.Mine, "connect", notebook["weigh"])
    assert estimator_key(mine.Mine()) is None


def test_feature_keys_follow_every_value():
    X = np.random.default_rng(0).normal(size=(60, 4))
    nudged = X.copy()
    nudged[30, 2] = np.nextafter(nudged[30, 2], 9)
    tables = [X, nudged, X.reshape(30, 8), X.astype(np.float32), sparse.csr_array(X), sparse.csr_array(nudged)]
    assert len(set(map(features_key, tables))) == len(tables)
    assert features_key(np.asfortranarray(X)) == features_key(X)
