"""Settling whether the labels are classes, numbers or tags."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa

from graphssl.encoding.cells import distinct_texts
from graphssl.io.tables.table import Table, TableError
from graphssl.io.targets.columns import holds_lists, label_columns
from graphssl.tasks import TaskName
from graphssl.tasks.signs import Doubt, read_signs
from graphssl.tasks.spelling import counts_as_text
from graphssl.workbench.earlier.results import earlier_task


def recognise_task(
    tables: Sequence[Table], name: str, unlabeled: Collection[str], *, are_named: bool = False
) -> TaskName:
    """The task that the label column plainly shows, or that an earlier run on it had.

    Labels that `are_named` by a file's schema are classes, or tags if they stand in lists.

    Raises:
        TableError: If the labels leave it in doubt, or no longer look like the classes that an earlier run predicted.
    """
    title, positions, columns = label_columns(tables, name)
    earlier = next(filter(None, map(earlier_task, tables, positions)), None)
    if earlier in ("numbers", "tags"):
        return earlier
    signs: TaskName | Doubt
    are_categories = are_named or any(pa.types.is_dictionary(column.type) for column in columns)
    if any(holds_lists(column.type) for column in columns):
        signs = "tags"
    elif are_categories or any(table.has_classes for table in tables):
        signs = "classes"
    else:
        signs = read_signs(counts_as_text(_count_labels(columns), unlabeled))
    if earlier and not isinstance(signs, Doubt) and signs != earlier:
        signs = Doubt(signs, f"labels that now look like {signs}, but an earlier run took them as classes")
    if isinstance(signs, Doubt):
        raise TableError(signs.question(f"Column {title!r}"))
    return signs


def _count_labels(columns: Sequence[pa.ChunkedArray]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for typed, codes in map(distinct_texts, columns):
        counts.update(dict(zip(typed, np.bincount(codes).tolist(), strict=True)))
    return counts
