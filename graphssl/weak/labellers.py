"""How often each of several people labels a row rightly."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax, logsumexp, softmax

from graphssl.models.error import LEVEL

_ACCURACIES = np.linspace(0.0025, 0.9975, 200)
# A beta prior whose mean is 0.86, and which a dozen labels outweigh.
_LOG_PRIOR = 2 * np.log(_ACCURACIES) - 0.5 * np.log1p(-_ACCURACIES)
# The model's probabilities were calibrated on labels that hold mistakes, so the truth is often surer than they say.
_SHARPNESSES = np.exp(np.linspace(-0.4, 1.2, 9))
_LOG_PRIOR_OF_SHARPNESS = -((np.log(_SHARPNESSES) - 0.2) ** 2) / (2 * 0.4**2)
_ROUNDS = 20
_TAILS = (1 - LEVEL) / 2, (1 + LEVEL) / 2


class Reliability(NamedTuple):
    """Each labeller's accuracy with its 90% interval, and for each label the probability that it is right."""

    accuracy: np.ndarray
    low: np.ndarray
    high: np.ndarray
    chances: np.ndarray


def reliability(rows: np.ndarray, labellers: np.ndarray, labels: np.ndarray, log_chances: np.ndarray) -> Reliability:
    """Fit the model in which labeller j gives the true class with the probability a_j, and else any other.

    This is Dawid and Skene's model (1979) with one parameter a person. A row's class has the prior softmax(β l), so a
    labeller is judged also where nobody else labelled the same row. For each β of a grid the accuracies are found by
    expectation maximisation. Each one's posterior, given the others, is then averaged over β.

    Args:
        rows: For each label, the number of its row.
        labellers: The number of who gave it.
        labels: Its class.
        log_chances: l, each row's log probabilities by a model that did not see its label, of shape (rows, classes).
    """
    n_others, counts, fits = max(log_chances.shape[1] - 1, 1), np.bincount(labellers), []
    for sharpness in _SHARPNESSES:
        prior, accuracy = log_softmax(sharpness * log_chances, axis=1), np.full(len(counts), 0.85)
        for _ in range(_ROUNDS):
            if_wrong = np.log((1 - accuracy) / n_others)[labellers]
            lead, joint = np.log(accuracy)[labellers] - if_wrong, prior.copy()
            np.add.at(joint, (rows, labels), lead)
            total = logsumexp(joint, axis=1)
            chances = np.exp(joint[rows, labels] - total[rows])
            accuracy = (np.bincount(labellers, chances) + 3) / (counts + 3.5)
        by_others = (chances / (chances + (1 - chances) * np.exp(lead)))[:, None]
        logs = np.array([_log_likelihood(by_others[labellers == each], n_others) for each in range(len(counts))])
        at_fit = np.log(np.exp(lead) * by_others[:, 0] + 1 - by_others[:, 0]).sum()
        evidence = total.sum() - at_fit + logsumexp(logs + _LOG_PRIOR, axis=1).sum()
        fits.append((evidence, softmax(logs + _LOG_PRIOR, axis=1), chances))
    evidences, posteriors, found = map(np.array, zip(*fits, strict=True))
    weights = softmax(evidences + _LOG_PRIOR_OF_SHARPNESS)
    posterior = np.tensordot(weights, posteriors, 1)
    low, high = (_ACCURACIES[np.argmax(posterior.cumsum(axis=1) >= tail, axis=1)] for tail in _TAILS)
    return Reliability(posterior @ _ACCURACIES, low, high, weights @ found)


def _log_likelihood(chances: np.ndarray, n_others: int) -> np.ndarray:
    """Of one person's labels at each accuracy, from the probability that all else gives each."""
    return np.log(chances * _ACCURACIES + (1 - chances) * (1 - _ACCURACIES) / n_others).sum(axis=0)
