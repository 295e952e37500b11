"""Calibration: turning scores into probabilities that fit the held-out labels and the class shares."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from graphssl.data.samples import Samples
from graphssl.models.held_out import HeldOut

USUAL_SHARPNESS = 0.65
"""The inverse temperature β of a typical table, for scores that `ScoreScale` has standardised."""

# A class's offset is fitted to its rows in a sample, and with too few of them it costs accuracy.
_ROWS_A_CLASS, _FEWEST_SCORES, _MOST_SCORES = 100, 40_000, 2_000_000
_NEWTON_STEPS = 50
_MOST_DOUBT = 0.6


@dataclass(frozen=True)
class ScoredRows:
    """Rows that were scored without their own label: first the held-out labelled rows, then some unlabelled ones.

    Attributes:
        scores: The scores, of shape (rows, classes).
        weights: The share of the whole data set that each row represents.
        truth: The class of each held-out row.
        class_counts: The number of labels of each class, held out or not.
        unevenness: u, where a Dirichlet prior on the class shares with the concentration α has the weight α^−u.
        backing: How many labels any other evidence is worth, against the `doubt`.
    """

    scores: np.ndarray
    weights: np.ndarray
    truth: np.ndarray
    class_counts: np.ndarray
    unevenness: float = 0
    backing: float = 0

    @classmethod
    def of(cls, held_out: HeldOut, scores: np.ndarray, samples: Samples, reached: np.ndarray) -> "ScoredRows":
        """Join the held-out rows with a sample of reached unlabelled rows. `scores` and `reached` cover all rows."""
        unlabeled = samples.unlabeled[reached[samples.unlabeled]]
        n_scores = np.clip(_ROWS_A_CLASS * samples.n_classes**2, _FEWEST_SCORES, _MOST_SCORES)
        count = min(len(unlabeled), int(n_scores) // samples.n_classes)
        drawn = np.random.default_rng(samples.seed).choice(unlabeled, count, replace=False)
        # If no label can be held out and no row is unlabelled, fall back on the labelled rows.
        drawn = drawn if count or len(held_out.rows) else samples.labeled
        sizes = np.array([len(held_out.rows), len(drawn)])
        weights = np.repeat([len(samples.labeled), max(len(unlabeled), 1)] / np.maximum(sizes, 1), sizes)
        stacked = np.vstack([held_out.scores, scores[drawn]], dtype=float)
        return cls(stacked, weights / weights.sum(), held_out.truth, samples.class_counts)

    @property
    def hidden(self) -> np.ndarray:
        """The scores of the hidden rows."""
        return self.scores[: len(self.truth)]

    @property
    def doubt(self) -> float:
        """The probability that the scores are uninformative, by Laplace's rule of succession.

        It keeps a few labels from justifying a high confidence.
        """
        return 1 / (len(self.truth) + 2 + self.backing)

    @property
    def known_shares(self) -> np.ndarray:
        """The share of all rows that are labelled as each class."""
        return self.weights[: len(self.truth)].sum() * self.class_counts / max(1, self.class_counts.sum())

    def oversampling(self, class_shares: np.ndarray) -> np.ndarray:
        """Each class's share of the held-out rows, divided by its share of all rows."""
        return np.bincount(self.truth, minlength=len(class_shares)) / max(1, len(self.truth)) / class_shares

    def offsets(self, sharpness: float, class_shares: np.ndarray) -> np.ndarray:
        """Find by Newton's method the offsets a for which softmax(β (scores + a)) averages to the class shares."""
        odds = softmax(sharpness * (self.scores - self.weights @ self.scores), axis=1) + 1e-300
        biases = np.log(class_shares)
        for _ in range(_NEWTON_STEPS):
            probabilities = odds * softmax(biases)
            probabilities /= probabilities.sum(axis=1, keepdims=True)
            means = self.weights @ probabilities
            if np.abs(means / class_shares - 1).max() < 1e-3:
                break
            slopes = np.diag(means + 1e-6 * class_shares) - (probabilities.T * self.weights) @ probabilities
            step = np.linalg.solve(slopes, class_shares - means)
            # Between clusters the derivative vanishes and a full Newton step would overshoot, so clip the step.
            biases += np.clip(step - np.median(step), -2, 2)
        return (biases - biases.mean()) / sharpness - self.weights @ self.scores


