"""Estimating the error rate on the rows that were unlabelled."""

from dataclasses import dataclass

import numpy as np

from graphssl._utils.intervals import wilson_interval
from graphssl.models.class_model import ClassModel

LEVEL = 0.9

# Held-out labels are predicted from each other, so their errors have this much more variance than independent ones.
DEPENDENCE = 1.5
# The same factor for the estimated error, which rests on every label's confidence and not only on the mistakes.
_VARIANCE = 1.15
# A pseudocount that is added to both the observed and the expected mistakes, to pull their ratio toward one.
_PRIOR_MISTAKES = 8
# Only observed mistakes rule out an error of zero. With this many, the interval's lower end starts from half the rate.
_FEW_MISTAKES = 1.2
# The standard deviation of the estimate's bias for each unit of `Selection.unlikeness`, as an angle: 2 arcsin √rate.
BIAS = 0.65
# The highest error rate assumed for uncovered rows. It is worse than chance, since their classes may have no label.
_WORST_UNCOVERED = 0.95


@dataclass(frozen=True)
class ErrorEstimate:
    """The error that the probabilities imply on the unlabelled rows, corrected by the results on held-out labels.

    rate = mean(1 − confidence) × (observed mistakes + 8) / (expected mistakes + 8). The first factor is measured on the
    unlabelled rows, so the labelled ones may be harder or have other class proportions. If they are both unlike the
    others and easier, the rate moves toward that of a random guess, by the product of `Selection`'s two figures.
    Rows of classes that have no label are added. By Good and Turing, their share is about that of the labels that are
    alone in their class. A little less is added, since the confidence already doubts some of those rows.

    Labels that are unlike the other rows leave a bias that more such labels do not shrink. So the interval is Wilson's
    for n trials, where 1/n = 1.15 / held-out labels + 1 / unlabelled rows + (0.65 × unlikeness)².

    Attributes:
        rate: The estimated error rate, or NaN if no label can be held out or no row is unlabelled.
        interval: A 90% interval. Uncovered rows raise its upper end.
        guess_rate: The expected error of always guessing the commonest class.
        beats_guess: Whether the model is clearly better than that guess, on rows like the unlabelled ones.
        uncovered: The share of the unlabelled rows that are unlike any labelled ones (see `Coverage`).
    """

    rate: float
    interval: tuple[float, float]
    guess_rate: float
    beats_guess: bool
    uncovered: float

    @classmethod
    def of(cls, model: ClassModel) -> "ErrorEstimate":
        rows, unlabeled, shares = model.scored_rows, model.samples.unlabeled, model.shares.fitted
        n_hidden, uncovered = len(rows.truth), model.uncovered_share
        commonest = model.shares.stated.argmax()
        guess_rate = float(1 - model.shares.stated[commonest])
        if not n_hidden or not len(unlabeled):
            return cls(float("nan"), (0.0, 1.0), guess_rate, False, uncovered)

        hidden = model.calibration(rows.hidden)
        seen, expected = np.count_nonzero(hidden.argmax(axis=1) != rows.truth), np.sum(1 - hidden.max(axis=1))
        implied = 1 - model.probabilities.max(axis=1)[unlabeled].mean()
        tested = min(1, implied * (seen + _PRIOR_MISTAKES) / (expected + _PRIOR_MISTAKES))
        unlikeness, by_chance = model.selection.unlikeness(), 1 - 1 / len(shares)
        rate = tested + unlikeness * model.selection.ease * max(0, by_chance - tested)
        n_alone = np.count_nonzero(rows.class_counts == 1)
        unseen = n_alone / (rows.class_counts.sum() + n_alone)
        rate = float(rate + unseen * (1 - rate))
        # Labels on the hardest rows can leave far fewer mistakes than they suggest.
        least = (tested * seen / (seen + _FEW_MISTAKES) + unseen * (1 - tested)) * (1 - unlikeness)
        # Kish's effective sample size, which is smaller than the number of labels if a large class has few of them.
        by_class = np.sum(shares**2 / np.maximum(np.bincount(rows.truth, minlength=len(shares)), 0.5))
        variance = _VARIANCE * max(by_class, 1 / n_hidden) + (BIAS * unlikeness) ** 2

        def interval(n_trials: float) -> tuple[float, float]:
            low = wilson_interval(least, n_trials, LEVEL)[0]
            high = wilson_interval(rate, n_trials, LEVEL)[1]
            return float(low), float(high + max(0, max(_WORST_UNCOVERED, by_chance) - high) * uncovered)

        beats_guess = interval(1 / variance)[1] < guess_rate - model.shares.deviation[commonest]
        # The error on a small set of unlabelled rows has sampling noise of its own, which widens the interval.
        return cls(rate, interval(1 / (variance + 1 / len(unlabeled))), guess_rate, bool(beats_guess), uncovered)
