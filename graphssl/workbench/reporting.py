"""The work of `graphssl label --report`."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from graphssl.io.reading import PARQUET
from graphssl.io.result_columns import SUGGEST_RANK
from graphssl.io.table import SheetLayout, Table, TextLayout
from graphssl.report.page import Page
from graphssl.workbench import fitting
from graphssl.workbench.labelling import Columns, Labelling


def write_report(labelling: Labelling, added: Columns, path: Path) -> None:
    """Write the page. Its rows to check are those that the `added` columns mark, where there are such columns."""
    classifier, data, out = labelling.classifier, labelling.data, labelling.out
    suggested = None
    if SUGGEST_RANK in added:
        ranks = np.asarray(added[SUGGEST_RANK].fill_null(0))[data.rows]
        suggested = np.argsort(ranks)[np.count_nonzero(ranks == 0) :]
    # The page has its own table of the classes or tags.
    left_out = set(fitting.class_table(classifier)) if labelling.model.verbose else set()
    source = data.table.path.resolve().name
    Page(
        classifier,
        title=f"{source}: {data.target.title}",
        summary=[line for line in labelling.summary if line not in left_out],
        describe=replace(data.shown, numbers=_numbers_in_output(data.table, out)).describe,
        is_own=np.arange(len(data.y)) < len(data.rows),
        acceptance=labelling.acceptance,
        suggested=suggested,
        output=out.name if out else "the output",
        source=source,
        notes=data.describe(),
    ).write(path)


def _numbers_in_output(table: Table, out: Path | None) -> np.ndarray:
    """Each row's number in the file that `Output` wrote. Only a workbook that stays one keeps its empty rows."""
    layout, suffix = table.layout, out.suffix.lower() if out else ""
    if suffix == ".xlsx" and isinstance(layout, SheetLayout) and layout.header_row:
        return table.row_numbers
    first = 1 if suffix in PARQUET else 2
    if out and isinstance(layout, TextLayout) and out.samefile(table.path):
        first += len(layout.title)
    return first + np.arange(len(table))
