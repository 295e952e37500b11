"""One scale for the scores of every method."""

from dataclasses import dataclass

import numpy as np

from graphssl.data.samples import Samples
from graphssl.plugin.solver import Solution

_MEASURED_ROWS = 2000
# Differences below this fraction of the labelled rows' scores are numerical error, and must not be scaled up.
_PRECISION = 1e-4
_WILDEST_TAG_SCORE, _HIGHEST_TAG_SCORE = 5, 30


@dataclass(frozen=True)
class ScoreScale:
    """Standardises a solver's scores, so that each row sums to zero and a typical row has a standard deviation of one.

    A row whose standard deviation is r times the typical one gets asinh(r)/asinh(1). The compression is needed because
    a row next to a label can score many times higher than the others without being that much more certain.

    Attributes:
        are_proportions: Whether each row is first divided by its sum.
        offsets: The amount subtracted from each class's scores. Zeros keep the order of the classes in every row.
        spread: The standard deviation of a typical row's scores.
    """

    are_proportions: bool
    offsets: np.ndarray
    spread: float

    @staticmethod
    def rows(samples: Samples) -> np.ndarray:
        """Sample the rows on which the scale is measured.

        These are unlabelled rows. If most rows are labelled, the others may be atypical, so all rows are sampled.
        """
        rows = samples.unlabeled if len(samples.unlabeled) >= len(samples.labeled) else np.arange(samples.n_rows)
        return np.sort(np.random.default_rng(0).choice(rows, min(len(rows), _MEASURED_ROWS), replace=False))

    @classmethod
    def of(cls, solution: Solution, samples: Samples, *, centered: bool) -> "ScoreScale":
        """Measure the scale of a solution on typical rows. If `centered`, each class's mean score becomes zero.

        In cross-validation, pass the samples with all their labels, so that every fold measures the same rows.
        """
        rows, are_proportions = cls.rows(samples), bool(solution.are_proportions)
        rows = rows[solution.reached[rows]] if solution.reached[rows].any() else np.flatnonzero(solution.reached)
        scores, at_labels = solution.scores[rows], solution.scores[samples.labeled]
        if are_proportions:
            scores, at_labels = as_proportions(scores), as_proportions(at_labels)
        sizes = scores.std(axis=1, dtype=float)
        # Among a handful of rows none is an outlier, and leaving one out would tilt the mean against its class.
        kept = 0.99 if len(sizes) >= 10 else 1
        usual = scores[sizes <= np.quantile(sizes, kept, method="lower")].astype(float)
        offsets = usual.mean(axis=0) * centered
        spread = float(np.sqrt((usual - offsets).var(axis=1).mean())) or 1.0
        return cls(
            are_proportions,
            offsets,
            max(spread, _PRECISION * float(at_labels.std(axis=1).sum()) / max(len(at_labels), 1)),
        )

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        standard = (as_proportions(scores) if self.are_proportions else scores) - self.offsets.astype(scores.dtype)
        standard -= standard.mean(axis=1, keepdims=True)
        sizes = np.sqrt(np.einsum("ij,ij->i", standard, standard, dtype=float) / standard.shape[1])
        sizes[sizes == 0] = self.spread
        standard *= (np.arcsinh(sizes / self.spread) / np.arcsinh(1) / sizes)[:, None]
        return standard


@dataclass(frozen=True)
class TagScale:
    """Standardises a solver's scores of tags, by the geometric mean of a tag's own spread and all tags' mean spread.

    Regularisation shrinks the scores of a rare tag the most. Its own spread alone would also blow up mere noise.
    """

    spreads: np.ndarray

    @classmethod
    def of(cls, solution: Solution, samples: Samples) -> "TagScale":
        """Measure the scale on the same rows as `ScoreScale` does."""
        rows = ScoreScale.rows(samples)
        rows = rows[solution.reached[rows]] if solution.reached[rows].any() else samples.labeled
        scores = solution.scores[rows]
        # A wild cell must not decide the spread of a linear model's scores.
        limit = _WILDEST_TAG_SCORE * (np.quantile(np.abs(scores).max(axis=1), 0.9) or 1)
        own = np.clip(scores, -limit, limit).std(axis=0, dtype=float)
        typical = max(float(own.mean()), _PRECISION)
        return cls(np.sqrt(typical * np.maximum(own, 0.1 * typical)))

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return np.clip(scores / self.spreads, -_HIGHEST_TAG_SCORE, _HIGHEST_TAG_SCORE)


def standardize(scores: np.ndarray) -> np.ndarray:
    """Centre each row of scores on zero, and scale the whole array to a mean square of one.

    The scale comes from the given rows, so standardise in one call all the rows that you want to compare.

    Args:
        scores: An array of shape (rows, classes).

    Examples:
        >>> import numpy as np
        >>> from graphssl.plugin.toolkit import standardize
        >>> standardize(np.array([[30.0, 10.0], [0.0, 20.0]])).tolist()
        [[1.0, -1.0], [-1.0, 1.0]]
    """
    centered = scores - scores.mean(axis=1, keepdims=True)
    return centered / (np.sqrt(np.mean(centered**2)) or 1)


def as_proportions(scores: np.ndarray) -> np.ndarray:
    """Each row divided by its sum. A row of zeros stays so."""
    totals = np.abs(scores).sum(axis=1, keepdims=True)
    return scores / np.where(totals > 0, totals, 1)
