"""Colours, text and figure sizes that all plots share."""

import textwrap
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_hex, to_rgba_array
from matplotlib.figure import Figure

GREY = "#8c959f"
# After Okabe and Ito's colours for colour-blind readers, without their red, which marks cut edges. None is so dark or
# so pale as to vanish on a black or a white page.
_FEW_COLORS = "#1380c4 #e69f00 #009e73 #cc79a7 #56b4e9 #8e63ce #a9745b #bcbd22 #5f7d8c #7fd8be".split()  # noqa: SIM905
NUMBER_COLORS = ListedColormap(matplotlib.colormaps["viridis"](np.linspace(0.15, 0.97, 256)))
_GOLDEN_RATIO = (1 + 5**0.5) / 2


def colors(count: int) -> np.ndarray:
    """Distinct RGBA colours."""
    if count <= len(_FEW_COLORS):
        return to_rgba_array(_FEW_COLORS)[:count]
    if count <= 20:
        return matplotlib.colormaps["tab20"](np.r_[0:20:2, 1:20:2][:count])
    # Classes with similar names are often alike, so those next to each other get colours that are far apart.
    return matplotlib.colormaps["turbo"](0.08 + 0.84 * (np.arange(count) * _GOLDEN_RATIO % 1))


def plain(value: Any, width: int = 40) -> str:
    """Wrap a user's text, and escape what matplotlib would read as mathematics."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(value))
    return textwrap.fill(text, width).replace("$", r"\$")


def gradient() -> list[str]:
    """The colours of numbers from the lowest to the highest, for a page."""
    return [to_hex(color) for color in NUMBER_COLORS(np.linspace(0, 1, 9))]


def exact(number: float, position: Any = None) -> str:
    """A number without the noise of its last binary digits. An axis passes the `position` of its tick."""
    return f"{number + 0.0:,.12g}"


def sized_figure(figure: Figure | None, width: float, height: float) -> Figure:
    """The figure at this size in inches, or a new one that pyplot will show."""
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure(layout="constrained")
    figure.set_size_inches(width, height)
    return figure


def axes_on(target: Axes | Figure | None, width: float, height: float) -> Axes:
    """The caller's axes as they are, or new ones that fill a figure of this size."""
    return target if isinstance(target, Axes) else sized_figure(target, width, height).add_subplot()