@dataclass(frozen=True)
class Calibration:
    """Temperature scaling with class offsets: p = (1 − doubt) · softmax(β (scores + a)) + doubt / classes.

    β is the maximum a posteriori estimate given the held-out labels (Guo and others, 2017). The class proportions of
    those labels may differ from the data's, so the likelihood is corrected for this prior shift (Saerens and others,
    2002).

    Attributes:
        sharpness: The inverse temperature β.
        offsets: The offsets a. If the model follows the class shares, they make the softmax average to those shares
            over all rows. Otherwise they are zero.
        doubts: The weight of the uniform distribution, for the rows that are predicted as each class. It is 1 /
            (held-out labels + 2), and more for a small class with few labels, which β may not fit.
    """

    sharpness: float
    offsets: np.ndarray
    doubts: np.ndarray

    @classmethod
    def fit(cls, rows: ScoredRows, class_shares: np.ndarray, follows_shares: bool) -> "Calibration":
        n_classes, oversampling = len(class_shares), rows.oversampling(class_shares)
        positions, doubts = np.arange(len(rows.truth)), np.full(n_classes, rows.doubt)

        def with_sharpness(log_sharpness: float) -> Calibration:
            sharpness = float(np.exp(log_sharpness))
            return cls(
                sharpness, rows.offsets(sharpness, class_shares) if follows_shares else np.zeros(n_classes), doubts
            )

        def loss(log_sharpness: float) -> float:
            calibration = with_sharpness(log_sharpness)
            if follows_shares:
                chances = calibration.among_labels(rows.hidden, oversampling)
                fit = np.log((1 - rows.doubt) * chances[positions, rows.truth] + rows.doubt / n_classes).sum()
            else:
                # Without offsets the probabilities of the other classes are biased, so fit only the top class's.
                probabilities = calibration(rows.hidden)
                confidence, is_right = probabilities.max(axis=1), probabilities.argmax(axis=1) == rows.truth
                fit = np.log(np.where(is_right, confidence, 1 - confidence)) @ (1 / oversampling[rows.truth])
            return -fit - log_prior_of_sharpness(np.exp(log_sharpness))

        best = with_sharpness(minimize_scalar(loss, bounds=(-4, 3), options={"xatol": 0.01}).x)
        rarity = (1 - n_classes * class_shares) * n_classes / (n_classes - 1)
        of_class = 2 * rarity / (np.bincount(rows.truth, minlength=n_classes) + 3)
        return replace(best, doubts=np.clip(of_class, rows.doubt, _MOST_DOUBT))

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        probabilities = softmax((scores + self.offsets) * self.sharpness, axis=1)
        return shrink_toward(probabilities, 1 / scores.shape[1], 1 - self.doubts[probabilities.argmax(axis=1)])

    def among_labels(self, scores: np.ndarray, oversampling: np.ndarray) -> np.ndarray:
        """The probabilities, before `doubts` are applied, in a sample that oversamples each class by these factors."""
        return softmax((scores + self.offsets) * self.sharpness + np.log(oversampling + 1e-300), axis=1)


def shrink_toward(probabilities: np.ndarray, fallback: np.ndarray | float, trust: np.ndarray) -> np.ndarray:
    """Shrink each row of probabilities toward the fallback, in place. `trust` is the weight that the row keeps."""
    probabilities -= fallback
    # Keep a tiny weight, so that a uniform fallback does not erase the order of the classes.
    probabilities *= np.maximum(trust, 1e-6)[:, None]
    probabilities += fallback
    return probabilities


def log_prior_of_sharpness(sharpness: np.ndarray | float) -> np.ndarray:
    """The log prior of β: Student's t with three degrees of freedom on log β. It takes many labels to move β far."""
    return -2 * np.log1p(2 * np.log(sharpness / USUAL_SHARPNESS) ** 2)
