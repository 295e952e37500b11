"""From the student's scores to calibrated answers, for each task.

Each is fitted to the scores of rows that the student was not taught. Its *estimates* have a row for each row of scores:
the probabilities, or a number and the ends of its interval.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, NonNegativeFloat, PositiveFloat, StrictBool, StrictFloat, StrictInt, model_validator
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, logit, xlogy

from graphssl.estimators.number_results import conformal_radius, intervals_around
from graphssl.io.tables.result_columns import CONFIDENCE, HIGH, LOW, PREDICTED, PROBABILITY
from graphssl.models.calibration import shrink_toward
from graphssl.saved.archive import Name, Record, Vector, require
from graphssl.tasks import Classes, Numbers, Tags
from graphssl.tasks.number_scale import NumberScale
from graphssl.tasks.numbers import shown_intervals
from graphssl.tasks.tag_cells import numbers_in, split_tags
from graphssl.tasks.tag_forms import TagForm
from graphssl.tasks.tags import best_threshold

MOST_NAMES = 5000
Scalar = StrictBool | StrictInt | StrictFloat | Name
Columns = dict[str, pa.Array]
_TYPES: dict[str, Any] = {"b": bool, "i": np.int64, "u": np.uint64, "f": float, "U": str, "O": object}
_FORMS: dict[str, Any] = {"list": list, "set": set, "text": str} | {kind: np.dtype(_TYPES[kind]) for kind in "biuf"}
# The bounds of the logarithms of the sharpness and of the floor.
_BOUNDS = (-3, 3), (-9, -1)


class _Named(Record):
    """The classes or tags, numpy's kind of their array, and the share of the rows that have each.

    A score is an estimate of a probability, and counts as at least `floor`.
    """

    names: list[Scalar | tuple[Scalar, ...]] = Field(min_length=1, max_length=MOST_NAMES)
    kind: Literal["b", "i", "u", "f", "U", "O"]
    shares: Vector
    sharpness: float = Field(gt=0, le=100)
    floor: float = Field(ge=1e-6, lt=0.5)

    @property
    def n_outputs(self) -> int:
        return len(self.names)

    @cached_property
    def classes(self) -> np.ndarray:
        return np.fromiter(self.names, object).astype(_TYPES[self.kind])

    def probability_columns(self, estimates: np.ndarray) -> Columns:
        columns = zip(self.names, estimates.round(4).T, strict=True)
        return {f"{PROBABILITY}{name}": pa.array(values) for name, values in columns}

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(len(self.shares) == len(self.classes) and ((self.shares >= 0) & (self.shares <= 1)).all())
        return self


class ClassAnswers(_Named):
    """p ∝ max(score, floor)^sharpness. The `cells` are the classes as a table shows them."""

    task: Literal["classes"] = "classes"
    cells: list[StrictBool] | list[StrictInt] | list[StrictFloat] | list[Name]

    @classmethod
    def fit(cls, scores: np.ndarray, targets: np.ndarray, accuracy: float, **fields: Any) -> Self:
        """The floor gives the least cross-entropy with the targets. The mean confidence is to be the `accuracy`."""
        sharpness, floor = np.exp(_best(lambda logs: -xlogy(targets, _sharpened(scores, *np.exp(logs))).sum(), _BOUNDS))

        def miss(log_sharpness: float) -> float:
            return (_sharpened(scores, np.exp(log_sharpness), floor).max(axis=1).mean() - accuracy) ** 2

        sharpness = np.exp(minimize_scalar(miss, bounds=np.log(sharpness) + np.array([-1, 1])).x)
        return cls(**fields, sharpness=sharpness, floor=floor)

    @cached_property
    def labels(self) -> Classes:
        return Classes(self.classes)

    def estimates(self, scores: np.ndarray, trust: np.ndarray) -> np.ndarray:
        return shrink_toward(_sharpened(scores, self.sharpness, self.floor), self.shares, trust)

    def values(self, estimates: np.ndarray) -> np.ndarray:
        return estimates.argmax(axis=1)

    def columns(self, estimates: np.ndarray) -> Columns:
        return {PREDICTED: self._cells.take(self.values(estimates)), CONFIDENCE: _shown(estimates.max(axis=1))}

    def counts(self, estimates: np.ndarray) -> np.ndarray:
        return np.bincount(self.values(estimates), minlength=len(self.names))

    @cached_property
    def _cells(self) -> pa.Array:
        return pa.array(self.cells)

    @model_validator(mode="after")
    def _check_cells(self) -> Self:
        require(len(self._cells) == len(self.names))
        return self


class TagAnswers(_Named):
    """p = sigmoid(sharpness · logit(score) + offset). `form` is that of `predict`, or numpy's kind of its matrix.

    A file that had lists of 0 and 1 gets such lists, with the texts `around` their entries. If it had a column for
    each tag, those are the `tag_columns`.
    """

    task: Literal["tags"] = "tags"
    offset: float
    threshold: float
    form: Literal["list", "set", "text", "b", "i", "u", "f"]
    separator: str = Field(min_length=1, max_length=10)
    around: list[Name] = Field(max_length=MOST_NAMES + 1)
    tag_columns: list[Name] = Field(max_length=MOST_NAMES)

    @classmethod
    def fit(cls, scores: np.ndarray, targets: np.ndarray, form: TagForm, **fields: Any) -> Self:
        """The least cross-entropy with the targets, and the threshold with the highest expected micro-F1."""

        def loss(point: np.ndarray) -> float:
            odds = _log_odds(scores, np.exp(point[0]), np.exp(point[1]), point[2])
            return np.sum(np.logaddexp(0, odds) - targets * odds)

        *logs, offset = _best(loss, (*_BOUNDS, (-5, 5)))
        sharpness, floor = np.exp(logs)
        fields["threshold"] = best_threshold(expit(_log_odds(scores, sharpness, floor, offset)))
        fields["form"] = getattr(form.kind, "kind", None) or {list: "list", set: "set", str: "text"}[form.kind]
        fields["around"] = form.template.split("{}") if form.template else []
        return cls(**fields, sharpness=sharpness, floor=floor, offset=offset, separator=form.separator)

    @cached_property
    def labels(self) -> Tags:
        return Tags(self.classes, form=TagForm(_FORMS[self.form], self.separator))

    def estimates(self, scores: np.ndarray, trust: np.ndarray) -> np.ndarray:
        return shrink_toward(expit(_log_odds(scores, self.sharpness, self.floor, self.offset)), self.shares, trust)

    def values(self, estimates: np.ndarray) -> np.ndarray:
        return estimates >= self.threshold

    def columns(self, estimates: np.ndarray) -> Columns:
        values = self.values(estimates)
        confidence = np.where(values, estimates, 1 - estimates).prod(axis=1)
        texts = self.labels.texts(values)
        if self.around:
            lists = {text: self._as_list(split_tags(text, self.separator)) for text in set(texts)}
            texts = np.array(list(map(lists.get, texts)))
        return {PREDICTED: pa.array(texts, pa.string()), CONFIDENCE: _shown(confidence)}

    def counts(self, estimates: np.ndarray) -> np.ndarray:
        return self.values(estimates).sum(axis=0)

    def tags_in(self, cell: str) -> list[Any]:
        return np.flatnonzero(numbers_in(cell) or []).tolist() if self.around else split_tags(cell, self.separator)

    def _as_list(self, tags: list[str]) -> str:
        return self.around[0] + "".join(f"{str(at) in tags:d}{text}" for at, text in enumerate(self.around[1:]))


class NumberAnswers(Record):
    """A score is a number on a `NumberScale`, whose missing bounds are None, and stays within `reach`.

    On that scale, `radius` is half of the 90% interval, and `blind` is that for a row of which nothing is known.
    """

    task: Literal["numbers"] = "numbers"
    shift: NonNegativeFloat | None
    center: float
    spread: PositiveFloat
    lowest: NonNegativeFloat | None
    highest: PositiveFloat | None
    reach: tuple[float, float]
    radius: NonNegativeFloat
    blind: NonNegativeFloat

    @classmethod
    def fit(cls, radius: float, labels: np.ndarray, targets: np.ndarray, scale: NumberScale) -> Self:
        """All three are on the scale."""
        lowest, highest = (bound if np.isfinite(bound) else None for bound in scale.bounds)
        margin = np.ptp(labels) / 2
        return cls(
            **{name: getattr(scale, name) for name in ("shift", "center", "spread")},
            lowest=lowest,
            highest=highest,
            reach=(min(targets.min(), labels.min() - margin), max(targets.max(), labels.max() + margin)),
            radius=radius,
            blind=conformal_radius(labels),
        )

    @property
    def n_outputs(self) -> int:
        return 1

    @cached_property
    def labels(self) -> Numbers:
        return Numbers()

    def estimates(self, scores: np.ndarray, trust: np.ndarray) -> np.ndarray:
        bounds = -np.inf if self.lowest is None else self.lowest, np.inf if self.highest is None else self.highest
        scale, scores = NumberScale(self.shift, self.center, self.spread, bounds), scores.clip(*self.reach)
        return np.hstack([scale.inverse(scores), intervals_around(scores, scale, self.radius, self.blind, trust)])

    def values(self, estimates: np.ndarray) -> np.ndarray:
        return estimates[:, 0]

    def columns(self, estimates: np.ndarray) -> Columns:
        return dict(zip((PREDICTED, LOW, HIGH), map(pa.array, shown_intervals(*estimates.T)), strict=True))

    def counts(self, estimates: np.ndarray) -> np.ndarray:
        return np.zeros(0, int)


Answers = Annotated[ClassAnswers | TagAnswers | NumberAnswers, Field(discriminator="task")]


def _sharpened(scores: np.ndarray, sharpness: float, floor: float) -> np.ndarray:
    odds = scores.clip(floor, 2) ** sharpness + 1e-300
    return odds / odds.sum(axis=1, keepdims=True)


def _log_odds(scores: np.ndarray, sharpness: float, floor: float, offset: float) -> np.ndarray:
    return sharpness * logit(scores.clip(floor, 1 - floor)) + offset


def _best(loss: Callable[[np.ndarray], float], bounds: tuple[tuple[float, float], ...]) -> np.ndarray:
    return minimize(loss, np.mean(bounds, axis=1), method="Powell", bounds=bounds, options={"xtol": 0.01}).x


def _shown(confidence: np.ndarray) -> pa.Array:
    # Only a given label is certain.
    return pa.array(np.minimum(confidence.round(4), 0.9999))
