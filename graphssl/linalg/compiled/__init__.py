"""Inner loops, written in LLVM IR because numpy and scipy run them several times slower.

llvmlite compiles them for the machine at hand on first use, which takes milliseconds and needs no compiler.
They release the GIL and check nothing, so their callers check shapes, types and layout. Where they cannot be
compiled or run, the numpy versions in `plain` are used instead.
"""

import ctypes
import os
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from string import Template
from threading import Lock
from typing import Any

from graphssl.linalg.compiled import plain

_from_buffer = (ctypes.c_char * 0).from_buffer
_compiling = Lock()
if hasattr(os, "register_at_fork"):
    # A child forked in the middle of a compilation would wait for ever for this lock, or for llvmlite's.
    os.register_at_fork(
        before=_compiling.acquire, after_in_parent=_compiling.release, after_in_child=_compiling.release
    )


@cache
def compiled_loop(file: str, name: str, dtype: str = "float64", width: int = 1) -> Callable[..., None]:
    """A function of one of the .ll files, for vectors of `width` numbers. Its arguments are integers and arrays."""
    with _compiling:
        if not _can_compile():
            return getattr(plain, name)
        module, engine = _compile(file, dtype, width)
        is_array = [argument.type.is_pointer for argument in module.get_function(name).arguments]
        types = [ctypes.c_void_p if array else ctypes.c_int64 for array in is_array]
        function = ctypes.CFUNCTYPE(None, *types)(engine.get_function_address(name))

    def call(*arguments: Any) -> None:
        function(*[_address(value) if array else value for value, array in zip(arguments, is_array, strict=True)])

    return call


def _address(array: Any) -> int:
    # `array.ctypes` takes four times as long, which adds up over thousands of small products.
    return ctypes.addressof(_from_buffer(array)) if array.flags.carray else array.ctypes.data


def _can_compile() -> bool:
    """Whether compiled code can run. It is not cached, because a process may forbid executable memory at any time."""
    try:
        from llvmlite import binding as llvm

        # Where executable memory is forbidden, compiling seems to work and the first call crashes.
        llvm.check_jit_execution()
    except (ImportError, OSError):
        return False
    return True


@cache
def _compile(file: str, dtype: str, width: int) -> tuple[Any, Any]:
    """Compile one .ll file. The cache keeps the engine alive, which keeps its machine code valid."""
    from llvmlite import binding as llvm

    number, integer, widen = {"float32": ("float", "i32", "fpext"), "float64": ("double", "i64", "bitcast")}[dtype]
    source = Template(files(__name__).joinpath(file).read_text(encoding="utf-8")).substitute(
        number=number,
        width=width,
        row=f"<{width} x {number}>",
        sums=f"<{width} x double>",
        bits=f"<{width} x {integer}>",
        widen=widen,
        group_bits=plain.GROUP_BITS,
        last_lane=width - 1,
        # Of two vectors side by side, the lanes that lie one before those of the second.
        lanes_before=f"<{', '.join(f'i32 {lane}' for lane in range(width - 1, 2 * width - 1))}>",
    )
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine(
        llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten(), jit=True
    )
    module = llvm.parse_assembly(source)
    engine = llvm.create_mcjit_compiler(module, machine)
    engine.finalize_object()
    return module, engine
