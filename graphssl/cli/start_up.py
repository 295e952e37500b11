"""Time that a command can save at its start and end, and that a library must not, since its caller may need it."""

import atexit
import gc
from functools import cache


@cache
def spare_garbage_collections() -> None:
    """The libraries make half a million lasting objects, which Python would search for cycles again and again."""
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
