"""The work of `graphssl label --report`."""

from pathlib import Path

import numpy as np

from graphssl.cli import fitting
from graphssl.cli.labelling import Columns, Labelling
from graphssl.io.result_columns import AUDIT, SUGGEST_RANK
from graphssl.report.page import SUGGESTED, Page
from graphssl.report.row_map import standardised


def write_report(labelling: Labelling, added: Columns, path: Path) -> None:
    """Write the page. Its rows to check are those that the `added` columns mark, where there are such columns."""
    classifier, data = labelling.classifier, labelling.data
    is_audit_row = np.asarray(added[AUDIT].is_valid()) if AUDIT in added else np.zeros(len(data.table), dtype=bool)
    if SUGGEST_RANK in added:
        ranks = np.asarray(added[SUGGEST_RANK].fill_null(0))[data.rows]
        suggested = np.argsort(ranks)[np.count_nonzero(ranks == 0) :]
    else:
        suggested = classifier.suggest(SUGGESTED, among=data.for_classifier(~is_audit_row))
    suspects = classifier.suspects()

    def features(rows: np.ndarray) -> np.ndarray:
        return standardised(data.X[rows], data.kinds) if labelling.model.automatic else data.X[rows]

    # The page has its own table of the classes or tags.
    left_out = set(fitting.class_table(classifier)) if labelling.model.verbose else set()
    Page(
        classifier,
        title=f"{data.table.path.resolve().name}: {data.target.title}",
        summary=[line for line in labelling.summary if line not in left_out],
        notes=data.describe(),
        describe=data.shown.describe,
        features=None if data.network else features,
        acceptance=labelling.acceptance,
        to_audit=np.flatnonzero(data.for_classifier(is_audit_row & ~data.given)),
        suggested=suggested,
        suspects=suspects[suspects["row"] < len(data.rows)],
    ).write(path)
