"""From a row's features to the point that the student sees."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator
from scipy import sparse

from graphssl._utils.arrays import Features
from graphssl.encoding.scaling import ColumnScaler, ColumnStatistics
from graphssl.linalg.norms import row_lengths
from graphssl.linalg.pca import principal_map
from graphssl.neighbors import unit_rows
from graphssl.saved.archive import Positions, Record, Rounded, Vector, require

_MOST_PLAIN, _COMPONENTS, _SIGNALS = 300, 256, 8
_MOST_COLUMNS = 16_384
# A part's rows have a typical length of one, so no ordinary cell comes near this.
_FARTHEST = 10

PartKind = Literal["plain", "sparse", "text", "image"]


class Placed(NamedTuple):
    """Some rows' `scaled` features, their `points`, and the `signals` that are watched for drift."""

    scaled: Features
    points: np.ndarray
    signals: np.ndarray


class Scaling(Record):
    """The fields of a `ColumnScaler`, with the positions of the columns that it `changes`."""

    changes: Positions
    center: Vector
    factor: Vector
    fence: Vector


class Projection(Record):
    """(x − center) · axes."""

    center: Vector
    axes: Rounded


class Part(Record):
    """Some neighbouring features: a table's plain columns, a wide sparse matrix, or a text's or picture's vector.

    They become (scaling(x) − center) · factor, and sparse rows get length one instead. A wide part is then projected,
    and the point of a text or a picture gets length one.
    """

    kind: PartKind
    scaling: Scaling | None
    center: Vector
    factor: PositiveFloat
    projection: Projection | None

    @classmethod
    def of(cls, rows: Features, kind: PartKind, seed: int) -> Self:
        scaling, center, factor = None, np.zeros(rows.shape[1]), 1.0
        if kind != "sparse":
            scaled = rows.astype(float)
            if kind == "plain":
                scaler = ColumnScaler.automatic(ColumnStatistics.of(rows))
                scaled, scaling = scaler(scaled), Scaling(**vars(scaler) | {"changes": np.flatnonzero(scaler.changes)})
            center = np.median(scaled, axis=0) if kind == "plain" else scaled.mean(axis=0)
            if (lengths := row_lengths(scaled - center)).any():
                longest = np.quantile(lengths[lengths > 0], 0.99)
                factor = 1 / longest / np.sqrt(np.mean(np.minimum(lengths / longest, 1) ** 2))
        part = cls(kind=kind, scaling=scaling, center=center, factor=factor, projection=None)
        if kind == "plain" and rows.shape[1] <= _MOST_PLAIN:
            return part
        principal = principal_map(part.scaled(rows), _COMPONENTS, seed)
        projection = Projection(center=principal.center, axes=Rounded.of(principal.axes))
        return part.model_copy(update={"projection": projection})

    @property
    def width(self) -> int:
        return len(self.center)

    @property
    def n_coordinates(self) -> int:
        return len(self.projection.axes.steps) if self.projection else self.width

    @property
    def n_signals(self) -> int:
        return self.width if self.kind == "plain" else min(_SIGNALS, self.n_coordinates, self.width - 1)

    def place(self, rows: Features) -> Placed:
        scaled = self.scaled(rows)
        points = scaled @ self.projection.axes.values - self._origin if self.projection else scaled
        signals = (scaled if self.kind == "plain" else points)[:, : self.n_signals]
        if self.kind == "text":
            # The texts of the fit made the axes of `Words`, and so reach farther along all but the first than new texts
            # do. Their direction among those axes is not biased in that way.
            signals = unit_rows(rows[:, 1 : 1 + self.n_signals]).astype(np.float32)
        return Placed(scaled, unit_rows(points) if self.kind in ("text", "image") else points, signals)

    def scaled(self, rows: Features) -> Features:
        if self.kind == "sparse":
            return unit_rows(sparse.csr_array(rows)).astype(np.float32)
        rows = rows.toarray() if sparse.issparse(rows) else rows
        scaled = (self._scaler(rows.astype(float, copy=False)) if self._scaler else rows) - self.center
        scaled *= self.factor
        return np.clip(scaled, -_FARTHEST, _FARTHEST, out=scaled).astype(np.float32)

    @cached_property
    def _origin(self) -> np.ndarray:
        assert self.projection
        return self.projection.center.astype(np.float32) @ self.projection.axes.values

    @cached_property
    def _scaler(self) -> ColumnScaler | None:
        if (own := self.scaling) is None:
            return None
        changes = np.isin(np.arange(self.width), own.changes)
        require(changes.sum() == len(own.center) == len(own.factor) == len(own.fence) and (own.fence > 0).all())
        return ColumnScaler(changes, own.center, own.factor, own.fence)

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(self.width and (self._scaler is not None) == (self.kind == "plain"))
        if self.projection:
            require(self.width == len(self.projection.center) == len(self.projection.axes.codes))
        return self


class Space(Record):
    """The parts, in the order of the features. Of a very wide sparse matrix, only the columns `used` are features."""

    used: Positions | None
    parts: list[Part] = Field(min_length=1)

    @classmethod
    def of(cls, rows: Features, blocks: Sequence[tuple[PartKind, int]], seed: int) -> Self:
        """`blocks` are the kinds and widths of the vectors that follow the plain features."""
        if sparse.issparse(rows) and rows.shape[1] > _MOST_PLAIN:
            used = np.sort(np.argsort(-rows.count_nonzero(axis=0), kind="stable")[:_MOST_COLUMNS])
            return cls(used=used, parts=[Part.of(rows[:, used], "sparse", seed)])
        rows = rows.toarray() if sparse.issparse(rows) else rows
        start = rows.shape[1] - sum(width for _, width in blocks)
        parts = [Part.of(rows[:, :start], "plain", seed)] if start else []
        for kind, width in blocks:
            parts.append(Part.of(rows[:, start : start + width], kind, seed))
            start += width
        return cls(used=None, parts=parts)

    @property
    def width(self) -> int:
        return sum(part.width for part in self.parts)

    @property
    def is_sparse(self) -> bool:
        return self.used is not None

    def place(self, features: Features) -> Placed:
        if len(self.parts) == 1:
            return self.parts[0].place(features[:, self.used] if self.is_sparse else features)
        pieces = np.split(features, self._starts[1:], axis=1)
        return Placed(*map(np.hstack, zip(*map(Part.place, self.parts, pieces), strict=True)))

    def signal_features(self) -> np.ndarray:
        """For each signal, a feature of the column that it comes from."""
        pairs = zip(self.parts, self._starts, strict=True)
        return np.concatenate([start + np.arange(part.n_signals) for part, start in pairs])

    @property
    def _starts(self) -> np.ndarray:
        return np.cumsum([0, *(part.width for part in self.parts[:-1])])

    @model_validator(mode="after")
    def _check(self) -> Self:
        require(all((part.kind == "sparse") == self.is_sparse for part in self.parts))
        if self.used is not None:
            require(len(self.parts) == 1 and self.parts[0].projection)
            require(len(self.used) == self.width and self.used[0] >= 0 and (np.diff(self.used) > 0).all())
        return self
