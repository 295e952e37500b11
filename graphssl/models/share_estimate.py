"""The posterior of the class shares, estimated from the held-out labels and the unlabelled rows together.

Each class is modelled against the rest, as p(class | row) = sigmoid(β · margin + b), on a grid of slopes β and biases
b. The margin is the row's log odds for the class, in units of the scores. At each grid point, the class's share π is
the mean of p over all rows. A held-out label of the class has the likelihood p/π, which does not depend on how many
labels of that class were collected. A decision boundary gets more weight if it runs through a gap in the margins than
if it runs through a cluster.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, gammaln, kl_div, logsumexp, softmax
from scipy.stats import dirichlet_multinomial

from graphssl.data.samples import Shares
from graphssl.models.calibration import USUAL_SHARPNESS, ScoredRows, log_prior_of_sharpness

_SHARPNESSES = USUAL_SHARPNESS * np.exp(np.linspace(-1.5, 3, 10))
_BIASES = 161
_BINS = 64
# The concentrations of the Dirichlet priors, from very unequal shares to nearly equal ones.
LEAST_CONCENTRATION = 0.8
_CONCENTRATIONS = (LEAST_CONCENTRATION, 3, 20, 100, 500)
# Prior probabilities of how the labels were chosen: at random, or class by class in equal, nearly equal or any numbers.
_AT_RANDOM, _EQUAL, _NEARLY_EQUAL, _ANY = 0.77, 0.17, 0.02, 0.04
# The probability that a class runs out of rows before it has as many labels as the others.
_RUNS_OUT = 0.15
# The prior probability that labels which were not chosen by class were chosen by a class's margin, as in a search.
_BY_MARGIN = 0.1
# Such a choice is modelled as a histogram between these quantiles of the margins, with a prior of this many labels.
_QUANTILES, _HISTOGRAM_LABELS = np.array([0, 0.03, 0.08, 0.2, 0.5, 0.8, 0.92, 0.97, 1]), 8
# Whoever picks any numbers of examples seldom uses up a class. Using the part f of one costs this times f² in log odds.
_EXHAUSTION = 30
# Held-out rows are scored a little differently from unlabelled ones. With many labels, that difference would look like
# evidence of how the labels were chosen. So for that question, at most this many labels of each class count.
_TRUSTED_LABELS = 20
# The sigmoid slope that is used to find gaps, the exponent of a gap's weight, and the cap on a gap's depth.
_GAP_SHARPNESS, _GAP_POWER, _DEEPEST_GAP = 4, 2, 10


@dataclass(frozen=True)
class ShareGrid:
    """The share and the log likelihoods at each grid point, as arrays of shape (classes, slopes, biases).

    Attributes:
        counts: The number of labels of each class, of shape (classes,).
        known: The share of all rows that are labelled as each class, of the same shape.
        share: The class's share of all rows.
        of_labels: The log likelihood of the held-out labels.
        cautious: The same, tempered so that at most `_TRUSTED_LABELS` labels of each class count.
        of_place: The log weight of the decision boundary's position. It is higher in a gap, and falls steeply where
            either side would have fewer rows than it has labels.
        of_choice: The log Bayes factor for labels that may have been chosen by their margins, against random ones.
        unevenness: As in `ScoredRows`.
    """

    counts: np.ndarray
    known: np.ndarray
    share: np.ndarray
    of_labels: np.ndarray
    cautious: np.ndarray
    of_place: np.ndarray
    of_choice: float
    unevenness: float

    @classmethod
    def of(cls, rows: ScoredRows, shares: np.ndarray) -> "ShareGrid":
        """Compute the grid. A class's margin depends on the other classes' shares, so `shares` is a first guess."""
        margins = _margins(rows, shares).T
        parts = [_grid(rows, margin, rows.truth == code) for code, margin in enumerate(margins)]
        share, of_labels, of_gaps = map(np.array, zip(*parts, strict=True))
        caution = 1 / (1 + len(rows.truth) / len(shares) / _TRUSTED_LABELS)
        # A search does not stop at the same count in every class, so such counts are left to the other hypotheses.
        searched = margins if np.ptp(rows.class_counts) else margins[:0]
        of_choice = sum(_log_factor_of_choice(rows, margin, caution) for margin in searched) / 2
        of_place = of_gaps + _log_chance_of_room(rows, share)
        likelihoods = of_labels, caution * of_labels, of_place, of_choice
        return cls(rows.class_counts, rows.known_shares, share, *likelihoods, rows.unevenness)

    def posterior(self, concentrations: Sequence[float] = _CONCENTRATIONS) -> Shares:
        """The posterior, averaged over several Dirichlet priors and over two ways of choosing the labels.

        The label counts are evidence of the shares if the labels were chosen by the rows' features alone: at random, by
        `suggest`, or in a search among the most probable rows. They are not if they were chosen class by class.
        """
        priors = np.stack([self._beta(np.full(len(self.counts), value)) for value in concentrations])
        counted = priors + self._beta(self.counts)
        at_random = np.log(_AT_RANDOM) + self.of_choice + _log_chances(self.counts, concentrations)
        by_class, if_by_class = self._update(priors, self.cautious)
        by_class += [_log_chance_of_choosing(self.counts, np.max(self.known / mean)) for mean in if_by_class[:, 0]]
        evidence = np.r_[at_random + self._update(counted, self.cautious)[0], by_class]
        evidence += np.tile(-self.unevenness * np.log(concentrations), 2)
        moments = np.concatenate([self._update(counted, self.of_labels)[1], if_by_class])
        return _summarize(np.tensordot(softmax(evidence), moments, 1))

    def posterior_if_quota(self) -> Shares | None:
        """The posterior from the scores alone, if the counts look more like a quota for each class than like chance."""
        counts, quota = self.counts, self.counts.max()
        n_full = np.count_nonzero(counts == quota)
        chances = np.where(counts == quota, 1 - _RUNS_OUT, _RUNS_OUT / quota)
        # The last term makes the probability conditional on the number of labels, as it is for random ones.
        if_quota = np.log(_EQUAL) + np.log(chances).sum() + np.log(counts.sum() / quota)
        if n_full < 2 or if_quota < np.log(_AT_RANDOM) + _log_chances(counts, [LEAST_CONCENTRATION])[0]:
            return None
        return self.posterior_near(np.ones(len(counts)), LEAST_CONCENTRATION, use_counts=False)

    def posterior_near(self, shares: np.ndarray, weights: np.ndarray | float, *, use_counts: bool) -> Shares:
        """The posterior under a prior that is centred on `shares` and is as strong as `weights` random labels.

        With `use_counts`, a held-out label has the likelihood p. That is right if the labelled rows were chosen by
        their features alone.
        """
        prior = np.reshape(weights, (-1, 1, 1)) * self._beta(shares)
        if use_counts:
            return _summarize(self._update((prior + self._beta(self.counts))[None], self.of_labels)[1][0])
        return _summarize(self._update(prior[None], self.cautious)[1][0])

    def _beta(self, counts: np.ndarray) -> np.ndarray:
        """log π^n (1 − π)^(N − n) for each class's count n."""
        return counts[:, None, None] * np.log(self.share) + (counts.sum() - counts)[:, None, None] * np.log1p(
            -self.share
        )

    def _update(self, priors: np.ndarray, likelihood: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each log prior, the log evidence, and the posterior means of π and π²."""
        log_total, posterior = _normalize(priors + (likelihood + self.of_place))
        # Halved, because each label counts at least twice: for its own class, and against another.
        by_sharpness = (log_total - _normalize(priors)[0]).sum(axis=1) / 2 + log_prior_of_sharpness(_SHARPNESSES)
        evidence, weights = _normalize(by_sharpness)
        moments = [np.vecdot(np.vecdot(posterior, self.share**power), weights[:, None]) for power in (1, 2)]
        return evidence, np.stack(moments, axis=1)


def shares_from_counts(counts: np.ndarray, unevenness: float = 0) -> np.ndarray:
    """The posterior mean of the class shares from the label counts alone."""
    smoothed = np.add.outer(_CONCENTRATIONS, counts)
    weights = softmax(_log_chances(counts, _CONCENTRATIONS) - unevenness * np.log(_CONCENTRATIONS))
    return weights @ (smoothed / smoothed.sum(axis=1, keepdims=True))


def _margins(rows: ScoredRows, shares: np.ndarray) -> np.ndarray:
    """Each row's log odds for each class against the rest, in units of the scores."""
    probabilities = softmax(USUAL_SHARPNESS * (rows.scores + rows.offsets(USUAL_SHARPNESS, shares)), axis=1)
    return (np.log(probabilities + 1e-300) - np.log(np.maximum(1 - probabilities, 1e-15))) / USUAL_SHARPNESS


def _grid(rows: ScoredRows, margin: np.ndarray, is_class: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One class's share and likelihoods. Binning the margins makes the cost the same for any number of rows."""
    low, high = margin.min(), margin.max() + 1e-6
    bins, centers = np.rint((margin - low) / (high - low) * (_BINS - 1)).astype(int), np.linspace(low, high, _BINS)
    masses = np.bincount(bins, rows.weights, _BINS)
    biases = np.linspace(-_SHARPNESSES * high - 6, -_SHARPNESSES * low + 4, _BIASES, axis=1)
    chances = expit(_SHARPNESSES[:, None, None] * centers + biases[:, :, None])
    share = np.clip(chances @ masses, 1e-9, 1 - 1e-9)

    filled, hidden = np.unique(bins[: len(is_class)], return_inverse=True)
    own, others = (np.bincount(hidden, side, len(filled)) for side in (is_class, ~is_class))
    inside = np.log((1 - rows.doubt) * chances[:, :, filled] / share[:, :, None] + rows.doubt)
    outside = np.log((1 - rows.doubt) * (1 - chances[:, :, filled]) / (1 - share[:, :, None]) + rows.doubt)
    of_gaps = np.interp(-biases / _SHARPNESSES[:, None], centers, _GAP_POWER * np.log(_gap_depths(centers, masses)))
    return share, inside @ own + outside @ others, of_gaps


def _log_factor_of_choice(rows: ScoredRows, margin: np.ndarray, caution: float) -> float:
    """How much likelier the labels' margins are if any histogram of them may have been chosen than if none was."""
    edges = np.quantile(margin, _QUANTILES[1:-1], weights=rows.weights, method="inverted_cdf")
    _, bins = np.unique(np.searchsorted(edges, margin), return_inverse=True)
    masses = np.bincount(bins, rows.weights)
    counts, prior = caution * np.bincount(bins[: len(rows.truth)], minlength=len(masses)), _HISTOGRAM_LABELS * masses
    if_chosen = _log_beta(prior + counts) - _log_beta(prior)
    return float(logsumexp([0, if_chosen - counts @ np.log(masses)], b=[1 - _BY_MARGIN, _BY_MARGIN]))


def _log_beta(counts: np.ndarray) -> float:
    return gammaln(counts).sum() - gammaln(counts.sum())


def _log_chance_of_room(rows: ScoredRows, share: np.ndarray) -> np.ndarray:
    """Chernoff's bound on the log probability that a class, and the rest, have at least as many rows as labels."""
    known = rows.known_shares[:, None, None]
    if not known.any():
        return np.zeros(share.shape)
    sides = (known, share), (known.sum() - known, 1 - share)
    n_rows = rows.class_counts.sum() / known.sum()
    return -n_rows * sum(kl_div(labeled, np.minimum(expected, labeled)) for labeled, expected in sides)


def _gap_depths(centers: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """How many times lower the margins' density is at each bin than it would be for one Gaussian cluster, at least 1.

    A boundary is scored like a normalised cut: the mass near it, divided by the product of the masses on its sides.
    """
    above = expit(_GAP_SHARPNESS * (centers - centers[:, None]))
    side, near = above @ masses, (above * (1 - above)) @ masses
    deviation = np.sqrt(masses @ (centers - masses @ centers) ** 2)
    if_normal = 1 + np.sqrt(np.pi / 8) * _GAP_SHARPNESS * deviation
    return np.clip(side * (1 - side) / (near + 1e-12) / if_normal, 1, _DEEPEST_GAP)


def _summarize(moments: np.ndarray) -> Shares:
    mean, square = moments
    return Shares(mean / mean.sum(), np.sqrt(np.maximum(square - mean**2, 0)))


def _normalize(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return logsumexp and softmax over the last axis, computing the exponentials only once."""
    highest = logs.max(axis=-1, keepdims=True)
    values = np.exp(np.maximum(logs - highest, -50))
    totals = values.sum(axis=-1, keepdims=True)
    return (highest + np.log(totals))[..., 0], values / totals


def _log_chance_of_choosing(counts: np.ndarray, most_used: float) -> float:
    """The log probability of these counts if the labels were chosen class by class, and took this part of a class."""
    nearly_equal, any_numbers = _log_chances(counts, (1e4, 1))
    chances = [0 if np.ptp(counts) == 0 else -np.inf, nearly_equal, any_numbers - _EXHAUSTION * min(most_used, 1) ** 2]
    return float(logsumexp(chances, b=[_EQUAL, _NEARLY_EQUAL, _ANY]))


def _log_chances(counts: np.ndarray, concentrations: Sequence[float]) -> np.ndarray:
    """The log probability of these label counts for randomly drawn rows, under each symmetric Dirichlet prior."""
    return dirichlet_multinomial.logpmf(counts, np.outer(concentrations, np.ones(len(counts))), counts.sum())
