"""The colours of the rows in a picture of a graph, for classes, numbers and tags. All panels share them."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba
from matplotlib.ticker import FuncFormatter, MaxNLocator

from graphssl._utils.parameters import check_choice
from graphssl.plots.measures import amount
from graphssl.plots.names import short_names
from graphssl.plots.style import GREY, NUMBER_COLORS, colors, exact, gradient
from graphssl.tasks import Classes
from graphssl.tasks.cells import as_label_array, is_unlabeled
from graphssl.tasks.numbers import COLORED_RANGE
from graphssl.tasks.tag_forms import read_tags

_MOST_IN_LEGEND, _LONGEST_NAME = 20, 60
_COLORED_TAGS = 8
_NO_COLORED_TAG = "#c9d1d9"


class Palette(ABC):
    @staticmethod
    def of(task: str, label_arrays: Sequence[Any], unlabeled: Any) -> "Palette":
        kinds: dict[str, Any] = {"classes": _Classes, "numbers": _Numbers, "tags": _Tags}
        check_choice("task", task, tuple(kinds))
        return kinds[task]([labels for labels in label_arrays if labels is not None], unlabeled)

    def paint(self, labels: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
        """Each row's RGBA colour, and whether it is labelled. Unlabelled rows are grey."""
        if labels is None:
            return np.tile(to_rgba(GREY), (n_rows, 1)), np.zeros(n_rows, dtype=bool)
        rgba, is_labeled = self._colors(labels)
        if len(rgba) != n_rows:
            raise ValueError(f"There are {len(rgba)} labels for {n_rows} vertices.")
        return np.where(is_labeled[:, None], rgba, to_rgba(GREY)), is_labeled

    def legend(self) -> list[tuple[Any, str]]:
        """The colours that have names."""
        return []

    def add_scale(self, axes: Sequence[Axes]) -> None:  # noqa: B027
        """Draw a colour bar under the axes, if the colours need one."""

    def scale(self) -> tuple[list[str], list[tuple[float, str]]] | None:
        """The same for a page: the bar's colours, and some numbers with their places on it."""
        return None

    @abstractmethod
    def _colors(self, labels: Any) -> tuple[np.ndarray, np.ndarray]: ...


class _Classes(Palette):
    def __init__(self, label_arrays: list[Any], unlabeled: Any) -> None:
        # Unlike a classifier, a picture may have one class or none.
        arrays = map(as_label_array, label_arrays)
        values = pd.Series([value for array in arrays for value in pd.unique(array).tolist()], dtype=object)
        values = values.dropna().unique()
        if isinstance(unlabeled, str) and unlabeled == "auto":
            unlabeled = -100 if -100 in set(values) else None if set(values) == {-1, 1} else -1
        classes = [value for value in values if not is_unlabeled(value, unlabeled)]
        self._classes = sorted(classes, key=lambda value: (isinstance(value, str), value))
        self._task = Classes(np.fromiter(self._classes, dtype=object), markers=(unlabeled,))
        self._rgba = np.vstack([colors(len(classes)), to_rgba(GREY)])

    def legend(self) -> list[tuple[Any, str]]:
        classes = self._classes if len(self._classes) <= _MOST_IN_LEGEND else []
        return list(zip(self._rgba, short_names(classes, _LONGEST_NAME), strict=False))

    def _colors(self, labels: Any) -> tuple[np.ndarray, np.ndarray]:
        codes = self._task.read_more(labels).values
        return self._rgba[codes], codes >= 0


class _Numbers(Palette):
    def __init__(self, label_arrays: list[Any], unlabeled: Any) -> None:
        numbers = np.concatenate([np.empty(0), *map(self._read, label_arrays)])
        self._known = numbers[~np.isnan(numbers)]
        low, high = np.quantile(self._known, COLORED_RANGE) if len(self._known) else (0, 1)
        if low == high:
            low, high = self._known.min(), self._known.max()
        self._scale = ScalarMappable(Normalize(low, high) if low < high else Normalize(low - 1, low + 1), NUMBER_COLORS)

    def add_scale(self, axes: Sequence[Axes]) -> None:
        if len(self._known):
            style: dict[str, Any] = {"location": "bottom", "extend": "both", "shrink": 0.6, "aspect": 40, "pad": 0.03}
            axes[0].figure.colorbar(
                self._scale, ax=list(axes), ticks=MaxNLocator(5), format=FuncFormatter(exact), **style
            )

    def scale(self) -> tuple[list[str], list[tuple[float, str]]]:
        return gradient(), [(place, amount(np.interp(place, (0, 1), self._scale.get_clim()))) for place in (0, 0.5, 1)]

    def _colors(self, labels: Any) -> tuple[np.ndarray, np.ndarray]:
        numbers = self._read(labels)
        return self._scale.to_rgba(numbers), ~np.isnan(numbers)

    @staticmethod
    def _read(labels: Any) -> np.ndarray:
        return pd.to_numeric(pd.Series(as_label_array(labels))).to_numpy(float, na_value=np.nan)


class _Tags(Palette):
    """The commonest tags have colours. A row with several of them takes the rarest, so that each colour shows."""

    def __init__(self, label_arrays: list[Any], unlabeled: Any) -> None:
        self._unlabeled = unlabeled
        counts = Counter(tag for labels in label_arrays for tags in self._read(labels) for tag in tags or ())
        self._tags = sorted(counts, key=lambda tag: (-counts[tag], str(tag)))[:_COLORED_TAGS]
        self._rgba = np.vstack([colors(len(self._tags)), to_rgba(_NO_COLORED_TAG)])

    def legend(self) -> list[tuple[Any, str]]:
        return list(zip(self._rgba, [*short_names(self._tags, _LONGEST_NAME), "none of these"], strict=True))

    def _colors(self, labels: Any) -> tuple[np.ndarray, np.ndarray]:
        sets, rank_of = self._read(labels), {tag: rank for rank, tag in enumerate(self._tags)}
        ranks = [max((rank_of.get(tag, -1) for tag in tags or ()), default=-1) for tags in sets]
        return self._rgba[ranks], pd.notna(sets)

    def _read(self, labels: Any) -> np.ndarray:
        return np.asarray(read_tags(labels, self._unlabeled)[0])
