"""The votes on one question, and what each answer of a source says about the truth."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import gammaln, softmax

# Each answer's rows are probed at these many, as far as a budget for the pairs of answers in them allows.
_PROBES, _OVERLAPS = (5, 300), 20_000_000
_SAMPLED_CELLS = 500_000
# The skill that a source is first credited with. At 0 its votes are chance, and at 1 they are always right.
_USUAL_SKILL, _LABELS_FOR_SKILL = 0.75, 10
# How many labels each of the two guesses at a meaning is worth.
_LABELS_FOR_FACE_VALUE, _LABELS_FOR_CONTEXT = 10, 40
# The two start with even odds at this skill in context. Face value is never ruled out, as the features may be poor.
_EVEN_SKILL, _LEAST_ODDS = 0.4, 0.01
# A rare answer's context is pulled toward that of its whole source, and a rare source's toward the usual one.
_ROWS_FOR_ANSWER, _ROWS_FOR_SOURCE = 25, 5


class Context(NamedTuple):
    """What is known of the rows without each source.

    Attributes:
        leads: How far the probabilities of each probe's row exceed the mean row's, without its answer's source.
        explained: For each source, the share of the truth's variance that such probabilities account for.
    """

    leads: np.ndarray
    explained: np.ndarray


class Votes:
    """Votes among some classes. An *answer* is a pair of a source and a class that it votes for.

    Args:
        codes: Each row's and source's class, or -1 where the source abstains.

    Attributes:
        answers: Which answers each row has, as a sparse matrix.
        weights: Each answer's share of the evidence that it has in common with others: 1 / Σ_b cos(a, b)⁴, over all
            answers b. So ten copies of a source count as one.
        probes: Some rows of each answer, and that answer.
        sources: Each answer's source.
        sample: Some random rows, and for each source their answers, or -1.
    """

    def __init__(self, codes: np.ndarray, n_classes: int, seed: int) -> None:
        codes = np.ascontiguousarray(codes)
        is_cast = codes >= 0
        keys = (codes + n_classes * np.arange(codes.shape[1], dtype=np.int32))[is_cast]
        counts = np.bincount(keys, minlength=n_classes * codes.shape[1])
        sources, said = np.divmod(np.flatnonzero(counts), n_classes)
        columns, starts = (np.cumsum(counts > 0, dtype=np.int32) - 1)[keys], np.r_[0, np.cumsum(is_cast.sum(axis=1))]
        # scipy would otherwise widen every index.
        starts = starts.astype(np.int32) if len(keys) < 2**31 else starts
        self.answers = sparse.csr_array((np.ones(len(keys), np.float32), columns, starts), (len(codes), len(said)))
        self._counts, self._face = counts[counts > 0], np.eye(n_classes)[said]
        self.sources = np.unique(sources, return_inverse=True)[1]

        rng, by_answer = np.random.default_rng(seed), self.answers.tocsc()
        rows = np.split(by_answer.indices, by_answer.indptr[1:])[:-1]
        self._n_probes = np.minimum(
            self._counts, np.clip(_OVERLAPS * len(codes) // max(len(keys) * len(said), 1), *_PROBES)
        )
        drawn = [rng.choice(own, size, replace=False) for own, size in zip(rows, self._n_probes, strict=True)]
        self.probes = np.concatenate([said[:0], *drawn]), np.repeat(np.arange(len(said)), self._n_probes)
        shares = sparse.csr_array(
            (1 / self._n_probes[self.probes[1]], np.array(self.probes[::-1], np.int32)), by_answer.shape[::-1]
        )
        sample = rng.permutation(len(codes))[: np.clip(_SAMPLED_CELLS // len(counts), 20, 1000)]
        places, own = self.answers[sample].nonzero()
        self.sample = sample, np.full((self.sources.max(initial=0) + 1, len(sample)), -1)
        self.sample[1][self.sources[own], places] = own
        overlaps = shares @ self.answers
        self.weights = 1 / overlaps.multiply(overlaps.T).power(2).sum(axis=1)

    @property
    def has_vote(self) -> np.ndarray:
        return np.diff(self.answers.indptr) > 0

    @property
    def shares(self) -> np.ndarray:
        """Each class's share of the rows if the votes were right. Other rows go to any class without votes."""
        by_votes, covered = (self._counts * self.weights) @ self._face, self.has_vote.mean()
        others = np.ones(len(by_votes)) if by_votes.all() else by_votes == 0
        return covered * by_votes / max(by_votes.sum(), 1e-9) + (1 - covered) * others / others.sum()

    @property
    def share_of_rules(self) -> float:
        """The share of the votes that come from sources of only one class."""
        counts = self._counts * self.weights
        return float(counts @ (self._of_source(np.ones(len(counts))) == 1) / counts.sum())

    def count_in(self, rows: np.ndarray) -> np.ndarray:
        """How many votes each class has in these rows. Copies count once."""
        return (self.answers[rows].sum(axis=0) * self.weights) @ self._face

    def meanings(self, rows: np.ndarray, truth: np.ndarray, shares: np.ndarray, context: Context | None) -> np.ndarray:
        """The distribution of the true class given each answer, of shape (answers, classes).

        It is the mean of a Dirichlet posterior, (counts among the labels + τ g) / (labels + τ), as in Dawid and Skene,
        1979, but conditional on the answer. For each source, two guesses g are averaged by how well they predict the
        labels. One takes the source at face value. The other is what all else says about its rows, which exposes a
        source of noise, and shows what a misleading one really means.

        Args:
            rows: The labelled rows.
            truth: Their classes, one-hot.
            shares: Each class's share of all rows.
            context: What all else says, once that is known.
        """
        seen, leads = self.answers[rows].T @ truth, self._face - shares
        n_seen = seen.sum(axis=1)
        # A source of many votes says no more about the other sources than one of a few.
        weights = self.weights / (1 + self._of_source(n_seen) / 5)
        beyond_chance, at_best = (
            weights @ np.vecdot(seen - n_seen[:, None] * shares, self._face),
            weights @ (n_seen * np.vecdot(leads, self._face)),
        )
        skill = np.clip((beyond_chance + _LABELS_FOR_SKILL * _USUAL_SKILL) / (at_best + _LABELS_FOR_SKILL), 0.05, 1)
        in_context, odds = (shares + 0 * leads, 5.0) if context is None else self._in_context(context, shares, skill)
        guesses = [(shares + skill * leads, _LABELS_FOR_FACE_VALUE, odds), (in_context, _LABELS_FOR_CONTEXT, 1.0)]
        evidence, means = [], []
        for guess, size, prior in guesses:
            counts = size * (0.98 * guess + 0.02 * shares)
            fit = np.sum(gammaln(counts + seen) - gammaln(counts), axis=1) + gammaln(size) - gammaln(size + n_seen)
            evidence.append(np.log(prior) + self._of_source(fit))
            means.append((counts + seen) / (size + n_seen)[:, None])
        return np.einsum("ga,gak->ak", softmax(evidence, axis=0), means)

    def _in_context(self, context: Context, shares: np.ndarray, skill: float) -> tuple[np.ndarray, np.ndarray]:
        """Each answer's meaning by its context, and the prior odds that its source can be taken at face value.

        A context that explains the share κ of the truth's variance shows only that share of a meaning's lead over the
        class shares. So its n rows count as nκ, and a context that knows nothing leaves the source as it was.
        """
        n_rows, leads = self._n_probes, self._face - shares
        totals = np.add.reduceat(context.leads, np.cumsum(n_rows) - n_rows)
        along, sizes = np.vecdot(totals, leads) / np.vecdot(leads, leads), n_rows * context.explained[self.sources]
        skills = (self._of_source(along) + _ROWS_FOR_SOURCE * skill) / (self._of_source(sizes) + _ROWS_FOR_SOURCE)
        skills = np.minimum(skills, 1)
        means = shares + (totals + _ROWS_FOR_ANSWER * skills[:, None] * leads) / (sizes + _ROWS_FOR_ANSWER)[:, None]
        means = np.maximum(means, 0)
        return means / means.sum(axis=1, keepdims=True), np.maximum(skills / _EVEN_SKILL, 0) ** 2 + _LEAST_ODDS

    def _of_source(self, values: np.ndarray) -> np.ndarray:
        """For each answer, the sum of these values over its source's answers."""
        return np.bincount(self.sources, values)[self.sources]
