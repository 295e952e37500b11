"""Which targets are classes, and which rows of them are labelled."""

from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from graphssl import Graph, Samples
from graphssl.tasks import read_classes

PRICES = np.random.default_rng(0).integers(50, 900, 60)
TAGS = [";".join(tags) for size in (1, 2, 3) for tags in combinations("abcde", size)]


@pytest.mark.parametrize("make", [pl.Series, pa.array, lambda values: pa.chunked_array([values[:1], values[1:]])])
def test_integers_with_nulls_stay_integers(make):
    labels = read_classes(make([2**60 + 1, None, 3]))
    assert labels.codes.tolist() == [1, -1, 0]
    assert labels.task.names.dtype.kind == "i"
    assert labels.task.names.tolist() == [3, 2**60 + 1]


@pytest.mark.parametrize(
    ("y", "classes"),
    [([0, -100, 1], [0, 1]), (["a", "-100", "b"], ["a", "b"]), ([-1, -100, 1], [-1, 1]), ([0.0, -100.0, 1.0], [0, 1])],
)
def test_minus_100_marks_an_unlabelled_row(y, classes):
    labels = read_classes(y)
    assert labels.codes.tolist() == [0, -1, 1]
    assert labels.task.names.tolist() == classes


@pytest.mark.parametrize("y", [[0, 1, -100, None], [0, 1, -100, -1]])
def test_minus_100_beside_another_blank_is_ambiguous_until_settled(y):
    with pytest.raises(ValueError, match="unlabeled=-100"):
        read_classes(y)
    assert read_classes(y, -100).codes[2] == -1
    assert read_classes(y, None).codes[2] == 0


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        (PRICES, "Regressor"),
        ([*PRICES, *[500] * 200], "Regressor"),
        (PRICES * 1000.0, "Regressor"),
        ([f"${price * 10:,}.99" for price in PRICES], "Regressor"),
        (np.random.default_rng(0).integers(18, 90, 50), "Regressor"),
        (TAGS, "tags"),
        ([cell.replace(";", ", ") for cell in TAGS if ";" in cell], "tags"),
        ([str(cell.split(";")) for cell in TAGS], "tags"),
        (["cat", "dog", "cat|dog"], "tags"),
    ],
)
def test_measurements_and_tags_are_refused_unless_declared_as_classes(y, cause):
    with pytest.raises(ValueError, match=f"{cause}.*Categorical"):
        read_classes([*y, None])
    assert len(read_classes(pd.Categorical(y)).task.names) == len(set(y))


def test_lists_in_cells_are_refused():
    with pytest.raises(ValueError, match="lists of tags"):
        read_classes([["a", "b"], ["a"], None])


@pytest.mark.parametrize(
    "y",
    [
        [f"intent_{number}" for number in range(150)],
        np.arange(77),
        np.arange(1001, 1151),
        np.random.default_rng(0).integers(0, 150, 80),
        np.repeat(PRICES, 2),
        [f"{price:05}" for price in PRICES],
        [3, 7, 404],
        ["Salem, OR", "Portland, OR", "Portland, ME", "Washington, DC", "Seattle, Washington"],
        ["Married", "Married, spouse absent", "Single"],
        ["TCP", "IP", "TCP/IP"],
    ],
)
@pytest.mark.filterwarnings("ignore:.*They are read as classes")
def test_many_or_oddly_named_classes_are_accepted(y):
    assert set(read_classes(y).task.names) == set(y)


def test_samples_and_graphs_leave_the_callers_arrays_alone():
    features, codes, ends, weight = np.eye(3), np.array([0, -1, 1]), np.arange(3), np.ones(2)
    samples = Samples(features, codes, 2)
    samples.neighbors(1)
    graph = Graph(3, ends[:2], ends[1:], weight, weight, {"kind": weight}, {"name": ends})
    for array in (features, codes, ends, weight):
        array[:] = 9
    assert samples.codes.tolist() == [0, -1, 1]
    assert graph.weight.tolist() == graph.edge_attributes["kind"].tolist() == [1, 1]
