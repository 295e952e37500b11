"""Which given classes look wrong."""

import numpy as np

from graphssl.models.class_model import ClassModel

# A label is suspect if it is wrong with this probability.
_DOUBTFUL = 0.4
# If its row clearly contradicts it, this many times the mean of all labels' probabilities is enough.
_ABOVE_MEAN = 3.5
# A row does so if the odds against its label are three to one among equally common classes.
_CLEARLY = 0.75
# A few wrong labels are hard to count, so the list may exceed their expected number by this many, up to this factor.
_SPARE, _SPARE_FACTOR = 8, 20


def suspects(model: ClassModel) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """List about as many labels as are wrong, the most doubtful first: positions, classes and scores.

    The score is the probability that the label is wrong (see `LabelNoise`), and the class is the one that the row gets
    when its label is held out.
    """
    held_out, scores = model.label_noise.held_out, model.label_noise.chances
    probabilities = model.calibration(held_out.scores)
    # A rare class is improbable for any row, which says nothing against a label.
    evidence = probabilities / (model.shares.fitted if model.follows_shares else 1)
    is_contradicted = 1 - evidence[np.arange(len(scores)), held_out.truth] / evidence.sum(axis=1) >= _CLEARLY
    predicted = probabilities.argmax(axis=1)
    stands_out = scores >= _ABOVE_MEAN * scores.sum() / max(1, len(scores))
    is_suspect = (predicted != held_out.truth) & ((scores >= _DOUBTFUL) | (is_contradicted & stands_out))
    most = int(min(scores.sum() + _SPARE, scores.sum() * _SPARE_FACTOR))
    order = np.flatnonzero(is_suspect)[np.argsort(-scores[is_suspect], kind="stable")][:most]
    return held_out.rows[order], predicted[order], scores[order]
