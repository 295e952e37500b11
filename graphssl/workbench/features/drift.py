"""Whether the rows of a new file are like those of the files that it learns from."""

import numpy as np
import pandas as pd
from scipy import sparse

from graphssl.data.samples import Samples
from graphssl.graph import Graph
from graphssl.models.coverage import Coverage
from graphssl.tasks import UNLABELED


def is_unlike_the_others(features: np.ndarray, predicted: np.ndarray, n_new: int, seed: int) -> bool:
    """The coverage test of the first `n_new` rows, with all other rows as labels of their `predicted` classes.

    A classifier's own test has only the given labels to go by, and misses a small new file among the unlabelled rows
    of a large old one. The old rows are weighted to the new rows' class shares, which may differ harmlessly.
    """
    old, classes = pd.factorize(predicted[n_new:])
    counts = pd.Series(predicted[:n_new]).value_counts().reindex(classes, fill_value=0).to_numpy() + 1
    samples = Samples(features, np.r_[np.full(n_new, UNLABELED), old], len(classes), seed)
    # The test reads the graph only where there are no features.
    no_edges = Graph.from_any(sparse.csr_array((len(features), len(features))))
    return Coverage(samples, lambda: no_edges).is_partial(counts / counts.sum())
