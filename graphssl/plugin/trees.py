"""Bagged decision trees. On tiny trees, scikit-learn's forests spend several times longer on set-up than on fitting."""

import pickle
import zlib
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import sklearn
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier, ExtraTreeRegressor

from graphssl._utils.arrays import Features, in_memory
from graphssl._utils.chunks import map_threads, row_chunks
from graphssl.data.samples import Samples
from graphssl.linalg.maps import ColumnWeights
from graphssl.linalg.norms import positive_median

SPLITS = ("best", "random")

_CLASSIFIERS = {"best": DecisionTreeClassifier, "random": ExtraTreeClassifier}
_REGRESSORS = {"best": DecisionTreeRegressor, "random": ExtraTreeRegressor}
_FEW_LABEL_CELLS = 400
_CHUNK_CELLS = 1 << 20
_CHUNK_ROWS = 1 << 14


@dataclass(frozen=True)
class BaggedTrees:
    """Trees grown on bootstrap samples (Breiman, "Bagging predictors", 1996).

    Attributes:
        trees: The fitted trees, in scikit-learn's low-level form.
        scaler: The map that is applied to rows before the trees see them.
        out_of_bag: Each training row's mean vote from the trees that were grown without it, of shape (rows, classes).
    """

    trees: list[Any]
    scaler: ColumnWeights
    out_of_bag: np.ndarray

    @classmethod
    def grow(
        cls,
        splits: str,
        n_trees: int,
        points: Features,
        codes: np.ndarray,
        seed: int,
        weights: np.ndarray | float = 1.0,
        **settings: Any,
    ) -> "BaggedTrees":
        """Grow trees whose `splits` are "best" or "random", with scikit-learn's `settings`.

        The votes have one column for each class that occurs in `codes`. For a regression tree, `codes` has a column
        of numbers for each output, and so have the votes.
        """
        points = in_memory(points)
        scaler = _scaler(points)
        points, rng, n_rows = _as_float32(scaler(points)), np.random.RandomState(seed % 2**32), len(codes)
        columns = points.tocsc() if sparse.issparse(points) else points
        if codes.ndim == 1:
            classes, codes = np.unique(codes, return_inverse=True)
            # Least squares on one-hot labels makes the same splits as Gini's index, and takes half as long to set up.
            # With two rows a class or fewer, a classifier would also warn that the labels may be amounts.
            if n_rows * len(classes) <= _FEW_LABEL_CELLS or n_rows <= 2 * len(classes):
                codes = np.eye(len(classes))[codes]
        n_outputs, kinds = (codes.shape[1], _REGRESSORS) if codes.ndim > 1 else (codes.max() + 1, _CLASSIFIERS)
        make_tree = partial(kinds[splits], **settings)
        trees, votes, n_votes = [], np.zeros((n_rows, n_outputs)), np.zeros((n_rows, 1))
        with sklearn.config_context(skip_parameter_validation=True, assume_finite=True):
            for _ in range(n_trees):
                draws = np.bincount(rng.randint(n_rows, size=n_rows), minlength=n_rows)
                tree = make_tree(random_state=rng).fit(columns, codes, draws * weights, check_input=False).tree_
                is_unseen = draws[:, None] == 0
                votes += is_unseen * tree.predict(points).reshape(votes.shape)
                n_votes += is_unseen
                trees.append(tree)
        return cls(trees, scaler, votes / np.maximum(n_votes, 1))

    def __getstate__(self) -> bytes:
        # Small trees are mostly padding and repeated numbers, which compress well.
        return zlib.compress(pickle.dumps(vars(self)))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(zlib.decompress(state)))

    def points(self, rows: Features) -> Features:
        """The rows as the trees take them."""
        return _as_float32(self.scaler(in_memory(rows)))

    def votes(self, features: Features) -> np.ndarray:
        """Each row's mean vote for each class."""

        def of_chunk(rows: slice) -> np.ndarray:
            points = self.points(features[rows])
            total = np.asarray(sum(tree.predict(points) for tree in self.trees))
            return total.reshape(len(total), -1) / len(self.trees)

        least_size = _CHUNK_CELLS // _CHUNK_ROWS
        row_size = least_size if sparse.issparse(features) else max(least_size, features.shape[1])
        return np.vstack(map_threads(of_chunk, row_chunks(features.shape[0], row_size, _CHUNK_CELLS)))

    def importances(self) -> np.ndarray:
        """The impurity that the splits on each column remove."""
        return np.sum([tree.compute_feature_importances() for tree in self.trees], axis=0)


def tree_targets(samples: Samples, rows: np.ndarray) -> np.ndarray:
    """The labels of these rows, as `BaggedTrees.grow` takes them."""
    return samples.codes[rows] if samples.task == "classes" else samples.centered_labels(rows)


def _scaler(points: Features) -> ColumnWeights:
    """Centre and scale each column, because trees work in float32 and cannot separate values closer than 1e-7."""
    if sparse.issparse(points):
        return ColumnWeights(np.full(points.shape[1], 1 / positive_median(np.abs(points.data))))
    sample = points[:: 1 + len(points) // 64]
    center = np.median(sample, axis=0)
    spreads = np.quantile(np.abs(sample - center), 0.9, axis=0, method="lower")
    return ColumnWeights(1 / np.where(spreads > 0, spreads, positive_median(spreads)), center)


def _as_float32(rows: Features) -> Features:
    if sparse.issparse(rows):
        parts = _as_float32(rows.data), rows.indices.astype(np.int32), rows.indptr.astype(np.int32)
        return sparse.csr_array(parts, shape=rows.shape)
    return np.clip(rows, -1e30, 1e30).astype(np.float32, copy=False)
