"""A transformation of the features that needs no labels."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from graphssl._utils.arrays import Features
from graphssl._utils.chunks import map_threads, row_chunks, single_threaded_blas
from graphssl.data.samples import Samples

Step = Callable[[Features], Features]


@dataclass(frozen=True, eq=False)
class View:
    """A named sequence of steps. Each step transforms every row independently, so it also applies to new rows."""

    name: str
    steps: tuple[Step, ...] = ()
    dtype: type = np.float64

    def __call__(self, features: Features) -> Features:
        if not self.steps:
            return features
        chunks = row_chunks(features.shape[0], 256 if sparse.issparse(features) else features.shape[1], 1 << 19)
        with single_threaded_blas():
            parts = map_threads(lambda chunk: self.apply(features[chunk]), chunks)
        return sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.vstack(parts)

    def apply(self, rows: Features) -> Features:
        """Transform a few rows at once."""
        for step in self.steps:
            rows = step(rows)
        return rows.astype(self.dtype, copy=False)

    def of(self, samples: Samples) -> Samples:
        """The samples in this view. The rows are transformed only once, whatever their labels."""
        if not self.steps:
            return samples
        rows = samples.cached(self, lambda: samples.without_labels().mapped_to(self(samples.features)))
        return rows.with_targets_of(samples)

    def after(self, step: Step) -> "View":
        return replace(self, steps=(step, *self.steps))

    def then(self, name: str, *steps: Step) -> "View":
        return replace(self, name=name, steps=self.steps + steps)


RAW = View("raw")
