"""Match the nodes of a user's network with the rows of X and y: by id, or by position where there are no ids."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from graphssl.data.features import require_same_order
from graphssl.encoding.encoded import Encoded
from graphssl.graph.edge_list import EdgeList
from graphssl.graph.network import (
    Network,
    as_index,
    ids_of,
    is_counting,
    read_edges,
    read_network,
    require_unique,
    shown,
)
from graphssl.tasks.cells import as_label_array, has_unlabeled


def match_nodes(
    graph: Any, X: Any, y: Any, ids: Any = None, unlabeled: Any = "auto", *, in_graph_order: bool = False
) -> tuple[Network, Any, Any]:
    """Return the network, the features and the labels, all in one order.

    That is the order of X's rows, or else of y if it has an entry for every node, or else of the graph. With
    `in_graph_order`, a graph that lists its nodes keeps its order, and an X without ids must be in that order too.
    """
    require_same_order(X, y=y)
    if isinstance(graph, Network):
        return graph, X, y
    edges = read_edges(graph)
    table_index = next((each.index for each in (X, ids) if isinstance(each, pd.DataFrame | pd.Series)), None)
    is_paired = isinstance(y, pd.Series) and table_index is not None and _is_same(table_index, y.index)
    X, ids, is_index = _split_ids(edges, X, ids)
    has_own_ids = ids is not None and not (is_index and _is_default(ids))
    if getattr(X, "shape", ())[1:] == (0,):
        X, ids = None, pd.RangeIndex(len(X)) if ids is None else ids
    n_rows = _n_rows(X) if X is not None else None if ids is None else len(ids)
    if ids is not None and len(ids) != n_rows:
        raise ValueError(f"There are {len(ids):,} ids for {n_rows:,} rows.")
    if not has_own_ids and isinstance(y, pd.Series) and _lists_all(y, edges, n_rows, unlabeled):
        ids, is_paired = as_index(y.index), True
    is_listed = is_paired or not isinstance(y, Mapping | pd.Series)
    if not is_listed and isinstance(y, pd.Series) and ids is not None:
        is_listed = _goes_by_position(as_index(y.index), ids, ids if is_index else table_index)
    if n_rows is None and is_listed:
        n_rows = len(y) if isinstance(y, list | tuple) else len(as_label_array(y))

    if n_rows is None:
        network = read_network(edges, None if edges.lists_vertices else _ends_and_labelled(edges, y))
    else:
        if ids is None:
            edges, ids = _by_position(edges, n_rows)
        elif is_index or edges.names is None:
            edges, ids = _by_index(edges, ids, is_index)
        if in_graph_order and edges.lists_vertices and ids is not None and len(ids) == edges.n_vertices:
            order = ids.get_indexer(ids_of(edges)) if ids.is_unique else np.array([-1])
            if (order >= 0).all():
                if has_own_ids and X is not None:
                    X = X.take(order) if hasattr(X, "take") else X[order]
                if is_listed:
                    y = y.iloc[order] if isinstance(y, pd.Series) else as_label_array(y)[order]
                ids = ids[order]
        network = read_network(edges, ids)
    y = y if is_listed else _labels_by_id(y, as_index(network.nodes))
    # The rows are paired now, so the index has no more to say.
    return network, X, y.array if isinstance(y, pd.Series) and not isinstance(y.dtype, np.dtype) else y


def in_order_of_nodes(y: Any, nodes: np.ndarray, table_index: pd.Index | None) -> Any:
    """Other labels for nodes that `match_nodes` has put in order. `table_index` is the index that X had, if any."""
    ids = as_index(nodes)
    if isinstance(y, pd.Series):
        is_paired = table_index is not None and _is_same(table_index, y.index)
        if is_paired or _goes_by_position(as_index(y.index), ids, table_index):
            return y
    return _labels_by_id(y, ids) if isinstance(y, Mapping | pd.Series) else y


def _is_default(index: pd.Index) -> bool:
    """Whether an index is the one that pandas gives any table, which says nothing about the rows."""
    return index.name is None and is_counting(index)


def _is_same(index: pd.Index, other: pd.Index) -> bool:
    return index.equals(other) and index.names == other.names


def _goes_by_position(index: pd.Index, ids: pd.Index, table_index: pd.Index | None) -> bool:
    """Whether a Series with this index lists the rows in order. If not, the index holds the nodes' ids."""
    is_whole, is_id = len(index) == len(ids), index.isin(ids)
    if not is_id.all():
        return is_whole and (is_counting(index) or not is_id.any())
    if (index.name is not None and index.name == ids.name) or not ids.is_unique:
        return False
    rows = pd.RangeIndex(len(ids)) if table_index is None else as_index(table_index)
    by_row = np.arange(len(ids)) if is_whole and index.dtype.kind in "iu" else rows.get_indexer_for(index)
    if (by_row >= 0).all() and not np.array_equal(by_row, ids.get_indexer(index)):
        raise ValueError(
            "The index of y may number the rows or hold the nodes' ids, so y can be read in two ways. Pass y.to_dict() "
            "to go by id, or a list with an entry for every row to go by row."
        )
    return False


