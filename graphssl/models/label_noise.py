"""How probably each given label is wrong, from the scores that its row gets when the label is held out."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from graphssl._utils.chunks import row_chunks
from graphssl.models.held_out import HeldOut

_RATES = np.linspace(0, 0.63, 26) ** 2
# The prior probability that no label is wrong. Otherwise the rate is half a Student's t with four degrees of freedom.
_FLAWLESS, _RATE_SCALE = 0.25, 0.05
# The median of β's log-normal prior, and the standard deviation of each class's bias.
_SHARPNESS, _BIAS = 1.2, 1.5
# A model's own mistakes seldom go to a low-ranked class or to a row with large scores, whereas wrong labels do. Without
# these two terms a low β explains both kinds equally well.
_RANK_POWER, _SIZE_POWER = 1.2, 0.4
# A model that errs nearly as often as chance is blind to many rows, and that must not pass for wrong labels.
_BLINDNESS_POWER = 5
_FEW_LABELS = 200
_FITTED_ROWS = 5000
# A rate whose log posterior is this far below the best one's is not worth following further.
_HOPELESS = 15


@dataclass(frozen=True)
class LabelNoise:
    """A label is the row's true class with the probability 1 − ρ, and else any other class.

    The true class has the probability p = (1 − δ) softmax(β · scores + biases) + δ π. Here π is the class's share of
    the labels, and δ is about (held-out error / error of a guess)⁵. So a label has the likelihood
    (1 − ρ) p + ρ (1 − p) / (classes − 1). The second term's part of that is the probability that the label is wrong,
    which is averaged over the posterior of ρ. For each ρ, β and the biases take their most probable values. They are
    fitted to the labelled rows alone, so those need not be like the other rows.

    Attributes:
        held_out: The labels that were tested.
        chances: The probability that each of them is wrong. It is 0 for a label that no other reaches.
    """

    held_out: HeldOut
    chances: np.ndarray

    @classmethod
    def of(cls, held_out: HeldOut, offsets: np.ndarray) -> "LabelNoise":
        chances, rows = np.zeros(len(held_out.rows)), np.flatnonzero(held_out.reached)
        if not len(rows):
            return cls(held_out, chances)
        scores, labels, n_classes = held_out.scores[rows] + offsets, held_out.truth[rows], len(offsets)
        scores, blind = _sharpened(scores), _blind_chances(scores.argmax(axis=1), labels, n_classes)
        drawn = np.random.default_rng(0).permutation(len(rows))[:_FITTED_ROWS]
        fits = _fit_each_rate(_Tested(scores[drawn], labels[drawn], blind))
        for chunk in row_chunks(*scores.shape):
            tested = _Tested(scores[chunk], labels[chunk], blind)
            chances[rows[chunk]] = sum(weight * tested.chances(parameters, rate) for rate, parameters, weight in fits)
        return cls(held_out, chances)


class _Tested:
    """Some labels with their held-out scores. The model's `parameters` are log β and the biases."""

    def __init__(self, scores: np.ndarray, labels: np.ndarray, blind: np.ndarray) -> None:
        self._scores, self._given = scores, (np.arange(len(labels)), labels)
        self._blindness, self._if_blind = blind.sum(), blind[labels]
        self.n_classes = scores.shape[1]
        self._by_rank = -_RANK_POWER * np.log(np.maximum((-scores).argsort(axis=1).argsort(axis=1), 1))
        self.center = np.r_[np.log(_SHARPNESS), np.zeros(self.n_classes)]

    def chances(self, parameters: np.ndarray, rate: float) -> np.ndarray:
        if_right, if_wrong = self._likelihoods(self._softmax(parameters), rate)
        return if_wrong / (if_right + if_wrong)

    def loss(self, parameters: np.ndarray, rate: float) -> tuple[float, np.ndarray]:
        """The negative log posterior of the parameters, and its gradient."""
        residuals, spread = self._softmax(parameters), np.r_[1, np.full(self.n_classes, _BIAS)]
        likelihood, apart = np.add(*self._likelihoods(residuals, rate)), (parameters - self.center) / spread
        weights = (1 - rate - rate / (self.n_classes - 1)) * (1 - self._blindness) * residuals[self._given] / likelihood
        residuals[self._given] -= 1
        residuals *= weights[:, None]
        slopes = np.r_[np.exp(parameters[0]) * np.vdot(residuals, self._scores), residuals.sum(axis=0)]
        return apart @ apart / 2 - np.log(likelihood).sum(), slopes + apart / spread

    def _softmax(self, parameters: np.ndarray) -> np.ndarray:
        return softmax(np.exp(parameters[0]) * self._scores + parameters[1:] + self._by_rank, axis=1)

    def _likelihoods(self, by_scores: np.ndarray, rate: float) -> tuple[np.ndarray, np.ndarray]:
        own = (1 - self._blindness) * by_scores[self._given] + self._if_blind
        return (1 - rate) * own + 1e-300, rate * (1 - own) / (self.n_classes - 1)


def _fit_each_rate(tested: _Tested) -> list[tuple[float, np.ndarray, float]]:
    """Each plausible rate, with its most probable parameters and its posterior probability."""
    prior = np.gradient(_RATES)[1:] * (1 + (_RATES[1:] / _RATE_SCALE) ** 2 / 4) ** -2.5
    log_prior = np.log(np.r_[_FLAWLESS, (1 - _FLAWLESS) * prior / prior.sum()])
    found, logs, bounds = [tested.center], [], [(-5, 5), *[(None, None)] * tested.n_classes]
    for rate, log_chance in zip(_RATES, log_prior, strict=True):
        best = minimize(tested.loss, found[-1], (rate,), jac=True, bounds=bounds, options={"ftol": 1e-6})
        found.append(best.x)
        logs.append(log_chance - best.fun)
        if logs[-1] < max(logs) - _HOPELESS:
            break
    return [fit for fit in zip(_RATES, found[1:], softmax(logs), strict=False) if fit[2] > 1e-4]


def _blind_chances(predicted: np.ndarray, labels: np.ndarray, n_classes: int) -> np.ndarray:
    """δ π: for each class, the probability that a row is of it and that the row's scores say nothing."""
    shares = np.bincount(labels, minlength=n_classes) / len(labels)
    chance_errors = np.array([1 - 1 / n_classes, max(1 - shares[predicted].mean(), 1e-9)])
    if_even, if_by_shares = np.minimum(np.mean(predicted != labels) / chance_errors, 0.99) ** _BLINDNESS_POWER
    # Many wrong labels also keep a model from beating a guess by the shares, so that counts only while labels are few.
    return max(if_even, if_by_shares / (1 + len(labels) / _FEW_LABELS)) * shares


def _sharpened(scores: np.ndarray) -> np.ndarray:
    sizes = scores.std(axis=1, keepdims=True)
    return (scores - scores.mean(axis=1, keepdims=True)) * (sizes / max(sizes.mean(), 1e-12)) ** _SIZE_POWER
