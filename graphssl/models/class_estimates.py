"""Each class's share, precision and recall without an audit, with intervals that allow for how labels were chosen."""

from typing import Any

import numpy as np
from scipy.special import expit, logit, ndtri

from graphssl._utils.intervals import wilson_interval
from graphssl.data.samples import Shares
from graphssl.models.class_model import ClassModel
from graphssl.models.error import BIAS, DEPENDENCE, LEVEL

_DRAWS = 2000
_TAILS = [(1 - LEVEL) / 2, (1 + LEVEL) / 2]
# The test's figures and those that the probabilities imply count alike at an unlikeness of this many standard errors.
_EVEN_TRUST = 0.5

Estimate = tuple[np.ndarray, np.ndarray, np.ndarray]
"""For each class a value, and the lower and upper end of its interval."""


def share_estimate(model: ClassModel) -> Estimate:
    """Each class's share of all rows. The interval spans the stated share and the posteriors in `ClassShares`."""
    samples, stated, (mean, deviation) = model.samples, model.shares.stated, model.shares.open_minded
    known = samples.class_counts / samples.n_rows
    # The more classes there are, the less of the bias falls on each.
    bias = BIAS * model.selection.unlikeness() / (samples.n_classes - 1) ** 0.25
    n_trials = 1 / (DEPENDENCE * deviation**2 / (mean * (1 - mean)) + bias**2 + 1e-12)
    ends = (
        wilson_interval(np.minimum(mean, stated), n_trials, LEVEL)[0],
        wilson_interval(np.maximum(mean, stated), n_trials, LEVEL)[1],
    )
    if model.shares.if_quota is not None:
        ends = _spanning(ends, _draw_shares(model.shares.if_quota))
    low, high = np.clip(ends, known, known + len(samples.unlabeled) / samples.n_rows)
    if model.knowledge.class_shares is not None:
        low, high = np.where(deviation == 0, stated, [low, high])
    return stated, np.minimum(low, stated), np.maximum(high, stated)


def precision_and_recall(model: ClassModel, counts: np.ndarray) -> tuple[Estimate, Estimate]:
    """The figures of the unlabelled rows, from the confusions of the held-out labels.

    Those hold if each class's labels are typical of it. The less typical they are, the more the figures move toward
    those that the unlabelled rows' probabilities imply, and the wider the intervals get. These span both.
    """
    precision, recall = _if_typical(model, counts)
    unlabeled, n_classes = model.samples.unlabeled, model.samples.n_classes
    if not len(unlabeled):
        return precision, recall
    predicted = model.codes[unlabeled]
    n_right = np.bincount(predicted, model.probabilities[unlabeled, predicted], n_classes)
    n_predicted = np.bincount(predicted, minlength=n_classes)
    n_true = model.probabilities.sum(axis=0) - model.samples.class_counts
    atypical = model.selection.unlikeness(model.shares.fitted)
    variance, uncovered = max(atypical, model.selection.unlikeness()) ** 2, model.is_uncovered[unlabeled].mean()

    def corrected(estimate: Estimate, n_rows: np.ndarray, n_tested: np.ndarray) -> Estimate:
        value, low, high = estimate
        n_rows = np.maximum(n_rows, 1)
        implied = np.minimum(n_right / n_rows, 1)
        weight = atypical**2 / (atypical**2 + _EVEN_TRUST**2 * DEPENDENCE / np.maximum(n_tested, 1))
        blended = value + weight * (implied - value)
        tested, center = _angle(np.nan_to_num(value)), _angle(np.nan_to_num(blended))
        gaps = np.stack([tested, _angle(implied)]) - center
        further = ndtri((1 + LEVEL) / 2) ** 2 * (variance + 1 / n_rows)
        below = np.sqrt((tested - _angle(low)) ** 2 + gaps.min(axis=0) ** 2 + further)
        above = np.sqrt((_angle(high) - tested) ** 2 + gaps.max(axis=0) ** 2 + further)
        return blended, _rate(center - below) * (1 - uncovered), _rate(center + above)

    return corrected(precision, n_predicted, counts.sum(axis=0)), corrected(recall, n_true, counts.sum(axis=1))


def _if_typical(model: ClassModel, counts: np.ndarray) -> tuple[Estimate, Estimate]:
    """Precision = π r / (π r + (1 − π) f), for a class's share π, its recall r and its false positive rate f.

    In f, each other class counts by its share of all rows, and not by its number of labels. The precision's interval
    comes from random draws of π, and of r and f from their posteriors under Jeffreys' prior.
    """
    share, deviation, tested = model.shares.stated, model.shares.open_minded.deviation, counts.sum(axis=1)
    rates = counts / np.maximum(tested, 1)[:, None]
    # others[k, c] is the weight of class k among the tested rows that are not of class c.
    others = np.where(tested > 0, share, 0)[:, None] * (1 - np.eye(len(counts)))
    others /= np.maximum(others.sum(axis=0), 1e-300)
    recall, false_rate = np.diag(rates), np.sum(others * rates, axis=0)
    # Kish's effective sample sizes.
    n_own = np.maximum(tested, 1) / DEPENDENCE
    n_others = 1 / np.maximum(np.sum(others**2 / n_own[:, None], axis=0), 1e-12)

    rng, shape = np.random.default_rng(0), (_DRAWS, len(counts))
    shares = expit(logit(share) + rng.standard_normal(shape) * deviation / (share * (1 - share)))
    recalls = rng.beta(n_own * recall + 0.5, n_own * (1 - recall) + 0.5, shape)
    false_rates = rng.beta(n_others * false_rate + 0.5, np.maximum(n_others * (1 - false_rate), 0) + 0.5, shape)

    def at(shares: np.ndarray) -> np.ndarray:
        return shares * recalls / (shares * recalls + (1 - shares) * false_rates)

    precisions = tuple(np.quantile(at(shares), _TAILS, axis=0))
    if model.shares.if_quota is not None:
        precisions = _spanning(precisions, at(_draw_shares(model.shares.if_quota)))
    predicted = share * recall + (1 - share) * false_rate
    precision = share * recall / np.where(predicted > 0, predicted, np.nan)

    def where(is_known: np.ndarray, value: np.ndarray, low: np.ndarray, high: np.ndarray) -> Estimate:
        return np.where(is_known, value, np.nan), np.where(is_known, low, 0), np.where(is_known, high, 1)

    return (
        where((tested > 0) & others.any(axis=0), precision, *precisions),
        where(tested > 0, recall, *wilson_interval(recall, n_own, LEVEL)),
    )


def _draw_shares(posterior: Shares) -> np.ndarray:
    """Draws from beta distributions, which unlike normal ones reach a very rare class when little is known."""
    mean, deviation = posterior
    n_labels = np.maximum(mean * (1 - mean) / (DEPENDENCE * deviation**2 + 1e-12) - 1, 0.5)
    return np.random.default_rng(1).beta(n_labels * mean, n_labels * (1 - mean), (_DRAWS, len(mean)))


def _spanning(ends: tuple[np.ndarray, ...], draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The interval, widened to include that of the draws."""
    low, high = np.quantile(draws, _TAILS, axis=0)
    return np.minimum(ends[0], low), np.maximum(ends[1], high)


def _angle(rate: Any) -> np.ndarray:
    """The scale on which a rate among n rows has the variance 1/n, however high it is."""
    return 2 * np.arcsin(np.sqrt(np.clip(rate, 0, 1)))


def _rate(angle: np.ndarray) -> np.ndarray:
    return np.sin(np.clip(angle, 0, np.pi) / 2) ** 2
