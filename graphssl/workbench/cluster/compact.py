"""The saved model that labels the rows outside the sample."""

from dataclasses import replace

import numpy as np

from graphssl import progress
from graphssl.io.tables.table import Table
from graphssl.saved.teaching import MOST_ROWS
from graphssl.workbench.cluster.predicting import Portable
from graphssl.workbench.options import TableOptions
from graphssl.workbench.saving import snapshot_contents
from graphssl.workbench.snapshot import Snapshot

_TESTED_ROWS = 5000
# A large model is three times slower. It pays if the usual one loses this share of the rows, and the full model's class
# leads by this much where the two differ. Differences between likely classes are mostly the full model's own noise.
_MOST_REGRET, _CLEAR_LEAD = 0.0025, 0.3


def compact_model(snapshot: Snapshot, sample: Table, source: TableOptions, is_whole: bool) -> Portable:
    """The usual saved model, or a large one if that would lose accuracy in a folder that the sample is only part of."""
    chosen = {kind: name for kind, name in [("text", source.text_model), ("image", source.image_model)] if name}
    data = snapshot.data
    with progress.bar("Teaching the compact model", total=2) as bar:
        model = Portable.of(snapshot_contents(snapshot), chosen, sample, source.dates)
        bar.update()
        # Votes would count as regret, though no model of the features could follow them.
        can_grow = not (is_whole or data.votes) and data.task == "classes" and np.sum(~data.given) > MOST_ROWS
        if can_grow and _falls_short(snapshot, sample, model):
            return Portable.of(snapshot_contents(snapshot, is_large=True), chosen, sample, source.dates)
    return model


def unlabelled_rows(snapshot: Snapshot, sample: Table, n: int) -> tuple[Table, np.ndarray]:
    """Up to `n` of the sample's rows without a label, in random order, and the full model's probabilities for them."""
    data = snapshot.data
    chosen = np.random.default_rng(snapshot.options.seed).permutation(np.flatnonzero(~data.given[data.rows]))[:n]
    rows = data.rows[chosen]
    table = replace(sample, cells=sample.cells.take(rows), row_numbers=sample.row_numbers[rows])
    return table, snapshot.model.label_distributions_[chosen].astype(float)


def _falls_short(snapshot: Snapshot, sample: Table, model: Portable) -> bool:
    """A row's regret is the accuracy that it loses, by the full model's probabilities."""
    table, probabilities = unlabelled_rows(snapshot, sample, _TESTED_ROWS)
    predicted = model.predictor.estimates(model.batch(table)).argmax(axis=1)
    regrets = probabilities.max(axis=1) - probabilities[np.arange(len(table)), predicted]
    return regrets.mean() > _MOST_REGRET and regrets[regrets > 0].mean() > _CLEAR_LEAD