def _n_rows(X: Any) -> int:
    X = X.features if isinstance(X, Encoded) else X
    return X.shape[0] if hasattr(X, "shape") else len(X)


def _split_ids(edges: EdgeList, X: Any, ids: Any) -> tuple[Any, pd.Index | None, bool]:
    """X without any column of ids, the rows' ids if there are any, and whether they can only come from an index."""
    columns = list(getattr(X, "column_names", None) or getattr(X, "columns", ()))
    if ids is None:
        index = as_index(X.index) if isinstance(X, pd.DataFrame | pd.Series) else None
        if edges.names is None or (index is not None and not is_counting(index)):
            return X, index, True
        ids = _id_column(X, columns, ids_of(edges))
        if ids is None:
            return X, index, True
    elif not np.isscalar(ids):
        return X, as_index(ids), False
    elif ids not in columns:
        raise ValueError(f"ids names the column {ids!r}, which X does not have.")
    rest = X.drop(columns=[ids]) if isinstance(X, pd.DataFrame) else X.drop([ids])
    return rest if len(columns) > 1 else None, as_index(X[ids].to_numpy()).rename(ids), False


def _id_column(X: Any, columns: list[Any], names: pd.Index) -> Any:
    """The first column that holds the nodes' ids, or None. Most are enough, so that a stray one gets named."""
    for name in columns if len(names) and len(set(columns)) == len(columns) else ():
        values = X[name].to_numpy()
        if values.dtype.kind not in "iufOU" or values.ndim > 1 or not np.isscalar(values[0]):
            continue
        if values.dtype.kind == "f" and values[0] > np.floor(values[0]):
            continue
        column = as_index(values)
        if not column.dropna().is_unique or names.isin(column).mean() <= 0.5:
            continue
        if _are_positions(names, len(column)) and not is_counting(column):
            if not (names.isin(column).all() or column.hasnans):
                continue
            raise ValueError(
                f"The nodes may be the rows' positions or the values in the column {name!r}, so the graph can be read "
                f"in two ways. Pass ids={name!r} to go by that column, or ids=range({len(column)}) to go by position."
            )
        return name
    return None


def _lists_all(y: pd.Series, edges: EdgeList, n_rows: int | None, unlabeled: Any) -> bool:
    """Whether a Series has an entry for every node, rather than only for the labelled ones."""
    if n_rows is not None:
        return len(y) == n_rows
    if edges.lists_vertices:
        return len(y) >= edges.n_vertices
    return has_unlabeled(y, unlabeled) or bool(ids_of(edges).isin(y.index).all())


def _are_positions(names: pd.Index, n_rows: int) -> bool:
    return not len(names) or (names.dtype.kind in "iu" and names.min() >= 0 and names.max() < n_rows)


