"""The people whose labels are in a log: how reliable each is, and where they disagree."""

from dataclasses import replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit

from graphssl._utils.wording import counted, listed
from graphssl.weak.labellers import Reliability, reliability
from graphssl.workbench.dataset import Dataset
from graphssl.workbench.label_log import Entry, LogState
from graphssl.workbench.row_keys import NOWHERE, RowKeys

DISAGREEMENT = "disagreement"
# A label that was given for one of these reasons is a verdict on the earlier ones.
_SETTLING = (DISAGREEMENT, "suspect")
_NAMELESS = "unknown"


class Labellers:
    """Each person's last label of each row.

    Args:
        model: The fitted estimator, or None if the labels are too few. People are then judged only by each other.
    """

    def __init__(self, data: Dataset, state: LogState, keys: RowKeys, model: Any) -> None:
        self._data, self._model = data, model
        latest: dict[tuple[str, str], Entry] = {}
        for action in state.in_force:
            latest |= {(key, entry.by or _NAMELESS): entry for key, entry in action.entries.items()}
        rows, exact = keys.positions(key for key, _ in latest).tolist(), replace(data.labels, case="keep")
        spelt = lru_cache(None, typed=True)(lambda label: exact.logged(exact.read(label)))
        found = [
            (row, by, spelt(state.renamed(entry.label, entry.number)), entry.number, entry.why in _SETTLING)
            for row, (_, by), entry in zip(rows, latest, latest.values(), strict=True)
            if row != NOWHERE and entry.label is not None and data.given[row]
        ]
        self._labels = pd.DataFrame(found, columns=["row", "by", "label", "event", "settles"]).sort_values("event")

    def table(self) -> pd.DataFrame:
        """The table that `Workbench.labellers` describes."""
        labels = self._labels
        n_in_row, n_alike = (
            labels.groupby(by, sort=False)["row"].transform("size") for by in ("row", ["row", "label"])
        )
        counts = {"labels": labels["row"] >= 0, "shared": n_in_row > 1, "disputed": n_alike < n_in_row}
        table = pd.DataFrame(counts).groupby(labels["by"]).sum().astype(int)
        figures = self._reliability[:3] if self._reliability else [np.nan] * 3
        return table.assign(**dict(zip(["accuracy", "accuracy_low", "accuracy_high"], figures, strict=True)))

    def disagreements(self) -> pd.DataFrame:
        """The table that `Workbench.disagreements` describes, with each row's position as its index."""
        labels = self._labels.assign(chance=self._reliability.chances if self._reliability else np.nan)
        by_row = labels.groupby("row", sort=False)
        is_open = (by_row["label"].transform("nunique") > 1) & ~by_row["settles"].transform("last").astype(bool)
        found, target = {}, replace(self._data.target, case="keep")
        for row, own in labels[is_open].groupby("row"):
            spelt, given = list(map(target.read, own["label"])), target.labels[row]
            is_given = own["label"] == target.logged(given)
            likeliest = spelt[own["chance"].argmax()] if self._reliability else given
            score = 1 - own["chance"][is_given].sum() / max(is_given.sum(), 1) if self._reliability else np.nan
            found[row] = given, likeliest, round(score, 4), dict(zip(own["by"], spelt, strict=True))
        table = pd.DataFrame(list(found.values()), pd.Index(found, int), ["given", "likeliest", "score", "labels"])
        return table.sort_values("score", ascending=False, kind="stable")

    def describe(self) -> list[str]:
        """A summary's lines, if there are several people."""
        if len(table := self.table()) < 2:
            return []
        figures = "{0.Index} about {0.accuracy:.0%} right ({0.accuracy_low:.0%} to {0.accuracy_high:.0%})"
        named = [
            f"{figures.format(each) if self._reliability else each.Index} in {counted(each.labels, 'label')}"
            for each in table.sort_values("accuracy").itertuples()
        ]
        lines = [f"Labellers: {listed(named, 5)}."]
        if n_open := len(self.disagreements()):
            lines.append(
                f"They disagree on {counted(n_open, 'row')}, which `disagreements` lists. The last label counts."
            )
        return lines

    @cached_property
    def _reliability(self) -> Reliability | None:
        labels = self._labels
        if self._data.task == "numbers" or labels.empty:
            return None
        (rows, positions), (codes, distinct) = pd.factorize(labels["row"]), pd.factorize(labels["label"])
        people = np.unique(labels["by"].to_numpy(str), return_inverse=True)[1]
        return reliability(rows, people, codes, self._log_chances(positions.to_numpy(), distinct.tolist()))

    def _log_chances(self, positions: np.ndarray, distinct: list[Any]) -> np.ndarray:
        """How probable each of the distinct labels is in these rows without their own. It is level where not known."""
        if self._model is None:
            return np.zeros((len(positions), len(distinct)))
        data, names = self._data, list(map(str, self._model.classes_.tolist()))
        chances = self._model._results.unseen_chances[data.for_table(np.arange(len(data.y)), 0)[positions]]
        chances = np.clip(chances, 1e-4, 1 - 1e-4)
        if data.task == "tags":
            logs = logit(chances) @ np.array([[name in tags for tags in distinct] for name in names])
        else:
            # A class that only an overruled label has is unknown to the model.
            columns = [names.index(label) if label in names else -1 for label in distinct]
            logs = np.log(np.column_stack([chances, chances.min(axis=1)]))[:, columns]
        return np.nan_to_num(logs) * np.isin(positions, data.rows)[:, None]
