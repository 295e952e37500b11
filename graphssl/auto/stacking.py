"""Weights for the candidates, from their held-out scores."""

import numpy as np
from scipy import linalg
from scipy.optimize import minimize, nnls
from scipy.special import expit, log_softmax, logit

from graphssl.tasks.tags import base_rates

# A candidate with less than this fraction of the largest weight is dropped, which saves scoring every row with it.
_LEAST_WEIGHT = 0.02
# Correlations are capped, since getting a few labels all right does not make a candidate perfect.
_HIGHEST_CORRELATION = 0.95
_LEAST_LOG_WEIGHT = -12
# Odds of 1 in 400 after one fold. The evidence of five is about twice as strong, and a member needs 1 in 50.
_HOPELESS_LOG_ODDS = 6
# On fewer rows the best of many candidates is far ahead by luck alone.
_FEWEST_TO_JUDGE = 30
_LOG_LOSS_STRENGTH = 20
_NUMBER_STRENGTH = 10
_TAG_STRENGTH = 2


class Stack:
    """Stacking by non-negative least squares (Breiman, "Stacked regressions", 1996), regularised toward a prior.

    The weights w of the M candidates minimise ‖Σ w_m S_m − Y‖²/c + λ Σ (w_m − q_m)² / (M q_m). S_m holds a candidate's
    held-out scores for c classes and Y the one-hot labels, both centred. The prior weight q_m is proportional to
    prior_m · exp(z_m), where z_m = √n · atanh(r_m) is Fisher's z for the correlation r_m of S_m with Y over n labels.
    So an uninformative candidate loses its weight as labels are added.

    Args:
        held_out: The held-out scores, of shape (candidates, rows, classes).
        truth: The class of each row.
        prior: Each candidate's relative weight before any label is seen.
        regularization: A factor of λ. The larger it is, the more labels it takes to move w away from q.
    """

    _n_folds = 20

    def __init__(self, held_out: np.ndarray, truth: np.ndarray, prior: np.ndarray, regularization: float) -> None:
        self._held_out, self._prior = held_out, prior / prior.sum()
        n_classes = held_out.shape[2]
        self._targets = np.eye(n_classes)[truth] * n_classes / np.sqrt(n_classes - 1)
        # A label carries less information with two classes than with ten, so the prior is stronger with few classes.
        self._strength = regularization * (4 + 20 / (n_classes - 1))

    def weights(self) -> np.ndarray:
        return self._weights_by(np.ones(len(self._targets), dtype=bool))

    def member_weights(self) -> np.ndarray:
        """The weights, with the negligible ones set to zero."""
        weights = self.weights()
        weights[weights < _LEAST_WEIGHT * weights.max()] = 0
        return weights / weights.sum()

    def is_hopeless(self) -> np.ndarray:
        """Whether each candidate is so far behind already that more held-out rows would leave it without a weight."""
        if len(self._targets) < _FEWEST_TO_JUDGE:
            return np.zeros(len(self._prior), dtype=bool)
        odds = np.log(self._prior) + self._evidence(np.ones(len(self._targets), dtype=bool))
        return odds < odds.max() - _HOPELESS_LOG_ODDS

    def cross_validated_scores(self) -> np.ndarray:
        """Each row's blended score under weights that were fitted without it."""
        scores, folds = np.empty(self._targets.shape), np.arange(len(self._targets)) % self._n_folds
        for fold in np.unique(folds):
            scores[folds == fold] = np.tensordot(self._weights_by(folds != fold), self._held_out[:, folds == fold], 1)
        return scores

    def _weights_by(self, is_used: np.ndarray) -> np.ndarray:
        return self._solve(is_used) if is_used.any() else self._prior

    def _solve(self, is_used: np.ndarray) -> np.ndarray:
        gram, match, size = self._moments(is_used)
        evidence = _fisher_z(np.diag(gram), match, size, is_used.sum())
        center = self._prior * np.exp(np.maximum(evidence, _LEAST_LOG_WEIGHT))
        center /= center.sum()
        pull = self._strength / len(center) / center
        root = linalg.cholesky(gram + np.diag(pull))
        weights = nnls(root, linalg.solve_triangular(root, match + pull * center, trans="T"))[0]
        return weights / weights.sum() if weights.any() else center

    def _moments(self, is_used: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """The products of the scores with each other, of the scores with the labels, and of the labels."""
        # Centre each class's scores, since the calibration fits the class offsets later.
        scores, targets = self._held_out[:, is_used], self._targets[is_used]
        scores = (scores - scores.mean(axis=1, keepdims=True)).reshape(len(scores), -1)
        n_classes, targets = targets.shape[1], (targets - targets.mean(axis=0)).ravel()
        return scores @ scores.T / n_classes, scores @ targets / n_classes, targets @ targets / n_classes

    def _evidence(self, is_used: np.ndarray) -> np.ndarray:
        """The log of the factor by which the labels change each candidate's prior weight, against the best one's."""
        gram, match, size = self._moments(is_used)
        return _fisher_z(np.diag(gram), match, size, is_used.sum())


def _fisher_z(squares: np.ndarray, match: np.ndarray, size: float, n_rows: int) -> np.ndarray:
    correlations = np.clip(match / np.sqrt(squares * size + 1e-12), -_HIGHEST_CORRELATION, _HIGHEST_CORRELATION)
    z = np.sqrt(n_rows) * np.arctanh(correlations)
    return z - z.max()


class LogLossStack(Stack):
    """Stacking by multinomial logistic regression with non-negative weights, for text and images of many classes.

    Against one-hot labels of many classes, least squares favours the candidate with the most peaked scores, even over
    one that is right more often. These weights minimise the log loss of softmax(Σ w_m S_m), plus the penalty of `Stack`
    with q = Σw · prior.
    """

    def _solve(self, is_used: np.ndarray) -> np.ndarray:
        scores, truth = self._held_out[:, is_used], self._targets[is_used].argmax(axis=1)
        given, pull = (np.arange(len(truth)), truth), _LOG_LOSS_STRENGTH / len(self._prior) / self._prior

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            logs = log_softmax(np.tensordot(weights, scores, 1), axis=1)
            residuals, apart = np.exp(logs), weights - weights.sum() * self._prior
            residuals[given] -= 1
            return pull @ apart**2 - logs[given].sum(), np.tensordot(scores, residuals, 2) + 2 * pull * apart

        bounds = [(0, None)] * len(self._prior)
        weights = minimize(loss, self._prior, jac=True, bounds=bounds, options={"ftol": 1e-5}).x
        return weights / weights.sum() if weights.any() else self._prior


class NumberStack(Stack):
    """Stacking for numbers. The weights minimise ‖Σ w_m S_m − y‖²/σ² plus the penalty of `Stack`, and sum to one.

    σ² is the best candidate's mean squared error, and q_m is proportional to prior_m · (σ²/σ_m²)^(√n / 2).

    Args:
        held_out: The held-out predictions, of shape (candidates, rows, 1).
        values: The standardised labels, of shape (rows, 1).
        prior: Each candidate's relative weight before any label is seen.
    """

    def __init__(self, held_out: np.ndarray, values: np.ndarray, prior: np.ndarray) -> None:
        self._held_out, self._targets, self._prior = held_out, values, prior / prior.sum()

    def _solve(self, is_used: np.ndarray) -> np.ndarray:
        # With weights that sum to one, the blend's residual is the blend of the residuals.
        residuals = (self._held_out[:, is_used] - self._targets[is_used])[:, :, 0]
        errors = np.mean(residuals**2, axis=1) + 1e-12
        center = self._prior * np.exp(np.maximum(self._evidence(is_used), _LEAST_LOG_WEIGHT))
        center /= center.sum()
        pull = np.sqrt(_NUMBER_STRENGTH / len(center) / center)
        design = np.vstack([residuals.T / np.sqrt(errors.min()), np.diag(pull), np.full(len(center), 1e3)])
        weights = nnls(design, np.r_[np.zeros(is_used.sum()), pull * center, 1e3])[0]
        return weights / weights.sum()

    def _evidence(self, is_used: np.ndarray) -> np.ndarray:
        errors = np.mean((self._held_out[:, is_used] - self._targets[is_used]) ** 2, axis=(1, 2)) + 1e-12
        return np.sqrt(is_used.sum()) / 2 * np.log(errors.min() / errors)


class TagStack(NumberStack):
    """Stacking for tags, by one logistic regression with non-negative weights that all tags share.

    The weights minimise the log loss of sigmoid(Σ w_m S_m + c logit(π) + b) over all rows and tags, where π is a tag's
    share of the labels, plus the penalty of `LogLossStack`. It takes the arguments of `NumberStack`.
    """

    # Each row has a cell for every tag, so a fifth of them fewer changes the weights little.
    _n_folds = 5
    _evidence = Stack._evidence

    def _solve(self, is_used: np.ndarray) -> np.ndarray:
        scores, truth = self._held_out[:, is_used], self._targets[is_used] > 0
        pull, rates = _TAG_STRENGTH / len(self._prior) / self._prior, logit(base_rates(truth))

        def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
            weights, (c, b) = values[:-2], values[-2:]
            odds, apart = np.tensordot(weights, scores, 1) + (1 + c) * rates + b, weights - weights.sum() * self._prior
            residuals = expit(odds) - truth
            # The unit penalties keep the fit finite where the labels can be separated.
            value = np.logaddexp(0, odds).sum() - odds[truth].sum() + pull @ apart**2 + values @ values / 2
            by_weight, by_tag = np.tensordot(scores, residuals, 2) + 2 * pull * apart, residuals.sum(axis=0)
            return value, np.r_[by_weight, by_tag @ rates, by_tag.sum()] + values

        bounds = [*[(0, None)] * len(self._prior), (None, None), (None, None)]
        weights = minimize(loss, np.r_[2 * self._prior, 0, 0], jac=True, bounds=bounds, options={"ftol": 1e-5}).x[:-2]
        return weights / weights.sum() if weights.any() else self._prior
