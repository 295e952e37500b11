"""Tell a table that is an adjacency matrix from a table of edges, and read it."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from graphssl.graph import formats
from graphssl.graph.edge_columns import named_ends
from graphssl.graph.edge_list import EdgeList


def read_adjacency_table(frame: pd.DataFrame) -> EdgeList | None:
    """The edges of a square table of numbers, whose labels are the nodes' ids. None if it is a table of edges.

    The rows' labels are the index or a first column. They are compared with the header as text, since a file's header
    is always text. Rows without labels are in the order of the columns.
    """
    header = frame.columns.map(str)
    if len(frame) < 2 or len(header) - len(frame) not in (0, 1):
        return None
    if len(header) > len(frame):
        if set(frame.iloc[:, 0].map(str)) != set(header[1:]):
            return None
        frame, header = frame.iloc[:, 1:].set_axis(pd.Index(frame.iloc[:, 0].to_numpy())), header[1:]
    if not all(map(pd.api.types.is_numeric_dtype, frame.infer_objects().dtypes)):
        return None
    numbers = [str(at) for at in range(len(frame))]
    has_row_labels = frame.index.map(str).tolist() != numbers
    if header.is_unique and set(frame.index.map(str)) == set(header) and (has_row_labels or len(frame) > 3):
        return _edges(frame.iloc[:, header.get_indexer(frame.index.map(str))].to_numpy(float), frame.index)
    if len(frame) < 3 or named_ends(header.tolist()) or "weight" in header.str.lower():
        return None
    matrix = frame.to_numpy(float)
    is_matrix = not matrix.diagonal().any() or np.array_equal(matrix, matrix.T)
    if len(frame) == 3 and not is_matrix:
        return None
    # pandas numbers the columns that have no names, and Polars calls them column_0 and so on.
    has_column_labels = header.str.removeprefix("column_").tolist() != numbers
    if (is_matrix or not has_column_labels) and not (has_row_labels and has_column_labels):
        return _edges(matrix, frame.index if has_row_labels else frame.columns if has_column_labels else None)
    raise ValueError(
        "A square table of numbers may be an adjacency matrix or a table of edges. Give a matrix the same ids in its "
        "index and its columns, or name the columns of the edges' ends 'source' and 'target'."
    )


def _edges(matrix: np.ndarray, names: pd.Index | None) -> EdgeList:
    return replace(formats.read_any(sparse.csr_array(matrix)), names=None if names is None else names.to_numpy())
