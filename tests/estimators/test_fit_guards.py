"""Inputs that cannot be paired are refused, and a failed fit changes nothing."""

import sys
import warnings

import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.exceptions import NotFittedError
from toy_data import blobs

import graphssl
from graphssl import AutoGraphClassifier, GraphClassifier
from graphssl.estimators import memory


@pytest.mark.parametrize(
    "call",
    [
        lambda X, y, other: GraphClassifier().fit(X, other),
        lambda X, y, other: AutoGraphClassifier().fit(X, other.to_frame()),
        lambda X, y, other: GraphClassifier().fit(X, y).score(X, other),
        lambda X, y, other: graphssl.compare(X, other, "knn"),
        lambda X, y, other: graphssl.compare(X, y, "knn", truth=other),
        lambda X, y, other: graphssl.build_graph(X, "sknn", other),
    ],
)
def test_the_same_ids_in_another_order_are_refused(call):
    features, labels, _ = blobs()
    ids = [f"row{number}" for number in range(len(labels))]
    X, y = pd.DataFrame(features, ids), pd.Series(labels, ids)
    with pytest.raises(ValueError, match="same ids in a different order"):
        call(X, y, y.iloc[::-1])


def test_other_ids_pair_by_position():
    X, y, truth = blobs()
    assert (GraphClassifier().fit_predict(pd.DataFrame(X), pd.Series(y, np.arange(len(y)) * 2)) == truth).all()


def test_bad_column_names_fail_before_any_work():
    X, y, _ = blobs()
    clf = GraphClassifier(builder="no such builder")
    with pytest.raises(TypeError, match="Feature names"):
        clf.fit(pd.DataFrame(X, columns=["a", "b", 2, 3]), y)
    with pytest.raises(NotFittedError):
        clf.predict(X)


def test_a_fit_that_fails_late_changes_nothing():
    X, y, truth = blobs(spacing=30)
    unfitted, fitted = GraphClassifier(), GraphClassifier().fit(X, y)
    for clf in (unfitted, fitted):
        with warnings.catch_warnings(action="error"), pytest.raises(graphssl.UnreachedWarning):
            clf.fit(X[:, :3], np.where(y == 2, -1, y))
    assert vars(unfitted) == vars(GraphClassifier())
    assert (fitted.predict(X) == truth).all()


@pytest.mark.skipif(sys.platform != "linux", reason="The cap is set through Linux's limit on address space.")
def test_a_job_past_a_memory_cap_is_refused_before_any_search(monkeypatch):
    process, X = psutil.Process(), np.random.default_rng(0).random((300_000, 2))
    y = np.where(np.arange(len(X)) < 1000, np.arange(len(X)) % 100, -1)
    monkeypatch.setattr(graphssl.Samples, "neighbors", None)
    before = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 500_000_000, before[1]))
    try:
        for make, size in (graphssl.AutoGraphClassifier, "2.4"), (graphssl.GraphClassifier, "0.8"):
            with pytest.raises(ValueError, match=f"100 classes needs about {size} GB .* only 0.[45] GB more. Fit on a"):
                make().fit(X, y)
        with pytest.raises(ValueError, match="GraphRegressor and builder='knn' need"):
            graphssl.AutoGraphClassifier().fit(X, y)
    finally:
        process.rlimit(psutil.RLIMIT_AS, before)


@pytest.mark.parametrize(
    ("own", "limited", "unlimited"),
    [
        ("0::/pod/job", "pod/memory.max", "pod/job/memory.max"),
        ("5:cpu:/\n4:memory:/job", "memory/job/memory.limit_in_bytes", "memory/memory.limit_in_bytes"),
    ],
)
def test_a_container_limits_the_memory_too(own, limited, unlimited, tmp_path, monkeypatch):
    for name, text in ("own", own), (limited, "1000000\n"), (unlimited, "max\n"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "own")
    X = np.arange(100_000.0)[:, None]
    with pytest.raises(ValueError, match=r"needs about 0\.1 GB .* only 0\.0 GB more"):
        GraphClassifier().fit(X, np.r_[0, 1, np.full(len(X) - 2, -1)])
