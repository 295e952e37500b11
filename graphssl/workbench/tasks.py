"""What the commands do differently for classes, numbers and tags."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa

import graphssl
from graphssl._utils.wording import listed
from graphssl.io.result_columns import CONFIDENCE, HIGH, LOW, PREDICTED, SUSPECTED
from graphssl.tables.number_target import shown_intervals, shown_numbers
from graphssl.tables.record_cells import class_by_name
from graphssl.tables.tag_target import TagTarget
from graphssl.tables.target import Target
from graphssl.tasks import TaskName

if TYPE_CHECKING:
    from graphssl.workbench.loading import Dataset

Columns = dict[str, pa.Array]


class Classes:
    """One class a row, with its confidence. The other tasks override what differs.

    Attributes:
        refuses: The options and commands that the task does not have.
        measures: The columns after `predicted` that say how sure it is.
        enough: What must hold before a model can be fitted.
    """

    name: ClassVar[TaskName] = "classes"
    refuses: ClassVar[Collection[str]] = ()
    measures: ClassVar[tuple[str, ...]] = (CONFIDENCE,)
    enough: ClassVar = "two classes have labels"

    @property
    def suspected(self) -> str:
        """The name of the column of what the other rows predict for a suspect label."""
        return SUSPECTED[self.name]

    def refuse(self, asked: Collection[str]) -> None:
        """Refuse any of these options and commands that the task does not have."""
        if unfit := [name for name in asked if name in self.refuses]:
            raise ValueError(
                f"{unfit[0]} does not work with {self.name}, which is the task here. If each value is a class, pass "
                "--task classes."
            )

    def describe(self, target: Target, labels: np.ndarray, is_recognised: bool) -> str:
        """The summary's line that names the task."""
        are_numbers = is_recognised and not target.codes and sum(isinstance(label, int) for label in set(labels)) > 2
        return "Task: classes." + " To predict amounts instead, pass --task numbers." * are_numbers

    def estimator(self, seed: int, **method: Any) -> Any:
        """The automatic estimator, unless `method` has a builder and a solver."""
        kind = graphssl.GraphClassifier if method else graphssl.AutoGraphClassifier
        return kind(**method, task=self.name, unlabeled=None, random_state=seed)

    def fit_arguments(self, data: Dataset) -> dict[str, Any]:
        own = {"audit_among": np.arange(len(data.rows))}
        if not data.audit.rounds:
            return own
        record = data.audit.record(class_by_name(data.target.index)).iloc[data.rows]
        return own | {"audit": record.reset_index(drop=True).reindex(range(len(data.y)))}

    def summary(self, fitted: Any, row_names: Any, **verbose: bool) -> str:
        return str(fitted.summary(**verbose, row_names=row_names))

    def strata(self, fitted: Any) -> np.ndarray:
        """Each row's group, such that two files may have other shares of the groups and still be alike."""
        return np.asarray(fitted.transduction_)

    def given_columns(self, data: Dataset) -> Columns:
        """The result columns while nothing is predicted."""
        certain = pa.array(np.ones(len(data.table)), mask=~data.given)
        return {PREDICTED: data.target.cells(data.target.labels), CONFIDENCE: certain}

    def predictions(self, fitted: Any, data: Dataset) -> Columns:
        """The result columns. Given labels are kept, and a row that took no part has nothing."""
        found = data.for_table(np.array(fitted.transduction_.tolist(), dtype=object), None)
        predicted = data.target.cells(np.where(data.given, data.target.labels, found))
        probability = data.for_table(self._confidence(fitted), np.nan)
        # Only a given label is certain.
        confidence = np.where(data.given, 1.0, np.minimum(probability.astype(float).round(4), 0.9999))
        return {PREDICTED: predicted, CONFIDENCE: pa.array(confidence, from_pandas=True)}

    def describe_certainty(self, added: Columns, rows: np.ndarray) -> str:
        return f"Mean confidence {np.asarray(added[CONFIDENCE])[rows].mean():.2f}."

    def suspects(self, fitted: Any) -> pd.DataFrame:
        return fitted.suspects()

    def for_store(self, columns: Any) -> dict[str, Any]:
        """The `measures` among these columns, as arguments of `StoreCache.save_predictions`."""
        return {"confidence": columns[CONFIDENCE]}

    def _confidence(self, fitted: Any) -> np.ndarray:
        return np.asarray(fitted.label_distributions_.max(axis=1))


class _WithoutClasses(Classes):
    refuses: ClassVar[Collection[str]] = ("--audit", "--accept", "--class-shares", "explain", "The column 'audit'")
    enough: ClassVar = "two rows have different labels"

    def fit_arguments(self, data: Dataset) -> dict[str, Any]:
        return {}

    def strata(self, fitted: Any) -> np.ndarray:
        return np.zeros(len(fitted.transduction_), int)


class Tags(_WithoutClasses):
    """Any number of tags a row. The confidence is that all of them are right."""

    name = "tags"

    def describe(self, target: Target, labels: np.ndarray, is_recognised: bool) -> str:
        assert isinstance(target, TagTarget)
        if target.columns:
            return f"Task: tags, one in each of the columns {listed(target.columns)}."
        if target.template:
            return "Task: tags, one for each position in the lists. They are named by it, counting from 0."
        return "Task: tags." + " To take each whole cell as one class, pass --task classes." * is_recognised

    def _confidence(self, fitted: Any) -> np.ndarray:
        return np.asarray(fitted.to_frame()[CONFIDENCE])


class Numbers(_WithoutClasses):
    """A number a row, with its 90% interval."""

    name = "numbers"
    refuses = (*_WithoutClasses.refuses, "--classes", "--probabilities")
    measures = (LOW, HIGH)

    def describe(self, target: Target, labels: np.ndarray, is_recognised: bool) -> str:
        return "Task: numbers." + " To take each value as a class, pass --task classes." * is_recognised

    def estimator(self, seed: int, **method: Any) -> Any:
        return (graphssl.GraphRegressor if method else graphssl.AutoGraphRegressor)(**method, random_state=seed)

    def summary(self, fitted: Any, row_names: Any, **verbose: bool) -> str:
        return str(fitted.summary(**verbose))

    def given_columns(self, data: Dataset) -> Columns:
        return dict.fromkeys((PREDICTED, LOW, HIGH), data.target.cells(data.target.labels))

    def predictions(self, fitted: Any, data: Dataset) -> Columns:
        shown, given = shown_intervals(fitted.transduction_, *fitted.intervals_.T), data.target.labels.astype(float)
        return {
            name: pa.array(np.where(data.given, given, data.for_table(values, np.nan)), from_pandas=True)
            for name, values in zip((PREDICTED, LOW, HIGH), shown, strict=True)
        }

    def describe_certainty(self, added: Columns, rows: np.ndarray) -> str:
        width = np.median((np.asarray(added[HIGH]) - np.asarray(added[LOW]))[rows])
        return f"A typical 90% interval is {float(f'{width:.3g}'):,.10g} wide."

    def suspects(self, fitted: Any) -> pd.DataFrame:
        found = fitted.suspects()
        predicted = found["predicted"].to_numpy(float)
        tested = fitted.held_out()
        error = (tested["given"] - tested["predicted"]).abs().mean()
        return found.assign(predicted=shown_numbers(predicted, np.minimum(np.abs(predicted), error)))

    def for_store(self, columns: Any) -> dict[str, Any]:
        return {"confidence": None, "low": columns[LOW], "high": columns[HIGH]}


TASKS: dict[str, Classes] = {task.name: task for task in (Classes(), Numbers(), Tags())}
