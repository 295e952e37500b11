"""The blend of the candidates on the user's network."""

from functools import cached_property
from itertools import islice

import numpy as np

from graphssl._utils.arrays import Features
from graphssl.auto.model import BlendModel
from graphssl.graph import Graph
from graphssl.models.model import Model
from graphssl.models.shares import ClassShares

_REVIEWED_VIEWS = 2
# The sizes of the predicted classes tell as much about the class shares as this many random labels would.
_WORTH_OF_PREDICTIONS = 60


class NetworkBlend(BlendModel):
    """The same weighted sum as `BlendModel`. Nodes with equal features are not copies, and there are no new rows."""

    @cached_property
    def shares(self) -> ClassShares:
        """The usual estimate and the sizes of the predicted classes, each weighted by its precision.

        With few labels the usual estimate is near equal shares, and following it would cut up a large community.
        """
        estimate, rows = super().shares, self.scored_rows
        if self.knowledge.class_shares is not None:
            return estimate
        counted = np.bincount(rows.scores.argmax(axis=1), rows.weights, self.samples.n_classes)
        # A class that is never predicted must not look certain to be empty.
        counted = (counted + 0.1 / len(counted)) / 1.1
        weight = 1 / (1 + counted * (1 - counted) / _WORTH_OF_PREDICTIONS / (estimate.deviation**2 + 1e-12))
        mean = weight * counted + (1 - weight) * estimate.fitted
        return estimate._replace(stated=mean / mean.sum(), fitted=mean / mean.sum())

    @property
    def is_untested(self) -> np.ndarray:
        return self.is_uncovered | ~self.reached

    def spaces(self) -> list[tuple[Features, str]]:
        members = sorted(self.blend.members, key=lambda pair: -pair[1])
        points = (member.samples.features for member in {member.view: member for member, _ in members}.values())
        heaviest = islice((rows for rows in points if isinstance(rows, np.ndarray)), _REVIEWED_VIEWS)
        return [*Model.spaces(self), *((rows, "euclidean") for rows in heaviest)]

    def geometry(self) -> tuple[Graph, Features, str]:
        return Model.geometry(self)

    def _combine(self) -> None:
        self.samples = self.samples.with_features(None)
        self._heaviest, self.builder = self.reference, self.reference.builder
        # A class without a label is known by its name, which reaches every node.
        self.reached = self.graph.reached_from(self.samples.labeled) | (not self.samples.class_counts.all())
        self.scores = self.blend.scores(None)[0]
