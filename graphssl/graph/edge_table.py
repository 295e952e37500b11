"""Read a table or an array that has a row for each edge."""

from collections.abc import Callable, Collection, Mapping, Sequence, Set
from typing import Any

import numpy as np
import pandas as pd

from graphssl.graph.edge_columns import count_numbering, find_ends
from graphssl.graph.edge_list import EdgeList, with_numbers


def read_edge_table(table: Any) -> EdgeList:
    """Read a pandas, Polars or Arrow table, an array or a list of edges, each from its first id to its second.

    The weights are in the column `weight`, or in the third of three unnamed columns. An empty weight is 1.
    """
    frame = as_frame(table)
    if frame.shape[1] < 2 or not frame.columns.is_unique:
        raise ValueError(f"A table of edges needs a column for each end, but its columns are {frame.columns.tolist()}.")
    frame = frame.iloc[:, count_numbering(frame) :]
    if list(map(str, frame.columns)) == ["0", "1", "2"]:
        frame = frame.set_axis(["source", "target", "weight"], axis=1)
    weights = [at for at, name in enumerate(frame.columns) if str(name).lower() == "weight"]
    ends = find_ends(frame, weights)
    others = frame.drop(columns=frame.columns[ends])
    columns = {str(name): _cells(column, str(name).lower() == "weight") for name, column in others.items()}
    return list_edges([frame.iloc[:, at] for at in ends], columns, "Row {} of the edges, counting from 0,".format)


def list_edges(ends: Sequence[pd.Series], columns: dict[str, np.ndarray], place: Callable[[int], str]) -> EdgeList:
    """The edges between the ids in two columns. `place` turns an edge's position into the start of a message."""
    positions, names = pd.factorize(pd.concat(ends, ignore_index=True), sort=False)
    is_blank = (positions < 0) | np.isin(positions, np.flatnonzero(names == ""))
    if is_blank.any():
        edge, side = np.argwhere(is_blank.reshape(2, -1).T)[0]
        raise ValueError(f"{place(edge)} has no id in column {ends[side].name!r}. Fill it in, or delete the row.")
    source, target = positions.astype(np.int32).reshape(2, -1)
    ids = np.asarray(names)
    # An array that also holds weights has made its ids floats.
    if ids.dtype.kind == "f" and np.isfinite(ids).all() and (ids == np.rint(ids)).all():
        ids = ids.astype(np.int64)
    return EdgeList(len(ids), source, target, with_numbers(columns), True, ids, lists_vertices=False)


def as_frame(table: Any) -> pd.DataFrame:
    """Any kind of table, or an array or a collection of edges, as a pandas table."""
    if isinstance(table, pd.DataFrame):
        return table
    if hasattr(table, "to_pandas"):
        return table.to_pandas()
    if isinstance(table, Set):
        # The order of a set differs from run to run.
        table = sorted(map(tuple, table), key=repr)
    if not isinstance(table, Collection) or isinstance(table, str | bytes | Mapping) or hasattr(table, "__array__"):
        array = np.asarray(table)
        if array.ndim != 2 or not (array.shape[1] in (2, 3) or len(array) == 2):
            raise ValueError(
                "A graph must be an igraph or networkx graph, a square matrix, a table of edges or an array of shape "
                f"(edges, 2), not {type(table).__name__}" + (f" of shape {array.shape}." if array.ndim else ".")
            )
        if array.shape == (3, 3):
            raise ValueError(
                "A 3 × 3 array may be an adjacency matrix or three weighted edges. Wrap a matrix in "
                "scipy.sparse.csr_array, or pass the edges as a list."
            )
        # PyTorch Geometric keeps an edge in each column.
        return pd.DataFrame(array.T if array.shape[1] not in (2, 3) else array, copy=False)
    frame = pd.DataFrame(list(table)) if len(table) else pd.DataFrame(np.empty((0, 2), dtype=int))
    if frame.shape[1] == 3 and isinstance(frame.iloc[0, 2], Mapping):
        # networkx lists an edge with a dict of its attributes.
        ends, attributes = frame.iloc[:, :2], pd.DataFrame(frame.iloc[:, 2].tolist())
        return attributes.assign(source=ends.iloc[:, 0], target=ends.iloc[:, 1])
    if frame.shape[1] > 3 and isinstance(frame.columns, pd.RangeIndex):
        raise ValueError(
            "Each edge in a list must be a pair of ids, or a pair and a weight. Pass an adjacency matrix as an array."
        )
    return frame


def _cells(column: pd.Series, is_weight: bool) -> np.ndarray:
    if is_weight and (is_empty := column.isna() | (column == "")).any():
        column = column.astype(object).mask(is_empty, 1.0)
    return column.to_numpy()
