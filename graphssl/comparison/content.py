"""The rows as an estimator gets them, in a form to send to a worker."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from graphssl.data.samples import Samples
from graphssl.encoding.encoded import Block, Encoded
from graphssl.graph.network import Network
from graphssl.tasks import Labels


@dataclass(frozen=True)
class Content:
    """The features, with what an estimator must be told about text, images and the user's network.

    Attributes:
        samples: The features, with the work on them that needs no labels.
        blocks: Where the vectors of text and images are among them.
        names: If there is text and the names of the classes or tags are words, those names in order.
        name_features: The features of those names.
        network: The network, if there is one.
    """

    samples: Samples
    blocks: tuple[Block, ...] = ()
    names: tuple[str, ...] = ()
    name_features: np.ndarray | None = None
    network: Network | None = None

    @classmethod
    def of(
        cls, samples: Samples, encoded: Encoded, classes: Sequence[Any], network: Network | None = None
    ) -> "Content":
        if encoded.encode_names is None or not classes or not all(isinstance(name, str) for name in classes):
            return cls(samples, encoded.blocks, network=network)
        return cls(samples, encoded.blocks, tuple(classes), encoded.encode_names(classes), network)

    @property
    def key(self) -> tuple[Any, ...]:
        """What a stored result may depend on, besides the features."""
        return (self.blocks, self.names) if self.blocks else ()

    def fit_predict(self, estimator: Any, labels: Labels, *, shares_work: bool = True) -> np.ndarray:
        """Fit an estimator to the rows with these labels, and return its values for all rows.

        If it `shares_work`, it reuses what other fits of these rows did without labels, such as the neighbour search.
        """
        encode_names = self._encode_names if self.names else None
        shared = self.samples if shares_work else None
        encoded = Encoded(self.samples.features, None, self.blocks, encode_names, rows=shared)
        return labels.task.encode(estimator.fit_predict(encoded, labels.task.as_y(labels), graph=self.network), labels)

    def _encode_names(self, names: Sequence[str]) -> np.ndarray:
        assert self.name_features is not None
        return self.name_features[list(map(self.names.index, names))]
