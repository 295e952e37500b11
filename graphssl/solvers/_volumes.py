"""The volume constraint of `poisson_mbo`: offsets to the scores that steer each class to its share of the rows."""

import numpy as np
from scipy.special import betaincinv

from graphssl.data.samples import Shares

# Volumes are counted with a softmax of this inverse temperature, since a hard count jumps when a cluster changes class.
_SHARPNESS = 10
# The push towards the expected shares grows with the number of random labels that they are worth. A guess gets about
# 0.1, which moves a boundary through rows that are in doubt but not through the neck of a cluster. Even sure shares get
# less than 1/2, because offsets of +1/2 and −1/2 would overturn the middle of a cluster.
_PUSH_FOR_A_LABEL, _LARGEST_PUSH = 0.004, 0.35
# Diffused labels lie between 0 and 1, so a larger offset could gain nothing. The bound matters if the shares cannot be
# met, as when a class has labels only in a small connected component.
_LARGEST_OFFSET = 1.0
# A share is implausible if it lies in a tail of this probability.
_TAIL = 0.01
_MAX_STEPS = 100
_TOL = 1e-4


class VolumeConstraint:
    """Finds the offsets by Sinkhorn's iteration. Each call starts from the offsets of the last.

    An offset pushes its class towards the expected share with a bounded force, and into the plausible range of shares
    as hard as is needed.

    Args:
        shares: What is known of the class shares.
        row_counts: The number of rows that each vertex stands for.
    """

    def __init__(self, shares: Shares, row_counts: np.ndarray) -> None:
        mean, deviation = shares
        # The beta distribution of a share that was counted among so many random labels has this variance.
        n_labels = mean * (1 - mean) / np.maximum(deviation, 1e-4) ** 2
        self._push = min(_PUSH_FOR_A_LABEL / np.mean(1 / n_labels), _LARGEST_PUSH)
        low, high = (betaincinv(n_labels * mean, n_labels * (1 - mean), tail) for tail in (_TAIL, 1 - _TAIL))
        self._log_shares = np.log(np.maximum([low, mean, high], 1e-30))
        self._masses = (row_counts / row_counts.sum()).astype(np.float32)
        self._offsets = np.zeros(len(mean))

    def offsets(self, scores: np.ndarray) -> np.ndarray:
        """One offset for each class. A score of −∞ rules a class out for its row."""
        # The floor avoids subnormal numbers, which are slow.
        odds = np.exp(np.maximum(_SHARPNESS * (scores - scores.max(axis=1, keepdims=True)), -50))
        for _ in range(_MAX_STEPS):
            factors = np.exp(_SHARPNESS * self._offsets).astype(np.float32)
            volumes_per_factor = (self._masses / (odds @ factors)) @ odds
            least, wanted, most = (self._log_shares - np.log(volumes_per_factor)) / _SHARPNESS
            offsets = wanted.clip(-self._push, self._push).clip(least, most)
            last, self._offsets = self._offsets, offsets.clip(-_LARGEST_OFFSET, _LARGEST_OFFSET)
            if np.abs(self._offsets - last).max() < _TOL:
                break
        return self._offsets.astype(np.float32)
