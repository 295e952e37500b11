"""How much each column helps to predict the class."""

from functools import lru_cache

import joblib
import numpy as np
from scipy import sparse

from graphssl._utils.arrays import Features
from graphssl._utils.caches import Once
from graphssl.data.samples import Samples
from graphssl.plugin.label_budget import at_most_labeled
from graphssl.plugin.trees import BaggedTrees, tree_targets

_TREES = 40


def column_relevance(samples: Samples) -> np.ndarray:
    """Return each column's relevance to the class, from 0 to 1.

    Relevance is the column's impurity-based importance in extremely randomised trees, divided by the largest
    importance. The trees learn from at most 2,000 labelled rows. With too few labels for any split, every column
    gets 1.

    Args:
        samples: The features and their labels.

    Examples:
        >>> import graphssl
        >>> from graphssl.plugin.toolkit import column_relevance
        >>> X = [[row, 7] for row in range(20)]  # The second column is constant.
        >>> column_relevance(graphssl.Samples.from_data(X, ["a"] * 10 + ["b"] * 10)).tolist()
        [1.0, 0.0]
    """
    rows = at_most_labeled(samples)
    training = samples.features[rows], tree_targets(samples, rows), samples.seed
    return _kept(joblib.hash(training))(lambda: _relevance(*training)).copy()


# Several methods need the relevance for the same labels in each fold, often at the same time.
@lru_cache(maxsize=8)
def _kept(digest: str) -> Once:
    return Once()


def _relevance(points: Features, codes: np.ndarray, seed: int) -> np.ndarray:
    used = np.union1d(points.indices, [0]) if sparse.issparse(points) else np.arange(points.shape[1])
    found = np.zeros(points.shape[1])
    trees = BaggedTrees.grow("random", _TREES, points[:, used], codes, seed, max_features=0.5, min_samples_leaf=2)
    # Rounding can make an importance negative.
    found[used] = np.maximum(trees.importances(), 0)
    # With a handful of labels no tree splits, and all columns stay alike.
    return found / found.max() if found.any() else np.ones(len(found))
