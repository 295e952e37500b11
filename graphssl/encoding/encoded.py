"""A table after encoding."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphssl._utils.arrays import Features
from graphssl.data.samples import Samples
from graphssl.encoding.codings import Kind
from graphssl.encoding.images import Unreadable


class Block(NamedTuple):
    """The features that together are one vector for a column of text or images. They come after all other features."""

    source: str
    kind: Kind
    columns: slice


class Encoded(NamedTuple):
    """The features of a table, and what a classifier must know about them.

    Attributes:
        features: The features, of shape (rows, features).
        is_empty: Which rows had no value at all, so that all their features are imputed.
        blocks: The vectors of text and images among the features.
        encode_names: If there is text, a function from class names to the features of rows that hold only that text.
        unreadable: The cells whose pictures could not be read. Their vectors are blank.
        rows: Samples of these features, if their work without labels is to be shared with other fits.
        encoder: The `TableEncoder` that made the features, for a saved model.
        scaler: The `TableScaler` that has scaled them.
    """

    features: Features
    is_empty: np.ndarray | None = None
    blocks: tuple[Block, ...] = ()
    encode_names: Callable[[Sequence[str]], np.ndarray] | None = None
    unreadable: tuple[Unreadable, ...] = ()
    rows: Samples | None = None
    encoder: Any = None
    scaler: Any = None
