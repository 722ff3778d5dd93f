"""64 floats, such as an attention head's, as one value that Numba keeps in vector registers.

Left to itself, the compiler treats so short a loop as scalar work. LLVM splits these operations
to fit the processor at hand.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

SIZE = 64
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), SIZE), ir.VectorType(ir.IntType(32), SIZE)
_FAST = ("contract", "reassoc", "nsz")


class Vector(types.Type):
    pass


_VECTOR = Vector("Vector")


@register_model(Vector)
class _Layout(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, _FLOATS)


def address(context: Any, builder: Any, array_type: Any, place: Any, kind: ir.Type) -> Any:
    """`place` is a matrix, a row and a column."""
    matrix = context.make_array(array_type)(context, builder, place[0])
    first = cgutils.get_item_pointer(context, builder, array_type, matrix, place[1:3])
    return builder.bitcast(first, kind.as_pointer())


def splat(builder: Any, value: Any, lanes: int) -> Any:
    nothing = ir.VectorType(value.type, lanes)(ir.Undefined)
    alone = builder.insert_element(nothing, value, ir.IntType(32)(0))
    return builder.shuffle_vector(alone, nothing, ir.VectorType(ir.IntType(32), lanes)(None))


def call(builder: Any, name: str, result: ir.Type, *values: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, values, **options)


def fetch_ahead(builder: Any, pointer: Any) -> None:
    to_read, second_level, as_data = map(ir.IntType(32), (0, 2, 1))
    call(builder, "llvm.prefetch.p0", ir.VoidType(), pointer, to_read, second_level, as_data)


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """From floats or integers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.VectorType(context.get_value_type(matrix.dtype), SIZE)
        found = builder.load(address(context, builder, matrix, arguments, kind), align=1)
        return found if kind == _FLOATS else builder.sitofp(found, _FLOATS)

    return _VECTOR(matrix, types.intp, types.intp), emit


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    """As floats, or rounded to the matrix's integers."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind, value = ir.VectorType(context.get_value_type(matrix.dtype), SIZE), arguments[3]
        if kind != _FLOATS:
            whole = call(builder, f"llvm.rint.v{SIZE}f32", _FLOATS, value)
            value = builder.trunc(builder.fptosi(whole, _INTS), kind)
        builder.store(value, address(context, builder, matrix, arguments, kind), align=1)

    return types.void(matrix, types.intp, types.intp, _VECTOR), emit


@intrinsic
def prefetch(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        fetch_ahead(builder, address(context, builder, matrix, arguments, ir.IntType(8)))

    return types.void(matrix, types.intp, types.intp), emit


def _define(symbol: Callable[..., Any], emit: Callable[..., Any]) -> None:
    """An operation on two vectors, lane by lane. A number may stand for one of them."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def as_vector(value: Any, kind: Any) -> Any:
            if kind == _VECTOR:
                return value
            return splat(builder, context.cast(builder, value, kind, types.float32), SIZE)

        return emit(builder, *map(as_vector, arguments, signature.args))

    type_callable(symbol)(lambda _: lambda one, other: _VECTOR if _VECTOR in (one, other) else None)
    for kinds in [(Vector, Vector), (Vector, types.Number), (types.Number, Vector)]:
        lower_builtin(symbol, *kinds)(lower)


_define(operator.add, lambda builder, *both: builder.fadd(*both, flags=_FAST))
_define(operator.sub, lambda builder, *both: builder.fsub(*both, flags=_FAST))
_define(operator.mul, lambda builder, *both: builder.fmul(*both, flags=_FAST))
_define(operator.truediv, lambda builder, *both: builder.fdiv(*both, flags=_FAST))
_define(max, lambda builder, *both: builder.select(builder.fcmp_ordered(">", *both), *both))
_define(min, lambda builder, *both: builder.select(builder.fcmp_ordered("<", *both), *both))


@intrinsic
def zeros(_: Any) -> Any:
    return _VECTOR(), lambda *_: ir.Constant(_FLOATS, None)


@intrinsic
def total(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name, start = f"llvm.vector.reduce.fadd.v{SIZE}f32", ir.FloatType()(0)
        return call(builder, name, ir.FloatType(), start, *arguments, fastmath=_FAST)

    return types.float32(_VECTOR), emit


@intrinsic
def largest(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name = f"llvm.vector.reduce.fmax.v{SIZE}f32"
        return call(builder, name, ir.FloatType(), *arguments, fastmath=("nnan",))

    return types.float32(_VECTOR), emit


@intrinsic
def floor(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return call(builder, f"llvm.floor.v{SIZE}f32", _FLOATS, *arguments)

    return _VECTOR(_VECTOR), emit


@intrinsic
def two_to_the(_: Any, whole: Any) -> Any:
    """Writes whole numbers into the floats' exponents."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        biased = builder.add(builder.fptosi(arguments[0], _INTS), _INTS([127] * SIZE))
        return builder.bitcast(builder.shl(biased, _INTS([23] * SIZE)), _FLOATS)

    return _VECTOR(_VECTOR), emit
