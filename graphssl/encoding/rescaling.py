"""The `scale` option: choosing the scaler, and describing it in the notes."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from graphssl._utils.chunks import row_chunks
from graphssl._utils.wording import listed
from graphssl.encoding.codings import BLOCK_KINDS, Kind
from graphssl.encoding.encoded import Encoded
from graphssl.encoding.scaling import ColumnScaler, ColumnStatistics
from graphssl.linalg.pca import sample_rows

SCALES = ("auto", "standard", "none")
# At full weight, the up to six sines and cosines of one date would outweigh several other columns in a distance.
_CYCLE_WEIGHT = 0.5


class TableScaler:
    """Scales a table's plain columns one by one, and its vectors of text and images as a whole.

    Together, the vectors get as much variance as the plain columns, so that neither drowns the other in a distance.
    `notes` say what is done.
    """

    def __init__(self, values: np.ndarray, scale: str, names: Sequence[str], kinds: Sequence[str]) -> None:
        self._n_plain = n_plain = count_plain(kinds)
        self._columns, self._block_factor, self.notes = None, 1.0, list[str]()
        if n_plain:
            statistics = ColumnStatistics.of(values[:, :n_plain])
            self._columns, self.notes = _fit_scaler(statistics, scale, names[:n_plain], kinds[:n_plain])
        if self._columns is not None and n_plain < len(kinds):
            rows = sample_rows(values, seed=0)
            plain, blocks = self._columns(rows[:, :n_plain]).var(axis=0).sum(), rows[:, n_plain:].var(axis=0).sum()
            self._block_factor = float(np.sqrt(plain / blocks)) if plain and blocks else 1.0

    def scale_in_place(self, encoded: Encoded) -> Encoded:
        """Scale the features. The result also encodes class names on their new scale."""
        values = encoded.features
        if self._columns is not None and self._columns.changes.any():
            for rows in row_chunks(*values.shape):
                values[rows, : self._n_plain] = self._columns(values[rows, : self._n_plain])
        values[:, self._n_plain :] *= self._block_factor
        encode_names = encoded.encode_names and partial(self._scaled_names, encoded.encode_names)
        return encoded._replace(encode_names=encode_names, scaler=self)

    def inverse(self, rows: np.ndarray) -> np.ndarray:
        """Some scaled rows as they were before."""
        plain, blocks = rows[:, : self._n_plain], rows[:, self._n_plain :] / self._block_factor
        return np.hstack([plain if self._columns is None else self._columns.inverse(plain), blocks])

    def _scaled_names(self, encode: Callable[[Sequence[str]], np.ndarray], names: Sequence[str]) -> np.ndarray:
        return encode(names) * self._block_factor


def count_plain(kinds: Sequence[str]) -> int:
    """The number of features that come before the vectors of text and images."""
    return sum(kind not in BLOCK_KINDS for kind in kinds)


def _fit_scaler(
    statistics: ColumnStatistics, scale: str, names: Sequence[str], kinds: Sequence[str]
) -> tuple[ColumnScaler, list[str]]:
    """The scaler for "auto" or "standard", and sentences on what it does to features of these names and kinds."""
    if scale == "standard" or not statistics.share_a_unit:
        scaler = ColumnScaler.standard(statistics)
        notes = ["Standardised the number columns."] if Kind.NUMBER in kinds or Kind.TIME in kinds else []
    else:
        scaler = ColumnScaler.automatic(statistics)
        notes = ["Kept the scale of the number columns, which seem to share a unit."]
        if shrunk := [names[at] for at in np.flatnonzero(scaler.changes & statistics.is_measurement).tolist()]:
            notes.append(f"Shrank to the scale of the others: {listed(shrunk)}.")
    weights = np.where(np.array(kinds)[scaler.changes] == Kind.CYCLE, _CYCLE_WEIGHT, 1)
    return replace(scaler, factor=scaler.factor * weights, fence=scaler.fence * weights), notes
