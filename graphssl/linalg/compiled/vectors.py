"""A SIMD vector type for the loops, which numba lacks. Left to its own vectoriser, they run three times slower.

Vectors have +, −, * and <, with a vector of the same type or a number on the right. The functions below work only in
compiled code. The compiler splits a vector into the registers that the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

# numba's interface for extensions is written in terms of llvmlite, whose version numba chooses.
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Lanes: TypeAlias = tuple[int, ...]
"""A tuple of zeros as long as a vector. A tuple's length is part of its type, so the compiler knows it."""

_INT = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: types.Type, width: int) -> None:
        self.dtype, self.width = dtype, width
        super().__init__(f"Vector({dtype}, {width})")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager[vector.dtype].get_value_type(), vector.width))


def _operation(result: Callable[..., types.Type]) -> Callable[[Callable], Any]:
    """Decorate a function that emits instructions, given a builder and its arguments. `result` gives their type."""

    def decorate(emit: Callable) -> Any:
        def typed(_: Any, *arguments: types.Type) -> tuple:
            def generate(context: Any, builder: Any, signature: Any, values: list) -> Any:
                return emit(builder, *_operands(context, builder, arguments, cgutils.unpack_tuple(builder, values[0])))

            return result(*arguments)(types.StarArgTuple.from_types(arguments)), generate

        typed.__name__, typed.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typed)

    return decorate


def _operands(context: Any, builder: Any, kinds: tuple, values: list) -> list:
    """The values, with each array as the address of its first entry."""
    return [
        context.make_array(kind)(context, builder, value).data if isinstance(kind, types.Array) else value
        for kind, value in zip(kinds, values, strict=True)
    ]


def _shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT, len(lanes)), list(lanes)))


def _repeat(builder: Any, number: Any, width: int) -> Any:
    single = builder.insert_element(ir.VectorType(number.type, 1)(None), number, _INT(0))
    return _shuffle(builder, single, single, [0] * width)


def _address(builder: Any, array: Any, start: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(array, [start]), kind.as_pointer())


@_operation(lambda array, start, lanes: Vector(array.dtype, len(lanes)))
def load(builder: Any, array: Any, start: Any, lanes: Any) -> Any:
    """array.flat[start : start + len(lanes)]"""
    return builder.load(_address(builder, array, start, ir.VectorType(array.type.pointee, len(lanes.type))), align=4)


@_operation(lambda *_: types.none)
def store(builder: Any, array: Any, start: Any, vector: Any) -> None:
    """array.flat[start : start + len(vector)] = vector, for a vector of the array's type."""
    builder.store(vector, _address(builder, array, start, vector.type), align=4)


@_operation(lambda *_: types.none)
def prefetch(builder: Any, array: Any, start: Any) -> None:
    """Start to bring array.flat[start] into the cache."""
    arguments = _address(builder, array, start, ir.IntType(8)), _INT(0), _INT(3), _INT(1)
    kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
    builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), arguments)


@_operation(lambda number, lanes: Vector(number, len(lanes)))
def full(builder: Any, number: Any, lanes: Any) -> Any:
    """The number in every lane."""
    return _repeat(builder, number, len(lanes.type))


@_operation(lambda vector: Vector(types.float64, vector.width))
def doubles(builder: Any, vector: Any) -> Any:
    """A vector of floats in double precision."""
    return builder.fpext(vector, ir.VectorType(ir.DoubleType(), vector.type.count))


@_operation(lambda vector: vector.dtype)
def total(builder: Any, vector: Any) -> Any:
    """The sum of the lanes, whose number is a power of two."""
    while half := vector.type.count // 2:
        vector = builder.fadd(*(_shuffle(builder, vector, vector, range(at, at + half)) for at in (0, half)))
    return builder.extract_element(vector, _INT(0))


@_operation(lambda mask, chosen, other: chosen)
def where(builder: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """As `np.where`."""
    return builder.select(mask, chosen, other)


@_operation(lambda mask: types.int64)
def bits(builder: Any, mask: Any) -> Any:
    """An integer with a bit for each lane of a comparison, from the lowest up."""
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), ir.IntType(64))


@_operation(lambda number: types.uint64)
def lowest_bit(builder: Any, number: Any) -> Any:
    """The place of an integer's lowest set bit."""
    return builder.cttz(number, cgutils.true_bit)


@_operation(lambda earlier, vector: vector)
def shifted(builder: Any, earlier: Any, vector: Any) -> Any:
    """The last lane of `earlier`, followed by all of `vector` but its last."""
    return _shuffle(builder, earlier, vector, range(vector.type.count - 1, 2 * vector.type.count - 1))


def _define(function: Callable, emit: Callable) -> None:
    def result(left: types.Type, right: types.Type) -> Vector | None:
        if isinstance(left, Vector) and right in (left, left.dtype):
            return Vector(types.boolean, left.width) if function is operator.lt else left
        return None

    def generate(context: Any, builder: Any, signature: Any, values: list) -> Any:
        (left, right), is_vector = values, isinstance(signature.args[1], Vector)
        return emit(builder, left, right if is_vector else _repeat(builder, right, left.type.count))

    type_callable(function)(lambda context: result)
    for right in Vector, types.Float:
        lower_builtin(function, Vector, right)(generate)


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.iadd, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.lt, lambda builder, left, right: builder.fcmp_ordered("<", left, right))
