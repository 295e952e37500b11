"""A table's own columns as the attributes of a graph's vertices."""

from pathlib import Path

import igraph
import networkx
import numpy as np
import pyarrow as pa
import pytest

from graphssl import write_graphml
from graphssl.io.tables.result_columns import EarlierResults
from graphssl.io.tables.table import Table
from graphssl.workbench.row_graph import own_columns, with_node_attributes


def table(*columns, decimal=None):
    names, cells = zip(*columns, strict=True)
    return Table(Path("t.csv"), pa.table(list(cells), names=list(names)), np.array([2, 3]), decimal=decimal)


def test_columns_keep_their_values_and_take_no_name_that_has_another_meaning(tmp_path):
    rows = table(
        ("id", ["007", "008"]),
        ("topic", ["a", None]),
        ("confidence", ["0,5", "1"]),
        ("price", ["1.250,5", None]),
        ("price", ["3", "4"]),
        ("name", ["<Ann> & 図", "Bo\x1b"]),
        ("Label", ["x", "y"]),
        decimal=",",
    )
    graph = igraph.Graph(2, vertex_attrs={"name": ["007", "008"], "given": ["a", None]})
    with pytest.warns(UserWarning, match="control characters in 'name'"):
        write_graphml(with_node_attributes(graph, rows, EarlierResults(replaced=[2]), target=1), tmp_path / "g")
    assert list(networkx.read_graphml(tmp_path / "g").nodes.values()) == [
        {"name": "007", "given": "a", "price": 1250.5, "price (2)": 3, "name_input": "<Ann> & 図", "Label_input": "x"},
        {"name": "008", "price (2)": 4, "name_input": "Bo\ufffd", "Label_input": "y"},
    ]
    assert graph.vertex_attributes() == ["name", "given"]


def test_a_very_wide_table_is_cut_with_a_warning():
    with pytest.warns(UserWarning, match="first 200 columns"):
        own = own_columns(table(*((f"pixel {at}", [0, 1]) for at in range(300))), [0])
    assert own.column_names == [f"pixel {at}" for at in range(1, 201)]