def _by_index(edges: EdgeList, ids: pd.Index, is_index: bool) -> tuple[EdgeList, pd.Index | None]:
    """The arguments of `read_network` for rows that have an index, which need not be meant as the nodes' ids."""
    names = ids_of(edges)
    may_follow_graph = _is_default(ids) and edges.lists_vertices and len(names) == len(ids)
    if edges.names is not None and names.isin(ids).all() and not may_follow_graph:
        return edges, ids
    if is_counting(ids):
        return _by_position(edges, len(ids))
    if edges.names is None:
        _require_size(edges, len(ids))
        if _are_positions(ids, len(ids)) and ids.is_unique:
            raise ValueError(
                "The rows' index is a reordering of the vertex numbers, so it can be read in two ways. Sort the rows "
                "with sort_index() to go by the index, or drop it with reset_index(drop=True) to go by position."
                if is_index
                else "The ids are a reordering of the numbers of the graph's vertices, which have no names, so they "
                "can be read in two ways. If they are those numbers, sort the rows by id. If the vertices are in the "
                "order of the rows, leave out ids."
            )
        return replace(edges, names=ids.to_numpy()), None
    if not names.isin(ids).any() and not names.map(str).isin(ids.map(str)).any():
        is_whole = edges.lists_vertices and len(names) == len(ids)
        # The graph's nodes are mere numbers, or else the index is what is left of the row numbers of a larger table.
        if is_counting(names) if is_whole else ids.dtype.kind not in "iuf" and _are_positions(names, len(ids)):
            return replace(edges, names=ids.to_numpy()[names]), ids
        if is_whole and ids.dtype.kind in "iu" and names.dtype.kind not in "iuf":
            return _by_position(edges, len(ids))
    return edges, ids


def _by_position(edges: EdgeList, n_rows: int) -> tuple[EdgeList, pd.Index | None]:
    """The arguments of `read_network` for rows without ids."""
    names = ids_of(edges)
    if not edges.lists_vertices:
        if len(names) and names.dtype.kind not in "iu":
            raise ValueError(
                f"The edges name their ends, such as {shown(names[:1])}, but the rows have no such ids. Pass the rows' "
                "ids as ids=, or make them the index of X or y."
            )
        return edges, pd.RangeIndex(n_rows)
    if len(names) < n_rows and not is_counting(names) and _are_positions(names, n_rows):
        return edges, pd.RangeIndex(n_rows)
    _require_size(edges, n_rows)
    if _is_shuffled_numbering(names):
        raise ValueError(
            f"The graph's nodes are numbered, but come in another order ({shown(names[:4])}, …), so rows without ids "
            "can be matched with them in two ways. A default index gives no ids. Pass the rows' ids, as ids= or as a "
            "named index: list(graph) if they follow the graph's order, or sorted(graph, key=int) if they go by "
            "number. Without X, y may also be a dict by node."
        )
    return edges, None


def _is_shuffled_numbering(names: pd.Index) -> bool:
    """Whether the names count from 0 or 1, out of order. A graph that was read from a file has them as text."""
    if not len(names) or not str(names[0]).isdecimal():
        return False
    numbers = pd.Index(pd.to_numeric(names.map(str) if names.dtype == object else names, errors="coerce"))
    is_numbering = numbers.min() in (0, 1) and numbers.max() - numbers.min() + 1 == numbers.nunique() == len(numbers)
    return is_numbering and not numbers.is_monotonic_increasing


def _require_size(edges: EdgeList, n_rows: int) -> None:
    if edges.n_vertices != n_rows:
        raise ValueError(f"The graph has the wrong size: {edges.n_vertices:,} vertices, but there are {n_rows:,} rows.")


def _ends_and_labelled(edges: EdgeList, y: Any) -> pd.Index:
    """The ends of a table's edges and any other labelled nodes. They are sorted if they are numbers."""
    names, labelled = ids_of(edges), as_index(list(y.keys()))
    if not labelled.isin(names).any():
        raise ValueError(f"No id in y is the end of an edge. y has {shown(labelled)}, and the edges {shown(names)}.")
    nodes = names.append(labelled[~labelled.isin(names)].unique())
    return nodes.sort_values() if nodes.dtype.kind in "iu" else nodes


def _labels_by_id(y: Any, nodes: pd.Index) -> Any:
    labelled = as_index(list(y.keys()))
    require_unique(labelled, "y")
    require_unique(nodes, "the graph")
    rows = nodes.get_indexer(labelled)
    if (rows < 0).any():
        raise ValueError(f"y labels {shown(labelled[rows < 0][:1])}, which is not a vertex of the graph.")
    labels = np.full(len(nodes), None)
    labels[rows] = np.fromiter(y.values() if isinstance(y, Mapping) else y, dtype=object, count=len(rows))
    return pd.Categorical(labels) if isinstance(getattr(y, "dtype", None), pd.CategoricalDtype) else labels
