"""A model of tags that joins the votes with the model of the labels alone. Each tag is a question of yes or no."""

import numpy as np
from scipy.special import logit

from graphssl._utils.arrays import Features
from graphssl.data.samples import Samples
from graphssl.models.model import Knowledge
from graphssl.models.tag_calibration import LABELS_FOR_VOTES, USUAL_SLOPE, TagCalibration
from graphssl.models.value_model import ValueModel
from graphssl.tasks import UNLABELED
from graphssl.weak.poll import Poll, Question
from graphssl.weak.row_space import RowSpace
from graphssl.weak.voted import Voted
from graphssl.weak.votes import Votes


class VotedTags(Voted, ValueModel):
    """The scores are the log odds of a `Poll`, less those of the tags' shares. A tag without votes keeps the base's.

    Args:
        truth: The tags of each row, of which those of the labelled rows count.
        votes: By the code of each tag that has any, the votes on it.
        base: The model of the labels alone, or None if they are too few.
    """

    base: ValueModel | None
    rates: np.ndarray

    def __init__(
        self,
        samples: Samples,
        knowledge: Knowledge,
        space: RowSpace,
        truth: np.ndarray,
        votes: dict[int, Votes],
        base: ValueModel | None,
    ) -> None:
        self.samples, self.knowledge, self.base, self._voted = samples, knowledge, base, list(votes)
        self.spread, self._rows = np.zeros(samples.n_rows), base.tested if base else np.empty(0, dtype=int)
        self._calibration = TagCalibration.fit(base.held_out, truth[self._rows]) if base else None
        by_votes = np.array([votes[tag].shares[1] if tag in votes else 0 for tag in range(samples.n_classes)])
        n_rows = truth[samples.labeled].sum(axis=0) + LABELS_FOR_VOTES * np.clip(by_votes, 0.005, 0.995)
        self.rates = n_rows / (len(samples.labeled) + LABELS_FOR_VOTES)

        codes = np.where((samples.codes == UNLABELED)[:, None], UNLABELED, truth).astype(np.int8)
        questions = [Question(votes[tag], codes[:, tag], np.r_[1 - self.rates[tag], self.rates[tag]]) for tag in votes]
        evidence = self._evidence(base.scores if base else np.zeros(truth.shape))
        hidden = self._evidence(base.held_out if base else np.zeros(truth[:0].shape))
        self._poll = Poll(questions, space, self._in_pairs(evidence), self._rows, self._in_pairs(hidden))
        self.scores, self._hidden = self._scores(self._poll.odds, evidence), self._scores(self._poll.held_out, hidden)
        self._join(space, list(votes.values()), self._poll, self._as_scores)

    def _hold_out(self) -> tuple[np.ndarray, np.ndarray]:
        return self._rows, self._hidden

    def _score_by_base(self, features: Features) -> np.ndarray:
        nothing = np.zeros((features.shape[0], len(self.rates)))
        evidence = self._evidence(self.base.score_new(features)[0] if self.base else nothing)
        return self._scores(self._poll.weights[0] * self._in_pairs(evidence) + self._poll.constant, evidence)

    def _evidence(self, scores: np.ndarray) -> np.ndarray:
        """The base's log odds of each tag, less those of its share."""
        if self._calibration is None:
            return scores
        return scores * self._calibration.slopes + self._calibration.offsets - logit(self.rates)

    def _in_pairs(self, evidence: np.ndarray) -> np.ndarray:
        return np.stack([np.zeros_like(evidence[:, self._voted]), evidence[:, self._voted]], axis=2, dtype=np.float32)

    def _scores(self, odds: np.ndarray, evidence: np.ndarray) -> np.ndarray:
        others = evidence.copy()
        others[:, self._voted] = -logit(self.rates[self._voted])
        return self._as_scores(odds) + others / USUAL_SLOPE

    def _as_scores(self, odds: np.ndarray) -> np.ndarray:
        scores = np.zeros((len(odds), len(self.rates)))
        scores[:, self._voted] = (odds[..., 1] - odds[..., 0]) / USUAL_SLOPE
        return scores
