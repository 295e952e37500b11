"""Scoring texts by how much they resemble the name of each tag."""

import numpy as np

from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.linalg.maps import LinearMap
from graphssl.linalg.pca import sample_rows
from graphssl.plugin.solver import Solution, Solver


class TagNames(Solver):
    """A row's score for a tag is (x − mean) · v, standardised over the rows, where v is the vector of the tag's name.

    It reads no label. The held-out labels decide how much it counts in the blend.
    """

    tasks = ("tags",)
    needs_features = True
    uses_graph = False

    def __init__(self, names: np.ndarray) -> None:
        self.names = names

    @property
    def name(self) -> str:
        return "likeness"

    def solve(self, graph: Graph, samples: Samples) -> Solution:
        rows = sample_rows(samples.features, samples.seed)
        spreads = (rows @ self.names.T).std(axis=0)
        score = LinearMap(rows.mean(axis=0), self.names.T / np.where(spreads > 1e-6, spreads, np.inf))
        scores = score(samples.features)
        return Solution(scores, score, left_out=scores[samples.labeled].copy, are_proportions=False)
