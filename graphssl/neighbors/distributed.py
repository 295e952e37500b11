"""Search a Dask array where its chunks lie. Only neighbour lists come back to the calling process."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from graphssl._utils.arrays import is_dask_array, row_blocks
from graphssl.neighbors.lists import Found


def distributed_search(queries: Any, data: Any, k: int, search: Callable[[Any, Any, int], Found]) -> Found:
    """Search each chunk of the data for each chunk of the queries, and merge the lists on the workers.

    The tasks have no side effects and no randomness of their own, so one that is run again after a worker died
    gives the same lists.
    """
    import dask

    data_blocks = row_blocks(data)
    if queries is data or is_dask_array(queries):
        query_blocks = [block for _, block in (data_blocks if queries is data else row_blocks(queries))]
    else:
        query_blocks = [dask.delayed(queries)]
    lists = [
        reduce(
            lambda one, other: dask.delayed(_merge)(one, other, k),
            [
                dask.delayed(_search_block)(search, None if asked is block else asked, block, start, k)
                for start, block in data_blocks
            ],
        )
        for asked in query_blocks
    ]
    indices, distances, recalls = zip(*dask.compute(*lists), strict=True)
    return np.vstack(indices), np.vstack(distances), min(recalls)


def _search_block(search: Callable[[Any, Any, int], Found], queries: Any, block: Any, start: int, k: int) -> Found:
    block = np.ascontiguousarray(block)
    indices, distances, recall = search(block if queries is None else queries, block, min(k, len(block)))
    return indices + start, distances, recall


def _merge(one: Found, other: Found, k: int) -> Found:
    indices, distances = np.hstack([one[0], other[0]]), np.hstack([one[1], other[1]])
    kept = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(indices, kept, 1), np.take_along_axis(distances, kept, 1), min(one[2], other[2])
