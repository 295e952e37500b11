"""What every fitted model has, whatever its task."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from graphssl._utils.arrays import Features
from graphssl._utils.caches import DropsCaches
from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.graph.network import Network
from graphssl.models.coverage import coordinates
from graphssl.models.space import GraphSpace
from graphssl.plugin.builder import Builder


@dataclass(frozen=True)
class Knowledge:
    """What the user's input tells, besides the features and the labels.

    Attributes:
        class_shares: The given share of each class, with NaN where none is given, or None.
        is_empty: Whether each row had no values in the table, so that all its features are imputed, or None.
        network: The user's network, in the order of the rows, or None.
    """

    class_shares: np.ndarray | None = None
    is_empty: np.ndarray | None = None
    network: Network | None = None


class Model(DropsCaches, ABC):
    """A score for each row and output. Whatever is not always needed is computed on first use.

    Attributes:
        scores: The standardised scores of every row, reached or not.
        reference: The space by which a row is judged to be far from the data.
        reached: Whether a label reaches each row through the graph.
        is_uncovered: Whether each row is unlabelled and unlike the labelled rows (see `Coverage`).
    """

    samples: Samples
    knowledge: Knowledge
    builder: Builder
    reference: GraphSpace
    scores: np.ndarray
    reached: np.ndarray
    is_uncovered: np.ndarray

    @property
    def graph(self) -> Graph:
        return self.reference.graph

    @abstractmethod
    def score_new(self, features: Features) -> tuple[np.ndarray, np.ndarray]:
        """The scores of new rows, and their distances from the nearest fitted row in the `reference` space."""

    def spaces(self) -> list[tuple[Features, str]]:
        """The rows in the spaces where the model compares them, each with its metric."""
        # A sample of the rows of a sparse matrix of distances would hold few of their neighbours.
        if self.knowledge.network is not None or self.reference.metric == "precomputed":
            return [(coordinates(self.graph, self.samples.seed), "euclidean")]
        return [(self.reference.rows.features, self.reference.metric)]

    def teaching_spaces(self) -> list[tuple[Features, str]]:
        """The spaces in which a row's label teaches the rows near it."""
        return self.spaces()

    @abstractmethod
    def influence(self, rows: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """How much each label raises the scores of these unlabelled rows, of shape (rows, labels).

        `outputs` says for each row and output whether that score is meant, as the row's own class is.
        """

    def geometry(self) -> tuple[Graph, Features, str]:
        """The graph, rows and metric by which a row is judged to be unlike the labels."""
        return self.graph, *self.spaces()[0]

    @cached_property
    def trust(self) -> np.ndarray:
        """How far each row's scores count, from 0 for a row that is far from the data to 1."""
        return self.reference.trust_of_fitted(self.knowledge.is_empty)

    @property
    def uncovered_share(self) -> float:
        """The share of the unlabelled rows that are unlike the labelled ones."""
        return float(self.is_uncovered.sum() / max(len(self.samples.unlabeled), 1))
