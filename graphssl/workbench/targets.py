"""Settling whether the labels are classes, numbers or tags, and reading them as such."""

from collections import Counter
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa

from graphssl.encoding.cells import distinct_texts
from graphssl.io.tables.table import Table, TableError
from graphssl.io.targets.file_tags import holds_lists
from graphssl.io.targets.number_target import read_number_targets
from graphssl.io.targets.tag_target import read_tag_targets
from graphssl.io.targets.target import Target, label_columns, read_targets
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
    elif are_categories or any(table.path.is_dir() for table in tables):
        signs = "classes"
    else:
        signs = read_signs(counts_as_text(_count_labels(columns), unlabeled))
    if earlier and not isinstance(signs, Doubt) and signs != earlier:
        signs = Doubt(signs, f"labels that now look like {signs}, but an earlier run took them as classes")
    if isinstance(signs, Doubt):
        raise TableError(signs.question(f"Column {title!r}"))
    return signs


def read_labels(
    task: TaskName,
    tables: Sequence[Table],
    names: Sequence[str],
    unlabeled: Collection[str],
    case: str | None,
    named: Sequence[str] = (),
    *,
    needs_labels: bool = True,
) -> list[Target]:
    """Read the labels of one or more tables for this task. Only tags may have several columns, which are `names`.

    The other arguments are those of `read_targets`.
    """
    if task == "tags":
        return read_tag_targets(tables, names, unlabeled, case, named, needs_labels=needs_labels)
    if task == "numbers":
        return read_number_targets(tables, names[0], unlabeled, needs_labels=needs_labels)
    return read_targets(tables, names[0], unlabeled, case, named, needs_labels=needs_labels)


def _count_labels(columns: Sequence[pa.ChunkedArray]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for typed, codes in map(distinct_texts, columns):
        counts.update(dict(zip(typed, np.bincount(codes).tolist(), strict=True)))
    return counts
