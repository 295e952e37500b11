"""Reporting outlying cells, which may be typing errors or codes such as -999."""

import numpy as np

from graphssl._utils.chunks import row_chunks
from graphssl._utils.wording import counted
from graphssl.encoding.codings import Kind
from graphssl.encoding.rescaling import count_plain
from graphssl.encoding.scaling import ColumnStatistics
from graphssl.workbench.features.features import TableFeatures

_ROWS_NAMED, _CELLS_NAMED = 3, 2


def describe_far_cells(features: TableFeatures, row_names: np.ndarray) -> list[str]:
    """A sentence on the rows whose unscaled cells lie farthest from the rest of their columns, if there are any.

    Only the first rows, which have the `row_names`, are looked at.
    """
    if not (n_plain := count_plain(features.kinds)):
        return []
    plain = features.encoded.features[:, :n_plain]
    values, statistics = plain[: len(row_names)], ColumnStatistics.of(plain)
    # Only numbers and times are checked. The sine of an unusual hour may be an outlier, but it is no error.
    is_cell = np.isin(features.kinds[:n_plain], [Kind.NUMBER, Kind.TIME])

    def distances(rows: np.ndarray) -> np.ndarray:
        far = statistics.is_far(rows) & is_cell
        return np.divide(np.abs(rows - statistics.median), statistics.deviation, np.zeros(far.shape), where=far)

    farthest = np.zeros(len(values))
    for rows in row_chunks(*values.shape):
        if distances(np.array([values[rows].min(axis=0), values[rows].max(axis=0)])).any():
            farthest[rows] = distances(values[rows]).max(axis=1)
    if not (n_rows := int(np.count_nonzero(farthest))):
        return []

    named = []
    for row in np.sort(np.argsort(-farthest, kind="stable")[: min(n_rows, _ROWS_NAMED)]):
        distance = distances(values[row])
        columns = np.argsort(-distance, kind="stable")[: np.count_nonzero(distance)]
        cells = [_cell(features.names[at], features.kinds[at], values[row, at]) for at in columns[:_CELLS_NAMED]]
        named.append(f"row {row_names[row]} ({_first_of(cells, len(columns), 'cell')})")
    return [f"Far from the rest of their column, so check them: {_first_of(named, n_rows, 'row')}."]


def _first_of(first: list[str], count: int, noun: str) -> str:
    return ", ".join(first) + (f" and {counted(count - len(first), f'more {noun}')}" if count > len(first) else "")


def _cell(name: str, kind: str, value: np.floating) -> str:
    if kind == Kind.TIME:
        return f"{name.removesuffix(':days')} is {abs(value):,.0f} days {'after' if value > 0 else 'before'} the median"
    return f"{name} = {str(value).removesuffix('.0')}"
