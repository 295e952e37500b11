"""Progress bars for long work. They are off unless the caller asks for them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any, Self

from tqdm import tqdm

_SECONDS_BEFORE_DRAWING = 1.0
_make_bar: ContextVar[Callable[[str, int | None], Any] | None] = ContextVar("graphssl_make_bar", default=None)


@contextmanager
def shown(enabled: bool = True) -> Iterator[None]:
    """Within a `with` block, draw progress bars on standard error for work that takes more than a second.

    Args:
        enabled: Whether to draw them. False turns off the bars that an outer block has turned on.

    Examples:
        >>> import graphssl
        >>> with graphssl.progress.shown():
        ...     graph = graphssl.build_graph([[0], [1], [5], [6]], n_neighbors=1)
    """
    with _reported(_in_terminal if enabled else None):
        yield


@contextmanager
def _reported(make_bar: Callable[[str, int | None], Any] | None) -> Iterator[None]:
    """Let a face draw the bars in its own way. `make_bar` takes the arguments of `bar`, and returns what that does."""
    token = _make_bar.set(make_bar)
    try:
        yield
    finally:
        _make_bar.reset(token)


def _in_terminal(description: str, total: int | None) -> tqdm:
    # Steps differ in cost, so the time left comes from the mean pace, and not from the latest.
    return tqdm(desc=description, total=total, delay=_SECONDS_BEFORE_DRAWING, leave=False, smoothing=0)


class _NoBar(nullcontext):
    """Stands in for a bar when bars are off. Even a disabled tqdm bar would set up a lock and a thread."""

    def __enter__(self) -> Self:
        return self

    def update(self, n: int = 1) -> None:
        pass


def bar(description: str, total: int | None = None) -> tqdm | _NoBar:
    """Make a progress bar for a long loop, such as one in a plugin.

    The bar is drawn only within `shown`, and only once the work has taken a second.

    Args:
        description: The text beside the bar.
        total: The number of steps, if it is known.

    Returns:
        A context manager whose method `update(n=1)` counts finished steps.

    Examples:
        >>> from graphssl import progress
        >>> with progress.bar("Smoothing", total=3) as bar:
        ...     for step in range(3):
        ...         _ = bar.update()
    """
    make_bar = _make_bar.get()
    return make_bar(description, total) if make_bar else _NoBar()
