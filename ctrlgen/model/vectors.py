"""An attention head's 64 floats as one value that Numba keeps in vector registers.

Left to itself, the compiler treats so short a loop as scalar work. LLVM splits these operations
to fit the processor at hand.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

SIZE = 64
_FLOATS, _BYTES = ir.VectorType(ir.FloatType(), SIZE), ir.VectorType(ir.IntType(8), SIZE)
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


@intrinsic
def load(_: Any, matrix: Any, row: Any, column: Any) -> Any:
    """From float32 or int8."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = _FLOATS if matrix.dtype == types.float32 else _BYTES
        found = builder.load(address(context, builder, matrix, arguments, kind), align=1)
        return found if kind is _FLOATS else builder.sitofp(found, _FLOATS)

    return _VECTOR(matrix, types.intp, types.intp), emit


@intrinsic
def store(_: Any, matrix: Any, row: Any, column: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        place = address(context, builder, matrix, arguments, _FLOATS)
        builder.store(arguments[3], place, align=4)

    return types.void(matrix, types.intp, types.intp, _VECTOR), emit


@intrinsic
def zeros(_: Any) -> Any:
    return _VECTOR(), lambda *_: ir.Constant(_FLOATS, None)


@intrinsic
def dot(_: Any, first: Any, second: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        terms = ir.FloatType()(0), builder.fmul(*arguments, flags=_FAST)
        name = f"llvm.vector.reduce.fadd.v{SIZE}f32"
        return call(builder, name, ir.FloatType(), *terms, fastmath=_FAST)

    return types.float32(_VECTOR, _VECTOR), emit


@intrinsic
def add_scaled(_: Any, total: Any, weight: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        scaled = builder.fmul(splat(builder, arguments[1], SIZE), arguments[2], flags=_FAST)
        return builder.fadd(arguments[0], scaled, flags=_FAST)

    return _VECTOR(_VECTOR, types.float32, _VECTOR), emit
