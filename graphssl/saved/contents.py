"""All that a saved model holds, and what it makes of a row's features."""

from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from graphssl._utils.arrays import Features
from graphssl.models.familiarity import Familiarity
from graphssl.saved.answers import Answers
from graphssl.saved.archive import Name, Record, require
from graphssl.saved.columns import Column
from graphssl.saved.drift import Profile
from graphssl.saved.space import Space
from graphssl.saved.student import Centers, Student


class Origin(Record):
    """What the model was made from, and how well it follows the full model.

    Attributes:
        graphssl: The version that wrote it.
        target: The name of the labels.
        n_rows: The number of rows of the fit.
        n_labels: The number of those that had a label.
        n_tested: The number of rows that the student predicted without having been taught them.
        difference: Its error on those against the full model's labels, as the task measures errors.
    """

    graphssl: Name
    target: Name
    n_rows: PositiveInt
    n_labels: NonNegativeInt
    n_tested: PositiveInt
    difference: float


class Inputs(Record):
    """What the model was fitted to: a table of which these `columns` were used, or without any a matrix.

    Attributes:
        n_columns: The number of columns that it had, used or not.
        has_names: Whether they had names of their own.
        decimal: The decimal mark of its file, if that showed one.
        columns: The used columns, in the order of their features. Text and pictures come last.
    """

    n_columns: PositiveInt
    has_names: bool
    decimal: Literal[".", ","] | None
    columns: list[Column]


class Judged(NamedTuple):
    """For some rows, the `Answers`' estimates, whether each is unfamiliar, and the signals of the `Profile`."""

    estimates: np.ndarray
    is_unfamiliar: np.ndarray
    signals: np.ndarray


class Contents(Record):
    """The root of the file. 99% of the fit's rows lay within the `gap` of one of the `landmarks`."""

    origin: Origin
    inputs: Inputs
    space: Space
    student: Student
    answers: Answers
    landmarks: Centers
    gap: PositiveFloat
    profile: Profile

    def judge(self, features: Features, is_empty: np.ndarray) -> Judged:
        scaled, points, signals = self.space.place(features)
        distances = self.landmarks.nearest(scaled)
        # A few tested rows cannot justify certainty (Laplace's rule of succession).
        trust = Familiarity(self.gap)(distances) * ~is_empty * (1 - 1 / (self.origin.n_tested + 2))
        estimates = self.answers.estimates(self.student(points), trust)
        return Judged(estimates, is_empty | (distances > self.gap), signals)

    @property
    def row_size(self) -> int:
        """About how many values the work on one row holds."""
        return self.space.width + len(self.student.relevance) + len(self.profile.cuts) // 4 + self.answers.n_outputs

    @model_validator(mode="after")
    def _check(self) -> Self:
        space, inputs = self.space, self.inputs
        if inputs.columns:
            require(sum(column.width for column in inputs.columns) == space.width and space.used is None)
            require(max(each.position for each in inputs.columns) < inputs.n_columns)
        else:
            require(inputs.n_columns == space.width if space.used is None else inputs.n_columns > space.used.max())
        require(len(self.landmarks.means.steps) == space.width)
        require(self.student.n_coordinates == sum(part.n_coordinates for part in space.parts))
        require(len(self.student.intercepts) == self.answers.n_outputs)
        require((self.profile.signals < len(space.signal_features())).all())
        return self
