"""The languages of a column's texts."""

from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_SAMPLED_TEXTS, _READ_CHARACTERS = 1000, 500
_ROUNDS = 30
# So many English texts are added, to settle a handful of short ones that could be in any language.
_PRIOR_TEXTS = 4


def language_shares(texts: pa.Array) -> dict[str, float]:
    """The share of these distinct texts that is in each language, by its ISO 639 code. "zxx" is codes and numbers.

    A short text alone is often given the wrong language. So the languages' shares π are estimated together, by
    expectation maximisation: π_k ← mean_i(π_k p_ik / Σ_j π_j p_ij), where p_ik is text i's probability of language k.
    """
    # Sorted first, so that the order of the rows cannot change the model.
    drawn = texts.take(pc.sort_indices(texts).take(np.random.default_rng(0).permutation(len(texts))[:_SAMPLED_TEXTS]))
    ranks = [dict(_identifier().rank(text[:_READ_CHARACTERS])) for text in drawn.to_pylist()]
    languages = sorted(ranks[0])
    ranks += [{"en": 1}] * _PRIOR_TEXTS
    chances = np.array([[rank.get(language, 0) for language in languages] for rank in ranks])
    shares = np.full(len(languages), 1 / len(languages))
    for _ in range(_ROUNDS):
        joint = chances * shares
        shares = np.mean(joint / joint.sum(axis=1, keepdims=True), axis=0)
    return dict(zip(languages, shares.tolist(), strict=True))


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
