"""Reading the rows that a user names."""

from typing import Any

import numpy as np


def read_positions(name: str, rows: Any, n_rows: int) -> np.ndarray:
    """Turn one position, several, or a boolean for each row into an array of positions. `name` is the parameter's."""
    values = np.atleast_1d(np.asarray(list(rows) if isinstance(rows, set | frozenset) else rows))
    if values.dtype.kind == "b" and values.shape == (n_rows,):
        return np.flatnonzero(values)
    if values.ndim != 1 or (values.size and values.dtype.kind not in "iu"):
        raise ValueError(
            f"{name} must hold the positions of rows as whole numbers, or True or False for each of the {n_rows:,} "
            f"rows. It holds values of the type {values.dtype} in the shape {values.shape}."
        )
    if len(outside := values[(values < 0) | (values >= n_rows)] if values.size else values):
        raise ValueError(f"{name} has the position {outside[0]}, but the rows go from 0 to {n_rows - 1:,}.")
    return values.astype(np.intp)


def read_mask(name: str, rows: Any, n_rows: int) -> np.ndarray:
    """The same as a boolean for each row. None stands for all rows."""
    mask = np.zeros(n_rows, dtype=bool)
    mask[slice(None) if rows is None else read_positions(name, rows, n_rows)] = True
    return mask
