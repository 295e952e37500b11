"""Time that a command can save at its start and end, and that a library must not, since its caller may need it."""

import atexit
import gc
import sys
from functools import cache
from importlib import import_module


@cache
def spare_garbage_collections() -> None:
    """The libraries make half a million lasting objects, which Python would search for cycles again and again."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def import_igraph_alone() -> None:
    """Import igraph without matplotlib, which takes half a second. No command draws through igraph."""
    if "matplotlib" not in sys.modules:
        sys.modules["matplotlib"] = None  # type: ignore[assignment]
        try:
            import_module("igraph")
        finally:
            del sys.modules["matplotlib"]
