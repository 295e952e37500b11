"""A table in which some columns are shown otherwise than the file holds them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Self

import numpy as np
import pyarrow as pa

from graphssl.io.tables.table import Table


@dataclass
class Overlay(Table):
    """`shown` has, by position, the columns that take the place of the file's."""

    shown: Mapping[int, pa.Array] = field(default_factory=dict)
    names_of_rows: np.ndarray = field(kw_only=True)

    @classmethod
    def of(cls, table: Table, shown: Mapping[int, pa.Array]) -> Self:
        own = {each.name: getattr(table, each.name) for each in fields(Table)}
        return cls(**own, shown={**getattr(table, "shown", {}), **shown}, names_of_rows=table.row_names)

    def __post_init__(self) -> None:
        super().__post_init__()
        for position, column in self.shown.items():
            self.schema = self.schema.set(position, pa.field(self.names[position], column.type))

    @property
    def row_names(self) -> np.ndarray:
        return self.names_of_rows

    def column(self, position: int) -> pa.ChunkedArray:
        return pa.chunked_array([self.shown[position]]) if position in self.shown else super().column(position)

    def batches(self, positions: Sequence[int]) -> Iterator[list[pa.Array]]:
        start = 0
        for batch in super().batches(positions):
            size = len(batch[0])
            pairs = zip(positions, batch, strict=True)
            yield [self.shown[at].slice(start, size) if at in self.shown else cells for at, cells in pairs]
            start += size
