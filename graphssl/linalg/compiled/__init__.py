"""Inner loops that numpy and scipy would run several times slower, compiled by numba on first use and kept on disk.

Import this package inside the function that needs it, because loading numba takes a fifth of a second. The loops
release the GIL and check nothing, so their callers check shapes and types, and pass C-contiguous arrays.
"""

import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial, wraps
from pathlib import Path
from threading import Lock
from types import FunctionType
from typing import Any

import numba
import numpy as np

# Without numba's runtime, passing an array to a step counts no references, which threads would contend for.
_jit: Any = partial(numba.njit, nogil=True, error_model="numpy", fastmath={"contract"})
_jit = partial(_jit, _nrt=False, no_cfunc_wrapper=True)
# numba notices a change to a loop's own file only.
_VERSION = zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))))

_compiling = Lock()
if hasattr(os, "register_at_fork"):
    # A child forked in the middle of a compilation would wait for ever for this lock, or for numba's.
    os.register_at_fork(
        before=_compiling.acquire, after_in_parent=_compiling.release, after_in_child=_compiling.release
    )

step = _jit(no_cpython_wrapper=True, forceinline=True)
"""Decorates a part of a loop, which only compiled code can call."""


def loop(function: Callable[..., None]) -> Callable[..., None]:
    """Decorate a loop over numbers, arrays and `Lanes`. It writes its results into arrays, and can allocate none."""
    versions: dict[tuple, Callable[..., None]] = {}

    @wraps(function)
    def call(*arguments: Any) -> None:
        kinds = tuple(map(_kind, arguments))
        if kinds not in versions:
            with _compiling:
                if kinds not in versions:
                    versions[kinds] = _compile(function, tuple(map(numba.typeof, arguments)))
        versions[kinds](*arguments)

    return call


def _kind(argument: Any) -> Any:
    if isinstance(argument, np.ndarray):
        return argument.dtype, argument.ndim, argument.flags.carray
    return argument if isinstance(argument, tuple) else type(argument)


def _compile(function: Callable[..., None], signature: tuple) -> Callable[..., None]:
    if vars(numba.config)["DISABLE_JIT"]:
        raise RuntimeError("graphssl's inner loops must be compiled. Unset NUMBA_DISABLE_JIT.")
    # Each signature gets its own cache files. Processes that add to the same ones at once can mix up their entries.
    named = FunctionType(function.__code__, function.__globals__)
    named.__qualname__ += f"_{zlib.crc32(repr(signature).encode(), _VERSION):08x}"
    # A cache that cannot be written or read only costs time.
    with suppress(Exception):
        return _jit(signature, cache=True)(named)
    return _jit(signature)(named)
